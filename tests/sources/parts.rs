//! Folders of parts.

use std::fs;

use serde_json::Value;
use tapemill::sink::{ClusterJob, Output};
use tapemill::source::{Credentials, Location};

use crate::support::{Scratch, assert_fails, exits, files_in, rows};

fn names(scratch: &Scratch) -> Vec<String> {
    let entries = fs::read_dir(scratch.path("out")).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// Writes `out/` and gives the input.
fn many_parts(scratch: &Scratch, flags: &[&str]) -> String {
    let text = rows(0..250_000);
    scratch.write("in.json", &text);
    exits(0, scratch.command(&["convert", "in.json", "-o", "out/", "--part-size=1MiB"]).args(flags));
    text
}

#[test]
fn parts_hold_the_records_in_order_and_the_manifest_lists_them() {
    for (format, reader) in [("--format=ion", &["cat"][..]), ("--format=ndjson", &["convert", "--format=ndjson"])] {
        let scratch = Scratch::new();
        let text = many_parts(&scratch, &[format]);
        assert!(exits(0, scratch.command(reader).arg("out")) == text);
        let manifest: Value = serde_json::from_slice(&fs::read(scratch.path("out/_SUCCESS")).unwrap()).unwrap();
        let parts = manifest["parts"].as_array().unwrap();
        assert!(parts.len() > 5 && parts.len() + 1 == names(&scratch).len() && manifest["records"] == 250_000);
        for part in parts {
            let name = format!("out/{}", part["name"].as_str().unwrap());
            let size = scratch.path(&name).metadata().unwrap().len();
            assert!(part["bytes"] == size && size < 2 << 20, "{part}");
            assert_eq!(part["records"], exits(0, scratch.command(reader).arg(name)).lines().count());
        }
    }
}

#[test]
fn a_new_run_replaces_all_old_parts_and_a_failed_one_none() {
    let scratch = Scratch::new();
    let text = many_parts(&scratch, &[]);
    let before = names(&scratch);
    scratch.write("bad.json", format!("{text}}}"));
    for folder in ["out/", "new/"] {
        exits(1, scratch.command(&["convert", "bad.json", "-o", folder, "--part-size=1MiB", "--format=ndjson"]));
    }
    assert!(names(&scratch) == before && !scratch.path("new").exists());
    scratch.write("out/notes.txt", "mine");
    scratch.write("out/.tapemill-killed", "litter");
    exits(0, scratch.command(&["convert", "-", "-o", "out/", "--format=ndjson"]));
    assert_eq!(names(&scratch), ["_SUCCESS", "notes.txt", "part-00000.ndjson"]);
}

#[test]
fn a_folder_that_differs_from_its_manifest_is_refused() {
    let scratch = Scratch::new();
    many_parts(&scratch, &[]);
    let cat = || exits(1, scratch.command(&["cat", "out"]));
    fs::copy(scratch.path("out/part-00001.ion"), scratch.path("out/part-00777.ion")).unwrap();
    assert!(cat().contains("part-00777.ion: this part is not one of those"));
    fs::remove_file(scratch.path("out/part-00001.ion")).unwrap();
    assert!(cat().contains("part-00001.ion: this part is missing"));
    assert_fails(tapemill::validate(&Location::new(scratch.path("out")), &Default::default()), "this part is missing");
}

#[test]
fn other_programs_parts_are_not_mixed_with_ours() {
    let scratch = Scratch::new();
    scratch.write("in.json", r#"{"k":1}"#);
    let theirs = ["part-00000-3f2a-c000.snappy.parquet", "part.0.parquet", "data_0.parquet", "000000_0", "0.parquet"];
    for (n, name) in theirs.into_iter().enumerate() {
        scratch.write(&format!("{n}/{name}"), "theirs");
        let refusal = exits(1, scratch.command(&["convert", "in.json", "-o", &format!("{n}/")]));
        assert!(refusal.contains("not from a run of tapemill"), "{name}: {refusal}");
    }
    scratch.write("hive/k=2/5f1c-0.parquet", "theirs");
    let refusal = exits(1, scratch.command(&["convert", "in.json", "-o", "hive/", "--partition-by=k"]));
    assert!(refusal.contains("has partitions that were not written with"), "{refusal}");
    ["notes/README.md", "notes/2024.json", "notes/data_notes.txt"]
        .iter()
        .for_each(|name| _ = scratch.write(name, "kept"));
    exits(0, scratch.command(&["convert", "in.json", "-o", "notes/"]));
}

#[test]
fn inputs_and_other_writers_parts_are_never_removed() {
    let scratch = Scratch::new();
    scratch.write("theirs/part-00000.json", "1");
    assert!(exits(1, scratch.command(&["convert", "-", "-o", "theirs/"])).contains("not from a run of tapemill"));
    exits(0, scratch.command(&["convert", "theirs", "-o", "out/", "--format=ndjson"]));
    assert!(exits(2, scratch.command(&["convert", ".", "-o", "out/"])).contains("would overwrite"));
    assert!(exits(2, scratch.command(&["parts", "begin", "out/", "out"])).contains("would overwrite"));
    assert_eq!(names(&scratch), ["_SUCCESS", "part-00000.ndjson"]);
}

#[cfg(unix)]
#[test]
fn a_folder_has_one_writer_at_a_time() {
    let scratch = Scratch::new();
    let _first = Output::parts(scratch.path("out"), 1, "ion", &Credentials::default()).unwrap();
    assert!(exits(1, scratch.command(&["convert", "-", "-o", "out/"])).contains("another run"));
}

#[test]
fn parts_from_other_processes_count_only_when_finished() {
    let scratch = Scratch::new();
    scratch.write("in.json", "1");
    exits(0, scratch.command(&["parts", "begin", "out/", "in.json"]));
    exits(0, scratch.command(&["convert", "in.json", "-o", "out/part-00000.ndjson"]));
    assert!(exits(1, scratch.command(&["validate", "out"])).contains("has not finished"));
    let listed = scratch.write("list", r#"{"name":"part-00000.ndjson","records":1,"bytes":2}"#);
    exits(0, scratch.command(&["parts", "finish", "out/"]).stdin(fs::File::open(listed).unwrap()));
    assert_eq!(exits(0, scratch.command(&["convert", "out", "--format=ndjson"])), "1\n");
    let job = ClusterJob::new(scratch.path("out"), &Credentials::default());
    assert_fails(
        job.finish(br#"{"name":"part-00000.ndjson","records":1,"bytes":3}"#),
        "not those that the tasks reported",
    );
}

#[test]
fn a_cluster_job_leaves_the_older_run_until_it_finishes() {
    let scratch = Scratch::new();
    let job = ClusterJob::new(scratch.path("out"), &Credentials::default());
    let task = |number: usize, json: &str, flags: &[&str]| {
        scratch.write("in.json", json);
        exits(
            0,
            scratch
                .command(&["convert", "in.json", "-oout/", "--partition-by=k", &format!("--task={number}")])
                .args(flags),
        )
    };
    let cat = || exits(0, scratch.command(&["cat", "out"]));
    scratch.write("old.json", "0");
    exits(0, scratch.command(&["convert", "old.json", "-o", "out/"]));
    let before = files_in(&scratch.path("out"));

    job.begin(&[], false).unwrap();
    let reports = task(0, r#"{"k":1}"#, &[]) + &task(1, r#"{"k":"1"}"#, &[]);
    assert_eq!(cat(), "0\n");
    assert_fails(job.finish(reports.as_bytes()), "a string after a number");
    job.abort(b"").unwrap();
    assert!(files_in(&scratch.path("out")) == before);
    assert_fails(job.finish(task(0, "{}", &[]).replace(".tapemill-", "../").as_bytes()), "not those");

    let _lost_attempt = task(1, r#"{"k":1,"n":2}"#, &[]);
    job.finish((task(1, r#"{"k":1,"n":2}"#, &[]) + &task(0, r#"{"k":1}"#, &[]) + &task(2, "", &[])).as_bytes())
        .unwrap();
    assert_eq!((cat().as_str(), names(&scratch).len()), ("{\"k\":1}\n{\"k\":1,\"n\":2}\n", 2));

    let stale = task(0, r#"{"k":3}"#, &["--append"]);
    let appended =
        task(0, r#"{"k":2}"#, &["--append"]) + &exits(0, scratch.command(&["parts", "new", "out/", "in.json"]));
    job.finish(appended.as_bytes()).unwrap();
    assert!(job.finish(stale.as_bytes()).is_err() && cat().ends_with("{\"k\":2}\n"));
    assert!(!exits(0, scratch.command(&["parts", "new", "out/", "in.json"])).contains("in.json"));
}

#[test]
fn only_another_programs_manifest_counts_as_a_skipped_name() {
    let scratch = Scratch::new();
    exits(0, scratch.command(&["convert", "-", "-o", "out/"]));
    let said = || String::from_utf8(scratch.command(&["cat", "out"]).output().unwrap().stderr).unwrap();
    assert_eq!(said(), "");
    scratch.write("out/_SUCCESS", "");
    assert!(said().contains("skipped"));
}

#[cfg(unix)]
#[test]
fn an_interrupt_leaves_the_folder_as_it_was() {
    use std::io::Write;
    use std::os::unix::process::{CommandExt, ExitStatusExt};
    let scratch = Scratch::new();
    let text = many_parts(&scratch, &[]);
    let before = names(&scratch);
    for (signal, folder) in [(libc::SIGINT, "out/"), (libc::SIGTERM, "new/below/"), (libc::SIGHUP, "out/")] {
        let mut command = scratch.command(&["convert", "-o", folder, "--part-size=1MiB", "-j1"]);
        // SAFETY: `signal` may be called after a fork. The tests' own parent may have this one ignored.
        unsafe {
            command.pre_exec(move || {
                libc::signal(signal, libc::SIG_DFL);
                Ok(())
            })
        };
        let mut child = command.stdin(std::process::Stdio::piped()).spawn().unwrap();
        // The pipe takes all this only after the first parts have been written.
        let mut stdin = child.stdin.take().unwrap();
        stdin.write_all(text.as_bytes()).unwrap();
        let is_hidden = |entry: fs::DirEntry| entry.file_name().to_string_lossy().starts_with('.');
        assert!(fs::read_dir(scratch.path(folder)).unwrap().flatten().any(is_hidden));
        // SAFETY: the process is our child, and has not been waited for.
        unsafe { libc::kill(child.id() as i32, signal) };
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert!(names(&scratch) == before && !scratch.path("new").exists());
    }
}
