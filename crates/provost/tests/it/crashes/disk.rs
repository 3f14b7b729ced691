//! Provost's home on a disk that really fills: a small tmpfs in namespaces of the test's own.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use provost_scripted::Reply;
use serde_json::json;

use super::{RUN, user};
use crate::user::{Ran, Running, User, shell, until};

/// It is mounted for as long as `holder` lives.
struct SmallDisk {
    holder: Child,
    /// The disk, as seen from outside the namespaces.
    root: PathBuf,
}

impl SmallDisk {
    fn under_home_of(user: &User) -> Self {
        fs::create_dir_all(user.home()).unwrap();
        let mount = r#"mount -t tmpfs -o size=16m tmpfs "$0" && touch "$0/mounted" && exec cat"#;
        let mut holder = user.program("unshare");
        holder.args(["--map-root-user", "--mount", "sh", "-c", mount]).arg(user.home());
        let mut holder = holder.stdin(Stdio::piped()).spawn().expect("install util-linux");
        let root = PathBuf::from(format!("/proc/{}/root{}", holder.id(), user.home().display()));
        until("the disk is mounted", || {
            assert!(holder.try_wait().unwrap().is_none(), "allow user namespaces for this test");
            root.join("mounted").exists()
        });
        Self { holder, root }
    }

    fn spawn(&self, user: &User, args: &[&str]) -> Running {
        let mut command = user.program("nsenter");
        command.args(["--user", "--mount", "--preserve-credentials", "--target"]);
        command.arg(self.holder.id().to_string()).args([env!("CARGO_BIN_EXE_provost"), "-C"]);
        Running::of(command.arg(user.repo.path()).args(args))
    }

    fn provost(&self, user: &User, args: &[&str]) -> Ran {
        self.spawn(user, args).wait()
    }

    fn fill(&self) {
        let filler = File::options().append(true).create(true).open(self.root.join("filler"));
        let full = io::copy(&mut io::repeat(0), &mut filler.unwrap()).unwrap_err();
        assert_eq!(full.kind(), io::ErrorKind::StorageFull);
    }

    fn make_room(&self) {
        fs::remove_file(self.root.join("filler")).unwrap();
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        let _ = self.holder.kill();
        let _ = self.holder.wait();
    }
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn l2_a_full_disk_pauses_the_run_and_room_lets_it_go_on() {
    // What goes on filling the disk takes the room that Provost makes, so a ledger write fails.
    for keeps_filling in [false, true] {
        let filled = Arc::new(AtomicBool::new(false));
        let full = Arc::clone(&filled);
        let user = user().with_model(move |request| match request.turn() {
            0 => shell("echo one >> count"),
            1 => {
                until("the disk is full", || full.load(SeqCst));
                shell("echo two >> count")
            }
            _ => Reply::text("Counted."),
        });
        let disk = SmallDisk::under_home_of(&user);
        let mut running = disk.spawn(&user, RUN);
        until("the second call is out", || {
            user.server().requests().len() == 2 || running.has_ended()
        });
        let before = disk.provost(&user, &["log", "last", "--json"]).exits(0).stdout;
        let ballast = || fs::metadata(disk.root.join("ballast")).map_or(0, |file| file.len());
        let whole = ballast();
        disk.fill();
        until("Provost makes room", || ballast() < whole);
        if keeps_filling {
            disk.fill();
        }
        filled.store(true, SeqCst);
        running.wait().exits(4).says("disk is full");

        disk.make_room();
        let paused = disk.provost(&user, &["status", "last", "--json"]).exits(0).json();
        assert_eq!(paused["status"], "paused");
        assert_eq!(paused["pause_reason"], "fault");
        let run = disk.provost(&user, &["resume", "last", "--json"]).exits(0).json();
        assert_eq!(user.delivered(&run, "count"), "one\ntwo");
        assert!(run["spend_usd"].as_f64() > paused["spend_usd"].as_f64());
        assert_eq!(run["calls"], user.server().requests().len());
        disk.provost(&user, &["resume", "last"]).exits(0);
        let after = disk.provost(&user, &["log", "last", "--json"]).exits(0).stdout;
        assert!(after.starts_with(&before), "events were lost");
        disk.provost(&user, &["verify", "last"]).exits(0);
    }
}

#[test]
fn gc_works_on_the_full_disk_that_it_is_advised_for() {
    let ask = Reply::tool("ask_user", json!({ "question": "Go on?", "options": ["Yes", "No"] }));
    let user = user().with_replies(vec![ask]);
    let disk = SmallDisk::under_home_of(&user);
    let run = disk.provost(&user, &[RUN, &["--json"]].concat()).exits(3).json();
    disk.fill();
    let freed = disk.provost(&user, &["gc", "--json"]).exits(0).json();
    assert_eq!(freed["runs"], json!([run["run_id"]]));
}

#[test]
fn tests_that_fail_on_a_full_disk_leave_no_verdict() {
    let user = user().with_replies(vec![Reply::text("Counted.")]);
    let disk = SmallDisk::under_home_of(&user);
    let run = disk.provost(&user, &[RUN, &["--test", "cat /dev/zero > output"]].concat());
    run.exits(4).says("disk is full");
    let log = disk.provost(&user, &["log", "last", "--json"]).exits(0).stdout;
    assert!(!log.contains(r#""kind":"tested""#), "{log}");
}
