//! The parts of a request, with a [`Problem`] that names the field where one is wrong.

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};

use crate::problem::{Problem, Reply};

/// A JSON body, whatever its media type is called. No body is an empty object.
pub(crate) struct Body<T>(pub(crate) T);

/// The parameters in the path.
pub(crate) struct Path<T>(pub(crate) T);

/// The parameters after the `?`.
pub(crate) struct Query<T>(pub(crate) T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Reply<Self> {
        let bytes = Bytes::from_request(request, state).await;
        parse(&bytes.map_err(|why| Problem::new(why.status(), why.body_text()))?).map(Self)
    }
}

/// Reads a body. What is no JSON is a bad request, and what is the wrong JSON is unprocessable.
pub(crate) fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Reply<T> {
    let value = json(bytes)
        .map_err(|cause| Problem::bad_request(format!("the body is not JSON: {cause}")))?;
    let hint = "/openapi.json describes each body";
    if !value.is_object() {
        return Err(Problem::unprocessable("the body is not a JSON object").hint(hint));
    }
    serde_path_to_error::deserialize(value)
        .map_err(|cause| Problem::unprocessable(format!("in the body: {cause}")).hint(hint))
}

pub(crate) fn json(bytes: &[u8]) -> serde_json::Result<serde_json::Value> {
    match bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii() {
        [] => Ok(serde_json::Map::new().into()),
        text => serde_json::from_slice(text),
    }
}

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Reply<Self> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0)).map_err(|why| Problem::not_found(why.body_text()))
    }
}

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Reply<Self> {
        let query = axum::extract::Query::try_from_uri(&parts.uri);
        query.map(|query| Self(query.0)).map_err(|why| {
            let why = why.body_text();
            let cause = why.split_once(": ").map_or(why.as_str(), |(_, cause)| cause);
            Problem::unprocessable(format!("in the query: {cause}"))
        })
    }
}

/// Reads a field that holds a struct. Left to itself, serde would take a list of its values too.
pub(crate) fn object<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    field: D,
) -> Result<Option<T>, D::Error> {
    let object = Option::<serde_json::Map<_, _>>::deserialize(field)?;
    object.map(|it| serde_json::from_value(it.into()).map_err(D::Error::custom)).transpose()
}
