//! Measures the `provost` binary against its targets. `scripts/bench` builds and runs this.
#![allow(clippy::print_stdout, clippy::print_stderr)]

mod crowd;
mod echo;
mod engine;
mod estimate;
mod fleet;
mod gates;
mod gateway;
mod growth;
mod index;
mod ledger;
mod measure;
mod policy;
mod rig;
mod routing;
mod sandbox;
mod server;
mod soak;
mod status;
mod table;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Measures Provost against its targets. Exits with 1 if one is missed.
#[derive(Parser)]
#[command(bin_name = "scripts/bench")]
struct Arguments {
    /// The binary to measure
    #[arg(long, env = "PROVOST_BENCH_BINARY")]
    binary: PathBuf,
    #[command(subcommand)]
    benchmark: Benchmark,
}

#[derive(Subcommand)]
enum Benchmark {
    /// The cost of a task, of a large plan, and of tasks side by side
    Engine(engine::Options),
    /// Time and memory at ten times the usual size of a repository, a record, output and more
    Growth(growth::Options),
    /// What 1,000 runs leave behind: processes, mounts, descriptors and files
    Soak(soak::Options),
    /// The cost of confining and recording, and the ledger's speed
    Sandbox(sandbox::Options),
    /// How soon `provost status` answers, beside `git status`
    Status,
    /// The time of one decision among 1,000 rules
    Policy,
    /// The model gateway's latency, throughput and memory, beside the LiteLLM proxy
    Gateway(gateway::Options),
    /// Whether the gates tell cheating from honest work, and what they cost
    Gates(gates::Options),
    /// How often echo_cos passes real commits, and unrelated ones
    Echo(echo::Options),
    /// The code index's cost and the quality of its answers, beside codegraph
    Index(index::Options),
    /// How often estimates hold real costs, beside a log-normal model, and their speed
    Estimate(estimate::Options),
    /// What the router pays and solves on recorded runs, beside the strongest system and fixed orders
    Routing(routing::Options),
    /// The cost of the server's replies and of its clients, and what kill -9 loses
    Server(server::Options),
    /// What four workers gain over one, and what an attempt costs PostgreSQL and Temporal
    Fleet(fleet::Options),
}

fn main() -> ExitCode {
    provost_sandbox::serve_if_init();
    if let Some(status) = gateway::load_if_agent() {
        return status;
    }
    let Arguments { binary, benchmark } = Arguments::parse();
    let all_met = rig::Rig::new(&binary).and_then(|rig| match benchmark {
        Benchmark::Sandbox(options) => sandbox::run(&rig, &options),
        Benchmark::Gateway(options) => gateway::run(&rig, &options),
        Benchmark::Gates(options) => gates::run(&rig, &options),
        Benchmark::Echo(options) => echo::run(&rig, &options),
        Benchmark::Index(options) => index::run(&rig, &options),
        Benchmark::Estimate(options) => estimate::run(&rig, &options),
        Benchmark::Routing(options) => routing::run(&options),
        Benchmark::Server(options) => server::run(&rig, &options),
        Benchmark::Fleet(options) => fleet::run(&rig, &options),
        Benchmark::Status => status::run(&rig),
        Benchmark::Policy => policy::run(),
        Benchmark::Growth(options) => growth::run(&rig, &options),
        Benchmark::Soak(options) => soak::run(&rig, &options),
        Benchmark::Engine(options) => engine::run(&rig, &options),
    });
    match all_met {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {}", error.message);
            ExitCode::from(2)
        }
    }
}
