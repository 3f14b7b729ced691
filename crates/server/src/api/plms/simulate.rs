//! Rehearses a project's plan, and says what that shows of the whole.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use provost_core::estimate::Amounts;
use provost_core::id::{CommitId, LaneName, RunId};
use provost_core::money::Usd;
use provost_core::rehearsal::{RehearsalSummary, Risk, RiskKind, Share};
use provost_core::state::RunState;
use provost_core::status::RunStatus;
use provost_engine::Engine;
use provost_engine::project::lane_number;
use provost_workspace::Repository;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::course::{Course, Run, held_up};
use super::fields::{Funding, Usage, bounds, dollars, milliseconds, rounded};
use super::project::{Role, Stage};
use super::{ProjectId, Writer};
use crate::extract::{Body, Query};
use crate::problem::{Problem, Reply};
use crate::watching::Look;

const USUAL_SHARE: f64 = 0.01;

/// How much of a plan to rehearse.
#[derive(Default, Deserialize, IntoParams, ToSchema)]
#[into_params(parameter_in = Query)]
#[schema(as = PlmsPortion)]
pub(super) struct Portion {
    /// The share of its tasks; by default 0.01. It is brought to between 0.01 and 0.05.
    #[param(minimum = 0.001, maximum = 0.2)]
    #[schema(minimum = 0.001, maximum = 0.2)]
    rehearsal_pct: Option<f64>,
}

#[derive(Deserialize, ToSchema)]
#[schema(as = PlmsTrial)]
pub(super) struct Trial {
    #[serde(flatten)]
    portion: Portion,
    #[serde(flatten)]
    funding: Funding,
}

/// What a rehearsal has shown.
#[derive(Serialize, ToSchema)]
#[schema(as = PlmsSimulation)]
pub(super) struct Simulation {
    project_id: u64,
    run_id: String,
    simulation_results: Results,
    sampling_metrics: Sampling,
    warnings: Vec<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = PlmsSimulationResults)]
struct Results {
    rehearsal_actual: Usage,
    extrapolated_full: Extrapolated,
    /// The gravest first.
    risk_factors: Vec<Factor>,
}

/// The medians of the whole plan, with the rehearsed tasks at what they took.
#[derive(Serialize, ToSchema)]
#[schema(as = PlmsExtrapolated)]
struct Extrapolated {
    #[serde(flatten)]
    medians: Usage,
    ci_90: Intervals,
}

#[derive(Serialize, ToSchema)]
#[schema(as = PlmsIntervals)]
struct Intervals {
    tokens: [f64; 2],
    duration_ms: [f64; 2],
    #[schema(value_type = Option<Vec<f64>>)]
    cost_usd: Option<[f64; 2]>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = PlmsRiskFactor)]
struct Factor {
    /// The number of its lane; null for a risk of the whole plan.
    lane: Option<u32>,
    lane_name: Option<String>,
    #[schema(value_type = String)]
    kind: RiskKind,
    issue: String,
    /// How many rehearsed tasks show it.
    samples: usize,
}

/// Shares are from 0 to 1.
#[derive(Serialize, ToSchema)]
#[schema(as = PlmsSampling)]
struct Sampling {
    n_total: usize,
    n_sample: usize,
    actual_pct: f64,
    requested_pct: f64,
    /// The share of the strata in which the gates have judged a task.
    strata_coverage: f64,
    /// Whether the sample is larger than was asked for.
    auto_bumped: bool,
    /// How many pairs of lane and size the plan has.
    n_strata: usize,
}

/// Run a sample of a project's tasks, wait for it, and extrapolate. The start reuses that work
#[utoipa::path(post, path = "/api/projects/{id}/simulate", tag = "plms",
    params(ProjectId, Portion), request_body = Trial,
    responses((status = OK, description = "The rehearsal has ended", body = Simulation)))]
pub(super) async fn simulate_project(
    mut course: Course,
    writer: Writer,
    Query(portion): Query<Portion>,
    Body(trial): Body<Trial>,
) -> Reply<Json<Simulation>> {
    // A wrong share in the body is refused even where the query overrules it.
    trial.portion.share()?;
    let portion = Portion { rehearsal_pct: portion.rehearsal_pct.or(trial.portion.rehearsal_pct) };
    let (share, mut warnings) = portion.share()?;
    let budget = course.plan(&writer, trial.funding.budget_usd).await?;
    let app = Arc::clone(&course.app);
    let turn = app.project_turns.take(course.id).await;
    course.refresh().await?;
    let run = match course.standing_rehearsal(share).await? {
        Some(run) => run,
        None => course.rehearse(&writer, share, budget).await?.state().id.clone(),
    };
    drop(turn);

    let look = course.rest(&writer, &run).await?;
    let shown = look.summary().rehearsal.as_ref().filter(|_| has_results(&look));
    let Some((shown, estimate)) = shown.and_then(|it| Some((it, &it.estimate.as_ref()?.total)))
    else {
        return Err(held_up("the rehearsal", &look));
    };
    course.reach(Stage::Estimating).await?;
    let ended = Arc::clone(&look);
    let actual = app.blocking(move |app| app.engine.actual(ended.state())).await?;
    let (cost, minutes, tokens) = (estimate.cost_usd, estimate.minutes, estimate.tokens);
    let medians = Amounts {
        cost_usd: cost.map(|cost| cost.median),
        tokens: tokens.median,
        minutes: minutes.median,
    };
    let ci_90 = Intervals {
        tokens: bounds(tokens),
        duration_ms: bounds(minutes.map(milliseconds)),
        cost_usd: cost.map(|cost| bounds(cost.map(dollars))),
    };
    warnings.extend(shown.share_raised.then(|| {
        let (sampled, planned) = (shown.tasks_sampled, shown.tasks_planned);
        format!("{sampled} of {planned} tasks ran, so that each lane and size has one")
    }));
    warnings.extend(look.summary().notices.iter().cloned());
    Ok(Json(Simulation {
        project_id: course.id,
        run_id: run.to_string(),
        simulation_results: Results {
            rehearsal_actual: Usage::of(actual, Some(look.summary())),
            extrapolated_full: Extrapolated { medians: medians.into(), ci_90 },
            risk_factors: shown.risks.iter().flat_map(|it| factors(it, look.state())).collect(),
        },
        sampling_metrics: Sampling::of(shown, portion.requested()),
        warnings,
    }))
}

impl Course {
    /// Starts a rehearsal. The caller holds the project's turn.
    pub(super) async fn rehearse(
        &mut self,
        writer: &Writer,
        share: Share,
        budget: Option<Usd>,
    ) -> Reply<Arc<Look>> {
        let cap = budget.or(self.left());
        let (request, estimate) = (self.work(cap)?, self.weigh(cap).await?.itemized);
        let begin = async move |engine: Engine| engine.rehearse(request, share).await;
        self.launch(writer, (Role::Rehearsal, budget), Some(estimate), begin).await
    }

    /// Its latest run, if that is a rehearsal which a new one would only pay for again.
    async fn standing_rehearsal(&self, share: Share) -> Reply<Option<RunId>> {
        let Some(Run { look, link }) = self.runs.last() else { return Ok(None) };
        let spec = &look.state().spec;
        let is_same = spec.rehearsal.as_ref().is_some_and(|it| it.share == share);
        let stands = is_same
            && (!look.has_ended() || (has_results(look) && self.base().await? == spec.base.commit));
        Ok(stands.then(|| link.run.clone()))
    }

    /// The commit that a run would start from.
    async fn base(&self) -> Reply<CommitId> {
        let (root, base) = (self.project.repository.clone(), self.project.terms.base.clone());
        let resolve = self.app.blocking(move |_| {
            Repository::discover(&root)?.resolve(base.as_deref().unwrap_or("HEAD"))
        });
        Ok(resolve.await?)
    }
}

/// Work that the gates rejected is a result as well.
fn has_results(look: &Look) -> bool {
    let is_judged = look.state().tasks.iter().any(|task| task.gated.is_some());
    look.has_ended() && look.summary().status != RunStatus::Terminated && is_judged
}

impl Portion {
    fn requested(&self) -> f64 {
        self.rehearsal_pct.unwrap_or(USUAL_SHARE)
    }

    /// The nearest share that a rehearsal can have, with a warning if that is another.
    pub(super) fn share(&self) -> Reply<(Share, Vec<String>)> {
        let asked = self.requested();
        if !(0.001..=0.2).contains(&asked) {
            return Err(Problem::unprocessable("`rehearsal_pct` must be from 0.001 to 0.2")
                .hint("it is a share of the tasks: 0.05 is 5%"));
        }
        let taken = asked.clamp(0.01, 0.05);
        let share =
            rounded(taken * 100.0, 6).to_string().parse().map_err(Problem::unprocessable)?;
        let warning = format!("`rehearsal_pct` is taken as {taken}: a rehearsal is of 1% to 5%");
        Ok((share, Vec::from_iter((taken != asked).then_some(warning))))
    }
}

impl Sampling {
    fn of(shown: &RehearsalSummary, requested_pct: f64) -> Self {
        let sampled = shown.tasks_sampled as f64 / shown.tasks_planned.max(1) as f64;
        Self {
            n_total: shown.tasks_planned,
            n_sample: shown.tasks_sampled,
            actual_pct: sampled,
            requested_pct,
            strata_coverage: shown.strata_coverage,
            auto_bumped: sampled > requested_pct + 1e-9,
            n_strata: shown.strata.len(),
        }
    }
}

/// A risk once for each lane that shows it, or once for the whole plan.
fn factors(risk: &Risk, run: &RunState) -> Vec<Factor> {
    let mut lanes = BTreeMap::<Option<&LaneName>, usize>::new();
    for task in risk.tasks.iter().filter_map(|id| run.task(id.as_str())) {
        *lanes.entry(Some(&task.card.lane)).or_default() += 1;
    }
    if lanes.is_empty() {
        lanes.insert(None, run.tasks.len());
    }
    let factor = |(lane, samples): (Option<&LaneName>, usize)| Factor {
        lane: lane.map(lane_number),
        lane_name: lane.map(LaneName::to_string),
        kind: risk.kind,
        issue: risk.text.clone(),
        samples,
    };
    lanes.into_iter().map(factor).collect()
}
