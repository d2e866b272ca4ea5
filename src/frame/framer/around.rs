//! The framer outside the records: follows the path to them, and notes what the envelope and `--parent` need.

use super::{After, Framer};
use crate::error::Fault;
use crate::frame::framing::Framing;
use crate::frame::nearest::NO_HOLDER;
use crate::frame::parents::{Finding, ParentSet};
use crate::frame::place::Level;
use crate::frame::reader::Halt;
use crate::key_path::KeyPath;
use crate::option_names::{MEMBERS, PARENT, RECORDS};
use crate::tape::grammar::{self, Container};
use crate::tape::{TapeRef, TextRole, Value, ValueStore};

/// What the key of a document, member or element says about it.
#[derive(Default)]
struct Item {
    is_on_path: bool,
    parents: ParentSet,
    /// A member's key, and that as JSON text with its colon. Only kept if something will be noted.
    key: Option<String>,
    prefix: String,
}

impl Framer<'_> {
    /// Reads a document, member or element that is not a record. A container is only opened, unless it is too deep for
    /// a window to end in. Gives where it stopped, and after what.
    pub(super) fn other_item(&mut self, text: &[u8], at: usize) -> Result<(usize, After), Halt> {
        let (nesting, depth) = (self.nesting, self.place.open.len());
        let (mut item, at) = self.key(text, at)?;
        let opened = text.get(at).copied().and_then(Container::opened_by).filter(|_| depth < self.framing.depth(None));
        let mut json = String::new();
        let end = if opened.is_some() {
            json.push(char::from(text[at]));
            at + 1
        } else {
            self.other_value(text, at, &item, &mut json)?
        };
        if item.is_on_path
            && opened.is_none_or(|found| nesting.container_at(depth).is_some_and(|wanted| wanted != found))
        {
            // `?` takes only what fits, and after it null is as good as absent.
            let steps = &nesting.path.steps()[..depth];
            if !(steps.last() == Some(&None) || steps.contains(&None) && text[at] == b'n') {
                return Err(self.no_holder(at).into());
            }
            item.is_on_path = false;
        }
        let is_holder = item.is_on_path && depth == nesting.path.steps().len();
        if let Some(parent) = item.parents.iter().next().filter(|_| is_holder) {
            let cause =
                format!("{} is among the records here, and not beside them", PARENT.with(&nesting.parents[parent]));
            return Err(Fault::unfit(at, cause).into());
        }
        if let Some(first) = self.first.as_mut().filter(|first| !first.has_ended) {
            if *self.framing != Framing::Undecided && !is_holder {
                first.push([&*item.prefix, &json].concat().as_bytes());
            } else if *self.framing == Framing::Undecided
                && opened == Some(Container::List)
                && (depth == 0 || item.key.is_some())
            {
                first.note_array(KeyPath::new(item.key.take()));
            }
            first.has_ended = depth == 0 && opened.is_none();
        }
        let Some(container) = opened else { return Ok((end, After::Value)) };
        for parent in item.parents.iter().filter(|&parent| depth >= nesting.parents[parent].steps().len()) {
            let prefix = if depth > nesting.parents[parent].steps().len() { &item.prefix } else { "" };
            self.note(parent, Finding::Token([prefix, &json].concat()));
        }
        self.place.open.push(Level { container, parents: item.parents });
        self.place.on_path += usize::from(item.is_on_path);
        self.place.has_holder |= is_holder;
        Ok((end, After::Opener))
    }

    /// Reads the key of the item at `at`, if it has one, and gives the start of its value.
    fn key(&mut self, text: &[u8], at: usize) -> Result<(Item, usize), Fault> {
        let (nesting, depth) = (self.nesting, self.place.open.len());
        let Some(&Level { container, parents }) = self.place.open.last() else {
            let is_on_path = *self.framing != Framing::Undecided;
            return Ok((Item { is_on_path, parents: nesting.all_parents(), ..Item::default() }, at));
        };
        let is_in_path = self.place.on_path == depth;
        let item = |key: Option<&str>| Item {
            is_on_path: is_in_path && nesting.path.allows(depth - 1, key),
            parents: nesting.parents_below(parents, depth - 1, key),
            ..Item::default()
        };
        if container == Container::List {
            return Ok((item(None), at));
        }
        let is_in_envelope = self.is_in_envelope();
        let at = grammar::key_start(text, at).map_err(|unexpected| unexpected.into_fault(text))?;
        let (end, item) = self.value(text, at, |key| match item(key.as_str()) {
            item if is_in_envelope || !item.parents.is_empty() => {
                Item { key: key.as_str().map(str::to_owned), prefix: format!("{key}:"), ..item }
            }
            item => item,
        })?;
        Ok((item, grammar::value_start(text, end).map_err(|unexpected| unexpected.into_fault(text))?))
    }

    /// Reads the whole value at `at`, notes what it holds for `--parent`, and gives its end. Its text is put in `json`
    /// if the envelope needs it.
    fn other_value(&mut self, text: &[u8], at: usize, item: &Item, json: &mut String) -> Result<usize, Fault> {
        let (nesting, depth) = (self.nesting, self.place.open.len());
        let is_in_envelope = self.is_in_envelope() && *self.framing != Framing::Undecided;
        let (end, findings) = self.value(text, at, |value| {
            if is_in_envelope {
                *json = value.to_string();
            }
            let mut findings = Vec::new();
            for parent in item.parents.iter() {
                let Some(rest) = nesting.parents[parent].steps().get(depth..) else {
                    findings.push((parent, Finding::Token(format!("{}{value}", item.prefix))));
                    continue;
                };
                if let Some(found) = rest.iter().try_fold(value, |value, key| value.get(key.as_deref()?)) {
                    findings.extend([(parent, Finding::Token(found.to_string())), (parent, Finding::ValueEnd)]);
                }
            }
            findings
        })?;
        // A number at which the input breaks off may have lost some of its digits.
        if end < text.len() || !text[end - 1].is_ascii_digit() {
            findings.into_iter().for_each(|(parent, finding)| self.note(parent, finding));
        }
        Ok(end)
    }

    /// Closes the innermost container, whose bracket is at `at`.
    pub(super) fn close(&mut self, at: usize, is_empty: bool) -> Result<(), Halt> {
        let (nesting, depth) = (self.nesting, self.place.open.len() - 1);
        let is_undecided = *self.framing == Framing::Undecided;
        // If `?` has nothing to stand for, the document is sound and has no records.
        self.place.has_holder |= is_empty && self.place.on_path > depth && nesting.path.first_wildcard() == Some(depth);
        if depth == 0 && !is_undecided && !std::mem::take(&mut self.place.has_holder) {
            return Err(self.no_holder(at).into());
        }
        let is_holder = self.framing.is_in_holder(&self.place);
        if let Some(first) = self.first.as_mut().filter(|first| !first.has_ended) {
            if !is_undecided && !is_holder {
                first.push(&self.text[at..=at]);
            }
            first.has_ended = depth == 0;
        }
        for parent in self.place.open[depth].parents.iter() {
            let path = &nesting.parents[parent];
            if depth >= path.steps().len() {
                self.note(parent, Finding::Token(char::from(self.text[at]).to_string()));
            }
            if depth == path.steps().len() {
                self.note(parent, Finding::ValueEnd);
            } else if depth == path.wildcards_end() {
                self.note(parent, Finding::ScopeEnd(at));
            }
        }
        self.place.open.pop();
        self.place.on_path = self.place.on_path.min(depth);
        Ok(())
    }

    /// Parses a value that is not a record, and gives its end and what `look` makes of it.
    pub(super) fn value<T>(
        &mut self,
        text: &[u8],
        at: usize,
        look: impl FnOnce(Value<'_>) -> T,
    ) -> Result<(usize, T), Fault> {
        let mark = self.reader.tape.mark();
        let end = self.reader.parser.parse_whole(self.text, at..text.len(), self.reader.tape)?;
        let store = ValueStore::of_entries(mark.entries..self.reader.tape.entries.len(), TextRole::Storage);
        let value = store.values(TapeRef { text, buffer: self.reader.tape }).next();
        let seen = look(value.expect("a record has just been parsed"));
        self.reader.tape.rewind(mark);
        Ok((end, seen))
    }

    fn is_in_envelope(&self) -> bool {
        self.first.as_ref().is_some_and(|first| !first.has_ended)
    }

    fn note(&mut self, parent: usize, finding: Finding) {
        self.reader.parents.findings.push((parent, finding));
    }

    fn no_holder(&self, at: usize) -> Fault {
        let (what, flag) = if self.members.is_some() { ("object", MEMBERS) } else { ("array", RECORDS) };
        let path = &self.nesting.path;
        Fault::unfit(at, format!("{NO_HOLDER} {what} of records at `{path}` ({flag} says where they are)"))
    }
}
