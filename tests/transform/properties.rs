//! Seeded random records and specs.

use fastrand::Rng;
use serde_json::{Map, Value};
use tapemill::transform::{Flatten, Jolt};

use crate::{chain, compile};

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// JSON with few keys, so that they repeat and collide.
fn record(rng: &mut Rng, depth: usize) -> String {
    let (kind, count) = (rng.usize(..if depth == 0 { 1 } else { 4 }), rng.usize(..6));
    let mut children = |has_keys: bool| {
        let child = |_| {
            let key = pick(rng, &[r#""a":"#, r#""b":"#, r#""\u0061":"#, r#""a-b":"#, r#""0":"#, r#""é":"#]);
            format!("{}{}", if has_keys { key } else { "" }, record(rng, depth - 1))
        };
        (0..count).map(child).collect::<Vec<_>>().join(",")
    };
    match kind {
        0 => pick(rng, &["null", "true", "0", "2", "-1.50", "3000000000", r#""a""#, r#"" é\n""#, r#""1""#]).to_owned(),
        1 => format!("[{}]", children(false)),
        _ => format!("{{{}}}", children(true)),
    }
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn steps_that_change_nothing_give_the_record_with_the_last_of_each_key() {
    let rng = &mut Rng::with_seed(1);
    let records: Vec<_> = (0..500).map(|_| record(rng, 4)).collect();
    let expected: Vec<_> = records.iter().map(|record| parse(record).to_string()).collect();
    for step in [
        ("shift", r#"{"@":""}"#),
        ("modify-overwrite", r#"{"*":{"*":{"*":"=isPresent"}}}"#),
        ("remove", r#"{"*":{"z":""}}"#),
    ] {
        let results = compile(&[step]).apply(records.join("\n").as_bytes()).unwrap();
        assert_eq!(results.lines().map(|line| line.replace(r"\u0061", "a")).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn lookups_find_what_serde_finds() {
    let rng = &mut Rng::with_seed(2);
    let records: Vec<_> = (0..2000).map(|_| format!("[{},{}]", record(rng, 3), record(rng, 3))).collect();
    for (path, pointer) in [("[0].a", "/0/a"), ("[1].b", "/1/b"), ("[0].b.a", "/0/b/a")] {
        let jolt = compile(&[("shift", &format!(r#"{{"@({path})":""}}"#))]);
        for (record, result) in records.iter().zip(jolt.apply(records.join("\n").as_bytes()).unwrap().lines()) {
            assert_eq!(&parse(result), parse(record).pointer(pointer).unwrap_or(&Value::Null), "{path} in {record}");
        }
    }
}

fn flattened(value: &Value, lists: bool, name: Option<String>, out: &mut Map<String, Value>) -> Option<()> {
    let children: Vec<_> = match value {
        Value::Object(members) => members.iter().map(|(key, child)| (key.clone(), child)).collect(),
        Value::Array(elements) if lists => {
            elements.iter().enumerate().map(|(n, child)| (n.to_string(), child)).collect()
        }
        _ => Vec::new(),
    };
    if children.is_empty() {
        return out.insert(name?, value.clone()).is_none().then_some(());
    }
    let join = |key| Some(name.iter().cloned().chain([key]).collect::<Vec<_>>().join("-"));
    children.into_iter().try_for_each(|(key, child)| flattened(child, lists, join(key), out))
}

#[test]
fn flatten_agrees_with_a_model() {
    let rng = &mut Rng::with_seed(3);
    for lists in [false, true] {
        let flatten = Flatten { separator: "-".into(), lists };
        let (mut records, mut expected, mut collisions) = (Vec::new(), Vec::new(), 0);
        for _ in 0..1000 {
            let (record, mut flat) = (parse(&format!(r#"{{"b":{}}}"#, record(rng, 4))), Map::new());
            if flattened(&record, lists, None, &mut flat).is_some() {
                records.push(record.to_string());
                expected.push(Value::Object(flat).to_string());
            } else {
                assert!(flatten.apply(record.to_string().as_bytes()).is_err(), "{record}");
                collisions += 1;
            }
        }
        assert!(collisions > 0);
        assert_eq!(flatten.apply(records.join("\n").as_bytes()).unwrap(), expected.join("\n"));
    }
}

fn spec(rng: &mut Rng, keys: &[&str], leaves: &[&str], depth: usize) -> String {
    let count = rng.usize(1..4);
    let member = |_| {
        let key = pick(rng, keys);
        let is_leaf = depth == 0 || rng.bool();
        format!(
            "\"{key}\":{}",
            if is_leaf { format!("\"{}\"", pick(rng, leaves)) } else { spec(rng, keys, leaves, depth - 1) }
        )
    };
    format!("{{{}}}", (0..count).map(member).collect::<Vec<_>>().join(","))
}

/// What is cached by path or name must never show.
#[test]
fn a_result_does_not_depend_on_the_records_before_it() {
    let calls =
        ["=toString", "=squashNulls", "=sort", "=split('',@0)", "=concat(@0,@(1,a))", "=max", "@(1,b)", "@1", "x"];
    let operations: [(&str, &[&str], &[&str]); 6] = [
        (
            "shift",
            &["a", "b|0", "*", "*-*", "&", "@", "$", "#c", "@(1,a)"],
            &["", "a", "&", "a.&1", "b[]", "[#1].a", "@(1,b)"],
        ),
        ("default", &["a", "b[]", "0", "a|b", "*"], &["d"]),
        ("remove", &["a", "1", "*", "a*"], &[""]),
        ("cardinality", &["a", "b", "@", "*"], &["ONE", "MANY"]),
        ("modify-overwrite", &["a", "~b", "_é", "0?", "[1]", "*"], &calls),
        ("sort", &["a"], &[""]),
    ];
    let (rng, mut compared) = (&mut Rng::with_seed(4), 0);
    for _ in 0..1500 {
        let count = rng.usize(1..4);
        let step = |_| {
            let (name, keys, leaves) = operations[rng.usize(..operations.len())];
            (name, spec(rng, keys, leaves, 2))
        };
        let steps: Vec<_> = (0..count).map(step).collect();
        let text = chain(&steps.iter().map(|(name, spec)| (*name, spec.as_str())).collect::<Vec<_>>());
        let Ok(jolt) = Jolt::compile(text.as_bytes()) else { continue };
        let alone = |record: String| Some((jolt.apply(record.as_bytes()).ok()?, record));
        let (results, records): (Vec<_>, Vec<_>) = (0..8).filter_map(|_| alone(record(rng, 3))).unzip();
        assert_eq!(jolt.apply(records.join("\n").as_bytes()).unwrap(), results.join("\n"), "{text}");
        results.iter().for_each(|result| drop(parse(result)));
        compared += records.len();
    }
    assert!(compared > 3000, "{compared}");
}
