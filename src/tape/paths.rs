//! The paths that a tape's entries stand at. Everything downstream looks things up by path id, and hashes no key.

use std::sync::atomic::{AtomicU64, Ordering};

use super::escape;
use super::keys::{KeyId, Keys, Spelling};
use crate::simd::opaque;

/// An index into [`Paths`]. A path's id is always above its parent's.
pub(crate) type PathId = u32;

/// The path of a record itself.
pub(crate) const ROOT: PathId = 0;

/// With more paths than this, keys are probably ids, and the table starts afresh between batches.
const CROWDED: usize = 18 * 1024;

/// With more paths than this, further ones are shared where that is allowed: at first, and once they have been crowded.
const MOST_EXACT: [usize; 2] = [6 * 1024, 1024];

/// The longest lead that can be predicted.
const LEAD: usize = 56;
/// The length of a lead that matches nothing.
pub(super) const NO_LEAD: u8 = u8::MAX;
// One step reads a comma, a lead, a quote and a string of up to 64 bytes, loosely.
const _: () = assert!(LEAD + 66 + crate::simd::LOOSE <= super::scanner::MARGIN);

/// A path as hot loops hold it: eight times its id, so that finding its item in a table takes no instruction.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Place(usize);

impl Place {
    pub const ROOT: Self = Self(0);

    #[inline(always)]
    pub fn of(path: PathId) -> Self {
        Self(path as usize * 8)
    }

    #[inline(always)]
    pub fn path(self) -> PathId {
        // A shift would take two instructions, as it overwrites its operand.
        opaque(self.0.rotate_right(3)) as PathId
    }

    /// The address of its item in a table by path, whose items have 8, 16, 32 or 64 bytes.
    #[inline(always)]
    pub fn item<T>(self, table: *mut T) -> *mut T {
        const { assert!(matches!(size_of::<T>(), 8 | 16 | 32 | 64)) };
        table.wrapping_byte_add(self.0 * (size_of::<T>() / 8))
    }
}

/// A [`Place`] in 32 bits. The root stands for none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Choice(u32);

impl Choice {
    pub const NONE: Self = Self(0);

    #[inline(always)]
    fn of(place: Place) -> Self {
        Self(place.0.try_into().unwrap_or(0))
    }

    #[inline(always)]
    pub fn place(self) -> Place {
        Place(self.0 as usize)
    }
}

/// What stage two expects at a path: one cache line, compared with the text in one go.
#[derive(Debug, Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Shape {
    /// The bytes from the `{` or `,` before this member to its value: `"key":` with its white space.
    pub lead: [u8; LEAD],
    /// The lead's length, which is zero only for an element.
    pub len: u8,
    /// One more than that.
    pub step: u8,
    /// The closing bracket of the enclosing container.
    pub closer: u8,
    is_shared: bool,
    /// The likely next member.
    pub next: Choice,
}

/// What stage two expects inside a container at a path.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Inside {
    /// An object's likely first member.
    pub first: Choice,
    /// The path of a list's elements, or the root before there is one.
    pub element: PathId,
}

#[derive(Debug, Clone, Copy)]
struct Step {
    parent: PathId,
    /// [`NO_KEY`] for the root and for elements.
    key: KeyId,
}

const NO_KEY: KeyId = KeyId::MAX;
const NO_PATH: PathId = PathId::MAX;

/// Every path seen so far: the root, a member of an object at a path, or any element of a list at a path.
///
/// Members are told apart by their spelling, so `"k"` and `"\u006b"` are two paths with one name. Ids depend on what a
/// worker happened to read before, and must never shape the output.
///
/// Keys that are ids, and deep trees, would make a path for nearly every value. A writer that needs only keys can
/// [`allow_sharing`](Self::allow_sharing): a *shared* path stands for its key in any object, or for an element of any list.
#[derive(Debug, Clone)]
pub(crate) struct Paths {
    pub(super) shapes: Vec<Shape>,
    insides: Vec<Inside>,
    steps: Vec<Step>,
    keys: Keys,
    /// The first path that ended with each key. Most keys have only one, and the others are in `further`.
    first_paths: Vec<PathId>,
    further: foldhash::HashMap<(PathId, KeyId), PathId>,
    /// Objects and their members by a hash of the lead. The length is a power of two, and the latest wins.
    by_lead: Vec<[u16; 2]>,

    pub(super) is_by_lines: bool,
    most_exact: usize,
    /// The shared element, which is also the parent of all shared paths, or [`NO_PATH`] before there is one.
    anywhere: PathId,
    last_id: PathId,
    /// How many leads have been put in `by_lead`.
    remembered: usize,
    epoch: u64,
}

impl Default for Paths {
    fn default() -> Self {
        let (shapes, insides, steps, keys, first_paths, further, by_lead, is_by_lines) = Default::default();
        let (most_exact, anywhere) = (usize::MAX, NO_PATH);
        let mut paths = Self {
            shapes,
            insides,
            steps,
            keys,
            first_paths,
            further,
            by_lead,
            is_by_lines,
            most_exact,
            anywhere,
            last_id: ROOT,
            remembered: 0,
            epoch: 0,
        };
        paths.reset();
        paths
    }
}

impl Paths {
    /// Changes whenever ids lose their meaning, and with it every table that is indexed by them. Never zero.
    #[inline]
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// The number of paths, which is one more than the highest id.
    #[inline]
    pub fn count(&self) -> usize {
        self.steps.len()
    }

    pub fn allow_sharing(&mut self) {
        self.most_exact = MOST_EXACT[0];
    }

    #[inline]
    pub fn is_shared(&self, path: PathId) -> bool {
        self.shapes[path as usize].is_shared
    }

    /// The path of the enclosing container, unless the path is shared. The root's is the root.
    #[inline]
    pub fn parent(&self, path: PathId) -> PathId {
        self.steps[path as usize].parent
    }

    /// The decoded key, if this is a member's path.
    #[inline]
    pub fn name(&self, path: PathId) -> Option<&str> {
        self.key(path).map(|key| self.keys.name(key))
    }

    /// The key as JSON text without its quotes, if this is a member's path.
    #[inline]
    pub fn spelling(&self, path: PathId) -> Option<&[u8]> {
        self.key(path).map(|key| self.keys.spelling(key))
    }

    /// What paths share when they end with the same spelling of a key.
    #[inline]
    pub fn key(&self, path: PathId) -> Option<KeyId> {
        Some(self.steps[path as usize].key).filter(|&key| key != NO_KEY)
    }

    /// The first path that ended with `key`.
    #[inline]
    pub fn first_with(&self, key: KeyId) -> PathId {
        self.first_paths[key as usize]
    }

    /// A hash of the key's name, which outlasts the epoch.
    #[inline]
    pub fn name_hash(&self, key: KeyId) -> u32 {
        self.keys.name_hash(key)
    }

    /// The path of the elements of a list at `list`.
    #[inline]
    pub fn element(&mut self, list: PathId) -> PathId {
        if self.insides[list as usize].element == ROOT {
            self.insides[list as usize].element =
                if self.count() > self.most_exact { self.anywhere() } else { self.add_element(list) };
        }
        self.insides[list as usize].element
    }

    /// The place must be that of an existing path.
    #[inline(always)]
    pub(super) unsafe fn inside(&self, container: Place) -> &Inside {
        // SAFETY: as the caller vouches.
        unsafe { &*container.item(self.insides.as_ptr().cast_mut()) }
    }

    /// The path of the member `name` of an object at `object`.
    pub fn member(&mut self, object: PathId, name: &str) -> PathId {
        if !escape::is_needed(name.as_bytes()) {
            return self.spelled_member(object, name.as_bytes(), name);
        }
        let mut spelling = Vec::new();
        escape::write(name.as_bytes(), &mut spelling);
        self.spelled_member(object, &spelling, name)
    }

    /// As [`Self::member`], for a key whose JSON text is known.
    pub fn spelled_member(&mut self, object: PathId, spelling: &[u8], name: &str) -> PathId {
        self.member_by(object, &Spelling::new(spelling, spelling.len()), || Some(name)).unwrap_or(ROOT)
    }

    /// As [`Self::member`], asking for the name only if the key is new.
    #[inline(always)]
    pub(super) fn member_by<'n>(
        &mut self,
        object: PathId,
        spelling: &Spelling<'_>,
        name: impl FnOnce() -> Option<&'n str>,
    ) -> Option<PathId> {
        let object = if self.is_shared(object) { self.anywhere } else { object };
        let key = match self.keys.find(spelling) {
            Ok(key) => key,
            Err(hash) => {
                let key = self.keys.add(spelling, name()?, hash);
                self.first_paths.push(self.count() as PathId);
                return Some(self.add(Step { parent: object, key }));
            }
        };
        if let Some(known) = self.find(object, key) {
            return Some(known);
        }
        let parent = if self.count() > self.most_exact { self.anywhere() } else { object };
        if let Some(known) = (parent != object).then(|| self.find(parent, key)).flatten() {
            return Some(known);
        }
        self.further.insert((parent, key), self.count() as PathId);
        Some(self.add(Step { parent, key }))
    }

    #[inline(always)]
    fn find(&self, object: PathId, key: KeyId) -> Option<PathId> {
        let first = self.first_paths[key as usize];
        if self.parent(first) == object { Some(first) } else { self.further.get(&(object, key)).copied() }
    }

    #[inline(always)]
    pub(super) fn key_count(&self) -> usize {
        self.first_paths.len()
    }

    /// Expects inside the new member `id` what came inside the last such member, if that is shared.
    #[inline(always)]
    pub(super) fn pass_on_inside(&mut self, id: Place) {
        let last = std::mem::replace(&mut self.last_id, id.path());
        let first = self.insides[last as usize].first;
        if self.is_shared(first.place().path()) {
            self.insides[id.path() as usize].first = first;
        }
    }

    /// Keeps the first `len` bytes of `text` as the lead of `path`, and tells whether it can be predicted.
    #[inline(always)]
    pub(super) fn keep_lead(&mut self, place: Place, text: &[u8], len: usize) -> bool {
        let (Some(lead), ..=LEAD) = (text.first_chunk(), len) else { return false };
        let shape = &mut self.shapes[place.path() as usize];
        (shape.lead, shape.len, shape.step) = (*lead, len as u8, len as u8 + 1);
        true
    }

    /// Notes that `member`, which has a lead with this hash, is in `object`.
    #[inline(always)]
    pub(super) fn remember(&mut self, member: Place, object: Place, hash: u64) {
        self.remembered += 1;
        if self.by_lead.len() < 8 * self.remembered.min(self.count()).min(CROWDED / 2) {
            self.by_lead = vec![[0; 2]; 2 * self.by_lead.len()];
        }
        if let (Ok(object), Ok(member)) = (object.path().try_into(), member.path().try_into()) {
            let at = hash as usize & (self.by_lead.len() - 1);
            self.by_lead[at] = [object, member];
        }
    }

    /// A member of `object` whose lead may have this hash, or none.
    #[inline(always)]
    pub(super) fn recall(&self, object: Place, hash: u64) -> Choice {
        // SAFETY: the table is never empty.
        let [known, member] = unsafe { *self.by_lead.get_unchecked(hash as usize & (self.by_lead.len() - 1)) };
        Choice(if PathId::from(known) == object.path() { u32::from(member) * 8 } else { 0 })
    }

    /// Expects `member` of `object` after `previous`, or else first. All must be existing paths.
    #[inline(always)]
    pub(super) unsafe fn predict(&mut self, member: Place, object: Place, previous: Option<Place>) {
        let shapes = self.shapes.as_mut_ptr();
        // SAFETY: as the caller vouches.
        unsafe {
            match previous.map(|previous| previous.item(shapes)) {
                // After a shared path, the object may be any other.
                Some(previous) if (*previous).is_shared && !(*member.item(shapes)).is_shared => {}
                Some(previous) => (*previous).next = Choice::of(member),
                None => (*object.item(self.insides.as_mut_ptr())).first = Choice::of(member),
            }
        }
    }

    /// Says whether the coming records must each stay on one line, in which case no lead may hold a newline.
    pub fn set_by_lines(&mut self, is_by_lines: bool) {
        if is_by_lines && !self.is_by_lines {
            self.shapes.iter_mut().filter(|shape| shape.len > 0).for_each(|shape| shape.len = NO_LEAD);
        }
        self.is_by_lines = is_by_lines;
    }

    fn anywhere(&mut self) -> PathId {
        if self.anywhere == NO_PATH {
            self.anywhere = self.count() as PathId;
            self.add_element(self.anywhere);
        }
        self.anywhere
    }

    fn add_element(&mut self, list: PathId) -> PathId {
        let element = self.add(Step { parent: list, key: NO_KEY });
        // After an element's comma comes another element, with nothing to compare.
        let shape = &mut self.shapes[element as usize];
        (shape.len, shape.step, shape.next) = (0, 1, Choice::of(Place::of(element)));
        element
    }

    #[inline(always)]
    fn add(&mut self, step: Step) -> PathId {
        self.steps.push(step);
        let (closer, is_shared) = (if step.key == NO_KEY { b']' } else { b'}' }, step.parent == self.anywhere);
        self.shapes.push(Shape { lead: [0; LEAD], len: NO_LEAD, step: 0, closer, is_shared, next: Default::default() });
        self.insides.push(Inside::default());
        (self.steps.len() - 1) as PathId
    }

    pub(super) fn reset_if_crowded(&mut self) {
        if self.count() > CROWDED || self.keys.bytes() > 128 * CROWDED {
            self.reset();
            if self.most_exact != usize::MAX {
                self.most_exact = MOST_EXACT[1];
            }
        }
    }

    fn reset(&mut self) {
        static EPOCHS: AtomicU64 = AtomicU64::new(1);
        self.epoch = EPOCHS.fetch_add(1, Ordering::Relaxed);
        self.shapes.clear();
        self.insides.clear();
        self.steps.clear();
        self.keys.clear(CROWDED * 3 / 2);
        self.first_paths.clear();
        self.further.clear();
        self.further.shrink_to(CROWDED * 3 / 2);
        (self.by_lead, self.remembered) = (vec![[0; 2]; 512], 0);
        (self.anywhere, self.last_id) = (NO_PATH, ROOT);
        self.add(Step { parent: ROOT, key: NO_KEY });
    }
}

/// Something remembered for each path, such as a symbol id, a hint or a column.
#[derive(Debug, Clone)]
pub(crate) struct ByPath<T> {
    items: Vec<T>,
    epoch: u64,
}

impl<T> Default for ByPath<T> {
    fn default() -> Self {
        Self { items: Vec::new(), epoch: 0 }
    }
}

impl<T> ByPath<T> {
    /// Gives one item for each of `paths`. `make` gets the items so far, its parent's among them, and a new path.
    #[inline]
    pub fn update(&mut self, paths: &Paths, mut make: impl FnMut(&[T], PathId) -> T) -> &mut [T] {
        if self.epoch != paths.epoch() {
            self.clear();
            self.epoch = paths.epoch();
        }
        for path in self.items.len()..paths.count() {
            self.items.push(make(&self.items, path as PathId));
        }
        &mut self.items
    }

    pub fn clear(&mut self) {
        self.items.clear();
    }

    /// The first item's address, through which they may be written until the next update.
    #[inline(always)]
    pub fn as_raw(&self) -> *mut T {
        self.items.as_ptr().cast_mut()
    }
}

impl<T> std::ops::Deref for ByPath<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<T> std::ops::DerefMut for ByPath<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items
    }
}
