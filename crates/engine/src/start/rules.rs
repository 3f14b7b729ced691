//! Gathers the settings, lanes and workflows of a run.
//!
//! A repository's own come from the base commit, so an agent cannot change the rules that judge it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use provost_core::error::did_you_mean;
use provost_core::id::{CommitId, LaneName, TaskId};
use provost_core::lane::{CLASSES, DEFAULT_LANE, Lane};
use provost_core::plan::{Plan, Task};
use provost_core::policy::Policy;
use provost_core::workflow::Workflow;
use provost_core::{Error, Result};
use provost_formats::Source;
use provost_formats::hosts::HostGrant;
use provost_formats::lane::{self, LaneFile};
use provost_formats::plan::spell_lane;
use provost_formats::settings::Settings;
use provost_formats::workflow::{self, WorkflowFile};
use provost_workspace::Repository;

use super::contracts;
use super::source::read_source;
use crate::{Engine, Library};

pub(super) const SETTINGS_FILE: &str = "provost.toml";
pub(super) const LANES_DIR: &str = ".provost/lanes";
pub(super) const WORKFLOWS_DIR: &str = ".provost/workflows";

/// All the rules that a repository and its user have.
pub(super) struct Rules {
    pub(super) settings: Settings,
    pub(super) policies: Vec<Policy>,
    pub(super) contracts: provost_core::contract::Contracts,
    pub(super) knowledge: provost_core::knowledge::Knowledge,
    /// The repository's own.
    lanes: Vec<LaneFile>,
    builtin: Lane,
    pub(super) packs: Vec<Source>,
    workflows: BTreeMap<String, Source>,
}

impl Engine {
    /// The settings at `commit`: flags first, then the repository's, then the user's.
    pub(super) fn settings(
        &self,
        repository: &Repository,
        commit: &CommitId,
        flags: Settings,
        notices: &mut Vec<String>,
    ) -> Result<Settings> {
        let users = self.users_settings()?;
        let Some(bytes) = repository.read_at(commit, SETTINGS_FILE)? else {
            if repository.root().join(SETTINGS_FILE).exists() {
                notices
                    .push(format!("{SETTINGS_FILE} counts only once it is committed to the base"));
            }
            return crate::login::over(flags, users, notices);
        };
        let mut own = Settings::parse(&Source::new(SETTINGS_FILE, &bytes)?)?;
        self.vet_settings(repository, commit, &mut own, notices)?;
        crate::login::over(flags, own.or(users), notices)
    }

    /// The user's own `config.toml`.
    pub fn users_settings(&self) -> Result<Settings> {
        let config = self.home.config_file();
        if !config.exists() {
            return Ok(Settings::default());
        }
        Settings::parse(&read_source(Path::new(""), &config)?)
    }

    pub(super) fn rules(
        &self,
        repository: &Repository,
        commit: &CommitId,
        flags: Settings,
        notices: &mut Vec<String>,
    ) -> Result<Rules> {
        let mut settings = self.settings(repository, commit, flags, notices)?;
        self.add_granted_registries(repository.root(), &mut settings);
        let builtin = lane::builtin(settings.limits.into())?;
        let mut lanes: Vec<LaneFile> = Vec::new();
        for source in sources(repository, commit, LANES_DIR)? {
            let file = lane::parse(&source, builtin.limits, &builtin.allow)?;
            if lanes.iter().any(|other| other.lane.name == file.lane.name) {
                let error = Error::input(format!("two files define the lane `{}`", file.lane.name));
                return Err(error.at(source.path(), None).hint("rename or remove one"));
            }
            lanes.push(file);
        }
        for file in &mut lanes {
            self.vet_lane(repository, commit, &mut file.lane, notices)?;
        }
        let named = |source: Source| {
            (source.path().file_stem().unwrap_or_default().to_string_lossy().into_owned(), source)
        };
        Ok(Rules {
            knowledge: super::knowledge::at_commit(repository, commit, &settings, notices)?,
            settings,
            policies: self.policies(repository, commit, notices)?,
            contracts: contracts::in_force(contracts::at_commit(repository, commit)?, notices)?,
            lanes,
            builtin,
            packs: sources(repository, commit, super::packs::PACKS_DIR)?,
            workflows: sources(repository, commit, WORKFLOWS_DIR)?.into_iter().map(named).collect(),
        })
    }

    /// The workflow that `name` stands for: a file, one of the repository at `dir`, or the default.
    pub fn workflow(&self, dir: &Path, name: Option<&str>) -> Result<WorkflowFile> {
        let name = name.unwrap_or(workflow::DEFAULT);
        if dir.join(name).is_file() {
            return workflow::parse(&read_source(dir, name.as_ref())?);
        }
        if let Some(folder) = Library::find(dir, Some(name.as_ref())).ok().filter(Library::is_peg) {
            return folder.peg().drawing();
        }
        let repository = match Repository::discover(dir) {
            Ok(repository) => repository,
            Err(_) if name == workflow::DEFAULT => return workflow::builtin(),
            Err(_) => {
                return Err(Error::input(format!("there is no workflow or file `{name}`"))
                    .hint("check the path"));
            }
        };
        self.rules(&repository, &repository.resolve("HEAD")?, Settings::default(), &mut Vec::new())?
            .workflow(name)
    }
}

impl Rules {
    pub(super) fn lane_names(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.lanes.iter().map(|file| file.lane.name.as_str()).collect();
        for name in lane::builtin_names() {
            names.extend((!names.contains(&name)).then_some(name));
        }
        names
    }

    /// The repository's lane of this name, or else the built-in one.
    pub(super) fn lane_file(&self, name: &LaneName) -> Result<LaneFile> {
        let mut file = match self.lanes.iter().find(|file| file.lane.name == *name) {
            Some(file) => file.clone(),
            None => lane::builtin_named(name.as_str(), &self.builtin)?
                .ok_or_else(|| Error::input(format!("there is no lane `{name}`")))?,
        };
        file.lane.hosts.extend(HostGrant::patterns(&self.settings.hosts));
        file.lane.hosts.extend(self.settings.registries.patterns());
        file.lane.registries = self.settings.registries.listed();
        file.lane.setup = file.lane.setup.or(self.settings.setup.clone());
        file.lane.gates = file.lane.gates.or(self.settings.gates.clone());
        file.lane.packs = self.packs_of(&file.lane.gates)?;
        file.lane.extras.connectors.clone_from(&self.settings.connectors);
        file.lane.extras.plugins.clone_from(&self.settings.plugins);
        Ok(file)
    }

    /// The lane of tasks that name none.
    pub(super) fn usual_lane(&self) -> Result<LaneName> {
        let names = self.lane_names();
        let lane =
            spell_lane(self.settings.lane.as_ref().map_or(DEFAULT_LANE, LaneName::as_str), &names);
        if names.contains(&lane.as_str()) {
            return Ok(lane);
        }
        Err(Error::input(format!("there is no lane `{lane}`"))
            .hint(did_you_mean(lane.as_str(), names)))
    }

    /// What a task of `request` has where it names nothing.
    pub(super) fn template(&self, request: &super::Request) -> Result<Task> {
        Ok(Task::new(TaskId::new("task"), String::new(), self.usual_lane()?, request.scope.clone()))
    }

    /// The lane that [`usual_lane`](Self::usual_lane) names.
    pub(super) fn lane(&self) -> Result<Lane> {
        Ok(self.lane_file(&self.usual_lane()?)?.lane)
    }

    /// The lanes and workflows that `plan` needs.
    pub(super) fn used_by(
        &self,
        plan: &Plan,
        notices: &mut Vec<String>,
    ) -> Result<(BTreeMap<LaneName, Lane>, BTreeMap<String, Workflow>)> {
        let names = [self.lane_names(), vec![provost_core::planning::LANE]].concat();
        for name in self.settings.lane_budgets.keys() {
            if !names.iter().any(|lane| lane.eq_ignore_ascii_case(name.as_str())) {
                notices.push(format!("[lane_budgets] caps `{name}`, which is no lane here"));
            }
        }
        let (mut lanes, mut workflows) = (BTreeMap::new(), BTreeMap::new());
        let used: BTreeSet<_> = plan.tasks().iter().map(|task| &task.lane).collect();
        let used = used.into_iter().map(|name| self.lane_file(name)).collect::<Result<Vec<_>>>()?;
        for LaneFile { lane, workflow_line, .. } in &used {
            let file = self.workflow(&lane.workflow).map_err(|error| {
                match (&error.place, &lane.file) {
                    (None, Some(path)) => error.at(path, *workflow_line),
                    _ => error,
                }
            })?;
            file.obstacles.into_iter().next().map_or(Ok(()), Err)?;
            lane.extras.check_nodes(&file.workflow)?;
            notices.extend(crate::egress::notice(lane));
            workflows.insert(lane.workflow.clone(), file.workflow);
            lanes.insert(lane.name.clone(), lane.clone());
        }
        // A task may move to any other class, and keeps its place in the workflow as it does.
        if used.iter().any(|file| CLASSES.contains(&file.lane.name.as_str())) {
            for name in CLASSES.map(LaneName::new) {
                let LaneFile { lane, .. } = self.lane_file(&name)?;
                lanes.extend(workflows.contains_key(&lane.workflow).then_some((name, lane)));
            }
        }
        Ok((lanes, workflows))
    }

    /// Whether the repository has a workflow of this name.
    pub(super) fn has_workflow(&self, name: &str) -> bool {
        self.workflows.contains_key(name)
    }

    /// A lane names a workflow by its file's stem, or by its whole path.
    pub(super) fn workflow(&self, name: &str) -> Result<WorkflowFile> {
        let stem = Path::new(name)
            .strip_prefix(WORKFLOWS_DIR)
            .unwrap_or(Path::new(name))
            .with_extension("");
        match self.workflows.get(name).or_else(|| self.workflows.get(stem.to_str()?)) {
            Some(source) => workflow::parse(source),
            None if name == workflow::DEFAULT => workflow::builtin(),
            None if name == provost_core::module::build::WORKFLOW => workflow::module(),
            None => {
                let names = self.workflows.keys().map(String::as_str).chain([workflow::DEFAULT]);
                Err(Error::input(format!("no workflow `{name}` is committed in {WORKFLOWS_DIR}"))
                    .hint(did_you_mean(name, names)))
            }
        }
    }
}

/// The YAML and JSON files in a folder of `commit`.
pub(super) fn sources(
    repository: &Repository,
    commit: &CommitId,
    dir: &str,
) -> Result<Vec<Source>> {
    let is_data = |name: &str| {
        [".yaml", ".yml", ".json"].iter().any(|ending| name.to_ascii_lowercase().ends_with(ending))
    };
    let files = repository.read_dir_at(commit, dir)?.into_iter().filter(|(name, _)| is_data(name));
    files
        .map(|(name, bytes)| {
            Source::new(Path::new(dir).join(name.rsplit('/').next().unwrap_or(&name)), &bytes)
        })
        .collect()
}
