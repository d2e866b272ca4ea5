//! Every backend gives the scalar reference's tape, or its error, and the reference agrees with serde_json.
#![no_main]

use std::collections::BTreeMap;

use serde_json::Value as Oracle;
use tapemill::{Backend, Error, Item, Rules, Tape, Value};
use tapemill_fuzz::{Choices, FAST_BACKENDS};

/// serde_json stops at 128.
const DEPTH: usize = 100;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((mut choices, text)) = Choices::split(input) else { return };
    compare_with_serde_json(text);

    let rules = Rules {
        allow_nan: choices.flag(),
        replace_invalid: choices.flag(),
        max_depth: choices.among([DEPTH, 1, 2, 5]),
        max_record_size: choices.among([1 << 20, 8, 70, 300]),
    };
    // A record that comes again meets the shapes that were learnt from it.
    let text = text.repeat(choices.among([1, 2, 3, 8]));
    let text = choices.placed(&text);
    let outcome = |backend| match Tape::parse_with(&text, backend, rules) {
        Ok(tape) => tape.values().map(|record| format!("{record:?} {record}\n")).collect(),
        Err(error) => format!("{error:?}"),
    };
    let expected: String = outcome(Backend::Scalar);
    for &backend in FAST_BACKENDS.iter() {
        assert_eq!(outcome(backend), expected, "{backend}");
    }
});

fn compare_with_serde_json(text: &[u8]) {
    let tape = Tape::parse_with(text, Backend::Scalar, Rules { max_depth: DEPTH, ..Rules::default() });
    // serde_json takes an object with a key of its own for a number.
    if matches!(tape, Err(Error::Limit(_))) || format!("{tape:?}").contains("$serde_json") {
        return;
    }
    let only_value = tape.as_ref().ok().filter(|tape| tape.values().count() == 1).and_then(|tape| tape.values().next());
    let without_mark = text.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(text);
    match (only_value, serde_json::from_slice::<Oracle>(without_mark)) {
        (Some(value), Ok(oracle)) => assert!(same(value, &oracle), "{value:?} is not {oracle}"),
        (None, Err(_)) => {}
        (value, oracle) => panic!("tapemill gives {value:?} ({:?}), serde_json {oracle:?}", tape.as_ref().err()),
    }
}

fn same(value: Value<'_>, oracle: &Oracle) -> bool {
    match (value.item(), oracle) {
        (Item::Null, Oracle::Null) => true,
        (Item::Bool(a), Oracle::Bool(b)) => a == *b,
        (Item::String(a), Oracle::String(b)) => a == b,
        (Item::Int(a), Oracle::Number(b)) => Some(a) == b.as_i64(),
        (Item::Float(a), Oracle::Number(b)) => {
            Some(a) == b.as_f64() && value.number_text().unwrap().starts_with('-') == a.is_sign_negative()
        }
        (Item::BigInt(a) | Item::Decimal(a), Oracle::Number(b)) => a.parse().is_ok_and(|a: serde_json::Number| a == *b),
        (Item::List(a), Oracle::Array(b)) => a.clone().count() == b.len() && a.zip(b).all(|(a, b)| same(a, b)),
        (Item::Object(a), Oracle::Object(b)) => {
            let last: BTreeMap<_, _> = a.map(|member| (member.key().unwrap(), member)).collect();
            last.len() == b.len() && last.into_iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => false,
    }
}
