//! What a machine brings to a run that began on another: its own providers, agents and settings.

use provost_core::Result;
use provost_core::price::Prices;
use provost_core::spec::Agent;
use provost_core::state::RunState;
use provost_formats::settings::Settings;
use provost_gateway::Gateway;
use provost_workspace::Repository;

use super::surroundings::recorded_model;
use crate::Engine;

impl Engine {
    /// This machine's own settings, once they are seen to give a gateway.
    pub(crate) fn check_as_worker(&self) -> Result<Settings> {
        let settings = self.users_settings()?;
        self.gateway(&settings).map(|_| settings)
    }

    /// A gateway to this machine's providers, which charges a run by its own `prices`.
    pub(crate) fn gateway_as_worker(&self, state: &RunState, prices: Prices) -> Result<Gateway> {
        let settings = Settings { model: recorded_model(state), ..self.users_settings()? };
        let gateway = Gateway::new(self.providers(&settings)?, prices)?;
        Ok(gateway.with_energy(settings.energy.unwrap_or_default()))
    }

    /// Fails unless this machine has the program of `agent`, and a way to its model.
    pub(crate) fn check_can_run(&self, agent: &Agent, gateway: &Gateway) -> Result<()> {
        agent.model().map_or(Ok(()), |model| gateway.providers().check(model))?;
        self.check_installed(agent).map(drop)
    }

    /// The `notify` command that a run has on this machine.
    pub(crate) fn notify_of(&self, state: &RunState) -> Option<String> {
        let of_repository = || {
            let repository = Repository::discover(&state.spec.repository)?;
            let engine = self.trusting_like(&state.id);
            let commit = engine.commit_of_settings(&repository, state)?;
            engine.settings(&repository, &commit, Settings::default(), &mut Vec::new())
        };
        let own = (!self.is_foreign(&state.id)).then(of_repository).and_then(Result::ok);
        own.or_else(|| self.users_settings().ok())?.notify
    }
}
