//! `RecordStreamer` on all cores.

use std::io::{self, Read};
use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{Sender, channel};

use tapemill::source::{ByteSource, Reader};
use tapemill::{Error, Format, Options, RecordStreamer, Records, Result};

use crate::run::convert;

/// Enough records for four windows.
const COUNT: u64 = 40_000;

fn record(id: u64) -> String {
    format!(r#"{{"id": {id}, "k{id}": [null, {{}}], "text": "a\n{:060}"}}"#, id)
}

fn joined(separator: &str, record: impl Fn(u64) -> String) -> String {
    (0..COUNT).map(record).collect::<Vec<_>>().join(separator)
}

fn on_threads(options: Options) -> RecordStreamer {
    RecordStreamer { options: Options { threads: 3, ..options } }
}

/// Each record's ordinal, JSON and raw text.
type Seen = Vec<(u64, String, Option<String>)>;

/// What `map` sees, which must be what `stream` does.
fn seen(options: Options, source: &dyn ByteSource) -> (Seen, Result<u64>) {
    let look = |ordinal, record: tapemill::Value<'_>| (ordinal, format!("{record:?}"), record.raw().map(str::to_owned));
    let (streamer, mut mapped, mut streamed) = (on_threads(options), Seen::new(), Seen::new());
    let report = streamer.map(
        source,
        |n, record| Ok(look(n, record)),
        |one| {
            mapped.push(one);
            Ok(Continue(()))
        },
    );
    let expected = streamer.stream(source, |n, record| {
        streamed.push(look(n, record));
        Continue(())
    });
    assert!(mapped == streamed, "{} records and {}", mapped.len(), streamed.len());
    let [report, expected] = [report, expected].map(|report| report.map(|report| report.records));
    assert_eq!(format!("{report:?}"), format!("{expected:?}"));
    (mapped, report)
}

#[test]
fn results_come_in_order_from_any_source() {
    let lines = joined("\n", record).into_bytes();
    let (records, count) = seen(Options::default(), &lines);
    assert_eq!(count.unwrap(), COUNT);
    assert!(records.into_iter().all(|(ordinal, _, raw)| raw == Some(record(ordinal))));

    let ion = convert(&lines, &Format::default(), &Options::default());
    let selecting = Options { select: Some("id,text".parse().unwrap()), limit: Some(COUNT - 9), ..Options::default() };
    for (options, source, expected) in [(Options::default(), &ion, COUNT), (selecting, &lines, COUNT - 9)] {
        let (records, count) = seen(options, source);
        assert_eq!(count.unwrap(), expected);
        assert!(records.iter().all(|(_, _, raw)| raw.is_none()));
    }
}

#[test]
fn the_closure_sees_each_record_once_and_nothing_else() {
    let others = joined(",", |id| format!(r#"{{"other":"{id:080}"}}"#));
    let text = format!(r#"{{"before":[{others}],"data":[{}],"after":[{others}]}}"#, joined(",", record)).into_bytes();
    let (calls, records) = (AtomicU64::new(0), Records::Path("data".parse().unwrap()));
    let check = |ordinal, record: tapemill::Value<'_>| {
        calls.fetch_add(1, Relaxed);
        assert_eq!(record["id"], ordinal);
        Ok::<_, Error>(())
    };
    let report = on_threads(Options { records, ..Options::default() }).map(&text, check, |()| Ok(Continue(())));
    assert_eq!((report.unwrap().records, calls.into_inner()), (COUNT, COUNT));
}

#[test]
fn all_records_before_a_fault_come_first() {
    let text = joined("\n", |id| if id == 25_000 { "{]".to_owned() } else { record(id) }).into_bytes();
    let (records, error) = seen(Options::default(), &text);
    assert_eq!((records.len(), error.unwrap_err().data().unwrap().line), (25_000, 25_001));

    // The first of three ends in one window counts.
    for (failing, stopping, expected) in [(24_998, 24_999, Err(24_998)), (24_999, 24_998, Ok(24_999))] {
        let mut count = 0;
        let report = on_threads(Options::default()).map(
            &text,
            |ordinal, _| if ordinal >= failing { Err(Error::Usage(ordinal.to_string())) } else { Ok(ordinal) },
            |ordinal| {
                count += 1;
                Ok(if ordinal == stopping { Break(()) } else { Continue(()) })
            },
        );
        assert_eq!(report.map(|report| report.records).map_err(|error| error.to_string().parse().unwrap()), expected);
        assert_eq!(count, expected.unwrap_or_else(|failed| failed));
    }
}

#[test]
#[cfg(feature = "serde")]
fn a_record_that_does_not_fit_its_type_is_placed_in_the_input() {
    #[derive(serde::Deserialize)]
    struct Typed {
        id: u64,
        text: String,
    }
    let lines = joined("\n", |id| if id % 12_500 == 12_499 { r#"{"id": "x"}"#.to_owned() } else { record(id) });
    let ion = convert(&lines.clone().into_bytes(), &Format::default(), &Options::default());
    for (source, column) in [(lines.clone().into_bytes(), 8), (ion, 1)] {
        let mut typed = on_threads(Options::default()).deserialize::<Typed>(source);
        for id in 0..12_499 {
            let record = typed.next().unwrap().unwrap();
            assert_eq!((record.id, record.text), (id, format!("a\n{id:060}")));
        }
        assert_eq!(crate::document::place(&typed.next().unwrap().err().unwrap()), ("/id", 12_500, column));
        assert!(typed.next().is_none() && typed.report().is_none());
    }

    let (streamer, mut sum) = (on_threads(Options::default()), 0);
    let add = |id| {
        sum += id;
        Ok::<_, Error>(Continue(()))
    };
    streamer.map_typed(&joined("\n", record).into_bytes(), |_, record: Typed| Ok(record.id), add).unwrap();
    assert_eq!(sum, (0..COUNT).sum::<u64>());

    let mut each =
        streamer.iter_map(lines.into_bytes(), |_, record| Ok::<_, Error>(record.deserialize::<Typed>().err()));
    let misfits: Vec<_> = each.by_ref().filter_map(Result::unwrap).collect();
    assert_eq!(misfits.iter().map(crate::document::place).collect::<Vec<_>>(), [("/id", 1, 8); 3]);
    assert_eq!(each.report().unwrap().records, COUNT);
}

#[test]
fn a_panic_reaches_the_caller() {
    let lines = joined("\n", record).into_bytes();
    let iterator = on_threads(Options::default()).iter_map(lines, |ordinal, _| match ordinal {
        25_000 => std::panic::resume_unwind(Box::new(ordinal)),
        _ => Ok::<_, Error>(()),
    });
    let panic = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| iterator.count())).unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&25_000u64));
}

/// Lines without end, of which it counts the bytes. Its channel closes when it is dropped.
struct Endless(Arc<AtomicU64>, #[allow(dead_code)] Sender<()>);

impl Read for Endless {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let start = self.0.fetch_add(buffer.len() as u64, Relaxed) as usize;
        (start..).zip(&mut *buffer).for_each(|(at, byte)| *byte = b"[1234567890123]\n"[at % 16]);
        Ok(buffer.len())
    }
}

#[test]
fn an_iterator_reads_little_ahead_and_ends_when_it_is_dropped() {
    let (bytes, (sender, closed)) = (Arc::new(AtomicU64::new(0)), channel());
    let source = Reader::new("endless", Endless(bytes.clone(), sender));
    let mut iterator = on_threads(Options::default()).iter_map(source, |ordinal, _| Ok::<_, Error>(ordinal));
    assert!(iterator.by_ref().take(200_000).map(Result::unwrap).eq(0..200_000));
    drop(iterator);
    assert!(closed.recv().is_err());
    assert!(bytes.load(Relaxed) < 24 << 20, "{bytes:?}");
}
