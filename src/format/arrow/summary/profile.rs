//! What the values of one column are like.

use std::cmp::Ordering;

use crate::format::arrow::column::Kind;
use crate::tape::number::KEPT_DIGITS;
use crate::tape::number::nearest_double;
use crate::tape::{Entry, Exact, Forms, Number, Tag, TapeRef, Timestamp};

/// Nothing in it depends on how the records were split among windows, if those are merged in order.
#[derive(Debug, Clone, Default)]
pub(super) struct Profile {
    /// The values, and the nulls among them.
    pub count: u64,
    pub nulls: u64,
    pub trues: u64,
    /// The strings that look like an object or a list in JSON.
    pub json_strings: u64,
    /// The least and greatest number or time.
    pub extremes: Option<[Extreme; 2]>,
    /// The least and greatest count of a string's characters, a list's items or a map's keys.
    pub lengths: Option<[u64; 2]>,
    /// The start of the first value that is not empty, as JSON.
    pub example: Option<String>,
}

#[derive(Debug, Clone)]
pub(super) struct Extreme {
    rank: Rank,
    pub text: Vec<u8>,
}

#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
enum Rank {
    /// The nearest double.
    Number(f64),
    Nanoseconds(i128),
}

impl Extreme {
    /// How a value compares with this one.
    #[inline]
    fn order_of(&self, rank: Rank, text: &[u8]) -> Option<Ordering> {
        match rank.partial_cmp(&self.rank)? {
            // Shorter numbers that have one double are equal.
            Ordering::Equal
                if matches!(rank, Rank::Number(_))
                    && text.len().max(self.text.len()) > KEPT_DIGITS
                    && text != self.text =>
            {
                Some(Exact::of(text)?.compare(&Exact::of(&self.text)?))
            }
            order => Some(order),
        }
    }
}

impl Profile {
    /// Takes in a leaf of a column of this kind, but does not count it.
    #[inline]
    pub fn add_leaf(&mut self, kind: Kind, tape: TapeRef<'_>, leaf: &Entry, scratch: &mut Vec<u8>) {
        match (leaf.tag(), kind) {
            (Tag::Null, _) => self.nulls += 1,
            (_, Kind::Json) | (Tag::False, _) => {}
            (Tag::True, _) => self.trues += 1,
            (Tag::EmptyList | Tag::EmptyObject, _) => self.add_length(0),
            (Tag::String | Tag::Escaped, Kind::Timestamp(..) | Kind::Date) => {
                let text = tape.content(leaf, scratch);
                if let Some(time) = Timestamp::parse(text, Forms::Hinted) {
                    self.add_extreme(Rank::Nanoseconds(time.unix_nanos()), text);
                }
            }
            (Tag::String | Tag::Escaped, _) => {
                let content = tape.content(leaf, scratch);
                let is_continuation = |byte: u8| byte & 0xC0 == 0x80;
                self.add_length(content.iter().filter(|&&byte| !is_continuation(byte)).count() as u64);
                let is_json = matches!(content, [b'{', b'"', .., b'}'] | [b'[', b'{' | b'"', .., b'}' | b'"', b']']);
                self.json_strings += u64::from(is_json);
            }
            _ => {
                let double = match tape.number(leaf) {
                    Number::Int(int) => int as f64,
                    Number::Float(float) => float,
                    Number::BigInt | Number::Decimal => nearest_double(tape.spelling(leaf)),
                };
                if !double.is_nan() {
                    self.add_extreme(Rank::Number(double), tape.spelling(leaf));
                }
            }
        }
    }

    #[inline]
    pub fn add_length(&mut self, length: u64) {
        let [least, most] = self.lengths.unwrap_or([length; 2]);
        self.lengths = Some([least.min(length), most.max(length)]);
    }

    /// Of equal values, the first one's spelling stays.
    #[inline]
    fn add_extreme(&mut self, rank: Rank, text: &[u8]) {
        let extremes = self.extremes.get_or_insert_with(|| [(); 2].map(|()| Extreme { rank, text: text.to_vec() }));
        for (extreme, beyond) in extremes.iter_mut().zip([Ordering::Less, Ordering::Greater]) {
            if extreme.order_of(rank, text) == Some(beyond) {
                extreme.rank = rank;
                text.clone_into(&mut extreme.text);
            }
        }
    }

    pub fn merge(&mut self, later: Self) {
        self.count += later.count;
        self.nulls += later.nulls;
        self.trues += later.trues;
        self.json_strings += later.json_strings;
        later.extremes.iter().flatten().for_each(|extreme| self.add_extreme(extreme.rank, &extreme.text));
        later.lengths.into_iter().flatten().for_each(|length| self.add_length(length));
        self.example = self.example.take().or(later.example);
    }

    /// The values that are not null.
    pub fn filled(&self) -> u64 {
        self.count - self.nulls
    }
}
