//! The stored results of the audit, repository by repository.

use std::path::PathBuf;

use maud::{Markup, html};
use provost_core::words::{count, duration};
use provost_engine::{Finding, Invariant};

use crate::app::App;
use crate::audited::Audited;
use crate::pages::form::FormKey;
use crate::pages::parts::{self, Tone, badge, clip, empty, prose, run_url, text, time};

/// How many earlier results are shown.
const EARLIER: usize = 30;

type Audits = [(PathBuf, Vec<Audited>)];

pub(super) fn figure(audits: &Audits) -> Markup {
    let latest: Vec<_> = audits.iter().filter_map(|(_, results)| results.first()).collect();
    let Some(oldest) = latest.iter().map(|audited| audited.began).min() else {
        return parts::figure("Audit", "–", "none yet");
    };
    let (tone, verdict) = verdict(latest.iter().map(|audited| audited.faults).sum());
    html! {
        div.audited.(tone.class()) {
            dt { "Audit" }
            dd.value { a href="#nightly-audit" { (verdict) } }
            dd.faint { (time(oldest)) }
        }
    }
}

fn verdict(faults: usize) -> (Tone, String) {
    match faults {
        0 => (Tone::Good, "No fault".to_owned()),
        _ => (Tone::Bad, count(faults, "fault")),
    }
}

pub(super) fn results(app: &App, audits: &Audits, key: &FormKey) -> Markup {
    html! {
        @for (root, results) in audits {
            @let served = app.repositories.iter().find(|served| served.root == *root);
            @if let Some(served) = served.filter(|_| audits.len() > 1) { h3 { (clip(&served.name, 60)) } }
            @match results.split_first() {
                Some((latest, earlier)) => { (result(latest)) (history(earlier)) },
                None => { (empty("No audit yet", "The server makes one every night.")) },
            }
        }
        form method="post" action=(key.action("/operations/audit")) { button { "Audit now" } }
    }
}

fn result(audited: &Audited) -> Markup {
    let (tone, verdict) = verdict(audited.faults);
    let unlisted = audited.faults.saturating_sub(audited.problems.len());
    html! {
        div.row {
            (badge(tone, verdict))
            span.crumbs {
                (time(audited.began))
                span { (count(audited.runs, "run")) }
                span { (count(audited.failed_kpis, "failed KPI")) }
                span { "took " (duration(audited.time_ms.into())) }
            }
        }
        @if let Some(error) = &audited.error {
            p.alert.bad role="alert" { "The audit could not be made: " (prose(error)) }
        } @else {
            ul.checks { @for check in Invariant::ALL { (invariant(audited, check)) } }
            @if unlisted > 0 {
                p.faint { (prose(format_args!("`provost audit` lists {}.", count(unlisted, "more fault")))) }
            }
        }
    }
}

fn invariant(audited: &Audited, (check, name, holds): (Invariant, &str, &str)) -> Markup {
    let line = |tone, mark: &str, words: Markup| html! { li { (badge(tone, mark)) code { (name) } p { (words) } } };
    let found = |findings: &[Finding], tone, mark| {
        html! {
            @for Finding { run_id, message, .. } in findings.iter().filter(|it| it.check == check) {
                (line(tone, mark, html! {
                    @if let Some(run) = run_id { a href=(run_url(run)) { "Run " (text(run)) } ": " }
                    (prose(message))
                }))
            }
        }
    };
    let is_complete = audited.faults == audited.problems.len();
    html! {
        @if audited.problems.iter().any(|finding| finding.check == check) {
            (found(&audited.problems, Tone::Bad, "fault"))
        } @else if check == Invariant::Index && audited.indexes == 0 {
            (line(Tone::Plain, "absent", html! { "none is built" }))
        } @else if is_complete {
            (line(Tone::Good, "ok", html! { (holds) }))
        }
        (found(&audited.warnings, Tone::Wary, "warning"))
    }
}

fn history(earlier: &[Audited]) -> Markup {
    let earlier = &earlier[..earlier.len().min(EARLIER)];
    let faulty = earlier.iter().filter(|audited| audited.faults > 0).count();
    html! {
        @if !earlier.is_empty() {
            details {
                summary.faint { (count(earlier.len(), "earlier audit")) ", " (faulty) " with faults" }
                ul.earlier {
                    @for audited in earlier {
                        @let (tone, verdict) = verdict(audited.faults);
                        li.row { (time(audited.began)) (badge(tone, verdict)) }
                    }
                }
            }
        }
    }
}
