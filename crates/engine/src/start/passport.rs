//! Captures the circumstances of a run's start.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use provost_core::id::Digest;
use provost_core::spec::{Passport, RunSpec};
use provost_core::{Doing, Result};
use provost_gateway::Gateway;

use crate::Engine;

/// Variables that change what tools do. Only these are copied, so no secret can be.
const VARIABLES: &[&str] = &[
    "LANG",
    "LC_ALL",
    "TZ",
    "CC",
    "CXX",
    "RUSTFLAGS",
    "RUSTUP_TOOLCHAIN",
    "PYENV_VERSION",
    "NODE_ENV",
    "GOFLAGS",
];

const TOOLS: &[&str] = &["git", "sh", "cc", "make", "cargo", "python3", "node", "go", "java"];

impl Engine {
    pub(super) fn passport(&self, spec: &RunSpec, gateway: &Gateway) -> Result<Passport> {
        let mut providers = gateway.providers().matrix();
        if let Some(model) = spec.agent.model() {
            let price = gateway.price(model)?;
            providers.insert("model".to_owned(), model.to_string());
            providers
                .insert("price".to_owned(), format!("{} in, {} out", price.input, price.output));
        }
        let initiative = match spec.plan.tasks() {
            [only] => only.goal.clone().into_bytes(),
            _ => serde_json::to_vec(&spec.plan).doing("encode the plan")?,
        };
        let mut rules = serde_json::to_vec(&(&spec.lanes, &spec.workflows, &spec.policies))
            .doing("encode the rules")?;
        if !spec.contracts.is_empty() {
            serde_json::to_writer(&mut rules, &spec.contracts).doing("encode the contracts")?;
        }
        Ok(Passport {
            provider_matrix_json: providers,
            env_snapshot: self.snapshot(),
            prd_sha256: Digest::of(initiative),
            git_commit: spec.base.commit.clone(),
            allowlist_policy_version: Digest::of(rules),
        })
    }

    /// The machine, its tools and a few variables.
    pub(crate) fn snapshot(&self) -> BTreeMap<String, String> {
        let system = rustix::system::uname();
        let machine = [
            ("provost", env!("CARGO_PKG_VERSION").to_owned()),
            ("kernel", system.release().to_string_lossy().into_owned()),
            ("architecture", std::env::consts::ARCH.to_owned()),
        ];
        let variables =
            VARIABLES.iter().filter_map(|name| Some((*name, self.env.get(*name)?.clone())));
        let tools = TOOLS.iter().filter_map(|name| Some((*name, self.describe_tool(name)?)));
        machine
            .into_iter()
            .chain(variables)
            .chain(tools)
            .map(|(name, value)| (name.to_owned(), value))
            .collect()
    }

    /// A tool is told by its file. Asking for its version would run it outside the sandbox.
    fn describe_tool(&self, name: &str) -> Option<String> {
        let path = self
            .env
            .get("PATH")?
            .split(':')
            .find_map(|dir| Path::new(dir).join(name).canonicalize().ok())?;
        let file = path.metadata().ok()?;
        let day = jiff::Timestamp::from_second(file.mtime()).ok()?.strftime("%F");
        Some(format!("{}, {} bytes, of {day}", path.display(), file.len()))
    }
}
