//! `default`: fills in what is missing or null.

use crate::transform::jolt::doc::{Cell, Doc, Kind, Val};
use crate::transform::jolt::failure::{Failure, Fallible};
use crate::transform::jolt::spec::{Compiler, Constant, Object, Parsed, Slot, alternatives, java_order, refuse};

/// A whole spec, as it applies to each kind of record.
pub(super) struct Defaults {
    for_objects: Branch,
    /// `None` if some key is not an index.
    for_lists: Option<Branch>,
}

struct Branch {
    /// The kind of container that the keys are for.
    kind: Kind,
    /// In the order in which they apply.
    entries: Vec<(Selector, Action)>,
    /// The highest plain index.
    padding: Option<u32>,
}

enum Selector {
    /// Made if it is missing.
    One(Slot),
    /// Those that are there.
    AnyOf(Vec<Slot>),
    All,
}

enum Action {
    Value(Constant),
    Descend(Branch),
}

impl Defaults {
    pub fn compile(spec: &Object, compiler: &mut Compiler) -> Parsed<Self> {
        let for_objects = Branch::compile(spec, Kind::Object, compiler)?;
        Ok(Self { for_objects, for_lists: Branch::compile(spec, Kind::List, compiler).ok() })
    }

    pub fn run(&self, doc: &mut Doc<'_>, record: Val) -> Fallible<Val> {
        let record = if doc.is_null(record) { doc.container(Kind::Object) } else { record };
        let branch = if doc.is_list(record) { self.for_lists.as_ref() } else { Some(&self.for_objects) };

        branch.ok_or(Failure::NamesForList)?.fill(doc, record)?;
        Ok(record)
    }
}

impl Branch {
    fn compile(spec: &Object, kind: Kind, compiler: &mut Compiler) -> Parsed<Self> {
        let mut entries = Vec::new();
        compiler.each(spec, |compiler, field| {
            let (key, inner) =
                field.key.strip_suffix("[]").map_or((&*field.key, Kind::Object), |key| (key, Kind::List));
            let mut slot = |key: &str| match key.parse::<i32>().map(u32::try_from) {
                _ if kind == Kind::Object => Ok(Slot::Member(compiler.names.intern(key))),
                Ok(Ok(position)) => Ok(Slot::Element(position)),
                _ => refuse(format!("`{key}` is not an index, as it must be under a key that ends in `[]`")),
            };
            let selector = match key {
                "*" => Selector::All,
                _ if key.contains('*') => return refuse("in a default spec, `*` must be the whole key"),
                _ if key.contains('|') => Selector::AnyOf(alternatives(key).map(slot).collect::<Parsed<_>>()?),
                _ => Selector::One(slot(key)?),
            };
            let action = match &field.value {
                Constant::Object(spec) => Action::Descend(Self::compile(spec, inner, compiler)?),
                value => Action::Value(value.clone()),
            };
            let rank = match &selector {
                Selector::One(_) => (0, String::new()),
                Selector::AnyOf(slots) => (1 + slots.len(), key.to_owned()),
                Selector::All => (usize::MAX, String::new()),
            };
            entries.push((rank, (selector, action)));
            Ok(())
        })?;
        entries.sort_by(|(a, _), (b, _)| a.0.cmp(&b.0).then_with(|| java_order(a.1.as_bytes(), b.1.as_bytes())));
        let entries: Vec<_> = entries.into_iter().map(|(_, entry)| entry).collect();
        let index =
            |entry: &(Selector, _)| if let Selector::One(Slot::Element(at)) = entry.0 { Some(at) } else { None };
        Ok(Self { kind, padding: entries.iter().filter_map(index).max(), entries })
    }

    fn fill(&self, doc: &mut Doc<'_>, container: Val) -> Fallible {
        if doc.kind(container) != self.kind {
            return Ok(());
        }
        if let Some(highest) = self.padding {
            doc.make_element(container, highest)?;
        }
        let existing = |doc: &mut Doc<'_>, slot| match slot {
            Slot::Member(name) => doc.member_cell(container, name),
            Slot::Element(position) => doc.cell_at(container, position),
            Slot::Append => None,
        };
        for (selector, action) in &self.entries {
            let mut apply = |find: &dyn Fn(&mut Doc<'_>) -> Option<Cell>| {
                doc.visit(1)?;
                find(doc).map_or(Ok(()), |cell| action.apply(doc, cell))
            };
            match selector {
                Selector::One(Slot::Member(name)) => apply(&|doc| Some(doc.make_member(container, *name)))?,
                Selector::One(slot) => apply(&|doc| existing(doc, *slot))?,
                Selector::AnyOf(slots) => slots.iter().try_for_each(|&slot| apply(&|doc| existing(doc, slot)))?,
                Selector::All => {
                    for position in 0..doc.len(container) as u32 {
                        doc.visit(1)?;
                        doc.cell_at(container, position).map_or(Ok(()), |cell| action.apply(doc, cell))?;
                    }
                }
            }
        }
        Ok(())
    }
}

impl Action {
    fn apply(&self, doc: &mut Doc<'_>, cell: Cell) -> Fallible {
        if doc.is_null(doc.get(cell)) {
            let filler = match self {
                Self::Value(value) => value.copy_to(doc)?,
                Self::Descend(branch) => doc.container(branch.kind),
            };
            doc.set(cell, filler);
        }
        if let Self::Descend(branch) = self { branch.fill(doc, doc.get(cell)) } else { Ok(()) }
    }
}
