//! Starts a run that goes on from an earlier one: a follow-up, or a rebase.
//!
//! Each is an ordinary run of one task. That task begins with the files of the branch, and the
//! gates measure all of the branch against its base.

use provost_core::conditions::Conditions;
use provost_core::id::{CommitId, RunId};
use provost_core::lineage::{Berth, Lineage, Rebase, Sequel};
use provost_core::plan::{Plan, Task};
use provost_core::spec::{Agent, Revision, RunSpec};
use provost_core::state::{Phase, RunState};
use provost_core::status::RunStatus;
use provost_core::summary::Summary;
use provost_core::{Error, Result};
use provost_formats::hosts::HostGrant;
use provost_formats::settings::Settings;
use provost_gateway::{Gateway, Providers};
use provost_workspace::{Merged, Store, Transplant};

use super::earlier::Earlier;
use super::{Draft, Job, Request, check_goal, few_of, inherit};
use crate::{Driver, Engine};

/// What a user wants rebased.
#[derive(Debug, Clone)]
pub struct RebaseRequest {
    /// The run whose work it is.
    pub run: RunId,
    /// The new base, if not the branch that the run started from.
    pub onto: Option<String>,
    /// The branch with the work, or a new one for it, if not the run's own.
    pub branch: Option<String>,
    /// Settings from flags, which win over those that the run had.
    pub flags: Settings,
    /// The shell line of a program to use as the agent, if not the run's own.
    pub command: Option<String>,
    /// Whether the new base's settings count in full.
    pub trust: bool,
}

/// What came of a request to rebase.
pub enum Rebasing {
    /// A run has begun.
    Begun(Box<Driver>),
    /// There is nothing to do, for this reason.
    Needless(String),
}

/// What a draft takes over from an earlier run.
pub(super) struct Legacy {
    sequel: Sequel,
    base: CommitId,
    upstream: Option<String>,
    tests: Vec<String>,
    /// The KPIs that an approval demanded of the branch. Its limits on spending were one run's.
    conditions: Conditions,
    /// The docs that the branch is still held to.
    writing: Option<Box<provost_core::writing::Writing>>,
    /// The modules on the branch, to whose specs it is still held.
    pub(super) modules: Vec<provost_core::module::build::Order>,
    /// The agent of a rebase that has no conflict, which may never be started.
    spare_agent: Option<Agent>,
    /// Whether a failed gate goes to the agent.
    mends: bool,
}

impl Engine {
    /// Checks a request for more work on the branch of `run`, and records the start of its run.
    /// With `trust`, the settings of that branch's base count in full.
    pub async fn follow_up(&self, run: &RunId, request: Request, trust: bool) -> Result<Driver> {
        check_goal(&request.job)?;
        let earlier = self.earlier(run, request.branch.as_deref())?;
        let Earlier { repository, branch, head, author, .. } = &earlier;
        let base = &author.spec.base.commit;
        if !repository.holds(&head.commit, base)? {
            let message = format!("{branch} no longer starts from its base, {}", base.short());
            return Err(Error::input(message)
                .hint(format!("`provost rebase {run}` gates it against its new base")));
        }
        let mut draft = self.draft(repository.clone())?;
        draft.legacy = Some(self.legacy(&earlier)?);
        let rules_at = repository.committed_base(base)?;
        let request = inherit::settings(request, earlier.last())?;
        self.start_sequel(draft, earlier, rules_at, request, trust).await
    }

    /// Checks a request to move the work of a run to another base, and records the start of its run.
    pub async fn rebase(&self, request: RebaseRequest) -> Result<Rebasing> {
        let RebaseRequest { run, onto, branch, flags, command, trust } = request;
        let earlier = Earlier { speaker: None, ..self.earlier(&run, branch.as_deref())? };
        let Earlier { repository, branch, head, author, .. } = &earlier;
        let (name, onto, upstream) = new_base(&earlier, onto)?;
        let fork = repository.committed_base(&author.spec.base.commit)?;
        let mut draft = self.draft(repository.clone())?;
        draft.store.check_base(&onto.commit)?;
        let transplant = Transplant { fork: &fork, head, onto: &onto };
        let is_gated = onto.commit == fork || repository.note(&head.commit)?.is_some();
        if is_gated && draft.store.is_in_place(transplant)? {
            return Ok(Rebasing::Needless(format!("{branch} is up to date with {name}")));
        }
        let (fork, Merged { tree: start, conflicts }) = draft.carried_over(transplant)?;
        if start == onto.tree && conflicts.is_empty() {
            return Ok(Rebasing::Needless(format!("{name} has all the work of {branch}")));
        }

        let mut legacy = self.legacy(&earlier)?;
        legacy.mends = flags.attempts.is_some() || has_passed(author);
        if !legacy.mends {
            let id = &author.id;
            draft.notices.push(format!(
                "the gates did not pass run {id}, so the agent gets only conflicts (--attempts \
                 gives it failed gates too)"
            ));
        }
        let mut goal = format!("Rebase onto {name}");
        if conflicts.is_empty() {
            let is_same = flags.agent.is_none() && flags.model.is_none() && command.is_none();
            legacy.spare_agent = is_same.then(|| author.spec.agent.clone());
        } else {
            let paths = few_of(&conflicts);
            goal = format!("{goal}: resolve the conflicts in {paths}");
            draft.notices.push(format!("the agent resolves conflicts in {paths}"));
        }
        let request = Request {
            dir: repository.root().to_owned(),
            job: Job::Task(goal),
            flags,
            command,
            agent_flags: Vec::new(),
            scope: Default::default(),
            base: None,
            include_dirty: false,
            branch: None,
        };
        let mut request = inherit::settings(request, author)?;
        request.scope = inherit::widened(request.scope, &conflicts)?;
        let rebase = Rebase { onto: name, fork, conflicts };
        let sequel = Sequel { start, rebase: Some(rebase), ..legacy.sequel };
        draft.legacy = Some(Legacy { sequel, base: onto.commit.clone(), upstream, ..legacy });
        let driver = self.start_sequel(draft, earlier, onto.commit, request, trust).await?;
        Ok(Rebasing::Begun(Box::new(driver)))
    }

    async fn start_sequel(
        &self,
        mut draft: Draft,
        earlier: Earlier,
        rules_at: CommitId,
        request: Request,
        trust: bool,
    ) -> Result<Driver> {
        let engine = if trust { &self.trusting_at(&draft.repository, &rules_at)? } else { self };
        engine.validate(&draft.repository, &rules_at)?;
        draft.notices.splice(0..0, earlier.notices);
        if draft.legacy.as_ref().is_some_and(|it| it.sequel.berth == Berth::CheckedOut) {
            let branch = &earlier.branch;
            draft
                .notices
                .push(format!("{branch} is checked out, so accepted work changes its files"));
        }
        let (base, branch) = (Some(rules_at.to_string()), Some(earlier.branch));
        engine
            .start_at(draft, rules_at, Request { base, branch, include_dirty: false, ..request })
            .await
    }

    fn legacy(&self, earlier: &Earlier) -> Result<Legacy> {
        let (author, last) = (&earlier.author, earlier.last());
        let sequel = Sequel {
            of: last.id.clone(),
            head: earlier.head.clone(),
            berth: earlier.berth()?,
            start: earlier.head.tree.clone(),
            goals: inherit::goals(last),
            summary: inherit::summary(last),
            news: inherit::news(earlier)?,
            conversation: inherit::conversation(last),
            unsettled: self.unsettled(earlier)?,
            rebase: None,
        };
        let tests = inherit::standing_tasks(last)
            .flat_map(|task| task.card.tests.iter().chain(task.todo.tests()).cloned());
        let kpis = last.spec.conditions.kpis.clone();
        let modules =
            inherit::standing_tasks(last).flat_map(|task| last.spec.modules_of(&task.card.id));
        Ok(Legacy {
            modules: modules.cloned().collect(),
            sequel,
            base: author.spec.base.commit.clone(),
            upstream: author.spec.lineage.upstream.clone(),
            tests: tests.collect(),
            conditions: Conditions { kpis, ..Conditions::default() },
            writing: super::docs::standing(author),
            spare_agent: None,
            mends: true,
        })
    }

    /// The paths with an agent's work that nobody has accepted.
    fn unsettled(&self, Earlier { repository, author, .. }: &Earlier) -> Result<Vec<String>> {
        let is_accepted = Summary::of(author, false).status == RunStatus::Completed;
        let Some(result) = author.result.as_ref().filter(|_| !is_accepted) else {
            return Ok(Vec::new());
        };
        let sequel = author.spec.sequel();
        let accepted = sequel.map_or(&author.tip.tree, |sequel| &sequel.start);
        let store = Store::open(repository, &self.home.run_dir(&author.id))?;
        let mut paths = store.paths_between(accepted, &result.revision.tree)?;
        paths.extend(sequel.into_iter().flat_map(|sequel| sequel.unsettled.clone()));
        Ok(paths.into_iter().collect())
    }

    /// For a rebase with no conflict, the agent that `error` keeps from working and a gateway that
    /// reaches no model. Should the gates fail, the run pauses until the agent can work.
    pub(super) fn without_agent(
        &self,
        draft: &Draft,
        settings: &Settings,
        error: Error,
    ) -> Result<(Agent, Gateway)> {
        let agent = draft.legacy.as_ref().and_then(|it| it.spare_agent.clone()).ok_or(error)?;
        let prices = self.listed_prices()?.with(settings.prices.clone());
        Ok((agent, Gateway::new(Providers::default(), prices)?))
    }
}

/// The base to move to: its name, its revision, and the branch that later rebases follow.
fn new_base(earlier: &Earlier, onto: Option<String>) -> Result<(String, Revision, Option<String>)> {
    let Earlier { repository, author, .. } = earlier;
    let (run, upstream) = (&author.id, author.spec.lineage.upstream.clone());
    let hint = "name the new base: --onto main";
    if author.result.is_none() {
        return Err(Error::input(format!(
            "run {run} changed no file, so there is nothing to rebase"
        ))
        .hint("`provost runs` lists the others"));
    }
    let rev = onto.clone().or(upstream.clone()).ok_or_else(|| {
        Error::input(format!("run {run} does not name a branch that it started from")).hint(hint)
    })?;
    let commit = repository.resolve(&rev);
    let commit = commit.map_err(|error| if onto.is_some() { error } else { error.hint(hint) })?;
    let named = repository.ref_named(&rev)?;
    let short = named.as_ref().and_then(|name| name.splitn(3, '/').last()).unwrap_or(&rev);
    if short == earlier.branch {
        return Err(Error::input(format!("{short} cannot be its own base")).hint(hint));
    }
    let onto = Revision { tree: repository.tree_of(&commit)?, commit };
    Ok((short.to_owned(), onto, named.or(upstream)))
}

fn has_passed(run: &RunState) -> bool {
    run.phase == Phase::Ended(RunStatus::Completed)
}

impl Draft {
    /// The commit after which the work moves, and the files that this gives. Commits that the new
    /// base took as a squash would conflict with it, and stay behind.
    fn carried_over(&mut self, all: Transplant<'_>) -> Result<(CommitId, Merged)> {
        let merged = self.store.transplanted(all)?;
        if !merged.conflicts.is_empty()
            && let Some(fork) =
                self.repository.last_squashed(all.fork, &all.head.commit, &all.onto.commit)?
        {
            let last = fork.short();
            self.notices.push(format!("the new base took the commits up to {last} as a squash"));
            let merged = self.store.transplanted(Transplant { fork: &fork, ..all })?;
            return Ok((fork, merged));
        }
        Ok((all.fork.clone(), merged))
    }

    /// The commit that the gates compare with, given the one that has the rules.
    pub(super) fn gated_from(&self, start: CommitId) -> CommitId {
        self.legacy.as_ref().map_or(start, |legacy| legacy.base.clone())
    }

    /// `spec` with what it takes over from an earlier run, and what a later one will need.
    pub(super) fn with_lineage(&mut self, mut spec: RunSpec, request: &Request) -> Result<RunSpec> {
        spec.lineage.has_usual_test = request.flags.test.is_none();
        spec.lineage.hosts = HostGrant::patterns(&request.flags.hosts);
        spec.lineage.hosts.sort();
        spec.lineage.hosts.dedup();
        let Some(Legacy { sequel, upstream, tests, conditions, writing, mends, .. }) =
            self.legacy.take()
        else {
            let named = request.base.as_deref().unwrap_or("HEAD");
            spec.lineage.upstream = self.repository.ref_named(named)?;
            return Ok(spec);
        };
        conditions.impose_on(&mut spec);
        let [task] = spec.plan.tasks() else {
            return Err(Error::input("a follow-up is one task, and takes no plan")
                .hint("run the plan from the branch: --base BRANCH --plan FILE"));
        };
        let plan = Plan::new(vec![Task { tests, ..task.clone() }], &[task.lane.as_str()]);
        Ok(RunSpec {
            plan: plan.map_err(|mut flaws| flaws.remove(0).error)?,
            attempts: if mends { spec.attempts } else { 0 },
            // A new base would have other drafts.
            writing: writing
                .filter(|_| sequel.rebase.is_none())
                .map(|it| super::docs::handed(it, task)),
            lineage: Lineage { upstream, sequel: Some(Box::new(sequel)), ..spec.lineage },
            ..spec
        })
    }

    /// The lineage of a run that does the work of `old` again, on a new branch.
    pub(super) fn lineage_again(&self, old: &RunSpec) -> Result<Lineage> {
        let mut lineage = old.lineage.clone();
        if let Some(sequel) = &mut lineage.sequel {
            sequel.berth = Berth::New;
            if let Some(transplant) = Transplant::of(old) {
                sequel.start = self.store.transplanted(transplant)?.tree;
            }
        }
        Ok(lineage)
    }
}
