//! The matcher against one that tries every rule on every value.

use fastrand::Rng;
use serde_json::{Value, json};
use tapemill::transform::Flatten;
use tapemill::{Format, Options, Records, Rules};

use crate::{convert, to_ndjson};

type Rule = (Vec<&'static str>, &'static str);

/// A key, or `None` for a list element.
type Step<'a> = Option<&'a str>;

fn keys(rule: &Rule) -> usize {
    rule.0.iter().filter(|segment| !matches!(**segment, "?" | "*" | "**")).count()
}

fn has_wildcard(rule: &Rule) -> bool {
    keys(rule) < rule.0.len()
}

/// Each end of `pattern` that may be left when its start has matched `path`.
fn rests<'r>(pattern: &'r [&'r str], path: &[Step<'_>], skips_lists: bool) -> Vec<&'r [&'r str]> {
    let go = |pattern, path| rests(pattern, path, skips_lists);
    match (pattern, path) {
        (["**", after @ ..], []) => [vec![pattern], go(after, path)].concat(),
        (_, []) => vec![pattern],
        ([], _) => vec![],
        (["**", after @ ..], [_, deeper @ ..]) => [go(after, path), go(pattern, deeper)].concat(),
        (["*"], [_, deeper @ ..]) => go(&["**"], deeper),
        ([segment, after @ ..], [step, deeper @ ..]) if *segment == "?" || Some(*segment) == *step => go(after, deeper),
        (_, [None, deeper @ ..]) if skips_lists => go(pattern, deeper),
        _ => vec![],
    }
}

fn beats(ignore: &Rule, earlier: &Rule) -> bool {
    let ends_in_key = !matches!(ignore.0.last(), Some(&("?" | "*" | "**")));
    has_wildcard(earlier) && (ends_in_key || keys(ignore) > keys(earlier))
}

/// `survived` has the `ignore` rules that the enclosing container survived.
fn naive<'a>(rules: &[Rule], path: &[Step<'a>], value: &'a Value, survived: &[usize]) -> Option<Value> {
    let is_ignore = |rule: usize| rules[rule].1 == "ignore";
    let rests = |rule: usize| rests(&rules[rule].0, path, is_ignore(rule) && keys(&rules[rule]) > 0);
    let matching = |&rule: &usize| survived.contains(&rule) || rests(rule).iter().any(|rest| rest.is_empty());
    let matching: Vec<_> = (0..rules.len()).filter(matching).collect();
    let is_shielded =
        |rule| matching.iter().any(|&other| other < rule && !is_ignore(other) && !beats(&rules[rule], &rules[other]));
    let ignoring: Vec<_> = matching.iter().copied().filter(|&rule| is_ignore(rule) && !is_shielded(rule)).collect();
    let names_something_inside = |rule: usize| {
        let leads_in = |next: &&str| value.is_object() || value.is_array() && matches!(*next, "?" | "*" | "**");
        !(is_ignore(rule) && rules[rule].0.contains(&"**"))
            && rests(rule).iter().any(|rest| rest.first().is_some_and(leads_in))
    };
    for &rule in &ignoring {
        let is_saved = (0..rule).any(|other| names_something_inside(other) && !beats(&rules[rule], &rules[other]));
        (has_wildcard(&rules[rule]) && is_saved).then_some(())?;
    }
    let inner = |step, value| naive(rules, &[path, &[step]].concat(), value, &ignoring);
    Some(match (value, matching.first().map_or("default", |&first| rules[first].1)) {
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
    let mut path: Vec<_> =
        (0..random.u8(..4)).map(|_| random.choice(["a", "a", "b", "b", "?", "?", "**"]).unwrap()).collect();
    if path.iter().all(|segment| *segment == "**") || random.u8(..4) == 0 {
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
        let want: String =
            records.iter().map(|record| format!("{}\n", naive(&rules, &[], record, &[]).unwrap())).collect();

        let options = || Options { records: Records::None, ..Options::default() };
        assert_eq!(to_ndjson(&json, &hints.to_string(), options()).0, want, "seed {seed}: {hints}");
        let (file, mut lines) = (convert(&json, &hints.to_string(), &Format::default(), options()).0, Vec::new());
        tapemill::ion::cat(&file, tapemill::sink::Output::writer(&mut lines), &Default::default()).unwrap();
        assert_eq!(String::from_utf8(lines).unwrap(), want, "seed {seed}: {hints}");
    }
}

/// Gives each scalar a number of its own.
fn number_scalars(value: &mut Value, next: &mut u64) {
    match value {
        Value::Object(members) => members.values_mut().for_each(|value| number_scalars(value, next)),
        Value::Array(elements) => elements.iter_mut().for_each(|value| number_scalars(value, next)),
        _ => (*value, *next) = (json!(*next), *next + 1),
    }
}

fn scalars(value: &Value) -> Vec<String> {
    let mut scalars: Vec<_> = match value {
        Value::Object(members) => members.values().flat_map(scalars).collect(),
        Value::Array(elements) => elements.iter().flat_map(scalars).collect(),
        _ => vec![value.to_string()],
    };
    scalars.sort();
    scalars
}

#[test]
fn flattening_does_not_change_which_values_are_kept_or_cast() {
    for seed in 0..1000 {
        let random = &mut Rng::with_seed(seed);
        // A wildcard in the first place also matches each flattened name, so it means more under flattening.
        let is_same = |(path, hint): &Rule| !matches!(path[0], "?" | "**") && *hint != "bool";
        let rules: Vec<_> = (0..random.u8(..9)).map(|_| random_rule(random)).filter(is_same).collect();
        let hints: Value = rules.iter().map(|(path, hint)| json!({"path": path.join("."), "hints": hint})).collect();
        let mut records: Value = (0..40).map(|_| random_value(random, 0)).collect();
        number_scalars(&mut records, &mut 0);
        let json: String = records.as_array().unwrap().iter().map(|record| format!("{record}\n")).collect();

        let kept = |flatten| {
            let options = Options { records: Records::None, flatten, ..Options::default() };
            let (text, _) = to_ndjson(&json, &hints.to_string(), options);
            scalars(&text.lines().map(|line| line.parse::<Value>().unwrap()).collect())
        };
        let flatten =
            Flatten { separator: random.choice([".", "_"]).unwrap().repeat(random.usize(1..3)), lists: random.bool() };
        assert_eq!(kept(Some(flatten.clone())), kept(None), "seed {seed}: {hints} {flatten:?}");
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
    let misfit = "values at ….a.a.a.a.a.a.a.a.a.a.a.? that do not fit the hint int: 1";
    assert_eq!(warnings, ["hint 1 (`b`) matched nothing; the nearest path is `a`", misfit]);
}
