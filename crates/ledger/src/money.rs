//! What runs must know of each other's money: each day's charges, and the calls that wait.
//!
//! Both change in the transaction that appends the events, so no two calls get the same money.

use std::collections::HashMap;

use jiff::{Timestamp, ZonedDateTime};
use provost_core::Result;
use provost_core::budget::Quote;
use provost_core::cap::{Cap, Fit, Pot};
use provost_core::event::{Entry, Event};
use provost_core::id::{LaneName, RunId};
use provost_core::money::Usd;
use provost_core::state::Spend;
use rusqlite::{Connection, Row, TransactionBehavior, params};

use crate::{Append, Ledger, OrFault};

/// A waiting call's place in the line of all runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ticket(i64);

/// A call that wants money.
pub struct Applicant<'a> {
    /// The money of its run, as of the open transaction.
    pub spend: &'a Spend,
    /// Its task's lane.
    pub lane: &'a LaneName,
    /// The time, in the user's zone.
    pub now: ZonedDateTime,
    /// Its place, if it has been waiting.
    pub ticket: Option<Ticket>,
    /// Whether a process drives another run. If none does, its reservations will not come back.
    pub is_driven: &'a dyn Fn(&RunId) -> bool,
}

impl Append<'_> {
    /// The money under each cap that `call` falls under.
    pub fn pots(&self, call: &Applicant<'_>) -> Result<Vec<Pot>> {
        pots(&self.tx, &self.run, call).or_fault(self.path)
    }

    /// Fits a call under its caps. One that has to wait gets or keeps a place in the line, and any
    /// other leaves it. One that fits must be recorded in this same transaction.
    pub fn fit(&self, call: &Applicant<'_>, quote: &Quote) -> Result<(Fit, Option<Ticket>)> {
        let fit = Fit::of(quote, &self.pots(call)?);
        let Fit::Later { claim } = fit else {
            call.ticket.map(|ticket| self.leave_line(ticket)).transpose()?;
            return Ok((fit, None));
        };
        let (ticket, claim) = (call.ticket.map(|ticket| ticket.0), claim.nanos().cast_signed());
        // A claim that has not changed writes nothing, so waiting costs the disk no sync.
        let wait = "INSERT INTO waiting VALUES (?1, ?2, ?3, ?4)
                    ON CONFLICT DO UPDATE SET nanos = ?4 WHERE nanos != ?4";
        let row = params![ticket, self.run.as_str(), call.lane.as_str(), claim];
        self.tx.execute(wait, row).or_fault(self.path)?;
        Ok((fit, Some(Ticket(ticket.unwrap_or_else(|| self.tx.last_insert_rowid())))))
    }

    /// Gives up a call's place.
    pub fn leave_line(&self, Ticket(ticket): Ticket) -> Result<()> {
        self.tx
            .execute("DELETE FROM waiting WHERE ticket = ?", [ticket])
            .map(drop)
            .or_fault(self.path)
    }
}

impl Ledger {
    /// What the caps of days count for `run`. It is kept beside the events, and must agree with them.
    pub fn charged(&self, run: &RunId) -> Result<Usd> {
        let sum = "SELECT coalesce(sum(nanos), 0) FROM charges WHERE run = ?";
        let nanos = self.db.query_row(sum, [run.as_str()], |row| row.get::<_, i64>(0));
        Ok(Usd::from_nanos(nanos.or_fault(&self.path)?.cast_unsigned()))
    }

    /// Builds the charges of all runs anew from their events. Those of forgotten runs stay for as
    /// long as they can count against a day.
    pub fn recount(&mut self) -> Result<()> {
        recount(&mut self.db).or_fault(&self.path)
    }
}

fn recount(db: &mut Connection) -> rusqlite::Result<()> {
    let tx = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let stale = "DELETE FROM charges WHERE second < unixepoch('now', '-2 days')
                 OR run IN (SELECT id FROM runs)";
    tx.execute(stale, [])?;
    let calls = r#"SELECT body FROM events INDEXED BY decisive_events WHERE NOT trace
                   AND (instr(body, '"kind":"model_call"') OR instr(body, '"kind":"receipt"'))
                   ORDER BY run, seq"#;
    for body in tx.prepare(calls)?.query_map([], |row| row.get::<_, String>(0))? {
        // Damage is for `verify` to name.
        if let Ok(entry) = serde_json::from_str(&body?) {
            note(&tx, &entry)?;
        }
    }
    tx.commit()
}

/// Keeps the tables in step with an entry. A call counts on the day on which it went out.
pub(crate) fn note(db: &Connection, entry: &Entry) -> rusqlite::Result<()> {
    let (run, nanos) = (entry.run_id.as_str(), |usd: &Usd| usd.nanos().cast_signed());
    match &entry.event {
        Event::ModelCall { call, reserved_usd, .. } => {
            db.prepare_cached("INSERT OR REPLACE INTO charges VALUES (?, ?, ?, ?, TRUE)")?.execute(
                params![run, call.0.cast_signed(), entry.time.as_second(), nanos(reserved_usd)],
            )
        }
        Event::Receipt(receipt) => db
            .prepare_cached(
                "UPDATE charges SET nanos = ?, open = FALSE WHERE run = ? AND call = ?",
            )?
            .execute(params![nanos(&receipt.cost_usd), run, receipt.call.0.cast_signed()]),
        Event::RunResumed { .. } | Event::RunPaused { .. } | Event::RunEnded { .. } => {
            db.execute("DELETE FROM waiting WHERE run = ?", [run])
        }
        _ => return Ok(()),
    }
    .map(drop)
}

fn pots(db: &Connection, run: &RunId, call: &Applicant<'_>) -> rusqlite::Result<Vec<Pot>> {
    let Applicant { spend, lane, now, ticket, is_driven } = call;
    let mut seen = HashMap::from([(run.clone(), true)]);
    let mut lives = |run: &RunId| *seen.entry(run.clone()).or_insert_with(|| is_driven(run));
    let ahead: Vec<(RunId, Usd, String)> = db
        .prepare_cached("SELECT run, nanos, lane FROM waiting WHERE ticket < ?")?
        .query_map([ticket.map_or(i64::MAX, |ticket| ticket.0)], share)?
        .collect::<Result<_, _>>()?;
    let own = || ahead.iter().filter(|(other, ..)| other == run);

    let mut pots = Vec::new();
    for cap in [Cap::Run, Cap::Lane((*lane).clone()), Cap::Day(now.date())] {
        let Some(limit) = spend.limit(&cap) else { continue };
        let (spent, held) = match &cap {
            Cap::Run => (spend.settled, spend.reserved() + own().map(|it| it.1).sum()),
            Cap::Lane(lane) => {
                let (spent, reserved) = spend.of_lane(lane);
                let claims = own().filter(|it| it.2 == lane.as_str());
                (spent, reserved + claims.map(|it| it.1).sum())
            }
            Cap::Day(_) => {
                let claims = ahead.iter().filter(|it| lives(&it.0));
                let (mut spent, mut held) = (Usd::ZERO, claims.map(|it| it.1).sum());
                let dawn = now.start_of_day().map_or(Timestamp::MIN, |dawn| dawn.timestamp());
                let today = "SELECT run, sum(nanos), open FROM charges INDEXED BY charges_by_time
                             WHERE second >= ? GROUP BY run, open";
                for charge in
                    db.prepare_cached(today)?.query_map([dawn.as_second()], share::<bool>)?
                {
                    let (run, amount, open) = charge?;
                    *(if open && lives(&run) { &mut held } else { &mut spent }) += amount;
                }
                (spent, held)
            }
        };
        pots.push(Pot { cap, limit, spent, held });
    }
    Ok(pots)
}

/// Reads a run, an amount and one more column.
fn share<T: rusqlite::types::FromSql>(row: &Row<'_>) -> rusqlite::Result<(RunId, Usd, T)> {
    let amount = Usd::from_nanos(row.get::<_, i64>(1)?.cast_unsigned());
    Ok((RunId::new(row.get::<_, String>(0)?), amount, row.get(2)?))
}
