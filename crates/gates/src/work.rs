//! The work before the gates, and which of them measure it.

use provost_core::Result;
use provost_core::change::Change;
use provost_core::id::TreeId;
use provost_core::kpi::{Kpi, Operator};
use provost_core::lane::Lane;
use provost_core::plan::Task;
use provost_core::spec::Revision;
use provost_formats::lane::OWN_KPIS;
use provost_workspace::Store;

use crate::site::Site;

/// A change to a base, with all that a gate may know of it.
#[derive(Clone, Copy)]
pub struct Work<'a> {
    /// Holds both trees.
    pub store: &'a Store,
    /// What was changed.
    pub base: &'a Revision,
    /// What it became.
    pub tree: &'a TreeId,
    /// The files that differ.
    pub changes: &'a [Change],
    /// What was asked for.
    pub task: &'a Task,
    /// The rules, as the base had them.
    pub lane: &'a Lane,
    /// Where commands run.
    pub site: &'a dyn Site,
}

/// It gives no KPI where it has nothing to say, or where the lane calls for none of its own.
type Gate = fn(&Work<'_>) -> Result<Vec<Kpi>>;

const GATES: &[Gate] = &[
    crate::lint::measure,
    crate::pre_commit::measure,
    crate::stubs::measure,
    crate::packs::measure,
    crate::data::schema::measure,
    crate::data::loader::measure,
    crate::openapi::measure,
    crate::narrative::measure,
    crate::kept::measure,
    crate::echo::measure,
    crate::indexed::measure,
    crate::users::measure,
];

impl Work<'_> {
    /// Whether the lane calls for one of these KPIs.
    pub(crate) fn calls_for(&self, kpis: &[&str]) -> bool {
        self.lane.kpis.iter().any(|demand| kpis.contains(&demand.name.as_str()))
    }

    /// `kpi`, held to the lane's own bound if it has one.
    pub(crate) fn as_demanded(&self, mut kpi: Kpi) -> Kpi {
        bind(self.lane, &mut kpi);
        kpi
    }

    /// The KPIs of all gates but that of the tests.
    pub fn measure(&self) -> Result<Vec<Kpi>> {
        let mut kpis = Vec::new();
        for gate in GATES {
            kpis.extend(gate(self)?);
        }
        Ok(kpis)
    }
}

/// Holds `kpis` to what `lane` demands, and adds those that no gate gave as not measured.
pub fn hold_to(lane: &Lane, kpis: &mut Vec<Kpi>) {
    /// These are left out where there are no tests, or nothing was found.
    const OPTIONAL: &[&str] = &[
        "test_pass_rate",
        "regressions",
        "tests_weakened",
        "tests_repaired",
        "named_tests_failing",
        "new_tests_fail_on_base",
        "scope_drift",
        "secrets_added",
        "dependencies_installed",
        "pre_commit_failures",
        "pre_commit_not_run",
        "suites_run",
        "typecheck_pass",
    ];
    for demand in &lane.kpis {
        let name = demand.name.as_str();
        let comes_later = crate::asks::NAMES.contains(&name)
            || name.starts_with("todo_") && OWN_KPIS.contains(&name);
        if !OPTIONAL.contains(&name) && !comes_later && !kpis.iter().any(|kpi| kpi.name == name) {
            let why = "no gate gives it; add a command that prints it to [gates.commands]";
            kpis.push(Kpi::not_measured(name, (Operator::AtLeast, 1.0), why));
        }
    }
    kpis.iter_mut().for_each(|kpi| bind(lane, kpi));
}

/// Gives `kpi` the bound that `lane` demands of it, if any.
fn bind(lane: &Lane, kpi: &mut Kpi) {
    for demand in &lane.kpis {
        if demand.name == kpi.name {
            demand.apply(kpi);
        }
    }
}
