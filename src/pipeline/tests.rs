//! Proves the cross-checks with backends that are faulty on purpose, and the spare workers with a writer that is slow.

use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use super::job::Job;
use super::{Options, Recover, Verify};
use crate::error::{Error, Fault, Result};
use crate::format::{NdjsonFile, Writer};
use crate::index::{Backend, Engine, Indexer, Summary, Words};
use crate::sequencer::lock;
use crate::sink::Output;
use crate::tally::Tally;
use crate::tape::TapeRef;

const WINDOW: usize = 50_000;
/// The backend goes wrong at each byte with this value, which the texts have in one string or more.
const MARK: u8 = b'~';

#[derive(Debug, Clone, Copy)]
enum Flaw {
    /// Misses the escape that starts just before the mark's letter, which would change a value silently.
    DropsEscape,
    AddsQuote,
    AddsStructural,
    FalseBadByte,
    MissesBadByte,
    OddQuotes,
    Deeper,
    Shallower,
    Dies,
}

struct Faulty(Box<dyn Indexer>, Flaw);

impl Indexer for Faulty {
    fn reset(&mut self) {
        self.0.reset();
    }

    fn index(&mut self, rest: &[u8], out: Words<'_>) -> Result<Option<usize>> {
        let Words { quotes, escapes, structurals } = out;
        let mut taken = rest[..rest.len().min(64 * quotes.len())].to_vec();
        if let Flaw::MissesBadByte = self.1 {
            taken.iter_mut().filter(|byte| **byte == 0xFF).for_each(|byte| *byte = MARK);
        }
        let bad = self.0.index(&taken, Words { quotes, escapes, structurals })?;
        for at in memchr::memchr_iter(MARK, &taken) {
            let (word, bit) = (at / 64, 1 << (at % 64));
            match self.1 {
                Flaw::DropsEscape => escapes[word] &= !(bit >> 2),
                Flaw::AddsQuote => quotes[word] |= bit,
                Flaw::AddsStructural => structurals[word] |= bit,
                Flaw::FalseBadByte => return Ok(Some(at)),
                Flaw::Dies => return Err(Error::Backend("the device was lost".to_owned())),
                _ => {}
            }
        }
        Ok(bad)
    }

    fn summarize(&mut self, text: &[u8], out: &mut Vec<Summary>) -> Result<()> {
        self.0.summarize(text, out)?;
        for summary in out.iter_mut().take(1) {
            match self.1 {
                Flaw::OddQuotes => summary.odd_quotes ^= true,
                Flaw::Deeper => summary.depth.iter_mut().for_each(|depth| depth.change += 1),
                Flaw::Shallower => summary.depth.iter_mut().for_each(|depth| depth.change -= 1),
                _ => {}
            }
        }
        Ok(())
    }
}

fn convert(text: &[u8], flaw: Flaw, options: &Options) -> Result<Vec<u8>> {
    let mut job = Job::new(&text, options)?;
    let sound = job.engine.clone();
    assert!(sound.isa.is_some(), "these tests need a SIMD backend");
    job.engine = Engine { make: Arc::new(move || Ok(Box::new(Faulty(sound.indexer()?, flaw)))), ..job.engine };
    job.set_window(WINDOW);
    let mut lines = Vec::new();
    let mut output = Output::writer(&mut lines);
    {
        let file = NdjsonFile::new(output.destination(), false);
        job.run(false, &|| file.writer())?;
    }
    output.commit()?;
    Ok(lines)
}

/// The offset of the mismatch that stops the run, whose message must name the backend and that offset.
#[track_caller]
fn caught_at(text: &[u8], flaw: Flaw, options: &Options) -> usize {
    let result = convert(text, flaw, options).map(|lines| lines.len());
    let Err(Error::Mismatch(place)) = &result else { panic!("{flaw:?} with {:?} gave {result:?}", options.verify) };
    let message = place.to_string();
    assert!(message.contains(&format!("the {} backend", Backend::Auto.resolve())), "{message}");
    assert!(message.contains(&format!("at byte {}", place.offset)), "{message}");
    place.offset as usize
}

fn verifying(verify: Verify) -> Options {
    Options { verify, threads: 2, ..Options::default() }
}

/// Lines of 32 bytes. Those that `is_marked` chooses have `byte` at [`MARK_AT`].
fn lines(byte: u8, is_marked: impl Fn(usize) -> bool) -> Vec<u8> {
    let line = |n| {
        let mut line = format!("{{\"n\":{},\"s\":\"tab\\t........\"}}\n", 10_000 + n).into_bytes();
        line[MARK_AT] = if is_marked(n) { byte } else { b'.' };
        assert_eq!(line.len(), 32);
        line
    };
    (0..20_000).flat_map(line).collect()
}

const MARK_AT: usize = 21;
const STAGE_ONE_FLAWS: [(Flaw, u8, usize); 5] = [
    (Flaw::DropsEscape, MARK, MARK_AT - 2),
    (Flaw::AddsQuote, MARK, MARK_AT),
    (Flaw::AddsStructural, MARK, MARK_AT),
    (Flaw::FalseBadByte, MARK, MARK_AT),
    (Flaw::MissesBadByte, 0xFF, MARK_AT + 1),
];

#[test]
fn without_a_check_a_faulty_backend_lets_bad_input_through() {
    let text = lines(0xFF, |n| n == 3);
    assert!(matches!(super::validate(&text, &verifying(Verify::Off)), Err(Error::Syntax(_))));
    assert!(convert(&text, Flaw::MissesBadByte, &verifying(Verify::Off)).is_ok());
}

#[test]
fn sampling_catches_one_fault_at_the_start_of_the_run() {
    for (flaw, byte, at) in STAGE_ONE_FLAWS {
        assert_eq!(caught_at(&lines(byte, |n| n == 3), flaw, &verifying(Verify::Sample)), 3 * 32 + at, "{flaw:?}");
    }
}

#[test]
fn sampling_catches_a_lasting_fault_by_the_next_window() {
    for (flaw, byte, _) in STAGE_ONE_FLAWS {
        let at = caught_at(&lines(byte, |n| n >= 10_000), flaw, &verifying(Verify::Sample));
        assert!((320_000..320_000 + WINDOW).contains(&at), "{flaw:?} at {at}");
    }
}

#[test]
fn sampling_moves_through_the_window() {
    let in_the_middle = |n| (0.4..0.6).contains(&((n * 32 % WINDOW) as f64 / WINDOW as f64));
    let at = caught_at(&lines(MARK, in_the_middle), Flaw::DropsEscape, &verifying(Verify::Sample));
    assert!(in_the_middle(at / 32));
}

#[test]
fn a_full_check_catches_one_fault_anywhere() {
    for (flaw, byte, at) in STAGE_ONE_FLAWS {
        for line in [0, 511, 512, 1562, 1563, 12_345, 19_999] {
            let text = lines(byte, |n| n == line);
            assert_eq!(caught_at(&text, flaw, &verifying(Verify::Full)), line * 32 + at, "{flaw:?}");
        }
    }
}

#[test]
fn valid_input_is_never_blamed_or_set_aside_for_a_faulty_backend() {
    let text = lines(MARK, |n| n == 12_345);
    for recover in [None, Some(Recover::default())] {
        for flaw in [Flaw::FalseBadByte, Flaw::AddsQuote] {
            let options = Options { recover: recover.clone(), ..verifying(Verify::Off) };
            assert_eq!(caught_at(&text, flaw, &options) / 32, 12_345, "{flaw:?}");
        }
        let result = convert(&text, Flaw::Dies, &Options { recover, ..Options::default() });
        assert!(matches!(result, Err(Error::Backend(cause)) if cause.contains("the device was lost")));
    }
}

#[test]
fn wrong_summaries_are_caught_or_do_no_harm() {
    let records: Vec<_> =
        (0..10_000).map(|n| format!(r#"{{"n":{n},"s":"}},{{","l":[{{"a":1,"b":[2,3]}},4]}}"#)).collect();
    let wanted = records.join("\n") + "\n";
    let mut caught = 0;
    for text in [format!("[{}]", records.join(",")), records.concat()] {
        for flaw in [Flaw::OddQuotes, Flaw::Deeper, Flaw::Shallower] {
            for verify in [Verify::Off, Verify::Sample, Verify::Full] {
                let options = verifying(verify);
                if let Ok(lines) = convert(text.as_bytes(), flaw, &options) {
                    assert!(lines == wanted.as_bytes(), "{flaw:?} changed the output");
                } else {
                    caught_at(text.as_bytes(), flaw, &options);
                    caught += 1;
                }
            }
        }
    }
    assert!(caught > 0);
}

/// Holds up the window of the first record until `WORKERS - 1` others have been read.
struct Laggard<'a>(&'a (Mutex<InWork>, Condvar));

#[derive(Default)]
struct InWork {
    now: usize,
    most: usize,
}

const WORKERS: usize = 4;

impl Writer for Laggard<'_> {
    fn write(&mut self, tape: TapeRef<'_>, _: &mut Tally) -> Result<(), Fault> {
        let (in_work, changed) = self.0;
        if tape.buffer.records.first().is_some_and(|record| tape.text[record.range()].contains(&MARK)) {
            let is_early = |in_work: &mut InWork| in_work.now < WORKERS - 1;
            let waited = changed.wait_timeout_while(lock(in_work), Duration::from_secs(60), is_early).unwrap().1;
            assert!(!waited.timed_out(), "the other workers are idle");
        }
        Ok(())
    }

    fn discard(&mut self) {
        lock(&self.0.0).now -= 1;
    }

    fn seal(&mut self) {
        let mut in_work = lock(&self.0.0);
        in_work.now += 1;
        in_work.most = in_work.most.max(in_work.now);
        self.0.1.notify_all();
    }

    fn commit(&mut self, _: bool) -> Result<()> {
        self.discard();
        Ok(())
    }
}

#[test]
fn others_go_on_behind_a_slow_window_but_not_without_end() {
    let (text, options, in_work) = (lines(MARK, |n| n == 0), verifying(Verify::Off), Default::default());
    let mut job = Job::new(&text, &options).unwrap();
    job.set_window(1000);
    let report = job.run(false, &|| Box::new(Laggard(&in_work))).unwrap();
    assert_eq!((report.records, lock(&in_work.0).most), (text.len() as u64 / 32, WORKERS));
}
