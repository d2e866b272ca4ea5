//! Why one record cannot be transformed.

use std::fmt;

use crate::error::{Fault, FaultKind};
use crate::option_names::RECOVER;
use crate::tape::number::MAX_LEN;

/// The result of work on a record.
pub(super) type Fallible<T = ()> = Result<T, Failure>;

/// The deepest nesting that is followed by recursion.
const MAX_DEPTH: usize = 1024;

/// Small, so that a [`Fallible`] fits in a register.
#[derive(Debug, Clone, Copy)]
pub(super) enum Failure {
    TooLarge,
    TooDeep,
    LongNumber,
    Backtracking,
    NoLevel(u16),
    NoCapture(u16),
    NegativeIndex,
    NamesForList,
    NotAMember,
    WriteIntoScalar,
    DatePattern(PatternFault),
}

/// What is wrong with a date pattern.
#[derive(Debug, Clone, Copy)]
pub(super) enum PatternFault {
    /// An ASCII letter or sign, so many times in a row.
    Unsupported(u8, u8),
    UnclosedQuote,
    TooLong,
}

impl Failure {
    pub fn is_limit(self) -> bool {
        matches!(self, Self::TooLarge | Self::TooDeep | Self::LongNumber | Self::Backtracking)
    }

    /// The fault of the record that starts at `at`, in the named part of the chain.
    #[cold]
    pub fn into_fault(self, part: &str, at: usize) -> Fault {
        let kind = if self.is_limit() { FaultKind::Limit } else { FaultKind::Unfit };
        Fault::new(kind, at, format!("Jolt {part}: {self} ({RECOVER} sets the record aside)"))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLarge => f.write_str(
                "the memory or work needed is out of all proportion to the record; \
                 look for a huge array index, or a value that is used very often or inside itself",
            ),
            Self::TooDeep => write!(f, "a value is inside itself, or is worked on more than {MAX_DEPTH} levels down"),
            Self::LongNumber => write!(f, "a result has more than the {MAX_LEN} characters that a number may have"),
            Self::Backtracking => f.write_str("a regular expression backtracks too much"),
            Self::NoLevel(level) => write!(f, "a reference to level {level} is above the record"),
            Self::NoCapture(group) => write!(f, "a reference asks for capture {group} of a key that has none such"),
            Self::NegativeIndex => f.write_str("a key is a negative index into an array"),
            Self::NamesForList => f.write_str("the record is an array, and a key of the spec is not an index or `*`"),
            Self::NotAMember => f.write_str("ONE and MANY apply only to the members of objects"),
            Self::WriteIntoScalar => f.write_str("`*` matched a scalar, which has no member to write"),
            Self::DatePattern(PatternFault::Unsupported(sign, count)) => {
                write!(
                    f,
                    "`{}` is not supported in a date pattern",
                    char::from(*sign).to_string().repeat((*count).into())
                )
            }
            Self::DatePattern(PatternFault::UnclosedQuote) => f.write_str("a date pattern has an unclosed quote"),
            Self::DatePattern(PatternFault::TooLong) => f.write_str("a date pattern is longer than 255 bytes"),
        }
    }
}

/// One level further down from `depth`.
#[inline]
pub(super) fn deeper(depth: usize) -> Fallible<usize> {
    if depth < MAX_DEPTH { Ok(depth + 1) } else { Err(Failure::TooDeep) }
}
