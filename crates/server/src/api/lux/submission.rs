//! The body of `POST /run`, as a request to the engine.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Component, Path};

use provost_core::money::Usd;
use provost_engine::Request;
use provost_formats::needs::variable_name;
use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::api::runs::Order;
use crate::app::App;
use crate::problem::{Problem, Reply};
use crate::repositories::Served;

/// Goes before the name of a job's variable, in the environment of its engine.
const PREFIX: &str = "LUX_ENV_";

const LONGEST_NAME: usize = 255;
const MOST_VARIABLES: usize = 100;
const LONGEST_VARIABLE: usize = 10_000;

/// A job. The repository's settings fill in the rest.
#[derive(Deserialize, ToSchema)]
#[schema(as = LuxSubmission)]
pub(super) struct Submission {
    /// What to do, in words.
    #[schema(min_length = 1)]
    prompt: String,
    /// Only `true` is accepted: a run's record always has its task.
    capture_input: Option<bool>,
    /// The absolute path of a served repository, or of a folder in one.
    cwd: Option<String>,
    /// Variables for the sandbox. Their values are treated as secrets, and are not stored.
    #[schema(value_type = Option<BTreeMap<String, Value>>)]
    env: Option<BTreeMap<String, Value>>,
    /// How long the run may work.
    #[schema(value_type = Option<u32>, minimum = 1)]
    timeout_sec: Option<NonZeroU32>,
    /// What the client calls the job.
    #[schema(max_length = 255)]
    pub(super) name: Option<String>,
    /// The most that the run may spend, in US dollars.
    #[serde(alias = "budget")]
    #[schema(value_type = Option<f64>, minimum = 0, maximum = 1_000_000)]
    budget_usd: Option<Usd>,
    /// As `--model`.
    model: Option<String>,
    /// As `--agent`.
    agent: Option<String>,
    /// As `--command`.
    command: Option<String>,
}

impl Submission {
    /// The request, and the variables that its engine needs.
    ///
    /// The request only refers to them, so the record has their names and masks their values.
    pub(super) fn request(self, app: &App) -> Reply<(Request, BTreeMap<String, String>)> {
        if self.capture_input == Some(false) {
            return Err(Problem::bad_request("a run's record always has its task")
                .hint("leave `capture_input` out, and put what is secret in `env`"));
        }
        if self.prompt.trim().is_empty() {
            return Err(Problem::bad_request("`prompt` is empty"));
        }
        if self.name.is_some_and(|name| name.chars().count() > LONGEST_NAME) {
            return Err(Problem::bad_request(format!("`name` has over {LONGEST_NAME} characters")));
        }
        let cwd = self.cwd.as_deref().filter(|cwd| !cwd.is_empty());
        let (served, folder) = cwd.map(|cwd| place(app, Path::new(cwd))).transpose()?.unzip();
        let task = match folder.filter(|folder| !folder.as_os_str().is_empty()) {
            Some(folder) => format!("{}\n\nWork in the folder {}.", self.prompt, folder.display()),
            None => self.prompt,
        };
        let order = Order {
            repository: served.map(|served| served.name.clone()),
            task: Some(task),
            timeout: self.timeout_sec.map(|seconds| seconds.to_string()),
            budget_usd: self.budget_usd,
            model: self.model,
            agent: self.agent,
            command: self.command,
            ..Order::default()
        };
        let (mut request, mut variables) = (order.request(app)?, BTreeMap::new());
        let env = self.env.unwrap_or_default();
        if env.len() > MOST_VARIABLES {
            return Err(Problem::bad_request(format!("`env` has over {MOST_VARIABLES} variables")));
        }
        for (name, value) in env {
            let (name, value) = variable(name, value)?;
            let reference = match value.is_empty() {
                true => String::new(),
                false => format!("<env:{PREFIX}{name}>"),
            };
            variables.insert(format!("{PREFIX}{name}"), value);
            request.flags.needs.env.insert(name, reference);
        }
        Ok((request, variables))
    }
}

/// The innermost served repository around `cwd`, and the way from it. The disk is not asked.
fn place<'a>(app: &'a App, cwd: &'a Path) -> Reply<(&'a Served, &'a Path)> {
    let is_plain = !cwd.components().any(|part| part == Component::ParentDir);
    let around = app.repositories.iter().filter(|_| is_plain);
    let around = around.filter_map(|it| Some((it, cwd.strip_prefix(&it.root).ok()?)));
    around.min_by_key(|(_, folder)| folder.components().count()).ok_or_else(|| {
        Problem::bad_request("`cwd` is not in a served repository")
            .hint("give an absolute path without `..`, or leave it out for the first repository")
    })
}

/// The value may be a secret, so no error quotes it.
fn variable(name: String, value: Value) -> Reply<(String, String)> {
    let wrong = |why: String| Problem::bad_request(format!("in `env`: {why}"));
    let name = variable_name(name.into()).map_err(wrong)?;
    let value = match value {
        Value::String(text) => text,
        Value::Number(_) | Value::Bool(_) => value.to_string(),
        _ => return Err(wrong(format!("the value of {name} is no text"))),
    };
    if value.contains('\0') || name.len() + value.len() > LONGEST_VARIABLE {
        return Err(wrong(format!("{name} has a NUL character, or over {LONGEST_VARIABLE} bytes")));
    }
    Ok((name, value))
}
