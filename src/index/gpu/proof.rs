//! A device must get a known text right before it is given any other.
//!
//! The scan over subgroups takes them to be full and numbered without gaps, which not every driver promises.

use std::sync::Arc;

use super::device::Device;
use crate::error::Result;
use crate::index::scalar::Scalar;
use crate::index::{Bitmaps, Indexer, SECTION, Summary};

/// The text goes in as batches of this size, so that the state is also carried from one to the next.
const BATCH: usize = 4 * SECTION;
const LEN: usize = 3 * BATCH - 100;

/// Retires a device whose results are not the reference's.
pub(super) fn prove(device: &Arc<Device>) -> Result<()> {
    let (text, mut indexer) = (known_text(), device.indexer()?);
    if results(&mut *indexer, &text)? == results(&mut Scalar::default(), &text)? {
        return Ok(());
    }
    Err(device.fail("it indexes a known text wrongly"))
}

/// So dense with quotes, backslashes and brackets that a scan cannot lose or swap blocks unnoticed.
fn known_text() -> Vec<u8> {
    const PIECES: [&str; 8] = ["\"", "\\", "\\", "{", "]", ",", "a", "é"];
    // A linear congruential generator, whose top bits are the good ones.
    let states =
        std::iter::successors(Some(1u32), |state| Some(state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223)));
    states.flat_map(|state| PIECES[state as usize >> 29].bytes()).take(LEN).collect()
}

/// The bitmaps up to the first batch that is said to have a bad byte, and the summaries.
fn results(indexer: &mut dyn Indexer, text: &[u8]) -> Result<(Vec<Bitmaps>, Vec<Summary>)> {
    let (mut batches, mut summaries) = (Vec::new(), Vec::new());
    for batch in text.chunks(BATCH) {
        let mut bitmaps = Bitmaps::default();
        if indexer.index(batch, bitmaps.resized(batch.len()))?.is_some() {
            break;
        }
        batches.push(bitmaps);
    }
    indexer.summarize(text, &mut summaries).map(|()| (batches, summaries))
}
