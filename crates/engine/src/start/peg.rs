//! Starts a run of a PEG folder, which is read as it is on the disk.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use provost_core::id::{CommitId, LaneName, ModelName, TaskId};
use provost_core::knowledge::Knowledge;
use provost_core::lane::{Delivery, Lane};
use provost_core::peg::{LANE, Outlet, Peg};
use provost_core::plan::Task;
use provost_core::scope::Scope;
use provost_core::score::metric::SELECTOR_ACCURACY;
use provost_core::spec::{Agent, Revision, RunKind, RunSpec};
use provost_core::{Doing, Error, Result};
use provost_formats::lane;
use provost_formats::peg::{GRAPH, Order, Ready};
use provost_formats::settings::Settings;
use provost_workspace::Repository;

use super::planning::plan_of;
use super::{check_budget, timeout_ms};
use crate::score::Scoring;
use crate::{Driver, Engine, Library};

/// Room for a loop, a repair, a second loop and a person's advice.
const USUAL_DRAFTS: u32 = 9;

/// What a user asks of a PEG folder.
#[derive(Debug, Clone)]
pub struct PegRequest {
    /// Where they stand.
    pub dir: PathBuf,
    /// The folder, as seen from there.
    pub folder: PathBuf,
    /// The work.
    pub order: Order,
    /// The model that grades, if not the run's own.
    pub judge: Option<ModelName>,
    /// Whether the folder's connectors may reach their servers.
    pub trust: bool,
    /// Whether its files are written into the folder itself.
    pub in_place: bool,
    /// Settings from flags, which win over those in files.
    pub flags: Settings,
}

impl Engine {
    /// Checks the request and the files that it needs, and records the start of its run.
    pub async fn start_peg(&self, request: PegRequest) -> Result<Driver> {
        let library = Library::find(&request.dir, Some(&request.folder))?;
        let (repository, head, outlet) = self.ground(&request, &library)?;
        self.validate(&repository, &head)?;
        let mut draft = self.draft(repository)?;
        let own = || Outlet::InPlace(self.home.run_dir(&draft.id).join("output"));
        let outlet = outlet.unwrap_or_else(own);
        let drafts = request.flags.attempts.map_or(USUAL_DRAFTS, NonZeroU32::get);
        let is_model_given = request.flags.model.is_some();
        let rules = self.rules(&draft.repository, &head, request.flags, &mut draft.notices)?;
        let settings = &rules.settings;
        let gateway = self.gateway_of_run(settings)?;
        let providers = gateway.providers();

        // A fault of the folder is told before a missing key is.
        let model = settings.model.clone().map_or_else(|| providers.default_model(), Ok);
        let judge = request.judge.or(model.clone().ok()).unwrap_or_else(|| ModelName::new(""));
        let ready = library.peg().ready(request.order, judge, outlet)?;
        let Ready { goal, workflow, knowledge, mut peg, macros, patience } = ready;
        if is_model_given {
            peg.leave_model_to_the_run();
        }
        check(&peg, &knowledge, request.trust)?;
        let model = model?;
        for model in [&model].into_iter().chain(peg.yardstick.as_ref().map(|it| &it.judge)) {
            providers.check(model)?;
            check_budget(&Agent::Builtin { model: model.clone() }, settings, &gateway)?;
        }
        if peg.yardstick.is_none() {
            draft.notices.push("no node scores the draft, so it is accepted unscored".to_owned());
        }

        let branch = format!("provost/{}", draft.id);
        if matches!(peg.outlet, Outlet::Branch(_)) {
            draft.repository.check_new_branch(&branch)?;
            draft.store.check_signer(&head)?;
        }
        let name = LaneName::new(LANE);
        let lane = Lane {
            name: name.clone(),
            workflow: LANE.to_owned(),
            delivers: Delivery::Report,
            ..lane::builtin(settings.limits.into())?
        };
        let id = TaskId::new("task");
        let base = Revision { tree: draft.store.tree_of(&head)?, commit: head };
        let plan = plan_of(Task::new(id, goal, name.clone(), Scope::default()))?;
        let mut spec = RunSpec {
            branch,
            cap_usd: settings.budget,
            caps: settings.caps(),
            attempts: drafts,
            window: settings.window(),
            timeout_ms: timeout_ms(settings),
            on_violation: settings.on_violation.unwrap_or_default(),
            recording: settings.recording(),
            lanes: BTreeMap::from([(name, lane)]),
            policies: rules.policies.clone(),
            contracts: rules.contracts.clone(),
            knowledge: Knowledge { memory: settings.keeping(true), ..knowledge },
            workflows: BTreeMap::from([(LANE.to_owned(), workflow)]),
            kind: RunKind::Peg,
            peg: Some(Box::new(peg)),
            ..RunSpec::new(draft.repository.root().to_owned(), base, plan, Agent::Builtin { model })
        };
        (spec.routing.macros, spec.routing.patience) = (macros, patience);
        self.teach(&mut spec)?;
        let passport = self.passport(&spec, &gateway)?;
        self.launch(draft, spec, passport, gateway, rules.settings.notify).await
    }

    /// The repository that a run of `library` belongs to, its last commit, and where the run
    /// writes, if not in its own folder. Only one that the commit holds can be changed on a branch.
    fn ground(
        &self,
        PegRequest { dir, in_place, .. }: &PegRequest,
        library: &Library,
    ) -> Result<(Repository, CommitId, Option<Outlet>)> {
        let folder = library.root().canonicalize().doing("find the folder")?;
        let repository = match Repository::discover(&folder).or_else(|_| Repository::discover(dir))
        {
            Ok(repository) => repository,
            Err(_) => Repository::stand_in(&self.stand_in_for(&folder)?)?,
        };
        let head = repository.resolve("HEAD")?;
        let graph = library.path(GRAPH);
        if !in_place
            && let Ok(within) = folder.strip_prefix(repository.root())
            && let Some(graph) = within.join(graph.file_name().unwrap_or_default()).to_str()
            && repository.read_at(&head, graph)?.is_some()
        {
            let outlet = Outlet::Branch(within.to_owned());
            return Ok((repository, head, Some(outlet)));
        }
        Ok((repository, head, in_place.then_some(Outlet::InPlace(folder))))
    }
}

/// Fails for a connector that is not trusted or lacks an argument, and for a metric that cannot be
/// computed.
fn check(peg: &Peg, knowledge: &Knowledge, is_trusted: bool) -> Result<()> {
    for (name, connector) in peg.connectors.iter().filter(|(_, it)| it.needs_trust()) {
        if !is_trusted {
            let message = format!("the graph calls `{name}`: {}", connector.described());
            return Err(Error::input(message).hint("if it may, give --trust"));
        }
        let given = peg.arguments(connector, "");
        if let Some(missing) = connector.required().find(|name| !given.contains_key(*name)) {
            let error =
                Error::input(format!("nothing fills `{missing}` of the connector `{name}`"));
            return Err(error.hint(format!("give --set {missing}=…")));
        }
    }
    let scoring = peg.yardstick.as_ref().map(|it| Scoring::by(it, &it.model, knowledge));
    scoring.map_or(Ok(()), |it| it.check(true, &[SELECTOR_ACCURACY])).map_err(|error| {
        error.hint("add what it needs to the folder, or leave it out with --without METRIC")
    })
}
