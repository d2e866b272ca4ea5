//! DynamoDB JSON, in which each value is an *attribute value*: an object whose one key names its type.
//!
//! An attribute may itself be named `S` or `M`, so a key means a type only at every other level. Records are therefore
//! read from the top. That also finds the items in incremental exports, stream events and the answers to scans.

use super::MALFORMED;
use super::scalars::Scalars;
use crate::error::{Fault, printable};
use crate::option_names::UNWRAP;
use crate::tally::Tally;
use crate::tape::{ByPath, Entry, PathId, Paths, ROOT, Tag, TapeBuffer, split_values};
use crate::transform::Stage;
use crate::transform::path_counts::PathCounts;
use crate::transform::relocate::Relocator;

/// Bounds the recursion. DynamoDB allows 32 levels, each of which takes two in JSON.
const DEEPEST: usize = 128;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Type {
    /// A string, or binary in base64.
    Text,
    Number,
    Bool,
    Null,
    Map,
    List,
    TextSet,
    NumberSet,
}

impl Type {
    pub fn named(key: &str) -> Option<Self> {
        Some(match key {
            "S" | "B" => Self::Text,
            "N" => Self::Number,
            "BOOL" => Self::Bool,
            "NULL" => Self::Null,
            "M" => Self::Map,
            "L" => Self::List,
            "SS" | "BS" => Self::TextSet,
            "NS" => Self::NumberSet,
            _ => return None,
        })
    }
}

#[derive(Default)]
pub(super) struct DynamoDbStage {
    types: ByPath<Option<Type>>,
    relocator: Relocator,
    /// The epoch of the paths that `relocator` knows.
    epoch: u64,
    counts: PathCounts,
}

impl Stage for DynamoDbStage {
    fn apply(&mut self, text: &[u8], tape: &mut TapeBuffer, warnings: &mut Tally, failed: &mut Vec<Fault>) {
        let TapeBuffer { entries, records, side, paths, .. } = tape;
        if std::mem::replace(&mut self.epoch, paths.epoch()) != paths.epoch() {
            self.relocator.clear();
        }
        self.types.update(paths, |_, path| paths.name(path).and_then(Type::named));
        let mut walk = Walk { stage: self, paths, scalars: Scalars::new(text, side), has_unwrapped: false };
        let (earlier_faults, mut untouched) = (failed.len(), 0);
        for record in records {
            let unwrapped = walk.record(&mut entries[record.entries()]);
            failed.extend(unwrapped.err().map(|cause| Fault::unfit(record.start as usize, cause)));
            untouched += u64::from(!std::mem::take(&mut walk.has_unwrapped));
        }
        self.counts.report(paths, warnings);
        if untouched > 0 {
            warnings.add(&format!("records in which {UNWRAP} found no DynamoDB value"), untouched);
        }
        crate::transform::stage::drop_failed(tape, &failed[earlier_faults..]);
    }
}

/// Where a value was and where it goes, and how many containers its first leaf then keeps.
#[derive(Clone, Copy)]
struct Move {
    from: PathId,
    to: PathId,
    kept: usize,
}

/// Each method takes the leaves of one value.
struct Walk<'a> {
    stage: &'a mut DynamoDbStage,
    paths: &'a mut Paths,
    scalars: Scalars<'a>,
    has_unwrapped: bool,
}

impl Walk<'_> {
    /// The attributes of an `Item` become the record's own members, beside any others that it has.
    fn record(&mut self, leaves: &mut [Entry]) -> Result<(), String> {
        if leaves[0].path == ROOT {
            return Ok(());
        }
        let (mut start, mut item) = (0, 0..0);
        for member in leaves.chunk_by_mut(|_, next| next.kept() > 1) {
            let from = self.paths.ancestor(member[0].path, 1);
            let (kept, end) = (member[0].kept(), start + member.len());
            let is_item = self.paths.name(from) == Some("Item")
                && member[0].path != from
                && self.paths.is_member(self.paths.ancestor(member[0].path, 2))
                && self.type_of(member, from).is_none();
            if is_item {
                self.children(member, Move { from, to: ROOT, kept }, Self::attribute);
                item = start..end;
            } else {
                self.search(member, Move { from, to: from, kept });
            }
            start = end;
        }
        let key = |leaf: &Entry| self.paths.canonical(self.paths.ancestor(leaf.path, 1));
        if item.is_empty() || item.len() == leaves.len() {
            return Ok(());
        }
        let others: foldhash::HashSet<_> = leaves[..item.start].iter().chain(&leaves[item.end..]).map(key).collect();
        leaves[item].iter().map(key).find(|key| others.contains(key)).map_or(Ok(()), |taken| {
            let name = printable(self.paths.name(taken).unwrap_or_default());
            Err(format!("`{name}` is the name of both an attribute of Item and a field beside it"))
        })
    }

    /// Unwraps the attribute values in something that need not be one.
    fn search(&mut self, leaves: &mut [Entry], place: Move) {
        if self.type_of(leaves, place.from).is_some() || self.paths.depth(place.from) > DEEPEST {
            self.attribute(leaves, place);
        } else if leaves[0].path != place.from {
            self.children(leaves, place, Self::search);
        }
    }

    /// Unwraps what has to be an attribute value.
    fn attribute(&mut self, leaves: &mut [Entry], place: Move) {
        if self.unwrap(leaves, place).is_none() {
            self.stage.counts.add(place.to, &MALFORMED);
            let lost_levels = self.paths.depth(place.from) - self.paths.depth(place.to);
            for (n, leaf) in leaves.iter_mut().enumerate() {
                let kept = if n == 0 { place.kept } else { leaf.kept() - lost_levels };
                let path = self.stage.relocator.relocate(leaf.path, place.from, place.to, self.paths);
                *leaf = leaf.with_kept(kept).with_path(path);
            }
        }
    }

    /// Changes nothing if it gives `None`.
    fn unwrap(&mut self, leaves: &mut [Entry], place: Move) -> Option<()> {
        let (kind, content) = self.type_of(leaves, place.from).filter(|_| self.paths.depth(place.from) <= DEEPEST)?;
        let (inside, leaf) = (Move { from: content, ..place }, leaves[0].with_path(place.to).with_kept(place.kept));
        match kind {
            Type::Null => leaves[0] = leaf.with_tag(Tag::Null),
            Type::Number => leaves[0] = self.scalars.decimal(&leaf, &mut self.stage.counts)?,
            _ if leaves[0].path == content => leaves[0] = leaf,
            Type::TextSet => {
                self.children(leaves, inside, |_, text, at| text[0] = text[0].with_path(at.to).with_kept(at.kept))
            }
            Type::NumberSet => {
                leaves.iter().try_for_each(|leaf| self.scalars.decimal(leaf, &mut PathCounts::default()).map(drop))?;
                self.children(leaves, inside, |walk, number, at| {
                    let leaf = number[0].with_path(at.to).with_kept(at.kept);
                    number[0] = walk.scalars.decimal(&leaf, &mut walk.stage.counts).unwrap_or(leaf);
                });
            }
            _ => self.children(leaves, inside, Self::attribute),
        }
        self.has_unwrapped = true;
        Some(())
    }

    /// Calls `visit` for each member or element of a container that is not empty.
    fn children(&mut self, leaves: &mut [Entry], container: Move, visit: impl Fn(&mut Self, &mut [Entry], Move)) {
        let (depth, mut kept) = (self.paths.depth(container.from) + 1, container.kept);
        for child in leaves.chunk_by_mut(|_, next| next.kept() > depth) {
            let from = self.paths.ancestor(child[0].path, depth);
            let to = self.stage.relocator.relocate(from, container.from, container.to, self.paths);
            visit(self, child, Move { from, to, kept });
            kept = self.paths.depth(to);
        }
    }

    /// The type of the value at `path` and the path of its content, if it has the shape of an attribute value.
    fn type_of(&self, leaves: &[Entry], path: PathId) -> Option<(Type, PathId)> {
        let (paths, first, depth) = (&*self.paths, &leaves[0], self.paths.depth(path) + 1);
        let content = (first.path != path).then(|| paths.ancestor(first.path, depth))?;
        let kind = self.stage.types[content as usize]?;
        let (is_leaf, child) = (first.path == content, paths.ancestor(first.path, depth + 1));
        let fits = match kind {
            Type::Text | Type::Number => is_leaf && first.tag().is_string(),
            Type::Bool => is_leaf && matches!(first.tag(), Tag::True | Tag::False),
            Type::Null => is_leaf && first.tag() == Tag::True,
            Type::Map if is_leaf => first.tag() == Tag::EmptyObject,
            _ if is_leaf => first.tag() == Tag::EmptyList,
            // In `{"M": {"S": "a"}}`, `M` is the name of an attribute.
            Type::Map => paths.is_member(child) && first.path != child,
            Type::List => !paths.is_member(child),
            Type::TextSet | Type::NumberSet => {
                let is_string_in_list = |leaf: &Entry| leaf.tag().is_string() && leaf.path == child;
                !paths.is_member(child) && leaves.iter().all(is_string_in_list)
            }
        };
        (fits && split_values(leaves, depth).nth(1).is_none()).then_some((kind, content))
    }
}
