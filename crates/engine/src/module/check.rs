//! `module check`: reads specs, and holds them against one tree and against each other.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use provost_core::id::TreeId;
use provost_core::module::{Extraction, ModuleSpec};
use provost_core::{Error, Result};
use provost_formats::module::{Read, Workspace};
use provost_gates::module::extract::{self, Bound, ContextFile, Ground, is_context_file};
use provost_index::tree::{Commit, Tree};
use provost_index::view::{Flaw, View};
use provost_workspace::{Repository, Store};

use super::specs;
use crate::{Engine, Findings};

/// What a check of some specs found.
#[derive(Debug, Clone, Default)]
pub struct Checked {
    /// The modules that have an id, in the order of their files.
    pub modules: Vec<Module>,
    /// The blockers, each once.
    pub problems: Vec<Error>,
    /// What blocks nothing.
    pub warnings: Vec<Error>,
}

/// One module, with its contracts.
#[derive(Debug, Clone)]
pub struct Module {
    /// What it is to be.
    pub spec: ModuleSpec,
    /// What binds it, as far as that is clear.
    pub extraction: Extraction,
    /// Whether a problem keeps it from being built.
    pub blocked: bool,
}

/// The Python and the context pack of a tree in a run's store, for the index.
struct Stored {
    id: String,
    files: BTreeMap<String, Vec<u8>>,
}

impl Engine {
    /// Checks the specs in these files and folders against the repository around `dir`: against the
    /// commit `base`, or else its files as they are on the disk.
    pub fn check_modules(
        &self,
        dir: &Path,
        named: &[PathBuf],
        base: Option<&str>,
    ) -> Result<Checked> {
        let repository = Repository::root_around(dir).ok();
        let project = self.index_from(repository.clone().unwrap_or_else(|| dir.to_owned()))?;
        let tree = base.map_or(Ok(project.tree.clone()), |base| project.at(base))?;
        let root = &project.root;
        // Before the index, so that a wrong path or a bad file is told at once.
        let has_folder = |folder: &str| root.join(folder).is_dir();
        let found = specs::read(dir, named, &Workspace { root, has_folder: &has_folder })?;
        let mut checked =
            Checked { modules: Vec::new(), problems: found.problems, warnings: found.warnings };

        let mut bounds: Vec<_> =
            found.modules.iter().map(|it| extract::unbound(&it.spec)).collect();
        if let Some(first) = found.modules.iter().find(|it| !it.spec.id.is_empty()) {
            let view = project.index.refresh(&tree, &|_| ())?;
            let mut context = context_of(&view, root, base)?;
            context.extend(specs::context_beside(
                found.modules.iter().map(|it| it.spec.path.as_str()),
            ));
            let specs = found.modules.iter().map(|it| &it.spec);
            match view.ask(|view| bind(view, &context, specs.clone(), repository.is_some()))? {
                Some(bound) => bounds = bound,
                None => checked.warnings.push(
                    Error::input("there is no repository here, so no contract was extracted")
                        .hint(
                            "run this in the repository that the module is for, or name it with -C",
                        )
                        .at(&first.spec.path, Some(first.spec.line)),
                ),
            }
        }
        found.modules.into_iter().zip(bounds).for_each(|(read, bound)| checked.add(read, bound));
        checked.tidy();
        let masker = self.masker_at(root);
        for remark in checked.problems.iter_mut().chain(&mut checked.warnings) {
            *remark = masker.mask_error(remark.clone());
        }
        Ok(checked)
    }

    /// Validates the file at `path` by itself, if it holds module specs or was meant to.
    pub fn check_spec_file(&self, dir: &Path, path: &Path) -> Option<Findings> {
        let root = &Repository::root_around(dir).unwrap_or_else(|_| dir.to_owned());
        let has_folder = |folder: &str| root.join(folder).is_dir();
        let found = specs::if_any(&dir.join(path), &Workspace { root, has_folder: &has_folder })?;
        let mut checked = Checked { problems: found.problems, ..Checked::default() };
        for read in found.modules {
            let bound = extract::unbound(&read.spec);
            checked.add(read, bound);
        }
        let (masker, mut findings) = (self.masker_at(root), Findings::default());
        findings.files.push(path.to_owned());
        findings.problems.extend(checked.problems.into_iter().map(|it| masker.mask_error(it)));
        findings.warnings.extend(checked.warnings.into_iter().map(|it| masker.mask_error(it)));
        Some(findings)
    }

    /// Checks specs that were read before against a tree of a run.
    pub(crate) fn check_in(
        &self,
        store: &Store,
        tree: &TreeId,
        specs: Vec<ModuleSpec>,
    ) -> Result<Checked> {
        let (root, paths) = (store.repository().root(), store.files(tree)?);
        let is_listed =
            |path: &str| specs.iter().any(|it| it.modified_files().any(|it| it == path));
        let is_wanted =
            |path: &&str| path.ends_with(".py") || is_context_file(path) || is_listed(path);
        let files = store.read_all(tree, paths.iter().map(String::as_str).filter(is_wanted))?;
        let pack = files.iter().filter(|(path, _)| is_context_file(path));
        let mut context: Vec<_> =
            pack.filter_map(|(path, it)| specs::context_file(path, it)).collect();
        context.extend(specs::context_beside(specs.iter().map(|spec| spec.path.as_str())));

        let stored = Stored { id: format!("modules-{}", tree.as_str()), files };
        let view = self.index_of(root)?.refresh(&Tree::commit(root, stored), &|_| ())?;
        let bounds = view.ask(|view| bind(view, &context, specs.iter(), true))?.unwrap_or_default();
        let mut checked = Checked::default();
        for (spec, bound) in specs.into_iter().zip(bounds) {
            checked.add(Read { spec, blockers: Vec::new(), warnings: Vec::new() }, bound);
        }
        checked.tidy();
        Ok(checked)
    }
}

/// `None` for a plain folder with no Python, where somebody only keeps specs.
fn bind<'a>(
    view: &View,
    context: &[ContextFile],
    specs: impl Iterator<Item = &'a ModuleSpec>,
    is_repository: bool,
) -> Option<Vec<Bound>> {
    let ground = Ground::new(view, context);
    let bind = |spec: &ModuleSpec| {
        if spec.id.is_empty() { extract::unbound(spec) } else { ground.bind(spec) }
    };
    (is_repository || ground.has_code()).then(|| specs.map(bind).collect())
}

/// The tree's context pack. A program often writes these files, and the index leaves such out.
fn context_of(view: &View, root: &Path, base: Option<&str>) -> Result<Vec<ContextFile>> {
    let skipped = [Flaw::Generated, Flaw::Minified].map(|flaw| view.census().skipped.get(&flaw));
    let all =
        view.files().iter().map(|file| &file.path).chain(skipped.into_iter().flatten().flatten());
    let paths: Vec<_> = all.map(String::as_str).filter(|path| is_context_file(path)).collect();
    let Some(base) = base.filter(|_| !paths.is_empty()) else {
        return Ok(paths.iter().filter_map(|path| specs::context_on_disk(root, path)).collect());
    };
    let repository = Repository::discover(root)?;
    let contents = repository.read_all_at(&repository.resolve(base)?, &paths)?;
    Ok(paths.iter().zip(contents).filter_map(|(path, it)| specs::context_file(path, &it)).collect())
}

impl Checked {
    /// Whether nothing is blocked.
    pub fn ok(&self) -> bool {
        self.problems.is_empty()
    }

    fn add(&mut self, Read { spec, mut blockers, warnings }: Read, bound: Bound) {
        blockers.extend(bound.blockers);
        let here = |message: String, line| Error::input(message).at(&spec.path, Some(line));
        let twin = self.modules.iter().find(|it| it.spec.id.eq_ignore_ascii_case(&spec.id));
        if let Some(Module { spec: first, .. }) = twin {
            let again = format!("`{}` is also defined at {}:{}", spec.id, first.path, first.line);
            if blockers.is_empty() && is_same_module(first, &spec) {
                let hint = "both ask for the same files and tests, and the first counts";
                return self.warnings.push(here(again, spec.line).hint(hint));
            }
            blockers.push(here(again, spec.line).hint("keep one, or give each its own id"));
        } else {
            for file in spec.allowed_new_files.iter().filter(|it| !it.text.ends_with("__init__.py"))
            {
                let makes_it = |it: &&Module| it.spec.new_files().any(|path| path == file.text);
                let Some(other) = self.modules.iter().find(makes_it) else { continue };
                let message = format!("`{}` is also a new file of `{}`", file.text, other.spec.id);
                let hint = "list it under `allowed_modified_files` in the later module";
                blockers.push(here(message, file.line).hint(hint));
            }
        }
        let blocked = !blockers.is_empty();
        self.problems.extend(blockers);
        self.warnings.extend(warnings.into_iter().chain(bound.warnings));
        if !spec.id.is_empty() {
            self.modules.push(Module { spec, extraction: bound.extraction, blocked });
        }
    }

    /// What is wrong with the repository is said once, however many modules meet it.
    fn tidy(&mut self) {
        for remarks in [&mut self.problems, &mut self.warnings] {
            let mut seen = HashSet::new();
            remarks.retain(|remark| {
                let place = remark.place.as_ref().map(ToString::to_string);
                seen.insert((place, remark.message.clone()))
            });
        }
    }
}

fn is_same_module(one: &ModuleSpec, other: &ModuleSpec) -> bool {
    let tests =
        |spec: &ModuleSpec| Vec::from_iter(spec.acceptance.iter().map(|it| it.test.clone()));
    one.new_files().eq(other.new_files()) && tests(one) == tests(other)
}

impl Commit for Stored {
    fn id(&self) -> &str {
        &self.id
    }

    fn list(&self) -> Result<Vec<(PathBuf, Option<u64>)>> {
        Ok(self.files.iter().map(|(path, bytes)| (path.into(), Some(bytes.len() as u64))).collect())
    }

    fn read(&self, paths: &[&str]) -> Result<Vec<Vec<u8>>> {
        Ok(paths.iter().map(|path| self.files.get(*path).cloned().unwrap_or_default()).collect())
    }
}
