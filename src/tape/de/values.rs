//! What each of serde's requests takes. The choices are serde_json's, so that a type reads the same documents.

use serde::de::{Deserializer, Visitor};

use super::misfit::Misfit;
use super::numbers::{self, Wanted};
use super::reader::Reader;
use crate::tape::Tag;

/// The rarer cases are functions of their own, which keeps the usual ones small enough to be inlined.
impl<'de> Reader<'de, '_> {
    #[inline(never)]
    fn visit_any_string<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Misfit> {
        match self.string() {
            Some(text) => text.visit(visitor),
            None => Err(self.misfit(&visitor)),
        }
    }

    #[inline(never)]
    fn visit_any_number<V: Visitor<'de>>(&mut self, wanted: Wanted, visitor: V) -> Result<V::Value, Misfit> {
        match self.number_text() {
            Some(text) => numbers::visit(text, wanted, visitor),
            None => Err(self.misfit(&visitor)),
        }
    }

    #[inline(always)]
    fn visit_integer<V: Visitor<'de>>(&mut self, wanted: Wanted, visitor: V) -> Result<V::Value, Misfit> {
        match self.quick_int() {
            Some(int @ 0..) => visitor.visit_u64(int as u64),
            Some(int) => visitor.visit_i64(int),
            None => self.visit_any_number(wanted, visitor),
        }
    }

    #[inline(never)]
    fn visit_other_double<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Misfit> {
        match self.quick_scientific() {
            Some(float) => visitor.visit_f64(float),
            None => self.visit_integer(Wanted::F64, visitor),
        }
    }

    #[cold]
    #[inline(never)]
    fn visit_struct_as_array<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Misfit> {
        self.deserialize_seq(visitor)
    }
}

/// Implements requests that mean the same as another.
macro_rules! same_as {
    ($target:ident: $($request:ident($($unused:ty),*))+) => {$(
        #[inline]
        fn $request<V: Visitor<'de>>(self, $(_: $unused,)* visitor: V) -> Result<V::Value, Misfit> {
            self.$target(visitor)
        }
    )+};
}
pub(super) use same_as;

impl<'de> Deserializer<'de> for &mut Reader<'de, '_> {
    type Error = Misfit;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        if let Some(text) = self.quick_string() {
            return visitor.visit_borrowed_str(text);
        }
        match self.tag() {
            Some(Tag::String | Tag::Escaped) => self.visit_any_string(visitor),
            Some(Tag::Integer | Tag::Fraction | Tag::Scientific) => self.deserialize_f64(visitor),
            Some(Tag::Null) => visitor.visit_unit(),
            Some(tag @ (Tag::False | Tag::True)) => visitor.visit_bool(tag == Tag::True),
            _ if self.is_object() => self.deserialize_map(visitor),
            _ => self.deserialize_seq(visitor),
        }
    }

    #[inline]
    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        let is_true = self.is(Tag::True);
        if is_true | self.is(Tag::False) { visitor.visit_bool(is_true) } else { Err(self.misfit(&visitor)) }
    }

    #[inline]
    fn deserialize_i64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        self.visit_integer(Wanted::Integer, visitor)
    }

    same_as!(deserialize_i64: deserialize_i8() deserialize_i16() deserialize_i32());
    same_as!(deserialize_i64: deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64());

    fn deserialize_i128<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        self.visit_any_number(Wanted::I128, visitor)
    }

    fn deserialize_u128<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        self.visit_any_number(Wanted::U128, visitor)
    }

    #[inline]
    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        match self.quick_fraction().or_else(|| self.quick_scientific()).and_then(numbers::narrow) {
            Some(float) => visitor.visit_f32(float),
            None => self.visit_integer(Wanted::F32, visitor),
        }
    }

    #[inline]
    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        match self.quick_fraction() {
            Some(float) => visitor.visit_f64(float),
            None => self.visit_other_double(visitor),
        }
    }

    #[inline]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        match self.quick_string() {
            Some(text) => visitor.visit_borrowed_str(text),
            None => self.visit_any_string(visitor),
        }
    }

    same_as!(deserialize_str: deserialize_char() deserialize_string() deserialize_identifier());

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        match self.string() {
            Some(text) => text.visit_bytes(visitor),
            None => self.deserialize_seq(visitor),
        }
    }

    same_as!(deserialize_bytes: deserialize_byte_buf());

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        if self.is(Tag::Null) { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    #[inline]
    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        if self.is(Tag::Null) { visitor.visit_unit() } else { Err(self.misfit(&visitor)) }
    }

    same_as!(deserialize_unit: deserialize_unit_struct(&'static str));

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, Misfit> {
        visitor.visit_newtype_struct(self)
    }

    #[inline]
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        if self.is_array() {
            self.descend::<_, false>(|elements| visitor.visit_seq(elements))
        } else {
            Err(self.misfit(&visitor))
        }
    }

    same_as!(deserialize_seq: deserialize_tuple(usize) deserialize_tuple_struct(&'static str, usize));

    #[inline]
    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        if self.is_object() {
            self.descend::<_, false>(|members| visitor.visit_map(members))
        } else {
            Err(self.misfit(&visitor))
        }
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        if self.is_object() {
            self.descend::<_, true>(|members| visitor.visit_map(members))
        } else {
            self.visit_struct_as_array(visitor)
        }
    }

    #[inline]
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        if let Some(name) = self.string() {
            return name.visit_unit_variant(visitor);
        }
        if self.is_object() {
            self.descend::<_, false>(|member| member.visit_enum(visitor))
        } else {
            Err(self.misfit(&visitor))
        }
    }

    #[inline]
    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        visitor.visit_unit()
    }
}
