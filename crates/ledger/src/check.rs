//! The one checker of a record, wherever that is kept. It sees each event once, and keeps none.

use provost_core::event::{Entry, Event};
use provost_core::id::{CommitId, Digest, RunId};
use provost_core::spec::Revision;
use provost_core::status::RunStatus;
use serde::Serialize;

use crate::PublicKey;
use crate::head::{Head, Link};

/// What a check of one run's record found.
#[derive(Debug, Clone)]
pub struct Verified {
    /// The run.
    pub run_id: RunId,
    /// How many events the record has.
    pub events: u64,
    /// The key that signed its head, if any did.
    pub signer: Option<PublicKey>,
    /// What is wrong with it.
    pub problems: Vec<Problem>,
    /// What could not be checked.
    pub warnings: Vec<String>,
    /// How the run ended, as far as its record goes.
    pub ending: Ending,
    /// Other commits with exactly the delivered files, such as a squash.
    pub same_tree: Vec<CommitId>,
    /// The keys that may have signed its attestation, beside the signer of its head.
    pub(crate) trusted: Vec<PublicKey>,
}

/// One piece of damage.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Problem {
    /// The event that it is at.
    pub seq: Option<u64>,
    /// What is wrong.
    pub message: String,
}

/// What an attestation has to agree with.
#[derive(Debug, Clone, Default)]
pub struct Ending {
    /// The commit for the run's branch.
    pub result: Option<Revision>,
    /// The run's verdict.
    pub verdict: Option<RunStatus>,
    /// The event that settled the later of those two, or a person's override of the verdict.
    pub settled: Link,
    /// What `settled` was before such an override.
    pub before_override: Option<Link>,
    /// The rehearsal whose record has the beginning of some of the work.
    pub reused_from: Option<RunId>,
    /// Whether the run is over.
    pub is_over: bool,
}

pub(crate) struct Checker {
    head: Head,
    last: Link,
    chain: Chain,
    /// The first fault in what lies beside the chain: blobs and indexes.
    beside: Option<Problem>,
    ending: Ending,
}

/// How the chain stands. The exact name of a break may depend on what follows it.
enum Chain {
    Whole,
    /// Event `seq` names another hash than the one before it has, so one of the two was changed.
    /// With the right hash put in, its own would be `mended`.
    Unlinked {
        seq: u64,
        mended: Digest,
    },
    /// Event `seq` is not in its place, and may yet turn up.
    Lacks {
        seq: u64,
    },
    Broken(Problem),
}

impl Problem {
    /// Damage that is at no one event.
    pub fn new(message: impl Into<String>) -> Self {
        Self { seq: None, message: message.into() }
    }

    pub(crate) fn at(seq: u64, what: &str) -> Self {
        Self { seq: Some(seq), message: format!("event {seq} {what}") }
    }
}

impl Checker {
    pub(crate) fn new(head: Head) -> Self {
        let (last, ending) = Default::default();
        Self { head, last, chain: Chain::Whole, beside: None, ending }
    }

    /// Takes the next event, and returns it while nothing is known to be wrong.
    pub(crate) fn event(&mut self, body: &[u8]) -> Option<Entry> {
        let link = Link { seq: self.last.seq + 1, hash: Some(Digest::of(body)) };
        let entry = serde_json::from_slice::<Entry>(body).ok();
        let broken = |seq, what| Chain::Broken(Problem::at(seq, what));
        self.chain = match (std::mem::replace(&mut self.chain, Chain::Whole), &entry) {
            (Chain::Whole, _) if link.seq > self.head.link.seq => {
                broken(link.seq, "was added after the signed head")
            }
            (Chain::Whole, None) => broken(link.seq, "was changed, or needs a later Provost"),
            (Chain::Whole, Some(entry)) => self.follow(entry, body),
            (Chain::Unlinked { seq, mended }, next) => {
                let named = next.as_ref().and_then(|next| next.prev.as_ref());
                Chain::Broken(changed(seq, &mended, named))
            }
            (Chain::Lacks { seq }, Some(entry)) if entry.seq == seq => broken(seq, "was reordered"),
            (chain, _) => chain,
        };
        self.last = link;
        let entry = entry.filter(|_| matches!(self.chain, Chain::Whole))?;
        self.ending.apply(&entry.event, &self.last);
        self.beside.is_none().then_some(entry)
    }

    fn follow(&self, entry: &Entry, body: &[u8]) -> Chain {
        let seq = self.last.seq + 1;
        match (entry.seq == seq, &entry.prev, &self.last.hash) {
            (true, named, last) if named == last && entry.run_id == self.head.run_id => {
                Chain::Whole
            }
            (true, Some(named), Some(last)) if named != last => {
                let mended =
                    String::from_utf8_lossy(body).replacen(named.as_str(), last.as_str(), 1);
                Chain::Unlinked { seq, mended: Digest::of(mended) }
            }
            (false, named, last) if named != last => Chain::Lacks { seq },
            _ => Chain::Broken(Problem::at(seq, "was changed")),
        }
    }

    /// Notes that a blob of the latest event is not as that names it.
    pub(crate) fn bad_blob(&mut self, digest: &Digest) {
        let seq = self.last.seq;
        let message = format!("the blob {digest} of event {seq} is missing or was changed");
        self.beside.get_or_insert(Problem { seq: Some(seq), message });
    }

    /// Notes that the latest event is not where the store's indexes look for it.
    pub(crate) fn misfiled(&mut self) {
        self.beside.get_or_insert(Problem::at(self.last.seq, "was hidden or misfiled"));
    }

    /// Holds the chain against its head, and the head against the `trusted` key.
    pub(crate) fn finish(self, trusted: Option<&PublicKey>) -> Verified {
        let Self { head, last, chain, beside, ending } = self;
        let chain = match chain {
            Chain::Whole if last == head.link => None,
            Chain::Whole if last.seq < head.link.seq => {
                Some(Problem::at(last.seq + 1, "and all after it were cut off"))
            }
            Chain::Whole => {
                Some(Problem::at(last.seq, "was changed, or the chain up to it rewritten"))
            }
            Chain::Unlinked { seq, mended } => Some(changed(seq, &mended, head.link.hash.as_ref())),
            Chain::Lacks { seq } => Some(Problem::at(seq, "was removed")),
            Chain::Broken(problem) => Some(problem),
        };
        // A changed event may name any blob or task, so that alone is worth reporting of it.
        let beside = beside.filter(|it| chain.as_ref().is_none_or(|chain| it.seq < chain.seq));
        let signer = head.signer();
        let signature = match (&signer, trusted) {
            (None, _) => Some("the head's signature is not valid".to_owned()),
            (Some(signer), Some(trusted)) if signer != trusted => Some(format!(
                "the record is signed by another key: {}, and not {}",
                signer.id(),
                trusted.id()
            )),
            _ => None,
        };
        let problems = [beside, chain, signature.map(Problem::new)].into_iter().flatten().collect();
        let (run_id, events) = (head.run_id, last.seq);
        let (warnings, same_tree, trusted) = Default::default();
        Verified { run_id, events, signer, problems, warnings, ending, same_tree, trusted }
    }
}

/// Settles [`Chain::Unlinked`], given the hash that its successor `named` for event `seq`.
fn changed(seq: u64, mended: &Digest, named: Option<&Digest>) -> Problem {
    Problem::at(if named == Some(mended) { seq } else { seq - 1 }, "was changed")
}

impl Ending {
    fn apply(&mut self, event: &Event, link: &Link) {
        match event {
            Event::RunEnding { status } => {
                (self.verdict, self.settled) = (Some(*status), link.clone());
            }
            Event::Publishing { result, .. } => {
                (self.result, self.settled) = (Some(result.clone()), link.clone());
            }
            Event::Diverted(_) => self.settled = link.clone(),
            Event::Reused { rehearsal, .. } => self.reused_from = Some(rehearsal.clone()),
            Event::RunEnded { .. } => self.is_over = true,
            Event::Overridden { .. } => {
                self.before_override = Some(std::mem::replace(&mut self.settled, link.clone()));
            }
            _ => {}
        }
    }

    /// The commit that must have an attestation.
    pub fn delivered(&self) -> Option<&Revision> {
        self.result.as_ref().filter(|_| self.is_over && self.verdict.is_some())
    }
}
