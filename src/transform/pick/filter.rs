//! `--where`: a test of the values at one path.

use std::cmp::Ordering;
use std::ops::RangeInclusive;
use std::str::FromStr;

use super::bound::{NumberBound, TimeBound};
use crate::error::{Error, Result, printable};
use crate::key_path::{Pattern, Subject};
use crate::option_names::WHERE;
use crate::tape::{Entry, Forms, Number, Tag, Tape, TapeRef, Timestamp, flag};

/// A test of a record, written `PATH OP VALUE`. `OP` is `=`, `!=`, `<`, `<=`, `>` or `>=`, and `VALUE` is a JSON scalar,
/// an RFC 3339 time or a date.
///
/// Numbers compare exactly across types, times as instants, and strings by code point. Kinds that differ pass only `!=`,
/// and an absent value passes only `= null`. Where the path has a wildcard or a key is repeated, one value that passes
/// is enough.
///
/// ```
/// use tapemill::transform::Filter;
///
/// assert!("request.time >= 2030-01-01T00:00:00Z".parse::<Filter>().is_ok());
/// assert!(r#"items.?.state != "sold""#.parse::<Filter>().is_ok());
/// assert!("status = ok".parse::<Filter>().is_err());
/// ```
#[derive(Debug, Clone)]
pub struct Filter {
    text: String,
    pub(crate) path: Pattern,
    operator: Operator,
    pub(crate) bound: Bound,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Operator {
    /// The orders of a value against the bound that pass.
    Within(RangeInclusive<Ordering>),
    NotEqual,
}

#[derive(Debug, Clone)]
pub(crate) enum Bound {
    Null,
    Bool(bool),
    Number(NumberBound),
    Time(TimeBound),
    /// With the time that it would be as input.
    String(Vec<u8>, Option<TimeBound>),
}

impl FromStr for Filter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        use Ordering::{Equal, Greater, Less};
        let operators = [
            ("!=", Operator::NotEqual),
            ("<=", Operator::Within(Less..=Equal)),
            (">=", Operator::Within(Equal..=Greater)),
            ("<", Operator::Within(Less..=Less)),
            (">", Operator::Within(Greater..=Greater)),
            ("=", Operator::Within(Equal..=Equal)),
        ];
        let bad = |cause| Error::Usage(format!("bad test `{}`: {cause}", printable(text)));
        let (path, rest) = Pattern::parse_start(text.trim_start())?;
        let (value, operator) = operators
            .into_iter()
            .find_map(|(sign, operator)| Some((rest.trim_start().strip_prefix(sign)?.trim(), operator)))
            .filter(|(value, _)| !value.starts_with(['=', '<', '>']))
            .ok_or_else(|| bad("expected PATH OP VALUE, where OP is =, !=, <, <=, > or >="))?;
        let bound = Bound::parse(value).ok_or_else(|| {
            bad("the value must be a string in double quotes, a number, true, false, null, a date, \
                 or a time such as 2030-01-31T12:00:00Z; several tests are given one by one, and all must pass")
        })?;
        Ok(Self { text: text.trim().to_owned(), path, operator, bound })
    }
}

impl Bound {
    fn parse(text: &str) -> Option<Self> {
        match text {
            "null" => Some(Self::Null),
            "true" | "false" => Some(Self::Bool(text == "true")),
            _ if text.starts_with('"') => {
                let tape = Tape::parse_one("", text.as_bytes()).ok()?;
                let content = tape.values().next()?.as_str()?.as_bytes();
                Some(Self::String(content.to_vec(), time_in(content).map(TimeBound::of)))
            }
            _ => NumberBound::parse(text.as_bytes()).map(Self::Number).or(TimeBound::parse(text).map(Self::Time)),
        }
    }
}

impl Filter {
    /// How a warning names the test that is this far down the list.
    pub(crate) fn subject(&self, number: usize) -> Subject {
        Subject { place: Subject::AFTER_HINTS + number, name: WHERE.with_phrase(&self.text).into() }
    }

    /// What to tell a user whose test met only other kinds. A test for null is meant to.
    pub(crate) fn advice(&self) -> Option<&'static str> {
        Some(match self.bound {
            Bound::Null => return None,
            Bound::Bool(_) => "no true or false is there; `.?` after the path tests a list's elements",
            Bound::Number(_) => {
                "no number is there; a string takes double quotes, or the `number` hint, and `.?` after the path tests a \
                 list's elements"
            }
            Bound::Time(_) => {
                "no time with an offset is there; dates and local times are strings, so they compare with a value in \
                 double quotes, or as times under the `datetime` hint"
            }
            Bound::String(..) => {
                "no string is there; a number, a bool or a time with an offset takes no quotes, and `.?` after the path \
                 tests a list's elements"
            }
        })
    }

    /// The orders against the bound that pass, unless other kinds pass too.
    pub(crate) fn passing_orders(&self) -> Option<&RangeInclusive<Ordering>> {
        if let Operator::Within(orders) = &self.operator { Some(orders) } else { None }
    }

    pub(super) fn passes_absent(&self) -> bool {
        matches!(self.bound, Bound::Null) && self.passing_orders() == Some(&(Ordering::Equal..=Ordering::Equal))
    }

    /// Whether a value passes that compares so with the bound.
    #[inline]
    pub(super) fn passes(&self, order: Option<Ordering>) -> bool {
        match &self.operator {
            Operator::Within(orders) => order.is_some_and(|order| orders.contains(&order)),
            Operator::NotEqual => order != Some(Ordering::Equal),
        }
    }

    /// How a leaf compares with the bound, unless it is NaN or of another kind.
    #[inline(always)]
    pub(super) fn order_of(&self, tape: TapeRef<'_>, leaf: &Entry, scratch: &mut Vec<u8>) -> Option<Ordering> {
        let time = |content| if leaf.has(flag::NEVER_TIME) { None } else { time_in(content) };
        match (&self.bound, leaf.tag()) {
            (Bound::Null, Tag::Null) => Some(Ordering::Equal),
            (Bound::Bool(bound), tag @ (Tag::False | Tag::True)) => Some((tag == Tag::True).cmp(bound)),
            (Bound::Number(bound), tag) if tag.is_number() => match tape.number(leaf) {
                Number::Int(int) => bound.order_of_int(int),
                Number::Float(float) => bound.order_of_float(float),
                Number::BigInt | Number::Decimal => bound.order_of_text(tape.spelling(leaf)),
            },
            (Bound::Time(bound), tag) if tag.is_string() => {
                Some(bound.order_of(time(tape.content(leaf, scratch))?.unix_nanos()))
            }
            (Bound::String(bound, as_time), tag) if tag.is_string() => {
                let content = tape.content(leaf, scratch);
                match time(content) {
                    Some(time) => as_time.map(|bound| bound.order_of(time.unix_nanos())),
                    // UTF-8 sorts by code point. The first byte usually decides, without a call.
                    None => Some(content.first().cmp(&bound.first()).then_with(|| content.cmp(bound))),
                }
            }
            _ => None,
        }
    }
}

/// The time in a string that Ion would hold as a timestamp.
#[inline]
fn time_in(content: &[u8]) -> Option<Timestamp> {
    Timestamp::is_plausible(content)
        .then(|| Timestamp::parse(content, Forms::Strict))?
        .filter(Timestamp::is_real_in_utc)
}
