//! The functions that modify steps call, and the ways in which they take their arguments.

mod date_pattern;
mod dates;
mod lists;
mod math;
mod regex;
mod rounding;
mod strings;

use foldhash::HashMap;

use self::Convention::{Cached, Each, Head, InPlace, List, Own, Raw};
use super::doc::{Doc, Val};
use super::failure::Fallible;
use super::spec::{Parsed, Slot, refuse};

/// A function's result: `None` is no value, which is not null.
type CallResult = Fallible<Option<Val>>;

/// Unwraps an `Option`, or gives no value.
macro_rules! need {
    ($option:expr) => {
        match $option {
            Some(value) => value,
            None => return Ok(None),
        }
    };
}
use need;

/// What one worker's operations reuse from record to record.
#[derive(Default)]
pub(super) struct Scratch {
    pub arguments: Vec<Val>,
    pub slots: Vec<Slot>,
    regexes: Cache<Option<regex::Regex>>,
    calendars: dates::Calendars,
}

/// Compiled forms of texts, which may come from records and so are kept in bounded number.
struct Cache<T> {
    positions: HashMap<String, usize>,
    items: Vec<T>,
}

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self { positions: HashMap::default(), items: Vec::new() }
    }
}

impl<T> Cache<T> {
    const MOST: usize = 64;

    fn get(&mut self, text: &str, compile: impl FnOnce(&str) -> T) -> &T {
        let position = self.positions.get(text).copied().unwrap_or_else(|| {
            if self.items.len() == Self::MOST {
                *self = Self::default();
            }
            self.positions.insert(text.to_owned(), self.items.len());
            self.items.push(compile(text));
            self.items.len() - 1
        });
        &self.items[position]
    }
}

#[derive(Clone, Copy)]
enum Convention {
    /// Converts one value, or each item of a list, where those that give no value stay.
    Each(fn(&mut Doc<'_>, Val) -> CallResult),
    /// Takes the items of one list that is not empty, or two or more arguments.
    List(fn(&mut Doc<'_>, &[Val]) -> CallResult),
    /// Takes a first argument, and then the items of one list or two or more further arguments.
    Head(fn(&mut Doc<'_>, Val, &[Val]) -> CallResult),
    /// Takes the arguments as they are.
    Raw(fn(&mut Doc<'_>, &[Val]) -> CallResult),
    /// As `Raw`, and changes the argument itself.
    InPlace(fn(&mut Doc<'_>, &[Val]) -> CallResult),
    /// Spreads a list among the arguments by rules of its own.
    Own(fn(&mut Doc<'_>, &mut Vec<Val>) -> CallResult),
    /// As `Own`, with the caches of compiled patterns.
    Cached(fn(&mut Doc<'_>, &mut Scratch) -> CallResult),
}

const FUNCTIONS: &[(&str, Convention)] = &[
    ("toLower", Each(strings::change_case::<false>)),
    ("toUpper", Each(strings::change_case::<true>)),
    ("trim", Each(strings::trim)),
    ("concat", List(strings::concat)),
    ("join", Head(strings::join)),
    ("split", Cached(regex::split)),
    ("substring", List(strings::substring)),
    ("leftPad", Head(strings::pad::<true>)),
    ("rightPad", Head(strings::pad::<false>)),
    ("replace", List(strings::replace)),
    ("replaceAll", Cached(regex::replace_all)),
    ("toString", Each(|doc, value| doc.text_of(value).map(Some))),
    ("toBoolean", Each(strings::to_boolean)),
    ("toInteger", Each(math::to_integer)),
    ("toLong", Each(math::to_long)),
    ("toDouble", Each(math::to_double)),
    ("min", Own(math::extreme::<false>)),
    ("max", Own(math::extreme::<true>)),
    ("abs", Each(math::abs)),
    ("avg", List(math::average)),
    ("intSum", List(math::int_sum)),
    ("longSum", List(math::long_sum)),
    ("doubleSum", List(math::double_sum)),
    ("intSubtract", List(math::int_subtract)),
    ("longSubtract", List(math::long_subtract)),
    ("doubleSubtract", List(math::double_subtract)),
    ("divide", List(math::divide)),
    ("divideAndRound", Head(math::divide_and_round)),
    ("multiply", List(math::multiply)),
    ("multiplyAndRound", Head(math::multiply_and_round)),
    ("size", Raw(lists::size)),
    ("firstElement", Raw(lists::first)),
    ("lastElement", Raw(lists::last)),
    ("elementAt", Own(lists::element_at)),
    ("toList", Raw(lists::to_list)),
    ("sort", Own(lists::sort)),
    ("squashNulls", InPlace(lists::squash_nulls::<false>)),
    ("recursivelySquashNulls", InPlace(lists::squash_nulls::<true>)),
    ("squashDuplicates", Raw(lists::squash_duplicates)),
    ("isPresent", Raw(|_, arguments| Ok(arguments.first().copied()))),
    ("notNull", Raw(|doc, arguments| Ok(arguments.first().copied().filter(|&first| !doc.is_null(first))))),
    ("isNull", Raw(|doc, arguments| Ok(arguments.first().copied().filter(|&first| doc.is_null(first))))),
    ("noop", Raw(|_, _| Ok(None))),
    ("fromEpochMilli", Cached(dates::from_epoch_milli)),
    ("toEpochMilli", Cached(dates::to_epoch_milli)),
    ("formatDate", Cached(dates::format_date)),
    ("dateAdd", Cached(dates::add::<false>)),
    ("dateSubstract", Cached(dates::add::<true>)),
];

#[derive(Clone, Copy)]
pub(super) struct Function(Convention);

impl Function {
    /// `texts` has the call's arguments that are constant strings, so that date patterns can be checked at once.
    pub fn find(name: &str, texts: &[Option<&str>]) -> Parsed<Self> {
        let patterns = match name {
            "uuid" | "now" | "nowEpochMillis" => {
                return refuse(format!(
                    "the function `{name}` is not supported: it would make each run's output differ"
                ));
            }
            "fromEpochMilli" | "toEpochMilli" | "dateAdd" | "dateSubstract" => 1,
            "formatDate" => 2,
            _ => 0,
        };
        for pattern in texts.iter().skip(1).take(patterns).flatten() {
            date_pattern::DatePattern::parse(pattern).or_else(|failure| refuse(failure.to_string()))?;
        }
        if let Some(&(_, convention)) = FUNCTIONS.iter().find(|(known, _)| *known == name) {
            return Ok(Self(convention));
        }
        match FUNCTIONS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim())) {
            Some((known, _)) => refuse(format!("unknown function `{name}`; there is `{known}`")),
            None => refuse(format!("unknown function `{name}`")),
        }
    }

    pub fn changes_its_argument(self) -> bool {
        matches!(self.0, InPlace(_))
    }

    /// Calls the function with `scratch.arguments`.
    #[inline(always)]
    pub fn call(self, doc: &mut Doc<'_>, scratch: &mut Scratch) -> CallResult {
        let arguments = &mut scratch.arguments;
        for argument in arguments.iter_mut() {
            *argument = doc.decode(*argument)?;
        }
        match self.0 {
            Each(convert) => match arguments[..] {
                [value] if doc.is_null(value) => Ok(None),
                [value] if !doc.is_list(value) => convert(doc, value),
                _ => map_items(doc, arguments, convert),
            },
            List(function) => {
                let items = need!(items(doc, arguments)?);
                function(doc, items)
            }
            Head(function) => {
                let (head, items) = need!(head_and_items(doc, arguments)?);
                function(doc, head, items)
            }
            Own(function) => function(doc, arguments),
            Raw(function) | InPlace(function) => function(doc, arguments),
            Cached(function) => function(doc, scratch),
        }
    }
}

/// Replaces the last argument, a list, with its items, and decodes them as the arguments have been.
fn spread_last(doc: &mut Doc<'_>, arguments: &mut Vec<Val>) -> Fallible {
    if let Some(list) = arguments.pop() {
        let mut children = doc.children(list);
        while let Some(child) = doc.next(&mut children) {
            arguments.push(doc.decode(child.value)?);
        }
    }
    doc.visit(arguments.len())
}

/// The items of one list that is not empty, or two or more arguments.
#[inline(always)]
fn items<'a>(doc: &mut Doc<'_>, arguments: &'a mut Vec<Val>) -> Fallible<Option<&'a [Val]>> {
    match arguments[..] {
        [list] if doc.is_list(list) => spread_last(doc, arguments)?,
        [_] => return Ok(None),
        _ => {}
    }
    Ok(Some(&arguments[..]).filter(|items| !items.is_empty()))
}

#[inline(always)]
fn head_and_items<'a>(doc: &mut Doc<'_>, arguments: &'a mut Vec<Val>) -> Fallible<Option<(Val, &'a [Val])>> {
    need!(items(doc, arguments)?);
    match arguments[..] {
        [_, list] if doc.is_list(list) => spread_last(doc, arguments)?,
        [_] | [_, _] => return Ok(None),
        _ => {}
    }
    Ok(Some((arguments[0], &arguments[1..])))
}

fn map_items(doc: &mut Doc<'_>, arguments: &mut Vec<Val>, convert: fn(&mut Doc<'_>, Val) -> CallResult) -> CallResult {
    let items = need!(items(doc, arguments)?);
    map(doc, items, convert)
}

/// A new list, in which each item that `convert` gives a value for is replaced.
fn map<'d>(doc: &mut Doc<'d>, items: &[Val], mut convert: impl FnMut(&mut Doc<'d>, Val) -> CallResult) -> CallResult {
    let list = doc.list_of(&[]);
    for &item in items {
        let converted = convert(doc, item)?;
        doc.push(list, converted.unwrap_or(item));
    }
    Ok(Some(list))
}
