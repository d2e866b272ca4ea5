//! Reads one piece: steps through the brackets, keys and commas around the records, and has the parser read each value.

mod around;

use std::ops::Range;

use super::envelope::FirstDocument;
use super::framing::{Framing, Nesting};
use super::members::Members;
use super::place::Place;
use super::reader::{Halt, Reader};
use super::separators;
use crate::error::{Fault, FaultKind};
use crate::option_names::RECORDS_NONE;
use crate::tape::grammar::Next;
use crate::tape::{Reach, Successors, expected, is_space, skip_space};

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
    nesting: &'a Nesting,
    /// Set if the records are an object's members.
    members: Option<Members<'a>>,
    pub place: Place,
    pub reader: Reader<'a>,
    /// Filled up to the end of the first document in the piece, if it is wanted.
    pub first: Option<FirstDocument>,
    /// The text ends where its input was cut short.
    pub is_cut: bool,
    /// Why the current line may not follow the documents before it, such as a second text under `--single`. It is
    /// raised only if the line is valid JSON, so that a bad line is set aside whatever the worker knows of earlier ones.
    clash: Option<Fault>,
}

impl<'a> Framer<'a> {
    pub fn new(reader: Reader<'a>, framing: &'a Framing, place: Place) -> Self {
        let (text, nesting) = (reader.text, framing.nesting());
        let members = nesting.key_name.as_deref().map(Members::new);
        Self { text, framing, nesting, members, place, reader, first: None, is_cut: false, clash: None }
    }

    /// Reads the text up to `stop`, which is a boundary, or else the end of the input.
    pub fn read(&mut self, stop: usize, is_final: bool) -> Result<(), Halt> {
        self.reader.parser.by_lines = false;
        let read = match self.walk(0..stop, self.text.len(), is_final, true) {
            // Text beyond the token after a true boundary is never read, so a fault there means that stage one was wrong.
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
            let (mut start, mut is_plain) = (lines.start, true);
            while start < lines.end {
                // The quick way parses a line before it finds that it is not plain, and such lines come in runs.
                if is_plain {
                    start = self.plain_lines(start..lines.end)?;
                }
                (start, is_plain) = self.line(start..lines.end)?;
            }
            Ok(())
        };
        let read = read();
        self.reader.finish(read)
    }

    /// The quick way: takes lines for as long as each is one valid object or array, and gives the start of the next.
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

    /// Reads the first of `lines` or sets it aside. Gives the start of the next, and whether this one was plain:
    /// sound, and without a comma at its end.
    fn line(&mut self, Range { start, end: stop }: Range<usize>) -> Result<(usize, bool), Halt> {
        self.reader.flush_if_due(start)?;
        let end = memchr::memchr(b'\n', &self.text[start..stop]).map_or(stop, |len| start + len);
        let line = start..end - usize::from(self.text[start..end].ends_with(b"\r"));
        let (mark, findings, seen) = (self.reader.tape.mark(), self.reader.parents.findings.len(), self.place.seen);
        match (self.walk(line.clone(), line.end, true, false), self.clash.take()) {
            (Err(Halt::Damage(fault)), _) => {
                self.reader.tape.rewind(mark);
                self.reader.parents.findings.truncate(findings);
                self.place = Place { seen, ..Place::default() };
                self.first
                    .iter_mut()
                    .filter(|first| !first.has_ended)
                    .for_each(|first| *first = FirstDocument::default());
                if self.is_cut && end == self.text.len() {
                    return Err(Halt::Damage(Fault { record_start: start, ..fault }));
                }
                self.reader.consumer.set_aside(fault, line).map_err(Halt::Damage)?;
                Ok((end + 1, false))
            }
            (Ok(()), Some(clash)) => {
                self.reader.tape.rewind(mark);
                Err(Halt::Fatal(clash))
            }
            (read, _) => read.map(|()| (end + 1, !self.text[line].ends_with(b","))),
        }
    }

    /// Takes the record at `at` and any that follow it in the same way, and gives the end of the last. `gap` is where
    /// the record before it ended.
    fn records(&mut self, gap: Option<usize>, at: usize, stop: usize, limit: usize) -> Result<usize, Halt> {
        self.reader.flush_if_due(at)?;
        let stop = match self.reader.batch_end {
            _ if *self.framing == Framing::Single => 0,
            batch_end if at < batch_end => stop.min(batch_end),
            _ => stop,
        };
        let is_top = self.place.open.is_empty();
        // The parser goes on by itself while records start alike. An array at the top level is a record or holds records
        // depending on its second byte, so that must be alike too.
        let alike = match self.text[at..limit] {
            [b'[', second, ..] if is_top && *self.framing != Framing::None => (!is_space(second)).then_some(2),
            [b'[' | b'{' | b'"' | b'0'..=b'9', _, ..] => Some(1),
            _ => None,
        };
        let successors = match (gap, alike) {
            (Some(gap), Some(len)) => Successors::new(&self.text[gap..at + len], at - gap, stop),
            _ => Successors::new(if is_top { b"\n{" } else { b",{" }, 1, stop),
        };
        Ok(self.reader.parser.parse(self.text, at..limit, successors, self.reader.tape)?)
    }

    /// Reads what starts in `range`, and looks no further than `limit`. Unless `batches` is set, the records stay on the
    /// tape, so that a bad line can be taken back.
    fn walk(&mut self, range: Range<usize>, limit: usize, is_final: bool, batches: bool) -> Result<(), Halt> {
        let text = &self.text[..limit];
        let (mut end, mut after, mut gap) = (range.start, After::Comma, None);
        loop {
            let container = self.place.open.last().map(|level| level.container);
            if let Some(container) = container.filter(|_| after != After::Comma) {
                let next =
                    if after == After::Opener { Ok(container.first(text, end)) } else { container.next(text, end) };
                match next.map_err(|unexpected| unexpected.into_fault(text))? {
                    Next::Closer(at) => {
                        self.close(at, after == After::Opener)?;
                        (end, after, gap) = (at + 1, After::Value, None);
                        continue;
                    }
                    Next::Item(at) if after == After::Value => (end, after) = (at, After::Comma),
                    Next::Item(_) => {}
                }
            }
            let at = match container.is_none() && *self.framing != Framing::Single {
                true => separators::skip(text, end, after == After::Value),
                false => skip_space(text, end),
            };
            if at >= range.end && (container.is_none() || after == After::Comma && !is_final) {
                let overran = || Halt::Fatal(self.reader.parser.mismatch("record boundaries", range.end));
                return if end <= range.end { Ok(()) } else { Err(overran()) };
            }
            if container.is_none() {
                self.start_document(text, at, !batches)?;
            }
            let depth = self.place.open.len();
            let is_record = if depth == 0 {
                self.framing.depth(Some(&text[at..])) == 0
            } else {
                self.framing.is_in_holder(&self.place)
            };
            if is_record {
                end = match &mut self.members {
                    Some(members) => members.read(&mut self.reader, text, at, range.end, batches)?,
                    None if batches => self.records(gap, at, range.end, limit)?,
                    None => self.reader.parser.parse(self.text, at..limit, Successors::NONE, self.reader.tape)?,
                };
                (after, gap) = (After::Value, Some(end));
                // An input that is cut off just after a number may have lost some of its digits.
                if end == limit
                    && (depth > 0 || self.is_cut && end == self.text.len())
                    && text[end - 1].is_ascii_digit()
                {
                    let record_start = self.reader.tape.records.last().map_or(at, |record| record.start as usize);
                    self.reader.tape.drop_last_record();
                    let wanted = if self.members.is_some() { "`,` or `}`" } else { "`,` or `]`" };
                    return Err(Fault { record_start, ..expected(wanted, text, end) }.into());
                }
            } else {
                ((end, after), gap) = (self.other_item(text, at)?, None);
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
            let holds_records = self.framing.depth(Some(&text[at..])) > 0;
            *(if holds_records { &mut seen.array_of_records } else { &mut seen.array_as_record }) = true;
            if seen.is_ambiguous() && is_in_line {
                self.clash.get_or_insert_with(|| ambiguous(at));
            } else if seen.is_ambiguous() {
                // If the array is not valid JSON, that is the error to report.
                self.value(text, at, |_| ())
                    .err()
                    .filter(|fault| fault.kind == FaultKind::Syntax && !holds_records)
                    .map_or(Ok(()), Err)?;
                return Err(Halt::Fatal(ambiguous(at)));
            }
        }
        Ok(())
    }
}

fn ambiguous(at: usize) -> Fault {
    let cause = format!(
        "this input has both arrays that are rows and arrays of objects, whose elements would be the records \
         ({RECORDS_NONE} takes every array as one record)"
    );
    Fault::unfit(at, cause)
}
