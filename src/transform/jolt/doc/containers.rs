//! Reads and changes objects and lists.

use foldhash::HashMap;

use super::index::Sighting;
use super::nodes::{Cell, FEW, Member, Node};
use super::{Doc, Name, Val, mark};
use crate::legacy::{Entry, ROOT, Tag};
use crate::transform::jolt::failure::Fallible;

/// Room for this many more children comes with each node.
const SPARE: usize = 8;

/// An object that has been opened, for a run of lookups in it.
#[derive(Clone, Copy)]
pub(crate) struct OpenObject(usize);

/// A walk over a container's children, which may change meanwhile.
pub(crate) struct Children {
    node: Option<usize>,
    at: u32,
    end: u32,
}

impl Doc<'_> {
    /// A new `Tag::Object` or `Tag::List`.
    #[inline]
    pub fn container(&mut self, tag: Tag) -> Val {
        let node = self.new_node(SPARE) as usize;
        self.add(Entry { flags: mark::OPENED, ..Entry::new(tag, ROOT, node, 0, 0) })
    }

    pub fn list_of(&mut self, items: &[Val]) -> Val {
        let list = self.container(Tag::List);
        for &item in items {
            self.push(list, item);
        }
        list
    }

    #[inline(always)]
    fn new_node(&mut self, room: usize) -> u32 {
        self.owe(size_of::<Node>() + room * size_of::<Member>());
        let containers = &mut self.arena.containers;
        let start = containers.take_room(room);
        containers.nodes.push(Node { start, len: 0, room: room as u32, hashed: 0, table: 0, names: 0 });
        containers.nodes.len() as u32 - 1
    }

    /// The container's node.
    #[inline(always)]
    fn open(&mut self, container: Val) -> usize {
        let entry = self.entry(container);
        if entry.flags & mark::OPENED != 0 { entry.start as usize } else { self.list_children(container) }
    }

    fn list_children(&mut self, container: Val) -> usize {
        let (first, end) = (container.0 as usize + 1, container.0 as usize + self.entry(container).value as usize);
        // There are no more children than entries, but with deep nesting there are far fewer.
        let id = self.new_node(0) as usize;
        let (entries, arena) = (&self.entries[..end], &mut self.arena);
        let start = arena.containers.take_room(end - first + SPARE) as usize;
        let room = &mut arena.containers.members[start..];
        let (mut at, mut len, mut names) = (first, 0, 0);
        while let Some(entry) = entries.get(at) {
            let name = arena.index.name(entry);
            room[len] = Member { name, value: Val(at as u32) };
            (at, len, names) = (at + entry.span(), len + 1, names | 1 << (name % 64));
        }
        let containers = &mut arena.containers;
        containers.used = start + len + SPARE;
        containers.nodes[id] = Node { len: len as u32, room: (len + SPARE) as u32, names, ..containers.nodes[id] };
        containers.last_opened = containers.last_opened.max(container.0);
        let entry = &mut self.entries[container.0 as usize];
        (entry.flags, entry.start) = (entry.flags | mark::OPENED, id as u32);
        self.owe(len * size_of::<Member>());
        id
    }

    /// Leaves each object of a record with the last value of each key, in the first one's place, and counts the others.
    #[cold]
    pub(super) fn drop_repeated_keys(&mut self, root: Val) -> u64 {
        let (mut repeats, mut positions, mut kept) = (0, HashMap::default(), Vec::new());
        for object in (root.0..root.0 + self.entry(root).span() as u32).map(Val) {
            if !self.is_object(object) {
                continue;
            }
            let (mut children, mut count) = (self.children(object), 0);
            kept.clear();
            while let Some(member) = self.next(&mut children) {
                count += 1;
                match *positions.entry((object, member.name)).or_insert(kept.len()) {
                    position if position < kept.len() => kept[position] = member,
                    _ => kept.push(member),
                }
            }
            if kept.len() < count {
                repeats += (count - kept.len()) as u64;
                self.set_members(object, &kept);
            }
        }
        repeats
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

    /// Replaces a container's children with no more than it has.
    pub fn set_members(&mut self, container: Val, members: &[Member]) {
        let node = self.open(container);
        let containers = &mut self.arena.containers;
        let node = &mut containers.nodes[node];
        containers.members[node.range()][..members.len()].copy_from_slice(members);
        (node.len, node.hashed) = (members.len() as u32, 0);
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
    pub fn children(&self, container: Val) -> Children {
        let entry = self.entry(container);
        if entry.flags & mark::OPENED == 0 {
            Children { node: None, at: container.0 + 1, end: container.0 + entry.value as u32 }
        } else {
            Children { node: Some(entry.start as usize), at: 0, end: self.arena.containers.node(entry).len }
        }
    }

    #[inline(always)]
    pub fn next(&self, children: &mut Children) -> Option<Member> {
        let at = Some(children.at).filter(|&at| at < children.end)?;
        if let Some(node) = children.node {
            let node = &self.arena.containers.nodes[node];
            children.at += 1;
            return (at < node.len).then(|| self.arena.containers.members[(node.start + at) as usize]);
        }
        let entry = self.entry(Val(at));
        children.at += entry.span() as u32;
        Some(Member { name: self.arena.index.name(entry), value: Val(at) })
    }

    /// The member `name`, if the value is an object that has one.
    #[inline(always)]
    pub fn member(&mut self, object: Val, name: Name) -> Option<Val> {
        let entry = &self.entries[object.0 as usize];
        if entry.tag != Tag::Object {
            return None;
        }
        if entry.flags & mark::OPENED != 0 {
            return self.arena.containers.find(entry.start as usize, name).map(|cell| self.get(cell));
        }
        match self.arena.index.sighting(object.0, entry, name) {
            Sighting::At(at) => Some(Val(at)),
            Sighting::Absent => None,
            Sighting::Unknown => self.search(object, name),
        }
    }

    fn search(&mut self, object: Val, name: Name) -> Option<Val> {
        if self.entry(object).value as usize > FEW {
            return self.member_cell(object, name).map(|cell| self.get(cell));
        }
        let mut children = self.children(object);
        std::iter::from_fn(|| self.next(&mut children)).find(|member| member.name == name).map(|member| member.value)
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
        if position < 4 {
            let mut children = self.children(list);
            return std::iter::from_fn(|| self.next(&mut children)).nth(position as usize).map(|member| member.value);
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
            None => self.append(node, Member { name, value: self.null }),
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
        self.spend(missing * size_of::<Entry>())?;
        for _ in 0..missing {
            self.append(node, Member { name: 0, value: self.null });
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
