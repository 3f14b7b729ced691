//! The streams in which models reply.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| provost_gateway::invariants::streams(input));
