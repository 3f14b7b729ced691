//! Thompson sampling for the least cost per accepted task.
//!
//! An arm that passes with chance `p` at cost `c` is best tried in the order of `c / p`. Both are
//! drawn from what the lane has shown, so an arm that is little known gets its turn now and then.

use std::collections::BTreeMap;
use std::f64::consts::TAU;

use fastrand::Rng;
use serde::{Deserialize, Serialize};

use super::Arm;
use crate::id::LaneName;

/// First, second and later attempts are counted apart: a task that others failed is a harder one.
const RUNGS: usize = 3;

/// What each lesson leaves of the lane's earlier ones. It halves them in about 350 attempts.
const RETAINED: f64 = 0.998;

/// For how many attempts of its own an arm is taken to pass as often as its rivals do.
const LIKENESS: f64 = 10.0;

/// How many attempts the cost that an arm's price suggests counts for.
const PRICE_WEIGHT: f64 = 0.2;

/// A chance is drawn as if from this many times the evidence. Plain Thompson sampling explores as
/// for an endless game, and a lane has some hundred tasks in which to earn that back.
const BOLDNESS: f64 = 4.0;

/// The standard deviation of the logarithm of an untried arm's drawn cost.
const COST_DOUBT: f64 = 0.4;

/// How much more any arm spends on a task that another has failed.
const LATER_COST: f64 = 1.3;

/// Added to every cost, so that free arms are ranked too.
const TRIFLE: f64 = 1e-6;

/// What the gates have said of each arm, lane by lane.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Experience(BTreeMap<LaneName, Vec<Record>>);

/// How one attempt went.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Lesson {
    /// Its lane.
    pub lane: LaneName,
    /// Who made it.
    pub arm: Arm,
    /// How many attempts at its task had failed before.
    pub failures: usize,
    /// Whether its work passed.
    pub passed: bool,
    /// Its dollars.
    pub cost: f64,
}

/// An arm that may be chosen.
#[derive(Debug, Clone, PartialEq)]
pub struct Offer {
    /// The arm.
    pub arm: Arm,
    /// The dollars that its price suggests.
    pub typical_cost: f64,
}

/// What an arm was taken to be worth, for one choice.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Draw {
    /// The arm.
    pub arm: Arm,
    /// Its attempts in this lane that are still remembered.
    pub attempts: u32,
    /// Its chance to pass; `None` where no attempt like this one is on record.
    pub chance: Option<f64>,
    /// Its dollars.
    pub cost: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Record {
    arm: Arm,
    tried: [f64; RUNGS],
    passed: [f64; RUNGS],
    /// As if all had been first attempts.
    spent: f64,
}

impl Experience {
    /// Takes in a lesson, and forgets a little of what its lane knew.
    pub fn learn(&mut self, lesson: &Lesson) {
        let records = self.0.entry(lesson.lane.clone()).or_default();
        if records.iter().all(|record| record.arm != lesson.arm) {
            let arm = lesson.arm.clone();
            records.push(Record { arm, tried: [0.0; RUNGS], passed: [0.0; RUNGS], spent: 0.0 });
        }
        let rung = lesson.failures.min(RUNGS - 1);
        for Record { arm, tried, passed, spent } in records {
            tried
                .iter_mut()
                .chain(&mut *passed)
                .chain([&mut *spent])
                .for_each(|it| *it *= RETAINED);
            if *arm == lesson.arm {
                tried[rung] += 1.0;
                passed[rung] += f64::from(lesson.passed);
                *spent += lesson.cost / effort(rung);
            }
        }
    }

    /// A draw for each of `offers` after so many `failures` at a task, the best first.
    pub fn rank(
        &self,
        lane: &LaneName,
        failures: usize,
        offers: &[Offer],
        rng: &mut Rng,
    ) -> Vec<Draw> {
        let rung = failures.min(RUNGS - 1);
        let records = self.0.get(lane).map(Vec::as_slice).unwrap_or_default();
        let record = |offer: &Offer| records.iter().find(|record| record.arm == offer.arm);
        let sum = |of: fn(&Record) -> &[f64; RUNGS]| -> f64 {
            records.iter().map(|record| of(record)[rung]).sum()
        };
        let (all_tried, all_passed) = (sum(|it| &it.tried), sum(|it| &it.passed));
        let usual = (all_passed + 1.0) / (all_tried + 2.0);
        // How far this lane's costs are from what prices suggest. The least keeps the untried in play.
        let scales = offers.iter().filter_map(|offer| {
            let record = record(offer)?;
            Some(record.spent / record.attempts() / offer.typical_cost).filter(|it| it.is_normal())
        });
        let scale = scales.reduce(f64::min).unwrap_or(1.0);

        let draw = |offer: &Offer| {
            let (attempts, spent, tried, passed) = record(offer)
                .map(|it| (it.attempts(), it.spent, it.tried[rung], it.passed[rung]))
                .unwrap_or_default();
            let mut cost = (spent + PRICE_WEIGHT * scale * offer.typical_cost) * effort(rung)
                / (attempts + PRICE_WEIGHT);
            let chance = (all_tried > 0.0).then(|| {
                cost *= (normal(rng) * COST_DOUBT / (attempts + 1.0).sqrt()).exp();
                let [passes, fails] = [(usual, passed), (1.0 - usual, tried - passed)]
                    .map(|(share, own)| gamma(rng, BOLDNESS * (1.0 + LIKENESS * share + own)));
                passes / (passes + fails)
            });
            Draw { arm: offer.arm.clone(), attempts: attempts.round() as u32, chance, cost }
        };
        let mut draws: Vec<_> = offers.iter().map(draw).collect();
        draws.sort_by(|a, b| a.cost_per_pass().total_cmp(&b.cost_per_pass()));
        draws
    }
}

impl Draw {
    /// What the draws are ranked by.
    pub fn cost_per_pass(&self) -> f64 {
        (self.cost + TRIFLE) / self.chance.unwrap_or(1.0)
    }
}

impl Record {
    fn attempts(&self) -> f64 {
        self.tried.iter().sum()
    }
}

fn effort(rung: usize) -> f64 {
    if rung == 0 { 1.0 } else { LATER_COST }
}

/// By Box and Muller.
fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos()
}

/// By Marsaglia and Tsang, for a shape from 1. Of two such, one's share of the sum is a beta draw.
fn gamma(rng: &mut Rng, shape: f64) -> f64 {
    let d = shape.max(1.0) - 1.0 / 3.0;
    loop {
        let x = normal(rng);
        let v = (1.0 + x / (9.0 * d).sqrt()).powi(3);
        if v > 0.0 && rng.f64().ln() < x * x / 2.0 + d - d * v + d * v.ln() {
            return d * v;
        }
    }
}
