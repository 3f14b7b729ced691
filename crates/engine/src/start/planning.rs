//! Starts a run that has an initiative, and must first come by a plan.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use provost_core::id::LaneName;
use provost_core::plan::{Plan, Task};
use provost_core::planning::{self, Files, Output, Planning};
use provost_core::spec::{Agent, RunKind, RunSpec};
use provost_core::{Error, Result};
use provost_gateway::Gateway;
use provost_workspace::Repository;

use super::rules::Rules;
use super::source::read_source;
use super::{Draft, Job, Request};
use crate::Engine;

/// Something to be built, of which a planner is to make tasks.
#[derive(Debug, Clone)]
pub struct Initiative {
    /// Where it is written.
    pub words: Words,
    /// What follows the plan.
    pub then: AfterPlanning,
}

/// The words of an initiative.
#[derive(Debug, Clone)]
pub enum Words {
    /// As they were typed.
    Sentence(String),
    /// In this file.
    Prd(PathBuf),
}

/// What a run does once it has a plan.
#[derive(Debug, Clone)]
pub enum AfterPlanning {
    /// It asks for approval, and then does the work.
    Ask,
    /// It does the work.
    Start,
    /// It ends.
    End {
        /// The plan file to write, if not one in the run's folder.
        output: Option<PathBuf>,
        /// Whether that file and its PRD may replace others.
        may_replace: bool,
    },
}

impl Initiative {
    /// Its text. A file is read each time, and may be a pipe.
    pub(super) fn text(&self, dir: &Path) -> Result<String> {
        match &self.words {
            Words::Sentence(text) if text.trim().is_empty() => {
                Err(Error::input("there is nothing to plan")
                    .hint("say what to build, or give a PRD: provost plan --file PRD.md"))
            }
            Words::Sentence(text) => Ok(text.trim().to_owned()),
            Words::Prd(path) => Ok(provost_formats::prd::parse(&read_source(dir, path)?)?.into()),
        }
    }

    fn output(&self, dir: &Path) -> Result<Option<Output>> {
        let AfterPlanning::End { output: Some(named), may_replace } = &self.then else {
            return Ok(None);
        };
        let files = Files { plan: dir.join(named), prd: dir.join(named).with_extension("prd.md") };
        let refuse = |why: &str, path: &Path, hint: &str| {
            Err(Error::input(format!("cannot write the plan: {why}")).at(path, None).hint(hint))
        };
        if !files.plan.parent().is_some_and(Path::is_dir) {
            return refuse("its folder does not exist", &files.plan, "create the folder first");
        }
        for path in [&files.plan, &files.prd] {
            if path.is_dir() {
                return refuse("this is a folder", path, "name a file, such as plan.json");
            }
            if path.symlink_metadata().is_ok() && !may_replace {
                return refuse("this file exists", path, "name another, or add --force");
            }
        }
        Ok(Some(Output { files, may_replace: *may_replace }))
    }
}

impl Engine {
    /// The plan in the file that `request` names, checked as a planner's is.
    pub fn checked_plan(&self, request: &Request, path: &Path) -> Result<Plan> {
        let mut draft = self.draft(Repository::discover(&request.dir)?)?;
        let start = draft.repository.resolve(request.base.as_deref().unwrap_or("HEAD"))?;
        let rules =
            self.rules(&draft.repository, &start, request.flags.clone(), &mut Vec::new())?;
        let base = draft.base(start, request.include_dirty, request.base.is_none())?;
        let files = draft.store.files(&base.tree)?;
        let (source, template) = (read_source(&request.dir, path)?, rules.template(request)?);
        let check = |plan: Plan| match planning::ungrounded(&plan, &files) {
            flaws if flaws.is_empty() => Ok(plan),
            flaws => Err(flaws),
        };
        provost_formats::plan::read_and(&source, &template, &rules.lane_names(), check)
            .map_err(provost_formats::plan::as_one)
    }
}

impl Draft {
    /// Gives `spec` every lane that a task `like` this one could run in, and returns what the user
    /// should know of each once it is used.
    pub(super) fn offer_all_lanes(
        &self,
        spec: &mut RunSpec,
        like: &Task,
        rules: &Rules,
    ) -> Result<BTreeMap<LaneName, Vec<String>>> {
        let mut notices = BTreeMap::new();
        for name in rules.lane_names().into_iter().map(LaneName::new) {
            let mut said = super::lanes::downgrades(&rules.lane_file(&name)?, &spec.agent);
            let alone = plan_of(Task { lane: name.clone(), ..like.clone() })?;
            // A lane whose workflow cannot run is not on offer.
            let Ok((lanes, workflows)) = rules.used_by(&alone, &mut said) else { continue };
            said.retain(|notice| !self.notices.contains(notice));
            notices.extend((!said.is_empty()).then_some((name, said)));
            spec.lanes.extend(lanes);
            spec.workflows.extend(workflows);
        }
        Ok(notices)
    }

    /// Makes the only task of `spec` a planner's, if `request` has an initiative. All the lanes
    /// that its plan might use are fixed now, so nothing that changes meanwhile changes the rules.
    pub(super) fn with_planning(
        &self,
        mut spec: RunSpec,
        request: &Request,
        rules: &Rules,
        gateway: &Gateway,
    ) -> Result<RunSpec> {
        let (Job::Initiative(initiative), [asked]) = (&request.job, spec.plan.tasks()) else {
            return Ok(spec);
        };
        if spec.agent.own_login().is_some() {
            return Err(Error::input("the planner needs an API key, and cannot use --own-login")
                .hint("make the plan with `provost plan`, then `provost run --own-login --plan`"));
        }
        let named = spec.agent.model().or(rules.settings.model.as_ref()).cloned();
        let model = named.map_or_else(|| gateway.providers().default_model(), Ok)?;
        gateway.providers().check(&model)?;
        super::check_budget(&Agent::Builtin { model: model.clone() }, &rules.settings, gateway)?;

        let asked = asked.clone();
        let notices = self.offer_all_lanes(&mut spec, &asked, rules)?;
        let lane = rules.lane()?.for_planner();
        if asked.lane == lane.name {
            let message = format!("the planner has the lane name `{}` to itself", lane.name);
            return Err(Error::input(message).hint("rename your lane"));
        }
        spec.workflows.insert(lane.workflow.clone(), planning::workflow());
        spec.lanes.insert(lane.name.clone(), lane);
        let planning = Planning {
            file: match &initiative.words {
                Words::Prd(path) => Some(path.clone()),
                Words::Sentence(_) => None,
            },
            model,
            needs_approval: matches!(initiative.then, AfterPlanning::Ask),
            lane: asked.lane.clone(),
            is_lane_fixed: request.flags.lane.is_some(),
            scope: request.scope.clone(),
            notices,
            output: initiative.output(&request.dir)?,
        };
        let ends = matches!(initiative.then, AfterPlanning::End { .. });
        Ok(RunSpec {
            plan: plan_of(planning::task(asked.goal.clone()))?,
            planning: Some(Box::new(planning)),
            kind: if ends { RunKind::Planning } else { spec.kind },
            expected: None,
            ..spec
        })
    }
}

pub(super) fn plan_of(task: Task) -> Result<Plan> {
    let lane = task.lane.clone();
    Plan::new(vec![task], &[lane.as_str()]).map_err(|mut flaws| flaws.remove(0).error)
}
