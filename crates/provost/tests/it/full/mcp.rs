//! Real MCP clients call every verb: the official Python one, Claude Code and opencode.

use provost_scripted::{Reply, Request};
use provost_testkit::Repo;
use provost_testkit::real::outside;
use serde_json::json;

use crate::index_tools::{SHOP, verbs};
use crate::user::User;

const CLIENT: &str = r#"import asyncio, json, os, sys
from mcp import Client, StdioServerParameters

async def main() -> None:
    server = StdioServerParameters(command=sys.argv[1], args=["mcp"], env=dict(os.environ))
    async with Client(server) as client:
        listed = {tool.name for tool in (await client.list_tools()).tools}
        for name, arguments, words in json.loads(sys.argv[2]):
            result = await client.call_tool(name, arguments)
            assert name in listed and not result.is_error and words in result.content[0].text, result
            print(name)

asyncio.run(main())
"#;

#[test]
fn the_official_python_client_calls_every_verb() {
    let user = User::new(Repo::with(&SHOP));
    let mut python = user.program(outside("mcp").join("bin/python").to_str().unwrap());
    let calls = json!(verbs()).to_string();
    let ran = python.args(["-c", CLIENT, env!("CARGO_BIN_EXE_provost"), &calls]).output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    assert_eq!(String::from_utf8_lossy(&ran.stdout).lines().count(), verbs().len());
}

/// `agent` knows Provost's tools by their ids after `prefix`.
fn calls_every_verb(agent: &str, prefix: &'static str) {
    let user = super::agents::user();
    for (path, text) in SHOP {
        user.repo.write(path, text);
    }
    user.repo.commit_all("Add a shop");
    let user = user.with_model(move |request: &Request| {
        match verbs().into_iter().nth(request.tool_results().len()) {
            Some((id, arguments, _)) => Reply::tool(format!("{prefix}{id}"), arguments),
            None => Reply::text("The total is added up in prices.py."),
        }
    });
    user.json(&["run", "Explain the total", "--agent", agent, "--lane=explain", "--budget=5"], 0);

    let last = user.server().requests().pop().unwrap();
    assert!(!last.body["tools"].to_string().contains("fs_read"));
    assert_eq!(last.tool_results().len(), verbs().len());
    for (result, (id, _, words)) in last.tool_results().iter().zip(verbs()) {
        assert!(result.text.contains(words), "{id}: {}", result.text);
    }
    assert_eq!(user.events("tool_result").len(), verbs().len());
}

#[test]
fn claude_code_calls_every_verb() {
    calls_every_verb("claude", "mcp__provost__");
}

#[test]
fn opencode_calls_every_verb() {
    calls_every_verb("opencode", "provost_");
}
