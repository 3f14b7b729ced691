//! Provost's tools in a watch, for its program or for the client of `provost mcp`.

use std::sync::Arc;
use std::time::Duration;

use provost_agents::mcp::{Call, Calls};
use provost_agents::tools::{Bench, CodeIndex, Outfit};
use provost_core::Result;
use provost_core::lane::Lane;
use tokio_util::sync::CancellationToken;

use super::Watch;

/// What the tools of a watch work with, besides its sandbox.
pub(crate) struct Gear {
    pub(crate) lane: Lane,
    pub(crate) test_command: Option<String>,
    pub(crate) index: Arc<dyn CodeIndex>,
}

/// The tools of `lane`. A watch keeps its class.
pub(crate) fn outfit(lane: &Lane) -> Outfit {
    Outfit { has_class: false, ..lane.into() }
}

impl Watch {
    pub(super) fn bench(&self) -> Result<Bench<'_>> {
        let Gear { lane, test_command, index } = &self.gear;
        let bench = Bench::new(
            &self.sandbox,
            &*self.watcher,
            self.record.folder.root().to_owned(),
            test_command.clone(),
            Duration::from_secs(lane.limits.command_seconds),
            outfit(lane).shell,
        );
        Ok(bench?.with_index(Some(Arc::clone(index))))
    }

    /// In place of a program, performs `first` and all later calls until it is `over` or stopped.
    pub(crate) async fn take_calls(
        &self,
        calls: &mut Calls,
        first: Call,
        over: &CancellationToken,
    ) -> Result<()> {
        let work = async {
            // Commands reach the granted hosts through the gateway's port.
            let _serving = self.serve(&self.session)?;
            let bench = self.bench()?;
            tokio::select! {
                () = calls.perform(&bench, Some(first)) => Ok(()),
                () = over.cancelled() => Ok(()),
                stopped = self.until_stopped() => stopped,
            }
        };
        let done = work.await;
        self.session.close().await;
        self.sandbox.close().await;
        done
    }
}
