//! One column's share of a window. A null or absent value costs nothing, so memory follows the input, not its width.
//!
//! A column has one *slot* for each record, or for each item of the nearest list or map around it. It stores its values
//! and which slots they are in. Parquet's levels and Arrow's arrays are both made from that.

use std::ops::Range;

use super::distinct::Coded;

/// The width of integers, doubles and timestamps.
pub(super) const NUMBER: usize = 8;

/// Slots in a row that have values.
#[derive(Debug, Clone, Copy)]
pub(super) struct Filled {
    pub start: u32,
    pub end: u32,
    /// How many values stand before them.
    pub before: u32,
}

#[derive(Default)]
pub(super) struct Cells {
    pub filled: Vec<Filled>,
    /// The values, one after another. Numbers are little-endian.
    pub data: Vec<u8>,
    /// Where each value of varying width starts in `data`, or each list or map among the slots of its items. Once the
    /// window is sealed, the end of the last follows.
    pub offsets: Vec<u32>,
    /// While it is active, this has the values, in place of `data` and `offsets`.
    pub coded: Coded,
    /// [`Self::code_numbers`] has found too many that differ.
    has_many_numbers: bool,
}

impl Cells {
    /// The number of values.
    #[inline]
    pub fn count(&self) -> u32 {
        self.filled.last().map_or(0, |last| last.before + last.end - last.start)
    }

    /// Notes that these slots have values. They follow all that have one so far.
    #[inline(always)]
    pub fn mark(&mut self, Range { start, end }: Range<u32>) {
        match self.filled.last_mut() {
            Some(last) if last.end == start => last.end = end,
            _ => self.mark_after_gap(start, end),
        }
    }

    #[inline(never)]
    fn mark_after_gap(&mut self, start: u32, end: u32) {
        self.filled.push(Filled { start, end, before: self.count() });
    }

    /// The positions among the values of those in `slots`.
    pub fn values_in(&self, slots: &Range<u32>) -> Range<u32> {
        let before = |slot: u32| {
            let earlier = &self.filled[..self.filled.partition_point(|filled| filled.start < slot)];
            earlier.last().map_or(0, |last| last.before + slot.min(last.end) - last.start)
        };
        before(slots.start)..before(slots.end)
    }

    /// The parts of `slots` that have values.
    pub fn filled_in(&self, slots: &Range<u32>) -> impl Iterator<Item = Range<u32>> {
        let Range { start, end } = *slots;
        let later = self.filled[self.filled.partition_point(|filled| filled.end <= start)..].iter();
        later
            .take_while(move |filled| filled.start < end)
            .map(move |filled| filled.start.max(start)..filled.end.min(end))
    }

    /// The slot of the value at this position.
    pub fn slot_of(&self, value: u32) -> u32 {
        let filled = self.filled[self.filled.partition_point(|filled| filled.before <= value) - 1];
        filled.start + value - filled.before
    }

    /// Where each value of varying width is in `data`, once the window is sealed.
    #[inline]
    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.offsets.windows(2).map(|ends| ends[0] as usize..ends[1] as usize)
    }

    /// Moves the strings of `coded`, if it is active, to `data`. The caller adds the last offset.
    pub fn decode(&mut self) {
        if self.coded.is_active {
            self.offsets.clear();
            self.coded.move_strings(&mut self.data, &mut self.offsets);
        }
    }

    /// Moves numbers of eight bytes from `data` to `coded`, for as long as few of them differ.
    pub fn code_numbers(&mut self) {
        if self.has_many_numbers || self.data.is_empty() {
            return;
        }
        self.coded.activate();
        let before = self.coded.ids.len();
        if self.coded.push_fixed(&mut self.data, NUMBER) {
            self.data.clear();
        } else {
            self.coded.ids.truncate(before);
            self.decode_numbers();
            self.has_many_numbers = true;
        }
    }

    /// Undoes [`Self::code_numbers`], if that has moved any, and stops coding.
    pub fn decode_numbers(&mut self) {
        if self.data.len() < self.count() as usize * NUMBER {
            let numbers = self.coded.distinct.plain().as_chunks::<NUMBER>().0;
            let mut all: Vec<_> = self.coded.ids.iter().map(|&id| numbers[usize::from(id)]).collect();
            all.extend_from_slice(self.data.as_chunks().0);
            self.data = all.into_flattened();
        }
        self.coded.clear();
    }

    /// The same slots, without their values.
    pub fn emptied(self) -> Self {
        Self { filled: self.filled, ..Self::default() }
    }

    pub fn clear(&mut self) {
        self.has_many_numbers = false;
        recycle(&mut self.filled);
        recycle(&mut self.data);
        recycle(&mut self.offsets);
        self.coded.clear();
    }
}

/// Gives back what the last window left unused, or columns that fill one after another would all stay large.
pub(super) fn recycle<T>(buffer: &mut Vec<T>) {
    if buffer.capacity() > 4 * buffer.len() + 256 {
        buffer.shrink_to(2 * buffer.len());
    }
    buffer.clear();
}
