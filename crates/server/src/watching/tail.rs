//! A run's events as server-sent events, read and worded once for all who follow it.

use std::collections::VecDeque;
use std::sync::Arc;

use axum::body::Bytes;
use provost_core::Result;
use provost_core::id::RunId;
use provost_ledger::{Filter, Ledger};
use tokio::sync::Mutex;

use super::Watch;
use crate::app::App;

/// A piece ends after this many events, or with the event that takes it past this many bytes. So a
/// client that is far behind, or reads slowly, costs no more memory than any other.
const MOST: (u32, usize) = (1000, 256 << 10);

/// How many pieces are kept for those who have yet to ask for them.
const KEPT: usize = 8;

/// The latest pieces of one run.
#[derive(Default)]
pub(super) struct Tail(Mutex<VecDeque<(Span, Piece)>>);

/// The events that a piece was asked to hold.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Span {
    after: u64,
    up_to: u64,
    trace: bool,
}

/// Some events, ready to send.
#[derive(Clone)]
pub(crate) struct Piece {
    pub(crate) text: Bytes,
    /// The next piece begins after this number.
    pub(crate) reached: u64,
}

impl Watch {
    /// The next events `after` a number, as far as its latest look reaches.
    pub(crate) async fn events(&self, app: &Arc<App>, after: u64, trace: bool) -> Result<Piece> {
        let span = Span { after, up_to: self.seen.last_seq, trace };
        let mut kept = self.tail.0.lock().await;
        if let Some((_, piece)) = kept.iter().find(|(of, _)| *of == span) {
            return Ok(piece.clone());
        }
        let run = self.seen.state().id.clone();
        let piece = app.ledger(move |ledger| Piece::read(ledger, &run, span)).await?;
        kept.truncate(KEPT - 1);
        kept.push_front((span, piece.clone()));
        Ok(piece)
    }
}

impl Piece {
    fn read(ledger: &Ledger, run: &RunId, span: Span) -> Result<Self> {
        let (most_events, most_bytes) = MOST;
        let (mut text, mut count, mut last) = (Vec::new(), 0, span.after);
        let filter = Filter { after: span.after, trace: span.trace, task: None };
        ledger.read_some(run, &filter, most_events, |seq, event| {
            if seq <= span.up_to && text.len() < most_bytes {
                // Canonical JSON has no line break, so nothing in an event can end its frame.
                text.extend([format!("id: {seq}\ndata: ").as_bytes(), event, b"\n\n"].concat());
                (count, last) = (count + 1, seq);
            }
            Ok(())
        })?;
        let is_full = count == most_events || text.len() >= most_bytes;
        Ok(Self { text: text.into(), reached: if is_full { last } else { span.up_to } })
    }
}
