//! The second process: builds a sandbox, and is its pid 1 until Provost hangs up.
//!
//! It has one thread, so a child of its `fork` may do whatever it could do itself.

mod caller;
mod calls;
mod cores;
mod family;
mod filter;
mod foreground;
mod landlock;
mod launch;
mod listener;
mod mounts;
mod namespaces;
mod program;
mod ptrace;
mod refusal;
mod reporter;
mod root;
mod tracer;
mod watchdog;

use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, fs, io};

use rustix::process::{DumpableBehavior, set_dumpable_behavior};

pub(crate) use self::landlock::is_too_old as is_landlock_too_old;
pub use self::landlock::landlock_abi;
use self::namespaces::Network;
use self::tracer::Tracer;
use crate::diagnosis::{Failure, Need, Needing};
use crate::plan::Plan;
use crate::wire::{self, Greeting};

/// The `argv[0]` by which the init knows itself.
pub(crate) const NAME: &str = "provost-sandbox-init";

static SERVED: AtomicBool = AtomicBool::new(false);

/// Becomes a sandbox's init, never to return, if this process was started as one.
/// Call it first in `main`, before any thread exists.
pub fn serve_if_init() {
    if env::args_os().next().is_some_and(|name| name == NAME) {
        exit(serve().is_err().into());
    }
    SERVED.store(true, Ordering::Relaxed);
}

/// Whether running this binary under [`NAME`] gives an init.
pub(crate) fn is_served() -> bool {
    SERVED.load(Ordering::Relaxed)
}

fn serve() -> io::Result<()> {
    close_all_but_stdio()?;
    reset_signals();
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(fs::File::open("/dev/null")?)?;
    // Meanwhile Provost draws the plan.
    let entered = namespaces::enter();
    let (plan, _) = wire::receive::<Plan>(&socket)?;
    let built = entered.and_then(|network| build(&plan, network));
    match built.and_then(|fds| Ok((fds, namespaces::listen_on(&plan.ports)?))) {
        Ok((fds, listeners)) => {
            let borrowed: Vec<_> = fds.iter().map(AsFd::as_fd).collect();
            let ports = listeners.iter().map(|(port, _)| *port).collect();
            wire::send(&socket, &Greeting::Ok(ports), &borrowed)?;
            for (_, listener) in listeners {
                wire::send(&socket, &(), &[listener.as_fd()])?;
            }
        }
        Err(failure) => return wire::send(&socket, &Greeting::Err(failure), &[]),
    }
    Tracer::new(socket, &plan)?.serve()
}

/// Returns the descriptors that go with the [`Greeting`].
fn build(plan: &Plan, network: Network) -> Result<Vec<OwnedFd>, Failure> {
    let writable = root::build(plan)?;
    network.join()?;
    let listener = plan.listen.then(namespaces::listen).transpose()?;
    let workspace = env::set_current_dir(&plan.workspace)
        .and_then(|()| fs::File::open("."))
        .needing(Need::Resources, "enter the workspace")?;
    landlock::restrict(&writable, plan.newest_landlock_abi)?;
    set_dumpable_behavior(DumpableBehavior::NotDumpable)
        .needing(Need::Resources, "protect its init")?;
    Ok([workspace.into()].into_iter().chain(listener.map(OwnedFd::from)).collect())
}

/// The kernel drops what a namespace's processes send to its pid 1, unless that has a handler.
/// And commands should not inherit the signals that Provost, or its caller, ignores.
fn reset_signals() {
    for signal in 1..=libc::SIGRTMAX() {
        // SAFETY: the default action runs no code of this process.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
}

fn close_all_but_stdio() -> io::Result<()> {
    // SAFETY: callers own no descriptor above 2 that they use or drop afterwards.
    check(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) }).map(drop)
}

/// Returns the child's pid in the parent, and `None` in the child.
fn fork() -> io::Result<Option<ptrace::Tid>> {
    // SAFETY: the init has one thread, so the child inherits no lock in another's hands.
    let pid = check(unsafe { libc::fork() })?;
    Ok((pid != 0).then_some(ptrace::Tid(pid)))
}

fn exit(status: i32) -> ! {
    // SAFETY: it ends the process, and runs nothing.
    unsafe { libc::_exit(status) }
}

/// The result of a C function that fails with -1 and `errno`.
fn check<T: Copy + Into<i64>>(result: T) -> io::Result<T> {
    if result.into() == -1 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
