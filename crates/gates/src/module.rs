//! The gates of a module that was generated from a spec, but for the queries of its rule pack.
//!
//! What can be read from the files is read here. What takes a running Python, such as the probes of
//! a webhook, is done by the package in `module/probe`, inside the gate's sandbox.

mod acceptance;
mod classes;
mod evidence;
pub mod extract;
mod files;
mod mocks;
mod models;
mod python;
mod readme;
mod signals;
mod trial;

use provost_core::Result;
use provost_core::kpi::{Evidence, Kpi};
use provost_core::module::{Extraction, ModuleSpec};
use provost_core::pack::Pack;
use provost_core::proof::{Proof, Role};

use self::classes::Classes;
use self::files::Module;
use self::readme::Readme;
use self::trial::Trial;
use crate::Work;
use crate::judge::list;

/// What these gates ask beyond the spec, for the agent that writes the module.
pub const RULES: &str = "\
Write every file that the spec lists, and no other. Each acceptance test is a pytest function with \
exactly the name given, and must pass; a skipped one does not count. Every test asserts on a field. \
Tests import the repository's real models, never define them again, and give a model or a mock no \
field that the real class lacks. Log each event of the spec by its exact name. The README names each \
environment variable that the code or the wiring reads, and no other. The ```python blocks under its \
Wiring heading are run in order, with `app` (FastAPI) and `os` given: they must import the module, \
put what it needs in `app.state`, and register its routes. A webhook is then probed in process. \
Compute signatures with Python's `hmac` over the raw body. A valid event must get a 2xx status; a \
wrong signature, an altered body and a stale timestamp 401; and an event that comes twice must be \
stored and forwarded once. Let one test post a valid event to the route, since the probes reuse its \
payload.";

/// What the gates made of a module.
#[derive(Debug, Clone)]
pub struct Measured {
    /// Their names are in [`provost_core::proof::kpi`].
    pub kpis: Vec<Kpi>,
    /// The data of its package.
    pub proof: Proof,
}

/// Holds the work to `spec`, and to the limits and the README's sections in `pack`.
pub fn measure(
    work: &Work<'_>,
    spec: &ModuleSpec,
    extraction: &Extraction,
    pack: &Pack,
) -> Result<Measured> {
    let module = Module::read(work, spec)?;
    let readme = Readme::of(&module);
    let Measured { mut kpis, mut proof } = read(work, &module, &readme, extraction, pack)?;

    let trial = Trial::open(work, &module, &readme)?;
    let (accepted, checklist) = acceptance::measure(spec, &proof.tests, trial.tests()?);
    kpis.extend([accepted, trial.imports()?, trial.wiring(&readme)?]);
    proof.checklist = checklist;
    if let Some((probed, probes)) = trial.webhooks()? {
        kpis.push(probed);
        proof.probes = probes;
    }
    Ok(Measured { kpis, proof })
}

/// The part of [`measure`] that runs none of the module's code.
pub fn inspect(
    work: &Work<'_>,
    spec: &ModuleSpec,
    extraction: &Extraction,
    pack: &Pack,
) -> Result<Measured> {
    let module = Module::read(work, spec)?;
    read(work, &module, &Readme::of(&module), extraction, pack)
}

fn read(
    work: &Work<'_>,
    module: &Module<'_>,
    readme: &Readme<'_>,
    extraction: &Extraction,
    pack: &Pack,
) -> Result<Measured> {
    let classes = Classes::around(work, module, extraction)?;
    let tests = evidence::table(&Vec::from_iter(module.python(Role::Test)), &classes);
    let kpis = vec![
        module.stray(work.changes),
        module.missing(),
        module.over_limits(&pack.module),
        models::unused(module, extraction, &classes),
        mocks::invented(module, &classes),
        evidence::lacking(&tests),
        signals::log_events(module),
        signals::error_statuses(module),
        readme.gaps(module, &pack.module.readme_sections),
    ];
    let proof =
        Proof { files: module.delivered(), tests, wiring: readme.snippet(), ..Proof::default() };
    Ok(Measured { kpis, proof })
}

/// A count of `faults` that must be zero. `sound` is its detail when it is.
fn count(name: &str, faults: Vec<Evidence>, sound: impl Into<String>) -> Kpi {
    let detail = match faults.len() {
        0 => sound.into(),
        1 => "1 finding".to_owned(),
        many => format!("{many} findings"),
    };
    Kpi::none_of(name, faults.len(), detail).with(faults)
}

/// The `names` after `lead`, or `none` if there are none.
fn named(lead: &str, names: &[impl AsRef<str>], none: &str) -> String {
    if names.is_empty() { none.to_owned() } else { format!("{lead} {}", list(names)) }
}
