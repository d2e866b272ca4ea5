//! Rounds a double to decimal places, as Java's `BigDecimal.setScale` does.

use std::cmp::Ordering;

use num_bigint::BigUint;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    HalfUp,
    HalfDown,
    HalfEven,
    Up,
    Down,
    Ceiling,
    Floor,
    Unnecessary,
}

const MODES: [(&str, Mode); 8] = [
    ("HALF_UP", Mode::HalfUp),
    ("HALF_DOWN", Mode::HalfDown),
    ("HALF_EVEN", Mode::HalfEven),
    ("UP", Mode::Up),
    ("DOWN", Mode::Down),
    ("CEILING", Mode::Ceiling),
    ("FLOOR", Mode::Floor),
    ("UNNECESSARY", Mode::Unnecessary),
];

/// Which decimal a double stands for. 1.005 is a little less in binary.
#[derive(Clone, Copy)]
pub(super) enum Basis {
    Binary,
    Shortest,
}

#[derive(Clone, Copy)]
pub(super) struct Rounding {
    places: i32,
    mode: Mode,
}

impl Rounding {
    /// The default mode is `HALF_UP`.
    pub fn new(places: i32, mode: Option<&str>) -> Option<Self> {
        let named = |name| MODES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|&(_, mode)| mode);
        // No double has digits beyond these.
        Some(Self { places: places.clamp(-400, 1100), mode: mode.map_or(Some(Mode::HalfUp), named)? })
    }

    pub fn round(self, double: f64, basis: Basis) -> Option<f64> {
        if !double.is_finite() {
            return None;
        }
        let is_negative = double < 0.0;
        let magnitude = match self.round_if_clear(double.abs(), is_negative) {
            Some(rounded) => rounded,
            None => self.round_digits(double.abs(), is_negative, basis)?,
        };
        Some(if is_negative { 0.0 - magnitude } else { magnitude })
    }

    /// Rounds in floating point, unless the value is so near a turning point that its error could matter.
    fn round_if_clear(self, magnitude: f64, is_negative: bool) -> Option<f64> {
        let scale = 10u64.checked_pow(self.places.try_into().ok()?)? as f64;
        let scaled = Some(magnitude * scale).filter(|&scaled| scaled < 1e12)?;
        let whole = scaled as u64;
        let rest = scaled - whole as f64;
        let to_nearest = matches!(self.mode, Mode::HalfUp | Mode::HalfDown | Mode::HalfEven);
        if (rest - 0.5).abs() < 1e-3 || !to_nearest && !(1e-3..1.0 - 1e-3).contains(&rest) {
            return None;
        }
        Some((whole + u64::from(self.goes_up(rest.total_cmp(&0.5), false, is_negative)?)) as f64 / scale)
    }

    fn round_digits(self, magnitude: f64, is_negative: bool, basis: Basis) -> Option<f64> {
        let text = match basis {
            // Each binary place makes one decimal place.
            Basis::Binary => format!("{magnitude:.*}", 1075usize.saturating_sub((magnitude.to_bits() >> 52) as usize)),
            Basis::Shortest => magnitude.to_string(),
        };
        let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
        let zeros = "0".repeat(self.places.unsigned_abs() as usize + 1);
        let digits = [&zeros, whole, fraction, &zeros].concat();
        let (kept, rest) = digits.split_at((zeros.len() + whole.len()).checked_add_signed(self.places as isize)?);
        let (kept, rest) = (kept.parse::<BigUint>().ok()?, rest.trim_end_matches('0'));
        let step = !rest.is_empty() && self.goes_up(rest.cmp("5"), kept.bit(0), is_negative)?;
        format!("{}e{}", kept + u8::from(step), -self.places).parse().ok()
    }

    /// Whether an inexact magnitude goes up, when what is dropped compares so with a half.
    fn goes_up(self, to_half: Ordering, is_odd: bool, is_negative: bool) -> Option<bool> {
        Some(match self.mode {
            Mode::HalfUp => to_half.is_ge(),
            Mode::HalfDown => to_half.is_gt(),
            Mode::HalfEven => to_half.is_gt() || to_half.is_eq() && is_odd,
            Mode::Up => true,
            Mode::Down => false,
            Mode::Ceiling => !is_negative,
            Mode::Floor => is_negative,
            Mode::Unnecessary => return None,
        })
    }
}
