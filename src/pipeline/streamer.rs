//! Hands records to the caller one by one.

use std::ops::ControlFlow;
use std::sync::Mutex;

use super::job::Job;
use super::{Options, Report};
use crate::error::{Error, Fault, Result};
use crate::format::Writer;
use crate::format::ion::VERSION_MARKER;
use crate::sequencer::lock;
use crate::source::ByteSource;
use crate::tally::Tally;
use crate::tape::{TapeRef, TextRole, Value, ValueStore};

/// Streams the records out of documents of any size, in order and in bounded memory.
///
/// | | Takes a [`Value`] | Takes a type, with the `serde` feature |
/// |---|---|---|
/// | On the calling thread | [`stream`](Self::stream) | |
/// | On all cores, with closures that may borrow | [`map`](Self::map) | `map_typed` |
/// | On all cores, as an iterator | [`iter_map`](Self::iter_map) | `deserialize` |
///
/// Each gives all records before a fault, and then the error.
///
/// ```
/// use std::ops::ControlFlow;
///
/// use tapemill::{Options, RecordStreamer, Records};
///
/// let options = Options { records: Records::Auto, envelope: true, ..Options::default() };
/// let page = br#"{"next": "p2", "data": [{"id": 7}, {"id": 8}]}"#.to_vec();
/// let mut ids = Vec::new();
/// let report = RecordStreamer { options }.stream(&page, |ordinal, record| {
///     ids.push((ordinal, record.get("id").and_then(|id| id.as_i64())));
///     ControlFlow::Continue(())
/// })?;
/// assert_eq!(ids, [(0, Some(7)), (1, Some(8))]);
/// assert_eq!((report.records, report.truncated), (2, false));
/// assert_eq!(report.envelope.as_deref(), Some(r#"{"next":"p2"}"#));
/// # Ok::<(), tapemill::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct RecordStreamer {
    /// How input is read. `threads` has no effect on [`RecordStreamer::stream`].
    pub options: Options,
}

impl RecordStreamer {
    /// Calls `each` with every record and its ordinal, from 0, until it breaks. The report counts the calls.
    pub fn stream(
        &self,
        source: &dyn ByteSource,
        mut each: impl FnMut(u64, Value<'_>) -> ControlFlow<()> + Send,
    ) -> Result<Report> {
        let options = Options { threads: 1, ..self.options.clone() };
        let caller = Mutex::new(Caller { each: &mut each, options: &options, records: 0, has_had_enough: false });
        let report = Job::new(source, &options)?.run(false, &|| Box::new(&caller));
        let caller = lock(&caller);
        let report = if caller.has_had_enough { after_stop(report) } else { report };
        report.map(|report| Report { records: caller.records, ..report })
    }
}

/// A fault after the last record that was wanted is no concern of the caller's, unless it casts doubt on those before.
pub(super) fn after_stop(report: Result<Report>) -> Result<Report> {
    report.or_else(|error| if let Error::Mismatch(_) = error { Err(error) } else { Ok(Report::default()) })
}

pub(super) fn text_role(options: &Options, tape: TapeRef<'_>) -> TextRole {
    let is_as_written = !options.changes_records() && !tape.text.starts_with(&VERSION_MARKER);
    if is_as_written { TextRole::Excerpt } else { TextRole::Storage }
}

struct Caller<'a> {
    each: &'a mut (dyn FnMut(u64, Value<'_>) -> ControlFlow<()> + Send),
    options: &'a Options,
    records: u64,
    has_had_enough: bool,
}

impl Writer for &Mutex<Caller<'_>> {
    fn write(&mut self, tape: TapeRef<'_>, _: &mut Tally) -> Result<(), Fault> {
        let mut caller = lock(self);
        for record in ValueStore::new(text_role(caller.options, tape)).values(tape) {
            if !caller.has_had_enough {
                let ordinal = caller.records;
                caller.has_had_enough = (caller.each)(ordinal, record).is_break();
                caller.records += 1;
            }
        }
        Ok(())
    }

    /// A lone worker always knows where its window starts, and never reads one again.
    fn discard(&mut self) {}

    fn commit(&mut self, _: bool) -> Result<()> {
        Ok(())
    }

    fn has_had_enough(&self) -> bool {
        lock(self).has_had_enough
    }
}
