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

use crate::db::{Lock, Row, Tx, values};
use crate::{Append, Filter, Ledger};

/// In seconds. No older call counts against today, in any zone.
const TWO_DAYS: i64 = 2 * 86_400;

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
        pots(&self.tx, &self.run, call)
    }

    /// Fits a call under its caps. One that has to wait gets or keeps a place in the line, and any
    /// other leaves it. One that fits must be recorded in this same transaction.
    pub fn fit(&self, call: &Applicant<'_>, quote: &Quote) -> Result<(Fit, Option<Ticket>)> {
        let fit = Fit::of(quote, &self.pots(call)?);
        let Fit::Later { claim } = fit else {
            call.ticket.map(|ticket| self.leave_line(ticket)).transpose()?;
            return Ok((fit, None));
        };
        if let Some(Ticket(ticket)) = call.ticket {
            // A claim that has not changed writes nothing, so waiting costs the disk no sync.
            let keep = "INSERT INTO waiting VALUES (?1, ?2, ?3, ?4)
                        ON CONFLICT (ticket) DO UPDATE SET nanos = ?4 WHERE waiting.nanos != ?4";
            self.tx.send(keep, &values![ticket, &self.run, call.lane.as_str(), claim.nanos()])?;
            return Ok((fit, call.ticket));
        }
        let join = "INSERT INTO waiting (run, lane, nanos) VALUES (?1, ?2, ?3) RETURNING ticket";
        let row = values![&self.run, call.lane.as_str(), claim.nanos()];
        Ok((fit, self.tx.one(join, &row, |row| Ticket(row.int(0)))?))
    }

    /// Gives up a call's place.
    pub fn leave_line(&self, Ticket(ticket): Ticket) -> Result<()> {
        self.tx.send("DELETE FROM waiting WHERE ticket = ?1", &values![ticket])
    }
}

impl Ledger {
    /// What the caps of days count for `run`. It is kept beside the events, and must agree with them.
    pub fn charged(&self, run: &RunId) -> Result<Usd> {
        let sum = "SELECT CAST(coalesce(sum(nanos), 0) AS bigint) FROM charges WHERE run = ?1";
        let nanos = self.db.one(sum, &values![run], |row| row.count(0))?;
        Ok(Usd::from_nanos(nanos.unwrap_or_default()))
    }

    /// Builds the charges of all runs anew from their events. Those of forgotten runs stay for as
    /// long as they can count against a day.
    pub fn recount(&mut self) -> Result<()> {
        let tx = self.db.write(Lock::All)?;
        let stale = "DELETE FROM charges WHERE second < ?1 OR run IN (SELECT id FROM runs)";
        tx.send(stale, &values![Timestamp::now().as_second() - TWO_DAYS])?;
        let calls = |body: &str| {
            body.contains(r#""kind":"model_call""#) || body.contains(r#""kind":"receipt""#)
        };
        for run in self.runs("")? {
            self.read_stored(&run.id, &Filter::default(), |_, body| {
                // Damage is for `verify` to name.
                let body = str::from_utf8(body).ok().filter(|body| calls(body));
                let entry = body.and_then(|body| serde_json::from_str(body).ok());
                entry.map_or(Ok(()), |entry| note(&tx, &entry))
            })?;
        }
        tx.commit()
    }
}

/// Keeps the tables in step with an entry. A call counts on the day on which it went out.
pub(crate) fn note(tx: &Tx<'_>, entry: &Entry) -> Result<()> {
    let run = &entry.run_id;
    match &entry.event {
        Event::ModelCall { call, reserved_usd, .. } => tx.send(
            "INSERT INTO charges VALUES (?1, ?2, ?3, ?4, TRUE)
             ON CONFLICT (run, call) DO UPDATE SET second = ?3, nanos = ?4, open = TRUE",
            &values![run, call.0, entry.time.as_second(), reserved_usd.nanos()],
        ),
        Event::Receipt(receipt) => tx.send(
            "UPDATE charges SET nanos = ?1, open = FALSE WHERE run = ?2 AND call = ?3",
            &values![receipt.cost_usd.nanos(), run, receipt.call.0],
        ),
        // A lost worker cannot leave the line. The calls of the others take their places again.
        Event::Fleet(provost_core::fleet::Stage::Taken { from: Some(_), .. })
        | Event::RunResumed { .. }
        | Event::RunPaused { .. }
        | Event::RunEnded { .. } => tx.send("DELETE FROM waiting WHERE run = ?1", &values![run]),
        _ => Ok(()),
    }
}

fn pots(tx: &Tx<'_>, run: &RunId, call: &Applicant<'_>) -> Result<Vec<Pot>> {
    let Applicant { spend, lane, now, ticket, is_driven } = call;
    let mut seen = HashMap::from([(run.clone(), true)]);
    let mut lives = |run: &RunId| *seen.entry(run.clone()).or_insert_with(|| is_driven(run));
    // The run's own caps are safe under the lock on its chain. A day's is shared.
    if spend.limit(&Cap::Day(now.date())).is_some() {
        tx.lock("day")?;
    }
    let ahead = tx.all(
        "SELECT run, nanos, lane FROM waiting WHERE ticket < ?1",
        &values![ticket.map_or(i64::MAX, |ticket| ticket.0)],
        |row| share(&row, row.text(2)),
    )?;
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
                let today = "SELECT run, CAST(sum(nanos) AS bigint), open
                             FROM charges INDEXED BY charges_by_time
                             WHERE second >= ?1 GROUP BY run, open";
                let charges =
                    tx.all(today, &values![dawn.as_second()], |it| share(&it, it.flag(2)))?;
                for (run, amount, open) in charges {
                    *(if open && lives(&run) { &mut held } else { &mut spent }) += amount;
                }
                (spent, held)
            }
        };
        pots.push(Pot { cap, limit, spent, held });
    }
    Ok(pots)
}

/// The run and the amount that a row begins with, and `more`.
fn share<T>(row: &Row<'_>, more: T) -> (RunId, Usd, T) {
    (RunId::new(row.text(0)), Usd::from_nanos(row.count(1)), more)
}
