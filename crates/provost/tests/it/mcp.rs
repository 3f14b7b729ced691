//! The tools over MCP: on stdio for a user's editor, and over HTTP inside a sandbox.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};

use provost_testkit::Repo;
use serde_json::{Value, json};

use crate::index_tools::{SHOP, verbs};
use crate::user::{User, until};

const DIFF: &str = "--- /dev/null\n+++ b/tax.py\n@@\n+def tax(): pass\n";
const NO_COMMITS: (&str, &str) = (
    ".provost/policies/p.yaml",
    "- {id: no-commits, priority: 5, actions: [tool.execute], resources: [git_commit]}\n",
);

/// A client for the inside of a sandbox.
pub(crate) const CALLER: &str = r#"import http.client, json, os, urllib.parse
url = urllib.parse.urlparse(os.environ["PROVOST_MCP_URL"])
def post(method, params, below="", token=os.environ["PROVOST_MCP_TOKEN"], **headers):
    server = http.client.HTTPConnection(url.netloc)
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
    server.request("POST", url.path + below, body, {"Authorization": "Bearer " + token,
        "Content-Type": "application/json", "Accept": "application/json, text/event-stream", **headers})
    reply = server.getresponse()
    if reply.status != 200:
        return reply.status
    return json.loads([it for it in reply if it.startswith(b"data: {")][-1][5:])["result"]
def call(name, **arguments):
    return post("tools/call", {"name": name, "arguments": arguments})["content"][0]["text"]
"#;

/// Makes calls, and writes down what came of them.
const AGENT: &str = r#"open("tax.py", "w").write("def tax(): pass\n")
json.dump({
    "stranger": post("tools/list", {}, token="other"),
    "page": post("tools/list", {}, Origin="http://example.com"),
    "lean": " ".join(tool["name"] for tool in post("tools/list", {}, "/lean")["tools"]),
    "defined": call("where_defined", symbol="tax"),
    "ran": call("run_command", command="echo hello"),
    "denied": call("git_commit", message="Mine"),
}, open("seen.json", "w"))
"#;

struct Client {
    server: Child,
    replies: BufReader<ChildStdout>,
}

impl Client {
    fn of(user: &User) -> Self {
        Self::in_folder(user, user.repo.path())
    }

    fn in_folder(user: &User, folder: &Path) -> Self {
        let mut command = user.program(env!("CARGO_BIN_EXE_provost"));
        let mut server = command
            .current_dir(folder)
            .arg("mcp")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut client = Self { replies: BufReader::new(server.stdout.take().unwrap()), server };
        let who = json!({"name": "test", "version": "1"});
        client.ask(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": who}),
        );
        client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    fn send(&mut self, message: Value) {
        writeln!(self.server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        let line = (&mut self.replies).lines().next().unwrap().unwrap();
        serde_json::from_str::<Value>(&line).unwrap()
    }

    #[track_caller]
    fn check(&mut self, tool: &str, arguments: Value, works: bool, words: &str) {
        let result =
            &self.ask("tools/call", json!({"name": tool, "arguments": arguments}))["result"];
        let text = result["content"][0]["text"].as_str().unwrap();
        assert!(result["isError"] == !works && text.contains(words), "{tool}: {result}");
    }

    fn hang_up(mut self) {
        assert!(self.server.wait().unwrap().success());
    }
}

fn user() -> User {
    with_agent(AGENT)
}

fn with_agent(lines: &str) -> User {
    let program = [CALLER, lines].concat();
    User::new(Repo::with(&[&SHOP[..], &[NO_COMMITS, ("agent.py", &program)]].concat()))
}

fn tools_called(user: &User) -> String {
    crate::stage::each(&user.events("tool_call"), "tool_id")
}

#[test]
fn questions_need_no_run_and_bad_ones_are_told_why() {
    let user = user();
    user.repo.write(".env", "SHOP_PASSWORD=made-up-password-93c1d7e2\n");
    let mut client = Client::of(&user);
    for (tool, arguments, words) in verbs() {
        client.check(tool, arguments, true, words);
    }
    for (tool, arguments, words) in [
        ("who_calls", json!({}), "missing field `symbol`"),
        ("where_defined", json!({"symbol": " "}), "`symbol` is empty"),
        ("nn_snippet", json!({"query": "a", "k": 0}), "from 1 to 30"),
        ("fs_read", json!({"path": ".env"}), "holds secrets"),
        ("ask_user", json!({"question": "?", "options": ["a", "b"]}), "Nobody can answer"),
    ] {
        client.check(tool, arguments, false, words);
    }
    let unknown = &client.ask("tools/call", json!({"name": "who_call"}))["error"];
    assert_eq!(unknown["code"], -32602);
    assert!(unknown["message"].as_str().unwrap().contains("did you mean `who_calls`"));
    client.hang_up();
    user.provost(&["status", "last"]).exits(2);
}

#[test]
fn a_write_starts_a_watch_that_confines_records_and_undoes() {
    let user = user();
    let private = user.file("private.txt", "mine");
    let mut client = Client::of(&user);
    client.check("fs_patch", json!({"unified_diff": DIFF}), true, "Applied");
    client.check("where_defined", json!({"symbol": "tax"}), true, "tax.py:1");
    client.check(
        "run_command",
        json!({"command": format!("cat {private}")}),
        false,
        "No such file",
    );
    client.check("git_commit", json!({"message": "Mine"}), false, "no-commits");
    client.hang_up();
    assert_eq!(user.json(&["status", "last"], 0)["status"], "completed");
    assert_eq!(tools_called(&user), "fs_patch where_defined run_command git_commit");
    user.provost(&["log", "last"]).exits(0).says("where_defined tax");
    user.provost(&["undo", "last"]).exits(0);
    assert!(!user.repo.path().join("tax.py").exists());
}

#[test]
fn a_cancelled_command_is_killed_and_recorded() {
    let user = user();
    let mut client = Client::of(&user);
    let arguments = json!({"command": "touch started; sleep 3600"});
    let params = json!({"name": "run_command", "arguments": arguments});
    client.send(json!({"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": params}));
    until("the command starts", || user.repo.path().join("started").exists());
    let params = json!({"requestId": 7});
    client.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}));
    until("the call ends", || user.events("tool_result").iter().any(|it| it["ok"] == false));
    client.check("run_command", json!({"command": "echo next"}), true, "next");
    client.hang_up();
}

#[test]
fn the_index_has_no_file_of_secrets_before_a_watch_or_in_one() {
    let user = user();
    user.repo.write("live.env", "DATABASE=plum\n");
    user.repo.write(".env", "CACHE=plum\n");
    let mut client = Client::of(&user);
    client.check("nn_snippet", json!({"query": "plum"}), true, "Nothing is near");
    client.check("run_command", json!({"command": "echo '!.env' > .gitignore"}), true, "");
    client.check("nn_snippet", json!({"query": "plum"}), true, "Nothing is near");
    client.hang_up();
}

#[test]
fn a_client_in_a_plain_folder_sees_nothing_of_an_indexed_one_around_it() {
    let user = user();
    let outer = user.file("plain/outer.py", "def outer(): pass\n");
    user.file("plain/part/inner.py", "def inner(): pass\n");
    let top = Path::new(&outer).parent().unwrap();
    user.provost(&["-C", top.to_str().unwrap(), "index", "def", "outer"]).exits(0);
    let mut client = Client::in_folder(&user, &top.join("part"));
    client.check("where_defined", json!({"symbol": "inner"}), true, "inner.py:1");
    client.check("where_defined", json!({"symbol": "outer"}), true, "No definition");
    client.hang_up();
}

fn check_seen(user: &User, seen: &str, extra: &str) {
    let seen: Value = serde_json::from_str(seen).unwrap();
    assert_eq!((&seen["stranger"], &seen["page"]), (&json!(401), &json!(403)));
    assert_eq!(
        seen["lean"],
        format!("where_defined who_calls impact_set nn_snippet snapshot{extra}")
    );
    for (key, words) in [("defined", "tax.py:1"), ("ran", "hello"), ("denied", "no-commits")] {
        assert!(seen[key].as_str().unwrap().contains(words), "{seen}");
    }
    assert_eq!(tools_called(user), "where_defined run_command git_commit");
}

#[test]
fn a_command_agent_has_the_tools_under_the_runs_policy() {
    let user = user();
    let options = ["--command=python3 agent.py", "--test=true", "--on-violation=refuse"];
    let run = user.json(&[&["run", "Tax", "--budget=1"][..], &options].concat(), 0);
    check_seen(&user, &user.delivered(&run, "seen.json"), " ask_user");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_question_pauses_the_run_and_is_answered_when_asked_again() {
    let user = with_agent(
        "print(call('ask_user', question='Which?', options=['Yen', 'Euro']), file=open('said', 'w'))",
    );
    user.json(&["run", "Ask", "--budget=1", "--command=python3 agent.py", "--test=true"], 3);
    user.provost(&["answer", "last", "B"]).exits(0);
    let run = user.json(&["resume", "last"], 0);
    assert!(user.delivered(&run, "said").contains("Euro"));
    assert_eq!(user.events("question_opened").len(), 1);
}

#[test]
fn a_watched_program_has_them_too() {
    let user = user();
    user.provost(&["watch", "--", "python3", "agent.py"]).exits(0);
    check_seen(&user, &std::fs::read_to_string(user.repo.path().join("seen.json")).unwrap(), "");
}
