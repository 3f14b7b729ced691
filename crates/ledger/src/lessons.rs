//! How the router's arms have fared. It outlives a forgotten run, and holds none of its words.

use provost_core::id::{LaneName, RunId};
use provost_core::routing::Lesson;
use provost_core::{Doing, Result};

use crate::Ledger;
use crate::db::{Lock, values};

/// How many of a lane's latest lessons are read. The router has all but forgotten the rest.
const REMEMBERED: u32 = 2500;

impl Ledger {
    /// Keeps those of a run's lessons that it lacks. They are all of the run's, oldest first.
    pub fn keep_lessons(&mut self, run: &RunId, lessons: &[Lesson]) -> Result<()> {
        let tx = self.db.write(Lock::On(run.as_str()))?;
        for (place, lesson) in (0_u32..).zip(lessons) {
            let body = serde_json::to_string(lesson).doing("encode a lesson")?;
            let insert = "INSERT INTO lessons (run, place, lane, body) VALUES (?1, ?2, ?3, ?4)
                          ON CONFLICT DO NOTHING";
            tx.send(insert, &values![run, place, lesson.lane.as_str(), &body])?;
        }
        tx.commit()
    }

    /// The latest lessons of a lane, oldest first. Any that are damaged are left out.
    pub fn lessons(&self, lane: &LaneName) -> Result<Vec<Lesson>> {
        let query = "SELECT body FROM lessons WHERE lane = ?1 ORDER BY number DESC LIMIT ?2";
        let lessons = self.db.all(query, &values![lane.as_str(), REMEMBERED], |row| row.json(0))?;
        Ok(lessons.into_iter().flatten().rev().collect())
    }
}
