//! Sorts a tape's leaves by column, so that each column can then be read in one tight loop.

/// The leaves that are sorted at a time. They and their text stay in the cache until they are read.
pub(super) const LEAVES_AT_A_TIME: usize = 8192;

/// A list for each column.
pub(super) struct Scatter<T> {
    lists: Vec<Vec<T>>,
    /// The columns whose lists are not empty.
    touched: Vec<u32>,
}

impl<T> Default for Scatter<T> {
    fn default() -> Self {
        Self { lists: Vec::new(), touched: Vec::new() }
    }
}

impl<T> Scatter<T> {
    pub fn make_room(&mut self, columns: usize) {
        self.lists.resize_with(columns.max(self.lists.len()), Vec::new);
    }

    #[inline(always)]
    pub fn push(&mut self, column: u32, item: T) {
        let list = &mut self.lists[column as usize];
        if list.is_empty() {
            self.touched.push(column);
        }
        list.push(item);
    }

    /// Hands each list that is not empty to `read`, and empties it.
    #[inline(always)]
    pub fn drain(&mut self, mut read: impl FnMut(usize, &[T])) {
        let is_wide = self.lists.len() > 1024;
        for column in self.touched.drain(..) {
            let list = &mut self.lists[column as usize];
            read(column as usize, list);
            list.clear();
            // Or each of thousands of columns could keep the room for all leaves.
            if is_wide && list.capacity() > 512 {
                *list = Vec::new();
            }
        }
    }
}
