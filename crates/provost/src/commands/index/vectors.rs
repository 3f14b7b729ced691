//! The second half of `provost index build`: the model's download, and the vectors.

use std::sync::atomic::AtomicBool;

use provost_core::Result;
use provost_engine::{CodeIndex, ModelDownload};
use provost_index::vectors::Filled;
use provost_index::view::View;

use super::progress::counting;
use crate::cli::{Context, block_on};
use crate::show::{self, count};
use crate::terminal;

const MEGABYTE: usize = 1_000_000;

/// From this many chunks on, the wait is worth a word.
const LONG: u64 = 500;

/// Gives `None`, after a warning, if the model cannot be had.
pub(super) fn fill(context: &Context, code: &CodeIndex, view: &View) -> Result<Option<Filled>> {
    if let Some(download) = context.engine.model_download()?
        && let Err(mut error) = fetch(&download)
    {
        error.message = format!("search stays lexical: {}", error.message);
        terminal::err(show::warning(&error));
        return Ok(None);
    }
    let Some(vectors) = context.engine.vectors(&code.index)? else { return Ok(None) };
    // A fill that is stopped from the start only counts.
    let before = vectors.fill(view, &AtomicBool::new(true), &|_| ())?;
    if before.total - before.done >= LONG {
        terminal::err(show::note(format_args!(
            "embedding {}; the index already answers, and after Ctrl-C the next build goes on",
            count(before.total - before.done, "chunk")
        )));
    }
    let never = AtomicBool::new(false);
    counting("embedding", "chunks", |show| {
        // A file is done only as a whole, and a long one takes a while.
        let progress = |it: Filled| show(it.done.max(before.done + it.computed), it.total);
        vectors.fill(view, &never, &progress).map(Some)
    })
}

fn fetch(download: &ModelDownload) -> Result<()> {
    download.check_allowed()?;
    let total = (download.bytes() / MEGABYTE).max(1) as u64;
    terminal::err(show::note(format_args!(
        "downloading {} ({total} MB) from {} into {}; --no-vectors skips this",
        download.name(),
        download.host(),
        download.folder().display(),
    )));
    counting("downloading", "MB", |show| {
        block_on(download.run(|bytes| show((bytes / MEGABYTE) as u64, total)))
    })
}
