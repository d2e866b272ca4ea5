//! Bytes in memory as a source.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use super::input::Content;
use super::{Body, ByteSource, Input, Listing, Resident};
use crate::error::Result;

impl Content for &[u8] {
    fn size(&self) -> Option<u64> {
        Some(self.len() as u64)
    }

    fn open<'a>(self: Arc<Self>, range: Range<u64>) -> io::Result<Body<'a>>
    where
        Self: 'a,
    {
        Ok(Body::Resident(Arc::new(&self[range.start as usize..range.end as usize])))
    }
}

impl<'a> Input<'a> {
    /// An input that owns its bytes.
    pub fn bytes(name: impl Into<String>, bytes: impl AsRef<[u8]> + Send + Sync + 'a) -> Self {
        Self::new(name, Owned(bytes))
    }
}

struct Owned<B>(B);

impl<B: AsRef<[u8]> + Send + Sync> Content for Owned<B> {
    fn size(&self) -> Option<u64> {
        Some(self.0.as_ref().len() as u64)
    }

    fn open<'a>(self: Arc<Self>, range: Range<u64>) -> io::Result<Body<'a>>
    where
        Self: 'a,
    {
        Ok(Body::Resident(Arc::new(Slice { whole: self, range: range.start as usize..range.end as usize })))
    }
}

struct Slice<B> {
    whole: Arc<Owned<B>>,
    range: Range<usize>,
}

impl<B: AsRef<[u8]> + Send + Sync> Resident for Slice<B> {
    fn bytes(&self) -> &[u8] {
        &self.whole.0.as_ref()[self.range.clone()]
    }
}

impl ByteSource for [u8] {
    fn validate(&self) -> Result<Listing<'_>> {
        Ok(Input::new("<memory>", self).into())
    }
}

impl<const N: usize> ByteSource for [u8; N] {
    fn validate(&self) -> Result<Listing<'_>> {
        self.as_slice().validate()
    }
}

impl ByteSource for Vec<u8> {
    fn validate(&self) -> Result<Listing<'_>> {
        self.as_slice().validate()
    }
}
