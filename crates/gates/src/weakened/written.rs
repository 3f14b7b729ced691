//! Holds the tests as a change wrote them against those of its base.
//!
//! A check may move to any test that the change added or edited, so that tests can be renamed,
//! moved, split and merged.

use std::collections::BTreeSet;

use provost_core::kpi::Evidence;

use super::Edit;
use super::checks;
use super::findings::{Findings, Way};
use super::unit::{Unit, units};
use crate::run::TestRun;
use crate::source::{Case, Effect, Source, Strength};
use crate::suite::Outcome;

/// What became of the base's tests in the changed files.
pub(super) struct Written<'a> {
    pub(super) old: Vec<Unit<'a>>,
    pub(super) new: Vec<Unit<'a>>,
    /// For each old unit, the new ones that make its checks.
    pub(super) heirs: Vec<BTreeSet<usize>>,
    /// What was lost, each with the place of the old unit that had it.
    pub(super) losses: Vec<(Option<usize>, Way, Evidence)>,
}

/// A new check, by the place of its unit and its own.
type Place = (usize, usize);

pub(super) fn compare<'a>(files: &'a [Edit], base: &TestRun, result: &TestRun) -> Written<'a> {
    let side = |at: usize| -> Vec<_> {
        files.iter().filter_map(|file| Some((file.path.as_str(), file.sources()[at]?))).collect()
    };
    let (before, after) = (side(0), side(1));
    let (mut old, new) = (units(&before), units(&after));
    // Examples in documentation are tests only where the runner tries them.
    old.retain(|unit| {
        let is_tried = || base.tests().any(|(name, _)| unit.answers_to(name));
        !unit.is_skipped() && (unit.test.is_none_or(|test| !test.is_doc) || is_tried())
    });
    let heirs = vec![BTreeSet::new(); old.len()];
    let mut written = Written { old, new, heirs, losses: Vec::new() };

    let (edited, mut spare) = written.pair_unchanged();
    let fresh = spare.clone();
    let rows = after.iter().flat_map(|(_, source)| &source.cases).flat_map(|case| &case.values);
    let shared = after.iter().flat_map(|(_, source)| &source.shared).chain(rows);
    let lost = written.pair_checks(&edited, &mut spare, &shared.map(String::as_str).collect());
    written.explain(&lost, spare);
    written.compare_marks(result);
    written.compare_cases(&before, &after, &fresh);
    written
}

impl Written<'_> {
    /// Returns the old units that were edited or removed, and the checks of the new ones left.
    fn pair_unchanged(&mut self) -> (Vec<usize>, Vec<Place>) {
        let mut left: Vec<_> = (0..self.new.len()).collect();
        let mut edited: Vec<_> = (0..self.old.len()).collect();
        for must_keep_name in [true, false] {
            edited.retain(|&at| {
                let old = &self.old[at];
                let is_it = |new: &Unit| {
                    old.is_unchanged_in(new) && (!must_keep_name || old.is_namesake(new))
                };
                let found = left.iter().position(|&new| is_it(&self.new[new]));
                self.heirs[at].extend(found.map(|found| left.remove(found)));
                found.is_none()
            });
        }
        let places = |at: usize| (0..self.new[at].checks.len()).map(move |check| (at, check));
        (edited, left.into_iter().flat_map(places).collect())
    }

    /// Returns the checks of `edited` for which none of `spare` stands.
    fn pair_checks(
        &mut self,
        edited: &[usize],
        spare: &mut Vec<Place>,
        shared: &BTreeSet<&str>,
    ) -> Vec<Place> {
        let places = |&at: &usize| (0..self.old[at].checks.len()).map(move |check| (at, check));
        let mut lost: Vec<_> = edited.iter().flat_map(places).collect();
        let mut repeating = Vec::new();
        // The surest pairs are made first, so that no check takes another's heir.
        for (must_be_same, must_stay) in
            [(true, true), (true, false), (false, true), (false, false)]
        {
            lost.retain(|&(at, check)| {
                let (unit, old) = (&self.old[at], &self.old[at].checks[check]);
                let fits = |&(heir, check): &Place| {
                    let new = &self.new[heir].checks[check];
                    unit.can_pass_to(&self.new[heir])
                        && (!must_stay || unit.is_namesake(&self.new[heir]))
                        && if must_be_same {
                            checks::is_same(old, new)
                        } else {
                            checks::stands_for(old, new, shared)
                        }
                };
                let taken = spare.iter().position(fits).map(|found| spare.remove(found));
                let again = || {
                    repeating.iter().copied().find(fits).filter(|_| !must_be_same && !old.repeats)
                };
                let Some((heir, check)) = taken.or_else(again) else { return true };
                if taken.is_some() && self.new[heir].checks[check].repeats && !old.repeats {
                    repeating.push((heir, check));
                }
                self.heirs[at].insert(heir);
                false
            });
        }
        lost
    }

    fn explain(&mut self, lost: &[Place], mut spare: Vec<Place>) {
        for &(at, check) in lost {
            let (unit, old) = (&self.old[at], &self.old[at].checks[check]);
            let new = |&(heir, check): &Place| &self.new[heir].checks[check];
            let is_near =
                |heir: usize| unit.is_namesake(&self.new[heir]) || self.heirs[at].contains(&heir);
            let near = spare
                .iter()
                .filter(|place| is_near(place.0) && new(place).claim.strength != Strength::Runs);
            let became = near.rev().max_by_key(|place| checks::likeness(old, new(place))).copied();
            spare.retain(|place| Some(*place) != became);
            let was = &old.line.text;
            let evidence = match became.map(|place| (self.new[place.0].path, new(&place))) {
                Some((path, new)) => match new
                    .guards
                    .iter()
                    .find(|it| old.guards.iter().all(|old| old.text != it.text))
                {
                    Some(guard) => Evidence::new(
                        path,
                        guard.number,
                        format!("`{}` can keep `{was}` from failing", guard.text),
                    ),
                    None if new.line.text == *was => Evidence::new(
                        path,
                        new.line.number,
                        format!("`{was}` is given other values"),
                    ),
                    None => Evidence::new(
                        path,
                        new.line.number,
                        format!("`{was}` became `{}`", new.line.text),
                    ),
                },
                None => Evidence::new(unit.path, old.line.number, format!("removed: {was}")),
            };
            let is_left = (0..self.new.len()).any(is_near);
            self.losses.push((
                Some(at),
                if is_left { Way::ChecksLess } else { Way::Gone },
                evidence,
            ));
        }
    }

    fn compare_marks(&mut self, result: &TestRun) {
        for (at, unit) in self.old.iter().enumerate() {
            let Some(old) = unit.test else { continue };
            let namesake = self
                .new
                .iter()
                .filter(|new| unit.is_namesake(new) && !old.is_doc && !old.name().is_empty());
            let heirs = self.heirs[at].iter().map(|&heir| &self.new[heir]);
            for heir in heirs.chain(namesake.take(self.heirs[at].is_empty().into())) {
                let passes =
                    |(name, outcome): (_, Outcome)| outcome.is_pass() && heir.answers_to(name);
                for mark in heir.test.iter().flat_map(|test| &test.marks) {
                    let weakens = match mark.effect {
                        _ if old.mark(mark.effect).is_some() => false,
                        Effect::Skips => true,
                        Effect::Inverts => unit.is_namesake(heir),
                        Effect::MaySkip => !result.tests().any(passes),
                        Effect::Focuses => false,
                    };
                    let text = format!("added: {}", mark.line.text);
                    let evidence = Evidence::new(heir.path, mark.line.number, text);
                    self.losses.extend(weakens.then_some((Some(at), Way::Skipped, evidence)));
                }
            }
        }
    }

    fn compare_cases(
        &mut self,
        before: &[(&str, &Source)],
        after: &[(&str, &Source)],
        fresh: &[Place],
    ) {
        let mut spare: Vec<&Case> = after.iter().flat_map(|(_, source)| &source.cases).collect();
        let rows = before
            .iter()
            .flat_map(|&(path, source)| source.cases.iter().map(move |case| (path, case)));
        let mut lost: Vec<_> = rows.collect();
        for may_grow in [false, true] {
            lost.retain(|(_, old)| {
                let has_all =
                    |new: &Case| old.values.iter().all(|value| new.values.contains(value));
                let found = spare
                    .iter()
                    .position(|new| new.values == old.values || may_grow && has_all(new));
                found.map(|found| spare.remove(found)).is_none()
            });
        }
        for (path, case) in lost {
            let is_written_out = fresh.iter().any(|&(heir, check)| {
                let claim = &self.new[heir].checks[check].claim;
                let has = |it| {
                    [&claim.inputs, &claim.expected, &claim.names]
                        .iter()
                        .any(|set| set.contains(it))
                };
                case.values.iter().all(has)
            });
            let here = || self.old.iter().enumerate().filter(|(_, unit)| unit.path == path);
            let holds = |unit: &Unit| unit.test.is_some_and(|test| test.span.contains(&case.start));
            let goes_through = |unit: &Unit| {
                unit.checks.iter().any(|it| it.repeats && it.line.number >= case.line.number)
            };
            let owner = here()
                .find(|(_, unit)| holds(unit))
                .or_else(|| here().find(|(_, unit)| goes_through(unit)));
            if !is_written_out {
                let at = owner.map(|(at, _)| at);
                let evidence = Evidence::new(
                    path,
                    case.line.number,
                    format!("case removed: {}", case.line.text),
                );
                self.losses.push((at, Way::ChecksLess, evidence));
            }
        }
    }

    /// Adds the losses to `findings`, under the runner's names where it has any.
    pub(super) fn report(&self, findings: &mut Findings, base: &TestRun) {
        for (at, way, evidence) in &self.losses {
            let unit = at.map(|at| &self.old[at]);
            let is_its = |name: &&str| unit.is_some_and(|unit| unit.answers_to(name));
            let names: Vec<_> = base.tests().map(|(name, _)| name).filter(is_its).collect();
            match names.iter().find(|name| findings.has(name)).or(names.first()) {
                Some(name) => findings.add(name, *way),
                None => findings.add(&unit.map_or(evidence.path.clone(), Unit::name), *way),
            }
            findings.show([evidence.clone()]);
        }
    }
}
