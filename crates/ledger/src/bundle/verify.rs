//! Leads the checker through a bundle.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use provost_core::id::Digest;
use provost_core::{Error, Result};
use sha2::{Digest as _, Sha256};

use super::members::{LARGEST_DOCUMENT, Member, members};
use super::{ATTESTATION, BLOBS, EVENTS, HEAD};
use crate::check::Checker;
use crate::{Problem, PublicKey, Verified};

/// Checks the bundle at `path`. Without a `trusted` key, any signer passes.
pub fn verify_bundle(path: &Path, trusted: Option<&PublicKey>) -> Result<Verified> {
    check(path, trusted).map_err(|cause| {
        Error::input(format!("cannot read the bundle: {cause}"))
            .at(path, None)
            .hint("`provost export RUN --format bundle -o FILE` makes one")
    })
}

fn check(path: &Path, trusted: Option<&PublicKey>) -> io::Result<Verified> {
    // Asked before opening, which would wait on a pipe.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let file = File::open(path)?;
    let mut members = members(&file)?;
    let mut needed =
        |name| members.remove(name).ok_or_else(|| io::Error::other(format!("it has no {name}")));
    let mut events = BufReader::new(needed(EVENTS)?);
    let head = serde_json::from_slice(&needed(HEAD)?.bytes()?)
        .map_err(|_| io::Error::other(format!("its {HEAD} is no signed head")))?;
    let attestation = members.remove(ATTESTATION).map(Member::bytes).transpose()?;

    let mut checker = Checker::new(head);
    let (mut line, mut intact) = (Vec::new(), HashSet::new());
    while events.by_ref().take(LARGEST_DOCUMENT).read_until(b'\n', &mut line)? > 0 {
        if line.len() as u64 == LARGEST_DOCUMENT {
            return Err(io::Error::other(format!("a line of its {EVENTS} is too large")));
        }
        let entry = checker.event(line.strip_suffix(b"\n").unwrap_or(&line));
        for digest in entry.iter().flat_map(|entry| entry.event.evidence()) {
            intact.extend(match members.remove(&format!("{BLOBS}{digest}")) {
                Some(blob) => Some(hash(blob)?).filter(|hash| hash == digest),
                None => None,
            });
            if !intact.contains(digest) {
                checker.bad_blob(digest);
            }
        }
        line.clear();
    }
    let mut found = checker.finish(trusted);
    found.check_attestation(attestation.as_deref(), "in the bundle");
    if let Some(name) = members.keys().min().filter(|_| found.problems.is_empty()) {
        found.problems.push(Problem::new(format!("{name} was added: no event names it")));
    }
    Ok(found)
}

fn hash(blob: Member<'_>) -> io::Result<Digest> {
    let (mut blob, mut hasher) = (BufReader::with_capacity(1 << 16, blob), Sha256::new());
    while let part @ [_, ..] = blob.fill_buf()? {
        hasher.update(part);
        let length = part.len();
        blob.consume(length);
    }
    Ok(Digest::new(hex::encode(hasher.finalize())))
}
