//! The language of keys and paths: `rating-*`, `&(1,2)`, `photos[#2].@(1,id)`.

use super::{Compiler, Parsed, StarPattern, refuse};
use crate::transform::jolt::doc::Name;

/// Capture `group` of the key `level` frames up.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Reference {
    pub level: usize,
    pub group: usize,
}

/// A part of a text with `&` references.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum TemplatePart {
    Text(String),
    Reference(Reference),
}

/// A text with `&` references. Two are equal if their parts are.
#[derive(Debug, Clone)]
pub(crate) struct Template {
    pub parts: Vec<TemplatePart>,
    /// Tells this place in the spec from all others.
    pub id: u32,
    /// The level of its references, if they all have the same.
    pub level: Option<usize>,
}

impl PartialEq for Template {
    fn eq(&self, other: &Self) -> bool {
        self.parts == other.parts
    }
}

impl Eq for Template {}

impl std::hash::Hash for Template {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.parts.hash(state);
    }
}

/// `@(level,path)`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Lookup {
    pub level: usize,
    pub path: Vec<Segment>,
}

/// A place in a container.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Slot {
    Member(Name),
    Element(u32),
    /// `[]`.
    Append,
}

/// One step of a path.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Segment {
    Fixed(Slot),
    Template(Template),
    Lookup(Lookup),
    Element(Position),
}

/// What stands between brackets, other than a number.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Position {
    Reference(Reference),
    /// `#level`.
    Counter(usize),
    Lookup(Lookup),
}

/// What a key or a segment is, by its unescaped characters.
#[derive(Debug, Clone)]
pub(crate) enum KeyForm {
    Literal(String),
    StarPattern(StarPattern),
    Template(Template),
    Brackets(Segment),
    /// `@`.
    Enclosing,
    Lookup(Lookup),
    /// `$`.
    Capture(Reference),
    /// `#text`.
    Constant(String),
}

/// The parts of `a|b`. As in Java's `split`, trailing empty ones vanish.
pub(crate) fn alternatives(key: &str) -> impl Iterator<Item = &str> {
    let trimmed = key.trim_end_matches('|');
    trimmed.split('|').filter(move |_| key.is_empty() || !trimmed.is_empty())
}

impl KeyForm {
    pub fn parse(key: &str, compiler: &mut Compiler) -> Parsed<Self> {
        compiler.count(key.len())?;
        let (signs, plain) = unescape(key);
        let count = |sign| signs.matches(sign).count();
        Ok(if signs == "@" && plain == "@" {
            Self::Enclosing
        } else if signs.starts_with('[') && count('[') == 1 && count(']') == 1 {
            Self::Brackets(brackets(&plain, compiler)?)
        } else if signs.starts_with('@') && key.starts_with('@') {
            Self::Lookup(Lookup::parse(key, compiler)?)
        } else if signs.contains('@') {
            return refuse(format!("`@` must come first in `{key}`, or be escaped"));
        } else if signs.contains('$') {
            Self::Capture(Reference::parse('$', &plain)?)
        } else if signs.contains('[') {
            return refuse(format!("`{key}` must be one pair of brackets with nothing around it, or have `[` escaped"));
        } else if signs.contains('&') && signs.contains('*') {
            return refuse(format!("`{key}` has both `&` and `*`"));
        } else if signs.contains('&') {
            Self::Template(template(&plain, compiler)?)
        } else if signs.contains('*') && count('*') != plain.matches('*').count() || signs == "*" && plain != "*" {
            return refuse(format!("the escape in `{key}` works only in a key without a wildcard"));
        } else if signs.contains('*') {
            Self::StarPattern(StarPattern::parse(&plain)?)
        } else if signs.contains('#') {
            Self::Constant(hash_text(&plain)?)
        } else {
            Self::Literal(plain)
        })
    }
}

/// A key without its escaped characters, and the key without its backslashes.
fn unescape(key: &str) -> (String, String) {
    let (mut signs, mut plain, mut chars) = (String::new(), String::new(), key.chars());
    while let Some(c) = chars.next() {
        if c == '\\' {
            plain.extend(chars.next());
        } else {
            signs.push(c);
            plain.push(c);
        }
    }
    (signs, plain)
}

fn hash_text(key: &str) -> Parsed<String> {
    let text = key.strip_prefix('#').filter(|text| !text.is_empty());
    match text.and_then(|text| text.strip_prefix('(').map_or(Some(text), |inside| inside.strip_suffix(')'))) {
        Some(text) => Ok(text.to_owned()),
        None => refuse(format!("`{key}` must be `#text` or `#(text)`, or have `#` escaped")),
    }
}

fn whole_number(text: &str) -> Option<usize> {
    text.parse::<i32>().ok()?.try_into().ok()
}

impl Reference {
    /// Reads `&`, `&n`, `&(n)` or `&(n,m)`, with any sign in place of `&`.
    fn parse(sign: char, text: &str) -> Parsed<Self> {
        let numbers = text.strip_prefix(sign).and_then(|rest| {
            let Some(inside) = rest.strip_prefix('(').and_then(|inside| inside.strip_suffix(')')) else {
                return Some((if rest.is_empty() { 0 } else { whole_number(rest)? }, 0));
            };
            let inside = inside.trim_end_matches(',');
            let (level, group) = inside.split_once(',').unwrap_or((inside, "0"));
            whole_number(level).zip(whole_number(group))
        });
        match numbers {
            Some((level, group)) => Ok(Self { level, group }),
            None => refuse(format!("`{text}` must be `{sign}`, `{sign}n`, `{sign}(n)` or `{sign}(n,m)`")),
        }
    }
}

fn template(mut text: &str, compiler: &mut Compiler) -> Parsed<Template> {
    let mut parts = Vec::new();
    while !text.is_empty() {
        let len = match text.strip_prefix('&') {
            Some(rest) => text.len() - rest.trim_start_matches(|c| matches!(c, '0'..='9' | ',' | '(' | ')')).len(),
            None => text.find('&').unwrap_or(text.len()),
        };
        let (part, rest) = text.split_at(len);
        let is_reference = part.starts_with('&');
        parts.push(if is_reference {
            TemplatePart::Reference(Reference::parse('&', part)?)
        } else {
            TemplatePart::Text(part.into())
        });
        text = rest;
    }
    let mut levels = parts
        .iter()
        .filter_map(|part| if let TemplatePart::Reference(reference) = part { Some(reference.level) } else { None });
    let level = levels.next().filter(|&first| levels.all(|level| level == first));
    Ok(Template { parts, id: compiler.new_id(), level })
}

fn brackets(text: &str, compiler: &mut Compiler) -> Parsed<Segment> {
    let Some(inside) = text.strip_prefix('[').and_then(|inside| inside.strip_suffix(']')) else {
        return refuse(format!("text stands outside the brackets of `{text}`; a dot must part them"));
    };
    let level = |level: &str| if level.is_empty() { Some(0) } else { whole_number(level) };
    Ok(match inside.as_bytes().first() {
        None => Segment::Fixed(Slot::Append),
        Some(b'&') => Segment::Element(Position::Reference(Reference::parse('&', inside)?)),
        Some(b'@') => Segment::Element(Position::Lookup(Lookup::parse(inside, compiler)?)),
        _ => match (inside.strip_prefix('#').and_then(level), whole_number(inside)) {
            (Some(level), _) => Segment::Element(Position::Counter(level)),
            (_, Some(position)) => Segment::Fixed(Slot::Element(position as u32)),
            _ => return refuse(format!("`{text}` must hold an index from 0 on, `&`, `#n`, a lookup or nothing")),
        },
    })
}

impl Lookup {
    /// `text` starts with `@`.
    fn parse(text: &str, compiler: &mut Compiler) -> Parsed<Self> {
        let rest = &text[1..];
        if let Some(sign) = ["@", "*", "[]"].into_iter().find(|sign| rest.contains(sign)) {
            return refuse(format!("the lookup `{text}` cannot hold `{sign}`"));
        }
        let inside = rest.strip_prefix('(').map_or(Some(rest), |inside| inside.strip_suffix(')'));
        let parts = inside.filter(|inside| !inside.is_empty()).and_then(|inside| {
            if !inside.starts_with(|c: char| c.is_ascii_digit()) {
                return Some((0, inside));
            }
            let (level, path) = inside.split_once(',').unwrap_or((inside, ""));
            Some((whole_number(level)?, path))
        });
        match parts {
            Some((level, path)) => Ok(Self { level, path: Segment::parse_path(path, compiler)? }),
            None => refuse(format!("`{text}` must be `@n`, `@(n,path)` or `@(path)` with no leading digit")),
        }
    }
}

impl Segment {
    /// Reads an output path, or the path of a lookup. A blank one has no segments.
    pub fn parse_path(path: &str, compiler: &mut Compiler) -> Parsed<Vec<Self>> {
        compiler.count(0)?;
        if path.chars().all(char::is_whitespace) {
            return Ok(Vec::new());
        }
        let segment = |text: String| match KeyForm::parse(&text, compiler)? {
            KeyForm::Literal(name) => Ok(Self::Fixed(Slot::Member(compiler.names.intern(&name)))),
            KeyForm::Template(template) => Ok(Self::Template(template)),
            KeyForm::Lookup(lookup) => Ok(Self::Lookup(lookup)),
            KeyForm::Brackets(segment) => Ok(segment),
            _ => refuse(format!("`{text}` cannot stand in the path `{path}`; a backslash makes a sign ordinary")),
        };
        split_path(path)?.into_iter().filter(|text| !text.is_empty()).map(segment).collect()
    }
}

/// Cuts at dots, before brackets and after lookups. Escapes stay, but for those of a dot and a backslash.
fn split_path(path: &str) -> Parsed<Vec<String>> {
    let (mut segments, mut current, mut rest) = (Vec::new(), String::new(), path);
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        match c {
            '\\' => {
                let Some(escaped) = rest.chars().next() else { break };
                current.extend((!matches!(escaped, '.' | '\\')).then_some('\\').into_iter().chain([escaped]));
                rest = &rest[escaped.len_utf8()..];
            }
            '.' => segments.push(std::mem::take(&mut current)),
            '[' => segments.push(std::mem::replace(&mut current, "[".to_owned())),
            '@' => {
                let is_in_brackets = current.starts_with('[') && !current.contains(']');
                let Some(len) = lookup_len(rest, is_in_brackets) else {
                    return refuse(format!("a lookup in `{path}` is empty or unclosed, or has parentheses inside it"));
                };
                current.extend(["@", &rest[..len]]);
                rest = &rest[len..];
                if !is_in_brackets {
                    segments.push(std::mem::take(&mut current));
                }
            }
            _ => current.push(c),
        }
    }
    segments.push(current);
    Ok(segments)
}

/// How much of what follows an `@` in a path belongs to it.
fn lookup_len(text: &str, is_in_brackets: bool) -> Option<usize> {
    if let Some(inside) = text.strip_prefix('(') {
        return inside.find(['(', ')']).filter(|&end| inside[end..].starts_with(')')).map(|end| end + 2);
    }
    let ends = |&(at, c): &(usize, char)| {
        c == '.' || at > 0 && !text[..at].ends_with('\\') && (c == '[' || is_in_brackets && c == ']')
    };
    Some(text.char_indices().find(ends).map_or(text.len(), |(at, _)| at)).filter(|&len| len > 0)
}
