//! JSON in which each value knows its file and line, for readers that report all faults at once.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use provost_core::error::did_you_mean;
use provost_core::{Error, Result};
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Number, Value};

use crate::Source;
use crate::source::MOST_FAULTS;

/// One value of a file.
#[derive(Debug, Clone)]
pub struct Json {
    path: Arc<Path>,
    line: usize,
    shape: Shape,
}

#[derive(Debug, Clone)]
enum Shape {
    Scalar(Value),
    List(Vec<Json>),
    Object(Vec<(String, Json)>),
}

/// The faults found so far.
#[derive(Debug, Default)]
pub struct Faults(Vec<Error>);

impl Json {
    /// Reads a whole file.
    pub fn read(source: &Source) -> Result<Self> {
        source.check_values()?;
        let source = source.evened();
        let text = source.text();
        if text.trim().is_empty() {
            return Err(source.locate(Error::input("the file is empty").hint("write JSON"), 1));
        }
        let reader = Reader {
            path: source.path().into(),
            text,
            breaks: text.match_indices('\n').map(|(offset, _)| offset).collect(),
        };
        // Read as a whole first, which bounds the depth and puts a fault at its line in the file.
        let read = serde_json::from_str::<Value>(text).and_then(|_| serde_json::from_str(text));
        read.and_then(|raw| reader.value(raw)).map_err(|cause| {
            let words = cause.to_string();
            let hint = match words.starts_with("trailing characters") {
                true => "a file holds one value: move this into it, or remove it",
                false => "mend the JSON at or just before this line",
            };
            source.syntax_error(&format!("invalid JSON: {words}"), Some(cause.line().max(1)), hint)
        })
    }

    /// The line on which it begins.
    pub fn line(&self) -> usize {
        self.line
    }

    /// Puts `error` at its line.
    pub fn fault(&self, error: Error) -> Error {
        error.at(&*self.path, Some(self.line))
    }

    /// The value of a key, in any letter case. A null counts as absent.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let (_, value) = self.entries().ok()?.iter().rfind(|(it, _)| is_key(it, key))?;
        (!matches!(value.shape, Shape::Scalar(Value::Null))).then_some(value)
    }

    /// The value of a key that must be there.
    pub fn need(&self, key: &str) -> Result<&Self> {
        self.entries()?;
        let missing = || Error::input(format!("missing key `{key}`")).hint("add it");
        self.get(key).ok_or_else(|| self.fault(missing()))
    }

    /// The keys and values of an object, in the file's order.
    pub fn entries(&self) -> Result<&[(String, Self)]> {
        match &self.shape {
            Shape::Object(entries) => Ok(entries),
            _ => Err(self.is_not("an object", "{ … }")),
        }
    }

    /// The items of a list.
    pub fn list(&self) -> Result<&[Self]> {
        match &self.shape {
            Shape::List(items) => Ok(items),
            _ => Err(self.is_not("a list", "[ … ]")),
        }
    }

    /// A string.
    pub fn text(&self) -> Result<&str> {
        match &self.shape {
            Shape::Scalar(Value::String(text)) => Ok(text),
            _ => Err(self.is_not("a string", "\"…\"")),
        }
    }

    /// A string that is not blank, or a number, as a name or a sentence without space around it.
    pub fn words(&self) -> Result<String> {
        match &self.shape {
            Shape::Scalar(Value::Number(number)) => Ok(number.to_string()),
            _ if self.text()?.trim().is_empty() => {
                Err(self.fault(Error::input("this value is blank").hint("fill it in")))
            }
            _ => Ok(self.text()?.trim().to_owned()),
        }
    }

    /// A number, which may stand in quotes.
    pub fn number(&self) -> Result<f64> {
        let number = match &self.shape {
            Shape::Scalar(Value::String(text)) => text.trim().parse::<Number>().ok(),
            Shape::Scalar(value) => value.as_number().cloned(),
            _ => None,
        };
        number.and_then(|it| it.as_f64()).ok_or_else(|| self.is_not("a number", "0.8"))
    }

    /// A whole number from 1, which may stand in quotes.
    pub fn count(&self) -> Result<u32> {
        let is_whole = |it: &f64| it.fract() == 0.0 && (1.0..=f64::from(u32::MAX)).contains(it);
        let whole = self.number().ok().filter(is_whole);
        whole.map(|it| it as u32).ok_or_else(|| self.is_not("a whole number from 1", "100"))
    }

    /// A truth value, which may stand in quotes.
    pub fn truth(&self) -> Result<bool> {
        let truth = match &self.shape {
            Shape::Scalar(Value::String(text)) => text.trim().to_lowercase().parse().ok(),
            Shape::Scalar(value) => value.as_bool(),
            _ => None,
        };
        truth.ok_or_else(|| self.is_not("true or false", "true"))
    }

    /// A fault for each key of an object that is none of `known`.
    pub fn strangers(&self, known: &[&str]) -> Vec<Error> {
        let entries = self.entries().unwrap_or_default().iter();
        let unknown = entries.filter(|(key, _)| !known.iter().any(|it| is_key(key, it)));
        let fault = |(key, value): &(String, Self)| {
            let hint = did_you_mean(key, known.iter().copied());
            value.fault(Error::input(format!("unknown key `{key}`")).hint(hint))
        };
        unknown.map(fault).collect()
    }

    /// The same without places.
    pub fn to_value(&self) -> Value {
        match &self.shape {
            Shape::Scalar(value) => value.clone(),
            Shape::List(items) => items.iter().map(Self::to_value).collect(),
            Shape::Object(entries) => {
                entries.iter().map(|(key, value)| (key.clone(), value.to_value())).collect()
            }
        }
    }

    fn is_not(&self, what: &str, example: &str) -> Error {
        self.fault(Error::input(format!("expected {what}")).hint(format!("write it as {example}")))
    }
}

pub(crate) fn is_key(written: &str, key: &str) -> bool {
    written.trim().eq_ignore_ascii_case(key)
}

impl Faults {
    /// The value, or else `None` with the fault noted.
    pub fn take<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|fault| self.extend([fault])).ok()
    }

    /// `read` if nothing was noted, and else the faults by line. Whatever is `None` noted one.
    pub fn or<T>(mut self, read: Option<T>) -> Result<T, Vec<Error>> {
        self.0.sort_by_key(|fault| fault.place.as_ref().and_then(|place| place.line));
        read.filter(|_| self.0.is_empty()).ok_or(self.0)
    }
}

impl Extend<Error> for Faults {
    fn extend<I: IntoIterator<Item = Error>>(&mut self, faults: I) {
        for fault in faults {
            if self.0.len() < MOST_FAULTS && !self.0.contains(&fault) {
                self.0.push(fault);
            }
        }
    }
}

struct Reader<'t> {
    path: Arc<Path>,
    text: &'t str,
    /// Where each line ends.
    breaks: Vec<usize>,
}

impl<'t> Reader<'t> {
    /// `raw` is a slice of the text, so its address gives its place.
    fn value(&self, raw: &'t RawValue) -> serde_json::Result<Json> {
        let written = raw.get();
        let offset = written.as_ptr().addr() - self.text.as_ptr().addr();
        let shape = match written.as_bytes().first() {
            Some(b'[') => {
                let items: Vec<&RawValue> = serde_json::from_str(written)?;
                Shape::List(items.into_iter().map(|it| self.value(it)).collect::<Result<_, _>>()?)
            }
            Some(b'{') => {
                let entries =
                    serde_json::Deserializer::from_str(written).deserialize_map(Entries)?;
                let entry = |(key, raw)| Ok((key, self.value(raw)?));
                Shape::Object(entries.into_iter().map(entry).collect::<serde_json::Result<_>>()?)
            }
            _ => Shape::Scalar(serde_json::from_str(written)?),
        };
        let line = 1 + self.breaks.partition_point(|end| *end < offset);
        Ok(Json { path: Arc::clone(&self.path), line, shape })
    }
}

/// An object's entries in their order, those with the same key included.
struct Entries;

impl<'t> Visitor<'t> for Entries {
    type Value = Vec<(String, &'t RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'t>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}
