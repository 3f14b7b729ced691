//! GitHub's deliveries: an issue that gets the label, and a comment that begins with `/provost`.
//!
//! GitHub signs only the body. So its headers decide nothing, and the time is the body's own.

use jiff::{SignedDuration, Timestamp};
use provost_core::id::Digest;
use provost_gateway::{INSIDERS, Issue};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Sender;
use super::message::{Message, Reading, ThreadId, field};
use crate::extract::parse;
use crate::problem::{Problem, Reply};

const USUAL_LABEL: &str = "provost";
const COMMAND: &str = "/provost";

/// How old an event may be. GitHub never repeats a delivery by itself, but a person may.
const OLDEST: SignedDuration = SignedDuration::from_hours(72);

#[derive(Deserialize)]
struct Payload {
    action: Option<String>,
    issue: Option<Post>,
    comment: Option<Post>,
    label: Option<Label>,
    repository: Option<Repository>,
    sender: Option<User>,
}

/// An issue or a comment.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Post {
    id: u64,
    number: u64,
    html_url: String,
    title: String,
    body: Option<String>,
    user: Option<User>,
    author_association: String,
    updated_at: Option<Timestamp>,
    pull_request: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

#[derive(Deserialize)]
struct Repository {
    full_name: String,
}

#[derive(PartialEq, Deserialize)]
struct User {
    login: String,
    r#type: Option<String>,
}

pub(super) fn read(hook: &Sender, body: &[u8], now: Timestamp) -> Reply<Reading> {
    let in_form = body.starts_with(b"payload=").then(|| field(body, "payload")).flatten();
    let Payload { action, issue, comment, label, repository, sender } =
        parse(in_form.as_ref().map_or(body, |json| json.as_bytes()))?;
    let issue = issue.filter(|issue| issue.pull_request.is_none());
    let (Some(issue), Some(repository), Some(sender)) = (issue, repository, sender) else {
        return Ok(Reading::Ignored("it is not about an issue"));
    };
    let wanted = hook.settings.label.as_deref().unwrap_or(USUAL_LABEL);
    let (post, words, is_insider) = match (action.as_deref(), &comment, label) {
        (Some("labeled"), None, Some(label)) if label.name.eq_ignore_ascii_case(wanted) => {
            // Labelling takes rights, but an issue's template labels in its author's name.
            (&issue, "", issue.is_by_insider() || issue.user.as_ref() != Some(&sender))
        }
        (Some("created"), Some(comment), _) if let Some(words) = comment.command() => {
            (comment, words, comment.is_by_insider())
        }
        _ => return Ok(Reading::Ignored("it has neither the label nor the command")),
    };
    let is_bot = sender.r#type.as_deref() == Some("Bot");
    if !hook.lists(&sender.login).unwrap_or(is_insider && !is_bot) {
        return Ok(Reading::Ignored("its writer may not use this webhook"));
    }
    let Some(time) = post.updated_at.filter(|time| time.duration_until(now).abs() <= OLDEST) else {
        return Err(Problem::unauthorized("the event is not of the last three days")
            .hint("label the issue or write the comment again"));
    };
    let key = format!("github:{}:{}", repository.full_name, issue.number);
    Ok(Reading::Message(Box::new(Message {
        id: Digest::of(format!("{key}:{}:{time}", post.id)),
        thread: ThreadId::of("github", &key),
        author: Some(sender.login),
        words: words.to_owned(),
        issue: Some(Issue::new(issue.html_url.clone(), &issue.title, issue.body.as_deref())),
    })))
}

impl Post {
    fn is_by_insider(&self) -> bool {
        INSIDERS.contains(&self.author_association.as_str())
    }

    /// What follows the command, if it begins with that.
    fn command(&self) -> Option<&str> {
        let body = self.body.as_deref()?.trim();
        let (first, rest) = body.split_once(char::is_whitespace).unwrap_or((body, ""));
        first.eq_ignore_ascii_case(COMMAND).then(|| rest.trim())
    }
}
