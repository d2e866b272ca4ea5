//! `remove`: deletes the members and elements that the spec matches.

use foldhash::HashSet;

use crate::transform::jolt::doc::{Doc, Name, Val};
use crate::transform::jolt::failure::Fallible;
use crate::transform::jolt::frame::{Key, each_child};
use crate::transform::jolt::spec::{Compiler, Constant, KeyChooser, Object, Parsed, StarPattern, alternatives, refuse};

pub(super) struct Branch {
    /// Every one that matches applies.
    descents: Vec<(Selector, Branch)>,
    doomed_members: KeyChooser<()>,
    doomed_elements: HashSet<usize>,
    dooms_all: bool,
}

enum Selector {
    /// With the index that it reads as.
    Literal(Name, Option<u32>),
    StarPattern(StarPattern),
}

impl Branch {
    pub fn compile(spec: &Object, compiler: &mut Compiler) -> Parsed<Self> {
        let (mut descents, mut names, mut patterns) = (Vec::new(), Vec::new(), Vec::new());
        let mut doomed_elements = HashSet::default();
        compiler.each(spec, |compiler, field| {
            alternatives(&field.key).try_for_each(|key| {
                compiler.count(key.len())?;
                let selector = if key.contains('*') {
                    Selector::StarPattern(StarPattern::parse(key)?)
                } else {
                    let position = key.parse::<i32>().ok().and_then(|int| int.try_into().ok());
                    Selector::Literal(compiler.names.intern(key), position)
                };
                match (&field.value, selector) {
                    (Constant::Object(spec), selector) => descents.push((selector, Self::compile(spec, compiler)?)),
                    (Constant::String(text), selector) if text.trim_matches(|c| c <= ' ').is_empty() => {
                        match selector {
                            Selector::StarPattern(pattern) => patterns.push((pattern, ())),
                            Selector::Literal(name, position) => {
                                names.push((name, ()));
                                doomed_elements.extend(position.map(|position| position as usize));
                            }
                        }
                    }
                    _ => return refuse("a value in a remove spec must be \"\" or an object"),
                }
                Ok(())
            })
        })?;
        let dooms_all = patterns.iter().any(|(pattern, ())| pattern.is_any());
        Ok(Self { descents, doomed_members: KeyChooser::new(names, patterns, compiler), doomed_elements, dooms_all })
    }

    pub fn run(&self, doc: &mut Doc<'_>, value: Val) -> Fallible {
        if !doc.is_container(value) {
            return Ok(());
        }
        for (selector, branch) in &self.descents {
            doc.visit(1)?;
            match *selector {
                Selector::Literal(name, position) => {
                    let child = doc.member(value, name).or_else(|| doc.element(value, position?));
                    child.map_or(Ok(()), |child| branch.run(doc, child))?;
                }
                Selector::StarPattern(ref pattern) => each_child(doc, value, |doc, key, child| {
                    doc.visit(1)?;
                    let is_named = || matches!(key, Key::Name(name) if pattern.matches(doc.arena.names.text(name)));
                    if pattern.is_any() || is_named() { branch.run(doc, child) } else { Ok(()) }
                })?,
            }
        }
        let members = &self.doomed_members;
        if self.dooms_all {
            doc.retain(value, |_, _, _| Ok(false))
        } else if doc.is_list(value) && !self.doomed_elements.is_empty() {
            doc.retain(value, |_, position, _| Ok(!self.doomed_elements.contains(&position)))
        } else if doc.is_object(value) && members.literals.len() + members.patterns.len() > 0 {
            doc.retain(value, |doc, _, member| Ok(members.find(doc, Key::Name(member.name))?.is_none()))
        } else {
            Ok(())
        }
    }
}
