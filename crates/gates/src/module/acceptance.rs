//! The acceptance checklist: each criterion's test, whether it passed, and the code that it ran.

use provost_core::kpi::{Evidence, Kpi};
use provost_core::module::{Criterion, ModuleSpec};
use provost_core::proof::{Accepted, Asserted, Spot, kpi};
use serde::Deserialize;

use super::count;
use super::python::last_name;

/// What pytest made of the module's tests.
#[derive(Default, Deserialize)]
pub(super) struct Session {
    tests: Vec<Ended>,
    /// Why some did not run.
    unloaded: Vec<String>,
}

/// One test, or one case of it.
#[derive(Deserialize)]
struct Ended {
    path: String,
    name: String,
    failure: Option<String>,
    code_at: Option<Spot>,
}

impl Session {
    pub(super) fn broken(why: String) -> Self {
        Self { unloaded: vec![why], ..Self::default() }
    }
}

pub(super) fn measure(
    spec: &ModuleSpec,
    written: &[Asserted],
    session: Session,
) -> (Kpi, Vec<Accepted>) {
    let (mut faults, mut checklist) = (Vec::new(), Vec::new());
    for Criterion { text, line, test, .. } in &spec.acceptance {
        let defined = written.iter().find(|row| last_name(&row.test) == test);
        let cases = Vec::from_iter(session.tests.iter().filter(|it| last_name(&it.name) == test));
        let failed = cases.iter().find_map(|case| Some((&case.path, case.failure.as_deref()?)));
        let fault = match (defined, failed) {
            (None, _) => {
                Some(Evidence::new(&spec.path, *line, format!("there is no test `{test}`")))
            }
            (Some(Asserted { at, .. }), Some((path, why))) => {
                let line = Some(at.line).filter(|_| at.path == *path);
                Some(Evidence::new(path, line, format!("`{test}`: {why}")))
            }
            (Some(Asserted { at, .. }), None) => cases.is_empty().then(|| {
                let why = session.unloaded.first().map_or("pytest does not collect it", |it| it);
                Evidence::new(&at.path, at.line, format!("`{test}` did not run: {why}"))
            }),
        };
        checklist.push(Accepted {
            criterion: text.clone(),
            test: test.clone(),
            test_at: defined.map(|row| row.at.clone()),
            code_at: cases.iter().find_map(|case| case.code_at.clone()),
            pass: fault.is_none(),
        });
        faults.extend(fault);
    }
    let sound = format!("{0} of {0} exist and pass", checklist.len());
    (count(kpi::ACCEPTANCE, faults, sound), checklist)
}
