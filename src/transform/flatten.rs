//! Joins nested keys into one, in place on the tape.

use foldhash::HashMap;

use super::relocate::Relocator;
use super::reserve::{GROWTH, Reserve};
use crate::error::{Fault, FaultKind, Result};
use crate::key_path::{Step, spell};
use crate::legacy::{Entry, PathId, Paths, ROOT, Record, Tag, TapeBuffer};
use crate::legacy::{Stage, Tally};

/// Joins nested keys: `{"a":{"b":1}}` gives `{"a.b":1}`. Lists, `{}` and `[]` stay as values.
///
/// ```
/// use tapemill::transform::Flatten;
///
/// let record = br#"{"a": {"b": 1, "c": [{"d": 2}]}}"#;
/// assert_eq!(Flatten::default().apply(record)?, r#"{"a.b":1,"a.c":[{"d":2}]}"#);
/// let unfolding = Flatten { separator: "_".into(), lists: true };
/// assert_eq!(unfolding.apply(record)?, r#"{"a_b":1,"a_c_0_d":2}"#);
/// # Ok::<(), tapemill::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Flatten {
    /// What stands between two keys. The default is a dot.
    pub separator: String,
    /// Also unfold lists by position: `a.0.b`.
    pub lists: bool,
}

impl Default for Flatten {
    fn default() -> Self {
        Self { separator: ".".to_owned(), lists: false }
    }
}

impl Flatten {
    /// Flattens each top-level value of `json`, and gives the results as compact JSON, with a newline between two.
    /// Two paths that give one name are an [`Error::Unfit`](crate::Error::Unfit).
    pub fn apply(&self, json: &[u8]) -> Result<String> {
        super::apply_to_text(&mut *self.stage(), json, Default::default(), &mut Default::default())
    }

    pub(crate) fn stage(&self) -> Box<dyn Stage + '_> {
        Box::new(Flattener::new(self, None))
    }
}

/// An index into [`Flattener::places`].
type PlaceId = u32;

/// The place of the record itself. As a guess it matches nothing, since no child has the root's path.
const TOP: PlaceId = 0;

/// With more places than this, they start afresh between batches.
const CROWDED: usize = 256 * 1024;

/// Where a value stands: a path, with a position in each list on the way.
#[derive(Clone, Copy, Default)]
struct Place {
    path: PathId,
    parent: PlaceId,
    /// The position in the parent, if that is a list.
    position: u32,
    /// The places that came last time as the first child and as the next sibling.
    guesses: [PlaceId; 2],
    /// The path of the flat name, or `ROOT` until a value needs it.
    flat: PathId,
    /// The path that its values get. It is `flat`, or an alias if origins are kept.
    written: PathId,
    /// The flat name's length, with one more for each step.
    cost: u64,
}

const FIRST_CHILD: usize = 0;
const NEXT_SIBLING: usize = 1;

pub(crate) struct Flattener<'a> {
    options: &'a Flatten,
    epoch: u64,
    records: u64,
    places: Vec<Place>,
    by_step: HashMap<(PlaceId, PathId, u32), PlaceId>,
    /// For each flat name's path, the last record that had it, and from which place.
    last_uses: Vec<(u64, PlaceId)>,
    /// If they are kept, the place behind each name that joins several steps.
    origins: Option<HashMap<PathId, PlaceId>>,
    relocator: Relocator,
    reserve: Reserve,
}

impl<'a> Flattener<'a> {
    fn new(options: &'a Flatten, origins: Option<HashMap<PathId, PlaceId>>) -> Self {
        let (places, by_step, last_uses, relocator, reserve) = Default::default();
        Self { options, epoch: 0, records: 0, places, by_step, last_uses, origins, relocator, reserve }
    }

    /// A flattener that can tell each name's [`origin`](Self::origin). One name may have several in different records,
    /// so it writes a path of its own for each.
    pub fn keeping_origins(options: &'a Flatten) -> Self {
        Self::new(options, Some(HashMap::default()))
    }

    /// The steps that were joined into this path of the latest batch, and their separator. A plain key has none.
    pub fn origin<'p>(&self, path: PathId, paths: &'p Paths) -> Option<(Vec<Step<'p>>, &'a str)> {
        let place = *self.origins.as_ref()?.get(&path)?;
        Some((self.steps(place, paths), &self.options.separator))
    }
}

impl Stage for Flattener<'_> {
    fn begin_window(&mut self) {
        self.reserve = Reserve::default();
    }

    fn apply<'a>(
        &'a mut self,
        _text: &[u8],
        tape: &'a mut TapeBuffer,
        _warnings: &mut Tally,
        failed: &mut Vec<Fault>,
    ) -> &'a mut TapeBuffer {
        if self.epoch != tape.paths.epoch() || self.places.len() > CROWDED {
            self.epoch = tape.paths.epoch();
            self.places = vec![Place::default()];
            self.by_step = HashMap::default();
            self.origins.iter_mut().for_each(HashMap::clear);
            self.relocator.clear();
        }
        let TapeBuffer { entries, records, paths, .. } = tape;
        let mut written = 0;
        records.retain_mut(|record| {
            let flattened = self.flatten(*record, entries, written, paths);
            record.entry = written as u32;
            flattened.map(|end| written = end).map_err(|fault| failed.push(fault)).is_ok()
        });
        entries.truncate(written);
        tape
    }
}

impl Flattener<'_> {
    /// Writes the flat record from `first` on, and gives its end. No entry is added, so none is overwritten unread.
    #[inline]
    fn flatten(
        &mut self,
        record: Record,
        entries: &mut [Entry],
        first: usize,
        paths: &mut Paths,
    ) -> Result<usize, Fault> {
        let lists = self.options.lists;
        let unfolds = |entry: &Entry| (entry.tag == Tag::Object || lists && entry.tag == Tag::List) && entry.value > 1;
        let mut read = record.entry as usize;
        let root = entries[read];
        if !unfolds(&root) {
            entries.copy_within(read..read + root.span(), first);
            return Ok(first + root.span());
        }
        self.records += 1;
        let mut allowance = self.reserve.headroom() + GROWTH * u64::from(record.end - record.start);
        let (end, mut write) = (read + root.value as usize, first + 1);
        let (mut previous, mut relation) = (TOP, FIRST_CHILD);
        read += 1;
        while read < end {
            let entry = entries[read];
            if entry.tag == Tag::End {
                previous = self.places[previous as usize].parent;
                read += 1;
                continue;
            }
            let mut id = self.places[previous as usize].guesses[relation];
            if self.places[id as usize].path != entry.path {
                id = self.find(previous, relation, entry.path, paths);
            }
            previous = id;
            if unfolds(&entry) {
                (relation, read) = (FIRST_CHILD, read + 1);
                continue;
            }
            relation = NEXT_SIBLING;
            let Place { mut flat, cost, .. } = self.places[id as usize];
            allowance = allowance.checked_sub(cost).ok_or_else(|| too_long(record))?;
            if flat == ROOT {
                flat = self.name(id, paths);
            }
            let (last_record, last_place) = std::mem::replace(&mut self.last_uses[flat as usize], (self.records, id));
            if last_record == self.records && last_place != id {
                self.check_same_keys(last_place, id, record, paths)?;
            }
            let flat = self.places[id as usize].written;
            if entry.is_container() {
                let span = entry.span();
                if read != write {
                    entries.copy_within(read..read + span, write);
                }
                self.relocator.relocate(&mut entries[write..write + span], flat, paths);
                (read, write) = (read + span, write + span);
            } else {
                entries[write] = Entry { path: flat, ..entry };
                (read, write) = (read + 1, write + 1);
            }
        }
        self.reserve.settle(allowance);
        entries[first] = Entry { tag: Tag::Object, value: (write - first) as u64, ..root };
        entries[write] = Entry::new(Tag::End, ROOT, 0, 0, 0);
        Ok(write + 1)
    }

    /// The place at `path` that has this relation to `previous`. It becomes the guess.
    #[cold]
    fn find(&mut self, previous: PlaceId, relation: usize, path: PathId, paths: &Paths) -> PlaceId {
        let before = self.places[previous as usize];
        let parent = if relation == FIRST_CHILD { previous } else { before.parent };
        let key = paths.name(path);
        let position = if relation == NEXT_SIBLING && key.is_none() { before.position + 1 } else { 0 };
        let id = *self.by_step.entry((parent, path, position)).or_insert_with(|| {
            let step = key.map_or(itoa::Buffer::new().format(position).len(), str::len);
            let cost = self.places[parent as usize].cost + (self.options.separator.len() + step + 1) as u64;
            self.places.push(Place { path, parent, position, cost, ..Place::default() });
            self.places.len() as PlaceId - 1
        });
        self.places[previous as usize].guesses[relation] = id;
        id
    }

    #[cold]
    fn name(&mut self, id: PlaceId, paths: &mut Paths) -> PathId {
        let steps = self.steps(id, paths);
        let is_plain = matches!(steps[..], [Step::Key(_)]);
        let name = steps.into_iter().filter_map(Step::name).collect::<Vec<_>>().join(&self.options.separator);
        let flat = paths.member(ROOT, &name);
        let place = &mut self.places[id as usize];
        (place.flat, place.written) = (flat, flat);
        if let Some(origins) = self.origins.as_mut().filter(|_| !is_plain) {
            place.written = paths.alias(flat);
            origins.insert(place.written, id);
        }
        if self.last_uses.len() < paths.count() {
            self.last_uses.resize(paths.count(), (0, TOP));
        }
        flat
    }

    /// Two places may have one name only as two spellings of a repeated key.
    #[cold]
    fn check_same_keys(&self, one: PlaceId, other: PlaceId, record: Record, paths: &Paths) -> Result<(), Fault> {
        let name = paths.name(self.places[one as usize].flat).unwrap_or_default();
        let (one, other) = (self.steps(one, paths), self.steps(other, paths));
        if one == other {
            return Ok(());
        }
        let cause = format!(
            "the paths {} and {} both flatten to the name \"{name}\" (--flatten-separator can keep them apart)",
            describe(&one),
            describe(&other)
        );
        Err(Fault::unfit(record.start as usize, cause))
    }

    fn steps<'p>(&self, mut id: PlaceId, paths: &'p Paths) -> Vec<Step<'p>> {
        let mut steps = Vec::new();
        while id != TOP {
            let place = &self.places[id as usize];
            steps.push(paths.name(place.path).map_or(Step::Position(place.position), Step::Key));
            id = place.parent;
        }
        steps.reverse();
        steps
    }
}

fn describe(steps: &[Step<'_>]) -> String {
    let describe = |step: &Step<'_>| match step {
        Step::Key(key) => format!(".{}", spell(key)),
        _ => format!("[{}]", step.name().unwrap_or_default()),
    };
    steps.iter().map(describe).collect()
}

#[cold]
fn too_long(record: Record) -> Fault {
    let cause = format!("the record's flattened names would be over {GROWTH} times as long as the record itself");
    Fault::new(FaultKind::Limit, record.start as usize, cause)
}
