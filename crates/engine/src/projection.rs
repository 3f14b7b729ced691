//! A long run's state, kept in a file so that a reader folds only the events that came after it.
//!
//! It serves only to show how a run stands. Whatever decides, attests or verifies folds the record.
//! One that is damaged, or of another build or another chain, is ignored and made anew.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

use provost_core::Result;
use provost_core::id::{Digest, RunId};
use provost_core::state::RunState;
use provost_ledger::{Filter, Ledger};
use serde::{Deserialize, Serialize};

use crate::run::blocking;
use crate::{Engine, Fold, home};

/// Fewer events than this are folded sooner than a projection is written.
const WORTH_KEEPING: u64 = 1000;

/// How often a driver brings its run's projection up to date.
const RENEWAL: Duration = Duration::from_secs(30);

#[derive(PartialEq, Serialize, Deserialize)]
struct Projection {
    seq: u64,
    /// The hash of that event, which stands for all before it.
    hash: Digest,
    state: RunState,
}

impl Engine {
    /// The same as [`Fold::load`], at a cost that does not grow with the run. Only for showing it.
    pub fn recall(&self, ledger: &Ledger, run: &RunId) -> Result<Fold> {
        let is_of_chain =
            |kept: &Projection| hash(ledger, run, kept.seq).as_ref() == Some(&kept.hash);
        let (fold, kept_seq) = match self.projection(run).filter(is_of_chain) {
            Some(Projection { seq, state, .. }) => {
                let mut fold = Fold { state, seq };
                fold.catch_up(ledger)?;
                (fold, seq)
            }
            None => (Fold::load(ledger, run)?, 0),
        };
        let is_due = fold.seq - kept_seq >= WORTH_KEEPING;
        let Some(hash) = is_due.then(|| hash(ledger, run, fold.seq)).flatten() else {
            return Ok(fold);
        };
        let projection = Projection { seq: fold.seq, hash, state: fold.state };
        // Without one, the next reader is only slower.
        let _ = self.keep(&projection);
        Ok(Fold { state: projection.state, seq: projection.seq })
    }

    /// Keeps the projection of `run` close behind its record while `driving` goes on, and after.
    pub(crate) async fn projecting<T>(&self, run: &RunId, driving: impl Future<Output = T>) -> T {
        let renew = async || {
            let (engine, run) = (self.clone(), run.clone());
            let renewed = blocking(move || {
                let ledger = engine.ledger()?;
                let is_long = ledger.last_seq(&run)? >= WORTH_KEEPING;
                is_long.then(|| engine.recall(&ledger, &run).map(drop)).transpose()
            });
            drop(renewed.await);
        };
        let mut driving = std::pin::pin!(driving);
        loop {
            let later = async {
                tokio::time::sleep(RENEWAL).await;
                renew().await;
            };
            tokio::select! {
                done = &mut driving => {
                    renew().await;
                    return done;
                }
                () = later => {}
            }
        }
    }

    fn projection(&self, run: &RunId) -> Option<Projection> {
        let text = fs::read_to_string(self.projection_file(run)).ok()?;
        let (stated, json) = text.split_once('\n')?;
        (checksum(json)?.as_str() == stated).then(|| serde_json::from_str(json).ok())?
    }

    /// It goes in the run's folder, if this machine has one, and so is forgotten with the run.
    fn keep(&self, projection: &Projection) -> Option<()> {
        let file = self.projection_file(&projection.state.id);
        file.parent().filter(|folder| folder.is_dir())?;
        let json = serde_json::to_string(projection).ok()?;
        // JSON cannot hold every state exactly, such as one with a sum past the limit of money.
        serde_json::from_str::<Projection>(&json).ok().filter(|read| read == projection)?;
        home::replace(&file, format!("{}\n{json}", checksum(&json)?).as_bytes()).ok()
    }

    fn projection_file(&self, run: &RunId) -> PathBuf {
        self.home.run_dir(run).join("projection")
    }
}

/// It covers this very program too, so the state is no stored format and may change freely.
fn checksum(json: &str) -> Option<Digest> {
    let program = fs::metadata("/proc/self/exe").ok()?;
    let build = (program.ino(), program.len(), program.ctime(), program.ctime_nsec());
    Some(Digest::of(format!("{build:?} {}", Digest::of(json))))
}

fn hash(ledger: &Ledger, run: &RunId, seq: u64) -> Option<Digest> {
    let (filter, mut hash) = (Filter { after: seq.checked_sub(1)?, task: None, trace: true }, None);
    let read = ledger.read_some(run, &filter, 1, |_, body| {
        hash = Some(Digest::of(body));
        Ok(())
    });
    read.ok().and(hash)
}
