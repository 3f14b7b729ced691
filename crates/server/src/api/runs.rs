//! `/api/runs`: what the command line does with runs, with the same JSON.

mod order;

use std::sync::Arc;

use provost_core::Result;
use provost_core::id::{RunId, TaskId};

pub(crate) use self::order::Order;
use crate::app::App;

impl App {
    /// A run's work as a unified diff, or that of one task.
    pub(crate) async fn diff(
        self: &Arc<Self>,
        run: &RunId,
        task: Option<TaskId>,
    ) -> Result<Vec<u8>> {
        let (app, look) = (Arc::clone(self), self.look(run).await?);
        self.ledger(move |ledger| app.engine.diff(ledger, look.state(), task.as_ref())).await
    }
}
