//! Writes a result back as tape entries.

use super::{Doc, Val, mark};
use crate::tape::{Entry, PathId, ROOT, Tag, flag};
use crate::transform::jolt::failure::{Run, deeper};

impl Doc<'_> {
    /// Appends a record's entries. A shared value is written each time, and so is paid for each time, text included.
    #[inline]
    pub fn emit(&mut self, root: Val, out: &mut Vec<Entry>) -> Run {
        self.emit_value(root, ROOT, 0, out)?;
        self.visit(0)
    }

    #[inline(always)]
    fn emit_value(&mut self, value: Val, path: PathId, depth: usize, out: &mut Vec<Entry>) -> Run {
        let entry = *self.entry(value);
        if entry.is_container() {
            return self.emit_container(value, path, depth, out);
        }
        let made_len = if entry.tag == Tag::Escaped { entry.value >> 32 } else { 0 };
        self.owe(size_of::<Entry>() + (entry.len as usize).max(made_len as usize));
        out.push(if entry.flags & mark::WIDE == 0 { Entry { path, ..entry } } else { unmarked(entry, path) });
        Ok(())
    }

    fn emit_container(&mut self, container: Val, path: PathId, depth: usize, out: &mut Vec<Entry>) -> Run {
        let (entry, open) = (*self.entry(container), out.len());
        if entry.flags & mark::OPENED == 0 && self.is_untouched(container) {
            self.spend(entry.span() * size_of::<Entry>() + entry.len as usize)?;
            out.extend_from_slice(&self.tape.entries[container.0 as usize..][..entry.span()]);
            self.arena.relocator.relocate(&mut out[open..], path, &mut self.tape.paths);
            return Ok(());
        }
        let depth = deeper(depth)?;
        let count = self.len(container);
        self.spend(2 * size_of::<Entry>())?;
        let members = self.arena.containers.node(self.entry(container)).range();
        out.reserve(count + 2);
        out.push(Entry::new(entry.tag, path, self.record.start as usize, entry.len as usize, 0));
        if entry.tag == Tag::Object {
            for at in members {
                let member = self.arena.containers.members[at];
                self.spend(self.arena.names.len_of(member.name))?;
                let arena = &mut *self.arena;
                let path = arena.index.member_path(path, member.name, &mut self.tape.paths, &arena.names);
                self.emit_value(member.value, path, depth, out)?;
            }
        } else {
            let path = self.tape.paths.element(path);
            for at in members {
                self.emit_value(self.arena.containers.members[at].value, path, depth, out)?;
            }
        }
        out[open].value = (out.len() - open) as u64;
        out.push(Entry::new(Tag::End, path, 0, 0, 0));
        Ok(())
    }

    /// Whether nothing inside an input container has been opened.
    #[inline]
    fn is_untouched(&self, container: Val) -> bool {
        let inside = &self.tape.entries[container.0 as usize..][..self.entry(container).span()];
        self.arena.containers.last_opened < container.0 || inside.iter().all(|entry| entry.flags & mark::OPENED == 0)
    }
}

/// A made long is any integer from here on. NaN and the infinities become strings, as Java writes them.
fn unmarked(entry: Entry, path: PathId) -> Entry {
    if entry.tag == Tag::Int {
        return Entry { flags: flag::MADE, path, ..entry };
    }
    let text = u64::from(entry.start) | u64::from(entry.len) << 32;
    Entry { flags: flag::MADE, ..Entry::new(Tag::Escaped, path, 0, 0, text) }
}
