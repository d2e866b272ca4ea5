//! Stages one and two of every backend against the scalar reference.

use tapemill::{Backend, Bitmaps, Error, Item, Rules, Tape, Value};

use crate::awkward::{Json, assert_agree, damage, document_stream, pick, seeded};
use crate::backends;
use crate::generator::{KINDS, Layout};

/// Everything that a reader of the tape can see.
fn describe(value: Value<'_>, out: &mut Vec<String>) {
    let item = match value.item() {
        Item::Object(_) => "{".to_owned(),
        Item::List(_) => "[".to_owned(),
        scalar => format!("{scalar:?} {value}"),
    };
    out.push(format!("{:?} {item} {}", value.key(), value.children().count()));
    value.children().for_each(|child| describe(child, out));
}

fn parsed(text: &[u8], backend: Backend, rules: Rules) -> Result<Vec<String>, String> {
    let mut out = Vec::new();
    let tape = Tape::parse_with(text, backend, rules).map_err(|error| format!("{error:?}"))?;
    tape.values().for_each(|value| describe(value, &mut out));
    Ok(out)
}

fn compare(text: &[u8], rules: Rules) {
    for &backend in &backends()[1..] {
        let pair = [backend, Backend::Scalar];
        assert_agree(backend, text, |text| pair.map(|by| Bitmaps::of(text, by).map_err(|error| error.to_string())));
        assert_agree((backend, rules), text, |text| pair.map(|by| parsed(text, by, rules)));
    }
}

#[test]
fn valid_text_gives_the_same_tape() {
    for mut rng in seeded(600) {
        let count = pick(&mut rng, &[1, 5, 20, 200]);
        let mut values = Json::family(&mut rng, count);
        values.insert(rng.usize(..=count), Json::any(&mut rng, 4));
        let text = document_stream(&mut rng, &values);
        let tape = Tape::parse(text.as_bytes()).unwrap();
        assert!(tape.values().map(|value| value.to_string()).eq(values.iter().map(Json::to_string)), "{text}");
        compare(text.as_bytes(), Rules::default());
    }
}

#[test]
fn corpora_give_the_same_tape() {
    for kind in KINDS {
        compare(&kind.generate(100_000, 7, Layout::LINES), Rules::default());
    }
}

#[test]
fn damaged_text_gives_the_same_verdict_and_place() {
    for mut rng in seeded(10_000) {
        let values = Json::family(&mut rng, 4);
        let mut text = document_stream(&mut rng, &values).into_bytes();
        (0..rng.u8(1..3)).for_each(|_| damage(&mut rng, &mut text));
        let rules = Rules {
            allow_nan: rng.bool(),
            replace_invalid: rng.bool(),
            max_depth: pick(&mut rng, &[0, 1, 2, 3, 256, 256, 256, 256]),
            max_record_size: pick(&mut rng, &[100, 1 << 20, 1 << 20, 1 << 20]),
        };
        compare(&text, rules);
    }
}

#[test]
fn every_short_text_gives_the_same_verdict() {
    const ALPHABET: &[u8] = b"{}[]\",:\\ 01-.e";
    for code in 0..ALPHABET.len().pow(4) {
        let text: Vec<_> = (0..4).map(|place| ALPHABET[code / ALPHABET.len().pow(place) % ALPHABET.len()]).collect();
        compare(&text, Rules::default());
    }
}

#[test]
fn tokens_may_cross_any_block_or_slice_edge() {
    #[rustfmt::skip]
    let tokens: [&[u8]; 20] = [
        br#""""#, br#""\"""#, br#""\\""#, br#""\\\\\\\"\\""#, br#""\ud83d\ude00""#, "\"é€😀\"".as_bytes(), b"false",
        b"-1234567890.1234567e-12", b"12345678901234567890", br#"{"key":[{}]}"#, br#"{"key" : null}"#,
        b"\"\xF0\x9F\x98\"", b"\"\xE2\x82\"", b"\"\xC3\"", b"\"\x80\"", b"\"\t\"", br#""\ud83d""#, br#""\x""#, b"1.e1", b"nul",
    ];
    // The scanner also changes course a little before the end of a slice and of the text.
    let edges = [64, 128, 320, 1 << 10, 8 << 10, (16 << 10) - 320, 16 << 10, 32 << 10];
    for (token, edge) in tokens.into_iter().flat_map(|token| edges.map(|edge| (token, edge))) {
        for start in edge - token.len() - 1..=edge + 1 {
            let long = [b"[\"", &b"x".repeat(start - 4)[..], b"\",", token, b",", token].concat();
            compare(&[&long[..], b"]"].concat(), Rules::default());
            compare(&[&long[..], b",\"", &[b'y'; 400], b"\"]"].concat(), Rules::default());
            compare(&[&b" ".repeat(start), token].concat(), Rules::default());
        }
    }
}

#[test]
fn a_predicted_key_with_one_byte_changed_is_seen() {
    for len in (0..80).chain(118..130).chain([300]) {
        let record = format!("{{\"a\": 1, \"{}\": [true], \"z\": \"s\"}}\n", "k".repeat(len));
        for (at, byte) in (0..record.len()).flat_map(|at| [b'j', b'"', b'\\'].map(|byte| (at, byte))) {
            let mut text = record.repeat(12).into_bytes();
            text[2 * record.len() + at] = byte;
            compare(&text, Rules::default());
        }
    }
}

#[test]
fn the_space_between_elements_may_change_or_be_anything_else() {
    let gaps = [0, 1, 2, 31, 32, 63, 64, 65, 126, 127].map(|len| " ".repeat(len));
    let others = ["\t", "\r\n", " ,", ",", " x", r#""j":"#, r#" "j": "#];
    for usual in &gaps {
        for other in gaps.iter().map(String::as_str).chain(others) {
            // The list's path also holds an object, whose members are no elements.
            let object = r#"{"a":{"k":1,"j":2}} {"a":{"k":1, "j": 2}}"#;
            let list = |gap: &str| format!(r#"{{"a":[1,{usual}"s",{usual}2,{gap}3,{usual}[],{usual}4]}}"#);
            let text = [object, &list(usual), &list(other), &list(usual), &" ".repeat(400)].concat();
            compare(text.as_bytes(), Rules::default());
        }
    }
}

#[test]
fn every_character_may_be_escaped() {
    let all: String = ('\0'..=char::MAX).collect();
    let escaped: String = all.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect();
    let text = format!("\"{escaped}\"");
    for backend in backends() {
        let tape = Tape::parse_with(text.as_bytes(), backend, Rules::default()).unwrap();
        assert!(tape.values().next().unwrap().as_str() == Some(&all), "{backend}");
    }
}

#[test]
fn every_short_number_gives_the_same_verdict() {
    const ALPHABET: &[u8] = b"01-+.eE/";
    for (len, code) in (1..=6).flat_map(|len| (0..ALPHABET.len().pow(len)).map(move |code| (len, code))) {
        let word = (0..len).map(|place| ALPHABET[code / ALPHABET.len().pow(place) % ALPHABET.len()]);
        let text: Vec<_> = [b'['].into_iter().chain(word).chain([b']']).collect();
        if text.contains(&b'e') && !text.contains(&b'/') || code % 7 == 0 {
            compare(&text, Rules::default());
        }
    }
}

#[test]
fn nesting_is_limited_and_never_overflows_the_stack() {
    let nested = |depth: usize| ("[{\"a\":".repeat(depth / 2) + "0" + &"}]".repeat(depth / 2)).into_bytes();
    for backend in backends() {
        let limited = |max_depth| Rules { max_depth, ..Rules::default() };
        assert!(Tape::parse_with(&nested(256), backend, Rules::default()).is_ok());
        assert!(matches!(Tape::parse_with(&nested(256), backend, limited(255)), Err(Error::Limit(_))));
        let text = nested(200_000);
        assert!(matches!(Tape::parse_with(&text, backend, Rules::default()), Err(Error::Limit(_))));
        let tape = Tape::parse_with(&text, backend, limited(usize::MAX)).unwrap();
        assert!(tape.values().next().unwrap().to_string().as_bytes() == text);
    }
}

#[test]
fn more_keys_than_are_remembered_still_give_their_names() {
    let text: String = (0..150_000).map(|n| format!("{{\"k{n}\":{{\"v\":{n}}}}}\n")).collect();
    for backend in backends() {
        let tape = Tape::parse_with(text.as_bytes(), backend, Rules::default()).unwrap();
        let found = tape.values().enumerate().map(|(n, record)| record.get(&format!("k{n}"))?.get("v")?.as_i64());
        assert!(found.eq((0..150_000).map(Some)), "{backend}");
    }
}
