//! Starts a run that only gates commits which were written elsewhere.

use std::collections::BTreeMap;
use std::path::PathBuf;

use provost_core::id::{CommitId, TaskId};
use provost_core::lane::{Delivery, Lane};
use provost_core::plan::{LONGEST_GOAL, Plan, Task, UNSTATED_GOAL};
use provost_core::scope::Scope;
use provost_core::spec::{Agent, Commits, OnViolation, Revision, RunSpec};
use provost_core::{Error, Result};
use provost_formats::settings::Settings;
use provost_formats::workflow;
use provost_workspace::Repository;

use super::target::{Target, deepen};
use super::{Draft, few_of};
use crate::{Driver, Engine};

/// What a change is usually meant for, where no CI service names it.
const USUAL_TARGETS: [&str; 5] = [
    "refs/remotes/origin/HEAD",
    "refs/remotes/origin/main",
    "refs/remotes/origin/master",
    "refs/heads/main",
    "refs/heads/master",
];

/// What a user wants gated.
#[derive(Debug, Clone)]
pub struct GateRequest {
    /// A folder in the repository.
    pub dir: PathBuf,
    /// What the commits are meant for, and where the rules come from.
    pub base: Option<String>,
    /// The last of the commits, if not `HEAD`.
    pub head: Option<String>,
    /// What they were to do.
    pub task: Option<String>,
    /// The paths that they may change.
    pub scope: Scope,
    /// Settings from flags, which win over those in files.
    pub flags: Settings,
    /// Whether the base's settings count in full, without `provost trust`.
    pub trust: bool,
}

/// The commits to gate.
struct Range {
    /// The commit with the rules. Starting from an older one is no way round them.
    target: CommitId,
    /// Where the commits left the target's history.
    fork: CommitId,
}

impl Engine {
    /// Checks a request and records the start of its run.
    pub async fn gate(&self, request: GateRequest) -> Result<Driver> {
        let goal = goal(request.task.as_deref())?;
        let repository = Repository::discover(&request.dir)?;
        let named = request.head.as_deref().unwrap_or("HEAD");
        let (head, branch) = (repository.resolve(named)?, repository.branch_named(named)?);
        let mut notices = Vec::new();
        let Range { target, fork } = match &request.base {
            Some(base) => Range::since(&repository, base, &head)?,
            None => self.usual_range(&repository, &head, request.trust, &mut notices)?,
        };
        let engine = if request.trust { &self.trusting_at(&repository, &target)? } else { self };
        // Each side starts git a dozen times, which is most of what the gates alone cost.
        let (rules, draft) = side_by_side(
            || {
                engine.validate(&repository, &target)?;
                engine.rules(&repository, &target, request.flags, &mut notices)
            },
            || self.draft_for_gates(repository.clone(), &head, request.head.is_none()),
        );
        let (rules, mut draft) = (rules?, draft?);
        let (lane, settings) = (gates_alone(rules.lane()?, &mut notices)?, &rules.settings);
        draft.notices.splice(0..0, notices);
        let revision = |commit| draft.store.tree_of(&commit).map(|tree| Revision { commit, tree });
        let (base, head) = (revision(fork)?, revision(head)?);
        let task = Task::new(TaskId::new("gate"), goal, lane.name.clone(), request.scope);
        let plan = Plan::new(vec![task], &[lane.name.as_str()]);
        let (test, suites) = draft.tests(settings, &base, true)?;
        let plan = plan.map_err(|mut flaws| flaws.remove(0).error)?;
        let spec = RunSpec {
            test,
            suites,
            branch: branch.clone().unwrap_or_else(|| "detached".to_owned()),
            attempts: 0,
            timeout_ms: super::timeout_ms(settings),
            on_violation: OnViolation::Refuse,
            recording: settings.recording(),
            workflows: BTreeMap::from([(lane.workflow.clone(), workflow::builtin()?.workflow)]),
            lanes: BTreeMap::from([(lane.name.clone(), lane)]),
            policies: rules.policies.clone(),
            contracts: rules.contracts.clone(),
            needs: settings.needs.clone(),
            knowledge: rules.knowledge.clone(),
            ..RunSpec::new(
                draft.repository.root().to_owned(),
                base,
                plan,
                Agent::Commits(Commits { head, branch }),
            )
        };
        // No model is called, so a provider of the settings need not have its key here.
        let gateway = self.gateway(&Settings::default())?;
        let passport = self.passport(&spec, &gateway)?;
        engine.launch(draft, spec, passport, gateway, None).await
    }

    fn draft_for_gates(
        &self,
        repository: Repository,
        head: &CommitId,
        is_checked_out: bool,
    ) -> Result<Draft> {
        let mut draft = self.draft(repository)?;
        draft.notices = draft.store.check_base(head)?;
        let dirty = if is_checked_out { draft.repository.dirty()? } else { Vec::new() };
        if !dirty.is_empty() {
            draft.notices.push(format!("uncommitted work is not gated: {}", few_of(&dirty)));
        }
        Ok(draft)
    }

    /// The commits that the branch which they are meant for lacks, or else the last commit.
    fn usual_range(
        &self,
        repository: &Repository,
        head: &CommitId,
        is_trusting: bool,
        notices: &mut Vec<String>,
    ) -> Result<Range> {
        let target = match self.target_in_ci(repository)? {
            None => (repository.first_ref(&USUAL_TARGETS.map(str::to_owned))?)
                .map(|(name, commit)| Target { name, commit }),
            in_ci => in_ci,
        };
        if let Some(target) = target {
            let (fork, Target { name, commit }) = (target.fork(repository, head)?, target);
            if fork != *head {
                notices.push(format!("gating the commits since {name} (--base names another)"));
                return Ok(Range { target: commit, fork });
            }
        } else if is_trusting {
            // The commit before the last may well be by the same author.
            return Err(Error::input("--trust needs a base, and this clone has no main branch")
                .hint("give --base the branch that the commits are meant for"));
        }
        let parent = repository.resolve(&format!("{head}^")).map_err(|_| {
            let message = format!("there is no commit before {} to compare it with", head.short());
            deepen(Error::input(message).hint("commit the work on top of it"), repository, "HEAD")
        })?;
        notices.push("gating the last commit alone (--base reaches further back)".to_owned());
        Ok(Range { target: parent.clone(), fork: parent })
    }
}

impl Range {
    fn since(repository: &Repository, base: &str, head: &CommitId) -> Result<Self> {
        let target = Target::named(repository, base)?;
        let fork = target.fork(repository, head)?;
        if fork == *head {
            return Err(Error::input(format!("there is no commit since `{base}` to gate"))
                .hint("commit the work, or give --base the revision that it started from"));
        }
        Ok(Self { target: target.commit, fork })
    }
}

fn side_by_side<A, B: Send>(one: impl FnOnce() -> A, other: impl FnOnce() -> B + Send) -> (A, B) {
    std::thread::scope(|scope| {
        let other = scope.spawn(other);
        (one(), other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

fn goal(task: Option<&str>) -> Result<String> {
    match task.map(str::trim).filter(|task| !task.is_empty()) {
        Some(task) if task.len() > LONGEST_GOAL => {
            Err(Error::input(format!("the task is longer than {LONGEST_GOAL} bytes"))
                .hint("give its gist, with the names of the tests that must pass"))
        }
        task => Ok(task.unwrap_or(UNSTATED_GOAL).to_owned()),
    }
}

/// `lane` without a workflow of its own, whose steps could ask a person or need an agent.
fn gates_alone(mut lane: Lane, notices: &mut Vec<String>) -> Result<Lane> {
    let name = &lane.name;
    if lane.delivers == Delivery::Report {
        return Err(Error::input(format!(
            "lane {name} hands in a report, and has no commits to gate"
        ))
        .hint("name another with --lane"));
    }
    let own = std::mem::replace(&mut lane.workflow, workflow::DEFAULT.to_owned());
    if own != lane.workflow {
        notices.push(format!("the gates of lane {name} run without its workflow `{own}`"));
    }
    notices.extend(crate::egress::notice(&lane));
    Ok(lane)
}
