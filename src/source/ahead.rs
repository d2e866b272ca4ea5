//! Reads and inflates small inputs ahead of their turn, in parallel and in bounded memory.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread;

use super::body::Failed;
use super::texts::Opened;
use super::{Body, Input, Resident};
use crate::error::Result;
use crate::sequencer::lock;

/// Reading ahead takes no further input once it holds this much text for each thread.
const ENOUGH: usize = 4 << 20;
/// The most text for each thread that the inputs in progress may add to that. With fewer than four threads it is less,
/// since one that inflates keeps the others busy.
const MOST: usize = 48 << 20;
/// A guess at how much a local input grows. One that is unlikely to fit is better streamed from its start.
const GROWTH: usize = 6;
/// Requests in flight to an object store, where the wait is for the network and not for a core.
const REMOTE_LANES: usize = 16;
const MOST_INPUTS: usize = 4096;

pub(super) struct Ahead {
    threads: usize,
    /// The buffers of earlier calls, one for each lane, which is a thread that reads ahead. Using them again saves page faults.
    arenas: Mutex<Vec<Arc<Vec<u8>>>>,
}

impl Ahead {
    pub fn new(threads: usize) -> Self {
        Self { threads: threads.clamp(1, 64), arenas: Mutex::default() }
    }

    /// Opens the first of `inputs`, and as many after it as are worth reading now.
    pub fn open_some<'a>(
        &self,
        inputs: &[Input<'a>],
        open: impl Fn(&Input<'a>) -> Result<Opened<'a>> + Sync,
    ) -> Vec<Result<Opened<'a>>> {
        let threads = self.threads;
        let (lanes, growth) = if inputs[0].is_remote() { (threads.max(REMOTE_LANES), 1) } else { (threads, GROWTH) };
        let most_each = MOST / 4 * threads.min(4) * threads / lanes;
        let is_small = |input: &&Input<'_>| input.size().is_some_and(|size| size <= (most_each / growth) as u64);
        let small = || inputs.iter().take(MOST_INPUTS).take_while(is_small).enumerate().fuse();
        if small().nth(1).is_none() {
            return vec![open(&inputs[0])];
        }

        let (waiting, held, done) = (Mutex::new(small()), AtomicUsize::new(0), Mutex::new(Vec::new()));
        let next = || (held.load(Relaxed) < ENOUGH * threads).then(|| lock(&waiting).next()).flatten();
        in_parallel(small().take(lanes).count(), || {
            let (mut lane, mut texts) = (Lane { arena: self.free_arena(), len: 0 }, Vec::new());
            while let Some((n, input)) = next() {
                let (mut text, start) = (open(input), lane.len);
                let (loaded, len) = match text.as_mut().map(|opened| &mut opened.text.body) {
                    Ok(Body::Stream(stream)) => (Some(lane.load(stream, most_each)), lane.len - start),
                    Ok(Body::Resident(resident)) => (None, resident.bytes().len()),
                    Err(_) => (None, 0),
                };
                held.fetch_add(len, Relaxed);
                texts.push((n, text, loaded));
            }
            let arena = Arc::new(lane.arena);
            let join = |text, loaded: Option<Loaded>| match loaded {
                Some(loaded) => loaded.join(text, &arena),
                None => text,
            };
            lock(&done).extend(texts.into_iter().map(|(n, text, loaded)| (n, text.map(|text| join(text, loaded)))));
            lock(&self.arenas).extend((arena.len() <= 4 * ENOUGH * threads / lanes).then_some(arena));
        });
        let mut done = std::mem::take(&mut *lock(&done));
        done.sort_by_key(|(n, _)| *n);
        done.into_iter().map(|(_, text)| text).collect()
    }

    fn free_arena(&self) -> Vec<u8> {
        let mut arenas = lock(&self.arenas);
        let free = arenas.iter().position(|arena| Arc::strong_count(arena) == 1);
        free.and_then(|at| Arc::into_inner(arenas.swap_remove(at))).unwrap_or_default()
    }
}

/// Runs `work` on this thread and on up to `lanes - 1` more, which share out the work among themselves.
///
/// Not rayon: the caller may be a worker that holds a lock, and must not be handed another worker's job meanwhile.
pub(crate) fn in_parallel(lanes: usize, work: impl Fn() + Sync) {
    thread::scope(|scope| {
        for _ in 1..lanes {
            // A lane that cannot start leaves its share to the others.
            let _ = thread::Builder::new().spawn_scoped(scope, &work);
        }
        work();
    });
}

/// The texts that one thread reads, one after another.
struct Lane {
    /// Longer than `len`, so that reads are large: `read_to_end` would start each input with tiny ones.
    arena: Vec<u8>,
    len: usize,
}

impl Lane {
    /// Reads about `most` bytes at most. `stream` is left with the rest, and is closed if there is none.
    fn load(&mut self, stream: &mut Box<dyn Read + Send + '_>, most: usize) -> Loaded {
        const STEP: usize = 256 << 10;
        let start = self.len;
        let is_whole = loop {
            if self.arena.len() < self.len + STEP {
                self.arena.resize(self.len + STEP, 0);
            }
            match stream.read(&mut self.arena[self.len..][..STEP]) {
                Ok(0) => {
                    *stream = Box::new(io::empty());
                    break true;
                }
                Ok(len) => self.len += len,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => {
                    *stream = Box::new(Failed(Some(error)));
                    break false;
                }
            }
            if self.len - start >= most {
                break false;
            }
        };
        Loaded { range: start..self.len, is_whole }
    }
}

struct Loaded {
    range: Range<usize>,
    is_whole: bool,
}

impl Loaded {
    /// Puts what was read back before the rest of the body.
    fn join<'a>(self, mut opened: Opened<'a>, arena: &Arc<Vec<u8>>) -> Opened<'a> {
        let read = Body::Resident(Arc::new(Share { arena: arena.clone(), range: self.range }));
        opened.text.body =
            if self.is_whole { read } else { Body::stream(read.into_reader().chain(opened.text.body.into_reader())) };
        opened
    }
}

struct Share {
    arena: Arc<Vec<u8>>,
    range: Range<usize>,
}

impl Resident for Share {
    fn bytes(&self) -> &[u8] {
        &self.arena[self.range.clone()]
    }

    fn counts_as_stored(&self) -> bool {
        false
    }
}
