//! One worker's pass over a window: from its pieces, through the transforms, to its writer.

use super::batches::{Outcome, Steps};
use super::{Options, Verify};
use crate::error::{Fault, FaultKind, Position, Result};
use crate::format::Writer;
use crate::format::ion::Decoder;
use crate::frame::{
    Consumer, Ending, FieldAdder, FirstDocument, Framer, Framing, Halt, ParentTable, ParentValues, Piece, Place,
    Reader, Window,
};
use crate::index::Engine;
use crate::option_names::NDJSON_NO;
use crate::source::CutShort;
use crate::tally::Tally;
use crate::tape::number::MAX_LEN;
use crate::tape::{LastKeyWins, RecordParser, TapeBuffer, is_space};
use crate::transform::{Picker, Stage};

/// The bytes that are cross-checked at the start of the run, at the start of each window, and somewhere in each window.
/// The reference is some 20 times slower than the fast path, so this costs about 1% of a 4 MiB window.
const SAMPLES: [usize; 3] = [16 * 1024, 512, 1536];

pub(super) struct Worker<'a> {
    pub options: &'a Options,
    framing: &'a Framing,
    parents: Option<&'a ParentTable>,
    /// Where an earlier window really started, to guess from.
    pub earlier_start: Place,
    pub parser: RecordParser,
    pub decoder: Decoder,
    pub tape: TapeBuffer,
    pub steps: Steps<'a>,
}

impl<'a> Worker<'a> {
    pub fn new(
        options: &'a Options,
        framing: &'a Framing,
        parents: Option<&'a ParentTable>,
        engine: &Engine,
        last_stages: Vec<Box<dyn Stage + 'a>>,
        writer: Box<dyn Writer + 'a>,
        objects_only: bool,
    ) -> Result<Self> {
        let steps = Steps {
            changes_records: options.changes_records() || !last_stages.is_empty() || writer.needs_unique_keys(),
            fields: FieldAdder::new(&options.added_fields, framing)?,
            transforms: options.stages()?,
            picker: Picker::new(&options.filters, options.select.as_ref()),
            last_stages,
            last_key_wins: writer.needs_unique_keys().then(LastKeyWins::default),
            objects_only,
            wanted: 0,
            writer,
            warnings: Tally::default(),
            recovers: options.recover.is_some(),
        };
        let (mut parser, decoder) =
            (RecordParser::new(engine, options.rules)?, Decoder::new(options.rules, engine.isa));
        parser.dense_records = steps.dense_records();
        Ok(Self {
            options,
            framing,
            parents,
            earlier_start: Place::default(),
            parser,
            decoder,
            tape: TapeBuffer::default(),
            steps,
        })
    }

    /// Starts on a window, of which `wanted` records at most are to be written.
    pub fn begin(&mut self, wanted: u64) {
        (self.parser.verified, self.parser.replaced) = (0, 0);
        (self.steps.wanted, self.steps.warnings) = (wanted, Tally::default());
        self.steps.transforms.iter_mut().for_each(|stage| stage.begin_window());
        self.tape.clear();
    }

    /// Whether a window that was read for `assumed` records should have stopped sooner, as only `wanted` are.
    pub fn has_misjudged_limit(&self, assumed: u64, wanted: u64) -> bool {
        assumed != wanted && assumed - self.steps.wanted >= wanted
    }

    /// Forgets the window that has just been read.
    pub fn discard(&mut self) {
        self.steps.transforms.iter_mut().for_each(|stage| stage.discard_window());
        self.steps.picker.iter_mut().for_each(Picker::watch_again);
        self.steps.writer.discard();
    }

    /// Reads a window into the writer, starting at `start`. It gives no outcomes for pieces after a fatal fault, or
    /// after `wanted` records.
    pub fn read(&mut self, window: &Window<'_>, buffer: &[u8], start: Place, wanted: u64) -> Vec<Outcome> {
        self.begin(wanted);
        let len: usize = window.pieces.iter().map(|piece| piece.stop).sum();
        // Multiples of the golden ratio spread evenly over the window.
        let rotating = ((u128::from(window.ticket.wrapping_mul(0x9E37_79B9_7F4A_7C15)) * len as u128) >> 64) as usize;
        let samples =
            [(0, SAMPLES[usize::from(window.ticket > 0)]), (rotating, if window.ticket > 0 { SAMPLES[2] } else { 0 })];
        let (mut outcomes, mut start, mut offset) = (Vec::new(), Some(start), 0);
        for piece in &window.pieces {
            if self.steps.wanted == 0 {
                break;
            }
            match self.options.verify {
                Verify::Off => self.parser.begin([].into_iter()),
                Verify::Full => self.parser.begin(std::iter::once(0..usize::MAX)),
                Verify::Sample => self.parser.begin(samples.into_iter().filter_map(|(at, len)| {
                    let here = at.saturating_sub(offset)..(at + len).saturating_sub(offset);
                    Some(here).filter(|here| !here.is_empty() && here.start < piece.stop)
                })),
            }
            offset += piece.stop;
            let outcome = self.read_piece(piece, piece.text(buffer), start.take().unwrap_or_default());
            let ends_run = matches!(outcome.halt, Some(Halt::Fatal(_)))
                || outcome.halt.is_some() && self.options.recover.is_none();
            outcomes.push(outcome);
            if ends_run {
                break;
            }
        }
        self.steps.writer.seal();
        if self.options.verify == Verify::Full {
            self.parser.verified = len as u64;
        }
        self.steps.warnings.add(Tally::REPLACED, self.parser.replaced);
        outcomes
    }

    fn read_piece(&mut self, piece: &Piece<'_>, text: &[u8], start: Place) -> Outcome {
        let mut outcome = Outcome::default();
        if start.is_abandoned {
            return Outcome { end: start, extent: Some(Position::START), ..outcome };
        }
        let recovers = self.options.recover.is_some();
        let extent =
            || (piece.input.resident.is_none() || recovers).then(|| Position::START.after(&text[..piece.stop]));
        if piece.ending == Ending::Overlong {
            let (mut fault, kept) = (self.parser.rules.too_large(0), self.parser.rules.max_record_size);
            if !(recovers && piece.input.by_lines) {
                return Outcome { halt: Some(Halt::Fatal(fault)), ..outcome };
            }
            // The records in such a line may all be small, so it must not be set aside as one that is too large.
            if self.framing.depth(Some(text)) > 0 && *self.framing != Framing::Undecided {
                let cause = format!("a line of more than {kept} bytes ({NDJSON_NO} reads it record by record)");
                return Outcome { halt: Some(Halt::Fatal(Fault { cause: cause.into(), ..fault })), ..outcome };
            }
            fault.cause += "; only that many bytes of the line are kept";
            outcome.rejects.push(fault, 0..kept);
            return Outcome { end: start, extent: extent(), ..outcome };
        }

        let mut batches = self.steps.batches(
            &piece.input.plain_name,
            text,
            &mut outcome,
            self.options.records == super::Records::Default,
        );
        let mut framer =
            Framer::new(Reader::new(text, &mut self.parser, &mut self.tape, &mut batches), self.framing, start);
        framer.first = (self.options.envelope || *self.framing == Framing::Undecided).then(FirstDocument::default);
        framer.reader.parents = ParentValues::new(self.parents, piece);
        framer.is_cut = piece.cut.is_some();
        let read = if piece.input.by_lines {
            framer.read_lines(piece.skip..piece.stop)
        } else {
            framer.read(piece.stop, piece.ending == Ending::Final)
        };
        let Framer { place: end, first, reader: Reader { parents: ParentValues { findings, .. }, .. }, .. } = framer;
        let halt = match piece.cut {
            Some(cut) => blame_cut(read.err(), cut, text, piece.input.by_lines),
            None => read.err(),
        };
        Outcome { end, first, findings, extent: extent(), halt: halt.filter(|_| !outcome.is_at_limit), ..outcome }
    }

    /// Whether a piece whose record is not finished has a fault that more text cannot mend.
    pub fn is_broken(&mut self, text: &[u8], place: Place) -> bool {
        if place.is_abandoned {
            return true;
        }
        self.parser.begin([].into_iter());
        self.parser.text_is_partial = true;
        let read = Framer::new(Reader::new(text, &mut self.parser, &mut self.tape, &mut Ignore), self.framing, place)
            .read(text.len(), false);
        self.parser.text_is_partial = false;
        read.is_err_and(|(Halt::Damage(fault) | Halt::Cut(fault) | Halt::Fatal(fault))| {
            fault.kind == FaultKind::Limit || fault.at + 2 * MAX_LEN < text.len()
        })
    }
}

/// Why the last piece of a compressed stream that is cut short ends: because of the cut, unless it has an earlier fault.
fn blame_cut(halt: Option<Halt>, cut: CutShort, text: &[u8], by_lines: bool) -> Option<Halt> {
    let at_the_cut = Fault::new(FaultKind::Syntax, text.len(), cut.to_string());
    // If the cut falls inside a word, number or escape, the parser reports the start of that, and not the cut.
    let is_in_last_token = |fault: &Fault| {
        let rest = text.get(fault.at..).unwrap_or_default();
        rest.len() <= MAX_LEN && !rest.iter().any(|&byte| is_space(byte) || b"{}[]:,\"".contains(&byte))
    };
    match halt {
        None => Some(Halt::Cut(at_the_cut)),
        Some(Halt::Damage(fault)) if by_lines || is_in_last_token(&fault) => {
            Some(Halt::Cut(Fault { record_start: fault.record_start, ..at_the_cut }))
        }
        earlier => earlier,
    }
}

/// Takes records and does nothing with them.
struct Ignore;

impl Consumer for Ignore {}
