//! From a tape back to JSON text.

use super::text::{SHORT, Text};
use super::{ByPath, Entry, PathId, Paths, Tag, TapeRef, flag};

/// Writes values as compact JSON. Numbers and strings from the input keep their text.
#[derive(Default)]
pub(crate) struct JsonText {
    leads: ByPath<Lead>,
}

/// What stands before a value at some path: `"key":`, or nothing.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Lead {
    bytes: [u8; LEAD],
    /// Over [`LEAD`] when the key does not fit in `bytes`.
    len: u8,
}

const LEAD: usize = 2 * SHORT - 1;

impl Lead {
    fn new(paths: &Paths, path: PathId) -> Self {
        let mut lead = Self { bytes: [0; LEAD], len: 0 };
        if let Some(key) = paths.spelling(path) {
            lead.len = u8::try_from(key.len() + 3).unwrap_or(u8::MAX);
            if let Some([open, inside @ .., close, colon]) = lead.bytes.get_mut(..key.len() + 3) {
                (*open, *close, *colon) = (b'"', b'"', b':');
                inside.copy_from_slice(key);
            }
        }
        lead
    }
}

impl JsonText {
    /// Appends the value that has exactly these entries, without its key.
    #[cfg(feature = "arrow")]
    #[inline]
    pub fn write(&mut self, tape: TapeRef<'_>, entries: &[Entry], out: &mut Vec<u8>) {
        let leads = self.leads(&tape.buffer.paths);
        let mut text = Text::new(out);
        write_value(tape, entries, |path| &leads[path as usize], None, &mut text);
        text.finish();
    }

    /// Appends each record, and a newline after it.
    pub fn write_lines(&mut self, tape: TapeRef<'_>, out: &mut Vec<u8>) {
        let leads = self.leads(&tape.buffer.paths);
        let mut text = Text::new(out);
        for record in &tape.buffer.records {
            write_value(tape, tape.entries_of(record), |path| &leads[path as usize], Some(b'\n'), &mut text);
        }
        text.finish();
    }

    #[inline(always)]
    fn leads(&mut self, paths: &Paths) -> &[Lead] {
        self.leads.update(paths, |_, path| Lead::new(paths, path))
    }
}

/// Every value is followed by a comma, which the end of its container or of the whole takes back.
#[inline(always)]
fn write_value<L: std::borrow::Borrow<Lead>>(
    tape: TapeRef<'_>,
    entries: &[Entry],
    lead_at: impl Fn(PathId) -> L,
    terminator: Option<u8>,
    out: &mut Text<'_>,
) {
    let Some((mut entry, rest)) = entries.split_first() else { return };
    let (mut rest, side, mut is_member) = (rest.iter(), &tape.buffer.side[..], false);
    out.make_room();
    // SAFETY: between two makings of room, at most a long lead, or two short copies and four signs, are appended. A
    // value does not start with `End`, so each byte that is taken back was appended for an entry before.
    unsafe {
        loop {
            let (start, len) = (entry.start as usize, entry.len as usize);
            match entry.tag {
                Tag::Escaped if entry.flags & flag::MADE != 0 => {
                    out.put(b"\"", 1);
                    out.escape(side, entry.value as u32 as usize, (entry.value >> 32) as usize);
                    out.put(b"\",", 2);
                }
                Tag::String | Tag::Escaped => {
                    out.put(b"\"", 1);
                    out.copy(tape.text, start, len);
                    out.put(b"\",", 2);
                }
                Tag::Int | Tag::Float | Tag::BigInt | Tag::Decimal => {
                    out.copy(if entry.flags & flag::MADE == 0 { tape.text } else { side }, start, len);
                    out.put(b",", 1);
                }
                Tag::Null => out.put(b"null,   ", 5),
                Tag::True => out.put(b"true,   ", 5),
                Tag::False => out.put(b"false,  ", 6),
                Tag::Object | Tag::List if entry.value == 1 => {
                    out.put(if entry.tag == Tag::Object { b"{}, " } else { b"[], " }, 3);
                    rest.next();
                }
                Tag::Object => out.put(b"{", 1),
                Tag::List => out.put(b"[", 1),
                Tag::End => {
                    // The container is not empty, and its last child shows its kind.
                    out.pop();
                    out.put(if is_member { b"}," } else { b"]," }, 2);
                    is_member = lead_at(entry.path).borrow().len > 0;
                }
            }
            let Some(next) = rest.next() else { break };
            entry = next;
            out.make_room();
            if entry.tag != Tag::End {
                let lead = lead_at(entry.path);
                let (Lead { bytes, len }, paths) = (lead.borrow(), &tape.buffer.paths);
                is_member = *len > 0;
                match (usize::from(*len), bytes.first_chunk::<SHORT>()) {
                    (len @ ..=SHORT, Some(short)) => out.put(short, len),
                    (len @ ..=LEAD, _) => {
                        out.put(bytes, len);
                        out.make_room();
                    }
                    _ => out.through_buffer(move |buffer| write_key(paths, next.path, buffer)),
                }
            }
        }
        out.pop();
        out.put(&[terminator.unwrap_or(0)], usize::from(terminator.is_some()));
    }
}

fn write_key(paths: &Paths, path: PathId, out: &mut Vec<u8>) {
    out.push(b'"');
    out.extend_from_slice(paths.spelling(path).unwrap_or_default());
    out.extend_from_slice(b"\":");
}
