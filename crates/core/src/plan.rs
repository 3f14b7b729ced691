//! A plan: tasks, and which of them need which.

mod assignment;

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::did_you_mean;
use crate::freshness::Criticality;
use crate::id::{Digest, LaneName, TaskId};
use crate::scope::Scope;

/// The priority of a task that names none.
pub const DEFAULT_PRIORITY: f64 = 0.5;

/// The goal of commits that are gated with no word on what they were for.
pub const UNSTATED_GOAL: &str = "(not stated)";

/// What a task asks of its agent has to fit into one environment variable.
pub const LONGEST_GOAL: usize = 100_000;

/// One node of a plan.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Task {
    /// Unique in its plan.
    pub id: TaskId,
    /// What the agent is asked to do.
    pub goal: String,
    /// The kind of work.
    pub lane: LaneName,
    /// The tasks whose work it starts from.
    pub deps: Vec<TaskId>,
    /// The paths that it may change; empty for no bound.
    pub scope: Scope,
    /// Of two ready tasks, the higher starts first.
    pub priority: f64,
    /// Whether it waits for a stale code index.
    #[serde(default, skip_serializing_if = "Criticality::is_low")]
    pub criticality: Criticality,
    /// The tests that must pass, beside those that the goal names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<String>,
    /// How much work it is, beside the others.
    #[serde(default, skip_serializing_if = "Size::is_medium")]
    pub size: Size,
    /// How to tell that it is done, in words for its agent and its reviewer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub acceptance: Vec<String>,
    /// The files that it is to add, which a plan may name although they do not exist.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub creates: Vec<String>,
    /// The edits that it is to make, and no others; empty where it is not held to a list.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub todo: Vec<crate::todo::Item>,
}

/// How much work a task is. Only estimates and rehearsals go by it.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum Size {
    /// A few lines in one place.
    Small,
    /// An ordinary fix or feature, with its tests.
    #[default]
    Medium,
    /// Work across many files.
    Large,
}

impl Size {
    /// Whether it is that of a task which names none.
    pub fn is_medium(&self) -> bool {
        *self == Self::Medium
    }
}

impl std::fmt::Display for Size {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// A graph of tasks with unique ids, known dependencies and no cycle.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    tasks: Vec<Task>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    context: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    prd: String,
}

/// Why some tasks make no plan.
#[derive(Debug, Clone, PartialEq)]
pub struct Flaw {
    /// The position of the task at fault.
    pub task: usize,
    /// What is wrong with it.
    pub error: Error,
}

impl Task {
    /// A task that waits for no other, and is in no way special.
    pub fn new(id: TaskId, goal: String, lane: LaneName, scope: Scope) -> Self {
        Self {
            id,
            goal,
            lane,
            deps: Vec::new(),
            scope,
            priority: DEFAULT_PRIORITY,
            criticality: Criticality::Low,
            tests: Vec::new(),
            size: Size::Medium,
            acceptance: Vec::new(),
            creates: Vec::new(),
            todo: Vec::new(),
        }
    }

    /// Its goal, unless nobody gave one.
    pub fn stated_goal(&self) -> Option<&str> {
        Some(self.goal.as_str()).filter(|goal| *goal != UNSTATED_GOAL)
    }
}

impl Plan {
    /// Checks `tasks` against each other and against the lanes that exist, and names every flaw.
    pub fn new(tasks: Vec<Task>, lanes: &[&str]) -> Result<Self, Vec<Flaw>> {
        let plan = Self { tasks, context: String::new(), prd: String::new() };
        let positions = plan.positions();
        let mut flaws = Vec::new();
        for (position, task) in plan.tasks.iter().enumerate() {
            let Task { id, lane, .. } = task;
            let mut flaw = |message: String, hint: String| {
                flaws.push(Flaw { task: position, error: Error::input(message).hint(hint) });
            };
            if id.as_str().is_empty() || id.as_str().contains(char::is_control) {
                flaw("a task has no usable id".into(), "give it a short name on one line".into());
            }
            if positions[id] != position {
                flaw(format!("two tasks have the id `{id}`"), "give each task its own id".into());
            }
            if task.goal.trim().is_empty() {
                flaw(
                    format!("task `{id}` has an empty goal"),
                    "say what the agent is to do".into(),
                );
            }
            if !lanes.contains(&lane.as_str()) {
                let hint = did_you_mean(lane.as_str(), lanes.iter().copied());
                flaw(format!("task `{id}` names the unknown lane `{lane}`"), hint);
            }
            // Each hint costs a pass over all ids, so a task gets one.
            if let Some(dep) = task.deps.iter().find(|dep| !positions.contains_key(dep)) {
                let others = plan.tasks.iter().map(|other| other.id.as_str());
                let hint = did_you_mean(dep.as_str(), others.filter(|other| *other != id.as_str()));
                flaw(format!("task `{id}` depends on the unknown task `{dep}`"), hint);
            }
            if flaws.len() >= MOST_FLAWS {
                break;
            }
        }
        flaws.extend(plan.cycle());
        if flaws.is_empty() { Ok(plan) } else { Err(flaws) }
    }

    /// The tasks, in the order in which they were written.
    pub fn tasks(&self) -> &[Task] {
        &self.tasks
    }

    /// The same, with what the agent of every task is told besides its own goal.
    #[must_use]
    pub fn with_context(self, context: &str) -> Self {
        Self { context: context.trim().to_owned(), ..self }
    }

    /// What the agent of every task is told; empty for nothing.
    pub fn context(&self) -> &str {
        &self.context
    }

    /// The same, with the PRD that it serves.
    #[must_use]
    pub fn with_prd(self, prd: &str) -> Self {
        Self { prd: prd.trim().to_owned(), ..self }
    }

    /// The PRD that the agent of every task is shown; empty for none.
    pub fn prd(&self) -> &str {
        &self.prd
    }

    /// The hash that locks it.
    pub fn digest(&self) -> Digest {
        Digest::of(serde_json::to_vec(self).unwrap_or_default())
    }

    /// Adds a task that has an id of its own, and waits only for tasks that are there.
    pub fn push(&mut self, task: Task) {
        self.tasks.push(task);
    }

    /// The same graph, after `change` has seen to each task's lane and scope.
    pub(crate) fn reassigned(mut self, change: impl Fn(&mut LaneName, &mut Scope)) -> Self {
        self.tasks.iter_mut().for_each(|task| change(&mut task.lane, &mut task.scope));
        self
    }

    /// For each task, the positions of those that depend on it directly.
    pub fn dependents(&self) -> Vec<Vec<usize>> {
        let positions = self.positions();
        let mut dependents = vec![Vec::new(); self.tasks.len()];
        for (position, task) in self.tasks.iter().enumerate() {
            for dep in task.deps.iter().filter_map(|dep| positions.get(dep)) {
                dependents[*dep].push(position);
            }
        }
        dependents
    }

    /// All positions, most urgent first: by priority, then by the longest chain that waits.
    pub fn by_urgency(&self) -> Vec<usize> {
        let dependents = self.dependents();
        let mut chain = vec![0_usize; self.tasks.len()];
        for position in sorted(&dependents).into_iter().rev() {
            chain[position] =
                dependents[position].iter().map(|next| chain[*next] + 1).max().unwrap_or(0);
        }
        let mut order: Vec<usize> = (0..self.tasks.len()).collect();
        order.sort_by(|&a, &b| {
            self.tasks[b].priority.total_cmp(&self.tasks[a].priority).then(chain[b].cmp(&chain[a]))
        });
        order
    }

    /// The positions of the chain of dependent tasks whose lengths add up to most, first to last.
    pub fn longest_chain(&self, length: impl Fn(usize) -> f64) -> Vec<usize> {
        let dependents = self.dependents();
        let (mut reach, mut next) = (vec![0.0; self.tasks.len()], vec![None; self.tasks.len()]);
        let farthest = |among: &[usize], reach: &[f64]| {
            among.iter().copied().min_by(|&a, &b| reach[b].total_cmp(&reach[a]))
        };
        let order = sorted(&dependents);
        for &position in order.iter().rev() {
            next[position] = farthest(&dependents[position], &reach);
            reach[position] = length(position) + next[position].map_or(0.0, |next| reach[next]);
        }
        std::iter::successors(farthest(&order, &reach), |&position| next[position]).collect()
    }

    /// Where each id first stands.
    fn positions(&self) -> HashMap<&TaskId, usize> {
        self.tasks.iter().enumerate().rev().map(|(position, task)| (&task.id, position)).collect()
    }

    /// One cycle, if there is any.
    fn cycle(&self) -> Option<Flaw> {
        let positions = self.positions();
        let mut stuck = vec![true; self.tasks.len()];
        for position in sorted(&self.dependents()) {
            stuck[position] = false;
        }
        // Every stuck task has a stuck dependency, so following those must come round.
        let mut at = stuck.iter().position(|stuck| *stuck)?;
        let mut path = Vec::new();
        let mut visited = HashMap::new();
        while !visited.contains_key(&at) {
            visited.insert(at, path.len());
            path.push(self.tasks[at].id.as_str());
            at = *self.tasks[at]
                .deps
                .iter()
                .filter_map(|dep| positions.get(dep))
                .find(|dep| stuck[**dep])?;
        }
        path.push(self.tasks[at].id.as_str());
        let message =
            format!("tasks depend on each other in a cycle: {}", path[visited[&at]..].join(" → "));
        Some(Flaw {
            task: at,
            error: Error::input(message).hint("remove one of these dependencies"),
        })
    }
}

const MOST_FLAWS: usize = 20;

/// Positions in an order that puts dependencies first. Those on or behind a cycle are left out.
fn sorted(dependents: &[Vec<usize>]) -> Vec<usize> {
    let mut waiting_for = vec![0_usize; dependents.len()];
    for next in dependents.iter().flatten() {
        waiting_for[*next] += 1;
    }
    let mut order: Vec<usize> = (0..dependents.len()).filter(|at| waiting_for[*at] == 0).collect();
    let mut done = 0;
    while let Some(&position) = order.get(done) {
        done += 1;
        for &next in &dependents[position] {
            waiting_for[next] -= 1;
            if waiting_for[next] == 0 {
                order.push(next);
            }
        }
    }
    order
}
