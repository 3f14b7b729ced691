//! A running sandbox, as Provost holds it.

mod attached;
mod forwards;
mod online;
mod project;
mod services;

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::pin::pin;
use std::process::Stdio;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, io};

use provost_core::activity::{Activity, Recording};
use provost_core::authority::Authority;
use provost_core::layout::Layout;
use provost_core::limits::Limits;
use provost_core::{Doing, Error, Result};
use rustix::fs::{AtFlags, statat};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::process::Child;
use tokio::task::JoinSet;

pub use self::attached::Pty;
pub use self::forwards::knock;
pub use self::services::ports_in_use;
use crate::command::What;
use crate::link::Link;
use crate::plan::Plan;
use crate::wire::{self, Greeting, JobId, Launch};
use crate::{Captured, Command, Finished, Host, init};

/// The listeners that a [`Host`] asks for, each with its port.
type Ports = Vec<(u16, TcpListener)>;

/// What one sandbox holds.
#[derive(Debug, Clone)]
pub struct Spec {
    /// The workspace.
    pub layout: Layout,
    /// A folder of the host for the home folder (`home`), `/tmp` (`tmp`) and writes to caches.
    /// The caller makes and removes it, and may use it again for a later sandbox.
    pub scratch: PathBuf,
    /// What its programs may use.
    pub limits: Limits,
    /// How they are recorded.
    pub recording: Recording,
    /// Variables for every command, over those of the [`Host`].
    pub env: Vec<(String, String)>,
    /// Whether to bind a listener inside; see [`Sandbox::take_listener`].
    pub listen: bool,
}

/// Namespaces with a workspace in them, where commands run. Dropping it kills them all.
pub struct Sandbox {
    link: Link,
    init: tokio::sync::Mutex<Child>,
    workspace: OwnedFd,
    listener: Mutex<Option<TcpListener>>,
    ports: Mutex<Ports>,
    forwards: Mutex<JoinSet<()>>,
    root: PathBuf,
    shell: &'static str,
    host_env: BTreeMap<String, String>,
    spec_env: Vec<(String, String)>,
    limits: Limits,
    jobs: AtomicU64,
    failure: Option<String>,
}

impl Sandbox {
    /// Builds a sandbox whose programs `authority` judges and records.
    pub async fn start(host: &Host, spec: Spec, authority: Arc<dyn Authority>) -> Result<Self> {
        Self::launch(host, spec, Some(authority)).await
    }

    pub(crate) async fn launch(
        host: &Host,
        spec: Spec,
        authority: Option<Arc<dyn Authority>>,
    ) -> Result<Self> {
        let (socket, theirs) = UnixStream::pair().doing("make a socket")?;
        // The plan is drawn while the init loads.
        let greeted = tokio::task::spawn_blocking({
            let (host, spec) = (host.clone(), spec.clone());
            move || greet(&socket, &host, &spec).map(|fds| (socket, fds))
        });
        let (init, greeted) = (spawn_init(theirs), greeted.await);
        let mut init = init?;
        let (socket, (fds, ports)) = match greeted.doing("start the sandbox")? {
            Ok(greeted) => greeted,
            Err(error) => {
                // Its mounts are gone once it is, so the caller can remove the folders.
                let _ = init.wait().await;
                return Err(error);
            }
        };
        if let Some(authority) = &authority {
            let began = Activity::Recording { recorder: spec.recording.recorder };
            // A halted attempt winds down when its first program is refused.
            let _ = authority.observe(began, Vec::new()).await;
        }
        let mut fds = fds.into_iter();
        Ok(Self {
            link: Link::new(socket, authority).doing("talk to the sandbox")?,
            init: init.into(),
            workspace: fds.next().ok_or("too many open files").doing("open the workspace")?,
            listener: Mutex::new(fds.next().map(TcpListener::from)),
            ports: ports.into(),
            forwards: Mutex::default(),
            root: spec.layout.root,
            shell: host.shell,
            host_env: host.env().clone(),
            spec_env: spec.env,
            limits: spec.limits,
            jobs: AtomicU64::new(0),
            failure: None,
        })
    }

    /// The socket that listens on 127.0.0.1 inside, if the spec asked for one; given out once.
    pub fn take_listener(&self) -> Option<TcpListener> {
        self.listener.lock().ok()?.take()
    }

    /// The sockets that listen inside on a port that the [`Host`] names; given out once.
    pub fn take_listeners(&self, port: u16) -> Vec<TcpListener> {
        let mut ports = self.ports.lock().unwrap_or_else(PoisonError::into_inner);
        ports.extract_if(.., |(at, _)| *at == port).map(|(_, listener)| listener).collect()
    }

    /// The workspace as commands see it. A duplicate of this descriptor keeps the overlay alive.
    pub fn workspace(&self) -> BorrowedFd<'_> {
        self.workspace.as_fd()
    }

    /// Runs a command until its own process ends; what it started in the background lives on.
    /// Dropping the future kills all of them.
    pub async fn run(&self, command: Command) -> Result<Finished> {
        self.run_watched(command, |_| ()).await
    }

    /// Like [`run`](Self::run), and `watch` gets the output as it comes.
    pub async fn run_watched(
        &self,
        command: Command,
        mut watch: impl FnMut(&[u8]) + Send,
    ) -> Result<Finished> {
        let started = Instant::now();
        let command = match &self.failure {
            Some(why) => Command::shell(r#"printf '%s\n' "$WHY"; exit 1"#).env("WHY", why),
            None => command,
        };
        let launch = self.resolve(command)?;
        let (mut reader, writer) = output_pipe().doing("make a pipe")?;
        let kept = self.limits.output_mb.saturating_mul(1 << 20);
        let mut output = Captured::new(usize::try_from(kept).unwrap_or(usize::MAX));
        let mut buffer = vec![0; 1 << 16];
        let mut take = |bytes: &[u8]| {
            watch(bytes);
            output.push(bytes);
        };

        let mut running = pin!(self.link.run(self.next_job(), launch, vec![writer]));
        let outcome = loop {
            tokio::select! {
                outcome = &mut running => break outcome,
                read = reader.read(&mut buffer) => match read {
                    Ok(count @ 1..) => take(&buffer[..count]),
                    _ => break running.await,
                },
            }
        };
        let ending = outcome.ok_or("the sandbox has ended").doing("run a command")??;

        // All that the command itself wrote is in the pipe by now. More can only come from the
        // background, which must neither delay this call nor die of a closed pipe.
        let unread = rustix::io::ioctl_fionread(&reader).doing("read a command's output")?;
        buffer.resize(unread as usize, 0);
        let count = rustix::io::read(&reader, &mut buffer[..]).unwrap_or(0);
        take(&buffer[..count]);
        take(ending.remarks.as_bytes());
        tokio::spawn(async move { tokio::io::copy(&mut reader, &mut tokio::io::sink()).await });
        Ok(Finished { exit: ending.exit, limit: ending.limit, output, elapsed: started.elapsed() })
    }

    /// Kills every process, and returns once all are gone, their exits are with the authority and
    /// the overlay is released. A later [`run`](Self::run) fails.
    pub async fn close(&self) {
        self.link.close().await;
        let mut forwards = std::mem::take(&mut *self.forwards());
        forwards.shutdown().await;
        let _ = self.init.lock().await.wait().await;
        if let Ok(null) = fs::File::open("/dev/null") {
            // SAFETY: both descriptors are open and owned here. The workspace's stays open for
            // whoever borrows it, but holds the overlay no longer.
            #[allow(unsafe_code)]
            unsafe {
                libc::dup3(null.as_raw_fd(), self.workspace.as_raw_fd(), libc::O_CLOEXEC)
            };
        }
    }

    fn forwards(&self) -> MutexGuard<'_, JoinSet<()>> {
        self.forwards.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn next_job(&self) -> JobId {
        JobId(self.jobs.fetch_add(1, Ordering::Relaxed))
    }

    fn resolve(&self, command: Command) -> Result<Launch> {
        let argv = match command.what {
            What::Shell(line) => vec![self.shell.to_owned(), "-c".to_owned(), line],
            What::Program(argv) if argv.is_empty() => {
                return Err(Error::input("a command names no program"));
            }
            What::Program(argv) => argv,
        };
        let mut env = self.host_env.clone();
        // `PATH` cannot spell a colon, but commands start in the workspace.
        let root = self.root.to_str().filter(|root| !root.contains(':')).unwrap_or(".");
        let has = |path: &str| statat(&self.workspace, path, AtFlags::SYMLINK_NOFOLLOW).is_ok();
        project::adapt(&mut env, root, has);
        env.extend(self.spec_env.iter().cloned().chain(command.env));
        Ok(Launch {
            argv,
            env: env.into_iter().collect(),
            standing: command.standing,
            dir: command.dir,
            attached: false,
            lasting: command.lasting,
            timeout: command.timeout.unwrap_or(Duration::from_secs(self.limits.command_seconds)),
        })
    }
}

fn spawn_init(socket: UnixStream) -> Result<Child> {
    if !init::is_served() {
        return Err(Error::machine("this program cannot start a sandbox")
            .hint("call `serve_if_init` in `main`, or use `serve_in_tests!` in a test binary"));
    }
    tokio::process::Command::new("/proc/self/exe")
        .arg0(init::NAME)
        // From its first moment: Ctrl-C is for Provost, which then ends the sandbox in order.
        .process_group(0)
        .env_clear()
        .stdin(OwnedFd::from(socket))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .doing("start the sandbox's init from /proc/self/exe")
}

fn greet(socket: &UnixStream, host: &Host, spec: &Spec) -> Result<(Vec<OwnedFd>, Ports)> {
    let plan = Plan::prepare(host, spec)
        .doing(format_args!("prepare a sandbox in {}", spec.scratch.display()))?;
    wire::send(socket, &plan, &[]).doing("describe the sandbox to its init")?;
    let (greeting, fds) = wire::receive::<Greeting>(socket).doing("hear from the sandbox")?;
    let mut ports = Ports::new();
    for port in greeting? {
        let ((), mut sent) = wire::receive(socket).doing("hear from the sandbox")?;
        let listener = sent.pop().ok_or("too many open files").doing("listen in the sandbox")?;
        ports.push((port, listener.into()));
    }
    Ok((fds, ports))
}

fn output_pipe() -> io::Result<(pipe::Receiver, OwnedFd)> {
    let (reader, writer) = io::pipe()?;
    Ok((pipe::Receiver::from_owned_fd(reader.into())?, writer.into()))
}
