//! Where the children of opened containers are kept.

use foldhash::HashMap;

use super::{Name, Val};

/// Hashing pays only in an object with more members than this. Others are searched one by one.
const MOST_SEARCHED: usize = 128;

/// Room for this many more children comes with each node.
pub(super) const SPARE: usize = 8;

/// A child of a container. An element's name means nothing.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Member {
    pub name: Name,
    pub value: Val,
}

/// An opened container: a stretch of [`Containers::members`], with room to grow.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub start: u32,
    pub len: u32,
    pub room: u32,
    /// How many members are in [`Containers::positions`], and under which number.
    pub hashed: u32,
    pub table: u32,
    /// A bit for each name modulo 64, which spares the search for most absent ones.
    pub names: u64,
}

#[derive(Default)]
pub(super) struct Containers {
    pub nodes: Vec<Node>,
    /// Never shortened, so that taking room writes nothing.
    pub members: Vec<Member>,
    pub used: usize,
    positions: HashMap<(u32, Name), u32>,
    tables: u32,
    /// Where a name, modulo their number, was last found in an object. Records tend to have their keys in one order.
    predictions: [[u8; 32]; 8],
}

/// A place in the arena that holds a child. It lasts until its container grows or is rearranged.
#[derive(Clone, Copy)]
pub(crate) struct Cell(pub(super) u32);

impl Node {
    #[inline(always)]
    pub fn range(&self) -> std::ops::Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

impl Containers {
    #[inline]
    pub fn clear(&mut self) {
        self.nodes.clear();
        self.used = 0;
        if self.tables > 0 {
            (self.positions, self.tables) = Default::default();
        }
    }

    #[inline(always)]
    pub fn take_room(&mut self, room: usize) -> u32 {
        self.used += room;
        if self.used > self.members.len() {
            self.members.resize(self.used + 256, Member { name: 0, value: Val::NULL });
        }
        (self.used - room) as u32
    }

    #[inline(always)]
    pub fn find(&mut self, id: usize, name: Name) -> Option<Cell> {
        let node = &self.nodes[id];
        if node.names & 1 << (name % 64) == 0 {
            return None;
        }
        let (members, prediction) =
            (&self.members[node.range()], &mut self.predictions.as_flattened_mut()[name as usize % 256]);
        if members.get(usize::from(*prediction)).is_some_and(|member| member.name == name) {
            return Some(Cell(node.start + u32::from(*prediction)));
        }
        if members.len() > MOST_SEARCHED {
            return self.find_by_hash(id, name);
        }
        let position = members.iter().position(|member| member.name == name)?;
        *prediction = position as u8;
        Some(Cell(node.start + position as u32))
    }

    #[inline(never)]
    fn find_by_hash(&mut self, id: usize, name: Name) -> Option<Cell> {
        let node = &mut self.nodes[id];
        let members = &self.members[node.range()];
        if node.hashed == 0 {
            self.tables += 1;
            node.table = self.tables;
        }
        for position in node.hashed..node.len {
            self.positions.insert((node.table, members[position as usize].name), position);
        }
        node.hashed = node.len;
        self.positions.get(&(node.table, name)).map(|position| Cell(node.start + position))
    }
}
