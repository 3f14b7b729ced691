//! Names the crate's source by a hash, so that an index made by other code is never trusted.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::{fs, io};

fn main() -> io::Result<()> {
    let (mut hasher, mut paths) = (DefaultHasher::new(), vec![PathBuf::from("src")]);
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            for entry in fs::read_dir(path)? {
                paths.push(entry?.path());
            }
            paths.sort();
        } else {
            fs::read(path)?.hash(&mut hasher);
        }
    }
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-env=PROVOST_INDEX_VERSION={:016x}", hasher.finish());
    Ok(())
}
