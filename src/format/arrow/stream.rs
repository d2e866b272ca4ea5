//! Hands on record batches, in input order.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::batch::Batches;
use super::layout::Layout;
use super::shred::Shredder;
use crate::error::{Fault, Result};
use crate::format::Writer;
use crate::tally::Tally;
use crate::tape::TapeRef;

/// Takes a batch, and tells whether more are wanted.
pub(crate) type SendBatch<'a> = dyn Fn(RecordBatch) -> bool + Sync + 'a;

pub(crate) struct BatchSender<'a> {
    window: Shredder,
    batches: Batches,
    /// A window's first batch is made before its turn. Only sparse columns give it more than one.
    ready: Option<RecordBatch>,
    send: &'a SendBatch<'a>,
    is_abandoned: bool,
}

impl<'a> BatchSender<'a> {
    pub fn new(layout: Arc<Layout>, schema: SchemaRef, send: &'a SendBatch<'a>) -> Self {
        Self { window: Shredder::new(layout), batches: Batches::new(schema), ready: None, send, is_abandoned: false }
    }
}

impl Writer for BatchSender<'_> {
    fn write(&mut self, tape: TapeRef<'_>, _: &mut Tally) -> Result<(), Fault> {
        self.window.write(tape)
    }

    fn batch_size(&self) -> usize {
        self.window.batch_size()
    }

    fn needs_unique_keys(&self) -> bool {
        true
    }

    fn takes_fragments(&self) -> bool {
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
            self.is_abandoned = !(self.send)(batch);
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
