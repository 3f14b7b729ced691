//! Reads the work that a job card asks for. A payload is words for an agent, and never a command.

use std::path::Path;

use provost_core::id::{LaneName, TaskId};
use provost_core::plan::{Task, UNSTATED_GOAL};
use provost_core::scope::Scope;
use serde_json::{Map, Value};

use crate::app::App;
use crate::problem::{Problem, Reply};

/// The keys under which clients say what to do, the most exact first.
const GOALS: [&str; 4] = ["goal", "task", "prompt", "description"];

/// The lanes whose gates take a tree into the index.
const INDEX_LANES: [&str; 2] = ["Vector-Ops", "Graph-Ops"];

/// The task that `payload` asks for. Its agent is shown whatever Provost has no use for.
pub(super) fn task(id: TaskId, lane: LaneName, mut payload: Map<String, Value>) -> Reply<Task> {
    payload.retain(|key, value| key != "repo" && !value.is_null());
    let is_said = |key: &&str| {
        payload.get(*key).and_then(Value::as_str).is_some_and(|text| !text.trim().is_empty())
    };
    let said = GOALS.into_iter().find(is_said).and_then(|key| payload.remove(key));
    let Some(Value::String(goal)) = said else {
        payload.retain(|_, value| value.as_str().is_none_or(|text| !text.trim().is_empty()));
        let goal = match payload.is_empty() {
            true => UNSTATED_GOAL.to_owned(),
            false => format!("Carry out this job card: {}", Value::Object(payload)),
        };
        return Ok(Task::new(id, goal, lane, Scope::default()));
    };
    let scope = Scope::try_from(list(&mut payload, "scope")?)?;
    let (tests, acceptance) = (list(&mut payload, "tests")?, list(&mut payload, "acceptance")?);
    let goal = match payload.is_empty() {
        true => goal.trim().to_owned(),
        false => format!("{}\n\nThe job card also says: {}", goal.trim(), Value::Object(payload)),
    };
    if [&goal].into_iter().chain(&tests).chain(&acceptance).any(|text| text.contains('\0')) {
        return Err(Problem::unprocessable("`payload` has a NUL character"));
    }
    Ok(Task { tests, acceptance, ..Task::new(id, goal, lane, scope) })
}

/// Whether a card in `lane` only asks for the index to be brought up to date.
pub(super) fn is_refresh(lane: &LaneName, payload: &Map<String, Value>) -> bool {
    let operation = payload.get("operation").and_then(Value::as_str).unwrap_or_default();
    INDEX_LANES.iter().any(|it| it.eq_ignore_ascii_case(lane.as_str()))
        && operation.trim().eq_ignore_ascii_case("refresh")
}

/// Refuses a `repo` that is a place, unless it is the run's own repository, at `root` if that is
/// known by now. Any other word is only the client's name for that.
pub(super) fn check_repository(
    app: &App,
    payload: &Map<String, Value>,
    root: Option<&Path>,
) -> Reply<()> {
    let Some(repo) = payload.get("repo").and_then(Value::as_str) else { return Ok(()) };
    let is_place = repo.starts_with(['/', '~']) || repo.contains("..") || repo.contains(':');
    match app.repositories.named(Some(repo)) {
        Ok(served) if root.is_some_and(|root| root != served.root) => {
            Err(Problem::unprocessable(format!("the card is for `{repo}`, and its run is not"))
                .hint("start a run with that `repository`"))
        }
        Err(refusal) if is_place => Err(refusal),
        _ => Ok(()),
    }
}

fn list(payload: &mut Map<String, Value>, key: &str) -> Reply<Vec<String>> {
    match payload.remove(key) {
        None => Ok(Vec::new()),
        Some(Value::String(only)) => Ok(vec![only]),
        Some(items) => serde_json::from_value(items)
            .map_err(|_| Problem::unprocessable(format!("`payload.{key}` is no list of strings"))),
    }
}
