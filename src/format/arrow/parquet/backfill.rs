//! Pages of nulls for a column that turned up after they were due.
//!
//! Their levels must still say which of the structs and lists around the column are there. Any older column in the same
//! containers has that in its own levels, so they are read back from it, and cut off at the innermost container that the
//! two share. The result is what would have been written had the column been known.

use foldhash::HashMap;
use parquet::basic::Encoding;
use parquet::column::page::Page;

use super::chunk::Chunk;
use super::hybrid::{put_levels, take_levels};
use super::page::{Packed, Packer};
use super::{Leaf, Table, failed};
use crate::error::Result;
use crate::format::arrow::layout::ROWS;
use crate::format::arrow::{Compression, growth};

/// The chunks of `old` as those of `new`, which has more columns.
pub(super) fn widen(mut chunks: Vec<Chunk>, old: &Table, new: &Table, compression: Compression) -> Result<Vec<Chunk>> {
    let (counterparts, same) = (growth::counterparts(&new.layout, &old.layout), new.same_leaves(old));
    let mut widened: Vec<_> = new.leaves.iter().map(|_| Chunk::default()).collect();
    // The new leaves, by the innermost old column that is around them or that they replace.
    let mut late = HashMap::<usize, Vec<usize>>::default();
    for (at, leaf) in new.leaves.iter().enumerate().filter(|&(at, _)| same[at].is_none()) {
        let mut outwards = std::iter::successors(Some(leaf.column), |&column| Some(new.layout.nodes[column].parent));
        late.entry(outwards.find_map(|column| counterparts[column]).unwrap_or(ROWS)).or_default().push(at);
    }
    let mut packer = Packer::new(compression);
    for (container, leaves) in late {
        let (donor, most) = (old.first_leaf(container), most_levels(old, container));
        for page in chunks[donor].reader(&old.leaves[donor], compression)? {
            let Page::DataPage { buf, num_values, .. } = page.map_err(failed)? else { continue };
            let levels = cut_off(&buf, num_values as usize, &old.leaves[donor], most);
            for &at in &leaves {
                widened[at].add_page(&new.leaves[at], null_page(&levels, &new.leaves[at], &mut packer)?);
            }
        }
    }
    for (chunk, old) in widened.iter_mut().zip(same) {
        old.into_iter().for_each(|old| *chunk = std::mem::take(&mut chunks[old]));
    }
    Ok(widened)
}

/// The highest repetition and definition level of a value of this column.
fn most_levels(table: &Table, mut column: usize) -> [u8; 2] {
    let [mut repeated, mut defined] = [0; 2];
    while column != ROWS {
        let node = &table.layout.nodes[column];
        let is_repeated = u8::from(node.position.is_item && node.parent != ROWS);
        (repeated, defined, column) =
            (repeated + is_repeated, defined + is_repeated + u8::from(node.nullable), node.parent);
    }
    [repeated, defined]
}

/// The repetition and definition levels of a page of `donor`, as far as they go up to `most`.
fn cut_off(mut page: &[u8], count: usize, donor: &Leaf, [repeated, defined]: [u8; 2]) -> [Vec<u8>; 2] {
    let [repetitions, definitions] = donor.most_levels().map(|most| take_levels(&mut page, most, count));
    let kept = repetitions.into_iter().zip(definitions).filter(|&(repetition, _)| repetition <= repeated);
    kept.map(|(repetition, definition)| (repetition, definition.min(defined))).unzip::<_, _, Vec<_>, Vec<_>>().into()
}

fn null_page(levels: &[Vec<u8>; 2], leaf: &Leaf, packer: &mut Packer) -> Result<Packed> {
    let (mut body, count) = (Vec::new(), levels[0].len());
    levels.iter().zip(leaf.most_levels()).for_each(|(levels, most)| put_levels(levels, most, None, &mut body));
    Ok(Packed { nulls: count, ..packer.data_page(leaf, &body, Encoding::PLAIN, count)? })
}

impl Leaf {
    fn most_levels(&self) -> [u8; 2] {
        [self.stored.max_rep_level() as u8, self.stored.max_def_level() as u8]
    }
}
