//! Gathers the L9 policies of a user and a repository, and explains what they decide.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use provost_core::activity::Exec;
use provost_core::id::{CommitId, TaskId};
use provost_core::policy::{
    Action, Effect, Exempt, Ground, Judgement, Origin, Party, Policy, Request, Rulebook,
};
use provost_core::{Doing, Error, Result};
use provost_formats::policy;
use provost_formats::settings::Settings;
use provost_workspace::{Repository, patch};
use serde::Serialize;

use super::rules::sources;
use super::source::read_source;
use super::trust::Grant;
use crate::Engine;

pub(super) const POLICIES_DIR: &str = ".provost/policies";

/// What `provost policy explain` asks about.
#[derive(Debug, Clone)]
pub enum Inquiry {
    /// A program and its arguments.
    Command(Vec<String>),
    /// Anything else.
    Request(Request),
}

/// Why a request would be allowed or denied.
#[derive(Debug, Clone, Serialize)]
pub struct Explanation {
    /// Whether it would go ahead without a person's word.
    pub allowed: bool,
    /// The verdict in words.
    pub reason: String,
    /// The request, and the rule that wins.
    #[serde(flatten)]
    pub judgement: Judgement,
    /// The other rules that match, in their order.
    pub lost: Vec<Ground>,
    /// What a run would say of these rules at its start.
    pub notices: Vec<String>,
}

impl Engine {
    /// Judges `inquiry` as a run from `HEAD` would, for `agent` at `task`. Nothing is run.
    pub fn explain(
        &self,
        dir: &Path,
        flags: Settings,
        (agent, task): (String, TaskId),
        inquiry: Inquiry,
    ) -> Result<Explanation> {
        let (repository, mut notices) = (Repository::discover(dir)?, Vec::new());
        let rules = self.rules(&repository, &repository.resolve("HEAD")?, flags, &mut notices)?;
        let root = repository.root();
        let party = Party { agent, task, root: root.to_owned(), exempt: Exempt::default() };
        let book = Rulebook::new(&rules.lane()?, &rules.policies, party).under(&rules.contracts);
        let (judgement, lost) = match inquiry {
            Inquiry::Command(argv) => {
                let (exe, cwd) = (argv.first().cloned().unwrap_or_default(), root.display());
                let cwd = cwd.to_string();
                book.explain_exec(&Exec { pid: 0, ppid: 0, exe, script: None, argv, cwd })
            }
            Inquiry::Request(Request::Path { op, path }) => {
                let path =
                    patch::relative(root, &dir.join(path).to_string_lossy()).map_err(|it| {
                        Error::input(it.to_string()).hint("give a path in the repository")
                    })?;
                book.explain(&Request::Path { op, path })
            }
            Inquiry::Request(request) => book.explain(&request),
        };
        let (allowed, reason) =
            (judgement.allows() && !judgement.needs_approval(), judgement.reason());
        Ok(Explanation { allowed, reason, judgement, lost, notices })
    }

    /// The user's policies, then those at `commit`. One file that fails to load fails them all.
    pub(super) fn policies(
        &self,
        repository: &Repository,
        commit: &CommitId,
        notices: &mut Vec<String>,
    ) -> Result<Vec<Policy>> {
        let mut own = committed(repository, commit)?;
        if own.is_empty()
            && repository.root().join(POLICIES_DIR).is_dir()
            && sources(repository, commit, POLICIES_DIR)?.is_empty()
        {
            notices.push(format!("files in {POLICIES_DIR} count only once they are committed"));
        }
        let trusted = own.iter().any(opens_hosts) && self.trust_at(repository, commit)?.trusted;
        for policy in own.iter_mut().filter(|policy| opens_hosts(policy)) {
            let Policy { id, place, origin, .. } = policy;
            if trusted {
                *origin = Origin::Trusted;
            } else {
                notices.push(format!(
                    "policy `{id}` ({place}) opens hosts only after `provost trust`"
                ));
            }
        }
        let policies = [self.users_policies()?, own].concat();
        notices.extend(policies.iter().filter_map(policy::doubt));
        Ok(policies)
    }

    pub(crate) fn users_policies(&self) -> Result<Vec<Policy>> {
        let dir = self.home.config_file().with_file_name("policies");
        let paths = fs::read_dir(&dir).and_then(|all| all.map(|one| Ok(one?.path())).collect());
        let mut paths: Vec<_> = match paths {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            paths => paths.doing(format_args!("list {}", dir.display()))?,
        };
        paths.retain(|path| {
            let ending = path.extension().unwrap_or_default();
            ["yaml", "yml", "json"].iter().any(|known| ending.eq_ignore_ascii_case(known))
        });
        paths.sort();
        let parse = |path: &PathBuf| policy::parse(&read_source(&dir, path)?, Origin::User);
        Ok(paths.iter().map(parse).collect::<Result<Vec<_>>>()?.concat())
    }
}

/// The policies at `commit` that count in full only once they are trusted.
pub(super) fn grants(repository: &Repository, commit: &CommitId) -> Result<Vec<Grant>> {
    let grant = |policy: Policy| {
        let Policy { id, priority, subjects, actions, resources, conditions, place, .. } = policy;
        let whole = serde_json::json!({
            "priority": priority, "subjects": subjects, "actions": actions,
            "resources": resources, "conditions": conditions,
        });
        let key = format!("allow policy {}", id.escape_debug());
        Grant { file: place.path, key, value: whole.to_string() }
    };
    Ok(committed(repository, commit)?.into_iter().filter(opens_hosts).map(grant).collect())
}

fn committed(repository: &Repository, commit: &CommitId) -> Result<Vec<Policy>> {
    let files = sources(repository, commit, POLICIES_DIR)?;
    let parsed = files.iter().map(|source| policy::parse(source, Origin::Repository));
    Ok(parsed.collect::<Result<Vec<_>>>()?.concat())
}

fn opens_hosts(policy: &Policy) -> bool {
    policy.effect == Effect::Allow && policy.covers(Action::Connect)
}
