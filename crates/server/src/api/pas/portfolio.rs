//! All runs together: `GET /pas/v1/portfolio/status`, and the counts in `/health`.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use provost_core::Result;
use provost_core::id::RunId;
use provost_core::state::TaskState;
use serde::Serialize;
use utoipa::ToSchema;

use super::name_of;
use super::status::CardState;
use crate::app::{App, Shared};
use crate::problem::Reply;
use crate::watching::Look;

/// How many of the newest runs the totals are over, so that their cost does not grow.
const NEWEST: usize = 100;

/// The counts that PAS clients look for in `/health`.
#[derive(Serialize, ToSchema)]
#[schema(as = PasTotals)]
pub(crate) struct Totals {
    /// The runs that a process is driving.
    active_runs: usize,
    /// The tasks of the newest hundred runs.
    total_tasks: usize,
    /// Their receipts, measured and reported.
    total_receipts: u64,
}

#[derive(Serialize, ToSchema)]
#[schema(as = PasPortfolio)]
pub(super) struct Portfolio {
    /// The runs that a process is driving. The rest is about these.
    active_runs: usize,
    queued_tasks: usize,
    /// By lane, the share of its places that is in use.
    lane_utilization: BTreeMap<String, f64>,
    /// By lane, how many of Provost's agents may work at once.
    lane_caps: BTreeMap<String, u64>,
    /// By run, its share of all places. Runs do not compete: each has its own `jobs`.
    fairness_weights: BTreeMap<String, f64>,
}

/// How busy the lanes are, over all active runs
#[utoipa::path(get, path = "/pas/v1/portfolio/status", tag = "pas", responses(
    (status = OK, description = "The active runs together", body = Portfolio),
))]
pub(super) async fn pas_portfolio(State(app): State<Shared>) -> Reply<Json<Portfolio>> {
    let looks = app.looks_at(&app.driven_runs().await?).await;
    let (mut lane_caps, mut at_work) = (BTreeMap::new(), BTreeMap::new());
    for state in looks.iter().map(|look| look.state()) {
        for (name, lane) in &state.spec.lanes {
            let places = lane.max_parallel.unwrap_or(u32::MAX).min(state.spec.jobs);
            *lane_caps.entry(name.to_string()).or_default() += u64::from(places);
        }
        state
            .active()
            .for_each(|task| *at_work.entry(task.card.lane.as_str()).or_insert(0.0) += 1.0);
    }
    let used = |(lane, places): (&String, &u64)| {
        let at_work: f64 = at_work.get(lane.as_str()).copied().unwrap_or_default();
        (lane.clone(), (at_work / (*places).max(1) as f64).min(1.0))
    };
    let jobs = |look: &Arc<Look>| f64::from(look.state().spec.jobs);
    let all_jobs = looks.iter().map(jobs).sum::<f64>().max(1.0);
    let is_queued = |task: &&TaskState| CardState::of(task) == CardState::Queued;
    Ok(Json(Portfolio {
        active_runs: looks.len(),
        queued_tasks: looks.iter().flat_map(|look| &look.state().tasks).filter(is_queued).count(),
        lane_utilization: lane_caps.iter().map(used).collect(),
        lane_caps,
        fairness_weights: looks.iter().map(|it| (name_of(it), jobs(it) / all_jobs)).collect(),
    }))
}

impl App {
    pub(crate) async fn totals(self: &Arc<Self>) -> Result<Totals> {
        let newest: Vec<_> =
            self.runs().await?.into_iter().take(NEWEST).map(|row| row.id).collect();
        let looks = self.looks_at(&newest).await;
        let receipts = |look: &Arc<Look>| {
            let state = look.state();
            let reported: u64 = state.tasks.iter().map(|task| task.job.reported.receipts).sum();
            state.spend.calls.saturating_sub(state.spend.open.len() as u64) + reported
        };
        Ok(Totals {
            active_runs: self.driven_runs().await?.len(),
            total_tasks: looks.iter().map(|look| look.state().tasks.len()).sum(),
            total_receipts: looks.iter().map(receipts).sum(),
        })
    }

    async fn driven_runs(self: &Arc<Self>) -> Result<Vec<RunId>> {
        let runs = self.runs().await?.into_iter().map(|row| row.id);
        self.blocking(move |app| Ok(runs.filter(|run| app.engine.is_driven(run)).collect())).await
    }

    /// One damaged run must not hide the others.
    async fn looks_at(self: &Arc<Self>, runs: &[RunId]) -> Vec<Arc<Look>> {
        let mut looks = Vec::new();
        for run in runs {
            looks.extend(self.look(run).await.ok());
        }
        looks
    }
}
