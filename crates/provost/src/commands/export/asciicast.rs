//! A run as an asciicast v2 recording: what its terminal showed or, for a run that had none, its
//! commands with their output.

use std::io::{self, Write};

use jiff::Timestamp;
use provost_core::event::Event;
use provost_core::id::RunId;
use provost_core::timeline::{Moment, What};
use provost_core::{Doing, Result};
use provost_engine::narrate::{Cue, Playback};
use provost_ledger::Ledger;
use serde_json::json;

struct Cast<'a, W> {
    ledger: &'a Ledger,
    run: &'a RunId,
    out: W,
    playback: Playback,
    began: Timestamp,
    latest: Timestamp,
    /// The size for the header, until that is written.
    header: Option<(u16, u16)>,
}

pub(super) fn write(ledger: &Ledger, run: &RunId, out: &mut impl Write) -> Result<()> {
    let mut cast = Cast {
        ledger,
        run,
        out,
        playback: Playback::default(),
        began: Timestamp::UNIX_EPOCH,
        latest: Timestamp::UNIX_EPOCH,
        header: Some(Playback::USUAL_SIZE),
    };
    let mut written = Ok(());
    provost_engine::moments(ledger, run, |moment| {
        if written.is_ok() {
            written = cast.moment(&moment);
        }
    })?;
    written?;
    let rest = cast.playback.finish();
    cast.cue(rest)
}

impl<W: Write> Cast<'_, W> {
    fn moment(&mut self, moment: &Moment) -> Result<()> {
        // Commands overlap, but a recording's time never runs backwards.
        self.latest = self.latest.max(moment.at.time);
        if let What::Event(event) = &moment.what
            && let Event::RunStarted { spec, .. } = &**event
        {
            (self.began, self.playback) = (moment.at.time, Playback::new(spec.agent.is_watched()));
        }
        self.playback.cue(self.ledger, moment)?.map_or(Ok(()), |cue| self.cue(cue))
    }

    fn cue(&mut self, cue: Cue) -> Result<()> {
        match (cue, &mut self.header) {
            (Cue::Print(text), _) => self.event("o", &text),
            (Cue::Resize(columns, rows), None) => self.event("r", &format!("{columns}x{rows}")),
            (Cue::Resize(columns, rows), Some(size)) => {
                *size = (columns, rows);
                Ok(())
            }
        }
        .doing("write the recording")
    }

    fn event(&mut self, code: &str, data: &str) -> io::Result<()> {
        if let Some((width, height)) = self.header.take() {
            let header = json!({
                "version": 2,
                "width": width,
                "height": height,
                "timestamp": self.began.as_second(),
                "idle_time_limit": 2,
                "title": format!("Provost run {}", self.run),
            });
            writeln!(self.out, "{header}")?;
        }
        if data.is_empty() {
            return Ok(());
        }
        let seconds = self.latest.duration_since(self.began).as_secs_f64();
        writeln!(self.out, "[{seconds:.6}, \"{code}\", {}]", json!(data))
    }
}
