//! A real PostgreSQL server on loopback.

use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// PostgreSQL refuses to run as root, and then runs as this user.
const NOBODY: u32 = 65534;

/// A new cluster whose user `provost` has a password. Dropping it ends it.
#[derive(Debug)]
pub struct Postgres {
    dir: TempDir,
    port: u16,
}

impl Postgres {
    /// The password of the user `provost`.
    pub const PASSWORD: &str = "made-up-password-7c1e";

    /// Starts one on a free port.
    pub fn start() -> Self {
        Self::with("", &[])
    }

    /// The same, with more lines of `postgresql.conf` and with `files` in its data folder.
    pub fn with(settings: &str, files: &[(&str, &str)]) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let server = Self { dir: TempDir::new().unwrap(), port };
        server.hand_over(server.dir.path());
        server.write("password", Self::PASSWORD);
        let cluster = ["-U", "provost", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "-N"];
        server.run("initdb", &[&cluster[..], &["--pwfile=password"]].concat());
        let usual =
            format!("port = {port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''");
        server.write("data/postgresql.conf", &format!("{usual}\n{settings}\n"));
        files.iter().for_each(|(name, content)| server.write(&format!("data/{name}"), content));
        server.go_on();
        server
    }

    /// The port that it listens on.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The URL of its first database.
    pub fn url(&self) -> String {
        format!("postgres://provost:{}@127.0.0.1:{}/postgres", Self::PASSWORD, self.port)
    }

    /// Ends it as a crash would.
    pub fn crash(&self) {
        self.run("pg_ctl", &["stop", "--mode=immediate"]);
    }

    /// Starts it again, and waits until it answers.
    pub fn go_on(&self) {
        self.run("pg_ctl", &["start", "--log=log", "--timeout=300"]);
    }

    /// Runs statements on the database at `url`, and returns what they print.
    #[track_caller]
    pub fn sql(url: &str, sql: &str) -> String {
        let mut psql = Command::new(program("psql"));
        let output = psql.args(["-XAtq", "-vON_ERROR_STOP=1", "-c", sql, url]).output().unwrap();
        assert!(output.status.success(), "{sql}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    fn write(&self, name: &str, content: &str) {
        let path = self.dir.path().join(name);
        File::options().create(true).append(true).mode(0o600).open(&path).unwrap();
        fs::write(&path, content).unwrap();
        self.hand_over(&path);
    }

    fn hand_over(&self, path: &Path) {
        if is_root() {
            chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
        }
    }

    fn command(&self, name: &str) -> Command {
        let mut command = Command::new(program(name));
        command.current_dir(&self.dir).env_clear().env("PGDATA", self.dir.path().join("data"));
        if is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    #[track_caller]
    fn run(&self, name: &str, args: &[&str]) {
        let output = self.command(name).args(args).output().unwrap();
        let log = || fs::read_to_string(self.dir.path().join("log")).unwrap_or_default();
        assert!(output.status.success(), "{name} failed: {output:?}\n{}", log());
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = self.command("pg_ctl").args(["stop", "--mode=immediate"]).output();
    }
}

fn is_root() -> bool {
    fs::metadata("/proc/self").is_ok_and(|own| own.uid() == 0)
}

/// Debian keeps the server's programs off the `PATH`.
fn program(name: &str) -> PathBuf {
    let debians = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let on_path = std::env::var_os("PATH").unwrap_or_default();
    let mut folders =
        debians.map(|it| it.path().join("bin")).chain(std::env::split_paths(&on_path));
    let folder = folders.find(|folder| folder.join("initdb").exists());
    folder.expect("PostgreSQL is missing; `scripts/test --full` installs it").join(name)
}
