//! Starts the first process of a command: traced, filtered and without capabilities.

use std::fs::File;
use std::io::{self, IsTerminal, PipeReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::Command;

use provost_core::activity::Recording;
use provost_core::limits::Limits;
use rustix::process::{
    DumpableBehavior, Resource, Rlimit, getrlimit, set_dumpable_behavior, setrlimit, setsid,
};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout, stderr};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};

use super::ptrace::{Tid, block_child_signals};
use super::{close_all_but_stdio, exit, filter, foreground, fork};
use crate::diagnosis::{Failure, Need, Needing};
use crate::wire::Launch;

/// As a shell has them.
pub(super) const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

pub(super) fn start(
    launch: &Launch,
    stdio: &[OwnedFd],
    limits: &Limits,
    recording: Recording,
) -> Result<Tid, Failure> {
    if let [terminal, _, _] = stdio
        && terminal.is_terminal()
    {
        foreground::control(terminal).needing(Need::Resources, "take a terminal")?;
    }
    let (go, mut tell) = io::pipe().needing(Need::Resources, "make a pipe")?;
    let child = fork_traceable().needing(Need::Resources, "start a process")?;
    let Some(child) = child else {
        drop(tell);
        let error =
            confine(go, stdio, limits, recording).map_or_else(|error| error, |()| exec(launch));
        let program = launch.argv.first().map_or("", String::as_str);
        let line = format!("provost: cannot run `{program}`: {error}\n");
        let _ = rustix::io::write(stderr(), line.as_bytes());
        exit(if error.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { CANNOT_RUN }.into());
    };
    child.seize().needing(Need::Ptrace, "trace a process")?;
    tell.write_all(&[1]).needing(Need::Resources, "start a process")?;
    Ok(child)
}

/// The child of an undumpable process cannot be traced. Meanwhile both are safe from commands,
/// because a process cannot inspect one with more capabilities than its own.
fn fork_traceable() -> io::Result<Option<Tid>> {
    set_dumpable_behavior(DumpableBehavior::Dumpable)?;
    let child = fork();
    if !matches!(child, Ok(None)) {
        set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    }
    child
}

fn confine(
    mut go: PipeReader,
    stdio: &[OwnedFd],
    limits: &Limits,
    recording: Recording,
) -> io::Result<()> {
    let (input, output, error) = match stdio {
        [input, output, error] => (input.try_clone()?, output, error),
        [output] => (File::open("/dev/null")?.into(), output, output),
        _ => return Err(rustix::io::Errno::MFILE.into()),
    };
    dup2_stdin(input)?;
    dup2_stdout(output)?;
    dup2_stderr(error)?;
    // If the init could not attach, this finds the pipe closed.
    go.read_exact(&mut [0])?;
    drop(go);
    close_all_but_stdio()?;
    if io::stdin().is_terminal() {
        foreground::take_terminal()?;
    } else {
        setsid()?;
    }
    block_child_signals(false)?;
    lower(Resource::Fsize, limits.file_mb.saturating_mul(1 << 20).min(i64::MAX as u64))?;
    lower(Resource::Core, 0)?;
    filter::install(recording)?;
    // Last, since it opens this process to the others. Landlock has set `no_new_privs`, so no
    // program brings any back.
    let none = CapabilitySet::empty();
    Ok(set_capabilities(
        None,
        CapabilitySets { effective: none, permitted: none, inheritable: none },
    )?)
}

fn lower(resource: Resource, most: u64) -> io::Result<()> {
    let most = Some(getrlimit(resource).maximum.map_or(most, |allowed| allowed.min(most)));
    Ok(setrlimit(resource, Rlimit { current: most, maximum: most })?)
}

fn exec(launch: &Launch) -> io::Error {
    let Some((program, arguments)) = launch.argv.split_first() else {
        return io::ErrorKind::NotFound.into();
    };
    let mut command = Command::new(program);
    if let Some(dir) = &launch.dir {
        command.current_dir(dir);
    }
    command.args(arguments).env_clear().envs(launch.env.iter().cloned()).exec()
}
