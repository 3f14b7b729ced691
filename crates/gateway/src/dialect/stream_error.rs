//! The errors that providers send in a stream, after the status 200.

use reqwest::StatusCode;
use serde_json::{Value, json};

/// The kinds of error with which a provider turns a request away, and the status that each has
/// outside a stream.
const REFUSALS: &[(&str, u16)] = &[
    ("context_length_exceeded", 400),
    ("invalid_request_error", 400),
    ("invalid_prompt", 400),
    ("billing_error", 402),
    ("insufficient_quota", 429),
    ("rate_limit_error", 429),
    ("rate_limit_exceeded", 429),
    ("server_is_overloaded", 503),
    ("overloaded_error", 529),
];

/// The error reply that the `data` of an event stands for, if it turns the request away.
pub(crate) fn refusal(data: &str) -> Option<(StatusCode, String)> {
    let event: Value = serde_json::from_str(data).ok()?;
    let places = [&event["error"], &event["response"]["error"], &event];
    let error = places.into_iter().find(|error| error.is_object())?;
    let known = |name: &str| REFUSALS.iter().find(|(kind, _)| error[name] == *kind);
    let (_, status) = known("code").or_else(|| known("type"))?;
    Some((StatusCode::from_u16(*status).ok()?, json!({"error": error}).to_string()))
}
