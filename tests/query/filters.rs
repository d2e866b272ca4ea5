//! Queries give what a model with exact fractions gives, whatever the index lets them skip.

use std::cmp::Ordering;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;
use num_bigint::BigInt;
use tapemill::Error;
use tapemill::ion::{Filter, IonOptions};
use tapemill::source::{Input, ReadAt};

use crate::{cat, chunks, convert, events, picking, store, try_store};

#[derive(Clone)]
enum Model {
    /// A numerator and a denominator. Infinities have a denominator of zero.
    Number(BigInt, BigInt),
    Time(i128),
    Object(Vec<(String, Model)>),
    Other,
}

fn number(mantissa: impl Into<BigInt>, base: u32, power: i32) -> Model {
    let scale = |power: i32| BigInt::from(base).pow(power.max(0) as u32);
    Model::Number(mantissa.into() * scale(power), scale(-power))
}

fn float(float: f64) -> (String, Model) {
    let (bits, sign) = (float.to_bits(), float.signum() as i64);
    let mantissa = if float == 0.0 { 0 } else { sign * (bits & ((1 << 52) - 1) | 1 << 52) as i64 };
    (format!("{float:e}"), number(mantissa, 2, (bits >> 52 & 0x7FF) as i32 - 1075))
}

/// A number or time near `level`, of any type, from a set that is small enough for ties.
fn scalar(random: &mut Rng, level: i64) -> (String, Model) {
    let n = level + random.i64(-2..3);
    let edge = random.choice([0, 0, 0, 1 << 53, 1 << 63, -(1 << 63), 1 << 70]).unwrap() + i128::from(n);
    match random.u8(..7) {
        0 | 1 => (edge.to_string(), number(edge, 10, 0)),
        2 => float(edge as f64),
        3 => float(n as f64 / 10.0),
        4 => {
            let (digits, power) = (edge * 10i128.pow(15) + random.i128(-1..2), random.choice([-15, -15, 400, -400]));
            let digits: BigInt = BigInt::from(digits) * 1000 + 1;
            let power = power.unwrap() - 3;
            let is_short = digits.to_string().trim_start_matches('-').len() <= 17 && power == -18;
            if is_short { float(-0.0) } else { (format!("{digits}e{power}"), number(digits, 10, power)) }
        }
        _ => {
            let nanos = i128::from(n) * 3_600_000_000_000 + random.i128(-1..2);
            let offset = jiff::tz::Offset::from_seconds(random.i32(-3..4) * 12_600).unwrap();
            let time = jiff::Timestamp::from_nanosecond(nanos).unwrap();
            (format!("\"{}\"", time.display_with_offset(offset)), Model::Time(nanos))
        }
    }
}

fn key(random: &mut Rng, has_ids: bool) -> String {
    match random.u16(..300) {
        0 => "rare".to_owned(),
        1..100 if has_ids => format!("id{}", random.u16(..2000)),
        _ => random.choice(["a", "a", "b"]).unwrap().to_owned(),
    }
}

fn object(random: &mut Rng, level: i64, depth: u8, has_ids: bool) -> (String, Model) {
    let (mut texts, mut members) = (Vec::new(), Vec::new());
    for _ in 0..random.u8(..4) {
        let (text, model) = match random.u8(..40) {
            0 => (random.choice(["NaN", "null", "true", "\"5\"", "[5]", "[{\"a\":5}]"]).unwrap().into(), Model::Other),
            1 if random.u8(..20) == 0 => ("Infinity".into(), Model::Number(1.into(), 0.into())),
            2..15 if depth < 4 => object(random, level, depth + 1, has_ids),
            _ => scalar(random, level),
        };
        let key = key(random, has_ids);
        texts.push(format!("\"{key}\":{text}"));
        members.push((key, model));
    }
    (format!("{{{}}}", texts.join(",")), Model::Object(members))
}

fn passes(value: &Model, path: &[String], holds: fn(Ordering) -> bool, bound: &Model) -> bool {
    match (value, path, bound) {
        (Model::Object(members), [key, rest @ ..], _) => {
            members.iter().any(|(name, member)| name == key && passes(member, rest, holds, bound))
        }
        (Model::Number(a, b), [], Model::Number(c, d)) => holds((a * d).cmp(&(c * b))),
        (Model::Time(time), [], Model::Time(bound)) => holds(time.cmp(bound)),
        _ => false,
    }
}

#[test]
fn pruning_never_changes_the_answer() {
    type Operator = (&'static str, fn(Ordering) -> bool);
    let operators: [Operator; 5] = [
        ("=", Ordering::is_eq),
        ("<", Ordering::is_lt),
        ("<=", Ordering::is_le),
        (">", Ordering::is_gt),
        (">=", Ordering::is_ge),
    ];
    let (mut found, mut skipped) = (0, 0);
    for seed in 0..12 {
        let (random, has_ids) = (&mut Rng::with_seed(seed), seed % 2 == 1);
        let records: Vec<_> = (0..1500).map(|n| object(random, n / 30 - 25, 1, has_ids)).collect();
        let json: String = records.iter().map(|(text, _)| format!("{text}\n")).collect();
        let align = [1024, 4096, 32_768][seed as usize % 3];
        let hints = if seed % 4 == 3 { r#"{"a.a": "no_index", "b.*": "no_index"}"# } else { "{}" };
        let file = try_store(&json, IonOptions { align, ..IonOptions::default() }, hints).unwrap();
        let all = cat(&file, &[]).0;
        for _ in 0..60 {
            let (mut tests, mut wanted) = (Vec::new(), vec![true; records.len()]);
            for _ in 0..1 + random.u8(..4) / 3 {
                let path: Vec<_> = (0..random.choice([1, 1, 2, 3, 4]).unwrap()).map(|_| key(random, has_ids)).collect();
                let (level, (sign, holds)) = (random.i64(-30..30), random.choice(operators).unwrap());
                let (text, bound) = scalar(random, level);
                tests.push(format!("{} {sign} {}", path.join("."), text.trim_matches('"')));
                wanted.iter_mut().zip(&records).for_each(|(is, record)| *is &= passes(&record.1, &path, holds, &bound));
            }
            let tests: Vec<_> = tests.iter().map(String::as_str).collect();
            let ((text, report), converted) = (cat(&file, &tests), convert(&json, &picking(&tests, "")).0);
            for (text, all) in [(&text, &all), (&converted, &json)] {
                let want = all.lines().zip(&wanted).filter_map(|(line, is_wanted)| is_wanted.then_some(line));
                assert!(text.lines().eq(want), "seed {seed}: {tests:?}");
            }
            (found, skipped) = (found + report.records, skipped + report.chunks_total - report.chunks_read);
        }
    }
    assert!(found > 3000 && skipped > 1000, "{found} records found, {skipped} chunks skipped");
}

#[track_caller]
fn assert_finds(json: &str, test: &str, want: &str) {
    let text = cat(&store(json, 1024), &[test]).0;
    assert_eq!(text.lines().collect::<Vec<_>>().join(" "), want, "{test}");
}

#[test]
fn extreme_numbers_compare_exactly() {
    let json = "0 1e-9000000000000000000 1e9000000000000000000 -Infinity Infinity NaN 0.1 0.100000000000000000001";
    assert_finds(json, ". > 1e8999999999999999999", "1e9000000000000000000 Infinity");
    assert_finds(json, ". < 1e-8999999999999999999", "0 1e-9000000000000000000 -Infinity");
    assert_finds(json, ". = -0", "0");
    assert_finds(json, ".=0.1", "0.1");
    assert_finds(json, ". = 0.1000000000000000055511151231257827021181583404541015625", "0.1");
    let beyond_ion = "1e99999999999999999999\n1e-99999999999999999999\n";
    assert_eq!(convert(beyond_ion, &picking(&[". > 0", ". < 1e-400"], "")).0, "1e-99999999999999999999\n");
    assert_eq!(convert(beyond_ion, &picking(&[". > 1e400"], "")).0, "1e99999999999999999999\n");
}

#[test]
fn times_may_have_any_form_of_rfc_3339() {
    let (before, after) = (r#"{"t":"2016-12-31T23:59:59.999999999Z"}"#, r#"{"t":"2017-01-01T00:00:00Z"}"#);
    let json = format!("{before}{after}");
    assert_finds(&json, "t = 2017-01-01 01:00:00+01:00", after);
    assert_finds(&json, "t = 2017-01-01t00:00:00.000000000000z", after);
    for between in ["2016-12-31T23:59:60Z", "2016-12-31T23:59:59.9999999991Z"] {
        assert_finds(&json, &format!("t < {between}"), before);
        assert_finds(&json, &format!("t = {between}"), "");
        assert_finds(&json, &format!("t >= {between}"), after);
    }
}

#[test]
fn bad_tests_are_usage_errors() {
    let tests = ["", "n", "n =", "= 1", "n == 1", "n <> 1", "n = x", "n = \"1", "n = NaN", "n = [1]", "n = 1 2"];
    let values =
        ["2030-01-32", "2030-01-01T00:00:00", "2030-02-30T00:00:00Z", "1e99999999999999999999", &"é".repeat(20)];
    for test in tests.map(str::to_owned).into_iter().chain(values.map(|value| format!("t < {value}"))) {
        assert!(matches!(test.parse::<Filter>(), Err(Error::Usage(_))), "{test}");
    }
}

#[test]
fn no_index_marks_a_path_as_unknown() {
    let options = IonOptions { align: 1024, ..IonOptions::default() };
    let file = try_store(&events(500), options, r#"{"n": "no_index"}"#).unwrap();
    let (_, report) = cat(&file, &["n = 7"]);
    assert_eq!((report.records, report.chunks_read), (1, report.chunks_total));
    assert_eq!(cat(&file, &["a.half = 7.5"]).1.chunks_read, 1);
    let index = chunks(&file).unwrap().remove(0).index;
    assert!(index.iter().any(|entry| entry.path.keys() == ["n"] && entry.is_unknown && entry.ints.is_none()));
}

struct Counted<'a>(&'a [u8], &'a AtomicUsize);

impl ReadAt for Counted<'_> {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let len = io::Read::read(&mut &self.0[offset as usize..], buffer)?;
        self.1.fetch_add(len, Relaxed);
        Ok(len)
    }
}

#[test]
fn only_the_heads_of_skipped_chunks_are_read() {
    let (file, bytes_read) = (store(&events(100_000), 256 << 10), AtomicUsize::new(0));
    let input = Input::positioned("counted", Counted(&file, &bytes_read), file.len() as u64);
    let (text, report) = cat(&input, &["t >= 2030-03-18T00:00:00Z", "t < 2030-03-18T00:01:00Z"]);
    assert_eq!((text.lines().count(), report.chunks_read), (60, 1));
    assert!(bytes_read.load(Relaxed) < file.len() / 8, "{bytes_read:?} of {}", file.len());
}
