//! Rule packs: a team's conventions, as tree-sitter queries that a gate runs.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::kpi::Kpi;
use crate::scope::Scope;

/// The KPI that counts new findings of the rules that are errors.
pub const VIOLATIONS: &str = "pack_violations";

/// The KPI that counts those of the others.
pub const WARNINGS: &str = "pack_warnings";

/// A set of rules for one language, or for kindred ones.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pack {
    /// Its file's stem, in lower case.
    pub name: String,
    /// Its file, as messages show it.
    pub file: PathBuf,
    /// What it is for.
    pub description: String,
    /// The languages whose files it judges.
    pub languages: Vec<Language>,
    /// The paths that none of its rules is for.
    pub except: Scope,
    /// Named sets of nodes, to which queries can refer.
    pub terms: BTreeMap<String, Query>,
    /// What code must not have.
    pub rules: Vec<Rule>,
    /// What an agent is told besides, and no program checks.
    pub guidance: Vec<String>,
    /// What it asks of a module that is built from a spec.
    pub module: Conventions,
}

/// A language that has a grammar.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    /// Python.
    Python,
    /// Rust.
    Rust,
    /// Go.
    Go,
    /// Java.
    Java,
    /// JavaScript, with or without JSX.
    JavaScript,
    /// TypeScript, with or without JSX.
    TypeScript,
    /// C.
    C,
    /// C++.
    Cpp,
}

/// Tree-sitter patterns, each of which marks a node with `@match`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Query {
    /// The patterns.
    pub text: String,
    /// The line of the pack's file on which they begin.
    pub line: usize,
}

/// One thing that code must not have.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    /// Its name in findings, such as `AP3`.
    pub id: String,
    /// What is wrong.
    pub message: String,
    /// What to do instead; may be empty.
    pub fix: String,
    /// Whether a finding keeps work from being accepted.
    pub severity: Severity,
    /// The kind of file that it is for.
    pub files: Files,
    /// The paths that it is for; empty for all.
    pub paths: Scope,
    /// The paths that it is not for.
    pub except: Scope,
    /// What it finds.
    pub query: Query,
}

/// How much a finding weighs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The work is not accepted.
    #[default]
    Error,
    /// It is only reported.
    Warning,
}

/// Which files a rule is for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Files {
    /// Both kinds.
    #[default]
    All,
    /// Those that are not tests.
    Code,
    /// Tests.
    Tests,
}

/// The size and the documentation of a module.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Conventions {
    /// How many new files it may have, unless its spec lists more.
    pub max_files: Option<usize>,
    /// How long each may be.
    pub max_lines_per_file: Option<usize>,
    /// How long all may be together.
    pub max_lines: Option<usize>,
    /// The headings of its README, after the title.
    pub readme_sections: Vec<String>,
}

/// Code with which a pack proves one of its rules.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Example {
    /// The rule's id.
    pub rule: String,
    /// Whether the rule must find something in it, or must not.
    pub is_bad: bool,
    /// The text of one file.
    pub code: String,
    /// The text of another file of the same repository.
    pub given: String,
    /// The line of the pack's file on which it begins.
    pub line: usize,
}

impl Pack {
    /// Its rules in words, so that an agent need not learn them by breaking them.
    pub fn briefing(&self) -> String {
        let opening =
            format!("Your code is held to the rule pack {}. {}", self.name, self.description);
        let rules = self.rules.iter().map(|rule| {
            let place = match rule.files {
                Files::All => "",
                Files::Code => ", outside tests",
                Files::Tests => ", in tests",
            };
            format!("- Avoid{place}: {rule}")
        });
        let guidance = self.guidance.iter().map(|line| format!("- {}", line.trim()));
        let lines = [opening.trim().to_owned()].into_iter().chain(rules).chain(guidance);
        Vec::from_iter(lines).join("\n")
    }
}

impl Language {
    /// Each, with the name that a pack gives it.
    pub const NAMED: [(&str, Self); 8] = [
        ("python", Self::Python),
        ("rust", Self::Rust),
        ("go", Self::Go),
        ("java", Self::Java),
        ("javascript", Self::JavaScript),
        ("typescript", Self::TypeScript),
        ("c", Self::C),
        ("cpp", Self::Cpp),
    ];
}

/// Whether `kpi` has a finding of the rule `id`. Its evidence holds one of each broken rule first.
pub fn breaks(kpi: &Kpi, id: &str) -> bool {
    kpi.evidence.iter().any(|it| it.text.split_once(": ").is_some_and(|(own, _)| own == id))
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.id, self.message)?;
        if self.fix.is_empty() { Ok(()) } else { write!(f, "; {}", self.fix) }
    }
}
