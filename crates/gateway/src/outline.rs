//! Reads a prompt for what decides its cost: how large it is, and which parts were seen before.

use std::hash::{BuildHasher, DefaultHasher, Hasher, RandomState};
use std::io;
use std::sync::LazyLock;

use provost_core::id::ModelName;
use serde_json::Value;

use crate::dialect::{Attachment, Fields, Protocol};

/// Fields that change from call to call, and put nothing in the prompt.
const NOT_PROMPT: &[&str] = &[
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "stream",
    "stream_options",
    "metadata",
    "client_metadata",
    "prompt_cache_key",
    "temperature",
];

/// What a provider may wrap around each message and each part of one.
const FRAME_TOKENS: u64 = 8;

/// A shorter text is not worth a count of its own.
const SHORTEST_PROSE: usize = 256;

/// Secret, so that no agent can make a large prompt pass for a small one that was counted.
static HASH_KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);

/// The dearest way in which a request asks for its prompt to be cached.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Caching {
    #[default]
    None,
    FiveMinutes,
    OneHour,
}

/// A prompt from its start up to the end of one of its messages.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Prefix {
    /// Equal for prefixes that differ at most in their cache markers.
    pub(crate) hash: u64,
    /// The most tokens that it can have without its documents: no token is under a byte.
    pub(crate) tokens: u64,
    pub(crate) documents: u64,
    /// How many of its bytes are in long plain texts.
    pub(crate) prose: usize,
}

pub(crate) struct Outline {
    /// The prompt with no message, with one, with two, and so on.
    pub(crate) prefixes: Vec<Prefix>,
    pub(crate) whole: Prefix,
    pub(crate) caching: Caching,
    pub(crate) has_recording: bool,
    /// What is behind an address can change, so no earlier count covers it.
    pub(crate) remote: Remote,
}

/// The attachments that the provider fetches.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Remote {
    pub(crate) image_tokens: u64,
    pub(crate) has_document: bool,
}

impl Outline {
    /// Outlines a whole request.
    pub(crate) fn of(protocol: &dyn Protocol, model: &ModelName, request: &Fields) -> Self {
        Reader::new(protocol, model).request(request)
    }

    /// The long plain texts of a request, joined. [`Prefix::prose`] is a position in them.
    pub(crate) fn prose(protocol: &dyn Protocol, model: &ModelName, request: &Fields) -> String {
        let mut reader = Reader { kept: Some(String::new()), ..Reader::new(protocol, model) };
        reader.request(request);
        reader.kept.unwrap_or_default()
    }

    /// Outlines messages alone.
    pub(crate) fn of_history(protocol: &dyn Protocol, model: &ModelName, list: &[Value]) -> Self {
        Reader::new(protocol, model).conversation(list)
    }
}

struct Reader<'a> {
    protocol: &'a dyn Protocol,
    model: &'a ModelName,
    hasher: DefaultHasher,
    tokens: u64,
    documents: u64,
    caching: Caching,
    has_recording: bool,
    remote: Remote,
    prose: usize,
    /// The prose itself, where it is wanted.
    kept: Option<String>,
}

impl<'a> Reader<'a> {
    fn new(protocol: &'a dyn Protocol, model: &'a ModelName) -> Self {
        Self {
            protocol,
            model,
            hasher: HASH_KEY.build_hasher(),
            tokens: 0,
            documents: 0,
            caching: Caching::None,
            has_recording: false,
            remote: Remote::default(),
            prose: 0,
            kept: None,
        }
    }

    fn request(&mut self, request: &Fields) -> Outline {
        let protocol = self.protocol;
        self.hasher.write(protocol.history().as_bytes());
        self.hasher.write(self.model.as_str().as_bytes());
        self.documents += u64::from(protocol.continues_stored(request));
        for (name, value) in request {
            match name.as_str() {
                name if name == protocol.history() || NOT_PROMPT.contains(&name) => {}
                "cache_control" | "prompt_cache_options" => self.marker(value),
                "system" | "systemInstruction" | "tools" => self.parts(name, value),
                name => self.field(name, value),
            }
        }
        let history = request.get(protocol.history()).and_then(Value::as_array);
        self.conversation(history.map_or(&[], Vec::as_slice))
    }

    fn conversation(&mut self, messages: &[Value]) -> Outline {
        let mut prefixes = vec![self.prefix()];
        for message in messages {
            self.part(message);
            prefixes.push(self.prefix());
        }
        let Self { caching, has_recording, remote, .. } = *self;
        Outline { prefixes, whole: self.prefix(), caching, has_recording, remote }
    }

    fn prefix(&self) -> Prefix {
        let Self { tokens, documents, prose, .. } = *self;
        Prefix { hash: self.hasher.finish(), tokens, documents, prose }
    }

    /// The hash has each text's place too: a provider may ignore in one what it bills in another.
    fn parts(&mut self, name: &str, content: &Value) {
        self.hasher.write(name.as_bytes());
        self.hasher.write(b"[");
        match content {
            Value::Array(parts) => parts.iter().for_each(|part| self.part(part)),
            // Clients turn a string into a text part and back, as their cache marker moves on.
            Value::String(_) => {
                self.hasher.write(b"{");
                self.field("text", content);
                self.end_part();
            }
            other => self.part(other),
        }
        self.hasher.write(b"]");
    }

    /// Reads a message, a part of one, or a tool.
    fn part(&mut self, part: &Value) {
        let Some(fields) = part.as_object() else { return self.field("", part) };
        let before = self.prefix();
        self.hasher.write(b"{");
        for (name, value) in fields {
            match name.as_str() {
                "type" if value == "text" => {}
                "cache_control" | "prompt_cache_breakpoint" => self.marker(value),
                "content" | "parts" | "output" | "source" | "functionResponse" => {
                    self.parts(name, value);
                }
                name => self.field(name, value),
            }
        }
        match self.protocol.attachment(self.model, part) {
            Some(Attachment::Image(tokens)) => {
                // A message or a text that calls itself an image may be billed as what it is.
                if part["role"].is_null() && part["text"].is_null() {
                    self.forget_since(before);
                }
                self.tokens += tokens;
                self.remote.image_tokens += if is_remote(part) { tokens } else { 0 };
            }
            Some(Attachment::Document) => {
                self.forget_since(before);
                self.documents += 1;
                self.remote.has_document |= is_remote(part);
            }
            Some(Attachment::Recording) => self.has_recording = true,
            None => {}
        }
        self.end_part();
    }

    fn end_part(&mut self) {
        self.hasher.write(b"}");
        self.tokens += FRAME_TOKENS;
    }

    fn forget_since(&mut self, before: Prefix) {
        (self.tokens, self.prose) = (before.tokens, before.prose);
        if let Some(kept) = &mut self.kept {
            kept.truncate(before.prose);
        }
    }

    fn marker(&mut self, marker: &Value) {
        // OpenAI's two spans are priced as Anthropic's are.
        self.caching = self.caching.max(match marker["ttl"].as_str() {
            _ if marker.is_null() => Caching::None,
            None | Some("5m" | "30m") => Caching::FiveMinutes,
            _ => Caching::OneHour,
        });
    }

    fn field(&mut self, name: &str, value: &Value) {
        self.hasher.write(name.as_bytes());
        self.tokens += name.len() as u64;
        let ("text" | "instructions", Some(text)) = (name, value.as_str()) else {
            return serde_json::to_writer(self, value).expect("writing to a reader cannot fail");
        };
        // A model reads a text as it is, so the bulk of a prompt need not be escaped again.
        self.hasher.write_u8(0);
        self.hasher.write_usize(text.len());
        self.hasher.write(text.as_bytes());
        self.tokens += text.len() as u64 + 2;
        if text.len() >= SHORTEST_PROSE {
            self.prose += text.len() + 1;
            self.kept.iter_mut().for_each(|kept| kept.extend([text, "\n"]));
        }
    }
}

/// Whether an attachment is given by a web address, in any protocol's spelling.
fn is_remote(part: &Value) -> bool {
    let places = ["/source/url", "/image_url", "/image_url/url", "/file_url", "/fileData/fileUri"];
    let mut addresses = places.into_iter().filter_map(|place| part.pointer(place)?.as_str());
    addresses.any(|address| !address.starts_with("data:"))
}

impl io::Write for Reader<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.hasher.write(bytes);
        self.tokens += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
