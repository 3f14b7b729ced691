//! Patches, as models write them.
#![no_main]

#[path = "../../crates/workspace/tests/it/invariants.rs"]
mod invariants;

libfuzzer_sys::fuzz_target!(|input: &[u8]| invariants::diffs(input));
