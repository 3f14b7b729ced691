//! Makes a run one that builds modules: a task for each, the module workflow, and a rule pack.

use std::path::Path;

use provost_core::contract::Level;
use provost_core::lane::{Delivery, Forbidden, Lane};
use provost_core::module::build::{Order, WORKFLOW};
use provost_core::plan::{Plan, Task};
use provost_core::scope::Scope;
use provost_core::spec::RunSpec;
use provost_core::{Error, Result};
use provost_formats::{pack, workflow};

use super::rules::Rules;
use super::source::read_source;
use super::{Draft, Job, Request};

/// One task for each module, in the lane of `template`.
pub(super) fn plan(orders: &[Order], template: &Task) -> Result<Plan> {
    let cards = orders.iter().map(|order| order.card(&template.lane, orders));
    Plan::new(cards.collect::<Result<_>>()?, &[template.lane.as_str()]).map_err(|mut flaws| {
        let flaw = flaws.remove(0);
        let spec = &orders[flaw.task].spec;
        flaw.error.at(&spec.path, Some(spec.line))
    })
}

impl Draft {
    /// `spec` with the modules that `request` asks for, or that the branch of a follow-up holds.
    pub(super) fn with_modules(
        &self,
        mut spec: RunSpec,
        request: &Request,
        rules: &Rules,
    ) -> Result<RunSpec> {
        spec.modules = match (&request.job, &self.legacy, spec.plan.tasks()) {
            (Job::Modules(orders), ..) => {
                orders.iter().try_for_each(|order| check_room(order, &spec, &request.scope))?;
                let read = |path: &Path| Ok(read_source(&request.dir, path)?.text().to_owned());
                let mut orders = orders.clone();
                orders.iter_mut().try_for_each(|order| order.read_context(read))?;
                orders
            }
            (_, Some(legacy), [only]) => {
                let handed = |order: &Order| Order { task: only.id.clone(), ..order.clone() };
                legacy.modules.iter().map(handed).collect()
            }
            _ => Vec::new(),
        };
        rules.fit_to_modules(spec)
    }
}

impl Rules {
    /// Gives the lanes of a run with modules their workflow, and L9's pack unless they have their own.
    pub(super) fn fit_to_modules(&self, mut spec: RunSpec) -> Result<RunSpec> {
        if spec.modules.is_empty() {
            return Ok(spec);
        }
        for lane in spec.lanes.values_mut() {
            if lane.packs.iter().all(|it| it.name != pack::L9 && it.module == Default::default()) {
                lane.packs.push(self.pack(pack::L9)?);
            }
            if lane.workflow == workflow::DEFAULT && !self.has_workflow(workflow::DEFAULT) {
                let file = self.workflow(WORKFLOW)?;
                file.obstacles.into_iter().next().map_or(Ok(()), Err)?;
                lane.extras.check_nodes(&file.workflow)?;
                WORKFLOW.clone_into(&mut lane.workflow);
                spec.workflows.insert(WORKFLOW.to_owned(), file.workflow);
            }
        }
        spec.workflows.retain(|name, _| spec.lanes.values().any(|lane| lane.workflow == *name));
        spec.workflows.values_mut().for_each(|workflow| workflow.add_module_phases());
        Ok(spec)
    }
}

/// Refuses a module with a file that could never be delivered, before its agent is paid to try.
fn check_room(order: &Order, run: &RunSpec, scope: &Scope) -> Result<()> {
    let card = run.plan.tasks().iter().find(|task| task.id == order.task);
    let Some(lane) = card.and_then(|task| run.lanes.get(&task.lane)) else { return Ok(()) };
    let Lane { name, writable, roots, .. } = lane;
    if matches!(lane.delivers, Delivery::Report | Delivery::Spec) {
        return Err(Error::input(format!("lane {name} delivers no code, so it builds no module"))
            .hint("name another: --lane Code-Impl"));
    }
    let (forbidden, charter) = (Forbidden::new(&lane.forbidden), run.contracts.charter());
    for file in &order.spec.allowed_new_files {
        let path = file.text.as_str();
        let excludes = |scope: &Scope| !scope.is_empty() && scope.partition([path]).0.is_empty();
        let ban = charter.rule(path).filter(|ruling| ruling.level == Level::Forbidden);
        let obstacle = match ban {
            Some(ruling) => format!("the contract at {}", ruling.place),
            None if excludes(scope) => "--scope".to_owned(),
            None if excludes(writable) || excludes(roots) || forbidden.covers(path.as_ref()) => {
                format!("lane {name}")
            }
            None => continue,
        };
        let id = &order.spec.id;
        return Err(Error::input(format!("{id} has to create {path}, which {obstacle} rules out"))
            .at(&order.spec.path, Some(file.line))
            .hint("move the file in the spec, or allow the path"));
    }
    Ok(())
}
