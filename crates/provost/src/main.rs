//! The `provost` program: arguments in, terminal output and an exit status out.

mod cli;
mod commands;
mod live;
mod show;
mod terminal;
mod usage;

use std::process::ExitCode;

fn main() -> ExitCode {
    provost_sandbox::serve_if_init();
    let cli = usage::parse();
    let json = cli.as_ref().map_or_else(|_| usage::asks_for_json(), |cli| cli.json);
    cli.and_then(cli::Cli::run)
        .unwrap_or_else(|error| {
            terminal::err(show::error(&error));
            if json {
                terminal::json(&serde_json::json!({ "error": error }));
            }
            cli::Exit::from(&error)
        })
        .into()
}
