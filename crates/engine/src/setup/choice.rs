//! Decides what to install for a tree. For most, that is nothing: the user's own folders serve.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use provost_core::dependency::Ecosystem;
use provost_core::id::{Digest, TreeId};
use provost_core::lane::{Delivery, Lane};
use provost_core::spec::RunSpec;
use provost_core::{Error, Result};
use provost_formats::dependencies::{Manager, Manifests, Project};
use provost_sandbox::Host;
use provost_workspace::Store;

use super::shelf::Found;
use super::{Held, Job, Memory, Need, Reading, Shelf};
use crate::Engine;

const ENVIRONMENTS: [&str; 2] = [".venv", "venv"];

const OTHER_MANIFESTS: [&str; 4] = ["Cargo.toml", "go.mod", "pyproject.toml", "setup.py"];

/// The programs whose releases decide what an install leaves.
const TOOLS: [&str; 11] =
    ["bundle", "cargo", "go", "node", "npm", "pnpm", "poetry", "python3", "ruby", "uv", "yarn"];

/// Chooses for one task.
pub(crate) struct Chooser<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) host: &'a Host,
    pub(crate) store: &'a Store,
    pub(crate) spec: &'a RunSpec,
    pub(crate) setups: &'a Memory,
    pub(crate) lane: &'a Lane,
    /// The task's work as it stands. The gates' other trees are made of it and its base.
    pub(crate) work: &'a TreeId,
}

impl Chooser<'_> {
    /// The jobs for `tree`, outer projects first.
    pub(crate) fn jobs(&self, tree: &TreeId) -> Result<Vec<Job>> {
        let Self { setups, store, spec, .. } = self;
        let own_line = self.lane.setup.as_deref().map(str::trim);
        if own_line == Some("") {
            return Ok(Vec::new());
        }
        let (base, here) = (setups.read(store, &spec.base.tree)?, setups.read(store, tree)?);
        if let Some(line) = own_line {
            return Ok(vec![self.own(line, tree, &base.manifests, &here.manifests)?]);
        }
        let mut jobs = Vec::new();
        for project in &here.projects {
            let job = match base.projects.iter().find(|old| old.is(project)) {
                Some(old) if (&old.demands, old.manager) == (&project.demands, project.manager) => {
                    self.need_on_base(old, &base)?.map(|need| self.job(old, None, need))
                }
                _ => self
                    .need_after_change(project, &here)?
                    .map(|it| self.job(project, Some(tree), it)),
            };
            jobs.extend(job.transpose()?);
        }
        Ok(jobs)
    }

    /// Those installs for `tree` that were made already, and are still there.
    pub(crate) fn kept(&self, tree: &TreeId) -> Result<Vec<Held>> {
        let mut kept = Vec::new();
        for job in self.jobs(tree)? {
            let shelf = Shelf::of(&job, self.store, &self.engine.home);
            if let Found::Ready(held) = shelf.find(&job.key)? {
                kept.push(held);
            }
        }
        Ok(kept)
    }

    /// The job of a set-up command that the user wrote.
    fn own(&self, line: &str, tree: &TreeId, base: &Manifests, here: &Manifests) -> Result<Job> {
        let Self { store, spec, .. } = self;
        let words = line.split(|c: char| c.is_whitespace() || "=;&|()<>'\"".contains(c));
        let named: BTreeSet<_> = words.map(|word| word.trim_start_matches("./")).collect();
        let scripts =
            |tree| store.mark_of(tree, |path| named.contains(path) && !Manifests::include(path));
        let is_changed = (base != here && base.demands() != here.demands())
            || scripts(tree)? != scripts(&spec.base.tree)?;
        let (tree, manifests) = if is_changed { (tree, here) } else { (&spec.base.tree, base) };
        let beneath =
            store.ignored_folders(&[&ENVIRONMENTS[..], &["node_modules", "vendor"]].concat())?;
        let inputs = (manifests.digest(), scripts(tree)?, store.fingerprint_of(&beneath)?);
        Ok(Job {
            key: self.key(line, (inputs, is_changed.then_some(self.work))),
            tree: tree.clone(),
            line: line.to_owned(),
            dir: String::new(),
            manager: None,
            blanked: BTreeSet::new(),
            need: Need::Required,
            may_build: false,
            is_changed,
        })
    }

    /// The job of `project`, as it is in the `changed` tree or else in the base.
    fn job(&self, project: &Project, changed: Option<&TreeId>, need: Need) -> Result<Job> {
        let Self { store, spec, setups, .. } = self;
        let tree = changed.unwrap_or(&spec.base.tree);
        let reading = setups.read(store, tree)?;
        let folders = |names: &[&str]| {
            let mut folders = store.ignored_folders(names)?;
            folders.retain(|folder| is_nearest(project, &folder.to_string_lossy(), &reading));
            Ok::<_, Error>(folders)
        };
        let (blanked, beneath) = match (project.manager, project.manager.ecosystem()) {
            (Manager::NpmUnlocked, _) => (BTreeSet::new(), folders(&["node_modules"])?),
            (_, Ecosystem::Npm) => (folders(&["node_modules"])?, BTreeSet::new()),
            (_, Ecosystem::Pypi) => (BTreeSet::new(), folders(&ENVIRONMENTS)?),
            (_, Ecosystem::Crates | Ecosystem::Go) => Default::default(),
        };
        let code =
            project.runs_own_code.then_some(if changed.is_some() { self.work } else { tree });
        let inputs =
            (&project.dir, &project.inputs, code, &blanked, store.fingerprint_of(&beneath)?);
        Ok(Job {
            key: self.key(&project.line, inputs),
            tree: tree.clone(),
            line: project.line.clone(),
            dir: project.dir.clone(),
            manager: Some(project.manager),
            blanked,
            need,
            may_build: project.runs_own_code,
            is_changed: changed.is_some(),
        })
    }

    fn need_on_base(&self, project: &Project, base: &Reading) -> Result<Option<Need>> {
        let (manager, env) = (project.manager, &self.engine.env);
        let is_python = manager.ecosystem() == Ecosystem::Pypi;
        if project.is_empty || manager == Manager::Pip {
            return Ok(None);
        }
        if self.has_own(project)? {
            return Ok(self.is_stale(project, base)?.then_some(Need::Stale));
        }
        // Python's packages may as well be in an environment elsewhere, or among the system's.
        if is_python && (env.contains_key("VIRTUAL_ENV") || self.find(manager.program()).is_none())
        {
            return Ok(None);
        }
        let is_sure = manager != Manager::NpmUnlocked
            && !(is_python && env.contains_key("CONDA_PREFIX"))
            && self.lane.delivers != Delivery::Report;
        Ok(match self.is_tested(project, base) {
            true if is_sure => Some(Need::Required),
            true => Some(Need::Unknown),
            // Such a command as `make test` does not say what it uses.
            false => {
                let says = |it: &Project| self.is_tested(it, base);
                let is_open = project.dir.is_empty() && !base.projects.iter().any(says);
                let is_vain = manager.only_fetches() || self.is_idle_tooling(project, base);
                (is_open && !is_vain).then_some(Need::Unknown)
            }
        })
    }

    /// Whether `project` is a bare `package.json` in a project of another language, with no
    /// registry to install it from.
    fn is_idle_tooling(&self, project: &Project, base: &Reading) -> bool {
        project.manager == Manager::NpmUnlocked
            && OTHER_MANIFESTS.iter().any(|name| base.manifests.text(name).is_some())
            && !crate::egress::is_granted(self.spec, self.lane)
    }

    fn need_after_change(&self, project: &Project, here: &Reading) -> Result<Option<Need>> {
        let has_own = self.has_own(project)?;
        Ok(match project.manager {
            _ if project.is_empty && project.lock.is_none() => None,
            Manager::Pip if !has_own => None,
            // As in CI, where the checkout is the pull request's and is installed already.
            _ if has_own && self.is_checked_out(project, here) => Some(Need::Spare),
            _ if has_own => Some(Need::Required),
            Manager::NpmUnlocked => Some(Need::Unknown),
            _ if self.is_tested(project, here) => Some(Need::Required),
            _ => Some(Need::Unknown),
        })
    }

    /// Whether the user has installed `project` themselves.
    fn has_own(&self, project: &Project) -> Result<bool> {
        let Self { store, spec, .. } = self;
        let ignored = store.ignored_files()?;
        let is_left = |name: &&str| ignored.join(project.path(name)).symlink_metadata().is_ok();
        // Some projects commit their packages.
        let is_committed = || {
            let loader = project.path(".pnp.cjs");
            let folder = project.path("node_modules/");
            store.mark_of(&spec.base.tree, |path| path == loader || path.starts_with(&folder))
        };
        Ok(project.manager.leaves().iter().any(is_left)
            || (project.manager.ecosystem() == Ecosystem::Npm && is_committed()?.is_some()))
    }

    /// Whether what the user has installed is plainly not what the base's lock file says.
    fn is_stale(&self, project: &Project, base: &Reading) -> Result<bool> {
        let Some(lock) = project.lock.as_ref().filter(|_| !project.manager.only_fetches()) else {
            return Ok(false);
        };
        let is_other_lock =
            self.users_copy(lock).is_some_and(|theirs| Some(&*theirs) != base.manifests.text(lock));
        let modules = self.store.ignored_files()?.join(project.path("node_modules"));
        let lacks = |name: &String| modules.join(name).symlink_metadata().is_err();
        // Yarn's Plug'n'Play leaves only other tools' caches in that folder.
        let keeps_modules =
            project.manager.ecosystem() == Ecosystem::Npm && project.manager != Manager::Yarn;
        Ok(is_other_lock
            || (keeps_modules
                && modules.is_dir()
                && base.manifests.direct(project).iter().any(lacks)))
    }

    /// Whether the user's checkout has the manifests of `project` just as `reading` has.
    fn is_checked_out(&self, project: &Project, reading: &Reading) -> bool {
        let mut files = reading.manifests.files().filter(|(path, _)| project.holds(path));
        files.all(|(path, text)| self.users_copy(path).as_deref() == Some(text))
    }

    /// The manifest at `path` in the user's checkout.
    fn users_copy(&self, path: &str) -> Option<String> {
        let file = Some(self.spec.repository.join(path)).filter(|file| file.is_file())?;
        Manifests::new([(path.to_owned(), fs::read(file).ok()?)]).text(path).map(str::to_owned)
    }

    /// Whether a command of the tests starts a program that needs the packages of `project`.
    fn is_tested(&self, project: &Project, reading: &Reading) -> bool {
        let spec = self.spec;
        let uses = |dir: &str, line: &String| {
            let mut words = line.split([' ', '=', ';', '\'', '"']);
            let names_it = !project.dir.is_empty()
                && words.any(|it| project.holds(it.trim_start_matches("./")));
            project.manager.serves(line) && (names_it || is_nearest(project, dir, reading))
        };
        match spec.suites.as_slice() {
            [] => spec.test.iter().any(|line| uses("", line)),
            suites => suites.iter().any(|suite| {
                suite.command.iter().chain(&suite.typecheck).any(|line| uses(&suite.dir, line))
            }),
        }
    }

    fn key(&self, line: &str, inputs: impl std::fmt::Debug) -> Digest {
        let Self { spec, host, .. } = self;
        let tools = TOOLS.map(|name| self.find(name).and_then(|path| release(&path)));
        // Scripts and editable installs hold the repository's path.
        let place = (env!("CARGO_PKG_VERSION"), &spec.repository, host.env());
        Digest::of(format!("{:?}", (line, inputs, tools, place)))
    }

    /// Where a sandbox finds `program`.
    fn find(&self, program: &str) -> Option<PathBuf> {
        let folders = self.host.env().get("PATH")?.split(':');
        folders.map(|folder| Path::new(folder).join(program)).find(|path| path.is_file())
    }
}

/// Whether `path` lies in `project`, and in no project of its ecosystem that is inside it.
fn is_nearest(project: &Project, path: &str, reading: &Reading) -> bool {
    let is_kin = |other: &&Project| other.manager.ecosystem() == project.manager.ecosystem();
    reading
        .projects
        .iter()
        .filter(is_kin)
        .rfind(|it| it.holds(path))
        .is_some_and(|it| it.is(project))
}

/// What changes when the program at `path` is upgraded. npm dates every file alike, but not folders.
fn release(path: &Path) -> Option<(PathBuf, u64, [Option<SystemTime>; 2])> {
    let path = path.canonicalize().ok()?;
    let changed = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    let is_package = path.iter().any(|name| name == "node_modules");
    let times = [changed(&path), path.parent().filter(|_| is_package).and_then(changed)];
    let bytes = path.metadata().ok()?.len();
    Some((path, bytes, times))
}
