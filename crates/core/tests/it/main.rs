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
