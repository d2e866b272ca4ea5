//! The punctuation between values, for the fast path and for the framer, which steps through the containers around
//! the records. The reference has its own.

use super::reference::expected;
use crate::error::Fault;

/// Something else stands at `at`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Unexpected {
    wanted: &'static str,
    at: usize,
}

impl Unexpected {
    pub fn into_fault(self, text: &[u8]) -> Fault {
        expected(self.wanted, text, self.at)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Container {
    Object,
    List,
}

/// What comes next inside a container.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Next {
    /// A member or an element starts here, or after white space.
    Item(usize),
    /// The container's closing bracket is here.
    Closer(usize),
}

impl Container {
    #[inline(always)]
    pub fn opened_by(byte: u8) -> Option<Self> {
        match byte {
            b'{' => Some(Self::Object),
            b'[' => Some(Self::List),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn closer(self) -> u8 {
        if self == Self::Object { b'}' } else { b']' }
    }

    /// What follows the opening bracket, which ends at `at`.
    #[inline(always)]
    pub fn first(self, text: &[u8], at: usize) -> Next {
        let at = skip_space(text, at);
        if text.get(at) == Some(&self.closer()) { Next::Closer(at) } else { Next::Item(at) }
    }

    /// What follows the item that ends at `at`.
    #[inline(always)]
    pub fn next(self, text: &[u8], at: usize) -> Result<Next, Unexpected> {
        let at = skip_space(text, at);
        match text.get(at) {
            Some(b',') => Ok(Next::Item(at + 1)),
            Some(&byte) if byte == self.closer() => Ok(Next::Closer(at)),
            _ => Err(Unexpected { wanted: if self == Self::Object { "`,` or `}`" } else { "`,` or `]`" }, at }),
        }
    }
}

/// The opening quote of the key of the member that starts at `at`.
#[inline(always)]
pub(crate) fn key_start(text: &[u8], at: usize) -> Result<usize, Unexpected> {
    find(b'"', "a key in double quotes", text, at)
}

/// The start of the value of the member whose key ends at `at`.
#[inline(always)]
pub(crate) fn value_start(text: &[u8], at: usize) -> Result<usize, Unexpected> {
    Ok(skip_space(text, find(b':', "`:`", text, at)? + 1))
}

#[inline(always)]
fn find(byte: u8, wanted: &'static str, text: &[u8], at: usize) -> Result<usize, Unexpected> {
    let at = skip_space(text, at);
    if text.get(at) == Some(&byte) { Ok(at) } else { Err(Unexpected { wanted, at }) }
}

/// The position of the first byte from `at` on that is not white space.
#[inline(always)]
pub(crate) fn skip_space(text: &[u8], mut at: usize) -> usize {
    while text.get(at).is_some_and(|&byte| is_space(byte)) {
        at += 1;
    }
    at
}

#[inline(always)]
pub(crate) fn is_space(byte: u8) -> bool {
    byte <= b' ' && matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}
