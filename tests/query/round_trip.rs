//! What `convert` stores, `cat` gives back.

use std::io::{self, Read, Write};

use tapemill::ion::{self, CatOptions, IonOptions};
use tapemill::sink::Output;
use tapemill::source::{Concat, Credentials, Location, Reader};

use crate::{cat, chunks, events, store, try_cat, try_store};

fn printed(json: &str) -> String {
    cat(&store(json, 1 << 20), &[]).0
}

#[test]
fn values_keep_their_text() {
    let lines = r#"null
true
[false,[],{},[[{}],1]]
{"":0,"$0":-1,"name":255,"name":-256,"$ion_symbol_table":{"symbols":["x"]},"a\"\\\n":"\u0000\u001f\t\"\\/é🎉"}
[9223372036854775807,-9223372036854775808,9223372036854775808,-9223372036854775809,340282366920938463463374607431768211456]
[1.0,-0.0,0.1,123456.789,NaN,Infinity,-Infinity]
[3.14159265358979323846,-0.000123456789012345678900,1e400,-1.50e-400,1.2345678901234567890e19,1e9223372036854775807]
["0001-01-01T00:00:00Z","9999-12-31T23:59:59.999999999Z","2024-02-29T23:30:00.000-05:30","2024-01-01T00:00:00.5+14:00"]
["2024-01-01T00:00:00-00:00","2023-02-31T00:00:00Z","0001-01-01T00:00:00+01:00","2024-01-01T00:00:00.128Z"]
"#;
    assert_eq!(printed(lines), lines);
}

#[test]
fn other_spellings_keep_their_value() {
    let json =
        r#"[1e3,-0,"\u00e9\/","2024-01-01T00:00:00+00:00",123456789012345678901e0,0.00000001234567890123456789]"#;
    let want = r#"[1000.0,-0.0,"é/","2024-01-01T00:00:00Z",1.23456789012345678901e20,1.234567890123456789e-8]"#;
    assert_eq!(printed(json).trim_end(), want);
}

#[test]
fn printed_numbers_are_stored_as_the_same_bytes() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut number = || {
        let digits: String = (0..random.usize(..60)).map(|_| random.digit(10)).collect();
        match random.u8(..4) {
            0 => format!("{:e}\n", f64::from_bits(random.u64(..) & !(1 << 52))),
            1 => format!("-7{digits}\n"),
            2 => format!("0.{digits}1\n"),
            _ => format!("-4.{digits}0e{}\n", random.i32(-400..400) / random.i32(1..20)),
        }
    };
    let file = store(&(0..5000).map(|_| number()).collect::<String>(), 1 << 20);
    assert!(store(&cat(&file, &[]).0, 1 << 20) == file);
}

#[test]
fn strings_and_keys_have_escapes_anywhere() {
    let mut lines = String::new();
    for (len, special) in (0..200).zip(["\"", "\\", "\n", "\u{1}", "é", ""].into_iter().cycle()) {
        for at in [0, len / 2, len] {
            let text = format!("{}{special}{}", "x".repeat(at), "y".repeat(len - at));
            lines += &format!("{}\n", serde_json::json!({ &text: text }));
        }
    }
    assert_eq!(printed(&lines), lines);
}

#[test]
fn nesting_has_no_limit() {
    let line = format!("{}1{}\n", "{\"a\":[".repeat(100_000), "]}".repeat(100_000));
    assert!(printed(&line) == line);
}

#[test]
fn threads_compression_and_streams_give_the_same_lines() {
    let lines = events(30_000);
    for (align, zstd) in [(1024, false), (1 << 20, false), (5000, true)] {
        let file = try_store(&lines, IonOptions { align, zstd, ..IonOptions::default() }, "{}").unwrap();
        for threads in [1, 4] {
            assert!(try_cat(&file, &[], threads).0 == lines);
            let (text, report) = try_cat(&Reader::new("pipe", Trickle(&file)), &["n >= 29998"], threads);
            assert_eq!((text.lines().count(), report.unwrap().chunks_total), (2, chunks(&file).unwrap().len() as u64));
        }
    }
}

/// Gives short reads, as a pipe does.
struct Trickle<'a>(&'a [u8]);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = buffer.len().min(1 + self.0.len() % 777);
        self.0.read(&mut buffer[..len])
    }
}

#[test]
fn files_are_printed_in_order() {
    let files: Concat<'_> = ["{\"a\":1}", "", "{\"b\":2}"].map(|json| store(json, 1024)).into_iter().collect();
    let (text, report) = cat(&files, &[]);
    assert_eq!((&*text, report.records, report.chunks_total), ("{\"a\":1}\n{\"b\":2}\n", 2, 3));
}

#[test]
fn a_folder_must_have_all_its_parts() {
    let (lines, folder) = (events(3000), tempfile::tempdir().unwrap());
    let parts = folder.path().join("parts");
    let output = Output::parts(&parts, 32 << 10, "ion", &Credentials::default()).unwrap();
    let format = tapemill::Format::Ion(IonOptions { align: 4096, ..IonOptions::default() });
    tapemill::convert(&lines.as_bytes().to_vec(), output, &format, &Default::default()).unwrap();
    assert!(cat(&parts, &[]).0 == lines);
    let mut names: Vec<_> = parts.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    names.sort();
    std::fs::remove_file(names.last().unwrap()).unwrap();
    assert!(try_cat(&parts, &[], 1).1.unwrap_err().to_string().contains("missing"));
}

/// Notes the largest write and counts the bytes, and fails after `room` of them.
struct Meter {
    largest: usize,
    room: usize,
}

impl Write for Meter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.largest = self.largest.max(bytes.len());
        self.room = self.room.checked_sub(bytes.len()).ok_or_else(|| io::Error::other("the disk is full"))?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn long_keys_do_not_pile_up_as_text() {
    let object = format!("{{\"{}\":0}}", "k".repeat(10_000));
    let lines = format!("{object}\n").repeat(4000);
    let mut meter = Meter { largest: 0, room: lines.len() };
    ion::cat(&store(&lines, 1 << 20), Output::writer(&mut meter), &CatOptions::default()).unwrap();
    assert_eq!(meter.room, 0);
    assert!(meter.largest < 9 << 20, "{}", meter.largest);
}

#[test]
fn large_chunks_of_a_mapped_file_are_read_in_place() {
    let (lines, file) = (events(60_000), tempfile::NamedTempFile::new().unwrap());
    let stored = store(&lines, 1 << 20);
    let run = |bytes: &[u8], tests: &[&str]| {
        std::fs::write(&file, bytes).unwrap();
        // SAFETY: nothing changes the file while it is read.
        try_cat(&unsafe { Location::new(file.path()).mapped() }, tests, 2)
    };
    assert!(run(&stored, &[]).0 == lines);
    let (text, report) = run(&stored, &["n = 30000"]);
    assert_eq!((text.trim_end(), report.unwrap().chunks_read), (lines.lines().nth(30_000).unwrap(), 1));
    for tests in [&[][..], &["n >= 0"]] {
        assert!(run(&stored[..3 << 19], tests).1.unwrap_err().to_string().contains("cut short"));
    }
}

#[test]
fn a_failed_write_stops_all_threads() {
    let (file, options) = (store(&events(40_000), 4096), CatOptions { threads: 4, ..CatOptions::default() });
    let error = ion::cat(&file, Output::writer(Meter { largest: 0, room: 1 << 20 }), &options).unwrap_err();
    assert!(error.to_string().contains("the disk is full"), "{error}");
}

/// `golden.ion` is `golden.ndjson` with `--align 1KiB` in format version 1. It is never written again.
#[test]
fn a_file_of_format_version_one_still_opens() {
    let (file, lines) = (include_bytes!("golden.ion").to_vec(), include_str!("golden.ndjson"));
    assert_eq!(cat(&file, &[]).0, lines);
    for test in ["n = 31", "at = 2030-01-01T00:31:00.25Z", "a.b.c = -15.5"] {
        let (text, report) = cat(&file, &[test]);
        assert_eq!((text.trim_end(), report.chunks_read), (lines.lines().nth(31).unwrap(), 1));
        assert!(report.chunks_total > 2);
    }
}
