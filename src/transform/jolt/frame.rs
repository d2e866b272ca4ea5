//! The stack of matches that leads to a value, and the references and lookups that read it.

use std::cell::Cell;

use super::doc::{Doc, Kind, Name, Val};
use super::failure::{Failure, Fallible};
use super::number::Number;
use super::spec::{Lookup, Position, Reference, Segment, Slot, StarPattern, Template, TemplatePart};

/// What a child was matched by.
#[derive(Debug, Clone, Copy)]
pub(super) enum Key {
    Name(Name),
    Position(u32),
    /// A decoded string, such as a scalar's text.
    Text(Val),
}

impl Key {
    #[inline]
    pub fn text<'a>(self, doc: &'a Doc<'_>, digits: &'a mut itoa::Buffer) -> &'a str {
        match self {
            Self::Name(name) => doc.arena.names.text(name),
            Self::Position(position) => digits.format(position),
            Self::Text(string) => doc.content(string),
        }
    }
}

/// Calls `visit` for each child of a value. A scalar has one, whose key is its text and whose value is null.
#[inline(always)]
pub(super) fn each_child<'d>(
    doc: &mut Doc<'d>,
    value: Val,
    mut visit: impl FnMut(&mut Doc<'d>, Key, Val) -> Fallible,
) -> Fallible {
    let (is_list, mut position) = (doc.is_list(value), 0);
    let mut children = doc.is_container(value).then(|| doc.children(value));
    loop {
        let (key, child) = match &mut children {
            Some(children) => match doc.next(children) {
                Some(child) => (if is_list { Key::Position(position) } else { Key::Name(child.name) }, child.value),
                None => return Ok(()),
            },
            None if position > 0 || doc.is_null(value) => return Ok(()),
            None => (Key::Text(doc.text_of(value)?), Val::NULL),
        };
        position += 1;
        visit(doc, key, child)?;
    }
}

#[derive(Clone, Copy)]
pub(super) struct Frame<'a> {
    pub below: Option<&'a Frame<'a>>,
    pub key: Key,
    pub pattern: Option<&'a StarPattern>,
    pub value: Val,
    /// The matches that have ended directly above this frame.
    pub counter: &'a Cell<u32>,
}

impl<'a> Frame<'a> {
    /// The frame of a whole record. A walk starts with two of them.
    pub fn root(below: Option<&'a Self>, name: Name, value: Val, counter: &'a Cell<u32>) -> Self {
        Self { below, key: Key::Name(name), pattern: None, value, counter }
    }

    #[inline]
    fn level(&self, level: usize) -> Fallible<&Self> {
        let frame = (0..level).try_fold(self, |frame, _| frame.below);
        frame.ok_or(Failure::NoLevel(level.try_into().unwrap_or(u16::MAX)))
    }

    /// Calls `read` with what a reference stands for.
    fn with_capture<T>(&self, doc: &mut Doc<'_>, reference: Reference, read: impl FnOnce(&str) -> T) -> Fallible<T> {
        let Reference { level, group } = reference;
        let (frame, mut digits) = (self.level(level)?, itoa::Buffer::new());
        let key = frame.key.text(doc, &mut digits);
        if group == 0 {
            return Ok(read(key));
        }
        let taken = frame.pattern.and_then(|pattern| pattern.capture(key, group));
        let (result, searched) = (taken.map(|taken| read(&key[taken])), key.len());
        doc.visit(searched / 16)?;
        result.ok_or(Failure::NoCapture(group.try_into().unwrap_or(u16::MAX)))
    }

    /// Puts the parts together, and calls `finish` with their text.
    fn with_expansion<'d, T>(
        &self,
        doc: &mut Doc<'d>,
        parts: &[TemplatePart],
        finish: impl FnOnce(&mut Doc<'d>, &str) -> Fallible<T>,
    ) -> Fallible<T> {
        let mut text = std::mem::take(&mut doc.arena.text);
        text.clear();
        for part in parts {
            let before = text.len();
            match part {
                TemplatePart::Text(fixed) => text.push_str(fixed),
                TemplatePart::Reference(reference) => {
                    self.with_capture(doc, *reference, |taken| text.push_str(taken))?
                }
            }
            doc.spend(text.len() - before)?;
        }
        let result = finish(doc, &text);
        doc.arena.text = text;
        result
    }

    /// What a reference stands for, as a string.
    pub fn capture(&self, doc: &mut Doc<'_>, reference: Reference) -> Fallible<Val> {
        match self.level(reference.level)?.key {
            Key::Text(string) if reference.group == 0 => Ok(string),
            _ => self.with_expansion(doc, &[TemplatePart::Reference(reference)], Doc::make_string),
        }
    }

    /// The name that a text with references stands for.
    #[inline(always)]
    pub fn expand(&self, doc: &mut Doc<'_>, template: &Template) -> Fallible<Name> {
        let Some(level) = template.level else { return self.put_together(doc, template) };
        match (self.level(level)?.key, &template.parts[..]) {
            (Key::Name(name), [TemplatePart::Reference(Reference { group: 0, .. })]) => Ok(name),
            // One place in a spec always has the same pattern at a level, so the key alone decides.
            (Key::Name(name), _) => doc.remember(template.id, name, |doc| self.put_together(doc, template)),
            _ => self.put_together(doc, template),
        }
    }

    #[inline(never)]
    fn put_together(&self, doc: &mut Doc<'_>, template: &Template) -> Fallible<Name> {
        self.with_expansion(doc, &template.parts, |doc, text| Ok(doc.arena.names.intern(text)))
    }

    /// The place that a segment names, if any.
    #[inline(always)]
    pub fn resolve(&self, doc: &mut Doc<'_>, segment: &Segment) -> Fallible<Option<Slot>> {
        match segment {
            Segment::Fixed(slot) => Ok(Some(*slot)),
            Segment::Template(template) => Ok(Some(Slot::Member(self.expand(doc, template)?))),
            Segment::Lookup(lookup) => Ok(self.looked_up_name(doc, lookup)?.map(Slot::Member)),
            Segment::Element(position) => Ok(self.position(doc, position)?.map(Slot::Element)),
        }
    }

    fn looked_up_name(&self, doc: &mut Doc<'_>, lookup: &Lookup) -> Fallible<Option<Name>> {
        let Some(value) = self.look_up(doc, lookup)? else { return Ok(None) };
        let scalar = match doc.kind(value) {
            Kind::Null | Kind::Object | Kind::List => return Ok(None),
            Kind::Number => match doc.number(value).and_then(Number::truncated) {
                Some(whole) => doc.make_number(&whole)?,
                None => return Ok(None),
            },
            _ => value,
        };
        let string = doc.text_of(scalar)?;
        doc.intern(string).map(Some)
    }

    fn position(&self, doc: &mut Doc<'_>, position: &Position) -> Fallible<Option<u32>> {
        let number = match position {
            Position::Counter(level) => return Ok(Some(self.level(*level)?.counter.get())),
            Position::Reference(reference) => match self.level(reference.level)?.key {
                Key::Position(position) if reference.group == 0 => return Ok(Some(position)),
                _ => self.with_capture(doc, *reference, |text| text.parse().ok())?,
            },
            Position::Lookup(lookup) => match self.look_up(doc, lookup)? {
                Some(string) if doc.is_string(string) => {
                    doc.decode(string).map(|string| doc.content(string).parse().ok())?
                }
                found => found.and_then(|value| doc.number(value)?.truncated()?.as_i64()?.try_into().ok()),
            },
        };
        Ok(number.and_then(|int: i32| int.try_into().ok()))
    }

    #[inline]
    pub fn look_up(&self, doc: &mut Doc<'_>, lookup: &Lookup) -> Fallible<Option<Val>> {
        let mut value = self.level(lookup.level)?.value;
        doc.visit(lookup.path.len())?;
        for segment in &lookup.path {
            let found = match self.resolve(doc, segment)? {
                Some(Slot::Member(name)) => doc.member(value, name),
                Some(Slot::Element(position)) => doc.element(value, position),
                Some(Slot::Append) | None => None,
            };
            let Some(found) = found else { return Ok(None) };
            value = found;
        }
        Ok(Some(value))
    }
}
