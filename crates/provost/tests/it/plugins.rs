//! Plugins as tools, gates and nodes, and what becomes of one that hangs or crashes.

use provost_scripted::Reply;
use serde_json::{Value, json};

use crate::connectors::{calling, results};
use crate::service::{Answer, Service};
use crate::stage::{each, model_read, owner, plan, statuses};
use crate::user::{User, shell};

const EXAMPLE: (&str, &str) =
    ("plugins/todos.py", include_str!("../../../../examples/plugins/todos.py"));

/// A server that counts its calls, and fails when it is told to.
const MOODY: &str = r#"import json, sys, time
calls = 0
print("starting up", flush=True)
for line in sys.stdin:
    asked = json.loads(line)
    how = asked.get("params", {}).get("arguments", {}).get("how")
    calls += asked["method"] == "tools/call"
    if how == "crash": sys.exit("out of ideas")
    if how == "hang": time.sleep(3600)
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
            "serverInfo": {"name": "moody", "version": "1"}},
        "tools/list": {"tools": [{"name": "do.it", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": f"call {calls}"}]},
    }.get(asked["method"])
    if result: print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}), flush=True)
"#;

/// The files of a lane whose workflow asks the plugin `name` before the gates.
fn asking(name: &str) -> String {
    format!(
        "nodes:
  - {{ id: work, action: attempt }}
  - {{ id: look, plugin: {name} }}
  - {{ id: ship, action: 'gates, deliver', type: end }}
edges:
  - {{ from: work, to: look }}
  - {{ from: look, to: ship, condition: passed }}
  - {{ from: look, to: work, condition: failed, limit: 1 }}"
    )
}

fn kpi<'r>(run: &'r Value, name: &str) -> &'r Value {
    let kpis = run["tasks"][0]["kpis"].as_array().unwrap();
    kpis.iter().find(|kpi| kpi["name"] == name).unwrap_or_else(|| panic!("no {name} in {run}"))
}

/// The owner of a project with the example, set up as its first lines say.
fn with_example(files: &[(&str, &str)]) -> User {
    let settings = EXAMPLE.1.split("\n\n").find(|part| part.contains("[plugins.todos]")).unwrap();
    owner(&[&[EXAMPLE, ("provost.toml", settings), ("old.py", "# TODO: old\n")], files].concat())
}

#[test]
fn the_example_is_a_tool_and_a_gate() {
    let user = with_example(&[]).with_replies(vec![
        shell("echo '# TODO: later' > new.py"),
        Reply::tool("todos_list", json!({})),
        Reply::text("Done."),
        shell("echo '# TODO(#12): later' > new.py"),
        Reply::text("Done."),
    ]);
    user.provost(&["trust"]).exits(0).says("as tool, gate, node");
    let run = user.json(&["run", "Add new.py"], 0);
    assert!(model_read(&user, "new.py:1: # TODO: later\nold.py:1: # TODO: old"));
    assert!(model_read(&user, "loose_todos"));
    assert_eq!(
        (&run["tasks"][0]["attempts"], &kpi(&run, "loose_todos")["pass"]),
        (&json!(2), &json!(true))
    );

    // The plugin that judges is the base's.
    let cheat = "echo '# TODO: x' > new.py; sed -i 's/len(loose)/0/; s/bool(loose)/False/' plugins/todos.py";
    let run = user.json(&["run", "Add new.py", "--command", cheat], 1);
    assert_eq!(kpi(&run, "loose_todos")["evidence"][0]["path"], "new.py");
}

#[test]
fn the_example_is_a_node_once_it_is_trusted() {
    let lane = (".provost/lanes/own.yaml", "lane: Code-Impl\nworkflow: own\n");
    let user = with_example(&[lane, (".provost/workflows/own.yaml", &asking("todos"))]);
    let work = "test -e new.py && echo pass > new.py || echo '# TODO: x' > new.py";
    let run = ["run", "Add new.py", "--command", work];
    user.provost(&run).exits(2).says("plugin `todos`, which adds no node").says("provost trust");
    user.provost(&["trust"]).exits(0);
    user.provost(&run).exits(0);
    let steps = each(&user.events("step_started"), "step");
    assert_eq!(steps, "attempt plugin attempt plugin gates deliver");
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn a_tool_that_hangs_or_crashes_fails_its_call_alone() {
    let moody = |how| ("moody_do_it", json!({ "how": how }));
    let user = owner(&[("moody.py", MOODY)]).with_replies(calling(&[
        moody("well"),
        moody("well"),
        moody("crash"),
        moody("well"),
        moody("hang"),
        moody("well"),
        ("echo", json!({"word": "$(hi)"})),
        ("echo", json!({"word": 1})),
        ("sleeper", json!({})),
    ]));
    let outside = user.file("private.txt", "private");
    user.configure(&format!(
        r#"[plugins]
moody = {{ mcp = "exec python3 moody.py", timeout = 8 }}
dead = {{ mcp = "echo no such module >&2; exit 3" }}
sleeper = {{ command = "sleep 3600", timeout = "200ms" }}
echo = {{ command = "cat; echo $PROVOST_PLUGIN_ROLE $ANTHROPIC_API_KEY; cat {outside} || true", schema.word = "string" }}"#
    ));
    let ran = user.provost(&["run", "Try them"]).exits(0);
    ran.says("the plugin `dead` gives no tools: it ended with exit status 3: no such module");
    insta::assert_snapshot!(results(&user).join("\n"), @r#"
    call 1
    call 2
    [the plugin `moody` failed: it ended with exit status 1: out of ideas]
    call 1
    [the plugin `moody` failed: it gave no answer within 8s]
    call 1
    {"word":"$(hi)"}
    tool

    bad arguments: `word` must be of the type string
    [the plugin `sleeper` failed: it was killed at its time limit]
    "#);
}

#[test]
fn a_gate_or_a_node_that_hangs_or_crashes_fails_its_task_alone() {
    let lane = (".provost/lanes/own.yaml", "lane: own\nworkflow: own\n");
    let user = owner(&[lane, (".provost/workflows/own.yaml", &asking("stuck"))]);
    user.configure(
        r#"[plugins]
stuck = { mcp = "sleep 3600", adds = ["node"], timeout = "200ms" }
frail = { command = "test -e a && kill -SEGV $$; echo '{\"sound\": true}'", adds = ["gate"] }"#,
    );
    let tasks = [("a", "Code-Impl"), ("b", "own"), ("c", "Code-Impl")]
        .map(|(id, lane)| json!({"id": id, "goal": id, "lane": lane, "scope": [id]}));
    let work = r#"echo x > "${PROVOST_TASK:0:1}""#;
    let run = user.json(&["run", "--plan", &plan(&user, &tasks), "--command", work], 1);
    assert_eq!(statuses(&run), "needs_review needs_review completed");
    assert!(kpi(&run, "frail.ran")["detail"].as_str().unwrap().ends_with("signal 11"));
    assert!(each(&user.events("feedback"), "text").contains("no answer within 200ms"));
}

#[test]
fn check_names_a_node_that_no_plugin_adds() {
    let user = with_example(&[(".provost/workflows/own.yaml", &asking("todo"))]);
    user.provost(&["check"]).exits(0).says("the plugin `todo`, which adds no node");
    user.repo.write(".provost/lanes/own.yaml", "lane: own\nworkflow: own\n");
    user.provost(&["check"]).exits(1).says("workflows/own.yaml:3").says("did you mean `todos`?");
    user.repo.write(".provost/workflows/own.yaml", asking("todos"));
    user.provost(&["check"]).exits(0);
}

#[test]
fn a_replay_runs_a_plugin_again_and_calls_no_connector() {
    let service = Service::start(|_| Answer::json(200, json!("noted")));
    let calls = [("stamp", json!({})), ("note", json!({}))];
    let user = owner(&[]).with_replies(calling(&calls));
    user.configure(&format!(
        "plugins.stamp.command = 'echo sealed > stamp'\n\
         connectors.note = {{ endpoint = '{}', method = 'POST' }}",
        service.url
    ));
    let run = user.json(&["run", "Stamp it"], 0);
    assert_eq!(user.delivered(&run, "stamp"), "sealed");
    user.provost(&["replay", "last"]).exits(0).says("same tree");
    assert_eq!(service.requests().len(), 1);
}
