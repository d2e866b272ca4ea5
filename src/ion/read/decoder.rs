//! Puts Ion records on a tape, passing over the values that nobody needs.

use super::leaves::{Bytewise, Scanner, leaf};
use super::records::{StoredRecord, Symbols};
use super::value::Value;
use crate::append::Appender;
use crate::error::Fault;
use crate::ion::binary::code;
use crate::simd::{Cpu, Isa, Kernel, U8x64};
use crate::tape::{PathId, Paths, ROOT, Record, Rules, TapeBuffer};
use crate::transform::{Need, Picker};

/// A tape takes no further record once it stands for this many bytes of JSON. Keys can make those any number of times
/// more than the bytes of Ion.
const MOST_TEXT: usize = 256 << 10;
/// The size of [`Children::cache`].
const CACHED: usize = 4096;
/// Stands for the elements of a list where a field has its symbol id. No table has so many symbols.
const ELEMENT: usize = u32::MAX as usize;

/// Why a record cannot be put on a tape.
pub(super) enum Refusal {
    /// At or after this place in the chunk, the bytes are not what tapemill writes.
    Damage(usize),
    Limit(Fault),
}

/// One worker's state for reading Ion.
pub(crate) struct Decoder {
    rules: Rules,
    isa: Option<Isa>,
    children: Children,
    /// The containers around the innermost one.
    open: Vec<Container>,
}

#[derive(Clone, Copy)]
struct Container {
    end: usize,
    path: PathId,
    /// The path of a list's elements, or [`ROOT`] for a struct.
    elements: PathId,
}

/// Gives the path of a field by its struct's path and its symbol id, so that no key is hashed twice.
#[derive(Default)]
struct Children {
    /// Direct-mapped, and empty until the first use.
    cache: Vec<Child>,
    /// The places in `cache` that are in use.
    filled: Vec<u16>,
    /// Of the paths in `cache`.
    epoch: u64,
}

#[derive(Clone, Copy)]
struct Child {
    parent: PathId,
    symbol: u32,
    path: PathId,
    key_len: u32,
    need: Need,
}

impl Child {
    const NONE: Self = Self { parent: PathId::MAX, symbol: 0, path: ROOT, key_len: 0, need: Need::Nothing };
}

/// What to decode.
pub(super) struct Task<'t, 'c, 'p> {
    pub records: &'t [StoredRecord<'c>],
    pub symbols: &'t Symbols<'c>,
    /// Values that are needed for less than this are left out. Without a picker, all are needed for output.
    pub least: Need,
    /// The same in every task of a decoder.
    pub picker: Option<&'t mut Picker<'p>>,
}

impl Decoder {
    pub fn new(rules: Rules, isa: Option<Isa>) -> Self {
        Self { rules: rules.clamped(), isa, children: Children::default(), open: Vec::new() }
    }

    /// Symbol ids are about to mean other keys.
    pub(super) fn forget_symbols(&mut self) {
        self.children.clear();
    }

    /// Fills `tape` with the first of the task's records, one at least. It gives the bytes of JSON that they stand
    /// for, roughly. After a refusal, the tape holds records that come before it.
    pub(super) fn decode(&mut self, task: Task<'_, '_, '_>, tape: &mut TapeBuffer) -> Result<usize, Refusal> {
        tape.clear();
        self.children.cache.resize(CACHED, Child::NONE);
        if std::mem::replace(&mut self.children.epoch, tape.paths.epoch()) != tape.paths.epoch() {
            self.children.clear();
        }
        let (isa, start) = (self.isa, task.records.first().map_or(0, |first| first.start));
        let decoding = Decoding { decoder: self, task, tape };
        let decoded = match isa {
            Some(isa) => isa.run(decoding),
            None => decoding.records(Bytewise),
        };
        tape.entries.truncate(tape.records.last().map_or(0, |last| last.entries().end));
        if simdutf8::basic::from_utf8(&tape.side).is_err() {
            tape.clear();
            return Err(Refusal::Damage(start));
        }
        decoded
    }
}

struct Decoding<'d, 't, 'c, 'p> {
    decoder: &'d mut Decoder,
    task: Task<'t, 'c, 'p>,
    tape: &'d mut TapeBuffer,
}

impl Kernel for Decoding<'_, '_, '_, '_> {
    type Output = Result<usize, Refusal>;

    #[inline(always)]
    fn run<V: U8x64>(self, cpu: Cpu<V>) -> Self::Output {
        self.records(cpu)
    }
}

impl Decoding<'_, '_, '_, '_> {
    #[inline(always)]
    fn records(mut self, scanner: impl Scanner) -> Result<usize, Refusal> {
        let (Decoder { rules, children, open, .. }, TapeBuffer { entries, records, side, paths, .. }) =
            (self.decoder, self.tape);
        let (mut entries, mut side, least) = (Appender::new(entries), Appender::new(side), self.task.least);
        // The bytes of the keys and of the records themselves, so far.
        let mut size = 0;
        for &StoredRecord { start, mut item } in self.task.records {
            let (damage, end, first) = (|| Refusal::Damage(start), item.body.end, entries.len());
            let size_before = size + side.len();
            let (mut path, mut kept, root) = (ROOT, 0, item);
            // What is left of the innermost container, which around the record is nothing.
            let (mut rest, mut inner) = (item.body, Container { end, path: ROOT, elements: ROOT });
            rest.at = end;
            open.clear();
            'record: loop {
                let mut child = |parent, symbol, size: usize| match children.get(parent, symbol) {
                    Some(child) => Ok(child),
                    // A new path holds a copy of its key.
                    None if size > size_before + rules.max_record_size => Err(Refusal::Limit(too_large(rules, start))),
                    None => children.add(parent, symbol, &mut self.task, paths).ok_or_else(damage),
                };
                match item.value().ok_or_else(damage)? {
                    Value::List(_) | Value::Struct(_) if open.len() >= rules.max_depth => {
                        return Err(Refusal::Limit(rules.too_deep(start)));
                    }
                    Value::List(body) | Value::Struct(body) if !body.is_empty() => {
                        open.push(inner);
                        (rest.at, rest.end) = (body.at, body.end);
                        inner = Container { end: body.end, path, elements: ROOT };
                        if item.first & 0xF0 == code::LIST {
                            let elements = child(path, ELEMENT, size)?;
                            inner.elements = elements.path;
                            rest.at = if elements.need < least { rest.end } else { rest.at };
                        }
                    }
                    value => {
                        entries.push(leaf(value, kept, path, &mut side, scanner));
                        kept = open.len();
                    }
                }
                loop {
                    while rest.is_empty() {
                        let Some(outer) = open.pop() else { break 'record };
                        (inner, rest.end, kept) = (outer, outer.end, kept.min(open.len()));
                    }
                    if inner.elements != ROOT {
                        (path, item) = (inner.elements, rest.item().ok_or_else(damage)?);
                        break;
                    }
                    let symbol = rest.var_uint().filter(|&symbol| symbol < ELEMENT).ok_or_else(damage)?;
                    let field = child(inner.path, symbol, size)?;
                    item = rest.item().ok_or_else(damage)?;
                    if field.need >= least {
                        (path, size) = (field.path, size + field.key_len as usize);
                        break;
                    }
                }
            }
            if entries.len() == first {
                entries.push(leaf(root.value().ok_or_else(damage)?, 0, ROOT, &mut side, scanner));
            }
            size += end - start;
            if size + side.len() - size_before > rules.max_record_size || u32::try_from(end).is_err() {
                return Err(Refusal::Limit(too_large(rules, start)));
            }
            records.push(Record::new(first..entries.len(), start..end));
            if size + side.len() >= MOST_TEXT {
                break;
            }
        }
        Ok(size + side.len())
    }
}

#[cold]
fn too_large(rules: &Rules, start: usize) -> Fault {
    let cause = format!(
        "a record of more than {} bytes as JSON (--max-record-size raises the limit, up to 3GiB)",
        rules.max_record_size
    );
    Fault { cause: cause.into(), ..rules.too_large(start) }
}

impl Children {
    #[inline(always)]
    fn place(parent: PathId, symbol: usize) -> usize {
        // The fields of one struct have ids that lie close together, and get neighbouring places.
        ((parent.wrapping_mul(0x9E37_79B1) >> 20) as usize).wrapping_add(symbol) % CACHED
    }

    #[inline(always)]
    fn get(&self, parent: PathId, symbol: usize) -> Option<Child> {
        let child = self.cache.get(Self::place(parent, symbol))?;
        (child.parent == parent && child.symbol == symbol as u32).then_some(*child)
    }

    /// `None` if the symbol has no name in UTF-8.
    #[inline(never)]
    fn add(&mut self, parent: PathId, symbol: usize, task: &mut Task<'_, '_, '_>, paths: &mut Paths) -> Option<Child> {
        let (path, key_len) = if symbol == ELEMENT {
            (paths.element(parent), 0)
        } else {
            let name = str::from_utf8(task.symbols.name(symbol)?).ok()?;
            (paths.member(parent, name), name.len().try_into().ok()?)
        };
        let need = task.picker.as_mut().map_or(Need::Output, |picker| picker.need(paths, path));
        let (place, child) =
            (Self::place(parent, symbol), Child { parent, symbol: symbol as u32, path, key_len, need });
        if std::mem::replace(&mut self.cache[place], child).parent == Child::NONE.parent {
            self.filled.push(place as u16);
        }
        Some(child)
    }

    fn clear(&mut self) {
        self.filled.drain(..).for_each(|place| self.cache[usize::from(place)] = Child::NONE);
    }
}
