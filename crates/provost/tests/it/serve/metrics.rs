//! `/metrics`, and the nightly audit, which it reports.

use reqwest::Method;

use super::Served;
use crate::stage::{goal, obey, owner};
use crate::user::until;

/// The sum of the series of `metric` whose labels have `words` in them.
fn sum(metrics: &str, metric: &str, words: &str) -> f64 {
    let lines = metrics.lines().filter_map(|it| it.strip_prefix(&format!("provost_{metric}{{")));
    let series = lines.filter_map(|it| it.rsplit_once(' ')).filter(|it| it.0.contains(words));
    series.map(|(_, value)| value.parse::<f64>().unwrap()).sum()
}

#[test]
fn metrics_follow_the_ledger_and_a_missed_audit_is_made_once() {
    let user = owner(&[]).with_model(obey);
    let run = user.json(&["run", &goal("touch a")], 0);
    let due = jiff::Timestamp::now();
    user.configure(&format!("[serve]\naudit_at = '{}'", due.strftime("%H:%M:%S%.f")));
    let server = Served::by(&user);
    server.send(server.bare(Method::GET, "/metrics")).is(401);
    server.get("/no/such/route").is(404);
    let mut text = String::new();
    until("the audit is made", || {
        text = server.get("/metrics").is(200).text;
        text.contains("provost_audit_faults{")
    });
    assert_eq!(sum(&text, "audit_faults", ""), 0.0);
    assert_eq!(sum(&text, "runs", "completed"), 1.0);
    assert_eq!(sum(&text, "spend_usd", "Code-Impl"), run["spend_usd"]);
    assert_eq!(sum(&text, "model_calls", ""), 2.0);
    assert_eq!(sum(&text, "http_requests_total", r#"route="/metrics",status="401""#), 1.0);
    assert_eq!(sum(&text, "http_requests_total", r#"route="other",status="404""#), 1.0);

    drop(server);
    let server = Served::by(&user);
    user.json(&["run", "Fail", "--command", "touch b", "--test", "test ! -e b"], 1);
    let before = server.get("/metrics").text;
    assert_eq!(sum(&before, "runs", "needs_review"), 1.0);
    assert!(sum(&before, "failed_kpis", "") >= 1.0, "{before}");
    user.provost(&["accept", "last", "--reason", "It is fine"]).exits(0);
    let after = server.get("/metrics").text;
    assert_eq!((sum(&after, "runs", "completed"), sum(&after, "runs", "")), (2.0, 2.0));
    let audited = |text: &str| sum(text, "audit_timestamp_seconds", "");
    assert_eq!(audited(&after), audited(&text));
}
