//! Remembers recent answers by a pair of ids.

/// A table in which each pair has one slot, so a hit costs one compare. A newer pair takes the slot of an older one.
pub(super) struct Memo<T> {
    slots: Box<[(u64, T); SLOTS]>,
}

const SLOTS: usize = 4096;
const NO_PAIR: u64 = u64::MAX;

impl<T: Copy + Default> Default for Memo<T> {
    fn default() -> Self {
        Self { slots: Box::new([(NO_PAIR, T::default()); SLOTS]) }
    }
}

impl<T: Copy + Default> Memo<T> {
    #[inline(always)]
    pub fn get_or(&mut self, group: u32, id: u32, compute: impl FnOnce() -> T) -> T {
        #[cold]
        #[inline(never)]
        fn miss<T>(compute: impl FnOnce() -> T) -> T {
            compute()
        }
        let (pair, slot) = locate(group, id);
        let slot = &mut self.slots[slot];
        if slot.0 != pair {
            *slot = (pair, miss(compute));
        }
        slot.1
    }

    #[inline(always)]
    pub fn get(&self, group: u32, id: u32) -> Option<T> {
        let (pair, slot) = locate(group, id);
        let (found, answer) = self.slots[slot];
        (found == pair).then_some(answer)
    }

    pub fn set(&mut self, group: u32, id: u32, answer: T) {
        let (pair, slot) = locate(group, id);
        self.slots[slot] = (pair, answer);
    }

    pub fn clear(&mut self) {
        self.slots.fill((NO_PAIR, T::default()));
    }
}

/// The pair as one number, and its slot. The ids of a group tend to be consecutive, and then so are their slots.
#[inline(always)]
fn locate(group: u32, id: u32) -> (u64, usize) {
    (u64::from(group) << 32 | u64::from(id), group.wrapping_mul(2531).wrapping_add(id) as usize % SLOTS)
}
