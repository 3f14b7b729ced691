//! Creates, lists and shows projects.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use provost_core::money::Usd;
use provost_core::status::RunStatus;
use provost_core::{Doing, Error, Result};
use provost_engine::{Job, Request};
use provost_formats::prd::MOST_BYTES;
use provost_ledger::Ledger;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use super::course::{Course, Status};
use super::fields::Question;
use super::project::{Approval, Brief, MOST_PROJECTS, Project, Role, Stage, Terms};
use super::{ProjectId, Writer};
use crate::app::{App, Shared};
use crate::extract::{Body, Query};
use crate::problem::{Problem, Reply};

const LONGEST_NAME: usize = 200;
/// The size of a project as it is created, in bytes of JSON.
const LARGEST: usize = 512 * 1024;
const USUAL_LIMIT: usize = 50;
const HIGHEST_LIMIT: usize = 500;

/// A project to create. It needs a name, a description or a plan.
#[derive(Default, Deserialize, ToSchema)]
#[serde(default)]
#[schema(as = PlmsNewProject)]
pub(super) struct NewProject {
    /// By default the start of the description.
    #[schema(max_length = 200)]
    name: Option<String>,
    /// What is to be built: a sentence, or a whole PRD.
    description: Option<String>,
    tags: Option<Vec<String>>,
    /// More for the planner to know: text, or any JSON.
    #[serde(alias = "prd")]
    initial_context: Value,
    /// What a plan file holds. The project then needs no planner.
    #[schema(value_type = Option<Object>)]
    plan: Option<Value>,
    /// The name of a served repository; by default the first.
    repository: Option<String>,
    /// What planning, rehearsals and the work may spend together, in US dollars.
    #[serde(alias = "budget")]
    #[schema(value_type = Option<f64>, minimum = 0, maximum = 1_000_000)]
    budget_usd: Option<Usd>,
    #[serde(flatten)]
    terms: Terms,
}

/// A project, and how it stands.
#[derive(Serialize, ToSchema)]
#[schema(as = PlmsProject)]
pub(super) struct Shown {
    project_id: u64,
    status: Status,
    name: String,
    description: String,
    tags: Vec<String>,
    repository: String,
    created_by: String,
    #[schema(value_type = String, format = DateTime)]
    created_at: Timestamp,
    has_plan: bool,
    /// Null until it or one of its runs has been given one.
    budget_usd: Option<f64>,
    /// What counts against that budget.
    spend_usd: f64,
    approval: Option<Approval>,
    /// What its planner waits to hear.
    questions: Vec<Question>,
    /// Oldest first.
    runs: Vec<ShownRun>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = PlmsRun)]
struct ShownRun {
    run_id: String,
    run_kind: Role,
    /// As `/api/runs` has it.
    #[schema(value_type = String)]
    status: RunStatus,
    spend_usd: f64,
}

/// Some projects, newest first.
#[derive(Serialize, ToSchema)]
#[schema(as = PlmsProjects)]
pub(super) struct Listed {
    projects: Vec<Shown>,
    /// Those that were passed over, since the record of one of their runs cannot be read.
    damaged: Vec<u64>,
    /// What to give as `before` for more.
    next: Option<u64>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Sieve {
    /// Only the projects of this repository.
    repository: Option<String>,
    /// Only those with this tag.
    tag: Option<String>,
    /// Only those with a lower number.
    before: Option<u64>,
    /// At most this many; by default 50.
    #[param(minimum = 1, maximum = 500)]
    limit: Option<usize>,
}

/// Create a project, with no call to a model
#[utoipa::path(post, path = "/api/projects/create", tag = "plms", request_body = NewProject,
    responses((status = OK, description = "It is in ideation", body = Shown)))]
pub(super) async fn create_project(
    State(app): State<Shared>,
    writer: Writer,
    Body(new): Body<NewProject>,
) -> Reply<Json<Shown>> {
    let repository = app.repositories.named(new.repository.as_deref())?.root.clone();
    let project = Project {
        repository,
        brief: new.brief()?,
        terms: new.terms,
        created_by: writer.caller.name,
        created_at: Timestamp::now(),
        stage: Stage::Ideation,
        budget_usd: new.budget_usd,
        approval: None,
        conditions: Default::default(),
        runs: Vec::new(),
    };
    let project = app.blocking(move |app| without_secrets(app, project)).await?;
    // Its terms cannot be changed, so a fault in them is refused now.
    let trial = Course { app: Arc::clone(&app), id: 0, project, runs: Vec::new() };
    let request = match trial.has_plan() {
        true => trial.work(None)?,
        false => {
            Request { job: Job::Task(trial.project.brief.name.clone()), ..trial.planning(None)? }
        }
    };
    app.estimate(request).await?;
    let id = app.ledger(move |ledger| trial.project.add(ledger, writer.ticket.0)).await?;
    Ok(Json(Course::load(&app, id).await?.into()))
}

/// Create a project, as `/api/projects/create` does
#[utoipa::path(post, path = "/api/projects", tag = "plms", request_body = NewProject,
    responses((status = OK, description = "It is in ideation", body = Shown)))]
pub(super) async fn add_project(
    app: State<Shared>,
    writer: Writer,
    new: Body<NewProject>,
) -> Reply<Json<Shown>> {
    create_project(app, writer, new).await
}

/// List the projects of the served repositories
#[utoipa::path(get, path = "/api/projects", tag = "plms", params(Sieve),
    responses((status = OK, description = "The newest first", body = Listed)))]
pub(super) async fn list_projects(
    State(app): State<Shared>,
    Query(sieve): Query<Sieve>,
) -> Reply<Json<Listed>> {
    let limit = sieve.limit.unwrap_or(USUAL_LIMIT);
    if !(1..=HIGHEST_LIMIT).contains(&limit) {
        return Err(Problem::unprocessable(format!("`limit` must be from 1 to {HIGHEST_LIMIT}")));
    }
    let roots: Vec<_> = match &sieve.repository {
        Some(name) => vec![app.repositories.named(Some(name))?.root.clone()],
        None => app.repositories.iter().map(|served| served.root.clone()).collect(),
    };
    let is_wanted = move |project: &Project| {
        let has = |tag: &String| project.brief.tags.iter().any(|it| it.eq_ignore_ascii_case(tag));
        roots.contains(&project.repository) && sieve.tag.as_ref().is_none_or(has)
    };
    let before = sieve.before.unwrap_or(u64::MAX);
    let mut found = app.ledger(move |ledger| newest(ledger, before, limit + 1, is_wanted)).await?;
    let has_more = found.len() > limit;
    found.truncate(limit);
    let next = found.last().filter(|_| has_more).map(|(id, _)| *id);
    let (mut projects, mut damaged) = (Vec::new(), Vec::new());
    for (id, project) in found {
        match Course::of(&app, id, project).await {
            Ok(course) => projects.push(course.into()),
            Err(_) => damaged.push(id),
        }
    }
    Ok(Json(Listed { projects, damaged, next }))
}

/// Show how a project stands
#[utoipa::path(get, path = "/api/projects/{id}", tag = "plms", params(ProjectId),
    responses((status = OK, description = "Its status, questions and runs", body = Shown)))]
pub(super) async fn show_project(course: Course) -> Json<Shown> {
    Json(course.into())
}

fn newest(
    ledger: &Ledger,
    before: u64,
    most: usize,
    is_wanted: impl Fn(&Project) -> bool,
) -> Result<Vec<(u64, Project)>> {
    let end = Project::last_id(ledger)? + 1;
    let mut ids = end.saturating_sub(MOST_PROJECTS.into())..end.min(before);
    let mut found = Vec::new();
    while found.len() < most
        && let Some(id) = ids.next_back()
    {
        found.extend(ledger.record(&id.to_string())?.filter(&is_wanted).map(|it| (id, it)));
    }
    Ok(found)
}

/// A secret in its words is masked. One in its terms is refused, since a mask would not run.
fn without_secrets(app: &App, project: Project) -> Result<Project> {
    let mut document = json!([project.brief, project.terms]);
    if document.to_string().len() > LARGEST {
        return Err(Error::input(format!("the project has more than {LARGEST} bytes"))
            .hint("split it, or commit the details as files and point to them"));
    }
    app.engine.conceal(&project.repository, &mut document);
    let (brief, terms): (Brief, Terms) =
        serde_json::from_value(document).doing("mask a project")?;
    if terms != project.terms {
        return Err(Error::input("one of the project's options holds a secret")
            .hint("a project is stored and shown, so name the secret in the settings instead"));
    }
    Ok(Project { brief, ..project })
}

impl NewProject {
    fn brief(&self) -> Reply<Brief> {
        let text = |given: &Option<String>| given.as_deref().unwrap_or_default().trim().to_owned();
        let mut brief = Brief {
            name: text(&self.name),
            description: text(&self.description),
            tags: self.tags.clone().unwrap_or_default(),
            context: match &self.initial_context {
                Value::Null => String::new(),
                Value::Object(fields) if fields.is_empty() => String::new(),
                Value::String(text) => text.trim().to_owned(),
                other => format!("{other:#}"),
            },
            plan: self.plan.clone(),
        };
        if brief.name.chars().count() > LONGEST_NAME {
            let detail = format!("`name` is longer than {LONGEST_NAME} characters");
            return Err(Problem::unprocessable(detail).hint("put the rest into `description`"));
        }
        if brief.name.is_empty() {
            let mut lines = brief.description.lines().chain(brief.context.lines());
            let first =
                lines.next().or(brief.plan.as_ref().map(|_| "Unnamed")).ok_or_else(|| {
                    Problem::unprocessable("a project needs a `name`, a `description` or a `plan`")
                        .hint(r#"such as {"name": "Dates", "description": "Parse ISO weeks"}"#)
                })?;
            brief.name = first.trim_start_matches(['#', ' ']).chars().take(LONGEST_NAME).collect();
        }
        match brief.initiative() {
            words if words.contains('\0') => {
                Err(Problem::unprocessable("the project's text has a NUL character"))
            }
            words if words.len() > MOST_BYTES => Err(Problem::unprocessable(format!(
                "the project's text is over {MOST_BYTES} bytes"
            ))
            .hint("split it, or commit the details as files and point to them")),
            _ => Ok(brief),
        }
    }
}

impl From<Course> for Shown {
    fn from(course: Course) -> Self {
        let Project { brief, repository, created_by, created_at, approval, .. } = &course.project;
        let served = course.app.repositories.iter().find(|served| served.root == *repository);
        let runs = course.runs.iter().map(|run| ShownRun {
            run_id: run.link.run.to_string(),
            run_kind: run.link.role,
            status: run.status(),
            spend_usd: run.spent().into(),
        });
        Self {
            project_id: course.id,
            status: course.status(),
            name: brief.name.clone(),
            description: brief.description.clone(),
            tags: brief.tags.clone(),
            repository: served.map(|served| served.name.clone()).unwrap_or_default(),
            created_by: created_by.clone(),
            created_at: *created_at,
            has_plan: course.has_plan(),
            budget_usd: course.budget().map(f64::from),
            spend_usd: course.spent().into(),
            approval: approval.clone(),
            questions: course.questions().iter().map(Question::from).collect(),
            runs: runs.collect(),
        }
    }
}
