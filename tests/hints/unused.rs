//! The warnings about rules that had no effect.

use tapemill::transform::{Flatten, Jolt};
use tapemill::{Options, Recover};

use crate::to_ndjson;

const RECORD: &str = r#"{"id":1,"user":{"token":"x","name":"n"},"items":[{"password":"y"}],"keys":{"k81f2":1}}"#;

fn warnings(hints: &str) -> Vec<String> {
    to_ndjson(RECORD, hints, Options::default()).1
}

fn unmatched(rule: &str, nearest: &str) -> String {
    format!("hint 1 (`{rule}`) matched nothing; the nearest path is `{nearest}`")
}

#[test]
fn an_unmatched_rule_names_the_nearest_path() {
    for (rule, nearest) in [
        ("user.tokn", "user.token"),
        ("token", "user.token"),
        ("USER.TOKEN", "user.token"),
        ("usr.*", "user"),
        ("a.b.secrets", "items"),
        ("**.passwrod", "items.?.password"),
    ] {
        let hints = format!(r#"{{"{rule}":"ignore"}}"#);
        assert_eq!(warnings(&hints), [unmatched(rule, nearest)]);
        let options = Options { flatten: Some(Flatten { separator: "_".into(), lists: true }), ..Options::default() };
        assert_eq!(to_ndjson(RECORD, &hints, options).1, [unmatched(rule, nearest)]);
    }
    assert_eq!(to_ndjson("", r#"{"a":"ignore"}"#, Options::default()).1, [""; 0]);
}

#[test]
fn a_dropped_key_is_named_only_for_a_typo() {
    assert_eq!(warnings(r#"{"user.nme":"default","*":"ignore"}"#), [unmatched("user.nme", "user.name")]);
    for hiding in ["keys", "keys.*"] {
        let warnings = warnings(&format!(r#"{{"k81f":"int","{hiding}":"ignore"}}"#));
        assert!(warnings.len() == 1 && !warnings[0].contains("k81f2"), "{warnings:?}");
    }
}

#[test]
fn a_shadowed_rule_names_one_that_took_its_values() {
    for (first, second) in [("user.token", "**.token"), ("user.*", "user.?")] {
        let want =
            format!("hint 2 (`{second}`) had no effect: other rules, such as hint 1 (`{first}`), took all its values");
        assert_eq!(warnings(&format!(r#"{{"{first}":"no_index","{second}":"ignore"}}"#)), [want]);
    }
    assert_eq!(warnings(r#"{"user":"ignore","user.name":"string"}"#).len(), 1);
    assert_eq!(warnings(r#"{"user":"ignore","user.token":"ignore"}"#), [""; 0]);
    assert_eq!(warnings(r#"{"user.token":"default","user.name":"default","user.*":"ignore"}"#), [""; 0]);
}

#[test]
fn only_values_that_reach_the_hints_count() {
    let hints = r#"{"token":"ignore"}"#;
    let jolt = Jolt::compile(br#"[{"operation":"shift","spec":{"token":"tok"}}]"#).ok();
    assert_eq!(
        to_ndjson(r#"{"token":1}"#, hints, Options { jolt, ..Options::default() }).1,
        [unmatched("token", "tok")]
    );
    let options = Options { recover: Some(Recover::default()), ndjson: Some(true), ..Options::default() };
    assert_eq!(to_ndjson("{\"a\":1}\n{\"token\":1,]\n", hints, options).1[0], unmatched("token", "a"));
}

#[test]
fn the_warning_is_about_the_whole_run_whatever_the_threads() {
    let filler = "x".repeat(200);
    let line = |n| match n {
        30_000 => "{\"rare\":1,\"tokem\":2}\n".to_owned(),
        55_000 => "{\"tokea\":3}\n".to_owned(),
        _ => format!("{{\"k{n}\":\"{filler}\"}}\n"),
    };
    let (json, hints) = ((0..60_000).map(line).collect::<String>(), r#"{"token":"ignore","rare":"ignore"}"#);
    for threads in [1, 3] {
        let options = || Options { threads, ..Options::default() };
        assert_eq!(to_ndjson(&json, hints, options()).1, [unmatched("token", "tokea")]);
        #[cfg(feature = "arrow")]
        {
            let (_, warnings) = crate::convert(&json, hints, &tapemill::Format::Parquet(Default::default()), options());
            assert_eq!(
                warnings.iter().filter(|warning| warning.starts_with("hint")).collect::<Vec<_>>(),
                [&unmatched("token", "tokea")]
            );
        }
    }
}
