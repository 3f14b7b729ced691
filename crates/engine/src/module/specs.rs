//! Finds the files of specs that a user names, and the context files beside them.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read as _};
use std::path::{Path, PathBuf};

use provost_core::{Error, Result};
use provost_formats::Source;
use provost_formats::module::{self, MOST_BYTES, Read, Workspace};
use provost_gates::module::extract::{ContextFile, is_context_file};

const ENDINGS: [&str; 5] = ["yaml", "yml", "json", "md", "markdown"];
const NOT_SEARCHED: [&str; 4] = ["node_modules", "venv", "target", "__pycache__"];
/// How many files and folders are looked at under one folder.
const MOST_ENTRIES: usize = 100_000;
const NO_SPEC: &str =
    "a spec is YAML with `module.id` or `metadata.module_id`, bare or in a code block";

/// What the named files and folders hold.
#[derive(Default)]
pub(super) struct Specs {
    pub(super) modules: Vec<Read>,
    /// The files that could not be read as specs.
    pub(super) problems: Vec<Error>,
    pub(super) warnings: Vec<Error>,
}

/// Reads `named`, which are given from `dir`.
pub(super) fn read(dir: &Path, named: &[PathBuf], workspace: &Workspace<'_>) -> Result<Specs> {
    let (mut specs, mut seen) = (Specs::default(), BTreeSet::new());
    for given in named {
        let path = dir.join(given).canonicalize().map_err(|cause| {
            Error::input(format!("cannot read it: {cause}")).at(given, None).hint("check the path")
        })?;
        let is_named = !path.is_dir();
        let files = if is_named { BTreeSet::from([path]) } else { files_under(&path, given)? };
        let mut has_spec = false;
        for file in files {
            has_spec |= !seen.insert(file.clone()) || specs.add(&file, is_named, workspace);
        }
        if !has_spec {
            let error = Error::input("this folder holds no module spec");
            return Err(error.hint(NO_SPEC).at(given, None));
        }
    }
    Ok(specs)
}

/// Reads a file of unknown kind. A rule pack has a key `module` too, and is no spec.
pub(super) fn if_any(file: &Path, workspace: &Workspace<'_>) -> Option<Specs> {
    let (file, mut specs) = (file.canonicalize().ok()?, Specs::default());
    let is_setting = file.iter().any(|part| part == ".provost");
    (!is_setting && specs.add(&file, false, workspace)).then_some(specs)
}

impl Specs {
    /// Says whether the file counts. Of a folder's files, those of other kinds are passed over.
    fn add(&mut self, file: &Path, is_named: bool, workspace: &Workspace<'_>) -> bool {
        let shown = file.strip_prefix(workspace.root).unwrap_or(file);
        let (read, is_meant) = match start_of(file) {
            Ok(bytes) => {
                let source = Source::new(shown, &bytes);
                let is_meant = source.as_ref().is_ok_and(|it| module::is_meant(it.text()));
                let source = match bytes.len() > MOST_BYTES {
                    true => Err(module::too_large().at(shown, Some(1))),
                    false => source,
                };
                (source.and_then(|source| module::read(&source, workspace)), is_meant)
            }
            Err(cause) => {
                let error = Error::input(format!("cannot read it: {cause}")).hint("check the path");
                (Err(error.at(shown, None)), false)
            }
        };
        match read {
            Ok(modules) if !modules.is_empty() => self.modules.extend(modules),
            Ok(_) if is_named => {
                let error = Error::input("this file holds no module spec").hint(NO_SPEC);
                self.problems.push(error.at(shown, Some(1)));
            }
            Err(error) if is_named || is_meant => self.problems.push(error),
            Err(error) => {
                self.warnings
                    .push(Error { message: format!("passed over: {}", error.message), ..error });
                return false;
            }
            Ok(_) => return false,
        }
        true
    }
}

/// The first bytes of a regular file: one more than a spec may have.
fn start_of(file: &Path) -> io::Result<Vec<u8>> {
    if !file.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(file)?.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The files that may be specs, in order. No link to a folder is followed.
fn files_under(top: &Path, given: &Path) -> Result<BTreeSet<PathBuf>> {
    let (mut files, mut waiting, mut entries) = (BTreeSet::new(), vec![top.to_owned()], 0);
    while let Some(folder) = waiting.pop() {
        let listing = fs::read_dir(&folder).map_err(|cause| {
            Error::input(format!("cannot read it: {cause}"))
                .at(&folder, None)
                .hint("check its permissions")
        })?;
        for entry in listing.flatten() {
            entries += 1;
            if entries > MOST_ENTRIES {
                let error = Error::input("this folder holds more than 100,000 files");
                return Err(error
                    .hint("name the specs, or the folder that has them")
                    .at(given, None));
            }
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            let ending = path.extension().unwrap_or_default();
            if name.starts_with('.') || NOT_SEARCHED.contains(&name.as_str()) {
                continue;
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                waiting.push(path);
            } else if ENDINGS.iter().any(|it| ending.eq_ignore_ascii_case(it))
                && !is_context_file(&name)
            {
                files.insert(path);
            }
        }
    }
    Ok(files)
}

/// The context files that lie beside those specs that are outside the repository.
pub(super) fn context_beside<'a>(specs: impl Iterator<Item = &'a str>) -> Vec<ContextFile> {
    let outside = specs.map(Path::new).filter(|path| path.is_absolute());
    let folders: BTreeSet<_> = outside.filter_map(Path::parent).collect();
    let entries = folders.into_iter().flat_map(fs::read_dir).flatten().flatten();
    let paths =
        entries.map(|entry| entry.path()).filter(|it| is_context_file(&it.to_string_lossy()));
    paths.filter_map(|path| context_file(&path.to_string_lossy(), &start_of(&path).ok()?)).collect()
}

/// A context file of the working tree at `root`.
pub(super) fn context_on_disk(root: &Path, path: &str) -> Option<ContextFile> {
    context_file(path, &start_of(&root.join(path)).ok()?)
}

pub(super) fn context_file(path: &str, bytes: &[u8]) -> Option<ContextFile> {
    let text = Source::new(path, bytes).ok()?.text().to_owned();
    Some(ContextFile { path: path.to_owned(), text })
}
