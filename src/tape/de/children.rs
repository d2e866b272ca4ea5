//! Takes a visitor through an array, an object, or the one member that holds an enum's variant.

use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, EnumAccess, Error, Expected, MapAccess, SeqAccess, Unexpected,
    VariantAccess, Visitor,
};

use super::key::Key;
use super::misfit::Misfit;
use super::reader::{DEEPEST, Reader};
use crate::error::FaultKind;
use crate::tape::{PathId, Tag};

/// The children of the container that a reader has opened. With `ARE_FIELDS`, it was asked for as a struct.
pub(super) struct Children<'r, 'de, 't, const ARE_FIELDS: bool> {
    reader: &'r mut Reader<'de, 't>,
    pub are_members: bool,
    container: PathId,
    /// The path of the first child, until that has been visited.
    first: Option<PathId>,
    /// How many containers are around each.
    depth: usize,
}

impl<'r, 'de, 't, const ARE_FIELDS: bool> Children<'r, 'de, 't, ARE_FIELDS> {
    /// Fails unless the reader's value is a container.
    #[inline(always)]
    pub fn open(reader: &'r mut Reader<'de, 't>, expected: &dyn Expected) -> Result<Self, Misfit> {
        let (container, (first, depth)) = (reader.path, reader.first_child());
        let (first, are_members) = match reader.tag() {
            None => (Some(first), reader.buffer.paths.is_member(first)),
            Some(tag @ (Tag::EmptyObject | Tag::EmptyList)) => (None, tag == Tag::EmptyObject),
            Some(_) => return Err(reader.misfit(expected)),
        };
        if depth > reader.too_deep {
            return Err(too_deep());
        }
        Ok(Self { reader, are_members, container, first, depth })
    }

    /// The error of a container of the wrong sort.
    #[inline(always)]
    pub fn misfit(self, expected: &dyn Expected) -> Misfit {
        self.reader.misfit(expected)
    }

    /// Moves the reader to the next child, past what is left of the last. After them all it is back at the container.
    #[inline(always)]
    fn advance(&mut self) -> bool {
        let reader = &mut *self.reader;
        if let Some(first) = self.first.take() {
            reader.path = first;
            return true;
        }
        while let [leaf, rest @ ..] = reader.rest
            && leaf.kept() >= self.depth
        {
            (reader.leaf, reader.rest) = (leaf, rest);
            if leaf.kept() == self.depth {
                reader.path = reader.buffer.paths.ancestor(leaf.path, self.depth);
                return true;
            }
        }
        reader.path = self.container;
        false
    }

    /// How many have not been visited.
    #[inline]
    fn left(&self) -> usize {
        let kept = self.reader.rest.iter().map(|leaf| leaf.kept()).take_while(|&kept| kept >= self.depth);
        usize::from(self.first.is_some()) + kept.filter(|&kept| kept == self.depth).count()
    }

    /// Gives what a visitor has made, unless it has left children out.
    #[inline(always)]
    fn finish<T>(&mut self, mut made: Result<T, Misfit>) -> Result<T, Misfit> {
        if made.is_ok() && self.advance() {
            self.reader.is_at_key = self.are_members;
            made = Err(left_over(self.are_members));
        }
        made
    }

    #[inline(always)]
    pub fn visit_seq<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Misfit> {
        let made = visitor.visit_seq(&mut self);
        self.finish(made)
    }

    #[inline(always)]
    pub fn visit_map<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Misfit> {
        let made = visitor.visit_map(&mut self);
        self.finish(made)
    }

    #[inline(always)]
    pub fn visit_enum<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Misfit> {
        if !self.advance() {
            return Err(Misfit::invalid_value(Unexpected::Other("an empty object"), &visitor));
        }
        let made = visitor.visit_enum(&mut *self.reader);
        self.finish(made)
    }
}

#[cold]
fn too_deep() -> Misfit {
    Misfit::new(FaultKind::Limit, format!("nesting deeper than {DEEPEST} can be read as a Value, but not deserialized"))
}

#[cold]
fn left_over(are_members: bool) -> Misfit {
    Misfit::custom(match are_members {
        true => "the object has more members than were expected",
        false => "the array has more elements than were expected",
    })
}

impl<'de, const ARE_FIELDS: bool> SeqAccess<'de> for Children<'_, 'de, '_, ARE_FIELDS> {
    type Error = Misfit;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Misfit> {
        if self.advance() { seed.deserialize(&mut *self.reader).map(Some) } else { Ok(None) }
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        Some(self.left())
    }
}

impl<'de, const ARE_FIELDS: bool> MapAccess<'de> for Children<'_, 'de, '_, ARE_FIELDS> {
    type Error = Misfit;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Misfit> {
        self.reader.is_at_key = self.advance();
        if self.reader.is_at_key { seed.deserialize(Key::<ARE_FIELDS>(self.reader)).map(Some) } else { Ok(None) }
    }

    #[inline]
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
        let variant = seed.deserialize(Key::<true>(self))?;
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
