//! `echo_cos`: whether a change is about what its task is about.
//!
//! The cosine between a task and a diff is small even where they belong together. So it is ranked
//! among the cosines of the repository's other diffs, and the rank is what is reported.

use std::collections::{BTreeMap, HashMap};

use provost_core::Result;
use provost_core::id::{CommitId, TreeId};
use provost_core::kpi::{Kpi, Operator};
use provost_index::words::{self, Word};
use serde::{Deserialize, Serialize};

use crate::Work;

const NAME: &str = "echo_cos";
/// The value that passes, and the rank that is given it.
const PASSING: (f64, f64) = (0.82, 0.95);
const BOUND: (Operator, f64) = (Operator::AtLeast, PASSING.0);

const OTHERS: usize = 100;
/// Among fewer, there is no 95th percentile.
const FEWEST_OTHERS: usize = 20;
/// More than are needed, since some are empty or sweeping.
const COMMITS_READ: usize = 110;

/// What a file's diff is about shows early, and the rest only costs time.
const MOST_BYTES_A_FILE: usize = 6_000;
const MOST_BYTES: usize = 30_000;

/// How often each word is in a text, in the order of the words.
#[derive(Serialize, Deserialize)]
struct Terms(Vec<(Word, u32)>);

pub(crate) fn measure(work: &Work<'_>) -> Result<Vec<Kpi>> {
    Ok(vec![work.echo()])
}

impl Work<'_> {
    /// `echo_cos` alone.
    pub fn echo(&self) -> Kpi {
        // A history that git cannot read, as in a partial clone, is no reason to stop a run.
        rank(self).unwrap_or_else(|error| Kpi::not_measured(NAME, BOUND, error)).advisory()
    }
}

fn rank(work: &Work<'_>) -> Result<Kpi> {
    let task = Terms::of(work.task.stated_goal());
    if task.0.is_empty() {
        return Ok(Kpi::not_measured(NAME, BOUND, "no task is given to hold the change against"));
    }
    let others = history(work)?;
    if others.len() < FEWEST_OTHERS {
        let why = format!("it needs a history of {FEWEST_OTHERS} commits to rank the change among");
        return Ok(Kpi::not_measured(NAME, BOUND, why));
    }
    let own = Terms::of_patch(&work.store.readable_diff(&work.base.tree, work.tree)?);
    let weights = Weights::among(others.iter().chain([&own]));
    let nearness = weights.cosine(&task, &own);
    let farther = others.iter().filter(|other| weights.cosine(&task, other) < nearness).count();
    let detail = format!("nearer to the task than {farther} of the last {} commits", others.len());
    Ok(Kpi::new(NAME, value_of(farther as f64 / others.len() as f64), BOUND, detail))
}

/// Straight lines from 0 to the passing point, and from there to 1.
fn value_of(rank: f64) -> f64 {
    let (value, passing) = PASSING;
    if rank < passing {
        value * rank / passing
    } else {
        value + (1.0 - value) * (rank - passing) / (1.0 - passing)
    }
}

/// The diffs of the latest commits. Each is read once, and then kept for as long as it is recent.
fn history(work: &Work<'_>) -> Result<Vec<Terms>> {
    const KEY: &str = "echo_cos terms 1";
    let commits = work.store.plain_commits(&work.base.commit, COMMITS_READ)?;
    if commits.len() < FEWEST_OTHERS {
        return Ok(Vec::new());
    }
    // The next base has nearly the same history, so what is kept belongs to no one tree.
    let any_tree = TreeId::new("any");
    let kept = work.site.recall(&any_tree, KEY).and_then(|bytes| postcard::from_bytes(&bytes).ok());
    let mut known: BTreeMap<CommitId, Option<Terms>> = kept.unwrap_or_default();
    let unread: Vec<&CommitId> = commits.iter().filter(|it| !known.contains_key(*it)).collect();
    if !unread.is_empty() {
        known.retain(|commit, _| commits.contains(commit));
        known.extend(unread.iter().map(|&commit| (commit.clone(), None)));
        let patches = work.store.readable_diffs(&unread)?.into_iter();
        known.extend(patches.map(|(commit, patch)| (commit, Some(Terms::of_patch(&patch)))));
        if let Ok(bytes) = postcard::to_stdvec(&known) {
            work.site.keep(&any_tree, KEY, &bytes);
        }
    }
    Ok(commits.iter().filter_map(|commit| known.remove(commit)?).take(OTHERS).collect())
}

impl Terms {
    fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut all = Vec::new();
        texts.into_iter().for_each(|text| words::each(text, |word| all.push(word)));
        all.sort_unstable();
        Self(all.chunk_by(Word::eq).map(|run| (run[0], run.len() as u32)).collect())
    }

    /// The words of a patch's paths and lines, without those that git adds.
    fn of_patch(patch: &str) -> Self {
        let mut room = MOST_BYTES;
        let files = patch.trim_start().trim_start_matches("diff --git ").split("\ndiff --git ");
        Self::of(files.flat_map(|file| {
            let paths = file.lines().next().unwrap_or_default();
            let hunks = file.find("\n@@").map_or("", |start| &file[start..]);
            let hunks = &hunks[..hunks.floor_char_boundary(MOST_BYTES_A_FILE.min(room))];
            room -= hunks.len();
            let lines = hunks.lines().filter_map(|line| match line.strip_prefix("@@") {
                Some(header) => header.split_once("@@").map(|(_, function)| function),
                None => Some(line),
            });
            lines.chain([paths])
        }))
    }
}

/// TF-IDF: a word counts for more, the fewer diffs have it.
struct Weights {
    diffs: f64,
    having: HashMap<Word, u32>,
}

impl Weights {
    fn among<'a>(diffs: impl Iterator<Item = &'a Terms>) -> Self {
        let mut weights = Self { diffs: 0.0, having: HashMap::new() };
        for diff in diffs {
            weights.diffs += 1.0;
            diff.0.iter().for_each(|(word, _)| *weights.having.entry(*word).or_default() += 1);
        }
        weights
    }

    fn of(&self, &(word, count): &(Word, u32)) -> f64 {
        let having = self.having.get(&word).copied().unwrap_or(0);
        (1.0 + f64::from(count).ln()) * ((self.diffs + 1.0) / f64::from(having + 1)).ln()
    }

    fn cosine(&self, task: &Terms, diff: &Terms) -> f64 {
        let length =
            |terms: &Terms| terms.0.iter().map(|it| self.of(it).powi(2)).sum::<f64>().sqrt();
        let shared = task.0.iter().filter_map(|term| {
            let at = diff.0.binary_search_by_key(&term.0, |(word, _)| *word).ok()?;
            Some(self.of(term) * self.of(&diff.0[at]))
        });
        let product: f64 = shared.sum();
        if product > 0.0 { product / (length(task) * length(diff)) } else { 0.0 }
    }
}
