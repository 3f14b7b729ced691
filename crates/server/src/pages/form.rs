//! What a page's forms send.

use std::fmt::Display;
use std::num::NonZeroU32;
use std::str::FromStr;

use axum::extract::{FromRequest, Request};
use provost_core::Result;
use provost_core::id::Digest;
use serde::de::DeserializeOwned;

use crate::problem::{Problem, Reply};

/// The fields of a form.
pub(super) struct Form<T>(pub(super) T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Form<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Reply<Self> {
        let form = axum::Form::from_request(request, state).await;
        form.map(|form| Self(form.0)).map_err(|why| Problem::new(why.status(), why.body_text()))
    }
}

/// The idempotency key of a page's forms, so that a double click does nothing twice.
pub(super) struct FormKey(Digest);

impl FormKey {
    pub(super) fn new() -> Result<Self> {
        crate::tokens::generate().map(|random| Self(Digest::of(random)))
    }

    /// The address of a form that posts to `path`.
    pub(super) fn action(&self, path: impl Display) -> String {
        format!("{path}?form={:.24}", self.0)
    }
}

/// What was typed into a field, unless it was left blank. Browsers end lines with CRLF.
pub(super) fn filled(field: &str) -> Option<String> {
    Some(field.trim().replace("\r\n", "\n")).filter(|text| !text.is_empty())
}

/// The same as a value. `label` is what the page calls the field.
pub(super) fn parsed<T: FromStr<Err: Display>>(label: &str, field: &str) -> Reply<Option<T>> {
    let value = filled(field).map(|text| text.parse()).transpose();
    value.map_err(|why| Problem::unprocessable(format!("{label}: {why}")))
}

/// The same for a count.
pub(super) fn counted(label: &str, field: &str) -> Reply<Option<NonZeroU32>> {
    let wrong = |_| Problem::unprocessable(format!("{label}: expected a whole number from 1"));
    parsed(label, field).map_err(wrong)
}
