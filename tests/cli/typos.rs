//! What a slip of the user's is answered with.

use crate::Folder;

const DOCUMENT: &[u8] = br#"{"meta": {"tags": ["a\"]"], "page": 1},
    "data": {"items": [{"kind": "x", "paeg": 2}], "by id": {"u1": 1}, "hosts": [{"name": "h", "load": [{}]}]}}"#;

#[test]
fn a_path_to_no_records_names_the_nearest_that_has_some() {
    let folder = Folder::with(&[("in", DOCUMENT)]);
    for (flags, nearest) in [
        ("--records data.itmes", "data.items"),
        ("--records items", "data.items"),
        ("--records Data.Items", "data.items"),
        ("--records data.hosts.?.laod", "data.hosts.?.load"),
        ("--members data.byid", "data.\"by id\""),
        ("--members mtea", "meta"),
    ] {
        let words = [&*format!("the nearest path that has one is `{nearest}`")];
        folder.run(&format!("convert in {flags}")).expect(1, &words);
        folder.pipe(&format!("validate {flags}"), DOCUMENT).expect(1, &words);
    }
    folder.pipe("validate --records data", b"[{}]").expect(1, &["has one is `.`"]);
    folder.pipe("validate --records dta --recover", b"{\"data\":[1]}\n{\"data\":[2]}\n").expect(1, &["is `data`"]);
    let later = folder.pipe("validate --records data", br#"{"data":[1],"date":[]} {"date":[]}"#).expect(1, &[]);
    assert!(!later.err.contains("nearest"), "{}", later.err);
}

#[test]
fn the_nearest_path_may_be_windows_away() {
    let long = format!("\"{}\",", "x".repeat(1000)).repeat(5000);
    let document = format!(r#"{{"a":{{"long":[{long}""],"items":[{{}}],"page":1}}}}"#);
    let run = |flags| Folder::with(&[]).pipe(&format!("validate -j 2 {flags}"), document.as_bytes());
    run("--records a.itmes").expect(1, &["has one is `a.items`"]);
    run("--records a.items --parent paeg").expect(0, &["nearest path is `a.page`"]);
}

#[test]
fn a_parent_that_is_not_there_names_the_nearest_beside_the_records() {
    let folder = Folder::with(&[("in", DOCUMENT)]);
    let words = ["warning: --parent meta.paeg matched nothing; the nearest path is `meta.page`"];
    folder.run("validate in --records data.items --parent meta.paeg").expect(0, &words);
    folder
        .run("validate in --records data.hosts.?.load --parent data.hosts.?.nmae")
        .expect(0, &["`data.hosts.?.name`"]);
}

#[test]
fn a_hidden_key_is_not_suggested() {
    let folder = Folder::with(&[("hints", br#"{"by_mail": "ignore"}"#)]);
    let ran = folder.pipe("validate --records rows --hints hints", br#"{"by_mail":{"ada@example.org":[]}}"#);
    assert!(!ran.expect(1, &[]).err.lines().next().unwrap().contains("ada"));
}

#[test]
fn a_partition_field_that_is_not_there_names_the_nearest() {
    let folder = Folder::with(&[("in", br#"{"user":{"kind":"x"},"none":null}"#)]);
    let ran = folder.run("convert in -o out/ --partition-by knid --partition-by none --partition-by user.kind");
    let warnings = "warning: --partition-by none found no value in any record\n\
                    warning: --partition-by knid matched nothing; the nearest path is `user.kind`\n";
    assert_eq!(ran.expect(0, &[]).err, warnings);
}

#[cfg(feature = "arrow")]
#[test]
fn a_schema_that_was_not_saved_as_json_is_known() {
    for json in [&br#"{"id":1}"#[..], br#"{"a: b":1} {"a: b":""}"#, br#"{"t":"2024-05-06T07:08:09Z"}"#, b""] {
        for flags in ["", "--summary"] {
            let printed = Folder::with(&[]).pipe(&format!("schema {flags}"), json).bytes();
            let folder = Folder::with(&[("tree", &printed)]);
            folder.pipe("convert --schema tree -o out.parquet", json).expect(2, &["tree: ", "`schema --json`"]);
            folder.run("schema --merge tree").expect(2, &["`schema --json`"]);
        }
    }
    Folder::with(&[("broken", br#"{"type": }"#)]).run("schema --merge broken").expect(2, &["broken:1:10"]);
}

#[test]
fn a_forgotten_output_flag_is_suggested() {
    let folder = Folder::with(&[("in", b"{}"), ("old.parquet", b"PAR1\x15\x04\x15\x10PAR1")]);
    for out in ["new.parquet", "old.parquet", "new.ion", "parts/"] {
        folder.run(&format!("convert in {out}")).expect(1, &[out, "put -o before it"]);
    }
    for others in ["absent", "absent in", "in absent -o out"] {
        assert!(!folder.run(&format!("convert {others}")).expect(1, &["absent"]).err.contains("-o"), "{others}");
    }
}

#[test]
fn an_extension_that_is_one_slip_from_a_known_one_gets_ion_and_a_warning() {
    let folder = Folder::with(&[("in", b"{}")]);
    let slips =
        [("parqet", "parquet"), ("JOSN", "json"), ("ndjsn.gz", "ndjson"), ("json.zstd", "zst"), ("json.gzip", "gz")];
    for (typed, meant) in slips {
        folder.run(&format!("convert in -o out.{typed}")).expect(0, &["warning: ", &format!("did you mean .{meant}?")]);
        assert_eq!(folder.run(&format!("cat out.{typed}")).text(), "{}\n");
    }
    folder.run("convert in -o out.parquet.tmp").expect(0, &["the output is Ion", "give --format"]);
    for quiet in [
        "out.parqet --format ion",
        "out.json.ion",
        "out.pb",
        "out.ion",
        "out.10n",
        "out",
        "out.bin",
        "out.jsonl",
        "out.json",
    ] {
        folder.run(&format!("convert in -o {quiet}")).bytes();
    }
}

#[test]
fn a_trailing_comma_and_a_markdown_fence_are_named() {
    for (text, cause) in
        [("{\"a\":[1,\n]}", "a comma too many"), ("{\"a\":1,}", "a comma too many"), ("```json", "fence")]
    {
        Folder::with(&[]).pipe("validate", text.as_bytes()).expect(1, &[cause]);
    }
}

#[test]
fn a_file_of_settings_gets_no_advice_that_is_for_records() {
    let folder = Folder::with(&[("in", b"{}"), ("nan", br#"{"a": NaN}"#)]);
    for flag in ["--hints", "--jolt"] {
        assert!(!folder.run(&format!("validate in {flag} nan")).expect(2, &["NaN"]).err.contains("--allow-nan"));
    }
}

#[test]
fn a_limit_that_cannot_be_had_is_stated() {
    let folder = Folder::with(&[("in", b"{}")]);
    folder.run("validate in --max-record-size 4GiB").expect(0, &["--max-record-size is lowered to 3221225472 bytes"]);
    folder.run("validate in --max-depth 16777216").expect(0, &["--max-depth is lowered to 16777215 levels"]);
    folder.run("validate in --max-record-size 3GiB --max-depth 16777215").bytes();
}

#[test]
fn the_choice_of_records_is_a_note() {
    let ran = Folder::with(&[]).pipe("validate --records auto", br#"{"rows":[{}]}"#);
    assert_eq!(ran.expect(0, &[]).err, "note: --records auto chose --records rows\n");
}
