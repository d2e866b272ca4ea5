//! Works out, once for each path of a tape, which of the user's patterns name it.

use foldhash::HashMap;

use crate::key_path::{Matcher, Pattern, PatternId, Progress, Segment, Step, Strictness};
use crate::tape::{ByPath, PathId, Paths, ROOT};
use crate::transform::Stage;

/// How a pattern bears on a path, as a set of these bits. With `**`, several may hold.
pub(super) mod relation {
    /// It names the value here.
    pub const AT: u8 = 1;
    /// It names a container around the value.
    pub const AROUND: u8 = 2;
    /// It may name something inside the value.
    pub const INSIDE: u8 = 4;
}

/// An index into [`Matches::states`]. The root's is 0.
type StateId = u32;

/// What the paths have in common that no pattern tells apart.
struct State {
    progress: Progress,
    /// For each pattern.
    relations: Vec<u8>,
    /// Where the keys lead that no pattern names. This keeps keys that are ids cheap.
    by_other_key: Option<StateId>,
}

pub(super) struct Matches {
    automaton: Automaton,
    by_path: ByPath<StateId>,
    /// The epoch of the paths that the states were made for.
    epoch: u64,
}

struct Automaton {
    matcher: Matcher,
    patterns: usize,
    states: Vec<State>,
    ids: HashMap<(Progress, Vec<u8>), StateId>,
}

impl Matches {
    /// The patterns are known by their place in this list from then on.
    pub fn new(patterns: &[&Pattern]) -> Self {
        let mut matcher = Matcher::default();
        patterns.iter().zip(0..).for_each(|(pattern, id)| matcher.add(id, pattern, Strictness::Exact));
        let automaton = Automaton { matcher, patterns: patterns.len(), states: Vec::new(), ids: HashMap::default() };
        Self { automaton, by_path: ByPath::default(), epoch: 0 }
    }

    /// Matches the paths that are new. `earlier` are the stages that the tape has been through.
    pub fn update(&mut self, paths: &Paths, earlier: &[Box<dyn Stage + '_>]) {
        let Self { automaton, by_path, epoch } = self;
        if std::mem::replace(epoch, paths.epoch()) != paths.epoch() {
            automaton.states.clear();
            automaton.ids.clear();
            automaton.intern(automaton.matcher.start().clone(), vec![0; automaton.patterns]);
        }
        by_path.update(paths, |known, path| match earlier.iter().find_map(|stage| stage.origin(path, paths)) {
            Some((steps, separator)) => automaton.flattened(&steps, separator),
            None if path == ROOT => 0,
            None => automaton.step(known[paths.parent(path) as usize], Step::last_of(path, paths)),
        });
    }

    /// The relation of each pattern to a path.
    pub fn of(&self, path: PathId) -> &[u8] {
        &self.automaton.states[self.by_path[path as usize] as usize].relations
    }
}

impl Automaton {
    fn step(&mut self, from: StateId, step: Step<'_>) -> StateId {
        let is_other_key = matches!(step, Step::Key(key) if self.matcher.is_anonymous(key));
        let state = &self.states[from as usize];
        if let Some(known) = state.by_other_key.filter(|_| is_other_key) {
            return known;
        }
        let to = self.enter(from, self.matcher.step(&state.progress, step));
        if is_other_key {
            self.states[from as usize].by_other_key = Some(to);
        }
        to
    }

    /// A value whose steps were joined into one name answers to both, and so does each container that was around it.
    fn flattened(&mut self, steps: &[Step<'_>], separator: &str) -> StateId {
        let (mut state, mut name) = (0, String::new());
        for (n, &step) in steps.iter().enumerate() {
            name += if n == 0 { "" } else { separator };
            name += &step.name().unwrap_or_default();
            let mut progress = self.matcher.step(&self.states[state as usize].progress, step);
            let admits = |_: PatternId, segment: &Segment| n + 1 == steps.len() || matches!(segment, Segment::Key(_));
            self.matcher.add_name(&mut progress, &name, admits);
            state = self.enter(state, progress);
        }
        state
    }

    /// The state of a value that has come this far, inside a container in the state `outer`.
    fn enter(&mut self, outer: StateId, progress: Progress) -> StateId {
        let around = |outer: &u8| if outer & (relation::AT | relation::AROUND) == 0 { 0 } else { relation::AROUND };
        self.intern(progress, self.states[outer as usize].relations.iter().map(around).collect())
    }

    fn intern(&mut self, progress: Progress, mut relations: Vec<u8>) -> StateId {
        self.matcher.matches(&progress).for_each(|pattern| relations[pattern as usize] |= relation::AT);
        self.matcher.unfinished(&progress).for_each(|(pattern, _)| relations[pattern as usize] |= relation::INSIDE);
        *self.ids.entry((progress, relations)).or_insert_with_key(|(progress, relations)| {
            self.states.push(State { progress: progress.clone(), relations: relations.clone(), by_other_key: None });
            self.states.len() as StateId - 1
        })
    }
}
