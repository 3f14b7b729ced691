//! `provost trust`

use provost_core::{Error, Result};
use provost_engine::{Grant, Trust};
use serde::Serialize;

use crate::cli::{Context, Exit};

/// Trust this repository's committed settings. Only then may they grant hosts, name providers and keys, set prices or run a notify command
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only show what the repository asks for, and whether it is trusted
    #[arg(long)]
    show: bool,
    /// Only let its runs reach this registry: a preset such as npm or pypi, a host, or a URL
    #[arg(long, value_name = "REGISTRY", conflicts_with_all = ["show", "revoke"])]
    registry: Vec<String>,
    /// Take the trust back, and the registries
    #[arg(long, conflicts_with = "show")]
    revoke: bool,
}

#[derive(Serialize)]
struct Standing {
    #[serde(flatten)]
    trust: Trust,
    registries: Vec<String>,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let Context { engine, dir, .. } = context;
        if self.revoke {
            let revoked = engine.revoke_trust(dir)? | engine.revoke_registries(dir)?;
            let words = if revoked { "is no longer" } else { "was not" };
            context.print(&serde_json::json!({ "revoked": revoked }), || {
                format!("this repository {words} trusted")
            });
            return Ok(Exit::Done);
        }
        // Parsed here, since clap would quote a URL with its password.
        let grants = self.registry.iter().map(|text| text.parse().map_err(Error::input));
        let grants = grants.collect::<Result<Vec<_>>>()?;
        if !grants.is_empty() {
            engine.grant_registries(dir, &grants)?;
        }
        let only_looks = self.show || !grants.is_empty();
        let trust = if only_looks { engine.review_trust(dir) } else { engine.trust(dir) }?;
        let standing = Standing { trust, registries: engine.granted_registries(dir)? };
        context.print(&standing, || standing.describe());
        Ok(Exit::Done)
    }
}

impl Standing {
    fn describe(&self) -> String {
        let registries = format!(
            "runs in this repository may reach {}; `provost trust --revoke` takes that back",
            self.registries.join(", ")
        );
        match (self.trust.grants.is_empty(), self.registries.is_empty()) {
            (_, true) => describe(&self.trust),
            (true, false) => registries,
            (false, false) => format!("{}\n{registries}", describe(&self.trust)),
        }
    }
}

fn describe(Trust { repository, trusted, grants }: &Trust) -> String {
    if grants.is_empty() {
        return "the last commit sets nothing that needs trust".to_owned();
    }
    let line = |Grant { file, key, value }: &Grant| {
        format!("  {}: {key} = {value}\n", file.to_string_lossy().escape_debug())
    };
    let (repository, lines) = (repository.display(), grants.iter().map(line).collect::<String>());
    if *trusted {
        format!(
            "{repository} is trusted with these, until one of them changes:\n{lines}\
             `provost trust --revoke` takes that back"
        )
    } else {
        format!("{repository} is not trusted, and asks for:\n{lines}`provost trust` grants these")
    }
}
