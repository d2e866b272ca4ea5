//! Functions on lists and objects.

use foldhash::HashMap;

use super::{CallResult, head_and_items, items, need};
use crate::transform::jolt::doc::{Doc, Kind, Name, Val};
use crate::transform::jolt::failure::{Fallible, deeper};
use crate::transform::jolt::number::Number;
use crate::transform::jolt::spec::{java_len, java_order};

pub(super) fn size(doc: &mut Doc<'_>, arguments: &[Val]) -> CallResult {
    let size = match arguments[..] {
        [] => return Ok(None),
        [container] if doc.is_container(container) => doc.len(container),
        [scalar] => {
            let len = java_len(need!(doc.string_bytes(scalar)));
            doc.visit(len / 16)?;
            len
        }
        _ => arguments.len(),
    };
    doc.make_number(&Number::narrowest(size as i64)).map(Some)
}

pub(super) fn first(doc: &mut Doc<'_>, arguments: &[Val]) -> CallResult {
    Ok(if let [list] = arguments[..] { doc.element(list, 0) } else { arguments.first().copied() })
}

pub(super) fn last(doc: &mut Doc<'_>, arguments: &[Val]) -> CallResult {
    Ok(match arguments[..] {
        [list] if doc.is_list(list) => doc.members(list).last().map(|last| last.value),
        [_] => None,
        _ => arguments.last().copied(),
    })
}

pub(super) fn element_at(doc: &mut Doc<'_>, arguments: &mut Vec<Val>) -> CallResult {
    let position = |doc: &Doc<'_>, index| u32::try_from(doc.int(index)?).ok();
    if let [index, list] = arguments[..] {
        return Ok(doc.element(list, need!(position(doc, index))));
    }
    let (index, items) = need!(head_and_items(doc, arguments)?);
    Ok(items.get(need!(position(doc, index)) as usize).copied())
}

/// The one argument unless it is null or `[]`, or several as a new list.
fn subject(doc: &mut Doc<'_>, arguments: &[Val]) -> Option<Val> {
    match *arguments {
        [] => None,
        [only] if doc.is_null(only) || doc.is_list(only) && doc.element(only, 0).is_none() => None,
        [only] => Some(only),
        _ => Some(doc.list_of(arguments)),
    }
}

pub(super) fn to_list(doc: &mut Doc<'_>, arguments: &[Val]) -> CallResult {
    Ok(subject(doc, arguments).map(|value| if doc.is_list(value) { value } else { doc.list_of(&[value]) }))
}

pub(super) fn sort(doc: &mut Doc<'_>, arguments: &mut Vec<Val>) -> CallResult {
    if let [only] = arguments[..]
        && !doc.is_list(only)
    {
        return Ok(subject(doc, arguments));
    }
    let count = need!(items(doc, arguments)?).len();
    doc.visit(count * count.ilog2() as usize)?;
    let items = &mut arguments[..];
    if items.iter().all(|&item| doc.is_string(item)) {
        doc.visit(items.iter().map(|&item| doc.bytes(item).len()).sum())?;
        items.sort_by(|&a, &b| java_order(doc.bytes(a), doc.bytes(b)));
    } else if items.iter().all(|&item| matches!(doc.kind(item), Kind::False | Kind::True)) {
        items.sort_by_key(|&item| doc.kind(item) == Kind::True);
    } else if count > 1 {
        let numbered = items.iter().map(|&item| Some((doc.number(item)?, item))).collect::<Option<Vec<_>>>();
        let mut numbered = need!(numbered.filter(|all| all.iter().all(|(number, _)| number.kind() == all[0].0.kind())));
        numbered.sort_by(|(a, _), (b, _)| a.compare(b));
        items.iter_mut().zip(numbered).for_each(|(item, (_, sorted))| *item = sorted);
    }
    Ok(Some(doc.list_of(items)))
}

pub(super) fn squash_nulls<const DEEP: bool>(doc: &mut Doc<'_>, arguments: &[Val]) -> CallResult {
    if arguments.iter().any(|&argument| doc.is_null(argument)) {
        return Ok(None);
    }
    let value = need!(subject(doc, arguments));
    drop_nulls(doc, value, DEEP, 0)?;
    Ok(Some(value))
}

fn drop_nulls(doc: &mut Doc<'_>, value: Val, is_deep: bool, depth: usize) -> Fallible {
    if !doc.is_container(value) {
        return Ok(());
    }
    let (mut children, mut has_null) = (doc.children(value), false);
    while let Some(child) = doc.next(&mut children) {
        doc.visit(1)?;
        has_null |= doc.is_null(child.value);
        if is_deep {
            drop_nulls(doc, child.value, true, deeper(depth)?)?;
        }
    }
    if has_null { doc.retain(value, |doc, _, child| Ok(!doc.is_null(child.value))) } else { Ok(()) }
}

pub(super) fn squash_duplicates(doc: &mut Doc<'_>, arguments: &[Val]) -> CallResult {
    let list = need!(subject(doc, arguments));
    if !doc.is_list(list) {
        return Ok(Some(list));
    }
    let (distinct, mut children) = (doc.list_of(&[]), doc.children(list));
    let (mut classes, mut kept) = (HashMap::default(), foldhash::HashSet::default());
    while let Some(child) = doc.next(&mut children) {
        if kept.insert(class(doc, child.value, &mut classes, 0)?) {
            doc.push(distinct, child.value);
        }
    }
    Ok(Some(distinct))
}

/// All that tells a value from others. Children appear as their classes.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Keyword(u8),
    Number(u8, Vec<u8>),
    String(Vec<u8>),
    List(Vec<(Name, usize)>),
    Object(Vec<(Name, usize)>),
}

/// A number that equal values share. Member order does not count, and the kind of a number does.
fn class(doc: &mut Doc<'_>, value: Val, classes: &mut HashMap<Identity, usize>, depth: usize) -> Fallible<usize> {
    doc.spend(16)?;
    let identity = if doc.is_container(value) {
        let (mut children, mut parts, is_list) = (doc.children(value), Vec::new(), doc.is_list(value));
        while let Some(child) = doc.next(&mut children) {
            parts.push((if is_list { 0 } else { child.name }, class(doc, child.value, classes, deeper(depth)?)?));
        }
        if is_list {
            Identity::List(parts)
        } else {
            parts.sort_unstable();
            Identity::Object(parts)
        }
    } else if let Some(number) = doc.number(value) {
        let mut text = Vec::new();
        number.write(&mut text);
        doc.spend(text.len())?;
        Identity::Number(number.kind(), text)
    } else if doc.is_string(value) {
        let value = doc.decode(value)?;
        doc.spend(doc.bytes(value).len())?;
        Identity::String(doc.bytes(value).to_vec())
    } else {
        Identity::Keyword(doc.kind(value) as u8)
    };
    let next = classes.len();
    Ok(*classes.entry(identity).or_insert(next))
}
