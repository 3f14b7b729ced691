//! `provost verify`

use std::path::PathBuf;

use provost_core::{Error, Result};
use provost_engine::Engine;
use provost_engine::report::verification;
use provost_ledger::{Problem, PublicKey, Verified, is_corruption, verify_bundle};

use crate::cli::{Context, Exit};
use crate::show::{BAD, GOOD, WARY, count, paint};
use crate::terminal::inert;

/// Check that a run's record is whole, unchanged and signed
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A run's id, a unique prefix of one, or `last`
    #[arg(value_name = "RUN", required_unless_present = "bundle", conflicts_with = "bundle")]
    run: Option<String>,
    /// Check this bundle instead
    #[arg(long, value_name = "FILE")]
    bundle: Option<PathBuf>,
    /// The key that must have signed it, or a file with that key [default for a run: your own]
    #[arg(long, value_name = "PUBLIC_KEY", allow_hyphen_values = true)]
    key: Option<String>,
    /// Also check that this commit, such as a squash, has exactly the attested files
    #[arg(long, value_name = "REV")]
    commit: Option<String>,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let key = self.key.map(|key| PublicKey::find(&key, &context.dir)).transpose()?;
        let pinned = key.is_some() || self.bundle.is_none();
        let mut found = if let Some(bundle) = self.bundle {
            verify_bundle(&context.dir.join(bundle), key.as_ref())?
        } else {
            let run = context.engine.find(&self.run.unwrap_or_default(), &context.dir);
            match run.and_then(|run| context.engine.verify(&run, key.as_ref())) {
                Err(error) if is_corruption(&error) => return Ok(unreadable(context, &error)),
                found => found?,
            }
        };
        let fault = match self.commit.filter(|_| found.problems.is_empty()) {
            Some(rev) if !Engine::verify_commit(&mut found, &context.dir, &rev)? => "mismatch:",
            _ => "damaged:",
        };
        if !pinned {
            let unpinned = "the key is the bundle's own and is unpinned: anyone can sign a forgery \
                            with a key of theirs, so pass the one that you trust with --key";
            found.warnings.push(unpinned.to_owned());
        }
        context.print(&verification(&found, pinned), || text(&found, fault));
        Ok(Exit::of_check(found.problems.is_empty()))
    }
}

/// A ledger too damaged to be read is an answer, not a failure to give one.
fn unreadable(context: &Context, error: &Error) -> Exit {
    let problems = [Problem::new(&error.message)];
    let json = serde_json::json!({"ok": false, "problems": problems, "warnings": []});
    context.print(&json, || format!("{} {}", paint(BAD, "damaged:"), inert(&error.message)));
    Exit::of_check(false)
}

/// `fault` is the label of its problems.
fn text(found: &Verified, fault: &str) -> String {
    let run = &found.run_id;
    let mut lines = Vec::new();
    let mut say = |style, label, words: String| {
        lines.push(format!("{} {}", paint(style, label), inert(words).replace('\n', " ")));
    };
    for problem in &found.problems {
        say(BAD, fault, format!("in run {run}, {}", problem.message));
    }
    if let Some(signer) = found.signer.as_ref().filter(|_| found.problems.is_empty()) {
        say(GOOD, "ok:", format!("the {} of run {run} are whole", count(found.events, "event")));
        say(GOOD, "signed:", format!("by key {}", signer.id()));
        if let Some(rehearsal) = &found.ending.reused_from {
            let words = format!("work from rehearsal {rehearsal}, which has a record of its own");
            say(GOOD, "reused:", words);
        }
        match found.ending.delivered().zip(found.ending.verdict) {
            Some((result, verdict)) => {
                say(GOOD, "attested:", format!("commit {}, {verdict}", result.commit));
                for other in &found.same_tree {
                    say(
                        GOOD,
                        "same tree:",
                        format!("commit {other} has exactly the attested files"),
                    );
                }
                if found.ending.before_override.is_some() {
                    let event = found.ending.settled.seq;
                    say(WARY, "override:", format!("a person accepted the work, in event {event}"));
                }
            }
            None if found.ending.is_over => {}
            None => say(WARY, "warning:", "the record stops before the run's end".to_owned()),
        }
    }
    for warning in &found.warnings {
        say(WARY, "warning:", warning.clone());
    }
    lines.join("\n")
}
