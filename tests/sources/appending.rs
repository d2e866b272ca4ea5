//! `--append`, and the schema of a folder's table.

use std::fs;
use std::process::Command;

use crate::support::{Scratch, exits, files_in, warnings_of};

/// Writes `json` to the input `name`, and gives the command that appends it.
fn append(scratch: &Scratch, name: &str, json: &str, folder: &str) -> Command {
    scratch.write(name, json);
    scratch.command(&["convert", name, "-o", folder, "--append"])
}

fn cat(scratch: &Scratch) -> String {
    exits(0, scratch.command(&["cat", "out"]))
}

#[test]
fn an_input_is_skipped_only_with_the_name_and_content_of_an_earlier_one() {
    let scratch = Scratch::new();
    scratch.write("a.json", "1");
    exits(0, scratch.command(&["convert", "a.json", "-o", "out/"]));
    let before = files_in(&scratch.path("out"));
    assert!(warnings_of(append(&scratch, "./a.json", "1", "out/")).contains("added before, the first ./a.json: 1"));
    assert!(files_in(&scratch.path("out")) == before);
    exits(0, append(&scratch, "a.json", "2", "out/"));
    exits(0, append(&scratch, "b.json", "2", "out/").args(["a.json", "b.json"]));
    assert_eq!(cat(&scratch), "1\n2\n2\n");
    assert_eq!(files_in(&scratch.path("out"))["part-00000.ion"], before["part-00000.ion"]);
}

#[test]
fn an_append_without_records_settles_no_layout() {
    let scratch = Scratch::new();
    exits(0, append(&scratch, "a.json", "", "out/").arg("--partition-by=k"));
    ["1", "2"].into_iter().for_each(|json| _ = exits(0, append(&scratch, "a.json", json, "out/")));
    assert_eq!(cat(&scratch), "1\n2\n");
}

#[test]
fn a_stream_is_known_by_its_content() {
    let scratch = Scratch::new();
    for json in ["1", "2", "1"] {
        let stdin = fs::File::open(scratch.write("in", json)).unwrap();
        exits(0, scratch.command(&["convert", "-o", "out/", "--append"]).stdin(stdin));
    }
    assert_eq!(cat(&scratch), "1\n2\n");
}

#[test]
fn an_append_that_fails_or_does_not_match_changes_nothing() {
    let scratch = Scratch::new();
    exits(0, append(&scratch, "a.json", r#"{"k":1}"#, "out/").arg("--partition-by=k"));
    // Publishing stops at this file, after the partitions before it.
    scratch.write("out/k=3", "");
    let before = files_in(&scratch.path("out"));
    for (status, json, flags, cause) in [
        (1, r#"{"k":2} ?"#, &["--partition-by=k"][..], "b.json:1:9"),
        (1, r#"{"k":"2"}"#, &["--partition-by=k"], "a string after a number"),
        (1, r#"{"k":1} {"k":2} {"k":3}"#, &["--partition-by=k"], "out/"),
        (2, r#"{"k":2}"#, &[], "written with --partition-by k"),
        (2, r#"{"k":2}"#, &["--partition-by=k", "--format=ndjson"], "written with .ion parts"),
    ] {
        let said = exits(status, append(&scratch, "b.json", json, "out/").args(flags));
        assert!(said.contains(cause) && files_in(&scratch.path("out")) == before, "{said}");
    }
    assert!(!scratch.path("out/k=2").exists());
}

#[cfg(unix)]
#[test]
fn the_next_run_rolls_back_one_that_was_killed_while_publishing() {
    let many: String = (0..300).map(|k| format!("{{\"k\":{k}}}\n")).collect();
    let killed_in_time = |scratch: Scratch| {
        exits(0, append(&scratch, "a.json", r#"{"k":-1}"#, "out/").arg("--partition-by=k"));
        let manifest = fs::read(scratch.path("out/_SUCCESS")).unwrap();
        let mut child = append(&scratch, "b.json", &many, "out/").arg("--partition-by=k").spawn().unwrap();
        while !scratch.path("out/k=1").exists() && child.try_wait().unwrap().is_none() {}
        child.kill().and_then(|()| child.wait()).unwrap();
        (fs::read(scratch.path("out/_SUCCESS")).unwrap() == manifest).then_some(scratch)
    };
    let scratch = (0..100).find_map(|_| killed_in_time(Scratch::new())).unwrap();
    assert!(exits(1, scratch.command(&["cat", "out"])).contains("has not finished"));
    let said = warnings_of(append(&scratch, "c.json", r#"{"k":5}"#, "out/").arg("--partition-by=k"));
    assert!(said.contains("unfinished append"), "{said}");
    assert_eq!((cat(&scratch).as_str(), files_in(&scratch.path("out")).len()), ("{\"k\":-1}\n{\"k\":5}\n", 3));
    exits(0, append(&scratch, "b.json", &many, "out/").arg("--partition-by=k"));
    assert_eq!(cat(&scratch).lines().count(), 302);
}

#[test]
fn appends_at_once_each_add_all_or_nothing() {
    let scratch = Scratch::new();
    let start = |n: usize| {
        let mut command = append(&scratch, &format!("{n}.json"), &format!("{n}\n").repeat(20_000), "out/");
        command.stderr(std::process::Stdio::null()).spawn().unwrap()
    };
    exits(0, append(&scratch, "empty.json", "", "out/"));
    let runs: Vec<_> = (0..6).map(start).collect();
    let added: Vec<_> = runs.into_iter().map(|mut run| usize::from(run.wait().unwrap().success()) * 20_000).collect();
    let text = cat(&scratch);
    assert_eq!(Vec::from_iter((0..6).map(|n| text.matches(&n.to_string()).count())), added);
}

#[test]
fn old_partitions_may_be_removed_by_hand_but_no_part_added() {
    let scratch = Scratch::new();
    exits(0, append(&scratch, "a.json", r#"{"k":1} {"k":2}"#, "out/").arg("--partition-by=k"));
    fs::rename(scratch.path("out/k=1"), scratch.path("archive")).unwrap();
    assert!(
        warnings_of(append(&scratch, "b.json", r#"{"k":3}"#, "out/").arg("--partition-by=k"))
            .contains("have been removed")
    );
    assert_eq!(cat(&scratch), "{\"k\":2}\n{\"k\":3}\n");
    fs::rename(scratch.path("archive"), scratch.path("out/k=1")).unwrap();
    assert!(exits(1, append(&scratch, "c.json", "{}", "out/").arg("--partition-by=k")).contains("not one of those"));
}

#[test]
fn a_folder_of_the_first_release_takes_an_append() {
    let scratch = Scratch::new();
    scratch.write("out/part-00000.ndjson", "1\n");
    let part = r#"{"name":"part-00000.ndjson","records":1,"bytes":2}"#;
    scratch.write(
        "out/_SUCCESS",
        format!("{{\"writer\":\"tapemill\",\"records\":1,\"bytes\":2,\"parts\":[\n{part}\n]}}\n"),
    );
    exits(0, append(&scratch, "a.json", "2", "out/").arg("--format=ndjson"));
    assert_eq!(exits(0, scratch.command(&["convert", "out", "--format=ndjson"])), "1\n2\n");
}

#[cfg(feature = "arrow")]
mod tables {
    use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

    use super::*;

    /// Each leaf of a Parquet file, with its physical type.
    fn columns(scratch: &Scratch, name: &str) -> String {
        let file = fs::File::open(scratch.path(&format!("t.parquet/{name}"))).unwrap();
        let reader = ParquetRecordBatchReaderBuilder::try_new(file).unwrap();
        let leaves = reader.parquet_schema().columns().iter();
        Vec::from_iter(leaves.map(|leaf| format!("{}:{}", leaf.path().string(), leaf.physical_type()))).join(" ")
    }

    fn day(scratch: &Scratch, json: &str) -> Command {
        append(scratch, "day.json", json, "t.parquet/")
    }

    #[test]
    fn a_new_part_has_every_column_so_far_but_the_partitions() {
        let scratch = Scratch::new();
        for json in
            ["", r#"{"k":"x","a":1.5,"z":null,"u":{"b":true,"c":1}}"#, r#"{"k":"x","new":"s","a":2,"z":3,"u":{"c":1}}"#]
        {
            exits(0, day(&scratch, json).args(["--partition-by=k", "--partition-by=u.c"]));
        }
        let all = "a:DOUBLE z:INT64 u.b:BOOLEAN new:BYTE_ARRAY";
        assert_eq!(columns(&scratch, "k=x/u_c=1/part-a00002-00000.parquet"), "a:DOUBLE z:INT32 u.b:BOOLEAN");
        assert_eq!(columns(&scratch, "k=x/u_c=1/part-a00003-00000.parquet"), all);
        assert_eq!(columns(&scratch, "_common_metadata"), format!("{all} k:BYTE_ARRAY u_c:INT64"));
    }

    #[test]
    fn a_type_never_changes() {
        let scratch = Scratch::new();
        scratch.write("first.json", r#"{"n":1,"at":"2024-05-06T07:08:09Z","l":[{"s":"a"}],"e":{}}"#);
        exits(0, scratch.command(&["convert", "first.json", "-o", "t.parquet/"]));
        let before = files_in(&scratch.path("t.parquet"));
        for (json, change) in [
            (r#"{"n":1.5}"#, "the column n from int64 to float64"),
            (r#"{"at":"soon"}"#, "the column at from timestamp(us, UTC) to string"),
            (r#"{"l":[{"s":1}]}"#, "the column l.?.s from string to json"),
            ("7", "the records from struct to json"),
        ] {
            let said = exits(1, day(&scratch, &format!("{{}}\n{json}")));
            assert!(said.starts_with("day.json:2:") && said.contains(change) && said.contains("--hints"), "{said}");
        }
        assert!(files_in(&scratch.path("t.parquet")) == before);
        exits(0, day(&scratch, r#"{"e":{"a":1}}"#));
        assert!(columns(&scratch, "part-a00001-00000.parquet").ends_with(" e:BYTE_ARRAY"));
    }

    #[test]
    fn the_first_choice_between_map_and_struct_holds() {
        let sparse: String =
            (0..3000).map(|n| format!("{{\"o\":{{\"k{}\":{{\"f{}\":1}}}}}}\n", n % 100, n / 100)).collect();
        for (first, second, is_map) in
            [(&*sparse, r#"{"o":{"k0":{"f0":1}}}"#, true), (r#"{"o":{"k0":{"f0":1}}}"#, &sparse, false)]
        {
            let scratch = Scratch::new();
            exits(0, day(&scratch, first));
            exits(0, day(&scratch, second));
            assert_eq!(columns(&scratch, "part-a00002-00000.parquet").contains("key_value"), is_map);
        }
    }

    #[test]
    fn a_given_schema_loses_the_partitions_field_and_says_where_a_value_does_not_fit() {
        let scratch = Scratch::new();
        let fields = r#"{"k":{"type":"string"},"n":{"type":"float64"}}"#;
        scratch.write(
            "s.json",
            format!(r#"{{"tapemill_schema":1,"records":{{"type":"struct","required":true,"fields":{fields}}}}}"#),
        );
        let flags = ["--partition-by=k", "--schema=s.json"];
        assert!(
            exits(1, day(&scratch, "{\"k\":\"a\"}\n{\"k\":\"b\",\"n\":\"x\"}").args(flags))
                .starts_with("day.json:2:14:")
        );
        exits(0, day(&scratch, r#"{"k":"a","n":1}"#).args(flags));
        exits(0, day(&scratch, r#"{"k":"a","n":2,"b":true}"#).arg(flags[0]));
        assert_eq!(columns(&scratch, "k=a/part-a00002-00000.parquet"), "n:DOUBLE b:BOOLEAN");
    }

    #[test]
    fn a_column_that_the_folders_would_hide_is_an_error() {
        let said = exits(1, day(&Scratch::new(), r#"{"at":"2024-05-06","At_day":1}"#).arg("--partition-by=at:day"));
        assert!(said.contains("would hide the column"), "{said}");
    }
}
