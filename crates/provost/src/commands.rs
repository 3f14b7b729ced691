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

/// In the order and the groups in which `--help` lists them. Each takes its help from its `Args`.
#[derive(Subcommand)]
pub(crate) enum Command {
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

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Run(args) => args.run(context),
            Self::Plan(args) => args.run(context),
            Self::Estimate(args) => args.run(context),
            Self::Rehearse(args) => args.run(context),
            Self::Gate(args) => args.run(context),
            Self::Watch(args) => args.run(context),
            Self::Undo(args) => args.run(context),
            Self::Demo(args) => args.run(context),
            Self::Runs(args) => args.run(context),
            Self::Status(args) => args.run(context),
            Self::Log(args) => args.run(context),
            Self::Diff(args) => args.run(context),
            Self::Report(args) => args.run(context),
            Self::Artifact(args) => args.run(context),
            Self::Pause(args) => args.run(context),
            Self::Resume(args) => args.run(context),
            Self::Stop(args) => args.run(context),
            Self::Answer(args) => args.run(context),
            Self::Tell(args) => args.run(context),
            Self::Attach(args) => args.run(context),
            Self::Accept(args) => args.run(context),
            Self::Rebase(args) => args.run(context),
            Self::Land(args) => args.run(context),
            Self::Push(args) => args.run(context),
            Self::Shell(args) => args.run(context),
            Self::Export(args) => args.run(context),
            Self::Key(args) => args.run(context),
            Self::Verify(args) => args.run(context),
            Self::Replay(args) => args.run(context),
            Self::Serve(args) => args.run(context),
            Self::Token(args) => args.run(context),
            Self::Worker(args) => args.run(context),
            Self::Mcp(args) => args.run(context),
            Self::Workflow(args) => args.run(context),
            Self::Knowledge(args) => args.run(context),
            Self::Module(args) => args.run(context),
            Self::Docs(args) => args.run(context),
            Self::Index(args) => args.run(context),
            Self::Policy(args) => args.run(context),
            Self::Init(args) => args.run(context),
            Self::Check(args) => args.run(context),
            Self::Trust(args) => args.run(context),
            Self::Login(args) => args.run(context),
            Self::Logout(args) => args.run(context),
            Self::Prices(args) => args.run(context),
            Self::History(args) => args.run(context),
            Self::Doctor(args) => args.run(context),
            Self::Audit(args) => args.run(context),
            Self::Gc(args) => args.run(context),
            Self::Ledger(args) => args.run(context),
            Self::Completions(args) => args.run(),
            Self::Manpages(args) => args.run(context),
        }
    }
}
