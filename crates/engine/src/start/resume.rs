//! Takes up a recorded run: to go on with it, or to run it again from its passport.

use std::sync::Arc;

use provost_core::cap::Cap;
use provost_core::decide;
use provost_core::event::Event;
use provost_core::id::{ModelName, RunId};
use provost_core::money::Usd;
use provost_core::spec::{Drift, RunSpec};
use provost_core::state::{Phase, RunState};
use provost_core::{Error, Result};
use provost_formats::settings::Settings;
use provost_workspace::{Repository, Store};

use super::Changes;
use super::surroundings::recorded_model;
use crate::fleet::check_fit;
use crate::{Driver, Engine, RunLock, watch};

impl Engine {
    /// Takes up a run that is paused or whose process died, perhaps under a new cap.
    pub fn resume(&self, run: &RunId, cap: Option<Usd>) -> Result<Driver> {
        self.resume_with(run, &Changes { cap, ..Changes::default() })
    }

    /// The same, with any changes to the rest of it. A fault in one of them leaves it as it was.
    pub fn resume_with(&self, run: &RunId, changes: &Changes) -> Result<Driver> {
        self.check_own(run)?;
        let (driver, settings) = self.take_up(run, self.lock(run)?, changes.model.clone())?;
        self.home.check_room()?;
        self.steer(run, |scribe| {
            let state = scribe.state();
            let change = changes.cap.map(|cap| self.cap_change(state, cap)).transpose()?;
            let remedies = self.remedies(state, changes, &driver.gateway)?;
            let remedies =
                remedies.into_iter().map(|remedy| Event::Remedied { remedy, by: self.user() });
            // The settings of another machine do not speak for the run.
            let (mut caps, mut granted) = (None, Vec::new());
            if !self.is_foreign(run) {
                caps = Some(settings.caps()).filter(|caps| *caps != state.spend.caps);
                if let Some(mended) = Self::mended(state, &settings) {
                    self.vet_needs(&mended, &driver.store, driver.gateway.providers())?;
                    if state.is_on_fleet() {
                        check_fit(&mended)?;
                    }
                }
                granted = self.granted_since(&state.spec, &settings);
                granted.extend(self.mending(state, &settings));
            }
            // On a fleet, the keys and the programs are the workers'.
            let needs_agent =
                !state.is_stopping() && !state.needs_no_agent() && !state.is_on_fleet();
            let planners = state.spec.planning.as_ref().map(|planning| &planning.model);
            let model = changes.model.as_ref().or(state.spec.agent.model()).or(planners);
            if let Some(model) = model.filter(|_| needs_agent) {
                driver.gateway.providers().check(model)?;
                driver.gateway.price(model)?;
            }
            if needs_agent {
                self.check_installed(&state.spec.agent)?;
            }
            // A fleet's run that is under way only needs submitting again, and its steps go on.
            let is_under_way = state.is_on_fleet()
                && matches!(state.phase, Phase::Working | Phase::Ending)
                && (state.halt.is_none() || state.is_stopping());
            let actions = (!is_under_way).then(|| decide::resume(state, &self.user()));
            for action in actions.into_iter().flatten() {
                scribe.write(action.task.as_ref(), action.intent, &[])?;
            }
            scribe.write(None, granted, &[])?;
            scribe.write(
                None,
                caps.map(|caps| Event::CapsSet { caps }).into_iter().chain(change).chain(remedies),
                &[],
            )
        })?;
        Ok(driver)
    }

    /// Fails for the run of another machine, unless that has left it to a fleet.
    fn check_own(&self, run: &RunId) -> Result<()> {
        if !self.is_foreign(run) || self.follow(run)?.state().is_on_fleet() {
            return Ok(());
        }
        Err(Error::input(format!("run {run} began on another machine, which has its work")).hint(
            "resume it there, with the same PROVOST_HOME; only a run with --fleet goes on from any",
        ))
    }

    /// Gives a new amount to the cap that a run waits at, or else to its own.
    fn cap_change(&self, state: &RunState, cap_usd: Usd) -> Result<Event> {
        if state.spec.agent.own_login().is_some() {
            return Err(crate::login::unbudgeted());
        }
        let reached = state.questions.unanswered().filter_map(|asked| asked.question.cap());
        let of = match reached.min().cloned() {
            Some(Cap::Day(day)) if day != jiff::ZonedDateTime::now().date() => Cap::Run,
            other => other.unwrap_or_default(),
        };
        let (spent, whole) = match &of {
            Cap::Lane(lane) => (state.spend.of_lane(lane).0, "lane"),
            Cap::Run => (state.spend.settled + state.spend.reserved(), "run"),
            Cap::Day(_) => (Usd::ZERO, "day"),
        };
        if cap_usd < spent {
            return Err(Error::input(format!("{cap_usd} is less than the {spent} that is spent"))
                .hint(format!("--budget is the cap of the whole {whole}, not an amount on top")));
        }
        Ok(Event::CapChanged { cap_usd, of, by: self.user() })
    }

    /// Becomes the driver of a run whose lock this process was handed.
    pub fn adopt(&self, run: &RunId, lock: RunLock) -> Result<Driver> {
        self.take_up(run, lock, None).map(|(driver, _)| driver)
    }

    /// The driver of a recorded run, perhaps on a new model, and its settings as they are today.
    fn take_up(
        &self,
        run: &RunId,
        lock: RunLock,
        model: Option<ModelName>,
    ) -> Result<(Driver, Settings)> {
        let follower = self.follow(run)?;
        let spec = Arc::clone(&follower.state().spec);
        let model = model.or_else(|| recorded_model(follower.state()));
        watch::refuse(&spec, "resumed")?;
        let is_for_fleet = spec.is_for_fleet || follower.state().is_on_fleet();
        if self.is_foreign(run) {
            let settings = Settings { model, ..self.users_settings()? };
            let driver = Driver {
                engine: self.clone(),
                id: run.clone(),
                lock,
                store: self.store_of(follower.state())?,
                gateway: self.gateway(&settings)?,
                masker: Arc::new(self.masker(None, &spec)),
                notify: None,
                is_for_fleet,
            };
            return Ok((driver, settings));
        }
        let repository = Repository::discover(&spec.repository)?;
        let engine = self.trusting_like(run);
        let commit = engine.commit_of_settings(&repository, follower.state())?;
        let own_login = spec.agent.own_login().is_some();
        let flags = Settings { model, own_login, ..Settings::default() };
        let settings = engine.settings(&repository, &commit, flags, &mut Vec::new())?;
        let spec = Self::mended(follower.state(), &settings).map_or(spec, Arc::new);
        let driver = Driver {
            engine,
            id: run.clone(),
            lock,
            store: Store::open(&repository, &self.home.run_dir(run))?,
            gateway: self.gateway(&settings)?,
            masker: Arc::new(self.masker(Some(&repository), &spec)),
            notify: settings.notify.clone(),
            is_for_fleet,
        };
        Ok((driver, settings))
    }

    /// Starts a new run with the plan, base and rules of `run`, and says what differs today.
    pub async fn repeat(&self, run: &RunId, cap: Option<Usd>) -> Result<(Driver, Vec<Drift>)> {
        let follower = self.follow(run)?;
        let (old, old_passport) = (&follower.state().spec, &follower.state().passport);
        watch::refuse(old, "replayed")?;
        crate::peg::refuse(old, "repeated")?;
        if old.planning.is_some() {
            return Err(Error::input(format!("run {run} only planned, and has no work to repeat"))
                .hint(format!("`provost status {run}` names its plan file, if it made one")));
        }
        let repository = Repository::discover(&old.repository)?;
        repository
            .resolve(old.base.commit.as_str())
            .map_err(|error| error.hint("the run's base commit is gone from the repository"))?;
        let head = repository.resolve("HEAD")?;
        let mut draft = self.draft(repository)?;
        let (budget, own_login) = (cap.or(follower.state().spend.cap), old.agent.own_login());
        let model = recorded_model(follower.state());
        let flags =
            Settings { budget, model, own_login: own_login.is_some(), ..Settings::default() };
        let rules = self.rules(&draft.repository, &head, flags, &mut draft.notices)?;
        let gateway = self.gateway(&rules.settings)?;
        if let Some(model) = old.agent.model() {
            gateway.providers().check(model)?;
        }
        draft.notices.extend(self.check_installed(&old.agent)?);
        super::check_budget(&old.agent, &rules.settings, &gateway)?;

        draft.store.check_signer(&old.base.commit)?;
        let branch = format!("provost/{}", draft.id);
        let spec = RunSpec {
            branch,
            cap_usd: rules.settings.budget,
            caps: rules.settings.caps(),
            replay_of: Some(run.clone()),
            intake: None,
            is_for_fleet: false,
            lineage: draft.lineage_again(old)?,
            ..RunSpec::clone(old)
        };
        let (lanes, workflows) = rules.used_by(&spec.plan, &mut Vec::new()).unwrap_or_default();
        let (policies, contracts) = (rules.policies.clone(), rules.contracts.clone());
        let today = rules.fit_to_modules(RunSpec {
            lanes,
            workflows,
            policies,
            contracts,
            ..spec.clone()
        })?;
        let mut today = self.passport(&today, &gateway)?;
        today.git_commit = head;
        let mut old_passport = old_passport.clone();
        if follower.state().planning.is_some() {
            // Its passport is older than its plan, and has all the lanes that were on offer.
            let planned = self.passport(old, &gateway)?;
            old_passport.prd_sha256 = planned.prd_sha256;
            old_passport.allowlist_policy_version = planned.allowlist_policy_version;
        }
        let drift = old_passport.drift(&today);
        draft.notices.extend(drift.iter().map(|drift| format!("drifted since run {run}: {drift}")));
        if drift.is_empty() {
            draft.notices.push(format!("nothing has drifted since run {run}"));
        }
        let passport = self.passport(&spec, &gateway)?;
        Ok((self.launch(draft, spec, passport, gateway, rules.settings.notify).await?, drift))
    }

    pub(crate) fn lock(&self, run: &RunId) -> Result<RunLock> {
        let taken = || {
            Error::input(format!("another process is driving run {run}"))
                .hint(format!("`provost attach {run}` follows it"))
        };
        self.home.lock(run)?.ok_or_else(taken)
    }
}
