//! Provost's tools for an agent inside the sandbox, which reaches them over MCP.

use std::time::Duration;

use provost_agents::Stop;
use provost_agents::mcp::Calls;
use provost_agents::tools::{Bench, Outfit};

use super::{Attempt, Report};
use crate::steps::Step;

impl Attempt<'_> {
    /// Performs `calls` for as long as `work` goes on.
    pub(super) async fn with_tools(
        &self,
        mut calls: Calls,
        work: impl Future<Output = Result<Report, Stop>>,
    ) -> Result<Report, Stop> {
        let (Step { run, .. }, lane) = (self.step, self.step.lane());
        let bench = Bench::new(
            self.sandbox,
            self.warden,
            run.spec.repository.clone(),
            run.spec.test.as_deref().map(|line| run.masker.restore(line)),
            Duration::from_secs(lane.limits.command_seconds),
            Outfit::from(lane).shell,
        )?
        .with_index(Some(self.index.clone()));
        calls.perform_during(&bench, work).await
    }
}
