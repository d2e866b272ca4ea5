//! Writes a result back as tape entries.

use std::ops::Range;

use super::scalars::made_string;
use super::{Doc, Val, mark};
use crate::legacy::{Entry, PathId, ROOT, Tag, flag};
use crate::transform::jolt::failure::{Fallible, deeper};

impl Doc<'_> {
    /// Appends a record's entries. A shared value is written each time, and so is paid for each time, text included.
    #[inline]
    pub fn emit(&mut self, root: Val, out: &mut Vec<Entry>) -> Fallible {
        let cost = self.emit_value(root, ROOT, 0, out)?;
        self.spend(cost)
    }

    /// Gives the bytes of text that are still to be paid for.
    #[inline(always)]
    fn emit_value(&mut self, value: Val, path: PathId, depth: usize, out: &mut Vec<Entry>) -> Fallible<usize> {
        let entry = self.entry(value);
        if entry.is_container() {
            return self.emit_container(value, path, depth, out).map(|()| 0);
        }
        out.push(Entry { path, ..if entry.flags & mark::WIDE == 0 { *entry } else { unmarked(entry) } });
        Ok(text_len(entry))
    }

    /// Writes members for as long as they are scalars with known paths, and gives their count and their bytes of text.
    #[inline(always)]
    fn emit_plain_members(&self, cells: Range<usize>, object: PathId, out: &mut Vec<Entry>) -> (usize, usize) {
        let (members, mut count, mut len) = (&self.arena.containers.members[cells], 0, 0);
        out.reserve(members.len());
        for (member, slot) in members.iter().zip(out.spare_capacity_mut()) {
            let entry = self.entry(member.value);
            let is_plain = !entry.is_container() && entry.flags & mark::WIDE == 0;
            let Some((path, name_len)) = self.arena.member_paths.get(object, member.name).filter(|_| is_plain) else {
                break;
            };
            slot.write(*entry).path = path;
            (count, len) = (count + 1, len + name_len as usize + text_len(entry));
        }
        // SAFETY: so many slots have been written.
        unsafe { out.set_len(out.len() + count) };
        (count, len)
    }

    fn emit_container(&mut self, container: Val, path: PathId, depth: usize, out: &mut Vec<Entry>) -> Fallible {
        let (entry, open) = (*self.entry(container), out.len());
        if entry.flags & mark::OPENED == 0 && self.is_untouched(container) {
            self.spend(entry.span() * size_of::<Entry>() + entry.len as usize)?;
            out.extend_from_slice(&self.entries[container.0 as usize..][..entry.span()]);
            self.arena.relocator.relocate(&mut out[open..], path, self.paths);
            return Ok(());
        }
        let (depth, mut members) = (deeper(depth)?, self.cells(container));
        // Paid now, so that a container inside itself is not written out at every level first.
        self.spend(members.len() * size_of::<Entry>())?;
        out.push(Entry::new(entry.tag, path, self.record.start as usize, entry.len as usize, 0));
        let mut cost = 2 * size_of::<Entry>();
        if entry.tag == Tag::Object {
            loop {
                let (count, text_len) = self.emit_plain_members(members.clone(), path, out);
                cost += text_len;
                let Some(at) = members.nth(count) else { break };
                let arena = &mut self.arena;
                let member = arena.containers.members[at];
                let (path, name_len) = arena.member_paths.get_or(path, member.name, || {
                    let name = arena.names.text(member.name);
                    (self.paths.member(path, name), name.len() as u32)
                });
                cost += name_len as usize + self.emit_value(member.value, path, depth, out)?;
            }
        } else {
            let path = self.paths.element(path);
            for at in members {
                cost += self.emit_value(self.arena.containers.members[at].value, path, depth, out)?;
            }
        }
        out[open].value = (out.len() - open) as u64;
        out.push(Entry::new(Tag::End, path, 0, 0, 0));
        self.spend(cost)
    }

    /// Whether nothing inside an input container has been opened.
    #[inline]
    fn is_untouched(&self, container: Val) -> bool {
        let inside = &self.entries[container.0 as usize..][..self.entry(container).span()];
        self.arena.containers.last_opened < container.0 || inside.iter().all(|entry| entry.flags & mark::OPENED == 0)
    }
}

/// At least a scalar's length. An input string with escapes counts twice, which spares a branch.
#[inline(always)]
fn text_len(entry: &Entry) -> usize {
    entry.len as usize + (entry.value >> 32) as usize * usize::from(entry.tag == Tag::Escaped)
}

/// A made long is any integer from here on. NaN and the infinities become strings, as Java writes them.
#[inline]
fn unmarked(entry: &Entry) -> Entry {
    if entry.tag == Tag::Int {
        Entry { flags: flag::MADE, ..*entry }
    } else {
        made_string(entry.start as usize, entry.len as usize)
    }
}
