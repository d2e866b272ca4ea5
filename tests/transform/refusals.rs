use tapemill::Error;
use tapemill::transform::Jolt;

use crate::{chain, compile};

#[track_caller]
fn refusal(spec: &str) -> String {
    match Jolt::compile(spec.as_bytes()) {
        Err(Error::Usage(message)) => message,
        other => panic!("{spec} gave {other:?}"),
    }
}

/// `template` has `%` where each of `texts` goes, as a JSON string.
#[track_caller]
fn refused(operation: &str, template: &str, texts: &[&str]) {
    for text in texts {
        let message = refusal(&chain(&[(operation, &template.replace('%', &serde_json::to_string(text).unwrap()))]));
        assert!(message.contains(&format!("step 1 ({operation})")), "{message}");
    }
}

#[test]
fn a_refusal_names_the_step_and_the_keys() {
    let message = refusal(&chain(&[("sort", "{}"), ("shift", r#"{"a":{"b\u001b":"x[-1]"}}"#)]));
    assert!(message.contains(r#"step 2 (shift), at "a"."b\u{1b}": `[-1]`"#), "{message}");
    assert!(refusal("[\n{]").contains("line 2, column 2"));
    assert!(matches!(compile(&[("sort", "{}")]).with_context(b"[]"), Err(Error::Usage(_))));
}

#[test]
fn chains() {
    let specs =
        ["", "[]", "{}", "[1]", "[{}]", "[] /*", r#"[{"operation":"shift"}]"#, r#"[{"operation":"sort-beta"}]"#];
    specs.into_iter().for_each(|spec| assert!(refusal(spec).starts_with("bad Jolt spec")));
    assert!(refusal(&chain(&[("com.example.Mine", "{}")])).contains("com.example.Mine"));
    assert!(refusal(&"[".repeat(100_000)).contains("nesting"));
}

#[test]
fn shift() {
    let keys =
        ["a@", "a$", "$x", "$(1,2,3)", "a[0]", "[0", "&*", "**", "#", "a#", "#(a", "@(1x)", "@(a", "@()", "@(a.*)"];
    refused("shift", r#"{%:"x"}"#, &keys);
    refused("shift", r#"{%:"x"}"#, &["a|a", "&|&(0,0)", "@x|@(0,x)", "#x|#(x)", "[0]|*", "@(a[])", "@(1,$)"]);
    refused("shift", r#"{%:{"a":"x"}}"#, &["@", "$"]);
    let paths =
        ["*", "a.$", "#a", "@", "@.a", "a@b", "a[0]b", "a[x]", "a[", "&(0)1", "@(a.&(1,0))", "a[#x]", "&99999999999"];
    refused("shift", r#"{"k":%}"#, &paths);
    for spec in ["{}", r#"{"a":{}}"#, r#"{"a":1}"#, r#"{"a":[null]}"#, r#"{"|":"x"}"#] {
        refused("shift", spec, &[""]);
    }
}

#[test]
fn default_remove_and_cardinality() {
    refused("default", "{%:1}", &["a*", "a|*"]);
    refused("default", r#"{"l[]":{%:1}}"#, &["a", "0|a", "-1"]);
    refused("remove", r#"{"a":%}"#, &["x"]);
    refused("remove", r#"{%:""}"#, &["**"]);
    refused("cardinality", r#"{"a":%}"#, &["one"]);
    refused("cardinality", r#"{"a*":"ONE",%:"ONE"}"#, &["*", "a@"]);
    refused("cardinality", r#"{%:{"a":"ONE"}}"#, &["@"]);
}

#[test]
fn modify() {
    refused("modify-define", "{%:1}", &["", "&", "$", "@", "#a", "[]", "[&]", "a|+a?", "[0]|a", "[0]|a*"]);
    refused("modify-define", r#"{"a":%}"#, &["@", "@(1,a).b", "=concat(", "=concat(@,a)", "^*"]);
    for (call, named) in [
        ("=toupper", "`toUpper`"),
        ("=lenght(@0)", "`lenght`"),
        ("=uuid", "`uuid`"),
        ("=now(yyyy,UTC)", "`now`"),
        ("=nowEpochMillis()", "`nowEpochMillis`"),
        ("=formatDate(@0,yyyy,YYYY-ww)", "`YYYY`"),
    ] {
        let message = refusal(&chain(&[("modify-default", &format!(r#"{{"a":"{call}"}}"#))]));
        assert!(message.contains(named), "{message}");
    }
}

#[test]
fn nested_alternatives_cannot_explode() {
    let spec = format!("{}\"x\"{}", r#"{"a|b|c|d":"#.repeat(40), "}".repeat(40));
    assert!(refusal(&chain(&[("shift", &spec)])).contains("too large"));
}
