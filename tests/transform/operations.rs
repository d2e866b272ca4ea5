//! `default`, `remove`, `cardinality` and `sort`, and the text of a chain.

use tapemill::transform::Jolt;

use crate::{check, check_failure, check_with, compile};

#[test]
fn default_fills_what_is_missing_or_null() {
    let spec = r#"{"b":[1.50],"a":{"x":1},"c":{"x":1},"d":0,"l[]":{}}"#;
    check("default", spec, r#"{"a":null,"c":5,"d":false}"#, r#"{"a":{"x":1},"c":5,"d":false,"b":[1.50],"l":[]}"#);
    check("default", r#"{"a":1}"#, "null", r#"{"a":1}"#);
    check("default", r#"{"a":1}"#, "7", "7");
}

#[test]
fn default_applies_literals_then_alternatives_then_the_star() {
    let spec = r#"{"*":{"k":"star","s":1},"a|b|c":{"k":"three"},"z|a":{"k":"za"},"y|a":{"k":"ya"},"n":{"k":"own"}}"#;
    let expected = r#"{"a":{"k":"ya","s":1},"b":{"k":"three","s":1},"n":{"k":"own","s":1}}"#;
    check("default", spec, r#"{"a":null,"b":{}}"#, expected);
}

#[test]
fn default_reaches_arrays_only_under_a_marker_or_at_the_top() {
    check("default", r#"{"l[]":{"2":"two","0|5":"or","*":"any"}}"#, "{}", r#"{"l":["or","any","two"]}"#);
    check("default", r#"{"l":{"*":1},"o[]":{"0":1}}"#, r#"{"l":[null],"o":{}}"#, r#"{"l":[null],"o":{}}"#);
    check("default", r#"{"1":{"k":1}}"#, "[]", r#"[null,{"k":1}]"#);
    check_failure(&[("default", r#"{"a":1}"#)], "[]", "the record is an array");
}

#[test]
fn defaults_are_copies() {
    let jolt = compile(&[("default", r#"{"*":[1]}"#), ("modify-overwrite", r#"{"a":{"[1]":2}}"#)]);
    check_with(&jolt, r#"{"a":null,"b":null}"#, r#"{"a":[1,2],"b":[1]}"#);
}

#[test]
fn remove() {
    let input = r#"{"a":1,"t-1":2,"t-":3,"@.&":4,"o":{"x":1,"y":2},"s":5}"#;
    let spec = r#"{"a|@.&":"","t-*":" ","o":{"x":""},"*":{"y":""},"s":{"5":""},"no":{}}"#;
    check("remove", spec, input, r#"{"t-":3,"o":{},"s":5}"#);
    check("remove", r#"{"0|2|-1|1*":"","3":{"k":""}}"#, r#"[0,1,2,{"k":1}]"#, "[1,{}]");
    check("remove", r#"{"l":{"*":""}}"#, r#"{"l":[1,2]}"#, r#"{"l":[]}"#);
}

#[test]
fn cardinality() {
    let input = r#"{"a":1,"n":null,"l":[2,3],"e":[],"z":0}"#;
    check("cardinality", r#"{"*":"ONE"}"#, input, r#"{"a":1,"n":null,"l":2,"e":null,"z":0}"#);
    check("cardinality", r#"{"*":"MANY","z":"ONE"}"#, input, r#"{"n":[],"l":[2,3],"e":[],"z":0,"a":[1]}"#);
    check("cardinality", r#"{"a":{"@":"MANY","0":{"k":"MANY"}}}"#, r#"{"a":{"k":1}}"#, r#"{"a":[{"k":[1]}]}"#);
    let spec = r#"{"**":{"@":"ONE","k":"MANY"}}"#;
    check("cardinality", spec, r#"{"aa":[{"k":1}],"bb":{"k":1}}"#, r#"{"aa":{"k":[1]},"bb":{"k":1}}"#);
    for (spec, input) in
        [(r#"{"*":"ONE"}"#, "[[1]]"), (r#"{"@":"MANY"}"#, "{}"), (r#"{"a":{"x":"ONE"}}"#, r#"{"a":"x"}"#)]
    {
        check_failure(&[("cardinality", spec)], input, "only to the members");
    }
}

#[test]
fn sort_goes_by_utf16_with_tildes_first() {
    let input = "{\"\u{ff21}\":1,\"😀\":2,\"b\":[{\"y\":1,\"x\":2},0],\"B\":4,\"~z\":5,\"~\":6}";
    check("sort", "null", input, "{\"~\":6,\"~z\":5,\"B\":4,\"b\":[{\"x\":2,\"y\":1},0],\"😀\":2,\"\u{ff21}\":1}");
}

#[test]
fn a_spec_may_have_comments_a_byte_order_mark_and_other_members() {
    let spec = "\u{feff}/* \" */ [{\"operation\": \"default\", // it's \"\r\n \"note\": 1, \"spec\": {\"a\": 0, \"a\": \"//\\\"/*\"}}] //";
    check_with(&Jolt::compile(spec.as_bytes()).unwrap(), "{}", r#"{"a":"//\"/*"}"#);
}

/// Each JSON block of the page is a spec, and then a line for a record and one for its result.
#[test]
fn the_manuals_examples() {
    let blocks = include_str!("../../docs/transforms.md").split("```json").skip(1);
    let mut count = 0;
    for block in blocks.filter_map(|rest| rest.split("```").next()) {
        let [spec @ .., input, expected] = &block.lines().collect::<Vec<_>>()[..] else { panic!("{block}") };
        check_with(&Jolt::compile(spec.join("\n").as_bytes()).unwrap(), input, expected);
        count += 1;
    }
    assert_eq!(count, 3);
}
