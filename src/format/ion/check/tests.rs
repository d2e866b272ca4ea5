//! The checks must fail for output that is wrong in one place.

use super::*;
use crate::format::ion::binary::{self, SYSTEM_SYMBOLS};
use crate::format::ion::chunk::Metadata;
use crate::format::ion::{IonOptions, chunk};
use crate::sink::Output;
use crate::{Format, Tape};

const RECORD: &str =
    r#"{"i":7,"f":1.5,"s":"text","a":{"t":"2024-05-06T07:08:09.25+01:00","d":1.00000000000000000001},"l":[true,null]}"#;

fn chunk_of(json: &str, dialect: Dialect) -> Vec<u8> {
    let (mut file, format) = (Vec::new(), Format::Ion(IonOptions { align: 1024, dialect, zstd: false }));
    crate::convert(&json.as_bytes().to_vec(), Output::writer(&mut file), &format, &Default::default()).unwrap();
    file
}

/// Whether the Ion of `written`, with `extra` bytes after it, passes for `RECORD`.
fn passes_for_record(written: &str, extra: &[u8], dialect: Dialect) -> bool {
    let (tape, chunk) = (Tape::parse(RECORD.as_bytes()).unwrap(), chunk_of(written, dialect));
    let mut records = Records::new(&chunk, 1);
    let end = records.advance().flatten().unwrap().body.end;
    let (bytes, name) = ([&chunk[records.start..end], extra].concat(), |id| records.symbols.name(id as usize));
    same_record((tape.as_ref(), &tape.buffer.entries), usize::MAX, &bytes, &name, dialect)
}

#[test]
fn a_changed_value_key_or_count_is_caught() {
    let changes = [
        (":7", ":8"),
        (":7", ":\"7\""),
        ("1.5", "1.25"),
        ("text", "test"),
        ("09.25", "09.26"),
        ("+01:00", "+02:00"),
        ("1.000", "2.000"),
        ("1.000", "-1.000"),
        ("true", "false"),
        ("\"f\"", "\"g\""),
        ("\"t\"", "\"s\""),
        (",null", ""),
        (",null", ",null,null"),
        ("\"i\":7,", ""),
        ("]}", "],\"z\":0}"),
    ];
    for dialect in [Dialect::Standard, Dialect::Sneller] {
        assert!(passes_for_record(RECORD, &[], dialect));
        assert!(!passes_for_record(RECORD, &[0x0F], dialect));
        for (from, to) in changes {
            assert!(!passes_for_record(&RECORD.replace(from, to), &[], dialect), "{from} to {to} in {dialect:?}");
        }
    }
    for (from, to) in [(":7", ":7.0"), (".25+", ".250+"), ("07:08:09.25+01:00", "06:08:09.25Z"), ("001}", "002}")] {
        assert!(!passes_for_record(&RECORD.replace(from, to), &[], Dialect::Standard), "{from} to {to}");
    }
}

/// The chunk of `RECORD` with other metadata and symbols, under checksums that are right.
fn rewritten(change: impl FnOnce(&mut Metadata, &mut Vec<&[u8]>)) -> Vec<u8> {
    let chunk = chunk_of(RECORD, Dialect::Standard);
    let mut metadata = Extent::of(&chunk).unwrap().metadata(&chunk).unwrap();
    let mut records = Records::new(&chunk, 1);
    records.advance().unwrap();
    let (mut names, mut table) = (records.symbols.names()[SYSTEM_SYMBOLS.len()..].to_vec(), Vec::new());
    change(&mut metadata, &mut names);
    names.iter().for_each(|name| binary::push_value(code::STRING, name, &mut table));
    let write = |metadata: &Metadata| {
        let mut bytes = Vec::new();
        let body = metadata.write_head(table.len(), &mut bytes);
        ([&bytes, &table, &chunk[records.start..]].concat(), body)
    };
    let (draft, body) = write(&metadata);
    write(&Metadata { len: draft.len() as u64, checksum: crc32fast::hash(&draft[body..]), ..metadata }).0
}

fn with_ranges(keys: &[&str], change: impl FnOnce(&mut Ranges)) -> Vec<u8> {
    let path = chunk::encode_path(keys).unwrap();
    rewritten(|metadata, _| change(&mut metadata.index.iter_mut().find(|entry| entry.0 == path).unwrap().1))
}

#[test]
fn a_changed_count_table_or_index_range_is_caught() {
    assert!(is_sound_chunk(&rewritten(|_, _| {})));
    assert!(is_sound_chunk(&with_ranges(&["i"], |ranges| *ranges = Ranges::UNKNOWN)));
    let mut flipped = rewritten(|_, _| {});
    *flipped.last_mut().unwrap() = code::BOOL;
    let unsound = [
        flipped,
        rewritten(|metadata, _| metadata.records += 1),
        rewritten(|metadata, _| metadata.records -= 1),
        rewritten(|metadata, _| drop(metadata.index.pop())),
        rewritten(|_, names| names.truncate(names.len() - 1)),
        with_ranges(&["i"], |ranges| ranges.ints = [8, 9]),
        with_ranges(&["f"], |ranges| ranges.floats = [1.0, 1.5f64.next_down()]),
        with_ranges(&["a", "t"], |ranges| ranges.times = ranges.times.map(|time| time + 1)),
        with_ranges(&["a", "d"], |ranges| ranges.floats = [1.0; 2]),
    ];
    for (n, chunk) in unsound.iter().enumerate() {
        assert!(!is_sound_chunk(chunk), "change {n}");
    }
}
