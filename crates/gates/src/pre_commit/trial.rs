//! Runs checks one after another in one sandbox, and sees what each prints and rewrites.

use std::collections::HashSet;

use provost_core::activity::Exit;
use provost_core::id::TreeId;
use provost_core::kpi::Evidence;
use provost_core::{Doing, Error, Result};

use super::checks::Check;
use crate::runners::plain;
use crate::site::{Ran, Shell};
use crate::work::Work;

/// Notes what is staged, since a check may stage what it rewrites.
const NOTE: &str = "git add --update && git write-tree >.git/checked";
const REWRITES: &str = "git -c core.quotePath=false diff --no-ext-diff --no-textconv --no-color \
    --no-renames --text --unified=0 \"$(cat .git/checked)\"";

/// Git sets the first for a hook. Without the others, a tool with no network tries for minutes.
const VARIABLES: [(&str, &str); 4] = [
    ("GIT_INDEX_FILE", ".git/index"),
    ("PIP_RETRIES", "0"),
    ("npm_config_fetch_retries", "0"),
    ("UV_HTTP_RETRIES", "0"),
];

/// A sandbox in which the difference between a tree and the base is staged.
pub(super) struct Stage<'a> {
    /// The changed files that stand there as they were delivered.
    delivered: HashSet<&'a str>,
    shell: Box<dyn Shell + 'a>,
}

/// One run of one check.
pub(super) struct Trial {
    pub(super) output: String,
    exit: Exit,
    pub(super) limit: Option<String>,
    /// The lines that it takes from and adds to the changed files.
    pub(super) rewrites: Vec<Evidence>,
}

impl<'a> Stage<'a> {
    /// The `undone` paths are put back inside the sandbox, whose dependencies are those of `tree`.
    pub(super) fn open(work: &'a Work<'a>, tree: &TreeId, undone: &[&str]) -> Result<Self> {
        let changed = work.changes.iter().map(|change| change.path.as_str());
        let delivered = changed.filter(|path| !undone.contains(path)).collect();
        let stage = Self { delivered, shell: work.site.open(tree)? };
        if !undone.is_empty() {
            stage.shell.files().write(".git/undone", undone.join("\0")).doing("list some paths")?;
            stage.git(
                "git --literal-pathspecs restore --source=HEAD --staged --worktree \
                 --pathspec-from-file=.git/undone --pathspec-file-nul",
            )?;
        }
        Ok(stage)
    }

    pub(super) fn run(&self, check: &Check) -> Result<Trial> {
        if let Some((path, contents)) = &check.needs {
            let files = self.shell.files();
            let written =
                files.create_dir_all(".git/hooks").and_then(|()| files.write(path, contents));
            written
                .map_err(|why| Error::work(format!("cannot set up a pre-commit check: {why}")))?;
        }
        self.git(NOTE)?;
        let env = VARIABLES.map(|(name, value)| (name.to_owned(), value.to_owned()));
        let Ran { output, exit, limit } = self.shell.run(&check.line, &env)?;
        let mut rewrites = rewritten(&self.git(REWRITES)?);
        rewrites.retain(|line| self.delivered.contains(line.path.as_str()));
        Ok(Trial { output: plain(&output).into_owned(), exit, limit, rewrites })
    }

    fn git(&self, line: &str) -> Result<String> {
        let Ran { output, exit, .. } = self.shell.run(line, &[])?;
        let failure = || format!("git fails around a pre-commit check: {:.300}", output.trim());
        if exit.success() { Ok(output) } else { Err(Error::work(failure())) }
    }
}

impl Trial {
    pub(super) fn passed(&self) -> bool {
        self.exit.success() && self.limit.is_none()
    }

    pub(super) fn lines(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.output.lines().map(str::trim).filter(|line| !line.is_empty())
    }

    pub(super) fn ending(&self) -> String {
        format!("it ended with {}", self.limit.clone().unwrap_or_else(|| self.exit.to_string()))
    }

    pub(super) fn last_words(&self) -> String {
        // That log is gone with the sandbox.
        let last = self.lines().rfind(|line| !line.starts_with("Check the log at "));
        let last = last.filter(|_| self.limit.is_none());
        last.map_or_else(|| self.ending(), |line| format!("{line:.120}"))
    }

    /// What the sandbox lacks for the check. Words that are `quoted` from the change do not tell.
    pub(super) fn lack(&self, is_quoted: impl Fn(&str) -> bool) -> Option<String> {
        let network = pattern!(
            r"(?x) Could\ not\ resolve\ (?:host|proxy) | failure\ in\ name\ resolution | Network\ is\ unreachable
                 | \b(?:ENOTFOUND|EAI_AGAIN|ENOTCACHED)\b | CONNECT\ tunnel\ failed | Tunnel\ connection\ failed
                 | fatal:\ unable\ to\ access | No\ matching\ distribution\ found | lookup\ disabled\ by\ GOPROXY"
        );
        let tool = pattern!(
            r"(?x) ^Executable\ `.*`\ (?<a>not\ found)$ | ^\S+:\ (?:line\ )?(?:[0-9]+:\ )?\S+(?<b>:\ (?:command\ )?not\ found)$
                 | ^\S*python[0-9.]*(?<c>:\ No\ module\ named)\ \S+$ | ^\S*env:\ \S+(?<d>:\ No\ such\ file\ or\ directory)$
                 | ^(?<e>error:\ no\ such\ command) | (?<f>\[ENOENT\])$
                 | ^(?<g>An\ unexpected\ error\ has\ occurred):"
        );
        let mut reasons = self.lines().filter_map(|line| network.find(line));
        if reasons.any(|words| !is_quoted(words.as_str())) {
            let fetches_hooks = self.output.contains("[INFO] Initializing environment for ")
                || self.output.contains("[INFO] Installing environment for ");
            let remedy = if fetches_hooks { "; run `pre-commit install-hooks` once" } else { "" };
            return Some(format!("it needs the network{remedy}"));
        }
        let telling = self.lines().find(|line| {
            let words = tool.captures(line).and_then(|found| found.iter().skip(1).flatten().next());
            words.is_some_and(|words| !is_quoted(words.as_str()))
        });
        telling.map(|line| format!("{line:.120}"))
    }
}

/// The lines of a `diff` with no context, each at its place in the file as it was delivered.
fn rewritten(diff: &str) -> Vec<Evidence> {
    let (mut lines, mut path, mut place) = (Vec::new(), "", None);
    for line in diff.lines() {
        if let Some(paths) = line.strip_prefix("diff --git a/") {
            // Nothing is renamed, so the two paths are the same.
            let length = paths.len().saturating_sub(" b/".len()) / 2;
            (path, place) = (paths.get(..length).unwrap_or(paths), None);
        } else if line.starts_with("diff --git ") {
            (path, place) = ("", None);
        } else if let Some(found) = pattern!(r"^@@ -([0-9]+)").captures(line) {
            place = found[1].parse::<usize>().ok();
        } else if let Some(mode) = line.strip_prefix("new mode ").filter(|_| place.is_none()) {
            lines.push(Evidence::new(path, None, format!("its mode becomes {mode}")));
        } else if let (Some(at), Some((sign, text))) = (place, line.split_at_checked(1)) {
            // The quotes show a change to the spaces at the end.
            let words = match sign {
                "-" => format!("removes `{text}`"),
                "+" => format!("adds `{text}`"),
                _ => text.to_owned(),
            };
            lines.push(Evidence::new(path, at.max(1), words));
        }
    }
    lines
}
