//! From a window's columns to Arrow record batches.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::builder::make_view;
use arrow_array::{
    Array, ArrayRef, BinaryArray, GenericListArray, MapArray, OffsetSizeTrait, RecordBatch, StringArray,
    StringViewArray, StructArray, make_array,
};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, Buffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_data::{ArrayData, MAX_INLINE_VIEW_LEN};
use arrow_schema::{ArrowError, DataType, FieldRef, Fields, SchemaRef};

use super::cells::{Cells, recycle};
use super::column::Kind;
use super::layout::RECORD;
use super::shred::Shredder;
use crate::error::{Error, Result};

/// Arrow gives a null as much room as a value, so a window of sparse columns is cut into batches of about this size.
const BATCH_BYTES: usize = 32 << 20;
const LARGEST_ROW: usize = 2 << 30;

/// Makes batches of one sealed window after another.
pub(super) struct Batches {
    schema: SchemaRef,
    /// Each column's data, which arrays share where they can.
    data: Vec<Buffer>,
    next_row: u32,
}

impl Batches {
    pub fn new(schema: SchemaRef) -> Self {
        Self { schema, data: Vec::new(), next_row: 0 }
    }

    /// Seals the window, and takes its data.
    pub fn begin(&mut self, window: &mut Shredder) -> Result<()> {
        window.seal()?;
        self.data = window.columns.iter_mut().map(|cells| Buffer::from_vec(std::mem::take(&mut cells.data))).collect();
        self.next_row = 0;
        Ok(())
    }

    /// Clears the window, and gives it back the memory that no batch holds any longer, or else as much again.
    pub fn end(&mut self, window: &mut Shredder) {
        window.clear();
        for (data, cells) in self.data.drain(..).zip(&mut window.columns) {
            let room = data.len() + data.len() / 8;
            cells.data = data.into_vec().unwrap_or_default();
            recycle(&mut cells.data);
            cells.data.reserve(room);
        }
    }

    pub fn next(&mut self, window: &Shredder) -> Result<Option<RecordBatch>> {
        let mut len = window.rows() - self.next_row;
        if len == 0 {
            return Ok(None);
        }
        loop {
            let size = size(window, RECORD, &(self.next_row..self.next_row + len));
            if len == 1 && size > LARGEST_ROW {
                let cause = "a record takes more than 2 GiB in Arrow, which gives room to each null; write Parquet";
                return Err(Error::TooLarge(cause.to_owned()));
            } else if len == 1 || size <= BATCH_BYTES {
                return self.take(window, len).map(Some);
            }
            len = (len / size.div_ceil(BATCH_BYTES).min(len as usize) as u32).max(1);
        }
    }

    /// The next `len` rows.
    pub fn take(&mut self, window: &Shredder, len: u32) -> Result<RecordBatch> {
        let rows = self.next_row..self.next_row + len;
        self.next_row = rows.end;
        let arrays = Arrays { window, data: &self.data }.of_fields(&window.layout.top, self.schema.fields(), &rows);
        arrays.and_then(|arrays| RecordBatch::try_new(self.schema.clone(), arrays)).map_err(failed)
    }
}

pub(super) fn failed(error: ArrowError) -> Error {
    Error::io("Arrow", std::io::Error::other(error))
}

/// The bytes of an array that holds `slots`, without its text, which is no larger than in the window.
fn size(window: &Shredder, column: usize, slots: &Range<u32>) -> usize {
    let (node, cells) = (&window.layout.nodes[column], &window.columns[column]);
    if node.children.is_empty() {
        return slots.len() * node.kind.width().unwrap_or(size_of::<i32>());
    }
    let inner = if node.kind == Kind::Struct { slots.clone() } else { extent(cells, &cells.values_in(slots)) };
    slots.len() + node.children.iter().map(|&child| size(window, child, &inner)).sum::<usize>()
}

/// The bytes of some strings, or the slots of the items of some lists.
fn extent(cells: &Cells, values: &Range<u32>) -> Range<u32> {
    cells.offsets[values.start as usize]..cells.offsets[values.end as usize]
}

struct Arrays<'a> {
    window: &'a Shredder,
    data: &'a [Buffer],
}

impl Arrays<'_> {
    fn of_fields(&self, columns: &[usize], fields: &Fields, slots: &Range<u32>) -> Result<Vec<ArrayRef>, ArrowError> {
        columns.iter().zip(fields).map(|(&column, field)| self.of(column, field.data_type(), slots)).collect()
    }

    fn of(&self, column: usize, data_type: &DataType, slots: &Range<u32>) -> Result<ArrayRef, ArrowError> {
        let (node, cells, data) = (&self.window.layout.nodes[column], &self.window.columns[column], &self.data[column]);
        let (values, len) = (cells.values_in(slots), slots.len());
        let spread = Spread { cells, slots, values: &values };
        let nulls = (node.nullable && values.len() < len && node.kind != Kind::Null).then(|| spread.nulls());
        let width = node.kind.width().unwrap_or(0);
        let fixed = data.slice_with_length(values.start as usize * width, values.len() * width);
        let text = || data.slice_with_length(extent(cells, &values).start as usize, extent(cells, &values).len());
        let array = ArrayData::builder(data_type.clone()).len(len);
        let array = match data_type {
            DataType::Struct(fields) => {
                let arrays = self.of_fields(&node.children, fields, slots)?;
                return Ok(Arc::new(StructArray::try_new(fields.clone(), arrays, nulls)?));
            }
            DataType::List(item) => return self.lists::<i32>(node.children[0], item, &spread, nulls),
            DataType::LargeList(item) => return self.lists::<i64>(node.children[0], item, &spread, nulls),
            DataType::Map(entry, _) if let DataType::Struct(fields) = entry.data_type() => {
                let arrays = self.of_fields(&node.children, fields, &extent(cells, &values))?;
                let entries = StructArray::try_new(fields.clone(), arrays, None)?;
                return Ok(Arc::new(MapArray::try_new(entry.clone(), spread.offsets(), entries, nulls, false)?));
            }
            DataType::Utf8 => return Ok(Arc::new(spread.strings(text(), nulls)?)),
            DataType::Utf8View => return Ok(Arc::new(spread.string_views(text(), nulls)?)),
            DataType::Binary => return Ok(Arc::new(BinaryArray::try_new(spread.offsets(), text(), nulls)?)),
            DataType::Null => array,
            DataType::Dictionary(..) => {
                let position = |range| node.by_name[&*String::from_utf8_lossy(&data[range])] as u32;
                let keys: Vec<_> =
                    cells.ranges().skip(values.start as usize).take(values.len()).map(position).collect();
                let symbols = StringArray::from_iter_values(&node.symbols).into_data();
                array.add_buffer(spread.values(Buffer::from_vec(keys), size_of::<u32>())).add_child_data(symbols)
            }
            DataType::Boolean => {
                let bytes = spread.values(fixed, width);
                array.add_buffer(BooleanBuffer::collect_bool(len, |at| bytes[at] != 0).into_inner())
            }
            DataType::Interval(_) => {
                let intervals: Vec<_> = fixed.as_chunks().0.iter().map(interval).collect();
                array.add_buffer(spread.values(Buffer::from_vec(intervals), size_of::<u128>()))
            }
            _ => array.add_buffer(spread.values(fixed, width)),
        };
        array.nulls(nulls).align_buffers(true).build().map(make_array)
    }

    fn lists<O: OffsetSizeTrait>(
        &self,
        item_column: usize,
        item: &FieldRef,
        spread: &Spread<'_>,
        nulls: Option<NullBuffer>,
    ) -> Result<ArrayRef, ArrowError> {
        let items = self.of(item_column, item.data_type(), &extent(spread.cells, spread.values))?;
        Ok(Arc::new(GenericListArray::<O>::try_new(item.clone(), spread.offsets(), items, nulls)?))
    }
}

/// Avro's months, days and milliseconds as Arrow's months, days and nanoseconds.
fn interval(&[months_and_days @ .., m0, m1, m2, m3]: &[u8; 12]) -> u128 {
    let nanos = u128::from(u32::from_le_bytes([m0, m1, m2, m3])) * 1_000_000;
    u128::from(u64::from_le_bytes(months_and_days)) | nanos << 64
}

/// Spreads some of a column's values over their slots, with nulls between them.
struct Spread<'a> {
    cells: &'a Cells,
    slots: &'a Range<u32>,
    values: &'a Range<u32>,
}

impl Spread<'_> {
    /// The parts of the array that have values.
    fn filled(&self) -> impl Iterator<Item = Range<usize>> {
        let first = self.slots.start;
        self.cells.filled_in(self.slots).map(move |slots| (slots.start - first) as usize..(slots.end - first) as usize)
    }

    fn nulls(&self) -> NullBuffer {
        let mut bits = BooleanBufferBuilder::new(self.slots.len());
        bits.append_n(self.slots.len(), false);
        self.filled().flatten().for_each(|at| bits.set_bit(at, true));
        NullBuffer::new(bits.finish())
    }

    fn values(&self, values: Buffer, width: usize) -> Buffer {
        if self.values.len() == self.slots.len() {
            return values;
        }
        let (mut spread, mut rest) = (Vec::with_capacity(self.slots.len() * width), &values[..]);
        for filled in self.filled() {
            spread.resize(filled.start * width, 0);
            spread.extend_from_slice(rest.split_off(..filled.len() * width).unwrap_or_default());
        }
        spread.resize(self.slots.len() * width, 0);
        Buffer::from_vec(spread)
    }

    /// Where each value starts, and where the last ends.
    fn bounds(&self) -> &[u32] {
        &self.cells.offsets[self.values.start as usize..=self.values.end as usize]
    }

    /// The checks of `StringArray::try_new`, which looks at each null too, and at UTF-8 without SIMD. On tweets and
    /// cloudtrail, that is a sixth of all the time that a batch takes.
    fn check_strings(&self, text: &[u8], nulls: Option<&NullBuffer>) -> Result<(), ArrowError> {
        let known = self.bounds();
        let is_sound = simdutf8::basic::from_utf8(text).is_ok_and(|text| {
            known.is_sorted() && known.iter().all(|&start| text.is_char_boundary((start - known[0]) as usize))
        });
        if !is_sound || i32::try_from(text.len()).is_err() || nulls.is_some_and(|nulls| nulls.len() != self.slots.len())
        {
            return Err(ArrowError::InvalidArgumentError("a column's strings are not UTF-8".to_owned()));
        }
        Ok(())
    }

    fn strings(&self, text: Buffer, nulls: Option<NullBuffer>) -> Result<StringArray, ArrowError> {
        self.check_strings(&text, nulls.as_ref())?;
        // SAFETY: the offsets are one more than the slots. They are the checked bounds, less the first, in order and
        // with repeats, so they never fall, and each is at a character's boundary in UTF-8.
        Ok(unsafe { StringArray::new_unchecked(OffsetBuffer::new_unchecked(self.unchecked_offsets()), text, nulls) })
    }

    fn string_views(&self, text: Buffer, nulls: Option<NullBuffer>) -> Result<StringViewArray, ArrowError> {
        self.check_strings(&text, nulls.as_ref())?;
        let (mut views, mut longest, first) = (vec![0; self.slots.len()], 0, self.bounds()[0]);
        let mut strings = self.bounds().windows(2).map(|ends| (ends[0] - first, ends[1] - first));
        for filled in self.filled() {
            for (view, (start, end)) in views[filled].iter_mut().zip(&mut strings) {
                *view = make_view(&text[start as usize..end as usize], 0, start);
                longest = longest.max(end - start);
            }
        }
        // Short strings lie in their views.
        let texts = Arc::from_iter((longest > MAX_INLINE_VIEW_LEN).then_some(text));
        // SAFETY: each slot's view is empty, or that of the UTF-8 between two checked bounds in the first of `texts`.
        Ok(unsafe { StringViewArray::new_unchecked(views.into(), texts, nulls) })
    }

    fn offsets<O: OffsetSizeTrait>(&self) -> OffsetBuffer<O> {
        OffsetBuffer::new(self.unchecked_offsets())
    }

    fn unchecked_offsets<O: OffsetSizeTrait>(&self) -> ScalarBuffer<O> {
        let (mut known, mut offsets) = (self.bounds(), Vec::with_capacity(self.slots.len() + 1));
        let first = known[0];
        let offset = |start: &u32| O::usize_as((start - first) as usize);
        for filled in self.filled() {
            offsets.resize(filled.start, offset(&known[0]));
            offsets.extend(known.split_off(..filled.len()).unwrap_or_default().iter().map(offset));
        }
        offsets.resize(self.slots.len() + 1, offset(&known[0]));
        offsets.into()
    }
}
