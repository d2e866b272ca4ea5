//! The pass that sends each record to its partition in the spool.
//!
//! One pass routes each record's text to its partition in a spool. Each partition is then converted as an input of its
//! own, so memory and open files do not grow with their number, and every file gets whole row groups or chunks.

mod spool;

use std::collections::BTreeMap;
use std::io;
use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;

use self::spool::Spool;
use crate::error::{Error, Fault, Result, printable};
use crate::format::Writer;
use crate::format::ion::VERSION_MARKER;
use crate::key_path::{Coverage, Watch, fresh_paths};
use crate::option_names::PARTITION_BY;
use crate::partition::value::{self, Kind};
use crate::partition::{Field, Level, Relation, marks};
use crate::sequencer::lock;
use crate::source::Input;
use crate::tally::Tally;
use crate::tape::escape::quoted;
use crate::tape::{ByPath, Printer, Record, TapeBuffer, TapeRef};

const MOST_PARTITIONS: usize = 10_000;

/// What the workers of the routing pass share.
pub(crate) struct Partitioner<'a> {
    fields: &'a [Field],
    /// Whether records differ from their text in the input.
    is_transformed: bool,
    census: Mutex<Census>,
    spool: Mutex<Spool>,
}

/// The partitions of the windows so far.
struct Census {
    /// By their values, as [`value::append`] writes them.
    numbers: HashMap<Vec<u8>, usize>,
    paths: Vec<String>,
    limits: Limits,
    is_marked: bool,
    coverage: Coverage,
}

/// What decides whether there may be another partition.
#[derive(Clone)]
struct Limits {
    levels: Vec<Level>,
    count: usize,
}

impl Limits {
    /// Counts a new partition, or says at which level it cannot be, and why.
    fn admit(&mut self, values: &[u8]) -> Result<(), (usize, String)> {
        for (at, (level, (kind, _))) in self.levels.iter_mut().zip(value::split(values)).enumerate() {
            let Some(kind) = kind.name() else { continue };
            let first = level.kind.get_or_insert_with(|| kind.to_owned());
            if first != kind {
                return Err((at, Level::mixed(&level.by, first, kind)));
            }
        }
        self.count += 1;
        if self.count > MOST_PARTITIONS {
            let advice = "choose a field with fewer values, or a longer period";
            return Err((
                self.levels.len() - 1,
                format!("{PARTITION_BY} gives over {MOST_PARTITIONS} partitions; {advice}"),
            ));
        }
        Ok(())
    }
}

impl<'a> Partitioner<'a> {
    /// `levels` has the kind of each field's earlier values.
    pub fn new(fields: &'a [Field], levels: Vec<Level>, is_transformed: bool) -> Self {
        let census = Census {
            numbers: HashMap::default(),
            paths: Vec::new(),
            limits: Limits { levels, count: 0 },
            is_marked: false,
            coverage: Coverage::default(),
        };
        Self { fields, is_transformed, census: Mutex::new(census), spool: Mutex::default() }
    }

    /// A writer that also gives every record to `beside`.
    pub fn writer<'w>(&'w self, beside: Box<dyn Writer + 'w>) -> Box<dyn Writer + 'w> {
        let relations = self.fields.iter().map(|_| ByPath::default()).collect();
        let (groups, by_values, spare, values, scratch, printer) = Default::default();
        Box::new(Router {
            shared: self,
            beside,
            relations,
            watch: Field::watch(self.fields),
            is_watched: ByPath::default(),
            groups,
            by_values,
            spare,
            limits: None,
            is_marked: false,
            values,
            scratch,
            printer,
        })
    }

    pub fn finish(self) -> Result<Sorted> {
        let Census { numbers, mut paths, limits, is_marked, coverage } =
            self.census.into_inner().unwrap_or_else(PoisonError::into_inner);
        let mut spool = self.spool.into_inner().unwrap_or_else(PoisonError::into_inner);
        let mut examples = BTreeMap::new();
        for values in numbers.keys() {
            for (level, (_, text)) in value::split(values).enumerate().filter(|(_, (kind, _))| *kind == Kind::String) {
                let Some(misreading) = value::misreading(text) else { continue };
                examples.entry((level, misreading)).and_modify(|least| *least = text.min(*least)).or_insert(text);
            }
        }
        let misread = |((level, misreading), text): ((usize, _), _)| {
            printable(&format!("{} meets {misreading}: {}", PARTITION_BY.with(&self.fields[level].by), quoted(text)))
        };
        let mut warnings: Vec<_> = examples.into_iter().map(misread).collect();
        if !paths.is_empty() {
            let is_only_null =
                |(place, level): &(usize, &Level)| level.kind.is_none() && !coverage.is_unmatched(*place);
            let no_value = |(_, level): (_, &Level)| {
                printable(&format!("{} found no value in any record", PARTITION_BY.with(&level.by)))
            };
            warnings
                .extend(limits.levels.iter().enumerate().filter(is_only_null).map(no_value).chain(coverage.warnings()));
        }
        // Without records, the partition of nulls gets the one empty part.
        if paths.is_empty() {
            let path = self.fields.iter().map(|field| value::folder(field, Kind::Null, "")).collect::<Result<_, _>>();
            paths.push(path.map_err(Error::Usage)?);
            spool.add([(0, &[][..])].into_iter()).map_err(spool_error)?;
        }
        Ok(Sorted { spool, paths, is_marked, levels: limits.levels, warnings })
    }
}

fn spool_error(error: io::Error) -> Error {
    let folder = std::env::temp_dir();
    Error::io(format!("the records that {PARTITION_BY} keeps in {} (set TMPDIR)", folder.display()), error)
}

/// All records, by partition.
pub(crate) struct Sorted {
    spool: Spool,
    paths: Vec<String>,
    /// Whether a partition's text has [`marks`].
    pub is_marked: bool,
    pub levels: Vec<Level>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy)]
pub(crate) struct Partition<'a> {
    sorted: &'a Sorted,
    number: usize,
}

impl Sorted {
    pub fn partitions(&self) -> impl Iterator<Item = Partition<'_>> {
        (0..self.paths.len()).map(|number| Partition { sorted: self, number })
    }
}

impl<'a> Partition<'a> {
    /// With a final slash.
    pub fn path(self) -> &'a str {
        &self.sorted.paths[self.number]
    }

    /// The bytes of JSON.
    pub fn size(self) -> u64 {
        self.sorted.spool.len_of(self.number)
    }

    pub fn input(self) -> Result<Input<'a>> {
        let text = self.sorted.spool.read(self.number).map_err(spool_error)?;
        let input = Input::reader(format!("<the records of {}>", self.path()), text);
        Ok(if self.sorted.is_marked { input.in_whole_lines(self.size()) } else { input })
    }
}

/// A window's records for one partition.
struct Group {
    values: Vec<u8>,
    path: String,
    text: Vec<u8>,
    /// Known after `arrange`.
    number: usize,
}

struct Router<'w> {
    shared: &'w Partitioner<'w>,
    beside: Box<dyn Writer + 'w>,
    /// For each field.
    relations: Vec<ByPath<Relation>>,
    watch: Watch,
    is_watched: ByPath<bool>,
    groups: Vec<Group>,
    by_values: HashMap<Vec<u8>, usize>,
    spare: Vec<Vec<u8>>,
    /// Those of the earlier windows, while this one is read again to find the record that breaks them.
    limits: Option<Limits>,
    is_marked: bool,
    values: Vec<u8>,
    scratch: Vec<u8>,
    printer: Printer,
}

impl Router<'_> {
    fn route(&mut self, tape: TapeRef<'_>, record: &Record) -> Result<(), (usize, String)> {
        let leaves = tape.entries_of(record);
        self.values.clear();
        for (level, (field, relations)) in self.shared.fields.iter().zip(&self.relations).enumerate() {
            let leaf =
                leaves.iter().rfind(|leaf| matches!(relations[leaf.path as usize], Relation::At | Relation::Inside));
            if leaf.is_some_and(|leaf| relations[leaf.path as usize] == Relation::Inside) {
                return Err((level, value::not_a_scalar(field)));
            }
            value::append(field, tape, leaf, &mut self.scratch, &mut self.values).map_err(|cause| (level, cause))?;
        }
        let group = self.by_values.get(&self.values).copied().map_or_else(|| self.add_group(), Ok)?;
        let text = &mut self.groups[group].text;
        let is_as_read = !self.shared.is_transformed && !tape.text.starts_with(&VERSION_MARKER);
        match is_as_read.then(|| &tape.text[record.range()]).filter(|line| memchr::memchr(b'\n', line).is_none()) {
            Some(line) => text.extend_from_slice(line),
            None => {
                self.is_marked |= marks::write(leaves, text);
                self.printer.write(tape, leaves, 0, text);
            }
        }
        text.push(b'\n');
        Ok(())
    }

    /// Looks for the fields, and for the paths that may have been meant, until all are found.
    fn watch(&mut self, tape: &TapeBuffer) {
        let fresh = fresh_paths(tape, &mut self.is_watched);
        for (level, relations) in self.relations.iter().enumerate() {
            if fresh.iter().any(|&path| relations[path as usize] == Relation::At) {
                self.watch.note_match(level, None);
            }
        }
        self.watch.note_paths(&fresh, &tape.paths);
    }

    fn add_group(&mut self) -> Result<usize, (usize, String)> {
        let levels = self.shared.fields.iter().zip(value::split(&self.values)).enumerate();
        let path = levels
            .map(|(level, (field, (kind, text)))| value::folder(field, kind, text).map_err(|cause| (level, cause)));
        let path = path.collect::<Result<_, _>>()?;
        if let Some(limits) = &mut self.limits
            && !lock(&self.shared.census).numbers.contains_key(&self.values)
        {
            limits.admit(&self.values)?;
        }
        self.by_values.insert(self.values.clone(), self.groups.len());
        self.groups.push(Group {
            values: self.values.clone(),
            path,
            text: self.spare.pop().unwrap_or_default(),
            number: 0,
        });
        Ok(self.groups.len() - 1)
    }

    /// A fault at a record's value for one level.
    fn fault(&self, tape: TapeRef<'_>, record: &Record, level: usize, cause: String) -> Fault {
        let leaf =
            tape.entries_of(record).iter().rfind(|leaf| self.relations[level][leaf.path as usize] == Relation::At);
        let at = leaf.filter(|leaf| leaf.tag().is_string() || leaf.tag().is_number());
        let at = at.map_or(record.start as usize, |leaf| tape.offset_of(record, leaf, leaf.path));
        Fault { record_start: record.start as usize, ..Fault::unfit(at, cause) }
    }

    fn clear(&mut self) {
        self.is_marked = false;
        self.by_values.clear();
        self.spare.clear();
        for Group { mut text, .. } in self.groups.drain(..) {
            // Each buffer would otherwise come to be as large as the largest group.
            text.shrink_to(4 * text.len());
            text.clear();
            self.spare.push(text);
        }
    }
}

impl Writer for Router<'_> {
    fn write(&mut self, tape: TapeRef<'_>, warnings: &mut Tally) -> Result<(), Fault> {
        let paths = &tape.buffer.paths;
        for (field, relations) in self.shared.fields.iter().zip(&mut self.relations) {
            relations.update(paths, |earlier, path| field.relation(earlier, paths, path));
        }
        if !self.watch.is_done() {
            self.watch(tape.buffer);
        }
        for record in &tape.buffer.records {
            self.route(tape, record).map_err(|(level, cause)| self.fault(tape, record, level, cause))?;
        }
        self.beside.write(tape, warnings)
    }

    fn needs_unique_keys(&self) -> bool {
        self.beside.needs_unique_keys()
    }

    fn discard(&mut self) {
        self.clear();
        self.watch.forget();
        self.is_watched.clear();
        self.beside.discard();
    }

    fn seal(&mut self) {
        self.beside.seal();
    }

    fn clashes_with_earlier_windows(&mut self) -> bool {
        let census = lock(&self.shared.census);
        let mut limits = census.limits.clone();
        let mut new = self.groups.iter().filter(|group| !census.numbers.contains_key(&group.values));
        self.limits = new.any(|group| limits.admit(&group.values).is_err()).then(|| census.limits.clone());
        self.limits.is_some()
    }

    fn arrange(&mut self, last: bool) -> Result<()> {
        let Census { numbers, paths, limits, is_marked, coverage } = &mut *lock(&self.shared.census);
        self.watch.report(coverage);
        *is_marked |= self.is_marked;
        for group in &mut self.groups {
            if !numbers.contains_key(&group.values) {
                // A window of JSON has failed before this, at a line. Ion has none.
                let refused =
                    |(_, cause): (_, String)| Error::BadFile { name: group.path.clone(), cause: printable(&cause) };
                limits.admit(&group.values).map_err(refused)?;
                numbers.insert(group.values.clone(), paths.len());
                paths.push(std::mem::take(&mut group.path));
            }
            group.number = numbers[&group.values];
        }
        self.beside.arrange(last)
    }

    fn pack(&mut self) -> Result<()> {
        self.beside.pack()
    }

    fn commit(&mut self, last: bool) -> Result<()> {
        let texts = self.groups.iter().map(|group| (group.number, &group.text[..]));
        lock(&self.shared.spool).add(texts).map_err(spool_error)?;
        self.clear();
        self.beside.commit(last)
    }

    fn fill(&mut self, threads: usize) -> Result<()> {
        self.beside.fill(threads)
    }
}
