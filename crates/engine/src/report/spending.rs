//! Sums the receipts of one run or of many, in groups.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use provost_core::Result;
use provost_core::bill::Total;
use provost_core::event::Event;
use provost_core::id::RunId;
use provost_ledger::{Filter, Ledger, RunRow};
use serde::{Serialize, Serializer};

/// What calls are grouped by.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[expect(missing_docs, reason = "the names say it")]
#[serde(into = "&str")]
pub enum By {
    Day,
    Repository,
    Run,
    Task,
    Lane,
    Provider,
    Model,
}

/// The calls of some days, in groups. In JSON it is its rows.
pub struct Spending {
    by: Vec<By>,
    days: RangeInclusive<Date>,
    groups: BTreeMap<Vec<String>, Total>,
    /// All of the calls.
    pub total: Total,
    /// The runs of those days whose calls went past the gateway.
    pub unmetered: Vec<RunId>,
}

/// One group, as `--json` shows it.
#[derive(Serialize)]
pub struct Row<'a> {
    #[serde(flatten)]
    names: BTreeMap<By, &'a str>,
    #[serde(flatten)]
    total: &'a Total,
}

impl From<By> for &str {
    fn from(by: By) -> Self {
        match by {
            By::Day => "day",
            By::Repository => "repository",
            By::Run => "run_id",
            By::Task => "task_id",
            By::Lane => "lane",
            By::Provider => "provider",
            By::Model => "model",
        }
    }
}

impl By {
    /// Every one.
    pub const ALL: [Self; 7] = [
        Self::Day,
        Self::Repository,
        Self::Run,
        Self::Task,
        Self::Lane,
        Self::Provider,
        Self::Model,
    ];

    /// What people call it.
    pub fn word(self) -> &'static str {
        <&str>::from(self).trim_end_matches("_id")
    }
}

impl Serialize for Spending {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.rows().serialize(serializer)
    }
}

impl Spending {
    /// One that has counted no run yet.
    pub fn new(by: Vec<By>, days: RangeInclusive<Date>) -> Self {
        Self { by, days, groups: BTreeMap::new(), total: Total::default(), unmetered: Vec::new() }
    }

    /// Counts the calls of `run`, each on the day on which it went out.
    pub fn read(&mut self, ledger: &Ledger, run: &RunRow) -> Result<()> {
        let (zone, mut sent) = (TimeZone::system(), HashMap::new());
        ledger.read(&run.id, &Filter::default(), |entry| match &entry.event {
            Event::RunStarted { spec, .. } if spec.agent.own_login().is_some() => {
                let day = entry.time.to_zoned_datetime(zone.clone()).date();
                self.unmetered.extend(self.days.contains(&day).then(|| run.id.clone()));
            }
            Event::ModelCall { call, .. } => drop(sent.insert(*call, entry.time)),
            Event::Receipt(receipt) => {
                let time = sent.remove(&receipt.call).unwrap_or(entry.time);
                let day = time.to_zoned_datetime(zone.clone()).date();
                let name = |by: &By| match by {
                    By::Day => day.to_string(),
                    By::Repository => run.repository.display().to_string(),
                    By::Run => run.id.to_string(),
                    By::Task => entry.task_id.as_ref().map(ToString::to_string).unwrap_or_default(),
                    By::Lane => receipt.lane.to_string(),
                    By::Provider => receipt.provider.clone(),
                    By::Model => receipt.model.to_string(),
                };
                if self.days.contains(&day) {
                    self.groups.entry(self.by.iter().map(name).collect()).or_default().add(receipt);
                    self.total.add(receipt);
                }
            }
            _ => {}
        })
    }

    /// What it groups by.
    pub fn by(&self) -> &[By] {
        &self.by
    }

    /// Each group under its names, which are in the order of [`by`](Self::by).
    pub fn groups(&self) -> &BTreeMap<Vec<String>, Total> {
        &self.groups
    }

    /// The same as `--json` shows it.
    pub fn rows(&self) -> Vec<Row<'_>> {
        let rows = self.groups.iter().map(|(names, total)| {
            let names = self.by.iter().copied().zip(names.iter().map(String::as_str));
            Row { names: names.collect(), total }
        });
        rows.collect()
    }
}
