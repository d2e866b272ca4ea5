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
        self.lists().push_if_any(column, item);
    }

    /// For a loop that pushes many items.
    #[inline(always)]
    pub fn lists(&mut self) -> Lists<'_, T> {
        Lists { lists: &mut self.lists, touched: &mut self.touched }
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

pub(super) struct Lists<'a, T> {
    lists: &'a mut [Vec<T>],
    touched: &'a mut Vec<u32>,
}

impl<T> Lists<'_, T> {
    /// Does nothing if there is no such column.
    #[inline(always)]
    pub fn push_if_any(&mut self, column: u32, item: T) {
        #[cold]
        fn start_or_grow<T>(list: &mut Vec<T>, touched: &mut Vec<u32>, column: u32, item: T) {
            touched.extend(list.is_empty().then_some(column));
            list.push(item);
        }
        let Some(list) = self.lists.get_mut(column as usize) else { return };
        if list.is_empty() || list.len() == list.capacity() {
            return start_or_grow(list, self.touched, column, item);
        }
        list.push(item);
    }
}
