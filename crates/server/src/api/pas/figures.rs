//! Receipts and KPIs from outside. They are kept as reported, apart from what Provost measures.

use axum::extract::State;
use axum::{Extension, Json};
use provost_core::cards::{Figures, Outcome, ReportedKpi, Stage, requests};
use provost_core::decide::Action;
use provost_core::event::Event;
use provost_core::kpi::{Kpi, Operator};
use provost_core::money::Usd;
use provost_core::state::RunState;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::executors::{LARGEST_COUNT, executor};
use super::label::Label;
use crate::app::{App, Shared};
use crate::door::caller::Caller;
use crate::extract::Body;
use crate::problem::{Problem, Reply};

/// The bytes of the longest path, and of a KPI's value or threshold as JSON.
const LONGEST: usize = 2000;
const MOST_ARTIFACTS: usize = 200;

/// What some work outside Provost took.
#[derive(Deserialize, ToSchema)]
#[schema(as = PasReceipt)]
pub(super) struct Receipt {
    run_id: Label,
    task_id: Label,
    /// The name that the card was taken under; by default the token's.
    executor: Option<Label>,
    /// From the card's holder, `succeeded` or `failed` ends the work. Without, it goes on.
    status: Option<Label>,
    /// The work, as a commit in the served repository. Provost gates it, and puts it on the branch.
    commit: Option<Label>,
    provider: Option<String>,
    time_ms: Option<f64>,
    tokens_in: Option<f64>,
    tokens_out: Option<f64>,
    tokens_think: Option<f64>,
    #[schema(value_type = Option<f64>, minimum = 0, maximum = 1_000_000)]
    cost_usd: Option<Usd>,
    energy_kwh: Option<f64>,
    energy_source: Option<String>,
    echo_cos: Option<f64>,
    /// Paths, which Provost keeps and never opens.
    artifacts: Option<Vec<String>>,
    artifacts_path: Option<String>,
}

/// How some work did, as somebody else has measured it.
#[derive(Deserialize, ToSchema)]
#[schema(as = PasKpi)]
pub(super) struct Rating {
    run_id: Label,
    task_id: Label,
    kpi_name: Label,
    value: Option<Value>,
    /// `{"min": x}`, `{"max": x}`, `{"expected": x}`, or a bare value.
    threshold: Option<Value>,
    /// Whether it passed. Without this or `pass_bool`, the threshold decides.
    pass: Option<bool>,
    pass_bool: Option<bool>,
    /// Whether a failure makes the run need review; by default it does.
    critical: Option<bool>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = PasStored)]
pub(super) struct Stored {
    /// Always `stored`.
    status: &'static str,
    task_id: String,
    /// Always `reported`: Provost has not measured it.
    source: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    kpi_name: Option<String>,
    /// For a receipt: whether it has ended the sender's work on the card.
    #[serde(skip_serializing_if = "Option::is_none")]
    handed_in: Option<bool>,
}

/// Report what work on a card took, and perhaps that it is done
#[utoipa::path(post, path = "/pas/v1/receipts", tag = "pas", request_body = Receipt, responses(
    (status = OK, description = "It is on record", body = Stored),
))]
pub(super) async fn pas_receipt(
    State(app): State<Shared>,
    Extension(caller): Extension<Caller>,
    Body(receipt): Body<Receipt>,
) -> Reply<Json<Stored>> {
    let figures = receipt.figures()?;
    let look = app.started_run(&receipt.run_id).await?;
    let stored = Stored::of(&receipt.task_id);
    let record = move |app: &App| {
        let outcome = match (receipt.outcome(), &receipt.commit) {
            (None | Some(Outcome::Succeeded), Some(commit)) => {
                Some(app.engine.handed_in(&look.state().spec, commit.as_str())?)
            }
            (outcome, _) => outcome,
        };
        let (executor, task) = (executor(receipt.executor, &caller), receipt.task_id.task());
        let ends = |actions: &[Action], _: &RunState| {
            let mut events = actions.iter().flat_map(|action| &action.intent);
            events.any(|event| matches!(event, Event::Card(Stage::HandedIn(_))))
        };
        let ask = |state: &RunState| requests::bill(state, &executor, &task, figures, outcome);
        app.engine.ask_of_cards(&look.state().id, ask, ends)
    };
    Ok(Json(Stored { handed_in: Some(app.blocking(record).await?), ..stored }))
}

/// Report a KPI of a card
///
/// A critical one that fails makes the run need review. One that passes outweighs no gate.
#[utoipa::path(post, path = "/pas/v1/kpis", tag = "pas", request_body = Rating, responses(
    (status = OK, description = "It is on record", body = Stored),
))]
pub(super) async fn pas_kpi(
    State(app): State<Shared>,
    Extension(caller): Extension<Caller>,
    Body(rating): Body<Rating>,
) -> Reply<Json<Stored>> {
    let kpi = rating.kpi(&caller.name)?;
    let run = app.started_run(&rating.run_id).await?.state().id.clone();
    let task = rating.task_id.task();
    let ask = move |state: &RunState| requests::rate(state, &task, kpi, &caller.name);
    app.blocking(move |app| app.engine.ask_of_cards(&run, ask, |_, _| ())).await?;
    Ok(Json(Stored { kpi_name: Some(rating.kpi_name.to_string()), ..Stored::of(&rating.task_id) }))
}

impl Stored {
    fn of(task: &Label) -> Self {
        let task_id = task.to_string();
        Self { status: "stored", task_id, source: "reported", kpi_name: None, handed_in: None }
    }
}

impl Receipt {
    fn outcome(&self) -> Option<Outcome> {
        match self.status.as_ref()?.as_str().to_ascii_lowercase().as_str() {
            "succeeded" | "success" | "completed" | "done" | "ok" => Some(Outcome::Succeeded),
            "failed" | "failure" | "error" => Some(Outcome::Failed),
            _ => None,
        }
    }

    fn figures(&self) -> Reply<Figures> {
        let amount = |field: &str, given: Option<f64>| match given {
            Some(amount) if !(0.0..=LARGEST_COUNT as f64).contains(&amount) => {
                Err(Problem::unprocessable(format!("`{field}` is not from 0 to {LARGEST_COUNT}")))
            }
            _ => Ok(given),
        };
        let count = |field, given| amount(field, given).map(|it| it.map(|it| it.round() as u64));
        let artifacts: Vec<_> =
            self.artifacts.iter().flatten().chain(&self.artifacts_path).cloned().collect();
        let mut texts = artifacts.iter().chain(&self.provider).chain(&self.energy_source);
        if artifacts.len() > MOST_ARTIFACTS || texts.any(|text| text.len() > LONGEST) {
            return Err(Problem::unprocessable(format!(
                "a receipt has at most {MOST_ARTIFACTS} artifacts, and no text over {LONGEST} bytes"
            )));
        }
        Ok(Figures {
            provider: self.provider.clone(),
            time_ms: count("time_ms", self.time_ms)?,
            tokens_in: count("tokens_in", self.tokens_in)?,
            tokens_out: count("tokens_out", self.tokens_out)?,
            tokens_think: count("tokens_think", self.tokens_think)?,
            cost_usd: self.cost_usd,
            energy_kwh: amount("energy_kwh", self.energy_kwh)?,
            energy_source: self.energy_source.clone(),
            echo_cos: self.echo_cos,
            artifacts,
        })
    }
}

impl Rating {
    fn kpi(&self, by: &str) -> Reply<ReportedKpi> {
        let [value, threshold] =
            [&self.value, &self.threshold].map(|it| it.as_ref().unwrap_or(&Value::Null));
        let (actual, bound) = (value.to_string(), threshold.to_string());
        if actual.len().max(bound.len()) > LONGEST {
            let detail = format!("`value` and `threshold` have at most {LONGEST} bytes each");
            return Err(Problem::unprocessable(detail).hint("report a count, not the findings"));
        }
        let keys =
            [("min", Operator::AtLeast), ("max", Operator::AtMost), ("expected", Operator::Equal)];
        let limits: Vec<_> =
            keys.iter().filter_map(|it| Some((it.1, threshold.get(it.0)?))).collect();
        let keeps = |(operator, limit): &(Operator, &Value)| match number(value).zip(number(limit))
        {
            Some((value, limit)) => operator.holds(value, limit),
            None => *operator == Operator::Equal && value == *limit,
        };
        let said = self.pass.into_iter().chain(self.pass_bool).reduce(|one, other| one && other);
        let pass =
            said.or((!limits.is_empty()).then(|| limits.iter().all(keeps))).ok_or_else(|| {
                Problem::unprocessable("the KPI does not say whether it passed")
                    .hint(r#"add `pass`, or a threshold such as {"min": 0.9}"#)
            })?;
        let telling = limits.iter().find(|limit| !keeps(limit)).or(limits.first());
        let (operator, limit) = telling.copied().unwrap_or((Operator::AtLeast, threshold));
        let kpi = Kpi {
            name: self.kpi_name.to_string(),
            value: number(value),
            threshold: number(limit).unwrap_or_default(),
            operator,
            critical: self.critical.unwrap_or(true),
            pass,
            detail: format!("reported by {by}, not measured: {actual} against {bound}"),
            evidence: Vec::new(),
        };
        Ok(ReportedKpi { kpi, actual, bound })
    }
}

fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_bool().map(f64::from))
}
