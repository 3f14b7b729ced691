//! What a module's build hands over: its files, and the proof that they meet its spec.

mod attestation;

use serde::{Deserialize, Serialize};

pub use self::attestation::{Attestation, Findings, Tally, Tick, Verdict};
use super::{ContractChange, Extraction, ModuleSpec};
use crate::id::TreeId;
use crate::proof::{Accepted, Asserted, Probe, Proof, Role};

/// The parts of a package, in their order.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Package {
    /// The module's id.
    pub id: String,
    /// Its name.
    pub name: String,
    /// The file of its spec.
    pub spec: String,
    /// The tree that all this is about.
    pub tree: TreeId,
    /// What the repository has that the module must fit.
    pub contract_extractions: Extraction,
    /// Each file that the spec allows, and any other that was written.
    pub file_manifest: Vec<Listed>,
    /// The code.
    pub code_files: Vec<File>,
    /// The tests.
    pub test_files: Vec<File>,
    /// What each test asserts.
    pub test_evidence_table: Vec<Asserted>,
    /// What its webhooks answered to Provost's own requests.
    pub probes: Vec<Probe>,
    /// The documentation.
    pub readme: Vec<File>,
    /// The Python that adds the module to the application.
    pub wiring_snippet: String,
    /// How each criterion is met.
    pub acceptance_checklist: Vec<Accepted>,
    /// Where the repository differs from what was assumed.
    pub contract_changes: Vec<ContractChange>,
    /// What the gates vouch for.
    pub final_attestation: Attestation,
}

/// One line of a manifest.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listed {
    /// From the repository's root.
    pub path: String,
    /// What became of it.
    pub status: Fate,
    /// How long it is, if it was written.
    pub lines: Option<usize>,
}

/// What became of a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    /// It was added.
    Created,
    /// It was edited.
    Modified,
    /// It might have been edited.
    Unchanged,
    /// It should have been written.
    Missing,
    /// It was written, and the spec does not list it.
    Unlisted,
}

/// A file, with its text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct File {
    /// From the repository's root.
    pub path: String,
    /// `None` for one that is no text, or too long to show.
    pub text: Option<String>,
}

impl Package {
    /// The package of `tree`, whose files `read` gives.
    pub fn new(tree: TreeId, found: &Findings, read: impl Fn(&str) -> Option<String>) -> Self {
        let Findings { spec, extraction, proof, .. } = *found;
        let files = |role| {
            let files = proof.files.iter().filter(|file| file.role == role);
            files.map(|file| File { path: file.path.clone(), text: read(&file.path) }).collect()
        };
        Self {
            id: spec.id.clone(),
            name: spec.name.clone(),
            spec: spec.path.clone(),
            tree,
            contract_extractions: Extraction { changes: Vec::new(), ..extraction.clone() },
            file_manifest: manifest(spec, proof),
            code_files: files(Role::Code),
            test_files: files(Role::Test),
            test_evidence_table: proof.tests.clone(),
            probes: proof.probes.clone(),
            readme: files(Role::Readme),
            wiring_snippet: proof.wiring.clone(),
            acceptance_checklist: proof.checklist.clone(),
            contract_changes: extraction.changes.clone(),
            final_attestation: Attestation::of(found),
        }
    }
}

fn manifest(spec: &ModuleSpec, proof: &Proof) -> Vec<Listed> {
    let listed = |path: &str, otherwise| {
        let written = proof.files.iter().find(|file| file.path == path);
        let status = match written {
            Some(_) if otherwise == Fate::Unlisted => otherwise,
            Some(file) if file.is_new => Fate::Created,
            Some(_) => Fate::Modified,
            None => otherwise,
        };
        Listed { path: path.to_owned(), status, lines: written.map(|file| file.lines) }
    };
    let new = spec.new_files().map(|path| (path, Fate::Missing));
    let old = spec.modified_files().map(|path| (path, Fate::Unchanged));
    let written = proof.files.iter().map(|file| (file.path.as_str(), Fate::Unlisted));
    let mut manifest: Vec<Listed> = Vec::new();
    for (path, otherwise) in new.chain(old).chain(written) {
        if manifest.iter().all(|it| it.path != path) {
            manifest.push(listed(path, otherwise));
        }
    }
    manifest
}

impl std::fmt::Display for Fate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
