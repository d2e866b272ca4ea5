//! From a tape's leaves to Ion values, noting symbols and index ranges on the way.
//!
//! The hot loop makes no call, so that its state stays in registers. It pauses for whatever needs one.

use super::binary::{self, code};
use super::containers::{self, OpenContainer};
use super::fields::{Field, Fields};
use super::ranges::Ranges;
use super::run::{Encoded, NO_SLOT, NOT_INDEXED};
use super::scalars::{STRING_HEADERS, push_long_number, put_decimal, put_float, put_int};
use super::sneller::{self, FieldSorter};
use super::times::Times;
use crate::append::{self, Appender, Room, SHORT, can_copy_loosely};
use crate::error::{Fault, FaultKind};
use crate::simd::{Isa, cold_path, opaque, with_isa};
use crate::tape::number::{self, Parts, nearest_double};
use crate::tape::{Entry, Number, ROOT, Record, Tag, TapeRef, Timestamp, flag, unescape};

/// The most bytes that a field name takes with a container's header.
const OPENING_ROOM: usize = 8;

/// The encodings of the tags from [`Tag::Null`] on.
const LITERALS: [u8; 5] = [code::NULL, code::BOOL, code::BOOL | 1, code::STRUCT, code::LIST];

pub(super) struct ValueEncoder {
    isa: Option<Isa>,
    pub fields: Fields,
    /// Numbers that were rounded for the Sneller dialect, and are yet to be warned of.
    pub rounded: u64,
    /// Room for the deepest path so far. The open ones come first, outermost first.
    containers: Vec<OpenContainer>,
    sorter: FieldSorter,
    pub times: Times,
}

/// The lengths of [`Encoded::data`] and [`Encoded::tables`].
#[derive(Clone, Copy)]
pub(super) struct Lengths {
    pub data: usize,
    pub tables: usize,
}

/// How far the hot loop has come.
struct Progress<'a> {
    /// From the next leaf on.
    entries: &'a [Entry],
    /// How many containers are open.
    depth: usize,
    /// The records that have been started, and where in the data the last was.
    records: usize,
    record_start: usize,
    /// No record is started once the data has this length.
    full: usize,
}

/// What the hot loop needs before it can go on with its next leaf.
enum Pause {
    /// Nothing: there is none, or the data is full.
    Done,
    Room,
    /// A plan for its path.
    Plan,
    /// The innermost container closed by a move.
    Close,
    /// Its value written by the slow path. Its field id is written already.
    Value,
}

/// Why a value cannot be written. All but the last are limits of the Sneller dialect.
enum Refusal {
    NoObject,
    TooDeep,
    LongString,
    LongNumber,
    Exponent,
}

impl ValueEncoder {
    pub fn new(isa: Option<Isa>) -> Self {
        let (fields, rounded, containers, sorter) = Default::default();
        Self { isa, fields, rounded, containers, sorter, times: Times::default() }
    }

    /// Writes records, one at least, until the output has reached either of `full`. Gives how many, and the lengths
    /// before the last. The containers that a fragment leaves open wait for the next.
    #[inline(always)]
    pub fn write<const SNELLER: bool>(
        &mut self,
        tape: TapeRef<'_>,
        records: &[Record],
        full: Lengths,
        Encoded { data, tables, .. }: &mut Encoded,
    ) -> Result<(usize, Lengths), Fault> {
        self.fields.update(&tape.buffer.paths);
        self.sorter.clear();
        let entries = &tape.buffer.entries[records[0].entries().start..records[records.len() - 1].entries().end];
        let (depth, full_data) = (tape.buffer.starts_open(), full.data.max(data.len() + 1));
        // Their paths may have lost their meaning since, and no guess for the root is ever used.
        self.containers[..depth].iter_mut().for_each(|container| container.guess.child = ROOT);
        let mut progress = Progress { entries, depth, records: depth.min(1), record_start: 0, full: full_data };
        // The last record that added symbols, counted from 1, and the length of the tables before it.
        let mut planned = (0, 0);
        loop {
            let pause = with_isa(
                self.isa,
                #[inline(always)]
                || {
                    Appender::fixed(
                        data,
                        0,
                        #[inline(always)]
                        |out| self.hot_loop::<SNELLER>(tape.text, &mut progress, out),
                    )
                },
            );
            match (pause, progress.entries.first()) {
                (Pause::Close, _) => self.close::<SNELLER>(&mut progress.depth, data),
                (_, None) if progress.depth > tape.buffer.stays_open => {
                    self.close::<SNELLER>(&mut progress.depth, data)
                }
                (Pause::Room, Some(entry)) => {
                    append::reserve(data, 1024 + OPENING_ROOM * tape.buffer.paths.depth(entry.path));
                }
                (Pause::Plan, Some(entry)) => {
                    let record = progress.records + usize::from(entry.kept() == 0);
                    planned = if planned.0 == record { planned } else { (record, tables.len()) };
                    self.plan::<SNELLER>(tape, entry, tables)
                        .map_err(|why| why.into_fault(tape, &records[record - 1], entry))?;
                    // New paths often come together, as when keys are ids. A refusal waits for its turn.
                    for next in progress.entries[1..].iter().take_while(|next| next.kept() > 0) {
                        if self.fields.by_path[next.path as usize].is_seen()
                            || self.plan::<SNELLER>(tape, next, tables).is_err()
                        {
                            break;
                        }
                    }
                    if tables.len() >= full.tables {
                        progress.full = data.len() + 1;
                    }
                }
                (Pause::Value, Some(entry)) => {
                    // The elements of a list are often alike, and have no names.
                    let is_element = !tape.buffer.paths.is_member(entry.path) && progress.depth > 0;
                    let is_alike = |next: &Entry| {
                        is_element && (next.path, next.kept(), next.tag()) == (entry.path, progress.depth, entry.tag())
                    };
                    let (out, mut entry) = (&mut Appender::new(data), entry);
                    loop {
                        let written = self.value::<SNELLER>(tape, entry, tables, out);
                        written.map_err(|why| why.into_fault(tape, &records[progress.records - 1], entry))?;
                        progress.entries = &progress.entries[1..];
                        let Some(next) = progress.entries.first().filter(|next| is_alike(next)) else { break };
                        entry = next;
                    }
                }
                _ => {
                    let tables = if planned.0 == progress.records { planned.1 } else { tables.len() };
                    return Ok((progress.records, Lengths { data: progress.record_start, tables }));
                }
            }
        }
    }

    #[inline(always)]
    fn hot_loop<const SNELLER: bool>(
        &mut self,
        text: &[u8],
        progress: &mut Progress<'_>,
        out: &mut Appender<'_, u8, false>,
    ) -> Pause {
        let (fields, ranges, sorter) = (&self.fields.by_path[..], &mut self.fields.run.ranges, &mut self.sorter);
        let (containers, times) = (&mut self.containers[..], &mut self.times);
        let (mut entries, mut depth) = (progress.entries.iter(), progress.depth);
        let pause = 'leaves: loop {
            let Some(entry) = entries.clone().next() else { break Pause::Done };
            let (field, kept) = (&fields[entry.path as usize], entry.kept());
            if kept != depth || field.sibling_depth as usize != kept {
                // Keeps the compiler from giving these loops the registers that the rest needs more.
                cold_path();
                while depth > kept {
                    let container = &containers[depth - 1];
                    if SNELLER && !sorter.is_sorted() || container.close_quickly(out).is_none() {
                        break 'leaves Pause::Close;
                    }
                    if SNELLER {
                        sorter.close();
                    }
                    depth -= 1;
                }
                if field.sibling_depth as usize != depth {
                    if kept == 0 && out.len() >= progress.full {
                        break Pause::Done;
                    } else if !field.is_seen() {
                        break Pause::Plan;
                    } else if !out.has_room(OPENING_ROOM * field.depth as usize) {
                        break Pause::Room;
                    } else if kept == 0 {
                        (progress.records, progress.record_start) = (progress.records + 1, out.len());
                    }
                    if field.depth as usize > depth + 1 {
                        // The outer containers are found from the inside, and written from the outside.
                        cold_path();
                        let mut child = field.parent;
                        for container in containers[depth..field.depth as usize - 1].iter_mut().rev() {
                            (container.guess.child, child) = (child, fields[child as usize].parent);
                        }
                        while field.depth as usize > depth + 1 {
                            let child = &fields[containers[depth].guess.child as usize];
                            containers[depth] = open::<SNELLER>(child, fields, (containers, depth), sorter, out);
                            depth += 1;
                        }
                    }
                    if field.depth as usize > depth {
                        containers[depth] = open::<SNELLER>(field, fields, (containers, depth), sorter, out);
                        depth += 1;
                    }
                }
            }
            // Containers have been opened only if there was room for the leaf too.
            if !out.has_room(0) {
                break Pause::Room;
            }
            if SNELLER {
                note_field(field, &containers[..depth], sorter, out.len());
            }
            if put_usual::<SNELLER>(text, entry, field, (ranges, times), out.make_room()).is_none() {
                cold_path();
                if SNELLER && entry.path == ROOT || put_long_string(text, entry, out).is_none() {
                    break Pause::Value;
                }
            }
            entries.next();
        };
        (progress.entries, progress.depth) = (entries.as_slice(), depth);
        pause
    }

    /// Closes the last of the `depth` containers that are open.
    fn close<const SNELLER: bool>(&mut self, depth: &mut usize, data: &mut Vec<u8>) {
        let body = self.containers[*depth - 1].body;
        if SNELLER {
            self.sorter.sort(&mut data[body..]);
            self.sorter.close();
        }
        self.fields.set_guess(containers::close(&mut self.containers[..*depth], data));
        *depth -= 1;
    }

    #[inline(never)]
    fn plan<const SNELLER: bool>(
        &mut self,
        tape: TapeRef<'_>,
        entry: &Entry,
        tables: &mut Vec<u8>,
    ) -> Result<(), Refusal> {
        let (paths, depth) = (&tape.buffer.paths, tape.buffer.paths.depth(entry.path));
        if SNELLER && depth > 0 && !tape.starts_object(entry) {
            return Err(Refusal::NoObject);
        } else if SNELLER && depth > sneller::MAX_DEPTH {
            return Err(Refusal::TooDeep);
        }
        self.fields.plan(paths, entry.path, tables);
        if self.containers.len() < depth {
            self.containers.resize(depth, OpenContainer::default());
        }
        Ok(())
    }

    /// Writes any leaf.
    #[inline(always)]
    fn value<const SNELLER: bool>(
        &mut self,
        tape: TapeRef<'_>,
        entry: &Entry,
        tables: &[u8],
        out: &mut Appender<'_>,
    ) -> Result<(), Refusal> {
        let (tag, paths) = (entry.tag(), &tape.buffer.paths);
        if SNELLER && entry.path == ROOT && tag != Tag::EmptyObject {
            return Err(Refusal::NoObject);
        } else if SNELLER
            && matches!(tag, Tag::EmptyObject | Tag::EmptyList)
            && paths.depth(entry.path) == sneller::MAX_DEPTH
        {
            return Err(Refusal::TooDeep);
        }
        if let Some(&byte) = LITERALS.get((tag as usize).wrapping_sub(Tag::Null as usize)) {
            out.push(byte);
            return Ok(());
        } else if tag.is_number() {
            let number = if SNELLER { self.for_sneller(tape, entry)? } else { tape.number(entry) };
            let (text, ranges) = (tape.spelling(entry), self.fields.ranges(paths, entry, tables));
            match number {
                Number::Int(int) => put_int(int, ranges, &mut out.make_room()),
                Number::Float(float) => put_float(float, SNELLER, ranges, &mut out.make_room()),
                Number::BigInt | Number::Decimal => {
                    let is_int = number == Number::BigInt;
                    out.with_vec(|out| push_long_number(Parts::of(text)?, is_int, out)).ok_or(Refusal::Exponent)?;
                    ranges.into_iter().for_each(|ranges| ranges.widen_around(nearest_double(text)));
                }
            }
            return Ok(());
        }
        let (source, start, mut short) = (tape.source(entry), out.len(), [0; SHORT]);
        let mut text = &source[entry.range()];
        let len = if tag == Tag::Escaped {
            let string = OpenContainer::open_string(text.len(), out);
            unescape::append(source, entry.range(), out);
            let content = &out.as_mut_slice()[string.body..];
            let len = content.len();
            text = short.get_mut(..len).map_or(&[], |short| {
                short.copy_from_slice(content);
                short
            });
            if string.close_quickly(out).is_none() {
                out.with_vec(|out| containers::close(&mut [string], out));
            }
            len
        } else {
            out.put_word(binary::header(code::STRING, text.len()));
            out.copy(source, entry.range());
            text.len()
        };
        if !entry.has(flag::NEVER_TIME)
            && Timestamp::is_plausible(text)
            && let Some(time) = self.times.parse::<SNELLER>(entry.path, text)
        {
            out.truncate(start);
            self.times.put::<SNELLER>(time, self.fields.ranges(paths, entry, tables), &mut out.make_room());
        }
        if SNELLER && len > sneller::MAX_STRING { Err(Refusal::LongString) } else { Ok(()) }
    }

    /// The Sneller dialect has no decimals and no large integers.
    fn for_sneller(&mut self, tape: TapeRef<'_>, entry: &Entry) -> Result<Number, Refusal> {
        let mut number = tape.number(entry);
        if let Number::BigInt | Number::Decimal = number {
            let near = nearest_double(tape.spelling(entry));
            if number == Number::BigInt || near.is_infinite() || near == 0.0 {
                return Err(Refusal::LongNumber);
            }
            self.rounded += 1;
            number = Number::Float(near);
        }
        Ok(number)
    }
}

/// Opens a container that starts with `child`, inside the first `depth` of `containers`.
#[inline(always)]
fn open<const SNELLER: bool>(
    child: &Field,
    fields: &[Field],
    (containers, depth): (&[OpenContainer], usize),
    sorter: &mut FieldSorter,
    out: &mut Appender<'_, u8, false>,
) -> OpenContainer {
    if SNELLER {
        note_field(&fields[child.parent as usize], &containers[..depth], sorter, out.len());
        sorter.open();
    }
    out.make_room().put_snippet(&child.opening);
    OpenContainer { body: out.len(), guess: child.guess }
}

/// Tells the sorter of a value that is about to be written at `at`, inside the last of `open`.
#[inline(always)]
fn note_field(field: &Field, open: &[OpenContainer], sorter: &mut FieldSorter, at: usize) {
    if let Some(container) = open.last() {
        sorter.note(field.symbol(), at - container.body);
    }
}

/// Writes a leaf's name, and also its value if that is of one of the usual sorts, which take no call.
#[inline(always)]
fn put_usual<const SNELLER: bool>(
    text: &[u8],
    entry: &Entry,
    field: &Field,
    (ranges, times): (&mut [Ranges; 256], &mut Times),
    mut room: Room<'_>,
) -> Option<()> {
    room.put_snippet(&field.id);
    if SNELLER && (entry.path == ROOT || field.depth as usize == sneller::MAX_DEPTH) {
        return None;
    }
    // A string that a hint has made a timestamp is spelled as any other is.
    if entry.tag_and_flags() & !flag::TIME == Tag::String as u8 {
        let (start, len) = (entry.start as usize, entry.end.wrapping_sub(entry.start) as usize);
        let bytes = text.get(start..start + SHORT)?.first_chunk::<SHORT>()?;
        if Timestamp::is_plausible(bytes) {
            cold_path();
            if let Some(time) = times.parse::<SNELLER>(entry.path, bytes.get(..len)?) {
                times.put::<SNELLER>(time, slot_ranges(field, ranges)?, &mut room);
                return Some(());
            }
        }
        room.put_snippet(STRING_HEADERS.get(len)?);
        room.put(*bytes, len);
        room.prefetch();
        return Some(());
    }
    // Tests in turn, the likeliest first, are quicker than what the compiler would make of one `match`.
    let sort = opaque(entry.tag_and_flags().into());
    if sort == Tag::Integer as usize {
        put_int(number::quick_int(text, entry.range())?, slot_ranges(field, ranges)?, &mut room);
    } else if sort == Tag::Fraction as usize {
        let Some(float) = number::quick_float(Tag::Fraction, text, entry.range()) else {
            let decimal = number::quick_decimal(text, entry.range()).filter(|_| !SNELLER)?;
            return put_decimal(decimal, slot_ranges(field, ranges)?, &mut room);
        };
        put_float(float, SNELLER, slot_ranges(field, ranges)?, &mut room);
    } else if let Some(&byte) = LITERALS.get(sort.wrapping_sub(Tag::Null as usize)) {
        room.put([byte], 1);
    } else {
        cold_path();
        (sort == Tag::Scientific as usize).then_some(())?;
        let float = number::quick_float(Tag::Scientific, text, entry.range())?;
        put_float(float, SNELLER, slot_ranges(field, ranges)?, &mut room);
    }
    Some(())
}

/// Writes a string that is too long to be usual or a timestamp, if that takes no call.
#[inline(always)]
fn put_long_string(text: &[u8], entry: &Entry, out: &mut Appender<'_, u8, false>) -> Option<()> {
    let len = entry.range().len();
    if !entry.is_plain(Tag::String)
        || len <= SHORT
        || !can_copy_loosely(text, &entry.range())
        || !out.has_room(len + OPENING_ROOM)
    {
        return None;
    }
    out.put_word(binary::header(code::STRING, len));
    out.copy_loosely(text, entry.range());
    Some(())
}

/// The ranges of the field if it is indexed, unless it has yet to get a slot.
#[inline(always)]
fn slot_ranges<'r>(field: &Field, ranges: &'r mut [Ranges; 256]) -> Option<Option<&'r mut Ranges>> {
    match field.slot {
        NOT_INDEXED => Some(None),
        NO_SLOT => None,
        slot => Some(Some(&mut ranges[usize::from(slot)])),
    }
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
