//! From a tape back to JSON text.

mod writer;

use std::fmt;

pub(crate) use writer::NdjsonFile;

use crate::tape::{ByPath, Entry, Tag, TapeRef, Value, escape, flag};

/// Bytes that a short copy moves, whatever its length: one or two vector moves, and no call.
const SHORT: usize = 32;

/// Writes values as compact JSON. Numbers and strings from the input keep their text.
#[derive(Default)]
pub(crate) struct JsonText {
    leads: ByPath<Lead>,
}

/// What stands before a value at some path: `"key":`, or nothing.
#[derive(Clone, Copy)]
struct Lead {
    bytes: [u8; SHORT],
    /// Over [`SHORT`] when the key does not fit in `bytes`.
    len: usize,
}

impl JsonText {
    /// Appends the value that has exactly these entries, without its key.
    #[inline]
    pub fn write(&mut self, tape: TapeRef<'_>, entries: &[Entry], out: &mut Vec<u8>) {
        let paths = &tape.buffer.paths;
        let leads = self.leads.update(paths, |_, path| {
            let mut lead = Lead { bytes: [0; SHORT], len: 0 };
            if let Some(key) = paths.spelling(path) {
                lead.len = key.len() + 3;
                if let Some([open, inside @ .., close, colon]) = lead.bytes.get_mut(..lead.len) {
                    (*open, *close, *colon) = (b'"', b'"', b':');
                    inside.copy_from_slice(key);
                }
            }
            lead
        });
        write_entries(
            tape,
            entries,
            out,
            #[inline(always)]
            |entry, out| {
                let lead = &leads[entry.path as usize];
                if lead.len <= SHORT { put(&lead.bytes, 0, lead.len, out) } else { write_key(tape, entry, out) }
            },
        );
    }
}

#[inline(always)]
fn write_entries(tape: TapeRef<'_>, entries: &[Entry], out: &mut Vec<u8>, key: impl Fn(&Entry, &mut Vec<u8>)) {
    // Every value is followed by a comma, which the end of its container or of the whole takes back.
    let mut closers = Closers::default();
    for (n, entry) in entries.iter().enumerate() {
        if entry.tag == Tag::End {
            if out.last() == Some(&b',') {
                out.pop();
            }
            out.extend_from_slice(&[closers.pop(), b',']);
            continue;
        }
        if n > 0 {
            key(entry, out);
        }
        match entry.tag {
            Tag::Object | Tag::List => {
                let opener = if entry.tag == Tag::Object { b'{' } else { b'[' };
                out.push(opener);
                closers.push(opener + 2);
                continue;
            }
            Tag::Escaped if entry.flags & flag::MADE != 0 => {
                out.push(b'"');
                escape::write(tape.content(entry), out);
                out.push(b'"');
            }
            Tag::String | Tag::Escaped => {
                out.push(b'"');
                put(tape.text, entry.start as usize, entry.len as usize, out);
                out.push(b'"');
            }
            Tag::Null => out.extend_from_slice(b"null"),
            Tag::True => out.extend_from_slice(b"true"),
            Tag::False => out.extend_from_slice(b"false"),
            _ if entry.flags & flag::MADE != 0 => out.extend_from_slice(tape.content(entry)),
            _ => put(tape.text, entry.start as usize, entry.len as usize, out),
        }
        out.push(b',');
    }
    out.pop();
}

/// A stack of closing brackets that needs no allocation for the first 64.
#[derive(Default)]
struct Closers {
    recent: u64,
    depth: usize,
    older: Vec<u64>,
}

impl Closers {
    #[inline(always)]
    fn push(&mut self, closer: u8) {
        if self.depth > 0 && self.depth.is_multiple_of(64) {
            self.older.push(self.recent);
        }
        (self.recent, self.depth) = (self.recent << 1 | u64::from(closer == b'}'), self.depth + 1);
    }

    #[inline(always)]
    fn pop(&mut self) -> u8 {
        let closer = if self.recent & 1 == 1 { b'}' } else { b']' };
        (self.recent, self.depth) = (self.recent >> 1, self.depth - 1);
        if self.depth.is_multiple_of(64) {
            self.recent = self.older.pop().unwrap_or(0);
        }
        closer
    }
}

fn write_key(tape: TapeRef<'_>, entry: &Entry, out: &mut Vec<u8>) {
    if let Some(key) = tape.buffer.paths.spelling(entry.path) {
        out.push(b'"');
        out.extend_from_slice(key);
        out.extend_from_slice(b"\":");
    }
}

/// Appends `len` bytes of `from`, starting at `start`.
#[inline(always)]
fn put(from: &[u8], start: usize, len: usize, out: &mut Vec<u8>) {
    match from[start..].first_chunk::<SHORT>() {
        Some(bytes) if len <= SHORT => {
            let end = out.len() + len;
            out.extend_from_slice(bytes);
            out.truncate(end);
        }
        _ => out.extend_from_slice(&from[start..start + len]),
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        write_entries(self.tape, self.entries, &mut text, |entry, out| write_key(self.tape, entry, out));
        f.write_str(&String::from_utf8_lossy(&text))
    }
}
