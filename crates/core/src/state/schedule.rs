//! Which tasks are ready and which are under way, kept up to date without a pass over the plan.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::plan::Plan;

/// Tasks go by their position in the plan, and the two sets by their rank in urgency.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Schedule {
    by_rank: Vec<usize>,
    rank: Vec<usize>,
    dependents: Vec<Vec<usize>>,
    /// The dependencies that each task still lacks; `None` once one of them cannot come.
    lacking: Vec<Option<usize>>,
    ready: BTreeSet<usize>,
    active: BTreeSet<usize>,
}

impl Schedule {
    pub(super) fn new(plan: &Plan) -> Self {
        let by_rank = plan.by_urgency();
        let mut rank = vec![0; by_rank.len()];
        for (place, &position) in by_rank.iter().enumerate() {
            rank[position] = place;
        }
        let lacking: Vec<_> = plan.tasks().iter().map(|task| Some(task.deps.len())).collect();
        let ready =
            (0..rank.len()).filter(|&at| lacking[at] == Some(0)).map(|at| rank[at]).collect();
        Self {
            by_rank,
            rank,
            dependents: plan.dependents(),
            lacking,
            ready,
            active: BTreeSet::new(),
        }
    }

    /// Adds a task at the next position, and behind each task that `goes_first`. It lacks the tasks
    /// at these positions, or with `None` can never begin.
    pub(super) fn add(&mut self, lacking: Option<&[usize]>, goes_first: impl Fn(usize) -> bool) {
        let position = self.rank.len();
        let place = self.by_rank.partition_point(|&other| goes_first(other));
        let moved = |rank: usize| rank + usize::from(rank >= place);
        if place < position {
            self.rank.iter_mut().for_each(|rank| *rank = moved(*rank));
            for ranks in [&mut self.ready, &mut self.active] {
                *ranks = ranks.iter().copied().map(moved).collect();
            }
        }
        self.by_rank.insert(place, position);
        self.rank.push(place);
        self.dependents.push(Vec::new());
        self.lacking.push(lacking.map(<[usize]>::len));
        for &dep in lacking.unwrap_or_default() {
            self.dependents[dep].push(position);
        }
        self.ready.extend(lacking.is_some_and(<[usize]>::is_empty).then_some(place));
    }

    pub(super) fn start(&mut self, position: usize) {
        self.ready.remove(&self.rank[position]);
        self.active.insert(self.rank[position]);
    }

    /// Takes out a task that has not begun.
    pub(super) fn remove(&mut self, position: usize) {
        self.ready.remove(&self.rank[position]);
        self.lacking[position] = None;
    }

    /// Ends a task, and returns those that can never begin because it was not `accepted`.
    pub(super) fn end(&mut self, position: usize, accepted: bool) -> Vec<usize> {
        self.active.remove(&self.rank[position]);
        let mut blocked = Vec::new();
        let mut todo = self.dependents[position].clone();
        while let Some(next) = todo.pop() {
            let Some(lacking) = &mut self.lacking[next] else { continue };
            if accepted {
                *lacking = lacking.saturating_sub(1);
                if *lacking == 0 {
                    self.ready.insert(self.rank[next]);
                }
            } else {
                self.lacking[next] = None;
                blocked.push(next);
                todo.extend(&self.dependents[next]);
            }
        }
        blocked
    }

    pub(super) fn ready(&self) -> impl Iterator<Item = usize> {
        self.ready.iter().map(|&rank| self.by_rank[rank])
    }

    pub(super) fn active(&self) -> impl Iterator<Item = usize> + Clone {
        self.active.iter().map(|&rank| self.by_rank[rank])
    }
}
