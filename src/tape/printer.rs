//! Prints values as compact JSON. Keys, numbers and strings keep their text.

use std::fmt;

use super::{ByPath, Entry, PathId, Paths, ROOT, Record, Tag, TapeRef, Value};
use crate::append::{Appender, SHORT};
use crate::simd::{Isa, cold_path, with_isa};

/// The most containers that planned glue closes, and one more than the most steps that it takes down.
const LEVELS: usize = 8;

/// The most glue between two siblings that is copied in one move.
const NEAR: usize = 32;

/// The texts of the tags from [`Tag::Null`] on.
const LITERALS: [([u8; 8], usize); 5] =
    [(*b"null    ", 4), (*b"false   ", 5), (*b"true    ", 4), (*b"{}      ", 2), (*b"[]      ", 2)];

#[derive(Default)]
pub(crate) struct Printer {
    plans: ByPath<Plan>,
    scratch: Vec<PathId>,
}

/// The glue around a leaf at some path, if it were its record's only one: `{"a":[{"b":` and `}]}`.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Plan {
    /// The end of the glue before the leaf, in the first half. The second lets a copy of fixed size start anywhere,
    /// and its last [`NEAR`] bytes start with the glue after a sibling: `,"b":`.
    opening: [u8; 2 * SHORT],
    /// For each number of last steps, the length of their part of that glue, or 255 if it is more.
    lengths: [u8; LEVELS],
    closers: [u8; LEVELS],
    depth: u32,
    /// As `depth` if the plan has the glue after a sibling, and else `u32::MAX`.
    sibling_depth: u32,
}

impl Plan {
    const ROOT: Self = Self { opening: [0; _], lengths: [0; _], closers: [0; _], depth: 0, sibling_depth: u32::MAX };

    fn new(paths: &Paths, path: PathId, parent: &Self) -> Self {
        let key = paths.spelling(path);
        let (len, mut plan) = (key.map_or(1, |key| key.len() + 4), Self { depth: parent.depth + 1, ..Self::ROOT });
        if len <= SHORT {
            plan.opening[..SHORT].copy_from_slice(&parent.opening[len..len + SHORT]);
            match (&mut plan.opening[SHORT - len..SHORT], key) {
                ([brace, open, inside @ .., close, colon], Some(key)) => {
                    [*brace, *open, *close, *colon] = *b"{\"\":";
                    inside.copy_from_slice(key);
                }
                (bracket, _) => bracket[0] = b'[',
            }
        }
        if len <= NEAR {
            plan.opening.copy_within(SHORT - len..SHORT, 2 * SHORT - NEAR);
            (plan.opening[2 * SHORT - NEAR], plan.sibling_depth) = (b',', plan.depth);
        }
        for level in 1..LEVELS {
            plan.lengths[level] = parent.lengths[level - 1].saturating_add(len.min(255) as u8);
        }
        plan.closers = (u64::from_le_bytes(parent.closers) << 8 | u64::from(closer(paths, path))).to_le_bytes();
        plan
    }

    /// The glue of the last `steps` of the path, and its length, if the plan holds all of that.
    #[inline(always)]
    fn opening(&self, steps: usize) -> Option<(&[u8; SHORT + 1], usize)> {
        let len = Some(usize::from(*self.lengths.get(steps)?)).filter(|len| (1..=SHORT).contains(len))?;
        Some((self.opening[SHORT - len..].first_chunk()?, len))
    }
}

impl Printer {
    /// Appends the value that has exactly these leaves and lies `depth` containers deep, without its key. In a
    /// fragment, it may have started on the tape before, and may go on in the next.
    #[inline]
    pub fn write(&mut self, tape: TapeRef<'_>, entries: &[Entry], depth: usize, out: &mut Vec<u8>) {
        self.plan(&tape.buffer.paths);
        let (start, kept) = (out.len(), entries.first().map_or(0, Entry::kept));
        let after = if tape.goes_on(entries, depth) { tape.buffer.stays_open } else { depth };
        let depths = [depth.max(kept.saturating_sub(1)), after];
        write_value(tape, entries, depths, &self.plans, &mut self.scratch, &mut Appender::new(out));
        if kept > depth {
            // The innermost container that is kept has been opened again.
            out[start] = b',';
        }
    }

    /// Appends each record, and a newline after it.
    pub fn write_lines(&mut self, tape: TapeRef<'_>, out: &mut Vec<u8>) {
        let is_finished = tape.buffer.stays_open == 0;
        if tape.buffer.is_fragment() && !tape.buffer.is_verbatim {
            self.write(tape, &tape.buffer.entries, 0, out);
            return out.extend(is_finished.then_some(b'\n'));
        } else if !is_finished {
            return;
        } else if tape.buffer.is_verbatim {
            // Twice as fast, for the whole conversion.
            return lines(
                tape,
                out,
                #[inline(always)]
                |record, out| out.copy(tape.text, record.range()),
            );
        }
        self.plan(&tape.buffer.paths);
        let (plans, scratch) = (&self.plans[..], &mut self.scratch);
        lines(
            tape,
            out,
            #[inline(always)]
            |record, out| write_value(tape, tape.entries_of(record), [0; 2], plans, scratch, out),
        );
    }

    #[inline]
    fn plan(&mut self, paths: &Paths) {
        self.plans.update(paths, |plans, path| match path {
            ROOT => Plan::ROOT,
            _ => Plan::new(paths, path, &plans[paths.parent(path) as usize]),
        });
    }
}

#[inline(always)]
fn lines(tape: TapeRef<'_>, out: &mut Vec<u8>, mut write: impl FnMut(&Record, &mut Appender<'_>)) {
    with_isa(
        Isa::best(),
        #[inline(always)]
        move || {
            let mut out = Appender::new(out);
            for record in &tape.buffer.records {
                write(record, &mut out);
                out.push(b'\n');
            }
        },
    )
}

/// The two depths count the containers that are open before and after what it writes. Without `plans`, or where they do
/// not reach, the glue is put together step by step.
#[inline(always)]
fn write_value(
    tape: TapeRef<'_>,
    entries: &[Entry],
    [depth_before, depth_after]: [usize; 2],
    plans: &[Plan],
    scratch: &mut Vec<PathId>,
    out: &mut Appender<'_>,
) {
    let (paths, mut rest) = (&tape.buffer.paths, entries.iter());
    let Some(first) = rest.next() else { return };
    let (mut last, steps) = (first, paths.depth(first.path) - depth_before);
    match plans.get(first.path as usize).and_then(|plan| plan.opening(steps)) {
        Some((opening, len)) => out.put(*opening, len),
        None if steps == 0 => {}
        None => out.with_vec(|out| open(paths, first.path, steps, scratch, out)),
    }
    let mut depth = steps + depth_before;
    loop {
        write_leaf(tape, last, out);
        let Some(entry) = rest.next() else { break };
        let (plan, kept, mut room) = (plans.get(entry.path as usize), entry.kept(), out.make_room());
        room.prefetch();
        if let Some(plan) = plan.filter(|plan| kept == depth && plan.sibling_depth as usize == kept) {
            room.put(*plan.opening.last_chunk::<NEAR>().expect("it is longer"), plan.lengths[1].into());
        } else if let (Some(before), Some(plan)) = (plans.get(last.path as usize), plan)
            && let closed @ ..=LEVELS = depth.wrapping_sub(kept)
            && let Some(([_, opening @ ..], len)) = plan.opening((plan.depth as usize + 1).wrapping_sub(kept))
        {
            room.put(before.closers, closed);
            room.put([b','], 1);
            room.put(*opening, len - 1);
            depth = plan.depth as usize;
        } else {
            cold_path();
            depth = paths.depth(entry.path);
            out.with_vec(|out| {
                close(paths, last.path, kept, out);
                let comma = out.len();
                open(paths, entry.path, depth + 1 - kept, scratch, out);
                out[comma] = b',';
            });
        }
        last = entry;
    }
    match (plans.get(last.path as usize), depth - depth_after) {
        (Some(plan), closed @ ..=LEVELS) => out.put(plan.closers, closed),
        _ => out.with_vec(|out| close(paths, last.path, depth_after, out)),
    }
}

/// Opens a container for each of the last `steps` of `path`, up to its first value.
#[inline(never)]
fn open(paths: &Paths, path: PathId, steps: usize, scratch: &mut Vec<PathId>, out: &mut Vec<u8>) {
    paths.for_last_steps(path, steps, scratch, |step| match paths.spelling(step) {
        Some(key) => [b"{\"", key, b"\":"].into_iter().for_each(|part| out.extend_from_slice(part)),
        None => out.push(b'['),
    });
}

/// Closes the containers around a leaf at `path`, but for the outer `kept`.
#[inline(never)]
fn close(paths: &Paths, mut path: PathId, kept: usize, out: &mut Vec<u8>) {
    for _ in kept..paths.depth(path) {
        out.push(closer(paths, path));
        path = paths.parent(path);
    }
}

fn closer(paths: &Paths, path: PathId) -> u8 {
    if paths.is_member(path) { b'}' } else { b']' }
}

#[inline(always)]
pub(crate) fn write_leaf(tape: TapeRef<'_>, entry: &Entry, out: &mut Appender<'_>) {
    let tag = entry.tag_number();
    if let Some(&(text, len)) = LITERALS.get(tag.wrapping_sub(Tag::Null as usize)) {
        return out.put(text, len);
    }
    let (start, len) = (entry.start as usize, entry.end.wrapping_sub(entry.start) as usize);
    let quotes = usize::from(tag <= Tag::Escaped as usize);
    let mut room = out.make_room();
    room.put([b'"'], quotes);
    if len <= SHORT
        && let Some(text) = tape.source(entry).get(start..start + SHORT).and_then(<[u8]>::first_chunk::<SHORT>)
    {
        room.put(*text, len);
        room.put([b'"'], quotes);
    } else {
        cold_path();
        out.copy(tape.source(entry), entry.range());
        out.put([b'"'], quotes);
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (depth, mut bytes) = (self.tape.buffer.paths.depth(self.path), Vec::new());
        write_value(self.tape, self.entries, [depth; 2], &[], &mut Vec::new(), &mut Appender::new(&mut bytes));
        f.write_str(&String::from_utf8_lossy(&bytes))
    }
}
