//! A server to measure, and a client with as little work of its own as can be.

use std::io::{self, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use provost_core::{Doing, Error, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::rig::Rig;

const TOKEN: &str = "made-up-token-for-a-benchmark";

/// A guard against a hang.
const PATIENCE: Duration = Duration::from_secs(600);

/// A repository and a home, which outlive each server on them.
pub(crate) struct Site<'a> {
    rig: &'a Rig,
    pub(crate) repository: PathBuf,
    pub(crate) home: PathBuf,
    pub(crate) temporary: PathBuf,
}

/// A server. Dropping it kills it with `SIGKILL`.
pub(crate) struct Served {
    process: Child,
    pub(super) client: Client,
}

#[derive(Clone, Copy, Deserialize)]
pub(crate) struct Client {
    address: SocketAddr,
}

pub(crate) struct Answer {
    head: String,
    pub(super) body: String,
}

impl<'a> Site<'a> {
    pub(crate) fn new(rig: &'a Rig) -> Result<Self> {
        let (repository, home) = (rig.repository(["a.txt".to_owned()].into_iter())?, rig.folder()?);
        fs::write(home.join("config.toml"), "[serve]\nrate = 1000000\n").doing("write settings")?;
        Ok(Self { rig, repository, home, temporary: rig.folder()? })
    }

    /// Provost in the repository, with this home.
    pub(crate) fn provost(&self) -> Command {
        let mut command = self.rig.program(self.rig.binary(), &self.repository);
        command.env("PROVOST_HOME", &self.home).env("TMPDIR", &self.temporary);
        command
    }

    pub(crate) fn serve(&self) -> Result<Served> {
        let mut command = self.provost();
        command.env("PROVOST_TOKEN", TOKEN);
        command.args(["--json", "serve", "--listen=0"]).stdout(Stdio::piped());
        let mut process = command.spawn().doing("start the server")?;
        let said = process.stdout.take().map(BufReader::new);
        let said = said.and_then(|it| serde_json::Deserializer::from_reader(it).into_iter().next());
        let client = said.and_then(Result::ok);
        Ok(Served { process, client: client.ok_or(Error::machine("the server did not start"))? })
    }
}

impl Served {
    /// The id of its process.
    pub(crate) fn id(&self) -> u32 {
        self.process.id()
    }
}

impl std::ops::Deref for Served {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Client {
    pub(super) fn get(self, path: &str) -> Result<String> {
        self.send(&format!("GET {path}"), "", "").map(|answer| answer.body)
    }

    pub(super) fn json(self, path: &str) -> Result<Value> {
        serde_json::from_str(&self.get(path)?).doing("read a reply")
    }

    pub(crate) fn post(self, path: &str, key: &str, body: &Value) -> Result<Answer> {
        let body = body.to_string();
        let headers = format!("Idempotency-Key: {key}\r\nContent-Length: {}\r\n", body.len());
        self.send(&format!("POST {path}"), &headers, &body)
    }

    /// Starts a run, and returns its path.
    pub(crate) fn start(self, key: &str, order: &Value) -> Result<String> {
        Ok(self.post("/api/runs", key, order)?.header("location").to_owned())
    }

    /// Starts a run that is in the middle of its first attempt, and stays there.
    pub(crate) fn start_idler(self, key: &str) -> Result<String> {
        let path = self.start(key, &json!({ "task": "Wait", "command": "sleep 3600" }))?;
        self.once_it(&path, |run| run["tasks"][0]["attempts"] == 1).map(|_| path)
    }

    pub(crate) fn at_rest(self, path: &str) -> Result<Value> {
        self.once_it(path, |run| run["status"] != "running")
    }

    fn once_it(self, path: &str, is_wanted: impl Fn(&Value) -> bool) -> Result<Value> {
        let began = Instant::now();
        loop {
            match self.json(path)? {
                run if is_wanted(&run) => return Ok(run),
                run if run["status"] != "running" || began.elapsed() > PATIENCE => {
                    return Err(Error::machine(format!("the run got no further than {run}")));
                }
                _ => thread::sleep(Duration::from_millis(50)),
            }
        }
    }

    /// In HTTP/1.0 a body has no chunks, and ends with its connection. Only success is an answer.
    fn send(self, line: &str, headers: &str, body: &str) -> Result<Answer> {
        let Self { address } = self;
        let request = format!(
            "{line} HTTP/1.0\r\nHost: {address}\r\nAuthorization: Bearer {TOKEN}\r\n{headers}\r\n{body}"
        );
        let exchange = || -> io::Result<String> {
            let (mut socket, mut reply) = (TcpStream::connect(address)?, String::new());
            socket.set_read_timeout(Some(PATIENCE))?;
            socket.write_all(request.as_bytes())?;
            socket.read_to_string(&mut reply).map(|_| reply)
        };
        let reply = exchange().doing(line)?;
        match reply.split_once("\r\n\r\n") {
            Some((head, body)) if head.starts_with("HTTP/1.0 20") => {
                Ok(Answer { head: head.to_owned(), body: body.to_owned() })
            }
            _ => Err(Error::machine(format!("{line} got: {reply}"))),
        }
    }
}

impl Answer {
    pub(super) fn header(&self, name: &str) -> &str {
        let value = self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
        value.unwrap_or_default()
    }
}
