//! Hands record batches to a reader on another thread, in input order.

use std::sync::Arc;
use std::sync::mpsc::SyncSender;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::batch::Batches;
use super::layout::Layout;
use super::shred::Shredder;
use crate::error::{Fault, Result};
use crate::format::Writer;
use crate::tally::Tally;
use crate::tape::TapeRef;

pub(crate) struct BatchSender<'a> {
    window: Shredder,
    batches: Batches,
    /// A window's first batch is made before its turn. Only sparse columns give it more than one.
    ready: Option<RecordBatch>,
    sender: &'a SyncSender<RecordBatch>,
    is_abandoned: bool,
}

impl<'a> BatchSender<'a> {
    pub fn new(layout: Arc<Layout>, schema: SchemaRef, sender: &'a SyncSender<RecordBatch>) -> Self {
        Self { window: Shredder::new(layout), batches: Batches::new(schema), ready: None, sender, is_abandoned: false }
    }
}

impl Writer for BatchSender<'_> {
    fn write(&mut self, tape: TapeRef<'_>, _: &mut Tally) -> Result<(), Fault> {
        self.window.write(tape)
    }

    fn needs_unique_keys(&self) -> bool {
        true
    }

    fn discard(&mut self) {
        self.window.clear();
    }

    fn pack(&mut self) -> Result<()> {
        self.batches.begin(&mut self.window)?;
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
        self.batches.end(&mut self.window);
        Ok(())
    }

    fn has_had_enough(&self) -> bool {
        self.is_abandoned
    }
}
