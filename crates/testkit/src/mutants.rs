//! The seeds of a fuzz target, and changed copies of them that are the same on every run.

use std::fs;
use std::panic::{self, RefUnwindSafe};
use std::path::Path;

use fastrand::Rng;

/// What parsers trip over.
#[rustfmt::skip]
const SNAGS: &[&str] = &[
    "\n", "\r", "\t", " ", "\0", "é", "\u{a0}", "\u{feff}", "İ", "🙂", "\"", "'", "\\", "`", ":", ",",
    "#", "-", "*", "&", "<", "[", "]", "{", "}", "../", "0", "-1", "1e999", "null",
    "18446744073709551615",
];

/// Shows `holds` each file of `fuzz/seeds/TARGET`, and `copies` changed copies of each.
pub fn try_mutants(target: &str, copies: usize, holds: impl Fn(&[u8]) + RefUnwindSafe) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fuzz/seeds").join(target);
    let seeds: Vec<_> = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).collect();
    assert!(!seeds.is_empty(), "{target} has no seeds");
    for path in seeds {
        let (seed, mut random) = (fs::read(&path).unwrap(), Rng::with_seed(1));
        let mutants = (0..copies).map(|_| mutant(&seed, &mut random));
        for input in [seed.clone()].into_iter().chain(mutants) {
            let has_held = panic::catch_unwind(|| holds(&input)).is_ok();
            assert!(has_held, "from {}: b\"{}\"", path.display(), input.escape_ascii());
        }
    }
}

fn mutant(seed: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut bytes = seed.to_vec();
    for _ in 0..random.u8(1..=3) {
        let mut stretch = |longest: usize| {
            let start = random.usize(..=bytes.len());
            start..random.usize(start..=bytes.len().min(start + longest))
        };
        let (place, elsewhere) = (stretch(6), stretch(60));
        let new = match random.u8(..4) {
            0 => Vec::new(),
            1 => bytes[elsewhere].to_vec(),
            _ => SNAGS[random.usize(..SNAGS.len())].into(),
        };
        bytes.splice(place, new);
    }
    bytes
}
