//! Runs the package in `probe` on a module, in one sandbox and with a fresh process for each trial.

use std::collections::BTreeMap;

use provost_core::Result;
use provost_core::kpi::{Evidence, Kpi};
use provost_core::module::{Auth, Inbound, ModuleSpec};
use provost_core::proof::{Probe, Role, kpi};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::acceptance::Session;
use super::files::Module;
use super::readme::Readme;
use super::{count, named};
use crate::{Ran, Shell, Work};

/// Where the package is laid, in a copy of the tree that is never delivered.
const FOLDER: &str = "_provost_probe";
/// What the line of its answer starts with.
const MARK: &str = "provost-module-gate ";
const PACKAGE: &[(&str, &str)] = &[
    ("__init__.py", ""),
    ("__main__.py", include_str!("probe/__main__.py")),
    ("acceptance.py", include_str!("probe/acceptance.py")),
    ("delivery.py", include_str!("probe/delivery.py")),
    ("effects.py", include_str!("probe/effects.py")),
    ("imports.py", include_str!("probe/imports.py")),
    ("order.py", include_str!("probe/order.py")),
    ("signing.py", include_str!("probe/signing.py")),
    ("webhook.py", include_str!("probe/webhook.py")),
    ("wiring.py", include_str!("probe/wiring.py")),
];

/// A sandbox that holds the module and the package.
pub(super) struct Trial<'a> {
    shell: Box<dyn Shell + 'a>,
    module: &'a Module<'a>,
}

/// What a trial found, or why it could not be made.
type Answer<T> = std::result::Result<T, String>;

impl<'a> Trial<'a> {
    pub(super) fn open(
        work: &Work<'a>,
        module: &'a Module<'a>,
        readme: &Readme<'_>,
    ) -> Result<Self> {
        let order = order(module, readme, &servers(work, module)?).to_string();
        let files = PACKAGE.iter().copied().chain([("order.json", order.as_str())]);
        let files = files.map(|(name, text)| (format!("{FOLDER}/{name}"), text.into()));
        let tree = work.store.with_files(work.tree, &files.collect())?;
        Ok(Self { shell: work.site.open(&tree)?, module })
    }

    fn ask<T: DeserializeOwned>(&self, trial: &str) -> Result<Answer<T>> {
        let Ran { output, limit, .. } =
            self.shell.run(&format!("python3 -B -m {FOLDER} {trial}"), &[])?;
        let answer = output.lines().rev().find_map(|line| line.strip_prefix(MARK));
        Ok(answer.and_then(|it| serde_json::from_str(it).ok()).unwrap_or_else(|| {
            Err(match (limit, output.lines().rfind(|line| !line.trim().is_empty())) {
                (Some(limit), _) => format!("it met the {limit}"),
                (None, Some(last)) => format!("Python gave no answer: {last}"),
                (None, None) => "Python ended before it gave an answer".to_owned(),
            })
        }))
    }

    fn faults(&self, trial: &str) -> Result<Vec<Evidence>> {
        Ok(self.ask(trial)?.unwrap_or_else(|why| vec![self.untried(&why)]))
    }

    fn untried(&self, why: &str) -> Evidence {
        self.module.in_spec(self.module.spec.line, format!("the module could not be tried: {why}"))
    }

    pub(super) fn tests(&self) -> Result<Session> {
        Ok(self.ask("tests")?.unwrap_or_else(Session::broken))
    }

    pub(super) fn imports(&self) -> Result<Kpi> {
        Ok(count(kpi::IMPORTS, self.faults("imports")?, "every import resolves"))
    }

    pub(super) fn wiring(&self, readme: &Readme<'_>) -> Result<Kpi> {
        let (faults, sound) = if readme.is_missing() {
            (Vec::new(), "there is no README to hold a snippet")
        } else if readme.wiring.is_empty() {
            let text = "it has no ```python block under a heading with \"Wiring\"";
            (vec![Evidence::new(readme.path, None, text)], "")
        } else {
            (self.faults("wiring")?, "the snippet runs")
        };
        Ok(count(kpi::WIRING, faults, sound))
    }

    /// `None` for a module that has no webhook.
    pub(super) fn webhooks(&self) -> Result<Option<(Kpi, Vec<Probe>)>> {
        let spec = self.module.spec;
        let webhooks = || spec.inbound.iter().filter(|it| is_webhook(spec, it));
        if webhooks().next().is_none() {
            return Ok(None);
        }
        let probes: Vec<Probe> = match self.ask("webhooks")? {
            Ok(probes) => probes,
            Err(why) => {
                return Ok(Some((count(kpi::PROBES, vec![self.untried(&why)], ""), Vec::new())));
            }
        };
        let fault = |Probe { route, name, detail, .. }: &Probe| {
            let path = route.split_once(' ').map(|(_, path)| path);
            let inbound = webhooks().find(|it| it.route.as_deref() == path);
            let line = inbound.map_or(spec.line, |it| it.line);
            self.module.in_spec(line, format!("{route}, {name}: {detail}"))
        };
        let faults = probes.iter().filter(|probe| !probe.pass).map(fault).collect();
        let names = Vec::from_iter(probes.iter().map(|probe| &probe.name));
        Ok(Some((count(kpi::PROBES, faults, named("passed:", &names, "")), probes)))
    }
}

/// A signed route, or one with a token that is called a webhook or whose spec speaks of signatures.
fn is_webhook(spec: &ModuleSpec, inbound: &Inbound) -> bool {
    let Some(route) = &inbound.route else { return false };
    let is_signed = spec.errors.iter().any(|case| case.name == "invalid_signature");
    match inbound.auth {
        Auth::HmacSha256 => true,
        Auth::Bearer | Auth::ApiKey => {
            method(inbound) == "POST" && (is_signed || route.contains("webhook"))
        }
        Auth::None | Auth::Other(_) => false,
    }
}

fn method(inbound: &Inbound) -> &str {
    inbound.method.as_deref().unwrap_or("POST")
}

/// The files that may hold the repository's application.
fn servers(work: &Work<'_>, module: &Module<'_>) -> Result<Vec<String>> {
    let usual = module.at_root("api/server.py");
    let files = work.store.read_all(work.tree, module.spec.modified_files().chain([&*usual]))?;
    let makes_app = |text: &[u8]| String::from_utf8_lossy(text).contains("FastAPI(");
    let servers = files.into_iter().filter(|(path, text)| path.ends_with(".py") && makes_app(text));
    Ok(servers.map(|(path, _)| path).collect())
}

/// The fields of `Order` in `probe/order.py`.
fn order(module: &Module<'_>, readme: &Readme<'_>, servers: &[String]) -> Value {
    let spec = module.spec;
    let route = |inbound: &Inbound| {
        Some(json!({
            "method": method(inbound),
            "path": inbound.route.as_ref()?,
            "auth": match inbound.auth {
                Auth::HmacSha256 => "hmac",
                Auth::Bearer => "bearer",
                _ => "other",
            },
            "headers": inbound.headers,
            "is_webhook": is_webhook(spec, inbound),
        }))
    };
    let before = module.files.iter().filter_map(|it| Some((&it.path, it.before.as_ref()?)));
    let required = spec.environment.iter().filter(|it| it.required);
    let statuses = spec.errors.iter().filter_map(|case| Some((&case.name, case.status?)));
    let keys = spec.idempotency.iter().flat_map(|it| pattern!(r"\w+").find_iter(&it.key));
    json!({
        "roots": module.roots(),
        "code": Vec::from_iter(module.python(Role::Code).map(|file| &file.path)),
        "tests": Vec::from_iter(module.python(Role::Test).map(|file| &file.path)),
        "servers": servers,
        "before": BTreeMap::from_iter(before),
        "readme": readme.path,
        "wiring": readme.wiring,
        "variables": Vec::from_iter(required.map(|it| &it.name)),
        "routes": Vec::from_iter(spec.inbound.iter().filter_map(route)),
        "statuses": BTreeMap::from_iter(statuses),
        "dedupes": spec.idempotency.is_some(),
        "keys": Vec::from_iter(keys.map(|it| it.as_str())),
    })
}
