//! What test runners print, and their JUnit XML and TAP.
#![no_main]

#[path = "../../crates/gates/tests/it/invariants.rs"]
mod invariants;

libfuzzer_sys::fuzz_target!(|input: &[u8]| invariants::test_reports(input));
