//! Reads a user's file from the disk, whatever is really at its path.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use provost_core::{Error, Result};
use provost_formats::Source;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags, fcntl_setfl, open};

/// How long a named pipe may be without a writer.
const PATIENCE: Timespec = Timespec { tv_sec: 1, tv_nsec: 0 };

/// Reads a file that the user named, relative to `dir`.
pub(crate) fn read_source(dir: &Path, path: &Path) -> Result<Source> {
    let bytes = start_of(&dir.join(path)).map_err(|cause| {
        Error::input(format!("cannot read the file: {cause}")).at(path, None).hint("check the path")
    })?;
    Source::new(path, &bytes)
}

/// The first bytes of a file: one more than a source may have. A pipe will do, as from `<(…)`.
pub(super) fn start_of(path: &Path) -> io::Result<Vec<u8>> {
    // A plain `open` would wait for ever on a pipe that nothing writes to.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(open(path, flags, Mode::empty())?);
    let is_silent = file.metadata()?.file_type().is_fifo()
        && poll(&mut [PollFd::new(&file, PollFlags::IN)], Some(&PATIENCE))? == 0;
    fcntl_setfl(&file, OFlags::empty())?;
    let mut bytes = Vec::new();
    if file.take(Source::MOST_BYTES as u64 + 1).read_to_end(&mut bytes)? == 0 && is_silent {
        return Err(io::Error::other("it is a pipe, and nothing writes to it"));
    }
    Ok(bytes)
}
