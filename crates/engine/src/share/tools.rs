//! `git_push` and `git_pr`. They ask for what `--push` and `--pr` do, so no ungated work goes out.

use std::sync::Arc;

use async_trait::async_trait;
use provost_agents::tools::{Action, Context, Effect, Failure, Tool};
use provost_core::connector::{self, Fields, Shape};
use provost_core::event::Event;
use provost_core::id::TaskId;
use provost_core::share::{Share, Stage};

use crate::run::{Run, blocking};

const PUSH: &str = "Has your work pushed to the remote, once you are done and the gates accept it.";
const PULL_REQUEST: &str = "Has your work pushed and a pull request opened for it, once you are \
    done and the gates accept it. Its body is the report of the gates; you may give its title.";

struct Request {
    run: Arc<Run>,
    task: TaskId,
    share: Share,
    title: Option<String>,
}

/// The registry's entry for `share`.
pub(crate) fn tool(run: &Arc<Run>, task: &TaskId, share: Share) -> Tool {
    let (description, fields) = match share {
        Share::Push => (PUSH, Fields::new()),
        Share::PullRequest => (PULL_REQUEST, Fields::from([("title".to_owned(), Shape::String)])),
    };
    let label = (share.name().replace('.', "_"), description.to_owned());
    let (run, task) = (Arc::clone(run), task.clone());
    Tool::taking(label, connector::json_schema(&fields, &[]), Effect::Runs, move |arguments| {
        connector::check(&fields, &arguments).map_err(|error| error.message)?;
        let title = arguments.get("title").and_then(|title| title.as_str()).map(str::trim);
        let title = title.filter(|title| !title.is_empty()).map(str::to_owned);
        Ok(Request { run: Arc::clone(&run), task: task.clone(), share, title })
    })
}

#[async_trait]
impl Action for Request {
    fn summary(&self) -> String {
        self.title.clone().unwrap_or_default()
    }

    async fn run(&self, _: &Context<'_>) -> Result<String, Failure> {
        let (run, share) = (Arc::clone(&self.run), self.share);
        // The remote and the token are on the submitter's machine, which checks them as it shares.
        let checked = match run.is_errand() {
            true => Ok(()),
            false => blocking(move || run.engine.check_share(&run.spec.repository, share)).await,
        };
        checked.map_err(|error| format!("That cannot be done here: {error}"))?;
        let stage = Stage::Requested { share, title: self.title.clone(), by: "the agent".into() };
        let (task, events) = (Some(self.task.clone()), vec![Event::Share(stage)]);
        let recorded = self.run.journal.record(task, events, Vec::new()).await;
        recorded.map_err(|error| Failure::Stop(error.into()))?;
        Ok("Noted. It happens after you have finished, if the gates accept the work.".to_owned())
    }
}
