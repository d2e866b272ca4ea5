//! The indexer against the scalar reference, through the calls that the public API does not reach.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;

use super::adapter::FOUND;
use super::device::OPEN;
use super::probe::Probe;
use super::ring::{Batch, Ring, results_size};
use super::shaders::{Pass, Scan};
use super::{Adapter, Device};
use crate::index::scalar::Scalar;
use crate::index::{Bitmaps, Indexer, SECTION};
use crate::sequencer::lock;
use crate::sink::Output;
use crate::{Backend, Error, Format, Options, Recover};

/// The failures that a test has asked of a device.
#[derive(Default)]
pub(super) struct Drill {
    fails_to_allocate: AtomicBool,
    submissions: AtomicUsize,
    /// The number of the submission, from 1, at which it is lost.
    lost_at: AtomicUsize,
}

impl Drill {
    pub fn size_for(&self, size: usize) -> usize {
        if self.fails_to_allocate.load(Relaxed) { usize::MAX >> 4 } else { size }
    }

    pub fn before_submitting(&self, device: &wgpu::Device) {
        if self.submissions.fetch_add(1, Relaxed) + 1 == self.lost_at.load(Relaxed) {
            device.as_core().inspect(|core| core.destroy());
        }
    }
}

/// The indexes of the adapters to test.
fn adapters() -> Range<usize> {
    if FOUND.is_empty() {
        assert!(std::env::var_os("TAPEMILL_REQUIRE_GPU").is_none(), "no GPU adapter was found");
        // The test harness does not capture this way of writing.
        std::io::Write::write_all(&mut std::io::stderr(), b"no adapter: the GPU was not tested\n").unwrap();
    }
    0..FOUND.len()
}

/// An indexer on each adapter.
fn indexers() -> Vec<Box<dyn Indexer>> {
    adapters().map(|index| Device::open(Some(index)).unwrap().indexer().unwrap()).collect()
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

#[test]
fn subgroups_that_are_not_as_assumed_give_way_to_the_portable_scan() {
    let faults = [
        // They are half full.
        ("invocation.subgroup * invocation.lanes +", "invocation.subgroup * invocation.lanes * 2u +"),
        // They are numbered in another order than their totals are added up in.
        ("invocation.subgroup * invocation.lanes +", "(invocation.subgroup ^ 1u) * invocation.lanes +"),
        // They are smaller than they say.
        ("distance < invocation.lanes;", "distance < invocation.lanes / 2u;"),
        // The shader does not compile.
        ("subgroupShuffleUp", "absent"),
    ];
    for adapter in &FOUND[adapters()] {
        let Adapter { kind, subgroups, .. } = Adapter::of(adapter);
        if kind == "cpu" {
            assert_eq!(Device::proven(adapter, Scan::SUBGROUPS).unwrap().uses_subgroups, subgroups);
        }
        for (sound, faulty) in faults {
            let source = &Scan::SUBGROUPS.source.replace(sound, faulty);
            let device = Device::proven(adapter, Scan { source, ..Scan::SUBGROUPS }).unwrap();
            assert!(!device.uses_subgroups, "{faulty}");
            assert_agrees(&mut *device.indexer().unwrap(), &text(&mut Rng::with_seed(4), 100_001), SECTION, usize::MAX);
        }
    }
}

#[test]
fn batches_that_have_gathered_share_a_submission_and_keep_their_texts_apart() {
    for adapter in &FOUND[adapters()] {
        let device = Device::proven(adapter, Scan::SUBGROUPS).unwrap();
        let mut rings: Vec<_> = (0..4).map(|_| Ring::new(&device, SECTION).unwrap()).collect();
        // The tab is a bad byte only where the batch before has opened a string.
        for (slot, before) in [None, Some(*b"    ")].into_iter().enumerate() {
            for (n, ring) in rings.iter_mut().enumerate() {
                let text = [&b" ".repeat(n)[..], [[b"\"", b" "][n % 2], b"\t"][slot], &b" ".repeat(63 - n)].concat();
                ring.upload(slot, Batch { text: &text, before }).unwrap();
                device.backlog.push(ring.hand_over(slot, 64, Pass::Bitmaps, results_size(Pass::Bitmaps, 64)));
            }
        }
        let before = device.drill.submissions.load(Relaxed);
        let bad: Vec<_> = rings.iter_mut().map(|ring| ring.wait(1).unwrap().first_bad).collect();
        assert_eq!((bad, device.drill.submissions.load(Relaxed) - before), (vec![Some(0), None, Some(2), None], 1));
    }
}

#[test]
fn a_failing_device_leaves_the_old_output() {
    let (lines, folder) = ("{\"a\":[1,\"b\"]}\n".repeat(700_000), tempfile::tempdir().unwrap());
    let (array, path) = (format!("[{}{{}}]", lines.replace('\n', ",")), folder.path().join("out.ion"));
    std::fs::write(&path, "old").unwrap();
    let jobs = [(&lines, 1, None), (&array, 4, None), (&lines, 4, Some(Recover::default()))];
    for adapter in &FOUND[adapters()] {
        for ((text, threads, recover), cause) in jobs.iter().flat_map(|job| [(job, "lost"), (job, "create_buffer")]) {
            let device = Device::proven(adapter, Scan::SUBGROUPS).unwrap();
            // This takes the ring that the proof has left.
            let _ring = Ring::take(&device, 0).unwrap();
            match cause {
                "lost" => device.drill.lost_at.store(device.drill.submissions.load(Relaxed) + 2, Relaxed),
                _ => device.drill.fails_to_allocate.store(true, Relaxed),
            }
            // No other test asks for an adapter of this number.
            lock(&OPEN).insert(usize::MAX, device);
            let backend = Backend::Gpu { adapter: Some(usize::MAX) };
            let options = Options { backend, threads: *threads, recover: recover.clone(), ..Options::default() };
            let result = crate::convert(&text.as_bytes(), Output::file(&path).unwrap(), &Format::default(), &options);
            assert!(matches!(&result, Err(Error::Backend(message)) if message.contains(cause)), "{result:?}");
            assert_eq!(
                (std::fs::read(&path).unwrap(), std::fs::read_dir(&folder).unwrap().count()),
                (b"old".into(), 1)
            );
        }
    }
}

#[test]
fn a_probe_runs_the_kernels_over_its_whole_text() {
    for adapter in adapters() {
        let text = "[1],".repeat(1 << 18) + "\"\t";
        let mut probe = Probe::new(text.as_bytes(), Some(adapter)).unwrap();
        for rounds in [1, 5] {
            probe.upload(rounds).unwrap();
            assert_eq!(probe.run_kernels(rounds).unwrap(), Some(text.len() - 1));
        }
        assert!(matches!(Probe::new(b"", Some(adapter)), Err(Error::Usage(_))));
    }
}
