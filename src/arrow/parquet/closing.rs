//! The dictionary pages of a row group that has ended. Any worker helps to compress them, as none can commit before.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::Leaf;
use super::bounds::Bounds;
use super::distinct::Dictionary;
use super::page::{Packed, Packer};
use crate::error::Result;
use crate::sequencer::lock;

pub(super) struct Closing {
    /// One for each leaf.
    tasks: Vec<Mutex<Task>>,
    next: AtomicUsize,
}

struct Task {
    dictionary: Option<Dictionary>,
    page: Option<Result<Packed>>,
}

impl Closing {
    pub fn new(dictionaries: impl Iterator<Item = Option<Dictionary>>) -> Self {
        let tasks = dictionaries.map(|dictionary| Mutex::new(Task { dictionary, page: None })).collect();
        Self { tasks, next: AtomicUsize::new(0) }
    }

    /// Makes pages until none is left to start on.
    pub fn help(&self, leaves: &[Leaf], packer: &mut Packer) {
        loop {
            let at = self.next.fetch_add(1, Ordering::Relaxed);
            let Some(task) = self.tasks.get(at) else { return };
            lock(task).run(&leaves[at], packer);
        }
    }

    /// Waits for the pages that others are making, and gives them all.
    pub fn finish(&self, leaves: &[Leaf], packer: &mut Packer) -> Result<Vec<Option<Packed>>> {
        let page = |(task, leaf): (&Mutex<Task>, &Leaf)| {
            let mut task = lock(task);
            task.run(leaf, packer);
            task.page.take().transpose()
        };
        self.tasks.iter().zip(leaves).map(page).collect()
    }
}

impl Task {
    fn run(&mut self, leaf: &Leaf, packer: &mut Packer) {
        if let Some(dictionary) = self.dictionary.take() {
            let page = packer.dictionary_page(&dictionary.plain, dictionary.len());
            self.page = Some(page.map(|page| Packed { bounds: Bounds::of(leaf, &dictionary.plain), ..page }));
        }
    }
}
