//! Compression, encodings and streams.

use std::io::{self, Read, Write};

use tapemill::source::{Concat, Positioned, Reader};
use tapemill::{Options, Records, Rules};

use crate::support::{assert_fails, gzip, ndjson, ndjson_with, rows};

/// Gives a few bytes at a time, and is sometimes interrupted.
struct Trickle<'a>(&'a [u8], fastrand::Rng);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.1.usize(..8) {
            0 => Err(io::ErrorKind::Interrupted.into()),
            len => (&mut self.0).take(len as u64).read(buffer),
        }
    }
}

fn utf16(units: impl Iterator<Item = u16>, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    [0xFEFF].into_iter().chain(units).flat_map(order).collect()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.include_checksum(true).unwrap();
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn bzip2(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn xz(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(0)).unwrap();
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_wrapping_gives_the_same_records_however_it_arrives() {
    let text = rows(0..300);
    let encodings = [
        text.clone().into_bytes(),
        format!("\u{feff}{text}").into_bytes(),
        utf16(text.encode_utf16(), u16::to_le_bytes),
        utf16(text.encode_utf16(), u16::to_be_bytes),
    ];
    for (n, plain) in encodings.iter().enumerate() {
        // The first member or frame ends inside the byte-order mark.
        let (a, b) = plain.split_at(1);
        let skippable = vec![0x50, 0x2A, 0x4D, 0x18, 1, 0, 0, 0, 7];
        for stored in [
            plain.clone(),
            [gzip(a), gzip(""), gzip(b)].concat(),
            [skippable, zstd(a), zstd(b)].concat(),
            [bzip2(a), bzip2(b)].concat(),
            [xz(a), xz(b)].concat(),
        ] {
            let source = Concat::default()
                .then(&stored)
                .then(Reader::new("trickle", Trickle(&stored, fastrand::Rng::with_seed(n as u64))))
                .then(Positioned::new("positioned", &stored[..], stored.len() as u64));
            assert!(ndjson(&source).unwrap() == text.repeat(3), "encoding {n}, starting {:02x?}", &stored[..4]);
        }
    }
}

#[test]
fn zstd_may_have_the_longest_window() {
    // A frame with a window of 2 GiB and one raw block.
    let frame = [&[0x28, 0xB5, 0x2F, 0xFD, 0, 21 << 3, 2 << 3 | 1, 0, 0][..], b"{}"].concat();
    assert_eq!(ndjson(&frame).unwrap(), "{}\n");
}

#[test]
fn a_compressed_stream_that_is_cut_or_damaged_is_an_error() {
    let text = rows(0..20);
    for (format, stored) in
        [("gzip", gzip(&text)), ("zstd", zstd(text.as_bytes())), ("bzip2", bzip2(&text)), ("xz", xz(&text))]
    {
        for len in 4..stored.len() {
            assert_fails(ndjson(&&stored[..len]), &format!("the {format} stream is cut short"));
        }
        let mut damaged = stored.clone();
        damaged[stored.len() - 2] ^= 1;
        assert_fails(ndjson(&Concat::default().then(&stored).then(&damaged)), "stream is damaged");
        assert_fails(ndjson(&[&stored[..], b"{\"appended\":true}\n"].concat()), format);
    }
}

#[test]
fn recovery_keeps_nearly_all_that_stands_before_the_cut_in_an_xz_stream() {
    let (text, options) = (rows(0..3000), Options { recover: Some(Default::default()), ..Options::default() });
    let stored = xz(&text);
    for len in (stored.len() / 2..stored.len()).step_by(97) {
        let kept = ndjson_with(&&stored[..len], &options).unwrap();
        assert!(text.starts_with(&kept) && kept.len() > text.len() / 4, "{len} gave {}", kept.len());
    }
}

#[test]
fn other_wrappings_are_named() {
    assert_fails(ndjson(b"\x04\x22\x4D\x18"), "LZ4");
    assert_fails(ndjson(b"PAR1"), "Parquet");
    assert_fails(ndjson(b"\xFF\xFE\0\0{\0\0\0}\0\0\0"), "UTF-32");
    assert_fails(ndjson(&gzip(gzip("{}"))), "compressed twice");
}

#[test]
fn invalid_utf16_is_refused_at_its_place_or_replaced_on_request() {
    let replacing = Options { rules: Rules { replace_invalid: true, ..Rules::default() }, ..Options::default() };
    for (padding, surrogate) in (0..70).flat_map(|padding| [(padding, 0xD800), (padding, 0xDC00)]) {
        let start = format!("{{}}\n\"{}", "x".repeat(padding));
        let stored = utf16(start.encode_utf16().chain([surrogate]).chain("🎉\"".encode_utf16()), u16::to_le_bytes);
        assert_fails(ndjson(&stored), &format!(":2:{}: ", padding + 2));
        assert_eq!(ndjson_with(&stored, &replacing).unwrap(), format!("{start}\u{fffd}🎉\"\n"));
    }
    assert_fails(ndjson(b"\xFF\xFE1\x002"), ":1:2: ");
}

#[test]
fn inputs_read_ahead_keep_their_order_and_their_faults() {
    let mut stored: Vec<_> = (0..500).map(|n| gzip(rows(n * 7..n * 7 + 7))).collect();
    // This one is too large to be held, and goes on as a stream.
    let spaces = gzip(" ".repeat(1 << 20)).repeat(30);
    stored[100] = [spaces, stored[100].clone()].concat();
    for threads in [1, 4] {
        let options = Options { threads, ..Options::default() };
        assert!(ndjson_with(&stored.iter().collect::<Concat<'_>>(), &options).unwrap() == rows(0..3500));
    }
    stored[200] = gzip("{}\n{]\n");
    stored[201].truncate(20);
    assert_fails(ndjson(&stored.iter().collect::<Concat<'_>>()), ":2:2: ");
}

#[test]
fn a_stream_serves_two_passes_of_one_job_but_no_second_job() {
    let lines = rows(0..150_000);
    let document = gzip(format!("{{\"items\":[{}]}}", lines.trim_end().replace('\n', ",")));
    let source = Reader::new("stream", &document[..]);
    let options = Options { records: Records::Auto, ..Options::default() };
    assert!(ndjson_with(&source, &options).unwrap() == lines);
    let source = Reader::new("stream", &b"{}"[..]);
    assert_eq!(ndjson(&source).unwrap(), "{}\n");
    assert_fails(ndjson(&source), "read before");
}

#[test]
fn a_positioned_reader_that_ends_early_is_an_error() {
    assert_fails(ndjson(&Positioned::new("short", &b"{}\n{}\n"[..], 9)), "shrank");
}

#[test]
fn only_our_own_ion_is_read() {
    let (mut ours, theirs) = (Vec::new(), [0xE0, 1, 0, 0xEA, 0x21, 7]);
    let output = tapemill::sink::Output::memory(&mut ours);
    tapemill::convert(b"7", output, &Default::default(), &Default::default()).unwrap();
    assert_eq!(ndjson(&ours).unwrap(), "7\n");
    for stored in [theirs.to_vec(), gzip(theirs)] {
        assert_fails(ndjson(&stored), "written by another program");
    }
}
