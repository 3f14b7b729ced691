//! The paths of a tree, as far as a contract's words are held against them.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use provost_core::contract::plain;

/// Words of a scope that say nothing of where it is.
const VAGUE: [&str; 22] = [
    "against", "all", "and", "any", "are", "break", "change", "code", "critical", "file", "for",
    "logic", "must", "never", "new", "not", "other", "require", "that", "the", "this", "with",
];

/// Words, and what the files that they mean are often called.
const ALIASES: [(&str, &[&str]); 9] = [
    ("authentication", &["auth"]),
    ("authorization", &["auth"]),
    ("caddy", &["caddyfile"]),
    ("ci", &["github", "gitlabci"]),
    ("configuration", &["config", "setting"]),
    ("documentation", &["doc"]),
    ("infrastructure", &["infra", "dockercompose", "dockerfile", "terraform"]),
    ("secret", &["env", "credential"]),
    ("testing", &["test"]),
];

const MOST_SUGGESTED: usize = 3;

pub(super) struct Listing<'f> {
    files: &'f [String],
    sorted: OnceCell<BTreeSet<&'f str>>,
    /// Files and folders, by their names up to the extension.
    by_stem: OnceCell<BTreeMap<String, BTreeSet<&'f str>>>,
}

impl<'f> Listing<'f> {
    /// Nothing is sorted until a contract asks, since most trees have none.
    pub(super) fn new(files: &'f [String]) -> Self {
        Self { files, sorted: OnceCell::new(), by_stem: OnceCell::new() }
    }

    fn sorted(&self) -> &BTreeSet<&'f str> {
        self.sorted.get_or_init(|| self.files.iter().map(String::as_str).collect())
    }

    pub(super) fn has_file(&self, path: &str) -> bool {
        self.sorted().contains(path)
    }

    pub(super) fn has_folder(&self, path: &str) -> bool {
        let start = format!("{path}/");
        let next = self.sorted().range(start.as_str()..).next();
        path.is_empty() || next.is_some_and(|file| file.starts_with(&start))
    }

    pub(super) fn has(&self, path: &str) -> bool {
        self.has_file(path) || self.has_folder(path)
    }

    /// Whether some file anywhere has a name that ends so.
    pub(super) fn has_ending(&self, ending: &str) -> bool {
        self.files.iter().any(|file| file.ends_with(ending))
    }

    /// The README in `folder`, however its name is spelt.
    pub(super) fn readme_in(&self, folder: &str) -> Option<&'f str> {
        let is_it = |file: &&str| folder_of(file) == folder && super::is_readme(file);
        self.sorted().iter().copied().find(is_it)
    }

    /// Globs for the files and folders that `words` name, those in `folder` first.
    pub(super) fn suggest(&self, words: &str, folder: &str) -> Vec<String> {
        let by_stem = self.by_stem.get_or_init(|| {
            let mut by_stem = BTreeMap::<_, BTreeSet<_>>::new();
            for file in self.files {
                let folders = file.match_indices('/').map(|(end, _)| &file[..end]);
                for path in folders.chain([file.as_str()]) {
                    let name = path.rsplit('/').next().unwrap_or(path).trim_start_matches('.');
                    let stem = stem(name.split('.').next().unwrap_or(name));
                    by_stem.entry(stem).or_default().insert(path);
                }
            }
            by_stem
        });
        let words: Vec<_> = words.split(|it: char| !it.is_alphanumeric()).collect();
        let pairs = words.windows(2).map(|pair| stem(&pair.concat()));
        let singles = words.iter().map(|word| stem(word)).flat_map(|word| {
            let aliases =
                ALIASES.iter().find(|(known, _)| *known == word).map_or(&[][..], |it| it.1);
            [word].into_iter().chain(aliases.iter().map(|alias| (*alias).to_owned()))
        });
        let mut globs = Vec::new();
        for word in pairs.chain(singles).filter(|it| it.len() > 2 && !VAGUE.contains(&it.as_str()))
        {
            let paths = by_stem.get(&word).into_iter().flatten().copied();
            // A contract's own folder is what all its words are about.
            let paths = paths.filter(|path| !is_inside(folder, path));
            let best = paths.min_by_key(|it| (!is_inside(it, folder), it.matches('/').count()));
            let glob =
                best.map(|it| if self.has_file(it) { it.into() } else { format!("{it}/**") });
            globs.extend(glob.filter(|glob| !globs.contains(glob)));
        }
        globs.truncate(MOST_SUGGESTED);
        globs
    }
}

/// A name without its case, its separators and its plural.
fn stem(name: &str) -> String {
    let mut stem = plain(name);
    stem.truncate(stem.strip_suffix('s').map_or(stem.len(), str::len));
    stem
}

fn is_inside(path: &str, folder: &str) -> bool {
    std::path::Path::new(path).starts_with(folder)
}

pub(super) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// `path` as seen from `folder`, without any `.` or `..`, unless it leaves the tree.
pub(super) fn join(folder: &str, path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            part => parts.push(part),
        }
    }
    Some(parts.join("/"))
}
