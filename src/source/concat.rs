//! Several sources as one.

use std::collections::VecDeque;
use std::io::{self, Read};

use super::{ByteSource, Credentials, Input, Listing};
use crate::error::Result;

/// Sources that are read one after another.
#[derive(Default)]
pub struct Concat<'a>(Vec<Box<dyn ByteSource + 'a>>);

impl<'a> Concat<'a> {
    /// Adds a source at the end.
    pub fn then(mut self, source: impl ByteSource + 'a) -> Self {
        self.0.push(Box::new(source));
        self
    }
}

impl<'a, S: ByteSource + 'a> FromIterator<S> for Concat<'a> {
    fn from_iter<I: IntoIterator<Item = S>>(sources: I) -> Self {
        sources.into_iter().fold(Self::default(), Self::then)
    }
}

impl ByteSource for Concat<'_> {
    fn validate(&self) -> Result<Listing<'_>> {
        self.0.iter().try_fold(Listing::default(), |all, source| Ok(all.then(source.validate()?)))
    }

    fn authorize(&self, credentials: &Credentials) -> Box<dyn ByteSource + '_> {
        Box::new(Concat(self.0.iter().map(|source| source.authorize(credentials)).collect()))
    }
}

/// The stored bytes of a listing's inputs, each opened when it is reached.
pub(super) struct Joined<'a> {
    open: Box<dyn Read + Send + 'a>,
    waiting: VecDeque<Input<'a>>,
}

impl<'a> Joined<'a> {
    pub fn new(listing: Listing<'a>) -> Self {
        Self { open: Box::new(io::empty()), waiting: listing.inputs.into() }
    }
}

impl Read for Joined<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let len = self.open.read(buffer)?;
            let Some(next) = self.waiting.front().filter(|_| len == 0 && !buffer.is_empty()) else { return Ok(len) };
            self.open = next.open()?.into_reader();
            self.waiting.pop_front();
        }
    }
}
