//! Stage one for a text that comes in windows of any size.

use super::{Backend, Bitmaps, Engine, Indexer, bad_byte, unfinished_character};
use crate::error::{Error, Position, Result};

/// Indexes a text of any length window after window, on any backend. A window may end anywhere, even inside an escape
/// or a character.
///
/// ```
/// use tapemill::{Backend, StreamIndexer};
///
/// let mut indexer = StreamIndexer::new(Backend::Auto)?;
/// assert!(indexer.feed(br#"["a,\"#)?.structural_positions().eq([0]));
/// assert!(indexer.feed(br#"",b",1]"#)?.structural_positions().eq([4, 6]));
/// assert_eq!(indexer.offset(), 12);
/// indexer.finish()?;
/// # Ok::<(), tapemill::Error>(())
/// ```
///
/// Windows of a multiple of 64 bytes go fastest. A CPU does well with 64 KiB, and a GPU needs many MiB.
pub struct StreamIndexer {
    indexer: Box<dyn Indexer>,
    bitmaps: Bitmaps,
    carry: Carry,
}

/// What the windows so far leave to the next.
struct Carry {
    place: Position,
    is_in_string: bool,
    /// The start of an escape or a character, whose end has not come yet.
    unfinished: Vec<u8>,
    /// The backend has this state too. It keeps it only after whole blocks.
    is_known: bool,
}

impl Carry {
    const START: Self = Self { place: Position::START, is_in_string: false, unfinished: Vec::new(), is_known: false };
}

/// What errors call the text.
const NAME: &str = "<stream>";

impl StreamIndexer {
    /// Fails if the backend is not available.
    pub fn new(backend: Backend) -> Result<Self> {
        Ok(Self { indexer: Engine::new(backend)?.indexer()?, bitmaps: Bitmaps::default(), carry: Carry::START })
    }

    /// The bitmaps of the text's next window. Their positions count from the window's start.
    ///
    /// Fails as [`Bitmaps::of`] does, with the line and column in the whole text. The next window then starts a new text.
    pub fn feed(&mut self, window: &[u8]) -> Result<&Bitmaps> {
        let mut carry = std::mem::replace(&mut self.carry, Carry::START);
        if !carry.is_known {
            self.resume(&carry)?;
        }
        if let Some(at) = self.indexer.index(window, self.bitmaps.resized(window.len()))? {
            return Err(bad_byte(at).locate(NAME, window, carry.place));
        }
        self.bitmaps.starts_in_string = carry.is_in_string;
        carry.is_in_string ^= self.bitmaps.quotes().iter().fold(0, |all, word| all ^ word).count_ones() % 2 == 1;
        if let Some(last) = window.len().checked_sub(1) {
            carry.unfinished.extend(&window[window.len().saturating_sub(3)..]);
            let ends_in_escape = self.bitmaps.escapes()[last / 64] >> (last % 64) == 1;
            let len = unfinished_character(&carry.unfinished).len().max(ends_in_escape.into());
            carry.unfinished.drain(..carry.unfinished.len() - len);
        }
        self.carry = Carry { place: carry.place.after(window), is_known: window.len().is_multiple_of(64), ..carry };
        Ok(&self.bitmaps)
    }

    /// Brings the backend to the state of `carry`, by giving it a block that ends that way.
    fn resume(&mut self, carry: &Carry) -> Result<()> {
        self.indexer.reset();
        if !carry.is_in_string && carry.unfinished.is_empty() {
            return Ok(());
        }
        let mut block = [b' '; 64];
        block[0] = if carry.is_in_string { b'"' } else { b' ' };
        block[64 - carry.unfinished.len()..].copy_from_slice(&carry.unfinished);
        match self.indexer.index(&block, self.bitmaps.resized(block.len()))? {
            None => Ok(()),
            Some(_) => Err(Error::Backend("the backend has refused bytes that it took before".to_owned())),
        }
    }

    /// The bytes that have been fed, which is where the next window starts in the text.
    pub fn offset(&self) -> u64 {
        self.carry.place.offset
    }

    /// Whether the last window ended inside a string.
    pub fn is_in_string(&self) -> bool {
        self.carry.is_in_string
    }

    /// Ends the text, so that the next window starts another. Fails if it ends inside a character.
    pub fn finish(&mut self) -> Result<()> {
        let Carry { place, unfinished, .. } = std::mem::replace(&mut self.carry, Carry::START);
        if unfinished.is_ascii() { Ok(()) } else { Err(bad_byte(0).locate(NAME, b"", place)) }
    }
}

impl std::fmt::Debug for StreamIndexer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("StreamIndexer").field("offset", &self.offset()).finish_non_exhaustive()
    }
}
