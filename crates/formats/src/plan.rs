//! Plan files: `{"tasks": [{"id": "a", "goal": "…"}]}`.

pub mod reply;

use provost_core::freshness::Criticality;
use provost_core::id::{LaneName, TaskId};
use provost_core::plan::{DEFAULT_PRIORITY, Flaw, Plan, Size, Task};
use provost_core::scope::Scope;
use provost_core::todo::{Action, Item};
use provost_core::{Error, Result};
use serde::de::{DeserializeOwned, IntoDeserializer};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::Source;
use crate::source::MOST_FAULTS;

const MOST_TASKS: usize = 20_000;
const SHAPE: &str =
    r#"a plan is JSON: {"tasks": [{"id": "a", "goal": "…", "deps": [], "scope": ["src/**"]}]}"#;

#[derive(Deserialize)]
struct PlanFile<'a> {
    #[serde(borrow)]
    tasks: Vec<&'a RawValue>,
    /// Other keys beside `tasks` are free for the user's own notes, and so are these unless they are text.
    #[serde(default)]
    context: Value,
    #[serde(default)]
    prd: Value,
}

/// Unknown keys are refused: a misspelt `deps` would let a task start too early.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a task, with an id and a goal")]
struct TaskEntry {
    id: Id,
    goal: String,
    lane: Option<String>,
    deps: Option<OneOrMore<Id>>,
    scope: Option<OneOrMore<String>>,
    priority: Option<Priority>,
    #[serde(default, deserialize_with = "in_any_case")]
    criticality: Option<Criticality>,
    #[serde(default, deserialize_with = "in_any_case")]
    size: Option<Size>,
    tests: Option<OneOrMore<String>>,
    acceptance: Option<OneOrMore<String>>,
    creates: Option<OneOrMore<String>>,
    #[serde(alias = "todos")]
    todo: Option<Vec<Value>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a task id, as a string or a whole number")]
enum Id {
    Text(String),
    Number(u64),
    /// As a table with a gap in it writes a whole number: `1.0`.
    #[serde(deserialize_with = "whole")]
    Decimal(f64),
}

/// A number, which may stand in quotes.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
struct Priority(f64);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a list of strings")]
enum OneOrMore<T> {
    One(T),
    More(Vec<T>),
}

/// Reads and checks a plan. A task that names no lane or scope gets those of `template`.
///
/// The error is the first flaw; its hint lists any others.
pub fn parse(source: &Source, template: &Task, lanes: &[&str]) -> Result<Plan> {
    read(source, template, lanes).map_err(as_one)
}

/// The first of a file's `flaws`, with the others in its hint.
pub fn as_one(flaws: Vec<Error>) -> Error {
    let add = |mut first: Error, flaw: Error| {
        let line = flaw.place.as_ref().and_then(|place| place.line).unwrap_or(1);
        first.hint.get_or_insert_default().push_str(&format!("\nalso, at line {line}: {flaw}"));
        first
    };
    flaws.into_iter().reduce(add).unwrap_or_else(|| Error::input("this is no plan").hint(SHAPE))
}

/// A file that reads as `plan`. It has every key that a person might want to edit.
pub fn write(plan: &Plan) -> Value {
    let entry = |task: &Task| {
        let Task { id, goal, lane, deps, scope, priority, .. } = task;
        let Task { criticality, tests, size, acceptance, creates, .. } = task;
        let mut entry = json!({
            "id": id, "goal": goal, "lane": lane, "deps": deps, "scope": scope, "creates": creates,
            "size": size, "criticality": criticality, "acceptance": acceptance, "tests": tests,
        });
        if *priority != DEFAULT_PRIORITY {
            entry["priority"] = json!(priority);
        }
        if !task.todo.is_empty() {
            entry["todo"] = task.todo.iter().map(crate::todo::write).collect();
        }
        entry
    };
    let tasks: Vec<_> = plan.tasks().iter().map(entry).collect();
    let mut file = json!({"context": plan.context(), "tasks": tasks});
    if !plan.prd().is_empty() {
        file["prd"] = json!(plan.prd());
    }
    file
}

/// As [`parse`], with each flaw as an error of its own.
pub fn read(source: &Source, template: &Task, lanes: &[&str]) -> Result<Plan, Vec<Error>> {
    read_and(source, template, lanes, Ok)
}

/// The same, where a sound plan must also pass `check`.
pub fn read_and(
    source: &Source,
    template: &Task,
    lanes: &[&str],
    check: impl FnOnce(Plan) -> Result<Plan, Vec<Flaw>>,
) -> Result<Plan, Vec<Error>> {
    source.check_values().map_err(|fault| vec![fault])?;
    let source = &source.evened();
    let text = source.text();
    let file: PlanFile<'_> = serde_json::from_str(text).map_err(|error| {
        vec![source.syntax_error(&error.to_string(), Some(error.line().max(1)), SHAPE)]
    })?;
    if !(1..=MOST_TASKS).contains(&file.tasks.len()) {
        let message =
            format!("the plan has {} tasks, and needs from 1 to {MOST_TASKS}", file.tasks.len());
        return Err(vec![source.locate(Error::input(message).hint(SHAPE), None)]);
    }
    let line_of =
        |task: usize| source.line_at(file.tasks[task].get().as_ptr().addr() - text.as_ptr().addr());
    let read = |(position, raw): (usize, &&RawValue)| {
        let entry: TaskEntry = serde_json::from_str(raw.get()).map_err(|error| {
            source.syntax_error(
                &error.to_string(),
                Some(line_of(position) + error.line().max(1) - 1),
                SHAPE,
            )
        })?;
        entry.into_task(template, lanes).map_err(|error| source.locate(error, line_of(position)))
    };
    let (mut tasks, mut faults) = (Vec::new(), Vec::new());
    for task in file.tasks.iter().enumerate().map(read) {
        match task {
            Ok(task) => tasks.push(task),
            Err(_) if faults.len() == MOST_FAULTS => break,
            Err(fault) => faults.push(fault),
        }
    }
    if !faults.is_empty() {
        return Err(faults);
    }
    let [context, prd] = [&file.context, &file.prd].map(|it| it.as_str().unwrap_or_default());
    let plan = Plan::new(tasks, lanes).map(|plan| plan.with_context(context).with_prd(prd));
    plan.and_then(check).map_err(|flaws| {
        flaws.into_iter().map(|flaw| source.locate(flaw.error, line_of(flaw.task))).collect()
    })
}

impl TaskEntry {
    fn into_task(self, template: &Task, lanes: &[&str]) -> Result<Task> {
        let scope = Scope::try_from(OneOrMore::list(self.scope))?;
        let creates = OneOrMore::list(self.creates).into_iter();
        let mut creates: Vec<_> =
            creates.map(|path| path.trim().trim_start_matches("./").to_owned()).collect();
        let todo = crate::todo::items(&self.todo.unwrap_or_default())
            .map_err(|flaws| flaws.into_iter().next().unwrap_or_else(|| Error::input(SHAPE)))?;
        for Item { file, .. } in todo.iter().filter(|item| item.action == Action::Create) {
            creates.extend((!creates.contains(file)).then(|| file.clone()));
        }
        let scope = scope.with_files(&creates)?;
        Ok(Task {
            id: self.id.into(),
            goal: self.goal,
            lane: self.lane.map_or_else(|| template.lane.clone(), |lane| spell_lane(&lane, lanes)),
            deps: OneOrMore::list(self.deps).into_iter().map(TaskId::from).collect(),
            scope: if scope.is_empty() { template.scope.clone() } else { scope },
            priority: self.priority.map_or(DEFAULT_PRIORITY, |it| it.0),
            criticality: self.criticality.unwrap_or(template.criticality),
            size: self.size.unwrap_or(template.size),
            tests: OneOrMore::list(self.tests),
            acceptance: OneOrMore::list(self.acceptance),
            creates,
            todo,
        })
    }
}

fn whole<'de, D: Deserializer<'de>>(written: D) -> Result<f64, D::Error> {
    let number = Some(f64::deserialize(written)?).filter(|it| *it >= 0.0 && it.fract() == 0.0);
    number.ok_or_else(|| serde::de::Error::custom("it is not whole"))
}

fn in_any_case<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    written: D,
) -> Result<Option<T>, D::Error> {
    let word = Option::<String>::deserialize(written)?;
    word.map(|word| T::deserialize(word.trim().to_lowercase().into_deserializer())).transpose()
}

/// The lane that `written` names in any letter case, or `written` itself if there is none.
pub fn spell_lane(written: &str, lanes: &[&str]) -> LaneName {
    let written = written.trim();
    LaneName::new(
        lanes.iter().copied().find(|lane| lane.eq_ignore_ascii_case(written)).unwrap_or(written),
    )
}

impl From<Id> for TaskId {
    fn from(id: Id) -> Self {
        match id {
            Id::Text(text) => Self::new(text.trim()),
            Id::Number(number) => Self::new(number.to_string()),
            Id::Decimal(number) => Self::new(number.to_string()),
        }
    }
}

impl TryFrom<Value> for Priority {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
        number.filter(|it| it.is_finite()).map(Self).ok_or("invalid priority, expected a number")
    }
}

impl<T> OneOrMore<T> {
    fn list(value: Option<Self>) -> Vec<T> {
        match value {
            None => Vec::new(),
            Some(Self::One(one)) => vec![one],
            Some(Self::More(more)) => more,
        }
    }
}
