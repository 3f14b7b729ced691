//! Checks a plan, the planner's or the user's edit of it, and proposes it with its estimate.

mod files;
mod words;

use std::path::Path;
use std::sync::Arc;

use provost_core::estimate::{Level, Workload};
use provost_core::event::Event;
use provost_core::plan::{Flaw, Plan};
use provost_core::planning::{self, MOST_TRIES, Proposal};
use provost_core::question::Meaning;
use provost_core::state::{Asked, PlanningState, RunState};
use provost_core::workflow::outcome;
use provost_core::{Error, Result};
use provost_formats::plan::{self, reply};
use provost_gates::todo::check_plan as check_todos;
use provost_workspace::Store;

use super::{Cut, Findings, Step};
use crate::run::blocking;
use crate::start::{check_against_lanes, read_source};

/// A run that is planning, and the files that its planner can see.
struct Desk {
    run: RunState,
    planning: PlanningState,
    files: Vec<String>,
    /// Holds those files.
    store: Store,
}

impl Step {
    /// What the planner is told at its start.
    pub(super) async fn planners_brief(&self) -> Result<String> {
        Ok(self.desk().await?.brief())
    }

    /// Checks what the planner handed in.
    pub(super) async fn check_plan(&self, findings: &mut Findings) -> Result<&'static str, Cut> {
        let desk = self.desk().await?;
        let template = desk.planning.terms.template(&self.task.card);
        let check = |plan| desk.check(plan);
        let mut flaws = match reply::read(&self.task.summary, &template, &desk.lanes(), check) {
            Ok(draft) => {
                let prd = desk.prd(&draft.prd);
                let plan = draft.plan.with_prd(&prd);
                findings.events.extend(self.propose(desk, plan, prd, false).await?);
                return Ok(outcome::PASSED);
            }
            Err(flaws) => flaws,
        };
        flaws.splice(0..0, self.task.cut_short.clone().map(Error::work));
        let listed = planning::listed(&flaws);
        findings.events.push(Event::PlanRefused { flaws, is_edited: false });
        if !(desk.planning.refusals + 1).is_multiple_of(MOST_TRIES) {
            findings.events.push(Event::Feedback { text: words::repair(&listed) });
            return Ok(outcome::FAILED);
        }
        // A change that does not come off leaves the user with the plan that they had.
        if desk.planning.proposal.is_some() {
            return Ok(outcome::EXHAUSTED);
        }
        let message = format!("the plan is refused: it failed its check {MOST_TRIES} times");
        let hint = "say more of what you want, try another --model, or write a plan file";
        Err(Error::work(message)
            .hint(format!("{hint}. The last one had these flaws:\n{listed}"))
            .into())
    }

    /// Checks the plan file, which the user may have edited since it was proposed.
    pub(super) async fn reread_plan(&self, findings: &mut Findings) -> Result<&'static str, Cut> {
        let desk = self.desk().await?;
        let old = desk.planning.proposal.clone();
        let old = old.ok_or_else(|| Error::work("there is no plan to approve"))?;
        if !old.files.plan.exists() {
            files::write_plan(&old.files.plan, &old.plan)?;
        }
        let template = desk.planning.terms.template(&self.task.card);
        let source = read_source(Path::new(""), &old.files.plan).map_err(|error| vec![error]);
        let check = |plan| desk.check(plan);
        let plan = match source.and_then(|it| plan::read_and(&it, &template, &desk.lanes(), check))
        {
            Ok(plan) => plan,
            Err(flaws) => {
                findings.events.push(Event::PlanRefused { flaws, is_edited: true });
                return Ok(outcome::FAILED);
            }
        };
        let is_revised = desk.is_to_be_revised();
        let is_edited = plan != old.plan;
        if is_revised {
            // A planner that is shown the whole PRD would hand it in as its own notes on it.
            let tasks = || plan::write(&plan.clone().with_prd(""));
            let edited = (is_edited || old.is_edited).then(tasks);
            findings.events.push(Event::Feedback { text: words::revise(edited) });
        }
        if is_edited {
            findings.events.extend(self.propose(desk, plan, old.prd.clone(), true).await?);
        }
        Ok(if is_revised { outcome::AGAIN } else { outcome::PASSED })
    }

    async fn propose(
        &self,
        desk: Desk,
        plan: Plan,
        prd: String,
        is_edited: bool,
    ) -> Result<Vec<Event>> {
        let engine = self.run.engine.clone();
        blocking(move || {
            let Desk { run, planning, .. } = &desk;
            let files = match planning.proposal.as_ref().filter(|_| is_edited) {
                Some(old) => old.files.clone(),
                None => {
                    let own = engine.home.run_dir(&run.id);
                    files::write(&own, planning.terms.output.as_ref(), &plan, &prd)?
                }
            };
            let left = run.spend.cap.map(|cap| cap - run.spend.settled);
            let work = Workload::planned(&plan, &run.spec.lanes, run.spec.jobs).capped(left);
            let estimator = engine.estimator(&run.spec)?;
            let estimate = estimator.estimate(&work, Level::default());
            let expected = estimator.expected(&work);
            let warning = desk.warning(&plan).filter(|text| !run.notices.contains(text));
            let proposal = Proposal { plan, prd, is_edited, estimate, expected, files };
            let proposed = Event::PlanProposed { proposal: Arc::new(proposal) };
            Ok([proposed].into_iter().chain(warning.map(|text| Event::Notice { text })).collect())
        })
        .await
    }

    async fn desk(&self) -> Result<Desk> {
        let run = self.run.journal.read(RunState::clone).await?;
        let planning = run.planning.clone().ok_or_else(|| Error::work("the run has no planner"))?;
        let (tree, hidden) = (self.task.base.tree.clone(), self.forbidden());
        let mut files = self.run.git(move |store| store.files(&tree)).await?;
        files.retain(|file| !hidden.covers(file.as_ref()));
        Ok(Desk { run, planning, files, store: self.run.store.clone() })
    }
}

impl Desk {
    fn lanes(&self) -> Vec<&str> {
        self.run.spec.lanes_on_offer().map(|lane| lane.name.as_str()).collect()
    }

    /// Whether the user has just asked for a change, in words.
    fn is_to_be_revised(&self) -> bool {
        let change = Meaning::Outcome(planning::outcome::CHANGE.to_owned());
        self.run.questions.all().last().is_some_and(|Asked { question, answer, .. }| {
            let worded = answer.as_ref().filter(|answer| answer.text.is_some());
            worded.and_then(|it| question.choice(it.key)).is_some_and(|it| it.means == change)
        })
    }

    /// All that a plan must be, beyond a sound graph.
    fn check(&self, plan: Plan) -> Result<Plan, Vec<Flaw>> {
        let plan = self.planning.terms.bound(plan);
        let mut flaws = planning::ungrounded(&plan, &self.files);
        let namesake = plan.tasks().iter().position(|task| task.id.as_str() == planning::TASK);
        flaws.extend(namesake.map(|task| {
            let error = Error::input(format!("the task id `{}` is taken", planning::TASK));
            Flaw { task, error: error.hint("give the task another") }
        }));
        flaws.extend(check_against_lanes(&plan, &self.run.spec.lanes, &self.files));
        let spec = &self.run.spec;
        let of_lists = check_todos(&plan, &spec.lanes, &self.store, &spec.base.tree);
        flaws.extend(of_lists.unwrap_or_else(|error| vec![Flaw { task: 0, error }]));
        flaws.extend(plan.overlong());
        if flaws.is_empty() { Ok(plan) } else { Err(flaws) }
    }
}
