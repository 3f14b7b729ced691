//! Starts a run that has no plan, and takes its tasks as job cards.

use std::path::Path;

use provost_core::Result;
use provost_core::cards::{Card, Intake, requests};
use provost_core::id::LaneName;
use provost_core::money::Usd;
use provost_core::plan::Plan;
use provost_core::spec::RunSpec;
use provost_formats::settings::Settings;
use provost_workspace::Repository;

use super::rules::Rules;
use super::{Draft, Job, Request};
use crate::{Driver, Engine};

/// The agent of a run whose cards are all for outside executors. It is never started.
const NO_AGENT: &str = ":";

/// A run that takes cards.
#[derive(Debug, Clone)]
pub struct CardsJob {
    /// Its terms.
    pub intake: Intake,
    /// What the agent of every card is told besides its own goal.
    pub context: String,
    /// The cards that came before its start.
    pub cards: Vec<Card>,
}

impl Engine {
    /// Records the start of `job`, on the other terms of `request`.
    pub async fn start_with_cards(
        &self,
        mut request: Request,
        mut job: CardsJob,
    ) -> Result<Driver> {
        if job.intake.is_outside && request.flags.agent.is_none() {
            request.command.get_or_insert_with(|| NO_AGENT.to_owned());
        }
        job.intake.is_funded_by_cards = self.cap_of(&request)?.is_none();
        if job.intake.is_funded_by_cards {
            // A start is checked for a budget. The run itself has none until a card brings one.
            request.flags.budget = Some(Usd::MAX);
        }
        let (cards, by) = (job.cards.clone(), self.user());
        let driver = self.start(Request { job: Job::Cards(Box::new(job)), ..request }).await?;
        for card in &cards {
            self.ask_of_cards(driver.id(), |state| requests::post(state, card, &by), |_, _| ())?;
        }
        Ok(driver)
    }

    /// The cap that a run of `request` gets from its flags, the settings or a model broker.
    pub fn cap_of(&self, request: &Request) -> Result<Option<Usd>> {
        let repository = Repository::discover(&request.dir)?;
        let start = repository.resolve(request.base.as_deref().unwrap_or("HEAD"))?;
        let rules = self.rules(&repository, &start, request.flags.clone(), &mut Vec::new())?;
        Ok(rules.with_broker((&repository, &start), true, &mut Vec::new())?.settings.budget)
    }

    /// `card` without the secrets of the repository at `dir`, to be stored outside any run.
    pub fn mask_card(&self, dir: &Path, mut card: Card) -> Card {
        let (masker, task) = (self.masker_at(dir), &mut card.task);
        for text in task.acceptance.iter_mut().chain([&mut task.goal]) {
            *text = masker.mask(text).into_owned();
        }
        card
    }

    /// The lanes of the repository at `dir`, as of its `HEAD`.
    pub fn lane_names(&self, dir: &Path) -> Result<Vec<String>> {
        let repository = Repository::discover(dir)?;
        let head = repository.resolve("HEAD")?;
        let rules = self.rules(&repository, &head, Settings::default(), &mut Vec::new())?;
        Ok(rules.lane_names().into_iter().map(str::to_owned).collect())
    }
}

impl Draft {
    /// Empties the plan of `spec`, if `request` is for cards. Its one task has stood in for them in
    /// the checks. All the lanes that they might use are fixed now.
    pub(super) fn with_cards(
        &self,
        mut spec: RunSpec,
        request: &Request,
        rules: &Rules,
    ) -> Result<RunSpec> {
        let (Job::Cards(job), [stand_in]) = (&request.job, spec.plan.tasks()) else {
            return Ok(spec);
        };
        let stand_in = stand_in.clone();
        let notices = self.offer_all_lanes(&mut spec, &stand_in, rules)?;
        let plan = Plan::default().with_context(&job.context);
        let lanes: Vec<_> = spec.lanes.keys().map(LaneName::as_str).collect();
        for card in &job.cards {
            requests::place(&card.task, &plan, &lanes)?;
        }
        Ok(RunSpec {
            plan,
            cap_usd: if job.intake.is_funded_by_cards { Some(Usd::ZERO) } else { spec.cap_usd },
            intake: Some(Box::new(Intake { notices, ..job.intake.clone() })),
            ..spec
        })
    }
}
