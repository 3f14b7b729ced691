//! The replies about runs. Those that are the command line's own JSON are only described here, by
//! the keys that they always have.

use axum::Json;
use axum::response::{IntoResponse, Response};
use provost_core::summary::Summary;
use serde::Serialize;
use utoipa::ToSchema;

use crate::app::App;
use crate::watching::Look;

/// A run as `provost status --json` shows it, and where it is in the server.
#[derive(Serialize)]
pub(super) struct Status<'a> {
    #[serde(flatten)]
    run: &'a Summary,
    repository: Option<&'a str>,
    last_seq: u64,
}

impl<'a> Status<'a> {
    pub(super) fn of(app: &'a App, look: &'a Look) -> Self {
        let served = app.repositories.iter().find(|it| it.root == look.state().spec.repository);
        let repository = served.map(|it| it.name.as_str());
        Self { run: look.summary(), repository, last_seq: look.last_seq() }
    }
}

impl IntoResponse for Status<'_> {
    fn into_response(self) -> Response {
        Json(self).into_response()
    }
}

#[expect(dead_code, reason = "they are read only as schemas")]
pub(super) mod described {
    use super::ToSchema;

    /// How a run stands. It has all the keys of `provost status --json`.
    #[derive(ToSchema)]
    pub(crate) struct NativeRun {
        run_id: String,
        #[schema(pattern = "^(running|paused|completed|needs_review|failed|terminated)$")]
        status: String,
        /// Whether a process is driving it.
        live: bool,
        /// The name of its repository.
        repository: String,
        /// The number of its last event, from which a stream can go on.
        last_seq: u64,
        branch: Option<String>,
        commit: Option<String>,
        cap_usd: Option<f64>,
        /// Null where nothing is metered.
        spend_usd: Option<f64>,
        /// The oldest open question.
        question: Option<NativeQuestion>,
        tasks: Vec<NativeTask>,
    }

    /// How one task stands.
    #[derive(ToSchema)]
    pub(crate) struct NativeTask {
        task_id: String,
        goal: String,
        lane: String,
        status: String,
        attempts: u32,
        #[schema(value_type = Vec<Object>)]
        kpis: (),
    }

    /// A decision for a person.
    #[derive(ToSchema)]
    pub(crate) struct NativeQuestion {
        id: u64,
        task_id: Option<String>,
        kind: String,
        text: String,
        #[schema(inline)]
        options: Vec<NativeOption>,
        /// Only in the list of a run's questions: whether it still waits.
        open: Option<bool>,
        /// Only there too: the `key` that was chosen, any `text`, and `by` whom.
        #[schema(value_type = Option<Object>)]
        answer: Option<()>,
    }

    #[derive(ToSchema)]
    pub(crate) struct NativeOption {
        key: String,
        label: String,
    }

    /// All of a run's questions, oldest first.
    #[derive(ToSchema)]
    pub(crate) struct NativeQuestions {
        questions: Vec<NativeQuestion>,
    }

    /// Some runs, newest first.
    #[derive(ToSchema)]
    pub(crate) struct NativeRuns {
        runs: Vec<NativeRun>,
        /// The runs that were passed over, since their records cannot be read.
        damaged: Vec<String>,
        /// What to give as `before` for more.
        next: Option<String>,
    }

    /// What a run is likely to take. It has all the keys of `provost estimate --json`.
    #[derive(ToSchema)]
    pub(crate) struct NativeEstimate {
        /// Null where nothing is metered.
        cost_usd: Option<NativeInterval>,
        minutes: NativeInterval,
        tokens: NativeInterval,
        /// The chance that each interval holds the outcome.
        level: f64,
        notices: Vec<String>,
    }

    #[derive(ToSchema)]
    pub(crate) struct NativeInterval {
        low: f64,
        median: f64,
        high: f64,
    }

    /// Whether a run's record is whole. It has all the keys of `provost verify --json`.
    #[derive(ToSchema)]
    pub(crate) struct NativeVerification {
        ok: bool,
        #[schema(value_type = Vec<Object>)]
        problems: (),
        warnings: Vec<String>,
        events: u64,
    }
}
