//! Reads an issue as a task.

use provost_core::plan::LONGEST_GOAL;
use provost_core::{Error, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Env, Github, host_and_path};

/// Anyone can comment on a public issue. Besides its author, only these get to instruct the agent.
pub const INSIDERS: [&str; 3] = ["OWNER", "MEMBER", "COLLABORATOR"];

/// An issue, in words for an agent.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Issue {
    /// Its page.
    pub url: String,
    /// Its title, its body and its comments.
    task: String,
    /// How many comments are left out, because outsiders wrote them or there is no room.
    pub left_out: usize,
}

/// An issue or a comment.
#[derive(Deserialize)]
struct Post {
    title: Option<String>,
    body: Option<String>,
    user: Option<User>,
    author_association: Option<String>,
    pull_request: Option<IgnoredAny>,
}

#[derive(Deserialize, PartialEq)]
struct User {
    login: String,
}

/// Fetches the issue whose page is at `url`.
pub async fn read_issue(url: &str, env: &Env) -> Result<Issue> {
    let unfit = || {
        Error::input("--issue takes the URL of an issue")
            .hint("write it like https://github.com/OWNER/NAME/issues/12")
    };
    let (host, path) = host_and_path(url.trim());
    let parts: Vec<_> = path.trim_matches('/').split('/').collect();
    let [owner, name, "issues", number] = parts[..] else { return Err(unfit()) };
    if host.is_empty() || number.parse::<u64>().is_err() {
        return Err(unfit());
    }
    let github = Github::at(&host, owner, name, env)?;
    let issue: Post = github.get(&["issues", number]).await?;
    if issue.pull_request.is_some() {
        return Err(Error { message: format!("#{number} is a pull request"), ..unfit() });
    }
    let url = format!("https://{host}/{github}/issues/{number}");
    let title = issue.title.as_deref().unwrap_or_default();
    let Issue { url, mut task, mut left_out } = Issue::new(url, title, issue.body.as_deref());
    for comment in github.list::<Post>(&["issues", number, "comments"], &[]).await? {
        let is_insider =
            comment.author_association.as_deref().is_some_and(|it| INSIDERS.contains(&it));
        let said = shown(comment.body.as_deref());
        let has_room = task.len() + said.len() < LONGEST_GOAL * 9 / 10;
        match comment.user.filter(|user| is_insider || Some(user) == issue.user.as_ref()) {
            Some(User { login }) if has_room => task += &format!("\n\n{login} adds:\n\n{said}"),
            _ => left_out += 1,
        }
    }
    Ok(Issue { url, task, left_out })
}

impl Issue {
    /// The one whose page is at `url`, without its comments.
    pub fn new(url: String, title: &str, body: Option<&str>) -> Self {
        let task = format!("{}\n\nThe issue {url} says:\n\n{}", title.trim(), shown(body));
        Self { url, task, left_out: 0 }
    }

    /// The task, with the user's own `words` after it.
    pub fn task_with(&self, words: &str) -> String {
        match words.trim() {
            "" => self.task.clone(),
            words => format!("{}\n\nThe user adds:\n\n{words}", self.task),
        }
    }
}

/// A post's body without HTML comments, which the user who chose the issue has not seen. Those in
/// code are seen, and stay.
fn shown(body: Option<&str>) -> String {
    let body = body.unwrap_or_default().replace("\r\n", "\n").replace('\0', "");
    let (mut shown, mut rest) = (String::new(), body.as_str());
    while let Some((before, after)) = rest.split_once("<!--") {
        shown += before;
        rest = if shown.matches('`').count() % 2 == 1 {
            shown += "<!--";
            after
        } else {
            after.split_once("-->").map_or("", |(_, rest)| rest)
        };
    }
    (shown + rest).trim().to_owned()
}
