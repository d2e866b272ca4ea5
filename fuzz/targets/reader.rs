//! The Ion and index reader on damaged files. An input is JSON, a zero byte, and edits to the Ion that the JSON gives.
//! Without JSON, the edits write a file from nothing.
#![no_main]

use memchr::memmem;
use tapemill::ion::{self, CatOptions, Detail, Dialect, IonOptions};
use tapemill::sink::Output;
use tapemill::{Backend, Format, Options, Rules, Tape};
use tapemill_fuzz::Choices;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((mut choices, input)) = Choices::split(input) else { return };
    let (json, edits) = input.split_at(memchr::memchr(0, input).unwrap_or(input.len()));
    let repairs = choices.flag();
    let dialect = choices.among([Dialect::Standard, Dialect::Sneller]);
    let zstd = choices.flag();
    let format = Format::Ion(IonOptions { align: 1024, dialect, zstd });
    let filter = choices.among([None, Some("n > 2"), Some("a.b = 1.5"), Some("t <= 2024-03-01T00:00:00Z")]);
    let options = CatOptions {
        filters: filter.iter().map(|text| text.parse().unwrap()).collect(),
        threads: 1,
        ..CatOptions::default()
    };
    let cat = |file: &[u8]| {
        let mut lines = Vec::new();
        ion::cat(&file, Output::writer(&mut lines), &options).map(|_| lines)
    };

    let (json, mut file) = (json.repeat(choices.among([1, 20])), Vec::new());
    if !json.is_empty() && tapemill::convert(&json, Output::writer(&mut file), &format, &Options::default()).is_err() {
        return;
    }
    let sound = (!json.is_empty()).then(|| cat(&file).expect("tapemill reads what it wrote"));
    if repairs && !zstd {
        let mut repaired = file.clone();
        repair_checksums(&mut repaired);
        assert!(repaired == file, "repair_chunk no longer follows the format");
    }
    edit(&mut file, edits.get(1..).unwrap_or_default());
    if repairs {
        repair_checksums(&mut file);
    }

    if let Ok(lines) = cat(&file) {
        assert_is_json(&lines);
        assert!(repairs || sound.is_none_or(|sound| sound == lines), "damage changed the records and was not noticed");
    }
    for detail in [Detail::Summary, Detail::Chunks, Detail::Json] {
        let mut text = Vec::new();
        if ion::describe(&file, Output::writer(&mut text), detail).is_ok() && detail == Detail::Json {
            assert_is_json(&text);
        }
    }
});

fn assert_is_json(text: &[u8]) {
    let rules = Rules { allow_nan: true, max_depth: usize::MAX, ..Rules::default() };
    let tape = Tape::parse_with(text, Backend::Scalar, rules);
    assert!(matches!(tape, Ok(_) | Err(tapemill::Error::Limit(_))), "{:?}", tape.err());
}

/// An edit is a position in two bytes, then an action and a count in one, then that many bytes.
fn edit(file: &mut Vec<u8>, mut edits: &[u8]) {
    while let Some((&[low, high, action], rest)) = edits.split_first_chunk() {
        let at = usize::from(u16::from_le_bytes([low, high])) % (file.len() + 1);
        let bytes;
        (bytes, edits) = rest.split_at(rest.len().min(usize::from(action & 31)));
        let end = file.len().min(at + bytes.len());
        match action >> 5 {
            0..=4 => drop(file.splice(at..end, bytes.iter().copied())),
            5 => drop(file.splice(at..at, bytes.iter().copied())),
            6 => drop(file.drain(at..end)),
            _ => file.truncate(at),
        }
    }
}

/// Gives every chunk that can still be made out the checksums of its present bytes, as `docs/ion-format.md` lays out.
fn repair_checksums(file: &mut [u8]) {
    for magic in memmem::rfind_iter(file, b"TPML").collect::<Vec<_>>() {
        repair_chunk(file, magic);
    }
}

fn repair_chunk(file: &mut [u8], magic: usize) -> Option<()> {
    const LONG_BLOB: u8 = 0xAE;
    let start = memmem::rfind(&file[..magic], b"\xE0\x01\x00\xEA").filter(|start| magic - start < 32)?;
    let blob_len = match *file[..magic].last_chunk()? {
        [LONG_BLOB, low] => usize::from(low & 0x7F),
        [high, low] => usize::from(high) << 7 | usize::from(low & 0x7F),
    };
    let head_end = Some(magic + blob_len).filter(|&end| blob_len >= 38 && end <= file.len())?;
    let len = u64::from_le_bytes(*file[magic + 14..].first_chunk()?);
    let body = crc32fast::hash(file.get(head_end..start.saturating_add(len as usize)).unwrap_or_default());
    file[magic + 30..][..4].copy_from_slice(&body.to_le_bytes());
    let head = crc32fast::hash(&file[start..head_end - 4]);
    file[head_end - 4..head_end].copy_from_slice(&head.to_le_bytes());
    Some(())
}
