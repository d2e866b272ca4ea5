//! Puts Ion records on a tape, passing over the values that nobody needs.

use super::leaves::{Unspelled, leaf};
use super::records::{StoredRecord, Symbols};
use super::value::Value;
use crate::append::Appender;
use crate::error::Fault;
use crate::format::ion::binary::code;
use crate::option_names::MAX_RECORD_SIZE;
use crate::simd::{Isa, cold_path, with_isa};
use crate::tape::{Entry, PathId, Paths, ROOT, Record, Rules, Tag, TapeBuffer, escape};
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
    unspelled: Unspelled,
    /// The containers around the innermost one.
    open: Vec<Outer>,
}

#[derive(Clone, Copy)]
struct Outer {
    end: usize,
    path: PathId,
    /// The path of a list's elements, or [`ROOT`] for a struct.
    elements: PathId,
}

/// Gives the path of a field by its struct's path and its symbol id, so that no key is hashed twice.
struct Children {
    /// Direct-mapped.
    cache: Box<[Child; CACHED]>,
    /// The places in `cache` that are in use.
    filled: Vec<u16>,
    /// Of the paths in `cache`.
    epoch: u64,
}

#[derive(Clone, Copy)]
struct Child {
    /// The parent's path and the symbol id.
    key: u64,
    path: PathId,
    /// Its [`Need`], and below that the length of its key.
    need_and_len: u32,
}

impl Child {
    const NONE: Self = Self { key: u64::MAX, path: ROOT, need_and_len: 0 };
    const LONGEST_KEY: u32 = u32::MAX >> 2;

    /// The least `need_and_len` of a child that has this need.
    #[inline(always)]
    fn rank(need: Need) -> u32 {
        (need as u32) << 30
    }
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
        let children = Children { cache: Box::new([Child::NONE; CACHED]), filled: Vec::new(), epoch: 0 };
        Self { rules: rules.clamped(), isa, children, unspelled: Unspelled::default(), open: Vec::new() }
    }

    /// Symbol ids are about to mean other keys.
    pub(super) fn forget_symbols(&mut self) {
        self.children.clear();
    }

    /// Fills `tape` with the first of the task's records, one at least. It gives the bytes of JSON that they stand
    /// for, roughly. After a refusal, the tape holds records that come before it.
    pub(super) fn decode(&mut self, task: Task<'_, '_, '_>, tape: &mut TapeBuffer) -> Result<usize, Refusal> {
        tape.clear();
        if std::mem::replace(&mut self.children.epoch, tape.paths.epoch()) != tape.paths.epoch() {
            self.children.clear();
        }
        let (isa, start) = (self.isa, task.records.first().map_or(0, |first| first.start));
        let decoding = Decoding { decoder: self, task, tape };
        let mut decoded = with_isa(
            isa,
            #[inline(always)]
            || decoding.records(),
        );
        tape.entries.truncate(tape.records.last().map_or(0, |last| last.entries().end));
        if simdutf8::basic::from_utf8(&tape.side).is_err() {
            tape.clear();
            decoded = Err(Refusal::Damage(start));
        }
        self.unspelled.spell(&mut tape.entries, &mut tape.side);
        decoded
    }
}

struct Decoding<'d, 't, 'c, 'p> {
    decoder: &'d mut Decoder,
    task: Task<'t, 'c, 'p>,
    tape: &'d mut TapeBuffer,
}

impl Decoding<'_, '_, '_, '_> {
    #[inline(always)]
    fn records(mut self) -> Result<usize, Refusal> {
        let (Decoder { rules, children, unspelled, open, isa }, TapeBuffer { entries, records, side, paths, .. }) =
            (self.decoder, self.tape);
        let (mut entries, least) = (Appender::new(entries), Child::rank(self.task.least));
        // The bytes of the keys and of the records themselves, so far.
        let mut size = 0;
        for &StoredRecord { start, item: root } in self.task.records {
            let (damage, end, first) = (|| Refusal::Damage(start), root.body.end, entries.len());
            let most_size = size + side.len() + unspelled.most_len() + rules.max_record_size;
            let (mut item, mut path, mut kept) = (root, ROOT, 0);
            // What is left of the innermost container, which around the record is nothing.
            let (mut rest, mut parent, mut elements) = (root.body, ROOT, ROOT);
            rest.at = end;
            open.clear();
            'record: loop {
                // A new path holds a copy of its key, so the limit is tested before each.
                let mut child = |parent, symbol, size| {
                    let (place, key) = Children::find(parent, symbol);
                    if children.cache[place].key != key {
                        cold_path();
                        (size <= most_size).then_some(())?;
                        children.add(parent, symbol, &mut self.task, paths)?;
                    }
                    Some(children.cache[place])
                };
                let refusal = |size| if size > most_size { Refusal::Limit(too_large(rules, start)) } else { damage() };
                // Of what tapemill writes, only lists and structs have such a type code.
                if item.first >= code::LIST && open.len() >= rules.max_depth {
                    return Err(Refusal::Limit(rules.too_deep(start)));
                }
                if item.first >= code::LIST && !item.body.is_empty() {
                    open.push(Outer { end: rest.end, path: parent, elements });
                    (rest.at, rest.end, parent, elements) = (item.body.at, item.body.end, path, ROOT);
                    match item.value() {
                        Some(Value::Struct(_)) => {}
                        Some(Value::List(_)) => {
                            let element = child(path, ELEMENT, size).ok_or_else(|| refusal(size))?;
                            elements = element.path;
                            rest.at = if element.need_and_len < least { rest.end } else { rest.at };
                        }
                        _ => return Err(damage()),
                    }
                } else {
                    entries.push(leaf(item, (entries.len(), kept, path), side, unspelled, *isa).ok_or_else(damage)?);
                    kept = open.len();
                }
                loop {
                    while rest.is_empty() {
                        let Some(outer) = open.pop() else { break 'record };
                        (rest.end, parent, elements, kept) =
                            (outer.end, outer.path, outer.elements, kept.min(open.len()));
                    }
                    if elements != ROOT {
                        (path, item) = (elements, rest.item().ok_or_else(damage)?);
                        break;
                    }
                    let symbol = rest.var_uint().filter(|&symbol| symbol < ELEMENT).ok_or_else(damage)?;
                    let field = child(parent, symbol, size).ok_or_else(|| refusal(size))?;
                    let value = rest.item().ok_or_else(damage)?;
                    if field.need_and_len >= least {
                        (item, path) = (value, field.path);
                        size += (field.need_and_len & Child::LONGEST_KEY) as usize;
                        break;
                    }
                }
            }
            if entries.len() == first {
                let tag = if root.body_of(code::LIST).is_some() { Tag::EmptyList } else { Tag::EmptyObject };
                entries.push(Entry::new(tag, 0, ROOT, 0..0));
            }
            size += end - start;
            let total = size + side.len() + unspelled.most_len();
            if total > most_size || u32::try_from(end).is_err() {
                return Err(Refusal::Limit(too_large(rules, start)));
            }
            records.push(Record::new(first..entries.len(), start..end));
            if total >= MOST_TEXT {
                break;
            }
        }
        Ok(size + side.len() + unspelled.most_len())
    }
}

#[cold]
fn too_large(rules: &Rules, start: usize) -> Fault {
    let cause = format!(
        "a record of more than {} bytes as JSON ({MAX_RECORD_SIZE} raises the limit, up to 3GiB)",
        rules.max_record_size
    );
    Fault { cause: cause.into(), ..rules.too_large(start) }
}

impl Children {
    /// A child's place in the cache, and its key.
    #[inline(always)]
    fn find(parent: PathId, symbol: usize) -> (usize, u64) {
        // The fields of one struct have ids that lie close together, and get neighbouring places.
        let place = ((parent.wrapping_mul(0x9E37_79B1) >> 20) as usize).wrapping_add(symbol) % CACHED;
        (place, u64::from(parent) << 32 | symbol as u64)
    }

    /// `None` if the symbol has no name in UTF-8.
    #[inline(never)]
    fn add(&mut self, parent: PathId, symbol: usize, task: &mut Task<'_, '_, '_>, paths: &mut Paths) -> Option<()> {
        let (path, key_len) = match symbol {
            ELEMENT => (paths.element(parent), 0),
            _ => task.symbols.name(symbol).and_then(|name| Some((member(paths, parent, name)?, name.len())))?,
        };
        let need = task.picker.as_mut().map_or(Need::Output, |picker| picker.need(paths, path));
        let need_and_len = Child::rank(need) | key_len.min(Child::LONGEST_KEY as usize) as u32;
        let (place, key) = Self::find(parent, symbol);
        if std::mem::replace(&mut self.cache[place], Child { key, path, need_and_len }).key == Child::NONE.key {
            self.filled.push(place as u16);
        }
        Some(())
    }

    fn clear(&mut self) {
        self.filled.drain(..).for_each(|place| self.cache[usize::from(place)] = Child::NONE);
    }
}

/// Most keys are known from earlier chunks, and are then not checked for UTF-8 again.
fn member(paths: &mut Paths, object: PathId, name: &[u8]) -> Option<PathId> {
    if escape::is_needed(name) {
        return Some(paths.member(object, str::from_utf8(name).ok()?));
    }
    paths.plain_member(object, name)
}
