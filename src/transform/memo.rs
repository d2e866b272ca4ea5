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
        let pair = u64::from(group) << 32 | u64::from(id);
        // The ids of one group tend to be consecutive, and then take consecutive slots.
        let slot = &mut self.slots[group.wrapping_mul(2531).wrapping_add(id) as usize % SLOTS];
        if slot.0 != pair {
            *slot = (pair, miss(compute));
        }
        slot.1
    }

    pub fn clear(&mut self) {
        self.slots.fill((NO_PAIR, T::default()));
    }
}
