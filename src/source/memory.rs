//! Bytes in memory as a source.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use super::input::Content;
use super::{Body, ByteSource, Input, Listing};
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
