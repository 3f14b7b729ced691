//! `provost token`

use provost_core::Result;
use provost_server::Holder;
use serde_json::json;

use crate::cli::{Context, Exit};
use crate::{show, terminal};

/// Make, list and revoke named tokens for `provost serve`
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a token, and print it this once
    Add {
        /// What the record will call its holder
        name: String,
        /// Let it look, but not start, answer or steer
        #[arg(long)]
        read_only: bool,
    },
    /// List the names
    List,
    /// End a token, at once
    Revoke {
        /// Its name
        name: String,
    },
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let mut ledger = context.engine.ledger()?;
        match self.action {
            Action::Add { name, read_only } => {
                let token = Holder::add(&mut ledger, &name, read_only)?;
                let json = json!({ "name": name, "read_only": read_only, "token": token });
                context.print(&json, || token.clone());
                terminal::err(show::note("keep it now: only its hash is stored"));
            }
            Action::List => {
                let holders = Holder::all(&ledger)?;
                context.print(&json!({ "tokens": holders }), || list(&holders));
            }
            Action::Revoke { name } => {
                Holder::revoke(&mut ledger, &name)?;
                context
                    .print(&json!({ "revoked": name }), || format!("revoked the token of {name}"));
            }
        }
        Ok(Exit::Done)
    }
}

fn list(holders: &[Holder]) -> String {
    if holders.is_empty() {
        return "there are no named tokens; `provost token add NAME` makes one".to_owned();
    }
    let row = |it: &Holder| {
        let may = if it.read_only { "read-only" } else { "read and write" };
        vec![it.name.clone(), may.to_owned(), format!("since {}", it.since.strftime("%F"))]
    };
    show::table(&holders.iter().map(row).collect::<Vec<_>>(), "")
}
