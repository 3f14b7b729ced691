//! A network namespace that any user may make, with a cable to some ports of the test's loopback.
//!
//! Only root could join it to the host with a virtual device. So the test listens inside it, and
//! carries the bytes across. The far end hears nothing of a cut, as behind a router that is down.

use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};
use std::thread;

use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};

/// The address in a namespace that a cut takes away. Its `127.0.0.1` has the same ports, and stays.
pub(super) const FAR: &str = "192.0.2.1";

/// Sends out a listener for each port, and keeps the namespace until the test hangs up.
const KEEPER: &str = "
import socket, sys
test = socket.socket(fileno=0)
listeners = [socket.create_server(('', int(port))) for port in sys.argv[1:]]
socket.send_fds(test, [b'.'], [it.fileno() for it in listeners])
test.recv(1)
";

/// Dropping it leaves nothing, once the programs in it have ended.
pub(super) struct Network {
    keeper: Child,
    line: UnixStream,
    listeners: Vec<TcpListener>,
}

impl Network {
    pub(super) fn with_ports(ports: [u16; 3]) -> Self {
        let (line, theirs) = UnixStream::pair().unwrap();
        let keeper = Command::new("unshare")
            .args(["--map-root-user", "--net", "python3", "-c", KEEPER])
            .args(ports.map(|port| port.to_string()))
            .stdin(OwnedFd::from(theirs))
            .spawn()
            .unwrap();
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
        let mut sent = RecvAncillaryBuffer::new(&mut space);
        recvmsg(&line, &mut [IoSliceMut::new(&mut [0])], &mut sent, RecvFlags::CMSG_CLOEXEC)
            .unwrap();
        let Some(RecvAncillaryMessage::ScmRights(listeners)) = sent.drain().next() else {
            panic!("cannot make a network namespace");
        };
        let network = Self { keeper, line, listeners: listeners.map(TcpListener::from).collect() };
        for listener in &network.listeners {
            let listener = listener.try_clone().unwrap();
            thread::spawn(move || listener.incoming().map_while(Result::ok).for_each(carry));
        }
        network.ip("link set lo up");
        network.mend();
        network
    }

    /// The words that run a program inside it, as the same process.
    pub(super) fn entry(&self) -> Vec<String> {
        let line = format!("nsenter -U -n --preserve-credentials -t {}", self.keeper.id());
        line.split(' ').map(str::to_owned).collect()
    }

    /// Open connections to [`FAR`] fall silent, and new ones fail.
    pub(super) fn cut(&self) {
        self.ip(&format!("address delete {FAR}/32 dev lo"));
    }

    pub(super) fn mend(&self) {
        self.ip(&format!("address add {FAR}/32 dev lo"));
    }

    fn ip(&self, line: &str) {
        let mut ip = Command::new("env");
        // An ordinary user's PATH may lack it.
        ip.arg("PATH=/usr/sbin:/usr/bin:/sbin:/bin").args(self.entry()).arg("ip");
        assert!(ip.args(line.split(' ')).status().unwrap().success(), "ip {line}");
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        for listener in &self.listeners {
            let _ = rustix::net::shutdown(listener, rustix::net::Shutdown::Both);
        }
        let _ = self.line.shutdown(Shutdown::Both);
        let _ = self.keeper.wait();
    }
}

/// Joins a connection to the same port outside, or drops it if nothing listens there.
fn carry(inner: TcpStream) {
    let port = inner.local_addr().unwrap().port();
    let Ok(outer) = TcpStream::connect(("127.0.0.1", port)) else { return };
    let back = (outer.try_clone().unwrap(), inner.try_clone().unwrap());
    for (mut from, mut to) in [(inner, outer), back] {
        let _ = to.set_nodelay(true);
        thread::spawn(move || {
            let _ = io::copy(&mut from, &mut to);
            let _ = to.shutdown(Shutdown::Both);
        });
    }
}
