//! The reference for stage two: a byte at a time, in safe code, with no prediction. It is the definition of right, and
//! the only code that words a syntax error.

use super::buffer::{Entry, Record, Tag, TapeBuffer, flag};
use super::number::MAX_LEN;
use super::path_id::{PathId, ROOT};
use super::rules::Rules;
use crate::error::{Fault, FaultKind};

/// A record that was parsed.
pub(super) struct Parsed {
    pub end: usize,
    /// How many times U+FFFD was written for something invalid.
    pub replaced: u64,
}

/// Appends the value that starts at `start` to the tape. After a fault the tape holds the entries that came before it.
pub(super) fn parse(text: &[u8], start: usize, rules: &Rules, tape: &mut TapeBuffer) -> Result<Parsed, Fault> {
    let entry = tape.entries.len() as u32;
    let mut reference = Reference { text, start, at: start, rules, tape, replaced: 0 };
    reference.record().map_err(|fault| match fault.at.saturating_sub(start) > rules.max_record_size {
        true => rules.too_large(start),
        false => Fault { record_start: start, ..fault },
    })?;
    let Reference { at: end, replaced, .. } = reference;
    tape.records.push(Record { entry, start: start as u32, end: end as u32 });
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
    tape: &'a mut TapeBuffer,
    replaced: u64,
}

impl Reference<'_> {
    fn record(&mut self) -> Result<(), Fault> {
        let mut open: Vec<usize> = Vec::new();
        let mut path = ROOT;
        loop {
            let mut is_first = self.value(path, &mut open)?;
            loop {
                self.check_size()?;
                let Some(&index) = open.last() else { return Ok(()) };
                let container = self.tape.entries[index];
                let (closer, wanted) =
                    if container.tag == Tag::Object { (b'}', "`,` or `}`") } else { (b']', "`,` or `]`") };
                self.skip_space();
                if self.take(closer) {
                    self.tape.entries[index].len = self.at as u32 - container.start;
                    self.tape.close(index);
                    open.pop();
                    is_first = false;
                    continue;
                }
                if !is_first && !self.take(b',') {
                    return Err(expected(wanted, self.text, self.at));
                }
                path = if container.tag == Tag::Object {
                    self.key(container.path)?
                } else {
                    self.tape.paths.element(container.path)
                };
                break;
            }
        }
    }

    /// Reads a scalar, or opens a container and says so.
    fn value(&mut self, path: PathId, open: &mut Vec<usize>) -> Result<bool, Fault> {
        self.skip_space();
        let start = self.at;
        let entry = match self.peek() {
            Some(opener @ (b'{' | b'[')) => {
                if open.len() >= self.rules.max_depth {
                    return Err(self.rules.too_deep(start));
                }
                self.at += 1;
                open.push(self.tape.entries.len());
                Entry::new(if opener == b'{' { Tag::Object } else { Tag::List }, path, start, 0, 0)
            }
            Some(b'"') => {
                let (side, replaced) = (self.tape.side.len(), self.replaced);
                self.string()?;
                let (len, decoded) = (self.at - start - 2, self.tape.side.len() - side);
                let escaped = Entry::new(Tag::Escaped, path, start + 1, len, side as u64 | (decoded as u64) << 32);
                if self.replaced > replaced {
                    Entry { flags: flag::MADE, ..escaped }
                } else if decoded < len {
                    escaped
                } else {
                    self.tape.side.truncate(side);
                    Entry::new(Tag::String, path, start + 1, len, 0)
                }
            }
            _ => {
                let (tag, value) = self.word()?;
                Entry::new(tag, path, start, self.at - start, value)
            }
        };
        self.tape.entries.push(entry);
        Ok(entry.is_container())
    }

    fn key(&mut self, object: PathId) -> Result<PathId, Fault> {
        self.skip_space();
        if self.peek() != Some(b'"') {
            return Err(expected("a key in double quotes", self.text, self.at));
        }
        let (start, side, replaced) = (self.at, self.tape.side.len(), self.replaced);
        self.string()?;
        let name = String::from_utf8_lossy(&self.tape.side[side..]);
        let path = if self.replaced > replaced {
            self.tape.paths.member(object, &name)
        } else {
            self.tape.paths.spelled_member(object, &self.text[start + 1..self.at - 1], &name)
        };
        self.tape.side.truncate(side);
        self.skip_space();
        if self.take(b':') { Ok(path) } else { Err(expected("`:`", self.text, self.at)) }
    }

    /// Reads a string, and appends its content to the side buffer.
    fn string(&mut self) -> Result<(), Fault> {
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
                Some(byte @ ..0x80) => {
                    self.at += 1;
                    self.tape.side.push(byte);
                    continue;
                }
                Some(_) => self.multibyte()?,
            };
            self.tape.side.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            if self.tape.side.len() > Rules::LARGEST_RECORD {
                return Err(self.rules.too_large(self.start));
            }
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
            return Err(syntax(at, format!("{what} (--replace-invalid writes U+FFFD in its place)")));
        }
        self.replaced += 1;
        Ok(char::REPLACEMENT_CHARACTER)
    }

    /// Reads a number or a literal, with all the letters and digits that touch it.
    fn word(&mut self) -> Result<(Tag, u64), Fault> {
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
            "null" => Ok((Tag::Null, 0)),
            "true" => Ok((Tag::True, 0)),
            "false" => Ok((Tag::False, 0)),
            "NaN" | "Infinity" | "-Infinity" => match word.parse::<f64>() {
                Ok(double) if self.rules.allow_nan => Ok((Tag::Float, double.to_bits())),
                _ => Err(syntax(start, format!("`{word}` is not JSON (--allow-nan accepts it)"))),
            },
            _ if word.starts_with(char::is_alphabetic) => {
                Err(syntax(start, format!("expected a value, found `{shown}`")))
            }
            _ if word.len() > MAX_LEN => {
                Err(Fault::new(FaultKind::Limit, start, format!("a number of more than {MAX_LEN} characters")))
            }
            _ => number(word).ok_or_else(|| syntax(start, format!("`{shown}` is not a JSON number"))),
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

fn number(word: &str) -> Option<(Tag, u64)> {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = word.strip_prefix('-').unwrap_or(word);
    let (significand, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = significand.split_once('.').unwrap_or((significand, "0"));
    let is_valid = is_digits(whole)
        && (whole == "0" || !whole.starts_with('0'))
        && is_digits(fraction)
        && is_digits(exponent.strip_prefix(['+', '-']).unwrap_or(exponent));
    if !is_valid {
        return None;
    }
    if whole == unsigned && word != "-0" {
        return Some(word.parse::<i64>().map_or((Tag::BigInt, 0), |int| (Tag::Int, int as u64)));
    }
    let significant = significand.trim_matches(['0', '.']).bytes().filter(u8::is_ascii_digit).count();
    let double: f64 = word.parse().ok()?;
    let is_double = significant == 0 || significant <= 17 && double.is_normal();
    Some(if is_double { (Tag::Float, double.to_bits()) } else { (Tag::Decimal, 0) })
}
