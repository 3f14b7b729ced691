//! A name that a client has made up.

use std::fmt;

use provost_core::id::{LaneName, TaskId};
use serde::{Deserialize, Serialize};
use utoipa::openapi::schema::{ObjectBuilder, OneOfBuilder, Schema};
use utoipa::openapi::{RefOr, Type};
use utoipa::{PartialSchema, ToSchema};

const LONGEST: usize = 200;

/// One short line of text. A client may send a whole number in its place.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Written")]
pub(super) struct Label(String);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a name, as a string or a whole number")]
enum Written {
    Text(String),
    Number(i64),
}

impl Label {
    pub(super) fn as_str(&self) -> &str {
        &self.0
    }

    pub(super) fn task(&self) -> TaskId {
        TaskId::new(&self.0)
    }

    pub(super) fn lane(&self) -> LaneName {
        LaneName::new(&self.0)
    }
}

impl TryFrom<Written> for Label {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let text = match written {
            Written::Text(text) => text.trim().to_owned(),
            Written::Number(number) => number.to_string(),
        };
        let fits =
            (1..=LONGEST).contains(&text.chars().count()) && !text.contains(char::is_control);
        fits.then_some(Self(text))
            .ok_or_else(|| format!("expected 1 to {LONGEST} characters on one line"))
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl PartialSchema for Label {
    fn schema() -> RefOr<Schema> {
        let of = |kind| ObjectBuilder::new().schema_type(kind);
        let text = of(Type::String).min_length(Some(1)).max_length(Some(LONGEST));
        OneOfBuilder::new().item(text).item(of(Type::Integer)).into()
    }
}

impl ToSchema for Label {
    fn name() -> std::borrow::Cow<'static, str> {
        "PasLabel".into()
    }
}
