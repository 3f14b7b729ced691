//! Module specs, whose many dialects get a corpus of their own.
#![no_main]

#[path = "../../crates/formats/tests/it/invariants.rs"]
mod invariants;

libfuzzer_sys::fuzz_target!(|input: &[u8]| invariants::user_files(input));
