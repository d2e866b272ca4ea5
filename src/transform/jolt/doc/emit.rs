//! Writes a result as tape entries.

use std::ops::Range;

use super::value::{Body, Bounds};
use super::{Doc, VALUE_BYTES, Val};
use crate::append::Appender;
use crate::tape::{Entry, PathId, ROOT, Tag, escape, flag, number};
use crate::transform::jolt::failure::{Failure, Fallible, deeper};
use crate::transform::jolt::number::Number;

/// Where a value is written.
#[derive(Clone, Copy)]
struct Target {
    path: PathId,
    depth: usize,
    /// The containers that its first leaf keeps.
    kept: usize,
}

impl Doc<'_> {
    /// Appends a record's entries. A shared value is written each time, and so is paid for each time, text included.
    #[inline]
    pub fn emit(&mut self, root: Val, out: &mut Vec<Entry>) -> Fallible {
        let text_len = self.emit_value(root, Target { path: ROOT, depth: 0, kept: 0 }, out)?;
        self.spend(text_len)
    }

    /// Gives the bytes of text that are still to be paid for.
    #[inline(always)]
    fn emit_value(&mut self, value: Val, to: Target, out: &mut Vec<Entry>) -> Fallible<usize> {
        let made = |tag, text: Bounds| Entry::new(tag, to.kept, to.path, text.range()).with_flags(flag::MADE);
        let moved = |leaf: &Entry| leaf.with_path(to.path).with_kept(to.kept);
        let entry = match self.body(value) {
            None => moved(&self.leaves[value.leaf().unwrap_or_default()]),
            Some(&Body::Decoded { leaf, .. }) => moved(&self.leaves[leaf as usize]),
            Some(&Body::Excerpt(text)) => Entry::new(Tag::String, to.kept, to.path, text.range()),
            Some(&Body::Spelled(tag, text)) => made(tag, text),
            Some(&Body::Text(content)) if escape::is_needed(&self.side[content.range()]) => {
                made(Tag::Escaped, self.escape(content)?)
            }
            Some(&Body::Text(content)) => made(Tag::String, content),
            Some(&Body::Int(int)) => made(Tag::Integer, self.spell(&Number::Int(int))?),
            Some(&Body::Long(long)) => made(Tag::Integer, self.spell(&Number::Long(long))?),
            Some(&Body::Double(double)) => {
                // NaN and the infinities become strings, as Java writes them.
                let text = self.spell(&Number::Double(double))?;
                made(number::tag_of(&self.side[text.range()]).unwrap_or(Tag::String), text)
            }
            Some(Body::Keyword) => made(self.kind(value).keyword(), Bounds::new(0..0)),
            Some(&Body::Closed { path, leaves, .. }) => {
                return self.emit_closed(value, path, leaves.range(), to, out).map(|()| 0);
            }
            Some(Body::Open(_)) => return self.emit_open(value, to, out).map(|()| 0),
        };
        out.push(entry);
        Ok(entry.range().len())
    }

    /// Appends the JSON text of a made string to the side buffer.
    #[inline(never)]
    fn escape(&mut self, content: Bounds) -> Fallible<Bounds> {
        let (start, scratch) = (self.side.len(), &mut self.arena.scratch);
        scratch.clear();
        escape::write(&self.side[content.range()], scratch);
        self.side.extend_from_slice(scratch);
        self.side_since(start)
    }

    /// Appends the text of a computed number to the side buffer.
    #[inline(always)]
    fn spell(&mut self, number: &Number) -> Fallible<Bounds> {
        let start = self.side.len();
        number.write(&mut self.side);
        self.side_since(start)
    }

    fn emit_open(&mut self, container: Val, to: Target, out: &mut Vec<Entry>) -> Fallible {
        let (depth, mut cells, mut kept) = (deeper(to.depth)?, self.cells(container), to.kept);
        if cells.is_empty() {
            out.push(Entry::new(self.kind(container).keyword(), kept, to.path, 0..0).with_flags(flag::MADE));
        }
        // Paid now, so that a container inside itself is not written out at every level first.
        self.spend((cells.len() + 1) * VALUE_BYTES)?;
        let (element, mut text_len) = (self.is_list(container).then(|| self.paths.element(to.path)), 0);
        while let Some(cell) = cells.next() {
            let arena = &mut self.arena;
            let member = arena.containers.members[cell];
            let (path, name_len) = element.map(|path| (path, 0)).unwrap_or_else(|| {
                arena.member_paths.get_or(to.path, member.name, || {
                    let name = arena.names.text(member.name);
                    (self.paths.member(to.path, name), name.len() as u32)
                })
            });
            text_len += name_len as usize + self.emit_value(member.value, Target { path, depth, kept }, out)?;
            kept = depth;
            if element.is_none() {
                text_len += self.emit_plain_members(&mut cells, to.path, depth, out);
            }
        }
        self.spend(text_len)
    }

    /// Writes further members for as long as they are scalars on the tape whose paths are known. Gives their bytes of text.
    #[inline(always)]
    fn emit_plain_members(&self, cells: &mut Range<usize>, object: PathId, kept: usize, out: &mut Vec<Entry>) -> usize {
        let members = &self.arena.containers.members[cells.clone()];
        if members.first().is_none_or(|member| member.value.leaf().is_none()) {
            return 0;
        }
        let (mut out, mut text_len) = (Appender::new(out), 0);
        for member in members {
            let Some((leaf, (path, name_len))) =
                member.value.leaf().zip(self.arena.member_paths.get(object, member.name))
            else {
                break;
            };
            let leaf = self.leaves[leaf];
            out.push(leaf.with_path(path).with_kept(kept));
            (cells.start, text_len) = (cells.start + 1, text_len + name_len as usize + leaf.range().len());
        }
        text_len
    }

    /// Copies the leaves of a container that stood at the path `from`.
    #[inline(always)]
    fn emit_closed(
        &mut self,
        container: Val,
        from: PathId,
        leaves: Range<usize>,
        to: Target,
        out: &mut Vec<Entry>,
    ) -> Fallible {
        // The first copy is no larger than the input.
        if let Body::Closed { was_written, .. } = &mut self.arena.values[container.0 as usize].body
            && std::mem::replace(was_written, true)
        {
            self.spend(self.size_of_leaves(leaves.clone(), from))?;
        }
        let (first, leaves) = (out.len(), &self.leaves[leaves]);
        out.push(leaves[0].with_kept(to.kept));
        match leaves[1..] {
            [] => {}
            [second] => out.push(second),
            ref others => out.extend_from_slice(others),
        }
        if from == to.path { Ok(()) } else { self.relocate(&mut out[first..], from, to) }
    }

    fn relocate(&mut self, leaves: &mut [Entry], from: PathId, to: Target) -> Fallible {
        let (from_depth, mut deepest) = (self.paths.depth(from), 0);
        for (n, leaf) in leaves.iter_mut().enumerate() {
            let path = self.arena.relocator.relocate(leaf.path, from, to.path, self.paths);
            let kept = if n == 0 { to.kept } else { leaf.kept() - from_depth + to.depth };
            (*leaf, deepest) = (leaf.with_path(path).with_kept(kept), deepest.max(kept));
        }
        if deepest > Entry::MOST_DEPTH { Err(Failure::TooDeep) } else { Ok(()) }
    }

    /// The bytes that a copy of the container at `path` takes, with its keys.
    #[cold]
    fn size_of_leaves(&self, leaves: Range<usize>, path: PathId) -> usize {
        let paths = &*self.paths;
        let size = |leaf: &Entry| {
            let new_steps = paths.depth(leaf.path) + 1 - leaf.kept().max(paths.depth(path) + 1);
            let upward = std::iter::successors(Some(leaf.path), |&path| Some(paths.parent(path))).take(new_steps);
            leaf.range().len() + upward.map(|path| VALUE_BYTES + paths.name(path).map_or(0, str::len)).sum::<usize>()
        };
        self.leaves[leaves].iter().map(size).sum()
    }
}
