//! `shift`: builds a new record from the parts of the old one that the spec matches.

use std::cell::Cell;
use std::cmp::Reverse;

use foldhash::HashSet;

use crate::transform::jolt::doc::{Doc, Kind, Member, Name, Val};
use crate::transform::jolt::failure::{Failure, Fallible};
use crate::transform::jolt::frame::{Frame, Key, each_child};
use crate::transform::jolt::spec::{
    Compiler, Constant, KeyChooser, KeyForm, Lookup, Object, Parsed, Reference, Segment, Slot, StarPattern, Template,
    TemplatePart, alternatives, java_len, refuse,
};

pub(super) struct Shift {
    branch: Branch,
    root: Name,
}

struct Branch {
    /// Entries that consume no key, in spec order.
    specials: Vec<(Special, Action)>,
    chooser: KeyChooser<Action>,
    /// Keys with references, which come between literals and patterns.
    templates: Vec<(Template, Action)>,
    /// Whether literals are visited first and in spec order, and not with the other children in input order.
    literals_first: bool,
    /// The literals that read as integers, by their number in `chooser`.
    positions: Vec<(i32, usize)>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Special {
    Enclosing,
    Lookup(Lookup),
    Capture(Reference),
    Constant(String),
}

enum Action {
    Branch(Box<Branch>),
    /// The commonest leaf: one path without references.
    WriteFixed(Vec<Slot>),
    Write(Vec<Vec<Segment>>),
}

/// What two keys of one object may not share.
#[derive(PartialEq, Eq, Hash)]
enum Meaning {
    Literal(Name),
    Computed(String),
    Special(Special),
}

impl Shift {
    pub fn compile(spec: &Object, compiler: &mut Compiler) -> Parsed<Self> {
        Ok(Self { branch: Branch::compile(spec, compiler)?, root: compiler.names.intern("root") })
    }

    #[inline]
    pub fn run(&self, doc: &mut Doc<'_>, record: Val, slots: &mut Vec<Slot>) -> Fallible<Val> {
        let counters = [Cell::new(0), Cell::new(0)];
        let bottom = Frame::root(None, self.root, record, &counters[0]);
        let mut output = Output { root: Val::NULL, slots };
        self.branch.walk(doc, &Frame::root(Some(&bottom), self.root, record, &counters[1]), &mut output)?;
        Ok(output.root)
    }
}

impl Branch {
    fn compile(spec: &Object, compiler: &mut Compiler) -> Parsed<Self> {
        let (mut specials, mut literals, mut patterns, mut templates) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let (mut meanings, mut brackets) = (HashSet::default(), 0);
        compiler.each(spec, |compiler, field| {
            alternatives(&field.key).try_for_each(|key| {
                let (form, action) = (KeyForm::parse(key, compiler)?, Action::compile(&field.value, compiler)?);
                let mut special = |special: Special, action| {
                    if matches!((&special, &action), (Special::Enclosing | Special::Capture(_), Action::Branch(_))) {
                        return refuse(format!("`{key}` takes an output path, not an object"));
                    }
                    specials.push((special.clone(), action));
                    Ok(Meaning::Special(special))
                };
                let meaning = match form {
                    KeyForm::Literal(text) => {
                        let name = compiler.names.intern(&text);
                        literals.push((name, action));
                        Meaning::Literal(name)
                    }
                    KeyForm::StarPattern(pattern) => {
                        patterns.push((pattern.clone(), action));
                        Meaning::Computed(pattern.text)
                    }
                    KeyForm::Template(template) => {
                        let text = written_in_full(&template);
                        templates.push((template, action));
                        Meaning::Computed(text)
                    }
                    KeyForm::Brackets(_) => {
                        brackets += 1;
                        Meaning::Computed(key.to_owned())
                    }
                    KeyForm::Enclosing => special(Special::Enclosing, action)?,
                    KeyForm::Lookup(lookup) => special(Special::Lookup(lookup), action)?,
                    KeyForm::Capture(reference) => special(Special::Capture(reference), action)?,
                    KeyForm::Constant(text) => special(Special::Constant(text), action)?,
                };
                if meanings.insert(meaning) {
                    Ok(())
                } else {
                    refuse(format!("`{key}` means the same as an earlier key"))
                }
            })
        })?;
        if meanings.is_empty() {
            return refuse("an object in a shift spec cannot be empty; null matches and writes nothing");
        }
        if brackets > 0 && brackets + patterns.len() + templates.len() > 1 {
            return refuse("a key in brackets matches nothing in shift; elements are `0`, `1` and so on");
        }
        templates.sort_by_cached_key(|(template, _)| {
            let text = written_in_full(template);
            (Reverse(java_len(text.as_bytes())), text.encode_utf16().collect::<Vec<_>>())
        });
        let texts = || literals.iter().map(|&(name, _)| compiler.names.text(name));
        let overlaps = texts().any(|text| patterns.iter().any(|(pattern, _): &(StarPattern, _)| pattern.matches(text)));
        let literals_first = !overlaps && templates.is_empty() && brackets == 0 && !literals.is_empty();
        let positions = texts().enumerate().filter_map(|(n, text)| Some((text.parse().ok()?, n))).collect();
        Ok(Self {
            specials,
            chooser: KeyChooser::new(literals, patterns, compiler),
            templates,
            literals_first,
            positions,
        })
    }

    /// Walks the value of the top frame.
    fn walk(&self, doc: &mut Doc<'_>, frame: &Frame<'_>, output: &mut Output<'_>) -> Fallible {
        let value = frame.value;
        doc.visit(1 + self.specials.len())?;
        for (special, action) in &self.specials {
            special.run(doc, frame, action, output)?;
        }
        let KeyChooser { literals, patterns, .. } = &self.chooser;
        let literals_done = self.literals_first && doc.is_container(value);
        if literals_done && doc.is_object(value) {
            doc.visit(literals.len())?;
            for (name, action) in literals {
                if let Some(child) = doc.member(value, *name) {
                    action.take(doc, frame, Key::Name(*name), None, child, output)?;
                }
            }
        } else if literals_done {
            doc.visit(self.positions.len())?;
            for &(position, n) in &self.positions {
                let position = position.try_into().map_err(|_| Failure::NegativeIndex)?;
                if let Some(child) = doc.element(value, position) {
                    literals[n].1.take(doc, frame, Key::Name(literals[n].0), None, child, output)?;
                }
            }
        }
        if (literals_done || literals.is_empty()) && patterns.is_empty() && self.templates.is_empty() {
            return Ok(());
        }
        each_child(doc, value, |doc, key, child| {
            let mut found = self.chooser.find(doc, key)?;
            if matches!(found, Some((_, None))) {
                found = found.filter(|_| !literals_done);
            } else if !self.templates.is_empty() {
                found = self.template_for(doc, frame, key)?.map(|action| (action, None)).or(found);
            }
            found.map_or(Ok(()), |(action, pattern)| action.take(doc, frame, key, pattern, child, output))
        })
    }

    fn template_for(&self, doc: &mut Doc<'_>, frame: &Frame<'_>, key: Key) -> Fallible<Option<&Action>> {
        doc.visit(self.templates.len())?;
        for (template, action) in &self.templates {
            let name = frame.expand(doc, template)?;
            if doc.arena.names.text(name) == key.text(doc, &mut itoa::Buffer::new()) {
                return Ok(Some(action));
            }
        }
        Ok(None)
    }
}

/// A template with each reference as `&(n,m)`.
fn written_in_full(template: &Template) -> String {
    let text = |part: &TemplatePart| match part {
        TemplatePart::Text(text) => text.clone(),
        TemplatePart::Reference(Reference { level, group }) => format!("&({level},{group})"),
    };
    template.parts.iter().map(text).collect()
}

impl Special {
    fn run(&self, doc: &mut Doc<'_>, frame: &Frame<'_>, action: &Action, output: &mut Output<'_>) -> Fallible {
        let counter = Cell::new(0);
        let again = Frame { below: Some(frame), ..*frame };
        let under = |string| Frame { key: Key::Text(string), pattern: None, counter: &counter, ..again };
        let (top, value) = match self {
            Self::Enclosing => (again, frame.value),
            Self::Lookup(lookup) => match frame.look_up(doc, lookup)? {
                Some(found) if matches!(action, Action::Branch(_)) => (Frame { value: found, ..again }, found),
                Some(found) => (again, found),
                None => return Ok(()),
            },
            Self::Capture(reference) => frame.capture(doc, *reference).map(|string| (under(string), string))?,
            Self::Constant(text) => doc.make_string(text).map(|string| (under(string), string))?,
        };
        match action {
            Action::Branch(branch) => {
                branch.walk(doc, &top, output)?;
                count_match(frame);
                Ok(())
            }
            Action::WriteFixed(slots) => write(doc, &mut output.root, slots, value),
            Action::Write(paths) => output.write_all(doc, &top, paths, value),
        }
    }
}

#[inline(always)]
fn count_match(frame: &Frame<'_>) {
    frame.counter.set(frame.counter.get().saturating_add(1));
}

impl Action {
    fn compile(spec: &Constant, compiler: &mut Compiler) -> Parsed<Self> {
        let paths = match spec {
            Constant::Object(branch) => return Ok(Self::Branch(Box::new(Branch::compile(branch, compiler)?))),
            Constant::Null => &[],
            Constant::List(paths) => &paths[..],
            path => std::slice::from_ref(path),
        };
        let parse = |path: &Constant| match path {
            Constant::String(path) => Segment::parse_path(path, compiler),
            _ => refuse("a value in a shift spec must be an output path, an array of paths, an object or null"),
        };
        let paths = paths.iter().map(parse).collect::<Parsed<Vec<_>>>()?;
        let fixed = |segment: &Segment| if let Segment::Fixed(slot) = segment { Some(*slot) } else { None };
        let slots = if let [path] = &paths[..] { path.iter().map(fixed).collect() } else { None };
        Ok(slots.map_or(Self::Write(paths), Self::WriteFixed))
    }

    /// Does the work of a literal or computed entry on the child that it matched.
    #[inline(always)]
    fn take(
        &self,
        doc: &mut Doc<'_>,
        below: &Frame<'_>,
        key: Key,
        pattern: Option<&StarPattern>,
        value: Val,
        output: &mut Output<'_>,
    ) -> Fallible {
        let counter = Cell::new(0);
        let frame = || Frame { below: Some(below), key, pattern, value, counter: &counter };
        match self {
            Self::WriteFixed(slots) => write(doc, &mut output.root, slots, value)?,
            Self::Write(paths) => output.write_all(doc, &frame(), paths, value)?,
            Self::Branch(branch) => branch.walk(doc, &frame(), output)?,
        }
        count_match(below);
        Ok(())
    }
}

struct Output<'a> {
    root: Val,
    slots: &'a mut Vec<Slot>,
}

impl Output<'_> {
    fn write_all(&mut self, doc: &mut Doc<'_>, frame: &Frame<'_>, paths: &[Vec<Segment>], value: Val) -> Fallible {
        'paths: for path in paths {
            doc.visit(1 + path.len())?;
            self.slots.clear();
            for segment in path {
                let Some(slot) = frame.resolve(doc, segment)? else { continue 'paths };
                self.slots.push(slot);
            }
            write(doc, &mut self.root, self.slots, value)?;
        }
        Ok(())
    }
}

/// Makes the containers on the way to `slots`. If a value of another kind is in the way, nothing is written.
#[inline(always)]
fn write(doc: &mut Doc<'_>, root: &mut Val, slots: &[Slot], value: Val) -> Fallible {
    doc.visit(slots.len())?;
    let (mut here, mut cell) = (*root, None);
    let mut put = |doc: &mut Doc<'_>, cell, value| match cell {
        Some(cell) => doc.set(cell, value),
        None => *root = value,
    };
    for (n, &slot) in slots.iter().enumerate() {
        let needed = if let Slot::Member(_) = slot { Kind::Object } else { Kind::List };
        if doc.kind(here) != needed {
            if !doc.is_null(here) {
                return Ok(());
            }
            here = doc.container(needed);
            put(doc, cell, here);
        }
        let next = match slot {
            Slot::Member(name) if n + 1 == slots.len() => match doc.add_member(here, Member { name, value }) {
                Ok(()) => return Ok(()),
                Err(taken) => taken,
            },
            Slot::Member(name) => doc.make_member(here, name),
            Slot::Element(position) => doc.make_element(here, position)?,
            Slot::Append => doc.push(here, Val::NULL),
        };
        (here, cell) = (doc.get(next), Some(next));
    }
    let merged = match doc.kind(here) {
        Kind::Null => value,
        Kind::List => {
            doc.push(here, value);
            return Ok(());
        }
        _ => doc.list_of(&[here, value]),
    };
    put(doc, cell, merged);
    Ok(())
}
