//! The spellings of a timestamp. A text's length and its zone leave only one, which one vector comparison checks.

use super::scalars::STRIDE;

/// Where the seconds and the fraction start in the text.
pub(super) const SECOND: usize = 17;
pub(super) const FRACTION: usize = 20;

/// What a time may end with: nothing, which only the Sneller dialect takes for UTC, `Z` or an offset.
const ZONES: [&[u8]; 3] = [b"", b"Z", b"+00:00"];

#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Form {
    /// The text with zeros for digits, and by how much each byte may differ from that.
    pattern: [u8; STRIDE],
    play: [u8; STRIDE],
    len: usize,
    /// Selects the zone among the last eight bytes.
    zone_mask: u64,
    pub digits: usize,
    /// Selects the fraction's digits among the eight bytes before its end, and a ninth before those.
    pub fraction_masks: (u64, u8),
    pub nanos_per_unit: u32,
}

/// By zone and count of digits.
static FORMS: [[Form; 10]; 3] = {
    let (mut forms, mut n) = ([[Form::new(b"", 0); 10]; 3], 0);
    while n < 30 {
        forms[n / 10][n % 10] = Form::new(ZONES[n / 10], n % 10);
        n += 1;
    }
    forms
};

const fn zone_start(digits: usize) -> usize {
    if digits == 0 { FRACTION - 1 } else { FRACTION + digits }
}

impl Form {
    const fn new(zone: &[u8], digits: usize) -> Self {
        let (mut pattern, mut play, mut at) = ([0; STRIDE], [u8::MAX; STRIDE], 0);
        while at < zone_start(digits) + zone.len() {
            pattern[at] = match at.checked_sub(zone_start(digits)) {
                Some(in_zone) => zone[in_zone],
                None => b"0000-00-00T00:00:00.000000000"[at],
            };
            play[at] = match pattern[at] {
                b'0' if at == SECOND => 5,
                b'0' => 9,
                b'T' | b'+' => u8::MAX,
                _ => 0,
            };
            at += 1;
        }
        let last_eight = !u64::MAX.unbounded_shr(8 * digits as u32) & 0x0F0F_0F0F_0F0F_0F0F;
        Self {
            pattern,
            play,
            len: zone_start(digits) + zone.len(),
            zone_mask: !(u64::MAX >> (8 * zone.len())),
            digits,
            fraction_masks: (last_eight, if digits == 9 { 0x0F } else { 0 }),
            nanos_per_unit: 10u32.pow(9 - digits as u32),
        }
    }

    pub const USUAL: &'static Self = &FORMS[1][0];

    /// The form of the first `len` bytes of `text`, if they have one.
    #[inline(always)]
    pub fn of<const SNELLER: bool>(text: &[u8; STRIDE], len: usize) -> Option<&'static Self> {
        let zone = match text.get(..len)?.last_chunk::<6>()? {
            [.., b'Z'] => 1,
            [b'+' | b'-', ..] => 2,
            _ if SNELLER => 0,
            _ => return None,
        };
        FORMS[zone]
            .get(len.checked_sub(ZONES[zone].len())?.saturating_sub(FRACTION))
            .filter(|form| form.fits(text, len))
    }

    /// Whether the first `len` bytes of `text` have this form, but for the letter after the date and an offset's sign.
    #[inline(always)]
    pub fn fits(&self, text: &[u8; STRIDE], len: usize) -> bool {
        let excess = |at: usize| (text[at] ^ self.pattern[at]).saturating_sub(self.play[at]);
        len == self.len && (0..STRIDE).fold(0, |all, at| all | excess(at)) == 0
    }

    /// The zone of a text that fits, after zeros.
    #[inline(always)]
    pub fn zone(&self, text: &[u8; STRIDE]) -> u64 {
        u64::from_le_bytes(*text[self.len.wrapping_sub(8) % 32..].first_chunk().unwrap_or(&[0; 8])) & self.zone_mask
    }
}
