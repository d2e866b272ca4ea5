//! Each rule of the Sneller dialect, checked on the bytes with a walker that shares nothing with the crate's.

use fastrand::Rng;
use tapemill::ion::{Dialect, IonOptions};
use tapemill::sink::Output;
use tapemill::{Error, Format, Result};

use crate::{cat, try_store};

fn try_dialect(json: &str, align: usize) -> Result<Vec<u8>> {
    try_store(json, IonOptions { align, dialect: Dialect::Sneller, zstd: false }, "{}")
}

fn var_uint(bytes: &mut &[u8]) -> usize {
    let len = bytes.iter().position(|byte| byte & 0x80 != 0).unwrap() + 1;
    bytes.split_off(..len).unwrap().iter().fold(0, |value, byte| value << 7 | usize::from(byte & 0x7F))
}

/// Takes one value off `bytes`, and gives its first byte and its body.
fn value<'a>(bytes: &mut &'a [u8]) -> (u8, &'a [u8]) {
    let first = *bytes.split_off_first().unwrap();
    let len = match first {
        0x0F | 0x11 => 0,
        _ if first & 15 == 14 => var_uint(bytes),
        _ => usize::from(first & 15),
    };
    (first, bytes.split_off(..len).expect("a value stays inside its chunk and its container"))
}

fn check_value((first, mut body): (u8, &[u8]), symbols: usize) {
    match first {
        0x0F..=0x11 | 0x80..=0x8E => {}
        0x20..=0x28 | 0x31..=0x38 => {
            assert_ne!(body.first(), Some(&0), "an int is in its shortest form");
            let magnitude = body.iter().fold(0, |value, &byte| value << 8 | i128::from(byte));
            assert!(i64::try_from(if first < 0x30 { magnitude } else { -magnitude }).is_ok());
        }
        0x48 => {
            let float = f64::from_be_bytes(body.try_into().unwrap());
            assert!(float.fract() != 0.0 || i64::try_from(float as i128).is_err(), "{float} should be an int");
        }
        0x60..=0x6E => {
            assert_eq!(body.split_off_first(), Some(&0x80), "a time is in UTC");
            for _year_to_second in 0..6 {
                var_uint(&mut body);
            }
            assert!(body.is_empty() || matches!(body, &[0xC6, a, b, c] if a | b | c != 0), "a fraction of {body:x?}");
        }
        0xB0..=0xBE => {
            while !body.is_empty() {
                check_value(value(&mut body), symbols);
            }
        }
        0xD0 | 0xD2..=0xDE => {
            let mut previous = 0;
            while !body.is_empty() {
                let id = var_uint(&mut body);
                assert!(previous < id && id <= symbols, "symbol {id} after {previous}, of {symbols}");
                previous = id;
                check_value(value(&mut body), symbols);
            }
        }
        _ => panic!("the dialect has no value that starts with {first:#x}"),
    }
}

/// Checks the whole file, and gives the bodies of its records.
fn records(file: &[u8], align: usize) -> Vec<&[u8]> {
    assert!(!file.is_empty() && file.len().is_multiple_of(align), "the last chunk is padded too");
    let mut records = Vec::new();
    for chunk in file.chunks(align) {
        let mut rest = chunk.strip_prefix(b"\xE0\x01\x00\xEA").expect("a version marker");
        let mut table = value(&mut rest).1.strip_prefix(b"\x81\x83").expect("a symbol table");
        let (mut fields, mut symbols) = (value(&mut table).1, 9);
        while !fields.is_empty() {
            let (id, (_, mut list)) = (var_uint(&mut fields), value(&mut fields));
            while id == 7 && !list.is_empty() {
                symbols += usize::from(value(&mut list).0 >> 4 == 8);
            }
        }
        while !rest.is_empty() {
            match value(&mut rest) {
                (0x00..=0x0E, _) => {}
                record @ (0xD0..=0xDE, body) => {
                    check_value(record, symbols);
                    records.push(body);
                }
                (first, _) => panic!("only structs and pads follow the table, not {first:#x}"),
            }
        }
    }
    records
}

fn random_object(random: &mut Rng, depth: u8) -> String {
    let member = |_| {
        let value = match random.u8(..8) {
            0 if depth < 4 => random_object(random, depth + 1),
            1 if depth < 4 => format!("[{},2.0]", random_object(random, depth + 1)),
            2 => (random.i64(..) >> random.u8(..64)).to_string(),
            3 => format!("{:e}", f64::from(random.i32(-99..99)) * 2f64.powi(random.i32(-3..70))),
            4 => format!("\"2024-03-01T00:00:00.{:09}-01:30\"", random.u32(..1_000_000_000) >> random.u8(..31)),
            _ => random.choice(["null", "true", "\"text\"", "{}", "1.00000000000000000001"]).unwrap().to_owned(),
        };
        let key =
            if random.u8(..9) == 0 { "version".to_owned() } else { format!("k{}", random.u16(..) >> random.u8(4..16)) };
        format!("\"{key}\":{value}")
    };
    format!("{{{}}}", (0..5 - depth).map(member).collect::<Vec<_>>().join(","))
}

#[test]
fn random_records_keep_every_rule() {
    let random = &mut Rng::with_seed(3);
    let json: String = (0..6000).map(|_| random_object(random, 0)).collect();
    for align in [4096, 10_000, 1 << 20] {
        assert_eq!(records(&try_dialect(&json, align).unwrap(), align).len(), 6000);
    }
    assert!(records(&try_dialect("", 1024).unwrap(), 1024).is_empty());
}

#[test]
fn scalars_have_exactly_these_bytes() {
    let cases: [(&str, &[u8]); 12] = [
        ("0", b"\x20"),
        ("256", b"\x22\x01\x00"),
        ("-7e2", b"\x32\x02\xBC"),
        ("-9223372036854775808.0", b"\x38\x80\0\0\0\0\0\0\0"),
        ("9.223372036854776e18", b"\x48\x43\xE0\0\0\0\0\0\0"),
        ("1.5", b"\x48\x3F\xF8\0\0\0\0\0\0"),
        ("1.50000000000000000000001", b"\x48\x3F\xF8\0\0\0\0\0\0"),
        ("\"2000-01-02T03:04:05.000Z\"", b"\x68\x80\x0F\xD0\x81\x82\x83\x84\x85"),
        ("\"2000-01-02 03:04:05\"", b"\x68\x80\x0F\xD0\x81\x82\x83\x84\x85"),
        ("\"2000-01-02T05:04:05.0000009+02:00\"", b"\x68\x80\x0F\xD0\x81\x82\x83\x84\x85"),
        ("\"2000-01-02T03:04:05.000001Z\"", b"\x6C\x80\x0F\xD0\x81\x82\x83\x84\x85\xC6\0\0\x01"),
        ("\"2000-01-02T03:04:05.5Z\"", b"\x6C\x80\x0F\xD0\x81\x82\x83\x84\x85\xC6\x07\xA1\x20"),
    ];
    for (json, bytes) in cases {
        let file = try_dialect(&format!("{{\"v\":{json}}}"), 1024).unwrap();
        assert_eq!(&records(&file, 1024)[0][1..], bytes, "{json}");
    }
}

#[test]
fn fields_are_sorted_and_the_last_of_a_key_wins() {
    let file = try_dialect(r#"{"b":1,"a":2} {"a":3,"b":4,"name":5,"a":6}"#, 1024).unwrap();
    assert_eq!(cat(&file, &[]).0, "{\"b\":1,\"a\":2}\n{\"name\":5,\"b\":4,\"a\":6}\n");
}

#[test]
fn what_is_lost_is_counted() {
    let json = br#"{"k":1,"k":[1.00000000000000000001,"2000-01-01T00:00:00.0000001Z","2000-01-01T00:00:00.1234567Z"]}"#;
    let format = Format::Ion(IonOptions { dialect: Dialect::Sneller, ..IonOptions::default() });
    let report = tapemill::convert(&json.to_vec(), Output::writer(Vec::new()), &format, &Default::default()).unwrap();
    for (words, count) in [("repeated keys", ": 1"), ("rounded", ": 1"), ("lost digits", ": 2")] {
        let is_it = |warning: &String| warning.contains(words) && warning.ends_with(count);
        assert!(report.warnings.iter().any(is_it), "{words} in {:?}", report.warnings);
    }
}

#[test]
fn what_the_dialect_cannot_hold_is_refused() {
    let nested = |depth| format!("{}1{}", "{\"a\":".repeat(depth), "}".repeat(depth));
    let string = |len| format!("{{\"s\":\"{}\"}}", "x".repeat(len));
    for (json, align) in [(nested(64), 1024), (string(900), 1024), (string(4 << 20), 8 << 20)] {
        assert_eq!(records(&try_dialect(&json, align).unwrap(), align).len(), 1);
    }
    for (json, align) in [(nested(65), 1024), (string(1024), 1024), (string((4 << 20) + 1), 8 << 20)] {
        assert!(matches!(try_dialect(&json, align), Err(Error::Limit(_))));
    }
    for json in ["7", "[1]", "{\"a\":9223372036854775808}", "{\"a\":1e400}", "{\"a\":1e-400}"] {
        assert!(matches!(try_dialect(json, 1024), Err(Error::Unfit(_))), "{json}");
    }
}
