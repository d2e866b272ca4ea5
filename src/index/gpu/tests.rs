//! The indexer against the scalar reference, through the calls that the public API does not reach.

use fastrand::Rng;

use super::{Device, adapters};
use crate::index::scalar::Scalar;
use crate::index::{Bitmaps, Indexer, SECTION};

/// An indexer on each adapter.
fn indexers() -> Vec<Box<dyn Indexer>> {
    let count = adapters().len();
    if count == 0 {
        assert!(std::env::var_os("TAPEMILL_REQUIRE_GPU").is_none(), "no GPU adapter was found");
        // The test harness does not capture this way of writing.
        std::io::Write::write_all(&mut std::io::stderr(), b"no adapter: the GPU was not tested\n").unwrap();
    }
    (0..count).map(|index| Device::open(Some(index)).unwrap().indexer().unwrap()).collect()
}

/// Text with no bad byte, and with runs that cross blocks and sections.
fn text(rng: &mut Rng, len: usize) -> Vec<u8> {
    const PIECES: [&str; 14] = ["\"", "\\", "\\\"", "{", "}", "[", "]", ":", ",", "a", " ", "é", "€", "😀"];
    let mut text = Vec::new();
    while text.len() < len {
        let longest = if rng.u32(..2000) == 0 { 40_000 } else { *rng.choice(&[1, 1, 1, 3, 70]).unwrap() };
        text.extend(PIECES[rng.usize(..PIECES.len())].repeat(rng.usize(1..=longest)).bytes());
    }
    text.truncate(len);
    text
}

/// The first bad byte and the bitmaps before it, read `step` bytes at a time with no more than `reach` at hand.
fn read(indexer: &mut dyn Indexer, text: &[u8], step: usize, reach: usize) -> (Option<usize>, Vec<[u64; 3]>) {
    indexer.reset();
    let (mut words, mut slice) = (Vec::new(), Bitmaps::default());
    for part in text.chunks(reach) {
        for at in (0..part.len()).step_by(step) {
            let start = 64 * words.len();
            let bad = indexer.index(&part[at..], slice.resized(step.min(part.len() - at))).unwrap();
            words.extend(
                (0..slice.quotes().len()).map(|n| [slice.quotes()[n], slice.escapes()[n], slice.structurals()[n]]),
            );
            if let Some(bad) = bad.map(|bad| start + bad) {
                words.truncate(bad / 64 + 1);
                words[bad / 64] = words[bad / 64].map(|word| word & ((1 << (bad % 64)) - 1));
                return (Some(bad), words);
            }
        }
    }
    (None, words)
}

#[track_caller]
fn assert_agrees(gpu: &mut dyn Indexer, text: &[u8], step: usize, reach: usize) {
    let (found, expected) = (read(gpu, text, step, reach), read(&mut Scalar::default(), text, step, reach));
    let case = format!("{} bytes in steps of {step} and parts of {reach}", text.len());
    assert_eq!(found.0, expected.0, "the first bad byte of {case}");
    assert_eq!(found.1.iter().zip(&expected.1).position(|(a, b)| a != b), None, "the first wrong word of {case}");
}

#[test]
fn state_carries_over_calls_batches_and_faults() {
    for mut gpu in indexers() {
        let mut rng = Rng::with_seed(1);
        for round in 0..120 {
            let len = if round % 40 == 0 { 5 << 20 } else { rng.usize(1..8 * SECTION) };
            let mut text = text(&mut rng, len);
            if round % 3 == 1 {
                text[rng.usize(..len)] = *rng.choice(&[0, b'\n', 0x80, 0xC0, 0xE0, 0xFF]).unwrap();
            }
            let step = *rng.choice(&[64, 4096 + 64, SECTION, 3 * SECTION]).unwrap();
            let reach = if round % 4 == 3 { 64 * rng.usize(50..500) } else { usize::MAX };
            assert_agrees(&mut *gpu, &text, step, reach);
        }
    }
}

#[test]
fn a_text_that_is_dropped_leaves_nothing_behind() {
    for mut gpu in indexers() {
        let dropped = [b"\"", &b"\\".repeat(5 << 20)[..]].concat();
        assert_eq!(gpu.index(&dropped, Bitmaps::default().resized(64)).unwrap(), None);
        assert_agrees(&mut *gpu, &text(&mut Rng::with_seed(2), 100_001), SECTION, usize::MAX);
    }
}

#[test]
fn characters_and_escapes_are_judged_across_every_kind_of_edge() {
    let cases: [&[u8]; 12] = [
        b"\xF0\x9F\x98\x80",
        b"\xF0\x9F\x98a",
        b"\xF0\x8F\x80\x80",
        b"\xF4\x90\x80\x80",
        b"\xED\xA0\x80",
        b"\xE0\x9F\x80",
        b"\xE2\x82\xAC\x80",
        b"\xC1\x80",
        b"\xF5\x80",
        b"\\\"\n",
        b"\\\\\"\n",
        b"\"\\\"\n",
    ];
    for mut gpu in indexers() {
        // Half a block, a block, a section and a batch.
        for (edge, reach) in [(32, 256), (64, 256), (SECTION, 2 * SECTION), (128, 128)] {
            for (case, before_edge) in cases.iter().flat_map(|case| (0..=4).map(move |n| (case, n))) {
                assert_agrees(
                    &mut *gpu,
                    &[&b" ".repeat(edge - before_edge), *case, b"\",\"  "].concat(),
                    SECTION,
                    reach,
                );
            }
        }
    }
}

#[test]
fn every_byte_is_judged_after_every_kind_of_lead() {
    for mut gpu in indexers() {
        for lead in [b' ', b'"', b'\\', 0xC2, 0xE0, 0xED, 0xF0, 0xF4] {
            for byte in (0..=255).filter(|byte| lead < 0x80 || matches!(byte % 16, 0 | 15)) {
                assert_agrees(&mut *gpu, &[lead, byte, b'{'], 64, 64);
            }
        }
        for (lead, second) in (0xC0..=0xFF).flat_map(|lead| [0x80, 0x90, 0xA0].map(|second| (lead, second))) {
            assert_agrees(&mut *gpu, &[lead, second, 0x80, 0x80, 0x80], 64, 64);
        }
    }
}

#[test]
fn summaries_match_on_any_bytes() {
    for mut gpu in indexers() {
        let mut rng = Rng::with_seed(3);
        for len in [0, 1, 63, 64, SECTION - 1, SECTION, SECTION + 1, 300_000, (5 << 20) + 7] {
            let mut text = text(&mut rng, len);
            (0..len / 500).for_each(|_| text[rng.usize(..len)] = rng.u8(..));
            let (mut found, mut expected) = (Vec::new(), Vec::new());
            gpu.summarize(&text, &mut found).unwrap();
            Scalar::default().summarize(&text, &mut expected).unwrap();
            assert_eq!(found, expected, "{len} bytes");
        }
    }
}
