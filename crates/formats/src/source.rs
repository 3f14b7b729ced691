//! A user's file as text, however their editor saved it, and errors that point into it.

mod faults;
mod mend;
mod spacing;

use std::path::{Path, PathBuf};

use provost_core::error::did_you_mean;
use provost_core::{Error, Result, json};
use serde::de::DeserializeOwned;

pub(crate) use self::faults::MOST_FAULTS;
use self::mend::{lower, offset_of, quoted_at, unquote};

/// The size of the largest TOML or YAML file. Those parsers take a hundred times as much memory.
const MOST_BYTES_OF_SETTINGS: usize = 2 << 20;
/// How many bytes may be parsed in all, where a file is read again after each mended value or fault.
const MOST_REREAD: usize = 4 << 20;

const RIGHT_FILE: &str = "check that it is the right file";
const TOO_MUCH_YAML: &str = "with its aliases written out, the file is too large or too deep";
const LESS_YAML: &str = "keep to 250,000 values and 64 levels, and use no aliases of aliases";

/// The text of one file, with no byte order mark and with plain line feeds.
#[derive(Debug, Clone)]
pub struct Source {
    path: PathBuf,
    text: String,
}

impl Source {
    /// The size of the largest file that is read.
    pub const MOST_BYTES: usize = 16 << 20;

    /// Decodes UTF-8, UTF-16 with a byte order mark, or else Windows-1252.
    pub fn new(path: impl Into<PathBuf>, bytes: &[u8]) -> Result<Self> {
        let path = path.into();
        if bytes.len() > Self::MOST_BYTES {
            return Err(Error::input("the file is larger than 16 MiB")
                .at(path, None)
                .hint(RIGHT_FILE));
        }
        let guess = if str::from_utf8(bytes).is_ok() {
            encoding_rs::UTF_8
        } else {
            encoding_rs::WINDOWS_1252
        };
        let (text, ..) = guess.decode(bytes);
        Ok(Self { path, text: text.replace("\r\n", "\n").replace('\r', "\n") })
    }

    /// The file's path, as messages show it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The same, with plain spaces for odd ones outside quotes. Its lines stay where they were.
    pub(crate) fn evened(&self) -> Self {
        Self { path: self.path.clone(), text: spacing::evened(&self.text) }
    }

    /// The line of a byte offset.
    pub(crate) fn line_at(&self, offset: usize) -> usize {
        1 + self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
    }

    /// The line on which a value begins that [`toml`](Self::toml) has read.
    pub(crate) fn line_of<T>(&self, value: &toml::Spanned<T>) -> usize {
        self.evened().line_at(value.span().start)
    }

    /// Puts `error` at a line of this file.
    pub(crate) fn locate(&self, error: Error, line: impl Into<Option<usize>>) -> Error {
        error.at(&self.path, line.into())
    }

    /// Rewords what a parser says, so that a misspelt key or value gets a suggestion.
    pub(crate) fn syntax_error(
        &self,
        message: &str,
        line: Option<usize>,
        fallback_hint: &str,
    ) -> Error {
        let message = message.split(" at line ").next().unwrap_or(message).trim();
        let error =
            match message.split_once(", expected ").filter(|_| message.starts_with("unknown ")) {
                Some((unknown, expected)) => {
                    let names = expected
                        .trim_start_matches("one of ")
                        .split(", ")
                        .flat_map(|names| names.split(" or "));
                    let hint = did_you_mean(
                        unknown.split('`').nth(1).unwrap_or_default(),
                        names.map(|name| name.trim_matches('`')),
                    );
                    Error::input(
                        unknown
                            .replace("unknown field", "unknown key")
                            .replace("unknown variant", "unknown value"),
                    )
                    .hint(hint)
                }
                None => Error::input(message.replace("missing field", "missing key"))
                    .hint(fallback_hint),
            };
        self.locate(error, line)
    }

    /// Refuses JSON that would take too much memory.
    pub(crate) fn check_values(&self) -> Result<()> {
        if json::is_crowded(self.text.as_bytes()) {
            let error = Error::input(format!("the file {}", json::CROWDED));
            return Err(self.locate(error.hint(RIGHT_FILE), None));
        }
        Ok(())
    }

    /// How often the text may be read again as TOML or YAML, if it may be read at all.
    fn rereads(&self) -> Result<usize> {
        if self.text.len() > MOST_BYTES_OF_SETTINGS {
            let error = Error::input("the file is larger than 2 MiB, the limit for TOML and YAML");
            return Err(self.locate(error.hint(RIGHT_FILE), None));
        }
        Ok(MOST_REREAD / self.text.len().max(1))
    }

    /// Reads the text as TOML. A number or a truth value may stand in quotes, and a keyword
    /// in capitals.
    pub(crate) fn toml<T: DeserializeOwned>(&self, hint: &str) -> Result<T> {
        let (mut rereads, mut even) = (0..self.rereads()?, self.evened());
        loop {
            let error = match toml::from_str(&even.text) {
                Ok(read) => return Ok(read),
                Err(error) => error,
            };
            let is_mended = rereads.next().and(error.span()).is_some_and(|span| {
                match error.message().starts_with("invalid type: string") {
                    true => unquote(&mut even.text, span),
                    false => lower(&mut even.text, span.start, error.message()),
                }
            });
            if !is_mended {
                let line = error.span().map(|span| even.line_at(span.start));
                return Err(self.syntax_error(error.message(), line, hint));
            }
        }
    }

    /// Reads the text as YAML, of which JSON is a part. The same is allowed here.
    pub(crate) fn yaml<T: DeserializeOwned>(&self, hint: &str) -> Result<T> {
        if self.text.trim().is_empty() {
            return Err(self.locate(Error::input("the file is empty").hint(hint), None));
        }
        let (mut rereads, mut text) = (0..self.rereads()?, yaml_text(&self.text));
        loop {
            let error = match serde_saphyr::from_str(&text) {
                Ok(read) => return Ok(read),
                Err(error) => error,
            };
            let message = error.without_snippet().to_string();
            let at = error.location().map(|at| (at.line() as usize, at.column() as usize));
            if message.starts_with("budget breached") {
                let error = Error::input(TOO_MUCH_YAML).hint(LESS_YAML);
                return Err(self.locate(error, at.map(|(line, _)| line)));
            }
            let wanted = wanted_scalar(&message);
            let start = at.and_then(|(line, column)| offset_of(&text, line, column));
            let is_mended = rereads.next().and(start).is_some_and(|start| match wanted {
                Some(_) => quoted_at(&text, start).is_some_and(|span| unquote(&mut text, span)),
                None => lower(&mut text, start, &message),
            });
            if !is_mended {
                let message = wanted.map_or(message, |it| format!("invalid value, expected {it}"));
                return Err(self.syntax_error(&message, at.map(|(line, _)| line), hint));
            }
        }
    }
}

/// `text` as the YAML parser is given it, with its lines where they were.
pub(crate) fn yaml_text(text: &str) -> String {
    spacing::untabbed(spacing::evened(text))
}

/// What the YAML parser means by a message such as "invalid u32".
fn wanted_scalar(message: &str) -> Option<&'static str> {
    if message.starts_with("cannot deserialize null into string") {
        return Some("a text, and there is none");
    }
    match message.strip_prefix("invalid ")?.split(' ').next()? {
        "u8" | "u16" | "u32" | "u64" | "i32" | "i64" => Some("a whole number"),
        "floating" | "f64" => Some("a number"),
        "boolean" | "bool" => Some("true or false"),
        _ => None,
    }
}

/// The line of a YAML value.
pub(crate) fn line_of<T>(value: &serde_saphyr::Spanned<T>) -> usize {
    value.referenced.line() as usize
}
