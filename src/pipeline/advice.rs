//! Guesses at what the user meant: a flag that would find the records, or the format of text that is not JSON.

use crate::key_path::KeyPath;
use crate::option_names::{MEMBERS, RECORDS};
use crate::tape::{Item, TapeRef, Value, ValueStore};

/// How the first record on `tape` could be taken apart, if it looks like a wrapper around the real ones.
pub(super) fn better_framing(tape: TapeRef<'_>) -> Option<String> {
    const MOST_KEYS: usize = 8;
    let (strings, record) = (ValueStore::default(), tape.buffer.records.first()?);
    let (mut value, mut keys, size) = (strings.values(tape).next()?, Vec::new(), record.range().len());
    let len = |value: &Value<'_>| {
        // A value that goes on in the next fragment is taken to fill the rest.
        let goes_on = tape.goes_on(value.entries, tape.buffer.paths.depth(value.path));
        let end = value.entries.last().map_or(0, |last| if goes_on { record.end } else { last.end } as usize);
        end.saturating_sub(tape.offset_of(record, &value.entries[0], value.path)) + b"}]".len()
    };
    while let Item::Object(mut members) = value.item()
        && keys.len() < MOST_KEYS
    {
        let Some(most) = members.find(|member| member.leaf().is_none() && len(member) > size / 2) else {
            let advice =
                || format!("{} would take the many like members that fill them", MEMBERS.with(KeyPath::new(keys)));
            return has_many_like_members(value).then(advice);
        };
        keys.push(most.key()?);
        value = most;
    }
    let Item::List(items) = value.item() else { return None };
    // A small record may well be mostly a list of numbers.
    let is_telling = size >= 1024 || items.take(2).filter(|item| matches!(item.item(), Item::Object(_))).count() == 2;
    (!keys.is_empty() && is_telling)
        .then(|| format!("{} would take the array that fills them", RECORDS.with(KeyPath::new(keys))))
}

/// Whether `object` has hundreds of members, of which nine in ten are like the one before.
fn has_many_like_members(object: Value<'_>) -> bool {
    const SAMPLE: usize = 200;
    let are_alike = |a: Value<'_>, b: Value<'_>| match (a.item(), b.item()) {
        (Item::Object(a), Item::Object(b)) => a.take(8).any(|a| b.clone().take(64).any(|b| a.key() == b.key())),
        (Item::List(_), Item::List(_)) | (Item::Bool(_), Item::Bool(_)) | (Item::String(_), Item::String(_)) => true,
        _ => a.number_text().is_some() && b.number_text().is_some(),
    };
    let members: Vec<_> = object.children().take(SAMPLE).collect();
    members.len() == SAMPLE && members.windows(2).filter(|pair| are_alike(pair[0], pair[1])).count() >= SAMPLE * 9 / 10
}

/// What an input that starts with `head` seems to be, if that explains a syntax error at `at` in it.
pub(super) fn other_format(head: &[u8], at: usize) -> Option<&'static str> {
    let (before, rest) = head.split_at_checked(at)?;
    let is_on_first_line = !before.trim_ascii_start().contains(&b'\n');
    let mut lines = head.trim_ascii_start().split(|&byte| byte == b'\n');
    let (first_line, second_line) = (lines.next()?, lines.next().unwrap_or_default());

    let name_len = rest.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || b"_$".contains(&byte)).count();
    let after_name = if name_len > 0 { rest[name_len..].trim_ascii_start() } else { &[] };
    let is_in_object = first_line.starts_with(b"{") || first_line.starts_with(b"[");
    let is_bare_key =
        is_in_object && after_name.starts_with(b":") && matches!(before.trim_ascii_end().last(), Some(b'{' | b','));
    if first_line.starts_with(b"$ion_") || after_name.starts_with(b"::") || is_bare_key {
        return Some(
            "this looks like Ion text or JavaScript, with names that have no quotes; only JSON is read as text",
        );
    }
    if !is_on_first_line || first_line.starts_with(b"{") {
        return None;
    }
    let rest_of_line = rest.split(|&byte| byte == b'\n').next()?;
    // In CSV the quote after the brace is doubled, and in broken JSON one of `[,:` stands before the brace.
    let has_object = rest_of_line.windows(3).any(|bytes| matches!(bytes, [b'{', b'"', next] if *next != b'"'));
    let prefix = first_line.split(|&byte| byte == b'{').next()?.trim_ascii_end();
    if has_object && !(first_line.starts_with(b"[") && matches!(prefix.last(), Some(b'[' | b','))) {
        return Some(
            "the JSON on this line has a prefix, as in a log; cut that off first, such as with sed 's/^[^{]*//'",
        );
    }
    let is_delimiter = |byte: &u8| first_line.contains(byte) && (second_line.contains(byte) || second_line.is_empty());
    (!matches!(first_line.first(), Some(b'[' | b'/')) && b",;\t".iter().any(is_delimiter))
        .then_some("this looks like CSV or TSV, and only JSON is read as text")
}
