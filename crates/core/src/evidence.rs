//! What a run's record shows of its work, in three categories, and the verdict that follows.

mod fixes;

use std::fmt;

use serde::Serialize;

use crate::id::{Digest, TaskId};
use crate::kpi::{Evidence, Kpi};
use crate::lane::Delivery;
use crate::spec::RunKind;
use crate::state::{Phase, Progress, RunState, TaskState};
use crate::status::{RunStatus, TaskStatus};
use crate::todo::{self, Closure, Origin, Pinned, Widening};

/// What is said of a run that has no gap.
pub const DECLARATION: &str = "All phases (0–6) complete. No assumptions. No drift.";

/// The KPI that counts a change's tests of what should work.
pub const POSITIVE_TESTS: &str = "positive_tests";
/// The KPI that counts its tests of what should fail.
pub const NEGATIVE_TESTS: &str = "negative_tests";
/// The KPI that counts the tests which show the old behaviour kept.
pub const REGRESSION_TESTS: &str = "regression_tests";
/// The KPI that counts the places where its code reads a flag.
pub const FEATURE_FLAG: &str = "feature_flag";

/// The evidence of a run that has ended.
#[derive(Debug, Clone, Serialize)]
pub struct Assessment {
    /// Of all its tasks together.
    pub verdict: Verdict,
    /// [`DECLARATION`], if that is true.
    pub declaration: Option<&'static str>,
    /// Those of its tasks that were to change files.
    pub tasks: Vec<TaskAssessment>,
}

/// Whether all three categories hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// They do.
    Approved,
    /// Some check does not.
    Incomplete,
}

/// The evidence of one task.
#[derive(Debug, Clone, Serialize)]
pub struct TaskAssessment {
    /// The task.
    pub task_id: TaskId,
    /// Its verdict.
    pub verdict: Verdict,
    /// Its TODO list, if one was locked.
    pub todo: Option<Account>,
    /// Always the three.
    pub categories: [Category; 3],
}

/// A TODO list with what became of it.
#[derive(Debug, Clone, Serialize)]
pub struct Account {
    /// The hash that it was locked by, before any edit.
    pub sha256: Digest,
    /// Who wrote it.
    pub origin: Origin,
    /// Its items, after all widenings.
    pub items: Vec<Entry>,
    /// The changes to it.
    pub widenings: Vec<Widening>,
}

/// An item with what became of it.
#[derive(Debug, Clone, Serialize)]
pub struct Entry {
    /// The item.
    #[serde(flatten)]
    pub pinned: Pinned,
    /// `None` until work is held against it.
    pub closure: Option<Closure>,
}

/// One kind of evidence.
#[derive(Debug, Clone, Serialize)]
pub struct Category {
    /// Which.
    pub name: Aspect,
    /// Whether none of its checks is a gap.
    pub pass: bool,
    /// What it rests on.
    pub checks: Vec<Check>,
}

/// The kinds of evidence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Aspect {
    /// What was to be done was fixed beforehand.
    PlanIntegrity,
    /// That was done, within the rules, and nothing else.
    ImplementationCompliance,
    /// The result works.
    OperationalReadiness,
}

/// One line of the definition of done.
#[derive(Debug, Clone, Serialize)]
pub struct Check {
    /// A KPI's name, or that of a fact in the record.
    pub name: String,
    /// How it stands.
    pub standing: Standing,
    /// One line for a person.
    pub detail: String,
    /// The places that it rests on, unless it holds.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub places: Vec<Evidence>,
    /// The ways to close it, if it is a gap.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fixes: Vec<String>,
}

/// How a check stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// The record shows it.
    Holds,
    /// A gate only advises, and leaves the rest to a person.
    Advice,
    /// It is called for, and the record does not show it.
    Gap,
}

impl Assessment {
    /// That of `run`, if it has ended and an agent was to deliver changes in it.
    pub fn of(run: &RunState) -> Option<Self> {
        let (spec, Phase::Ended(status)) = (&run.spec, run.phase) else { return None };
        if spec.kind == RunKind::Peg || spec.agent.is_watched() || spec.agent.commits().is_some() {
            return None;
        }
        let tasks = run.tasks.iter().filter(|task| run.lane(task).delivers != Delivery::Report);
        let tasks = Vec::from_iter(tasks.map(|task| Assessor { run, task }.assess()));
        let is_approved = status == RunStatus::Completed
            && tasks.iter().all(|task| task.verdict == Verdict::Approved);
        let declaration = is_approved.then_some(DECLARATION);
        (!tasks.is_empty()).then(|| Self { verdict: Verdict::of(is_approved), declaration, tasks })
    }

    /// The same, where some task had a TODO list or was asked for one.
    pub fn of_locked(run: &RunState) -> Option<Self> {
        let has_list = |task: &TaskState| {
            task.todo.list.is_some() || task.is_drafting() || !task.card.todo.is_empty()
        };
        run.tasks.iter().any(has_list).then(|| Self::of(run))?
    }
}

impl Verdict {
    fn of(is_approved: bool) -> Self {
        if is_approved { Self::Approved } else { Self::Incomplete }
    }
}

#[derive(Clone, Copy)]
struct Assessor<'a> {
    run: &'a RunState,
    task: &'a TaskState,
}

impl Assessor<'_> {
    fn assess(self) -> TaskAssessment {
        let categories = [
            (Aspect::PlanIntegrity, self.integrity()),
            (Aspect::ImplementationCompliance, self.compliance()),
            (Aspect::OperationalReadiness, self.readiness()),
        ];
        let categories = categories.map(|(name, checks)| {
            let pass = checks.iter().all(|check| check.standing != Standing::Gap);
            Category { name, pass, checks }
        });
        let verdict = Verdict::of(categories.iter().all(|category| category.pass));
        let task_id = self.task.card.id.clone();
        TaskAssessment { task_id, verdict, todo: self.account(), categories }
    }

    fn account(self) -> Option<Account> {
        let todo = &self.task.todo;
        let (list, sha256) = todo.list.as_ref().zip(todo.locked_as.clone())?;
        let entry = |pinned: &Pinned| Entry {
            pinned: pinned.clone(),
            closure: todo.closures.iter().find(|it| it.number == pinned.number).cloned(),
        };
        let (items, widenings) = (list.items.iter().map(entry).collect(), todo.widenings.clone());
        Some(Account { sha256, origin: list.origin, items, widenings })
    }

    fn integrity(self) -> Vec<Check> {
        let Self { run, task } = self;
        let scope = match task.locked.globs() {
            [] => format!("the scope is that of lane {}", task.card.lane),
            globs => format!("the scope is {}", globs.join(", ")),
        };
        let mut checks = vec![if task.locked == task.card.scope {
            self.fact("scope_locked", true, scope)
        } else {
            self.fact("scope_locked", false, "the task's scope was never locked".to_owned())
        }];
        checks.extend(match (&task.todo.locked_as, todo::asked_by(run, task)) {
            (Some(sha256), _) => {
                let detail = format!("verified, and locked as {sha256:.10} before any edit");
                Some(self.fact("todo_locked", true, detail))
            }
            (None, Some(by)) => {
                let flaw = task.todo.flaws.first().map(|flaw| format!(": {flaw}"));
                let detail = format!("{by} asks for a TODO list, and none was locked");
                Some(self.fact("todo_locked", false, detail + &flaw.unwrap_or_default()))
            }
            (None, None) => None,
        });
        // A follow-up's list covers its own edits, and says nothing for the rejected ones under it.
        let sequel = run.spec.sequel().filter(|it| run.spec.todo && !it.unsettled.is_empty());
        checks.extend(sequel.map(|sequel| {
            let paths = sequel.unsettled.join(", ");
            let detail =
                format!("it builds on rejected work that its list does not cover: {paths}");
            self.fact("earlier_work_listed", false, detail)
        }));
        checks.extend(task.todo.widenings.iter().map(
            |Widening { approved_by, sha256, .. }| {
                let leave = approved_by.as_deref().unwrap_or("the policies");
                self.fact("todo_widened", true, format!("now {sha256:.10}, by leave of {leave}"))
            },
        ));
        checks
    }

    fn compliance(self) -> Vec<Check> {
        let mut checks = self.measured(Aspect::ImplementationCompliance);
        let protected = self.task.gated.iter().flat_map(|gated| &gated.protected);
        let paths = Vec::from_iter(protected.map(String::as_str)).join(", ");
        if !paths.is_empty() {
            let is_approved = self.task.commit.is_some();
            let who = if is_approved { "a person" } else { "nobody" };
            let detail = format!("{who} approved the changes to {paths}");
            checks.push(self.fact("protected_approved", is_approved, detail));
        }
        checks
    }

    fn readiness(self) -> Vec<Check> {
        let task = self.task;
        let mut checks = self.measured(Aspect::OperationalReadiness);
        if task.gated.as_ref().is_some_and(|gated| !gated.tested) {
            checks.push(self.fact("tested", false, "no test ran on the work".to_owned()));
        }
        // Where a gate has failed, that it was not delivered is no further gap.
        let has_failed = task.gated.iter().flat_map(|gated| &gated.kpis).any(Kpi::blocks);
        checks.extend(match (&task.commit, &task.progress, &task.reason) {
            (Some(commit), ..) => {
                Some(self.fact("delivered", true, format!("as {}", commit.short())))
            }
            _ if has_failed => None,
            (_, _, Some(reason)) => Some(self.fact("delivered", false, reason.clone())),
            (_, Progress::Ended(status), _) if *status != TaskStatus::Completed => {
                Some(self.fact("delivered", false, format!("the task is {status}")))
            }
            _ => Some(self.fact("delivered", false, "the run ended before it".to_owned())),
        });
        checks
    }

    /// The KPIs of one category, if they are those of the work as it stands.
    fn measured(self, aspect: Aspect) -> Vec<Check> {
        let Some(gated) = self.task.gated.as_ref().filter(|it| it.tree == self.task.tree) else {
            let detail = "the gates have not measured the work as it stands";
            return vec![self.fact("gated", false, detail.to_owned())];
        };
        let check = |kpi: &Kpi| {
            let is_asked = [POSITIVE_TESTS, NEGATIVE_TESTS].contains(&kpi.name.as_str());
            let check = self.fact(&kpi.name, kpi.pass, kpi.detail.clone());
            let places = if kpi.pass { Vec::new() } else { kpi.evidence.clone() };
            if kpi.pass || kpi.critical || is_asked && kpi.value.is_none() {
                return Check { places, ..check };
            }
            Check { standing: Standing::Advice, places, fixes: Vec::new(), ..check }
        };
        gated.kpis.iter().filter(|kpi| Aspect::of(&kpi.name) == aspect).map(check).collect()
    }

    fn fact(self, name: &str, holds: bool, detail: String) -> Check {
        let (standing, fixes) = match holds {
            true => (Standing::Holds, Vec::new()),
            false => (Standing::Gap, fixes::of(name, self.run, self.task)),
        };
        Check { name: name.to_owned(), standing, detail, places: Vec::new(), fixes }
    }
}

impl Aspect {
    /// Where the KPI of this name counts.
    fn of(kpi: &str) -> Self {
        let own = [FEATURE_FLAG, "agent_finished", "policy_violations", "rules_broken"];
        let starts = ["todo_", "scope_", "contract", "pack_", "module_", "readme_", "docs_"];
        let complies = own.contains(&kpi)
            || kpi.ends_with("_changed")
            || starts.iter().any(|start| kpi.starts_with(start));
        if complies { Self::ImplementationCompliance } else { Self::OperationalReadiness }
    }
}

impl fmt::Display for Aspect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::PlanIntegrity => "Plan integrity",
            Self::ImplementationCompliance => "Implementation compliance",
            Self::OperationalReadiness => "Operational readiness",
        })
    }
}
