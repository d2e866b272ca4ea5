//! The dictionary pages of a row group that has ended. Any worker helps to compress them, as none can commit before.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::page::{Packed, Packer};
use super::{Leaf, Table};
use crate::error::Result;
use crate::format::arrow::distinct::Distinct;
use crate::sequencer::lock;

pub(super) struct Closing {
    table: Arc<Table>,
    /// One for each leaf.
    tasks: Vec<Mutex<Task>>,
    next: AtomicUsize,
}

struct Task {
    dictionary: Option<Distinct>,
    page: Option<Result<Packed>>,
}

impl Closing {
    pub fn new(table: Arc<Table>, dictionaries: impl Iterator<Item = Option<Distinct>>) -> Self {
        let tasks = dictionaries.map(|dictionary| Mutex::new(Task { dictionary, page: None })).collect();
        Self { table, tasks, next: AtomicUsize::new(0) }
    }

    /// Makes pages until none is left to start on.
    pub fn help(&self, packer: &mut Packer) {
        loop {
            let at = self.next.fetch_add(1, Ordering::Relaxed);
            let Some(task) = self.tasks.get(at) else { return };
            lock(task).run(&self.table.leaves[at], packer);
        }
    }

    /// Waits for the pages that others are making, and gives them all.
    pub fn finish(&self, packer: &mut Packer) -> Result<Vec<Option<Packed>>> {
        let page = |(task, leaf): (&Mutex<Task>, &Leaf)| {
            let mut task = lock(task);
            task.run(leaf, packer);
            task.page.take().transpose()
        };
        self.tasks.iter().zip(&self.table.leaves).map(page).collect()
    }
}

impl Task {
    fn run(&mut self, leaf: &Leaf, packer: &mut Packer) {
        if let Some(dictionary) = self.dictionary.take() {
            self.page = Some(packer.dictionary_page(leaf, dictionary.plain(), dictionary.len()));
        }
    }
}
