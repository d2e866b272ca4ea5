//! Specs and records that would take memory, time or stack out of proportion.

use tapemill::sink::Output;
use tapemill::transform::{Flatten, Jolt};
use tapemill::{Error, Format, Options, Rules};

use crate::{check, check_failure, check_with, compile};

#[track_caller]
fn too_much(steps: &[(&str, &str)], input: &str) {
    assert!(matches!(check_failure(steps, input, "Jolt"), Error::Limit(_)));
}

fn convert(input: String, options: Options) -> tapemill::Result<String> {
    let options = Options { rules: Rules { max_depth: usize::MAX, ..Rules::default() }, ..options };
    let mut out = Vec::new();
    tapemill::convert(&input.into_bytes(), Output::writer(&mut out), &Format::Ndjson { zstd: false }, &options)?;
    Ok(String::from_utf8(out).unwrap())
}

fn with(jolt: Jolt) -> Options {
    Options { jolt: Some(jolt), ..Options::default() }
}

#[test]
fn huge_indices() {
    too_much(&[("shift", r#"{"a":"l[1000000000]"}"#)], r#"{"a":1}"#);
    too_much(&[("shift", r#"{"a":"l[@0]"}"#)], r#"{"a":1000000000}"#);
    too_much(&[("default", r#"{"l[]":{"1000000000":1}}"#)], "{}");
    too_much(&[("modify-overwrite", r#"{"[1000000000]":1}"#)], "[]");
    check("shift", r#"{"@":"[100000]"}"#, "1", &format!("[{}1]", "null,".repeat(100_000)));
}

#[test]
fn many_small_records_cannot_each_grow_large() {
    let error = convert("100000\n".repeat(100_000), with(compile(&[("shift", r#"{"@":"[@0]"}"#)]))).unwrap_err();
    assert!(matches!(error, Error::Limit(_)), "{error}");
}

#[test]
fn doubling() {
    too_much(&[("shift", r#"{"@":["a","b"]}"#); 60], "1");
    too_much(&[("modify-overwrite", r#"{"a":"=concat(@0,@0)"}"#); 60], r#"{"a":"x"}"#);
    too_much(&[("modify-overwrite", r#"{"a":"=multiply(@0,@0)"}"#); 60], r#"{"a":3}"#);
    let wide = format!(r#"{{"text":"{}","l":[{}0]}}"#, "x".repeat(100_000), "0,".repeat(50_000));
    too_much(&[("shift", r#"{"l":{"*":{"@(2,text)":"[]"}}}"#)], &wide);
}

#[test]
fn a_value_inside_itself() {
    let knot = ("modify-overwrite", r#"{"me":"@1"}"#);
    too_much(&[knot], "{}");
    too_much(&[knot, ("sort", "{}")], "{}");
    for call in ["=toString", "=recursivelySquashNulls", "=squashDuplicates(@0,@0)"] {
        too_much(&[knot, ("modify-overwrite", &format!(r#"{{"me":"{call}"}}"#))], "{}");
    }
    check_with(&compile(&[knot, ("shift", r#"{"me":{"me":{"a":"a"}}}"#)]), r#"{"a":1}"#, r#"{"a":1}"#);
}

#[test]
fn endless_work() {
    let mut spec = "null".to_owned();
    for level in (0..20).rev() {
        spec = format!(r#"{{"@{}":{{"*":{spec}}}}}"#, 2 * level);
    }
    too_much(&[("shift", &spec)], "[1,2,3,4,5,6,7,8,9]");
    let text = format!(r#"{{"a":"{}"}}"#, "a".repeat(60));
    too_much(&[("modify-overwrite", r#"{"a":"=split('(a|aa)+\\1(?=b|c)',@0)"}"#)], &text);
}

#[test]
fn any_depth_is_moved_and_flattened_but_not_sorted() {
    let deep = format!("{}1{}", r#"{"k":"#.repeat(50_000), "}".repeat(50_000));
    let moved = convert(deep.clone(), with(compile(&[("shift", r#"{"@":"to"}"#)]))).unwrap();
    assert!(moved == format!("{{\"to\":{deep}}}\n"));
    let flat = convert(deep.clone(), Options { flatten: Some(Flatten::default()), ..Options::default() }).unwrap();
    assert!(flat == format!("{{\"k{}\":1}}\n", ".k".repeat(49_999)));
    let error = convert(deep, with(compile(&[("sort", "{}")]))).unwrap_err();
    assert!(matches!(&error, Error::Limit(data) if data.cause.contains("1024 levels")), "{error}");
}

#[test]
fn flattened_names_cannot_explode() {
    let record = format!(r#"{{"{}":[{}0]}}"#, "k".repeat(100_000), "0,".repeat(50_000));
    let unfolding = Flatten { lists: true, ..Flatten::default() };
    assert!(matches!(unfolding.apply(record.as_bytes()), Err(Error::Limit(_))));
}

/// A search for each lookup would pass the limit on work, or take minutes.
#[test]
fn large_tables_are_looked_up_directly() {
    let list = |each: &dyn Fn(usize) -> String| (0..50_000).map(each).collect::<Vec<_>>().join(",");
    let table = list(&|n| format!(r#""{n}":{n}"#));
    let input = format!(r#"{{"t":[{{{table}}},{{{table}}}],"l":[{}]}}"#, list(&|n| n.to_string()));
    let spec = r#"{"l":{"*":{"@(2,t[0].&)":"@(3,l[&1])"}}}"#;
    assert!(compile(&[("shift", spec)]).apply(input.as_bytes()).unwrap() == format!("{{{table}}}"));
}

/// Paths and names start afresh several times on the way.
#[test]
fn keys_that_are_ids() {
    let lines = |each: &dyn Fn(usize) -> String| (0..100_000).map(each).collect::<String>();
    let input = lines(&|n| format!("{{\"id{n}\":{{\"a\":{{\"x\":[{{\"y\":{n}}}]}}}}}}\n"));
    let options =
        Options { flatten: Some(Flatten::default()), ..with(compile(&[("shift", r#"{"id*":{"a":"n&(1,1)"}}"#)])) };
    assert!(convert(input, options).unwrap() == lines(&|n| format!("{{\"n{n}.x\":[{{\"y\":{n}}}]}}\n")));
}

#[test]
fn keys_count_when_a_container_is_copied() {
    let wide = format!(r#"{{"o":{{"{}":1}},"l":[{}0]}}"#, "x".repeat(100_000), "0,".repeat(50_000));
    too_much(&[("shift", r#"{"l":{"*":{"@(2,o)":"[]"}}}"#)], &wide);
}
