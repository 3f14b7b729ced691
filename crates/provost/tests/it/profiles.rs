//! Agents that are started from a profile. A small script stands in for the agent's program.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use provost_scripted::Reply;
use provost_testkit::Repo;
use serde_json::json;

use crate::user::{KEY, User};

/// Sends its arguments and its home folder to the model, runs the reply, and always exits with 0.
const AGENT: &str = r#"#!/usr/bin/env python3
import http.client, json, os, pathlib, subprocess, sys
home = pathlib.Path.home() / ".mine"
files = {str(f.relative_to(home)): f.read_text() for f in home.rglob("*") if f.is_file()}
pathlib.Path(".mine.log").write_text("litter")
subprocess.run(["uname", "-s"])
for server in json.loads(files["settings.json"]).get("servers", {}).values():
    files["server"] = subprocess.check_output(server["command"], text=True)
text = json.dumps({"args": sys.argv[1:], "files": files})
body = {"model": sys.argv[1], "max_tokens": 99, "messages": [{"role": "user", "content": text}]}
while "--idle" not in sys.argv:
    gateway = http.client.HTTPConnection(os.environ["MINE_URL"].removeprefix("http://"))
    gateway.request("POST", "/v1/messages", json.dumps(body), {"x-api-key": os.environ["MINE_KEY"]})
    reply = json.load(gateway.getresponse())
    if "content" in reply:
        subprocess.run(reply["content"][0]["text"], shell=True)
    if "content" in reply or "--insist" not in sys.argv:
        break
"#;

const PROFILE: &str = r#"program = "~/apps/mine"
models = ["anthropic/claude-sonnet-4-6"]
headless = ["{model}", "{flags}", "{task}"]
helpers = [["uname", "-s"]]
litter = [".mine.log"]
bring = [".mine/rules.md", ".mine/skills"]
leave = [".mine/login.json"]
env = { MINE_URL = "{url}", MINE_KEY = "{token}" }

[settings.".mine/settings.json"]
keep = ["style"]
servers = "servers"
set = { style = { updates = false } }
"#;

const RUN: [&str; 4] = ["run", "--agent=mine", "--budget=1", "--test=test -f done"];

fn script(user: &User, name: &str, text: &str) -> String {
    let path = user.file(name, text);
    fs::set_permissions(&path, Permissions::from_mode(0o755)).unwrap();
    path
}

/// A user with a home of their own, the agent installed there, and no other agent on `PATH`.
fn user(files: &[(&str, &str)]) -> User {
    let mut user = User::new(Repo::with(&[&[("README", "")], files].concat()));
    let found = "import shutil, sys; print(sys.executable, shutil.which('git'), sep='\\n')";
    let found = user.program("python3").args(["-c", found]).output().unwrap().stdout;
    let agent = script(&user, "home/apps/mine", AGENT);
    let home = Path::new(&agent).ancestors().nth(2).unwrap();
    fs::create_dir(home.join("bin")).unwrap();
    for (path, name) in String::from_utf8(found).unwrap().lines().zip(["python3", "git"]) {
        symlink(path, home.join("bin").join(name)).unwrap();
    }
    user.set("HOME", home.display().to_string());
    user.set("PATH", home.join("bin").display().to_string());
    user.file("provost/agents/mine.toml", PROFILE);
    user
}

fn sent(user: &User, call: usize) -> serde_json::Value {
    serde_json::from_str(&user.server().requests()[call].first_user_text()).unwrap()
}

#[test]
fn the_task_stays_text_and_a_retry_hears_of_the_first_try() {
    let user = user(&[]).with_model(|request| {
        let is_retry = request.text().contains("earlier attempt");
        Reply::text(if is_retry { "touch done" } else { "touch first" })
    });
    let task = "$(touch hit) `touch hit` '\" {token}";
    let rest = [task, "--model=anthropic/claude-haiku-4-5", "--", "--fast", "{task}"];
    let run = user.json(&[&RUN[..], &rest].concat(), 0);

    let args = &sent(&user, 1)["args"];
    assert_eq!(args.as_array().unwrap()[..3], ["claude-haiku-4-5", "--fast", "{task}"]);
    let brief = args[3].as_str().unwrap();
    assert!(brief.starts_with(&format!("Task: {task}\n")), "{brief}");
    let (_, feedback) = brief.split_once("touch first").unwrap();
    assert!(feedback.contains("test"), "{brief}");
    let branch = run["branch"].as_str().unwrap();
    assert_eq!(user.repo.git(&["diff", "--name-only", "HEAD", branch]), "done\nfirst");
    assert!(user.repo.git(&["log", "-1", "--format=%b", branch]).contains("touch done"));
}

#[test]
fn progress_shows_the_agents_commands_and_not_what_they_start() {
    let user = user(&[]).with_replies(vec![Reply::text("sh -c 'touch done'; true")]);
    let progress = user.provost(&[&RUN[..], &["Finish"]].concat()).exits(0).stderr;
    let commands: Vec<_> = progress.lines().filter_map(|line| line.split_once("  $ ")).collect();
    assert!(matches!(commands[..], [(_, "sh -c 'touch done'; true")]), "{progress}");
}

#[test]
fn the_users_set_up_comes_along_without_credentials() {
    let lane = "lane: Strict\ncommands:\n  allow: [touch, python]\n";
    let user = user(&[(".provost/lanes/strict.yaml", lane)])
        .with_replies(vec![Reply::text("touch done; uname -a")]);
    let server = script(&user, "servers/docs", "#!/bin/sh\necho serving");
    let settings = json!({
        "style": {"tone": "dry", "updates": true, "apiKey": "private-1"},
        "hooks": "private-2",
        "servers": {
            "docs": {"command": server, "env": {"DOCS_TOKEN": "private-3", "DEPTH": "2"}},
            "other": {"command": "other"},
            "remote": {"url": "https://example.invalid/private-4"},
        },
    });
    let login = user.file("home/.mine/login.json", "private-5");
    user.file("home/.mine/settings.json", settings.to_string());
    user.file("home/.mine/rules.md", "Be brief.");
    user.file("home/.mine/skills/a/.env", "A=private-6");
    user.file("home/.mine/skills/a/notes.md", format!("private-7 {KEY}"));
    let skill = user.file("home/.mine/skills/a/SKILL.md", "Count.");
    symlink(login, Path::new(&skill).with_file_name("link.md")).unwrap();

    let options = ["Do it", "--mcp=docs", "--lane=Strict", "--on-violation=refuse"];
    let mut ran = user.provost(&[&RUN[..], &options].concat()).exits(0);
    for left_out in ["login.json", "hooks", "style.apiKey", "DOCS_TOKEN", "--mcp other", "notes.md"]
    {
        ran = ran.says(left_out);
    }
    let files = &sent(&user, 0)["files"];
    assert!(!files.to_string().contains("private"), "{files}");
    let brought = [&files["rules.md"], &files["skills/a/SKILL.md"], &files["server"]];
    assert_eq!(brought, ["Be brief.", "Count.", "serving\n"]);
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(files["settings.json"].as_str().unwrap())
            .unwrap(),
        json!({
            "style": {"tone": "dry", "updates": false},
            "servers": {"docs": {"command": server, "env": {"DEPTH": "2"}}},
        })
    );
    // The lane allows the agent's interpreter, and still the agent passes no allowance on.
    let blocked = user.events("exec").into_iter().filter(|exec| exec["allowed"] == false);
    assert_eq!(
        blocked.map(|exec| exec["argv"].clone()).collect::<Vec<_>>(),
        [json!(["uname", "-a"])]
    );
}

#[test]
fn exit_status_0_does_not_mean_finished() {
    let cases = [
        ("--idle", Reply::text("true")),
        ("--once", Reply::error(400, "the prompt is too long")),
        ("--insist", Reply::error(400, "the prompt is too long")),
        ("--once", Reply::text("touch done").cut_short()),
    ];
    for (flag, reply) in cases {
        let user = user(&[("done", "")]).with_replies(vec![reply]);
        user.provost(&[&RUN[..], &["Do it", "--attempts=1", "--", flag]].concat()).exits(1);
        assert!(user.events("attempt_ended")[0]["cut_short"].is_string(), "{flag}");
    }
}

#[test]
fn a_wrong_call_spends_nothing() {
    let user = user(&[]).with_replies(vec![Reply::text("true")]);
    user.file("provost/agents/typo.toml", PROFILE.replace("litter", "liter"));
    user.file("provost/agents/blank.toml", PROFILE.replace("{url}", "{uri}"));
    user.file("provost/agents/out.toml", PROFILE.replace(".mine/skills", "../skills"));
    user.file("provost/agents/keyless.toml", PROFILE.replace("anthropic/", "openai/"));
    let cases: [(&[&str], &str); 11] = [
        (&["--agent=codex"], "npm install -g @openai/codex"),
        (&["--agent=mime"], "did you mean `mine`?"),
        (&["--agent=typo"], "typo.toml:5"),
        (&["--agent=blank"], "blank.toml:8"),
        (&["--agent=out"], "out.toml:6"),
        (&["--agent=keyless"], "set OPENAI_API_KEY"),
        (&["--agent=mine", "--model=openai/gpt-5"], "cannot use openai/gpt-5"),
        (&["--agent=mine", "--model=anthropic/unheard-of"], "price"),
        (&["--agent=mine", "--mcp=docs"], "no MCP server `docs`"),
        (&["--agent=mine", "--command=true"], "drop one"),
        (&["--", "--fast"], "for a third-party agent"),
    ];
    for (args, words) in cases {
        user.provost(&[&["run", "Do it", "--budget=1"], args].concat()).exits(2).says(words);
    }
    assert!(user.server().requests().is_empty());
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_paused_agent_is_started_again() {
    let is_first = std::sync::atomic::AtomicBool::new(true);
    let user = user(&[]).with_model(move |_| {
        let is_first = is_first.swap(false, std::sync::atomic::Ordering::SeqCst);
        Reply::text(if is_first { "sleep 600" } else { "touch done" })
    });
    let running = user.spawn(&[&RUN[..], &["Do it"]].concat());
    crate::user::until("it calls", || !user.server().requests().is_empty());
    user.provost(&["pause", "last"]).exits(0);
    running.wait().exits(3);
    assert_eq!(user.delivered(&user.json(&["resume", "last"], 0), "done"), "");
}

#[test]
fn a_follow_up_and_a_rebase_start_the_same_agent_and_tell_it_what_went_before() {
    let user = user(&[]).with_model(|request| {
        Reply::text(match request.text() {
            it if it.contains("resolve the conflicts in done") => "echo both > done",
            it if it.contains("One more") => "echo second >> done",
            _ => "echo first > done",
        })
    });
    let told = || user.server().requests().last().unwrap().text();
    user.json(&[&RUN[..], &["Begin", "--branch=work", "--", "--calm"]].concat(), 0);
    let run = user.json(&["run", "--continue=last", "One more"], 0);
    assert_eq!(user.delivered(&run, "done"), "first\nsecond");
    assert!(["--calm", "Begin", "echo first"].iter().all(|it| told().contains(it)), "{}", told());

    user.repo.write("done", "main\n");
    user.repo.commit_all("Get there first");
    let run = user.json(&["rebase", "last"], 0);
    assert!(user.delivered(&run, "done") == "both" && run["agent"]["name"] == "mine", "{run:#}");
    assert!(["--calm", "Begin", "One more"].iter().all(|it| told().contains(it)), "{}", told());
    user.provost(&["verify", "last"]).exits(0);

    // With nothing to resolve, it need not even be installed.
    fs::remove_file(Path::new(&user.env["HOME"]).join("apps/mine")).unwrap();
    user.repo.write("later", "");
    user.repo.commit_all("Move on");
    assert_eq!(user.json(&["rebase", "last"], 0)["calls"], 0);
}
