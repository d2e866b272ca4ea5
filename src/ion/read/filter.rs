//! `--where`: a test of one path, for a chunk's index and for a record.

use std::cmp::Ordering;
use std::str::FromStr;

use super::exact::Number;
use super::head;
use super::records::Symbols;
use super::value::{Cursor, Item, Value};
use crate::error::{Error, Result, printable};
use crate::ion::binary::code;
use crate::ion::chunk::Metadata;
use crate::key_path::KeyPath;
use crate::tape::{Forms, Timestamp};

/// A test of a record, written `PATH OP VALUE`: one of `=`, `<`, `<=`, `>`, `>=`, then a number or an RFC 3339 time.
///
/// Numbers compare exactly across types, times as instants, and other kinds never match. Where a key is repeated, one
/// occurrence that matches is enough.
///
/// ```
/// use tapemill::ion::Filter;
///
/// assert!("request.time >= 2030-01-01T00:00:00Z".parse::<Filter>().is_ok());
/// assert!("status = ok".parse::<Filter>().is_err());
/// ```
#[derive(Debug, Clone)]
pub struct Filter {
    path: KeyPath,
    /// The least and greatest order of a value against the bound that passes.
    passes: [Ordering; 2],
    bound: Bound,
}

#[derive(Debug, Clone)]
enum Bound {
    Number(Number),
    /// The last nanosecond that is not after the time, and how it compares with the time.
    Time(i128, Ordering),
}

impl FromStr for Filter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        use Ordering::{Equal, Greater, Less};
        const OPERATORS: [(&str, [Ordering; 2]); 5] =
            [("<=", [Less, Equal]), (">=", [Equal, Greater]), ("<", [Less; 2]), (">", [Greater; 2]), ("=", [Equal; 2])];
        let bad = |cause| Error::Usage(format!("bad test `{}`: {cause}", printable(text)));
        let (path, rest) = KeyPath::parse_start(text.trim_start())?;
        let (value, passes) = OPERATORS
            .into_iter()
            .find_map(|(sign, passes)| Some((rest.trim_start().strip_prefix(sign)?.trim(), passes)))
            .filter(|(value, _)| !value.starts_with(['=', '<', '>']))
            .ok_or_else(|| bad("expected PATH OP VALUE, where OP is =, <, <=, > or >="))?;
        let bound = Number::parse(value).map(Bound::Number).or_else(|| Bound::time(value));
        let bound = bound.ok_or_else(|| bad("the value must be a number, or a time such as 2030-01-31T12:00:00Z"))?;
        Ok(Self { path, passes, bound })
    }
}

impl Bound {
    /// RFC 3339 allows more than a stored time can be: lower case, a space, a leap second and any number of digits.
    fn time(text: &str) -> Option<Self> {
        const NANOS_END: usize = 29;
        let mut text = text.replacen(' ', "T", 1).to_ascii_uppercase().into_bytes();
        let is_leap = text.get(17..19) == Some(b"60");
        if is_leap {
            text[17..19].copy_from_slice(b"59");
        }
        let end = 20 + text.iter().skip(20).take_while(|byte| byte.is_ascii_digit()).count();
        let is_finer = end > NANOS_END && text.drain(NANOS_END..end).any(|digit| digit != b'0');
        let time = Timestamp::parse(&text, Forms::Strict)?;
        let nanos = if is_leap { Timestamp { digits: 9, fraction: 999_999_999, ..time } } else { time }.unix_nanos();
        Some(Self::Time(nanos, if is_leap || is_finer { Ordering::Less } else { Ordering::Equal }))
    }
}

impl Filter {
    /// Whether the index shows that no record of the chunk passes.
    pub(super) fn rules_out(&self, metadata: &Metadata) -> bool {
        let keys = self.path.keys();
        let Some((_, ranges)) = metadata.index.iter().find(|(path, _)| head::keys(path).eq(keys)) else {
            return metadata.index_is_complete && (1..=3).contains(&keys.len());
        };
        let reaches = |[least, greatest]: [Option<Ordering>; 2]| {
            least <= Some(self.passes[1]) && greatest >= Some(self.passes[0])
        };
        let may_pass = match &self.bound {
            Bound::Number(number) => {
                ranges.has_ints() && reaches(ranges.ints.map(|int| number.order_of(Value::Int(int))))
                    || ranges.has_floats() && reaches(ranges.floats.map(|float| number.order_of(Value::Float(float))))
            }
            Bound::Time(nanos, tie) => {
                ranges.has_times() && reaches(ranges.times.map(|time| Some(time.cmp(nanos).then(*tie))))
            }
        };
        !may_pass && !ranges.is_unknown
    }

    /// Whether `record` passes; `None` is damage. `open` is room for the structs that are being searched.
    #[inline]
    pub(super) fn passes<'a>(
        &self,
        record: Item<'a>,
        symbols: &Symbols<'a>,
        open: &mut Vec<Cursor<'a>>,
    ) -> Option<bool> {
        let keys = self.path.keys();
        if keys.is_empty() {
            return Some(self.holds(record.value()?));
        }
        open.clear();
        open.extend(record.body_of(code::STRUCT));
        while let Some(mut fields) = open.pop() {
            let key = keys[open.len()].as_bytes();
            while !fields.is_empty() {
                let (id, item) = fields.field()?;
                if symbols.name(id)? != key {
                    continue;
                }
                if open.len() + 1 == keys.len() {
                    if self.holds(item.value()?) {
                        return Some(true);
                    }
                } else if let Some(inner) = item.body_of(code::STRUCT) {
                    open.extend([fields, inner]);
                    break;
                }
            }
        }
        Some(false)
    }

    fn holds(&self, value: Value<'_>) -> bool {
        let order = match (&self.bound, value) {
            (Bound::Number(number), _) => number.order_of(value),
            (Bound::Time(nanos, tie), Value::Time(time)) => Some(time.unix_nanos().cmp(nanos).then(*tie)),
            _ => None,
        };
        order.is_some_and(|order| (self.passes[0]..=self.passes[1]).contains(&order))
    }
}
