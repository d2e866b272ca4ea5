//! Files that are not whole, or not ours, are refused with the reason.

use tapemill::Error;
use tapemill::ion::IonOptions;
use tapemill::source::Reader;

use crate::{chunks, events, store, try_cat, try_store};

const ALIGN: usize = 1024;

/// Checks that a scan, a query, a pipe and `inspect` all refuse `file` for `reason`.
#[track_caller]
fn assert_refused(file: &[u8], reason: &str) {
    let (pipe, file) = (Reader::new("pipe", file), file.to_vec());
    let scans = [try_cat(&file, &[], 2), try_cat(&file, &["n >= 0"], 1), try_cat(&pipe, &["n >= 0"], 1)];
    for error in scans.into_iter().map(|(_, report)| report.unwrap_err()).chain([chunks(&file).unwrap_err()]) {
        assert!(matches!(&error, Error::BadFile { cause, .. } if cause.contains(reason)), "{error}");
    }
}

/// Where the magic number of the chunk starts, and where its metadata ends.
fn metadata(chunk: &[u8]) -> (usize, usize) {
    let magic = chunk.windows(4).position(|window| window == b"TPML").unwrap();
    let header = chunk[..magic].windows(2).position(|pair| pair == [0x84, 0xAE]).unwrap() + 2;
    (magic, magic + chunk[header..magic].iter().fold(0, |len, byte| len << 7 | usize::from(byte & 0x7F)))
}

/// Makes both checksums of a changed chunk right again.
fn reseal(chunk: &mut [u8], (magic, end): (usize, usize)) {
    let body = crc32fast::hash(&chunk[end..]);
    chunk[magic + 30..magic + 34].copy_from_slice(&body.to_le_bytes());
    let head = crc32fast::hash(&chunk[..end - 4]);
    chunk[end - 4..end].copy_from_slice(&head.to_le_bytes());
}

#[test]
fn a_cut_anywhere_is_noticed() {
    let file = store(&events(60), ALIGN);
    assert!(file.len() > 2 * ALIGN);
    for len in 0..file.len() {
        assert_refused(&file[..len], "cut short");
        assert!(try_cat(&file[..len].to_vec(), &["n < 0"], 1).1.is_err(), "a query that reads no chunk, at {len}");
    }
}

#[test]
fn any_changed_byte_is_noticed() {
    let file = store(&events(60), ALIGN);
    for at in 0..file.len() {
        let mut changed = file.clone();
        changed[at] ^= 1 << (at % 8);
        assert_refused(
            &changed,
            if at < 32 {
                ""
            } else if at % ALIGN < 32 {
                "chunk"
            } else {
                "damaged"
            },
        );
    }
}

#[test]
fn chunks_must_be_all_there_and_in_order() {
    let file = store(&events(200), ALIGN);
    let pieces: Vec<_> = file.chunks(ALIGN).collect();
    assert_refused(&pieces[1..].concat(), "missing");
    assert_refused(&[&pieces[..2], &pieces[3..]].concat().concat(), "missing");
    assert_refused(&[&pieces[..3], &pieces[2..]].concat().concat(), "repeated");
    assert_refused(&[&file[..], &[0]].concat(), "bytes after the last chunk");
    assert_refused(&file.repeat(2), "bytes after the last chunk");
}

#[test]
fn other_files_are_named_for_what_they_are() {
    assert_refused(b"{\"n\":1}\n", "not binary Ion");
    assert_refused(b"\xE0\x01\x00\xEA\x21\x07", "another program");
    let foreign = ion_rs::Element::read_one("{name: 1, a_longer_field_name: [2]}").unwrap();
    assert_refused(&foreign.encode_as(ion_rs::v1_0::Binary).unwrap(), "another program");

    let mut file = store(&events(1), ALIGN);
    let place = metadata(&file);
    file[place.0 + 4] = 2;
    reseal(&mut file, place);
    assert_refused(&file, "format version 2");
}

#[test]
fn a_cut_in_compressed_data_is_noticed() {
    let file = try_store(&events(60), IonOptions { align: ALIGN, zstd: true, ..IonOptions::default() }, "{}").unwrap();
    for len in 4..file.len() {
        let error = try_cat(&file[..len].to_vec(), &["n < 0"], 1).1.unwrap_err();
        assert!(error.to_string().contains("cut short"), "{error}");
    }
}

#[test]
fn the_records_before_the_damage_are_printed_with_any_threads() {
    let lines = events(40_000);
    let mut file = store(&lines, 4096);
    let sound: u64 = chunks(&file).unwrap()[..300].iter().map(|chunk| chunk.records).sum();
    file[300 * 4096 + 2000] ^= 1;
    file[370 * 4096] ^= 1;
    for threads in [1, 5] {
        let (text, report) = try_cat(&file, &[], threads);
        assert!(report.unwrap_err().to_string().contains("chunk 300 at byte 1228800"));
        assert!(lines.starts_with(&text) && text.lines().count() as u64 == sound);
    }
}

#[test]
fn lengths_and_counts_are_not_believed() {
    let file = store(&events(3), ALIGN);
    let place = metadata(&file);
    let forged = |field: usize, value: u64| {
        let mut file = file.clone();
        file[place.0 + field..][..8].copy_from_slice(&value.to_le_bytes());
        reseal(&mut file, place);
        file
    };
    for len in [1 << 40, u64::MAX] {
        assert_refused(&forged(14, len), "cut short");
    }
    assert_refused(&forged(14, 0), "damaged");
    assert_refused(&forged(22, u64::MAX), "damaged");
    for records in [2, 4] {
        assert!(try_cat(&forged(22, records), &[], 1).1.unwrap_err().to_string().contains("damaged"));
    }
}

#[test]
fn damage_under_valid_checksums_gives_json_or_an_error() {
    let json = events(2) + r#"{"n":[1e400,-18446744073709551617,"2024-01-01T00:00:00.25+05:30",{"é\n":{}}]}"#;
    let file = store(&json, ALIGN);
    let (place, mut random) = (metadata(&file), fastrand::Rng::with_seed(2));
    let mut refused = 0;
    for _ in 0..20_000 {
        let mut changed = file.clone();
        for _ in 0..random.usize(1..4) {
            let any = random.u8(..);
            changed[random.usize(place.0 + 4..file.len())] = random.choice([any, any, 0, 0x7F, 0x8E, 0xFF]).unwrap();
        }
        reseal(&mut changed, place);
        let (text, report) = try_cat(&changed, &[], 1);
        let rules = tapemill::Rules { allow_nan: true, ..Default::default() };
        let tape = tapemill::Tape::parse_with(text.as_bytes(), tapemill::Backend::Scalar, rules).unwrap();
        assert_eq!(tape.values().count(), text.lines().count());
        refused += usize::from(report.is_err());
        let _ = try_cat(&changed, &["a.half > 0", "t > 2000-01-01T00:00:00Z"], 1);
        let _ = tapemill::ion::describe(&changed, tapemill::sink::Output::writer(Vec::new()), Default::default());
    }
    assert!((5000..19_000).contains(&refused), "{refused}");
}
