//! Merges what workers found, a piece at a time and in input order: gives faults their line and column, counts records
//! and rejects, and knows where the next window starts.

use super::batches::Outcome;
use super::rejects::Rejects;
use super::{Options, Reject, Report, other_format};
use crate::error::{Error, Fault, FaultKind, Position, Result, printable};
use crate::format::ion::{Chunk, Locator};
use crate::frame::{Ending, FirstDocument, Framing, Halt, Input, NearestPaths, ParentSearch, Piece, Place};
use crate::option_names::{MAX_ERRORS, MEMBERS, NDJSON_YES, RECOVER};
use crate::tally::Tally;
use crate::tape::expected;

pub(super) struct MergeState<'a> {
    options: &'a Options,
    framing: &'a Framing,
    /// A job may read its input several times, and gives the caller each reject only in the last pass.
    is_last_pass: bool,
    current: Current,
    set_aside: u64,
    first_reject: Option<String>,
    /// What the run fails with if it finds no sound record.
    first_damage: Option<Error>,
    pub report: Report,
    pub warnings: Tally,
    pub first: FirstDocument,
    pub parent_search: Option<ParentSearch<'a>>,
    pub nearest: NearestPaths<'a>,
    /// For progress: the bytes that are done of inputs that are in memory or mapped.
    pub resident_bytes: u64,
}

/// The input that is being read.
struct Current {
    ordinal: u64,
    place: Place,
    /// How far its lines have been counted.
    counted: Position,
    records: u64,
    better_framing: Option<String>,
    /// Once it has been cut off: the offset in its body up to which the dropped bytes have been counted.
    dropped_to: Option<u64>,
}

impl Current {
    fn new(ordinal: u64, offset: u64) -> Self {
        Self {
            ordinal,
            place: Place::default(),
            counted: Position { offset, ..Position::START },
            records: 0,
            better_framing: None,
            dropped_to: None,
        }
    }
}

impl<'a> MergeState<'a> {
    pub fn new(
        options: &'a Options,
        framing: &'a Framing,
        parent_search: Option<ParentSearch<'a>>,
        nearest: NearestPaths<'a>,
        is_last_pass: bool,
    ) -> Self {
        let (report, warnings, first) = Default::default();
        let current = Current::new(0, 0);
        Self {
            options,
            framing,
            is_last_pass,
            current,
            set_aside: 0,
            first_reject: None,
            first_damage: None,
            report,
            warnings,
            first,
            parent_search,
            nearest,
            resident_bytes: 0,
        }
    }

    /// How many more records the limit allows. The search for the records has none.
    pub fn wanted(&self) -> u64 {
        let limit = self.options.limit.filter(|_| *self.framing != Framing::Undecided);
        limit.map_or(u64::MAX, |limit| limit - self.report.records)
    }

    /// Where the next piece of `input` starts.
    pub fn place(&self, input: &Input<'_>) -> Place {
        if input.ordinal == self.current.ordinal { self.current.place.clone() } else { Place::default() }
    }

    pub fn take_in(&mut self, piece: &Piece<'_>, text: &[u8], outcome: Outcome) -> Result<()> {
        let input = &*piece.input;
        if input.ordinal != self.current.ordinal {
            self.current = Current::new(input.ordinal, input.start_offset);
        }
        let search = self.parent_search.as_mut().map(|search| search.merge(piece, outcome.findings, &outcome.end));
        if self.report.records_read + outcome.sound_records == 0
            || self.parent_search.as_ref().is_some_and(ParentSearch::lacks_any)
        {
            self.nearest.scan(piece, text);
        }
        let seen = self.current.place.seen.or(outcome.end.seen);
        self.current.place = Place { seen, ..outcome.end };
        self.current.records += outcome.sound_records;
        self.report.records_read += outcome.sound_records;
        self.current.better_framing = self.current.better_framing.take().or(outcome.better_framing);
        self.report.records += outcome.records;
        outcome.first.into_iter().for_each(|first| self.first.extend(first));
        let has_begun = seen.document || self.current.place.is_abandoned;
        let is_empty_text = *self.framing == Framing::Single && piece.ending == Ending::Final && !has_begun;
        let halt =
            outcome.halt.or_else(|| is_empty_text.then(|| Halt::Fatal(expected("a JSON text", text, text.len()))));
        let halt = search.and_then(Result::err).map(Halt::Fatal).or(halt);
        if let Some(resident) = &input.resident {
            // If the file changed while it was read, neither a fault nor a success can be trusted.
            if halt.is_some() || piece.ending != Ending::Open {
                resident.check_unchanged().map_err(|error| Error::io(&input.name, error))?;
            }
            self.resident_bytes += if resident.counts_as_stored() { piece.stop as u64 } else { 0 };
        }
        if halt.is_some() || !outcome.rejects.is_empty() {
            self.count_lines_before(piece);
            self.take_in_faults(piece, text, outcome.rejects, halt)?;
        }
        if let Some(counted) = &mut self.current.dropped_to {
            let end = (piece.offset + piece.stop as u64).max(*counted);
            self.report.bytes_dropped += end - std::mem::replace(counted, end);
        }
        if let Some(extent) = outcome.extent {
            self.current.counted = self.current.counted.then(extent);
        }
        if let (Ending::Final, 1, Some(advice)) = (piece.ending, self.current.records, &self.current.better_framing) {
            self.warnings.add(&format!("inputs that became one record, though {advice}"), 1);
        }
        Ok(())
    }

    /// As [`Self::take_in`], for a chunk of Ion. A fault is shown in the JSON of its record.
    pub fn take_in_chunk(&mut self, chunk: &Chunk<'_>, outcome: Outcome) -> Result<()> {
        self.report.records += outcome.records;
        self.report.records_read += outcome.sound_records;
        let halt = outcome.halt.map(|(Halt::Damage(fault) | Halt::Cut(fault) | Halt::Fatal(fault))| fault);
        if halt.is_none() && outcome.rejects.is_empty() {
            return Ok(());
        }
        let mut locator = Locator::new(chunk, self.options.rules);
        let end = halt.as_ref().map_or(usize::MAX, |fault| fault.at);
        let mut in_json = |fault: Fault| (locator.record_at(fault.at), Fault::new(fault.kind, 0, fault.cause));
        for (fault, _) in outcome.rejects.into_sorted().filter(|(fault, _)| fault.at <= end) {
            let ((place, json), fault) = in_json(fault);
            self.reject(&chunk.name, fault, &json, 0, place)?;
        }
        halt.map(in_json).map_or(Ok(()), |((place, json), fault)| Err(fault.locate(&chunk.name, &json, place)))
    }

    fn reject(&mut self, name: &str, fault: Fault, raw: &[u8], start: usize, place: Position) -> Result<()> {
        self.first_reject.get_or_insert_with(|| format!("{name}:{} ({})", place.line, fault.cause));
        self.report.rejected += 1;
        self.set_aside(name, fault, raw, start, place)
    }

    fn take_in_faults(&mut self, piece: &Piece<'_>, text: &[u8], rejects: Rejects, halt: Option<Halt>) -> Result<()> {
        let (name, origin) = (&piece.input.name, self.current.counted);
        let mut place = (0, origin);
        let end =
            halt.as_ref().map_or(usize::MAX, |(Halt::Damage(fault) | Halt::Cut(fault) | Halt::Fatal(fault))| fault.at);
        for (mut fault, raw) in rejects.into_sorted().filter(|(fault, _)| fault.at <= end) {
            name_other_format(piece, &mut fault);
            place = (raw.start, place.1.after(&text[place.0..raw.start]));
            self.reject(name, fault, &text[raw.clone()], raw.start, place.1)?;
        }
        match halt {
            None => Ok(()),
            Some(Halt::Cut(fault)) => self.cut_off(piece, text, fault),
            Some(Halt::Damage(fault)) if self.options.recover.is_some() && self.current.records > 0 => {
                self.cut_off(piece, text, fault)
            }
            Some(Halt::Damage(mut fault)) if fault.kind == FaultKind::Syntax && *self.framing != Framing::Single => {
                let stated = self.options.line_detector().stated_for(name);
                if name_other_format(piece, &mut fault) {
                    // No flag helps with that.
                } else if self.options.recover.is_some() && stated.is_none() {
                    *fault.cause.to_mut() +=
                        &format!("; if the input is line-delimited, {NDJSON_YES} sets bad lines aside");
                } else if self.current.records > 0 || piece.input.by_lines || stated == Some(true) {
                    *fault.cause.to_mut() += &format!("; {RECOVER} gets past damage");
                }
                Err(fault.locate(name, text, origin))
            }
            Some(Halt::Damage(mut fault) | Halt::Fatal(mut fault)) => {
                // A path that has led to records is no typo.
                if self.report.records_read == 0 {
                    fault.cause = format!("{}{}", fault.cause, self.nearest.advice_on(&fault)).into();
                }
                let is_whole_record = fault.kind == FaultKind::Limit && fault.at == fault.record_start;
                if is_whole_record
                    && *self.framing == Framing::Default
                    && text[fault.at..].trim_ascii_start().starts_with(b"{")
                {
                    *fault.cause.to_mut() += &format!("; if it is an object keyed by id, {MEMBERS} takes each member");
                }
                Err(fault.locate(name, text, origin))
            }
        }
    }

    /// Ends the input at the start of the record that `fault` is in.
    fn cut_off(&mut self, piece: &Piece<'_>, text: &[u8], fault: Fault) -> Result<()> {
        let (name, origin) = (&piece.input.name, self.current.counted);
        let after = &text[fault.at.min(text.len())..];
        let end = text.len() - after.len() + after.iter().take(1024).take_while(|&&byte| byte != b'\n').count();
        let start = fault.record_start.min(end);
        if let Some(error) = fault.clone().locate(name, text, origin).data() {
            let (line, column, cause) = (error.line, error.column, &error.cause);
            let message = format!("inputs cut off at {name}:{line}:{column} ({cause}), keeping the records before");
            self.warnings.add(&message, 1);
        }
        self.set_aside(name, fault, &text[start..end], start, origin.after(&text[..start]))?;
        self.end_first_document();
        self.report.truncated = true;
        self.current.dropped_to = Some(piece.offset + start as u64);
        self.current.place = Place { is_abandoned: true, ..Place::default() };
        Ok(())
    }

    /// Fails, after the last window, if damage was all that the run found.
    pub fn check_something_is_left(&mut self) -> Result<()> {
        self.first_damage.take().filter(|_| self.report.records_read == 0).map_or(Ok(()), Err)
    }

    /// Gives the caller the reject `raw`, which starts at `start` in the piece and at `place` in the input. Fails if it
    /// is more than `--max-errors` allows.
    fn set_aside(&mut self, file: &str, fault: Fault, raw: &[u8], start: usize, place: Position) -> Result<()> {
        let Some(recover) = &self.options.recover else { return Ok(()) };
        self.set_aside += 1;
        let failure = |why: &str| {
            let (at, cause) = (fault.at.saturating_sub(start), format!("{}; {why}", fault.cause));
            Fault { record_start: 0, ..Fault::new(fault.kind, at, cause) }.locate(file, raw, place)
        };
        if let Some(most) = recover.max_errors.filter(|&most| self.set_aside > most) {
            return Err(failure(&format!("{MAX_ERRORS} allows no more than {most}")));
        }
        let why = || format!("{RECOVER} found no sound record to keep{}", self.nearest.advice_on(&fault));
        self.first_damage.get_or_insert_with(|| failure(&why()));
        match &recover.on_reject {
            Some(on_reject) if self.is_last_pass => {
                let reject = Reject { file, line: place.line, offset: place.offset, cause: &fault.cause, raw };
                on_reject(&reject).map_err(|error| Error::io("the rejects", error))
            }
            _ => Ok(()),
        }
    }

    /// Closes the brackets that a damaged first document left open in the envelope.
    fn end_first_document(&mut self) {
        let Place { open, seen, .. } = &self.current.place;
        if seen.document && !std::mem::replace(&mut self.first.has_ended, true) && *self.framing != Framing::Undecided {
            let in_records = self.framing.is_in_holder(&self.current.place);
            open.iter()
                .rev()
                .skip(usize::from(in_records))
                .for_each(|level| self.first.push(&[level.container.closer()]));
        }
    }

    /// The lines of a mapped input are not counted until a message needs them. This counts them, a few pages at a time.
    fn count_lines_before(&mut self, piece: &Piece<'_>) {
        let Some(resident) = &piece.input.resident else { return };
        let (from, to) = ((self.current.counted.offset - piece.input.start_offset) as usize, piece.offset as usize);
        for start in (from..to).step_by(1 << 22) {
            let step = start..to.min(start + (1 << 22));
            self.current.counted = self.current.counted.after(&resident.bytes()[step.clone()]);
            resident.release(step);
        }
    }

    pub fn into_report(mut self) -> Result<Report> {
        let mut envelope = self.options.envelope.then(|| self.first.into_json());
        if let Some(hints) = &self.options.hints {
            envelope = envelope
                .map(|json| hints.hide_in_envelope(json, self.options.rules, &mut self.warnings))
                .transpose()?;
        }
        // These stay out of the tally, which lumps messages together when it has many.
        let Report { rejected, bytes_dropped, .. } = self.report;
        let mut warnings: Vec<_> = self.warnings.lines().collect();
        if let Some(first) = self.first_reject {
            warnings.push(format!("lines or records set aside, the first at {}: {rejected}", printable(&first)));
        }
        if bytes_dropped > 0 {
            warnings.push(format!("bytes dropped where inputs were cut off: {bytes_dropped}"));
        }
        Ok(Report { warnings, envelope, ..self.report })
    }
}

/// Adds to a syntax error at the start of an input what the text seems to be instead, and tells whether it did.
fn name_other_format(piece: &Piece<'_>, fault: &mut Fault) -> bool {
    let at = usize::try_from(piece.offset + fault.at as u64).ok().filter(|_| fault.kind == FaultKind::Syntax);
    let format = at.and_then(|at| other_format::of(&piece.input.head, at));
    format.inspect(|format| fault.cause = format!("{}; {format}", fault.cause).into()).is_some()
}
