//! Which types are inferred, and that grouping and order make no difference.

use tapemill::Error;
use tapemill::arrow::Schema;

use crate::generate;
use crate::support::*;

#[test]
fn each_mix_of_values_has_its_type() {
    const NO_TYPE: &str = "json (numbers that no one type holds exactly)";
    let cases: &[(&[&str], &str)] = &[
        (&["1", "null", "-9223372036854775808"], "int64"),
        (&["0", "18446744073709551615"], "uint64"),
        (&["-1", "18446744073709551615"], "decimal(38, 0)"),
        (&["-99999999999999999999999999999999999999"], "decimal(38, 0)"),
        (&["100000000000000000000000000000000000000"], NO_TYPE),
        (&["0.5", "9007199254740994", "100000000000000000000"], "float64"),
        (&["1", "-0"], "float64"),
        (&["0.5", "9007199254740993"], "decimal(38, 1)"),
        (&["0.5", "1152921504606846976"], "decimal(38, 1)"),
        (&["0.1", "0.25", "43.420273000000009", "9007199254740993"], "decimal(38, 15)"),
        (&["1e-22", "9007199254740993"], "decimal(38, 22)"),
        (&["1e-23", "9007199254740993"], NO_TYPE),
        (&["1e37", "0.10000000000000000001"], NO_TYPE),
        (&["-0.0", "9007199254740993"], NO_TYPE),
        (&["1e99999999999999999999999"], NO_TYPE),
        (&[r#""2024-05-06T07:08:09.123456000Z""#, r#""0001-01-01T00:00:00+00:00""#], "timestamp(us, UTC)"),
        (&[r#""2262-04-11T23:47:16.854775807Z""#, r#""1677-09-21T00:12:43.145224192Z""#], "timestamp(ns, UTC)"),
        (&[r#""2262-04-11T23:47:16.854775808Z""#], "string"),
        (&[r#""2024-05-06T07:08:09Z""#, r#""2024-05-06T07:08:09-00:00""#], "string (times with offsets)"),
        (&["80", r#""80""#, "[1]"], "json (mixed kinds: number, string, list)"),
        (&["null"], "null"),
        (&["{}", "null"], "json (only empty objects)"),
        (&["[]"], "list\n  ?: null"),
    ];
    for (values, wanted) in cases {
        let mut records: Vec<_> = values.iter().map(|value| format!(r#"{{"v":{value}}}"#)).collect();
        for _ in 0..2 {
            assert_eq!(infer(&records.concat()).to_string(), format!("v: {wanted}\n"), "{values:?}");
            records.reverse();
        }
    }
}

#[test]
fn many_keys_make_a_map() {
    let nested = |count| infer(&lines(count, |n| format!(r#"{{"o":{{"k{n}":{n}}}}}"#))).to_string();
    assert!(nested(512).starts_with("o: struct\n  k0: int64\n"));
    assert_eq!(nested(513), "o: map\n  ?: int64\n");
    let root = |count| infer(&lines(count, |n| format!(r#"{{"k{n}":{n}}}"#))).to_string();
    assert_eq!(root(16_384).lines().count(), 16_384);
    assert_eq!(root(16_385), "value: map\n  ?: int64\n");
}

#[test]
fn a_map_that_arises_in_a_merge_keeps_fields_in_the_order_first_seen() {
    let first = infer(r#"{"o":{"k0":{"a":1}}} {"o":{"k1":{"b":1}}} {"o":{"k0":{"c":1}}}"#);
    let second = infer(&lines(512, |n| format!(r#"{{"o":{{"k{}":{{"d":1,"a":1}}}}}}"#, n + 1)));
    let fields = "    a: int64\n    b: int64\n    c: int64\n    d: int64\n";
    assert_eq!(first.merge(second).unwrap().to_string(), format!("o: map\n  ?: struct\n{fields}"));
}

#[test]
fn merging_saved_schemas_is_associative_and_gives_the_schema_of_the_whole() {
    let mut maps = 0;
    for seed in 0..500 {
        let (records, rng) = (generate::records(seed, 80), &mut fastrand::Rng::with_seed(seed));
        let mut cuts = [rng.usize(..=records.len()), rng.usize(..=records.len())];
        cuts.sort_unstable();
        let saved = |records: &[String]| Schema::parse(infer(&records.join("\n")).to_json().as_bytes()).unwrap();
        let [a, b, c] = [&records[..cuts[0]], &records[cuts[0]..cuts[1]], &records[cuts[1]..]].map(saved);
        let whole = Schema::from_sample(records.join("\n").as_bytes()).unwrap().to_json();
        let left = a.clone().merge(b.clone()).unwrap().merge(c.clone()).unwrap();
        assert_eq!(left.to_json(), whole, "seed {seed}");
        assert_eq!(a.merge(b.merge(c).unwrap()).unwrap().to_json(), whole, "seed {seed}");
        maps += usize::from(whole.contains(r#""map""#));
    }
    assert!(maps > 10, "only {maps} schemas had a map");
}

#[test]
fn types_do_not_depend_on_the_order_of_records() {
    // Members of these objects compare equal in any order.
    fn types(records: &[String]) -> serde_json::Value {
        fn forget_order(value: &mut serde_json::Value) {
            if let Some(object) = value.as_object_mut() {
                object.remove("order");
                object.values_mut().for_each(forget_order);
            }
        }
        let mut saved = serde_json::from_str(&infer(&records.join("\n")).to_json()).unwrap();
        forget_order(&mut saved);
        saved
    }
    for seed in 500..800 {
        let mut records = generate::records(seed, 60);
        let before = types(&records);
        fastrand::Rng::with_seed(seed).shuffle(&mut records);
        assert_eq!(types(&records), before, "seed {seed}");
    }
}

#[test]
fn too_many_paths_or_columns_are_refused() {
    let json = |outer: usize| lines(outer * 500, |n| format!(r#"{{"a{}":{{"b{}":1}}}}"#, n / 500, n % 500));
    assert!(matches!(parquet(&json(201), None), Err(Error::TooLarge(cause)) if cause.contains("100000")));
    assert!(matches!(parquet(&json(1001), None), Err(Error::TooLarge(cause)) if cause.contains("500000")));
}

#[test]
fn a_schema_that_typed_nulls_as_json_still_pins_and_merges() {
    let saved = r#"{"tapemill_schema": 1, "records": {"type": "struct", "required": true, "seen": {"kinds": ["object"]},
        "fields": {"v": {"type": "json", "why": "only null", "seen": {"kinds": ["null"], "order": 1}},
        "l": {"type": "list", "seen": {"kinds": ["list"], "order": 2},
        "items": {"type": "json", "why": "no values", "seen": {"kinds": []}}}}}}"#;
    let (saved, json) = (Schema::parse(saved.as_bytes()).unwrap(), r#"{"v":"Java"}"#);
    assert_rows(&read_parquet(parquet(json, Some(&saved)).unwrap()), json);
    assert_eq!(Schema::parse(saved.to_json().as_bytes()).unwrap(), saved);
    assert_eq!(saved.merge(infer(json)).unwrap().to_string(), "v: string\nl: list\n  ?: null\n");
}

#[test]
fn mixed_kinds_get_a_warning_that_names_the_way_out() {
    let warnings =
        |json| convert(json, tapemill::Format::Parquet(Default::default()), &each_value()).unwrap().1.warnings;
    let found = warnings(r#"{"l":[{"a b":1},{"a b":"x"}],"o":1} {"o":{}}"#);
    assert!(found.len() == 2 && found[0].contains(r#"{"l.?.\"a b\"": "string"}"#), "{found:?}");
    assert!(found[1].contains("column o ") && !found[1].contains("string"), "{found:?}");
    for json in [r#"{"a":1} 404"#, r#"{"a":1} null"#] {
        assert!(matches!(&warnings(json)[..], [only] if only.contains("`Options::recover`")), "{json}");
    }
    assert_eq!(warnings(r#"{"a":1,"b":{},"c":null} {"a":1.5}"#), [""; 0]);
}

#[test]
fn a_saved_schema_whose_members_were_sorted_still_merges() {
    let json = r#"{"z":1,"a":{"y":[true],"b":"x"}}"#;
    let mut saved: serde_json::Value = serde_json::from_str(&infer(json).to_json()).unwrap();
    saved.sort_all_objects();
    let sorted = Schema::parse(saved.to_string().as_bytes()).unwrap();
    assert!(sorted.to_string().starts_with("a: struct"), "{sorted}");
    assert_eq!(sorted.merge(infer(json)).unwrap(), infer(&json.repeat(2)));
}
