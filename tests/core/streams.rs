//! What a `MultiWriter` is promised.

use std::io;
use std::ops::ControlFlow;
use std::sync::Mutex;

use tapemill::ion::{ChunkStream, MultiWriter};
use tapemill::source::{ByteSource, Positioned, Reader};
use tapemill::{Error, Options, Report, Splitter};

use crate::generator::{Kind, Layout};
use crate::run::{Route, aligned};

const ALIGN: usize = 4096;
const WINDOW: usize = 20_000;

type Answer = fn(u64) -> io::Result<ControlFlow<()>>;

#[derive(Default)]
struct Log {
    opened: usize,
    dropped: usize,
    chunks: Vec<(u64, Vec<u8>)>,
    /// "close", or the error, for each closing call.
    endings: Vec<String>,
}

struct Recorder {
    log: Mutex<Log>,
    answer: Answer,
    fails_to: &'static str,
}

impl Recorder {
    fn end(&self, how: String) {
        let mut log = self.log.lock().unwrap();
        assert_eq!(log.opened, log.dropped, "a stream outlives the closing call");
        log.endings.push(how);
    }

    fn attempt(&self, step: &str) -> io::Result<()> {
        if self.fails_to == step { Err(io::Error::other(format!("cannot {step}"))) } else { Ok(()) }
    }
}

impl MultiWriter for Recorder {
    fn open(&self) -> io::Result<Box<dyn ChunkStream + '_>> {
        self.attempt("open")?;
        self.log.lock().unwrap().opened += 1;
        Ok(Box::new(Stream(self)))
    }

    fn close(&self) -> io::Result<()> {
        self.end("close".to_owned());
        self.attempt("close")
    }

    fn close_with_error(&self, error: &Error) {
        self.end(error.to_string());
    }
}

struct Stream<'a>(&'a Recorder);

impl ChunkStream for Stream<'_> {
    fn write_chunk(&mut self, ordinal: u64, chunk: &[u8]) -> io::Result<ControlFlow<()>> {
        assert!(!chunk.is_empty() && chunk.len().is_multiple_of(ALIGN), "a chunk of {} bytes", chunk.len());
        self.0.log.lock().unwrap().chunks.push((ordinal, chunk.to_vec()));
        (self.0.answer)(ordinal)
    }
}

impl Drop for Stream<'_> {
    fn drop(&mut self) {
        self.0.log.lock().unwrap().dropped += 1;
    }
}

const GO_ON: Answer = |_| Ok(ControlFlow::Continue(()));

fn logs() -> Vec<u8> {
    Kind::named("logs").unwrap().generate(2_000_000, 1, Layout::LINES)
}

fn split(
    source: &dyn ByteSource,
    threads: usize,
    answer: Answer,
    fails_to: &'static str,
) -> (Result<Report, String>, Log) {
    let output = Recorder { log: Mutex::default(), answer, fails_to };
    let options = Options { threads, ..Options::default() };
    let result = Splitter { output: &output, window_size: Some(WINDOW), ion: aligned(ALIGN), options }.split(source);
    (result.map_err(|error| error.to_string()), output.log.into_inner().unwrap())
}

#[test]
fn the_chunks_in_order_are_what_a_simple_writer_gets() {
    let text = logs();
    let (wanted, _) =
        Route { window: WINDOW, ..Route::PLAIN }.split(&[&text], aligned(ALIGN), &Options::default()).unwrap();
    for threads in [1, 2, 7] {
        let (report, mut log) = split(&Positioned::new("logs", &text[..], text.len() as u64), threads, GO_ON, "");
        assert_eq!(report.unwrap().records, text.split(|&byte| byte == b'\n').count() as u64 - 1);
        assert_eq!(log.endings, ["close"]);
        assert!((1..=threads).contains(&log.opened));
        log.chunks.sort();
        assert!(log.chunks.iter().map(|chunk| chunk.0).eq(0..log.chunks.len() as u64));
        assert!(log.chunks.into_iter().flat_map(|chunk| chunk.1).eq(wanted.iter().copied()));
    }
}

#[test]
fn a_stream_can_stop_the_run_before_later_damage() {
    let stop: Answer = |ordinal| Ok(if ordinal == 9 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) });
    let text = logs();
    for threads in [1, 4] {
        let endless_damage = Reader::new("logs", io::Read::chain(&text[..], io::repeat(b'?')));
        let (report, log) = split(&endless_damage, threads, stop, "");
        assert!(report.unwrap().bytes_in < text.len() as u64 / 4);
        assert_eq!(log.endings, ["close"]);
        assert!(threads > 1 || log.chunks.len() == 10, "{} chunks", log.chunks.len());
    }
}

#[test]
fn every_failure_closes_once_with_its_error() {
    let full: Answer = |ordinal| if ordinal == 9 { Err(io::Error::other("disk full")) } else { GO_ON(ordinal) };
    let (text, missing) = (logs(), std::path::PathBuf::from("no such file"));
    let damaged = [&text[..], b"{]"].concat();
    let cases: [(&dyn ByteSource, Answer, &str, &str); 4] = [
        (&damaged, GO_ON, "", "expected"),
        (&missing, GO_ON, "", "no such file"),
        (&text, full, "", "disk full"),
        (&text, GO_ON, "open", "cannot open"),
    ];
    for ((source, answer, fails_to, cause), threads) in cases.into_iter().flat_map(|case| [(case, 1), (case, 4)]) {
        let (result, log) = split(source, threads, answer, fails_to);
        let error = result.unwrap_err();
        assert!(error.contains(cause), "{error}");
        assert_eq!(log.endings, [error]);
    }
}

#[test]
fn a_failure_to_close_fails_the_run() {
    let (result, log) = split(b"{}", 1, GO_ON, "close");
    assert!(result.unwrap_err().contains("cannot close"));
    assert_eq!(log.endings, ["close"]);
}

#[test]
fn a_panic_in_a_stream_reaches_the_caller_and_leaves_no_worker_waiting() {
    let panics: Answer = |ordinal| if ordinal == 20 { panic!("as the test intends") } else { GO_ON(ordinal) };
    assert!(std::panic::catch_unwind(|| split(&logs(), 4, panics, "").0).is_err());
}
