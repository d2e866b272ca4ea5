//! `--partition-by`.

use std::collections::BTreeMap;

use crate::support::{Scratch, exits, files_in, warnings_of};

/// The text of each part of an NDJSON folder, by its partition.
fn partitions(scratch: &Scratch, folder: &str) -> BTreeMap<String, String> {
    let mut partitions = BTreeMap::<_, String>::new();
    for (name, bytes) in files_in(&scratch.path(folder)) {
        if let Some((partition, _)) = name.rsplit_once('/') {
            *partitions.entry(partition.to_owned()).or_default() += str::from_utf8(&bytes).unwrap();
        }
    }
    partitions
}

fn partition(json: &str, by: &str) -> Vec<String> {
    let scratch = Scratch::new();
    scratch.write("in.json", json);
    exits(0, scratch.command(&["convert", "in.json", "-o", "out.ndjson/", "--partition-by", by]));
    partitions(&scratch, "out.ndjson").into_keys().collect()
}

fn refusal(json: &str, flags: &[&str]) -> String {
    let scratch = Scratch::new();
    scratch.write("in.json", json);
    let said = exits(1, scratch.command(&["convert", "in.json", "-o", "out/"]).args(flags));
    assert!(!scratch.path("out").exists());
    said
}

/// Records of which `k` takes `count` values in no order. One in two has the first.
fn scattered(records: usize, count: usize) -> impl Iterator<Item = (usize, String)> {
    (0..records).map(move |n| {
        let k = if n % 2 == 0 { 0 } else { n / 2 * 7919 % count };
        (k, format!("{{\"n\":{n},\"k\":{k},\"s\":\"{}\"}}\n", "x".repeat(n % 97)))
    })
}

#[test]
fn a_value_is_only_ever_text_in_a_name() {
    let json = r#"{"k":"../x"} {"k":"a/b"} {"k":"a\u002fb"} {"k":""} {"k":"%é =\n"} {"k":null} {} 7"#;
    assert_eq!(partition(json, "k"), ["k=", "k=%25é%20%3D%0A", "k=..%2Fx", "k=__HIVE_DEFAULT_PARTITION__", "k=a%2Fb"]);
    assert_eq!(partition(r#"{"_a":{"../b":true}}"#, r#"_a."../b""#), ["%5Fa_..%2Fb=true"]);
    assert_eq!(partition(r#"{"@t$":"@$"}"#, "@t$"), ["@t$=%40%24"]);
    assert_eq!(partition(r#"{"a:b":1,"a:b":-2.50}"#, r#""a:b""#), ["a%3Ab=-2.50"]);
    assert_eq!(partition("", "k"), ["k=__HIVE_DEFAULT_PARTITION__"]);
}

#[test]
fn times_are_cut_in_utc() {
    let json = r#"{"at":"2024-12-31T23:30:00-01:00"} {"at":"2024-05-06 07:08:09.5"} {"at":"2024-05-06"}"#;
    assert_eq!(partition(json, "at:year"), ["at_year=2024", "at_year=2025"]);
    assert_eq!(partition(json, "at:month"), ["at_month=2024-05", "at_month=2025-01"]);
    assert_eq!(partition(json, "at:day"), ["at_day=2024-05-06", "at_day=2025-01-01"]);
    assert_eq!(partition(json, "at:hour"), ["at_hour=2024-05-06-00", "at_hour=2024-05-06-07", "at_hour=2025-01-01-00"]);
}

#[test]
fn values_that_cannot_name_a_folder_are_errors_that_say_where() {
    for (value, by, cause) in [
        ("1", "k", "a number after a string"),
        ("[1]", "k", "an object or a list"),
        ("{}", "k", "an object or a list"),
        ("\"__HIVE_DEFAULT_PARTITION__\"", "k", "for null"),
        (&format!("\"{}\"", "/".repeat(85)), "k", "too long"),
        ("\"yesterday\"", "k:day", "needs a time"),
    ] {
        let said = refusal(&format!("{{\"k\":\"2024-05-06\"}}\n{{\"k\":{value}}}\n"), &["--partition-by", by]);
        assert!(said.starts_with("in.json:2:") && said.contains(cause), "{said}");
    }
    let late = "{\"k\":1}\n".repeat(1 << 20) + "{\"k\":true}\n{\"k\":[]}\n";
    assert!(refusal(&late, &["--partition-by=k", "-j3"]).starts_with("in.json:1048577:"));
    let many: String = (0..10_001).map(|k| format!("{{\"k\":{k}}}\n")).collect();
    assert!(refusal(&many, &["--partition-by=k"]).starts_with("in.json:10001:6: --partition-by gives over 10000"));
    assert!(refusal("{\"k\":1}\n7\n", &["--partition-by=k", "--dialect=sneller"]).starts_with("in.json:2:1:"));
}

#[test]
fn bad_flags_are_usage_errors_and_doubtful_values_are_warnings() {
    let scratch = Scratch::new();
    scratch.write("in.json", r#"{"k":"007"}"#);
    for flags in [
        &["-oout.ion", "--partition-by=k"][..],
        &["-oout/", "--partition-by=k:week"],
        &["-oout/", "--partition-by=."],
        &["-oout/", "--partition-by=k", "--partition-by=K"],
    ] {
        exits(2, scratch.command(&["convert", "in.json"]).args(flags));
    }
    let said =
        warnings_of(scratch.command(&["convert", "in.json", "-oout/", "--partition-by=k", "--partition-by=typo"]));
    assert!(said.contains("take for numbers") && said.contains("typo matched nothing"), "{said}");
}

#[test]
fn strings_that_readers_would_change_get_a_warning() {
    let said = |text: &str| {
        let scratch = Scratch::new();
        scratch.write("in.json", format!(r#"{{"k":"{text}"}}"#));
        warnings_of(scratch.command(&["convert", "in.json", "-oout/", "--partition-by=k"]))
    };
    for (texts, words) in [(&["0x1F", "0b11", "7d", "1.5F", "١٢"][..], "numbers"), (&["24-1-2", "Epoch"], "dates")] {
        texts.iter().for_each(|text| assert!(said(text).contains(words), "{text}"));
    }
    for text in ["d", "0x", "7h", "2024-01-02", "12-34-56", "1.2.3"] {
        assert_eq!(said(text), "", "{text}");
    }
}

#[test]
fn records_keep_their_order_and_no_byte_depends_on_threads() {
    let (scratch, mut expected) = (Scratch::new(), BTreeMap::<_, String>::new());
    scattered(130_000, 300).for_each(|(k, line)| *expected.entry(format!("k={k}")).or_default() += &line);
    scratch.write("in.json", String::from_iter(scattered(130_000, 300).map(|(_, line)| line)));
    let tables = ["out.parquet/", "out.arrow/"].into_iter().filter(|_| cfg!(feature = "arrow"));
    for folder in ["out.ndjson/", "out.ion/", "out.json.gz/"].into_iter().chain(tables) {
        let written = ["-j1", "-j3"].map(|threads| {
            exits(
                0,
                scratch.command(&["convert", "in.json", "-o", folder, "--partition-by=k", "--part-size=1MiB", threads]),
            );
            files_in(&scratch.path(folder))
        });
        assert!(written[0] == written[1], "{folder}");
    }
    assert!(partitions(&scratch, "out.ndjson") == expected);
    let all: String = expected.into_values().collect();
    assert!(exits(0, scratch.command(&["cat", "out.ion"])) == all);
    assert!(exits(0, scratch.command(&["convert", "out.json.gz", "--format=ndjson"])) == all);
}

#[cfg(unix)]
#[test]
fn ten_thousand_partitions_need_few_open_files() {
    use std::os::unix::process::CommandExt;
    let scratch = Scratch::new();
    scratch.write("in.json", String::from_iter(scattered(40_000, 10_000).map(|(_, line)| line)));
    let mut command = scratch.command(&["convert", "in.json", "-o", "out.ndjson/", "--partition-by=k", "-j2"]);
    // SAFETY: `setrlimit` may be called after a fork.
    unsafe {
        command.pre_exec(|| {
            libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: 32, rlim_max: 32 });
            Ok(())
        })
    };
    exits(0, command);
    let found = partitions(&scratch, "out.ndjson");
    assert_eq!((found.len(), found.values().flat_map(|text| text.lines()).count()), (10_000, 40_000));
}

#[test]
fn a_partition_has_the_bytes_that_its_records_alone_would_give() {
    let scratch = Scratch::new();
    let record = r#"{"a":{"k":"v"},"at":1715000000,"text":"2024-05-06T07:08:09Z","id":5,"secret":1}"#;
    scratch.write("in.json", [record; 3000].join("\n"));
    scratch.write("hints.json", r#"{"at":"unix_seconds","text":"string","id":"no_index","secret":"ignore"}"#);
    let convert = |to| scratch.command(&["convert", "in.json", "--hints=hints.json", "--flatten", "-o", to]);
    exits(0, convert("whole.ion"));
    exits(0, convert("out/").args(["--partition-by=at:day", "--partition-by=a.k"]));
    let part = &files_in(&scratch.path("out"))["at_day=2024-05-06/a.k=v/part-00000.ion"];
    assert!(*part == std::fs::read(scratch.path("whole.ion")).unwrap());
}

#[test]
fn records_are_partitioned_as_they_would_be_written() {
    let scratch = Scratch::new();
    scratch.write("in.json", "{\"k\":1,\n\"text\":\"2024-05-06T07:08:09Z\"}\n{\"k\":1,\"n\":2}");
    scratch.write("hints.json", r#"{"text":"string"}"#);
    scratch.write("members.json", r#"{"a":{"k":1}}"#);
    exits(0, scratch.command(&["convert", "in.json", "--hints=hints.json", "-o", "in.ion"]));
    for flags in [
        &["in.ion", "in.json"][..],
        &["in.json", "--select=k,n"],
        &["in.json", "--where=n=2"],
        &["in.json", "--limit=1"],
        &["in.json", "--source-field=from"],
        &["members.json", "--members=."],
    ] {
        exits(0, scratch.command(&["convert", "-o", "out.ndjson/", "--partition-by=k"]).args(flags));
        let whole = exits(0, scratch.command(&["convert", "--format=ndjson"]).args(flags));
        assert_eq!(partitions(&scratch, "out.ndjson")["k=1"], whole);
    }
}

#[test]
fn a_new_run_replaces_its_own_partitions_and_no_others() {
    let scratch = Scratch::new();
    scratch.write("in.json", r#"{"a":1,"b":2}"#);
    let convert = |to, flags: &[&str]| {
        let mut command = scratch.command(&["convert", "in.json", "-o", to]);
        command.args(flags);
        command
    };
    exits(0, convert("out/", &["--partition-by=a", "--partition-by=b"]));
    std::fs::remove_file(scratch.path("out/a=1/b=2/part-00000.ion")).unwrap();
    assert!(exits(1, scratch.command(&["cat", "out"])).contains("no file to read"));
    exits(0, convert("out/", &["--partition-by=b"]));
    scratch.write("out/b=3/part-00000.ion", "");
    assert!(exits(1, scratch.command(&["cat", "out"])).contains("b=3/part-00000.ion: this part is not one of those"));
    exits(0, convert("out/", &[]));
    assert!(!scratch.path("out/b=2").exists() && !scratch.path("out/b=3").exists());

    exits(0, convert("out/day=1/", &[]));
    exits(0, convert("out/", &[]));
    assert!(exits(1, convert("out/", &["--partition-by=a"])).contains("not written with --partition-by"));
    assert_eq!(exits(0, scratch.command(&["cat", "out"])).lines().count(), 2);
}
