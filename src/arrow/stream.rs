//! Hands record batches to a reader on another thread, in input order.

use std::sync::mpsc::SyncSender;

use arrow_array::RecordBatch;

use super::batch::Batches;
use super::layout::Layout;
use super::shred::Shredder;
use crate::error::{Fault, Result};
use crate::output::Writer;
use crate::tally::Tally;
use crate::tape::TapeRef;

pub(crate) struct BatchSender<'a> {
    window: Shredder<'a>,
    batches: Batches,
    /// A window's first batch is made before its turn. Only sparse columns give it more than one.
    ready: Option<RecordBatch>,
    sender: &'a SyncSender<RecordBatch>,
    is_abandoned: bool,
}

impl<'a> BatchSender<'a> {
    pub fn new(layout: &'a Layout, sender: &'a SyncSender<RecordBatch>) -> Self {
        Self { window: Shredder::new(layout), batches: Batches::default(), ready: None, sender, is_abandoned: false }
    }
}

impl Writer for BatchSender<'_> {
    fn write(&mut self, tape: TapeRef<'_>, warnings: &mut Tally) -> Result<(), Fault> {
        let tape = crate::legacy::TapeRef { text: tape.text, buffer: &crate::legacy::expand(tape) };
        self.window.write(tape, warnings)
    }

    fn discard(&mut self) {
        self.window.clear();
    }

    fn pack(&mut self) -> Result<()> {
        self.window.seal()?;
        self.batches = Batches::default();
        self.ready = self.batches.next(&self.window)?;
        Ok(())
    }

    fn commit(&mut self, _last: bool) -> Result<()> {
        while let Some(batch) = self.ready.take() {
            self.is_abandoned = self.sender.send(batch).is_err();
            if !self.is_abandoned {
                self.ready = self.batches.next(&self.window)?;
            }
        }
        self.window.clear();
        Ok(())
    }

    fn has_had_enough(&self) -> bool {
        self.is_abandoned
    }
}
