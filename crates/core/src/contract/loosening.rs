//! Tells a change that weakens a tree's contracts from one that only adds to them.

use std::collections::BTreeSet;

use super::{Clause, Contract, Contracts, Level};

impl Contracts {
    /// The files through which `after` enforces less than these do, or has another approver.
    pub fn loosened_in(&self, after: &Self) -> BTreeSet<String> {
        let file = |clause: &Clause| clause.said.place.path.to_string_lossy().into_owned();
        let mut files = BTreeSet::new();
        for old in self.iter() {
            let heirs = || after.iter().filter(|new| new.folder == old.folder);
            let binding = old.clauses.iter().filter(|it| it.level > Level::Allowed);
            files.extend(binding.filter(|it| !heirs().any(|new| new.keeps(it))).map(file));
            let asks = heirs().fold(super::Asks::default(), |all, new| all.or(new.asks.clone()));
            let dropped = old.asks.points().into_iter().zip(asks.points());
            let dropped = dropped.filter_map(|(old, new)| old.filter(|_| new.is_none()));
            files.extend(dropped.map(|it| it.place.path.to_string_lossy().into_owned()));
            if old.owner.is_some() && heirs().any(|new| new.owner != old.owner) {
                files.extend(old.meta.clone());
            }
        }
        for new in after.iter() {
            let forebears = || self.iter().filter(|old| old.folder == new.folder);
            let is_new = |it: &&Clause| !forebears().any(|old| old.has(it));
            let lifts = |it: &&Clause| self.iter().any(|old| old.yields_to(new, it));
            files.extend(new.clauses.iter().filter(is_new).filter(lifts).map(file));
        }
        files
    }
}

impl Contract {
    fn has(&self, clause: &Clause) -> bool {
        self.clauses.iter().any(|own| (own.level, &own.reach) == (clause.level, &clause.reach))
    }

    /// Whether it enforces all that `clause` does.
    fn keeps(&self, clause: &Clause) -> bool {
        let Some(scope) = clause.scope().filter(|_| !self.has(clause)) else { return true };
        let as_strict = self.clauses.iter().filter(|own| own.level >= clause.level);
        let globs = as_strict.filter_map(Clause::scope).flat_map(|own| own.globs().to_vec());
        Vec::from_iter(globs).try_into().is_ok_and(|own| scope.is_within(&own))
    }

    /// Whether `clause` of the contract `other` may win over a stricter one of its own.
    fn yields_to(&self, other: &Self, clause: &Clause) -> bool {
        let Some(scope) = clause.scope().filter(|_| !other.governs(&self.folder)) else {
            return false;
        };
        let holds = |own: &Clause| own.level >= Level::Protected && self.governs(&other.folder);
        let inside = crate::scope::Scope::try_from(vec![globset::escape(&other.folder)]);
        self.clauses.iter().any(|own| {
            own.level > clause.level
                && !holds(own)
                && own.binds_within(scope)
                && inside.as_ref().map_or(true, |folder| own.binds_within(folder))
        })
    }
}
