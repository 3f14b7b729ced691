//! What a module adds to its task: its contracts, words for the agent, its gates and its package.

use provost_core::change::Change;
use provost_core::event::Event;
use provost_core::id::TreeId;
use provost_core::kpi::Kpi;
use provost_core::module::Extraction;
use provost_core::module::build::{Measured, Order, Phase, Stage};
use provost_core::module::package::{self, Package};
use provost_core::pack::Pack;
use provost_core::proof::Proof;
use provost_core::spec::Revision;
use provost_core::workflow::outcome;
use provost_core::{Doing, Error, Result};

use super::site::GateSite;
use super::{Cut, Findings, Step};

/// A longer file is named in a package, and not shown.
const LONGEST_FILE: usize = 256 * 1024;

impl Step {
    pub(super) async fn module_phase(
        &self,
        phase: Phase,
        findings: &mut Findings,
    ) -> Result<&'static str, Cut> {
        for order in self.orders() {
            let stage = match phase {
                Phase::Extract => self.extract(order).await?,
                Phase::Package => self.package(order, findings).await?,
            };
            findings.events.push(Event::Module(stage));
        }
        Ok(outcome::SUCCESS)
    }

    /// What the agent is told of the task's modules.
    pub(super) fn module_briefs(&self) -> impl Iterator<Item = String> {
        // The specs of several would not fit a task's variable, and their gates speak for them.
        let only = self.orders().next().filter(|_| self.orders().count() == 1);
        let rules = provost_gates::module::RULES;
        only.into_iter().map(|order| order.briefing(self.contracts_of(order), rules))
    }

    /// The same for a program, whose task holds nothing of its lane, with the rules of the packs.
    pub(super) fn module_briefs_with_rules(&self) -> impl Iterator<Item = String> {
        let packs = self.lane().packs.iter().filter(|_| self.orders().next().is_some());
        self.module_briefs().chain(packs.map(Pack::briefing))
    }

    /// Holds `tree` to the spec of each module. Of all its `changes`, the task made its `own`.
    pub(super) async fn module_kpis(
        &self,
        (base, tree): (&Revision, &TreeId),
        (changes, own): (&[Change], &[Change]),
        findings: &mut Findings,
    ) -> Result<Vec<Kpi>, Cut> {
        let mut all = Vec::new();
        for order in self.orders().filter(|_| !changes.is_empty()) {
            let lists =
                |order: &Order, change: &Change| order.manifest().any(|it| it == change.path);
            // A follow-up's branch also holds other modules, and the user's own commits.
            let is_stray = |change: &Change| {
                own.iter().any(|it| it.path == change.path)
                    && !self.orders().any(|other| lists(other, change))
            };
            let changes = changes.iter().filter(|change| lists(order, change) || is_stray(change));
            let changes: Vec<Change> = changes.cloned().collect();
            let (spec, extraction) = (order.spec.clone(), self.contracts_of(order).clone());
            let (tree, pack) = (tree.clone(), self.conventions()?.clone());
            let measure = move |site: &GateSite| {
                let work = site.work(&tree, &changes);
                let found = provost_gates::module::measure(&work, &spec, &extraction, &pack)?;
                Ok(Box::new(Measured { tree, kpis: found.kpis, proof: found.proof }))
            };
            let measured = self.on_site(base, measure).await?;
            all.extend_from_slice(&measured.kpis);
            let module = order.spec.id.clone();
            findings.events.push(Event::Module(Stage::Measured { module, measured }));
        }
        Ok(all)
    }

    /// The run's start has the contracts of its base. Other modules, or a rebase, may change them.
    async fn extract(&self, order: &Order) -> Result<Stage> {
        let (run, module) = (&self.run, order.spec.id.clone());
        let mut extraction = Box::new(order.extraction.clone());
        if self.task.base != run.spec.base || run.spec.rebase().is_some() {
            let (engine, tree) = (run.engine.clone(), self.task.base.tree.clone());
            let specs = vec![order.spec.clone()];
            let mut checked = run.git(move |store| engine.check_in(store, &tree, specs)).await?;
            if let Some(blocker) = checked.problems.into_iter().next() {
                let message = format!("the spec of {module} is blocked now: {}", blocker.message);
                return Err(Error {
                    place: blocker.place,
                    hint: blocker.hint,
                    ..Error::work(message)
                });
            }
            extraction = checked.modules.pop().map_or(extraction, |it| Box::new(it.extraction));
        }
        Ok(Stage::Extracted { module, extraction })
    }

    async fn package(&self, order: &Order, findings: &mut Findings) -> Result<Stage> {
        let (task, nothing) = (&self.task, Proof::default());
        let measured = task.modules.of(&order.spec.id).and_then(|build| build.measured.as_ref());
        let measured = measured.filter(|measured| measured.tree == task.tree);
        let gated = task.gated.as_ref().filter(|gated| gated.tree == task.tree);
        // Its own verdicts come first, since other modules of the task have KPIs of those names.
        let kpis = measured.map(|it| &it.kpis).into_iter().chain(gated.map(|it| &it.kpis));
        let found = package::Findings {
            spec: &order.spec,
            extraction: self.contracts_of(order),
            proof: measured.map_or(&nothing, |measured| &measured.proof),
            kpis: &kpis.flatten().cloned().collect::<Vec<_>>(),
            packs: &self.lane().packs,
            is_accepted: task.commit.is_some(),
        };

        let paths: Vec<String> = found.proof.files.iter().map(|file| file.path.clone()).collect();
        let tree = task.tree.clone();
        let files = self
            .run
            .git(move |store| store.read_all(&tree, paths.iter().map(String::as_str)))
            .await?;
        let read = |path: &str| {
            let bytes = files.get(path).filter(|bytes| bytes.len() <= LONGEST_FILE)?;
            String::from_utf8(bytes.clone()).ok()
        };
        let package = Package::new(task.tree.clone(), &found, read);

        let ticks = package.final_attestation.tally();
        let value = serde_json::to_value(&package).doing("encode a module's package")?;
        let blob = self.run.masker.json_blob(&value);
        let stage = Stage::Packaged { module: package.id, package: blob.digest().clone(), ticks };
        findings.blobs.push(blob);
        Ok(stage)
    }

    fn orders(&self) -> impl Iterator<Item = &Order> {
        self.run.spec.modules_of(&self.task.card.id)
    }

    fn contracts_of<'a>(&'a self, order: &'a Order) -> &'a Extraction {
        let build = self.task.modules.of(&order.spec.id);
        build.and_then(|build| build.extraction.as_ref()).unwrap_or(&order.extraction)
    }

    /// The pack that says how large a module may be, and what its README has.
    fn conventions(&self) -> Result<&Pack> {
        let packs = &self.lane().packs;
        let stated = packs.iter().find(|pack| pack.module != Default::default());
        stated.or(packs.last()).ok_or_else(|| Error::work("the module's lane has no rule pack"))
    }
}
