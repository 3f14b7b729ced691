//! The commands, one file each.

mod accept;
mod answer;
mod artifact;
mod attach;
mod audit;
mod check;
mod completions;
mod demo;
mod diff;
mod docs;
mod doctor;
mod estimate;
mod export;
mod gate;
mod gc;
mod history;
mod index;
mod init;
mod job;
mod key;
mod knowledge;
mod land;
mod ledger;
mod log;
mod login;
mod logout;
mod manpages;
mod mcp;
mod module;
mod pause;
mod plan;
mod policy;
mod prices;
pub(crate) mod push;
mod rebase;
mod recording;
mod rehearse;
mod replay;
mod report;
mod resume;
mod run;
mod runs;
mod serve;
mod shell;
mod status;
mod stop;
mod tell;
mod token;
mod trust;
mod undo;
mod verify;
mod watch;
mod worker;
mod workflow;

use clap::Subcommand;
use provost_core::Result;

use crate::cli::{Context, Exit};

macro_rules! commands {
    ($($name:ident($args:ty),)*) => {
        // A call builds the arguments of its own command alone.
        #[derive(Subcommand)]
        #[command(defer = true)]
        pub(crate) enum Command {
            $($name($args),)*
        }

        impl Command {
            pub(crate) fn run(self, context: &Context) -> Result<Exit> {
                match self {
                    $(Self::$name(args) => args.run(context),)*
                }
            }

            /// `root` with the arguments and the help of all its commands built.
            pub(crate) fn all_in(root: clap::Command) -> clap::Command {
                let mut adders = [$(<$args as clap::Args>::augment_args,)*].into_iter();
                root.mut_subcommands(|command| match adders.next() {
                    Some(add_arguments) => add_arguments(command.defer(|built| built)),
                    None => command,
                })
            }
        }
    };
}

// In the order and the groups in which `--help` lists them. Each takes its help from its `Args`.
commands! {
    Demo(demo::Args),
    Run(Box<run::Args>),
    Plan(Box<plan::Args>),
    Estimate(Box<estimate::Args>),
    Rehearse(Box<rehearse::Args>),
    Gate(gate::Args),
    Watch(watch::Args),
    Undo(undo::Args),

    Runs(runs::Args),
    Status(status::Args),
    Log(log::Args),
    Diff(diff::Args),
    Report(report::Args),
    Artifact(artifact::Args),

    Attach(attach::Args),
    Answer(answer::Args),
    Tell(tell::Args),
    Pause(pause::Args),
    Resume(resume::Args),
    Stop(stop::Args),

    Accept(accept::Args),
    Rebase(rebase::Args),
    Push(push::Args),
    Land(land::Args),
    Shell(shell::Args),

    Verify(verify::Args),
    Export(export::Args),
    Replay(replay::Args),
    Key(key::Args),
    Audit(audit::Args),

    Index(index::Args),
    Knowledge(Box<knowledge::Args>),
    Docs(docs::Args),
    Module(Box<module::Args>),
    Workflow(workflow::Args),

    Serve(serve::Args),
    Token(token::Args),
    Mcp(mcp::Args),
    Worker(worker::Args),
    Ledger(ledger::Args),

    Doctor(doctor::Args),
    Init(init::Args),
    Check(check::Args),
    Trust(trust::Args),
    Policy(policy::Args),
    Login(login::Args),
    Logout(logout::Args),
    Prices(prices::Args),
    History(history::Args),
    Gc(gc::Args),
    Completions(completions::Args),
    Manpages(manpages::Args),
}
