//! `GET /metrics`, for Prometheus.
//!
//! What is said of runs comes from the ledger, and so covers those of the command line as well.

mod samples;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::{Method, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use provost_core::Result;
use provost_core::id::RunId;
use provost_core::money::Usd;
use provost_core::status::RunStatus;
use utoipa_axum::routes;

pub(crate) use self::samples::Metric;
use self::samples::Samples;
use crate::app::{App, Shared};
use crate::problem::Reply;
use crate::routes::Routes;
use crate::watching::Look;

const MEDIA_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

const STATUSES: [RunStatus; 6] = [
    RunStatus::Running,
    RunStatus::Paused,
    RunStatus::Completed,
    RunStatus::NeedsReview,
    RunStatus::Failed,
    RunStatus::Terminated,
];

#[derive(Default)]
pub(crate) struct Metrics {
    /// What this process has counted.
    own: Mutex<Samples>,
    /// The share of each run at rest, with the number of its last event. It is not read again.
    at_rest: tokio::sync::Mutex<HashMap<RunId, (u64, Samples)>>,
}

impl Metrics {
    pub(crate) fn count<const N: usize>(&self, metric: Metric, labels: [String; N]) {
        self.own().add(metric, labels, 1.0);
    }

    fn own(&self) -> MutexGuard<'_, Samples> {
        self.own.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) fn routes() -> Routes {
    Routes::new().routes(routes!(metrics))
}

/// Counts and times each request. No label holds a client's own words, so the series are bounded.
pub(crate) async fn observe(State(app): State<Shared>, request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str);
    let method = match *request.method() {
        Method::GET => "GET",
        Method::POST => "POST",
        _ => "other",
    };
    let (route, began) = (route.to_owned(), Instant::now());
    let response = next.run(request).await;
    let mut own = app.metrics.own();
    own.add(Metric::Requests, [method, &route, response.status().as_str()], 1.0);
    own.observe(Metric::RequestSeconds, &route, began.elapsed().as_secs_f64());
    response
}

/// Runs, spend, questions, audits, requests and webhooks, in Prometheus's text format
#[utoipa::path(get, path = "/metrics", tag = "server", operation_id = "prometheus_metrics",
    responses((status = OK, description = "The metrics", body = String, content_type = "text/plain")))]
async fn metrics(State(app): State<Shared>) -> Reply<Response> {
    let mut all = app.samples_of_runs().await?;
    all.merge(&app.metrics.own());
    all.add(Metric::Build, [env!("CARGO_PKG_VERSION")], 1.0);
    for (served, (_, audits)) in app.repositories.iter().zip(app.audits().await?) {
        if let Some(latest) = audits.first() {
            all.add(Metric::AuditFaults, [&served.name], latest.faults as f64);
            all.add(Metric::AuditTime, [&served.name], latest.began.as_second() as f64);
        }
    }
    Ok(([(header::CONTENT_TYPE, MEDIA_TYPE)], all.to_string()).into_response())
}

impl App {
    async fn samples_of_runs(self: &Arc<Self>) -> Result<Samples> {
        let mut all = Samples::default();
        // An alert needs a series that is 0, and not absent.
        for name in self.repositories.iter().map(|served| served.name.as_str()) {
            STATUSES.iter().for_each(|it| all.add(Metric::Runs, [name, &it.to_string()], 0.0));
            for metric in [Metric::Damaged, Metric::Questions, Metric::Reserved, Metric::Calls] {
                all.add(metric, [name], 0.0);
            }
        }
        let mut at_rest = self.metrics.at_rest.lock().await;
        let heads = self.ledger(|ledger| ledger.heads()).await?;
        let last_seqs: HashMap<_, _> = heads.iter().map(|(row, last)| (&row.id, *last)).collect();
        at_rest.retain(|run, (seq, _)| last_seqs.get(run) == Some(seq));
        for (row, _) in &heads {
            let served = self.repositories.iter().find(|it| it.root == row.repository);
            let Some(name) = served.map(|it| it.name.as_str()) else { continue };
            if let Some((_, share)) = at_rest.get(&row.id) {
                all.merge(share);
            } else if let Ok(look) = self.look(&row.id).await {
                let share = share_of(name, &look);
                all.merge(&share);
                if !look.summary().live {
                    at_rest.insert(row.id.clone(), (look.last_seq(), share));
                }
            } else {
                all.add(Metric::Damaged, [name], 1.0);
            }
        }
        Ok(all)
    }
}

fn share_of(repository: &str, look: &Look) -> Samples {
    let (mut share, run, spend) = (Samples::default(), look.summary(), &look.state().spend);
    share.add(Metric::Runs, [repository, &run.status.to_string()], 1.0);
    share.add(Metric::Questions, [repository], run.questions.len() as f64);
    share.add(Metric::Calls, [repository], spend.calls as f64);
    share.add(Metric::Tokens, [repository, "in"], spend.tokens_in as f64);
    share.add(Metric::Tokens, [repository, "out"], spend.tokens_out as f64);
    share.add(Metric::Reserved, [repository], spend.reserved().into());
    // The planner's lane is no longer among a run's own once its plan is locked.
    let mut rest = spend.settled;
    for lane in look.state().spec.lanes.keys() {
        let (settled, _) = spend.of_lane(lane);
        share.add(Metric::Spend, [repository, lane.as_str()], settled.into());
        rest -= settled;
    }
    if rest > Usd::ZERO {
        share.add(Metric::Spend, [repository, "other"], rest.into());
    }
    for task in &run.tasks {
        share.add(Metric::Tasks, [repository, task.lane.as_str(), &task.status.to_string()], 1.0);
        for kpi in task.kpis.iter().filter(|kpi| kpi.blocks()) {
            share.add(Metric::FailedKpis, [repository, &kpi.name], 1.0);
        }
    }
    share
}
