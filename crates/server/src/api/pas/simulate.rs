//! `POST /pas/v1/runs/simulate`: what a run's cards will take, going by some that were really done.

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::extract::State;
use axum::{Extension, Json};
use provost_core::Doing;
use provost_core::cards::{Card, run_id};
use provost_core::estimate::{Estimate, Interval, Level, Stratum, Workload};
use provost_core::money::Usd;
use provost_core::rehearsal::Share;
use provost_core::state::{Progress, RunState, TaskState};
use provost_core::status::TaskStatus;
use provost_engine::{Engine, Job, Request};
use provost_formats::Source;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::label::Label;
use super::start::Terms;
use super::unknown_run;
use super::waiting::plan_of;
use crate::app::{App, Shared};
use crate::door::caller::Caller;
use crate::door::once::Ticket;
use crate::extract::Body;
use crate::problem::{Problem, Reply};
use crate::watching::Look;

#[derive(Deserialize, ToSchema)]
#[schema(as = PasSimulation)]
pub(super) struct Simulation {
    run_id: Label,
    /// The share of the cards to rehearse. It is held between 0.01 and 0.05, and then grows to one
    /// card of each lane.
    #[schema(minimum = 0, maximum = 1)]
    rehearsal_pct: Option<f64>,
    /// The terms of the rehearsal, as those of a start.
    #[serde(flatten)]
    terms: Terms,
}

#[derive(Serialize, ToSchema)]
#[schema(as = PasSimulated)]
pub(super) struct Simulated {
    /// The share of the lanes in which a card has come to a verdict.
    strata_coverage: f64,
    /// The tokens that the sample took.
    rehearsal_tokens: u64,
    /// The median for all the cards.
    projected_tokens: u64,
    /// The bounds of its 90% interval.
    ci_lower: u64,
    ci_upper: u64,
    /// From 0 to 1, the worst of three: the share of the sample that was not accepted, the share of
    /// the lanes that it left out, and the chance of passing the cap.
    risk_score: f64,
    /// The id of the run that did the sample.
    sample_run_id: String,
    /// The whole estimate, as `provost estimate --json` has it.
    #[schema(value_type = Object)]
    estimate: Estimate,
}

/// Rehearse a run's cards, and project what all of them will take
///
/// Before the start, a sample of the cards is really done, and the run later takes that work over.
/// After it, the run's own first cards are the sample. The reply waits for the sample.
#[utoipa::path(post, path = "/pas/v1/runs/simulate", tag = "pas", request_body = Simulation, responses(
    (status = OK, description = "The projection", body = Simulated),
))]
pub(super) async fn pas_simulate(
    State(app): State<Shared>,
    Extension(caller): Extension<Caller>,
    Extension(ticket): Extension<Ticket>,
    Body(simulation): Body<Simulation>,
) -> Reply<Json<Simulated>> {
    let share = share(simulation.rehearsal_pct.unwrap_or_default())?;
    if let Some(look) = app.run_called(&simulation.run_id).await? {
        return of_started(&app, &look).await.map(Json);
    }
    let cards = app.waiting_cards(&run_id(simulation.run_id.as_str())).await?;
    if cards.is_empty() {
        return Err(unknown_run(&simulation.run_id).hint("post its cards first"));
    }
    let (mut request, budgets) = request_for(&cards, simulation.terms.request(&app)?)?;
    let rehearse = async move |engine: Engine| {
        request.flags.budget = engine.cap_of(&request)?.or(Some(budgets));
        engine.rehearse(request, share).await
    };
    let run = app.launch(&caller, &ticket, rehearse).await?;
    let look = wait(&app, &*app.look(&run).await?, |_| true).await?;
    let found = look.summary().rehearsal.as_ref();
    let found = found.and_then(|it| Some((it.strata_coverage, it.estimate.clone()?)));
    let (coverage, estimate) = found.ok_or_else(|| {
        Problem::conflict(format!("the rehearsal, run {run}, is held up"))
            .hint(format!("/api/runs/{run} shows why; the run takes its work over once it ends"))
    })?;
    Ok(Json(Simulated::of(look.state(), coverage, estimate)))
}

async fn of_started(app: &Shared, look: &Look) -> Reply<Simulated> {
    if look.state().tasks.is_empty() {
        return Err(Problem::conflict("the run has no cards to go by").hint("post some first"));
    }
    let is_moving = |state: &RunState| {
        state.active().next().is_some() || state.ready().any(|task| task.job.is_for_the_agent())
    };
    let look = wait(app, look, |state| coverage(state) < 1.0 && is_moving(state)).await?;
    let project = move |app: &App| {
        let state = look.state();
        let (samples, spec) = (app.engine.samples(&state.id)?, &state.spec);
        let work = Workload::of(spec).capped(state.spend.cap).after(&samples);
        let estimate = app.engine.estimator(spec)?.estimate(&work, Level::default());
        Ok(Simulated::of(state, coverage(state), estimate))
    };
    Ok(app.blocking(project).await?)
}

/// `terms`, for those of `cards` that an agent can do, and the sum of their budgets.
fn request_for(cards: &[Card], terms: Request) -> Reply<(Request, Usd)> {
    let mut own: Vec<Card> = Vec::new();
    let is_for_the_agent = |it: &&Card| !it.is_outside && !it.is_refresh;
    for card in cards.iter().filter(is_for_the_agent).filter(|it| it.task.stated_goal().is_some()) {
        let can_begin = card.task.deps.iter().all(|dep| own.iter().any(|it| it.task.id == *dep));
        own.extend(can_begin.then(|| card.clone()));
    }
    if own.is_empty() {
        return Err(Problem::conflict("none of the cards is one that Provost can rehearse")
            .hint("a rehearsal leaves out outside cards, refreshes, and those that have no goal"));
    }
    let file = serde_json::to_vec(&provost_formats::plan::write(&plan_of(&own)));
    let job = Job::Given(Source::new("job cards", &file.doing("encode the cards")?)?);
    Ok((Request { job, ..terms }, own.iter().map(|card| card.budget_usd).sum()))
}

/// Waits while the run works without a question, and `is_wanted` further.
async fn wait(
    app: &Shared,
    look: &Look,
    is_wanted: impl Fn(&RunState) -> bool,
) -> Reply<Arc<Look>> {
    let mut watch = app.watch(&look.state().id).await?;
    let goes_on = |look: &Look| {
        let run = look.summary();
        run.live && run.question.is_none() && is_wanted(look.state())
    };
    while goes_on(&watch.now()) && watch.changed().await.is_some() {}
    Ok(watch.now())
}

fn share(asked: f64) -> Reply<Share> {
    let percent = (0.0..=1.0).contains(&asked).then(|| (asked * 100.0).clamp(1.0, 5.0));
    let share = percent.and_then(|percent| percent.to_string().parse().ok());
    share.ok_or_else(|| Problem::unprocessable("`rehearsal_pct` is a share, from 0 to 1"))
}

fn is_judged(task: &&TaskState) -> bool {
    task.gated.is_some() && matches!(task.progress, Progress::Ended(_))
}

fn coverage(state: &RunState) -> f64 {
    let all: BTreeSet<_> = state.tasks.iter().map(|task| Stratum::of(&task.card)).collect();
    let judged = state.tasks.iter().filter(is_judged).map(|task| Stratum::of(&task.card));
    judged.collect::<BTreeSet<_>>().len() as f64 / all.len().max(1) as f64
}

impl Simulated {
    fn of(sample: &RunState, strata_coverage: f64, estimate: Estimate) -> Self {
        let judged = || sample.tasks.iter().filter(is_judged);
        let rejected = judged().filter(|it| it.progress != Progress::Ended(TaskStatus::Completed));
        let risks = [
            rejected.count() as f64 / judged().count().max(1) as f64,
            1.0 - strata_coverage,
            estimate.chance_within_cap.map_or(0.0, |chance| 1.0 - chance),
        ];
        let Interval { low, median, high } = estimate.total.tokens;
        Self {
            strata_coverage,
            rehearsal_tokens: sample.spend.tokens_in.saturating_add(sample.spend.tokens_out),
            projected_tokens: median.round() as u64,
            ci_lower: low.floor() as u64,
            ci_upper: high.ceil() as u64,
            risk_score: (risks.into_iter().fold(0.0, f64::max) * 1000.0).round() / 1000.0,
            sample_run_id: sample.id.to_string(),
            estimate,
        }
    }
}
