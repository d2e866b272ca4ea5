//! Writes a result as tape entries.

use std::ops::Range;

use super::value::{Body, Bounds, Kind};
use super::{Doc, VALUE_BYTES, Val};
use crate::tape::{Entry, PathId, ROOT, Tag, escape, flag, number};
use crate::transform::jolt::failure::{Failure, Fallible, deeper};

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
        let entry = match self.value(value).body {
            Body::Leaf(leaf) | Body::Decoded { leaf, .. } => self.leaves[leaf as usize],
            Body::Closed { .. } | Body::Open(_) => return self.emit_container(value, to, out).map(|()| 0),
            _ => self.made_leaf(value)?,
        };
        out.push(entry.with_path(to.path).with_kept(to.kept));
        Ok(entry.range().len())
    }

    /// The entry of a made scalar or an empty container, without its place.
    #[inline]
    fn made_leaf(&mut self, value: Val) -> Fallible<Entry> {
        let made = |tag, text: Bounds| Entry::new(tag, 0, ROOT, text.range()).with_flags(flag::MADE);
        let start = self.side.len();
        let tag = match (self.value(value).body, self.kind(value)) {
            (Body::Excerpt(text), _) => return Ok(Entry::new(Tag::String, 0, ROOT, text.range())),
            (Body::Spelled(tag, text), _) => return Ok(made(tag, text)),
            (Body::Text(content), _) if !escape::is_needed(&self.side[content.range()]) => {
                return Ok(made(Tag::String, content));
            }
            (Body::Text(content), _) => {
                self.arena.scratch.clear();
                escape::write(&self.side[content.range()], &mut self.arena.scratch);
                self.side.extend_from_slice(&self.arena.scratch);
                Tag::Escaped
            }
            (Body::Int(_) | Body::Long(_), _) => self.append_text(value).map(|()| Tag::Integer)?,
            // NaN and the infinities become strings, as Java writes them.
            (Body::Double(_), _) => {
                self.append_text(value).map(|()| number::tag_of(&self.side[start..]).unwrap_or(Tag::String))?
            }
            (_, Kind::False) => Tag::False,
            (_, Kind::True) => Tag::True,
            (_, Kind::Object) => Tag::EmptyObject,
            (_, Kind::List) => Tag::EmptyList,
            _ => Tag::Null,
        };
        Ok(made(tag, self.side_since(start)?))
    }

    fn emit_container(&mut self, container: Val, to: Target, out: &mut Vec<Entry>) -> Fallible {
        if let Body::Closed { path, leaves, was_written } = &mut self.arena.values[container.0 as usize].body {
            let (from, leaves) = (*path, leaves.range());
            // The first copy is no larger than the input.
            if std::mem::replace(was_written, true) {
                self.spend(self.size_of_leaves(leaves.clone(), from))?;
            }
            return self.emit_leaves(leaves, from, to, out);
        }
        let (depth, cells, mut kept) = (deeper(to.depth)?, self.cells(container), to.kept);
        if cells.is_empty() {
            out.push(self.made_leaf(container)?.with_path(to.path).with_kept(kept));
        }
        // Paid now, so that a container inside itself is not written out at every level first.
        self.spend((cells.len() + 1) * VALUE_BYTES)?;
        let (element, mut text_len) = (self.is_list(container).then(|| self.paths.element(to.path)), 0);
        for cell in cells {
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
        }
        self.spend(text_len)
    }

    /// Copies the leaves of a container that stood at the path `from`.
    #[inline]
    fn emit_leaves(&mut self, leaves: Range<usize>, from: PathId, to: Target, out: &mut Vec<Entry>) -> Fallible {
        let first = out.len();
        out.extend_from_slice(&self.leaves[leaves]);
        if from != to.path {
            let (from_depth, mut deepest) = (self.paths.depth(from), 0);
            for leaf in &mut out[first..] {
                let path = self.arena.relocator.relocate(leaf.path, from, to.path, self.paths);
                let kept = (leaf.kept() + to.depth).saturating_sub(from_depth);
                (*leaf, deepest) = (leaf.with_path(path).with_kept(kept), deepest.max(kept));
            }
            if deepest > Entry::MOST_DEPTH {
                return Err(Failure::TooDeep);
            }
        }
        out[first] = out[first].with_kept(to.kept);
        Ok(())
    }

    /// The bytes that a copy of the container at `path` takes, with its keys.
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
