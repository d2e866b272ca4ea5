//! The three `modify` operations: write computed values into the record, in place.

use std::cell::Cell;

use foldhash::{HashMap, HashSet};

use super::expression::Alternatives;
use crate::transform::jolt::doc::{Doc, Kind, Member, Name, OpenObject, Val};
use crate::transform::jolt::failure::{Failure, Fallible};
use crate::transform::jolt::frame::{Frame, Key};
use crate::transform::jolt::functions::Scratch;
use crate::transform::jolt::spec::{
    Compiler, Constant, KeyChooser, KeyForm, Object, Parsed, Segment, Slot, StarPattern, alternatives, refuse,
};

/// When a slot may be written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Overwrite,
    /// When it is missing or null.
    Default,
    /// When it is missing.
    Define,
}

pub(super) struct Modify {
    branch: Branch,
    root: Name,
}

struct Branch {
    /// The kind of container that the keys are for, unless the only one is `*`.
    expects: Option<Kind>,
    /// Literals and `[n]`, in spec order.
    fixed: Vec<(Key, Clause)>,
    /// Patterns only.
    chooser: KeyChooser<Clause>,
    /// The highest `[n]` without `?`.
    padding: Option<u32>,
    /// In define mode `[n]` hides `*`, and both run in one pass. This then finds each `[n]` in `fixed`.
    hiding: HashMap<u32, usize>,
}

struct Clause {
    mode: Mode,
    /// The key ended in `?`.
    needs_slot: bool,
    action: Action,
}

enum Action {
    Descend(Branch),
    Write(Alternatives),
}

/// A child that an entry has matched.
struct Match<'a> {
    key: Key,
    pattern: Option<&'a StarPattern>,
    /// What holds it, if it is a member.
    object: Option<OpenObject>,
    /// `None` if it is missing.
    value: Option<Val>,
}

struct Inputs<'a> {
    context: &'a Constant,
    scratch: &'a mut Scratch,
}

impl Modify {
    pub fn compile(spec: &Object, mode: Mode, compiler: &mut Compiler) -> Parsed<Self> {
        Ok(Self { branch: Branch::compile(spec, mode, mode, compiler)?, root: compiler.names.intern("root") })
    }

    #[inline]
    pub fn run(&self, doc: &mut Doc<'_>, record: Val, context: &Constant, scratch: &mut Scratch) -> Fallible {
        let counter = Cell::new(0);
        let bottom = Frame::root(None, self.root, record, &counter);
        self.branch.walk(doc, &Frame { below: Some(&bottom), ..bottom }, &mut Inputs { context, scratch })
    }
}

impl Branch {
    /// `usual` is the operation's mode, and `own` that of the key above.
    fn compile(spec: &Object, usual: Mode, own: Mode, compiler: &mut Compiler) -> Parsed<Self> {
        let (mut fixed, mut patterns, mut expects) = (Vec::new(), Vec::new(), None);
        let (mut slots, mut pattern_texts) = (HashSet::default(), HashSet::default());
        compiler.each(spec, |compiler, field| {
            alternatives(&field.key).try_for_each(|key| {
                let (mode, bare, needs_slot) = split_key(key, usual)?;
                let action = match &field.value {
                    Constant::Object(spec) if !spec.fields.is_empty() => {
                        Action::Descend(Self::compile(spec, usual, mode, compiler)?)
                    }
                    leaf => Action::Write(Alternatives::compile(leaf, compiler)?),
                };
                let entry = Clause { mode, needs_slot, action };
                let (is_new, implies) = match KeyForm::parse(bare, compiler)? {
                    KeyForm::Literal(text) => {
                        let name = compiler.names.intern(&text);
                        fixed.push((Key::Name(name), entry));
                        (slots.insert(Slot::Member(name)), Some(Kind::Object))
                    }
                    KeyForm::Brackets(Segment::Fixed(slot @ Slot::Element(position))) => {
                        fixed.push((Key::Position(position), entry));
                        (slots.insert(slot), Some(Kind::List))
                    }
                    KeyForm::StarPattern(pattern) => {
                        patterns.push((pattern.clone(), entry));
                        (pattern_texts.insert(pattern.text.clone()), (!pattern.is_any()).then_some(Kind::Object))
                    }
                    _ => return refuse("a key in a modify spec must be a name, a pattern with `*`, or `[n]`"),
                };
                if implies.is_some_and(|kind| *expects.get_or_insert(kind) != kind) {
                    return refuse("`[n]` cannot stand beside a name, or beside a pattern other than `*`");
                }
                if is_new { Ok(()) } else { refuse(format!("`{key}` means the same as an earlier key")) }
            })
        })?;
        let positions = || {
            let numbered = fixed.iter().enumerate();
            numbered.filter_map(|(n, (key, _))| if let Key::Position(at) = *key { Some((at, n)) } else { None })
        };
        let padding = positions().filter(|&(_, n)| !fixed[n].1.needs_slot).map(|(at, _)| at).max();
        let hiding = positions().filter(|_| own == Mode::Define && !patterns.is_empty()).collect();
        Ok(Self { expects, fixed, chooser: KeyChooser::new(Vec::new(), patterns, compiler), padding, hiding })
    }

    /// Works on the value of the top frame.
    fn walk(&self, doc: &mut Doc<'_>, frame: &Frame<'_>, inputs: &mut Inputs<'_>) -> Fallible {
        let (value, kind) = (frame.value, doc.kind(frame.value));
        if kind == Kind::Null || self.expects.is_some_and(|expected| expected != kind) {
            return Ok(());
        }
        doc.visit(1 + self.fixed.len())?;
        match doc.open_object(value) {
            Some(object) => self.walk_object(doc, frame, object, inputs),
            None if kind == Kind::List => self.walk_list(doc, frame, inputs),
            None => {
                let key = Key::Text(doc.text_of(value)?);
                self.run_pattern(doc, frame, key, None, inputs)
            }
        }
    }

    #[inline(never)]
    fn walk_object(
        &self,
        doc: &mut Doc<'_>,
        frame: &Frame<'_>,
        object: OpenObject,
        inputs: &mut Inputs<'_>,
    ) -> Fallible {
        for (key, entry) in &self.fixed {
            if let Key::Name(name) = *key {
                let matched = Match {
                    key: Key::Name(name),
                    pattern: None,
                    object: Some(object),
                    value: doc.member_of(object, name),
                };
                entry.run_inline(doc, frame, matched, inputs)?;
            }
        }
        if !self.chooser.patterns.is_empty() {
            let mut children = doc.children(frame.value);
            while let Some(member) = doc.next(&mut children) {
                self.run_pattern(doc, frame, Key::Name(member.name), Some(member.value), inputs)?;
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn walk_list(&self, doc: &mut Doc<'_>, frame: &Frame<'_>, inputs: &mut Inputs<'_>) -> Fallible {
        let (list, given) = (frame.value, doc.len(frame.value));
        if let Some(highest) = self.padding {
            doc.make_element(list, highest)?;
        }
        // Padding counts as missing while it is null.
        let element =
            |doc: &mut Doc<'_>, at| doc.element(list, at).filter(|&child| (at as usize) < given || !doc.is_null(child));
        let run_fixed = |doc: &mut Doc<'_>, inputs: &mut Inputs<'_>, &(key, ref entry): &(Key, Clause)| {
            let value = if let Key::Position(at) = key { element(doc, at) } else { None };
            entry.run(doc, frame, Match { key, pattern: None, object: None, value }, inputs)
        };
        if self.hiding.is_empty() {
            self.fixed.iter().try_for_each(|fixed| run_fixed(doc, inputs, fixed))?;
        }
        for at in 0..if self.chooser.patterns.is_empty() { 0 } else { doc.len(list) as u32 } {
            if let Some(&n) = self.hiding.get(&at) {
                run_fixed(doc, inputs, &self.fixed[n])?;
            } else {
                let value = element(doc, at);
                self.run_pattern(doc, frame, Key::Position(at), value, inputs)?;
            }
        }
        Ok(())
    }

    fn run_pattern(
        &self,
        doc: &mut Doc<'_>,
        frame: &Frame<'_>,
        key: Key,
        value: Option<Val>,
        inputs: &mut Inputs<'_>,
    ) -> Fallible {
        let Some((entry, pattern)) = self.chooser.find(doc, key)? else { return Ok(()) };
        let object = doc.open_object(frame.value);
        entry.run(doc, frame, Match { key, pattern, object, value }, inputs)
    }
}

/// A key's mode, the key without its marks, and whether it ended in `?`.
fn split_key(key: &str, usual: Mode) -> Parsed<(Mode, &str, bool)> {
    let (mode, rest) = match key.as_bytes().first() {
        None => return refuse("a key in a modify spec cannot be empty"),
        Some(b'+') => (Mode::Overwrite, &key[1..]),
        Some(b'~') => (Mode::Default, &key[1..]),
        Some(b'_') => (Mode::Define, &key[1..]),
        _ => (usual, key),
    };
    let bare = rest.strip_suffix('?').filter(|bare| key.len() > 1 && !bare.ends_with('\\'));
    Ok((mode, bare.unwrap_or(rest), bare.is_some()))
}

impl Clause {
    #[inline(never)]
    fn run(&self, doc: &mut Doc<'_>, below: &Frame<'_>, matched: Match<'_>, inputs: &mut Inputs<'_>) -> Fallible {
        self.run_inline(doc, below, matched, inputs)
    }

    #[inline(always)]
    fn run_inline(
        &self,
        doc: &mut Doc<'_>,
        below: &Frame<'_>,
        matched: Match<'_>,
        inputs: &mut Inputs<'_>,
    ) -> Fallible {
        let Match { key, pattern, object, value: old } = matched;
        if self.needs_slot && old.is_none() {
            return Ok(());
        }
        let mut frame = Frame { below: Some(below), key, pattern, value: old.unwrap_or(Val::NULL), ..*below };
        let may_write = match self.mode {
            Mode::Overwrite => true,
            Mode::Default => doc.is_null(frame.value),
            Mode::Define => old.is_none(),
        };
        let lacking = object.filter(|_| old.is_none());
        match &self.action {
            Action::Write(leaf) if may_write || leaf.changes_its_argument => {
                match leaf.evaluate(doc, &frame, (object, old), inputs.context, inputs.scratch)? {
                    Some(value) if may_write => store(doc, below.value, key, lacking, value),
                    _ => Ok(()),
                }
            }
            Action::Write(_) => Ok(()),
            Action::Descend(branch) => {
                let can_make = may_write && doc.is_null(frame.value) && !matches!(key, Key::Text(_));
                if let Some(kind) = branch.expects.filter(|_| can_make) {
                    frame.value = doc.container(kind);
                    store(doc, below.value, key, lacking, frame.value)?;
                }
                branch.walk(doc, &frame, inputs)
            }
        }
    }
}

/// `lacking` is the container, if it is an object without the key.
#[inline(always)]
fn store(doc: &mut Doc<'_>, container: Val, key: Key, lacking: Option<OpenObject>, value: Val) -> Fallible {
    if let (Key::Name(name), Some(object)) = (key, lacking) {
        doc.add_to(object, Member { name, value });
        return Ok(());
    }
    let cell = match key {
        Key::Name(name) => doc.make_member(container, name),
        Key::Position(position) => doc.make_element(container, position)?,
        Key::Text(_) => return Err(Failure::WriteIntoScalar),
    };
    doc.set(cell, value);
    Ok(())
}
