//! Deserialization against serde_json, on seeded variations of the fuzzer's sample documents.
//!
//! ```text
//! cargo test --manifest-path benches/peers/Cargo.toml --no-default-features --features exact-floats
//! ```

mod types;

use fastrand::Rng;
use tapemill::{Backend, Parser, Rules, Value};

/// Values near the edges of types, and strings that mean something to one.
const ODD_VALUES: &str = r#"null true false [] {} [[]] [null] {"x":1} "" "a" "ab" "\n" "\ud83d\ude00" "Unit" "Left" "a/~b"
    0 -0 1 -1 0.0 -0.0 1.0 1e2 127 128 -129 255 256 65536 4294967296 9223372036854775807 9223372036854775808
    -9223372036854775809 18446744073709551615 18446744073709551616 170141183460469231731687303715884105728
    -170141183460469231731687303715884105729 340282366920938463463374607431768211456 16777217 16777217.0
    1.00000005960464477539 1.0000000596046448 3.4028235e38 3.4028236e38 1e39 1e-46 7e-46 1e308 1e309 5e-324 1e-400
    99999999999999.99 0.1000000000000000055511151231257827"#;
const ODD_KEYS: &[&str] = &["x", "type", "t", "Unit", "", "0", "-0", "01", "+1", " 1", "1.0", "256", "true", "a/~b"];

#[test]
fn types_read_what_serde_json_reads() {
    let seeds = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fuzz/seeds/typed")).unwrap();
    let mut seeds: Vec<_> = seeds.map(|entry| std::fs::read(entry.unwrap().path()).unwrap()).collect();
    seeds.sort();
    let mut parsers = [Parser::new(), Parser::with(Backend::Scalar, Rules::default()).unwrap()];
    let (mut seed_parser, mut taken) = (Parser::new(), [0; 13]);
    for round in 0..20_000 {
        let mut rng = Rng::with_seed(round);
        let seed = seed_parser.parse(&seeds[rng.usize(..seeds.len())]).unwrap();
        let mut writer = Variation { rarity: rng.u32(4..80), is_spaced: rng.bool(), rng, json: String::new() };
        writer.value(seed);
        let Variation { mut rng, json, .. } = writer;
        let mut json = json.into_bytes();
        if rng.u8(..10) == 0 {
            let at = rng.usize(..json.len());
            json.splice(at..at + rng.usize(..2), rng.choice(*b"\"\\,:[]{}0e.- \n\xFF"));
        }
        let results = types::compare(&mut parsers[usize::from(round % 8 == 0)], &json);
        taken.iter_mut().zip(results).for_each(|(count, is_taken)| *count += u32::from(is_taken));
    }
    assert!(taken.iter().all(|count| (200..19_500).contains(count)), "each type takes some and not all: {taken:?}");
}

#[test]
fn floats_are_the_nearest() {
    let (mut rng, mut parser) = (Rng::with_seed(1), Parser::new());
    for _ in 0..30_000 {
        // The middle between two neighbours is where rounding twice goes wrong.
        let below = f32::from_bits(rng.u32(..0x7F7F_FFFF));
        let middle = (f64::from(below) + f64::from(below.next_up())) / 2.0;
        let number = match rng.u8(..3) {
            0 => format!("{middle:.*e}", rng.usize(5..20)),
            1 => format!("{middle:.*}", rng.usize(1..18)),
            _ => random_number(&mut rng),
        };
        let json = format!("{0:1$}[{number},{number}]{0:1$}", "", rng.usize(..100));
        let ours = parser.deserialize::<(f32, f64)>(&json).ok();
        assert_eq!(format!("{ours:?}"), format!("{:?}", serde_json::from_str::<(f32, f64)>(&json).ok()), "{number}");
    }
}

/// Here and not among the other tests, because this is built without optimisation, where stack frames are largest.
#[test]
fn the_deepest_nesting_fits_a_threads_stack() {
    let json = r#"{"a":["#.repeat(128) + &"]}".repeat(128);
    assert_eq!(tapemill::from_str::<serde_json::Value>(&json).unwrap().to_string(), json);
}

fn random_number(rng: &mut Rng) -> String {
    let (sign, digits) = (["", "-"][rng.usize(..2)], rng.u128(..) >> rng.u32(..128));
    match rng.u8(..3) {
        0 => format!("{sign}{digits}"),
        1 => format!("{sign}{}.{}", rng.u32(..) >> rng.u32(..32), rng.u64(..) >> rng.u32(..64)),
        _ => format!("{sign}{}e{}", rng.u64(..) >> rng.u32(..64), rng.i32(-50..50)),
    }
}

/// Writes a value again with a few changes.
struct Variation {
    rng: Rng,
    /// One in this many chances for a change is taken.
    rarity: u32,
    is_spaced: bool,
    json: String,
}

impl Variation {
    fn changes(&mut self) -> bool {
        self.rng.u32(..self.rarity) == 0
    }

    fn token(&mut self, token: &str) {
        self.json += token;
        self.json += if self.is_spaced { ["", " ", "\n\t"][self.rng.usize(..3)] } else { "" };
    }

    fn string(&mut self, content: &str) {
        let escapes = || content.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect::<String>();
        let is_escaped = self.changes() && self.changes();
        self.token(&if is_escaped { format!("\"{}\"", escapes()) } else { serde_json::to_string(content).unwrap() });
    }

    fn value(&mut self, value: Value<'_>) {
        if self.changes() {
            let odd = self.rng.choice(ODD_VALUES.split_whitespace().collect::<Vec<_>>()).unwrap();
            let token = if value.is_number() && self.rng.bool() { random_number(&mut self.rng) } else { odd.into() };
            return self.token(&token);
        } else if let Some(content) = value.as_str() {
            return self.string(content);
        } else if value.is_empty() {
            return self.token(value.raw().unwrap());
        }
        let mut children: Vec<_> = value.children().collect();
        if self.changes() {
            children.push(children[self.rng.usize(..children.len())]);
        }
        if self.changes() {
            children.remove(self.rng.usize(..children.len()));
        }
        if self.changes() {
            self.rng.shuffle(&mut children);
        }
        let is_object = value.is_object() && !(self.changes() && self.changes());
        self.token(if is_object { "{" } else { "[" });
        for (position, child) in children.into_iter().enumerate() {
            self.token(if position > 0 { "," } else { "" });
            if let Some(key) = child.key().filter(|_| is_object) {
                let key = if self.changes() { ODD_KEYS[self.rng.usize(..ODD_KEYS.len())] } else { key };
                self.string(key);
                self.token(":");
            }
            self.value(child);
        }
        self.token(if is_object { "}" } else { "]" });
    }
}
