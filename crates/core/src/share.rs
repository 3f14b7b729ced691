//! Sharing a run's branch: a push, and a pull request. Both come after the run has been accepted.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::id::CommitId;

/// How far a branch is shared. Each includes the one before.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Share {
    /// It is pushed.
    #[serde(rename = "git.push", alias = "git_push")]
    Push,
    /// It gets a pull request.
    #[serde(rename = "git.pr", alias = "git_pr")]
    PullRequest,
}

/// One event of sharing. Each intent comes before its effect.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "stage", rename_all = "snake_case")]
#[expect(missing_docs, reason = "each variant's line covers its fields")]
pub enum Stage {
    /// The task comes from this issue.
    FromIssue { url: String },
    /// The user or an agent wants the branch shared, perhaps under a title of their own.
    Requested { share: Share, title: Option<String>, by: String },
    /// This commit is about to be pushed.
    Pushing { remote: String, branch: String, commit: CommitId },
    /// The remote has it.
    Pushed { remote: String },
    /// A pull request is about to be opened in this repository, unless it has one.
    Proposing { repository: String },
    /// This is the pull request.
    Proposed(PullRequest),
    /// The last intent failed.
    Failed { error: Error },
}

/// The pull request for a run's work.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PullRequest {
    /// Its number.
    pub number: u64,
    /// Its page.
    pub url: String,
    /// How it came to be the one.
    pub how: Found,
}

/// How a run came by its pull request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Found {
    /// It is new.
    Opened,
    /// The branch had an open one, which now has this run's report.
    Updated,
    /// The branch had one for this very commit, which has been merged or closed.
    Closed,
    /// Another branch has an open one for the same task.
    Elsewhere,
}

/// How far a run has been shared, as its events say.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Sharing {
    /// The issue that its task comes from.
    pub issue: Option<String>,
    /// The most that anyone has asked for.
    pub wanted: Option<Share>,
    /// The title that was asked for.
    pub title: Option<String>,
    /// The remote that has the branch.
    pub pushed_to: Option<String>,
    /// Its pull request.
    pub pull_request: Option<PullRequest>,
    /// Why the last try failed.
    pub error: Option<Error>,
}

impl Sharing {
    /// Whether nothing has been asked for or done.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// What has been asked for and is not done.
    pub fn due(&self) -> Option<Share> {
        self.wanted.filter(|wanted| match wanted {
            Share::Push => self.pushed_to.is_none(),
            Share::PullRequest => self.pull_request.is_none(),
        })
    }

    /// Takes note of the next event.
    pub fn apply(&mut self, stage: &Stage) {
        match stage.clone() {
            Stage::FromIssue { url } => self.issue = Some(url),
            Stage::Requested { share, title, .. } => {
                self.wanted = self.wanted.max(Some(share));
                self.title = title.or(self.title.take());
            }
            Stage::Pushing { .. } => (self.pushed_to, self.error) = (None, None),
            Stage::Pushed { remote } => self.pushed_to = Some(remote),
            Stage::Proposing { .. } => self.pull_request = None,
            Stage::Proposed(pull_request) => self.pull_request = Some(pull_request),
            Stage::Failed { error } => self.error = Some(error),
        }
    }
}

impl Share {
    /// Its name in a lane's `tools`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Push => "git.push",
            Self::PullRequest => "git.pr",
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::FromIssue { url } => write!(f, "the task is that of {url}"),
            Self::Requested { share: Share::Push, by, .. } => write!(f, "{by} asks for a push"),
            Self::Requested { by, .. } => write!(f, "{by} asks for a pull request"),
            Self::Pushing { remote, branch, .. } => write!(f, "pushing {branch} to {remote}"),
            Self::Pushed { remote } => write!(f, "pushed to {remote}"),
            Self::Proposing { repository } => write!(f, "proposing the branch to {repository}"),
            Self::Proposed(pull_request) => pull_request.fmt(f),
            Self::Failed { error } => write!(f, "not shared: {error}"),
        }
    }
}

impl fmt::Display for PullRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let url = &self.url;
        match self.how {
            Found::Opened => write!(f, "opened {url}"),
            Found::Updated => write!(f, "updated {url}"),
            Found::Closed => write!(f, "{url} had this commit, and is closed"),
            Found::Elsewhere => write!(f, "{url} is open for the same task, so no second one is"),
        }
    }
}
