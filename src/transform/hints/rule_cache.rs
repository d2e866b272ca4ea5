//! Remembers the verdict for each situation and the steps between them, so that a new path usually costs two lookups.
//! This is a lazily built deterministic automaton.

use foldhash::HashMap;

use super::precedence::{RuleSet, Situation, Verdict};
use crate::key_path::Step;

/// A situation's number in a [`RuleCache`].
pub(super) type StateId = u32;

/// The state of a record itself.
pub(super) const AT_ROOT: StateId = 0;

struct State {
    situation: Situation,
    verdict: Verdict,
    /// Where the elements of a list lead, and where the keys lead that no rule names.
    by_element: Option<StateId>,
    by_other_key: Option<StateId>,
}

pub(super) struct RuleCache<'h> {
    rules: &'h RuleSet,
    states: Vec<State>,
    ids: HashMap<Situation, StateId>,
}

impl<'h> RuleCache<'h> {
    pub fn new(rules: &'h RuleSet) -> Self {
        let mut cache = Self { rules, states: Vec::new(), ids: HashMap::default() };
        cache.intern(rules.at_root());
        cache
    }

    pub fn verdict(&self, state: StateId) -> &Verdict {
        &self.states[state as usize].verdict
    }

    /// Whether a container around the state's paths is dropped.
    pub fn is_buried(&self, state: StateId) -> bool {
        self.states[state as usize].situation.is_buried()
    }

    /// The state one step inside a container.
    pub fn step(&mut self, from: StateId, step: Step<'_>) -> StateId {
        let is_anonymous = matches!(step, Step::Key(key) if self.rules.matcher.is_anonymous(key));
        let State { situation, verdict, by_element, by_other_key } = &self.states[from as usize];
        if let Some(known) = by_other_key.filter(|_| is_anonymous).or(by_element.filter(|_| step == Step::Element)) {
            return known;
        }
        let to = self.intern(self.rules.inside((situation, verdict), step, false));
        if is_anonymous {
            self.states[from as usize].by_other_key = Some(to);
        } else if step == Step::Element {
            self.states[from as usize].by_element = Some(to);
        }
        to
    }

    /// The state after each of the steps that flattening joined into one name. The last is that of the value.
    pub fn flattened(&mut self, steps: &[Step<'_>], separator: &str) -> Vec<StateId> {
        let (mut states, mut name) = (Vec::<StateId>::with_capacity(steps.len()), String::new());
        for &step in steps {
            name += if states.is_empty() { "" } else { separator };
            name += &step.name().unwrap_or_default();
            let outer = &self.states[states.last().copied().unwrap_or(AT_ROOT) as usize];
            let mut situation = self.rules.inside((&outer.situation, &outer.verdict), step, true);
            let is_unfolded = states.len() + 1 < steps.len();
            if !is_unfolded || self.rules.matcher.names(&name) {
                self.rules.add_flat_name(&mut situation, &name, is_unfolded);
            }
            states.push(self.intern(situation));
        }
        states
    }

    fn intern(&mut self, situation: Situation) -> StateId {
        *self.ids.entry(situation).or_insert_with_key(|situation| {
            let verdict = self.rules.judge(situation);
            self.states.push(State { situation: situation.clone(), verdict, by_element: None, by_other_key: None });
            self.states.len() as StateId - 1
        })
    }
}
