//! What finished tasks took, for the estimator. It outlives a forgotten run.

use std::collections::BTreeMap;

use provost_core::estimate::{Sample, System};
use provost_core::id::{RunId, TaskId};
use provost_core::{Doing, Result};
use serde::{Deserialize, Serialize};

use crate::Ledger;
use crate::db::{Lock, Tx, values};

/// Among how many of a run's last events its end is looked for. Only a review can follow that.
const AFTERWORD: u32 = 8;

const SAMPLES: Lock<'_> = Lock::On("samples");

/// All that is read of the event that ends a run.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum End {
    RunEnded { status: String },
}

/// What the history holds of one system.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Holding {
    /// The system.
    pub system: System,
    /// The tasks from completed runs.
    pub from_runs: u32,
    /// The tasks from imports.
    pub imported: u32,
}

/// What an import did with its rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Merged {
    /// Those that were new.
    pub added: usize,
    /// Those that replaced another cost.
    pub changed: usize,
    /// Those that were there already.
    pub unchanged: usize,
}

impl Ledger {
    /// The runs that have ended since it last [learned](Self::learn), newest first, each with
    /// whether it was completed.
    pub fn unlearned(&self) -> Result<Vec<(RunId, bool)>> {
        let query = r#"
            SELECT id, (
                SELECT body FROM (
                    SELECT body FROM events INDEXED BY decisive_events
                    WHERE run = runs.number AND NOT trace ORDER BY seq DESC LIMIT ?1
                ) AS latest WHERE body LIKE '%"kind":"run_ended"%' LIMIT 1
            )
            FROM runs WHERE NOT EXISTS (SELECT 1 FROM learned WHERE run = runs.id)
            ORDER BY number DESC"#;
        let runs = self.db.all(query, &values![AFTERWORD], |row| {
            let End::RunEnded { status } = row.json(1)?;
            Some((RunId::new(row.text(0)), status == "completed"))
        })?;
        Ok(runs.into_iter().flatten().collect())
    }

    /// Keeps the samples of some ended runs, oldest first. A run with none is noted all the same.
    pub fn learn(&mut self, runs: &[(RunId, BTreeMap<TaskId, Sample>)]) -> Result<()> {
        if runs.is_empty() {
            return Ok(());
        }
        let tx = self.db.write(SAMPLES)?;
        for (run, samples) in runs {
            tx.send("INSERT INTO learned VALUES (?1) ON CONFLICT DO NOTHING", &values![run])?;
            // By number, so that none of a run's words outlive it.
            for (number, sample) in samples.values().enumerate() {
                put(&tx, run.as_str(), &number.to_string(), sample, &encode(sample)?)?;
            }
        }
        tx.commit()
    }

    /// Adds all of these samples or none. Each replaces the one of its system with the same key.
    pub fn import(&mut self, rows: impl Iterator<Item = (String, Sample)>) -> Result<Merged> {
        let tx = self.db.write(SAMPLES)?;
        let mut merged = Merged::default();
        for (key, sample) in rows {
            let body = encode(&sample)?;
            match put(&tx, "", &key, &sample, &body)? {
                None => merged.added += 1,
                Some(old) if old.eq_ignore_ascii_case(&body) => merged.unchanged += 1,
                Some(_) => merged.changed += 1,
            }
        }
        tx.commit().map(|()| merged)
    }

    /// The systems that it has samples of, by name.
    pub fn holdings(&self) -> Result<Vec<Holding>> {
        let query = "
            SELECT min(system), count(*) FILTER (WHERE run != ''), count(*) FILTER (WHERE run = '')
            FROM samples GROUP BY nocase(system) ORDER BY nocase(system)";
        self.db.all(query, &[], |row| Holding {
            system: System::new(row.text(0)),
            from_runs: row.count(1) as u32,
            imported: row.count(2) as u32,
        })
    }

    /// The latest samples of these systems, up to `most` in all. Any that are damaged are left out.
    pub fn samples(&self, systems: &[&System], most: u32) -> Result<Vec<Sample>> {
        let names = (2..systems.len() + 2).map(|slot| format!(", nocase(?{slot})"));
        let query = format!(
            "SELECT body FROM samples WHERE number IN (
                SELECT number FROM samples WHERE nocase(system) IN (NULL{}) ORDER BY number DESC LIMIT ?1
            ) ORDER BY number",
            names.collect::<String>()
        );
        let mut wanted = values![most].to_vec();
        wanted.extend(systems.iter().flat_map(|system| values![system.as_str()]));
        Ok(self.db.all(&query, &wanted, |row| row.json(0))?.into_iter().flatten().collect())
    }

    /// Removes the samples of a system for good, and says how many there were.
    pub fn forget_system(&self, system: &System) -> Result<usize> {
        let delete = "DELETE FROM samples WHERE nocase(system) = nocase(?1)";
        self.db.execute(delete, &values![system.as_str()])
    }
}

fn encode(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).doing("encode the history")
}

/// Stores a sample, and returns the one that it replaces.
fn put(tx: &Tx<'_>, run: &str, key: &str, sample: &Sample, body: &str) -> Result<Option<String>> {
    let system = sample.system.as_str();
    let find = "SELECT number, body FROM samples
                WHERE nocase(system) = nocase(?1) AND run = ?2 AND key = ?3";
    let Some((number, old)) =
        tx.one(find, &values![system, run, key], |it| (it.int(0), it.text(1)))?
    else {
        let insert = "INSERT INTO samples (system, run, key, body) VALUES (?1, ?2, ?3, ?4)";
        return tx.send(insert, &values![system, run, key, body]).map(|()| None);
    };
    if old != body {
        tx.send("UPDATE samples SET body = ?1 WHERE number = ?2", &values![body, number])?;
    }
    Ok(Some(old))
}
