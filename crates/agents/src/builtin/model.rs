//! Where replies come from: a provider, with retries, or the record of an earlier run.

use std::collections::VecDeque;
use std::time::Duration;

use provost_core::activity::Activity;
use provost_core::authority::Authority;
use provost_core::id::{CallId, ModelName};
use provost_core::price::Price;
use provost_core::window::Window;
use provost_core::{Doing, Error};
use provost_gateway::{CallError, Session};
use serde_json::Value;
use tokio::time::{Instant, sleep_until};

use super::conversation::Conversation;
use super::request;
use crate::Stop;
use crate::tools::Registry;

/// The first wait before a retry. Each further one is twice as long.
const FIRST_WAIT: Duration = Duration::from_millis(500);

/// Retries of a provider that has answered, which span about two minutes.
const RETRIES: u32 = 8;

/// Retries of one that never has. Its address is likely wrong, so the user should hear soon.
const RETRIES_UNREACHED: u32 = 2;

/// The longest `Retry-After` that is waited out.
const LONGEST_WAIT: Duration = Duration::from_secs(900);

/// How soon a pause is noticed during a wait.
const GLANCE: Duration = Duration::from_millis(250);

/// The source of an attempt's replies.
#[expect(clippy::large_enum_variant, reason = "an attempt has one")]
pub enum Model {
    /// A provider, through the gateway.
    Live {
        /// The attempt's session.
        session: Session,
        /// The model's entry in the price table, for its limits.
        price: Price,
    },
    /// The replies of an earlier run, in order. Each is recorded again, numbered within its task.
    Recorded(VecDeque<Value>),
}

pub(super) enum Answer {
    /// A reply that is in the record.
    Reply(Value),
    TooLong,
    NoneLeft,
}

impl Model {
    /// The provider of `model`, with the limits that the gateway's price table gives it.
    pub fn live(session: Session, model: &ModelName) -> Result<Self, Error> {
        let price = session.gateway().price(model)?.clone();
        Ok(Self::Live { session, price })
    }

    pub(super) async fn answer(
        &mut self,
        name: &ModelName,
        window: Window,
        conversation: &Conversation,
        tools: &Registry,
        authority: &dyn Authority,
    ) -> Result<Answer, Stop> {
        match self {
            Self::Live { session, price } => {
                let dialect = session.gateway().providers().tool_dialect(name)?;
                let limit = request::output_limit(price, window.size(price.context_limit));
                let request = request::write(dialect, name, limit, conversation, tools);
                call(session, name, request, conversation.replies() > 0, authority).await
            }
            Self::Recorded(replies) => {
                let Some(reply) = replies.pop_front() else { return Ok(Answer::NoneLeft) };
                let blob = authority.masker().json_blob(&reply);
                let masked = serde_json::from_slice(blob.bytes()).doing("read a recorded reply")?;
                let call = CallId(conversation.replies() as u64 + 1);
                let activity = Activity::ModelReply { call, reply: blob.digest().clone() };
                authority.record(activity, vec![blob]).await?;
                Ok(Answer::Reply(masked))
            }
        }
    }
}

/// The reply to one request, with the agent's retries. It is `None` if the request is too long.
pub async fn reply_to(
    session: &Session,
    name: &ModelName,
    request: Value,
    authority: &dyn Authority,
) -> Result<Option<Value>, Stop> {
    match call(session, name, request, false, authority).await? {
        Answer::Reply(reply) => Ok(Some(reply)),
        Answer::TooLong | Answer::NoneLeft => Ok(None),
    }
}

async fn call(
    session: &Session,
    name: &ModelName,
    request: Value,
    mut ever_reached: bool,
    authority: &dyn Authority,
) -> Result<Answer, Stop> {
    let mut retries = 0;
    loop {
        let (message, retry_after) = match session.call(name, request.clone()).await {
            Ok(reply) => return Ok(Answer::Reply(reply)),
            Err(CallError::TooLong(_)) => return Ok(Answer::TooLong),
            Err(CallError::Halted) => return Err(Stop::Halted),
            Err(CallError::Fatal(error)) => return Err(error.into()),
            Err(CallError::Transient { message, retry_after, reached }) => {
                ever_reached |= reached;
                (message, retry_after)
            }
        };
        let wait = retry_after.unwrap_or(FIRST_WAIT * (1 << retries));
        if !ever_reached && retries == RETRIES_UNREACHED {
            let hint = "check the network, and the provider's base URL if one is set";
            return Err(Error::machine(message).hint(hint).into());
        }
        if retries == RETRIES || wait > LONGEST_WAIT {
            let hint = "the work so far is kept; try again when the provider has recovered";
            return Err(Error::machine(message).hint(hint).into());
        }
        let until = Instant::now() + wait;
        while Instant::now() < until {
            sleep_until(until.min(Instant::now() + GLANCE)).await;
            authority.told().await?;
        }
        retries += 1;
    }
}
