//! `cardinality`: makes members lists, or single values.

use crate::transform::jolt::doc::{Doc, Member, Name, Val};
use crate::transform::jolt::failure::{Failure, Fallible};
use crate::transform::jolt::frame::{Key, each_child};
use crate::transform::jolt::spec::{Compiler, Constant, KeyChooser, Object, Parsed, StarPattern, refuse};

pub(super) struct Branch {
    /// `@`: what the enclosing member becomes first.
    own: Option<Count>,
    chooser: KeyChooser<Action>,
}

#[derive(Clone, Copy, PartialEq)]
enum Count {
    One,
    Many,
}

enum Action {
    Adjust(Count),
    Descend(Branch),
}

/// The member that holds a value, and the members of its object that have been wrapped in a list.
type Holder<'a> = Option<(Val, Name, &'a mut Vec<Member>)>;

impl Branch {
    pub fn compile(spec: &Object, compiler: &mut Compiler) -> Parsed<Self> {
        if spec.fields.is_empty() {
            return refuse("an object in a cardinality spec cannot be empty");
        }
        let (mut own, mut literals, mut patterns) = (None, Vec::new(), Vec::new());
        compiler.each(spec, |compiler, field| {
            let action = match &field.value {
                Constant::String(text) if &**text == "ONE" => Action::Adjust(Count::One),
                Constant::String(text) if &**text == "MANY" => Action::Adjust(Count::Many),
                Constant::Object(spec) => Action::Descend(Self::compile(spec, compiler)?),
                _ => return refuse("a value in a cardinality spec must be \"ONE\", \"MANY\" or an object"),
            };
            match (&*field.key, action) {
                ("@", Action::Adjust(count)) => own = Some(count),
                (key, _) if key.contains('@') => return refuse("`@` must be the whole key, with \"ONE\" or \"MANY\""),
                (key, action) if !key.contains('*') => literals.push((field.name, action)),
                (key, action) if patterns.is_empty() => patterns.push((StarPattern::new(key), action)),
                _ => return refuse("an object in a cardinality spec can have only one key with `*`"),
            }
            Ok(())
        })?;
        Ok(Self { own, chooser: KeyChooser::new(literals, patterns, compiler) })
    }

    pub fn run(&self, doc: &mut Doc<'_>, record: Val) -> Fallible {
        self.walk(doc, record, None)
    }

    fn walk(&self, doc: &mut Doc<'_>, value: Val, holder: Holder<'_>) -> Fallible {
        let value = match self.own {
            None => value,
            Some(Count::One) if !doc.is_list(value) => return Ok(()),
            Some(count) => count.adjust(doc, value, holder)?,
        };
        let mut wrapped = Vec::new();
        each_child(doc, value, |doc, key, child| {
            let holder = if let Key::Name(name) = key { Some((value, name, &mut wrapped)) } else { None };
            match self.chooser.find(doc, key)? {
                Some((Action::Adjust(count), _)) => count.adjust(doc, child, holder).map(drop),
                Some((Action::Descend(branch), _)) => branch.walk(doc, child, holder),
                None => Ok(()),
            }
        })?;
        if !wrapped.is_empty() {
            // They were found in order, and move to the end.
            let mut ahead = wrapped.iter().map(|member| member.name).peekable();
            doc.retain(value, |_, _, member| Ok(ahead.next_if_eq(&member.name).is_none()))?;
            for member in wrapped {
                let cell = doc.make_member(value, member.name);
                doc.set(cell, member.value);
            }
        }
        Ok(())
    }
}

impl Count {
    /// Gives what the member becomes.
    fn adjust(self, doc: &mut Doc<'_>, value: Val, holder: Holder<'_>) -> Fallible<Val> {
        let Some((object, name, wrapped)) = holder else {
            return Err(Failure::NotAMember);
        };
        let adjusted = match (self, doc.is_list(value)) {
            (Self::One, false) | (Self::Many, true) => return Ok(value),
            (Self::One, true) => doc.element(value, 0).unwrap_or(Val::NULL),
            (Self::Many, false) if doc.is_null(value) => doc.list_of(&[]),
            (Self::Many, false) => {
                let list = doc.list_of(&[value]);
                wrapped.push(Member { name, value: list });
                list
            }
        };
        let cell = doc.make_member(object, name);
        doc.set(cell, adjusted);
        Ok(adjusted)
    }
}
