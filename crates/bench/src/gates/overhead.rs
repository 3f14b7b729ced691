//! What `provost gate` costs beyond the commands that it must run.

use std::cell::Cell;
use std::time::Duration;

use provost_core::Result;

use super::project::Project;
use crate::measure::{Cost, in_turns};
use crate::table::Table;

const FACTOR: f64 = 1.1;
const ALLOWANCE: Duration = Duration::from_millis(200);

/// Prints the time of gating a harmless change on a known base, beside that of its two test runs.
pub(super) fn run(projects: &[Project<'_>], rounds: u32) -> Result<bool> {
    let title = "The gate's cost, against 1.1 times its commands plus 200 ms";
    let mut table = Table::begin(title, ["provost", "commands"]);
    for project in projects {
        let Some(canary) = &project.recipe.canary else { continue };
        let (test, changes) = (&project.recipe.test, Cell::new(0));
        // Each change is new, so that no result of an earlier one can be used again.
        let change = || {
            changes.set(changes.get() + 1);
            project
                .commit("published", &format!("N={}\n{}", changes.get(), project.recipe.harmless))
        };
        let gate = || change().and_then(|()| Cost::of(&mut project.gate("published", test)));
        let by_hand = || {
            change()?;
            let run = |line| Cost::of(project.shell(line).envs(provost_gates::environment()));
            Ok(run(test)?.then(run(canary)?))
        };
        // The first of each fills the caches: the baseline, and the developer's own build.
        in_turns(1, [&by_hand, &gate])?;
        let costs = in_turns(rounds, [&gate, &by_hand])?;
        let most = FACTOR + ALLOWANCE.div_duration_f64(costs[1].wall);
        table.time(project.name, costs, (most * 100.0).floor() / 100.0);
    }
    Ok(table.all_met)
}
