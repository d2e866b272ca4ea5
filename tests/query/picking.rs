//! `--where` and `--select` give what a naive evaluator gives, from JSON and from Ion, and warn when they meet nothing.

use std::cmp::Ordering;

use fastrand::Rng;
use tapemill::Options;
use tapemill::hints::Hints;
use tapemill::ion::{self, CatOptions, IonOptions};
use tapemill::sink::Output;
use tapemill::transform::Flatten;

use crate::{cat, convert, events, picking, store, try_store};

/// Each with its kind, and its rank within that. `cat` prints them as they are.
const SCALARS: [(&str, char, u8); 14] = [
    ("null", 'z', 0),
    ("false", 'b', 0),
    ("true", 'b', 1),
    ("1", 'n', 0),
    ("1.0", 'n', 0),
    ("2.5", 'n', 1),
    (r#""""#, 's', 0),
    (r#""\n""#, 's', 1),
    (r#""2024-05-06""#, 's', 2),
    ("\"\u{ff5e}\"", 's', 3),
    (r#""🎉""#, 's', 4),
    (r#""2024-05-06T09:00:00+02:00""#, 't', 0),
    (r#""2024-05-06T07:00:00Z""#, 't', 0),
    (r#""2024-05-06T07:00:00.001Z""#, 't', 1),
];

/// A scalar by its place in [`SCALARS`], or a container with the keys of its children, if it is an object.
enum Node {
    Scalar(usize),
    Container { is_object: bool, children: Vec<(&'static str, Node)> },
}

fn node(random: &mut Rng, depth: u8) -> Node {
    if random.u8(..10) < 2 * depth + 1 {
        return Node::Scalar(random.usize(..SCALARS.len()));
    }
    let is_object = random.u8(..3) > 0;
    let key = |random: &mut Rng| if is_object { random.choice(["a", "b", "c"]).unwrap() } else { "" };
    Node::Container {
        is_object,
        children: (0..random.u8(..4)).map(|_| (key(random), node(random, depth + 1))).collect(),
    }
}

fn pattern(random: &mut Rng) -> Vec<&'static str> {
    let len = random.choice([0, 1, 1, 1, 2, 2, 2, 3, 4]).unwrap();
    (0..len).map(|_| random.choice(["a", "a", "b", "b", "c", "?", "?", "**"]).unwrap()).collect()
}

fn matches(pattern: &[&str], path: &[&str]) -> bool {
    match (pattern, path) {
        (["**", rest @ ..], _) => (0..=path.len()).any(|skipped| matches(rest, &path[skipped..])),
        ([wanted, rest @ ..], [key, below @ ..]) => (wanted == key || *wanted == "?") && matches(rest, below),
        _ => pattern.is_empty() && path.is_empty(),
    }
}

impl Node {
    fn find<'a>(&'a self, pattern: &[&str], path: &[&str], found: &mut Vec<&'a Self>) {
        found.extend(matches(pattern, path).then_some(self));
        if let Self::Container { children, .. } = self {
            children.iter().for_each(|(key, child)| child.find(pattern, &[path, &[key]].concat(), found));
        }
    }

    fn passes(&self, pattern: &[&str], operator: &str, bound: usize) -> bool {
        let (mut found, (_, kind, rank)) = (Vec::new(), SCALARS[bound]);
        self.find(pattern, &[], &mut found);
        let passes = |value: &&Self| match value {
            Self::Scalar(scalar) if SCALARS[*scalar].1 == kind => match SCALARS[*scalar].2.cmp(&rank) {
                Ordering::Less => ["<", "<=", "!="].contains(&operator),
                Ordering::Equal => ["=", "<=", ">="].contains(&operator),
                Ordering::Greater => [">", ">=", "!="].contains(&operator),
            },
            _ => operator == "!=",
        };
        found.iter().any(passes) || found.is_empty() && (operator, kind) == ("=", 'z')
    }

    /// Its text with only what is selected, which is everything for `None`.
    fn print(&self, selection: Option<&[Vec<&str>]>, path: &[&str]) -> Option<String> {
        let selection = selection.filter(|patterns| !patterns.iter().any(|pattern| matches(pattern, path)));
        match self {
            Self::Scalar(scalar) if selection.is_none() => Some(SCALARS[*scalar].0.to_owned()),
            Self::Scalar(_) => path.is_empty().then(|| "null".to_owned()),
            Self::Container { is_object, children } => {
                let print = |(key, child): &(&str, Self)| {
                    let text = child.print(selection, &[path, &[key]].concat())?;
                    Some(if *is_object { format!("\"{key}\":{text}") } else { text })
                };
                let inside = children.iter().filter_map(print).collect::<Vec<_>>().join(",");
                let stays = selection.is_none() || !inside.is_empty() || path.is_empty();
                stays.then(|| if *is_object { format!("{{{inside}}}") } else { format!("[{inside}]") })
            }
        }
    }
}

#[test]
fn convert_and_cat_agree_with_a_naive_evaluator() {
    let (mut passed, spell) = (0, |pattern: &[&str]| format!(".{}", pattern.join(".")));
    for seed in 0..4 {
        let random = &mut Rng::with_seed(seed);
        let records: Vec<_> = (0..300).map(|_| node(random, 0)).collect();
        let json: String = records.iter().map(|record| record.print(None, &[]).unwrap() + "\n").collect();
        let whole = Options { records: tapemill::Records::None, ..Options::default() };
        let (format, mut file) =
            (tapemill::Format::Ion(IonOptions { align: 1024, ..IonOptions::default() }), Vec::new());
        tapemill::convert(&json.as_bytes(), Output::memory(&mut file), &format, &whole).unwrap();
        for _ in 0..250 {
            let (mut tests, mut wanted) = (Vec::new(), records.iter().collect::<Vec<_>>());
            for _ in 0..random.choice([0, 1, 1, 1, 2]).unwrap() {
                let (pattern, bound) = (pattern(random), random.usize(..SCALARS.len()));
                let operator = random.choice(["=", "!=", "<", "<=", ">", ">="]).unwrap();
                let (text, kind, _) = SCALARS[bound];
                // A time in quotes is also a string, which would stand before or after others.
                let is_bare = kind == 't' && (operator.starts_with(['<', '>']) || random.bool());
                let text = if is_bare { text.trim_matches('"') } else { text };
                tests.push(format!("{} {operator} {text}", spell(&pattern)));
                wanted.retain(|record| record.passes(&pattern, operator, bound));
            }
            let selection: Vec<_> = (0..random.u8(..3)).map(|_| pattern(random)).collect();
            let select = selection.iter().map(|pattern| spell(pattern)).collect::<Vec<_>>().join(",");
            let limit = (random.u8(..4) == 0).then(|| random.u64(..40));
            wanted.truncate(limit.map_or(usize::MAX, |limit| limit as usize));
            let selection = Some(&selection[..]).filter(|patterns| !patterns.is_empty());
            let want: String = wanted.iter().map(|record| record.print(selection, &[]).unwrap() + "\n").collect();

            let picked = picking(&tests.iter().map(String::as_str).collect::<Vec<_>>(), &select);
            let options = Options { limit, records: tapemill::Records::None, ..picked.clone() };
            let context = format!("seed {seed}: {tests:?}, select {select}, limit {limit:?}");
            assert_eq!(convert(&json, &options).0, want, "{context}");
            let (options, mut text) =
                (CatOptions { filters: picked.filters, select: picked.select, limit, threads: 1 }, Vec::new());
            ion::cat(&file, Output::memory(&mut text), &options).unwrap();
            assert_eq!(String::from_utf8(text).unwrap(), want, "{context}");
            passed += wanted.len();
        }
    }
    assert!(passed > 20_000, "{passed}");
}

#[test]
fn a_flattened_value_answers_to_both_names() {
    let json = r#"{"user":{"id":7,"tags":[{"k":1},{"k":2}]},"user_name":"x"} {"user":{"id":8}}"#;
    let run = |lists, hints: &str, test, select| {
        let flatten = Some(Flatten { separator: "_".to_owned(), lists });
        let hints = (!hints.is_empty()).then(|| Hints::parse(hints.as_bytes()).unwrap());
        let (text, report) = convert(json, &Options { flatten, hints, ..picking(&[test], select) });
        assert_eq!(report.warnings, [""; 0]);
        text
    };
    assert_eq!(run(false, "", "user.id = 7", "user_id"), "{\"user_id\":7}\n");
    assert_eq!(run(false, "", "user_tags.?.k = 2", "user"), "{\"user_id\":7,\"user_tags\":[{\"k\":1},{\"k\":2}]}\n");
    assert_eq!(run(true, "", "user.tags.?.k = 2", "user_tags"), "{\"user_tags_0_k\":1,\"user_tags_1_k\":2}\n");
    assert_eq!(run(false, r#"{"user.id": "string"}"#, "user.id = \"8\"", "user.id"), "{\"user_id\":\"8\"}\n");
}

#[test]
fn a_path_or_test_that_meets_nothing_is_named() {
    let json = r#"{"type":"push","day":"2024-05-06","n":1} {"type":"fork","error":"full","n":2}"#;
    let warnings = |tests: &[&str], select| convert(json, &picking(tests, select)).1.warnings;
    assert_eq!(
        warnings(&["tpye = \"push\""], "eror"),
        [
            "`Filter(tpye = \"push\")` matched nothing; the nearest path is `type`",
            "`Selection(eror)` matched nothing; the nearest path is `error`"
        ]
    );
    let [warning] = &warnings(&["day >= 2024-05-06"], "")[..] else { panic!("expected one warning") };
    assert!(warning.contains("only values of other kinds") && warning.contains("`datetime` hint"), "{warning}");
    // Records that fail a test count too, and a test for null is meant to meet other kinds.
    assert_eq!(warnings(&["n = 1", "error != null", "day = \"x\""], "error"), [""; 0]);

    let hints = Some(Hints::parse(br#"{"day": "datetime"}"#).unwrap());
    let (text, report) = convert(json, &Options { hints, ..picking(&["day >= 2024-05-06"], "n") });
    assert_eq!((&*text, report.warnings.len()), ("{\"n\":1}\n", 0));
}

#[test]
fn cat_warns_from_the_index_and_from_what_it_does_not_decode() {
    let file = store(&events(500), 1024);
    let warnings = |test| cat(&file, &[test]).1.warnings.join("\n");
    assert_eq!(warnings("n > 1000"), "");
    assert!(warnings("a.hafl > 1").contains("matched nothing; the nearest path is `a.half`"));
    assert!(warnings("tags = true").contains("matched nothing; the nearest path is `a.tags`"));
    assert!(warnings("t > 5").contains("only values of other kinds"));
}

#[test]
fn a_string_that_only_looks_like_a_time_is_no_time_for_the_scan_either() {
    let json = r#"{"t":"2024-05-06T07:00:00Z","u":"0001-01-01T00:00:00+01:00"}"#;
    let hints = r#"{"t": "string"}"#;
    let file = try_store(json, IonOptions::default(), hints).unwrap();
    for (test, count) in [("? < 2030-01-01", 0), ("t = \"2024-05-06T07:00:00Z\"", 1), ("u < \"1\"", 1)] {
        let options = Options { hints: Some(Hints::parse(hints.as_bytes()).unwrap()), ..picking(&[test], "") };
        assert_eq!((cat(&file, &[test]).1.records, convert(json, &options).1.records), (count, count), "{test}");
    }
}

#[test]
fn damage_is_not_all_that_was_found_when_no_record_passes() {
    for json in ["{\"n\":1}\n{\"n\":2}\n{oops\n", "[{\"n\":1},{oops"] {
        let (text, report) = convert(json, &Options { recover: Some(Default::default()), ..picking(&["n > 5"], "") });
        assert!(text.is_empty() && (report.rejected == 1 || report.truncated));
    }
}
