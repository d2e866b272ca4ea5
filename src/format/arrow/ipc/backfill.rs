//! Gives earlier batches the columns that turned up after them. A file's schema stands first, so the file is written
//! again, but from its own batches and not from the input. The result is what knowing the columns would have given.

use std::sync::Arc;
use std::thread;

use arrow_buffer::Buffer;

use super::file::File;
use super::stream::{Encoder, MOST_AHEAD, Message, Stream};
use crate::error::{Error, Result};
use crate::format::arrow::restore;
use crate::format::arrow::shred::Shredder;
use crate::source::Cancel;

/// A window in the file.
pub(super) struct Written {
    /// The columns that were known when it was written.
    pub stream: Arc<Stream>,
    /// The bytes and rows of each of its batches.
    pub batches: Vec<(usize, usize)>,
}

pub(super) fn rewrite(
    file: &mut File<'_>,
    windows: &[Written],
    stream: &Arc<Stream>,
    threads: usize,
    cancel: &Cancel,
) -> Result<()> {
    let mut old = file.restart()?;
    for group in windows.chunks(threads) {
        cancel.check()?;
        thread::scope(|scope| {
            let mut start = |window: &Written| {
                if window.batches.iter().map(|&(len, _)| len).sum::<usize>() > 2 * MOST_AHEAD {
                    return Err(Error::TooLarge("a window is too large to be given late columns".to_owned()));
                }
                let read = |&(len, rows)| Ok(Message { pieces: vec![Buffer::from_vec(old.read(len)?)], rows });
                let (batches, known) = (window.batches.iter().map(read).collect::<Result<_>>()?, window.stream.clone());
                let work = thread::Builder::new().spawn_scoped(scope, move || widen(batches, &known, stream));
                work.map_err(|error| Error::io("a thread for late columns", error))
            };
            for work in group.iter().map(&mut start).collect::<Result<Vec<_>>>()? {
                let (ready, mut rest) = work.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
                ready.iter().try_for_each(|batch| file.append(stream, batch))?;
                while let Some(batch) = rest.as_mut().map_or(Ok(None), |(encoder, window)| encoder.next(window))? {
                    file.append(stream, &batch)?;
                }
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// A window's first batches, and what makes any others.
type Widened = (Vec<Message>, Option<(Encoder, Shredder)>);

fn widen(batches: Vec<Message>, known: &Arc<Stream>, stream: &Arc<Stream>) -> Result<Widened> {
    if Arc::ptr_eq(known, stream) {
        return Ok((batches, None));
    }
    let (mut window, mut encoder) = (Shredder::new(known.layout.clone()), Encoder::new(stream.clone()));
    for batch in batches {
        restore::append(&known.decode(&batch).ok_or_else(|| Error::misread("an Arrow batch"))?, &mut window);
    }
    window.adopt(stream.layout.clone());
    Ok((encoder.begin(&mut window)?, Some((encoder, window))))
}
