//! Sets of paths, written as globs: what a task or a lane may touch.

use std::fmt;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Deserializer, Serialize};

use crate::texts::OneOrMore;
use crate::{Error, Result};

/// Globs from the repository's root. One that matches a folder covers all below it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Globs")]
pub struct Scope(Vec<String>);

/// Globs as people write them: a list, or one alone.
#[derive(Debug)]
pub struct Globs(Vec<String>);

impl<'de> Deserialize<'de> for Globs {
    fn deserialize<D: Deserializer<'de>>(written: D) -> Result<Self, D::Error> {
        written.deserialize_any(OneOrMore("glob")).map(Self)
    }
}

impl TryFrom<Globs> for Scope {
    type Error = Error;

    fn try_from(globs: Globs) -> Result<Self> {
        globs.0.try_into()
    }
}

impl TryFrom<Vec<String>> for Scope {
    type Error = Error;

    fn try_from(globs: Vec<String>) -> Result<Self> {
        globs.iter().map(|glob| tidy(glob)).collect::<Result<_>>().map(Self)
    }
}

impl Scope {
    /// Whether no glob was given.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The globs.
    pub fn globs(&self) -> &[String] {
        &self.0
    }

    /// Splits `paths` into those inside and those outside.
    pub fn partition<'p>(
        &self,
        paths: impl IntoIterator<Item = &'p str>,
    ) -> (Vec<&'p str>, Vec<&'p str>) {
        let set = self.compile();
        paths.into_iter().partition(|path| set.is_match(path))
    }

    /// Whether some path could lie in both. In doubt it says yes, which only costs waiting.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.0.iter().any(|ours| other.0.iter().any(|theirs| globs_meet(ours, theirs)))
    }

    /// The same, unless it is unbounded, with exactly these files besides.
    pub fn with_files(mut self, paths: &[String]) -> Result<Self> {
        for path in paths {
            let glob = tidy(&globset::escape(path))?;
            if !self.is_empty() && !self.compile().is_match(path) {
                self.0.push(glob);
            }
        }
        Ok(self)
    }

    /// Whether it is bounded, and all its paths lie in `bound`. In doubt it says no.
    pub fn is_within(&self, bound: &Self) -> bool {
        let set = bound.compile();
        let is_inside = |glob: &String| {
            let folder = Self::literal_start(glob).rsplit_once('/').map(|(folder, _)| folder);
            bound.0.contains(glob)
                || (!glob.contains(WILD) && set.is_match(glob))
                || (glob.contains(WILD) && folder.is_some_and(|it| bound.covers_folder(it)))
        };
        !self.is_empty() && self.0.iter().all(is_inside)
    }

    fn covers_folder(&self, folder: &str) -> bool {
        let is_above = |glob: &str| std::path::Path::new(folder).starts_with(glob);
        self.0.iter().any(|glob| glob == "**" || is_above(glob.trim_end_matches("/**")))
    }

    /// What all paths that match `glob` begin with.
    pub(crate) fn literal_start(glob: &str) -> &str {
        glob.split(WILD).next().unwrap_or_default()
    }

    pub(crate) fn compile(&self) -> GlobSet {
        let mut set = GlobSetBuilder::new();
        let below = self.0.iter().map(|glob| format!("{glob}/**"));
        for glob in self.0.iter().cloned().chain(below).filter_map(|glob| parse(&glob).ok()) {
            set.add(glob);
        }
        set.build().unwrap_or_default()
    }
}

fn parse(glob: &str) -> Result<globset::Glob, globset::Error> {
    GlobBuilder::new(glob).literal_separator(true).build()
}

/// Checks a glob and drops the `./` and `/` that people put around one.
fn tidy(written: &str) -> Result<String> {
    let glob = match written.trim().trim_start_matches("./").trim_end_matches('/') {
        "" | "." => "**",
        glob => glob,
    };
    let invalid = |why: &dyn fmt::Display| {
        Error::input(format!("`{written}` is not a valid glob: {why}"))
            .hint("write it from the repository's root, such as `src/**` or `**/*.py`")
    };
    if glob.starts_with('/') || glob.split('/').any(|part| part == "..") {
        return Err(invalid(&"it leaves the repository"));
    }
    parse(glob).map_err(|error| invalid(error.kind()))?;
    Ok(glob.to_owned())
}

/// Walks both globs folder by folder until they surely part.
fn globs_meet(ours: &str, theirs: &str) -> bool {
    let spans_folders =
        |part: &str| part.contains("**") || part.contains('{') != part.contains('}');
    for (our, their) in ours.split('/').zip(theirs.split('/')) {
        if spans_folders(our) || spans_folders(their) {
            // Past `**`, only two different file endings keep them apart.
            return match (extension(ours), extension(theirs)) {
                (Some(our), Some(their)) => our == their,
                _ => true,
            };
        }
        if !names_meet(our, their) {
            return false;
        }
    }
    true
}

const WILD: [char; 7] = ['*', '?', '[', ']', '{', '}', '\\'];

/// The `py` of `**/*.py`.
fn extension(glob: &str) -> Option<&str> {
    let (stem, ending) = glob.rsplit('/').next()?.rsplit_once('.')?;
    (stem.ends_with('*') && !ending.contains(WILD)).then_some(ending)
}

/// Compares two file names by the plain text before their first wildcard and after their last.
fn names_meet(ours: &str, theirs: &str) -> bool {
    fn ends(name: &str) -> Option<(&str, &str)> {
        Some((name.split_once(WILD)?.0, name.rsplit_once(WILD)?.1))
    }
    let fits =
        |name: &str, (start, end): (&str, &str)| name.starts_with(start) && name.ends_with(end);
    match (ends(ours), ends(theirs)) {
        (None, None) => ours == theirs,
        (None, Some(pattern)) => fits(ours, pattern),
        (Some(pattern), None) => fits(theirs, pattern),
        (Some(our), Some(their)) => {
            (our.0.starts_with(their.0) || their.0.starts_with(our.0))
                && (our.1.ends_with(their.1) || their.1.ends_with(our.1))
        }
    }
}
