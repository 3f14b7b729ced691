//! A run's money: its figures, and its spend against the cap with the band of where it is heading.

use maud::{Markup, html};
use provost_core::estimate::{Interval, Level};
use provost_core::money::Usd;
use provost_core::runway;
use provost_core::status::TaskStatus;
use provost_core::words::estimate::{depletion, dollars, tokens};
use provost_core::words::{count, duration};

use super::View;
use crate::pages::parts::{card, figure, table, text};
use crate::pages::plot::{Plot, Scale};

/// The share of the plot's width that the past takes, while there is a future.
const PAST: f64 = 0.7;

/// A cap that is so many times above all else is named and not drawn, lest it flatten the rest.
const FAR: f64 = 5.0;

impl View<'_> {
    pub(super) fn figures(&self) -> Markup {
        let run = self.run;
        let accepted = run.tasks.iter().filter(|it| it.status == TaskStatus::Completed).count();
        let attempts = count(run.tasks.iter().map(|it| it.attempts).sum::<u32>(), "attempt");
        let cap = match (run.agent.own_login(), run.cap_usd) {
            (Some(terms), _) => terms.caveat(),
            (_, Some(cap)) if run.unmeasured_usd > Usd::ZERO => {
                format!("of {cap}; {} reserved", run.unmeasured_usd)
            }
            (_, Some(cap)) => format!("of a {cap} cap"),
            (_, None) => "no cap".to_owned(),
        };
        let used = format!(
            "{} tokens in, {} out",
            tokens(run.tokens_in as f64),
            tokens(run.tokens_out as f64)
        );
        html! {
            dl.figures #figures {
                (figure(if run.unmeasured_usd > Usd::ZERO { "Spent or reserved" } else { "Spent" }, run.spend_usd, cap))
                @if let Some(band) = self.band() {
                    (figure("Heading for", dollars(band.median), match run.runway.projected_overrun_pct {
                        Some(over) if over > 0.0 => format!("{:.0}% over the cap", over.ceil()),
                        _ => format!("{} to {}", dollars(band.low), dollars(band.high)),
                    }))
                }
                @if let Some(minutes) = run.runway.t_minus_depletion_min {
                    (figure("Runway", depletion(minutes), "at the recent rate"))
                }
                (figure("Tasks accepted", format_args!("{accepted} of {}", run.tasks.len()), attempts))
                (figure("Model calls", run.calls, used))
                (figure("Time", duration(self.worked().as_millis()), "without pauses"))
            }
        }
    }

    fn band(&self) -> Option<Interval> {
        runway::band(self.state, Level::default()).filter(|band| band.high > 0.0)
    }

    /// None where the figures say it all.
    pub(super) fn spend_plot(&self) -> Option<Markup> {
        let (spent, band) = (f64::from(self.state.spend.settled), self.band());
        self.run
            .spend_usd
            .usd()
            .filter(|_| (spent > 0.0 && self.run.calls > 1) || band.is_some())?;
        let cap = self.run.cap_usd.map(f64::from);
        // With little history a band is very wide, and is cut off at the top.
        let room = |band: Interval| band.high.min(1.5 * band.median.max(cap.unwrap_or(0.0)));
        let reach = band.map_or(spent, room);
        let drawn_cap = cap.filter(|cap| *cap <= FAR * reach);
        let now = self.worked().as_secs_f64().max(0.001);
        let end = if band.is_some() { now / PAST } else { now };

        let description = format!("Spend over time: {} so far", self.state.spend.settled);
        let height = Scale::up_to(reach.max(drawn_cap.unwrap_or(0.0)));
        let mut plot = Plot::new(description, Scale::new(0.0, end), height, tick);
        let steps = self.steps(now);
        plot.area("busy", steps.iter().copied().chain([(now, 0.0)]));
        plot.line("busy", steps);
        plot.label(0.0, "start");
        plot.label(now, duration(self.worked().as_millis()));
        if let Some(Interval { low, median, high }) = band {
            let tone = if cap.is_some_and(|cap| median > cap) { "wary" } else { "plain" };
            plot.area(tone, [(now, spent), (end, high), (end, low)]);
            plot.line(&format!("dashed {tone}"), [(now, spent), (end, median)]);
            plot.dot(tone, (end, median), format_args!("heading for {}", dollars(median)));
            plot.label(end, "at its end");
        }
        plot.dot("busy", (now, spent), self.state.spend.settled);
        if let Some(cap) = drawn_cap {
            plot.rule("bad", cap, format_args!("cap {}", dollars(cap)));
        }
        let body = html! {
            (plot)
            ul.legend {
                li.busy { "Spent" }
                @if let Some(band) = band {
                    li.band.(if cap.is_some_and(|cap| band.median > cap) { "wary" } else { "plain" }) {
                        (Level::default()) " band: " (dollars(band.low)) " to " (dollars(band.high))
                    }
                }
                @if let (Some(cap), None) = (cap, drawn_cap) { li.bare { "The cap of " (dollars(cap)) " is far above" } }
            }
            (self.lanes())
        };
        Some(card("Spend", body))
    }

    /// The corners of the line, which rises at each receipt.
    fn steps(&self, now: f64) -> Vec<(f64, f64)> {
        let points = self.state.course.curve().points().iter();
        let points = points.map(|(worked, spent)| (worked.as_secs_f64(), f64::from(*spent)));
        let (mut corners, mut level) = (vec![(0.0, 0.0)], 0.0);
        for (worked, spent) in points.chain([(now, self.state.spend.settled.into())]) {
            corners.extend([(worked, level), (worked, spent)]);
            level = spent;
        }
        corners
    }

    fn lanes(&self) -> Markup {
        let outlook = self.run.runway.projection.as_ref().filter(|it| it.lanes.len() > 1);
        html! {
            @if let Some(outlook) = outlook {
                (table(&["Lane", ">Spent", ">Estimated", ">Heading for"], html! {
                    @for it in &outlook.lanes {
                        tr {
                            td { (text(&it.lane)) }
                            @for amount in [it.spend_usd, it.estimated_usd, it.projected_usd] { td.number { (amount) } }
                        }
                    }
                }))
            }
        }
    }
}

/// A round amount, with no more places than it has.
fn tick(amount: f64) -> String {
    match Usd::try_from(amount) {
        Ok(_) if (0.0001..0.1).contains(&amount) => {
            dollars(amount).trim_end_matches('0').to_owned()
        }
        Ok(amount) => amount.to_string().trim_end_matches(".00").to_owned(),
        Err(_) => dollars(amount),
    }
}
