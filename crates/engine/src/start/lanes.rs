//! Checks a plan against its lanes, and names what they ask for and will not get.

use std::collections::{BTreeMap, BTreeSet};

use provost_core::id::LaneName;
use provost_core::lane::{Delivery, Forbidden, Lane, spec_for};
use provost_core::plan::{Flaw, Plan, Task};
use provost_core::spec::{Agent, Revision};
use provost_core::{Error, Result};
use provost_formats::lane::LaneFile;
use provost_gates::narrative::lacks_reference;

use super::Draft;
use super::rules::Rules;

impl Draft {
    /// Refuses a task that lacks the spec which its lane needs, and notes each downgrade.
    pub(super) fn check_lanes(
        &mut self,
        rules: &Rules,
        plan: &Plan,
        agent: &Agent,
        base: &Revision,
    ) -> Result<()> {
        let used: BTreeSet<_> = plan.tasks().iter().map(|task| &task.lane).collect();
        let mut delivers = BTreeMap::new();
        for name in used {
            let file = rules.lane_file(name)?;
            self.notices.extend(downgrades(&file, agent));
            let forbidden = Forbidden::new(&file.lane.forbidden);
            if !forbidden.is_empty() && self.store.holds_any(&base.commit, &forbidden)? {
                self.notices.push(format!(
                    "git holds files that lane {name} may not read, so its agents see no history"
                ));
            }
            // No file is listed for a lane that would do without any.
            if lacks_reference(&file.lane, &[])
                && lacks_reference(&file.lane, &self.store.files(&base.tree)?)
            {
                self.notices.push(format!(
                    "work in lane {name} will need your review: it measures bleu, and there is no \
                     `reference` under [gates]; the lanes Docs and one_off need none"
                ));
            }
            delivers.insert(name, file.lane.delivers);
        }
        if delivers.values().any(|delivers| *delivers == Delivery::Implementation) {
            check_specs(plan, &delivers, &self.store.files(&base.tree)?).map_err(|it| it.error)?;
        }
        Ok(())
    }
}

/// The first task of `plan` that lacks the spec which its lane needs.
pub(crate) fn check_against_lanes(
    plan: &Plan,
    lanes: &BTreeMap<LaneName, Lane>,
    files: &[String],
) -> Option<Flaw> {
    let delivers = lanes.iter().map(|(name, lane)| (name, lane.delivers)).collect();
    check_specs(plan, &delivers, files).err()
}

/// A spec is in the repository already, or comes from a task that this one waits for.
fn check_specs(
    plan: &Plan,
    delivers: &BTreeMap<&LaneName, Delivery>,
    files: &[String],
) -> Result<(), Flaw> {
    let is = |task: &Task, wanted| delivers.get(&task.lane) == Some(&wanted);
    let (tasks, dependents) = (plan.tasks(), plan.dependents());
    let mut supplied = BTreeSet::new();
    let mut todo: Vec<_> = (0..tasks.len()).filter(|&at| is(&tasks[at], Delivery::Spec)).collect();
    while let Some(at) = todo.pop() {
        todo.extend(dependents[at].iter().filter(|&&next| supplied.insert(next)));
    }
    for (at, task) in tasks.iter().enumerate() {
        if is(task, Delivery::Implementation)
            && !supplied.contains(&at)
            && let Err(specs) = spec_for(&task.goal, files)
        {
            let hint = match specs.first() {
                Some(spec) => {
                    format!("name one of the {} in the task, such as {spec}", specs.len())
                }
                None => "commit one as docs/specs/NAME.md, or have it written: --lane create_spec"
                    .to_owned(),
            };
            let message = format!("lane {} needs a spec, and `{}` has none", task.lane, task.id);
            return Err(Flaw { task: at, error: Error::input(message).hint(hint) });
        }
    }
    Ok(())
}

pub(super) fn downgrades(file: &LaneFile, agent: &Agent) -> Vec<String> {
    let LaneFile { lane: Lane { name, limits, .. }, for_builtin_only, .. } = file;
    let mut notices = Vec::new();
    if !for_builtin_only.is_empty() && !matches!(agent, Agent::Builtin { .. }) {
        notices.push(format!(
            "lane {name} sets {}, which Provost can enforce only on the built-in agent",
            for_builtin_only.join(", ")
        ));
    }
    if limits.cores(std::thread::available_parallelism().map_or(1, usize::from)) == 0 {
        notices.push(format!(
            "lane {name} sets limits.max_cpu_pct below one core, so its sandboxes get a whole one"
        ));
    }
    notices
}

/// A watch works in the user's own folder and has no gates, so only a lane's commands bind it.
pub(super) fn unkept_by_watch(lane: &Lane) -> Option<String> {
    let bounds_files =
        [&lane.forbidden, &lane.writable, &lane.roots].iter().any(|globs| !globs.is_empty());
    (bounds_files || lane.patch_only || lane.delivers != Delivery::Changes).then(|| {
        format!(
            "lane {} has rules on what is read and written, which a watch does not enforce",
            lane.name
        )
    })
}
