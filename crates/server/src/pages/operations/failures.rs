//! The critical KPIs that the final work of ended runs has failed.

use std::collections::BTreeMap;

use maud::{Markup, html};
use provost_core::status::RunStatus;
use provost_core::words::count;
use provost_core::words::kpi::{bound, value};

use super::account::Account;
use super::run_link;
use crate::pages::parts::{self, Tone, attempt_url, badge, clip, empty, table, time};

/// How many of the latest are listed.
const LISTED: usize = 25;

pub(super) fn runs_figure(accounts: &[&Account]) -> Markup {
    let completed = accounts.iter().filter(|it| it.status == Some(RunStatus::Completed)).count();
    parts::figure("Runs", accounts.len(), format_args!("{completed} completed"))
}

pub(super) fn figure(accounts: &[&Account]) -> Markup {
    let failed: usize = accounts.iter().map(|account| account.failed.len()).sum();
    let runs = accounts.iter().filter(|account| !account.failed.is_empty()).count();
    parts::figure("Failed KPIs", failed, format_args!("in {}", count(runs, "run")))
}

pub(super) fn listed(accounts: &[&Account]) -> Markup {
    let all =
        accounts.iter().flat_map(|account| account.failed.iter().map(move |it| (account, it)));
    let all: Vec<_> = all.collect();
    if all.is_empty() {
        return empty("None", "No run of this period has ended with a failed critical KPI.");
    }
    let mut tally = BTreeMap::<&str, usize>::new();
    all.iter().for_each(|(_, (failed, _))| *tally.entry(&failed.kpi.name).or_default() += 1);
    let mut tally = Vec::from_iter(tally);
    tally.sort_by_key(|(_, times)| std::cmp::Reverse(*times));
    html! {
        div.row {
            @for (name, times) in tally { (badge(Tone::Bad, format_args!("{} × {times}", clip(name, 40)))) }
        }
        (table(&["KPI", ">Value", "Run", "Task", "Detail", "Started"], html! {
            @for (account, (failed, attempt)) in all.iter().take(LISTED) {
                @let attempt = (*attempt > 0).then(|| attempt_url(&account.run, &failed.task_id, *attempt));
                tr {
                    td { code { (clip(&failed.kpi.name, 40)) } }
                    td.number { (value(&failed.kpi)) " " span.faint { (bound(&failed.kpi)) } }
                    td.goal { (run_link(account)) }
                    td { a href=[attempt] { code { (clip(&failed.task_id, 30)) } } }
                    td.goal.faint {
                        @if let Some(by) = &failed.overridden_by {
                            (badge(Tone::Wary, format_args!("overridden by {}", clip(by, 40)))) " "
                        }
                        (clip(&failed.kpi.detail, 140))
                    }
                    td.faint { (time(account.started)) }
                }
            }
        }))
        @if all.len() > LISTED {
            p.faint { "The latest " (LISTED) " of " (all.len()) ". " code { "provost audit" } " lists them all." }
        }
    }
}
