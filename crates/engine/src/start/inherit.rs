//! What a follow-up or a rebase takes over from the run before it: settings, and what was said.

use std::fmt::Write as _;
use std::num::NonZeroU32;
use std::time::Duration;

use provost_core::id::RunId;
use provost_core::kpi::Kpi;
use provost_core::scope::Scope;
use provost_core::spec::Agent;
use provost_core::state::{Progress, RunState, TaskState};
use provost_core::status::TaskStatus;
use provost_core::{Error, Result, bounds};
use provost_formats::settings::{Record, Settings};

use super::Request;
use super::agent::BUILTIN;
use super::earlier::Earlier;

const MOST_COMMITS_NAMED: usize = 30;
const MOST_TASKS_NAMED: usize = 30;

/// `request`, with whatever it leaves open as `run` had it.
pub(super) fn settings(mut request: Request, run: &RunState) -> Result<Request> {
    let spec = &run.spec;
    let hosts = spec.lineage.hosts.iter().map(|host| host.parse().map_err(Error::input));
    let mut lanes = run.tasks.iter().map(|task| &task.card.lane);
    let mut had = Settings {
        budget: run.spend.cap,
        test: spec.test.clone().filter(|_| !spec.lineage.has_usual_test),
        lane: lanes.next().filter(|first| lanes.all(|lane| lane == *first)).cloned(),
        max_steps: NonZeroU32::new(spec.max_steps),
        timeout: spec.timeout_ms.map(Duration::from_millis),
        on_violation: Some(spec.on_violation),
        todo: (spec.todo || run.tasks.iter().any(|it| it.todo.list.is_some())).then_some(true),
        record: spec.recording.reads.then_some(Record::Reads),
        recorder: Some(spec.recording.recorder),
        hosts: hosts.collect::<Result<_>>()?,
        ..Settings::default()
    };
    let is_same = |name: &String| name == spec.agent.subject();
    if request.command.is_none() && request.flags.agent.as_ref().is_none_or(is_same) {
        had.attempts = NonZeroU32::new(spec.attempts);
        match &spec.agent {
            Agent::Builtin { model } => {
                (had.agent, had.model) = (Some(BUILTIN.to_owned()), Some(model.clone()));
            }
            Agent::Command { line } => request.command = Some(line.clone()),
            Agent::Profile(agent) => {
                (had.agent, had.model) = (Some(agent.name.clone()), Some(agent.model.clone()));
                had.mcp = Some(agent.mcp.clone());
                request.flags.own_login |= agent.own_login.is_some();
                if request.agent_flags.is_empty() {
                    request.agent_flags = agent.flags.clone();
                }
            }
            Agent::Watched { .. } | Agent::Commits(_) => {}
        }
    }
    if had.agent.is_some() && spec.routing.system.is_some() {
        let usual = || spec.routing.usual.iter().map(|it| &it.agent);
        had.agents = usual().map(|it| it.subject().to_owned()).collect();
        had.agents.dedup();
        had.models = usual().filter_map(|it| it.model().cloned()).collect();
        had.models.sort();
        had.models.dedup();
        if spec.routing.is_brokered {
            (had.model, had.models) = (None, Vec::new());
        }
    }
    had.broker_file.clone_from(&spec.routing.broker);
    // A cap cannot hold on the user's own login.
    had.budget.take_if(|_| request.flags.own_login);
    if request.scope.is_empty() && run.tasks.iter().all(|task| !task.card.scope.is_empty()) {
        let globs = run.tasks.iter().flat_map(|task| task.card.scope.globs());
        request.scope = scope_of(globs.cloned())?;
    }
    request.flags = request.flags.or(had);
    Ok(request)
}

/// `scope`, unless it is unbounded, with exactly these files besides.
pub(super) fn widened(scope: Scope, paths: &[String]) -> Result<Scope> {
    if scope.is_empty() {
        return Ok(scope);
    }
    let escaped = |letter: char| match letter {
        '*' | '?' | '[' | ']' | '{' | '}' | '\\' => format!("\\{letter}"),
        plain => plain.to_string(),
    };
    let literal = paths.iter().map(|path| path.chars().map(escaped).collect());
    scope_of(scope.globs().iter().cloned().chain(literal))
}

fn scope_of(globs: impl Iterator<Item = String>) -> Result<Scope> {
    let mut globs: Vec<_> = globs.collect();
    globs.sort();
    globs.dedup();
    globs.try_into()
}

/// The tasks of `run` that its branch has to answer for.
pub(super) fn standing_tasks(run: &RunState) -> impl Iterator<Item = &TaskState> {
    run.tasks.iter().filter(|task| stands(run, task))
}

fn stands(run: &RunState, task: &TaskState) -> bool {
    let is_left_off = run.result.as_ref().is_none_or(|it| it.unmerged.contains(&task.card.id));
    run.tasks.len() == 1 || task.commit.is_some() || (task.has_loose_work() && !is_left_off)
}

/// All that `run` and those before it were asked to do.
pub(super) fn goals(run: &RunState) -> Vec<String> {
    let before = run.spec.sequel().into_iter().flat_map(|sequel| &sequel.goals);
    let own = standing_tasks(run).filter(|_| run.spec.rebase().is_none());
    before.chain(own.map(|task| &task.card.goal)).cloned().collect()
}

/// The last words about the work of `run`.
pub(super) fn summary(run: &RunState) -> String {
    let spoke = standing_tasks(run).filter(|task| !task.summary.trim().is_empty());
    let words = |task: &TaskState| match run.tasks.len() {
        1 => task.summary.clone(),
        _ => format!("Task `{}`: {}", task.card.id, task.summary),
    };
    let words: Vec<_> = spoke.take(MOST_TASKS_NAMED).map(words).collect();
    match run.spec.sequel() {
        Some(sequel) if words.is_empty() => sequel.summary.clone(),
        _ => words.join("\n\n"),
    }
}

/// The run that holds the built-in agent's conversation. A plan has many, and so leaves none.
pub(super) fn conversation(run: &RunState) -> Option<RunId> {
    match run.tasks.as_slice() {
        [only] if only.attempts == 0 || run.spend.calls == 0 => {
            run.spec.sequel()?.conversation.clone()
        }
        [_] if matches!(run.spec.agent, Agent::Builtin { .. }) => Some(run.id.clone()),
        _ => None,
    }
}

/// What has become of the agent's work since it stopped.
pub(super) fn news(earlier: &Earlier) -> Result<String> {
    let Earlier { repository, head, author, .. } = earlier;
    let mut parts = verdicts(author);
    if let Some(rebase) = author.spec.rebase() {
        parts.push(format!("The branch was rebased onto {}.", rebase.onto));
    }
    if let Some(left) = author.result.as_ref().map(|result| &result.revision.commit) {
        if !repository.holds(&head.commit, left)? {
            parts.push("The user has since changed or taken back the last commit.".to_owned());
        }
        let commits = repository.subjects(left, &head.commit)?;
        if !commits.is_empty() {
            let mut list = "The user has added commits of their own. Keep what they do, and read \
                            a file again before you change it:"
                .to_owned();
            for commit in &commits[commits.len().saturating_sub(MOST_COMMITS_NAMED)..] {
                let _ = write!(list, "\n- {commit}");
            }
            parts.push(list);
        }
    }
    Ok(parts.join("\n\n"))
}

/// What the gates and the user made of each task that the gates did not pass.
fn verdicts(run: &RunState) -> Vec<String> {
    let verdict = |task: &TaskState| {
        let kpis = task.gated.as_ref().map_or(&[][..], |gated| &gated.kpis);
        let goal = task.card.goal.lines().next().unwrap_or_default();
        match &run.overridden {
            Some(given) if given.covers(&task.card.id) => format!(
                "The user accepted the work on \"{goal}\" in spite of the gates, so do not take it \
                 back. Their reason: {}",
                given.reason
            ),
            _ if !stands(run, task) => format!("\"{goal}\" was planned, and is not on the branch."),
            _ if kpis.iter().any(Kpi::blocks) => bounds::feedback(kpis),
            _ => format!("The work on \"{goal}\" was not finished and accepted."),
        }
    };
    let completed = Progress::Ended(TaskStatus::Completed);
    let open = run.tasks.iter().filter(|task| task.progress != completed);
    open.take(MOST_TASKS_NAMED).map(verdict).collect()
}
