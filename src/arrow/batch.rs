//! From a window's columns to Arrow record batches.

use std::ops::Range;

use arrow_array::{Array, RecordBatch, StringArray, make_array};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, Buffer, MutableBuffer, NullBuffer};
use arrow_data::ArrayData;
use arrow_schema::{ArrowError, DataType};

use super::cell::{self, PREFIX};
use super::column::Kind;
use super::layout::{Layout, RECORD};
use super::runs::Runs;
use super::shred::{Cells, Shredder};
use crate::error::{Error, Result};

/// Arrow gives a null as much room as a value, so a window of sparse columns is cut into batches of about this size.
const BATCH_BYTES: usize = 32 << 20;
const LARGEST_ROW: usize = 2 << 30;

/// How much of a sealed window has been made into batches.
#[derive(Default)]
pub(super) struct Batches {
    row: u32,
    /// For each column, the bytes of its data that have been used.
    used: Vec<usize>,
}

impl Batches {
    pub fn next(&mut self, window: &Shredder<'_>) -> Result<Option<RecordBatch>> {
        let mut len = window.rows() - self.row;
        if len == 0 {
            return Ok(None);
        }
        loop {
            let size = size(window, RECORD, len as usize, &(self.row..self.row + len));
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
    pub fn take(&mut self, window: &Shredder<'_>, len: u32) -> Result<RecordBatch> {
        let Shredder { layout, columns, .. } = window;
        self.used.resize(columns.len(), 0);
        let rows = self.row..self.row + len;
        self.row = rows.end;
        let mut maker = Maker { layout, columns, used: &mut self.used };
        let runs = Runs::of(0, len);
        let arrays = layout.top.iter().map(|&column| maker.array(column, &runs, 0, &rows).map(make_array));
        arrays
            .collect::<Result<_, _>>()
            .and_then(|arrays| RecordBatch::try_new(layout.arrow.clone(), arrays))
            .map_err(failed)
    }
}

pub(super) fn failed(error: ArrowError) -> Error {
    Error::io("Arrow", std::io::Error::other(error))
}

/// The bytes of an array of `len` that holds `slots`, without its text, which is no larger than in the window.
fn size(window: &Shredder<'_>, column: usize, len: usize, slots: &Range<u32>) -> usize {
    let (node, cells) = (&window.layout.nodes[column], &window.columns[column]);
    if node.children.is_empty() {
        return len * node.kind.width().unwrap_or(size_of::<i32>());
    }
    let values = cells.values_in(slots);
    let (inner_len, inner) = if node.kind == Kind::Struct { (len, values) } else { items(cells, &values) };
    len + node.children.iter().map(|&child| size(window, child, inner_len, &inner)).sum::<usize>()
}

/// The number of items in some lists or maps, and their slots.
fn items(cells: &Cells, lists: &Range<u32>) -> (usize, Range<u32>) {
    let slots = cells.offsets[lists.start as usize]..cells.offsets[lists.end as usize];
    (slots.len(), slots)
}

struct Maker<'a> {
    layout: &'a Layout,
    columns: &'a [Cells],
    used: &'a mut [usize],
}

impl Maker<'_> {
    /// An array with the column's `slots` at the positions of `runs` that are at `level`, and nulls at the others.
    fn array(&mut self, column: usize, runs: &Runs, level: u8, slots: &Range<u32>) -> Result<ArrayData, ArrowError> {
        let (node, cells) = (&self.layout.nodes[column], &self.columns[column]);
        let (runs, level) = (runs.refine(level, &cells.gaps, slots.start), level + 1);
        let (values, len) = (cells.values_in(slots), runs.total());
        let spread = Spread { runs: &runs, level, len };
        let data = &cells.data[self.used[column]..];
        let mut array = ArrayData::builder(node.field.data_type().clone()).len(len);
        if node.field.is_nullable() && values.len() < len && node.kind != Kind::Null {
            array = array.nulls(Some(spread.nulls()));
        }
        let mut used = values.len() * node.kind.width().unwrap_or(0);
        let strings = cell::prefixed(data).take(values.len()).inspect(|cell| used += cell.len());
        let array = match node.kind {
            Kind::Null => array,
            Kind::Struct => {
                let fields = node.children.iter().map(|&child| self.array(child, &runs, level, &values));
                array.child_data(fields.collect::<Result<_, _>>()?)
            }
            Kind::List | Kind::Map => {
                let (count, inner) = items(cells, &values);
                let ends = cells.offsets[values.start as usize + 1..].iter().map(|end| end - inner.start);
                let runs = Runs::of(0, count as u32);
                let children = node.children.iter().map(|&child| self.array(child, &runs, 0, &inner));
                let mut children = children.collect::<Result<_, _>>()?;
                if let DataType::Map(entries, _) = node.field.data_type() {
                    let entries = ArrayData::builder(entries.data_type().clone());
                    children = vec![entries.len(count).child_data(children).build()?];
                }
                array.add_buffer(spread.offsets(ends)).child_data(children)
            }
            Kind::Utf8 | Kind::Json | Kind::Binary => {
                let mut text =
                    Vec::with_capacity(data.len() / (cells.values() - values.start).max(1) as usize * values.len());
                let offsets = spread.offsets(strings.map(|cell| {
                    text.extend_from_slice(&cell[PREFIX..]);
                    text.len() as u32
                }));
                array.add_buffer(offsets).add_buffer(Buffer::from_vec(text))
            }
            Kind::Enum => {
                let position = |cell: &[u8]| node.by_name[&*String::from_utf8_lossy(&cell[PREFIX..])] as u32;
                let keys: Vec<_> = strings.flat_map(|cell| position(cell).to_le_bytes()).collect();
                let symbols = StringArray::from_iter_values(&node.symbols).into_data();
                array.add_buffer(spread.cells(&keys, 4)).add_child_data(symbols)
            }
            Kind::Bool => {
                let bytes = spread.cells(data, 1);
                array.add_buffer(BooleanBuffer::collect_bool(len, |at| bytes[at] != 0).into_inner())
            }
            Kind::Duration => {
                let intervals: Vec<_> = data.as_chunks().0.iter().take(values.len()).flat_map(interval).collect();
                array.add_buffer(spread.cells(&intervals, 16))
            }
            kind => array.add_buffer(spread.cells(data, kind.width().unwrap_or(0))),
        };
        self.used[column] += used;
        array.build()
    }
}

/// Avro's months, days and milliseconds as Arrow's months, days and nanoseconds.
fn interval(&[months_and_days @ .., m0, m1, m2, m3]: &[u8; 12]) -> [u8; 16] {
    let nanos = u128::from(u32::from_le_bytes([m0, m1, m2, m3])) * 1_000_000;
    (u128::from(u64::from_le_bytes(months_and_days)) | nanos << 64).to_le_bytes()
}

/// Puts values at the positions of `runs` that are at `level`.
struct Spread<'a> {
    runs: &'a Runs,
    level: u8,
    len: usize,
}

impl Spread<'_> {
    fn stretches(&self) -> impl Iterator<Item = (usize, bool)> {
        self.runs.0.iter().map(|run| (run.len as usize, run.level == self.level))
    }

    fn nulls(&self) -> NullBuffer {
        let mut bits = BooleanBufferBuilder::new(self.len);
        self.stretches().for_each(|(len, is_there)| bits.append_n(len, is_there));
        NullBuffer::new(bits.finish())
    }

    fn cells(&self, mut values: &[u8], width: usize) -> Buffer {
        let mut cells = MutableBuffer::with_capacity(self.len * width);
        for (len, is_there) in self.stretches() {
            if is_there {
                cells.extend_from_slice(&values[..len * width]);
                values = &values[len * width..];
            } else {
                cells.extend_zeros(len * width);
            }
        }
        cells.into()
    }

    fn offsets(&self, mut ends: impl Iterator<Item = u32>) -> Buffer {
        let mut offsets = Vec::with_capacity(self.len + 1);
        offsets.push(0);
        for (len, is_there) in self.stretches() {
            if is_there {
                offsets.extend(ends.by_ref().take(len));
            } else {
                offsets.resize(offsets.len() + len, offsets[offsets.len() - 1]);
            }
        }
        Buffer::from_vec(offsets)
    }
}
