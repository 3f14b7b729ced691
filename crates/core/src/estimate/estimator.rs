//! Picks the past tasks that say most about some work, and estimates it from them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::belief::Belief;
use super::prior::{self, PRICED_DOUBT, UNPRICED_DOUBT, typical_cost};
use super::sample::named_model;
use super::workload::Batch;
use super::{
    Amounts, Averages, Basis, CriticalPath, Estimate, Expected, Figures, Forecast, LanePart, Level,
    ModelPart, Quantity, Sample, System, Workload,
};
use crate::energy::EnergyModel;
use crate::id::{LaneName, ModelName};
use crate::price::{Price, Prices};
use crate::spec::Agent;

/// By how much two agents on one model are assumed to differ: a standard deviation of logarithms.
const AGENT_DOUBT: f64 = 0.45;

/// Who would do the work.
#[derive(Debug, Clone)]
pub struct Subject {
    /// The name under which the history knows them.
    pub system: System,
    /// Their model, if it is known.
    pub model: Option<ModelName>,
    /// How their calls are paid for.
    pub billing: Billing,
}

/// How calls are paid for.
#[derive(Debug, Clone)]
pub enum Billing {
    /// At this price.
    Priced(Price),
    /// At the prices of models that are not known beforehand.
    Unknown,
    /// By an agent's own login, which Provost cannot meter.
    Unmetered,
}

/// How near a past task's system is to the one in question, nearest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kinship {
    /// The same agent on the same model.
    SameSystem,
    /// Another agent on the same model.
    SameModel,
    /// Another model.
    OtherModel,
}

/// A subject, with the past tasks to learn from.
#[derive(Debug, Clone)]
pub struct Estimator {
    subject: Subject,
    history: Vec<(Kinship, Sample)>,
    /// For other systems with a known price, the subject's typical cost over theirs.
    cost_ratios: BTreeMap<System, f64>,
    kwh_per_token: f64,
}

/// What is expected of one quantity, and where that comes from.
struct Lesson {
    expected: Expected,
    kinship: Option<Kinship>,
    is_measured: bool,
}

impl Subject {
    /// A system of which only the history tells.
    pub fn named(system: System) -> Self {
        Self { system, model: None, billing: Billing::Unknown }
    }

    /// The agent of a run, whose model has this price.
    pub fn of(agent: &Agent, price: Option<&Price>) -> Self {
        let billing = match agent.own_login() {
            Some(_) => Billing::Unmetered,
            None => price.cloned().map_or(Billing::Unknown, Billing::Priced),
        };
        Self { system: System::of(agent), model: named_model(agent).cloned(), billing }
    }

    /// How near `other` is to it.
    pub fn kinship(&self, other: &System) -> Kinship {
        if other.is(&self.system) {
            Kinship::SameSystem
        } else if other.has_model_of(self.system.as_str()) {
            Kinship::SameModel
        } else {
            Kinship::OtherModel
        }
    }

    fn price(&self) -> Option<&Price> {
        match &self.billing {
            Billing::Priced(price) => Some(price),
            Billing::Unknown | Billing::Unmetered => None,
        }
    }
}

impl Estimator {
    /// For `subject`, from the tasks of any systems.
    pub fn new(subject: Subject, history: impl IntoIterator<Item = Sample>) -> Self {
        let history = history.into_iter().map(|sample| (subject.kinship(&sample.system), sample));
        // Another program that called no model says nothing about this one.
        let history =
            history.filter(|(kin, it)| *kin == Kinship::SameSystem || it.tokens != Some(0));
        Self {
            history: history.collect(),
            subject,
            cost_ratios: BTreeMap::new(),
            kwh_per_token: prior::kwh_per_token(&EnergyModel::default()),
        }
    }

    /// The same, carrying the costs of other models over by these prices.
    #[must_use]
    pub fn with_rates(mut self, prices: &Prices, energy: &EnergyModel) -> Self {
        let others = self.history.iter().filter(|(kinship, _)| *kinship == Kinship::OtherModel);
        let others: BTreeSet<_> = others.map(|(_, sample)| &sample.system).collect();
        let ratio = |other: &System| {
            let ratio = typical_cost(self.subject.price()?) / typical_cost(other.price(prices)?);
            ratio.is_normal().then(|| (other.clone(), ratio))
        };
        self.cost_ratios = others.into_iter().filter_map(ratio).collect();
        Self { kwh_per_token: prior::kwh_per_token(energy), ..self }
    }

    /// What the tasks of `work` are expected to cost, unless nothing is metered.
    pub fn expected(&self, work: &Workload<'_>) -> Option<Expected> {
        let is_metered = !matches!(self.subject.billing, Billing::Unmetered);
        is_metered.then(|| self.lesson(Quantity::CostUsd, work).expected)
    }

    /// What `work` costs in all, unless nothing is metered.
    pub fn cost(&self, work: &Workload<'_>) -> Option<Forecast> {
        Some(work.sum(Quantity::CostUsd, &self.expected(work)?, |_, _| 1.0))
    }

    /// What `work` takes on average, in all and task by task.
    pub fn averages(&self, work: &Workload<'_>) -> Averages {
        use Quantity::{CostUsd, Minutes, Tokens};
        let cost = self.expected(work);
        let [tokens, time] = [Tokens, Minutes].map(|it| self.lesson(it, work).expected);
        let of_task = |batch: &Batch<'_>| Amounts {
            cost_usd: cost.as_ref().map(|cost| batch.mean(CostUsd, cost)),
            tokens: batch.mean(Tokens, &tokens),
            minutes: batch.mean(Minutes, &time),
        };
        let ids = work.plan.iter().flat_map(|plan| plan.tasks()).map(|task| task.id.clone());
        let [_, on_clock] = work.times(&time, &work.critical_path(&time));
        let cost_usd = cost.as_ref().map(|cost| work.sum(CostUsd, cost, |_, _| 1.0).mean());
        let paid: f64 = work.amounts(CostUsd).iter().map(|(_, amount)| amount).sum();
        Averages {
            total: Amounts {
                cost_usd,
                tokens: work.sum(Tokens, &tokens, |_, _| 1.0).mean(),
                minutes: on_clock.mean(),
            },
            unpaid_usd: cost_usd.map(|all| (all - paid).max(0.0)),
            tasks: ids.zip(work.batches.iter().map(of_task)).collect(),
        }
    }

    /// All that `work` takes.
    pub fn estimate(&self, work: &Workload<'_>, level: Level) -> Estimate {
        use Quantity::{CostUsd, EnergyKwh, Minutes, Tokens};
        let quantities = [CostUsd, Minutes, Tokens, EnergyKwh];
        let lessons = quantities.map(|quantity| self.lesson(quantity, work));
        let [cost, time, tokens, energy] = &lessons;
        let forecast = self.cost(work);
        let figures = |lane: Option<&LaneName>| {
            let is_in = |batch: &Batch<'_>| lane.is_none() || batch.stratum.lane.as_ref() == lane;
            let sum = |quantity, lesson: &Lesson| {
                work.sum(quantity, &lesson.expected, |_, batch| is_in(batch).into()).interval(level)
            };
            Figures {
                tasks: work.batches.iter().filter(|it| is_in(it)).map(|it| it.tasks).sum(),
                cost_usd: forecast.map(|_| sum(CostUsd, cost)),
                minutes: sum(Minutes, time),
                tokens: sum(Tokens, tokens).map(f64::round),
                energy_kwh: sum(EnergyKwh, energy),
            }
        };
        let path = work.critical_path(&time.expected);
        let [on_path, on_clock] = work.times(&time.expected, &path).map(|it| it.interval(level));
        let lanes: BTreeSet<_> = work.strata().into_iter().filter_map(|it| it.lane).collect();
        let all = figures(None);

        // Where no cost is in question, the time tells what the estimate rests on.
        let is_billed = forecast.is_some() && !self.subject.price().is_some_and(Price::is_free);
        let (quantity, main) = if is_billed { (CostUsd, cost) } else { (Minutes, time) };
        let assumed = (quantities.into_iter().zip(&lessons)).filter(|(quantity, lesson)| {
            !lesson.is_measured && (is_billed || *quantity != CostUsd)
        });
        Estimate {
            level,
            basis: match main.kinship {
                _ if !work.amounts(quantity).is_empty() => Basis::Rehearsal,
                Some(_) => Basis::History,
                None => Basis::Prior,
            },
            samples: main.expected.samples,
            kinship: main.kinship,
            assumed: assumed.map(|(quantity, _)| quantity).collect(),
            system: self.subject.system.clone(),
            cap_usd: work.cap,
            chance_within_cap: forecast.zip(work.cap).map(|(it, cap)| it.chance_below(cap.into())),
            lanes: (lanes.into_iter())
                .map(|lane| LanePart { figures: figures(Some(&lane)), lane })
                .collect(),
            models: (self.subject.model.iter())
                .map(|model| ModelPart { model: model.clone(), figures: all.clone() })
                .collect(),
            critical_path: work.plan.map(|plan| CriticalPath {
                tasks: path.iter().map(|&position| plan.tasks()[position].id.clone()).collect(),
                minutes: on_path,
            }),
            total: Figures { minutes: on_clock, ..all },
        }
    }

    /// From the nearest tasks that measured `quantity`, and from the finished ones of `work`.
    fn lesson(&self, quantity: Quantity, work: &Workload<'_>) -> Lesson {
        let strata = work.strata();
        if quantity == Quantity::CostUsd && self.subject.price().is_some_and(Price::is_free) {
            let expected = Expected::assumed(Belief::NOTHING, &strata);
            return Lesson { expected, kinship: None, is_measured: false };
        }
        let is_priced = self.subject.price().is_some();
        let measured = self.history.iter().filter_map(|(kinship, sample)| {
            let amount = sample.amount(quantity)?;
            // That a task was free under another price says nothing about this one.
            let counts = amount > 0.0 || (*kinship == Kinship::SameSystem && !is_priced);
            let ratio =
                self.cost_ratios.get(&sample.system).filter(|_| quantity == Quantity::CostUsd);
            counts.then_some((*kinship, &sample.stratum, amount, ratio))
        });
        let mut measured: Vec<_> = measured.collect();
        let kinship = measured.iter().map(|(kinship, ..)| *kinship).min();
        measured.retain(|(own, ..)| Some(*own) == kinship);
        let amounts: Vec<_> = (measured.iter())
            .map(|&(_, stratum, amount, ratio)| (stratum, amount * ratio.unwrap_or(&1.0)))
            .collect();
        let doubt = match kinship {
            None | Some(Kinship::SameSystem) => 0.0,
            Some(Kinship::SameModel) => AGENT_DOUBT,
            Some(_) if measured.iter().all(|(.., ratio)| ratio.is_some()) => PRICED_DOUBT,
            Some(_) => UNPRICED_DOUBT,
        };
        let own = work.amounts(quantity);
        let expected = match kinship {
            Some(_) => Expected::fit(&amounts, &strata).doubted(doubt),
            None if own.is_empty() => self.assume(quantity, work),
            None => Expected::assumed(Belief::NOTHING, &strata),
        };
        let is_measured = kinship.is_some() || !own.is_empty();
        Lesson { expected: expected.updated(&own), kinship, is_measured }
    }

    /// Tokens follow from measured costs, and energy from tokens. The rest is the prior.
    fn assume(&self, quantity: Quantity, work: &Workload<'_>) -> Expected {
        let price = self.subject.price();
        let belief = match quantity {
            Quantity::CostUsd => prior::cost(price),
            Quantity::Minutes => prior::minutes(),
            Quantity::Tokens => match self.lesson(Quantity::CostUsd, work) {
                Lesson { expected, is_measured: true, .. } if !expected.is_nothing() => {
                    return expected.scaled(prior::tokens_per_dollar(price)).doubted(PRICED_DOUBT);
                }
                _ => prior::tokens(price),
            },
            Quantity::EnergyKwh => {
                return self.lesson(Quantity::Tokens, work).expected.scaled(self.kwh_per_token);
            }
        };
        Expected::assumed(belief, &work.strata())
    }
}
