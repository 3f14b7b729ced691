//! KPIs, the worst first, each with its evidence.

use maud::{Markup, html};
use provost_core::kpi::Kpi;
use provost_core::words::kpi::{Mark, bound, value};

use super::parts::{Tone, badge, text};

pub(super) fn kpis(kpis: &[Kpi]) -> Markup {
    let mut sorted: Vec<_> = kpis.iter().collect();
    sorted.sort_by_key(|kpi| Mark::of(kpi));
    html! {
        ul.kpis {
            @for kpi in sorted {
                li {
                    (mark(Mark::of(kpi)))
                    code.name { (text(&kpi.name)) }
                    span.measure { b { (value(kpi)) } " " span.faint { "needs " (bound(kpi)) } }
                    div.detail {
                        (text(&kpi.detail))
                        @if !kpi.evidence.is_empty() {
                            details open[kpi.blocks()] {
                                summary { "Evidence (" (kpi.evidence.len()) ")" }
                                pre { @for found in &kpi.evidence { (text(found)) "\n" } }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn mark(mark: Mark) -> Markup {
    let tone = match mark {
        Mark::Failed => Tone::Bad,
        Mark::Warning => Tone::Wary,
        Mark::NotMeasured => Tone::Plain,
        Mark::Passed => Tone::Good,
    };
    badge(tone, mark.word())
}
