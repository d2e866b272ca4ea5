//! Finds the flag that would take a record apart, if it looks like a wrapper around the real ones.
//!
//! A value that fills most of a record holds its middle. So only the containers around the middle leaf are looked at,
//! and the record may come in fragments.

use crate::key_path::KeyPath;
use crate::option_names::{MEMBERS, RECORDS};
use crate::tape::{Entry, Item, TapeRef, Value, ValueStore, flag};

/// The depths that are looked at, from the record itself on.
const LEVELS: usize = 9;

#[derive(Default)]
pub(super) struct WrapperSearch {
    /// By the number of containers that it keeps: where the glue starts before the last leaf up to the middle, and
    /// before the first leaf after that.
    before: [u32; LEVELS],
    after: [Option<u32>; LEVELS],
    last_end: u32,
    has_passed_middle: bool,
    /// Those around the middle leaf, outermost first.
    containers: Vec<Container>,
}

struct Container {
    /// The glue before it that is not its own.
    key_len: usize,
    /// What to say if it is the innermost that fills the record.
    advice: Option<String>,
}

impl WrapperSearch {
    /// Takes in the first record on `tape`, or its next fragment. Gives the advice at the record's end.
    pub fn add(&mut self, tape: TapeRef<'_>) -> Option<String> {
        let record = tape.buffer.records.first()?;
        for leaf in tape.entries_of(record).iter().filter(|leaf| !leaf.has(flag::MADE)) {
            let glue = std::mem::replace(&mut self.last_end, leaf.end).max(record.start);
            if self.has_passed_middle {
                self.after.get_mut(leaf.kept()).map(|start| start.get_or_insert(glue));
                continue;
            }
            self.before.get_mut(leaf.kept()).into_iter().for_each(|start| *start = glue);
            if leaf.end >= record.start.midpoint(record.end) {
                self.has_passed_middle = true;
                self.look_around(tape, leaf, record.range().len());
            }
        }
        if tape.buffer.stays_open > 0 {
            return None;
        }
        let fills = |depth: &usize| {
            let (start, end) = (self.before[..=*depth].iter().max(), self.after[..=*depth].iter().flatten().min());
            let len = end.unwrap_or(&self.last_end).saturating_sub(*start.unwrap_or(&0)) as usize;
            *depth == 0 || len > record.range().len() / 2 + self.containers[*depth].key_len
        };
        let innermost = (0..self.containers.len()).take_while(fills).last()?;
        self.containers[innermost].advice.take()
    }

    #[cold]
    fn look_around(&mut self, tape: TapeRef<'_>, middle: &Entry, size: usize) {
        let (strings, mut keys) = (ValueStore::default(), Vec::new());
        let mut next = strings.values(tape).next();
        while let Some(value) = next.take().filter(|value| value.leaf().is_none() && keys.len() < LEVELS) {
            let (path, key_len) =
                (|| KeyPath::new(keys.clone()), value.key().map_or(0, |key| key.len() + r#""":"#.len()));
            if let Item::Object(mut members) = value.item() {
                let advice = || format!("{} would take the many like members that fill them", MEMBERS.with(path()));
                self.containers.push(Container { key_len, advice: has_many_like_members(value).then(advice) });
                next = members.find(|member| member.entries.as_ptr_range().contains(&std::ptr::from_ref(middle)));
                keys.extend(next.and_then(Value::key));
            } else {
                // A small record may well be mostly a list of numbers.
                let objects = value.children().take(2).filter(|item| matches!(item.item(), Item::Object(_)));
                let is_telling = !keys.is_empty() && (size >= 1024 || objects.count() == 2);
                let advice = || format!("{} would take the array that fills them", RECORDS.with(path()));
                self.containers.push(Container { key_len, advice: is_telling.then(advice) });
            }
        }
    }
}

/// Whether `object` has hundreds of members, of which nine in ten are like the one before.
fn has_many_like_members(object: Value<'_>) -> bool {
    const SAMPLE: usize = 200;
    let are_alike = |a: Value<'_>, b: Value<'_>| match (a.item(), b.item()) {
        (Item::Object(a), Item::Object(b)) => a.take(8).any(|a| b.clone().take(64).any(|b| a.key() == b.key())),
        (Item::List(_), Item::List(_)) | (Item::Bool(_), Item::Bool(_)) | (Item::String(_), Item::String(_)) => true,
        _ => a.number_text().is_some() && b.number_text().is_some(),
    };
    // A fragment is at most a 64th of its record.
    let least = if object.tape.buffer.is_fragment() { SAMPLE / 32 } else { SAMPLE };
    let members: Vec<_> = object.children().take(SAMPLE).collect();
    let alike = members.windows(2).filter(|pair| are_alike(pair[0], pair[1])).count();
    members.len() >= least && alike + 1 >= members.len() * 9 / 10
}
