//! Objects with very many paths under them.

use fastrand::Rng;
use tapemill::arrow::Schema;
use tapemill::{Backend, Options};

use crate::support::*;

const MAP: &str = "map (too many paths for columns)";

fn listed(rng: &mut Rng, keys: u8) -> String {
    let events: Vec<_> =
        (0..rng.u8(..8)).map(|_| format!(r#"{{"k{}":{{"p{}":1}}}}"#, rng.u8(..keys), rng.u8(..keys))).collect();
    format!(r#"{{"events":[{}]}}"#, events.join(","))
}

fn tree(rng: &mut Rng) -> String {
    let wrap = |node, is_left| format!(r#"{{"v":1,"{}":{node}}}"#, if is_left { "left" } else { "right" });
    (0..rng.u8(..25)).fold(r#"{"v":1}"#.to_owned(), |node, _| wrap(node, rng.bool()))
}

/// The schema of the records, which must also be that of their parts, saved and merged, and have the same types when
/// they are sorted.
fn schema_in_any_order(mut records: Vec<String>) -> String {
    let whole = infer(&records.join("\n"));
    let saved = |part: &[String]| Schema::parse(infer(&part.join("\n")).to_json().as_bytes()).unwrap();
    let merged = records.chunks(records.len() / 5).map(saved).reduce(|all, part| all.merge(part).unwrap()).unwrap();
    assert!(merged.to_json() == whole.to_json());
    records.sort();
    let types = |schema: &Schema| {
        let mut lines: Vec<_> = schema.to_string().lines().map(str::to_owned).collect();
        lines.sort();
        lines
    };
    assert_eq!(types(&infer(&records.join("\n"))), types(&whole));
    whole.to_string()
}

#[test]
fn rare_paths_in_a_list_become_maps() {
    let rng = &mut Rng::with_seed(1);
    for (keys, count) in [(100, 2000), (200, 12_000)] {
        let records: Vec<_> = (0..count).map(|_| listed(rng, keys)).collect();
        assert_round_trip(&records.join("\n"));
        let schema = schema_in_any_order(records);
        let types: Vec<_> =
            schema.lines().map(|line| line.split(' ').find(|word| word.ends_with(char::is_alphanumeric))).collect();
        assert_eq!(types, ["list", "map", "map", "int64"].map(Some), "{schema}");
    }
}

#[test]
fn a_branching_tree_becomes_maps_of_json() {
    let rng = &mut Rng::with_seed(2);
    let records: Vec<_> = (0..15_000).map(|_| tree(rng)).collect();
    assert_round_trip(&records[..2000].join("\n"));
    let schema = schema_in_any_order(records);
    assert!(schema.lines().count() == 5 && schema.contains(&format!("left: {MAP}\n  ?: json")), "{schema}");
}

#[test]
fn ordinary_fields_beside_sparse_ones_keep_their_columns() {
    let record = |n: usize| {
        format!(r#"{{"e":{{"id":{n},"in":{{"k{0}":{{"p{1}":1}}}},"out":{{"k{0}":{{"p{1}":1}}}}}}}}"#, n % 300, n / 300)
    };
    let schema = schema_in_any_order((0..1500).map(record).collect());
    assert!(schema.starts_with(&format!("e: struct\n  id: int64\n  in: {MAP}\n")), "{schema}");
}

#[test]
fn more_records_can_make_sparse_objects_dense() {
    let member = |n: usize| format!(r#""k{}":{{"p{}":1}}"#, n % 50, n / 50);
    let sparse = infer(&lines(2500, |n| format!(r#"{{"o":{{{}}}}}"#, member(n))));
    assert!(sparse.to_string().starts_with(&format!("o: {MAP}")));
    let inner = (0..50).map(|p| format!(r#""p{p}":1"#)).collect::<Vec<_>>().join(",");
    let outer = (0..50).map(|k| format!(r#""k{k}":{{{inner}}}"#)).collect::<Vec<_>>().join(",");
    let dense = infer(&lines(100, |_| format!(r#"{{"o":{{{outer}}}}}"#)));
    let saved = Schema::parse(sparse.to_json().as_bytes()).unwrap();
    assert_eq!(saved.merge(dense.clone()).unwrap().to_string(), dense.to_string());
}

/// The schema of `early` and `late` records, which must be the same in either order, and when theirs are merged.
fn schema_either_way(early: &str, late: &str) -> String {
    let (whole, saved) =
        (infer(&[early, late].concat()), |json| Schema::parse(infer(json).to_json().as_bytes()).unwrap());
    assert!(infer(&[late, early].concat()).to_string() == whole.to_string());
    assert!(saved(early).merge(saved(late)).unwrap().to_json() == whole.to_json());
    whole.to_string()
}

/// Three objects in `o`, with 31 keys of 300 paths each, and then more than a window of other records.
fn crowded() -> String {
    let record = |n: usize| format!(r#"{{"o":{{"id":1,"s{}":{{"k{}":{{"p{}":1}}}}}}}}"#, n % 3, n / 3 % 31, n / 93);
    let json = lines(3 * 31 * 300, record) + &format!("{{\"pad\":\"{}\"}}\n", "x".repeat(1 << 20)).repeat(9);
    assert!(infer(&json).to_string().starts_with(&format!("o: {MAP}")));
    json
}

#[test]
fn objects_are_not_crowded_by_fields_that_turn_out_to_be_mixed() {
    let schema = schema_either_way(&crowded(), "{\"o\":{\"id\":1,\"s0\":1,\"s1\":1,\"s2\":1}}\n");
    assert!(schema.starts_with("o: struct\n  id: int64\n  s0: json") && schema.lines().count() == 6, "{schema}");
}

#[test]
fn objects_are_not_crowded_by_fields_that_turn_out_to_be_keyed_by_ids() {
    let ids = lines(1800, |n| format!(r#"{{"o":{{"id":1,"s{}":{{"id{n}":0}}}}}}"#, n % 3));
    let schema = schema_either_way(&crowded(), &ids);
    assert!(schema.starts_with("o: struct\n  id: int64\n  s0: map\n") && schema.lines().count() == 9, "{schema}");
}

#[test]
fn a_tree_with_more_paths_than_are_kept_has_the_same_maps() {
    let rng = &mut Rng::with_seed(3);
    let schema = infer(&(0..150_000).map(|_| tree(rng)).collect::<String>());
    assert!(
        schema.to_string().contains(&format!("left: {MAP}\n  ?: json")) && schema.to_json().len() < 2000,
        "{schema}"
    );
}

#[test]
fn a_record_with_more_paths_than_are_kept_has_one_schema_however_it_is_read() {
    let object =
        |value: &str| format!("{{{}}}", Vec::from_iter((0..450).map(|n| format!(r#""k{n}":{value}"#))).join(","));
    let json = format!(r#"{{"a":[{},{}]}}"#, object(&object("1")), object("0"));
    for backend in [Backend::Scalar, Backend::Auto] {
        let schema = tapemill::infer_schema(&json.as_bytes(), &Options { backend, ..Options::default() }).unwrap().0;
        assert!(schema.to_string().contains("k449: json"), "{backend}");
    }
}
