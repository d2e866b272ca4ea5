//! Keeps a table's rows in memory while a guess at its schema is tried, so that they need no second reading.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use arrow_array::{Array, RecordBatch, StructArray};
use arrow_data::ArrayData;
use arrow_schema::{ArrowError, DataType, SchemaRef};

use super::batch::{Batches, failed};
use super::growth;
use super::layout::Layout;
use super::shred::Shredder;
use super::views::ArrayTypes;
use crate::error::{Fault, Result};
use crate::format::Writer;
use crate::sequencer::lock;
use crate::tally::Tally;
use crate::tape::TapeRef;

/// What the workers that keep rows share.
pub(crate) struct Keeper<'a> {
    types: ArrayTypes,
    /// The columns of all windows so far.
    columns: Mutex<(Arc<Layout>, SchemaRef)>,
    batches: Mutex<Vec<RecordBatch>>,
    bytes: AtomicUsize,
    /// The most bytes that may be kept by now.
    allowance: &'a AtomicUsize,
    has_given_up: AtomicBool,
}

impl<'a> Keeper<'a> {
    pub fn new(layout: Arc<Layout>, types: ArrayTypes, allowance: &'a AtomicUsize) -> Self {
        let (schema, (batches, bytes, has_given_up)) = (types.schema(&layout.arrow()), Default::default());
        Self { types, columns: Mutex::new((layout, schema)), batches, bytes, allowance, has_given_up }
    }

    pub fn writer(&self) -> impl Writer {
        let (layout, schema) = lock(&self.columns).clone();
        let window = Shredder::growing(layout.clone());
        KeeperWriter { keeper: self, window, layout, batches: Batches::new(schema), ready: Vec::new() }
    }

    /// The layout with the columns that have turned up, and all rows in it, unless they were too many.
    pub fn finish(self) -> Result<Option<(Arc<Layout>, Vec<RecordBatch>)>> {
        if self.has_given_up.into_inner() {
            return Ok(None);
        }
        let (layout, schema) = lock(&self.columns).clone();
        let rows = DataType::Struct(schema.fields().clone());
        let with_all_columns = |batch: RecordBatch| {
            if Arc::ptr_eq(batch.schema_ref(), &schema) {
                return Ok(batch);
            }
            widen(&StructArray::from(batch).into_data(), &rows).map(|rows| StructArray::from(rows).into())
        };
        let batches: Result<_, _> = lock(&self.batches).drain(..).map(with_all_columns).collect();
        Ok(Some((layout, batches.map_err(failed)?)))
    }

    /// Counts a batch against the allowance, and tells whether rows are still kept.
    fn has_room_for(&self, batch: &RecordBatch) -> bool {
        let size = batch.columns().iter().filter_map(|column| column.to_data().get_slice_memory_size().ok()).sum();
        let is_over = self.bytes.fetch_add(size, Ordering::SeqCst) + size > self.allowance.load(Ordering::SeqCst);
        !(self.has_given_up.fetch_or(is_over, Ordering::SeqCst) || is_over)
    }
}

/// `array` as a type that has [grown](growth) from its own, where new fields follow the old ones.
fn widen(array: &ArrayData, wider: &DataType) -> Result<ArrayData, ArrowError> {
    let (len, children) = (array.len(), array.child_data());
    let builder = ArrayData::builder(wider.clone()).len(len).nulls(array.nulls().cloned());
    match wider {
        _ if array.data_type() == wider => Ok(array.clone()),
        // Only empty objects and columns that had no values can have changed their kind.
        _ if array.data_type().is_null() || array.null_count() == len => Ok(ArrayData::new_null(wider, len)),
        DataType::Struct(fields) => {
            let child = |(at, wider): (usize, &DataType)| match children.get(at) {
                Some(child) => widen(child, wider),
                None => Ok(ArrayData::new_null(wider, len)),
            };
            let children = fields.iter().map(|field| field.data_type()).enumerate().map(child);
            builder.child_data(children.collect::<Result<_, _>>()?).build()
        }
        DataType::List(item) | DataType::LargeList(item) | DataType::Map(item, _) => {
            builder.buffers(array.buffers().to_vec()).add_child_data(widen(&children[0], item.data_type())?).build()
        }
        _ => Err(ArrowError::SchemaError(format!("a column of {} cannot become {wider}", array.data_type()))),
    }
}

struct KeeperWriter<'a, 'b> {
    keeper: &'b Keeper<'a>,
    /// It has the columns of `layout`, and any that the window has brought.
    window: Shredder,
    layout: Arc<Layout>,
    batches: Batches,
    ready: Vec<RecordBatch>,
}

impl Writer for KeeperWriter<'_, '_> {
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
        self.window.adopt(self.layout.clone());
    }

    fn arrange(&mut self, _: bool) -> Result<()> {
        let (layout, schema) = &mut *lock(&self.keeper.columns);
        if !Arc::ptr_eq(&self.window.layout, &self.layout)
            && let Some(joined) = growth::join(layout, &self.window.layout)?
        {
            (*schema, *layout) = (self.keeper.types.schema(&joined.arrow()), Arc::new(joined));
        }
        if !Arc::ptr_eq(layout, &self.layout) {
            (self.layout, self.batches) = (layout.clone(), Batches::new(schema.clone()));
        }
        Ok(())
    }

    fn pack(&mut self) -> Result<()> {
        self.window.adopt(self.layout.clone());
        self.batches.begin(&mut self.window)?;
        while let Some(batch) = self.batches.next(&self.window)?.filter(|batch| self.keeper.has_room_for(batch)) {
            self.ready.push(batch);
        }
        self.batches.end(&mut self.window);
        Ok(())
    }

    fn commit(&mut self, _: bool) -> Result<()> {
        lock(&self.keeper.batches).append(&mut self.ready);
        Ok(())
    }

    fn has_had_enough(&self) -> bool {
        self.keeper.has_given_up.load(Ordering::SeqCst)
    }
}
