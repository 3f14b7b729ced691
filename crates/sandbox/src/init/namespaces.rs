//! Enters the namespaces, and sets up the network in them.

use std::net::{Ipv4Addr, Ipv6Addr, TcpListener};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::{fs, io};

use provost_core::needs::GATEWAY_PORT;
use rustix::mount::{MountPropagationFlags, mount_change};
use rustix::net::{AddressFamily, SocketType, socket};
use rustix::process::{
    PidfdFlags, Signal, WaitOptions, getegid, geteuid, getpid, pidfd_open,
    set_parent_process_death_signal, setsid, wait,
};
use rustix::thread::{
    ThreadNameSpaceType, UnshareFlags, move_into_thread_name_spaces, unshare_unsafe,
};

use super::{check, close_all_but_stdio, exit, fork};
use crate::diagnosis::{Failure, Need, Needing};
use crate::plan::{HOSTNAME, ids_inside};
use crate::wire;

/// The network, IPC and UTS namespaces. They take as long to make as the root, so the init's
/// parent makes them meanwhile.
#[must_use]
pub(super) struct Network {
    parent: OwnedFd,
    report: UnixStream,
}

/// Returns as pid 1 of new user, pid and mount namespaces, with all capabilities in them.
pub(super) fn enter() -> Result<Network, Failure> {
    let [uid, gid] = ids_inside();
    let maps = [
        ("setgroups", "deny".to_owned()),
        ("uid_map", format!("{uid} {} 1", geteuid().as_raw())),
        ("gid_map", format!("{gid} {} 1", getegid().as_raw())),
    ];
    unshare(UnshareFlags::NEWUSER).needing(Need::UserNamespace, "create a user namespace")?;
    for (file, text) in maps {
        fs::write(format!("/proc/self/{file}"), text)
            .needing(Need::Privilege, format_args!("write its {file}"))?;
    }
    unshare(UnshareFlags::NEWPID).needing(Need::Privilege, "create a pid namespace")?;
    let parent = pidfd_open(getpid(), PidfdFlags::empty());
    let parent = parent.needing(Need::Resources, "open its own process")?;
    let (report, tell) = UnixStream::pair().needing(Need::Resources, "make a socket")?;
    if fork().needing(Need::Resources, "start its init")?.is_some() {
        // If this cannot be told, the child finds the socket closed.
        let _ = wire::send(&tell, &Network::make(), &[]);
        // Only a child enters a pid namespace. It can be reaped once all in there are gone, which
        // is what Provost learns from the end of this process.
        let _ = close_all_but_stdio();
        exit(wait(WaitOptions::empty()).is_err().into());
    }
    set_parent_process_death_signal(Some(Signal::KILL))
        .needing(Need::Resources, "tie its init to its parent")?;
    setsid().needing(Need::Resources, "leave the terminal")?;
    unshare(UnshareFlags::NEWNS).needing(Need::Privilege, "create a mount namespace")?;
    mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)
        .needing(Need::Privilege, "make its mounts private")?;
    Ok(Network { parent, report })
}

impl Network {
    fn make() -> Result<(), Failure> {
        unshare(UnshareFlags::NEWNET | UnshareFlags::NEWIPC | UnshareFlags::NEWUTS)
            .needing(Need::Privilege, "create network, IPC and UTS namespaces")?;
        rustix::system::sethostname(HOSTNAME.as_bytes())
            .needing(Need::Privilege, "set its host name")?;
        raise_loopback().needing(Need::Privilege, "bring up its loopback")
    }

    /// Returns with only a loopback.
    pub(super) fn join(self) -> Result<(), Failure> {
        let (made, _) = wire::receive::<Result<(), Failure>>(&self.report)
            .needing(Need::Resources, "hear of its network")?;
        made?;
        let kinds = ThreadNameSpaceType::NETWORK
            | ThreadNameSpaceType::INTER_PROCESS_COMMUNICATION
            | ThreadNameSpaceType::HOST_NAME_AND_NIS_DOMAIN_NAME;
        move_into_thread_name_spaces(self.parent.as_fd(), kinds)
            .needing(Need::Privilege, "enter its network, IPC and UTS namespaces")
    }
}

fn unshare(flags: UnshareFlags) -> rustix::io::Result<()> {
    // SAFETY: only `FILES` is unsound, by taking descriptors from other threads; it is not used.
    unsafe { unshare_unsafe(flags) }
}

pub(super) fn listen() -> Result<TcpListener, Failure> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, GATEWAY_PORT))
        .needing(Need::Resources, "listen on its loopback")
}

/// Listens on each port by both of the addresses that `localhost` has, unless IPv6 is switched off.
pub(super) fn listen_on(ports: &[u16]) -> Result<Vec<(u16, TcpListener)>, Failure> {
    let mut listeners = Vec::new();
    for &port in ports {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .needing(Need::Resources, format_args!("listen on its port {port}"))?;
        listeners.push((port, listener));
        listeners.extend(TcpListener::bind((Ipv6Addr::LOCALHOST, port)).map(|it| (port, it)));
    }
    Ok(listeners)
}

fn raise_loopback() -> io::Result<()> {
    let socket = socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    let mut ifr_name = [0; libc::IFNAMSIZ];
    ifr_name[..2].copy_from_slice(&b"lo".map(|byte| byte as libc::c_char));
    let ifr_ifru = libc::__c_anonymous_ifr_ifru { ifru_flags: libc::IFF_UP as libc::c_short };
    let request = libc::ifreq { ifr_name, ifr_ifru };
    // SAFETY: this ioctl reads one `ifreq`, which outlives the call.
    check(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) }).map(drop)
}
