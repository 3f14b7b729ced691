//! How each of the router's arms has fared in each lane.

use maud::{Markup, html};
use provost_core::routing::{Arm, Lesson};
use provost_core::words::estimate::dollars;

use super::percent;
use crate::pages::parts::{clip, empty, table};

#[derive(Debug, PartialEq)]
struct Standing<'a> {
    arm: &'a Arm,
    attempts: u32,
    passed: u32,
    cost: f64,
}

impl Standing<'_> {
    /// What the router tries to keep low.
    fn cost_per_pass(&self) -> Option<f64> {
        (self.passed > 0).then(|| self.cost / f64::from(self.passed))
    }
}

/// The arms of one lane's lessons, the best first.
fn ranked(lessons: &[Lesson]) -> Vec<Standing<'_>> {
    let mut all = Vec::<Standing<'_>>::new();
    for Lesson { arm, passed, cost, .. } in lessons {
        let (passed, cost) = (u32::from(*passed), *cost);
        match all.iter_mut().find(|known| known.arm == arm) {
            Some(known) => {
                known.attempts += 1;
                known.passed += passed;
                known.cost += cost;
            }
            None => all.push(Standing { arm, attempts: 1, passed, cost }),
        }
    }
    let rank = |standing: &Standing<'_>| standing.cost_per_pass().unwrap_or(f64::INFINITY);
    all.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
    all
}

/// `lanes` has the lessons of each lane.
pub(super) fn of(lanes: &[Vec<Lesson>]) -> Markup {
    if lanes.iter().all(Vec::is_empty) {
        let hint =
            "It ranks them once a run has more than one model, agent or prompt to choose from.";
        return empty("The router has tried no arms", hint);
    }
    html! {
        (table(&["Lane and arm", ">Attempts", ">Passed", ">Cost per pass"], html! {
            @for lessons in lanes {
                @if let Some(first) = lessons.first() {
                    tr.group { th scope="rowgroup" colspan="4" { (clip(&first.lane, 60)) } }
                }
                @for standing in ranked(lessons) {
                    tr {
                        td.goal { (clip(standing.arm, 100)) }
                        td.number { (standing.attempts) }
                        td.number { (percent(standing.passed.into(), standing.attempts.into())) }
                        td.number { (standing.cost_per_pass().map_or_else(|| "no pass".to_owned(), dollars)) }
                    }
                }
            }
        }))
        p.faint { "All that the router remembers of these lanes, whatever the period or the repository." }
    }
}

#[cfg(test)]
mod tests {
    use provost_core::id::LaneName;

    use super::*;

    #[test]
    fn arms_rank_by_all_that_they_spent_for_each_pass() {
        let lessons = [
            ("free", false, 0.0),
            ("cheap", false, 1.0),
            ("cheap", false, 1.0),
            ("dear", true, 2.0),
            ("cheap", true, 1.0),
        ];
        let lessons = lessons.map(|(agent, passed, cost)| {
            let arm = Arm { agent: agent.to_owned(), model: None, prompt: None };
            Lesson { lane: LaneName::new("Code"), arm, failures: 0, passed, cost }
        });
        let all = ranked(&lessons);
        let all: Vec<_> = all.iter().map(|it| (&*it.arm.agent, it.cost_per_pass())).collect();
        assert_eq!(all, [("dear", Some(2.0)), ("cheap", Some(3.0)), ("free", None)]);
    }
}
