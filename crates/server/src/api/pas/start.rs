//! `POST /pas/v1/runs/start`

use axum::extract::State;
use axum::http::HeaderMap;
use axum::{Extension, Json};
use provost_core::cards::{Intake, Purpose, ShownPassport, run_id};
use provost_core::id::Digest;
use provost_core::money::Usd;
use provost_engine::{CardsJob, Request};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::cards::Doer;
use super::label::Label;
use super::passport::{self, Passport};
use super::status::RunState;
use super::{as_text, name_of};
use crate::api::runs::{Manner, Order};
use crate::app::{App, Shared};
use crate::door::caller::Caller;
use crate::door::once::{REPLAY, Ticket};
use crate::extract::Body;
use crate::problem::{Problem, Reply};
use crate::watching::Look;

const USUAL_LINGER_SECONDS: f64 = 10.0;
const USUAL_HEARTBEAT_SECONDS: f64 = 30.0;
const MOST_SECONDS: f64 = 86_400.0;

/// The bytes of the longest directive. Every model call pays for them.
const LONGEST_DIRECTIVE: usize = 20_000;

/// A run that takes job cards.
#[derive(Deserialize, ToSchema)]
#[schema(as = PasStart)]
pub(super) struct Start {
    /// What the client calls the run. Without one, the server names it.
    run_id: Option<Label>,
    project_id: Option<Label>,
    /// Estimates learn from a `baseline` or a `hotfix`, and from no other kind.
    #[schema(value_type = Option<String>, pattern = "^(baseline|hotfix|rehearsal|replay)$")]
    run_kind: Option<Purpose>,
    /// The passport, unless its fields are in the body itself.
    #[serde(alias = "run_passport", alias = "replay_passport")]
    #[schema(value_type = Option<Passport>)]
    passport: Option<Value>,
    #[serde(flatten)]
    flat: Passport,
    /// What the agent of every card is told besides its own goal.
    prime_directive: Option<Value>,
    /// `outside` keeps every card for outside executors, and then the run needs no model.
    executor: Option<Doer>,
    /// How long the run waits for another card once all have ended; by default 10.
    #[schema(minimum = 0, maximum = 86_400)]
    linger_seconds: Option<f64>,
    /// How often an outside executor has to be heard from; by default 30.
    #[schema(minimum = 0.1, maximum = 86_400)]
    heartbeat_seconds: Option<f64>,
    #[serde(flatten)]
    terms: Terms,
}

/// Who does the work, where, and for how much. The repository's settings fill in the rest.
#[derive(Deserialize, ToSchema)]
#[schema(as = PasTerms)]
pub(super) struct Terms {
    #[serde(default, deserialize_with = "crate::extract::object")]
    budget_caps: Option<BudgetCaps>,
    /// The name of a served repository; by default the first.
    repository: Option<String>,
    /// The branch to create.
    branch: Option<String>,
    #[serde(flatten)]
    manner: Manner,
}

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[schema(as = PasBudgetCaps)]
pub(super) struct BudgetCaps {
    /// The cap. Without one here or in the settings, it is the sum of the cards' budgets.
    #[schema(value_type = Option<f64>, minimum = 0, maximum = 1_000_000)]
    pub(super) budget_usd: Option<Usd>,
    /// The energy past which the run is ended.
    #[serde(default, deserialize_with = "energy")]
    #[schema(minimum = 0)]
    energy_kwh: Option<f64>,
}

fn energy<'de, D: serde::Deserializer<'de>>(value: D) -> Result<Option<f64>, D::Error> {
    match Option::<f64>::deserialize(value)? {
        Some(most) if most < 0.0 => Err(serde::de::Error::custom("`energy_kwh` is negative")),
        most => Ok(most),
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = PasStarted)]
pub(super) struct Started {
    status: RunState,
    run_id: String,
    /// Its id under `/api/runs`, and in the name of its branch.
    provost_run_id: String,
    /// Whether this is a replay of a run that had started before.
    cached: bool,
}

/// Start a run that takes job cards
///
/// Cards that were posted for it before begin at once. It ends when all its cards have, and no
/// other has come for `linger_seconds`.
#[utoipa::path(post, path = "/pas/v1/runs/start", tag = "pas", request_body = Start, responses(
    (status = OK, description = "It has started", body = Started),
))]
pub(super) async fn pas_start(
    State(app): State<Shared>,
    Extension(caller): Extension<Caller>,
    Extension(ticket): Extension<Ticket>,
    headers: HeaderMap,
    Body(start): Body<Start>,
) -> Reply<Json<Started>> {
    let in_passport = || Label::deserialize(start.passport.as_ref()?.get("run_id")?).ok();
    let name = start.run_id.clone().or_else(in_passport);
    let shown = passport::shown(start.passport, start.flat, name.as_ref().map(Label::as_str))?;
    if shown.is_none() && !app.settings.old_clients {
        return Err(passport::missing());
    }
    let energy_kwh = start.terms.budget_caps.and_then(|caps| caps.energy_kwh);
    let linger = start.linger_seconds.unwrap_or(USUAL_LINGER_SECONDS);
    let heartbeat = start.heartbeat_seconds.unwrap_or(USUAL_HEARTBEAT_SECONDS);
    let intake = Intake {
        name: name.as_ref().map(Label::to_string),
        project: start.project_id.as_ref().map(Label::to_string),
        purpose: start.run_kind.unwrap_or_default(),
        is_outside: start.executor == Some(Doer::Outside),
        linger_ms: millis("linger_seconds", linger, 0.0)?,
        heartbeat_ms: millis("heartbeat_seconds", heartbeat, 0.1)?,
        energy_kwh,
        is_funded_by_cards: false,
        ticket: ticket.0.clone(),
        passport: shown.clone(),
        notices: Default::default(),
    };
    let (context, mut request) = (directive(start.prime_directive)?, start.terms.request(&app)?);
    let is_replay =
        headers.get(REPLAY).is_some_and(|it| it.as_bytes().eq_ignore_ascii_case(b"true"));
    let reply = |look: &Look| started(look, &ticket, shown.as_ref().filter(|_| is_replay));

    if let Some(name) = &name
        && let Some(look) = app.run_called(name).await?
    {
        let reply = reply(&look)?;
        app.hand_over_waiting(&caller, &look.state().id).await?;
        return Ok(reply);
    }
    if let Some(shown) = &shown {
        request.base = Some(passport::commit_of(&app, &request.dir, shown).await?);
    }
    // The name settles the id, so that of two starts with one name only one can be recorded.
    let run = name.as_ref().map_or_else(|| ticket.run_id(), |name| run_id(name.as_str()));
    let job = CardsJob { intake, context, cards: app.waiting_cards(&run).await? };
    let begin =
        async move |engine: provost_engine::Engine| engine.start_with_cards(request, job).await;
    match app.launch(&caller, &Ticket(Digest::new(run.as_str())), begin).await {
        Err(_) if app.engine.is_driven(&run) => {
            return Err(exists(name.as_ref().map(Label::as_str)));
        }
        launched => drop(launched?),
    }
    let reply = reply(&*app.look(&run).await?)?;
    app.hand_over_waiting(&caller, &run).await?;
    Ok(reply)
}

/// The reply to the request that has this ticket, which may replay a run by its passport.
fn started(look: &Look, ticket: &Ticket, replayed: Option<&ShownPassport>) -> Reply<Json<Started>> {
    let (state, name) = (look.state(), name_of(look));
    let intake = state.spec.intake.as_ref();
    let is_own = intake.is_some_and(|intake| intake.ticket == ticket.0);
    let is_same = |shown: &ShownPassport| {
        let first = intake.and_then(|it| it.passport.as_ref()).map(|it| it.prd_sha256.as_str());
        let hashes = [first, Some(state.passport.prd_sha256.as_str())];
        hashes.contains(&Some(shown.prd_sha256.as_str()))
            && state.passport.git_commit.as_str().starts_with(&shown.git_commit)
    };
    if !is_own && !replayed.is_some_and(is_same) {
        return Err(exists(Some(&name)));
    }
    Ok(Json(Started {
        status: RunState::of(look),
        run_id: name,
        provost_run_id: state.id.to_string(),
        cached: !is_own,
    }))
}

fn exists(name: Option<&str>) -> Problem {
    let run = name.map_or("the run".to_owned(), |name| format!("run `{name}`"));
    Problem::conflict(format!("{run} has been started already")).hint("give another `run_id`")
}

fn millis(field: &str, seconds: f64, least: f64) -> Reply<u64> {
    let fits = (least..=MOST_SECONDS).contains(&seconds);
    fits.then_some((seconds * 1000.0) as u64).ok_or_else(|| {
        Problem::unprocessable(format!("`{field}` is not from {least} to {MOST_SECONDS}"))
    })
}

fn directive(given: Option<Value>) -> Reply<String> {
    let text = given.as_ref().map(as_text).filter(|text| text != "{}").unwrap_or_default();
    if text.len() > LONGEST_DIRECTIVE || text.contains('\0') {
        let detail = format!("`prime_directive` is no text of at most {LONGEST_DIRECTIVE} bytes");
        return Err(Problem::unprocessable(detail).hint("commit it as a file, and point to that"));
    }
    Ok(text)
}

impl Terms {
    /// A request on these terms, whose job has yet to be put in.
    pub(super) fn request(self, app: &App) -> Reply<Request> {
        let order = Order {
            task: Some("job cards".to_owned()),
            budget_usd: self.budget_caps.and_then(|caps| caps.budget_usd),
            repository: self.repository,
            branch: self.branch,
            ..self.manner.into()
        };
        order.request(app)
    }
}
