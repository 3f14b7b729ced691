//! `provost doctor`

use provost_core::Result;
use provost_core::id::LaneName;
use provost_engine::{Check, Health, Trial};
use provost_formats::hosts::HostGrant;
use provost_formats::settings::Settings;
use serde::Serialize;

use crate::cli::{Context, Exit, block_on};
use crate::show::{self, BAD, FAINT, GOOD, STRONG, WARY, paint};
use crate::terminal::{inert, one_line};

/// Check that runs can work on this machine, and say what to fix
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Also run this repository's tests in a sandbox, as a run would; it calls no model
    #[arg(long)]
    repo: bool,
    /// The command that runs the tests [default: detected]
    #[arg(long, value_name = "SHELL LINE", requires = "repo")]
    test: Option<String>,
    /// The lane whose sandbox they get
    #[arg(long, value_name = "NAME", requires = "repo")]
    lane: Option<String>,
    /// Open the network to this host, glob, address range or registry; may be repeated
    #[arg(long, value_name = "HOST", requires = "repo")]
    allow_host: Vec<HostGrant>,
}

#[derive(Serialize)]
struct Report {
    ok: bool,
    checks: Vec<Check>,
    #[serde(skip_serializing_if = "Option::is_none")]
    baseline: Option<Trial>,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let Self { repo, test, lane, allow_host: hosts } = self;
        let flags = Settings { test, lane: lane.map(LaneName::new), hosts, ..Settings::default() };
        let is_ok = |checks: &[Check]| checks.iter().all(|check| check.status != Health::Fault);
        let (checks, baseline) = block_on(async {
            let mut checks = context.engine.examine(&context.dir).await;
            if !(repo && is_ok(&checks)) {
                return Ok((checks, None));
            }
            let (more, baseline) = context.engine.examine_tests(&context.dir, flags).await?;
            checks.extend(more);
            Ok((checks, baseline))
        })?;
        let report = Report { ok: is_ok(&checks), checks, baseline };
        context.print(&report, || report.text());
        Ok(if report.ok { Exit::Done } else { Exit::Fault })
    }
}

impl Report {
    fn text(&self) -> String {
        let mut rows = Vec::new();
        for check in &self.checks {
            let status = match check.status {
                Health::Ok => paint(GOOD, "ok"),
                Health::Absent => paint(FAINT, "absent"),
                Health::Warning => paint(WARY, "warning"),
                Health::Fault => paint(BAD, "fault"),
            };
            let mut detail = check.detail.lines().map(|line| one_line(line, 400));
            rows.push(vec![status, one_line(&check.name, 40), detail.next().unwrap_or_default()]);
            let fix =
                check.fix.iter().map(|fix| format!("{} {}", paint(STRONG, "fix:"), inert(fix)));
            for line in detail.chain(fix.collect::<String>().lines().map(str::to_owned)) {
                rows.push(vec![String::new(), String::new(), line]);
            }
        }
        let verdict = match (self.ok, &self.baseline) {
            (false, _) => paint(BAD, "Runs cannot work until each fault is fixed."),
            (true, None) => paint(GOOD, "Runs can work on this machine."),
            (true, Some(_)) => paint(GOOD, "Runs can work in this repository."),
        };
        let unexplained = self.baseline.iter().filter(|it| !it.passed && it.blocked.is_none());
        let output: String = unexplained
            .filter(|trial| !trial.output.is_empty())
            .map(|trial| format!("The tests ended with:\n{}\n\n", inert(&trial.output)))
            .collect();
        format!("{}\n\n{output}{verdict}", show::table(&rows, ""))
    }
}
