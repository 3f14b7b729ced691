//! An attempt by a program inside the sandbox, which reaches the gateway over HTTP.

use std::time::Duration;

use provost_agents::Stop;
use provost_core::activity::Activity;
use provost_core::authority::Authority;
use provost_core::event::Event;
use provost_core::lane::Rule;
use provost_core::policy::Exempt;
use provost_core::{Error, Result};
use provost_gateway::Serving;
use provost_sandbox::{Command, Finished};

use super::{Attempt, Report};
use crate::steps::{Step, brief};

/// Bytes of a program's output that make its report.
pub(super) const LONGEST_REPORT: usize = 256 << 10;
/// The kernel takes no variable of 128 KiB.
const LONGEST_RULES: usize = 120 << 10;

impl Attempt<'_> {
    /// Runs the line of `--command`.
    pub(super) async fn command(&self, line: &str) -> Result<Report, Stop> {
        let Step { run, task } = self.step;
        let serving = self.serve()?;
        let feedback: Vec<String> = self.news().chain(self.warden.told().await?).collect();
        let assignment = [vec![run.spec.plan.assignment(&task.card)], self.step.known().await?];
        let assignment = assignment.concat().into_iter().chain(self.step.todo_briefing());
        let assignment = assignment.chain(self.step.module_briefs_with_rules());
        let assignment = Vec::from_iter(assignment).join("\n\n");
        let rules = self.step.lane().briefing().into_iter().chain(self.step.contracted().await?);
        let mut rules = Vec::from_iter(rules).join("\n\n");
        rules.truncate(rules.floor_char_boundary(LONGEST_RULES));
        let env = [
            ("PROVOST_TASK", assignment),
            ("PROVOST_RULES", rules),
            ("PROVOST_FEEDBACK", feedback.join("\n\n")),
        ];
        let env = env.map(|(name, value)| (name.to_owned(), value.replace('\0', "")));
        let command = Command::shell(run.masker.restore(line));
        let finished = self.start(command, env.into_iter().chain(serving.env())).await?;
        self.wind_up(&serving, Some(&finished)).await?;
        let cut_short = finished.limit.map(|limit| limit.to_string());
        if !self.step.only_reports() {
            return Ok(Report { summary: self.step.todo_in(&finished.output.text()), cut_short });
        }
        // What a program prints as it fails is no report.
        let failed = (!finished.exit.success()).then(|| format!("it ended with {}", finished.exit));
        let output = run.masker.mask(&finished.output.text()).into_owned();
        let (summary, rest) = output.split_at(output.floor_char_boundary(LONGEST_REPORT));
        let more = if rest.is_empty() { "" } else { "\n[… the rest is in the run's log]" };
        Ok(Report { summary: summary.trim().to_owned() + more, cut_short: cut_short.or(failed) })
    }

    pub(super) fn serve(&self) -> Result<Serving> {
        let listener = self.sandbox.take_listener();
        self.session.serve(
            listener.ok_or_else(|| Error::machine("the sandbox has no port for the gateway"))?,
        )
    }

    /// What a program that starts afresh has to know of the work so far.
    pub(super) fn news(&self) -> impl Iterator<Item = String> {
        let task = &self.step.task;
        let cut_off = task.workspace.map(|_| brief::HANDOVER.to_owned());
        self.step.handover().into_iter().chain(task.feedback.iter().cloned()).chain(cut_off)
    }

    /// Runs the agent's program to its end.
    pub(super) async fn start(
        &self,
        command: Command,
        env: impl IntoIterator<Item = (String, String)>,
    ) -> Result<Finished, Stop> {
        let Step { run, task } = self.step;
        let command = command
            .env("PROVOST_RUN_ID", run.id.to_string())
            .env("PROVOST_TASK_ID", task.card.id.to_string())
            .env("PROVOST_ATTEMPT", self.number.to_string())
            .timeout(Duration::from_secs(self.step.lane().limits.attempt_seconds));
        let todo = self.step.todo_variable().map(|value| ("PROVOST_TODO".to_owned(), value));
        let command = env
            .into_iter()
            .chain(todo)
            .fold(command, |command, (name, value)| command.env(name, value));
        Ok(self.sandbox.run(command).await?)
    }

    /// Closes the gateway, and records what the program printed and whether it failed.
    pub(super) async fn wind_up(
        &self,
        serving: &Serving,
        finished: Option<&Finished>,
    ) -> Result<(), Stop> {
        serving.close().await;
        if let Some(finished) = finished {
            self.record_end(finished, serving.fault().is_none()).await?;
        }
        serving.fault().map_or(Ok(()), |error| Err(error.into()))
    }

    async fn record_end(&self, finished: &Finished, is_to_blame: bool) -> Result<(), Stop> {
        let Step { run, task } = self.step;
        let output = run.masker.blob(finished.output.text());
        let last_line = String::from_utf8_lossy(output.bytes())
            .lines()
            .rfind(|line| !line.trim().is_empty())
            .map(str::to_owned);
        let printed = Activity::Output {
            text: output.digest().clone(),
            bytes: finished.output.total_bytes(),
        };
        self.warden.record(printed, vec![output]).await?;
        if is_to_blame && !finished.exit.success() && !self.warden.over.is_cancelled() {
            let words: String = last_line
                .iter()
                .flat_map(|line| ": ".chars().chain(line.chars().take(200)))
                .collect();
            let text =
                format!("the agent of task `{}` ended with {}{words}", task.card.id, finished.exit);
            run.journal
                .record(Some(task.card.id.clone()), vec![Event::Notice { text }], Vec::new())
                .await?;
        }
        Ok(())
    }
}

/// The programs that a `--command` line names as the agent: its first word. Where no lane file
/// says otherwise, all that the user wrote on the line counts.
pub(super) fn named_in(line: &str, all: bool) -> Exempt {
    let words = line.split(|c: char| c.is_whitespace() || ";&|()`'\"<>".contains(c));
    let words = words.filter(|word| !word.is_empty() && !word.contains('=') && *word != "exec");
    let helpers = words
        .take(if all { usize::MAX } else { 1 })
        .filter_map(|word| word.rsplit('/').next())
        .map(|name| Rule { argv: vec![name.to_owned()], line: None });
    Exempt { agent: Vec::new(), helpers: helpers.collect() }
}
