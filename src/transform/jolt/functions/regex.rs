//! `split` and `replaceAll`, with Java's regular expressions.

use std::ops::Range;

use super::{Cache, CallResult, Scratch, head_and_items, items, map, need};
use crate::transform::jolt::doc::{Doc, Val};
use crate::transform::jolt::failure::{Failure, Fallible};
use crate::transform::jolt::spec::LINE_ENDS;

/// The size of a compiled expression, in bytes.
const LARGEST: usize = 2 << 20;

pub(super) enum Regex {
    /// Text that matches only itself, as most separators do.
    Plain(Box<memchr::memmem::Finder<'static>>),
    /// For most texts, and for those that end with a line end if that matters. Java's `$` also matches before it,
    /// which takes the slower engine.
    Compiled(Box<(fancy_regex::Regex, Option<fancy_regex::Regex>)>),
}

impl Regex {
    fn compile(java: &str) -> Option<Self> {
        let plain = match java.as_bytes() {
            [b'\\', sign] if sign.is_ascii_punctuation() => Some(&java[1..]),
            _ => Some(java).filter(|java| !java.is_empty() && !java.contains(|c| r"\.[{()*+?^$|".contains(c))),
        };
        if let Some(plain) = plain {
            return Some(Self::Plain(Box::new(memchr::memmem::Finder::new(plain).into_owned())));
        }
        let build = |text: &str| fancy_regex::RegexBuilder::new(text).delegate_size_limit(LARGEST).build().ok();
        let (usual, exact) = (translate(java, false)?, translate(java, true)?);
        Some(Self::Compiled(Box::new((build(&usual)?, if exact == usual { None } else { Some(build(&exact)?) }))))
    }

    fn cached<'c>(doc: &mut Doc<'_>, java: Val, cache: &'c mut Cache<Option<Self>>) -> Option<&'c Self> {
        let regex = cache.get(doc.str(java)?, Self::compile).as_ref();
        if regex.is_none() {
            doc.warnings.add("Jolt calls that gave no value because their regular expression does not compile", 1);
        }
        regex
    }

    /// The next match from `from` on, which then moves past it. With `groups`, these get the ranges of all groups.
    fn next(
        &self,
        text: &str,
        from: &mut Option<usize>,
        groups: Option<&mut Groups>,
    ) -> Fallible<Option<Range<usize>>> {
        let gave_up = |_| Failure::Backtracking;
        let start = need!(*from);
        let found = match self {
            Self::Plain(finder) => {
                let at = start + need!(finder.find(&text.as_bytes()[start..]));
                let found = at..at + finder.needle().len();
                if let Some(groups) = groups {
                    *groups = vec![Some(found.clone())];
                }
                found
            }
            Self::Compiled(both) => {
                let regex = both.1.as_ref().filter(|_| text.ends_with(LINE_ENDS)).unwrap_or(&both.0);
                if let Some(groups) = groups {
                    let captures = need!(regex.captures_from_pos(text, start).map_err(gave_up)?);
                    *groups = captures.iter().map(|group| Some(group?.range())).collect();
                    need!(captures.get(0)).range()
                } else {
                    need!(regex.find_from_pos(text, start).map_err(gave_up)?).range()
                }
            }
        };
        *from = if found.is_empty() { after_next_char(text, found.end) } else { Some(found.end) };
        Ok(Some(found.start.max(start)..found.end.max(start)))
    }

    fn group_names(&self) -> Vec<Option<&str>> {
        if let Self::Compiled(both) = self { both.0.capture_names().collect() } else { vec![None] }
    }
}

/// Where a search goes on after an empty match at `at`.
fn after_next_char(text: &str, at: usize) -> Option<usize> {
    text[at..].chars().next().map(|c| at + c.len_utf8())
}

type Groups = Vec<Option<Range<usize>>>;

pub(super) fn split(doc: &mut Doc<'_>, Scratch { arguments, regexes, .. }: &mut Scratch) -> CallResult {
    need!(items(doc, arguments)?);
    if let [java, string] = arguments[..]
        && !doc.is_list(string)
    {
        let regex = need!(Regex::cached(doc, java, regexes));
        return split_one(doc, string, regex);
    }
    let (java, strings) = need!(head_and_items(doc, arguments)?);
    let regex = need!(Regex::cached(doc, java, regexes));
    map(doc, strings, |doc, string| split_one(doc, string, regex))
}

fn split_one(doc: &mut Doc<'_>, string: Val, regex: &Regex) -> CallResult {
    let text = need!(doc.str(string)).to_owned();
    let len = text.len();
    doc.visit(len)?;
    // Empty pieces wait for one that is not, so that those at the end are dropped.
    let (pieces, mut waiting) = (doc.list_of(&[]), 0);
    let mut add = |doc: &mut Doc<'_>, piece: Range<usize>| -> Fallible {
        if piece.is_empty() && len > 0 {
            waiting += 1;
            return Ok(());
        }
        for part in std::iter::repeat_n(0..0, std::mem::take(&mut waiting)).chain([piece]) {
            let part = doc.substring(string, part);
            doc.visit(1)?;
            doc.push(pieces, part);
        }
        Ok(())
    };
    let (mut from, mut start) = (Some(0), 0);
    while let Some(found) = regex.next(&text, &mut from, None)? {
        if found.end > 0 {
            add(doc, start..found.start)?;
            start = found.end;
        }
    }
    add(doc, start..len)?;
    Ok(Some(pieces))
}

pub(super) fn replace_all(doc: &mut Doc<'_>, Scratch { arguments, regexes, .. }: &mut Scratch) -> CallResult {
    let &[string, java, replacement] = need!(items(doc, arguments)?) else { return Ok(None) };
    let text = need!(doc.str(string)).to_owned();
    let len = text.len();
    let regex = need!(Regex::cached(doc, java, regexes));
    let parts = replacement_parts(need!(doc.str(replacement)), regex);
    let has_groups = parts.iter().flatten().any(|part| matches!(part, Part::Group(_)));
    doc.visit(len + doc.bytes(replacement).len())?;
    let (draft, mut from, mut copied, mut groups) = (doc.draft(), Some(0), 0, Groups::new());
    while let Some(found) = regex.next(&text, &mut from, has_groups.then_some(&mut groups))? {
        doc.append_part(string, copied..found.start)?;
        for part in need!(&parts) {
            doc.visit(1)?;
            match part {
                Part::Text(range) => doc.append_part(replacement, range.clone())?,
                Part::Group(n) => doc.append_part(string, groups.get(*n).cloned().flatten().unwrap_or(0..0))?,
            }
        }
        copied = found.end;
    }
    doc.append_part(string, copied..len)?;
    doc.finish(draft).map(Some)
}

enum Part {
    Text(Range<usize>),
    Group(usize),
}

/// Reads `$1`, `${name}` and backslashes. `None` if one is cut short, or names a group that is not there.
fn replacement_parts(text: &str, regex: &Regex) -> Option<Vec<Part>> {
    let (mut parts, mut at) = (Vec::new(), 0);
    while let Some(sign) = text[at..].find(['\\', '$']).map(|sign| at + sign) {
        parts.push(Part::Text(at..sign));
        let (rest, names) = (&text[sign + 1..], regex.group_names());
        if text[sign..].starts_with('\\') {
            at = after_next_char(text, sign + 1)?;
            parts.push(Part::Text(sign + 1..at));
        } else if let Some(named) = rest.strip_prefix('{') {
            let (name, _) = named.split_once('}')?;
            parts.push(Part::Group(names.iter().position(|&known| known == Some(name))?));
            at = sign + name.len() + 3;
        } else {
            // As many digits are taken as still name a group.
            let digits = 1..=rest.bytes().take_while(u8::is_ascii_digit).count();
            let group = |len| Some((rest[..len].parse().ok().filter(|&n: &usize| n < names.len())?, len));
            let (n, len) = digits.map_while(group).last()?;
            parts.push(Part::Group(n));
            at = sign + 1 + len;
        }
    }
    parts.push(Part::Text(at..text.len()));
    Some(parts)
}

/// Rewrites what Java means differently: its classes are ASCII, and it has more line ends and other escapes.
fn translate(java: &str, for_final_line_end: bool) -> Option<String> {
    let line_ends: String = LINE_ENDS.iter().map(|&c| literal(c)).collect();
    let has_flag = |flag| {
        let flags = |group: &str| group.chars().take_while(char::is_ascii_alphabetic).any(|c| c == flag);
        java.split("(?").skip(1).any(flags)
    };
    let (dot_takes_all, is_multiline, is_unicode) = (has_flag('s'), has_flag('m'), has_flag('U'));
    let (mut out, mut rest, mut classes) = (String::new(), java, 0);
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        match c {
            '\\' => rest = translate_escape(rest, is_unicode, &mut out)?,
            '[' => {
                let opening = ["^]", "]", "^", ":", ""].into_iter().find(|opening| rest.starts_with(opening))?;
                out.extend(["[", &opening.replace(']', r"\]").replace(':', r"\x3A")]);
                (rest, classes) = (&rest[opening.len()..], classes + 1);
            }
            ']' if classes > 0 => {
                out.push(c);
                classes -= 1;
            }
            // Doubled, these would be operations on sets.
            '~' if classes > 0 => out.push_str(&literal(c)),
            '-' if classes > 0 && out.ends_with('-') => out.push_str(&literal(c)),
            '.' if classes == 0 && !dot_takes_all => out.extend(["[^", &line_ends, "]"]),
            '$' if classes == 0 && !is_multiline && for_final_line_end => {
                out.extend([r"(?=(?:\r\n|[", &line_ends, r"])?\z)"])
            }
            '(' if classes == 0 && rest.starts_with('?') => {
                let len = 1 + rest[1..].bytes().take_while(|byte| byte.is_ascii_alphabetic() || *byte == b'-').count();
                let flags = rest[..len].replace(['U', 'u', 'd'], "");
                rest = &rest[len..];
                match rest.strip_prefix(')') {
                    Some(after) if flags == "?" => rest = after,
                    _ => out.extend(["(", &flags]),
                }
            }
            _ => out.push(c),
        }
    }
    Some(out)
}

fn literal(c: char) -> String {
    format!(r"\x{{{:X}}}", u32::from(c))
}

/// Translates the escape that `text` starts with, after its backslash, and gives the rest.
fn translate_escape<'a>(text: &'a str, is_unicode: bool, out: &mut String) -> Option<&'a str> {
    let c = text.chars().next()?;
    let rest = &text[c.len_utf8()..];
    let mut class = |inside: &str| out.extend([if c.is_ascii_uppercase() { "[^" } else { "[" }, inside, "]"]);
    match c {
        'd' | 'D' if !is_unicode => class("0-9"),
        'w' | 'W' if !is_unicode => class("0-9A-Z_a-z"),
        's' | 'S' if !is_unicode => class(r"\t-\r\x20"),
        'h' | 'H' => class(r"\t\x{180E}\p{Zs}"),
        'v' | 'V' => class(r"\n-\r\x{85}\x{2028}\x{2029}"),
        'p' | 'P' if rest.starts_with('{') => {
            let (name, rest) = rest[1..].split_once('}')?;
            let posix = "Lower Upper ASCII Alpha Digit Alnum Punct Graph Print Blank Cntrl XDigit Space";
            match name.strip_prefix("Is") {
                None if posix.split(' ').any(|known| known == name) => class(&format!("[:{}:]", name.to_lowercase())),
                property => class(&format!(r"\p{{{}}}", property.unwrap_or(name))),
            }
            return Some(rest);
        }
        'Q' => {
            let (quoted, rest) = rest.split_once(r"\E").unwrap_or((rest, ""));
            out.extend(quoted.chars().map(literal));
            return Some(rest);
        }
        '0' => {
            let digits = rest.bytes().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
            let (len, code) =
                (1..=digits).rev().find_map(|len| Some((len, u8::from_str_radix(&rest[..len], 8).ok()?)))?;
            out.push_str(&literal(code.into()));
            return Some(&rest[len..]);
        }
        'c' => {
            out.push_str(&literal((rest.bytes().next().filter(u8::is_ascii)? ^ 64).into()));
            return Some(&rest[1..]);
        }
        _ if c.is_ascii_alphanumeric() => out.extend(['\\', c]),
        _ => out.push_str(&literal(c)),
    }
    Some(rest)
}
