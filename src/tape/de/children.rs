//! Takes a visitor through an array, an object, or the one member that holds an enum's variant.

use std::marker::PhantomData;

use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, EnumAccess, Error, MapAccess, SeqAccess, Unexpected, VariantAccess,
    Visitor,
};

use super::key::Key;
use super::misfit::Misfit;
use super::reader::{DEEPEST, Kind, Reader};
use crate::error::FaultKind;
use crate::tape::{Entry, PathId};

/// The children of the container that a reader has opened. With `ARE_FIELDS`, it was asked for as a struct.
pub(super) struct Children<'r, 'de, 't, const ARE_FIELDS: bool> {
    reader: &'r mut Reader<'de, 't>,
    level: Level,
    is_before_first: bool,
}

/// A container's path, and how many containers are around its children.
#[derive(Clone, Copy)]
struct Level {
    container: PathId,
    depth: u32,
}

impl<'de, 't> Reader<'de, 't> {
    /// Takes `visit` through the children of the value, which is a container. It fails if it leaves some out.
    #[inline(always)]
    pub fn descend<T, const ARE_FIELDS: bool>(
        &mut self,
        visit: impl FnOnce(Children<'_, 'de, 't, ARE_FIELDS>) -> Result<T, Misfit>,
    ) -> Result<T, Misfit> {
        let level = Level { container: self.path, depth: self.buffer.paths.depth(self.path) as u32 + 1 };
        if level.depth as usize > self.too_deep {
            return Err(too_deep());
        }
        let is_before_first = self.leaf.path != self.path;
        let mut made = visit(Children { reader: self, level, is_before_first });
        let is_at_container = self.path == level.container;
        let is_closed = is_at_container && self.kind == Kind::CLOSED;
        if !is_closed && made.is_ok() && self.advance::<false>(level, is_before_first && is_at_container).is_some() {
            made = Err(self.left_over());
        }
        made
    }

    /// Moves to the next child, past what is left of the last, and gives its key if asked. After them all it is back at the
    /// container.
    #[inline(always)]
    fn advance<const GIVES_KEY: bool>(
        &mut self,
        Level { container, depth }: Level,
        is_before_first: bool,
    ) -> Option<&'t str> {
        let Some(leaf) = (if is_before_first { Some(self.leaf) } else { self.next_start(depth as usize) }) else {
            (self.path, self.kind) = (container, Kind::CLOSED);
            return None;
        };
        Some(self.enter::<GIVES_KEY>(leaf, depth as usize))
    }

    /// The first leaf of the next value that is `depth` containers deep, unless the innermost of them ends first.
    #[inline(always)]
    fn next_start(&mut self, depth: usize) -> Option<&'t Entry> {
        loop {
            let leaf = self.rest.as_slice().first().filter(|leaf| leaf.kept() >= depth)?;
            self.rest.next();
            if leaf.kept() == depth {
                return Some(leaf);
            }
        }
    }

    #[cold]
    fn left_over(&mut self) -> Misfit {
        self.is_at_key = self.buffer.paths.is_member(self.path);
        Misfit::custom(match self.is_at_key {
            true => "the object has more members than were expected",
            false => "the array has more elements than were expected",
        })
    }
}

impl<'de, 't, const ARE_FIELDS: bool> Children<'_, 'de, 't, ARE_FIELDS> {
    #[inline(always)]
    fn advance<const GIVES_KEY: bool>(&mut self) -> Option<&'t str> {
        self.reader.advance::<GIVES_KEY>(self.level, std::mem::take(&mut self.is_before_first))
    }

    /// How many have not been visited.
    #[inline]
    fn left(&self) -> usize {
        let depth = self.level.depth as usize;
        let kept = self.reader.rest.clone().map(|leaf| leaf.kept()).take_while(|&kept| kept >= depth);
        usize::from(self.is_before_first) + kept.filter(|&kept| kept == depth).count()
    }

    #[inline(always)]
    pub fn visit_enum<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Misfit> {
        if self.advance::<false>().is_none() {
            return Err(Misfit::invalid_value(Unexpected::Other("an empty object"), &visitor));
        }
        visitor.visit_enum(self.reader)
    }
}

#[cold]
fn too_deep() -> Misfit {
    Misfit::new(FaultKind::Limit, format!("nesting deeper than {DEEPEST} can be read as a Value, but not deserialized"))
}

impl<'de, const ARE_FIELDS: bool> SeqAccess<'de> for Children<'_, 'de, '_, ARE_FIELDS> {
    type Error = Misfit;

    #[inline(always)]
    fn next_element<T: Deserialize<'de>>(&mut self) -> Result<Option<T>, Misfit> {
        self.next_element_seed(PhantomData)
    }

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Misfit> {
        if self.advance::<false>().is_some() { seed.deserialize(&mut *self.reader).map(Some) } else { Ok(None) }
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        Some(self.left())
    }
}

impl<'de, const ARE_FIELDS: bool> MapAccess<'de> for Children<'_, 'de, '_, ARE_FIELDS> {
    type Error = Misfit;

    #[inline(always)]
    fn next_key<T: Deserialize<'de>>(&mut self) -> Result<Option<T>, Misfit> {
        self.next_key_seed(PhantomData)
    }

    #[inline(always)]
    fn next_value<T: Deserialize<'de>>(&mut self) -> Result<T, Misfit> {
        self.next_value_seed(PhantomData)
    }

    #[inline(always)]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Misfit> {
        let name = self.advance::<true>();
        self.reader.is_at_key = name.is_some();
        let Some(name) = name else { return Ok(None) };
        seed.deserialize(Key::<ARE_FIELDS> { reader: self.reader, name }).map(Some)
    }

    #[inline(always)]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Misfit> {
        self.reader.is_at_key = false;
        seed.deserialize(&mut *self.reader)
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        Some(self.left())
    }
}

/// The member that the reader is at, as a variant's name and content.
impl<'de> EnumAccess<'de> for &mut Reader<'de, '_> {
    type Error = Misfit;
    type Variant = Self;

    #[inline]
    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Misfit> {
        self.is_at_key = true;
        let variant = seed.deserialize(Key::<true> { reader: self, name: self.name() })?;
        self.is_at_key = false;
        Ok((variant, self))
    }
}

impl<'de> VariantAccess<'de> for &mut Reader<'de, '_> {
    type Error = Misfit;

    #[inline]
    fn unit_variant(self) -> Result<(), Misfit> {
        <()>::deserialize(self)
    }

    #[inline]
    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Misfit> {
        seed.deserialize(self)
    }

    #[inline]
    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Misfit> {
        self.deserialize_seq(visitor)
    }

    #[inline]
    fn struct_variant<V: Visitor<'de>>(self, fields: &'static [&'static str], visitor: V) -> Result<V::Value, Misfit> {
        self.deserialize_struct("", fields, visitor)
    }
}
