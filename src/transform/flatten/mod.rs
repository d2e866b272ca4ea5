//! Joins nested keys into one, in place on the tape. Each leaf only gets a new path, and keeps fewer containers.

mod places;

use foldhash::HashMap;

use self::places::{PlaceId, Places, TOP};
use super::relocate::Relocator;
use super::reserve::{GROWTH, Reserve};
use crate::error::{Fault, FaultKind, Result};
use crate::key_path::{Step, spell};
use crate::option_names::FLATTEN_SEPARATOR;
use crate::tally::Tally;
use crate::tape::{Entry, PathId, Paths, ROOT, Record, TapeBuffer};
use crate::transform::Stage;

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
        super::apply_to_text(&mut *self.stage(false), json, Default::default(), &mut Default::default())
    }

    pub(crate) fn stage(&self, keeps_origins: bool) -> Box<dyn Stage + '_> {
        Box::new(Flattener::new(self, keeps_origins.then(HashMap::default)))
    }
}

/// One worker's flattening.
pub(super) struct Flattener<'a> {
    separator: &'a str,
    places: Places,
    /// The number of records so far.
    records: u64,
    /// For the path of each flat name, the last record that had it, and from which place.
    last_uses: Vec<(u64, PlaceId)>,
    /// If they are kept, the place behind each name that joins several steps.
    origins: Option<HashMap<PathId, PlaceId>>,
    relocator: Relocator,
    reserve: Reserve,
}

impl<'a> Flattener<'a> {
    fn new(Flatten { separator, lists }: &'a Flatten, origins: Option<HashMap<PathId, PlaceId>>) -> Self {
        let (places, last_uses) = (Places::new(*lists, separator.len()), vec![(0, TOP)]);
        Self {
            separator,
            places,
            records: 0,
            last_uses,
            origins,
            relocator: Relocator::default(),
            reserve: Reserve::default(),
        }
    }

    /// A flattener that can tell each name's [`origin`](Stage::origin). One name may have several in different records,
    /// so it writes a path of its own for each.
    pub fn keeping_origins(options: &'a Flatten) -> Self {
        Self::new(options, Some(HashMap::default()))
    }

    #[inline]
    fn flatten(&mut self, record: &Record, leaves: &mut [Entry], paths: &mut Paths) -> Result<(), Fault> {
        self.records += 1;
        let mut allowance = self.reserve.headroom() + GROWTH * record.range().len() as u64;
        let mut id = TOP;
        for leaf in leaves {
            id = self.places.find(id, leaf, paths);
            let (place, kept) = (&self.places[id], leaf.kept());
            let (field, field_depth) = (place.field, place.field_depth as usize);
            let starts_field = kept <= field_depth;
            allowance = allowance
                .checked_sub(u64::from(place.name_cost) * u64::from(starts_field))
                .ok_or_else(|| too_long(record))?;
            if !place.is_named() {
                self.name(id, paths);
            }
            let place = &self.places[id];
            // The containers between the record and the field are gone.
            let kept = kept.saturating_sub(field_depth.saturating_sub(1)).max(kept.min(1));
            *leaf = leaf.with_path(place.flat_path).with_kept(kept);
            let (last_record, last_field) =
                std::mem::replace(&mut self.last_uses[place.name as usize], (self.records, field));
            if (last_record == self.records) & (last_field != field) {
                self.check_same_steps(last_field, field, record, paths)?;
            }
        }
        self.reserve.settle(allowance);
        Ok(())
    }

    /// Gives a leaf's place its flat path, and its field a name if that has none yet.
    #[cold]
    fn name(&mut self, id: PlaceId, paths: &mut Paths) {
        let field = self.places[id].field;
        if !self.places[field].is_named() {
            let steps = self.places.steps(field, paths);
            let is_plain_key = matches!(steps[..], [Step::Key(_)]);
            let name = steps.into_iter().filter_map(Step::name).collect::<Vec<_>>().join(self.separator);
            let place = &mut self.places[field];
            place.name = paths.member(ROOT, &name);
            place.flat_path = place.name;
            if let Some(origins) = self.origins.as_mut().filter(|_| !is_plain_key) {
                place.flat_path = paths.alias(place.name);
                origins.insert(place.flat_path, field);
            }
            self.last_uses.resize(self.last_uses.len().max(paths.count()), (0, TOP));
        }
        let (field, place) = (self.places[field], &mut self.places[id]);
        place.name = field.name;
        place.flat_path = self.relocator.relocate(place.path, field.path, field.flat_path, paths);
    }

    /// Two fields of a record may have one name only as two spellings of a repeated key.
    #[cold]
    fn check_same_steps(&self, one: PlaceId, other: PlaceId, record: &Record, paths: &Paths) -> Result<(), Fault> {
        let name = paths.name(self.places[one].name).unwrap_or_default();
        let (one, other) = (self.places.steps(one, paths), self.places.steps(other, paths));
        if one == other {
            return Ok(());
        }
        let cause = format!(
            "the paths {} and {} both flatten to the name \"{name}\" ({FLATTEN_SEPARATOR} can keep them apart)",
            describe(&one),
            describe(&other)
        );
        Err(Fault::unfit(record.start as usize, cause))
    }
}

impl Stage for Flattener<'_> {
    fn begin_window(&mut self) {
        self.reserve = Reserve::default();
    }

    fn origin<'p>(&self, path: PathId, paths: &'p Paths) -> Option<(Vec<Step<'p>>, &str)> {
        let field = *self.origins.as_ref()?.get(&path)?;
        Some((self.places.steps(field, paths), self.separator))
    }

    fn apply(&mut self, _text: &[u8], tape: &mut TapeBuffer, _warnings: &mut Tally, failed: &mut Vec<Fault>) {
        if self.places.begin_batch(&tape.paths) {
            self.origins.iter_mut().for_each(HashMap::clear);
            self.relocator.clear();
        }
        let earlier_faults = failed.len();
        for record in &tape.records {
            failed.extend(self.flatten(record, &mut tape.entries[record.entries()], &mut tape.paths).err());
        }
        super::stage::drop_failed(tape, &failed[earlier_faults..]);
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
fn too_long(record: &Record) -> Fault {
    let cause = format!("the record's flattened names would be over {GROWTH} times as long as the record itself");
    Fault::new(FaultKind::Limit, record.start as usize, cause)
}
