//! Reads the input's values from the tape, one container at a time and only when a step looks inside it.

use std::ops::Range;

use super::nodes::{Member, Node, SPARE};
use super::value::{Body, Bounds, Kind, Value};
use super::{Arena, Doc, VALUE_BYTES, Val};
use crate::tape::{Entry, PathId, Paths};

/// The value that has the leaves in `range` and lies `depth` containers deep, and its path.
#[inline]
pub(super) fn read_value(
    leaves: &[Entry],
    range: Range<usize>,
    depth: usize,
    paths: &Paths,
    values: &mut Vec<Value>,
) -> (Val, PathId) {
    let first = &leaves[range.start];
    let (mut path, mut value) = (first.path, Value { kind: Kind::of(first.tag()), body: Body::Keyword });
    if paths.depth(path) > depth {
        let first_child = paths.ancestor(path, depth + 1);
        path = paths.parent(first_child);
        value.kind = if paths.is_member(first_child) { Kind::Object } else { Kind::List };
        value.body = Body::Closed { path, leaves: Bounds::new(range), was_written: false };
    } else if !value.kind.is_container() {
        return (Val::of_leaf(range.start), path);
    }
    values.push(value);
    (Val(values.len() as u32 - 1), path)
}

impl Doc<'_> {
    /// Lists the children of a container of the input, and gives its node.
    pub(super) fn list_children(&mut self, container: Val) -> usize {
        let Some(&Body::Closed { path, leaves, .. }) = self.body(container) else { return self.open_empty(container) };
        let (range, Arena { values, path_ends, containers, .. }) = (leaves.range(), &mut self.arena);
        let (leaves, path_ends, depth) = (&self.leaves[..range.end], &path_ends[..], self.paths.depth(path) + 1);
        // There are no more children than leaves.
        let (start, values_before) = (containers.take_room(range.len() + SPARE) as usize, values.len());
        let room = &mut containers.members[start..];
        let (mut at, mut len, mut names) = (range.start, 0, 0);
        while let Some(leaf) = leaves.get(at) {
            let (name, leaf_depth) = path_ends[leaf.path as usize];
            let (mut member, mut end) = (Member { name, value: Val::of_leaf(at) }, at + 1);
            if (leaf_depth as usize != depth) | leaf.tag().is_empty_container() {
                end += leaves[end..].iter().take_while(|leaf| leaf.kept() > depth).count();
                let (value, path) = read_value(leaves, at..end, depth, self.paths, values);
                member = Member { name: path_ends[path as usize].0, value };
            }
            room[len] = member;
            (at, len, names) = (end, len + 1, names | 1 << (member.name % 64));
        }
        containers.used = start + len + SPARE;
        let (id, room) = (containers.nodes.len(), (len + SPARE) as u32);
        containers.nodes.push(Node { start: start as u32, len: len as u32, room, hashed: 0, table: 0, names });
        values[container.0 as usize].body = Body::Open(id as u32);
        let taken = size_of::<Node>() + len * size_of::<Member>() + (values.len() - values_before) * VALUE_BYTES;
        self.fuel -= range.len() as i64;
        self.owe(taken);
        id
    }

    fn open_empty(&mut self, container: Val) -> usize {
        let node = self.new_node(1);
        self.arena.values[container.0 as usize].body = Body::Open(node);
        node as usize
    }
}
