//! Why a sandbox could not be built, and the narrowest fix for this machine.

use std::path::Path;
use std::{env, fmt, fs, io};

use provost_core::Error;
use serde::{Deserialize, Serialize};

/// What the init needed from the machine when it failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Need {
    UserNamespace,
    /// The capabilities that a new user namespace should bring.
    Privilege,
    Proc,
    Overlay,
    /// A file system that can be an overlay's upper layer.
    UpperLayer,
    Landlock,
    Ptrace,
    Resources,
}

/// A step of the init that failed.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Failure {
    need: Need,
    message: String,
    errno: Option<i32>,
}

/// Turns the error of a system call into a [`Failure`].
pub(crate) trait Needing<T> {
    fn needing(self, need: Need, what: impl fmt::Display) -> Result<T, Failure>;
}

impl<T, E: Into<io::Error>> Needing<T> for Result<T, E> {
    fn needing(self, need: Need, what: impl fmt::Display) -> Result<T, Failure> {
        self.map_err(|cause| {
            let cause = cause.into();
            let message = format!("the sandbox cannot {what}: {cause}");
            Failure { need, message, errno: cause.raw_os_error() }
        })
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let hint = hint(failure.need, failure.errno, &Machine::read());
        Self { hint, ..Self::machine(failure.message) }
    }
}

/// The settings that tell apart failures which look the same.
#[derive(Default)]
struct Machine {
    unprivileged_clone_off: bool,
    apparmor_restricts: bool,
    container: bool,
}

impl Machine {
    fn read() -> Self {
        let is = |name: &str, value: &str| {
            fs::read_to_string(Path::new("/proc/sys/kernel").join(name))
                .is_ok_and(|text| text.trim() == value)
        };
        Self {
            unprivileged_clone_off: is("unprivileged_userns_clone", "0"),
            apparmor_restricts: is("apparmor_restrict_unprivileged_userns", "1"),
            container: ["/.dockerenv", "/run/.containerenv"].iter().any(|m| Path::new(m).exists()),
        }
    }
}

fn hint(need: Need, errno: Option<i32>, machine: &Machine) -> Option<String> {
    let refused = matches!(errno, Some(libc::EPERM | libc::EACCES));
    let exhausted = errno == Some(libc::ENOSPC);
    let namespaces = matches!(need, Need::UserNamespace | Need::Privilege);
    let hint = match need {
        Need::UserNamespace if exhausted => {
            "user namespaces are switched off or used up; run `sudo sysctl -w \
             user.max_user_namespaces=16384`"
        }
        Need::Privilege if exhausted => {
            "a kind of namespace is switched off or used up; raise its limit, which `sysctl user` \
             lists"
        }
        Need::UserNamespace if refused && machine.unprivileged_clone_off => {
            "user namespaces are for root only; run `sudo sysctl -w \
             kernel.unprivileged_userns_clone=1`"
        }
        _ if namespaces && refused && machine.container => {
            "this container forbids namespaces; start it with `--security-opt seccomp=unconfined \
             --security-opt apparmor=unconfined --security-opt systempaths=unconfined`"
        }
        _ if namespaces && refused && machine.apparmor_restricts => {
            let program = env::current_exe().unwrap_or_else(|_| "/path/to/provost".into());
            return Some(crate::apparmor::hint(&program));
        }
        Need::UserNamespace | Need::Privilege => {
            "Provost needs user namespaces (CONFIG_USER_NS); run it outside any chroot, seccomp \
             filter or other sandbox that forbids them"
        }
        Need::Proc => {
            "parts of /proc are masked, so the kernel refuses a new one; start the container with \
             `--security-opt systempaths=unconfined` (Podman: `--security-opt unmask=ALL`)"
        }
        Need::Overlay if errno == Some(libc::ENODEV) => "run `sudo modprobe overlay`",
        Need::UpperLayer => {
            "an overlay cannot write to another overlay, such as a container's root; set \
             PROVOST_HOME to a folder on a volume or a tmpfs"
        }
        Need::Overlay => {
            "overlays need Linux 5.13 or later and a local file system; set PROVOST_HOME to a \
             folder on ext4, XFS, Btrfs or tmpfs"
        }
        Need::Landlock if errno == Some(libc::EOPNOTSUPP) => {
            "Landlock is switched off; add `landlock` to the kernel's `lsm=` boot parameter"
        }
        Need::Landlock => {
            "Provost needs Linux 5.13 or later with CONFIG_SECURITY_LANDLOCK, and no seccomp \
             filter that hides it"
        }
        Need::Ptrace => {
            "Provost records with ptrace; run it outside `strace -f`, on a machine whose \
             kernel.yama.ptrace_scope is below 3"
        }
        Need::Resources => return None,
    };
    Some(hint.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_machine_gets_its_own_fix() {
        let plain = Machine::default;
        let ubuntu = || Machine { apparmor_restricts: true, ..plain() };
        let debian = Machine { unprivileged_clone_off: true, ..plain() };
        let docker = || Machine { container: true, ..ubuntu() };
        let cases = [
            (Need::UserNamespace, libc::ENOSPC, docker(), "max_user_namespaces"),
            (Need::UserNamespace, libc::EPERM, debian, "unprivileged_userns_clone=1"),
            (Need::UserNamespace, libc::EPERM, docker(), "seccomp=unconfined"),
            (Need::Privilege, libc::EACCES, ubuntu(), "apparmor_parser"),
            (Need::Proc, libc::EPERM, docker(), "unmask=ALL"),
            (Need::Landlock, libc::EOPNOTSUPP, plain(), "lsm="),
            (Need::Landlock, libc::ENOSYS, plain(), "5.13"),
        ];
        for (need, errno, machine, expected) in cases {
            let hint = hint(need, Some(errno), &machine).unwrap();
            assert!(hint.contains(expected), "{need:?}: {hint}");
        }
    }
}
