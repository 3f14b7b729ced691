//! The ways in which a call fails, and what each means to the ledger and to the caller.

use std::time::Duration;

use provost_core::Error;
use provost_core::authority::Halted;
use provost_core::budget::Settlement;
use provost_core::id::ModelName;
use provost_core::provider::UsageLimit;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::limit::{self, Verdict};
use crate::providers::Endpoint;
use crate::upstream::passed_back;

/// How much of a body that is not JSON is worth showing.
const LONGEST_MESSAGE: usize = 400;

/// How providers and local servers say that a prompt does not fit the context window.
const TOO_LONG: &[&str] = &[
    "prompt is too long",
    "input is too long",
    "context_length_exceeded",
    "context length",
    "context limit",
    "context size",
    "context window",
    "exceeds the maximum number of tokens",
];

/// How Google says, with the status 400, that the key is no good.
const BAD_KEY: &[&str] = &["api_key_invalid", "api key not valid", "valid api key"];

/// Why a call brought no reply.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CallError {
    /// The attempt may not go on, or the session is closed.
    Halted,
    /// The same request may work later.
    Transient {
        /// What happened.
        message: String,
        /// How long the provider asks to be left alone.
        retry_after: Option<Duration>,
        /// False if there was no connection to the provider.
        reached: bool,
    },
    /// The prompt does not fit the model's context window.
    TooLong(String),
    /// Trying again will not help.
    Fatal(Error),
}

/// A failure in full: an HTTP client is owed more detail than [`CallError`] has.
pub(crate) enum Failure {
    Halted,
    /// The gateway itself refused the request.
    Refused(StatusCode, Error),
    /// The command that prints the key has failed.
    Keyless(Error),
    Unreachable(Error),
    Rejected(Box<Rejection>),
    /// The request went out, and no whole reply came back.
    Broken(String),
    /// The server answered, but not as a model does.
    Garbled(Error),
    /// The session was closed while the call was in flight.
    Aborted,
}

/// An error reply from the provider.
pub(crate) struct Rejection {
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    /// Its body, if that has the shape of an error.
    pub(crate) body: Option<Value>,
    pub(crate) message: String,
    meaning: CallError,
    /// Whether the account is at fault, so that no request can work.
    locked_out: bool,
    /// Whether another key might work.
    pub(crate) bad_key: bool,
    verdict: Verdict,
    model: ModelName,
}

impl From<Halted> for Failure {
    fn from(_: Halted) -> Self {
        Self::Halted
    }
}

impl Failure {
    /// What becomes of the money that was reserved.
    pub(crate) fn settlement(&self) -> Settlement {
        match self {
            Self::Halted => Settlement::Refused("the call was given up before it was sent".into()),
            Self::Refused(_, error) | Self::Keyless(error) | Self::Unreachable(error) => {
                Settlement::Refused(error.to_string())
            }
            Self::Rejected(rejection) => Settlement::Refused(rejection.message.clone()),
            Self::Broken(message) => Settlement::Broken(message.clone()),
            Self::Garbled(error) => Settlement::Broken(error.to_string()),
            Self::Aborted => Settlement::Broken("the attempt ended during the call".into()),
        }
    }

    /// What happened to the call, as the end of a sentence about it.
    pub(crate) fn words(&self) -> String {
        match self {
            Self::Halted | Self::Aborted => {
                "was refused: the attempt is out of budget, paused or stopped".into()
            }
            Self::Refused(_, error) => format!("was refused: {}", error.message),
            Self::Rejected(rejection) => format!("was refused: {}", rejection.message),
            Self::Keyless(error) | Self::Unreachable(error) | Self::Garbled(error) => {
                format!("failed: {}", error.message)
            }
            Self::Broken(message) => format!("failed: {message}"),
        }
    }

    /// Whether the provider is at fault, so that another might do better.
    pub(crate) fn is_outage(&self) -> bool {
        match self {
            Self::Unreachable(_) | Self::Broken(_) => true,
            Self::Rejected(rejection) => matches!(rejection.meaning, CallError::Transient { .. }),
            _ => false,
        }
    }

    /// The usage limit that the call met.
    pub(crate) fn limit(&self) -> Option<UsageLimit> {
        let Self::Rejected(rejection) = self else { return None };
        rejection.verdict.is_limit.then(|| rejection.limit(rejection.verdict.wait))
    }

    /// The throttling that the call met, as a limit for an agent that gives up on it.
    pub(crate) fn throttling(&self) -> Option<UsageLimit> {
        let Self::Rejected(rejection) = self else { return None };
        let wait = rejection.verdict.wait.unwrap_or(limit::BRIEF);
        (rejection.status == StatusCode::TOO_MANY_REQUESTS).then(|| rejection.limit(Some(wait)))
    }

    /// The error, if the user's set-up is at fault and not the request.
    pub(crate) fn fault(&self) -> Option<Error> {
        match self {
            Self::Keyless(error) | Self::Unreachable(error) => Some(error.clone()),
            Self::Rejected(rejection) => match &rejection.meaning {
                CallError::Fatal(error) if rejection.locked_out => Some(error.clone()),
                _ => None,
            },
            _ => None,
        }
    }
}

impl From<Failure> for CallError {
    fn from(failure: Failure) -> Self {
        let transient = |message, reached| Self::Transient { message, retry_after: None, reached };
        match failure {
            Failure::Halted | Failure::Aborted => Self::Halted,
            Failure::Refused(_, error) | Failure::Keyless(error) | Failure::Garbled(error) => {
                Self::Fatal(error)
            }
            Failure::Unreachable(error) => transient(error.message, false),
            Failure::Broken(message) => transient(message, true),
            Failure::Rejected(rejection) => rejection.meaning,
        }
    }
}

impl Rejection {
    pub(crate) fn new(
        endpoint: &Endpoint,
        model: &ModelName,
        status: StatusCode,
        headers: &HeaderMap,
        text: &str,
    ) -> Self {
        let body = match serde_json::from_str(text).unwrap_or_default() {
            // Google's Chat route wraps its errors in a list.
            Value::Array(errors) => errors.into_iter().next().unwrap_or_default(),
            body => body,
        };
        let words = [&body["error"]["message"], &body["error"], &body["message"], &body["Message"]]
            .into_iter()
            .find_map(Value::as_str)
            .map_or_else(|| text.trim().chars().take(LONGEST_MESSAGE).collect(), str::to_owned);
        let answered = format!("{} answered {}: {words}", endpoint.address(), status.as_u16());
        let message = answered.trim_end_matches([':', ' ']).to_owned();

        let text = text.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
        let verdict = Verdict::of(status, headers, &body, &text);
        let no_quota = verdict.no_quota;
        let bad_key = !no_quota && (matches!(status.as_u16(), 401 | 403) || says(BAD_KEY));
        let Endpoint { key_setting: key, url_setting: url, .. } = endpoint;
        let fatal = |error: Error, hint: String| CallError::Fatal(error.hint(hint));
        let meaning = match status.as_u16() {
            _ if no_quota => fatal(
                Error::machine(format!("the account has no quota left; {message}")),
                format!("add credit with the provider, or put another key in {key}"),
            ),
            _ if bad_key => fatal(
                Error::input(format!("the API key was rejected; {message}")),
                format!("check {key}"),
            ),
            413 => CallError::TooLong(message.clone()),
            400 | 422 | 500 if says(TOO_LONG) => CallError::TooLong(message.clone()),
            _ if is_passing(status, headers) => CallError::Transient {
                message: message.clone(),
                retry_after: verdict.wait,
                reached: true,
            },
            404 => fatal(
                Error::input(format!("the model `{model}` was not found; {message}")),
                format!("check the model's name, and {url} if it is set"),
            ),
            ..400 => fatal(
                Error::input(format!("a redirect was not followed; {message}")),
                format!("set {url} to the server's final address"),
            ),
            _ => fatal(
                Error::work(format!("the request was rejected; {message}")),
                format!("check that `{model}` takes such requests, or choose another with --model"),
            ),
        };
        let locked_out = no_quota || bad_key;
        let body = body["error"].is_object().then_some(body);
        let (headers, model) = (passed_back(headers), model.clone());
        Self { status, headers, body, message, meaning, locked_out, bad_key, verdict, model }
    }

    fn limit(&self, wait: Option<Duration>) -> UsageLimit {
        let (model, message) = (self.model.clone(), self.message.clone());
        UsageLimit { model, message, resets: wait.and_then(limit::after) }
    }
}

/// Whether the same request may work later. A server may say so, as the vendors' SDKs know.
fn is_passing(status: StatusCode, headers: &HeaderMap) -> bool {
    let told = headers.get("x-should-retry").map(|value| value == "true");
    match status.as_u16() {
        // These cost nothing to try again, and a run should outlast them.
        429 | 500.. => true,
        status => told.unwrap_or(matches!(status, 408 | 409 | 424)),
    }
}
