//! Reads each file to its end, and then holds the names that files give each other against them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use provost_core::error::did_you_mean;
use provost_core::extras::Extras;
use provost_core::id::{LaneName, TaskId};
use provost_core::lane::DEFAULT_LANE;
use provost_core::limits::Limits;
use provost_core::plan::Task;
use provost_core::plugin::Role;
use provost_core::policy::Origin;
use provost_core::scope::Scope;
use provost_core::{Error, Result};
use provost_formats::lane::{self, LaneFile, OWN_KPIS};
use provost_formats::plan::{self, spell_lane};
use provost_formats::settings::Settings;
use provost_formats::{Source, policy, profile, workflow};

use super::files::{File, Kind, Owner};
use crate::start::agent::BUILTIN;
use crate::start::rules::WORKFLOWS_DIR;

/// What a check found.
#[derive(Debug, Default)]
pub struct Findings {
    /// The files that it read.
    pub files: Vec<PathBuf>,
    /// What keeps a run from starting.
    pub problems: Vec<Error>,
    /// What is valid, and counts for less than it seems to.
    pub warnings: Vec<Error>,
    /// The keys in each of a repository's files that need trust.
    pub(super) untrusted: BTreeMap<PathBuf, BTreeSet<String>>,
}

impl Findings {
    pub(super) fn of(files: &[File]) -> Self {
        let paths = files.iter().map(|file| file.path.clone()).collect();
        let mut findings = Self { files: paths, ..Self::default() };
        let of_kind = |kind| files.iter().filter(move |file| file.kind == kind);

        let parse = |file: &File| Settings::parse(file.source.as_ref().ok()?).ok();
        let settings = Vec::from_iter(of_kind(Kind::Settings).map(parse));
        let has_gates = (settings.iter().flatten())
            .any(|it| !(it.gates.commands.is_empty() && it.plugins.is_empty()));
        // Settings that cannot be read may have any plugin.
        let extras = Option::<Vec<_>>::from_iter(settings).map(|all| {
            let plugins = all.into_iter().flat_map(|it| it.plugins);
            let nodes = plugins.filter(|(_, plugin)| plugin.adds.contains(&Role::Node));
            Extras { plugins: nodes.collect(), ..Extras::default() }
        });
        let workflows = findings.workflows(of_kind(Kind::Workflow), extras.as_ref());
        let own_lanes = findings.lanes(of_kind(Kind::Lane), &workflows, has_gates);
        let lanes = own_lanes.iter().map(LaneName::as_str);
        let lanes = Vec::from_iter(lanes.chain(lane::builtin_names().map(|name| name as &str)));
        let mut agents = Vec::from_iter([BUILTIN].into_iter().chain(profile::shipped_names()));
        for file in of_kind(Kind::Profile) {
            findings.read(file, profile::parse);
            agents.push(file.stem());
        }
        of_kind(Kind::Settings).for_each(|file| findings.settings(file, &lanes, &agents));
        of_kind(Kind::Policy).for_each(|file| findings.policies(file));
        of_kind(Kind::Plan).for_each(|file| findings.plan(file, &lanes));
        for file in of_kind(Kind::Broker) {
            let source = file.source.as_ref().map_err(|error| vec![error.clone()]);
            let read = source.and_then(|it| provost_formats::broker::parse(it, &lanes));
            findings.problems.extend(read.err().unwrap_or_default());
        }
        for file in files {
            let Kind::Knowledge(kind) = file.kind else { continue };
            let source = file.source.as_ref().map_err(|error| vec![error.clone()]);
            findings
                .problems
                .extend(source.and_then(|it| kind.check(it)).err().unwrap_or_default());
        }
        findings.problems.extend(super::packs::faults(files));

        findings.problems.sort_by_key(|fault| {
            let place = fault.place.as_ref()?;
            Some((files.iter().position(|file| file.path == place.path), place.line))
        });
        findings
    }

    /// Drops all that is not about the file at `path`.
    pub(super) fn keep_to(&mut self, path: &Path) {
        let is_in_it = |fault: &Error| fault.place.as_ref().is_some_and(|at| at.path == path);
        self.files.retain(|file| file == path);
        self.problems.retain(is_in_it);
        self.warnings.retain(is_in_it);
    }

    fn read<T>(&mut self, file: &File, parse: impl Fn(&Source) -> Result<T>) -> Option<T> {
        let (read, faults) = match &file.source {
            Ok(source) => source.faults(parse),
            Err(error) => (None, vec![error.clone()]),
        };
        let placed = |it: Error| if it.place.is_some() { it } else { it.at(&file.path, None) };
        self.problems.extend(faults.into_iter().map(placed));
        read
    }

    fn ask_trust(&mut self, file: &File, key: String) {
        if file.owner == Owner::Repository {
            self.untrusted.entry(file.path.clone()).or_default().insert(key);
        }
    }

    /// Returns each workflow's name, and what keeps it from being run.
    fn workflows<'f>(
        &mut self,
        files: impl Iterator<Item = &'f File>,
        extras: Option<&Extras>,
    ) -> BTreeMap<&'f str, Vec<Error>> {
        let mut workflows = BTreeMap::from([(workflow::DEFAULT, Vec::new())]);
        for file in files {
            let read = self.read(file, workflow::parse);
            let mut obstacles = read.as_ref().map(|it| it.obstacles.clone()).unwrap_or_default();
            let missing =
                read.iter().zip(extras).flat_map(|(it, all)| all.missing_nodes(&it.workflow));
            for (name, fault) in missing {
                let names_it =
                    |line: &str| line.split_once("plugin").is_some_and(|it| it.1.contains(name));
                let line = file.text().lines().position(names_it).map(|index| index + 1);
                obstacles.push(fault.at(&file.path, line));
            }
            self.warnings.extend(obstacles.iter().cloned());
            workflows.insert(file.stem(), obstacles);
        }
        workflows
    }

    /// Returns the lanes' names. The settings may have gates of the user's, which can give any KPI.
    fn lanes<'f>(
        &mut self,
        files: impl Iterator<Item = &'f File>,
        workflows: &BTreeMap<&str, Vec<Error>>,
        has_gates: bool,
    ) -> Vec<LaneName> {
        let mut names = Vec::new();
        for file in files {
            let Some(LaneFile { lane, workflow_line, for_builtin_only, .. }) =
                self.read(file, |source| lane::parse(source, Limits::default(), &[]))
            else {
                names.push(LaneName::new(file.stem()));
                continue;
            };
            if file.owner != Owner::Nobody && names.contains(&lane.name) {
                let error = Error::input(format!("two files define the lane `{}`", lane.name));
                self.problems.push(error.at(&file.path, None).hint("rename or remove one"));
            }
            let name = lane.workflow.as_str();
            let in_folder = Path::new(name).strip_prefix(WORKFLOWS_DIR).unwrap_or(name.as_ref());
            let stem = in_folder.with_extension("");
            match workflows.get(name).or_else(|| workflows.get(stem.to_str()?)) {
                Some(obstacles) => {
                    let found = self.warnings.extract_if(.., |it| obstacles.contains(it));
                    self.problems.extend(found);
                }
                None => self.problems.push(
                    Error::input(format!("there is no workflow `{name}` in {WORKFLOWS_DIR}"))
                        .at(&file.path, workflow_line)
                        .hint(did_you_mean(name, workflows.keys().copied())),
                ),
            }
            for key in for_builtin_only {
                let words = format!("{key} is not enforced on a third-party agent");
                let line = line_of(file, key.rsplit('.').next().unwrap_or(key));
                self.warnings.push(Error::input(words).at(&file.path, line));
            }
            if !has_gates && lane.gates.commands.is_empty() {
                self.warnings.extend(lane.kpis.iter().filter_map(|it| unmeasured(file, &it.name)));
            }
            if !lane.hosts.is_empty() {
                self.ask_trust(file, "network".to_owned());
            }
            if !lane.extras.shares.is_empty() {
                self.ask_trust(file, "tools".to_owned());
            }
            names.push(lane.name);
        }
        names
    }

    fn settings(&mut self, file: &File, lanes: &[&str], agents: &[&str]) {
        let Some(mut settings) = self.read(file, Settings::parse) else { return };
        let lane = settings.lane.as_ref().map(|lane| spell_lane(lane.as_str(), lanes));
        let lane = lane.as_ref().map(LaneName::as_str);
        for (key, name, known) in
            [("lane", lane, lanes), ("agent", settings.agent.as_deref(), agents)]
        {
            if let Some(name) = name.filter(|name| !known.contains(name)) {
                let error = Error::input(format!("there is no {key} `{name}`"))
                    .at(&file.path, line_of(file, key))
                    .hint(did_you_mean(name, known.iter().copied()));
                // The user's lane may be one of another repository, and a flag may name another.
                let is_fault = !(key == "lane" && file.owner == Owner::User);
                if is_fault { &mut self.problems } else { &mut self.warnings }.push(error);
            }
        }
        if file.owner == Owner::Repository && settings.embedding_model.is_some() {
            let warning = Error::input("`embedding_model` has no effect in a repository")
                .at(&file.path, line_of(file, "embedding_model"))
                .hint("set it in your own config.toml");
            self.warnings.push(warning);
        }
        settings.distrust().into_iter().for_each(|(key, _)| self.ask_trust(file, key));
    }

    fn policies(&mut self, file: &File) {
        let origin =
            if file.owner == Owner::Repository { Origin::Repository } else { Origin::User };
        let policies = self.read(file, |source| policy::parse(source, origin));
        let doubts = policies.iter().flatten().filter_map(policy::doubt);
        self.warnings.extend(doubts.map(|doubt| Error::input(doubt).at(&file.path, None)));
    }

    fn plan(&mut self, file: &File, lanes: &[&str]) {
        let lane = LaneName::new(DEFAULT_LANE);
        let template = Task::new(TaskId::new("task"), String::new(), lane, Scope::default());
        self.problems.extend(match &file.source {
            Ok(source) => plan::read(source, &template, lanes).err().unwrap_or_default(),
            Err(error) => vec![error.clone()],
        });
    }
}

/// The first line that begins with `key`.
fn line_of(file: &File, key: &str) -> Option<usize> {
    file.text().lines().position(|line| line.trim_start().starts_with(key)).map(|index| index + 1)
}

/// A warning, unless Provost computes `kpi` itself.
fn unmeasured(file: &File, kpi: &str) -> Option<Error> {
    if OWN_KPIS.contains(&kpi) {
        return None;
    }
    let guess = Some(did_you_mean(kpi, OWN_KPIS.iter().copied())).filter(|it| it.ends_with('?'));
    let hint = guess.unwrap_or_else(|| "add a command that prints it to `gates.commands`".into());
    let warning = Error::input(format!("no gate gives the KPI `{kpi}`, so it is never measured"));
    Some(warning.at(&file.path, line_of(file, "kpis")).hint(hint))
}
