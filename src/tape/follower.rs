//! How a writer takes each entry while the walker still has it in registers, which saves a pass over the tape.

use super::buffer::{Entry, TapeBuffer};
use super::path_id::PathPlace;
use super::paths::Paths;

/// Is shown each entry as it goes on the tape, but for the `End` of an empty container. When the walker declines a
/// record, the follower is left in the middle of it, and its owner has to take back what it did.
///
/// The methods are `#[inline(always)]`, and where `take` is called without a context the compiler knows the entry's
/// tag.
pub(crate) trait Follower {
    /// What it keeps in registers. The walker puts it down before any call that does not take it.
    type Pen: Copy;

    fn pick_up(&mut self) -> Self::Pen;

    /// # Safety
    ///
    /// The pen must be the last that was picked up.
    unsafe fn put_down(&mut self, pen: Self::Pen);

    /// Makes room for the entries of the next [`VIEW`](super::VIEW) bytes of text.
    fn make_room(&mut self);

    /// Called before any entry with a new path.
    fn meet(&mut self, paths: &Paths);

    /// Takes an entry. Without a context it calls no function, as that would cost the hot loop its registers: it gives
    /// `None` instead and changes nothing, and is asked again with one. `None` with a context declines the record.
    ///
    /// # Safety
    ///
    /// As for `put_down`, and the calls above must have been made.
    unsafe fn take(&mut self, pen: &mut Self::Pen, shown: &mut Shown, context: Option<Context<'_>>) -> Option<()>;

    /// Asked at the end of each record: whether the walk is to stop there.
    fn is_full(&self, pen: &Self::Pen) -> bool;
}

/// An entry on its way to a follower.
#[derive(Clone, Copy)]
pub(crate) struct Shown {
    /// A container's size is zero, unless it is empty.
    pub entry: Entry,
    pub place: PathPlace,
    /// Perhaps a string's content, after which [`LOOSE`](crate::simd::LOOSE) bytes can be read. The room covers it.
    pub content: Option<*const u8>,
    /// Set by the follower for a container, and shown again with its `End`.
    pub note: Note,
}

impl Shown {
    #[inline(always)]
    pub fn new(entry: Entry, place: PathPlace) -> Self {
        Self { entry, place, content: None, note: Note::default() }
    }
}

pub(crate) type Note = (usize, u32);

/// An open container.
#[derive(Clone, Copy, Default)]
pub(crate) struct Frame {
    /// Where its entry is on the tape, in bytes.
    pub entry: usize,
    pub place: PathPlace,
    pub note: Note,
}

/// What a follower's rarer steps need.
pub(crate) struct Context<'a> {
    pub text: &'a [u8],
    pub tape: &'a mut TapeBuffer,
    /// The containers around a scalar, outermost first.
    pub around: &'a [Frame],
}

/// The follower of a walk that only writes the tape.
pub(super) struct Nobody;

impl Follower for Nobody {
    type Pen = ();

    fn pick_up(&mut self) {}

    unsafe fn put_down(&mut self, (): ()) {}

    fn make_room(&mut self) {}

    fn meet(&mut self, _: &Paths) {}

    #[inline(always)]
    unsafe fn take(&mut self, (): &mut (), _: &mut Shown, _: Option<Context<'_>>) -> Option<()> {
        Some(())
    }

    fn is_full(&self, (): &()) -> bool {
        false
    }
}
