//! What a person demanded of a run as they approved it, beside its cap and its lanes' rules.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::gate::Demand;
use crate::id::LaneName;
use crate::kpi::Kpi;
use crate::question::Question;
use crate::spec::RunSpec;
use crate::state::RunState;

/// The KPI that every change gets, and that blocks none unless somebody asks for that.
pub const ECHO: &str = "echo_cos";

/// The conditions of one run. They only ever narrow it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Conditions {
    /// The prompt and output tokens after which no call goes out without a person's word.
    pub most_tokens: Option<u64>,
    /// Whether the run ends at that limit or at its cap, where it would ask.
    pub stops_at_limit: bool,
    /// The KPIs that each lane's work must pass besides.
    pub kpis: BTreeMap<LaneName, Vec<Demand>>,
}

impl Conditions {
    /// Whether they demand nothing.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Makes them those of `spec`, whose lanes then call for their KPIs.
    pub fn impose_on(&self, spec: &mut RunSpec) {
        for (name, demands) in &self.kpis {
            let Some(lane) = spec.lanes.get_mut(name) else { continue };
            for Demand { name, .. } in demands.iter().filter(|demand| demand.name != ECHO) {
                // A lane's own bound stays, so that no condition can loosen it.
                if lane.kpis.iter().all(|own| own.name != *name) {
                    let name = name.clone();
                    lane.kpis.push(Demand {
                        name,
                        operator: None,
                        threshold: None,
                        critical: true,
                    });
                }
            }
        }
        spec.conditions = self.clone();
    }

    /// Holds the `kpis` of work in `lane` to them, and returns those that only they make fail.
    pub fn hold(&self, lane: &LaneName, kpis: &mut [Kpi]) -> Vec<Kpi> {
        let mut failed = Vec::new();
        for demand in self.kpis.get(lane).into_iter().flatten() {
            for kpi in kpis.iter_mut().filter(|kpi| kpi.name == demand.name && !kpi.blocks()) {
                demand.apply(kpi);
                failed.extend(kpi.blocks().then(|| kpi.clone()));
            }
        }
        failed
    }

    /// The question for a run that has used up its tokens.
    pub fn on_tokens(&self, state: &RunState) -> Option<Question> {
        let used = state.spend.tokens_in.saturating_add(state.spend.tokens_out);
        self.most_tokens.filter(|most| used >= *most).map(|most| Question::tokens(used, most))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kpi::Operator::{AtLeast, AtMost};

    #[test]
    fn a_condition_tightens_a_kpi_and_never_loosens_one() {
        let rate = |value| Kpi::at_least("rate", value, 0.9, "");
        let unmeasured = Kpi::not_measured("rate", (AtLeast, 0.9), "no input").advisory();
        for (kpi, operator, threshold, blocks, is_news) in [
            (rate(0.95), None, Some(0.99), true, true),
            (rate(0.95), None, Some(0.5), false, false),
            (rate(0.8), None, Some(0.5), true, false),
            (rate(0.8), Some(AtMost), Some(1.0), true, false),
            (rate(0.8).advisory(), None, Some(0.5), false, false),
            (rate(0.8).advisory(), None, None, true, true),
            (unmeasured, None, Some(0.0), true, true),
        ] {
            let demand = Demand { name: "rate".into(), operator, threshold, critical: true };
            let (lane, mut kpis) = (LaneName::new("one"), [kpi.clone()]);
            let demands = BTreeMap::from([(lane.clone(), vec![demand])]);
            let conditions = Conditions { kpis: demands, ..Conditions::default() };
            assert_eq!(conditions.hold(&LaneName::new("other"), &mut kpis), []);
            let news = conditions.hold(&lane, &mut kpis);
            assert_eq!((kpis[0].blocks(), !news.is_empty()), (blocks, is_news), "{kpi:?}");
        }
    }
}
