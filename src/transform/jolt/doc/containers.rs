//! Reads and changes objects and lists.

use super::nodes::{Cell, Member, Node, SPARE};
use super::value::{Body, Kind};
use super::{Doc, Name, VALUE_BYTES, Val};
use crate::transform::jolt::failure::Fallible;

/// An object that has been opened, for a run of lookups in it.
#[derive(Clone, Copy)]
pub(crate) struct OpenObject(usize);

/// A walk over a container's children, which may change meanwhile.
pub(crate) struct Children {
    node: usize,
    at: u32,
    end: u32,
}

impl Doc<'_> {
    /// A new `Kind::Object` or `Kind::List`.
    #[inline]
    pub fn container(&mut self, kind: Kind) -> Val {
        let node = self.new_node(SPARE);
        self.add(kind, Body::Open(node))
    }

    pub fn list_of(&mut self, items: &[Val]) -> Val {
        let list = self.container(Kind::List);
        for &item in items {
            self.push(list, item);
        }
        list
    }

    #[inline(always)]
    pub(super) fn new_node(&mut self, room: usize) -> u32 {
        self.owe(size_of::<Node>() + room * size_of::<Member>());
        let containers = &mut self.arena.containers;
        let start = containers.take_room(room);
        containers.nodes.push(Node { start, len: 0, room: room as u32, hashed: 0, table: 0, names: 0 });
        containers.nodes.len() as u32 - 1
    }

    /// The container's node.
    #[inline(always)]
    fn open(&mut self, container: Val) -> usize {
        if let Some(&Body::Open(node)) = self.body(container) { node as usize } else { self.list_children(container) }
    }

    #[inline(always)]
    pub fn len(&mut self, container: Val) -> usize {
        self.cells(container).len()
    }

    #[inline(always)]
    pub fn members(&mut self, container: Val) -> &[Member] {
        let cells = self.cells(container);
        &self.arena.containers.members[cells]
    }

    #[inline(always)]
    pub(super) fn cells(&mut self, container: Val) -> std::ops::Range<usize> {
        let node = self.open(container);
        self.arena.containers.nodes[node].range()
    }

    /// Keeps the children for which `keep`, given the position, says so.
    #[inline]
    pub fn retain(
        &mut self,
        container: Val,
        mut keep: impl FnMut(&mut Self, usize, Member) -> Fallible<bool>,
    ) -> Fallible {
        let id = self.open(container);
        let range = self.arena.containers.nodes[id].range();
        self.visit(range.len())?;
        let mut end = range.start;
        for (position, at) in range.clone().enumerate() {
            let member = self.arena.containers.members[at];
            if keep(self, position, member)? {
                self.arena.containers.members[end] = member;
                end += 1;
            }
        }
        let node = &mut self.arena.containers.nodes[id];
        if end < range.end {
            // The table's entries stay behind, and a new one may follow.
            let abandoned = std::mem::take(&mut node.hashed) as usize;
            node.len = (end - range.start) as u32;
            self.owe(abandoned * 16);
        }
        Ok(())
    }

    #[inline(always)]
    pub fn children(&mut self, container: Val) -> Children {
        let node = self.open(container);
        Children { node, at: 0, end: self.arena.containers.nodes[node].len }
    }

    #[inline(always)]
    pub fn next(&self, children: &mut Children) -> Option<Member> {
        let (node, at) = (&self.arena.containers.nodes[children.node], children.at);
        children.at += 1;
        (at < children.end.min(node.len)).then(|| self.arena.containers.members[(node.start + at) as usize])
    }

    /// The member `name`, if the value is an object that has one.
    #[inline(always)]
    pub fn member(&mut self, object: Val, name: Name) -> Option<Val> {
        let object = self.open_object(object)?;
        self.member_of(object, name)
    }

    #[inline(always)]
    pub fn open_object(&mut self, value: Val) -> Option<OpenObject> {
        if self.is_object(value) { Some(OpenObject(self.open(value))) } else { None }
    }

    #[inline(always)]
    pub fn member_of(&mut self, OpenObject(node): OpenObject, name: Name) -> Option<Val> {
        self.arena.containers.find(node, name).map(|cell| self.get(cell))
    }

    /// Appends a member whose name is new.
    #[inline(always)]
    pub fn add_to(&mut self, OpenObject(node): OpenObject, member: Member) {
        self.append(node, member);
    }

    /// The element at `position`, if the value is a list that has one.
    #[inline]
    pub fn element(&mut self, list: Val, position: u32) -> Option<Val> {
        if !self.is_list(list) {
            return None;
        }
        self.cell_at(list, position).map(|cell| self.get(cell))
    }

    #[inline(always)]
    pub fn get(&self, cell: Cell) -> Val {
        self.arena.containers.members[cell.0 as usize].value
    }

    #[inline(always)]
    pub fn set(&mut self, cell: Cell, value: Val) {
        self.arena.containers.members[cell.0 as usize].value = value;
    }

    #[inline(always)]
    pub fn member_cell(&mut self, object: Val, name: Name) -> Option<Cell> {
        let node = self.open(object);
        self.arena.containers.find(node, name)
    }

    #[inline(always)]
    pub fn cell_at(&mut self, container: Val, position: u32) -> Option<Cell> {
        let node = self.open(container);
        let node = &self.arena.containers.nodes[node];
        (position < node.len).then(|| Cell(node.start + position))
    }

    /// The cell of an object's member, which is added as null if it is missing.
    #[inline(always)]
    pub fn make_member(&mut self, object: Val, name: Name) -> Cell {
        let node = self.open(object);
        match self.arena.containers.find(node, name) {
            Some(cell) => cell,
            None => self.append(node, Member { name, value: Val::NULL }),
        }
    }

    /// Adds a member to an object, or else gives the cell of the one that has its name.
    #[inline(always)]
    pub fn add_member(&mut self, object: Val, member: Member) -> Result<(), Cell> {
        let node = self.open(object);
        if let Some(taken) = self.arena.containers.find(node, member.name) {
            return Err(taken);
        }
        self.append(node, member);
        Ok(())
    }

    /// The cell of a list's element, with nulls added up to it.
    #[inline]
    pub fn make_element(&mut self, list: Val, position: u32) -> Fallible<Cell> {
        let node = self.open(list);
        let missing = (position as usize + 1).saturating_sub(self.arena.containers.nodes[node].len as usize);
        // Each of them will also be an entry of the result.
        self.spend(missing * VALUE_BYTES)?;
        for _ in 0..missing {
            self.append(node, Member { name: 0, value: Val::NULL });
        }
        Ok(Cell(self.arena.containers.nodes[node].start + position))
    }

    #[inline]
    pub fn push(&mut self, list: Val, value: Val) -> Cell {
        self.push_member(list, Member { name: 0, value })
    }

    /// Appends a child. In an object, its name must be new.
    #[inline(always)]
    pub fn push_member(&mut self, container: Val, member: Member) -> Cell {
        let node = self.open(container);
        self.append(node, member)
    }

    #[inline(always)]
    fn append(&mut self, id: usize, member: Member) -> Cell {
        let node = &self.arena.containers.nodes[id];
        if node.len == node.room {
            self.grow(id);
        }
        let containers = &mut self.arena.containers;
        let node = &mut containers.nodes[id];
        let cell = Cell(node.start + node.len);
        node.len += 1;
        node.names |= 1 << (member.name % 64);
        containers.members[cell.0 as usize] = member;
        cell
    }

    #[inline(never)]
    fn grow(&mut self, id: usize) {
        let containers = &mut self.arena.containers;
        let old = containers.nodes[id];
        if old.range().end == containers.used {
            containers.take_room(old.room as usize);
        } else {
            let start = containers.take_room(2 * old.room as usize);
            containers.members.copy_within(old.range(), start as usize);
            containers.nodes[id].start = start;
        }
        containers.nodes[id].room *= 2;
        self.owe(2 * old.room as usize * size_of::<Member>());
    }
}
