//! Functions on text. Lengths and offsets count UTF-16 units, as in Java.

use super::{CallResult, need};
use crate::transform::jolt::doc::{Doc, Kind, Val};
use crate::transform::jolt::spec::java_len;
use crate::transform::memo::Memo;

/// `toUpper` or `toLower`.
pub(super) fn change_case<const UPPER: bool>(doc: &mut Doc<'_>, value: Val) -> CallResult {
    let draft = doc.draft();
    if need!(doc.string_bytes(value)).is_ascii() {
        doc.append_text(value)?;
    } else {
        let mut changed = std::mem::take(&mut doc.arena.text);
        changed.clear();
        let (text, arena) = doc.content_and_arena(value);
        if change_beyond_ascii::<UPPER>(text, &mut arena.cases, &mut changed).is_none() {
            changed = if UPPER { text.to_uppercase() } else { text.to_lowercase() };
        }
        doc.append_str(&changed)?;
        doc.arena.text = changed;
    }
    let text = doc.drafted(draft);
    if UPPER {
        text.make_ascii_uppercase()
    } else {
        text.make_ascii_lowercase()
    }
    doc.finish(draft).map(Some)
}

/// Copies runs of ASCII as they are. It gives up at a letter that becomes several, or that depends on its neighbours.
#[inline]
fn change_beyond_ascii<const UPPER: bool>(
    mut text: &str,
    cases: &mut Memo<Option<char>>,
    out: &mut String,
) -> Option<()> {
    let other_case =
        |c: char| if UPPER { only(c.to_uppercase()) } else { only(c.to_lowercase()).filter(|_| c != 'Σ') };
    while let Some(c) = text.chars().next() {
        if c.is_ascii() {
            let words = text.as_bytes().as_chunks::<8>().0.iter().take_while(|word| word.is_ascii()).count();
            let (run, rest) = text.split_at(8 * words + text.bytes().skip(8 * words).take_while(u8::is_ascii).count());
            out.push_str(run);
            text = rest;
        } else {
            out.push(cases.get_or(UPPER.into(), c.into(), || other_case(c))?);
            text = &text[c.len_utf8()..];
        }
    }
    Some(())
}

fn only(mut chars: impl ExactSizeIterator<Item = char>) -> Option<char> {
    if chars.len() == 1 { chars.next() } else { None }
}

pub(super) fn trim(doc: &mut Doc<'_>, value: Val) -> CallResult {
    let text = need!(doc.string_bytes(value));
    let (len, start) = (text.len(), text.iter().take_while(|&&byte| byte <= b' ').count());
    let end = len - text[start..].iter().rev().take_while(|&&byte| byte <= b' ').count();
    doc.visit(len - (end - start))?;
    Ok(Some(doc.substring(value, start..end)))
}

pub(super) fn concat(doc: &mut Doc<'_>, items: &[Val]) -> CallResult {
    let draft = doc.draft();
    for &item in items {
        if !doc.is_null(item) {
            doc.append_text(item)?;
        }
    }
    doc.finish(draft).map(Some)
}

pub(super) fn join(doc: &mut Doc<'_>, separator: Val, items: &[Val]) -> CallResult {
    need!(doc.string_bytes(separator));
    let draft = doc.draft();
    for (n, &item) in items.iter().enumerate() {
        if !doc.is_null(item) && doc.string_bytes(item) != Some(b"") {
            doc.append_text(item)?;
            if n + 1 < items.len() {
                doc.append_text(separator)?;
            }
        }
    }
    doc.finish(draft).map(Some)
}

/// Half of a surrogate pair cannot be written, so a character that a bound cuts through is left out.
pub(super) fn substring(doc: &mut Doc<'_>, items: &[Val]) -> CallResult {
    let &[string, from, to] = items else { return Ok(None) };
    let bound = |value| usize::try_from(doc.int(value)?).ok();
    let (text, from, to) = (need!(doc.string_bytes(string)), need!(bound(from)), need!(bound(to)));
    if from >= to || to > text.len() {
        return Ok(None);
    }
    let mut part = from..to;
    if !text[..to].is_ascii() {
        let mut units = 0;
        part = 0..0;
        for (at, c) in doc.content(string).char_indices() {
            if units >= to {
                break;
            }
            part.start = if units < from { at + c.len_utf8() } else { part.start };
            units += c.len_utf16();
            part.end = if units <= to { at + c.len_utf8() } else { part.end };
        }
        if units < to {
            return Ok(None);
        }
    }
    doc.visit(part.end / 8)?;
    Ok(Some(doc.substring(string, part.start..part.end.max(part.start))))
}

pub(super) fn pad<const LEFT: bool>(doc: &mut Doc<'_>, string: Val, items: &[Val]) -> CallResult {
    const WIDEST: i32 = 500;
    let &[width, fill, ..] = items else { return Ok(None) };
    let width = need!(doc.int(width).filter(|width| (1..=WIDEST).contains(width))) as usize;
    let fill = match *need!(doc.string_bytes(fill)) {
        [ascii] => ascii.into(),
        [_, _] | [_, _, _] => need!(doc.content(fill).parse().ok()),
        _ => return Ok(None),
    };
    let text = need!(doc.string_bytes(string));
    // A unit takes at most three bytes.
    let missing = if text.len() > 3 * width { 0 } else { width.saturating_sub(java_len(text)) };
    if missing == 0 {
        return Ok(Some(string));
    }
    let draft = doc.draft();
    if LEFT {
        doc.append_repeated(fill, missing)?;
    }
    doc.append_text(string)?;
    if !LEFT {
        doc.append_repeated(fill, missing)?;
    }
    doc.finish(draft).map(Some)
}

pub(super) fn replace(doc: &mut Doc<'_>, items: &[Val]) -> CallResult {
    let &[string, old, new] = items else { return Ok(None) };
    need!(items.iter().all(|&item| doc.is_string(item)).then_some(()));
    let (text, old) = (doc.content(string).to_owned(), doc.content(old).to_owned());
    doc.visit(text.len() / 8)?;
    let (draft, mut copied) = (doc.draft(), 0);
    for (found, _) in text.match_indices(&old) {
        doc.append_str(&text[copied..found])?;
        doc.append_text(new)?;
        copied = found + old.len();
    }
    doc.append_str(&text[copied..])?;
    doc.finish(draft).map(Some)
}

pub(super) fn to_boolean(doc: &mut Doc<'_>, value: Val) -> CallResult {
    Ok(match doc.str(value) {
        Some(text) if text.eq_ignore_ascii_case("true") => Some(Val::of_bool(true)),
        Some(text) if text.eq_ignore_ascii_case("false") => Some(Val::of_bool(false)),
        _ => matches!(doc.kind(value), Kind::True | Kind::False).then_some(value),
    })
}
