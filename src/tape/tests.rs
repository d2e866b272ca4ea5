//! What the public API cannot show: stage one as the scanner drives it, and timestamps.

#[allow(dead_code, reason = "shared with other tests")]
#[path = "../../corpus/generator/awkward.rs"]
pub(super) mod awkward;

use awkward::{assert_agree, pick, seeded};
use fastrand::Rng;

use super::{Forms, Timestamp};
use crate::index::{Backend, Bitmaps, Engine, Indexer, SECTION};

fn indexer(backend: Backend) -> Box<dyn Indexer> {
    Engine::new(backend).unwrap().indexer().unwrap()
}

fn simd_backends() -> impl Iterator<Item = Backend> {
    [Backend::Avx2, Backend::Avx512, Backend::Neon].into_iter().filter(|backend| backend.is_available())
}

/// Runs of bytes that matter to stage one, without any grammar. It has no bad byte.
fn noise(rng: &mut Rng, len: usize) -> Vec<u8> {
    let all = [
        "\"", "\\", "\\\"", "{", "}", "[", "]", ":", ",", " ", "a", ";", "|", "z", "\u{7f}", "é", "€", "😀", "\u{d7ff}",
    ];
    let pieces: Vec<_> = (0..rng.usize(1..12)).map(|_| pick(rng, &all)).collect();
    let longest_run = pick(rng, &[1, 3, 70, 200, 2 * SECTION]).min(len + 1);
    let mut text = Vec::new();
    while text.len() < len {
        text.extend(pick(rng, &pieces).repeat(rng.usize(1..=longest_run)).bytes());
    }
    text
}

/// The bitmaps of `text`, taken `step` bytes at a time, or its first bad byte.
fn index(indexer: &mut dyn Indexer, text: &[u8], step: usize) -> Result<Vec<[u64; 3]>, usize> {
    let (mut words, mut part) = (Vec::new(), Bitmaps::default());
    indexer.reset();
    for start in (0..text.len()).step_by(step) {
        let rest = &text[start..];
        if let Some(bad) = indexer.index(rest, part.resized(step.min(rest.len()))).unwrap() {
            return Err(start + bad);
        }
        words.extend((0..part.quotes().len()).map(|n| [part.quotes()[n], part.escapes()[n], part.structurals()[n]]));
    }
    Ok(words)
}

#[test]
fn bitmaps_and_bad_bytes_carry_across_calls() {
    let bad_bytes = [0, b'\n', 0x1F, 0x80, 0xBF, 0xC0, 0xC2, 0xE0, 0xED, 0xF0, 0xF4, 0xF5, 0xFF, b'a'];
    for backend in simd_backends() {
        // One indexer for all texts, so that a reset that forgets something shows.
        let fast = std::cell::RefCell::new(indexer(backend));
        for mut rng in seeded(10_000) {
            let (longest, most_blocks) = if rng.u8(..10) == 0 { (20_000, 320) } else { (700, 10) };
            let len = rng.usize(..longest);
            let mut text = noise(&mut rng, len);
            for _ in 0..rng.u8(..3) {
                text.insert(rng.usize(..=text.len()), pick(&mut rng, &bad_bytes));
            }
            let step = 64 * rng.usize(1..most_blocks);
            assert_agree((backend, step), &text, |text| {
                [index(&mut **fast.borrow_mut(), text, step), index(&mut *indexer(Backend::Scalar), text, SECTION)]
            });
        }
    }
}

#[test]
fn a_run_of_backslashes_may_fill_words_and_stretches() {
    for (start, len) in [1, 62, 63, 64, 8127, 8191]
        .into_iter()
        .flat_map(|start| [63, 64, 65, 128, 129, 8192, 8193].map(|len| (start, len)))
    {
        let text = [&b"\""[..], &b"x".repeat(start - 1), &b"\\".repeat(len), b"\",\"\\\\\","].concat();
        let wanted = index(&mut *indexer(Backend::Scalar), &text, SECTION);
        for (backend, step) in simd_backends().flat_map(|backend| [64, 192, 2 * SECTION].map(|step| (backend, step))) {
            assert_eq!(index(&mut *indexer(backend), &text, step), wanted, "{backend} {start} {len} {step}");
        }
    }
}

#[test]
fn utf8_is_judged_as_the_standard_library_judges_it() {
    let edges = [0x41, 0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC2, 0xE1, 0xF1];
    let tails = [[0x41, 0x41], [0x80, 0x41], [0xBF, 0x80], [0x80, 0xC2], [0x41, 0x80]];
    let (mut scalar, mut fast) = (indexer(Backend::Scalar), simd_backends().map(indexer).collect::<Vec<_>>());
    for (lead, second) in (0x80..=0xFF).flat_map(|lead| edges.map(|second| (lead, second))) {
        for (tail, at) in tails.into_iter().flat_map(|tail| [0, 14, 30, 61, 62, 63, 126].map(|at| (tail, at))) {
            let mut text = [b' '; 200];
            text[at..at + 4].copy_from_slice(&[lead, second, tail[0], tail[1]]);
            let wanted = index(&mut *scalar, &text, SECTION);
            assert_eq!(wanted.is_ok(), str::from_utf8(&text).is_ok(), "{:x?}", &text[at..at + 4]);
            for (indexer, step) in fast.iter_mut().zip([64, SECTION].into_iter().cycle().skip(at % 2)) {
                assert_eq!(index(&mut **indexer, &text, step), wanted, "{:x?} at {at}", &text[at..at + 4]);
            }
        }
    }
}

#[test]
fn summaries_match_the_reference() {
    for mut rng in seeded(400) {
        let len = pick(&mut rng, &[0, 1, SECTION, 3 * SECTION]) + rng.usize(..100);
        let mut text = noise(&mut rng, len);
        text.insert(rng.usize(..=text.len()), rng.u8(..));
        text.truncate(len);
        for backend in simd_backends() {
            let [found, wanted] = [backend, Backend::Scalar].map(|backend| {
                let mut summaries = Vec::new();
                indexer(backend).summarize(&text, &mut summaries).unwrap();
                summaries
            });
            assert_eq!((found.len(), &found), (len.div_ceil(SECTION), &wanted), "{backend}");
        }
    }
}

/// Nanoseconds since 1970 by jiff, if `text` is a real time with an offset.
fn instant(text: &str) -> Option<i128> {
    let (clock, offset) = text.split_at(text.rfind(['Z', '+', '-']).filter(|&at| at >= 19)?);
    let (hours, minutes) = offset[1..].split_once(':').unwrap_or(("0", "0"));
    let [hours, minutes] = [hours, minutes].map(|digits| digits.parse::<i128>().unwrap());
    let east = (hours * 60 + minutes) * if offset.starts_with('-') { -60 } else { 60 };
    // jiff takes the year 0, and reads a leap second as the one before it.
    let is_real = hours < 24 && minutes < 60 && !clock.starts_with("0000") && &clock[17..19] != "60";
    let clock: jiff::civil::DateTime = clock.parse().ok().filter(|_| is_real)?;
    Some(clock.duration_since(jiff::civil::date(1970, 1, 1).at(0, 0, 0, 0)).as_nanos() - east * 1_000_000_000)
}

#[test]
fn timestamps_agree_with_jiff() {
    for mut rng in seeded(200_000) {
        let quoted = awkward::time(&mut rng);
        let text = quoted.trim_matches('"');
        let time = Timestamp::parse(text.as_bytes(), Forms::Strict);
        assert_eq!(time.map(|time| time.unix_nanos()), instant(text), "{text}");
        let Some(time) = time else { continue };
        assert!(Timestamp::is_plausible(text.as_bytes()));
        assert_eq!(time.to_string(), text.replace("+00:00", "Z"));
        if let Some(utc) = Timestamp::from_unix(time.unix_nanos() / 10i128.pow(9 - u32::from(time.digits)), time.digits)
        {
            assert_eq!(instant(&utc.to_string()), instant(text), "{text}");
        }
    }
}

#[test]
fn every_month_starts_and_ends_as_in_jiff() {
    for (year, month) in (0..=9999).flat_map(|year| (0..=13).map(move |month| (year, month))) {
        for day in [0, 1, 28, 29, 30, 31, 32] {
            let text = format!("{year:04}-{month:02}-{day:02}T00:00:00Z");
            let time = Timestamp::parse(text.as_bytes(), Forms::Strict);
            assert_eq!(time.map(|time| time.unix_nanos()), instant(&text), "{text}");
        }
    }
}

#[test]
fn a_time_with_any_byte_changed_is_no_time_or_prints_as_it_reads() {
    let good = *b"2024-02-29T23:59:59.125+05:30";
    for (at, byte) in (0..good.len()).flat_map(|at| (0..=255).map(move |byte| (at, byte))) {
        let mut text = good;
        text[at] = byte;
        let time = Timestamp::parse(&text, Forms::Strict);
        assert!(time.is_none_or(|time| time.to_string().as_bytes() == text), "{}", text.escape_ascii());
    }
}

#[test]
fn a_broken_character_at_the_size_limit_is_a_syntax_error_on_every_backend() {
    let rules = super::Rules { max_record_size: 8, ..super::Rules::default() };
    for broken in [&b"\xDA\xDA:01\"]"[..], b"\xE2\x82:01\"]", b"\xF0\x9F\x98:01\"]", b"\xC3", b"\xF0\x9F\x98"] {
        let text = [&b"[\"0001-0"[..], broken].concat();
        for backend in simd_backends().chain([Backend::Scalar]) {
            let error = super::Tape::parse_with(&text, backend, rules).unwrap_err();
            assert!(matches!(&error, crate::Error::Syntax(at) if at.offset == 8), "{backend}: {error}");
        }
    }
}

#[test]
fn a_parser_forgets_keys_that_are_ids() {
    let mut parser = super::document::Parser::new();
    for id in 0..200_000 {
        assert_eq!(parser.parse(&format!(r#"{{"user{id}":{{"n":{id}}}}}"#)).unwrap()[&format!("user{id}")]["n"], id);
        assert!(parser.buffer.paths.count() < 50_000);
    }
}
