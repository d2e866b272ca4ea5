//! Carries the flags that hints or Ion leave on a tape through a spool, as JSON text has no place for them.
//!
//! A record with flags has a string and a space before it on its line. The string has a letter for each leaf up to the
//! last that has a flag: `"@B" {"id":1,"at":"2024-05-06T07:08:09Z"}`.

use crate::error::Fault;
use crate::tally::Tally;
use crate::tape::{Entry, Record, TapeBuffer, flag};
use crate::transform::Stage;

/// The letter for no flags. A leaf's flags are added to it as four bits.
const NONE: u8 = b'@';

/// Says whether there was anything to write.
pub(crate) fn write(leaves: &[Entry], out: &mut Vec<u8>) -> bool {
    let letter = |leaf: &Entry| NONE | (leaf.flags() & !flag::MADE) >> 4;
    let Some(last) = leaves.iter().rposition(|leaf| letter(leaf) != NONE) else { return false };
    out.push(b'"');
    out.extend(leaves[..=last].iter().map(letter));
    out.extend_from_slice(b"\" ");
    true
}

/// Takes the marks off the tape, and puts their flags on the records. Windows must start with a line.
#[derive(Default)]
pub(crate) struct RestoreFlags {
    /// A batch may end between the marks and their record.
    marks: Vec<u8>,
}

impl Stage for RestoreFlags {
    fn begin_window(&mut self) {
        self.marks.clear();
    }

    fn apply(&mut self, text: &[u8], tape: &mut TapeBuffer, _: &mut Tally, _: &mut Vec<Fault>) {
        let is_marks = |record: &Record| text.get(record.end as usize) == Some(&b' ');
        for record in &tape.records {
            let leaves = &mut tape.entries[record.entries()];
            if is_marks(record) {
                text[leaves[0].range()].clone_into(&mut self.marks);
            } else {
                leaves.iter_mut().zip(self.marks.drain(..)).for_each(|(leaf, mark)| *leaf = leaf.with_flags(mark << 4));
            }
        }
        tape.retain_records(|_, record| !is_marks(record));
    }
}
