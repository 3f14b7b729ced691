//! What a file is for, by its path, and how likely a query is to want such a file.

use super::query::Query;
use crate::language::{Language, is_vendored};
use crate::view::File;

/// What a file is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// The project's code, settings and templates.
    Source,
    Test,
    /// Documentation and examples.
    Prose,
    /// Change logs and release notes.
    History,
    Translation,
    /// The code of others, lock files and minified files.
    Vendored,
}

impl Role {
    pub(super) fn of(file: &File) -> Self {
        let path = file.path.to_ascii_lowercase();
        let (folders, name) = path.rsplit_once('/').unwrap_or(("", &path));
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
        let under = |any: &[&str]| folders.split('/').any(|folder| any.contains(&folder));
        let is_code = file.language.is_code();
        let is_history = |name| {
            matches!(name, "changelog" | "changes" | "history" | "news" | "releases" | "changelogs")
                || matches!(name, "release-notes" | "release_notes" | "releasenotes")
        };
        if is_vendored(&path)
            || matches!(extension, "lock" | "sum" | "map")
            || stem.ends_with(".min")
            || stem.ends_with("-lock")
        {
            Self::Vendored
        } else if matches!(extension, "po" | "pot" | "xlf" | "xliff" | "ftl" | "arb")
            || !is_code && under(&["locale", "locales", "translations", "i18n", "l10n"])
        {
            Self::Translation
        } else if file.is_test {
            Self::Test
        } else if !is_code && (is_history(stem) || folders.split('/').any(is_history)) {
            Self::History
        } else if file.language == Language::Markdown
            || matches!(extension, "rst" | "adoc" | "txt" | "tex") && stem != "cmakelists"
            || matches!(stem, "readme" | "license" | "authors" | "pkg-info")
            || matches!(folders.split('/').next(), Some("doc" | "docs" | "examples"))
        {
            Self::Prose
        } else {
            Self::Source
        }
    }

    /// The words by which a question asks for files of this role.
    fn cues(self) -> &'static str {
        match self {
            Self::Source => "",
            Self::Test => "test spec fixture",
            Self::Prose => "how why doc docs documentation readme guide tutorial example explain",
            Self::History => "changelog release changed deprecated",
            Self::Translation => "translation translated locale",
            Self::Vendored => "vendor lockfile",
        }
    }
}

/// The share of its score that a file keeps, for each role.
pub(super) struct Priors([f32; 6]);

impl Priors {
    pub(super) fn new(query: &Query) -> Self {
        use Role::{History, Prose, Source, Test, Translation, Vendored};
        Self([Source, Test, Prose, History, Translation, Vendored].map(|role| {
            let prior: f32 = match role {
                Source => 1.0,
                Test | Prose => 0.5,
                History | Translation | Vendored => 0.35,
            };
            // A report quotes the tests and the manual on its way to the code at fault. A question
            // means what it says.
            match query.is_question {
                true if query.speaks_of(role.cues()) => 1.25,
                true => prior.sqrt(),
                false => prior,
            }
        }))
    }

    pub(super) fn of(&self, role: Role) -> f32 {
        self.0[role as usize]
    }
}
