//! `Parser` and `Value`.

use tapemill::{Backend, Error, Parser, Rules, Tape, Value};

use crate::awkward::{self, Json};
use crate::backends;

/// The path, line and column of an error.
pub fn place(error: &Error) -> (&str, u64, u64) {
    let place = error.data().unwrap();
    (place.path.as_deref().unwrap(), place.line, place.column)
}

#[test]
fn a_reused_parser_gives_what_a_new_reference_does() {
    let outcome = |parser: &mut Parser, text: &[u8]| format!("{:?}", parser.parse(text).map(|it| (it, it.raw())));
    let mut parsers: Vec<_> = backends().into_iter().map(|b| Parser::with(b, Rules::default()).unwrap()).collect();
    parsers.push(Parser::new());
    for mut rng in awkward::seeded(300) {
        for value in Json::family(&mut rng, 6) {
            let indent = " ".repeat(awkward::pick(&mut rng, &[0, 0, 1, 60, 2000, 16_300]));
            let mut text = (indent + &value.spaced(&mut rng, &["", "", " ", "\n"])).into_bytes();
            if rng.u8(..3) == 0 {
                awkward::damage(&mut rng, &mut text);
            }
            let expected = outcome(&mut Parser::with(Backend::Scalar, Rules::default()).unwrap(), &text);
            for parser in parsers.iter_mut().chain([&mut Parser::new()]) {
                assert_eq!(outcome(parser, &text), expected, "{}", text.escape_ascii());
            }
        }
    }
}

#[test]
fn a_document_is_one_value() {
    let mut parser = Parser::new();
    for _ in 0..2 {
        assert_eq!(parser.parse("\u{FEFF} [1] \r\n").unwrap().byte_range(), Some(4..7));
        for (text, column) in
            [("", 1), ("  ", 3), ("1 2", 3), ("{}x", 3), ("[],", 3), ("1 \u{FEFF}", 3), ("truefalse", 1)]
        {
            let error = parser.parse(text).unwrap_err();
            assert!(matches!(error, Error::Syntax(_)), "{error}");
            assert_eq!(place(&error), ("", 1, column), "{text}");
        }
    }
    assert_eq!(Tape::parse("\u{FEFF}1 2".as_bytes()).unwrap().values().count(), 2);
}

#[test]
fn a_syntax_error_gives_its_path() {
    let cases = [
        ("{\"a\":[1,{\"b\":\n tru}]}", ("/a/1/b", 2, 2)),
        (r#"{"a":{"x":[1,2]},"b/~\u0063":[[],"#, ("/b~1~0c/1", 1, 34)),
        (r#"{"a":{"x":1,}}"#, ("/a", 1, 13)),
        (r#"[{"a":"[,:\q"}]"#, ("/0/a", 1, 12)),
    ];
    for (text, expected) in cases {
        assert_eq!(place(&Parser::new().parse(text).unwrap_err()), expected, "{text}");
    }
}

#[test]
fn accessors_give_only_what_fits() {
    let text = r#"[-1, 18446744073709551615, 18446744073709551616, 1.5, 1e999, -0, "1", true, null, {}, [[]]]"#;
    let mut parser = Parser::new();
    let values: Vec<_> = parser.parse(text).unwrap().children().collect();
    let some = |shown: fn(Value<'_>) -> Option<String>| {
        values.iter().map(|&value| shown(value).unwrap_or("_".to_owned())).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(some(|it| Some(it.as_i64()?.to_string())), "-1 _ _ _ _ _ _ _ _ _ _");
    assert_eq!(some(|it| Some(it.as_u64()?.to_string())), "_ 18446744073709551615 _ _ _ _ _ _ _ _ _");
    assert_eq!(some(|it| Some(format!("{:.1e}", it.as_f64()?))), "-1.0e0 1.8e19 1.8e19 1.5e0 _ -0.0e0 _ _ _ _ _");
    assert_eq!(some(|it| Some(it.as_str()?.to_owned())), "_ _ _ _ _ _ 1 _ _ _ _");
    assert_eq!(some(|it| Some(it.as_bool()?.to_string())), "_ _ _ _ _ _ _ true _ _ _");
    assert_eq!(some(|it| Some(it.as_object()?.count().to_string())), "_ _ _ _ _ _ _ _ _ 0 _");
    assert_eq!(some(|it| Some(it.as_array()?.count().to_string())), "_ _ _ _ _ _ _ _ _ _ 1");
    assert!(values[0] == -1 && values[1] == u64::MAX && values[3] == 1.5 && values[6] == "1" && values[7] == true);
    assert!(values[6] != 1 && values[0] != u64::MAX && values[8].is_null() && !values[8].is_number());
}

#[test]
fn values_are_found_by_key_position_and_pointer() {
    let text = r#"{"a": [10, {"b": 1}], "k": 1, "\u006b": 2, "": {"0": 3}, "/~": 4, "~1": 5}"#;
    let mut parser = Parser::new();
    let document = parser.parse(text).unwrap();
    assert!(document["a"][1]["b"] == 1 && document[&"k".to_owned()] == 2 && document.len() == 6);
    assert!(document.get(0).is_none() && document["a"].get("0").is_none() && document["a"].get(2).is_none());
    assert!(document["b"].is_null() && document["k"]["k"][0].raw().is_none());
    assert!(std::ptr::eq(&document["a"], &document["a"]), "a value is kept once");
    for (pointer, expected) in [("", text), ("/a/0", "10"), ("//0", "3"), ("/~1~0", "4"), ("/~01", "5")] {
        assert_eq!(document.pointer(pointer).and_then(Value::raw), Some(expected));
    }
    for pointer in ["a", "/a/00", "/a/+0", "/a/-", "/a/2", "/a/0/0", "/~", "/~1~"] {
        assert!(document.pointer(pointer).is_none(), "{pointer}");
    }
}

#[test]
fn a_tape_may_move_after_it_was_indexed() {
    let tape = Tape::parse(br#"{"a":["x\n"]}"#).unwrap();
    assert_eq!(tape.values().next().unwrap()["a"][0], "x\n");
    for moved in [Box::new(tape.clone()), Box::new(tape)] {
        assert_eq!(moved.values().next().unwrap()["a"][0], "x\n");
    }
}

#[test]
fn each_value_has_its_raw_text() {
    fn check(value: Value<'_>, text: &str) {
        let raw = value.raw().unwrap();
        assert_eq!((raw, raw), (&text[value.byte_range().unwrap()], raw.trim()));
        assert_eq!(Parser::new().parse(raw).unwrap().to_string(), value.to_string());
        let children: Vec<_> = value.children().map(Value::byte_range).collect();
        assert!(value.children().rev().map(Value::byte_range).eq(children.iter().rev().cloned()));
        assert_eq!(value.len(), children.len());
        value.children().for_each(|child| check(child, text));
    }
    for mut rng in awkward::seeded(200) {
        let text = Json::any(&mut rng, 4).spaced(&mut rng, &["", " ", "\n\t"]);
        check(Parser::new().parse(&text).unwrap(), &text);
    }
}

#[test]
fn parsers_and_values_cross_threads() {
    fn shareable<T: Send + Sync>() {}
    shareable::<(Parser, Value<'_>, Tape<'_>, Error)>();
    let mut parser = Parser::new();
    let document = parser.parse(r#"["\n0","\n1"]"#).unwrap();
    std::thread::scope(|scope| {
        for n in 0..2 {
            scope.spawn(move || assert_eq!(document[n], format!("\n{n}")));
        }
    });
}

#[test]
fn a_long_string_may_end_just_after_a_slice_and_just_before_the_text() {
    let mut parser = Parser::new();
    for len in 1260..1290 {
        let text = format!(r#"[{}"{}","{}"]"#, " ".repeat(31_499), "a".repeat(len), "b".repeat(100));
        let lengths: Vec<_> =
            parser.parse(&text).unwrap().children().map(|item| item.as_str().unwrap().len()).collect();
        assert_eq!(lengths, [len, 100]);
    }
}
