//! Starts a project's work, and shows the passport that Provost captured for it.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::http::HeaderMap;
use provost_core::id::RunId;
use provost_core::money::Usd;
use provost_engine::Engine;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::course::{Course, Status};
use super::fields::Funding;
use super::project::{Role, Stage};
use super::simulate::Portion;
use super::{ProjectId, Writer};
use crate::api::pas::passport;
use crate::door::once::KEY;
use crate::extract::{Body, Path};
use crate::problem::{Problem, Reply};
use crate::watching::Look;

/// A short key is too easily used twice, and a start costs money.
const SHORTEST_KEY: usize = 8;

/// What to start.
#[derive(Deserialize, ToSchema)]
#[schema(as = PlmsStart)]
pub(super) struct Start {
    /// By default `baseline`.
    #[schema(pattern = "^(baseline|rehearsal|replay|hotfix)$")]
    run_kind: Option<String>,
    /// None is needed, since Provost captures its own. One that is given has to be valid.
    #[serde(alias = "run_passport", alias = "replay_passport")]
    #[schema(value_type = Option<passport::Passport>)]
    passport: Option<Value>,
    #[serde(flatten)]
    flat: passport::Passport,
    #[serde(flatten)]
    portion: Portion,
    #[serde(flatten)]
    funding: Funding,
}

#[derive(Serialize, ToSchema)]
#[schema(as = PlmsStarted)]
pub(super) struct Started {
    project_id: u64,
    /// Always `executing`.
    status: Status,
    /// The id that `/api/runs` and the command line know it by.
    run_id: String,
    run_kind: Role,
    cap_usd: Option<f64>,
    /// Each provider's URL, and the model with its price.
    provider_matrix: BTreeMap<String, String>,
    /// Where this server shows the run's passport.
    replay_passport_path: String,
    warnings: Vec<String>,
}

/// The circumstances of a run's start.
#[derive(Serialize, ToSchema)]
#[schema(as = PlmsPassport)]
pub(super) struct Passport {
    project_id: u64,
    run_id: String,
    provider_matrix_json: BTreeMap<String, String>,
    env_snapshot: BTreeMap<String, String>,
    prd_sha256: String,
    git_commit: String,
    allowlist_policy_version: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct RunOfProject {
    /// The id of one of its runs.
    run: String,
}

/// Start a run of a project's plan, which is made first if need be
#[utoipa::path(post, path = "/api/projects/{id}/start", tag = "plms", params(ProjectId),
    request_body = Start,
    responses((status = OK, description = "The server is driving it", body = Started)))]
pub(super) async fn start_project(
    mut course: Course,
    writer: Writer,
    headers: HeaderMap,
    Body(start): Body<Start>,
) -> Reply<Json<Started>> {
    if headers.get(KEY).is_some_and(|key| key.len() < SHORTEST_KEY) {
        let detail = format!("a start needs an {KEY} of {SHORTEST_KEY} characters or more");
        return Err(Problem::bad_request(detail).hint("send a UUID"));
    }
    let role = start.role()?;
    let (dir, shown) =
        (&course.project.repository, passport::shown(start.passport, start.flat, None)?);
    let shown_commit = match shown {
        Some(shown) => Some(passport::commit_of(&course.app, dir, &shown).await?),
        None => None,
    };
    let (share, warnings) =
        Some(start.portion.share()?).filter(|_| role == Role::Rehearsal).unzip();
    if role == Role::Replay {
        course.replayable()?;
    }
    let budget = course.plan(&writer, start.funding.budget_usd).await?;

    let app = Arc::clone(&course.app);
    let _turn = app.project_turns.take(course.id).await;
    course.reach(Stage::Estimating).await?;
    // The server may have died on this very request.
    let look = match (course.run(&writer.ticket_for(role).run_id()), share) {
        (Some(run), _) => Arc::clone(&run.look),
        (None, Some(share)) => course.rehearse(&writer, share, budget).await?,
        (None, None) => course.begin(&writer, role, budget).await?,
    };
    let (id, run) = (course.id, look.state());
    let base = &run.passport.git_commit;
    let elsewhere = shown_commit.filter(|shown| shown != base.as_str()).map(|_| {
        format!(
            "it starts from {}, and not from the passport's commit; a project's `base` names that",
            base.short()
        )
    });
    Ok(Json(Started {
        project_id: id,
        status: Status::Executing,
        run_id: run.id.to_string(),
        run_kind: role,
        cap_usd: run.spend.cap.map(f64::from),
        provider_matrix: run.passport.provider_matrix_json.clone(),
        replay_passport_path: format!("/api/projects/{id}/runs/{}/passport", run.id),
        warnings: warnings
            .into_iter()
            .flatten()
            .chain(elsewhere)
            .chain(run.notices.clone())
            .collect(),
    }))
}

/// Show the passport of one of a project's runs
#[utoipa::path(get, path = "/api/projects/{id}/runs/{run}/passport", tag = "plms",
    params(ProjectId, RunOfProject),
    responses((status = OK, description = "As it was captured at the start", body = Passport)))]
pub(super) async fn project_passport(
    course: Course,
    Path(RunOfProject { run }): Path<RunOfProject>,
) -> Reply<Json<Passport>> {
    let id = course.id;
    let found = course.run(&RunId::new(&run)).ok_or_else(|| {
        Problem::not_found(format!("project {id} has no run `{run}`"))
            .hint(format!("/api/projects/{id} lists its runs"))
    })?;
    let passport = found.look.state().passport.clone();
    Ok(Json(Passport {
        project_id: id,
        run_id: run,
        provider_matrix_json: passport.provider_matrix_json,
        env_snapshot: passport.env_snapshot,
        prd_sha256: passport.prd_sha256.to_string(),
        git_commit: passport.git_commit.to_string(),
        allowlist_policy_version: passport.allowlist_policy_version.to_string(),
    }))
}

impl Course {
    /// Starts a run of the whole plan. The caller holds the project's turn.
    async fn begin(
        &mut self,
        writer: &Writer,
        role: Role,
        budget: Option<Usd>,
    ) -> Reply<Arc<Look>> {
        let cap = budget.or(self.left());
        let (request, estimate) = (self.work(cap)?, self.weigh(cap).await?.itemized);
        let repeated = (role == Role::Replay).then(|| self.replayable()).transpose()?;
        let begin = async move |engine: Engine| match repeated {
            // What has drifted is among the new run's notices.
            Some(run) => engine.repeat(&run, cap).await.map(|(driver, _)| driver),
            None => engine.start(request).await,
        };
        self.launch(writer, (role, budget), Some(estimate), begin).await
    }

    /// The run that a replay repeats.
    fn replayable(&self) -> Reply<RunId> {
        let original = self.latest(|role| matches!(role, Role::Baseline | Role::Hotfix));
        original.map(|run| run.link.run.clone()).ok_or_else(|| {
            Problem::conflict(format!("project {} has no run to replay", self.id))
                .hint("start a `baseline` run first")
        })
    }
}

impl Start {
    fn role(&self) -> Reply<Role> {
        match self.run_kind.as_deref().map(|kind| kind.trim().to_ascii_lowercase()).as_deref() {
            None | Some("baseline") => Ok(Role::Baseline),
            Some("rehearsal") => Ok(Role::Rehearsal),
            Some("replay") => Ok(Role::Replay),
            Some("hotfix") => Ok(Role::Hotfix),
            Some(_) => Err(Problem::bad_request("`run_kind` is not a kind of run")
                .hint("send `baseline`, `rehearsal`, `replay` or `hotfix`")),
        }
    }
}
