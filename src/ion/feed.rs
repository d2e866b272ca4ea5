//! The two ways in which entries reach [`Values`]: from a finished tape, or from the walker as it makes them.

use super::fields::Field;
use super::scalars::Out;
use super::values::{GROUP, STRIDE, Surroundings, Values};
use crate::error::Fault;

use crate::tape::{Context, Entry, Follower, Frame, Paths, Place, Record, Shown, Tag, TapeRef};

/// Where the last of some records starts in the data, and how long the tables were before it.
pub(super) struct Last {
    pub data: usize,
    pub tables: usize,
}

/// Writes records until `values` wants a pause or the next has over `large` bytes of JSON. Gives how many it wrote, which
/// is one at least.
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
        let last = Last { data: values.written(&pen), tables: values.fields.encoded.tables.len() };
        // A string that points into the text lies inside its record.
        let short = if record.end as usize + STRIDE <= tape.text.len() { STRIDE as u32 } else { 0 };
        let mut rest = tape.entries_of(record).iter();
        while rest.len() > 0 {
            let group_end = rest.as_slice().as_ptr().wrapping_add(rest.len().min(GROUP));
            // SAFETY: there is room for the group, and a short string has a stride of text after its start.
            unsafe {
                values.keep_room(&mut pen, 0);
                while rest.as_slice().as_ptr() < group_end {
                    let entry = *rest.next().unwrap_unchecked();
                    let mut shown = Shown::new(entry, Place::of(entry.path));
                    macro_rules! write {
                        () => {
                            let rare = Some(Surroundings { tape, around: frames });
                            values
                                .entry::<SNELLER>(&mut pen, shown.place.item(fields), &mut shown, rare)
                                .ok_or_else(|| fault_in(record, values))?;
                        };
                    }
                    // The commonest is tested first, and takes no indirect jump.
                    if entry.tag as u8 | entry.flags == Tag::String as u8 && entry.len < short {
                        shown.entry = Entry { tag: Tag::String, flags: 0, ..entry };
                        shown.content = Some(tape.text.as_ptr().add(entry.start as usize));
                        write!();
                    } else if entry.tag == Tag::End {
                        shown.note = frames.pop().expect("an end has its container").note;
                        write!();
                    } else if entry.is_container() {
                        write!();
                        if entry.value == 1 {
                            rest.next();
                        } else {
                            frames.push(Frame { entry: 0, place: shown.place, note: shown.note });
                        }
                    } else {
                        write!();
                    }
                }
            }
        }
        count += 1;
        if values.written(&pen) >= values.pause_at
            || records.get(count).is_none_or(|next| (next.end - next.start) as usize > large)
        {
            // SAFETY: it is the only pen.
            unsafe { values.put_down(pen) };
            return Ok((count, last));
        }
    }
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
    fn pick_up(&self) -> Out {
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
        let rare =
            context.map(|Context { text, tape, around }| Surroundings { tape: TapeRef { text, buffer: tape }, around });
        // SAFETY: as the caller vouches.
        unsafe { self.values.entry::<SNELLER>(pen, shown.place.item(self.fields), shown, rare) }
    }

    #[inline(always)]
    fn is_full(&self, pen: &Out) -> bool {
        self.values.written(pen) >= self.values.pause_at
    }
}
