//! An error as RFC 9457 has it.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use provost_core::Error;
use provost_core::error::Blame;
use serde::Serialize;
use utoipa::ToSchema;

pub(crate) const MEDIA_TYPE: &str = "application/problem+json";

/// What a handler returns.
pub(crate) type Reply<T> = Result<T, Problem>;

/// Why a request failed, as RFC 9457 has it.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub(crate) struct Problem {
    /// Always `about:blank`: the status says what kind of problem it is.
    r#type: &'static str,
    /// The status, in words.
    pub(crate) title: &'static str,
    pub(crate) status: u16,
    /// What happened.
    pub(crate) detail: String,
    /// What to do next.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) hint: Option<String>,
    /// The file and line at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) place: Option<String>,
}

impl Problem {
    pub(crate) fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Self {
            r#type: "about:blank",
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            detail: detail.into(),
            hint: None,
            place: None,
        }
    }

    pub(crate) fn bad_request(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    pub(crate) fn unauthorized(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, detail)
    }

    pub(crate) fn forbidden(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, detail)
    }

    pub(crate) fn not_found(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, detail)
    }

    pub(crate) fn conflict(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, detail)
    }

    pub(crate) fn unprocessable(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, detail)
    }

    #[must_use]
    pub(crate) fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

impl From<Error> for Problem {
    fn from(Error { blame, message, place, hint }: Error) -> Self {
        let status = match blame {
            Blame::Input => StatusCode::UNPROCESSABLE_ENTITY,
            Blame::Work => StatusCode::CONFLICT,
            Blame::Machine => StatusCode::SERVICE_UNAVAILABLE,
        };
        let hint = hint.map(with_fields);
        Self { hint, place: place.map(|place| place.to_string()), ..Self::new(status, message) }
    }
}

/// The engine's hints name flags, for which a request has fields. A whole command stays as it is.
fn with_fields(hint: String) -> String {
    const FIELDS: [&str; 8] =
        ["agent", "base", "branch", "command", "lane", "model", "test", "timeout"];
    let reword = |word: &str| {
        let flag = word.trim_end_matches([',', ';']);
        let field = match flag.strip_prefix("--")? {
            "budget" => "budget_usd",
            name => FIELDS.into_iter().find(|field| *field == name)?,
        };
        Some(format!("`{field}`{}", &word[flag.len()..]))
    };
    if hint.contains("provost ") {
        return hint;
    }
    let words = hint.split(' ').map(|word| reword(word).unwrap_or_else(|| word.to_owned()));
    words.collect::<Vec<_>>().join(" ")
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response =
            (status, [(header::CONTENT_TYPE, MEDIA_TYPE)], Json(&self)).into_response();
        // A browser is shown it as a page.
        response.extensions_mut().insert(self);
        response
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hint_names_fields_in_place_of_flags() {
        let hint = |text: &str| Problem::from(Error::input("x").hint(text)).hint.unwrap();
        assert_eq!(
            hint("give --budget, or --test; not --trust"),
            "give `budget_usd`, or `test`; not --trust"
        );
        assert_eq!(
            hint("`provost resume r --budget 2` goes on"),
            "`provost resume r --budget 2` goes on"
        );
    }
}
