//! Slack's deliveries: mentions of the app, direct messages to it, and slash commands.

use provost_core::id::Digest;
use serde::Deserialize;

use super::Sender;
use super::message::{Message, Reading, ThreadId, field};
use crate::extract::parse;
use crate::problem::Reply;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Envelope {
    r#type: String,
    challenge: String,
    team_id: String,
    event: serde_json::Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Said {
    user: String,
    /// The writer's workspace, in a channel that is shared with another.
    user_team: Option<String>,
    bot_id: Option<String>,
    subtype: Option<String>,
    channel: String,
    text: String,
    ts: String,
    thread_ts: Option<String>,
}

/// Whether a person waits to read the reply.
pub(super) fn is_command(body: &[u8]) -> bool {
    !body.trim_ascii_start().starts_with(b"{") && field(body, "command").is_some()
}

pub(super) fn read(sender: &Sender, body: &[u8]) -> Reply<Reading> {
    if is_command(body) {
        let [team, channel, user, text, ts] =
            ["team_id", "channel_id", "user_id", "text", "trigger_id"]
                .map(|name| field(body, name).unwrap_or_default());
        let ts = if ts.is_empty() { Digest::of(body).to_string() } else { ts };
        return Ok(reading(sender, &team, Said { user, channel, text, ts, ..Said::default() }));
    }
    if body.starts_with(b"payload=") || body.starts_with(b"ssl_check=") {
        return Ok(Reading::Ignored("it is neither an event nor a command"));
    }
    let Envelope { r#type, challenge, team_id, event } = parse(body)?;
    let is_for_the_app = event["type"] == "app_mention"
        || (event["type"] == "message" && event["channel_type"] == "im");
    Ok(match r#type.as_str() {
        "url_verification" => Reading::Challenge(challenge),
        "event_callback" if is_for_the_app => {
            reading(sender, &team_id, parse(event.to_string().as_bytes())?)
        }
        _ => Reading::Ignored("it is neither a mention nor a direct message"),
    })
}

fn reading(sender: &Sender, team: &str, said: Said) -> Reading {
    let Said { user, user_team, bot_id, subtype, channel, text, ts, thread_ts } = said;
    let is_new = subtype.is_none_or(|it| it == "file_share" || it == "thread_broadcast");
    if bot_id.is_some() || user.is_empty() || !is_new {
        return Reading::Ignored("it is no new message by a person");
    }
    if !sender.lists(&user).unwrap_or(user_team.is_none_or(|theirs| theirs == team)) {
        return Reading::Ignored("its writer may not use this webhook");
    }
    let words = plain(&text);
    if words.is_empty() {
        return Reading::Ignored("it does not say what to do");
    }
    let root = thread_ts.as_ref().unwrap_or(&ts);
    Reading::Message(Box::new(Message {
        // One message can come as several events, each with an id of its own.
        id: Digest::of(format!("{team}:{channel}:{ts}")),
        thread: ThreadId::of("slack", &format!("{team}:{channel}:{root}")),
        author: Some(user),
        words,
        issue: None,
    }))
}

/// What the writer typed, without the mention that it begins with.
fn plain(text: &str) -> String {
    let text = text.trim();
    let after_mention = text.strip_prefix("<@").and_then(|rest| rest.split_once('>'));
    let mut rest = after_mention.map_or(text, |(_, rest)| rest.trim_start_matches([':', ',']));
    let mut words = String::new();
    while let Some((before, after)) = rest.split_once('<')
        && let Some((link, after)) = after.split_once('>')
    {
        words += before;
        words += &match link.split_once('|') {
            // Slack makes a link of whatever looks like a host, such as `setup.py`.
            Some((url, label)) if url.contains("://") && !url.ends_with(label) => {
                format!("{label} ({url})")
            }
            Some((_, label)) => label.to_owned(),
            None => link.to_owned(),
        };
        rest = after;
    }
    (words + rest).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").trim().to_owned()
}

/// `text` as Slack must be given it, so that it mentions nobody and hides no link.
pub(super) fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

#[test]
fn markup_is_read_as_it_was_typed() {
    for (sent, typed) in [
        ("<@U1> fix <http://setup.py|setup.py>", "fix setup.py"),
        (" <@U1>: a &lt; b &amp;&amp; c &amp;gt;", "a < b && c &gt;"),
        (
            "see <https://a.test/1|this> and <https://a.test>",
            "see this (https://a.test/1) and https://a.test",
        ),
        ("ask <@U2> in <#C1|dev> <", "ask @U2 in dev <"),
        ("<@U1>", ""),
    ] {
        assert_eq!(plain(sent), typed);
    }
}
