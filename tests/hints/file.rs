//! The two forms of a hints file, and what is said about a bad one.

use tapemill::hints::Hints;
use tapemill::{Error, Options};

use crate::to_ndjson;

#[test]
fn both_forms_keep_their_order_and_take_any_case() {
    let list = r#"[{"hints": ["Default"], "path": "z"}, {"path": "[?]", "hints": ["INT", "no_index"]}]"#;
    for hints in [list, r#"{"z": "default", "?": "Int", "z": "ignore"}"#] {
        assert_eq!(to_ndjson(r#"{"z":"1","a":"2"}"#, hints, Options::default()).0, "{\"z\":\"1\",\"a\":2}\n");
    }
}

#[test]
fn a_bad_rule_is_named_with_its_cause() {
    let cases = [
        (r#""int""#, "hints must be"),
        (r#"{"a": "int", "b": "integer"}"#, "rule 2 (`b`): unknown hint `integer`"),
        (r#"{"a": []}"#, "rule 1 (`a`): expected a hint's name"),
        (r#"{"a": [1]}"#, "rule 1 (`a`): expected a hint's name"),
        (r#"{"a": ["int", "string"]}"#, "contradict"),
        (r#"{"a": ["int", "ignore"]}"#, "contradict"),
        (r#"{".": "ignore"}"#, "every record"),
        (r#"{"**": "ignore"}"#, "every record"),
        (r#"{"token,password": "ignore"}"#, "a comma or an operator in double quotes"),
        (r#"{"a.[0]": "int"}"#, "rule 1: bad path `a.[0]`"),
        (r#"{"a..b": "int"}"#, "rule 1: bad path `a..b`"),
        (r#"{"*.a": "int"}"#, "`*` must come last"),
        (r#"[{"path": "a", "hint": "int"}]"#, "rule 1: unknown key `hint`"),
        (r#"[{"path": "a", "hints": "int"}, {"path": 1, "hints": "int"}]"#, "rule 2: hints must be"),
        (r#"[{"path": "a", "path": "b", "hints": "int"}]"#, "rule 1: hints must be"),
        (r#"["a"]"#, "rule 1: hints must be"),
    ];
    for (text, cause) in cases {
        let error = Hints::parse(text.as_bytes()).unwrap_err();
        assert!(matches!(&error, Error::Usage(message) if message.contains(cause)), "{text}: {error}");
    }
    assert_eq!(Hints::parse(b"{\n\"a\":}").unwrap_err().data().unwrap().line, 2);
}
