//! What `provost docs write` has a run write.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::id::TaskId;

/// The lane of its tasks, unless the user names another.
pub const LANE: &str = "Docs";

/// All that its drafts depend on, beside the tree. They are made anew wherever they are needed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Writing {
    /// The READMEs and pages of each task, by path.
    pub pages: BTreeMap<TaskId, Vec<String>>,
    /// The owner of each page, for new meta files, where one is known.
    pub owners: BTreeMap<String, String>,
    /// The title of a new README at the top.
    pub project: String,
    /// The date in new meta files.
    pub date: String,
}
