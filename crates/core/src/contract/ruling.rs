//! Which clause of which contract decides on a path.

use std::cmp::Reverse;
use std::fmt;

use globset::GlobSet;
use serde::{Deserialize, Serialize};

use super::{Clause, Contract, Contracts, Level};
use crate::error::Place;
use crate::policy::{Effect, Ground, Origin};

/// The clauses of a tree's contracts that name paths, ready to be asked about many.
#[derive(Debug, Clone, Default)]
pub struct Charter(Vec<Article>);

#[derive(Debug, Clone)]
struct Article {
    folder: String,
    paths: GlobSet,
    ruling: Ruling,
}

/// What a contract says of a path.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ruling {
    /// How free an agent is with it.
    pub level: Level,
    /// Where the clause stands.
    pub place: Place,
    /// Who approves.
    pub owner: Option<String>,
}

impl Contracts {
    /// Compiles the clauses.
    pub fn charter(&self) -> Charter {
        let article = |contract: &Contract, clause: &Clause| {
            let owner = self.owner_of(contract).map(str::to_owned);
            let ruling = Ruling { level: clause.level, place: clause.said.place.clone(), owner };
            let (folder, paths) = (contract.folder.clone(), clause.scope()?.compile());
            Some(Article { folder, paths, ruling })
        };
        let clauses = self.iter().flat_map(|it| it.clauses.iter().map(move |clause| (it, clause)));
        Charter(clauses.filter_map(|(contract, clause)| article(contract, clause)).collect())
    }

    /// Each of `paths`, with the clause that asks for approval of it and who gives that.
    pub fn with_owners(&self, paths: &[String]) -> Vec<String> {
        let charter = self.charter();
        let named = |path: &String| {
            let own = self.iter().find(|it| it.readme == *path || it.file() == path);
            let ruling = charter.rule(path).filter(|it| it.level.needs_approval());
            match (ruling, own.and_then(|it| self.owner_of(it))) {
                (Some(ruling), _) => format!("{path} ({ruling})"),
                (None, Some(owner)) => format!("{path} (a contract, owner {owner})"),
                (None, None) => path.clone(),
            }
        };
        paths.iter().map(named).collect()
    }
}

impl Charter {
    /// What holds for a change to `path`, if any contract speaks of it.
    pub fn rule(&self, path: &str) -> Option<&Ruling> {
        self.ranked(path).into_iter().next()
    }

    /// All that is said of `path`, the winner first.
    ///
    /// The nearest contract wins, and among equally near clauses the strictest. But nothing is
    /// milder than a ban or a protection by a contract over the path, and what a contract allows
    /// outside its own folder lifts nothing.
    pub fn ranked(&self, path: &str) -> Vec<&Ruling> {
        let mut matching: Vec<_> = self.0.iter().filter(|it| it.paths.is_match(path)).collect();
        let binding = matching.iter().filter(|it| it.governs(path)).map(|it| it.ruling.level);
        let floor = binding.max().filter(|level| *level >= Level::Protected);
        matching.sort_by_key(|article| {
            let level = article.ruling.level;
            let counts = Some(level) >= floor && (level > Level::Allowed || article.governs(path));
            Reverse((counts, article.nearness(path), level))
        });
        matching.into_iter().map(|article| &article.ruling).collect()
    }
}

impl Article {
    fn governs(&self, path: &str) -> bool {
        std::path::Path::new(path).starts_with(&self.folder)
    }

    /// How many folders lead to both its contract and `path`.
    fn nearness(&self, path: &str) -> usize {
        self.folder.split('/').zip(path.split('/')).take_while(|(our, its)| our == its).count()
    }
}

impl Ruling {
    /// It as a rule of the policy engine. Approval is asked on delivery, so until then it allows.
    pub(crate) fn ground(&self) -> Ground {
        Ground {
            id: self.level.name().to_owned(),
            effect: if self.level == Level::Forbidden { Effect::Deny } else { Effect::Allow },
            priority: None,
            origin: Origin::Contract,
            place: Some(self.place.clone()),
        }
    }
}

impl fmt::Display for Ruling {
    /// Such as `restricted by api/README.meta.yaml:12, owner Igor`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} by {}", self.level.name(), self.place)?;
        self.owner.as_ref().map_or(Ok(()), |owner| write!(f, ", owner {owner}"))
    }
}
