//! What Lux keeps in a job's files, read from the ledger.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use provost_core::activity::Activity;
use provost_core::event::Event;
use provost_core::spec::Agent;
use provost_core::{Doing, Result};
use provost_engine::narrate::lux;
use provost_ledger::{Filter, Ledger};
use tokio::sync::mpsc;

use super::JobName;
use crate::app::{App, Shared};
use crate::extract::Path;
use crate::problem::Reply;
use crate::watching::Look;

const TEXT: [(header::HeaderName, &str); 1] = [(header::CONTENT_TYPE, "text/plain; charset=utf-8")];

/// Show what a job's agent printed in its last finished attempt, or the built-in agent's summary
#[utoipa::path(get, path = "/jobs/{job_id}/output", tag = "lux", params(JobName),
    responses((status = OK, description = "The text", body = String, content_type = "text/plain")))]
pub(super) async fn job_output(
    State(app): State<Shared>,
    Path(name): Path<JobName>,
) -> Reply<Response> {
    let look = app.job(&name).await?;
    let read = move |ledger: &mut Ledger| {
        let is_builtin = matches!(look.state().spec.agent, Agent::Builtin { .. });
        let (mut printed, mut last) = (None, (None, String::new()));
        ledger.read(&look.state().id, &Filter::default(), |entry| match entry.event {
            Event::AttemptStarted { .. } => printed = None,
            Event::Activity(Activity::Output { text, .. }) if !is_builtin => printed = Some(text),
            Event::AttemptEnded { summary, .. } => last = (printed.take(), summary),
            _ => {}
        })?;
        last.0.map_or(Ok(last.1.into_bytes()), |digest| ledger.blob(&digest))
    };
    Ok((TEXT, app.ledger(read).await?).into_response())
}

/// Show a job's timeline so far, as `provost export --format lux` writes it
#[utoipa::path(get, path = "/jobs/{job_id}/timeline", tag = "lux", params(JobName),
    responses((status = OK, description = "JSON Lines", body = String, content_type = "text/plain")))]
pub(super) async fn job_timeline(
    State(app): State<Shared>,
    Path(name): Path<JobName>,
) -> Reply<Response> {
    let run = app.job(&name).await?.state().id.clone();
    // It has a connection of its own, since the client sets the pace.
    let ledger = app.blocking(|app| app.engine.ledger()).await?;
    let (sender, mut pieces) = mpsc::channel(4);
    tokio::task::spawn_blocking(move || {
        let mut out = BufWriter::with_capacity(64 << 10, Pipe(sender.clone()));
        let written = lux::write(&ledger, &run, &mut out);
        if let Err(error) = written.and_then(|()| out.flush().doing("write the timeline")) {
            // This breaks the reply off, so that a part is not taken for the whole.
            let _ = sender.blocking_send(Err(io::Error::other(error.message)));
        }
    });
    let pieces = futures::stream::poll_fn(move |context| pieces.poll_recv(context));
    Ok((TEXT, Body::from_stream(pieces)).into_response())
}

/// Hands what is written to the body of a reply.
struct Pipe(mpsc::Sender<io::Result<Vec<u8>>>);

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.blocking_send(Ok(bytes.to_vec())).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl App {
    /// When a run last ended or paused. Only a few events can follow that.
    pub(super) async fn came_to_rest(self: &Arc<Self>, look: &Look) -> Result<Option<Timestamp>> {
        const AFTERWORD: u64 = 200;
        let (run, after) = (look.state().id.clone(), look.last_seq().saturating_sub(AFTERWORD));
        self.ledger(move |ledger| {
            let mut time = None;
            ledger.read(&run, &Filter { after, ..Filter::default() }, |entry| {
                if matches!(entry.event, Event::RunEnded { .. } | Event::RunPaused { .. }) {
                    time = Some(entry.time);
                }
            })?;
            Ok(time)
        })
        .await
    }
}
