//! Numbers against the standard library's parsers.

use fastrand::Rng;
use tapemill::{Error, Item, Rules, Tape};

use crate::awkward::{number, seeded};
use crate::backends;

/// Whether `item` is what `text` must become.
fn is_right(text: &str, item: &Item<'_>) -> bool {
    if !text.contains(['.', 'e', 'E']) && text != "-0" {
        return match text.parse::<i64>() {
            Ok(wanted) => matches!(*item, Item::Int(int) if int == wanted),
            Err(_) => matches!(*item, Item::BigInt(digits) if digits == text),
        };
    }
    let significant =
        |text: &str| text.split(['e', 'E']).next().unwrap().replace(['-', '.'], "").trim_matches('0').to_owned();
    let (digits, nearest) = (significant(text), text.parse::<f64>().unwrap());
    let has_few_places =
        !text.contains(['e', 'E']) && text.split('.').nth(1).unwrap_or("").trim_end_matches('0').len() <= 9;
    let is_amount = has_few_places && digits != significant(&serde_json::to_string(&nearest).unwrap());
    if digits.is_empty() || digits.len() <= 17 && nearest.is_normal() && !is_amount {
        matches!(*item, Item::Float(float) if float.to_bits() == nearest.to_bits())
    } else {
        matches!(*item, Item::Decimal(digits) if digits == text)
    }
}

fn check(numbers: &[String]) {
    let text = format!("[{}]", numbers.join(","));
    for backend in backends() {
        let tape = Tape::parse_with(text.as_bytes(), backend, Rules::default()).unwrap();
        let list = tape.values().next().unwrap();
        assert_eq!(list.children().count(), numbers.len());
        for (value, text) in list.children().zip(numbers) {
            assert!(is_right(text, &value.item()), "{backend}: {text} became {:?}", value.item());
            assert_eq!(value.number_text(), Some(text.as_str()));
        }
    }
}

fn check_random(thousands: u64, make: impl Fn(&mut Rng) -> String) {
    for mut rng in seeded(thousands) {
        check(&(0..1000).map(|_| make(&mut rng)).collect::<Vec<_>>());
    }
}

#[test]
fn amounts_stay_exact_and_printed_doubles_stay_doubles() {
    let amounts =
        ["99999999999999.99", "-99999999999999.09", "987654321.12345678", "9007199254740993.0", "9007199254740992.5"];
    let doubles = ["99999999999999.98", "1521911720.865716", "-65.613616999999977", "1.2345678901234567e18", "19.990"];
    for (backend, text) in
        backends().into_iter().flat_map(|backend| amounts.iter().chain(&doubles).map(move |text| (backend, text)))
    {
        let tape = Tape::parse_with(text.as_bytes(), backend, Rules::default()).unwrap();
        match tape.values().next().unwrap().item() {
            Item::Decimal(digits) => assert!(amounts.contains(text) && digits == *text, "{backend}: {text}"),
            Item::Float(float) => assert!(doubles.contains(text) && Ok(float) == text.parse(), "{backend}: {text}"),
            other => panic!("{backend}: {text} became {other:?}"),
        }
    }
}

#[test]
fn amounts_around_the_last_exact_double() {
    check_random(200, |rng| {
        let (digits, zeros) = (rng.u64(1 << 50..1 << 57).to_string(), "0".repeat(rng.usize(..3)));
        let (whole, fraction) = digits.split_at(rng.usize(3..digits.len()));
        format!("{whole}.{fraction}{zeros}")
    });
}

#[test]
fn numbers_of_every_form() {
    check_random(400, number);
}

#[test]
fn doubles_of_every_magnitude() {
    check_random(400, |rng| format!("{:e}", f64::from_bits(rng.u64(..f64::INFINITY.to_bits()))));
}

#[test]
fn short_and_long_digits_at_every_power_of_ten() {
    check_random(400, |rng| {
        let len = rng.u32(1..=18);
        let mut digits = rng.u64(10_u64.pow(len - 1)..10_u64.pow(len)).to_string();
        if let point @ 1.. = rng.usize(..digits.len()) {
            digits.insert(point, '.');
        }
        format!("{digits}e{:+}", rng.i32(-345..330))
    });
}

#[test]
fn plain_fractions_with_the_point_anywhere() {
    check_random(600, |rng| {
        let len = rng.u32(2..=19);
        let mut digits = rng.u64(10_u64.pow(len - 1)..10_u64.pow(len)).to_string();
        match rng.usize(..digits.len()) {
            0 => digits.insert_str(0, &format!("0.{}", "0".repeat(rng.usize(..8)))),
            point => digits.insert(point, '.'),
        }
        if rng.bool() { format!("-{digits}") } else { digits }
    });
}

#[test]
fn fractions_that_start_with_zeros() {
    check_random(20, |rng| {
        let (sign, zeros) = (["", "-"][rng.usize(..2)], "0".repeat(rng.usize(..21)));
        let digits: String = std::iter::repeat_with({
            let mut rng = rng.fork();
            move || rng.digit(10)
        })
        .take(rng.usize(1..20))
        .collect();
        format!("{sign}0.{zeros}{digits}")
    });
}

#[test]
fn numbers_at_and_beside_the_midpoint_of_two_doubles() {
    check_random(600, |rng| {
        // An odd number of 54 bits lies exactly between two doubles, and so does its product with a power of two.
        let (odd, power) = (u128::from(rng.u64(1 << 53..1 << 54) | 1), rng.i32(-31..70));
        let digits = if power < 0 { odd * 5_u128.pow(power.unsigned_abs()) } else { odd << power };
        let dropped = (digits.ilog10() + 1).saturating_sub(17);
        let near = (digits / 10_u128.pow(dropped) + rng.u128(..3) - 1).to_string();
        let exponent = power.min(0) + dropped as i32;
        match near.len().checked_add_signed(exponent as isize) {
            Some(point) if (1..near.len()).contains(&point) => format!("{}.{}", &near[..point], &near[point..]),
            _ => format!("{near}e{exponent}"),
        }
    });
}

#[test]
fn integers_around_powers_of_two_and_ten() {
    let powers = (0..70).map(|n| 1_i128 << n).chain((0..25).map(|n| 10_i128.pow(n)));
    let around = powers.flat_map(|power| [power - 1, power, power + 1]).flat_map(|int| [int, -int]);
    check(&around.map(|int| int.to_string()).collect::<Vec<_>>());
}

#[test]
fn the_ends_of_a_doubles_range() {
    let ends = "1.7976931348623157e308 1.7976931348623159e308 2.2250738585072014e-308 2.2250738585072009e-308 \
                0e99999999999999999999 1e-0000000000000000000001 1e4294967297 1e-4294967297 0.1e309 100e-310";
    check(&ends.split(' ').map(str::to_owned).collect::<Vec<_>>());
    check(&[format!("0.{}1e401", "0".repeat(400)), format!("1{}e-400", "0".repeat(400))]);
}

#[test]
fn a_number_may_have_4096_characters() {
    check(&["9".repeat(4096), format!("-0.{}", "3".repeat(4093))]);
    for backend in backends() {
        let error = Tape::parse_with("9".repeat(4097).as_bytes(), backend, Rules::default()).unwrap_err();
        assert!(matches!(error, Error::Limit(_)), "{error}");
    }
}
