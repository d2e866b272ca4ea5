//! Stands in for `mapped.rs` on other systems, where a file is written in order.

use std::fs::File;
use std::io;

use super::destination::write_gathered;

pub(super) struct Mapper {
    pub is_wanted: bool,
}

pub(crate) enum Reservation {}

impl Mapper {
    pub fn new(_writes_back: bool) -> Self {
        Self { is_wanted: false }
    }

    pub fn is_active(&self) -> bool {
        false
    }

    pub fn place(&mut self, file: &File, slices: &[&[u8]]) -> io::Result<Option<Reservation>> {
        write_gathered(file, slices).map(|()| None)
    }

    pub fn finish(&mut self, _: &File) -> io::Result<()> {
        Ok(())
    }
}

impl Reservation {
    pub fn fill(self, _: &[&[u8]]) -> io::Result<()> {
        match self {}
    }
}
