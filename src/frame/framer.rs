//! Reads one piece: steps through the brackets, keys and commas around the records, and has the parser read each value.

use std::ops::Range;

use super::envelope::FirstDocument;
use super::framing::{Framing, Place};
use super::reader::{Halt, Reader};
use crate::error::{Fault, FaultKind};
use crate::key_path::KeyPath;
use crate::tape::grammar::{self, Container, Next};
use crate::tape::{DecodedStrings, Reach, Successors, TapeRef, Value, expected, is_space, skip_space};

/// What the framer has just read.
#[derive(Clone, Copy, PartialEq, Eq)]
enum After {
    Opener,
    Comma,
    Value,
}

pub(crate) struct Framer<'a> {
    text: &'a [u8],
    framing: &'a Framing,
    pub place: Place,
    reader: Reader<'a>,
    /// Filled up to the end of the first document in the piece, if it is wanted.
    pub first: Option<FirstDocument>,
    /// The text ends where its input was cut short.
    pub is_cut: bool,
    /// How the current line clashes with the documents before it. That counts only if the line is sound, since a worker
    /// may not know of those documents, and a bad line leaves no trace for which it would read again.
    clash: Option<Fault>,
}

impl<'a> Framer<'a> {
    pub fn new(reader: Reader<'a>, framing: &'a Framing, place: Place) -> Self {
        Self { text: reader.text, framing, place, reader, first: None, is_cut: false, clash: None }
    }

    /// Reads the text up to `stop`, which is a boundary, or else the end of the input.
    pub fn read(&mut self, stop: usize, is_final: bool) -> Result<(), Halt> {
        self.reader.parser.by_lines = false;
        let read = match self.walk(0..stop, self.text.len(), is_final, true) {
            // A boundary is exact unless there is a fault before it, or in the token after it.
            Err(Halt::Damage(Fault { at, .. }))
                if !is_final && (at > skip_space(self.text, stop) || at == self.text.len()) =>
            {
                Err(Halt::Fatal(self.reader.parser.mismatch("record boundaries", stop)))
            }
            read => read,
        };
        self.reader.finish(read)
    }

    /// Reads `lines`, each of which must hold whole values.
    pub fn read_lines(&mut self, lines: Range<usize>) -> Result<(), Halt> {
        self.reader.parser.by_lines = true;
        let mut read = || {
            let (mut start, mut was_bad) = (lines.start, false);
            while start < lines.end {
                // Bad lines often come together, and each try at one is a walk for nothing.
                if !was_bad {
                    start = self.plain_lines(start..lines.end)?;
                }
                (start, was_bad) = self.line(start..lines.end)?;
            }
            Ok(())
        };
        let read = read();
        self.reader.finish(read)
    }

    /// Takes lines for as long as each is one sound object or row, and gives the start of the next.
    fn plain_lines(&mut self, Range { mut start, end: stop }: Range<usize>) -> Result<usize, Halt> {
        let takes_rows = *self.framing == Framing::None || self.place.seen.array_as_record;
        let mut gap = 1;
        while start < stop && matches!(self.framing, Framing::Default | Framing::None) {
            let (opening, len) = match self.text[start..stop] {
                [b'{', ..] => (*b"\r\n{ ", 3),
                [b'[', second @ (b'"' | b'0'..=b'9'), ..] if takes_rows => ([b'\r', b'\n', b'[', second], 4),
                _ => break,
            };
            self.reader.flush_if_due(start)?;
            let mut successors = Successors::new(&opening[2 - gap..len], gap, stop.min(self.reader.batch_end));
            successors.fill_lines = true;
            let end = match self.reader.parser.parse_fast(self.text, start..stop, successors, self.reader.tape)? {
                Reach::Ended(end) => end,
                Reach::Declined(walked) => {
                    self.place.seen.document |= walked.start > start;
                    return Ok(walked.start);
                }
            };
            self.place.seen.document = true;
            let rest = &self.text[end..stop];
            gap = 1 + usize::from(rest.starts_with(b"\r"));
            start = rest.iter().position(|&byte| byte == b'\n').map_or(stop, |len| end + len + 1);
        }
        Ok(start)
    }

    /// Reads the first of `lines` or sets it aside. Gives the start of the next, and whether it was set aside.
    fn line(&mut self, Range { start, end: stop }: Range<usize>) -> Result<(usize, bool), Halt> {
        self.reader.flush_if_due(start)?;
        let end = memchr::memchr(b'\n', &self.text[start..stop]).map_or(stop, |len| start + len);
        let line = start..end - usize::from(self.text[start..end].ends_with(b"\r"));
        let (mark, seen) = (self.reader.tape.mark(), self.place.seen);
        match (self.walk(line.clone(), line.end, true, false), self.clash.take()) {
            (Err(Halt::Damage(fault)), _) => {
                self.reader.tape.rewind(mark);
                self.place = Place { seen, ..Place::default() };
                self.first
                    .iter_mut()
                    .filter(|first| !first.has_ended)
                    .for_each(|first| *first = FirstDocument::default());
                if self.is_cut && end == self.text.len() {
                    return Err(Halt::Damage(Fault { record_start: start, ..fault }));
                }
                self.reader.consumer.set_aside(fault, line).map_err(Halt::Damage)?;
                Ok((end + 1, true))
            }
            (Ok(()), Some(clash)) => {
                self.reader.tape.rewind(mark);
                Err(Halt::Fatal(clash))
            }
            (read, _) => read.map(|()| (end + 1, false)),
        }
    }

    /// Takes the record at `at` and any that follow it in the same way, and gives the end of the last. `gap` is where
    /// the record before it ended.
    fn records(&mut self, gap: Option<usize>, at: usize, stop: usize, limit: usize) -> Result<usize, Halt> {
        self.reader.flush_if_due(at)?;
        let stop = if *self.framing == Framing::Single { 0 } else { stop.min(self.reader.batch_end) };
        let is_top = self.place.open.is_empty();
        // What follows the bracket of a top-level array tells a row from framing.
        let telling = match self.text[at..limit] {
            [b'[', second, ..] if is_top && *self.framing != Framing::None => (!is_space(second)).then_some(2),
            [b'[' | b'{' | b'"' | b'0'..=b'9', _, ..] => Some(1),
            _ => None,
        };
        let successors = match (gap, telling) {
            (Some(gap), Some(len)) => Successors::new(&self.text[gap..at + len], at - gap, stop),
            _ => Successors::new(if is_top { b"\n{" } else { b",{" }, 1, stop),
        };
        Ok(self.reader.parser.parse(self.text, at..limit, successors, self.reader.tape)?)
    }

    /// Reads what starts in `range`, and looks no further than `limit`. Records are batched unless they may be taken
    /// back.
    fn walk(&mut self, range: Range<usize>, limit: usize, is_final: bool, batches: bool) -> Result<(), Halt> {
        let text = &self.text[..limit];
        let (mut end, mut after, mut gap) = (range.start, After::Comma, None);
        loop {
            let container = self.place.open.last().copied();
            if let Some(container) = container.filter(|_| after != After::Comma) {
                let next =
                    if after == After::Opener { Ok(container.first(text, end)) } else { container.next(text, end) };
                match next.map_err(|unexpected| unexpected.into_fault(text))? {
                    Next::Closer(at) => {
                        self.close(at)?;
                        (end, after, gap) = (at + 1, After::Value, None);
                        continue;
                    }
                    Next::Item(at) if after == After::Value => (end, after) = (at, After::Comma),
                    Next::Item(_) => {}
                }
            }
            let at = skip_space(text, end);
            if at >= range.end && (container.is_none() || after == After::Comma && !is_final) {
                let overran = || Halt::Fatal(self.reader.parser.mismatch("record boundaries", range.end));
                return if end <= range.end { Ok(()) } else { Err(overran()) };
            }
            if container.is_none() {
                self.start_document(text, at, !batches)?;
            }
            let depth = self.place.open.len();
            let is_record = if depth == 0 {
                self.framing.cut_depth(Some(&text[at..])) == 0
            } else {
                self.place.on_path == depth && container == Some(Container::List)
            };
            if is_record {
                end = match batches {
                    true => self.records(gap, at, range.end, limit)?,
                    false => self.reader.parser.parse(self.text, at..limit, Successors::NONE, self.reader.tape)?,
                };
                (after, gap) = (After::Value, Some(end));
                // An input that is cut off just after a number may have lost some of its digits.
                if end == limit
                    && (depth > 0 || self.is_cut && end == self.text.len())
                    && text[end - 1].is_ascii_digit()
                {
                    let record_start = self.reader.tape.records.last().map_or(at, |record| record.start as usize);
                    self.reader.tape.drop_last_record();
                    return Err(Fault { record_start, ..expected("`,` or `]`", text, end) }.into());
                }
            } else {
                ((end, after), gap) = (self.framing_item(text, at)?, None);
            }
        }
    }

    #[inline]
    fn start_document(&mut self, text: &[u8], at: usize, is_in_line: bool) -> Result<(), Halt> {
        let seen = &mut self.place.seen;
        if std::mem::replace(&mut seen.document, true) && *self.framing == Framing::Single {
            let clash = expected("the end of the input after one JSON text", text, at);
            if !is_in_line {
                return Err(Halt::Fatal(clash));
            }
            self.clash.get_or_insert(clash);
        }
        if text.get(at) == Some(&b'[') && *self.framing == Framing::Default && skip_space(text, at + 1) < text.len() {
            let holds_records = self.framing.cut_depth(Some(&text[at..])) > 0;
            *(if holds_records { &mut seen.array_of_records } else { &mut seen.array_as_record }) = true;
            if seen.is_ambiguous() && is_in_line {
                self.clash.get_or_insert_with(|| ambiguous(at));
            } else if seen.is_ambiguous() {
                // An array that is not even JSON says nothing about its sort.
                self.value(text, at, |_| ())
                    .err()
                    .filter(|fault| fault.kind == FaultKind::Syntax && !holds_records)
                    .map_or(Ok(()), Err)?;
                return Err(Halt::Fatal(ambiguous(at)));
            }
        }
        Ok(())
    }

    /// Reads a document, member or element that is not a record, as far as the bracket that opens it if it is framing.
    fn framing_item(&mut self, text: &[u8], mut at: usize) -> Result<(usize, After), Halt> {
        let (depth, keys) = (self.place.open.len(), self.framing.keys());
        let is_undecided = *self.framing == Framing::Undecided;
        let is_kept = self.first.as_ref().is_some_and(|first| !first.has_ended);
        let (mut is_on_path, mut key) = (depth == 0 && !is_undecided, None);
        if self.place.open.last() == Some(&Container::Object) {
            at = grammar::key_start(text, at).map_err(|unexpected| unexpected.into_fault(text))?;
            let wanted = keys.get(depth - 1).filter(|_| self.place.on_path == depth);
            let (end, ()) = self.value(text, at, |name| {
                is_on_path = wanted.is_some_and(|wanted| name.as_str() == Some(wanted));
                key = is_kept.then(|| (format!("{name}:"), name.as_str().unwrap_or_default().to_owned()));
            })?;
            at = grammar::value_start(text, end).map_err(|unexpected| unexpected.into_fault(text))?;
        }
        let opener = text.get(at).copied().filter(|byte| b"{[".contains(byte) && depth < self.framing.cut_depth(None));
        let (end, json) = match opener {
            Some(opener) => (at + 1, is_kept.then(|| char::from(opener).to_string())),
            None => self.value(text, at, |value| (is_kept && !is_undecided).then(|| value.to_string()))?,
        };
        let holds_records = is_on_path && depth == keys.len();
        if is_on_path && opener != Some(if holds_records { b'[' } else { b'{' }) {
            return Err(self.no_array(at).into());
        }
        if let Some(first) = self.first.as_mut().filter(|_| is_kept) {
            if !is_undecided && !holds_records {
                first.push((key.map(|key| key.0).unwrap_or_default() + &json.unwrap_or_default()).as_bytes());
            } else if is_undecided && opener == Some(b'[') && (depth == 0 || key.is_some()) {
                first.note_array(KeyPath::new(key.map(|key| key.1)));
            }
            first.has_ended = depth == 0 && opener.is_none();
        }
        let Some(opener) = opener else { return Ok((end, After::Value)) };
        self.place.open.extend(Container::opened_by(opener));
        self.place.on_path += usize::from(is_on_path);
        self.place.has_records |= holds_records;
        Ok((end, After::Opener))
    }

    fn close(&mut self, at: usize) -> Result<(), Halt> {
        let depth = self.place.open.len();
        let is_undecided = *self.framing == Framing::Undecided;
        let held_records = self.place.on_path == depth && self.place.open.last() == Some(&Container::List);
        if depth == 1 && !is_undecided && !std::mem::take(&mut self.place.has_records) {
            return Err(self.no_array(at).into());
        }
        if let Some(first) = self.first.as_mut().filter(|first| !first.has_ended) {
            if !is_undecided && !held_records {
                first.push(&self.text[at..=at]);
            }
            first.has_ended = depth == 1;
        }
        self.place.open.pop();
        self.place.on_path = self.place.on_path.min(depth - 1);
        Ok(())
    }

    /// Parses a value that is not a record, shows it to `look`, and gives its end.
    fn value<T>(&mut self, text: &[u8], at: usize, look: impl FnOnce(Value<'_>) -> T) -> Result<(usize, T), Fault> {
        let mark = self.reader.tape.mark();
        let end = self.reader.parser.parse(self.text, at..text.len(), Successors::NONE, self.reader.tape)?;
        let strings = DecodedStrings::from_entry(mark.entries);
        let value = strings.values(TapeRef { text, buffer: self.reader.tape }).next();
        let seen = look(value.expect("a record has just been parsed"));
        self.reader.tape.rewind(mark);
        Ok((end, seen))
    }

    fn no_array(&self, at: usize) -> Fault {
        let path = KeyPath::new(self.framing.keys());
        Fault::unfit(at, format!("this document has no array of records at `{path}` (--records says where they are)"))
    }
}

fn ambiguous(at: usize) -> Fault {
    let cause = "this input has both arrays that are rows and arrays of objects, whose elements would be the records \
                 (--records none takes every array as one record)";
    Fault::unfit(at, cause)
}
