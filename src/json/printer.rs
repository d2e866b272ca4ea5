//! Prints values as compact JSON. Keys, numbers and strings keep their text.

use std::borrow::Borrow;
use std::fmt;

use crate::append::Appender;
use crate::simd::cold_path;
use crate::tape::{ByPath, Entry, PathId, Paths, Tag, TapeRef, Value};

#[derive(Default)]
pub(crate) struct Printer {
    prefixes: ByPath<KeyPrefix>,
    nesting: Nesting,
}

/// What stands before a value at some path, if another comes before it: `,"key":`, or only the comma.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct KeyPrefix {
    bytes: [u8; LONGEST_PREFIX],
    /// Over [`LONGEST_PREFIX`] when the key does not fit in `bytes`.
    len: u32,
    depth: u32,
}

const LONGEST_PREFIX: usize = 56;

#[derive(Default)]
struct Nesting {
    /// Of each open container.
    closers: Vec<u8>,
    scratch: Vec<PathId>,
}

impl KeyPrefix {
    fn new(paths: &Paths, path: PathId) -> Self {
        let mut prefix = Self { bytes: [b','; LONGEST_PREFIX], len: 1, depth: paths.depth(path) as u32 };
        if let Some(key) = paths.spelling(path) {
            prefix.len = u32::try_from(key.len() + 4).unwrap_or(u32::MAX);
            if let Some([_, open, inside @ .., close, colon]) = prefix.bytes.get_mut(..key.len() + 4) {
                (*open, *close, *colon) = (b'"', b'"', b':');
                inside.copy_from_slice(key);
            }
        }
        prefix
    }

    #[inline(always)]
    fn put(&self, paths: &Paths, path: PathId, out: &mut Appender<'_>) {
        if self.len as usize <= LONGEST_PREFIX {
            return out.put(self.bytes, self.len as usize);
        }
        cold_path();
        out.put(*b",\"", 2);
        out.extend(paths.spelling(path).unwrap_or_default());
        out.put(*b"\":", 2);
    }
}

impl Printer {
    /// Appends the value that has exactly these leaves and lies `depth` containers deep, without its key.
    #[inline]
    pub fn write(&mut self, tape: TapeRef<'_>, entries: &[Entry], depth: usize, out: &mut Vec<u8>) {
        let prefixes = self.prefixes.update(&tape.buffer.paths, |_, path| KeyPrefix::new(&tape.buffer.paths, path));
        self.nesting.write(tape, entries, depth, |path| &prefixes[path as usize], &mut Appender::new(out));
    }

    /// Appends each record, and a newline after it.
    pub fn write_lines(&mut self, tape: TapeRef<'_>, out: &mut Vec<u8>) {
        let prefixes = self.prefixes.update(&tape.buffer.paths, |_, path| KeyPrefix::new(&tape.buffer.paths, path));
        let mut out = Appender::new(out);
        for record in &tape.buffer.records {
            self.nesting.write(tape, tape.entries_of(record), 0, |path| &prefixes[path as usize], &mut out);
            out.push(b'\n');
        }
    }
}

impl Nesting {
    #[inline(always)]
    fn write<P: Borrow<KeyPrefix>>(
        &mut self,
        tape: TapeRef<'_>,
        entries: &[Entry],
        outer_depth: usize,
        prefix_at: impl Fn(PathId) -> P,
        out: &mut Appender<'_>,
    ) {
        let (paths, Self { closers, scratch }) = (&tape.buffer.paths, self);
        // No leaf keeps this many containers, so the first is never taken for a sibling.
        let mut open = usize::MAX;
        for entry in entries {
            let prefix = prefix_at(entry.path);
            let depth = prefix.borrow().depth as usize;
            if entry.kept() == open && depth == open {
                prefix.borrow().put(paths, entry.path, out);
            } else {
                let (kept, mut follows_sibling) = (entry.kept().max(outer_depth), open != usize::MAX);
                close(closers, kept - outer_depth, out);
                paths.for_last_steps(
                    entry.path,
                    depth - kept + usize::from(follows_sibling),
                    scratch,
                    #[inline(always)]
                    |step| {
                        let comma = out.len();
                        prefix_at(step).borrow().put(paths, step, out);
                        if !std::mem::take(&mut follows_sibling) {
                            let [opener, closer] = if paths.is_member(step) { *b"{}" } else { *b"[]" };
                            out.as_mut_slice()[comma] = opener;
                            closers.push(closer);
                        }
                    },
                );
                open = depth;
            }
            write_leaf(tape, entry, out);
        }
        close(closers, 0, out);
    }
}

#[inline(always)]
fn close(closers: &mut Vec<u8>, kept: usize, out: &mut Appender<'_>) {
    while closers.len() > kept
        && let Some(closer) = closers.pop()
    {
        out.push(closer);
    }
}

#[inline(always)]
fn write_leaf(tape: TapeRef<'_>, entry: &Entry, out: &mut Appender<'_>) {
    const LITERALS: [([u8; 8], usize); 5] =
        [(*b"null    ", 4), (*b"false   ", 5), (*b"true    ", 4), (*b"{}      ", 2), (*b"[]      ", 2)];
    let tag = entry.tag();
    if let Some(&(text, len)) = LITERALS.get((tag as usize).wrapping_sub(Tag::Null as usize)) {
        return out.put(text, len);
    }
    out.put([b'"'], tag.is_string().into());
    out.copy(tape.source(entry), entry.range());
    out.put([b'"'], tag.is_string().into());
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (paths, mut bytes) = (&self.tape.buffer.paths, Vec::new());
        let prefix_at = |path| KeyPrefix::new(paths, path);
        Nesting::default().write(
            self.tape,
            self.entries,
            paths.depth(self.path),
            prefix_at,
            &mut Appender::new(&mut bytes),
        );
        f.write_str(&String::from_utf8_lossy(&bytes))
    }
}
