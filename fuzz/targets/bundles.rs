//! Edits of a signed bundle.
#![no_main]

#[path = "../../crates/ledger/tests/it/invariants.rs"]
mod invariants;

libfuzzer_sys::fuzz_target!(|input: &[u8]| invariants::bundles(input));
