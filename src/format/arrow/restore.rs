//! From record batches back to a window's columns, for those that were written before a late key changed the schema.

use arrow_array::RecordBatch;
use arrow_buffer::BooleanBuffer;
use arrow_data::ArrayData;

use super::column::Kind;
use super::layout::ROWS;
use super::shred::Shredder;

/// Appends a batch that was made from the window's layout. That must be an inferred one, which has no Avro types.
pub(super) fn append(batch: &RecordBatch, window: &mut Shredder) {
    let (layout, first) = (window.layout.clone(), window.rows());
    layout.top.iter().zip(batch.columns()).for_each(|(&column, array)| add(&array.to_data(), column, first, window));
    window.items[ROWS] += batch.num_rows() as u32;
}

/// The array's values go to the slots from `first` on.
fn add(array: &ArrayData, column: usize, first: u32, window: &mut Shredder) {
    let (layout, items_before) = (window.layout.clone(), window.items[column]);
    let (node, cells) = (&layout.nodes[column], &mut window.columns[column]);
    let filled = match array.nulls() {
        _ if node.kind == Kind::Null => Vec::new(),
        Some(nulls) => nulls.valid_slices().collect(),
        None => Vec::from_iter((!array.is_empty()).then_some((0, array.len()))),
    };
    for (start, end) in filled {
        cells.mark(first + start as u32..first + end as u32);
        let offsets = || array.buffer::<u32>(0)[start..end].iter();
        match (node.kind, node.kind.width()) {
            (Kind::Struct, _) => {}
            (Kind::List | Kind::Map, _) => cells.offsets.extend(offsets().map(|offset| items_before + offset)),
            (Kind::Bool, _) => {
                let bits = BooleanBuffer::new(array.buffers()[0].clone(), start, end - start);
                cells.data.extend(bits.iter().map(u8::from));
            }
            (_, Some(width)) => cells.data.extend_from_slice(&array.buffers()[0][start * width..end * width]),
            (_, None) => cells.offsets.extend(offsets().map(|offset| cells.data.len() as u32 + offset)),
        }
    }
    let (children, first) = match (node.kind, array.child_data()) {
        (Kind::Utf8 | Kind::Json, _) => return cells.data.extend_from_slice(&array.buffers()[1]),
        (Kind::Map, [entries]) => (entries.child_data(), items_before),
        (Kind::List, items) => (items, items_before),
        (_, fields) => (fields, first),
    };
    if node.position.has_items {
        window.items[column] += children[0].len() as u32;
    }
    children.iter().zip(&node.children).for_each(|(array, &child)| add(array, child, first, window));
}
