//! Zip and tar archives, which are read like folders.

use std::io::Write;

use rawzip::CompressionMethod;
use tapemill::source::{ByteSource, Concat, Positioned, Reader};
use tapemill::{Options, Records, Recover};

use crate::decoding::{bzip2, xz};
use crate::support::{Scratch, assert_fails, gzip, ndjson, ndjson_with, rows};

type Members<'a> = [(&'a str, Vec<u8>)];

fn tar(members: &Members<'_>) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, content) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_entry_type(if name.ends_with('/') { tar::EntryType::Directory } else { tar::EntryType::Regular });
        archive.append_data(&mut header, name, &content[..]).unwrap();
    }
    archive.into_inner().unwrap()
}

fn zip_by(method: CompressionMethod, members: &Members<'_>) -> Vec<u8> {
    let mut archive = rawzip::ZipArchiveWriter::new(Vec::new());
    for (name, content) in members {
        if name.ends_with('/') {
            archive.new_dir(*name).create().unwrap();
            continue;
        }
        let (mut entry, config) = archive.new_file(*name).compression_method(method).start().unwrap();
        let mut checked = config.wrap(std::io::sink());
        checked.write_all(content).unwrap();
        let stored = match method {
            // Deflate64 differs only in long matches, and this has none.
            CompressionMethod::DEFLATE | CompressionMethod::DEFLATE64 => {
                let mut encoder = flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::fast());
                encoder.write_all(content).unwrap();
                encoder.finish().unwrap()
            }
            CompressionMethod::BZIP2 => bzip2(content),
            CompressionMethod::XZ => xz(content),
            CompressionMethod::ZSTD => zstd::encode_all(&content[..], 1).unwrap(),
            _ => content.clone(),
        };
        entry.write_all(&stored).unwrap();
        entry.finish(checked.finish().unwrap().1).unwrap();
    }
    archive.finish().unwrap()
}

fn zip(members: &Members<'_>) -> Vec<u8> {
    zip_by(CompressionMethod::DEFLATE, members)
}

fn named<'a>(name: &str, stored: &'a [u8]) -> impl ByteSource + use<'a> {
    Positioned::new(name, stored, stored.len() as u64)
}

#[test]
fn members_are_read_in_stored_order_however_the_archive_arrives() {
    let long = "folder/".repeat(30) + "z.json";
    let members = [
        ("z/", vec![]),
        ("z/b.json", rows(0..300).into()),
        ("__MACOSX/z/._b.json", b"?".to_vec()),
        ("empty.json", vec![]),
        ("a.json.gz", gzip(rows(300..400))),
        (&long, rows(400..401).into()),
        ("z/b.json", rows(401..402).into()),
        ("z/.hidden", b"?".to_vec()),
        ("inner.tar.xz", xz(tar(&[("c.zip", zip(&[("d.json", rows(402..500).into())]))]))),
    ];
    let scratch = Scratch::new();
    for stored in [zip(&members), gzip(zip(&members)), tar(&members), gzip(tar(&members)), bzip2(tar(&members))] {
        let file = scratch.write("archive", &stored);
        for (threads, records) in [(1, Records::Default), (4, Records::Auto)] {
            let source = Concat::default().then(&stored).then(Reader::new("stream", &stored[..])).then(&file);
            let options = Options { threads, records, ..Options::default() };
            assert!(ndjson_with(&source, &options).unwrap() == rows(0..500).repeat(3), "{:02x?}", &stored[..4]);
        }
        let warnings = tapemill::validate(&stored, &Options::default()).unwrap().warnings;
        assert_eq!(warnings, ["names skipped because they start with `.` or `_`: 2"]);
    }
}

#[test]
fn zip_members_may_have_any_usual_method() {
    use CompressionMethod as Method;
    let members = [("a.json", rows(0..50).into())];
    for method in [Method::STORE, Method::DEFLATE64, Method::BZIP2, Method::XZ, Method::ZSTD] {
        assert_eq!(ndjson(&zip_by(method, &members)).unwrap(), rows(0..50), "{method}");
    }
    assert_fails(ndjson(&zip_by(Method::PPMD, &members)), "a.json: this member is compressed by method");
}

#[test]
fn an_error_names_the_member_and_a_record_never_spans_two() {
    for pack in [tar, zip] {
        let stored = pack(&[("a.json", b"{}".to_vec()), ("d/b\n.json", b"{}\n?".to_vec())]);
        assert_fails(ndjson(&named("in", &stored)), "in/d/b\\n.json:2:1: ");
        assert_fails(ndjson(&pack(&[("a", b"{".to_vec()), ("b", b"}".to_vec())])), "/a:1:2: ");
        assert_fails(
            ndjson(&pack(&[("d/", vec![]), ("_a", vec![])])),
            "this archive has no file to read; names skipped",
        );
        assert_fails(ndjson(&(0..5).fold(b"{}".to_vec(), |inner, _| pack(&[("a", inner)]))), "nested more than 4");
    }
}

#[test]
fn an_archive_that_is_cut_short_or_damaged_is_an_error() {
    let members = [("a.json", rows(0..20).into()), ("b.json", rows(20..40).into())];
    let (tar, zip) = (tar(&members), zip_by(CompressionMethod::STORE, &members));
    for len in (265..tar.len() - 512).filter(|len| len % 64 == 0 || len % 7 == 0) {
        assert_fails(ndjson(&&tar[..len]), "the tar stream is cut short");
    }
    for len in (4..zip.len()).rev().step_by(3) {
        assert_fails(ndjson(&&zip[..len]), "the zip stream is cut short");
    }
    let changed = |stored: &[u8], from: &[u8]| {
        let mut stored = stored.to_vec();
        let at = memchr::memmem::find(&stored, from).unwrap();
        stored[at + from.len() - 1] ^= 1;
        stored
    };
    assert_fails(ndjson(&changed(&zip, b"\"n\":25")), "b.json: the zip stream is damaged");
    assert_fails(ndjson(&changed(&tar, b"b.json")), "the tar stream is damaged");
    let mut packed = gzip(&tar);
    *packed.last_mut().unwrap() ^= 1;
    assert_fails(ndjson(&packed), "the gzip stream is damaged");
    assert_fails(ndjson(&zip.repeat(2)), "the zip stream is damaged");
    assert_fails(ndjson(&[self::zip(&[("c", vec![b'1'])]), zip].concat()), "the zip stream is damaged");
    assert_eq!(ndjson(&tar.repeat(2)).unwrap(), rows(0..40).repeat(2));
    for name in ["a.zip", "a.tar", "a.bz2", "a.xz"] {
        assert_fails(ndjson(&named(name, b"")), "is cut short");
    }
}

#[test]
fn recovery_keeps_the_whole_records_of_a_cut_tar_and_reads_on() {
    let stored = tar(&[("a.json", b"1\n2\n".to_vec()), ("b.json", b"3\n45\n".to_vec())]);
    let options = Options { recover: Some(Recover { max_errors: Some(1), on_reject: None }), ..Options::default() };
    for (len, wanted) in
        [(600, "1\n2\n"), (1024, "1\n2\n"), (1100, "1\n2\n"), (1539, "1\n2\n3\n"), (2048, "1\n2\n3\n45\n")]
    {
        let source = Concat::default().then(&stored[..len]).then(b"9");
        assert_eq!(ndjson_with(&source, &options).unwrap(), format!("{wanted}9\n"), "{len}");
        assert!(tapemill::validate(&source, &options).unwrap().truncated, "{len}");
    }
}

#[test]
fn a_link_in_an_archive_is_not_followed() {
    let scratch = Scratch::new();
    let (mut archive, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_ustar());
    header.set_entry_type(tar::EntryType::Symlink);
    header.set_size(0);
    archive.append_link(&mut header, "link.json", scratch.write("outside.json", "1")).unwrap();
    let stored = [archive.into_inner().unwrap(), tar(&[("a.json", b"2".to_vec())])].concat();
    assert_eq!(ndjson(&stored).unwrap(), "2\n");
    let warnings = tapemill::validate(&stored, &Options::default()).unwrap().warnings;
    assert_eq!(warnings, ["links and devices skipped in archives: 1"]);
}

#[test]
fn an_archive_is_one_split_and_text_that_says_ustar_is_none() {
    let stored = tar(&[("a.json", rows(0..300).into())]);
    assert_eq!(tapemill::splits(&named("a.ndjson", &stored), 1000, &Options::default()).unwrap().len(), 1);
    let text = format!("\"{}ustar  00\"\n", "m".repeat(256));
    assert_eq!(ndjson(&text.as_bytes()).unwrap(), text);
}
