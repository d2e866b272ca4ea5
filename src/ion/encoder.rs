//! From tape entries to Ion values, noting symbols and index ranges on the way.
//!
//! # Safety
//!
//! Each entry's turn starts by making room for [`Out::STEP`] bytes, and anything longer makes its own room first.

use super::binary::{self, code};
use super::ranges::{Ranges, widen};
use super::run::{Encoded, NO_SLOT, NOT_INDEXED, OpenRun};
use super::scalars::{Out, push_long_number};
use super::sneller::{self, FieldSorter};
use super::{Dialect, IonOptions, check, chunk};
use crate::error::{Fault, FaultKind};
use crate::index::Backend;
use crate::simd::{Isa, cold_path, with_isa};
use crate::stage::Tally;
use crate::tape::number::Parts;
use crate::tape::{ByPath, Entry, Forms, PathId, Paths, ROOT, Record, Tag, TapeRef, Timestamp, flag, mismatch};

/// Strings are copied this many bytes at a time.
const STRIDE: usize = 64;

/// What the open run knows about a path.
#[derive(Clone, Copy)]
struct Field {
    /// The symbol id as it is written, which is nothing for a list element or a record.
    id: u64,
    id_len: u8,
    /// The size of the last container's header here. A wrong guess costs a move, and never shows in the output.
    header_len: u8,
    slot: u8,
    symbol: u32,
}

impl Field {
    const UNSEEN: Self = Self { id: 0, id_len: u8::MAX, header_len: 1, slot: NO_SLOT, symbol: 0 };
}

/// A container whose header is still to be written.
#[derive(Clone, Copy)]
struct Open {
    body: usize,
    header_len: u8,
    code: u8,
    /// Its first field in the sorter.
    first_field: u32,
}

pub(super) struct Encoder {
    options: IonOptions,
    isa: Option<Isa>,
    /// The backend to blame, if each record is to be decoded again and compared.
    checked_for: Option<Backend>,
    fields: ByPath<Field>,
    state: State,
}

#[derive(Default)]
struct State {
    encoded: Encoded,
    run: OpenRun,
    /// The paths that the open run has seen.
    seen: Vec<PathId>,
    open: Vec<Open>,
    sorter: FieldSorter,
    lost_digits: u64,
    rounded: u64,
}

impl Encoder {
    pub fn new(options: IonOptions, isa: Option<Isa>, checked_for: Option<Backend>) -> Self {
        Self { options, isa, checked_for, fields: ByPath::default(), state: State::default() }
    }

    pub fn write(&mut self, tape: TapeRef<'_>, warnings: &mut Tally) -> Result<(), Fault> {
        match self.options.dialect {
            Dialect::Standard => with_isa(
                self.isa,
                #[inline(always)]
                || self.records::<false>(tape),
            ),
            Dialect::Sneller => {
                with_isa(
                    self.isa,
                    #[inline(always)]
                    || self.records::<true>(tape),
                )?;
                warnings.add(Tally::REPEATED_KEYS, std::mem::take(&mut self.state.sorter.repeated));
                warnings.add(sneller::LOST_DIGITS, std::mem::take(&mut self.state.lost_digits));
                warnings.add(sneller::ROUNDED, std::mem::take(&mut self.state.rounded));
                Ok(())
            }
        }
    }

    pub fn seal(&mut self) {
        self.state.run.end_run(&mut self.state.encoded);
    }

    pub fn encoded(&self) -> &Encoded {
        &self.state.encoded
    }

    /// Starts on the next window.
    pub fn restart(&mut self) {
        let state = &mut self.state;
        state.run.restart(&mut state.encoded);
        state.seen.clear();
        state.open.clear();
        state.sorter = FieldSorter::default();
        (state.lost_digits, state.rounded) = (0, 0);
        self.fields.clear();
    }

    #[inline(always)]
    fn records<const SNELLER: bool>(&mut self, tape: TapeRef<'_>) -> Result<(), Fault> {
        let (align, state) = (self.options.align, &mut self.state);
        // Blocks are small so that chunks fill up, and tables are bounded so that repeating one costs little.
        let (full_block, large) = (align / 128, align / 8);
        let fields = self.fields.update(&tape.buffer.paths, |_, _| Field::UNSEEN);
        for record in &tape.buffer.records {
            if (record.end - record.start) as usize > large {
                state.end_run(fields);
            }
            let (start, table_end) = (state.encoded.data.len(), state.encoded.tables.len());
            let entries = tape.entries_of(record);
            let in_record = |fault: Fault| Fault { record_start: record.start as usize, ..fault };
            state.record::<SNELLER>(tape, record, entries, fields).map_err(in_record)?;
            state.run.block_records += 1;
            let data = &state.encoded.data[start..];
            let table_len = state.run.table_len(&state.encoded);
            if SNELLER && chunk::HEAD_OVERHEAD + table_len + data.len() > align {
                let cause =
                    "a record that does not fit one chunk, as the Sneller dialect needs (--align raises the size)";
                return Err(Fault::new(FaultKind::Limit, record.start as usize, cause));
            }
            if let Some(backend) = self.checked_for {
                let name = |id| state.run.name(id, &state.encoded.tables);
                if !check::same_record(tape, entries, data, &name, self.options.dialect) {
                    return Err(mismatch(backend, "Ion", record.start as usize));
                }
            }
            if state.encoded.data.len() - state.run.block_start >= full_block || table_len > large {
                if data.len() + (state.encoded.tables.len() - table_end) > 4 * large {
                    // A transform made the record large. It may need a chunk to itself.
                    state.run.split_block(state.run.block_records - 1, start, table_end, &mut state.encoded);
                }
                if table_len > large { state.end_run(fields) } else { state.run.end_block(&mut state.encoded) }
            }
        }
        Ok(())
    }
}

impl State {
    #[cold]
    fn end_run(&mut self, fields: &mut [Field]) {
        self.run.end_run(&mut self.encoded);
        // Ids from before the paths started afresh may be out of range, or be reset for nothing.
        for path in self.seen.drain(..) {
            fields.get_mut(path as usize).into_iter().for_each(|field| *field = Field::UNSEEN);
        }
    }

    #[inline(always)]
    fn record<const SNELLER: bool>(
        &mut self,
        tape: TapeRef<'_>,
        record: &Record,
        entries: &[Entry],
        fields: &mut [Field],
    ) -> Result<(), Fault> {
        let paths = &tape.buffer.paths;
        let refuse = |kind, entry: &Entry, what| sneller::refusal(kind, place(record, entry), what);
        if SNELLER && entries[0].tag != Tag::Object {
            return Err(sneller::refusal(FaultKind::Unfit, record.start as usize, "a record that is not an object"));
        }
        let (mut out, mut room_end) = self.room(0);
        // SAFETY: see the module's rule. `out` is handed back with `commit` before anything else touches the data.
        unsafe {
            for entry in entries {
                if out.0 > room_end {
                    self.commit(out);
                    (out, room_end) = self.room(0);
                }
                let path = entry.path as usize;
                if fields[path].id_len == Field::UNSEEN.id_len {
                    fields[path] = self.first_sight(paths, entry.path);
                }
                let (field, field_start) = (fields[path], out);
                if SNELLER && field.symbol != 0 && entry.tag != Tag::End {
                    self.sorter.fields.push((field.symbol, self.offset(out)));
                }
                out.encoded((field.id, field.id_len.into()));
                macro_rules! ranges {
                    () => {
                        self.ranges(field.slot, fields, paths, entry)
                    };
                }
                match entry.tag {
                    Tag::String | Tag::Escaped => {
                        let (home, start, len) = if entry.tag == Tag::String {
                            (tape.text, entry.start as usize, entry.len as usize)
                        } else {
                            (&tape.buffer.side[..], entry.value as u32 as usize, (entry.value >> 32) as usize)
                        };
                        if len <= STRIDE
                            && let Some(bytes) = home.get(start..start + STRIDE)
                            && !Timestamp::is_plausible(bytes)
                        {
                            out.encoded(binary::header(code::STRING, len));
                            out.0.copy_from_nonoverlapping(bytes.as_ptr(), STRIDE);
                            out.0 = out.0.add(len);
                            continue;
                        }
                        let content = &home[start..start + len];
                        if Timestamp::is_plausible(content)
                            && entry.flags & flag::NEVER_TIME == 0
                            && let Some((utc, offset)) = as_utc(content, SNELLER)
                        {
                            let stored = if SNELLER { sneller::to_microseconds(utc) } else { utc };
                            if SNELLER {
                                self.lost_digits += u64::from(stored.subsec_nanos() != utc.subsec_nanos());
                                out.timestamp(&stored, Some(0), u32::from(stored.digits) / 2);
                            } else {
                                out.timestamp(&stored, offset, 0);
                            }
                            if field.slot != NOT_INDEXED {
                                widen(&mut ranges!().times, [stored.unix_nanos(); 2]);
                            }
                            continue;
                        }
                        if SNELLER && len > sneller::MAX_STRING {
                            return Err(refuse(FaultKind::Limit, entry, "a string of more than 4 MiB"));
                        }
                        if out.0.addr() + len > room_end.addr() {
                            self.commit(out);
                            (out, room_end) = self.room(len);
                        }
                        out.encoded(binary::header(code::STRING, len));
                        out.0.copy_from_nonoverlapping(content.as_ptr(), len);
                        out.0 = out.0.add(len);
                    }
                    Tag::Int => {
                        out.int(entry.value as i64);
                        widen(&mut ranges!().ints, [entry.value as i64; 2]);
                    }
                    Tag::Float => {
                        let float = f64::from_bits(entry.value);
                        self.float::<SNELLER>(float, &mut out, field.slot, fields, paths, entry);
                    }
                    Tag::Null | Tag::False | Tag::True => {
                        let bool = code::BOOL | u8::from(entry.tag == Tag::True);
                        out.put([if entry.tag == Tag::Null { code::NULL } else { bool }], 1);
                    }
                    Tag::Object | Tag::List => {
                        if SNELLER && self.open.len() == sneller::MAX_DEPTH {
                            return Err(refuse(FaultKind::Limit, entry, "nesting deeper than 64"));
                        }
                        out.0 = out.0.add(field.header_len.into());
                        self.open.push(Open {
                            body: self.offset(out),
                            header_len: field.header_len,
                            code: if entry.tag == Tag::Object { code::STRUCT } else { code::LIST },
                            first_field: if SNELLER { self.sorter.fields.len() as u32 } else { 0 },
                        });
                    }
                    Tag::End => {
                        out = field_start;
                        let Some(open) = self.open.pop() else { break };
                        let data = self.encoded.data.as_mut_ptr();
                        if SNELLER && open.code == code::STRUCT {
                            let written = std::slice::from_raw_parts_mut(data, self.offset(out));
                            out.0 = data.add(self.sorter.sort(open.first_field as usize, written));
                        }
                        let len = self.offset(out) - open.body;
                        let (header, header_len) = binary::header(open.code, len);
                        let start = data.add(open.body - usize::from(open.header_len));
                        if header_len != usize::from(open.header_len) {
                            cold_path();
                            start.add(header_len).copy_from(data.add(open.body), len);
                            out.0 = start.add(header_len + len);
                            fields[path].header_len = header_len as u8;
                        }
                        write_exactly(start, header, header_len);
                    }
                    Tag::BigInt | Tag::Decimal => {
                        cold_path();
                        let near: f64 = tape.str(entry).parse().unwrap_or(f64::NAN);
                        if SNELLER {
                            if entry.tag == Tag::BigInt || near.is_infinite() || near == 0.0 {
                                return Err(refuse(FaultKind::Unfit, entry, "a number beyond an int64 or a double"));
                            }
                            self.rounded += 1;
                            self.float::<SNELLER>(near, &mut out, field.slot, fields, paths, entry);
                            continue;
                        }
                        widen(&mut ranges!().floats, [near.next_down(), near.next_up()]);
                        self.commit(out);
                        Parts::of(tape.content(entry))
                            .and_then(|parts| push_long_number(parts, entry.tag == Tag::BigInt, &mut self.encoded.data))
                            .ok_or_else(|| {
                                Fault::new(FaultKind::Limit, place(record, entry), "an exponent beyond 64 bits")
                            })?;
                        (out, room_end) = self.room(0);
                    }
                }
            }
            self.commit(out);
        }
        Ok(())
    }

    #[inline(always)]
    unsafe fn float<const SNELLER: bool>(
        &mut self,
        float: f64,
        out: &mut Out,
        slot: u8,
        fields: &mut [Field],
        paths: &Paths,
        entry: &Entry,
    ) {
        let ranges = self.ranges(slot, fields, paths, entry);
        // SAFETY: the caller has made room.
        unsafe {
            if SNELLER && let Some(int) = sneller::as_int(float) {
                out.int(int);
                widen(&mut ranges.ints, [int; 2]);
            } else {
                out.float(float);
                widen(&mut ranges.floats, [float; 2]);
            }
        }
    }

    /// The end of the data, and the last place from which a step fits, after making room for `len` bytes and two steps.
    #[inline(always)]
    fn room(&mut self, len: usize) -> (Out, *mut u8) {
        let data = &mut self.encoded.data;
        data.reserve(len + 2 * Out::STEP);
        (Out(data.as_mut_ptr().wrapping_add(data.len())), data.as_mut_ptr().wrapping_add(data.capacity() - Out::STEP))
    }

    #[inline(always)]
    fn offset(&self, out: Out) -> usize {
        out.0.addr() - self.encoded.data.as_ptr().addr()
    }

    /// Keeps the bytes up to `out`. Headers of open containers are not yet written, and nothing reads them before.
    #[inline(always)]
    unsafe fn commit(&mut self, out: Out) {
        // SAFETY: `out` came from `room`.
        unsafe { self.encoded.data.set_len(self.offset(out)) }
    }

    #[inline(always)]
    fn ranges(&mut self, mut slot: u8, fields: &mut [Field], paths: &Paths, entry: &Entry) -> &mut Ranges {
        if slot == NO_SLOT {
            slot = self.assign_slot(fields, paths, entry);
        }
        self.run.used[usize::from(slot)] = 1;
        &mut self.run.ranges[usize::from(slot)]
    }

    #[cold]
    fn first_sight(&mut self, paths: &Paths, path: PathId) -> Field {
        self.seen.push(path);
        let Some(name) = paths.name(path) else { return Field { id_len: 0, slot: NOT_INDEXED, ..Field::UNSEEN } };
        let symbol = self.run.symbol(name, &mut self.encoded.tables);
        let (id, id_len) = binary::var_uint(symbol.into());
        Field { id, id_len: id_len as u8, symbol, ..Field::UNSEEN }
    }

    /// Paths get a slot with their first number or timestamp, if they are up to three keys with no list between.
    #[cold]
    fn assign_slot(&mut self, fields: &mut [Field], paths: &Paths, entry: &Entry) -> u8 {
        let (mut steps, mut symbols, mut depth, mut path) = ([ROOT; 3], [0; 3], 0, entry.path);
        while depth < 3 && fields[path as usize].symbol != 0 {
            (steps[depth], symbols[depth]) = (path, fields[path as usize].symbol);
            (depth, path) = (depth + 1, paths.parent(path));
        }
        let keys = || steps[..depth].iter().rev().filter_map(|&step| paths.name(step)).collect();
        let slot = if path == ROOT { self.run.slot(symbols, keys) } else { NOT_INDEXED };
        if entry.flags & flag::UNINDEXED != 0 {
            self.run.keep_out(slot);
        }
        fields[entry.path as usize].slot = slot;
        slot
    }
}

/// The clock in UTC and the offset, if the string is a timestamp. One whose year leaves 1 to 9999 in UTC stays a
/// string, since Ion stores it that way and readers refuse such years.
#[inline(always)]
fn as_utc(text: &[u8], is_sneller: bool) -> Option<(Timestamp, Option<i16>)> {
    let time = Timestamp::parse(text, if is_sneller { Forms::Sneller } else { Forms::Strict })?;
    let utc = if time.offset.unwrap_or(0) == 0 { time } else { time.at_offset(Some(0)).filter(Timestamp::is_real)? };
    Some((utc, time.offset))
}

/// Writes the first `len` bytes of a header, and nothing after them.
#[inline(always)]
unsafe fn write_exactly(to: *mut u8, header: u64, len: usize) {
    // SAFETY: the caller has room for `len` bytes.
    unsafe {
        if len > 3 {
            return to.copy_from_nonoverlapping(header.to_le_bytes().as_ptr(), len);
        }
        // The first, middle and last byte cover every length up to three, without a branch.
        for at in [0, len / 2, len - 1] {
            to.add(at).write((header >> (8 * at)) as u8);
        }
    }
}

/// Where to point in the input for an entry, which a transform may have made.
fn place(record: &Record, entry: &Entry) -> usize {
    let is_in_record = entry.flags & flag::MADE == 0 && (record.start..record.end).contains(&entry.start);
    (if is_in_record { entry.start } else { record.start }) as usize
}
