//! `provost audit`

use std::time::Duration;

use provost_core::Result;
use provost_engine::{Audit, FailedKpi, Finding, Invariant};
use provost_formats::settings::parse_duration;
use provost_ledger::is_corruption;
use serde::Serialize;

use crate::cli::{Context, Exit};
use crate::show::{self, BAD, FAINT, GOOD, WARY, count, kpis, paint};
use crate::terminal::one_line;

/// Check the records, receipts and code index of all runs. It also lists their failed KPIs
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The runs of every repository
    #[arg(long)]
    all: bool,
    /// A run that has not ended is stuck when it has recorded nothing for this long
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, default_value = "24h")]
    stuck_after: Duration,
}

#[derive(Serialize)]
struct Report {
    ok: bool,
    #[serde(flatten)]
    audit: Audit,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let dir = (!self.all).then_some(context.dir.as_path());
        let audit = match context.engine.audit(dir, self.stuck_after) {
            // A ledger too damaged to be read is an answer, not a failure to give one.
            Err(error) if is_corruption(&error) => {
                let damage =
                    Finding { check: Invariant::Chains, run_id: None, message: error.message };
                Audit { problems: vec![damage], ..Audit::default() }
            }
            audit => audit?,
        };
        let report = Report { ok: audit.problems.is_empty(), audit };
        context.print(&report, || text(&report.audit));
        Ok(Exit::of_check(report.ok))
    }
}

fn text(audit: &Audit) -> String {
    let checks: Vec<_> = Invariant::ALL.iter().flat_map(|check| rows(audit, check)).collect();
    let mut parts = vec![show::table(&checks, "")];
    if !audit.failed_kpis.is_empty() {
        let failed: Vec<_> = audit.failed_kpis.iter().map(failure).collect();
        parts.push(format!("{}\n{}", paint(WARY, "Failed KPIs"), show::table(&failed, "  ")));
    }
    let (faults, runs) = (audit.problems.len(), count(audit.runs, "run"));
    parts.push(match faults {
        0 => paint(GOOD, format!("No fault in {runs}.")),
        _ => paint(BAD, format!("{} in {runs}.", count(faults, "fault"))),
    });
    parts.join("\n\n")
}

fn rows(audit: &Audit, &(check, name, holds): &(Invariant, &str, &str)) -> Vec<Vec<String>> {
    let row = |style, mark, words: String| vec![paint(style, mark), name.to_owned(), words];
    let found = |findings: &[Finding], style, mark| -> Vec<_> {
        let words = |Finding { run_id, message, .. }: &Finding| {
            let run = run_id.as_ref().map(|run| format!("run {run}: ")).unwrap_or_default();
            one_line(run + message, 400)
        };
        let own = findings.iter().filter(|finding| finding.check == check);
        own.map(|finding| row(style, mark, words(finding))).collect()
    };
    let mut rows = found(&audit.problems, BAD, "fault");
    if rows.is_empty() {
        rows.push(match check {
            Invariant::Index if audit.indexes == 0 => row(FAINT, "absent", "none is built".into()),
            _ => row(GOOD, "ok", holds.to_owned()),
        });
    }
    rows.extend(found(&audit.warnings, WARY, "warning"));
    rows
}

fn failure(FailedKpi { run_id, task_id, kpi, overridden_by }: &FailedKpi) -> Vec<String> {
    let review = overridden_by.as_ref().map(|by| format!("overridden by {}", one_line(by, 60)));
    vec![
        run_id.to_string(),
        one_line(task_id, 30),
        one_line(&kpi.name, 40),
        kpis::value(kpi),
        paint(FAINT, kpis::bound(kpi)),
        review.unwrap_or_else(|| one_line(&kpi.detail, 100)),
    ]
}
