//! Runs that go well.

use serde_json::{Value, json};

use crate::{Folder, logs};

const AWKWARD: &[u8] = include_bytes!("../../corpus/awkward.ndjson");
const ORDERS: &[u8] = include_bytes!("../../corpus/orders.json");

#[test]
fn values_come_back_from_ion() {
    let folder = Folder::with(&[("in.ndjson", AWKWARD)]);
    assert_eq!(folder.run("convert in.ndjson -o out.ion --verify full").text(), "");
    assert_eq!(folder.run("cat out.ion").text(), str::from_utf8(AWKWARD).unwrap());
}

#[test]
fn ndjson_keeps_the_spelling_of_numbers_and_strings() {
    let ran = Folder::with(&[]).pipe("convert --format ndjson", br#"[ {"a": 1E3, "b": [ 1.50, "\u0041\/" ]} ]"#);
    assert_eq!(ran.text(), "{\"a\":1E3,\"b\":[1.50,\"\\u0041\\/\"]}\n");
}

#[test]
fn files_and_pipes_give_the_same_bytes_with_any_running_flags() {
    let text = logs(9 << 20);
    let folder = Folder::with(&[("in", &text)]);
    let wanted = folder.run("convert in").bytes();
    for flags in ["-j 1 --backend scalar", "-j 5 --verify off", "--threads 2 --verify full -q"] {
        assert!(folder.run(&format!("convert in {flags}")).bytes() == wanted, "{flags}");
        assert!(folder.pipe(&format!("convert - {flags}"), &text).bytes() == wanted, "{flags}");
    }
}

#[test]
fn inputs_are_read_in_the_order_given() {
    let folder = Folder::with(&[("a", b"1"), ("b", b"2"), ("empty", b"")]);
    assert_eq!(folder.pipe("convert b - empty a b --format ndjson", b"3").text(), "2\n3\n1\n2\n");
}

#[test]
fn stats_count_what_was_done() {
    let folder = Folder::with(&[("in", AWKWARD)]);
    let mut stats = folder.run("convert in -o out --stats --backend scalar --verify full").stats();
    let [all, ordered] = ["cpu_seconds", "ordered_seconds"].map(|key| stats.as_object_mut().unwrap().remove(key));
    assert!((0.0..=all.unwrap().as_f64().unwrap()).contains(&ordered.unwrap().as_f64().unwrap()));
    let wanted = json!({
        "records": AWKWARD.iter().filter(|&&byte| byte == b'\n').count(),
        "records_read": AWKWARD.iter().filter(|&&byte| byte == b'\n').count(),
        "rejected": 0,
        "truncated": false,
        "bytes_dropped": 0,
        "bytes_in": AWKWARD.len(),
        "bytes_out": folder.read("out").len(),
        "backend": "scalar",
        "verified_bytes": AWKWARD.len(),
    });
    assert_eq!(stats, wanted);
}

#[test]
fn a_backend_runs_if_it_is_listed_as_available_and_is_an_error_if_not() {
    let folder = Folder::with(&[("in", b"{}")]);
    let listed: Vec<Value> = serde_json::from_slice(&folder.run("backends --json").expect(0, &[]).out).unwrap();
    for name in ["scalar", "avx2", "avx512", "neon"] {
        let ran = folder.run(&format!("convert in --stats --backend {name}"));
        if listed.iter().find(|backend| backend["name"] == name).unwrap()["available"] == true {
            assert_eq!(ran.stats()["backend"], name);
        } else {
            assert!(ran.expect(1, &[name, "not available"]).out.is_empty());
        }
    }
}

#[test]
fn records_and_their_envelope_are_taken_apart() {
    let folder = Folder::with(&[("in.json", ORDERS)]);
    let mut document: Value = serde_json::from_slice(ORDERS).unwrap();
    let orders = document.as_object_mut().unwrap().shift_remove("orders").unwrap();
    let lines: String = orders.as_array().unwrap().iter().map(|order| format!("{order}\n")).collect();
    assert_eq!(folder.run("convert in.json --records orders --format ndjson").text(), lines);
    folder.run("convert in.json --records auto -o out.ndjson --envelope rest.json").expect(0, &["--records orders"]);
    assert_eq!(folder.read("out.ndjson"), lines.as_bytes());
    assert_eq!(folder.read("rest.json"), format!("{document}\n").as_bytes());
    assert_eq!(folder.pipe("convert --cloudtrail --format ndjson", br#"{"a":[0],"Records":[1]}"#).text(), "1\n");
}

#[test]
fn a_forgotten_records_flag_gets_a_warning_even_when_quiet() {
    let document = format!(r#"{{"items":[{}]}}"#, [r#"{"id":1}"#; 500].join(","));
    Folder::with(&[]).pipe("convert -q", document.as_bytes()).expect(0, &["warning", "--records items"]);
}

#[test]
fn bad_lines_are_kept_as_rejects() {
    let folder = Folder::with(&[("in.ndjson", b"{\"a\":1}\n{\"a\":\n{\"a\":3}\n")]);
    let stats =
        folder.run("convert in.ndjson -o out.jsonl --recover --rejects bad --stats").expect(0, &["warning"]).stats();
    assert_eq!([&stats["records"], &stats["rejected"]], [2, 1]);
    assert_eq!(folder.read("out.jsonl"), b"{\"a\":1}\n{\"a\":3}\n");
    let reject: Value = serde_json::from_slice(&folder.read("bad")).unwrap();
    let found = ["file", "line", "offset", "raw"].map(|key| reject[key].clone());
    assert_eq!(found, [json!("in.ndjson"), json!(2), json!(8), json!("{\"a\":")]);
}

#[test]
fn single_means_exactly_one_text() {
    let folder = Folder::with(&[]);
    for (text, single, plain) in [("[1,{}]", 0, 0), ("1 2", 1, 0), ("", 1, 0), ("[] []", 1, 0), ("[1,]", 1, 1)] {
        folder.pipe("validate --single", text.as_bytes()).expect(single, &[]);
        folder.pipe("validate", text.as_bytes()).expect(plain, &[]);
    }
}

#[test]
fn every_command_has_help() {
    let folder = Folder::with(&[]);
    for command in ["convert", "cat", "inspect", "validate", "splits", "backends"] {
        assert!(folder.run("--help").text().contains(command));
        assert!(folder.run(&format!("{command} --help")).text().contains(&format!("tapemill {command}")));
    }
    assert!(folder.run("completions bash").text().contains("--max-record-size"));
}
