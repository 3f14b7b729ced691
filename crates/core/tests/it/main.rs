//! Tests of the decisions, as data.

#![allow(clippy::unwrap_used)]

mod cards;
mod engine_model;
mod estimate;
mod freshness;
mod knowledge;
mod mask;
mod money;
mod package;
mod peg;
mod policy;
mod rehearsal;
mod routing;
mod rulebook;
mod runway;
mod scope;
mod timeline;

use provost_core::event::Event;
use provost_core::id::Digest;
use provost_core::spec::{Passport, RunSpec};

/// The first event of a run of `spec`.
fn started(spec: RunSpec) -> Event {
    let passport = Passport {
        provider_matrix_json: Default::default(),
        env_snapshot: Default::default(),
        prd_sha256: Digest::of(""),
        git_commit: spec.base.commit.clone(),
        allowlist_policy_version: Digest::of(""),
    };
    Event::RunStarted { spec: spec.into(), passport }
}

/// The same cases on every run, so that a failure can be repeated.
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
