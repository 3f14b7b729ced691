//! How soon the commands that only read answer, beside `git status`.

use std::process::{Command, Stdio};
use std::time::Instant;

use provost_core::{Doing, Error, Result};

use crate::measure::{Cost, in_turns};
use crate::rig::Rig;
use crate::table::Table;

const FILES: u32 = 20;
const ROUNDS: u32 = 301;

/// Prints the table, and says whether the target is met.
pub(crate) fn run(rig: &Rig) -> Result<bool> {
    let source = rig.repository((0..FILES).map(|number| format!("{number}.txt")))?;
    let (repository, home) = (rig.clone_of(&source)?, rig.folder()?);
    let provost = |args: &[&str]| {
        let mut command = rig.program(rig.binary(), &repository);
        command.env("PROVOST_HOME", &home).args(args);
        command
    };
    Cost::of(&mut provost(&["run", "--test=true", "--command=echo new > new.txt", "Add a file"]))?;

    let git = || time(rig.program("git", &repository).arg("status"));
    let beside_git = |args: &[&str]| in_turns(ROUNDS, [&|| time(&mut provost(args)), &git]);
    let mut table = Table::begin("In a small repository with one run", ["provost", "git status"]);
    table.wall("provost status last", beside_git(&["status", "last"])?, 3.0);
    for args in [&["runs"][..], &["log", "last"], &["diff", "last"], &["--version"]] {
        let millis = beside_git(args)?.map(|it| format!("{:.1} ms", it.wall.as_secs_f64() * 1e3));
        table.fact(&format!("provost {}", args.join(" ")), millis);
    }
    Ok(table.all_met)
}

/// Wall time alone: what [`Cost::of`] does beside a program would show in one that is this quick.
fn time(command: &mut Command) -> Result<Cost> {
    let began = Instant::now();
    let status = command.stdout(Stdio::null()).status().doing("start a program")?;
    let wall = began.elapsed();
    let failed = || Error::machine(format!("{command:?} ended with {status}"));
    status.success().then(|| Cost { wall, ..Cost::default() }).ok_or_else(failed)
}
