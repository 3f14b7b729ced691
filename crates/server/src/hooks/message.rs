//! What a delivery asks for, whoever sent it, and how the plainest senders say that.

use percent_encoding::percent_decode;
use provost_core::id::Digest;
use provost_core::policy::thread::in_module;
use provost_gateway::Issue;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::Sender;
use crate::extract::{json, parse};
use crate::problem::{Problem, Reply};

/// What a believed delivery turns out to be.
pub(super) enum Reading {
    Message(Box<Message>),
    /// Slack wants these words back, before it uses a URL.
    Challenge(String),
    /// It asks for nothing, for this reason.
    Ignored(&'static str),
}

pub(super) struct Message {
    /// The same in each delivery of it. It is taken only from what is signed.
    pub(super) id: Digest,
    pub(super) thread: ThreadId,
    /// The person who wrote it, in a conversation. A program's message has none.
    pub(super) author: Option<String>,
    pub(super) words: String,
    /// The issue that is the task, if a run starts.
    pub(super) issue: Option<Issue>,
}

/// A UUIDv5 that anyone can compute again from a thread's key.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct ThreadId(pub(super) String);

impl ThreadId {
    pub(super) fn of(module: &str, key: &str) -> Self {
        Self(in_module(module, key).to_string())
    }
}

/// What a program sends, as the whole body or as its `data`. Slack and GitHub send their own.
#[derive(Default, Deserialize, ToSchema)]
#[schema(as = WebhookTask)]
pub(super) struct Task {
    /// What to do, in words.
    task: Option<String>,
    /// Deliveries with the same key get the same `thread_id`.
    thread: Option<String>,
}

/// Reads the body of the Standard Webhooks message `id`.
pub(super) fn read(sender: &Sender, id: &str, body: &[u8]) -> Reply<Reading> {
    let Task { task, thread } = match json(body).as_ref().map(|it| it.get("data")) {
        Ok(Some(data @ Value::Object(keys))) if keys.contains_key("task") => {
            parse(data.to_string().as_bytes())?
        }
        _ => parse(body)?,
    };
    let words = match (task, &sender.settings.task) {
        (Some(task), _) => task,
        (None, Some(_)) => String::from_utf8_lossy(body).into_owned(),
        (None, None) => {
            return Err(Problem::unprocessable("the body has no `task`")
                .hint("send one, or give the webhook a `task` that takes any body"));
        }
    };
    let key = format!("webhook:{}:{}", sender.name, thread.as_deref().unwrap_or(id));
    let (id, thread) = (Digest::of(id), ThreadId::of("webhook", &key));
    Ok(Reading::Message(Box::new(Message { id, thread, author: None, words, issue: None })))
}

/// A field of a form that came as the body.
pub(super) fn field(body: &[u8], name: &str) -> Option<String> {
    let mut pairs = body.split(|byte| *byte == b'&');
    let value = pairs.find_map(|pair| pair.strip_prefix(name.as_bytes())?.strip_prefix(b"="))?;
    let spaced: Vec<u8> = value.iter().map(|it| if *it == b'+' { b' ' } else { *it }).collect();
    Some(percent_decode(&spaced).decode_utf8_lossy().into_owned())
}

impl Sender {
    /// Whether its `users` name this one, or `None` if it lists nobody.
    pub(super) fn lists(&self, user: &str) -> Option<bool> {
        let users = &self.settings.users;
        let is_them = |it: &String| it.trim().trim_start_matches('@').eq_ignore_ascii_case(user);
        (!users.is_empty()).then(|| users.iter().any(is_them))
    }
}
