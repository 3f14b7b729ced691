//! The passport that a start has to show, and the one that a run hands out for its replay.

use std::collections::BTreeMap;
use std::path::Path;

use axum::Json;
use axum::extract::State;
use provost_core::cards::ShownPassport;
use provost_workspace::Repository;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::status::Which;
use super::{as_text, name_of};
use crate::app::{App, Shared};
use crate::extract::Query;
use crate::problem::{Problem, Reply};

/// The bytes of the largest passport. It goes into the run's first event.
const LARGEST: usize = 64 << 10;

const SHAPE: &str = "a passport has provider_matrix_json, env_snapshot, prd_sha256, git_commit and \
                     allowlist_policy_version; `old_clients = true` under [serve] does without";

/// The circumstances of a run, as its client knows them. A start needs all five.
#[derive(Debug, Default, PartialEq, Deserialize, ToSchema)]
#[schema(as = PasPassport)]
pub(in crate::api) struct Passport {
    /// The providers and models: an object, or its JSON text.
    provider_matrix_json: Option<Value>,
    /// The environment: an object. Secrets in it are masked before it is stored.
    env_snapshot: Option<Value>,
    /// The hash of the PRD, in hexadecimal.
    prd_sha256: Option<Value>,
    /// The commit to start from, in hexadecimal.
    git_commit: Option<Value>,
    /// The version of the client's rules.
    allowlist_policy_version: Option<Value>,
}

/// A run's passport as Provost captured it. With another `run_id`, it is the body of a start.
#[derive(Serialize, ToSchema)]
#[schema(as = PasCapturedPassport)]
pub(super) struct Captured {
    run_id: String,
    provider_matrix_json: BTreeMap<String, String>,
    env_snapshot: BTreeMap<String, String>,
    prd_sha256: String,
    git_commit: String,
    allowlist_policy_version: String,
    /// The passport that its client showed, if any.
    #[schema(value_type = Option<Object>)]
    shown: Option<ShownPassport>,
}

/// The passport of a start: the `nested` one, or else what the body itself has of one.
pub(in crate::api) fn shown(
    nested: Option<Value>,
    flat: Passport,
    run: Option<&str>,
) -> Reply<Option<ShownPassport>> {
    let passport = match nested {
        None if flat == Passport::default() => return Ok(None),
        None => flat,
        Some(nested) => {
            let named = nested.get("run_id").filter(|it| !it.is_null()).map(as_text);
            if let Some((named, run)) = named.zip(run).filter(|(it, run)| it.trim() != *run) {
                return Err(invalid(format!("it is that of run `{named}`, and not of `{run}`")));
            }
            let read = nested.is_object().then(|| Passport::deserialize(nested).ok()).flatten();
            read.ok_or_else(|| invalid("it is no object"))?
        }
    };
    let shown = ShownPassport {
        provider_matrix_json: table("provider_matrix_json", passport.provider_matrix_json)?,
        env_snapshot: table("env_snapshot", passport.env_snapshot)?,
        prd_sha256: hash("prd_sha256", passport.prd_sha256)?,
        git_commit: hash("git_commit", passport.git_commit)?,
        allowlist_policy_version: text(
            "allowlist_policy_version",
            passport.allowlist_policy_version,
        )?,
    };
    match serde_json::to_vec(&shown).is_ok_and(|json| json.len() <= LARGEST) {
        true => Ok(Some(shown)),
        false => Err(invalid(format!("it is larger than {} KiB", LARGEST >> 10))),
    }
}

/// The whole id of the commit that a passport names, in the repository at `dir`.
pub(in crate::api) async fn commit_of(
    app: &Shared,
    dir: &Path,
    shown: &ShownPassport,
) -> Reply<String> {
    let (dir, named) = (dir.to_owned(), shown.git_commit.clone());
    let resolve = move |_: &App| Ok(Repository::discover(&dir)?.resolve(&named).ok());
    // A branch may be called like a hash.
    let commit =
        app.blocking(resolve).await?.filter(|it| it.as_str().starts_with(&shown.git_commit));
    commit.map(|commit| commit.to_string()).ok_or_else(|| {
        invalid(format!("the repository has no commit {}", shown.git_commit))
            .hint("push it to the served repository, or name one that is there")
    })
}

pub(super) fn missing() -> Problem {
    Problem::bad_request("a start needs a passport").hint(SHAPE)
}

fn invalid(why: impl std::fmt::Display) -> Problem {
    Problem::bad_request(format!("the passport is not valid: {why}")).hint(SHAPE)
}

fn table(field: &str, value: Option<Value>) -> Reply<BTreeMap<String, String>> {
    let value = match value {
        Some(Value::String(json)) => serde_json::from_str(&json).ok(),
        other => other,
    };
    match value {
        Some(Value::Object(entries)) => {
            Ok(entries.into_iter().map(|(name, value)| (name, as_text(&value))).collect())
        }
        _ => Err(invalid(format!("`{field}` is missing, or is no object"))),
    }
}

fn text(field: &str, value: Option<Value>) -> Reply<String> {
    let text = value.filter(|it| it.is_string() || it.is_number()).as_ref().map(as_text);
    let text = text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
    text.ok_or_else(|| invalid(format!("`{field}` is missing, or is no text")))
}

fn hash(field: &str, value: Option<Value>) -> Reply<String> {
    let text = text(field, value)?.to_ascii_lowercase();
    let digits = text.strip_prefix("sha256:").unwrap_or(&text);
    match (6..=64).contains(&digits.len()) && digits.chars().all(|it| it.is_ascii_hexdigit()) {
        true => Ok(digits.to_owned()),
        false => Err(invalid(format!("`{field}` is not 6 to 64 hexadecimal digits"))),
    }
}

/// A run's passport
#[utoipa::path(get, path = "/pas/v1/runs/passport", tag = "pas", params(Which), responses(
    (status = OK, description = "The passport", body = Captured),
))]
pub(super) async fn pas_passport(
    State(app): State<Shared>,
    Query(which): Query<Which>,
) -> Reply<Json<Captured>> {
    let look = app.started_run(&which.run_id).await?;
    let (own, intake) = (&look.state().passport, look.state().spec.intake.as_ref());
    Ok(Json(Captured {
        run_id: name_of(&look),
        provider_matrix_json: own.provider_matrix_json.clone(),
        env_snapshot: own.env_snapshot.clone(),
        prd_sha256: own.prd_sha256.to_string(),
        git_commit: own.git_commit.to_string(),
        allowlist_policy_version: own.allowlist_policy_version.to_string(),
        shown: intake.and_then(|intake| intake.passport.clone()),
    }))
}
