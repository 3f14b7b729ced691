//! The limit on one MCP message in a pipe, where the protocol's library has none.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll, ready};

use provost_core::{Error, Result};
use tokio::io::{AsyncRead, ReadBuf};

const LONGEST_MESSAGE: usize = 16 << 20;

/// A pipe that fails once a line of it is too long.
pub(crate) struct Bounded<R> {
    pipe: R,
    line: Line,
}

/// How much of a pipe's last line has come. The library tells nobody why it stopped reading.
#[derive(Clone, Default)]
pub(crate) struct Line(Arc<AtomicUsize>);

impl<R> Bounded<R> {
    pub(crate) fn new(pipe: R) -> Self {
        Self { pipe, line: Line::default() }
    }

    pub(crate) fn line(&self) -> Line {
        self.line.clone()
    }
}

impl Line {
    /// Fails if the line is too long.
    pub(crate) fn check(&self) -> Result<()> {
        if self.0.load(Ordering::Relaxed) > LONGEST_MESSAGE {
            return Err(Error::input("an MCP message is larger than 16 MiB")
                .hint("send one message a line, and large texts as files"));
        }
        Ok(())
    }
}

impl<R: AsyncRead + Unpin> AsyncRead for Bounded<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.line.check().map_err(io::Error::other)?;
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.pipe).poll_read(context, buffer))?;
        let (new, Line(length)) = (&buffer.filled()[before..], &self.line);
        match new.iter().rev().position(|byte| *byte == b'\n') {
            Some(since_break) => length.store(since_break, Ordering::Relaxed),
            None => _ = length.fetch_add(new.len(), Ordering::Relaxed),
        }
        Poll::Ready(Ok(()))
    }
}
