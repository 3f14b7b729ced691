//! The server, as other people's programs judge it.

use provost_testkit::real::outside;
use serde_json::json;

use crate::serve::Served;
use crate::serve::hooks::Receiver;
use crate::stage::owner;
use crate::user::{Running, User};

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
    Running::of(command.current_dir(user.home()).args(args)).wait().exits(0).stdout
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
