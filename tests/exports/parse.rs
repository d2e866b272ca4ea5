//! The `parse` hint.

use tapemill::hints::Hints;
use tapemill::transform::Flatten;
use tapemill::{Backend, Options, Rules};

use crate::{convert, random_value};

fn with(hints: &str) -> Options {
    Options { hints: Some(Hints::parse(hints.as_bytes()).unwrap()), ..Options::default() }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}

#[test]
fn any_value_comes_out_of_its_string_on_every_path() {
    let (mut random, mut input, mut expected) = (fastrand::Rng::with_seed(1), Vec::new(), Vec::new());
    for _ in 0..2000 {
        let [a, b, c] = [(); 3].map(|()| random_value(&mut random, 4).0);
        let inner = quoted(&format!(" {{\"q\" :\n{}}}\n", quoted(&c)));
        input.push(format!(r#"{{"l":[{},{}],"p":{inner},"z":"1"}}"#, quoted(&a), quoted(&b)));
        expected.push(format!(r#"{{"l":[{a},{b}],"p":{{"q":{c}}},"z":"1"}}"#));
    }
    for backend in [Backend::Auto, Backend::Scalar] {
        let options = Options { backend, ..with(r#"{"l.?": "parse", "p": "parse", "p.q": "parse"}"#) };
        assert_eq!(convert(&input.join("\n"), options).unwrap(), (expected.join("\n"), vec![]));
    }
}

#[test]
fn other_rules_apply_inside() {
    let record = format!(r#"{{"a":{{"p":{}}},"x":1}}"#, quoted(r#"{"n":"2","token":"t","m":3}"#));
    let hidden = r#"{"a.p": "parse", "a.p.n": "int", "**.token": "ignore"}"#;
    assert_eq!(convert(&record, with(hidden)).unwrap(), (r#"{"a":{"p":{"n":2,"m":3}},"x":1}"#.into(), vec![]));
    let flat = Options { flatten: Some(Flatten::default()), ..with(hidden) };
    assert_eq!(convert(&record, flat).unwrap().0, r#"{"a.p":{"n":2,"m":3},"x":1}"#);
    let allowed = with(r#"{"a.p": "parse", "a.p.m": "default", "*": "ignore"}"#);
    assert_eq!(convert(&record, allowed).unwrap().0, r#"{"a":{"p":{"m":3}}}"#);
    assert!(Hints::parse(br#"{"p": ["parse", "ignore"]}"#).is_err());
}

#[test]
fn a_string_that_is_not_one_value_stays_and_is_counted() {
    let texts = ["", " ", "no", "1 2", "007", "truex", "{\"a\":1", "[1,]", "{}x", "NaN", r#""\ud800""#, "[[[]]]"];
    let input = texts.map(|text| format!(r#"{{"p":{}}}"#, quoted(text))).join("\n");
    let options = Options { rules: Rules { max_depth: 3, ..Rules::default() }, ..with(r#"{"p": "parse"}"#) };
    let warning = format!("values at p that do not fit the hint parse: {}", texts.len());
    assert_eq!(convert(&input, options).unwrap(), (input, vec![warning]));
}

#[test]
fn a_string_is_parsed_once_and_other_values_are_left() {
    let (lines, warnings) = convert(r#"{"p":"\"1\""} {"p":{"a":"1"}} {"p":null}"#, with(r#"{"p": "parse"}"#)).unwrap();
    assert_eq!((&*lines, warnings.len()), ("{\"p\":\"1\"}\n{\"p\":{\"a\":\"1\"}}\n{\"p\":null}", 0));
    assert_eq!(convert(r#""{\"a\":[1]}""#, with(r#"{".": "parse"}"#)).unwrap().0, r#"{"a":[1]}"#);
}

#[test]
fn the_rules_for_input_hold_inside() {
    let rules = Rules { allow_nan: true, replace_invalid: true, ..Rules::default() };
    let (lines, warnings) =
        convert(r#"{"p":"[NaN,\"\\ud800\",7]"}"#, Options { rules, ..with(r#"{"p": "parse"}"#) }).unwrap();
    assert_eq!(lines, "{\"p\":[NaN,\"\u{FFFD}\",7]}");
    assert_eq!(warnings, ["invalid characters that were replaced by U+FFFD: 1"]);
}
