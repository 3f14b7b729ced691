//! The planner's questions, their answers, and the PRD that comes of them.

use axum::Json;
use provost_core::id::{Digest, QuestionId};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::course::{Course, Status};
use super::fields::{Funding, Question};
use super::project::Stage;
use super::{ProjectId, Writer};
use crate::extract::Body;
use crate::problem::{Problem, Reply};

const MOST_ANSWERS: usize = 100;
const LONGEST_ANSWER: usize = 10_000;

/// One round of clarification.
#[derive(Default, Deserialize, ToSchema)]
#[schema(as = PlmsRound)]
pub(super) struct Round {
    /// They are given in this order.
    #[serde(default)]
    #[schema(max_items = 100)]
    answers: Vec<Answer>,
    /// Whether the planner then decides by itself what is still open.
    #[serde(default)]
    finalize: bool,
    #[serde(flatten)]
    funding: Funding,
}

#[derive(Deserialize, ToSchema)]
#[schema(as = PlmsAnswer)]
struct Answer {
    /// By default the oldest open question.
    #[serde(default, alias = "id", deserialize_with = "question_id")]
    #[schema(value_type = Option<u64>)]
    question_id: Option<QuestionId>,
    /// An option's letter or label, `B: and more words`, or words of your own.
    #[serde(deserialize_with = "words")]
    #[schema(max_length = 10_000)]
    answer: String,
}

/// How the clarification stands.
#[derive(Serialize, ToSchema)]
#[schema(as = PlmsClarified)]
pub(super) struct Clarified {
    project_id: u64,
    status: Status,
    /// The open questions. The planner asks one at a time, since an answer may settle the next.
    questions: Vec<Question>,
    /// How many those are. With none, the project has its plan.
    questions_remaining: usize,
    /// The questions that this request left to the planner.
    unanswered: Vec<String>,
    /// The planner's run; null for a project that came with its plan.
    run_id: Option<String>,
}

/// What a project is to achieve.
#[derive(Serialize, ToSchema)]
#[schema(as = PlmsPrd)]
pub(super) struct Prd {
    #[serde(flatten)]
    clarified: Clarified,
    /// Its Markdown, with the answers.
    prd: String,
    prd_sha256: String,
    /// Its file on the server; null for a project that came with its plan.
    prd_path: Option<String>,
}

/// Start the planner if need be, give it any answers, and wait for its next question or its plan
#[utoipa::path(post, path = "/api/projects/{id}/clarify", tag = "plms", params(ProjectId),
    request_body = Round,
    responses((status = OK, description = "The open questions", body = Clarified)))]
pub(super) async fn clarify(
    mut course: Course,
    writer: Writer,
    Body(round): Body<Round>,
) -> Reply<Json<Clarified>> {
    round.check()?;
    course.consult(&writer, round.funding.budget_usd).await?;
    answer_clarifying(course, writer, Body(round)).await
}

/// Start the planner, and wait for its first question or its plan
#[utoipa::path(post, path = "/api/projects/{id}/clarify/start", tag = "plms", params(ProjectId),
    request_body = Funding,
    responses((status = OK, description = "The open questions", body = Clarified)))]
pub(super) async fn start_clarifying(
    course: Course,
    writer: Writer,
    Body(funding): Body<Funding>,
) -> Reply<Json<Clarified>> {
    clarify(course, writer, Body(Round { funding, ..Round::default() })).await
}

/// Answer the planner, and wait for its next question or its plan
#[utoipa::path(post, path = "/api/projects/{id}/clarify/answer", tag = "plms", params(ProjectId),
    request_body = Round,
    responses((status = OK, description = "The open questions", body = Clarified)))]
pub(super) async fn answer_clarifying(
    mut course: Course,
    writer: Writer,
    Body(round): Body<Round>,
) -> Reply<Json<Clarified>> {
    round.check()?;
    for Answer { question_id, answer } in &round.answers {
        course.answer(&writer, *question_id, answer).await?;
    }
    let unanswered = match round.finalize {
        true => course.finalize(&writer, round.funding.budget_usd).await?,
        false => course.reach(Stage::Clarifying).await.map(|()| Vec::new())?,
    };
    Ok(Json(Clarified::of(&course, unanswered)))
}

/// Leave what is still open to the planner, and wait for its plan
#[utoipa::path(post, path = "/api/projects/{id}/clarify/finalize", tag = "plms", params(ProjectId),
    request_body = Funding,
    responses((status = OK, description = "The project has its plan", body = Clarified)))]
pub(super) async fn finalize_clarifying(
    mut course: Course,
    writer: Writer,
    Body(funding): Body<Funding>,
) -> Reply<Json<Clarified>> {
    let unanswered = course.finalize(&writer, funding.budget_usd).await?;
    Ok(Json(Clarified::of(&course, unanswered)))
}

/// Finalize the clarification if need be, and give the PRD
#[utoipa::path(post, path = "/api/projects/{id}/generate-prd", tag = "plms", params(ProjectId),
    request_body = Funding,
    responses((status = OK, description = "The PRD", body = Prd)))]
pub(super) async fn generate_prd(
    mut course: Course,
    writer: Writer,
    Body(funding): Body<Funding>,
) -> Reply<Json<Prd>> {
    let unanswered = course.finalize(&writer, funding.budget_usd).await?;
    let (brief, proposal) = (&course.project.brief, course.proposal());
    let given = brief.plan.as_ref().and_then(|plan| plan.get("prd")?.as_str());
    let prd = proposal.map(|it| it.prd.as_str()).or(given);
    let prd = prd.map_or_else(|| format!("# {}\n", brief.initiative()), str::to_owned);
    Ok(Json(Prd {
        clarified: Clarified::of(&course, unanswered),
        prd_sha256: Digest::of(&prd).to_string(),
        prd_path: proposal.map(|it| it.files.prd.display().to_string()),
        prd,
    }))
}

impl Round {
    fn check(&self) -> Reply<()> {
        match self.answers.len() {
            0..=MOST_ANSWERS => Ok(()),
            _ => Err(Problem::unprocessable(format!("`answers` has more than {MOST_ANSWERS}"))),
        }
    }
}

impl Clarified {
    fn of(course: &Course, unanswered: Vec<String>) -> Self {
        Self {
            project_id: course.id,
            status: course.status(),
            questions: course.questions().iter().map(Question::from).collect(),
            questions_remaining: course.questions().len(),
            unanswered,
            run_id: course.planner().map(|run| run.link.run.to_string()),
        }
    }
}

/// Reads `1`, `"1"` and `"q1"` alike.
fn question_id<'de, D: Deserializer<'de>>(value: D) -> Result<Option<QuestionId>, D::Error> {
    let number = match Value::deserialize(value)? {
        Value::Null => return Ok(None),
        Value::String(text) => text.trim().trim_start_matches(['q', 'Q']).parse().ok(),
        other => other.as_u64(),
    };
    number
        .map(|it| Some(QuestionId(it)))
        .ok_or_else(|| D::Error::custom("expected a question's id"))
}

/// A number or a truth value is an answer too.
fn words<'de, D: Deserializer<'de>>(value: D) -> Result<String, D::Error> {
    let words = match Value::deserialize(value)? {
        Value::String(text) => text,
        plain @ (Value::Number(_) | Value::Bool(_)) => plain.to_string(),
        _ => return Err(D::Error::custom("expected text")),
    };
    match words.chars().count() {
        0..=LONGEST_ANSWER => Ok(words),
        _ => Err(D::Error::custom(format!("expected at most {LONGEST_ANSWER} characters"))),
    }
}
