//! Where output goes, and what is left after a failure.

use std::io::{Read, Write};

use crate::{Folder, logs};

const ION: &[u8] = &[0xE0, 0x01, 0x00, 0xEA];
const ZSTD: &[u8] = &[0x28, 0xB5, 0x2F, 0xFD];

#[test]
fn the_format_follows_the_name_unless_it_is_given() {
    let folder = Folder::with(&[("in", b"{}")]);
    let cases = [
        ("a.ion", ION),
        ("a.10n", ION),
        ("a", ION),
        ("a.jsonl", b"{}\n"),
        ("a.JSON", b"[\n{}\n]\n"),
        ("a.ion.zst", ZSTD),
        ("a.Ion.GZ", &[0x1F, 0x8B]),
        ("a.csv --format ion", ION),
        ("new/folders/a.ndjson", b"{}\n"),
        ("b.ion --format ndjson", b"{}\n"),
    ];
    for (words, start) in cases {
        folder.run(&format!("convert in -o {words}")).bytes();
        assert!(folder.read(words.split(' ').next().unwrap()).starts_with(start), "{words}");
    }
    assert_eq!(zstd::decode_all(&folder.read("a.ion.zst")[..]).unwrap(), folder.read("a.ion"));
}

#[test]
fn sizes_take_units() {
    let folder = Folder::with(&[("in", &logs(200_000))]);
    let [bytes, units] = ["65536", "64KiB"].map(|size| folder.run(&format!("convert in --align {size}")).bytes());
    assert!(bytes == units && bytes[65_536..].starts_with(ION));
    assert!(folder.run("convert in --align 1MiB").bytes() == folder.run("convert in").bytes());
}

#[test]
fn a_failed_run_leaves_every_old_file_as_it_was() {
    let text = [&logs(9 << 20)[..], b"?\n?\n"].concat();
    let folder = Folder::with(&[("in", &text), ("out", b"old"), ("bad", b"old"), ("rest", b"old")]);
    for out in ["out", "new"] {
        let flags = "--recover --max-errors 1 --rejects bad --envelope rest";
        folder.run(&format!("convert in -o {out} {flags}")).expect(1, &["--max-errors"]);
        assert_eq!(folder.names(), ["bad", "in", "out", "rest"]);
        assert_eq!(["bad", "out", "rest"].map(|name| folder.read(name)), [b"old"; 3]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn rejects_that_cannot_be_kept_leave_the_old_output() {
    let folder = Folder::with(&[("in.ndjson", b"{}\n?\n"), ("out", b"old")]);
    folder.run("convert in.ndjson -o out --recover --rejects /dev/full").expect(1, &["No space"]);
    assert_eq!(folder.read("out"), b"old");
}

/// Workers fill a large file side by side, which they cannot do to a pipe.
#[test]
fn a_large_file_has_the_bytes_of_a_stream() {
    // The key at the end has Parquet read back the row groups before it.
    let text = [&logs(24 << 20)[..], b"{\"late\":1}\n"].concat();
    let folder = Folder::with(&[("in", &text)]);
    let parquet = cfg!(feature = "arrow").then_some("parquet --compression none --row-group-size 4MiB");
    for format in ["ion", "ion --align 4096", "ndjson"].into_iter().chain(parquet) {
        let streamed = folder.run(&format!("convert in --format {format}")).bytes();
        for threads in [1, 4] {
            let stats = folder.run(&format!("convert in -o out -j {threads} --stats --format {format}")).stats();
            assert!(stats["bytes_out"] == streamed.len() && folder.read("out") == streamed, "{format} on {threads}");
        }
    }
}

#[test]
fn a_killed_run_leaves_the_old_file() {
    let folder = Folder::with(&[("out.ion", b"old")]);
    let mut child = folder.start("convert -o out.ion -j 1");
    // The pipe takes all this only after the first windows have been written.
    child.stdin.as_mut().unwrap().write_all(&logs(14 << 20)).unwrap();
    child.kill().unwrap();
    assert!(!child.wait().unwrap().success());
    assert_eq!(folder.read("out.ion"), b"old");
}

#[test]
fn no_output_may_be_an_input() {
    let folder = Folder::with(&[("in", b"{}")]);
    std::fs::hard_link(folder.0.path().join("in"), folder.0.path().join("link")).unwrap();
    for flags in ["-o in", "-o ./in", "-o link", "--envelope in", "--recover --rejects in"] {
        folder.run(&format!("convert in {flags}")).expect(2, &["input"]);
        assert_eq!(folder.read("in"), b"{}");
    }
}

#[test]
fn no_output_replaces_another_or_a_file_of_settings() {
    let folder = Folder::with(&[("in", b"{}"), ("hints", b"{}")]);
    for words in ["convert in --hints hints -o ./hints", "validate in --recover --rejects ./side --envelope side"] {
        folder.run(words).expect(2, &["different files"]);
    }
    assert_eq!((folder.names().len(), folder.read("hints")), (2, b"{}".to_vec()));
}

#[test]
#[cfg(feature = "arrow")]
fn the_output_does_not_replace_the_schema() {
    let folder = Folder::with(&[("in", b"1"), ("avro", b"\"long\"")]);
    folder.run("convert in --schema avro --format arrow -o avro").expect(2, &["different files"]);
    assert_eq!(folder.read("avro"), b"\"long\"");
}

#[test]
fn a_dash_sends_a_side_file_to_standard_output() {
    let folder = Folder::with(&[("in", br#"{"n":1,"r":[]}"#)]);
    assert_eq!(folder.run("validate in --records r --envelope -").text(), "{\"n\":1}\n");
    assert_eq!(folder.names(), ["in"]);
}

#[test]
fn the_name_of_a_format_that_is_not_written_is_refused() {
    let folder = Folder::with(&[("in", b"{}")]);
    for name in ["a.csv", "a.TSV", "a.txt.gz", "a.avro", "a.orc/", "a.xlsx", "a.xml", "a.json.xz"] {
        folder.run(&format!("convert in -o {name}")).expect(2, &["does not write", "--format"]);
    }
    folder.run("convert in -o a.pq.gz").expect(2, &["--compression"]);
    assert_eq!(folder.names(), ["in"]);
}

#[test]
fn arrays_and_compressed_files_hold_every_record_whatever_the_threads() {
    let folder = Folder::with(&[("in", &logs(5 << 20)), ("empty", b"")]);
    for (input, name) in
        [("in", "json"), ("in", "json.zst"), ("in", "ndjson.gz"), ("empty", "json"), ("empty", "jsonl.gz")]
    {
        let lines = folder.run(&format!("convert {input} --format ndjson")).bytes();
        let stats = folder.run(&format!("convert {input} -o one.{name} -j 1 --stats")).stats();
        folder.run(&format!("convert {input} -o three.{name} -j 3")).bytes();
        folder.run(&format!("convert {input} -o parts.{name}/ --part-size 2MiB")).bytes();
        let file = folder.read(&format!("one.{name}"));
        assert!(!file.is_empty() && stats["bytes_out"] == file.len() && file == folder.read(&format!("three.{name}")));
        for out in ["one", "parts"] {
            assert!(
                folder.run(&format!("convert {out}.{name} --format ndjson")).expect(0, &[]).out == lines,
                "{out}.{name}"
            );
        }
    }
    assert_eq!(folder.read("one.json"), b"[]\n");
    assert_eq!(folder.pipe("convert --format json", b"1 [2]").text(), "[\n1,\n[2]\n]\n");
    folder.run("convert in -o a.ion.gz").bytes();
    folder.run("convert in -o a.ion").bytes();
    assert!(folder.run("cat a.ion.gz").bytes() == folder.run("cat a.ion").bytes());
}

#[test]
#[cfg(feature = "arrow")]
fn tables_go_by_their_other_names_and_arrow_can_be_a_stream() {
    let folder = Folder::with(&[("in", br#"{"a":1} {"a":2}"#), ("empty", b"")]);
    for (name, start) in [("a.PQ", "PAR1"), ("a.feather", "ARROW1")] {
        folder.run(&format!("convert in -o {name}")).bytes();
        assert!(folder.read(name).starts_with(start.as_bytes()), "{name}");
    }
    for (input, rows) in [("in", 2), ("empty", 0)] {
        folder.run(&format!("convert {input} -o a.arrows")).bytes();
        let stream = folder.run(&format!("convert {input} --format arrow-stream")).bytes();
        assert_eq!(stream, folder.read("a.arrows"));
        let batches = arrow_ipc::reader::StreamReader::try_new(&stream[..], None).unwrap();
        assert_eq!(batches.map(|batch| batch.unwrap().num_rows()).sum::<usize>(), rows);
    }
}

#[test]
fn missing_folders_are_made_only_for_a_whole_file_and_hide_no_clash() {
    let folder = Folder::with(&[("in", b"{}")]);
    folder.pipe("convert -o a/b/out.ion", b"?").expect(1, &[]);
    folder.run("convert in -o a/../in").expect(1, &["does not exist"]);
    folder.run("convert in -o a/b/out --envelope ./a/b/out").expect(2, &["different files"]);
    assert_eq!((folder.names(), folder.read("in")), (vec!["in".to_owned()], b"{}".to_vec()));
}

#[test]
fn a_side_file_is_not_left_where_it_would_be_read_as_a_part() {
    let folder = Folder::with(&[("in.ndjson", b"{}\n?\n")]);
    for flag in ["--rejects out/bad", "--rejects ./out/_SUCCESS", "--envelope out/below/rest"] {
        folder.run(&format!("convert in.ndjson -o out/ --recover {flag}")).expect(2, &["in the output folder"]);
    }
    assert_eq!(folder.names(), ["in.ndjson"]);
    folder.run("convert in.ndjson -o out/ --recover --rejects out/_bad").expect(0, &[]);
    assert_eq!(folder.run("cat out").out, b"{}\n");
}

#[test]
fn chunks_that_sneller_cannot_read_get_a_warning() {
    let folder = Folder::with(&[("in", b"{}")]);
    folder.run("convert in --dialect sneller --align 2MiB").expect(0, &["warning", "--align"]);
    folder.run("convert in --dialect sneller --align 1MiB").bytes();
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let folder = Folder::with(&[("in", &logs(9 << 20))]);
    let mut child = folder.start("convert in --format ndjson");
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let ended = child.wait_with_output().unwrap();
    assert_eq!((ended.status.code(), &ended.stderr[..]), (Some(0), &b""[..]));
}

#[test]
#[cfg(target_os = "linux")]
fn standard_output_can_be_named() {
    assert_eq!(Folder::with(&[]).pipe("convert -o /dev/stdout --format ndjson", b"[{}]").text(), "{}\n");
}
