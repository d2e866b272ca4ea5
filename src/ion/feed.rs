//! The two ways in which entries reach [`Values`]: from a finished tape, or from the walker as it makes them.

use super::fields::Field;
use super::scalars::{Out, STRIDE};
use super::values::{GROUP, LONGEST_QUICK, Surroundings, Values};
use crate::error::Fault;
use crate::simd::{LOOSE, opaque};

use crate::tape::{Context, Entry, Follower, Frame, PathPlace, Paths, Record, Shown, Tag, TapeRef};

/// Where the last of some records starts in the data, and how long the tables were before it.
pub(super) struct Last {
    pub data: usize,
    pub tables: usize,
}

/// Writes records until `values` wants a pause or the next has over `large` bytes of JSON. Gives how many it wrote,
/// which is one at least.
#[inline(always)]
pub(super) fn from_tape<const SNELLER: bool>(
    values: &mut Values,
    frames: &mut Vec<Frame>,
    tape: TapeRef<'_>,
    records: &[Record],
    large: usize,
) -> Result<(usize, Last), Fault> {
    let fields = values.fields.meet(&tape.buffer.paths);
    values.make_room(0);
    frames.clear();
    let (mut pen, mut count) = (values.pick_up(), 0);
    loop {
        let record = &records[count];
        let last = Last { data: values.offset(pen), tables: values.fields.encoded.tables.len() };
        // A string that points into the text lies inside its record.
        let short = if record.end as usize + LOOSE <= tape.text.len() { LONGEST_QUICK as u32 } else { 0 };
        let mut rest = tape.entries_of(record);
        while !rest.is_empty() {
            frames.reserve(GROUP);
            // SAFETY: there is room for a group, and a string can be read loosely.
            unsafe {
                values.keep_room(&mut pen, 0);
                let group = &rest[..rest.len().min(GROUP)];
                let mut taken = quickly::<SNELLER>(values, fields, frames, (tape.text, short), group, &mut pen);
                if let Some(&entry) = group.get(taken) {
                    let written = write::<SNELLER>(values, fields, frames, entry, None, &mut pen, Some(tape));
                    taken += written.ok_or_else(|| fault_in(record, values))?;
                }
                rest = &rest[taken..];
            }
        }
        count += 1;
        if values.offset(pen) >= values.pause_at
            || records.get(count).is_none_or(|next| (next.end - next.start) as usize > large)
        {
            // SAFETY: it is the only pen.
            unsafe { values.put_down(pen) };
            return Ok((count, last));
        }
    }
}

/// Writes entries until one takes a call, and gives how many that was. Strings under `short` bytes are read loosely.
#[inline(always)]
unsafe fn quickly<const SNELLER: bool>(
    values: &mut Values,
    fields: *mut Field,
    frames: &mut Vec<Frame>,
    (text, short): (&[u8], u32),
    entries: &[Entry],
    pen: &mut Out,
) -> usize {
    let std::ops::Range { start: mut next, end } = entries.as_ptr_range();
    // SAFETY: as for `write`. An empty container has its `End`, though that may lie beyond these entries.
    unsafe {
        while next < end {
            let entry = &*next;
            macro_rules! write_as {
                ($tag:expr, $content:expr) => {
                    write::<SNELLER>(values, fields, frames, Entry { tag: $tag, ..*entry }, $content, pen, None)
                };
            }
            // Tests in turn are predicted better than a jump table.
            let tag = || opaque(entry.tag as usize);
            let taken = if tag() == Tag::String as usize {
                let content = Some(text.as_ptr().wrapping_add(entry.start as usize));
                #[allow(clippy::if_same_then_else, reason = "the first is compiled for a single stride")]
                if entry.len < short.min(STRIDE as u32) {
                    write_as!(Tag::String, content)
                } else if entry.len < short {
                    write_as!(Tag::String, content)
                } else {
                    None
                }
            } else if tag() == Tag::Int as usize {
                write_as!(Tag::Int, None)
            } else if tag() == Tag::End as usize {
                write_as!(Tag::End, None)
            } else if tag() == Tag::Float as usize {
                write_as!(Tag::Float, None)
            } else if let tag @ (Tag::Object | Tag::List) = entry.tag {
                write_as!(tag, None)
            } else if let tag @ (Tag::Null | Tag::False | Tag::True) = entry.tag {
                write_as!(tag, None)
            } else {
                None
            };
            let Some(taken) = taken else { break };
            next = next.add(taken);
        }
        next.offset_from_unsigned(entries.as_ptr())
    }
}

/// Writes an entry and gives how many it stands for, as [`Values::entry`] does with or without a tape.
///
/// # Safety
///
/// As there, and `frames` must have room for one more.
#[inline(always)]
unsafe fn write<const SNELLER: bool>(
    values: &mut Values,
    fields: *mut Field,
    frames: &mut Vec<Frame>,
    entry: Entry,
    content: Option<*const u8>,
    pen: &mut Out,
    tape: Option<TapeRef<'_>>,
) -> Option<usize> {
    let mut shown = Shown { content, ..Shown::new(entry, PathPlace::of(entry.path)) };
    if entry.tag == Tag::End {
        shown.note = frames.last().expect("an end has its container").note;
    }
    // SAFETY: as the caller vouches.
    unsafe {
        let rare = tape.map(|tape| Surroundings { tape, around: frames });
        values.entry::<SNELLER>(pen, shown.place.item(fields), &mut shown, rare)?;
        match entry.tag {
            Tag::Object | Tag::List if entry.value == 1 => return Some(2),
            Tag::Object | Tag::List => {
                frames.as_mut_ptr().add(frames.len()).write(Frame { entry: 0, place: shown.place, note: shown.note });
                frames.set_len(frames.len() + 1);
            }
            Tag::End => frames.set_len(frames.len() - 1),
            _ => {}
        }
    }
    Some(1)
}

#[cold]
fn fault_in(record: &Record, values: &mut Values) -> Fault {
    let (fault, start) = (values.fault.take().expect("a failed step leaves its fault"), record.start as usize);
    // A transform may have made the value.
    let at = if (start..record.end as usize).contains(&fault.at) { fault.at } else { start };
    Fault { at, record_start: start, ..fault }
}

/// The walker's follower.
pub(super) struct Live<'a, const SNELLER: bool> {
    values: &'a mut Values,
    fields: *mut Field,
}

impl<'a, const SNELLER: bool> Live<'a, SNELLER> {
    pub fn new(values: &'a mut Values) -> Self {
        Self { values, fields: std::ptr::null_mut() }
    }
}

impl<const SNELLER: bool> Follower for Live<'_, SNELLER> {
    type Pen = Out;

    #[inline(always)]
    fn pick_up(&mut self) -> Out {
        self.values.pick_up()
    }

    #[inline(always)]
    unsafe fn put_down(&mut self, pen: Out) {
        // SAFETY: as the caller vouches.
        unsafe { self.values.put_down(pen) }
    }

    #[inline(always)]
    fn make_room(&mut self) {
        self.values.make_room(0);
    }

    #[inline(always)]
    fn meet(&mut self, paths: &Paths) {
        self.fields = self.values.fields.meet(paths);
    }

    #[inline(always)]
    unsafe fn take(&mut self, pen: &mut Out, shown: &mut Shown, context: Option<Context<'_>>) -> Option<()> {
        // The size of a header is only a guess, and moving a large body at each of many levels would take too long.
        if let (Tag::End, Some(Context { around, .. })) = (shown.entry.tag, &context)
            && around.len() > 16
            && around.len().saturating_mul(self.values.offset(*pen) - shown.note.0) > 1 << 21
        {
            return None;
        }
        let rare =
            context.map(|Context { text, tape, around }| Surroundings { tape: TapeRef { text, buffer: tape }, around });
        // SAFETY: as the caller vouches.
        unsafe { self.values.entry::<SNELLER>(pen, shown.place.item(self.fields), shown, rare) }
    }

    #[inline(always)]
    fn is_full(&self, pen: &Out) -> bool {
        self.values.offset(*pen) >= self.values.pause_at
    }
}
