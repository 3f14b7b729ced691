//! Who gets in: tokens, hosts, origins and the rate.

use provost_testkit::Repo;
use reqwest::Method;
use rustix::process::Signal;
use serde_json::json;

use super::Served;
use crate::user::User;

fn user() -> User {
    User::new(Repo::with(&[("a.txt", "a\n")]))
}

#[test]
fn only_health_answers_without_a_token() {
    let user = user();
    let served = Served::by(&user);
    assert_eq!(served.send(served.bare(Method::GET, "/health")).is(200).json()["status"], "ok");
    for path in ["/openapi.json", "/nowhere"] {
        let refused = served.send(served.bare(Method::GET, path)).is(401);
        assert_eq!(refused.header("content-type"), "application/problem+json");
        assert_eq!(refused.json()["detail"], "a token is needed");
        served.send(served.bare(Method::GET, path).bearer_auth("wrong")).is(401);
    }
    let request = || served.bare(Method::GET, "/openapi.json");
    served.send(request().header("X-Harness-Token", &served.token)).is(200);
    served.send(request().basic_auth("anyone", Some(&served.token))).is(200);
    served.get("/nowhere").is(404);
    assert_eq!(served.post("/openapi.json", &json!({})).is(405).header("allow"), "GET,HEAD");
    served.process.signal(Signal::TERM);
    served.process.wait().exits(0);
}

#[test]
fn a_named_token_works_until_it_is_revoked_and_is_not_stored() {
    let user = user();
    let served = Served::by(&user);
    let made = user.json(&["token", "add", "reviewer", "--read-only"], 0);
    let token = made["token"].as_str().unwrap();
    let ask = |method| served.send(served.bare(method, "/openapi.json").bearer_auth(token));
    ask(Method::GET).is(200);
    assert_eq!(ask(Method::POST).is(403).json()["detail"], "the token of reviewer is read-only");
    user.provost(&["token", "add", "Reviewer"]).exits(2).says("already");
    user.provost(&["token", "list"]).exits(0).says("reviewer  read-only");
    for file in ["ledger.db", "ledger.db-wal"] {
        let bytes = std::fs::read(user.home().join(file)).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains(token));
    }
    user.provost(&["token", "revoke", "reviewr"]).exits(2).says("did you mean `reviewer`?");
    let run = served.start(&json!({"task": "Wait", "command": "sleep 600"}));
    let stream = served.bare(Method::GET, &format!("{run}/events")).bearer_auth(token);
    let stream = served.runtime.block_on(async { stream.send().await }).unwrap();
    user.provost(&["token", "revoke", "reviewer"]).exits(0);
    ask(Method::GET).is(401);
    let seen = served.runtime.block_on(stream.text()).unwrap();
    assert!(seen.contains("run_started") && !seen.contains("event: end"), "{seen}");
}

#[test]
fn another_site_cannot_use_a_signed_in_browser() {
    let user = user();
    user.configure("[serve]\nurl = 'HTTPS://provost.example.com/'");
    let served = Served::by(&user);
    let link = served.bare(Method::GET, &format!("//elsewhere?token={}&a=1", served.token));
    let signed_in = served.send(link).is(303);
    assert_eq!(signed_in.header("location"), "/elsewhere?a=1");
    let (cookie, flags) = signed_in.header("set-cookie").split_once(';').unwrap();
    assert!(flags.ends_with("HttpOnly; SameSite=Lax; Secure"), "{flags}");

    let request = |method| served.bare(method, "/openapi.json").header("cookie", cookie);
    for (name, value, status) in [
        ("host", "localhost:1", 200),
        ("host", "[::1]:1", 200),
        ("host", "Provost.example.com", 200),
        ("host", "rebound.example.com", 403),
        ("host", "localhost.example.com", 403),
        ("origin", &served.url, 200),
        ("origin", "https://provost.example.com", 200),
        ("origin", "http://127.0.0.1:1", 403),
        ("origin", "null", 403),
    ] {
        assert_eq!(served.send(request(Method::GET).header(name, value)).status, status, "{value}");
    }
    served.send(request(Method::POST)).is(403);
}

#[test]
fn a_client_that_asks_too_often_holds_up_nobody_else() {
    let user = user();
    user.configure("[serve]\nrate = 1");
    let served = Served::by(&user);
    let answers = (0..1000).map(|_| served.send(served.bare(Method::GET, "/nowhere")));
    let refused = answers.skip(5).find(|answer| answer.status != 401).unwrap().is(429);
    assert_eq!(refused.header("retry-after"), "1");
    served.get("/nowhere").is(404);
}

#[test]
fn a_server_that_cannot_start_says_why() {
    let user = user();
    let served = Served::by(&user);
    let taken = served.url.trim_start_matches("http://");
    user.provost(&["serve", "--listen", taken]).exits(4).says("port 0 takes a free one");
    user.provost(&["serve", "--repo", "gone"]).exits(2).says("there is no folder");
    user.configure("[serve]\nlisten = 'everywhere'");
    user.provost(&["serve"]).exits(2).says("config.toml:2");
}
