//! Arbitrary JSON that mostly keeps to a shape, so that typed columns arise as well as JSON text.

use fastrand::Rng;

const KEYS: [&str; 8] = ["a", "b", "c", r"\u0061", "A", "", "x.y", r#"é\"\n"#];

const EDGES: [&[&str]; 8] = [
    &["true", "false"],
    &["0", "-1", "9007199254740992", "9007199254740994", "1000000000000000000"],
    &["9007199254740993", "9223372036854775807", "-9223372036854775808", "1152921504606846976"],
    &["18446744073709551615", "18446744073709551616", "99999999999999999999999999999999999999"],
    &["-0", "-0.0", "0.0", "1.0", "1e22", "1e23", "1E-30", "2.2250738585072014e-308", "1.7976931348623157e308"],
    &["12345678901234.567891", "0.10000000000000000001", "1e400", "5e-324", "1.000000000000000000010e2"],
    &[r#""""#, r#""80""#, r#""tab\t \ud83d\ude00 é""#, r#""2023-02-31T00:00:00Z""#, r#""2024-05-06T07:08:09-00:00""#],
    &[r#""0001-01-01T00:00:00Z""#, r#""1969-12-31T23:59:59.999999999Z""#, r#""2024-05-06T07:08:09.5+00:00""#],
];

/// The usual kinds of scalar, which follow the edge cases.
const SCALARS: usize = EDGES.len() + 5;

enum Shape {
    /// One of two kinds of scalar.
    Scalar([usize; 2]),
    List(Box<Shape>),
    Object(Vec<(&'static str, Shape)>),
    /// Keys are ids, with about this many in each object.
    Keyed(usize, Box<Shape>),
}

/// Up to `most` records, one JSON text each.
pub fn records(seed: u64, most: usize) -> Vec<String> {
    let rng = &mut Rng::with_seed(seed);
    let shape = if rng.u8(..8) == 0 { shape(rng, 3) } else { object(rng, 4) };
    let odds = Odds { null: rng.choice([0.0, 0.05, 0.6]).unwrap(), stray: rng.choice([0.0, 0.0, 0.01]).unwrap() };
    (0..rng.usize(1..=most)).map(|_| value(rng, &shape, odds, &mut 400)).collect()
}

#[derive(Clone, Copy)]
struct Odds {
    null: f32,
    stray: f32,
}

fn shape(rng: &mut Rng, depth: u8) -> Shape {
    match if depth == 0 { 0 } else { rng.u8(..10) } {
        0..4 => {
            let kind = rng.usize(..SCALARS);
            Shape::Scalar([kind, if rng.bool() { kind } else { rng.usize(..SCALARS) }])
        }
        4..7 => Shape::List(Box::new(shape(rng, depth - 1))),
        7..9 => object(rng, depth),
        _ => Shape::Keyed(rng.choice([2, 40]).unwrap(), Box::new(shape(rng, depth - 1))),
    }
}

fn object(rng: &mut Rng, depth: u8) -> Shape {
    Shape::Object((0..rng.u8(..6)).map(|_| (KEYS[rng.usize(..KEYS.len())], shape(rng, depth - 1))).collect())
}

fn value(rng: &mut Rng, wanted: &Shape, odds: Odds, budget: &mut usize) -> String {
    *budget = budget.saturating_sub(1);
    if rng.f32() < odds.null || *budget == 0 {
        return "null".to_owned();
    } else if rng.f32() < odds.stray {
        let stray = shape(rng, 2);
        return value(rng, &stray, odds, budget);
    }
    let mut parts = Vec::new();
    match wanted {
        Shape::Scalar(kinds) => {
            let kind = kinds[rng.usize(..2)];
            return scalar(rng, kind);
        }
        Shape::List(item) => {
            let len = rng.choice([0, 1, 2, 3, 30]).unwrap().min(*budget);
            parts.extend((0..len).map(|_| value(rng, item, odds, budget)));
            return format!("[{}]", parts.join(","));
        }
        Shape::Object(members) => {
            for (key, member) in members {
                if rng.f32() >= odds.null {
                    parts.push(format!(r#""{key}":{}"#, value(rng, member, odds, budget)));
                }
            }
        }
        Shape::Keyed(count, member) => {
            let len = rng.usize(..=*count).min(*budget);
            parts.extend(
                (0..len).map(|_| format!(r#""k{}":{}"#, rng.usize(..count * 15), value(rng, member, odds, budget))),
            );
        }
    }
    format!("{{{}}}", parts.join(","))
}

fn scalar(rng: &mut Rng, kind: usize) -> String {
    match kind.checked_sub(EDGES.len()) {
        None => (*rng.choice(EDGES[kind]).unwrap()).to_owned(),
        Some(0) => (rng.i64(..) >> rng.u8(..64)).to_string(),
        Some(1) => format!("{:.*}", rng.usize(1..5), rng.f64() * 2000.0 - 999.0),
        Some(2) => format!("{:.16e}", rng.f64() * 10f64.powi(rng.i32(-4..12))),
        Some(3) => format!(r#""{}""#, (0..rng.u8(..90)).map(|_| rng.alphanumeric()).collect::<String>()),
        Some(_) => format!(r#""{}""#, jiff::Timestamp::from_microsecond(rng.i64(-1 << 52..1 << 52)).unwrap()),
    }
}
