//! What a run cost PostgreSQL and Temporal, by their own counts.

use std::time::Duration;

use provost_core::{Doing, Result};
use provost_testkit::{Postgres, Temporal};
use serde_json::Value;

pub(super) const SETTINGS: &str = "shared_preload_libraries = 'pg_stat_statements'";

/// Transactions that wrote, bytes of the log, and bytes of the tables with their indexes.
const TOTALS: &str = "SELECT pg_snapshot_xmax(pg_current_snapshot()),
    pg_current_wal_lsn() - '0/0', sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables";

/// Waiting for a lock is no work of the server's.
const STATEMENTS: &str = "SELECT sum(calls),
    sum(total_exec_time) FILTER (WHERE query NOT LIKE '%pg_advisory%') FROM pg_stat_statements";

const EVENTS: &str = "SELECT count(*), sum(length(body)) FILTER (WHERE NOT trace) FROM events";

const CONNECTIONS: &str =
    "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'provost'";

/// From the decision on a delivery to its end. No other delivery of the run begins in between.
const DELIVERY: &str = r#"WITH e AS (SELECT task, body::jsonb AS body FROM events WHERE NOT trace)
    SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY 1000 * extract(epoch FROM
        (done.body->>'time')::timestamptz - (due.body->>'time')::timestamptz))
    FROM e due JOIN e done USING (task)
    WHERE due.body @> '{"effect": {"step": ["deliver"]}}' AND done.body->>'kind' = 'delivered'"#;

pub(super) struct Meter {
    url: String,
    before: [f64; 3],
}

/// The totals of one run.
pub(super) struct Reading {
    pub(super) seconds: f64,
    pub(super) statements: f64,
    pub(super) statement_millis: f64,
    pub(super) writes: f64,
    pub(super) wal_bytes: f64,
    pub(super) stored_bytes: f64,
    pub(super) events: f64,
    /// Of the events that every worker of the run reads.
    pub(super) decisive_bytes: f64,
    pub(super) temporal_events: f64,
    /// Those that the workers hold as the run ends.
    pub(super) connections: f64,
    pub(super) delivery_millis: f64,
}

impl Meter {
    pub(super) fn start(database: &Postgres) -> Result<Self> {
        let url = database.url();
        Postgres::sql(
            &url,
            "CREATE EXTENSION pg_stat_statements; SELECT pg_stat_statements_reset()",
        );
        Ok(Self { before: numbers(&url, TOTALS)?, url })
    }

    pub(super) fn read(self, wall: Duration, temporal: &Temporal) -> Result<Reading> {
        let Self { url, before } = self;
        let [connections] = numbers(&url, CONNECTIONS)?;
        let [statements, statement_millis] = numbers(&url, STATEMENTS)?;
        let after: [f64; 3] = numbers(&url, TOTALS)?;
        let [writes, wal_bytes, stored_bytes] = std::array::from_fn(|at| after[at] - before[at]);
        let [events, decisive_bytes] = numbers(&url, EVENTS)?;
        let [delivery_millis] = numbers(&url, DELIVERY)?;
        Ok(Reading {
            seconds: wall.as_secs_f64(),
            statements,
            statement_millis,
            writes,
            wal_bytes,
            stored_bytes,
            events,
            decisive_bytes,
            temporal_events: history_events(temporal)?,
            connections,
            delivery_millis,
        })
    }
}

/// The one row that `sql` selects.
fn numbers<const N: usize>(url: &str, sql: &str) -> Result<[f64; N]> {
    let (row, mut numbers) = (Postgres::sql(url, sql), [0.0; N]);
    for (number, cell) in numbers.iter_mut().zip(row.split('|')) {
        *number = cell.parse().doing(format_args!("read `{row}` from {sql}"))?;
    }
    Ok(numbers)
}

/// Temporal lists the length of a history once its workflow has ended, as all are about to.
fn history_events(temporal: &Temporal) -> Result<f64> {
    const WHAT: &str = "count the events of Temporal's workflows";
    let length = |workflow: &Value| workflow["historyLength"].as_str()?.parse::<f64>().ok();
    let mut counts = (0..30).map(|_| {
        std::thread::sleep(Duration::from_secs(1));
        let listed = temporal.ask(&["workflow", "list", "--output=json"]);
        serde_json::from_str::<Vec<Value>>(&listed).ok()?.iter().map(length).sum::<Option<f64>>()
    });
    counts.find_map(|count| count).ok_or("one has not ended").doing(WHAT)
}
