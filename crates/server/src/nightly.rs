//! Audits the served repositories once a day.
//!
//! What is due follows from the stored results. So an audit that fell while no server ran is made
//! up for, and a restart makes no second one.

use std::sync::Arc;
use std::time::Duration;

use jiff::civil::Time;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use provost_core::Result;
use provost_core::words::count;
use provost_formats::serve::AuditAt;

use crate::app::App;

/// A long sleep would not notice that the machine was suspended, or that its clock was set.
const NAP: Duration = Duration::from_secs(1);

impl App {
    /// Audits on time, until the server closes.
    pub(crate) fn audit_nightly(self: &Arc<Self>) {
        let AuditAt::Daily(at) = self.settings.audit_at else { return };
        let (app, began) = (Arc::clone(self), Timestamp::now());
        tokio::spawn(self.closing.clone().run_until_cancelled_owned(async move {
            let mut seen = None;
            loop {
                let due = last_due(at, Timestamp::now(), &TimeZone::system());
                if let Some(due) = due.filter(|_| due != seen)
                    && let Err(error) = app.audit_unless_done(due, began).await
                {
                    app.warn(format_args!("the nightly audit failed: {error}"));
                }
                seen = due;
                tokio::time::sleep(NAP).await;
            }
        }));
    }

    /// A repository that has never been audited waits from its first run, or since `began`.
    async fn audit_unless_done(self: &Arc<Self>, due: Timestamp, began: Timestamp) -> Result<()> {
        let (runs, mut is_owed) = (self.runs().await?, false);
        for (root, audits) in self.audits().await? {
            let first = runs.iter().rfind(|run| run.repository == root).map(|run| run.id.clone());
            is_owed |= match (audits.first(), first) {
                (Some(latest), _) => latest.began < due,
                // A record that cannot be read is just what an audit is for.
                (None, Some(run)) if began >= due => {
                    let first = self.ledger(move |ledger| ledger.entry(&run, 1)).await;
                    !first.is_ok_and(|entry| entry.time >= due)
                }
                (None, _) => began < due,
            };
        }
        if !is_owed {
            return Ok(());
        }
        self.audit().await?;
        let audits = self.audits().await?;
        let faults: usize = audits.iter().filter_map(|it| Some(it.1.first()?.faults)).sum();
        if faults > 0 {
            let found = count(faults, "problem");
            self.warn(format_args!("the nightly audit found {found}: {}/operations", self.url));
        }
        Ok(())
    }
}

/// The latest time up to `now` at which an audit was due.
fn last_due(at: Time, now: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
    let today = now.to_zoned_datetime(zone.clone()).date();
    let on = |days_ago: i64| {
        let day = today.checked_sub(SignedDuration::from_hours(24 * days_ago)).ok()?;
        Some(day.to_datetime(at).to_zoned_datetime(zone.clone()).ok()?.timestamp())
    };
    (0..3).filter_map(on).find(|due| *due <= now)
}

#[test]
#[allow(clippy::unwrap_used)]
fn one_is_due_each_day_though_the_clocks_change() {
    let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
    for (now, due) in [
        ("2026-01-10T01:29:59Z", "2026-01-09T01:30:00Z"),
        ("2026-01-10T01:30:00Z", "2026-01-10T01:30:00Z"),
        // That night has no 02:30, and this one has two.
        ("2026-03-29T12:00:00Z", "2026-03-29T01:30:00Z"),
        ("2026-10-25T01:45:00Z", "2026-10-25T00:30:00Z"),
    ] {
        assert_eq!(
            last_due("02:30".parse().unwrap(), now.parse().unwrap(), &zone),
            due.parse().ok()
        );
    }
}
