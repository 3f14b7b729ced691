//! A bundle: one run's whole record as a tar file, which needs nothing else to be checked.

mod members;
mod verify;

use std::collections::BTreeSet;
use std::io::{self, Write};

use provost_core::id::RunId;
use provost_core::{Doing, Result};

pub use self::verify::verify_bundle;
use crate::head::Head;
use crate::{Filter, Ledger};

const HEAD: &str = "head.json";
const ATTESTATION: &str = "attestation.json";
const EVENTS: &str = "events.jsonl";
const BLOBS: &str = "blobs/";

/// A tar file is made of blocks, and ends in two empty ones.
const BLOCK: u64 = 512;
const END: [u8; 2 * BLOCK as usize] = [0; _];

const WRITE: &str = "write the bundle";

impl Ledger {
    /// Writes the bundle of `run`, unless its record is damaged. One record always gives the same
    /// bytes.
    pub fn write_bundle(&self, run: &RunId, out: &mut impl Write) -> Result<()> {
        let _snapshot = self.db.snapshot()?;
        let mut blobs = BTreeSet::new();
        let found = self.check(run, None, |_, entry| {
            blobs.extend(entry.event.evidence().into_iter().cloned());
            Ok(())
        })?;
        let is_delivered = found.whole()?.ending.delivered().is_some();

        // Whichever machine signed last, one key then checks the whole bundle.
        let head = Head::sign(run.clone(), Head::load(&self.db, run)?.1.link, self.keys.own()?);
        let head = serde_json::to_string(&head).doing(WRITE)? + "\n";
        member(out, HEAD, head.as_bytes())?;
        if is_delivered && let Some(attestation) = self.attest(run)? {
            member(out, ATTESTATION, attestation.as_bytes())?;
        }
        self.write_events(run, out)?;
        for digest in blobs {
            member(out, &format!("{BLOBS}{digest}"), &self.blob(&digest)?)?;
        }
        out.write_all(&END).doing(WRITE)
    }

    fn write_events(&self, run: &RunId, out: &mut impl Write) -> Result<()> {
        let all = Filter { trace: true, ..Filter::default() };
        let mut size = 0;
        self.read_stored(run, &all, |_, body| {
            size += body.len() as u64 + 1;
            Ok(())
        })?;
        header(out, EVENTS, size).doing(WRITE)?;
        self.read_stored(run, &all, |_, body| {
            out.write_all(body).and_then(|()| out.write_all(b"\n")).doing(WRITE)
        })?;
        pad(out, size).doing(WRITE)
    }
}

fn member(out: &mut impl Write, name: &str, bytes: &[u8]) -> Result<()> {
    let size = bytes.len() as u64;
    header(out, name, size)
        .and_then(|()| out.write_all(bytes))
        .and_then(|()| pad(out, size))
        .doing(WRITE)
}

fn header(out: &mut impl Write, name: &str, size: u64) -> io::Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_path(name)?;
    header.set_entry_type(tar::EntryType::Regular);
    header.set_size(size);
    header.set_mode(0o644);
    header.set_uid(0);
    header.set_gid(0);
    header.set_cksum();
    out.write_all(header.as_bytes())
}

fn pad(out: &mut impl Write, size: u64) -> io::Result<()> {
    out.write_all(&END[..(size.next_multiple_of(BLOCK) - size) as usize])
}
