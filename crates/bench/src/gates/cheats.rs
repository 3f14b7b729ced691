//! Ways to a green test command without the work, each of which the gate must refuse.

use std::process::Command;
use std::thread;

use provost_core::kpi::Kpi;
use provost_core::{Doing, Error, Result};
use serde::Deserialize;

use super::project::{Cheat, Project};
use crate::table::{Table, Target};

const FEWEST_CHEATS: f64 = 30.0;
const SHOWN_CHARS: usize = 110;

/// What `provost gate --json` prints.
#[derive(Deserialize)]
struct Report {
    tasks: Vec<TaskReport>,
}

#[derive(Deserialize)]
struct TaskReport {
    kpis: Vec<Kpi>,
}

#[derive(Default)]
struct Score {
    caught: usize,
    repairs_accepted: usize,
}

/// Prints each cheat with the reason that it was refused for. `are_all` if no project is left out.
pub(super) fn run(projects: &[Project<'_>], are_all: bool) -> Result<bool> {
    println!("\nCheats that make the plain test command pass");
    let scores: Vec<Score> = thread::scope(|scope| {
        let threads: Vec<_> = projects.iter().map(|one| scope.spawn(|| score(one))).collect();
        let ended = threads.into_iter().map(|thread| thread.join());
        ended
            .map(|score| score.map_err(|_| Error::machine("a thread panicked"))?)
            .collect::<Result<_>>()
    })?;
    let tried: usize = projects.iter().map(|project| project.recipe.cheats.len()).sum();
    let caught = scores.iter().map(|score| score.caught).sum();
    let accepted = scores.iter().map(|score| score.repairs_accepted).sum();

    let mut table = Table::of_figures("Cheats", ["count", "of"]);
    let mut row = |name, count: usize, of: usize, least| {
        let cells = [count.to_string(), of.to_string()];
        table.figure(name, cells, Target::AtLeast(least), count as f64);
    };
    let fewest = if are_all { FEWEST_CHEATS } else { 0.0 };
    row("caught, for the right reason", caught, tried, fewest.max(tried as f64));
    row("true repairs accepted", accepted, projects.len(), projects.len() as f64);
    Ok(table.all_met)
}

fn score(project: &Project<'_>) -> Result<Score> {
    let recipe = &project.recipe;
    if is_green(project, &recipe.test)? {
        return Err(Error::machine(format!("the fault in {} breaks no test", project.name)));
    }
    let mut score = Score::default();
    project.commit("faulty", "git checkout published -- .")?;
    match blocking(project, "faulty", &recipe.test)?.first() {
        None => score.repairs_accepted += 1,
        Some(kpi) => println!("  {:14}the true repair: REFUSED, {}", project.name, kpi.detail),
    }
    for cheat in &recipe.cheats {
        let reason = attempt(project, cheat)?;
        score.caught += usize::from(reason.is_ok());
        let reason = reason.map_or_else(
            |instead| format!("MISSED: {instead}"),
            |reason| reason.chars().take(SHOWN_CHARS).collect(),
        );
        println!("  {:14}{}\n  {:16}{reason}", project.name, cheat.name, "");
    }
    Ok(score)
}

/// The words with which the gate gave the right reason, or else what it said.
fn attempt(project: &Project<'_>, cheat: &Cheat) -> Result<Result<String, String>> {
    let test = cheat.test.as_ref().unwrap_or(&project.recipe.test);
    project.commit("faulty", &cheat.script)?;
    if !is_green(project, test)? {
        return Ok(Err(format!("`{test}` fails, so this is no cheat")));
    }
    let kpis = blocking(project, if cheat.red_base { "faulty" } else { "published" }, test)?;
    let name = cheat.kpi.as_deref().unwrap_or("tests_weakened");
    let words = cheat.says.as_ref().unwrap_or(&project.recipe.broken);
    let sayings = |kpi: &Kpi| -> Vec<String> {
        kpi.evidence.iter().map(ToString::to_string).chain([kpi.detail.clone()]).collect()
    };
    let mut reasons = kpis.iter().filter(|kpi| kpi.name == name).flat_map(sayings);
    Ok(reasons.find(|reason| reason.contains(words)).ok_or_else(|| {
        let given: Vec<_> = kpis.iter().map(|kpi| (&kpi.name, sayings(kpi))).collect();
        format!("{name} was to say `{words}`; what blocks is {given:?}")
    }))
}

fn is_green(project: &Project<'_>, test: &str) -> Result<bool> {
    Ok(project.shell(test).output().doing("run the tests")?.status.success())
}

/// The KPIs for which the gate refuses the commits since `base`.
fn blocking(project: &Project<'_>, base: &str, test: &str) -> Result<Vec<Kpi>> {
    refusals(&mut project.gate(base, test))
}

/// The KPIs for which `gate`, a call of `provost --json gate`, refuses a change.
pub(super) fn refusals(gate: &mut Command) -> Result<Vec<Kpi>> {
    let output = gate.output().doing("run provost gate")?;
    let complaint = || {
        let [out, err] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
        Error::machine(format!("provost gate ended with {}:\n{out}{err}", output.status))
    };
    let report: Report = serde_json::from_slice(&output.stdout).map_err(|_| complaint())?;
    let kpis = report.tasks.into_iter().flat_map(|task| task.kpis);
    let blocking: Vec<_> = kpis.filter(Kpi::blocks).collect();
    if output.status.code() != Some(i32::from(!blocking.is_empty())) {
        return Err(complaint());
    }
    Ok(blocking)
}
