//! `sort`: orders the members of every object.

use crate::transform::jolt::doc::{Doc, Member, Val};
use crate::transform::jolt::failure::{Fallible, deeper};
use crate::transform::jolt::spec::java_order;

/// A sorted copy, in which no container is shared. `pending` holds the children of the containers above.
pub(super) fn sorted(doc: &mut Doc<'_>, value: Val, pending: &mut Vec<Member>, depth: usize) -> Fallible<Val> {
    if !doc.is_container(value) {
        return Ok(value);
    }
    let (first, mut children) = (pending.len(), doc.children(value));
    pending.extend(std::iter::from_fn(|| doc.next(&mut children)));
    doc.spend((pending.len() - first) * size_of::<Member>())?;
    if doc.is_object(value) {
        pending[first..].sort_unstable_by(|a, b| {
            let (a, b) = (doc.arena.names.text(a.name), doc.arena.names.text(b.name));
            b.starts_with('~').cmp(&a.starts_with('~')).then_with(|| java_order(a.as_bytes(), b.as_bytes()))
        });
    }
    let copy = doc.container(doc.kind(value));
    for at in first..pending.len() {
        let Member { name, value } = pending[at];
        let value = sorted(doc, value, pending, deeper(depth)?)?;
        doc.push_member(copy, Member { name, value });
    }
    pending.truncate(first);
    Ok(copy)
}
