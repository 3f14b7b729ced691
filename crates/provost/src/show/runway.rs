//! Where a run's spend is heading, in a few words.

use provost_core::runway::Runway;
use provost_core::words::estimate::depletion;

use super::{WARY, paint};

/// The projected total, once the run's own tasks bear on it, and how long the money lasts.
pub(crate) fn phrases(runway: &Runway) -> Vec<String> {
    let lasts = runway.t_minus_depletion_min.map(|it| format!("money for {}", depletion(it)));
    heading(runway).into_iter().chain(lasts).collect()
}

/// The projected total, with its overrun.
pub(crate) fn heading(runway: &Runway) -> Option<String> {
    let total = runway.projection.as_ref().filter(|it| it.tasks_seen > 0)?.total_usd;
    Some(match runway.projected_overrun_pct? {
        0.0 => format!("heading for {total}"),
        over => paint(WARY, format!("heading for {total}, {:.0}% over", over.ceil())),
    })
}
