//! `POST /hooks/{name}`: believes a delivery, reads it, and acts on it once.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use jiff::{SignedDuration, Timestamp};
use provost_core::Doing;
use provost_core::id::Digest;
use provost_formats::serve::{HookName, Scheme};
use provost_ledger::Record;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::message::{self, Message, Reading, Task};
use super::signature::{Doubt, STANDARD_ID, verify};
use super::threads::{Dealt, Deed};
use super::{Sender, github, slack};
use crate::app::Shared;
use crate::door::once::{REPLAY, Ticket};
use crate::door::read_body;
use crate::extract::Path;
use crate::metrics::Metric;
use crate::problem::{Problem, Reply};
use crate::routes::Routes;

/// It is kept for longer than any scheme believes a delivery.
impl Record for Dealt {
    const KIND: &str = "delivery";
    const LIFE: Option<SignedDuration> = Some(SignedDuration::from_hours(7 * 24));
    const MOST: Option<u32> = Some(100_000);
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct Named {
    /// The NAME of a table `[serve.inbound.NAME]`.
    name: String,
}

/// What became of a delivery.
#[derive(Default, Serialize, ToSchema)]
#[schema(as = WebhookReply)]
struct Outcome {
    /// `started`, `answered`, `told`, `duplicate`, `ignored` or `verified`.
    outcome: &'static str,
    /// The same, for a person.
    text: String,
    run_id: Option<String>,
    /// A UUIDv5, which is the same for all messages of a thread.
    thread_id: Option<String>,
    /// What Slack sent to verify the URL.
    #[serde(skip_serializing_if = "Option::is_none")]
    challenge: Option<String>,
}

pub(crate) fn routes() -> Routes {
    Routes::new().routes(routes!(receive_webhook))
}

/// Take a signed delivery from Slack, GitHub or any sender of Standard Webhooks
#[utoipa::path(post, path = "/hooks/{name}", tag = "webhooks", params(Named), request_body = Task,
    responses(
        (status = ACCEPTED, description = "A run has started", body = Outcome),
        (status = OK, description = "None has, or the sender is Slack", body = Outcome),
        (status = UNAUTHORIZED, description = "The signature or its time is wrong", body = Problem,
            content_type = "application/problem+json"),
    ))]
async fn receive_webhook(
    State(app): State<Shared>,
    Path(Named { name }): Path<Named>,
    request: Request,
) -> Reply<Response> {
    let name = HookName::try_from(name).ok();
    let sender = app.hooks.senders.iter().find(|it| Some(&it.name) == name.as_ref());
    // A stranger does not learn which names there are.
    let sender = Arc::clone(sender.ok_or(Doubt::Signature)?);
    let (parts, body) = request.into_parts();
    let body = read_body(body).await?;
    let is_slack = sender.settings.scheme == Scheme::Slack;
    let is_command = is_slack && slack::is_command(&body);
    let hook = sender.name.to_string();
    // A sender that hangs up must not cut a start short.
    let taken = tokio::spawn(take(Arc::clone(&app), sender, parts.headers, body));
    let taken = taken.await.doing("finish a request")?;

    let word = match &taken {
        Ok(taken) => taken.outcome,
        Err(problem) if problem.status == StatusCode::UNAUTHORIZED => "unauthorized",
        Err(problem) => {
            app.warn(format_args!("webhook {hook}: {}", problem.detail));
            "failed"
        }
    };
    app.metrics.count(Metric::Deliveries, [hook, word.to_owned()]);
    let mut taken = match taken {
        // Slack shows a person the words of no other reply than 200.
        Err(Problem { detail, hint, .. }) if is_command && word == "failed" => {
            let text = format!("Nothing started: {detail}\n{}", hint.unwrap_or_default());
            Outcome { outcome: "ignored", text, ..Outcome::default() }
        }
        taken => taken?,
    };
    if is_slack {
        taken.text = slack::escape(&taken.text);
    }
    let status = if word == "started" && !is_slack { StatusCode::ACCEPTED } else { StatusCode::OK };
    Ok((status, [(REPLAY, (word == "duplicate").to_string())], Json(taken)).into_response())
}

async fn take(app: Shared, sender: Arc<Sender>, headers: HeaderMap, body: Bytes) -> Reply<Outcome> {
    let (scheme, now) = (sender.settings.scheme, Timestamp::now());
    verify(scheme, &sender.secrets, &headers, &body, now)?;
    let reading = match scheme {
        Scheme::Standard => {
            let id = headers.get(STANDARD_ID).and_then(|id| id.to_str().ok());
            message::read(&sender, id.unwrap_or_default(), &body)?
        }
        Scheme::Slack => slack::read(&sender, &body)?,
        Scheme::Github => github::read(&sender, &body, now)?,
    };
    match reading {
        Reading::Message(message) => once(&app, &sender, *message).await,
        Reading::Challenge(challenge) => {
            Ok(Outcome { outcome: "verified", challenge: Some(challenge), ..Outcome::default() })
        }
        Reading::Ignored(why) => Ok(Outcome {
            outcome: "ignored",
            text: format!("Ignored: {why}."),
            ..Outcome::default()
        }),
    }
}

/// A message that fails is not noted, so that its sender can try again.
async fn once(app: &Shared, sender: &Sender, message: Message) -> Reply<Outcome> {
    let key = format!("{}/{}", sender.name, message.id);
    let _turn = sender.turn.lock().await;
    let wanted = key.clone();
    if let Some(dealt) = app.ledger(move |ledger| ledger.record(&wanted)).await? {
        return Ok(Outcome { outcome: "duplicate", ..Outcome::of(app, dealt) });
    }
    // If the server dies before it has noted a start, the repeat finds the run by this name.
    let ticket = Ticket(Digest::of(format!("webhook\n{key}\n{}", message.words)));
    let dealt = app.deal_with(sender, &ticket, message).await?;
    let note = dealt.clone();
    app.ledger(move |ledger| ledger.revise(&key, |slot| Ok(slot.replace(note)))).await?;
    Ok(Outcome::of(app, dealt))
}

impl Outcome {
    fn of(app: &Shared, Dealt { deed, run, thread }: Dealt) -> Self {
        let (outcome, words) = match deed {
            Deed::Started => ("started", "has started"),
            Deed::Answered => ("answered", "has your answer"),
            Deed::Told => ("told", "has been told"),
            Deed::Nothing => ("ignored", "is at work on this already"),
        };
        let text = format!("Run {run} {words}: {}/runs/{run}", app.url);
        let (run_id, thread_id) = (Some(run.to_string()), Some(thread.0));
        Self { outcome, text, run_id, thread_id, challenge: None }
    }
}

impl From<Doubt> for Problem {
    fn from(doubt: Doubt) -> Self {
        match doubt {
            Doubt::Signature => Self::unauthorized("the signature is missing or not valid")
                .hint("check the webhook's name, `scheme` and `secret`, and sign the exact body"),
            Doubt::Time => Self::unauthorized("the signed time is more than five minutes off")
                .hint("sign each try anew, with the time in seconds, and check both clocks"),
        }
    }
}
