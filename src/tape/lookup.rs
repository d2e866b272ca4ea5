//! Finding a value inside another by key, position or JSON Pointer, and comparing it with a Rust value.

use std::sync::LazyLock;

use super::store::ValueStore;
use super::{Tape, Value, pointer};
use crate::index::Backend;

/// A key or a position, for [`Value::get`] and `value[index]`: a reference to any string, or a `usize`.
pub trait Index: Find {}

/// No other crate can name this, so none can implement [`Index`].
pub trait Find {
    fn find(self, container: Value<'_>) -> Option<Value<'_>>;
}

impl Index for usize {}

impl Find for usize {
    #[inline]
    fn find(self, array: Value<'_>) -> Option<Value<'_>> {
        array.as_array()?.nth(self)
    }
}

impl<T: AsRef<str> + ?Sized> Index for &T {}

impl<T: AsRef<str> + ?Sized> Find for &T {
    #[inline]
    fn find(self, object: Value<'_>) -> Option<Value<'_>> {
        // The last of repeated keys counts, so a search from the end can stop at its first match.
        object.is_object().then(|| object.children())?.rfind(|member| member.key() == Some(self.as_ref()))
    }
}

impl Value<'_> {
    /// The last member of an object that has this key, or the element of an array at this position.
    #[inline]
    pub fn get(self, index: impl Index) -> Option<Self> {
        index.find(self)
    }

    /// The value that a JSON Pointer (RFC 6901) names, such as `/items/0/price`.
    pub fn pointer(self, pointer: &str) -> Option<Self> {
        pointer::tokens(pointer)?.try_fold(self, |value, token| match value.is_array() {
            true => value.get(pointer::position(&token)?),
            false => value.get(&token),
        })
    }
}

/// As [`Value::get`], but gives `null` for what is not there. `get` is the quicker, since it need not keep its result.
impl<I: Index> std::ops::Index<I> for Value<'_> {
    type Output = Self;

    fn index(&self, index: I) -> &Self {
        self.get(index).map_or_else(|| null(), Value::stored)
    }
}

fn null() -> &'static Value<'static> {
    static TAPE: LazyLock<Tape<'_>> = LazyLock::new(|| {
        let tape = Tape::parse_with(b"null", Backend::Scalar, Default::default()).expect("it is JSON");
        Tape { store: ValueStore::default(), ..tape }
    });
    static NULL: LazyLock<Value<'_>> = LazyLock::new(|| TAPE.values().next().expect("the tape has a value"));
    &NULL
}

macro_rules! compare {
    ($($accessor:ident: $($other:ty),+;)+) => {$($(
        impl PartialEq<$other> for Value<'_> {
            fn eq(&self, other: &$other) -> bool {
                self.$accessor().is_some_and(|own| other.to_owned().try_into() == Ok(own))
            }
        }
    )+)+};
}

compare! {
    as_bool: bool;
    as_i64: i32, i64;
    as_u64: u32, u64, usize;
    as_f64: f64;
}

impl PartialEq<str> for Value<'_> {
    fn eq(&self, other: &str) -> bool {
        self.as_str() == Some(other)
    }
}

impl PartialEq<&str> for Value<'_> {
    fn eq(&self, other: &&str) -> bool {
        self == *other
    }
}

impl PartialEq<String> for Value<'_> {
    fn eq(&self, other: &String) -> bool {
        self == other.as_str()
    }
}
