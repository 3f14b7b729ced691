//! The test gate, from a tree's files to its KPIs.

#![allow(clippy::unwrap_used)]

mod asks;
mod blocked;
mod breaking;
mod data;
mod detect;
mod docs;
mod documents;
mod extraction;
#[cfg(feature = "full-tests")]
mod full;
mod indexed;
mod invariants;
mod judge;
mod limits;
mod lint;
mod module;
mod narrative;
mod openapi;
mod packages;
mod packs;
mod pre_commit;
#[cfg(feature = "full-tests")]
mod probes;
mod read;
mod reports;
mod slow;
mod stubs;
mod suites;
mod syntax;
mod todo;
mod trial;
mod types;
mod users;
#[cfg(feature = "full-tests")]
mod yardsticks;

use provost_core::activity::Exit;
use provost_gates::TestRun;

/// What a real runner printed for a tiny project.
fn fixture(name: &str) -> String {
    let path = format!("{}/tests/fixtures/{name}.txt", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(path).unwrap()
}

fn read(output: &str, status: i32) -> TestRun {
    TestRun::read(output, Exit::Code(status), None)
}
