//! Audits of the served repositories, and their stored results.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use provost_core::Result;
use provost_core::id::Digest;
use provost_engine::{Audit, Finding};
use provost_ledger::{Ledger, Record};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use crate::app::App;

/// A run that has not ended is stuck when it has recorded nothing for this long.
const STUCK_AFTER: Duration = Duration::from_hours(24);

/// How many of its problems, and of its warnings, a result keeps.
const MOST_FINDINGS: usize = 50;

/// An audit reads every record, so two at once would only slow each other.
static UNDER_WAY: Mutex<()> = Mutex::const_new(());

/// What one audit of one repository found.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Audited {
    pub(crate) began: Timestamp,
    pub(crate) time_ms: u64,
    pub(crate) runs: usize,
    pub(crate) indexes: usize,
    /// All its problems, kept or not. An audit that could not be made counts as one.
    pub(crate) faults: usize,
    pub(crate) problems: Vec<Finding>,
    pub(crate) warnings: Vec<Finding>,
    pub(crate) failed_kpis: usize,
    /// Why it could not be made.
    pub(crate) error: Option<String>,
}

impl Record for Audited {
    const KIND: &str = "audit";
    const LIFE: Option<SignedDuration> = Some(SignedDuration::from_hours(90 * 24));
    const MOST: Option<u32> = Some(1000);
}

impl Audited {
    fn of(began: Timestamp, found: Result<Audit>) -> Self {
        let time_ms = Timestamp::now().duration_since(began).as_millis().try_into().unwrap_or(0);
        let error = found.as_ref().err().map(|error| error.message.clone());
        let Audit { runs, indexes, mut problems, mut warnings, failed_kpis } =
            found.unwrap_or_default();
        let (faults, failed_kpis) = (problems.len() + error.iter().len(), failed_kpis.len());
        problems.truncate(MOST_FINDINGS);
        warnings.truncate(MOST_FINDINGS);
        Self { began, time_ms, runs, indexes, faults, problems, warnings, failed_kpis, error }
    }
}

/// How the keys of a repository's results begin.
fn prefix(root: &Path) -> String {
    format!("{}/", Digest::of(root.as_os_str().as_encoded_bytes()))
}

impl App {
    /// Audits each served repository, and stores what was found.
    pub(crate) async fn audit(self: &Arc<Self>) -> Result<()> {
        let _alone = UNDER_WAY.lock().await;
        for served in self.repositories.iter() {
            let (root, began) = (served.root.clone(), Timestamp::now());
            let found = self.blocking(move |app| app.engine.audit(Some(&root), STUCK_AFTER)).await;
            let key = format!("{}{began}", prefix(&served.root));
            let audited = Audited::of(began, found);
            self.ledger(move |ledger| ledger.revise(&key, |old| Ok(old.replace(audited)))).await?;
        }
        Ok(())
    }

    /// The root of each served repository, with its stored results, newest first.
    pub(crate) async fn audits(self: &Arc<Self>) -> Result<Vec<(PathBuf, Vec<Audited>)>> {
        let roots: Vec<_> = self.repositories.iter().map(|served| served.root.clone()).collect();
        let results = |ledger: &Ledger, root: PathBuf| {
            let stored = ledger.records(&prefix(&root))?;
            Ok((root, stored.into_iter().rev().map(|(_, audited)| audited).collect()))
        };
        self.ledger(move |ledger| roots.into_iter().map(|it| results(ledger, it)).collect()).await
    }
}
