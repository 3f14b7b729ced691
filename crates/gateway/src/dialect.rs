//! The protocols that models speak. All that differs between them is behind [`Protocol`].

mod chat;
mod chat_stream;
mod gemini;
mod gemini_stream;
mod messages;
mod messages_stream;
mod messages_tools;
mod responses;
mod responses_stream;
mod stream_error;

use provost_core::budget::Usage;
use provost_core::id::ModelName;
use reqwest::StatusCode;
use serde_json::{Map, Value, json};

pub(crate) use self::chat::Chat;
pub(crate) use self::gemini::Gemini;
pub(crate) use self::messages::Messages;
pub(crate) use self::responses::Responses;
pub(crate) use self::stream_error::refusal;
use crate::providers::Provider;

/// The fields of a request.
pub(crate) type Fields = Map<String, Value>;

/// Under this many tokens an answer is too likely to be cut short to be worth its prompt.
const SHORTEST_ANSWER: u64 = 256;

/// A protocol in which the built-in agent calls models.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// Anthropic Messages.
    Messages,
    /// OpenAI Chat Completions.
    Chat,
    /// OpenAI Responses.
    Responses,
}

impl Dialect {
    /// The usual dialect of the provider of `model`, if that is a known one.
    pub fn of(model: &ModelName) -> Option<Self> {
        Provider::named(model.provider()).map(|provider| provider.dialect)
    }

    pub(crate) fn protocol(self) -> &'static dyn Protocol {
        match self {
            Self::Messages => &Messages,
            Self::Chat => &Chat,
            Self::Responses => &Responses::Create,
        }
    }
}

/// What the gateway has to know of a protocol to meter it. The rest passes through unread.
pub(crate) trait Protocol: Sync {
    /// The provider that serves a client who speaks it.
    fn provider(&self) -> &'static str;

    /// Its route, after the version.
    fn path(&self) -> &'static str;

    /// The path at which a request is answered, or has its tokens counted. What the path says is
    /// taken out of the request.
    fn address(&self, _request: &mut Fields, _counting: bool) -> String {
        self.path().to_owned()
    }

    /// The protocol in which its provider counts tokens, if it cannot do so in this one.
    fn counter(&self) -> Option<&'static dyn Protocol> {
        None
    }

    /// Rewrites a request in the one spelling that the other methods read.
    fn normalize(&self, _request: &mut Fields) {}

    /// The headers that it requires, with the values to send where the client gives none.
    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// The field of a request that holds the conversation.
    fn history(&self) -> &'static str {
        "messages"
    }

    /// An entry for the conversation, in the user's name.
    fn user_message(&self, text: &str) -> Value {
        json!({"role": "user", "content": text})
    }

    /// Whether an entry of the conversation is one that the model is to answer.
    fn is_input(&self, entry: &Value) -> bool {
        entry["role"] == "user" || entry["role"] == "tool"
    }

    /// What the request asks for that token prices and an output limit do not bound.
    fn unbounded(&self, request: &Fields) -> Option<String>;

    /// Whether the prompt begins with a conversation that only the provider has.
    fn continues_stored(&self, _request: &Fields) -> bool {
        false
    }

    /// The most tokens that the provider adds to the prompt on its own.
    fn overhead(&self, request: &Fields) -> u64;

    /// The most tokens that the messages bring in by naming something, which no earlier count covers.
    fn loaded(&self, _request: &Fields) -> u64 {
        0
    }

    /// What a part of a message is, if its bytes say nothing about its tokens.
    fn attachment(&self, model: &ModelName, part: &Value) -> Option<Attachment>;

    /// Whether the provider may bill a cache write that the request does not ask for.
    fn caches_unasked(&self) -> bool;

    /// Whether a request can carry an output limit at all.
    fn takes_limit(&self) -> bool {
        true
    }

    /// The output limit that the request carries.
    fn output_limit(&self, request: &Fields) -> Option<u64>;

    /// The lowest output limit at which the request is valid and worth sending.
    fn least_output(&self, _request: &Fields) -> u64 {
        SHORTEST_ANSWER
    }

    /// Puts an output limit in the request, for the provider's own service if `official`.
    fn limit_output(&self, request: &mut Fields, limit: u64, official: bool);

    /// Makes sure that a streamed reply will state its usage.
    fn ask_for_usage(&self, _request: &mut Fields) {}

    /// A reader for the streamed reply to `request`, as the client wrote it.
    fn assembler(&self, request: &Fields) -> Box<dyn Assembler>;

    /// The stream that a plain reply to `request` would have been.
    fn as_stream(&self, request: &Fields, reply: &Value) -> String;

    /// Whether a body is a plain reply.
    fn is_reply(&self, body: &Value) -> bool;

    /// The usage that a plain reply states.
    fn usage(&self, reply: &Value) -> Option<Usage>;

    /// How many percent above the list prices a plain reply says that it is billed. An account's
    /// settings can bring that about with no sign in the request.
    fn premium(&self, reply: &Value) -> u64;

    /// The body of an error reply.
    fn error(&self, status: StatusCode, message: &str) -> Value;
}

/// A part of a message that is not text.
pub(crate) enum Attachment {
    /// It is scaled down to at most this many tokens.
    Image(u64),
    /// A few bytes of it may fill the context window.
    Document,
    /// It is billed at prices that the table does not have.
    Recording,
}

/// Builds the plain form of a reply from the events of its stream.
pub(crate) trait Assembler: Send {
    /// Takes the data of the next event, or says what is wrong with it.
    fn take(&mut self, data: &str) -> Result<Event, String>;

    /// Whether the model may have done work that is billed.
    fn has_begun(&self) -> bool {
        true
    }

    /// Whether the error that it took last is followed by an event that clients wait for.
    fn outlasts_error(&self) -> bool {
        false
    }

    /// The reply, if all of it has come.
    fn finish(self: Box<Self>) -> Option<Value>;
}

/// What an event is to the client.
pub(crate) enum Event {
    /// A piece of the reply.
    Content,
    /// It tells that the reply is over.
    Closing,
    /// It ends the stream.
    Last,
    /// Only the gateway asked for it.
    Hidden,
}

/// Parses the data of an event. An error in place of content is a failure.
fn parse_event(data: &str) -> Result<Fields, String> {
    if provost_core::json::is_crowded(data.as_bytes()) {
        return Err(format!("an event {}", provost_core::json::CROWDED));
    }
    let event: Fields = serde_json::from_str(data).map_err(|_| "an event is no JSON object")?;
    match event.get("error") {
        None | Some(Value::Null) => Ok(event),
        Some(error) => Err(error["message"].as_str().map_or(error.to_string(), str::to_owned)),
    }
}

/// A server-sent event that is named after its type.
pub(crate) fn named_event(event: &Value) -> String {
    format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default())
}

fn take_object(fields: &mut Fields, name: &str) -> Fields {
    match fields.shift_remove(name) {
        Some(Value::Object(object)) => object,
        _ => Fields::new(),
    }
}

/// A field of a request, where a missing one reads as null.
fn field<'a>(request: &'a Fields, name: &str) -> &'a Value {
    request.get(name).unwrap_or(&Value::Null)
}

/// The items of an array, where anything else has none.
pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The first of the `options` that the request sets to anything but its harmless values.
fn costly_option(request: &Fields, options: &[(&str, &[&str])]) -> Option<String> {
    options.iter().find_map(|(name, harmless)| {
        let value = field(request, name);
        let unset = value.is_null() || value.as_array().is_some_and(Vec::is_empty);
        let harmless = harmless.contains(&value.to_string().trim_matches('"'));
        (!unset && !harmless).then(|| format!("`{name}`"))
    })
}
