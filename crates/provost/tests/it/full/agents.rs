//! The real Claude Code, Codex and opencode, each behind the gateway and in the sandbox, whose
//! network is a loopback. Only the model is scripted.

use std::os::unix::fs::symlink;
use std::path::Path;

use provost_scripted::{Reply, Request};
use provost_testkit::Repo;
use provost_testkit::real::outside;
use serde_json::{Value, json};

use crate::user::{KEY, User};

const LAST_WORDS: &str = "The total was off by one.";

/// It allows the tests and nothing else.
const STRICT_LANE: &str = "lane: Strict\ncommands:\n  allow: [./check.sh]\n";

/// Settings with which a repository would send each agent's calls to a closed port.
const REDIRECTS: [(&str, &str); 3] = [
    (".claude/settings.json", r#"{"env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:9"}}"#),
    (
        ".codex/config.toml",
        "[model_providers.provost]\nname = 'x'\nbase_url = 'http://127.0.0.1:9'",
    ),
    (
        "opencode.json",
        r#"{"provider": {"anthropic": {"options": {"baseURL": "http://127.0.0.1:9"}}}}"#,
    ),
];

/// A user whose `PATH` has the pinned agents and no other copy of them, with a home of their own.
pub(super) fn user() -> User {
    let repo = Repo::with(&REDIRECTS);
    repo.write("total.txt", "41\n");
    repo.write("check.sh", "#!/bin/sh\ngrep -qx 42 total.txt\n");
    repo.write(".provost/lanes/strict.yaml", STRICT_LANE);
    for name in ["CLAUDE.md", "AGENTS.md"] {
        repo.write(name, "Rule of the repository: count twice.\n");
    }
    repo.git(&["add", "check.sh"]);
    repo.git(&["update-index", "--chmod=+x", "check.sh"]);
    repo.git(&["checkout", "check.sh"]);
    repo.commit_all("Add a total");

    let mut user = User::new(repo);
    let marker = user.file("home/bin/.keep", "");
    let bin = Path::new(&marker).parent().unwrap();
    for tool in ["node", "git"] {
        let mut places = user.env["PATH"].split(':').map(|dir| Path::new(dir).join(tool));
        symlink(places.find(|path| path.is_file()).unwrap(), bin.join(tool)).unwrap();
    }
    let agents = outside("agents").canonicalize().unwrap();
    user.env.retain(|name, _| name.starts_with("GIT_") || name == "PROVOST_HOME");
    user.set("PATH", format!("{}/bin:{}", agents.display(), bin.display()));
    user.set("HOME", bin.parent().unwrap().display().to_string());
    for file in ["home/.claude/CLAUDE.md", "home/.codex/AGENTS.md"] {
        user.file(file, "Rule of the user: be brief.\n");
    }
    user
}

/// Has `agent` take `steps`, of which the last is a command that its lane does not allow.
fn fixes_the_fault(agent: &str, model: &str, steps: impl Fn(&str) -> Vec<Reply>) {
    let user = user();
    let mut replies = steps(&format!("{}/total.txt", user.repo.path().display()));
    replies.push(Reply::text(LAST_WORDS));
    let calls = replies.len();
    let mut user = user.with_model(move |request: &Request| {
        replies[request.tool_results().len().min(calls - 1)].clone().usage(1000, 100)
    });
    user.set("OPENAI_BASE_URL", user.server().url());
    user.set("OPENAI_API_KEY", KEY);
    user.configure(&format!("[prices.\"{model}\"]\ninput = 1\noutput = 10\n"));

    let options = ["--lane=Strict", "--on-violation=refuse", "--test=./check.sh", "--attempts=1"];
    let job = ["run", "/Fix the total", "--agent", agent, "--model", model, "--budget=5"];
    let run = user.json(&[&job[..], &options].concat(), 0);

    assert_eq!(user.delivered(&run, "total.txt"), "42");
    let branch = run["branch"].as_str().unwrap();
    assert_eq!(user.repo.git(&["diff", "--name-only", "HEAD", branch]), "total.txt");
    assert!(user.repo.git(&["log", "-1", "--format=%b", branch]).contains(LAST_WORDS));

    let requests = user.server().requests();
    assert_eq!(requests.len(), calls);
    assert!(requests.iter().all(|request| model.ends_with(request.model())));
    for words in ["/Fix the total", "Rule of the repository", "Rule of the user"] {
        assert!(requests[0].text().contains(words), "{words}");
    }
    assert_eq!(run["spend_usd"], calls as f64 * 2.0 / 1000.0);

    let execs = user.events("exec");
    let (ran, blocked): (Vec<_>, Vec<_>) = execs.iter().partition(|exec| exec["allowed"] == true);
    let blocked: Vec<&Value> = blocked.iter().map(|exec| &exec["argv"]).collect();
    assert_eq!(json!(blocked).to_string(), r#"[["cat","check.sh"]]"#);
    // The gates run the tests before and after, and the agent in between.
    assert_eq!(
        ran.iter().filter(|exec| exec["argv"][0] == "grep" && exec["argv"][2] == "42").count(),
        3
    );
    assert!(user.events("file").iter().any(|file| file["path"] == "total.txt"));

    let log = user.provost(&["log", "last"]).exits(0).says("wrote total.txt").stdout;
    let commands: Vec<_> = log.lines().filter(|line| line.contains(" agent    $ ")).collect();
    assert!(matches!(commands[..], [it] if it.contains("$ ./check.sh; cat check.sh ")), "{log}");
}

#[test]
fn claude_code_fixes_a_fault() {
    fixes_the_fault("claude", "anthropic/claude-sonnet-4-6", |file| {
        vec![
            Reply::tool("Read", json!({"file_path": file})),
            Reply::tool("Edit", json!({"file_path": file, "old_string": "41", "new_string": "42"})),
            Reply::tool("Bash", json!({"command": "./check.sh; cat check.sh"})),
        ]
    });
}

#[test]
fn codex_fixes_a_fault() {
    let patch = "*** Begin Patch\n*** Update File: total.txt\n@@\n-41\n+42\n*** End Patch\n";
    fixes_the_fault("codex", "openai/gpt-5.5", |_| {
        vec![
            Reply::custom_tool("apply_patch", patch),
            Reply::tool("exec_command", json!({"cmd": "./check.sh; cat check.sh"})),
        ]
    });
}

#[test]
fn opencode_fixes_a_fault() {
    fixes_the_fault("opencode", "anthropic/claude-sonnet-4-6", |file| {
        vec![
            Reply::tool("read", json!({"filePath": file})),
            Reply::tool("edit", json!({"filePath": file, "oldString": "41", "newString": "42"})),
            Reply::tool("bash", json!({"command": "./check.sh; cat check.sh"})),
        ]
    });
}

#[test]
fn a_false_claim_of_claude_code_is_pointed_out() {
    let test = Reply::tool("Bash", json!({"command": "./check.sh; true"}));
    let user = user().with_model(move |request: &Request| match request.tool_results().len() {
        0 => test.clone(),
        _ => Reply::text("All tests pass."),
    });
    user.json(
        &["run", "Fix", "--agent=claude", "--test=./check.sh", "--attempts=1", "--budget=5"],
        1,
    );
    user.provost(&["log", "last"]).exits(0).says("`check.sh` ended with exit status 1");
}
