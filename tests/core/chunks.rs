//! The rules for laying records out in chunks, checked on the bytes.

use tapemill::ion::{self, ChunkInfo, Dialect, IonOptions};
use tapemill::source::ByteSource;
use tapemill::{Error, Format, Options, Verify};

use crate::awkward::{pick, seeded};
use crate::generator::{Kind, Layout};
use crate::run::{Route, aligned, cat, convert};

const VERSION_MARKER: [u8; 4] = [0xE0, 0x01, 0x00, 0xEA];
const PAD: u8 = 0x0;
const ANNOTATED: u8 = 0xE;

fn inspect(file: &[u8]) -> Vec<ChunkInfo> {
    ion::inspect(&file.validate().unwrap().inputs[0]).unwrap().map(Result::unwrap).collect()
}

/// The type code, start and end of each top-level value, which must fill `bytes` exactly.
fn top_level(bytes: &[u8]) -> Vec<(u8, usize, usize)> {
    let (mut values, mut at) = (Vec::new(), 0);
    while at < bytes.len() {
        let (start, code, mut len) = (at, bytes[at] >> 4, usize::from(bytes[at] & 15));
        at += 1;
        if bytes[start..].starts_with(&VERSION_MARKER) {
            len = 3;
        } else if len == 15 || code == 1 {
            len = 0;
        } else if len == 14 || bytes[start] == 0xD1 {
            let size = 1 + bytes[at..].iter().position(|byte| byte & 0x80 != 0).unwrap();
            len = bytes[at..at + size].iter().fold(0, |len, byte| len << 7 | usize::from(byte & 0x7F));
            at += size;
        }
        at += len;
        values.push((code, start, at));
    }
    assert_eq!(at, bytes.len(), "a value crosses the chunk's end");
    values
}

fn check_layout(file: &[u8], align: usize, pads_last: bool) {
    let (chunks, mut offset) = (inspect(file), 0);
    for (ordinal, info) in chunks.iter().enumerate() {
        assert_eq!((info.ordinal, info.offset, offset % align), (ordinal as u64, offset as u64, 0));
        let chunk = &file[offset..offset + info.len as usize];
        assert!(chunk.starts_with(&VERSION_MARKER));
        let values = top_level(chunk);
        let records = values.iter().filter(|value| ![PAD, ANNOTATED].contains(&value.0)).count();
        assert_eq!(records as u64, info.records);
        assert!(chunk.len() <= align || records == 1, "{records} records share a chunk of several units");
        assert!(records > 0 || chunks.len() == 1, "chunk {ordinal} is empty");
        assert!(values.iter().all(|value| value.0 != PAD), "ion-js reads a NOP pad as a null");
        let is_padded = records > 0 && values.last().is_some_and(|value| value.0 == ANNOTATED);
        assert!(!is_padded || pads_last || ordinal + 1 < chunks.len(), "the last chunk is padded");
        offset += chunk.len();
    }
    assert_eq!(offset, file.len());
    assert!(!pads_last || offset % align == 0);
}

#[test]
fn records_of_any_size_at_any_alignment() {
    for mut rng in seeded(300) {
        let any = rng.usize(1024..20_000);
        let align = pick(&mut rng, &[1024, 1025, 4096, 8191, 8192, 8193, 65_536, any]);
        let (sizes, keys) = ([1, 200, align / 8, align / 2, align, 3 * align], pick(&mut rng, &[1, 20, 100_000]));
        let largest = rng.usize(1..=sizes.len());
        let record = |n| {
            let most = pick(&mut rng, &sizes[..largest]);
            format!("{{\"k{}\":{n},\"s\":\"{}\"}}\n", rng.usize(..keys), "x".repeat(rng.usize(..most)))
        };
        let text: String = (0..60).map(record).collect();
        let file = convert(&text.as_bytes(), &Format::Ion(aligned(align)), &Options::default());
        check_layout(&file, align, false);
        assert!(cat(&file) == text);
        let route = Route { window: rng.usize(500..50_000), ..Route::random(&mut rng) };
        let (padded, _) = route.split(&[text.as_bytes()], aligned(align), &Options::default()).unwrap();
        check_layout(&padded, align, true);
        assert!(cat(&padded) == text, "{route:?}");
    }
}

#[test]
fn a_record_may_leave_any_number_of_bytes_in_its_chunk() {
    let options = Options { verify: Verify::Full, ..Options::default() };
    for len in (800..1100).chain(1900..2100) {
        let text = format!("{{\"n\":1}}\n{{\"n\":2,\"s\":\"{}\"}}\n{{\"n\":3}}\n", "x".repeat(len));
        let file = convert(&text.as_bytes(), &Format::Ion(aligned(1024)), &options);
        check_layout(&file, 1024, false);
        assert_eq!(cat(&file), text);
    }
}

#[test]
fn the_sneller_dialect_has_nop_pads_that_cross_no_multiple_of_8_kib() {
    let text = format!("{{\"s\":\"{}\"}}\n", "x".repeat(11_000)).repeat(5);
    let format = Format::Ion(IonOptions { dialect: Dialect::Sneller, ..aligned(20_000) });
    let values = top_level(&convert(&text.as_bytes(), &format, &Options::default()));
    let pads: Vec<_> = values.iter().filter(|value| value.0 == PAD).collect();
    assert!(pads.len() >= 5 && pads.iter().all(|(_, start, end)| start / 8192 == (end - 1) / 8192), "{pads:?}");
}

#[test]
fn an_integer_beyond_int64_never_has_eight_bytes() {
    let cases: [(&str, &[u8]); 4] = [
        ("9223372036854775807", b"\x28\x7F\xFF\xFF\xFF\xFF\xFF\xFF\xFF"),
        ("9223372036854775808", b"\x29\0\x80\0\0\0\0\0\0\0"),
        ("-18446744073709551615", b"\x39\0\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF"),
        ("18446744073709551616", b"\x29\x01\0\0\0\0\0\0\0\0"),
    ];
    for (text, encoded) in cases {
        let file = convert(&text.as_bytes(), &Format::default(), &Options::default());
        assert!(file.ends_with(encoded), "{text}: {file:02X?}");
        assert_eq!(cat(&file).trim_end(), text);
    }
}

#[test]
fn empty_input_gives_one_chunk_without_records() {
    for text in ["", " \n", "[]"] {
        let file = convert(&text.as_bytes(), &Format::default(), &Options::default());
        check_layout(&file, 1 << 20, false);
        assert_eq!(cat(&file), "");
    }
}

#[test]
fn small_inputs_share_a_chunk() {
    let inputs = vec![&b"{\"a\":1}"[..]; 5000];
    let file = convert(&Route::PLAIN.source(&inputs), &Format::default(), &Options::default());
    assert_eq!(inspect(&file).iter().map(|chunk| chunk.records).collect::<Vec<_>>(), [5000]);
}

#[test]
fn padding_tables_and_index_take_at_most_three_percent() {
    let flags: Vec<_> = (0..500).map(|n| format!(r#""has_answered_question_{n}":true"#)).collect();
    let wide = ("wide", format!("{{{}}}\n", flags.join(",")).repeat(2500).into_bytes());
    let generated = |name| (name, Kind::named(name).unwrap().generate(10 << 20, 5, Layout::LINES));
    for (name, text) in ["logs", "events", "prose", "tiny"].into_iter().map(generated).chain([wide]) {
        let file = convert(&text, &Format::default(), &Options::default());
        check_layout(&file, 1 << 20, false);
        let overhead = top_level(&file).into_iter().filter(|value| [PAD, ANNOTATED].contains(&value.0));
        let overhead: usize = overhead.map(|(_, start, end)| end - start).sum();
        assert!(overhead * 100 <= file.len() * 3, "{name}: {overhead} of {}", file.len());
    }
}

#[test]
fn an_alignment_out_of_range_is_a_usage_error() {
    for align in [0, 1, 1023, usize::MAX] {
        assert!(matches!(Route::PLAIN.split(&[b"{}"], aligned(align), &Options::default()), Err(Error::Usage(_))));
    }
}
