//! JSON that outlives every record: a spec, or a context.

use std::sync::Arc;

use foldhash::HashMap;

use crate::error::{Error, Result};
use crate::index::scalar::Strings;
use crate::tape::{Item, Tape, Value};
use crate::transform::jolt::doc::{Doc, Kind, Member, Name, Names, Val};
use crate::transform::jolt::failure::Fallible;
use crate::transform::jolt::number::Number;

/// Cheap to clone. It is nested no deeper than the parser's default limit.
#[derive(Debug, Clone)]
pub(crate) enum Constant {
    Null,
    Bool(bool),
    /// A JSON number's text.
    Number(Arc<str>),
    /// A number among a function's arguments, where JSON's rules do not hold.
    Argument(Number),
    String(Arc<str>),
    List(Arc<[Constant]>),
    Object(Arc<Object>),
}

#[derive(Debug, Default)]
pub(crate) struct Object {
    pub fields: Vec<Field>,
    positions: HashMap<Name, usize>,
}

#[derive(Debug)]
pub(crate) struct Field {
    pub key: String,
    pub name: Name,
    pub value: Constant,
}

impl Object {
    pub fn get(&self, name: Name) -> Option<&Constant> {
        self.positions.get(&name).map(|&position| &self.fields[position].value)
    }
}

impl Constant {
    /// Reads one JSON value that may have comments. `what` names it in messages.
    pub fn parse(what: &str, text: &[u8], names: &mut Names) -> Result<Self> {
        let text = without_comments(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text));
        let tape = Tape::parse_one(what, &text).map_err(|error| {
            let cause = match error.data() {
                Some(data) => {
                    format!("line {}, column {}: {}", data.line, data.column, crate::error::printable(&data.cause))
                }
                None => error.to_string(),
            };
            Error::Usage(format!("bad Jolt {what}: {cause}"))
        })?;
        Ok(tape.values().next().map_or(Self::Null, |value| Self::from_tape(value, names)))
    }

    /// An integer gets a text, with which it can join the pool of constants.
    pub fn of_number(number: Number) -> Self {
        match number.as_i64() {
            Some(integer) => Self::Number(integer.to_string().into()),
            None => Self::Argument(number),
        }
    }

    fn from_tape(value: Value<'_>, names: &mut Names) -> Self {
        match value.item() {
            Item::Null => Self::Null,
            Item::Bool(truth) => Self::Bool(truth),
            Item::String(text) => Self::String(text.into()),
            Item::List(elements) => Self::List(elements.map(|element| Self::from_tape(element, names)).collect()),
            Item::Object(members) => {
                let mut object = Object::default();
                for member in members {
                    let key = member.key().unwrap_or_default().to_owned();
                    let field = Field { name: names.intern(&key), key, value: Self::from_tape(member, names) };
                    match *object.positions.entry(field.name).or_insert(object.fields.len()) {
                        position if position < object.fields.len() => object.fields[position] = field,
                        _ => object.fields.push(field),
                    }
                }
                Self::Object(Arc::new(object))
            }
            _ => Self::Number(value.number_text().unwrap_or_default().into()),
        }
    }

    /// A fresh copy in the record, so that no change to it reaches a later one.
    #[inline]
    pub fn copy_to(&self, doc: &mut Doc<'_>) -> Fallible<Val> {
        match self {
            Self::Null => Ok(Val::NULL),
            Self::Bool(truth) => Ok(Val::of_bool(*truth)),
            Self::Number(text) => doc.copy_number(text),
            Self::Argument(number) => doc.make_number(number),
            Self::String(text) => doc.make_string(text),
            Self::List(elements) => copy_container(doc, Kind::List, elements.iter().map(|element| (0, element))),
            Self::Object(object) => {
                copy_container(doc, Kind::Object, object.fields.iter().map(|field| (field.name, &field.value)))
            }
        }
    }
}

#[inline(never)]
fn copy_container<'c>(
    doc: &mut Doc<'_>,
    kind: Kind,
    children: impl Iterator<Item = (Name, &'c Constant)>,
) -> Fallible<Val> {
    let container = doc.container(kind);
    for (name, child) in children {
        doc.visit(1)?;
        let value = child.copy_to(doc)?;
        doc.push_member(container, Member { name, value });
    }
    Ok(container)
}

/// Blanks out `//` and `/* */` comments, so that the rest keeps its lines and columns.
fn without_comments(text: &[u8]) -> Vec<u8> {
    let (mut text, mut strings, mut at) = (text.to_vec(), Strings::default(), 0);
    while at < text.len() {
        let len = match &text[at..] {
            _ if strings.inside => 0,
            rest @ [b'/', b'/', ..] => memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()),
            [b'/', b'*', rest @ ..] => match memchr::memmem::find(rest, b"*/") {
                Some(inside) => inside + 4,
                None => break,
            },
            _ => 0,
        };
        text[at..at + len].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        strings.step(text[at]);
        at += len.max(1);
    }
    text
}
