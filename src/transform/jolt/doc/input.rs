//! Reads the input's values from the tape, one container at a time and only when a step looks inside it.

use super::nodes::{Member, Node, SPARE};
use super::value::{Body, Bounds, Kind, Value};
use super::{Doc, VALUE_BYTES, Val};
use crate::tape::{Entry, PathId, Paths, split_values};

/// The value that has these leaves, of which the first has the index `first`, and lies `depth` containers deep. Also
/// gives its path.
#[inline(always)]
pub(super) fn read_value(leaves: &[Entry], first: usize, depth: usize, paths: &Paths) -> (Value, PathId) {
    let leaf = &leaves[0];
    if paths.depth(leaf.path) == depth {
        return (Value { kind: Kind::of(leaf.tag()), body: Body::Leaf(first as u32) }, leaf.path);
    }
    let first_child = paths.ancestor(leaf.path, depth + 1);
    let (path, kind) =
        (paths.parent(first_child), if paths.is_member(first_child) { Kind::Object } else { Kind::List });
    let leaves = Bounds::new(first..first + leaves.len());
    (Value { kind, body: Body::Closed { path, leaves, was_written: false } }, path)
}

impl Doc<'_> {
    /// Lists the children of a container of the input, and gives its node.
    pub(super) fn list_children(&mut self, container: Val) -> usize {
        let (path, range) = match self.value(container).body {
            Body::Closed { path, leaves, .. } => (path, leaves.range()),
            _ => return self.open_empty(container),
        };
        let (paths, depth) = (&*self.paths, self.paths.depth(path) + 1);
        let (values, key_names, containers) =
            (&mut self.arena.values, &self.arena.key_names[..], &mut self.arena.containers);
        // There are no more children than leaves.
        let start = containers.take_room(range.len() + SPARE) as usize;
        let (mut first, mut len, mut names) = (range.start, 0, 0);
        for (leaves, member) in split_values(&self.leaves[range.clone()], depth).zip(&mut containers.members[start..]) {
            let (value, path) = read_value(leaves, first, depth, paths);
            let name = key_names[path as usize];
            *member = Member { name, value: Val(values.len() as u32) };
            values.push(value);
            (first, len, names) = (first + leaves.len(), len + 1, names | 1 << (name % 64));
        }
        containers.used = start + len + SPARE;
        let (id, room) = (containers.nodes.len(), (len + SPARE) as u32);
        containers.nodes.push(Node { start: start as u32, len: len as u32, room, hashed: 0, table: 0, names });
        values[container.0 as usize].body = Body::Open(id as u32);
        self.fuel -= range.len() as i64;
        self.owe(size_of::<Node>() + len * (size_of::<Member>() + VALUE_BYTES));
        id
    }

    fn open_empty(&mut self, container: Val) -> usize {
        let node = self.new_node(1);
        self.arena.values[container.0 as usize].body = Body::Open(node);
        node as usize
    }
}
