//! An object's key as a Rust value. A number or a bool is read from inside the string.

use serde::de::{Deserializer, Error, Unexpected, Visitor};

use super::misfit::Misfit;
use super::numbers::{self, Wanted};
use super::reader::Reader;
use super::values::same_as;
use crate::tape::number;

/// The key of the member that the reader is at. With `IS_DECLARED`, it names a field or a variant.
pub(super) struct Key<'r, 'de, 't, const IS_DECLARED: bool> {
    pub reader: &'r Reader<'de, 't>,
    pub name: &'t str,
}

macro_rules! number_keys {
    ($($request:ident: $wanted:ident,)+) => {$(
        fn $request<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
            match self.name {
                name if number::tag_of(name.as_bytes()).is_some() => numbers::visit(name, Wanted::$wanted, visitor),
                name => Err(Misfit::invalid_type(Unexpected::Str(name), &visitor)),
            }
        }
    )+};
}

impl<'de, const IS_DECLARED: bool> Deserializer<'de> for Key<'_, 'de, '_, IS_DECLARED> {
    type Error = Misfit;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        self.reader.key().visit(visitor)
    }

    /// A declared name is only compared, which saves finding it in the text.
    #[inline(always)]
    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        if IS_DECLARED { visitor.visit_str(self.name) } else { self.deserialize_any(visitor) }
    }

    number_keys! {
        deserialize_i64: Integer,
        deserialize_i128: I128,
        deserialize_u128: U128,
        deserialize_f32: F32,
        deserialize_f64: F64,
    }

    same_as!(deserialize_i64: deserialize_i8() deserialize_i16() deserialize_i32());
    same_as!(deserialize_i64: deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64());

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        match self.name.parse() {
            Ok(value) => visitor.visit_bool(value),
            Err(_) => Err(Misfit::invalid_type(Unexpected::Str(self.name), &visitor)),
        }
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        self.reader.key().visit_bytes(visitor)
    }

    same_as!(deserialize_bytes: deserialize_byte_buf());

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, Misfit> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        self.reader.key().visit_unit_variant(visitor)
    }

    serde::forward_to_deserialize_any!(char str string unit unit_struct seq tuple tuple_struct map struct ignored_any);
}
