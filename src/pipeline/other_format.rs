//! Guesses the format of text that is not JSON.

/// What an input that starts with `head` seems to be, if that explains a syntax error at `at` in it.
pub(super) fn of(head: &[u8], at: usize) -> Option<&'static str> {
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
