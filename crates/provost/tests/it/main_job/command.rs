//! Any program as the agent, and what the sandbox keeps from it.

use std::fs;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::process::Command;

use provost_scripted::Reply;
use provost_testkit::Repo;
use tempfile::TempDir;

use super::{FIXED, Sleep, calculator, run_with};
use crate::user::{KEY, Running, User};

/// Asks the model for the new `calc.py`, and notes the key that it was given.
const AGENT: &str = r#"
import json, os, urllib.request
key = os.environ["ANTHROPIC_API_KEY"]
words = os.environ["PROVOST_TASK"] + " " + "".join(os.environ.values())[::-1]
body = {"model": "claude-sonnet-4-6", "max_tokens": 200, "messages": [{"role": "user", "content": words}]}
request = urllib.request.Request(
    os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages",
    json.dumps(body).encode(),
    {"x-api-key": key, "anthropic-version": "2023-06-01", "content-type": "application/json"},
)
reply = json.load(urllib.request.urlopen(request))
open("calc.py", "w").write(reply["content"][0]["text"])
"#;

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_program_is_metered_and_never_holds_the_key() {
    let repo = calculator();
    repo.write("agent.py", AGENT);
    repo.commit_all("Add an agent");
    let user = User::new(repo).with_replies(vec![Reply::text(FIXED).usage(1000, 100)]);
    let run = user.json(&run_with(&["--command", "python3 agent.py"]), 0);
    assert_eq!(user.delivered(&run, "calc.py"), FIXED);
    assert_eq!(run["spend_usd"].as_f64(), Some(0.0045));

    let [request] = &user.server().requests()[..] else { panic!("one call was expected") };
    assert_eq!(request.headers["x-api-key"], KEY);
    // The agent sends its environment backwards, so that masking cannot hide a leak from this test.
    let environment: String = request.text().chars().rev().collect();
    assert!(request.text().contains("Fix the sum ") && environment.contains("Fix the sum"));
    assert!(!environment.contains(KEY));
}

#[test]
fn a_program_runs_once_and_needs_no_key_or_budget() {
    let user = User::new(calculator());
    let run = user.json(&["run", "Fix the sum", "--command", "echo ran >>runs.txt"], 1);
    assert_eq!(run["status"], "needs_review");
    assert_eq!(user.delivered(&run, "runs.txt"), "ran");
    assert_eq!(run["spend_usd"].as_f64(), Some(0.0));
}

#[test]
fn an_agent_has_no_home_no_network_and_no_afterlife() {
    let outside = TcpListener::bind("127.0.0.1:0").unwrap();
    outside.set_nonblocking(true).unwrap();
    let port = outside.local_addr().unwrap().port();
    let mut user = User::new(Repo::with(&[("README", "Nothing.\n")]));
    let diary = user.file("home/diary.txt", "Dear diary\n");
    user.set("HOME", diary.trim_end_matches("/diary.txt"));
    let sleep = Sleep::new();
    let line = format!(
        "cat {diary} ~/diary.txt >read.txt; echo changed >{diary}; ls {ledger} >ledger.txt
         bash -c 'echo >/dev/tcp/127.0.0.1/{port}' 2>net.txt
         setsid {sleep} & sleep 1; kill -0 $! && echo alive >child.txt",
        ledger = user.home().join("*.*").display(),
        sleep = sleep.line(),
    );
    let run = user.json(&["run", "Look around", "--on-violation", "refuse", "--command", &line], 0);
    assert_eq!(user.delivered(&run, "read.txt"), "");
    assert_eq!(user.delivered(&run, "ledger.txt"), "");
    assert_eq!(fs::read_to_string(diary).unwrap(), "Dear diary\n");
    assert!(user.delivered(&run, "net.txt").contains("connect"));
    assert_eq!(outside.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert_eq!(user.delivered(&run, "child.txt"), "alive");
    assert_eq!(sleep.process(), None);
}

#[test]
fn an_ordinary_user_needs_no_privilege() {
    const NOBODY: u32 = 65534;
    let mut user = User::new(Repo::with(&[("state", "broken\n"), (".gitignore", "target\n")]));
    user.repo.write("target/cache", "warm\n");
    // The build folder may lie where only root can go.
    let home = TempDir::new().unwrap();
    let program = home.path().join("bin");
    let built = env!("CARGO_BIN_EXE_provost");
    assert!(Command::new("cp").arg(built).arg(&program).status().unwrap().success());
    user.env.retain(|name, _| !name.ends_with("_HOME") && !name.ends_with("_ROOT"));
    user.set("HOME", home.path().to_str().unwrap());
    user.set("PATH", "/usr/local/bin:/usr/bin:/bin");

    let mut provost = user.program(program.to_str().unwrap());
    if rustix::process::geteuid().is_root() {
        let mut chown = Command::new("chown");
        chown.args(["-R", &format!("{NOBODY}:{NOBODY}")]);
        assert!(
            chown.arg(home.path()).arg(user.repo.path().join("..")).status().unwrap().success()
        );
        provost.uid(NOBODY).gid(NOBODY);
    }
    let agent = "echo more >>target/cache && cp target/cache state";
    provost.args(["run", "Repair", "--test", "grep -q more state", "--command", agent]);
    Running::of(&mut provost).wait().exits(0).says("completed");
    assert_eq!(user.repo.read("target/cache"), "warm\n");
}
