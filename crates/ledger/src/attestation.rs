//! A run's attestation: an in-toto Statement v1 about its commit, in a DSSE envelope.
//!
//! It follows from the record alone, and Ed25519 is deterministic, so it is never stored.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use provost_core::event::Event;
use provost_core::id::{CommitId, Digest, ModelName, RunId, TaskId, TreeId};
use provost_core::lineage::Follows;
use provost_core::login::Spent;
use provost_core::money::Usd;
use provost_core::question::{Answer, Kind, Meaning};
use provost_core::reuse::Reused;
use provost_core::review::Override;
use provost_core::spec::{Agent, Passport, Revision, RunKind};
use provost_core::state::{Asked, RunState};
use provost_core::status::RunStatus;
use provost_core::summary::{Summary, TaskSummary};
use provost_core::{Doing, Result};
use serde::{Deserialize, Serialize};

use crate::{Ledger, Link, Problem, PublicKey, Verified};

const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";
const STATEMENT_TYPE: &str = "https://in-toto.io/Statement/v1";
const PREDICATE_TYPE: &str = "urn:provost:run:v1";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    payload_type: String,
    payload: String,
    signatures: Vec<Signature>,
}

#[derive(Serialize, Deserialize)]
struct Signature {
    keyid: Option<Digest>,
    sig: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Statement<P> {
    #[serde(rename = "_type")]
    kind: String,
    subject: [Subject; 1],
    predicate_type: String,
    predicate: P,
}

#[derive(Serialize, Deserialize)]
struct Subject {
    name: String,
    digest: GitDigest,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct GitDigest {
    git_commit: CommitId,
    git_tree: TreeId,
}

/// The part of the predicate that ties it to one record.
#[derive(PartialEq, Serialize, Deserialize)]
struct Claim {
    run_id: RunId,
    verdict: RunStatus,
    head: Link,
}

#[derive(Serialize)]
struct Predicate<'a> {
    #[serde(flatten)]
    claim: Claim,
    #[serde(skip_serializing_if = "RunKind::is_baseline")]
    kind: RunKind,
    base: &'a Revision,
    #[serde(skip_serializing_if = "Option::is_none")]
    reused: Option<Reused>,
    #[serde(skip_serializing_if = "Option::is_none")]
    follows: Option<Follows>,
    #[serde(skip_serializing_if = "Option::is_none")]
    planning: Option<Planned>,
    agent: &'a Agent,
    /// All that were called. `agent` has only the one that the run ended on.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    models: BTreeSet<ModelName>,
    started: Timestamp,
    gates: Vec<TaskSummary>,
    untested: bool,
    spend: Spend,
    passport: &'a Passport,
    waivers: Vec<Waiver<'a>>,
    notices: &'a [String],
    /// The verdict and the gates stay as they were measured.
    #[serde(rename = "override", skip_serializing_if = "Option::is_none")]
    overridden: Option<&'a Override>,
}

/// A plan that came after the run's start. The passport has the hash of its initiative.
#[derive(Serialize)]
struct Planned {
    plan_sha256: Option<Digest>,
    model: ModelName,
    spend_usd: Usd,
    approved_by: Option<String>,
}

#[derive(Serialize)]
struct Spend {
    cap_usd: Option<Usd>,
    spend_usd: Spent,
    unmeasured_usd: Usd,
    calls: u64,
}

/// A person's answer that let something past a rule.
#[derive(Serialize)]
struct Waiver<'a> {
    kind: Kind,
    task_id: Option<&'a TaskId>,
    question: &'a str,
    choice: &'a str,
    answer: &'a Answer,
}

impl Ledger {
    /// The attestation of `run` as a line of JSON, if it has a commit and a verdict.
    /// A damaged record gets none: that is an error of the [`Work`](provost_core::error::Blame).
    pub fn attestation(&self, run: &RunId) -> Result<Option<String>> {
        let _snapshot = self.db.snapshot()?;
        self.attest(run)
    }

    pub(crate) fn attest(&self, run: &RunId) -> Result<Option<String>> {
        let key = self.keys.own()?;
        let found = self.check(run, None, |_, _| Ok(()))?.whole()?;
        let Some((digest, claim)) = found.claim() else { return Ok(None) };
        let (mut state, mut models) = (None::<RunState>, BTreeSet::new());
        self.read(run, &crate::Filter::default(), |entry| match &mut state {
            None => state = RunState::new(&entry),
            Some(state) if entry.seq <= claim.head.seq => {
                if let Event::Receipt(receipt) = &entry.event {
                    models.insert(receipt.model.clone());
                }
                state.apply(&entry);
            }
            Some(_) => {}
        })?;
        let Some(state) = state else { return Ok(None) };
        let statement = Statement {
            kind: STATEMENT_TYPE.to_owned(),
            subject: [Subject { name: state.branch().to_owned(), digest }],
            predicate_type: PREDICATE_TYPE.to_owned(),
            predicate: Predicate::of(&state, claim, models),
        };
        let payload = serde_json::to_vec(&statement).doing("encode the attestation")?;
        let sig = key.sign(&signed_bytes(&payload));
        let envelope = Envelope {
            payload_type: PAYLOAD_TYPE.to_owned(),
            payload: BASE64_STANDARD.encode(payload),
            signatures: vec![Signature { keyid: Some(key.public().id()), sig }],
        };
        Ok(Some(serde_json::to_string(&envelope).doing("encode the attestation")? + "\n"))
    }
}

impl Verified {
    /// Checks that `envelope`, found at `place`, is the signer's attestation of this very record.
    /// Damage that was found before says more, and is left to stand alone.
    pub fn check_attestation(&mut self, envelope: Option<&[u8]>, place: &str) {
        if self.signer.is_none() || !self.problems.is_empty() {
            return;
        }
        let fault = match envelope.map(|envelope| self.open(envelope)) {
            None if self.ending.delivered().is_none() => return,
            None => "is missing",
            Some(None) => "was changed, or is signed by another key",
            Some(Some(Statement { subject: [subject], predicate, .. })) => {
                let found = Some((subject.digest, predicate));
                if found == self.claim() {
                    return;
                }
                // A crash may have come between the record of an override and its note.
                if found == self.ending.before_override.as_ref().and_then(|at| self.claim_at(at)) {
                    return self.warnings.push(format!(
                        "the attestation {place} is older than the override; \
                         the same `provost accept` again renews it"
                    ));
                }
                "is about another record or commit"
            }
        };
        self.problems.push(Problem::new(format!("the attestation {place} {fault}")));
    }

    /// Notes it if `envelope` proves that the run once had more events than its record has.
    pub fn check_rollback(&mut self, envelope: &[u8]) {
        if self.open(envelope).is_some_and(|Statement { predicate, .. }| {
            predicate.run_id == self.run_id && predicate.head.seq > self.events
        }) {
            self.problems.push(Problem::at(self.events + 1, "and all after it were cut off"));
        }
    }

    fn open(&self, envelope: &[u8]) -> Option<Statement<Claim>> {
        self.signer.iter().chain(&self.trusted).find_map(|key| open(envelope, key))
    }

    fn claim(&self) -> Option<(GitDigest, Claim)> {
        self.claim_at(&self.ending.settled)
    }

    fn claim_at(&self, head: &Link) -> Option<(GitDigest, Claim)> {
        let Revision { commit, tree } = self.ending.result.clone()?;
        let (run_id, head) = (self.run_id.clone(), head.clone());
        let claim = Claim { run_id, verdict: self.ending.verdict?, head };
        Some((GitDigest { git_commit: commit, git_tree: tree }, claim))
    }
}

/// The statement in `envelope`, if `key` signed it.
fn open(envelope: &[u8], key: &PublicKey) -> Option<Statement<Claim>> {
    const MOST_SIGNATURES: usize = 16;
    let envelope: Envelope = serde_json::from_slice(envelope).ok()?;
    let payload = BASE64_STANDARD.decode(envelope.payload).ok()?;
    let message = signed_bytes(&payload);
    let mut signatures = envelope.signatures.iter().take(MOST_SIGNATURES);
    let is_signed = signatures.any(|signature| key.signed(&message, &signature.sig));
    (is_signed && envelope.payload_type == PAYLOAD_TYPE)
        .then(|| serde_json::from_slice(&payload).ok())?
}

/// DSSE's pre-authentication encoding.
fn signed_bytes(payload: &[u8]) -> Vec<u8> {
    let header = format!("DSSEv1 {} {PAYLOAD_TYPE} {} ", PAYLOAD_TYPE.len(), payload.len());
    [header.as_bytes(), payload].concat()
}

impl<'a> Predicate<'a> {
    fn of(state: &'a RunState, claim: Claim, models: BTreeSet<ModelName>) -> Self {
        let Summary { cap_usd, unmeasured_usd, calls, untested, tasks, planning, .. } =
            Summary::of(state, false);
        Self {
            claim,
            kind: state.spec.kind,
            base: &state.spec.base,
            reused: Reused::of(state),
            follows: Follows::of(&state.spec),
            planning: planning.map(|it| Planned {
                plan_sha256: it.plan_sha256,
                model: it.model,
                spend_usd: it.spend_usd,
                approved_by: it.approved_by,
            }),
            agent: &state.spec.agent,
            models,
            started: state.started,
            gates: tasks,
            untested,
            spend: Spend { cap_usd, spend_usd: Spent::of(state), unmeasured_usd, calls },
            passport: &state.passport,
            waivers: state.questions.all().filter_map(Waiver::of).collect(),
            notices: &state.notices,
            overridden: state.overridden.as_ref(),
        }
    }
}

impl<'a> Waiver<'a> {
    fn of(Asked { task, question, answer, .. }: &'a Asked) -> Option<Self> {
        let answer = answer.as_ref()?;
        let choice = question.choice(answer.key)?;
        matches!(choice.means, Meaning::AllowOnce | Meaning::Grant(_) | Meaning::Cap(_)).then(
            || Self {
                kind: question.kind,
                task_id: task.as_ref(),
                question: &question.text,
                choice: &choice.label,
                answer,
            },
        )
    }
}
