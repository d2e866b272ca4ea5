//! What the walker expects at each path. All of it is checked against the text, so it changes only the speed.

use super::path_id::{PathId, PathPlace, ROOT};

/// The longest lead that a shape holds itself, and the longest that can be predicted.
const SHORT_LEAD: usize = 31;
const LONG_LEAD: usize = 126;
/// Two vectors that start with a long lead.
type LongLead = [[u8; 64]; 2];
const _: () = assert!(LONG_LEAD <= size_of::<LongLead>());
// One step reads a comma, a lead, a quote and a string of up to 64 bytes, loosely.
const _: () = assert!(LONG_LEAD + 66 + crate::simd::LOOSE <= super::scanner::MARGIN);
/// The table of leads stops growing at this many.
const MOST_REMEMBERED: usize = 8192;

/// A [`PathPlace`] in 32 bits. The root stands for none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Choice(u32);

impl Choice {
    pub const NONE: Self = Self(0);

    #[inline(always)]
    fn of(place: PathPlace) -> Self {
        Self(place.0.try_into().unwrap_or(0))
    }

    #[inline(always)]
    pub fn place(self) -> PathPlace {
        PathPlace(self.0 as usize)
    }
}

/// What stage two expects at a path: one cache line, whose first half is compared with the text in one go.
#[derive(Debug, Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Shape {
    /// A zero in place of the `{` or `,` before this value, then the bytes up to it: white space, and a member's
    /// `"key":`.
    separator: u8,
    lead: [u8; SHORT_LEAD],
    /// One more than the lead's length, or zero if there is none.
    pub step: u8,
    /// The closing bracket of the enclosing container.
    pub closer: u8,
    is_shared: bool,
    /// The likely next member, or an element's own path.
    pub next: Choice,
    /// A short lead's bits. If it is long or there is none, the separator's, which never matches.
    pub mask: u32,
    /// Its place among the long leads, once it has had one.
    long: Option<u32>,
}

/// What stage two expects inside a container at a path.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Inside {
    /// An object's likely first member.
    pub first: Choice,
    /// The path of a list's elements, or the root before there is one.
    pub element: PathId,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Shapes {
    shapes: Vec<Shape>,
    insides: Vec<Inside>,
    long_leads: Vec<LongLead>,
    /// Objects and their members by a hash of the lead. The length is a power of two, and the latest wins.
    by_lead: Vec<[u16; 2]>,
    /// How many leads have been put there.
    remembered: usize,
    /// The last member whose key was taken for an id.
    last_id: PathId,
    pub(super) is_by_lines: bool,
}

impl Shapes {
    /// Must come before any other use.
    pub(super) fn reset(&mut self) {
        self.shapes.clear();
        self.insides.clear();
        self.long_leads.clear();
        (self.by_lead, self.remembered, self.last_id) = (vec![[0; 2]; 512], 0, ROOT);
    }

    /// Adds the next path's shape.
    #[inline(always)]
    pub(super) fn push(&mut self, is_element: bool, is_shared: bool) {
        let (closer, next) = match is_element {
            true => (b']', Choice::of(PathPlace::of(self.shapes.len() as PathId))),
            false => (b'}', Choice::NONE),
        };
        let (lead, long) = ([0; SHORT_LEAD], None);
        self.shapes.push(Shape { separator: 0, lead, step: 0, closer, is_shared, next, mask: 1, long });
        self.insides.push(Inside::default());
    }

    #[inline(always)]
    pub(super) fn as_ptr(&self) -> *const Shape {
        self.shapes.as_ptr()
    }

    #[inline(always)]
    pub(super) fn is_shared(&self, path: PathId) -> bool {
        self.shapes[path as usize].is_shared
    }

    #[inline(always)]
    pub(super) fn element(&mut self, list: PathId) -> &mut PathId {
        &mut self.insides[list as usize].element
    }

    /// The place must be that of an existing path.
    #[inline(always)]
    pub(super) unsafe fn inside(&self, container: PathPlace) -> &Inside {
        // SAFETY: as the caller vouches.
        unsafe { &*container.item(self.insides.as_ptr().cast_mut()) }
    }

    /// Expects inside the new member `id` what came inside the last such member, if that is shared.
    #[inline(always)]
    pub(super) fn pass_on_inside(&mut self, id: PathPlace) {
        let last = std::mem::replace(&mut self.last_id, id.path());
        let first = self.insides[last as usize].first;
        if self.shapes[first.place().path() as usize].is_shared {
            self.insides[id.path() as usize].first = first;
        }
    }

    /// Keeps the first `len` bytes of `text` as the lead at `place`, and tells whether it can be predicted.
    #[inline(always)]
    pub(super) fn keep_lead(&mut self, place: PathPlace, text: &[u8], len: usize) -> bool {
        let shape = &mut self.shapes[place.path() as usize];
        match (len, text.first_chunk(), text.as_chunks().0.first_chunk()) {
            (..=SHORT_LEAD, Some(lead), _) => (shape.lead, shape.mask) = (*lead, ((1 << len) - 1) << 1),
            (..=LONG_LEAD, _, Some(lead)) => {
                let at = *shape.long.get_or_insert(self.long_leads.len() as u32);
                match self.long_leads.get_mut(at as usize) {
                    Some(known) => *known = *lead,
                    None => self.long_leads.push(*lead),
                }
                shape.mask = 1;
            }
            _ => return false,
        }
        shape.step = len as u8 + 1;
        true
    }

    /// The shape's lead, if that is long.
    #[inline(always)]
    pub(super) fn long_lead(&self, shape: &Shape) -> Option<&LongLead> {
        (usize::from(shape.step) > SHORT_LEAD + 1).then(|| self.long_leads.get(shape.long? as usize))?
    }

    /// Notes that `member`, which has a lead with this hash, is in `object`.
    #[inline(always)]
    pub(super) fn remember(&mut self, member: PathPlace, object: PathPlace, hash: u64) {
        self.remembered += 1;
        if self.by_lead.len() < 8 * self.remembered.min(self.shapes.len()).min(MOST_REMEMBERED) {
            self.by_lead = vec![[0; 2]; 2 * self.by_lead.len()];
        }
        if let (Ok(object), Ok(member)) = (object.path().try_into(), member.path().try_into()) {
            let at = hash as usize & (self.by_lead.len() - 1);
            self.by_lead[at] = [object, member];
        }
    }

    /// A member of `object` whose lead may have this hash, or none.
    #[inline(always)]
    pub(super) fn recall(&self, object: PathPlace, hash: u64) -> Choice {
        // SAFETY: the table is never empty.
        let [known, member] = unsafe { *self.by_lead.get_unchecked(hash as usize & (self.by_lead.len() - 1)) };
        Choice(if PathId::from(known) == object.path() { u32::from(member) * 8 } else { 0 })
    }

    /// Expects `member` of `object` after `previous`, or else first. All must be existing paths.
    #[inline(always)]
    pub(super) unsafe fn predict(&mut self, member: PathPlace, object: PathPlace, previous: Option<PathPlace>) {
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
            self.shapes.iter_mut().filter(|shape| shape.step > 1).for_each(|shape| (shape.step, shape.mask) = (0, 1));
        }
        self.is_by_lines = is_by_lines;
    }
}
