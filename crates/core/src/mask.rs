//! Finds secrets in text and puts `[REDACTED:NAME]` in their place.

mod clean;
mod event;
mod formats;
mod json;
mod learned;
mod needles;
mod pieces;
mod spelling;
mod variables;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use self::clean::Clean;
use self::formats::{FORMATS, Format};
pub use self::json::Masked;
use self::learned::Learned;
pub use self::learned::PROVIDER_KEY;
use self::needles::Needles;
use self::spelling::Unescaped;
pub use self::variables::{is_secret_variable, references, secrets_among};
use crate::Error;
use crate::id::Digest;

/// How every mask begins.
pub const MASK_PREFIX: &str = "[REDACTED:";

/// Shorter values turn up in ordinary text too often to be masked.
const SHORTEST_SECRET: usize = 8;

/// What a needle of the search stands for.
#[derive(Clone, Copy)]
enum Sign {
    /// One spelling of the known secret at this index.
    Known(usize),
    /// The beginning of a key.
    Key(&'static Format),
    /// The same in base64, this many bytes into a group of three.
    EncodedKey(&'static Format, usize),
    /// The place where a long output was clipped.
    Gap,
}

/// The secrets of one run: known values, and anything in a known key format.
#[derive(Clone)]
pub struct Masker {
    known: Vec<(String, String)>,
    /// What is looked for in a text as it stands.
    literal: Needles<Sign>,
    /// What is looked for once its escapes and line breaks are undone.
    unescaped: Needles<Sign>,
    learned: Learned,
    clean: Clean,
    /// The names whose masks are put back, if not all.
    restorable: Option<BTreeSet<String>>,
}

/// A secret in a text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Found<'a> {
    /// The name in its mask.
    pub name: &'a str,
    /// Its bytes.
    pub range: Range<usize>,
}

/// A body for the ledger. Only a [`Masker`] makes one, so none holds a secret. The exception is
/// [`Blob::packed`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Blob {
    digest: Digest,
    bytes: Arc<[u8]>,
}

impl Masker {
    /// A masker for these `(name, value)` pairs. Values under eight bytes are left out.
    pub fn new(secrets: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut known = Vec::from_iter(secrets);
        // A value that is part of its own mask would be found there again.
        known.retain(|(name, value)| {
            value.len() >= SHORTEST_SECRET && !mask_of(name).contains(value.as_str())
        });
        let mut literal = Vec::new();
        let mut unescaped = vec![(pieces::GAP_OPENS.into(), Sign::Gap)];
        for (index, (_, value)) in known.iter().enumerate() {
            literal.push((value.clone().into_bytes(), Sign::Known(index)));
            unescaped.extend(spelling::of(value).map(|text| (text, Sign::Known(index))));
        }
        for format in &FORMATS {
            for start in format.starts {
                literal.push((start.as_bytes().to_vec(), Sign::Key(format)));
                let encoded = spelling::in_base64(start.as_bytes());
                unescaped.extend(encoded.map(|(at, text)| (text, Sign::EncodedKey(format, at))));
            }
        }
        let (literal, unescaped) = (Needles::new(literal), Needles::new(unescaped));
        let (learned, clean) = (Learned::default(), Clean::default());
        Self { known, literal, unescaped, learned, clean, restorable: None }
    }

    /// Every secret in `text`, in order. Secrets that overlap count as one.
    pub fn find(&self, text: &[u8]) -> Vec<Found<'_>> {
        let view = Unescaped::of(text);
        let spelled = self.search(&self.unescaped, view.bytes()).into_iter();
        let mut found = self.search(&self.literal, text);
        found.extend(spelled.map(|found| Found { range: view.origin(found.range), ..found }));
        found.extend(self.learned.find(text));
        found.sort_by_key(|found| found.range.start);
        found.dedup_by(|later, first| {
            let overlaps = later.range.start < first.range.end;
            if overlaps {
                first.range.end = first.range.end.max(later.range.end);
            }
            overlaps
        });
        found
    }

    fn search(&self, needles: &Needles<Sign>, text: &[u8]) -> Vec<Found<'_>> {
        let mut found = Vec::new();
        needles.find(text, |hit, sign| match *sign {
            Sign::Known(index) => found.push(Found { name: &self.known[index].0, range: hit }),
            Sign::Key(format) => found.extend(format.at(text, hit.start)),
            Sign::EncodedKey(format, at) => found.extend(format.encoded_at(text, hit.start, at)),
            Sign::Gap => found.extend(self.around_gap(text, hit)),
        });
        // Of two at one place, a known value gives the name, and the longer one before the shorter.
        let is_known = |found: &Found<'_>| self.known.iter().any(|(name, _)| name == found.name);
        found.sort_by_key(|it| (it.range.start, !is_known(it), usize::MAX - it.range.end));
        found
    }

    /// `text` with its secrets masked.
    pub fn mask_bytes<'t>(&self, text: &'t [u8]) -> Cow<'t, [u8]> {
        match self.find(text).as_slice() {
            [] => Cow::Borrowed(text),
            found => Cow::Owned(replace(text, found)),
        }
    }

    /// `text` with its secrets masked.
    pub fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        match self.mask_bytes(text.as_bytes()) {
            Cow::Borrowed(_) => Cow::Borrowed(text),
            Cow::Owned(masked) => Cow::Owned(String::from_utf8_lossy(&masked).into_owned()),
        }
    }

    /// `error` with its secrets masked: a parser or a program may quote what it was given.
    pub fn mask_error(&self, error: Error) -> Error {
        let mask = |text: String| self.mask(&text).into_owned();
        Error { message: mask(error.message), hint: error.hint.map(mask), ..error }
    }

    /// The names whose masks stand in `text`.
    pub fn masks_in(&self, text: &str) -> BTreeSet<&str> {
        if !text.contains(MASK_PREFIX) {
            return BTreeSet::new();
        }
        let known = self.known.iter().map(|(name, _)| name.as_str());
        let names = known.chain(FORMATS.iter().map(|format| format.name)).chain([PROVIDER_KEY]);
        names.filter(|name| text.contains(&mask_of(name))).collect()
    }

    /// The same, but it [restores](Self::restore) only the secrets that stand in `words`, masked or
    /// not. Anyone can write a mask, and must not get its secret for that.
    #[must_use]
    pub fn restoring_only(self, words: &str) -> Self {
        let names = self.masks_in(&self.mask(words)).into_iter().map(str::to_owned).collect();
        Self { restorable: Some(names), ..self }
    }

    /// Puts known values back in place of their masks, for text that never leaves the machine.
    pub fn restore(&self, text: &str) -> String {
        let may = |name| self.restorable.as_ref().is_none_or(|names| names.contains(name));
        (self.known.iter().filter(|(name, _)| may(name)))
            .fold(text.to_owned(), |text, (name, value)| text.replace(&mask_of(name), value))
    }

    /// Masks `bytes` for the ledger.
    pub fn blob(&self, bytes: impl AsRef<[u8]>) -> Blob {
        Blob::new(&self.mask_bytes(bytes.as_ref()))
    }
}

impl Blob {
    fn new(bytes: &[u8]) -> Self {
        Self { digest: Digest::of(bytes), bytes: bytes.into() }
    }

    /// Code that is packed for a fleet. A mask would break it, so whoever packs it answers for
    /// what is inside.
    pub fn packed(bytes: Vec<u8>) -> Self {
        Self::new(&bytes)
    }

    /// Its name: the hash of its bytes.
    pub fn digest(&self) -> &Digest {
        &self.digest
    }

    /// Its bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The same, to keep without a copy.
    pub fn shared(&self) -> Arc<[u8]> {
        Arc::clone(&self.bytes)
    }
}

/// The mask of the secret `name`.
pub fn mask_of(name: &str) -> String {
    format!("{MASK_PREFIX}{name}]")
}

fn replace(text: &[u8], found: &[Found<'_>]) -> Vec<u8> {
    let mut masked = Vec::with_capacity(text.len());
    let mut from = 0;
    for Found { name, range } in found {
        masked.extend_from_slice(&text[from..range.start]);
        masked.extend_from_slice(mask_of(name).as_bytes());
        from = range.end;
    }
    masked.extend_from_slice(&text[from..]);
    masked
}
