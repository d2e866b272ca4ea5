//! The places that values stand at: paths, with a position in each list that is unfolded. Each is planned once.

use foldhash::HashMap;

use crate::key_path::Step;
use crate::tape::{Entry, PathId, Paths, ROOT};

/// An index into [`Places`].
pub(super) type PlaceId = u32;

/// The place of the record itself.
pub(super) const TOP: PlaceId = 0;

const NOWHERE: PlaceId = PlaceId::MAX;
const UNNAMED: PathId = PathId::MAX;

/// With more places than this, they start afresh between batches.
const CROWDED: usize = 256 * 1024;

#[derive(Clone, Copy)]
pub(super) struct Place {
    pub path: PathId,
    parent: PlaceId,
    /// The position in the parent, if that is an unfolded list.
    position: Option<u32>,
    /// Whether this step or one before it is a position.
    has_position: bool,
    /// The place that becomes a field of the flat record: this one, or a list around it that is not unfolded. If the
    /// record is such a list, it is the top.
    pub field: PlaceId,
    /// The field's depth before flattening.
    pub field_depth: u32,
    /// The length of the field's name, with one more for each step, so that empty keys are not free.
    pub name_cost: u32,
    /// The path that a leaf here gets, and the usual path of the field's name. Both are set when a leaf needs them.
    pub flat_path: PathId,
    pub name: PathId,
    /// The place of the leaf that came next last time, and how many containers that kept.
    prediction: (PlaceId, u32),
}

impl Place {
    #[inline(always)]
    pub fn is_named(&self) -> bool {
        self.flat_path != UNNAMED
    }
}

pub(super) struct Places {
    unfolds_lists: bool,
    separator_len: usize,
    epoch: u64,
    places: Vec<Place>,
    /// The only place at a path, if it has no position and a leaf has been there.
    by_path: Vec<PlaceId>,
    by_step: HashMap<(PlaceId, PathId, Option<u32>), PlaceId>,
    scratch: Vec<PathId>,
}

impl Places {
    pub fn new(unfolds_lists: bool, separator_len: usize) -> Self {
        let (places, by_path, by_step, scratch) = Default::default();
        Self { unfolds_lists, separator_len, epoch: 0, places, by_path, by_step, scratch }
    }

    /// Gets ready for a batch, and tells whether all places have lost their meaning.
    pub fn begin_batch(&mut self, paths: &Paths) -> bool {
        let starts_afresh = self.epoch != paths.epoch() || self.places.len() > CROWDED;
        if starts_afresh {
            let top = Place {
                path: ROOT,
                parent: TOP,
                position: None,
                has_position: false,
                field: TOP,
                field_depth: 0,
                name_cost: 0,
                flat_path: ROOT,
                name: ROOT,
                prediction: (NOWHERE, 0),
            };
            (self.epoch, self.places, self.by_path, self.by_step) =
                (paths.epoch(), vec![top], vec![TOP], HashMap::default());
        }
        self.by_path.resize(paths.count(), NOWHERE);
        starts_afresh
    }

    /// The place of a leaf. `previous` is that of the leaf before it in the record, or the top.
    #[inline(always)]
    pub fn find(&mut self, previous: PlaceId, leaf: &Entry, paths: &Paths) -> PlaceId {
        let only = self.by_path[leaf.path as usize];
        if only != NOWHERE {
            return only;
        }
        let (predicted, kept) = self[previous].prediction;
        let is_right = self.places.get(predicted as usize).is_some_and(|place| place.path == leaf.path);
        if is_right && kept as usize == leaf.kept() { predicted } else { self.walk_to(previous, leaf, paths) }
    }

    /// Goes up from `previous` to the containers that the leaf keeps, and from there down the rest of its path.
    #[inline(never)]
    fn walk_to(&mut self, previous: PlaceId, leaf: &Entry, paths: &Paths) -> PlaceId {
        let (mut id, mut position) = (TOP, 0);
        if leaf.kept() > 0 {
            let closed = leaf.kept()..paths.depth(self[previous].path);
            let sibling = self[closed.fold(previous, |id, _| self[id].parent)];
            (id, position) = (sibling.parent, sibling.position.map_or(0, |position| position + 1));
        }
        let (new_steps, mut scratch) =
            (paths.depth(leaf.path) - paths.depth(self[id].path), std::mem::take(&mut self.scratch));
        paths.for_last_steps(leaf.path, new_steps, &mut scratch, |path| {
            id = self.child(id, path, std::mem::take(&mut position), paths);
        });
        self.scratch = scratch;
        if self[id].has_position {
            self[previous].prediction = (id, leaf.kept() as u32);
        } else {
            self.by_path[leaf.path as usize] = id;
        }
        id
    }

    fn child(&mut self, parent: PlaceId, path: PathId, position: u32, paths: &Paths) -> PlaceId {
        let (outer, key) = (self[parent], paths.name(path));
        let position = (self.unfolds_lists && key.is_none()).then_some(position);
        *self.by_step.entry((parent, path, position)).or_insert_with(|| {
            let (id, has_position) = (self.places.len() as PlaceId, outer.has_position || position.is_some());
            let mut place =
                Place { path, parent, position, has_position, flat_path: UNNAMED, prediction: (NOWHERE, 0), ..outer };
            let step_len = key.map(str::len).or(position.map(|position| itoa::Buffer::new().format(position).len()));
            if let Some(step_len) = step_len.filter(|_| outer.field == parent) {
                let name_cost = outer.name_cost as usize + self.separator_len + step_len + 1;
                (place.field, place.field_depth) = (id, outer.field_depth + 1);
                place.name_cost = name_cost.try_into().unwrap_or(u32::MAX);
            }
            self.places.push(place);
            id
        })
    }

    /// The steps from the record to a field.
    pub fn steps<'p>(&self, field: PlaceId, paths: &'p Paths) -> Vec<Step<'p>> {
        let upward = std::iter::successors(Some(field), |&id| Some(self[id].parent)).take_while(|&id| id != TOP);
        let step = |id| self[id].position.map_or(Step::last_of(self[id].path, paths), Step::Position);
        let mut steps: Vec<_> = upward.map(step).collect();
        steps.reverse();
        steps
    }
}

impl std::ops::Index<PlaceId> for Places {
    type Output = Place;

    #[inline(always)]
    fn index(&self, id: PlaceId) -> &Place {
        &self.places[id as usize]
    }
}

impl std::ops::IndexMut<PlaceId> for Places {
    #[inline(always)]
    fn index_mut(&mut self, id: PlaceId) -> &mut Place {
        &mut self.places[id as usize]
    }
}
