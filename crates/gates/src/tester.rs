//! Runs a test command on a tree, and reads what it printed and wrote.

use provost_core::Result;
use provost_core::id::TreeId;
use provost_core::scope::Scope;
use serde::{Deserialize, Serialize};

use crate::reports::{Reports, Search};
use crate::run::{TestRun, reconcile};
use crate::site::{Ran, Site};

/// A test command, and where it runs.
#[derive(Clone, Copy)]
pub struct Tester<'a> {
    /// Lends the sandboxes, and keeps the baselines.
    pub site: &'a dyn Site,
    /// The shell line.
    pub line: &'a str,
    /// The reports that the settings say it writes.
    pub reports: Option<&'a Scope>,
}

/// How the tests stand on one tree.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tested {
    /// What became of each.
    pub results: TestRun,
    /// What the command printed, masked.
    pub output: String,
}

impl Tester<'_> {
    /// Runs the command once, in a fresh sandbox.
    pub fn run(&self, tree: &TreeId) -> Result<Tested> {
        let shell = self.site.open(tree)?;
        let search = Search::begin(self.line, self.reports);
        let Ran { output, exit, limit } = shell.run(self.line, &[])?;
        let printed = TestRun::read(&output, exit, limit);
        let Reports { suites, missing } = if search.is_announced() || !printed.names_all() {
            search.finish(&*shell)?
        } else {
            Reports::default()
        };
        let results = match missing {
            Some(report) if search.is_demanded() || printed.counts().is_none() => {
                printed.lacking(&format!("to {report}"))
            }
            _ => printed.with_reports(suites, search.is_demanded()),
        };
        Ok(Tested { results, output })
    }

    /// Runs the command, and again if the results raise a `doubt` that a flaky test would explain.
    pub(crate) fn confirm(
        &self,
        tree: &TreeId,
        doubt: impl Fn(&TestRun) -> bool,
    ) -> Result<Tested> {
        let mut tested = self.run(tree)?;
        if doubt(&tested.results) {
            tested.results = reconcile(&tested.results, &self.run(tree)?.results);
        }
        Ok(tested)
    }

    /// How the tests stand on a tree that work starts from. They run only if no earlier run knows.
    pub fn baseline(&self, tree: &TreeId) -> Result<Tested> {
        let kept = self.site.recall(tree, &self.key());
        if let Some(tested) = kept.and_then(|kept| serde_json::from_slice(&kept).ok()) {
            return Ok(tested);
        }
        // A failure that is only flaky must neither demand a repair nor hand one out.
        let tested =
            self.confirm(tree, |run| run.breakdown().is_none() && !run.failed_names().is_empty())?;
        self.keep(tree, &tested);
        Ok(tested)
    }

    /// Keeps a baseline, unless it was cut short: the machine may be at fault for that.
    pub(crate) fn keep(&self, tree: &TreeId, tested: &Tested) {
        if tested.results.interruption().is_none()
            && let Ok(bytes) = serde_json::to_vec(tested)
        {
            self.site.keep(tree, &self.key(), &bytes);
        }
    }

    fn key(&self) -> String {
        format!("tests {:?}", (self.line, self.reports))
    }
}
