//! A verdict as JUnit XML, which CI services show: one case for each KPI.

use provost_core::Error;
use provost_core::kpi::Kpi;
use provost_core::summary::Summary;

use super::kpis::{self, Mark};
use super::screen;
use crate::terminal::{inert, one_line};

struct Case<'a> {
    class: String,
    name: &'a str,
    /// The element that says why it did not pass.
    child: Option<&'static str>,
    message: String,
    body: String,
    /// Its first evidence, at which some services put a remark.
    place: Option<(&'a str, usize)>,
}

pub(crate) fn of_run(run: &Summary) -> String {
    let mut cases = Vec::new();
    for task in &run.tasks {
        let class = format!("provost.{}", task.lane);
        cases.extend(task.kpis.iter().map(|kpi| Case::of_kpi(kpi, class.clone())));
    }
    // A run that stopped short of a verdict must not look like one with nothing to object to.
    if let Some(why) = screen::without_verdict(run) {
        cases.push(Case::of_fault(why));
    }
    suite(&cases, run.time_ms)
}

pub(crate) fn of_error(error: &Error) -> String {
    suite(&[Case::of_fault(screen::in_full(error))], 0)
}

fn suite(cases: &[Case<'_>], millis: u128) -> String {
    let [failures, errors, skipped] = ["failure", "error", "skipped"]
        .map(|child| cases.iter().filter(|case| case.child == Some(child)).count());
    let (tests, time) = (cases.len(), millis as f64 / 1000.0);
    let totals =
        format!(r#"tests="{tests}" failures="{failures}" errors="{errors}" time="{time}""#);
    let cases: String = cases.iter().map(Case::xml).collect();
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="provost" {totals}>
  <testsuite name="provost gate" {totals} skipped="{skipped}">
{cases}  </testsuite>
</testsuites>
"#
    )
}

impl<'a> Case<'a> {
    fn of_kpi(kpi: &'a Kpi, class: String) -> Self {
        let measured = format!("{} (needs {}): {}", kpis::value(kpi), kpis::bound(kpi), kpi.detail);
        let (child, message) = match Mark::of(kpi) {
            Mark::Failed => (Some("failure"), measured),
            // JUnit has no warning, and this neither passed nor fails the build.
            Mark::Warning => (Some("skipped"), format!("advisory: {measured}")),
            Mark::NotMeasured => (Some("skipped"), kpi.detail.clone()),
            Mark::Passed => (None, measured),
        };
        let body = if child.is_some() { kpis::findings(kpi) } else { message.clone() };
        let place = kpi.evidence.iter().find_map(|it| Some((it.path.as_str(), it.line?)));
        Self { class, name: &kpi.name, child, message, body, place }
    }

    fn of_fault(why: String) -> Self {
        let (class, child) = ("provost".to_owned(), Some("error"));
        Self { class, name: "gates", child, message: why.clone(), body: why, place: None }
    }

    fn xml(&self) -> String {
        let [class, name, message] = [&self.class, self.name, &self.message].map(attribute);
        let place = |(path, line)| format!(r#" file="{}" line="{line}""#, attribute(path));
        let (place, body) = (self.place.map(place).unwrap_or_default(), text(&self.body));
        let child = match self.child {
            Some(child) => format!(r#"<{child} message="{message}">{body}</{child}>"#),
            None => format!("<system-out>{body}</system-out>"),
        };
        format!(
            "    <testcase classname=\"{class}\" name=\"{name}\"{place}>\n      {child}\n    </testcase>\n"
        )
    }
}

fn attribute(words: &str) -> String {
    text(&one_line(words, 1000))
}

/// XML has no way to write most control characters, nor the two last ones of the first plane.
fn text(words: &str) -> String {
    let words = inert(words).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    words.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
