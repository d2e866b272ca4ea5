//! Applies hints between the walker and a writer that follows it. The tape stays as it was parsed.

use super::apply::HintStage;
use super::cast::Cast;
use super::step::Step;
use crate::stage::Tally;
use crate::tape::{Context, Follower, Note, Paths, Shown, Tag, TapeBuffer, flag};

/// The note of a container that is dropped.
const DROPPED: Note = (0, u32::MAX);

impl<'h> HintStage<'h> {
    /// A record of this size has too few values for their casts to take the side buffer past its 32-bit offsets.
    pub const LARGEST_FOLLOWED: usize = u32::MAX as usize / Cast::MOST_SIDE_BYTES / 2;

    /// Each cast takes the walker out of its hot loop, so where there are many a pass over the tape costs less.
    pub fn is_worth_following(&self) -> bool {
        let (casts, entries) = self.followed;
        casts <= entries / 8 + 4096
    }

    pub fn before<F>(&mut self, follower: F) -> Sieved<'_, 'h, F> {
        Sieved { stage: self, steps: std::ptr::null_mut(), follower }
    }

    /// Stands for `apply` when all of a tape's records have been followed.
    pub fn keep_followed(&mut self, tape: &TapeBuffer, warnings: &mut Tally) {
        self.followed.1 += tape.entries.len();
        self.guide.report_misfits(&tape.paths, warnings);
    }

    /// Forgets what was counted in a walk that was followed and then taken back.
    pub fn start_batch(&mut self) {
        self.guide.forget_misfits();
    }
}

pub(crate) struct Sieved<'a, 'h, F> {
    stage: &'a mut HintStage<'h>,
    steps: *mut Step,
    follower: F,
}

impl<F: Follower> Follower for Sieved<'_, '_, F> {
    type Pen = F::Pen;

    #[inline(always)]
    fn pick_up(&mut self) -> F::Pen {
        self.follower.pick_up()
    }

    #[inline(always)]
    unsafe fn put_down(&mut self, pen: F::Pen) {
        // SAFETY: as the caller vouches.
        unsafe { self.follower.put_down(pen) }
    }

    #[inline(always)]
    fn make_room(&mut self) {
        self.follower.make_room();
    }

    #[inline]
    fn meet(&mut self, paths: &Paths) {
        self.stage.meet(paths);
        self.steps = self.stage.steps.as_raw();
        self.follower.meet(paths);
    }

    #[inline(always)]
    unsafe fn take(&mut self, pen: &mut F::Pen, shown: &mut Shown, mut context: Option<Context<'_>>) -> Option<()> {
        // SAFETY: the path has been met, and as the caller vouches.
        unsafe {
            let (step, tag) = (&*shown.place.item(self.steps), shown.entry.tag);
            if tag == Tag::End {
                return if shown.note.1 == DROPPED.1 { Some(()) } else { self.follower.take(pen, shown, context) };
            }
            if step.touches(tag) {
                if step.drops(tag) {
                    shown.note = DROPPED;
                    return Some(());
                }
                match (&mut context, step.cast_for(tag)) {
                    // The follower asks for a context unless it takes the string for a time.
                    (None, Some(Cast::Datetime)) if shown.content.is_some() => shown.entry.flags = flag::TIME,
                    (Some(Context { text, tape, .. }), Some(cast)) => {
                        self.stage.followed.0 += 1;
                        shown.entry = self.stage.guide.cast(cast, shown.entry, text, tape);
                        // The value may take more room than its text allowed for.
                        self.follower.put_down(*pen);
                        self.follower.make_room();
                        *pen = self.follower.pick_up();
                    }
                    _ => return None,
                }
            }
            shown.entry.flags |= step.flags;
            self.follower.take(pen, shown, context)
        }
    }

    #[inline(always)]
    fn is_full(&self, pen: &F::Pen) -> bool {
        self.follower.is_full(pen)
    }
}
