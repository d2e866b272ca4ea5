//! Tables with an item for each path.

use super::paths::{PathId, Paths};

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
