//! Whether the paths that a page names are in the project.

use std::collections::BTreeSet;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use provost_core::scope::Scope;

use super::check::{Checker, Claim, Doubt};
use super::page::Page;
use super::project::{Project, folder_of, name_of};
use crate::scripts::joined;

/// A project's paths, as people shorten them.
pub(super) struct Paths<'p> {
    project: &'p Project,
    /// Each file and folder, from every folder above it.
    endings: BTreeSet<&'p str>,
    /// The rules of each `.gitignore`, with its folder.
    ignores: Vec<(&'p str, Gitignore)>,
}

impl<'p> Paths<'p> {
    pub(super) fn of(project: &'p Project) -> Self {
        let folders = |path: &'p str| path.match_indices('/').map(move |(at, _)| &path[..at]);
        let all = BTreeSet::from_iter(project.paths().flat_map(|it| folders(it).chain([it])));
        let below = |path: &'p str| path.match_indices('/').map(move |(at, _)| &path[at + 1..]);
        let endings = all.into_iter().flat_map(|path| below(path).chain([path])).collect();
        let rules = |(path, text): (&'p str, &str)| {
            let mut rules = GitignoreBuilder::new(".");
            for line in text.lines() {
                // To git too, a malformed pattern matches nothing.
                let _ = rules.add_line(None, line);
            }
            Some((folder_of(path), rules.build().ok()?))
        };
        let ignores = project.texts().filter(|(path, _)| name_of(path) == ".gitignore");
        Self { project, endings, ignores: ignores.filter_map(rules).collect() }
    }

    /// Whether some file or folder has a path that ends so.
    pub(super) fn ends_one(&self, path: &str) -> bool {
        self.endings.contains(path)
    }

    /// Whether git is told of it, as of what a build makes or each user writes.
    fn is_ignored(&self, path: &str) -> bool {
        self.ignores.iter().any(|(folder, rules)| {
            let inside = std::path::Path::new(path).strip_prefix(folder);
            inside.is_ok_and(|it| rules.matched_path_or_any_parents(it, true).is_ignore())
        })
    }

    fn matches(&self, glob: &str) -> bool {
        let scope = Scope::try_from(vec![format!("**/{glob}")]);
        scope.map_or(true, |it| !it.partition(self.project.paths()).0.is_empty())
    }

    /// What to do about a path that is not there.
    pub(super) fn hint(&self, path: &str) -> String {
        let namesakes =
            self.project.paths().filter(|it| name_of(it).eq_ignore_ascii_case(name_of(path)));
        match Vec::from_iter(namesakes.take(2)).as_slice() {
            [only] => format!("did you mean `{only}`?"),
            _ => "correct it, or remove it".to_owned(),
        }
    }
}

/// Whether a name ends as those of files do, and not as a member or a host.
pub(super) fn has_ending(name: &str) -> bool {
    let ending = pattern!(
        r"(?x)[\w*\]]\.( pyi?|rs|[cm]?[jt]sx?|go|java|kt|rb|php|cs|swift|c|h|cc|cpp|hpp|sh|sql|proto
                       | mdx?|rst|txt|ya?ml|toml|jsonl?|ini|cfg|conf|xml|html|css|csv|lock|example )$"
    );
    ending.is_match(name)
}

impl Checker<'_> {
    pub(super) fn named_paths(&self, page: &Page<'_>) -> Vec<Claim> {
        let mut claims = Vec::new();
        for span in &page.spans {
            let is_alone = !span.text.contains(' ');
            let words = span.text.split(' ');
            let found = words.filter_map(|word| self.path(page, word, span.line));
            claims.extend(found.filter(|it| is_alone || it.doubt == Doubt::None));
        }
        for block in &page.blocks {
            for (line, text) in block.code.lines() {
                if let Some(entry) = pattern!(r"[├└]─+\s*(\S+)").captures(text) {
                    let found = self.path(page, &entry[1], line);
                    claims.extend(found.map(|it| it.doubted(Doubt::Much)));
                } else if block.is_shell()
                    && let Some(run) = running().captures(text)
                {
                    let found = self.path(page, &run[1], line).filter(|_| run[1].contains('/'));
                    claims.extend(found.map(|it| it.doubted(Doubt::Much)));
                }
            }
        }
        claims
    }

    /// The claim that `word` makes, if it is a path and is not there.
    fn path(&self, page: &Page<'_>, word: &str, line: usize) -> Option<Claim> {
        let shape = pattern!(r"^((?:\.{0,2}/)*[\w.*][\w.*/-]*?)(?:::?[\w.:-]+(?:\(\))?|#L\d.*)?$");
        let written = shape.captures(word)?.get(1)?.as_str();
        let is_file = has_ending(written);
        let stand_in = pattern!(
            r"(?i)\.\.\.|(^|/)(path/to|foo|bar|(my|your)[-_]|x{3})|[_/]x\.|^(node|next|vue)\.js$"
        );
        if !(is_file || written.contains('/')) || stand_in.is_match(written) {
            return None;
        }
        let (path, near) = (joined("", written), joined(folder_of(page.path), written));
        let is_glob = path.contains('*');
        let is_there = self.paths.ends_one(&path)
            || [&path, &near].iter().any(|it| self.project.has(it) || self.paths.is_ignored(it))
            // A bare pattern is a rule for names, and a slash at the start an address or the machine's.
            || is_glob && (!path.contains('/') || self.paths.matches(&path))
            || written.starts_with('/') && !is_file
            || !is_file && !self.code.module(&[&path]).is_empty();
        // The program may read or write it as it runs.
        if is_there || self.code.spells(path.split('*').next().filter(|it| !it.is_empty())?) {
            return None;
        }
        let first = path.split_once('/').map(|(first, _)| first);
        let is_folder = |first| {
            self.project.has_folder(first)
                || self.project.has_folder(&joined(folder_of(page.path), first))
        };
        let doubt = match first.is_some_and(is_folder) {
            // Such as `.github`, which the reader's project has too.
            true if path.starts_with('.') => Doubt::Much,
            true if is_glob => Doubt::Some,
            true => Doubt::None,
            false if written.starts_with(['/', '.']) && !written.starts_with("./") => return None,
            false if is_file || written.ends_with('/') => Doubt::Much,
            false => return None,
        };
        let message = format!("the path `{written}` does not exist");
        Some(Claim::new(written, line, doubt, message, self.paths.hint(&path)))
    }
}

/// A command line that runs a file, which is its group.
fn running() -> &'static regex::Regex {
    pattern!(
        r"^\s*(?:\$ )?(?:(?:python3?|pytest|node|bash|sh|source)\s+(?:-\S+\s+)*)?([\w.][\w./:-]*)(?:\s|$)"
    )
}
