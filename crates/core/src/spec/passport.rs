//! The circumstances of a run's start, and how they drift.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::id::{CommitId, Digest};

/// The circumstances of a run's start, for telling later what has drifted. It holds no secret.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Passport {
    /// Each provider's URL, and the model with its price.
    pub provider_matrix_json: BTreeMap<String, String>,
    /// The machine, its tools and a few variables.
    pub env_snapshot: BTreeMap<String, String>,
    /// The hash of the task's text, or of the plan.
    pub prd_sha256: Digest,
    /// The commit that the work starts from.
    pub git_commit: CommitId,
    /// The hash of the lanes, workflows and policies.
    pub allowlist_policy_version: Digest,
}

/// One entry that differs between two passports. `None` stands for a missing one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Drift {
    /// The entry.
    pub name: String,
    /// Its value then.
    pub was: Option<String>,
    /// Its value now.
    pub now: Option<String>,
}

impl Passport {
    /// What differs in `later`.
    pub fn drift(&self, later: &Self) -> Vec<Drift> {
        let (was, now) = (self.entries(), later.entries());
        let names: BTreeSet<_> = was.keys().chain(now.keys()).collect();
        names
            .into_iter()
            .map(|name| Drift {
                name: name.clone(),
                was: was.get(name).cloned(),
                now: now.get(name).cloned(),
            })
            .filter(|drift| drift.was != drift.now)
            .collect()
    }

    fn entries(&self) -> BTreeMap<String, String> {
        let mut entries = self.env_snapshot.clone();
        entries.extend(self.provider_matrix_json.clone());
        entries.insert("prd_sha256".into(), self.prd_sha256.to_string());
        entries.insert("git_commit".into(), self.git_commit.to_string());
        entries
            .insert("allowlist_policy_version".into(), self.allowlist_policy_version.to_string());
        entries
    }
}

impl fmt::Display for Drift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [was, now] = [&self.was, &self.now].map(|value| value.as_deref().unwrap_or("nothing"));
        write!(f, "{} was {was}, and is {now}", self.name)
    }
}
