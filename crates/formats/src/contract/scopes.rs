//! Tells the paths in a contract's entry from its prose, and finds them in the tree.
//!
//! A sentence that only mentions a path is prose: to enforce it would be to guess.

use provost_core::scope::Scope;
use provost_core::{Error, Result};

use super::listing::{Listing, folder_of, join};

const WILD: [char; 4] = ['*', '?', '[', '{'];

/// What stands between paths and the reason for them.
const BREAKS: [&str; 7] = [" — ", " – ", " - ", " -- ", " (", ": ", " #"];

/// Words by which a reason takes back some of its paths.
const EXCEPTIONS: [&str; 6] =
    ["apart from", "but not", "except", "only if", "other than", "unless"];

/// Endings that make a word a file's name, even where the tree has no such file yet.
const ENDINGS: [&str; 12] = [
    ".env", ".json", ".key", ".lock", ".md", ".pem", ".py", ".sh", ".sql", ".toml", ".yaml", ".yml",
];

/// The most words of a label such as `Infra:` before its paths.
const LONGEST_LABEL: usize = 3;

/// Where an entry is written.
#[derive(Clone, Copy)]
pub(super) struct Site<'a, 'f> {
    pub(super) listing: &'a Listing<'f>,
    pub(super) file: &'a str,
    /// The folder that its contract governs.
    pub(super) folder: &'a str,
    pub(super) is_readme: bool,
}

/// The paths that an entry lists.
#[derive(Default)]
pub(super) struct Listed {
    pub(super) paths: Vec<String>,
    /// Whether it lists nothing else.
    pub(super) is_whole: bool,
}

impl Site<'_, '_> {
    /// The paths of `PATH, PATH - reason` or of `Label: PATH, PATH`, as they are written.
    pub(super) fn listed(self, entry: &str) -> Listed {
        if self.find(entry).is_some() {
            return Listed { paths: vec![entry.to_owned()], is_whole: true };
        }
        if EXCEPTIONS.iter().any(|words| entry.to_lowercase().contains(words)) {
            return Listed::default();
        }
        let (head, mark, tail) = cut(entry);
        let own = self.leading(head);
        let is_label = [": ", " ("].contains(&mark) && head.split(' ').count() <= LONGEST_LABEL;
        match own.paths.is_empty() && is_label {
            true => self.leading(cut(tail).0.trim_end_matches([')', '.'])),
            false => own,
        }
    }

    /// The paths among the parts of a list that opens with one.
    fn leading(self, list: &str) -> Listed {
        let parts = parts(list.trim_end_matches(['.', ':']));
        let paths = |part: &&str| -> Option<Vec<String>> {
            let words = part.split(' ').filter(|word| !["and", "or", "&", ""].contains(word));
            let spaced = part.strip_prefix('`').and_then(|it| self.find(it.strip_suffix('`')?));
            match spaced {
                Some(_) => Some(vec![part.trim_matches('`').to_owned()]),
                None => words.map(|word| self.as_path(word, *part == word)).collect(),
            }
        };
        let found: Vec<_> = parts.iter().map(paths).collect();
        if !found.first().is_some_and(Option::is_some) {
            return Listed::default();
        }
        let is_whole = found.iter().all(Option::is_some);
        Listed { paths: found.into_iter().flatten().flatten().collect(), is_whole }
    }

    /// `word` without its backticks, if it is a path or a glob. A plain word among others is none.
    fn as_path(self, word: &str, is_alone: bool) -> Option<String> {
        let bare = word.trim_matches('`');
        let name = bare.rsplit(['/', '\\']).next().unwrap_or(bare);
        let ending = name.rfind('.').map(|dot| &name[dot..]).filter(|it| it.len() > 1);
        let is_file = name.starts_with('.') && name.len() > 1
            || ending.is_some_and(|it| ENDINGS.contains(&it) || self.listing.has_ending(it));
        let (is_code, has_slash) = (bare.len() < word.len(), bare.contains(['/', '\\']));
        let is_glob =
            bare.starts_with('*') || bare.contains('*') && (has_slash || ending.is_some());
        // Such as `db/migrations`, and not `CI/CD`.
        let is_nested = has_slash
            && (is_code
                || name.is_empty()
                || !self.is_readme && !bare.contains(char::is_uppercase));
        let exists = (is_code || has_slash || is_alone) && self.find(bare).is_some();
        let is_other = bare.contains("://") || bare.contains(['(', ')', '=', '<', '$']);
        (exists || !is_other && (is_file || is_glob || is_nested)).then(|| bare.to_owned())
    }

    /// The folders that `path` may start from, the likeliest first. A meta file's paths are from
    /// the root, and a README's from its own folder.
    fn bases(&self, path: &str) -> Vec<&str> {
        let own = folder_of(self.file);
        match path {
            _ if path.starts_with('/') => vec![""],
            _ if path.starts_with("../") => vec![own],
            _ if self.is_readme || path.starts_with("./") => vec![own, self.folder, ""],
            _ => vec!["", self.folder, own],
        }
    }

    /// The file or folder that `path` names, if the tree has it.
    pub(super) fn find(self, path: &str) -> Option<String> {
        let paths = self.bases(path).into_iter().filter_map(|base| join(base, path));
        paths.filter(|it| !it.is_empty()).find(|it| self.listing.has(it))
    }

    /// What `paths` cover, from the repository's root.
    pub(super) fn scope(self, paths: &[String]) -> Result<Scope> {
        let globs = paths.iter().map(|path| self.globs(path)).collect::<Result<Vec<_>>>()?;
        globs.concat().try_into()
    }

    fn globs(self, written: &str) -> Result<Vec<String>> {
        if let Some(path) = self.find(written) {
            return Ok(vec![escaped(&path)]);
        }
        let written = written.replace('\\', "/");
        let from = |base: &str, path: &str| {
            join(&escaped(base), path).ok_or_else(|| {
                Error::input(format!("`{written}` leaves the repository"))
                    .hint("write it from the repository's root, such as `src/**`")
            })
        };
        let name = written.trim_end_matches('/');
        if name.starts_with("**") {
            return Ok(vec![from(self.folder, name)?]);
        }
        if !name.contains('/') {
            // As in a .gitignore, a bare name holds at any depth.
            let at_root = !(self.is_readme || self.folder.is_empty() || name.contains(WILD));
            let below = from(self.folder, &format!("**/{name}"))?;
            return Ok([below].into_iter().chain(at_root.then(|| name.to_owned())).collect());
        }
        let start = folder_of(name.split(WILD).next().unwrap_or(name));
        let bases = self.bases(name);
        let has_start = |base: &&str| join(base, start).is_some_and(|it| self.listing.has(&it));
        let usual = if name.starts_with("./") || name.starts_with("../") { bases[0] } else { "" };
        Ok(vec![from(bases.iter().copied().find(has_start).unwrap_or(usual), name)?])
    }
}

/// `entry` before its first break, that break, and the rest.
fn cut(entry: &str) -> (&str, &str, &str) {
    let first = BREAKS.iter().filter_map(|mark| Some((entry.find(mark)?, *mark))).min();
    first.map_or((entry, "", ""), |(at, mark)| (&entry[..at], mark, &entry[at + mark.len()..]))
}

/// Splits a list at its commas and semicolons, but not within a glob's braces.
fn parts(list: &str) -> Vec<&str> {
    let mut depth = 0_usize;
    let ends_part = |letter: char| {
        match letter {
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && matches!(letter, ',' | ';')
    };
    list.split(ends_part).map(str::trim).filter(|part| !part.is_empty()).collect()
}

/// A glob that matches `path` alone.
fn escaped(path: &str) -> String {
    let is_special = |letter: char| WILD.contains(&letter) || matches!(letter, ']' | '}');
    path.chars().map(|it| if is_special(it) { format!("[{it}]") } else { it.into() }).collect()
}
