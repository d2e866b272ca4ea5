//! The matcher against one that tries every rule on every value.

use fastrand::Rng;
use serde_json::{Value, json};
use tapemill::{Format, Options, Records, Rules};

use crate::{convert, to_ndjson};

type Rule = (Vec<&'static str>, &'static str);

/// A key, or `None` for a list element.
type Step<'a> = Option<&'a str>;

fn fits(segment: &str, step: Step<'_>) -> bool {
    segment == "?" || Some(segment) == step
}

fn matches(rule: &[&str], path: &[Step<'_>]) -> bool {
    match (rule, path) {
        ([], []) | (["*"], [_, ..]) => true,
        ([segment, rule @ ..], [step, path @ ..]) => fits(segment, *step) && matches(rule, path),
        _ => false,
    }
}

fn names_something_inside(rule: &[&str], path: &[Step<'_>], container: &Value) -> bool {
    match (rule, path) {
        ([next, ..], []) => container.is_object() || container.is_array() && matches!(*next, "?" | "*"),
        ([segment, rule @ ..], [step, path @ ..]) => {
            fits(segment, *step) && names_something_inside(rule, path, container)
        }
        _ => false,
    }
}

fn naive<'a>(rules: &[Rule], path: &[Step<'a>], value: &'a Value) -> Option<Value> {
    let first = rules.iter().position(|(rule, _)| matches(rule, path));
    let hint = first.map_or("default", |first| rules[first].1);
    if let Some(first) = first.filter(|_| hint == "ignore") {
        let is_wild = rules[first].0.iter().any(|segment| matches!(*segment, "?" | "*"));
        (is_wild && rules[..first].iter().any(|(rule, _)| names_something_inside(rule, path, value))).then_some(())?;
    }
    let inner = |step, value| naive(rules, &[path, &[step]].concat(), value);
    Some(match (value, hint) {
        (Value::Object(members), _) => {
            members.iter().filter_map(|(key, value)| Some((key.clone(), inner(Some(key), value)?))).collect()
        }
        (Value::Array(elements), _) => elements.iter().filter_map(|value| inner(None, value)).collect(),
        (Value::Number(number), "string") => json!(number.to_string()),
        (Value::Number(number), "bool") => json!(number.as_i64() == Some(1)),
        _ => value.clone(),
    })
}

fn random_value(random: &mut Rng, depth: u8) -> Value {
    let count = random.u8(..4);
    match random.u8(..if depth < 4 { 5 } else { 2 }) {
        0 => json!(random.u8(..2)),
        1 => Value::Null,
        2 => (0..count).map(|_| random_value(random, depth + 1)).collect(),
        _ => (0..count).map(|_| (random.choice(["a", "b", "c"]).unwrap(), random_value(random, depth + 1))).collect(),
    }
}

fn random_rule(random: &mut Rng) -> Rule {
    let mut path: Vec<_> = (0..random.u8(..4)).map(|_| random.choice(["a", "b", "?"]).unwrap()).collect();
    if path.is_empty() || random.u8(..4) == 0 {
        path.push("*");
    }
    (path, random.choice(["ignore", "ignore", "default", "no_index", "string", "bool"]).unwrap())
}

#[test]
fn the_first_matching_rule_applies_to_each_value() {
    for seed in 0..1500 {
        let random = &mut Rng::with_seed(seed);
        let rules: Vec<_> = (0..random.u8(..7)).map(|_| random_rule(random)).collect();
        let hints: Value = rules.iter().map(|(path, hint)| json!({"path": path.join("."), "hints": hint})).collect();
        let records: Vec<_> = (0..40).map(|_| random_value(random, 0)).collect();
        let json: String = records.iter().map(|record| format!("{record}\n")).collect();
        let want: String = records.iter().map(|record| format!("{}\n", naive(&rules, &[], record).unwrap())).collect();

        let options = || Options { records: Records::None, ..Options::default() };
        assert_eq!(to_ndjson(&json, &hints.to_string(), options()).0, want, "seed {seed}: {hints}");
        let (file, mut lines) = (convert(&json, &hints.to_string(), &Format::default(), options()).0, Vec::new());
        tapemill::ion::cat(&file, tapemill::sink::Output::writer(&mut lines), &Default::default()).unwrap();
        assert_eq!(String::from_utf8(lines).unwrap(), want, "seed {seed}: {hints}");
    }
}

#[test]
fn rules_hold_for_any_spelling_and_any_number_of_keys() {
    let lines = |line: fn(u32) -> String| (0..100_000).map(line).collect::<String>();
    let json = lines(|n| format!("{{\"id{n}\":{{\"\\u006b\":\"{n}\",\"x\":1}},\"k\":2,\"k\":3}}\n"));
    let (text, _) = to_ndjson(&json, r#"{"k": "ignore", "?.k": "int", "*": "ignore"}"#, Options::default());
    assert!(text == lines(|n| format!("{{\"id{n}\":{{\"\\u006b\":{n}}}}}\n")));
}

#[test]
fn deep_nesting_takes_no_stack() {
    let nested = |value| format!("{}{value}{}\n", "{\"a\":".repeat(100_000), "}".repeat(100_000));
    let options = Options { rules: Rules { max_depth: usize::MAX, ..Rules::default() }, ..Options::default() };
    let (text, warnings) = to_ndjson(&nested(r#"["1","x"]"#), r#"{"b": "ignore", "*": "int"}"#, options);
    assert!(text == nested(r#"[1,"x"]"#));
    assert_eq!(warnings, ["values at ….a.a.a.a.a.a.a.a.a.a.a.? that do not fit the hint int: 1"]);
}
