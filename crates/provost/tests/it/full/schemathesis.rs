//! The server, as other people's programs judge it.

use provost_testkit::real::outside;
use serde_json::json;

use crate::serve::Served;
use crate::serve::hooks::Receiver;
use crate::stage::owner;
use crate::user::User;

/// Reads a webhook and the metrics with the reference libraries.
const READER: &str = "
import json, sys
from prometheus_client.parser import text_string_to_metric_families
from standardwebhooks import Webhook

secret, headers, body, metrics = sys.argv[1:]
print(Webhook(secret).verify(body, json.loads(headers))['type'])
print(*sorted({family.type for family in text_string_to_metric_families(metrics)}))
";

fn judge(user: &User, program: &str, args: &[&str]) -> String {
    let program = outside("schemathesis").canonicalize().unwrap().join("bin").join(program);
    let mut command = user.program(program.to_str().unwrap());
    let ran = command.current_dir(user.home()).args(args).output().unwrap();
    let [out, err] = [ran.stdout, ran.stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
    assert!(ran.status.success(), "{out}\n{err}");
    out
}

/// The server has no API key, so nothing that is sent can reach a model.
#[test]
fn schemathesis_finds_nothing() {
    let mut user = owner(&[]);
    let ended = user.json(&["run", "Touch", "--command", "touch a"], 0);
    // Short names and small numbers are the first that it tries.
    user.configure("[serve]\nold_clients = true");
    let server = Served::by(&user);
    let plan = json!({"tasks": [{"id": "0", "goal": "Touch"}]});
    let project = json!({"name": "0", "plan": plan, "command": "touch a"});
    assert!(server.post("/api/projects", &project).status < 300);
    let cards = json!({"run_id": "0", "command": "touch a", "linger_seconds": 3600});
    server.post("/pas/v1/runs/start", &cards).is(200);
    drop(server);

    user.configure("[serve]\nrate = 100000");
    let server = Served::by(&user);
    let files = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/full/schemathesis");
    user.set("ENDED", ended["run_id"].as_str().unwrap());
    user.set("SCHEMATHESIS_HOOKS", format!("{files}/fresh_keys.py"));
    user.set("PYTHONDONTWRITEBYTECODE", "1");
    let config = format!("--config-file={files}/schemathesis.toml");
    let document = format!("{}/openapi.json", server.url);
    let token = format!("--header=Authorization: Bearer {}", server.token);
    let options = "--checks=all --max-examples=10 --seed=1 --no-shrink --continue-on-failure \
                   --request-timeout=120 --suppress-health-check=all --no-color";
    let args = [&config, "run", &document, &token].into_iter().chain(options.split_whitespace());
    let report = judge(&user, "schemathesis", &args.collect::<Vec<_>>());
    assert!(report.contains(" passed"), "{report}");
}

#[test]
fn reference_libraries_read_the_webhooks_and_the_metrics() {
    let (mut user, receiver) = (owner(&[]), Receiver::answering(&[]));
    let secret = format!("whsec_{}", "c2VjcmV0".repeat(4));
    user.set("HOOK", &secret);
    user.configure(&format!("[serve.outbound.a]\nurl = '{}'\nsecret = '<env:HOOK>'", receiver.url));
    let server = Served::by(&user);
    server.start(&json!({"task": "Grüße", "command": "touch a"}));
    let got = &receiver.after(1)[0];
    let (headers, metrics) = (json!(got.headers).to_string(), server.get("/metrics").text);
    let read = judge(&user, "python", &["-c", READER, &secret, &headers, &got.body, &metrics]);
    assert_eq!(read, "run.ended\ncounter gauge histogram\n");
}
