//! What a view lacks, and why.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Why a file is left out, or only partly indexed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Flaw {
    /// It is larger than [`MOST_BYTES`](crate::tree::MOST_BYTES).
    Huge,
    /// It is not text.
    Binary,
    /// A program wrote it.
    Generated,
    /// Its lines are too long for a person to have written.
    Minified,
    /// It is a symbolic link, or in a commit a submodule.
    Link,
    /// It is a pipe, a socket or a device.
    Special,
    /// Its name is not UTF-8, or has a control character.
    OddName,
    /// It could not be opened or read.
    Unreadable,
    /// Its encoding had to be guessed.
    NotUtf8,
    /// The parser had to skip some of it.
    Unparsable,
}

/// The paths that are not wholly indexed, by reason.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Census {
    /// Those that are not in the view.
    pub skipped: BTreeMap<Flaw, Vec<String>>,
    /// Those that are, with what could be made of them.
    pub partial: BTreeMap<Flaw, Vec<String>>,
}

impl Flaw {
    /// The reason in a word or two.
    pub fn label(self) -> &'static str {
        match self {
            Self::Huge => "over 2 MiB",
            Self::Binary => "binary",
            Self::Generated => "generated",
            Self::Minified => "minified",
            Self::Link => "linked",
            Self::Special => "special",
            Self::OddName => "oddly named",
            Self::Unreadable => "unreadable",
            Self::NotUtf8 => "not UTF-8",
            Self::Unparsable => "with syntax errors",
        }
    }
}
