//! Writers take turns, by a lock on the index's folder. The kernel takes it back from one that dies.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{io, thread};

use super::{Index, Observer, Progress};

/// How often a writer says that it is still waiting.
const PULSE: Duration = Duration::from_millis(100);

impl Index {
    /// Waits for the right to write, which lasts until the file is dropped.
    pub(super) fn take_turn(&self, progress: Observer<'_>) -> io::Result<File> {
        loop {
            self.make_folder()?;
            let folder = File::open(&self.folder)?;
            if folder.try_lock().is_err() {
                wait_for(&folder, progress)?;
            }
            // Whoever had the lock before may have removed the index.
            let locked = folder.metadata()?.ino();
            if fs::metadata(&self.folder).is_ok_and(|now| now.ino() == locked) {
                return Ok(folder);
            }
        }
    }
}

fn wait_for(folder: &File, progress: Observer<'_>) -> io::Result<()> {
    thread::scope(|scope| {
        let (_waiting, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            while ended.recv_timeout(PULSE) == Err(RecvTimeoutError::Timeout) {
                progress(Progress::WAITING);
            }
        });
        folder.lock()
    })
}
