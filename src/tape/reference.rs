//! The reference for stage two and for decoding: a byte at a time, in safe code, with no prediction. It is the definition of right, and
//! the only code that words a syntax error.

use super::buffer::{Record, TapeBuffer};
use super::entry::{Entry, Tag};
use super::number::{MAX_LEN, Number};
use super::paths::{PathId, ROOT};
use super::rules::Rules;
use crate::error::{Fault, FaultKind};
use crate::option_names::{ALLOW_NAN, REPLACE_INVALID};

/// A record that was parsed.
pub(super) struct Parsed {
    pub end: usize,
    /// How many times U+FFFD was written for something invalid.
    pub replaced: u64,
}

/// Appends the value that starts at `start` to the tape. After a fault the tape holds the entries that came before it.
pub(super) fn parse(text: &[u8], start: usize, rules: &Rules, tape: &mut TapeBuffer) -> Result<Parsed, Fault> {
    let (first, mut reference) = (tape.entries.len(), Reference::new(text, start, rules));
    reference.record(tape).map_err(|fault| match fault.at.saturating_sub(start) > rules.max_record_size {
        true => rules.too_large(start),
        false => Fault { record_start: start, ..fault },
    })?;
    let Reference { at: end, replaced, .. } = reference;
    tape.records.push(Record::new(first..tape.entries.len(), start..end));
    Ok(Parsed { end, replaced })
}

/// The fault of finding something other than `wanted` at `at`.
pub(crate) fn expected(wanted: &str, text: &[u8], at: usize) -> Fault {
    let rest = &text[at.min(text.len())..];
    let found = match String::from_utf8_lossy(&rest[..rest.len().min(4)]).chars().next() {
        None => "no more text".to_owned(),
        Some('\0') => "a NUL byte (UTF-16 needs a byte-order mark)".to_owned(),
        Some('\u{FEFF}') => "a byte-order mark, which may only start an input".to_owned(),
        Some('/') => "`/` (JSON has no comments)".to_owned(),
        Some('\'') => "`'` (JSON strings take double quotes)".to_owned(),
        Some('`') => "a backtick (is this a Markdown fence?)".to_owned(),
        Some(closer @ (']' | '}'))
            if matches!((closer, wanted), (']', "a value") | ('}', "a key in double quotes")) =>
        {
            format!("`{closer}` (a comma too many?)")
        }
        Some('\u{FFFD}') => format!("the byte 0x{:02X}", rest[0]),
        Some(other) if other.is_ascii_graphic() => format!("`{other}`"),
        Some(other) => format!("U+{:04X}", u32::from(other)),
    };
    Fault::new(FaultKind::Syntax, at, format!("expected {wanted}, found {found}"))
}

struct Reference<'a> {
    text: &'a [u8],
    start: usize,
    at: usize,
    rules: &'a Rules,
    /// Of the last string.
    content: Vec<u8>,
    replaced: u64,
}

impl<'a> Reference<'a> {
    fn new(text: &'a [u8], start: usize, rules: &'a Rules) -> Self {
        Self { text, start, at: start, rules, content: Vec::with_capacity(64), replaced: 0 }
    }

    fn record(&mut self, tape: &mut TapeBuffer) -> Result<(), Fault> {
        // The path and the closing bracket of each open container.
        let mut open: Vec<(PathId, u8)> = Vec::new();
        let (mut path, mut kept) = (ROOT, 0);
        loop {
            self.skip_space();
            let start = self.at;
            let leaf = if let Some(opener @ (b'{' | b'[')) = self.peek() {
                if open.len() >= self.rules.max_depth {
                    return Err(self.rules.too_deep(start));
                }
                self.at += 1;
                self.check_size()?;
                self.skip_space();
                let (closer, tag) = if opener == b'{' { (b'}', Tag::EmptyObject) } else { (b']', Tag::EmptyList) };
                if !self.take(closer) {
                    open.push((path, closer));
                    path = self.item(path, closer, tape)?;
                    continue;
                }
                Entry::new(tag, kept, path, start..self.at)
            } else {
                self.scalar(kept, path, tape)?
            };
            tape.entries.push(leaf);
            loop {
                self.check_size()?;
                let Some(&(container, closer)) = open.last() else { return Ok(()) };
                self.skip_space();
                if self.take(b',') {
                    (kept, path) = (open.len(), self.item(container, closer, tape)?);
                    break;
                } else if !self.take(closer) {
                    return Err(expected(&format!("`,` or `{}`", char::from(closer)), self.text, self.at));
                }
                open.pop();
            }
        }
    }

    fn scalar(&mut self, kept: usize, path: PathId, tape: &mut TapeBuffer) -> Result<Entry, Fault> {
        let (start, replaced) = (self.at, self.replaced);
        if self.peek() != Some(b'"') {
            return Ok(Entry::new(self.word()?, kept, path, start..self.at));
        }
        self.string()?;
        let text = start + 1..self.at - 1;
        if self.replaced == replaced {
            return Ok(Entry::new(
                if self.content.len() < text.len() { Tag::Escaped } else { Tag::String },
                kept,
                path,
                text,
            ));
        }
        let made = tape.made_string(kept, path, &self.content);
        if tape.side.len() > Rules::LARGEST_RECORD { Err(self.rules.too_large(self.start)) } else { Ok(made) }
    }

    /// Goes to the value of a member or an element, and gives its path.
    fn item(&mut self, container: PathId, closer: u8, tape: &mut TapeBuffer) -> Result<PathId, Fault> {
        if closer == b']' {
            return Ok(tape.paths.element(container));
        }
        self.skip_space();
        if self.peek() != Some(b'"') {
            return Err(expected("a key in double quotes", self.text, self.at));
        }
        let (start, replaced) = (self.at, self.replaced);
        self.string()?;
        let name = String::from_utf8_lossy(&self.content);
        let path = if self.replaced > replaced {
            tape.paths.member(container, &name)
        } else {
            tape.paths.spelled_member(container, &self.text[start + 1..self.at - 1], &name)
        };
        self.skip_space();
        if self.take(b':') { Ok(path) } else { Err(expected("`:`", self.text, self.at)) }
    }

    /// Reads a string, and decodes it into `content`.
    fn string(&mut self) -> Result<(), Fault> {
        self.content.clear();
        self.at += 1;
        loop {
            self.check_size()?;
            let start = self.at;
            let character = match self.peek() {
                None => return Err(expected("the `\"` that ends the string", self.text, start)),
                Some(b'\n' | b'\r') => {
                    return Err(syntax(start, "the string is not closed before the end of the line"));
                }
                Some(byte @ ..0x20) => {
                    return Err(syntax(start, format!("a control character in a string; write it as \\u{byte:04x}")));
                }
                Some(b'"') => {
                    self.at += 1;
                    return Ok(());
                }
                Some(b'\\') => self.escape()?,
                Some(..0x80) => {
                    let is_plain = |byte: &&u8| matches!(byte, 0x20..0x80) && !matches!(byte, b'"' | b'\\');
                    self.at += self.text[start..].iter().take(4096).take_while(is_plain).count();
                    self.content.extend_from_slice(&self.text[start..self.at]);
                    continue;
                }
                Some(_) => self.multibyte()?,
            };
            self.content.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        }
    }

    fn multibyte(&mut self) -> Result<char, Fault> {
        let start = self.at;
        let piece = self.text[start..self.text.len().min(start + 4)].utf8_chunks().next();
        if let Some(character) = piece.as_ref().and_then(|piece| piece.valid().chars().next()) {
            self.at += character.len_utf8();
            return Ok(character);
        }
        self.at += piece.map_or(1, |piece| piece.invalid().len());
        self.replacement(start, "invalid UTF-8")
    }

    fn escape(&mut self) -> Result<char, Fault> {
        let start = self.at;
        self.at += 2;
        Ok(match self.text.get(start + 1) {
            Some(b'"') => '"',
            Some(b'\\') => '\\',
            Some(b'/') => '/',
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{C}',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            Some(b'u') => {
                let first = self.code_unit(start).ok_or_else(|| syntax(start, "`\\u` takes four hex digits"))?;
                let units = [Some(first), self.code_unit(start + 6)].into_iter().flatten();
                if let Some(Ok(character)) = char::decode_utf16(units).next() {
                    self.at = start + 6 * character.len_utf16();
                    character
                } else {
                    self.at = start + 6;
                    self.replacement(start, "half of a surrogate pair")?
                }
            }
            _ => return Err(expected("one of `\"\\/bfnrtu` after a backslash", self.text, start + 1)),
        })
    }

    /// The value of a `\uXXXX` at `at`.
    fn code_unit(&self, at: usize) -> Option<u16> {
        let digits = self.text.get(at..at + 6)?.strip_prefix(b"\\u")?;
        digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
    }

    fn replacement(&mut self, at: usize, what: &str) -> Result<char, Fault> {
        if !self.rules.replace_invalid {
            return Err(syntax(at, format!("{what} ({REPLACE_INVALID} writes U+FFFD in its place)")));
        }
        self.replaced += 1;
        Ok(char::REPLACEMENT_CHARACTER)
    }

    /// Reads a number or a literal, with all the letters and digits that touch it.
    fn word(&mut self) -> Result<Tag, Fault> {
        let start = self.at;
        while self.at - start <= MAX_LEN
            && self.peek().is_some_and(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
        {
            self.at += 1;
        }
        let word = &*String::from_utf8_lossy(&self.text[start..self.at]);
        let shown = &word[..word.len().min(24)];
        match word {
            "" => Err(expected("a value", self.text, start)),
            "null" => Ok(Tag::Null),
            "true" => Ok(Tag::True),
            "false" => Ok(Tag::False),
            "NaN" | "Infinity" | "-Infinity" if self.rules.allow_nan => Ok(Tag::Scientific),
            "NaN" | "Infinity" | "-Infinity" => {
                Err(syntax(start, format!("`{word}` is not JSON ({ALLOW_NAN} accepts it)")))
            }
            _ if word.starts_with(char::is_alphabetic) => {
                Err(syntax(start, format!("expected a value, found `{shown}`")))
            }
            _ if word.len() > MAX_LEN => {
                Err(Fault::new(FaultKind::Limit, start, format!("a number of more than {MAX_LEN} characters")))
            }
            _ => number_tag(word).ok_or_else(|| syntax(start, format!("`{shown}` is not a JSON number"))),
        }
    }

    fn check_size(&self) -> Result<(), Fault> {
        if self.at - self.start > self.rules.max_record_size { Err(self.rules.too_large(self.start)) } else { Ok(()) }
    }

    fn peek(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    fn take(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn skip_space(&mut self) {
        while matches!(self.peek(), Some(b' ' | b'\t' | b'\n' | b'\r')) {
            self.at += 1;
        }
    }
}

fn syntax(at: usize, cause: impl Into<std::borrow::Cow<'static, str>>) -> Fault {
    Fault::new(FaultKind::Syntax, at, cause)
}

/// The digits before the point, those after it, and the exponent.
fn split_number(word: &str) -> (&str, Option<&str>, Option<&str>) {
    let unsigned = word.strip_prefix('-').unwrap_or(word);
    let mut pieces = unsigned.splitn(2, ['e', 'E']);
    let mut digits = pieces.next().unwrap_or_default().splitn(2, '.');
    (digits.next().unwrap_or_default(), digits.next(), pieces.next())
}

fn number_tag(word: &str) -> Option<Tag> {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let (whole, fraction, exponent) = split_number(word);
    let is_valid = is_digits(whole)
        && (whole == "0" || !whole.starts_with('0'))
        && fraction.is_none_or(is_digits)
        && exponent.is_none_or(|exponent| is_digits(exponent.strip_prefix(['+', '-']).unwrap_or(exponent)));
    is_valid.then_some(match (fraction, exponent) {
        (None, None) => Tag::Integer,
        (_, None) => Tag::Fraction,
        _ => Tag::Scientific,
    })
}

/// The value of a number that has been parsed.
pub(super) fn number(word: &str) -> Number {
    let significant = |word: &str| {
        let (whole, fraction, _) = split_number(word);
        [whole, fraction.unwrap_or_default()].concat().trim_matches('0').to_owned()
    };
    let (double, digits) = (word.parse().unwrap_or(f64::NAN), significant(word));
    match (number_tag(word), split_number(word).1) {
        (None, _) => Number::Float(double),
        (Some(Tag::Integer), _) if word != "-0" => word.parse().map_or(Number::BigInt, Number::Int),
        _ if digits.is_empty() => Number::Float(double),
        _ if digits.len() > 17 || !double.is_normal() => Number::Decimal,
        (Some(Tag::Fraction), Some(fraction))
            if fraction.trim_end_matches('0').len() <= 9
                && significant(zmij::Buffer::new().format(double)) != digits =>
        {
            Number::Decimal
        }
        _ => Number::Float(double),
    }
}

/// The content of the string whose opening quote is at `start`.
pub(super) fn string(text: &[u8], start: usize, rules: &Rules) -> Option<Vec<u8>> {
    let mut reference = Reference::new(text, start, rules);
    reference.string().ok().map(|()| reference.content)
}
