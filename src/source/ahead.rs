//! Reads and inflates small inputs ahead of their turn, in parallel and in bounded memory.

use std::io::{self, Cursor, Read};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread;

use super::{Body, Input, Resident, Text};
use crate::error::Result;
use crate::stage::lock;

/// A batch takes no further input once it holds this much text for each thread.
const ENOUGH: usize = 4 << 20;
/// The most text for each thread that the inputs in progress may add to that. With fewer than four threads it is less,
/// since one that inflates keeps the others busy.
const MOST: usize = 48 << 20;
/// A guess at how much a local input grows. One that is unlikely to fit is better streamed from its start.
const GROWTH: usize = 6;
/// Requests in flight to an object store, where the wait is for the network and not for a core.
const REMOTE_LANES: usize = 16;
const MOST_INPUTS: usize = 4096;

/// Opens the first of `inputs`, and as many after it as are worth reading now.
pub(super) fn open_some<'a>(
    inputs: &[Input<'a>],
    threads: usize,
    open: impl Fn(&Input<'a>) -> Result<Text<'a>> + Sync,
) -> Vec<Result<Text<'a>>> {
    let threads = threads.clamp(1, 64);
    let (lanes, growth) =
        if inputs[0].content.is_remote() { (threads.max(REMOTE_LANES), 1) } else { (threads, GROWTH) };
    let most_each = MOST / 4 * threads.min(4) * threads / lanes;
    let is_small = |input: &&Input<'_>| input.size().is_some_and(|size| size <= (most_each / growth) as u64);
    let batch = &inputs[..inputs.iter().take(MOST_INPUTS).take_while(is_small).count()];
    if batch.len() < 2 {
        return vec![open(&inputs[0])];
    }

    let (next, held, done) = (AtomicUsize::new(0), AtomicUsize::new(0), Mutex::new(Vec::new()));
    let work = || {
        let mut scratch = Vec::new();
        while held.load(Relaxed) < ENOUGH * threads {
            let n = next.fetch_add(1, Relaxed);
            let Some(input) = batch.get(n) else { break };
            let text = open(input).map(|text| {
                let (body, len) = load(text.body, most_each, &mut scratch);
                held.fetch_add(len, Relaxed);
                Text { body, ..text }
            });
            lock(&done).push((n, text));
        }
    };
    // Not rayon: the caller is a worker that holds a lock, and must not be handed another worker's job meanwhile.
    thread::scope(|scope| {
        for _ in 1..lanes.min(batch.len()) {
            // A lane that cannot start leaves its share to the others.
            let _ = thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
    let mut done = std::mem::take(&mut *lock(&done));
    done.sort_unstable_by_key(|(n, _)| *n);
    done.into_iter().map(|(_, text)| text).collect()
}

/// Reads up to `most` bytes of a body into memory, and says how many it now holds.
fn load<'a>(body: Body<'a>, most: usize, scratch: &mut Vec<u8>) -> (Body<'a>, usize) {
    let mut stream = match body {
        Body::Stream(stream) => stream,
        Body::Resident(resident) => return (Body::Resident(resident.clone()), resident.bytes().len()),
    };
    // Large reads into zeroed memory that is used again: `read_to_end` would start each input with tiny ones.
    let mut len = 0;
    let rest: Option<Box<dyn Read + Send>> = loop {
        if len == scratch.len() {
            scratch.resize(len + ENOUGH / 16, 0);
        }
        match stream.read(&mut scratch[len..]) {
            Ok(0) => break None,
            Ok(more) => len += more,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => break Some(Box::new(Failed(Some(error)))),
        }
        if len >= most {
            break Some(stream);
        }
    };
    let mut text = if len < ENOUGH { scratch[..len].to_vec() } else { std::mem::take(scratch) };
    text.truncate(len);
    match rest {
        None => (Body::Resident(Arc::new(Loaded(text))), len),
        Some(rest) => (Body::stream(Cursor::new(text).chain(rest)), len),
    }
}

struct Loaded(Vec<u8>);

impl Resident for Loaded {
    fn bytes(&self) -> &[u8] {
        &self.0
    }

    fn counts_as_stored(&self) -> bool {
        false
    }
}

/// Holds an error back until the text before it is read, since that may have an earlier fault.
struct Failed(Option<io::Error>);

impl Read for Failed {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(self.0.take().unwrap_or_else(|| io::Error::other("an earlier read failed")))
    }
}
