//! Stage one: from bytes to bitmaps of quotes, escapes and structural characters.

mod backend;
#[cfg(feature = "gpu")]
pub(crate) mod gpu;
mod kernel;
pub(crate) mod scalar;
mod strings;
mod summary;
mod utf8;

pub use backend::Backend;
pub(crate) use backend::Engine;
#[cfg(feature = "gpu")]
pub(crate) use summary::Depth;
pub(crate) use summary::{SECTION, Summary};

use crate::error::{Fault, FaultKind, Position, Result};

/// Stage one as a backend provides it. An indexer reads one text from start to end, in as many calls as the caller
/// likes, and carries the state of strings, escapes and UTF-8 from each call to the next.
pub(crate) trait Indexer: Send {
    /// The next call of `index` starts a new text.
    fn reset(&mut self);

    /// Fills `out` for the next `64 * out.len()` bytes, or for all of `rest` if that is less. Bits past the end of
    /// `rest` are zero, and `out` has no spare word.
    ///
    /// `rest` is all of the text that is at hand, so a backend may work ahead. When a call leaves some of it, the next
    /// call gets exactly that remainder, unless `reset` comes first. Only a text's last call takes part of a block.
    ///
    /// Gives the offset in `rest` of the first bad byte among those taken: a control character in a string, or a byte
    /// that cannot follow the ones before it in UTF-8. Bits from there on are unspecified, and `reset` must follow.
    fn index(&mut self, rest: &[u8], out: Words<'_>) -> Result<Option<usize>>;

    /// Appends one summary for each [`SECTION`] of `text`, whose first byte is not escaped. Any bytes are allowed.
    /// `reset` must follow before the next `index`.
    fn summarize(&mut self, text: &[u8], out: &mut Vec<Summary>) -> Result<()>;
}

/// Room for the three bitmaps, all of one length.
pub(crate) struct Words<'a> {
    pub quotes: &'a mut [u64],
    pub escapes: &'a mut [u64],
    pub structurals: &'a mut [u64],
}

/// The result of stage one. Byte `i` of the text is bit `i % 64` of word `i / 64`.
///
/// ```
/// use tapemill::{Backend, Bitmaps};
///
/// let bitmaps = Bitmaps::of(br#"{"a":"\","}"#, Backend::Auto)?;
/// //                                }",\"":"a"{   (read from the right)
/// assert_eq!(bitmaps.quotes(),      [0b01000101010]);
/// assert_eq!(bitmaps.escapes(),     [0b00001000000]);
/// assert_eq!(bitmaps.structurals(), [0b10000010001]);
/// # Ok::<(), tapemill::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Bitmaps {
    quotes: Bitmap,
    escapes: Bitmap,
    structurals: Bitmap,
}

/// Words that start at a cache line, where stage one's vectors take them fastest.
#[derive(Debug, Clone, Default, Eq)]
struct Bitmap {
    padded: Vec<u64>,
    start: usize,
}

impl Bitmap {
    fn words(&self) -> &[u64] {
        &self.padded[self.start..]
    }

    fn resized(&mut self, len: usize) -> &mut [u64] {
        self.padded.reserve((len + 8).saturating_sub(self.padded.len()));
        self.start = self.padded.as_ptr().align_offset(64) % 8;
        self.padded.resize(self.start + len, 0);
        &mut self.padded[self.start..]
    }
}

impl PartialEq for Bitmap {
    fn eq(&self, other: &Self) -> bool {
        self.words() == other.words()
    }
}

impl Bitmaps {
    /// Indexes `text`. Fails on invalid UTF-8 or a control character in a string; the grammar is stage two's job.
    pub fn of(text: &[u8], backend: Backend) -> Result<Self> {
        let mut bitmaps = Self::default();
        bitmaps.refill(text, backend)?;
        Ok(bitmaps)
    }

    /// Like [`Bitmaps::of`], but reuses this value's memory.
    pub fn refill(&mut self, text: &[u8], backend: Backend) -> Result<()> {
        let mut indexer = Engine::new(backend)?.indexer()?;
        let bad = indexer.index(text, self.resized(text.len()))?;
        match bad.or_else(|| ends_inside_a_character(text).then_some(text.len())) {
            None => Ok(()),
            Some(at) => {
                let cause = "invalid UTF-8, or a control character in a string";
                Err(Fault::new(FaultKind::Syntax, at, cause).locate("<memory>", text, Position::START))
            }
        }
    }

    /// The quotes that open or close a string.
    pub fn quotes(&self) -> &[u64] {
        self.quotes.words()
    }

    /// The backslashes that start an escape.
    pub fn escapes(&self) -> &[u64] {
        self.escapes.words()
    }

    /// Brackets, braces, colons and commas outside strings.
    pub fn structurals(&self) -> &[u64] {
        self.structurals.words()
    }

    /// Makes room for a text of `len` bytes.
    pub(crate) fn resized(&mut self, len: usize) -> Words<'_> {
        let all = [&mut self.quotes, &mut self.escapes, &mut self.structurals];
        let [quotes, escapes, structurals] = all.map(|bitmap| bitmap.resized(len.div_ceil(64)));
        Words { quotes, escapes, structurals }
    }
}

/// An indexer cannot see this fault, because more text may follow.
fn ends_inside_a_character(text: &[u8]) -> bool {
    text.iter().rev().zip([0xC0, 0xE0, 0xF0]).any(|(&byte, lead)| byte >= lead)
}
