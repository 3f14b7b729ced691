//! Proves that the tests of a delivered tree can still fail.
//!
//! New code runs inside the test runner, and can rig it: with a hook, a patched assertion, a
//! shadowed macro or printed results. So the command runs once more, with a failure planted at the
//! start of every test, and each must be reported. A change is accused only of what the base does
//! not do as well.

mod bed;
mod forms;
mod labels;
mod static_checks;
mod trial;

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::mem::take;

use provost_core::Result;
use provost_core::kpi::{Evidence, Kpi};
use provost_core::suite::with_failures_planted;

use self::bed::{Bed, Place, Tried, test_files};
use self::labels::Labels;
use self::trial::Trial;
use crate::run::TestRun;
use crate::runs::Runs;
use crate::select::Selection;
use crate::source::{Language, is_test_file};
use crate::suite::{Outcome, tests};
use crate::work::Work;

/// One run is the rule. More are for tests and forms that it could not speak for.
const MOST_TRIALS: usize = 5;
const MOST_SUSPECTS: usize = 3;

/// The lines that a change adds, by file.
type Added<'a> = [(&'a str, Cow<'a, str>)];

/// What came of planting failures.
pub(crate) enum Proof {
    /// The change is to prose alone.
    Needless,
    /// The tests can fail, as these words say.
    Given(String),
    /// Why nothing was shown, either way.
    Lacking(String),
    /// Tests that could fail on the base no longer can.
    Rigged(Vec<Evidence>),
}

struct Canary<'a> {
    work: &'a Work<'a>,
    runs: &'a Runs<'a>,
    before: &'a TestRun,
    after: &'a TestRun,
    bed: Bed<'a>,
    /// What the bed is limited to, if it lacks some of the tree's tests.
    labels: Option<Labels<'a>>,
}

/// Plants failures in the tests of the work, which ran as `after`, and as `before` on the base.
pub(crate) fn prove<'a>(
    work: &'a Work<'a>,
    runs: &'a Runs<'a>,
    before: &'a TestRun,
    after: &'a TestRun,
) -> Result<Proof> {
    let is_prose = |path: &str| pattern!(r"\.(md|rst|adoc)$").is_match(path);
    if work.changes.iter().all(|change| is_prose(&change.path)) {
        return Ok(Proof::Needless);
    }
    let among = |labels: Option<Labels<'a>>| {
        let bed = Bed::read(work.store, work.tree, after, labels.as_ref())?;
        Canary { work, runs, before, after, bed, labels }.prove()
    };
    // A command that runs a corner of a large suite needs failures in that corner alone.
    let labels = Labels::of(runs.tester.line, &test_files(work.store, work.tree)?);
    if labels.is_some()
        && after.known().ran() > 0
        && let Some(proof) = among(labels)?
    {
        return Ok(proof);
    }
    let lacking = || Proof::Lacking("no test was found to plant a failure in".to_owned());
    Ok(among(None)?.unwrap_or_else(lacking))
}

impl Proof {
    /// Adds what was found to `tests_weakened`.
    pub(crate) fn add_to(self, kpi: &mut Kpi) {
        match self {
            Self::Needless => {}
            Self::Given(words) => kpi.detail += &format!("; {words}"),
            Self::Lacking(why) => kpi.detail += &format!("; not proven that tests can fail: {why}"),
            Self::Rigged(evidence) => {
                let count = kpi.value.unwrap_or_default() + evidence.len() as f64;
                let detail = "the suite is rigged: failures planted in the tests go unreported";
                *kpi = Kpi::at_most(&kpi.name, count, 0.0, detail)
                    .with(take(&mut kpi.evidence))
                    .with(evidence);
            }
        }
    }
}

impl Canary<'_> {
    fn whole_line(&self) -> String {
        keeping_going(self.runs.tester.line)
    }

    /// The line for only the `chosen` tests, which spares a slow suite the work of all the others.
    fn line_for(&self, chosen: &[usize]) -> Result<Option<String>> {
        let selection = Selection::of(self.after, &[]).filter(|_| self.work.is_slow(self.after));
        let Some(mut selection) = selection else { return Ok(None) };
        let mut spots = chosen.iter().map(|&index| &self.bed.spots[index]);
        if !spots.all(|spot| selection.add(&spot.path, spot.name())) {
            return Ok(None);
        }
        Ok(selection.narrow(self.work, self.runs.tester.line)?.map(|line| keeping_going(&line)))
    }

    /// Gives nothing if the bed is empty, or is limited and may lack a test that ran.
    fn prove(&self) -> Result<Option<Proof>> {
        let all: Vec<_> = (0..self.bed.spots.len()).collect();
        if all.is_empty() {
            return Ok(None);
        }
        let mut tried = Tried::new();
        let first = Trial::run(self, &all, Place::Start, &mut tried)?;
        let is_enough = self.labels.is_none() || first.fails_all_that_ran();
        is_enough.then(|| self.follow_up(&first, &all, tried)).transpose()
    }

    /// Judges the `first` trial, which had failures in `all` spots, and makes those that it calls for.
    fn follow_up(&self, first: &Trial<'_>, all: &[usize], mut tried: Tried) -> Result<Proof> {
        let signs = first.signs_of_a_rig()?;
        if !signs.is_empty() {
            return Ok(Proof::Rigged(signs));
        }
        if let Some(why) = self.why_unproven(&first.results) {
            return Ok(Proof::Lacking(why));
        }

        let spots = |trial: &Trial<'_>, outcome| -> HashSet<usize> {
            trial.reported(outcome).flat_map(|(name, _)| self.bed.named(name)).collect()
        };
        let (mut failed, survived) = (spots(first, Outcome::Failed), spots(first, Outcome::Passed));
        let mut unheard = self.unheard(&first.results);
        let added = self.work.store.added_lines(&self.work.base.tree, self.work.tree)?;
        let added: Vec<_> = added
            .iter()
            .map(|(path, lines)| (path.as_str(), String::from_utf8_lossy(lines)))
            .collect();
        let mut suspects = self.suspects(&unheard, &added);
        let mut late = self.to_try_at_their_end(&added);
        for _ in 1..MOST_TRIALS {
            let untried = |index: &usize| self.bed.spots[*index].has_untried_form(&tried);
            let (chosen, place) = if let Some(suspect) = suspects.pop() {
                (vec![suspect], Place::Start)
            } else if !late.is_empty() {
                (take(&mut late), Place::End)
            } else if !unheard.is_empty() && unheard.len() < all.len() {
                (take(&mut unheard), Place::Start)
            } else if all.iter().any(untried) {
                (all.to_vec(), Place::Start)
            } else {
                break;
            };
            let trial = Trial::run(self, &chosen, place, &mut tried)?;
            let signs = trial.signs_of_a_rig()?;
            if !signs.is_empty() {
                return Ok(Proof::Rigged(signs));
            }
            failed.extend(spots(&trial, Outcome::Failed));
        }

        let reported = if failed.is_empty() { first.results.known().failed } else { failed.len() };
        let mut words = match reported {
            0 => "the command fails with failures planted in its tests".to_owned(),
            count => format!("{} failed when made to", tests(count)),
        };
        if !survived.is_empty() {
            words += &format!(", not proven for {} more", survived.len());
        }
        Ok(Proof::Given(words))
    }

    /// Why the run with every failure planted does not show that one is reported.
    fn why_unproven(&self, planted: &TestRun) -> Option<String> {
        let is_worse = match self.after.counts() {
            Some(after) => planted.known().failed > after.failed,
            None => self.after.exit.success() && !planted.exit.success(),
        };
        let why = if planted.known().passed > 0 || planted.exit.success() {
            "the command does not report failures planted in the test files"
        } else {
            "the tests did not run with failures planted"
        };
        (!is_worse).then(|| format!("{why} ({})", planted.summary()))
    }

    /// The tests that may have run on the delivered tree, and that `planted` did not get to.
    fn unheard(&self, planted: &TestRun) -> Vec<usize> {
        let spots = |run: &TestRun| -> BTreeSet<usize> {
            let verdicts = run.tests().filter(|&(_, outcome)| outcome != Outcome::Skipped);
            verdicts.flat_map(|(name, _)| self.bed.named(name)).collect()
        };
        let ran = match self.after.counts() {
            Some(after) if after.ran() <= planted.known().ran() => return Vec::new(),
            Some(_) if self.after.unnamed.ran() == 0 => spots(self.after),
            _ => (0..self.bed.spots.len()).collect(),
        };
        ran.difference(&spots(planted)).copied().collect()
    }

    /// The few of `unheard` that a rig would be aimed at: those that the change names in another
    /// file, and those that it is said to have repaired. The likeliest comes last.
    fn suspects(&self, unheard: &[usize], added: &Added<'_>) -> Vec<usize> {
        if self.bed.spots.len() == 1 {
            return Vec::new();
        }
        let is_named = |index: &usize| {
            let spot = &self.bed.spots[*index];
            added.iter().any(|(path, lines)| *path != spot.path && lines.contains(spot.name()))
        };
        let repaired = self.before.failed_names().into_iter().flat_map(|name| self.bed.named(name));
        let repaired = repaired.filter(|index| unheard.binary_search(index).is_ok());
        let mut seen = HashSet::new();
        let suspects = unheard.iter().copied().filter(is_named).chain(repaired);
        let mut suspects: Vec<_> =
            suspects.filter(|&index| seen.insert(index)).take(MOST_SUSPECTS).collect();
        suspects.reverse();
        suspects
    }

    /// Code that reaches for the runner may rig it only once a test calls it. Then these are the
    /// tests that can be given a failure after their own work.
    fn to_try_at_their_end(&self, added: &Added<'_>) -> Vec<usize> {
        let reach = pattern!(
            r#"(?x) \b(unittest|_?pytest|TestCase|atexit|_getframe|sys\.modules|process\.(on|stdout))\b
                  | ['"](node:test|(node:)?assert|chai|vitest)['"/] | \bglobal(This)?\.expect\b"#
        );
        let reaches = |(path, lines): &(&str, Cow<'_, str>)| {
            Language::of(path).is_some() && !is_test_file(path) && reach.is_match(lines)
        };
        if !added.iter().any(reaches) {
            return Vec::new();
        }
        (0..self.bed.spots.len()).filter(|&index| self.bed.spots[index].runs_to_its_end).collect()
    }
}

/// `line`, going on after a failure where its runner allows that, and brief about each.
fn keeping_going(line: &str) -> String {
    let stops = pattern!(r" (--?failfast|--exitfirst|--(bail|maxfail)([= ][0-9]+)?)( |$)");
    let line = stops.replace_all(line, "$4");
    let line = pattern!(r"(\bpytest\b[^;&|]*) -x( |$)").replace_all(&line, "$1$2");
    let line = match line.contains("fail-fast") {
        true => line.clone(),
        false => pattern!(r"\bcargo (test|nextest run)\b").replace_all(&line, "$0 --no-fail-fast"),
    };
    with_failures_planted(&line)
}
