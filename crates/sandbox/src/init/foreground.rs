//! Job control for a command that has a terminal.
//!
//! The kernel drops Ctrl-Z for a process group that has no parent in its session. So the init leads
//! the session, as a shell would, and the command is its foreground job.

use std::io;
use std::os::fd::OwnedFd;

use rustix::process::{getpid, ioctl_tiocsctty, setpgid};
use rustix::stdio::stdin;
use rustix::termios::tcsetpgrp;

/// For the init, which leads a session that has no terminal yet.
pub(super) fn control(terminal: &OwnedFd) -> io::Result<()> {
    Ok(ioctl_tiocsctty(terminal)?)
}

/// For the command, whose input is that terminal.
pub(super) fn take_terminal() -> io::Result<()> {
    let on_background_write = |action| {
        // SAFETY: neither ignoring a signal nor its default action runs code of this process.
        unsafe { libc::signal(libc::SIGTTOU, action) };
    };
    setpgid(None, None)?;
    on_background_write(libc::SIG_IGN);
    let taken = tcsetpgrp(stdin(), getpid());
    on_background_write(libc::SIG_DFL);
    Ok(taken?)
}
