//! The encoder's hot loop: from a tape's leaves to Ion values, noting symbols and index ranges on the way.

use std::ops::Range;

use super::binary::code;
use super::containers::{self, Container};
use super::fields::{Field, Fields};
use super::ranges::{Ranges, widen};
use super::run::{Encoded, NO_SLOT, NOT_INDEXED};
use super::scalars::{push_long_number, put_float, put_int, put_string};
use super::sneller::{self, FieldSorter, Losses};
use super::times::Minute;
use crate::append::Appender;
use crate::error::{Fault, FaultKind};
use crate::simd::{cold_path, prefetch};
use crate::tape::number::{self, Parts, nearest_double};
use crate::tape::{Entry, Forms, Number, PathId, Record, Tag, TapeRef, Timestamp, TimestampCache, flag, unescape};

/// The last timestamps are kept by path id, modulo this.
const TIMESTAMP_CACHES: usize = 64;
/// How far ahead of the output its memory is asked for.
const PREFETCH_DISTANCE: usize = 1024;

pub(super) struct Values {
    pub fields: Fields,
    pub losses: Losses,
    /// Outermost first.
    open: Vec<Container>,
    sorter: FieldSorter,
    timestamps: [TimestampCache<Minute>; TIMESTAMP_CACHES],
    steps: Vec<PathId>,
    /// The content of a string with escapes.
    content: Vec<u8>,
}

impl Default for Values {
    fn default() -> Self {
        let (fields, losses, open, sorter, steps, content) = Default::default();
        Self { fields, losses, open, sorter, timestamps: [TimestampCache::EMPTY; _], steps, content }
    }
}

/// The lengths of [`Encoded::data`] and [`Encoded::tables`].
#[derive(Clone, Copy)]
pub(super) struct Lengths {
    pub data: usize,
    pub tables: usize,
}

/// Why a value cannot be written. All but the last are limits of the Sneller dialect.
enum Refusal {
    NoObject,
    TooDeep,
    LongString,
    LongNumber,
    Exponent,
}

impl Values {
    /// Writes records, one at least, until the output has reached either of `pause`. Gives how many, and the lengths
    /// before the last.
    #[inline(always)]
    pub fn write<const SNELLER: bool>(
        &mut self,
        tape: TapeRef<'_>,
        records: &[Record],
        pause: Lengths,
        encoded: &mut Encoded,
    ) -> Result<(usize, Lengths), Fault> {
        self.fields.update(&tape.buffer.paths);
        self.open.clear();
        self.sorter.clear();
        let (out, tables) = (&mut Appender::new(&mut encoded.data), &mut encoded.tables);
        let mut pass = Pass::<SNELLER> { values: self, tape, tables };
        let mut count = 0;
        loop {
            let (record, before) = (&records[count], Lengths { data: out.len(), tables: pass.tables.len() });
            // No leaf keeps this many containers, so the first is never taken for a sibling.
            let mut depth = usize::MAX;
            for entry in tape.entries_of(record) {
                pass.entry(entry, &mut depth, out).map_err(|refusal| refusal.into_fault(tape, record, entry))?;
            }
            pass.close(0, out);
            count += 1;
            if count == records.len() || out.len() >= pause.data || pass.tables.len() >= pause.tables {
                return Ok((count, before));
            }
        }
    }
}

struct Pass<'a, const SNELLER: bool> {
    values: &'a mut Values,
    tape: TapeRef<'a>,
    tables: &'a mut Vec<u8>,
}

impl<const SNELLER: bool> Pass<'_, SNELLER> {
    /// Writes a leaf that follows one at `depth`.
    #[inline(always)]
    fn entry(&mut self, entry: &Entry, depth: &mut usize, out: &mut Appender<'_>) -> Result<(), Refusal> {
        if entry.kept() != *depth || self.values.fields.by_path[entry.path as usize].depth as usize != *depth {
            self.close(entry.kept(), out);
            *depth = self.open(entry, out)?;
        }
        self.name(entry.path, out);
        prefetch::<true>(out.end().wrapping_add(PREFETCH_DISTANCE));
        if entry.is_plain(Tag::String) {
            self.string(entry, self.tape.text, entry.range(), out)
        } else if entry.is_plain(Tag::Integer) {
            self.number(entry, number::decode(Tag::Integer, self.tape.text, entry.range()), out)
        } else if let Some(&byte) = LITERALS.get((entry.tag() as usize).wrapping_sub(Tag::Null as usize)) {
            if SNELLER && *depth == sneller::MAX_DEPTH && matches!(entry.tag(), Tag::EmptyObject | Tag::EmptyList) {
                return Err(Refusal::TooDeep);
            }
            out.push(byte);
            Ok(())
        } else if entry.tag().is_number() {
            self.number(entry, self.tape.number(entry), out)
        } else if entry.tag() == Tag::String {
            self.string(entry, self.tape.source(entry), entry.range(), out)
        } else {
            let mut content = std::mem::take(&mut self.values.content);
            let len = decode_with_slack(self.tape.source(entry), entry.range(), &mut content);
            let written = self.string(entry, &content, 0..len, out);
            self.values.content = content;
            written
        }
    }

    /// Closes all containers but the outer `kept`.
    #[inline(always)]
    fn close(&mut self, kept: usize, out: &mut Appender<'_>) {
        let Values { open, fields, sorter, .. } = self.values;
        while let Some(innermost) = open.last().filter(|_| open.len() > kept) {
            if SNELLER {
                sorter.close(&mut out.as_mut_slice()[innermost.body..]);
            }
            containers::close(open, &mut fields.by_path, out);
            open.pop();
        }
    }

    /// Opens the rest of the leaf's containers, and gives how many it has.
    #[inline(always)]
    fn open(&mut self, entry: &Entry, out: &mut Appender<'_>) -> Result<usize, Refusal> {
        let (paths, Values { fields, open, sorter, steps, .. }) = (&self.tape.buffer.paths, &mut *self.values);
        if !fields.by_path[entry.path as usize].is_seen() {
            cold_path();
            fields.plan(paths, entry.path, self.tables);
        }
        let depth = fields.by_path[entry.path as usize].depth as usize;
        if SNELLER && entry.kept() == 0 && !self.tape.starts_object(entry) {
            return Err(Refusal::NoObject);
        } else if SNELLER && depth > sneller::MAX_DEPTH {
            return Err(Refusal::TooDeep);
        }
        paths.for_last_steps(
            entry.path,
            depth - entry.kept(),
            steps,
            #[inline(always)]
            |step| {
                let field = &fields.by_path[paths.parent(step) as usize];
                put_name::<SNELLER>(field, open, sorter, out);
                open.push(Container::open(paths.parent(step), field, paths.is_member(step), out));
                if SNELLER {
                    sorter.open();
                }
            },
        );
        Ok(depth)
    }

    #[inline(always)]
    fn name(&mut self, path: PathId, out: &mut Appender<'_>) {
        let Values { fields, open, sorter, .. } = self.values;
        put_name::<SNELLER>(&fields.by_path[path as usize], open, sorter, out);
    }

    #[inline(always)]
    fn string(
        &mut self,
        entry: &Entry,
        source: &[u8],
        content: Range<usize>,
        out: &mut Appender<'_>,
    ) -> Result<(), Refusal> {
        if Timestamp::is_plausible(&source[content.start..]) {
            cold_path();
            if !entry.has(flag::NEVER_TIME) && self.timestamp(entry, &source[content.clone()], out).is_some() {
                return Ok(());
            }
        }
        if SNELLER && content.len() > sneller::MAX_STRING {
            return Err(Refusal::LongString);
        }
        put_string(source, content, out);
        Ok(())
    }

    /// Writes `text` as a timestamp, if it is one.
    #[inline(always)]
    fn timestamp(&mut self, entry: &Entry, text: &[u8], out: &mut Appender<'_>) -> Option<()> {
        let (minute, mut seconds) = self.values.timestamps[entry.path as usize % TIMESTAMP_CACHES].parse(
            text,
            if SNELLER { Forms::Sneller } else { Forms::Strict },
            #[inline(always)]
            |time| Minute::new(time, SNELLER),
        )?;
        if SNELLER {
            let has_lost_digits;
            (seconds, has_lost_digits) = sneller::in_micros(seconds);
            self.values.losses.times += u64::from(has_lost_digits);
        }
        let nanos = minute.write(seconds, SNELLER, out);
        if let Some(ranges) = self.ranges(entry) {
            widen(&mut ranges.times, [nanos; 2]);
        }
        Some(())
    }

    #[inline(always)]
    fn number(&mut self, entry: &Entry, mut number: Number, out: &mut Appender<'_>) -> Result<(), Refusal> {
        if SNELLER {
            number = self.for_sneller(entry, number)?;
        }
        match number {
            Number::Int(int) => {
                put_int(int, out);
                self.ranges(entry).into_iter().for_each(|ranges| widen(&mut ranges.ints, [int; 2]));
            }
            Number::Float(float) => {
                put_float(float, out);
                self.ranges(entry).into_iter().for_each(|ranges| widen(&mut ranges.floats, [float; 2]));
            }
            Number::BigInt | Number::Decimal => {
                cold_path();
                let (text, is_int) = (self.tape.spelling(entry), number == Number::BigInt);
                out.with_vec(|out| push_long_number(Parts::of(text)?, is_int, out)).ok_or(Refusal::Exponent)?;
                if let Some(ranges) = self.ranges(entry) {
                    let near = nearest_double(text);
                    widen(&mut ranges.floats, [near.next_down(), near.next_up()]);
                }
            }
        }
        Ok(())
    }

    /// The int or float that stands for a number in the Sneller dialect.
    #[inline(always)]
    fn for_sneller(&mut self, entry: &Entry, number: Number) -> Result<Number, Refusal> {
        let float = match number {
            Number::Int(_) => return Ok(number),
            Number::Float(float) => float,
            Number::BigInt | Number::Decimal => {
                let near = nearest_double(self.tape.spelling(entry));
                if number == Number::BigInt || near.is_infinite() || near == 0.0 {
                    return Err(Refusal::LongNumber);
                }
                self.values.losses.numbers += 1;
                near
            }
        };
        Ok(sneller::as_int(float).map_or(Number::Float(float), Number::Int))
    }

    /// The open block's ranges for the leaf's path, unless that is not indexed.
    #[inline(always)]
    fn ranges(&mut self, entry: &Entry) -> Option<&mut Ranges> {
        let fields = &mut self.values.fields;
        let mut slot = Some(fields.by_path[entry.path as usize].slot).filter(|&slot| slot != NOT_INDEXED)?;
        if slot == NO_SLOT {
            cold_path();
            slot = fields.assign_slot(&self.tape.buffer.paths, entry.path, entry.has(flag::UNINDEXED), self.tables);
        }
        Some(&mut fields.run.ranges[usize::from(slot)])
    }
}

/// The encodings of the tags from [`Tag::Null`] on.
const LITERALS: [u8; 5] = [code::NULL, code::BOOL, code::BOOL | 1, code::STRUCT, code::LIST];

/// Writes the field name, if there is one, of a value in the last of `open`.
#[inline(always)]
fn put_name<const SNELLER: bool>(field: &Field, open: &[Container], sorter: &mut FieldSorter, out: &mut Appender<'_>) {
    if SNELLER && let Some(container) = open.last() {
        sorter.note(field.symbol(), out.len() - container.body);
    }
    out.put_word(field.id());
}

/// Decodes a string into `content`, and gives its length. More bytes follow, which makes copying it quicker.
#[inline(always)]
fn decode_with_slack(source: &[u8], text: Range<usize>, content: &mut Vec<u8>) -> usize {
    content.clear();
    let mut out = Appender::new(content);
    unescape::append(source, text, &mut out);
    let len = out.len();
    out.put([0; 128], 128);
    len
}

impl Refusal {
    #[cold]
    fn into_fault(self, tape: TapeRef<'_>, record: &Record, entry: &Entry) -> Fault {
        let paths = &tape.buffer.paths;
        let at = |depth: usize| tape.offset_of(record, entry, paths.ancestor(entry.path, depth));
        let fault = match self {
            Self::NoObject => sneller::refusal(FaultKind::Unfit, at(0), "a record that is not an object"),
            Self::TooDeep => sneller::refusal(FaultKind::Limit, at(sneller::MAX_DEPTH), "nesting deeper than 64"),
            Self::LongString => sneller::refusal(FaultKind::Limit, at(usize::MAX), "a string of more than 4 MiB"),
            Self::LongNumber => {
                sneller::refusal(FaultKind::Unfit, at(usize::MAX), "a number beyond an int64 or a double")
            }
            Self::Exponent => Fault::new(FaultKind::Limit, at(usize::MAX), "an exponent beyond 64 bits"),
        };
        Fault { record_start: record.start as usize, ..fault }
    }
}
