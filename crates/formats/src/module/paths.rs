//! A module's files, and the mapping of `repo.root_path` into the workspace.

use std::collections::HashSet;
use std::path::Path;

use provost_core::module::{ModuleSpec, Said};

use super::sheet::{Sheet, brief, has_blank};

/// What specs call the repository's root when they do not say.
const USUAL_ROOT: &str = "L9";
const MOST_FILES: usize = 200;

/// The repository that a module is for.
#[derive(Clone, Copy)]
pub struct Workspace<'a> {
    /// Where it is on this machine.
    pub root: &'a Path,
    /// Whether it has a folder, given from its root.
    pub has_folder: &'a dyn Fn(&str) -> bool,
}

impl Sheet<'_> {
    pub(super) fn files(&mut self, spec: &mut ModuleSpec, workspace: &Workspace<'_>) {
        spec.root_path = self.within("repo", "root_path").and_then(|it| self.name(it, &[]));
        let written = spec.root_path.as_ref().map_or("/L9", |it| &it.text);
        match workspace.folder_for(written) {
            Ok(root) => spec.root = root,
            Err(why) => self.block(
                spec.root_path.as_ref().map_or(spec.line, |it| it.line),
                format!("`repo.root_path` is `{}`, which {why}", brief(written)),
                "name a folder of the repository, or leave the key out",
            ),
        }
        if self.list("repo", "allowed_new_files").is_empty() {
            let example = "`[api/slack.py, tests/test_slack.py, docs/slack.md]`";
            self.missing(self.section("repo"), "repo.allowed_new_files", example);
        }
        spec.allowed_new_files = self.paths("allowed_new_files", written, &spec.root);
        spec.allowed_modified_files = self.paths("allowed_modified_files", written, &spec.root);
    }

    fn paths(&mut self, key: &str, written_root: &str, root: &str) -> Vec<Said> {
        let (items, mut seen) = (self.list("repo", key), HashSet::new());
        if let Some(extra) = items.get(MOST_FILES) {
            let message = format!("`repo.{key}` lists more than {MOST_FILES} files");
            self.block(extra.line, message, "split the module");
        }
        let mut paths = Vec::new();
        for item in items.iter().take(MOST_FILES) {
            let Some(Said { text, line }) = self.name(item, &["path", "file"]) else {
                let hint = "write each as a path, such as `api/slack.py`";
                self.block(item.line, format!("an item of `repo.{key}` is not a path"), hint);
                continue;
            };
            match file_at(&text, written_root, root) {
                Ok(path) if has_blank(&path) || !seen.insert(path.clone()) => {}
                Ok(text) => paths.push(Said { text, line }),
                Err(why) => self.block(
                    line,
                    format!("`{}` {why}", brief(&text)),
                    "name one file, by its path from `repo.root_path`",
                ),
            }
        }
        paths
    }
}

impl Workspace<'_> {
    /// The folder that a `root_path` stands for, from the repository's root.
    fn folder_for(&self, written: &str) -> Result<String, &'static str> {
        let all = parts(written)?;
        if let Ok(inside) = Path::new(written).strip_prefix(self.root) {
            return Ok(parts(&inside.to_string_lossy())?.join("/"));
        }
        let own_name = self.root.file_name().unwrap_or_default();
        let is_top = |part: &&str| {
            part.eq_ignore_ascii_case(USUAL_ROOT) || own_name.eq_ignore_ascii_case(part)
        };
        let is_here = |parts: &[&str]| !parts.is_empty() && (self.has_folder)(&parts.join("/"));
        let inside = match all.as_slice() {
            all if is_here(all) => all,
            // Of a path on its author's machine, only what follows the repository's name counts.
            all if is_absolute(written) => {
                all.iter().rposition(is_top).map_or(&[][..], |top| &all[top + 1..])
            }
            [top, rest @ ..] if is_top(top) && !is_here(&[*top]) => rest,
            all => all,
        };
        Ok(inside.join("/"))
    }
}

/// The path from the repository's root of a file that a spec lists.
fn file_at(written: &str, written_root: &str, root: &str) -> Result<String, &'static str> {
    let all = parts(written)?;
    let inside = match parts(written_root) {
        _ if !is_absolute(written) => Some(all.as_slice()),
        Ok(top) if !top.is_empty() => all.strip_prefix(top.as_slice()),
        _ => None,
    };
    let inside = inside.ok_or("leads out of the workspace")?;
    if inside.is_empty() || written.ends_with(['/', '\\']) || written.contains(['*', '?']) {
        return Err("is a folder or a pattern, not a file");
    }
    Ok(Vec::from_iter(root.split_terminator('/').chain(inside.iter().copied())).join("/"))
}

fn parts(path: &str) -> Result<Vec<&str>, &'static str> {
    let parts: Vec<_> = path.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
    if parts.contains(&"..") {
        Err("leads out of the workspace")
    } else if parts.iter().any(|part| part.eq_ignore_ascii_case(".git")) {
        Err("leads into git's own folder")
    } else if path.contains(char::is_control) || parts.iter().any(|part| part.len() > 255) {
        Err("cannot be the name of a file")
    } else {
        Ok(parts)
    }
}

fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '\\', '~', '$']) || path.as_bytes().get(1) == Some(&b':')
}
