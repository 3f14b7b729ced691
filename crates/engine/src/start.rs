//! Turns a request into a recorded run, or takes a recorded one up again.
//!
//! All that can be checked is checked here, before anything is recorded or spent.

mod agent;
mod aside;
mod cards;
mod clouds;
pub(crate) mod contracts;
mod docs;
mod draft;
mod earlier;
mod estimate;
mod examine;
mod gate;
mod inherit;
mod init;
mod knowledge;
mod lanes;
mod mend;
mod modules;
mod packing;
mod packs;
mod passport;
mod peg;
mod planning;
mod policies;
mod prices;
mod rehearsal;
mod remedies;
mod resume;
mod routing;
mod rules;
mod secrets;
mod sequel;
mod source;
mod suites;
mod surroundings;
mod target;
mod todo;
mod trust;
mod validate;
mod watch;
mod worker;

use std::num::NonZeroU32;
use std::path::PathBuf;

use provost_core::id::CommitId;
use provost_core::lane::Delivery;
use provost_core::money::Usd;
use provost_core::plan::{Plan, Task};
use provost_core::routing::Routing;
use provost_core::scope::Scope;
use provost_core::spec::{Agent, RunSpec};
use provost_core::{Error, Result};
use provost_formats::settings::Settings;
use provost_gateway::Gateway;
use provost_workspace::Repository;

pub(crate) use self::aside::Aside;
pub use self::cards::CardsJob;
use self::draft::{Draft, Unrecorded};
pub use self::estimate::EstimateOptions;
pub use self::examine::{Check, Health};
pub use self::gate::GateRequest;
pub use self::init::Initialized;
pub(crate) use self::lanes::check_against_lanes;
pub use self::peg::PegRequest;
use self::planning::plan_of;
pub use self::planning::{AfterPlanning, Initiative, Words};
pub use self::policies::{Explanation, Inquiry};
pub use self::prices::{PriceChange, PriceUpdate};
use self::rehearsal::Purpose;
pub use self::remedies::Changes;
use self::rules::Rules;
pub use self::sequel::{RebaseRequest, Rebasing};
pub(crate) use self::source::read_source;
use self::target::Target;
pub use self::trust::{Grant, Trust};
pub use self::validate::Findings;
pub use self::watch::WatchRequest;
use crate::{Driver, Engine};

const USUAL_ATTEMPTS: u32 = 3;
const USUAL_JOBS: u32 = 4;
const USUAL_MAX_STEPS: u32 = 200;

/// What a user asks for.
#[derive(Debug, Clone)]
pub struct Request {
    /// A folder in the repository.
    pub dir: PathBuf,
    /// The work.
    pub job: Job,
    /// Settings from flags, which win over those in files.
    pub flags: Settings,
    /// The shell line of a program to use as the agent.
    pub command: Option<String>,
    /// Arguments for the program of a third-party agent.
    pub agent_flags: Vec<String>,
    /// The scope of tasks that declare none.
    pub scope: Scope,
    /// Where to start, if not at `HEAD`.
    pub base: Option<String>,
    /// Whether to start from the working tree as it is.
    pub include_dirty: bool,
    /// The branch to deliver, if not `provost/<run_id>`.
    pub branch: Option<String>,
}

/// The work of a run.
#[derive(Debug, Clone)]
pub enum Job {
    /// One task, in words.
    Task(String),
    /// A plan file.
    Plan(PathBuf),
    /// What a plan file would hold.
    Given(provost_formats::Source),
    /// A sentence or a PRD, of which the run first makes a plan.
    Initiative(Initiative),
    /// Job cards, which come one by one.
    Cards(Box<CardsJob>),
    /// Docs that have been drafted.
    Docs(Box<crate::DocsJob>),
    /// Modules whose specs have been checked, each a task.
    Modules(Vec<provost_core::module::build::Order>),
}

impl Engine {
    /// Checks a request and records the start of its run.
    pub async fn start(&self, request: Request) -> Result<Driver> {
        let (draft, start) = self.checked_draft(&request, Purpose::Work)?;
        self.start_at(draft, start, request).await
    }

    /// A draft for `request`, and the commit that it starts from.
    fn checked_draft(&self, request: &Request, purpose: Purpose) -> Result<(Draft, CommitId)> {
        check_goal(&request.job)?;
        let repository = Repository::discover(&request.dir)?;
        let start = Target::named(&repository, request.base.as_deref().unwrap_or("HEAD"))?.commit;
        self.validate(&repository, &start)?;
        request.branch.iter().try_for_each(|branch| repository.check_new_branch(branch))?;
        Ok((Draft { purpose, ..self.draft(repository)? }, start))
    }

    /// Starts a run under the rules that the commit `start` has.
    async fn start_at(
        &self,
        mut draft: Draft,
        start: CommitId,
        request: Request,
    ) -> Result<Driver> {
        let rules =
            self.rules(&draft.repository, &start, request.flags.clone(), &mut draft.notices)?;
        let (at, is_model_given) = ((&draft.repository, &start), request.flags.model.is_some());
        let rules = rules.with_broker(at, is_model_given, &mut draft.notices)?;
        let plan = plan(&request, &rules)?;
        let (lanes, workflows) = rules.used_by(&plan, &mut draft.notices)?;
        let settings = &rules.settings;

        self.stale_after()?;
        let staffed = self.gateway_of_run(settings).and_then(|gateway| {
            let (engine, request, root) = (self, &request, draft.repository.root());
            let staffing = routing::Staffing { engine, request, settings, gateway: &gateway, root };
            let (agent, routing) = staffing.settle(&plan, &mut draft.notices)?;
            draft.notices.extend(self.check_installed(&agent)?);
            Ok((agent, routing, gateway))
        });
        let (agent, routing, gateway) = match staffed {
            Ok(staffed) => staffed,
            Err(error) => {
                let (agent, gateway) = self.without_agent(&draft, settings, error)?;
                (agent, Routing::default(), gateway)
            }
        };
        self.check_cloud(&agent, draft.repository.root(), gateway.providers())?;
        check_budget(&agent, settings, &gateway)?;
        let branch = request.branch.clone().unwrap_or_else(|| format!("provost/{}", draft.id));
        if request.branch.is_none() {
            draft.repository.check_new_branch(&branch)?;
        }
        if !self.home.is_aside() {
            draft.store.check_signer(&start)?;
        }
        let start = draft.gated_from(start);
        let base = draft.base(start, request.include_dirty, request.base.is_none())?;
        draft.check_lanes(&rules, &plan, &agent, &base)?;
        draft.check_todos(&request, &rules, (&plan, &lanes), &base)?;
        let is_report = |task: &Task| lanes[&task.lane].delivers == Delivery::Report;
        let (test, suites) = draft.tests(settings, &base, !plan.tasks().iter().all(is_report))?;

        let usual_attempts = if request.command.is_some() { 1 } else { USUAL_ATTEMPTS };
        let spec = RunSpec {
            branch,
            routing,
            cap_usd: settings.budget,
            caps: settings.caps(),
            test,
            suites,
            attempts: settings.attempts.map_or(usual_attempts, NonZeroU32::get),
            jobs: settings.jobs.map_or(USUAL_JOBS, NonZeroU32::get),
            max_steps: settings.max_steps.map_or(USUAL_MAX_STEPS, NonZeroU32::get),
            window: settings.window(),
            timeout_ms: timeout_ms(settings),
            on_violation: settings.on_violation.unwrap_or_default(),
            todo: settings.todo.unwrap_or_default(),
            recording: settings.recording(),
            lanes,
            workflows,
            policies: rules.policies.clone(),
            contracts: rules.contracts.clone(),
            needs: settings.needs.clone(),
            knowledge: rules.knowledge.clone(),
            writing: request.job.writing(),
            ..RunSpec::new(draft.repository.root().to_owned(), base, plan, agent)
        };
        let spec = draft.with_modules(spec, &request, &rules)?;
        let spec = draft.with_lineage(spec, &request)?;
        let mut spec = self.for_purpose(&draft, spec, &request)?;
        self.destine(&mut spec, settings)?;
        spec.expected = self.expected(&spec, settings, &gateway)?;
        let spec = draft.with_cards(spec, &request, &rules)?;
        let mut spec = draft.with_planning(spec, &request, &rules, &gateway)?;

        self.teach(&mut spec)?;
        let passport = self.passport(spec.for_planner().as_ref().unwrap_or(&spec), &gateway)?;
        self.launch(draft, spec, passport, gateway, rules.settings.notify).await
    }
}

fn check_goal(job: &Job) -> Result<()> {
    if matches!(job, Job::Task(goal) if goal.trim().is_empty()) {
        return Err(Error::input("the task is empty")
            .hint("say what to do: provost run \"Fix the date parser\" --budget 2"));
    }
    Ok(())
}

pub(crate) fn few_of(names: &[String]) -> String {
    match names {
        [first, second, third, _, rest @ ..] => {
            format!("{first}, {second}, {third} and {} more", rest.len() + 1)
        }
        few => few.join(", "),
    }
}

fn timeout_ms(settings: &Settings) -> Option<u64> {
    settings.timeout.map(|timeout| timeout.as_millis().min(1 << 50) as u64)
}

fn plan(request: &Request, rules: &Rules) -> Result<Plan> {
    let (lanes, template) = (rules.lane_names(), rules.template(request)?);
    let plan = match &request.job {
        Job::Task(goal) => plan_of(Task { goal: goal.trim().to_owned(), ..template })?,
        // It is checked as one task would be, and then handed to the planner.
        Job::Initiative(it) => plan_of(Task { goal: it.text(&request.dir)?, ..template })?,
        Job::Given(source) => provost_formats::plan::parse(source, &template, &lanes)?,
        Job::Cards(_) => plan_of(Task { goal: "any job card".to_owned(), ..template })?,
        Job::Docs(docs) => docs.plan.clone(),
        Job::Modules(orders) => modules::plan(orders, &template)?,
        Job::Plan(path) => {
            provost_formats::plan::parse(&read_source(&request.dir, path)?, &template, &lanes)?
        }
    };
    plan.overlong().map_or(Ok(plan), |flaw| Err(flaw.error))
}

/// A run that can call a paid model needs a cap.
fn check_budget(agent: &Agent, settings: &Settings, gateway: &Gateway) -> Result<()> {
    let can_spend = match agent.model() {
        Some(model) => !gateway.price(model)?.is_free(),
        None => !gateway.providers().is_empty(),
    };
    let hint = "give the most that it may spend, in US dollars: --budget 2, or `budget = 2` in provost.toml";
    match (settings.budget, agent.model()) {
        (None, _) if can_spend => {
            Err(Error::input("this run can call a paid model, and has no budget").hint(hint))
        }
        (Some(Usd::ZERO), Some(model)) if can_spend => {
            Err(Error::input(format!("a budget of 0 buys no call to {model}")).hint(hint))
        }
        _ => Ok(()),
    }
}
