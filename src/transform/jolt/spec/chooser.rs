//! Chooses the entry of a branch that takes a key.

use foldhash::HashMap;

use super::{Compiler, StarPattern};
use crate::transform::jolt::doc::{Doc, Name};
use crate::transform::jolt::failure::Fallible;
use crate::transform::jolt::frame::Key;

/// A branch's literals and patterns, each with what to do on a match. A literal beats a pattern.
pub(crate) struct KeyChooser<T> {
    id: u32,
    /// In spec order.
    pub literals: Vec<(Name, T)>,
    /// In the order in which they are tried.
    pub patterns: Vec<(StarPattern, T)>,
    by_name: HashMap<Name, u32>,
    /// The literals that are the text of a position in a list.
    by_position: HashMap<u32, u32>,
}

const NONE: u32 = u32::MAX;

impl<T> KeyChooser<T> {
    pub fn new(literals: Vec<(Name, T)>, mut patterns: Vec<(StarPattern, T)>, compiler: &mut Compiler) -> Self {
        patterns.sort_by(|a, b| a.0.priority(&b.0));
        let numbered = || literals.iter().map(|&(name, _)| name).zip(0..);
        let position = |(name, n)| {
            let text = compiler.names.text(name);
            Some((text.parse().ok().filter(|position: &u32| position.to_string() == text)?, n))
        };
        let (by_name, by_position) = (numbered().collect(), numbered().filter_map(position).collect());

        Self { id: compiler.new_id(), literals, patterns, by_name, by_position }
    }

    /// The entry that takes `key`, with its pattern unless it is a literal.
    #[inline(always)]
    pub fn find(&self, doc: &mut Doc<'_>, key: Key) -> Fallible<Option<(&T, Option<&StarPattern>)>> {
        let choice = match key {
            Key::Name(name) => {
                let arena = &mut doc.arena;
                arena.choices.get_or(self.id, name, || self.choose(Some(name), arena.names.text(name)))
            }
            Key::Position(position) => match self.by_position.get(&position) {
                Some(&literal) => literal,
                None if self.patterns.first().is_some_and(|first| first.0.is_any()) => self.literals.len() as u32,
                None => self.choose(None, itoa::Buffer::new().format(position)),
            },
            Key::Text(string) => {
                doc.visit(doc.bytes(string).len() / 16 * (1 + self.patterns.len()))?;
                let text = doc.content(string);
                self.choose(if self.literals.is_empty() { None } else { doc.arena.names.find(text) }, text)
            }
        } as usize;
        doc.visit(1)?;
        Ok(match self.literals.get(choice) {
            Some((_, action)) => Some((action, None)),
            None => self.patterns.get(choice - self.literals.len()).map(|(pattern, action)| (action, Some(pattern))),
        })
    }

    /// The entry's number, counting literals first.
    fn choose(&self, name: Option<Name>, text: &str) -> u32 {
        let pattern = || self.patterns.iter().position(|(pattern, _)| pattern.matches(text));
        let literal = name.and_then(|name| self.by_name.get(&name).copied());
        literal.or_else(|| Some((self.literals.len() + pattern()?) as u32)).unwrap_or(NONE)
    }
}
