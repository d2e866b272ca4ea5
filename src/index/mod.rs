//! Stage one: from bytes to bitmaps of quotes, escapes and structural characters.

mod backend;
#[cfg(feature = "gpu")]
pub(crate) mod gpu;
mod kernel;
mod positions;
pub(crate) mod scalar;
mod stream;
mod strings;
mod summary;
mod utf8;

pub use backend::Backend;
pub(crate) use backend::Engine;
pub use positions::Positions;
pub use stream::StreamIndexer;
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
/// assert!(bitmaps.in_string().eq(   [0b00111100110]));
/// assert!(bitmaps.structural_positions().eq([0, 4, 10]));
/// # Ok::<(), tapemill::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Bitmaps {
    quotes: Bitmap,
    escapes: Bitmap,
    structurals: Bitmap,
    /// The bytes that they cover.
    len: usize,
    starts_in_string: bool,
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
        let bad = bad.or_else(|| (!unfinished_character(text).is_empty()).then_some(text.len()));
        bad.map_or(Ok(()), |at| Err(bad_byte(at).locate("<memory>", text, Position::START)))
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

    /// The words of a mask for strings, each from its opening quote to just before its closing one. They are made as
    /// they are asked for.
    pub fn in_string(&self) -> impl ExactSizeIterator<Item = u64> + Clone {
        let mut carry = if self.starts_in_string { u64::MAX } else { 0 };
        self.quotes().iter().enumerate().map(move |(n, &quotes)| {
            let inside = strings::prefix_xor(quotes) ^ carry;
            carry = ((inside as i64) >> 63) as u64;
            inside & u64::MAX >> (64 * (n + 1)).saturating_sub(self.len)
        })
    }

    /// The offsets of the [quotes](Self::quotes).
    pub fn quote_positions(&self) -> Positions<'_> {
        Positions::new(self.quotes())
    }

    /// The offsets of the [escapes](Self::escapes).
    pub fn escape_positions(&self) -> Positions<'_> {
        Positions::new(self.escapes())
    }

    /// The offsets of the [structural characters](Self::structurals).
    pub fn structural_positions(&self) -> Positions<'_> {
        Positions::new(self.structurals())
    }

    /// Makes room for a text of `len` bytes.
    pub(crate) fn resized(&mut self, len: usize) -> Words<'_> {
        (self.len, self.starts_in_string) = (len, false);
        let all = [&mut self.quotes, &mut self.escapes, &mut self.structurals];
        let [quotes, escapes, structurals] = all.map(|bitmap| bitmap.resized(len.div_ceil(64)));
        Words { quotes, escapes, structurals }
    }
}

/// The bytes of a character that `text` ends inside. An indexer cannot call that a fault, because more text may follow.
fn unfinished_character(text: &[u8]) -> &[u8] {
    let lead = text.iter().rev().zip([0xC0, 0xE0, 0xF0]).position(|(&byte, lead)| byte >= lead);
    &text[text.len() - lead.map_or(0, |from_end| from_end + 1)..]
}

fn bad_byte(at: usize) -> Fault {
    Fault::new(FaultKind::Syntax, at, "invalid UTF-8, or a control character in a string")
}
