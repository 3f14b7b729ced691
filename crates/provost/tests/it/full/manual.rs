//! Runs the commands of the README and the docs, each page in one shell, in a small project of its
//! own. `manual/aids.toml` says what a command takes for granted, or why it cannot run here.

mod script;

use std::fs;
use std::net::TcpListener;
use std::path::Path;

use provost_scripted::{Reply, Request};
use serde_json::json;

use self::script::{Aids, Script};
use crate::docs_write::ANSWER;
use crate::project::root;
use crate::stage::{obey, task};
use crate::todo::item;
use crate::user::{KEY, Running, User, shell};

const DATES: &str = "def parse_date(text):\n    return text.split(\"-\")\n";

/// What the pages' examples name.
const PROJECT: [(&str, &str); 7] = [
    ("README.md", "# Shop\n\nIt sells tea.\n"),
    ("PRD.md", "# Archives\n\nLet users archive projects.\n"),
    ("provost.toml", "test = \"grep -q parse_date shop/dates.py\"\n"),
    ("shop/dates.py", DATES),
    ("shop/query.py", "class QuerySet:\n    def filter(self):\n        \"An expired session\"\n"),
    ("src/api/orders.py", "from shop.dates import parse_date\n\nOPENED = parse_date(\"2024\")\n"),
    ("prompt.md", "Answer politely. Refunds end after 30 days.\n"),
];

/// Plans, judges and codes, whatever it is asked.
fn model(request: &Request) -> Reply {
    let (text, tools) = (request.text(), request.body["tools"].to_string());
    let last = request.body["messages"].as_array().unwrap().last().unwrap();
    let has_acted = last["role"] == "tool" || last.to_string().contains("\"tool_result\"");
    let edit = "echo \"# seen on $(date +%N)\" >> shop/dates.py";
    if text.contains("You are a judge") {
        Reply::text(json!({"score": 1.0, "pass": true, "reason": "It is fine."}).to_string())
    } else if tools.contains("submit_plan") && text.contains("ISO weeks") && request.turn() == 0 {
        Reply::tool("ask_user", json!({"question": "Which?", "options": ["Red", "Blue"]}))
    } else if tools.contains("submit_plan") {
        Reply::tool("submit_plan", json!({"prd": "# Archives\n\nKeep them.", "tasks": tasks()}))
    } else if text.contains("29 February") && request.turn() == 0 {
        Reply::text(json!({"todo": [item("shop/dates.py", "parse_date", "replace")]}).to_string())
    } else if has_acted && text.contains("Proposed knowledge") {
        Reply::text("Proposed knowledge: Dates: all are UTC\nProposed knowledge: Money: in cents")
    } else if has_acted || !request.body["tools"].is_array() || text.contains("lose rows") {
        Reply::text("Answer politely, and look at shop/dates.py.")
    } else if text.contains("29 February") {
        shell("sed -i s/split/rsplit/ shop/dates.py")
    } else if request.first_user_text().contains('«') {
        obey(request)
    } else if text.contains("provost:write") {
        shell(&ANSWER.replace("cart\\/basket", "shop\\/dates"))
    } else if tools.contains("\"Bash\"") {
        Reply::tool("Bash", json!({ "command": edit }))
    } else {
        shell(edit)
    }
}

fn tasks() -> serde_json::Value {
    let adds = |id| task(id, &format!("echo {id} > {id}"), json!({"scope": [id], "creates": [id]}));
    json!([adds("api"), adds("ui")])
}

/// Someone with the project, the pinned agents, a model, and a port for their server.
fn reader() -> User {
    let mut user = super::agents::user().with_model(model);
    user.repo.git(&["rm", "-rq", "."]);
    for (path, text) in PROJECT {
        user.repo.write(path, text);
    }
    user.repo.write("plan.json", json!({"tasks": tasks()}).to_string());
    user.repo.commit_all("Open the shop");

    let binary = Path::new(env!("CARGO_BIN_EXE_provost")).parent().unwrap().display();
    user.set("PATH", format!("{binary}:{}:/usr/bin:/bin", user.env["PATH"]));
    user.set("CHECKOUT", root().display().to_string());
    user.set("MODEL_URL", user.server().url());
    user.set("OPENAI_API_KEY", KEY);
    user.set("OPENAI_BASE_URL", user.server().url());
    let scratch = user.file("tmp/keep", "").replace("/keep", "");
    user.set("TMPDIR", scratch);
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    user.set("ADDRESS", address.to_string());
    user.configure(&format!("[serve]\nlisten = \"{address}\"\n"));
    user
}

/// What went wrong on a page, if anything did.
fn fault(page: &str, script: &Script) -> Option<String> {
    let user = reader();
    let file = user.file("page.sh", &script.shell);
    let ran = Running::of(user.program("/bin/bash").arg(file)).wait();
    if ran.code != Some(0) {
        return Some(format!("{page}:\n{}\n{}", ran.stdout, ran.stderr));
    }
    // The folder is looked at once the arguments are understood, and before anything is done.
    script.unrun.iter().find_map(|arguments| {
        let arguments = ["-C", "/nowhere"].into_iter().chain(arguments.iter().map(String::as_str));
        let said = user.provost(&Vec::from_iter(arguments)).stderr;
        (!said.contains("no folder /nowhere")).then(|| format!("{page}: {said}"))
    })
}

#[test]
fn the_commands_in_the_docs_work() {
    let aids = Aids::read();
    let docs = fs::read_dir(root().join("docs")).unwrap().map(|file| file.unwrap().path());
    let pages = docs.filter(|path| path.extension().is_some_and(|it| it == "md"));
    let scripts: Vec<_> = (pages.chain([root().join("README.md")]))
        .filter_map(|path| {
            let page = path.file_name().unwrap().to_str().unwrap().to_owned();
            let script = Script::of(&page, &fs::read_to_string(&path).unwrap(), &aids)?;
            Some((page, script))
        })
        .collect();
    let has_page = |name: &&String| scripts.iter().any(|(page, _)| page == *name);
    assert_eq!(aids.pages().find(|name| !has_page(name)), None, "aids for a page with no commands");

    // To try one page: MANUAL_PAGE=bill.md
    let only = std::env::var("MANUAL_PAGE").unwrap_or_default();
    let chosen: Vec<_> = scripts.iter().filter(|(page, _)| page.starts_with(&only)).collect();
    assert!(!chosen.is_empty(), "no page has commands");
    let faults: Vec<_> = chosen.iter().filter_map(|(page, script)| fault(page, script)).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}
