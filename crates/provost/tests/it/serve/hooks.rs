//! Webhooks, in and out.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use jiff::Timestamp;
use provost_scripted::Reply;
use reqwest::{Method, RequestBuilder};
use ring::hmac;
use serde_json::{Value, json};

use super::{Answer, Served};
use crate::stage::{model_read, owner};
use crate::user::{User, shell, until};

const SECRET: &str = "made-up-hook-secret-91c4";

/// A message that a [`Receiver`] got.
#[derive(Clone)]
pub(crate) struct Got {
    pub(crate) headers: HashMap<String, String>,
    pub(crate) body: String,
}

/// The other end of an outbound webhook.
pub(crate) struct Receiver {
    pub(crate) url: String,
    got: Arc<Mutex<Vec<Got>>>,
}

impl Receiver {
    /// It answers with these statuses, and after them with 200.
    pub(crate) fn answering(statuses: &'static [u16]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/hidden-path", listener.local_addr().unwrap());
        let got = Arc::<Mutex<Vec<Got>>>::default();
        let all = Arc::clone(&got);
        std::thread::spawn(move || {
            for (at, stream) in listener.incoming().flatten().enumerate() {
                let mut stream = BufReader::new(stream);
                let lines = stream.by_ref().lines().map_while(Result::ok).skip(1);
                let pair =
                    |line: String| line.split_once(": ").map(|it| (it.0.into(), it.1.into()));
                let headers: HashMap<String, String> = lines.map_while(pair).collect();
                let (mut body, length) =
                    (String::new(), headers["content-length"].parse().unwrap());
                stream.by_ref().take(length).read_to_string(&mut body).unwrap();
                all.lock().unwrap().push(Got { headers, body });
                let status = statuses.get(at).unwrap_or(&200);
                let reply = format!("HTTP/1.1 {status} X\r\nconnection: close\r\n\r\n");
                let _ = stream.get_mut().write_all(reply.as_bytes());
            }
        });
        Self { url, got }
    }

    /// All that it has got, once that is at least `count` messages.
    pub(crate) fn after(&self, count: usize) -> Vec<Got> {
        until("the messages arrive", || self.got.lock().unwrap().len() >= count);
        self.got.lock().unwrap().clone()
    }
}

impl Got {
    fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

fn tag(content: &str) -> hmac::Tag {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, SECRET.as_bytes()), content.as_bytes())
}

fn hex_tag(content: &str) -> String {
    tag(content).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

fn standard_signature(id: &str, time: &str, body: &str) -> String {
    format!("v1,{}", BASE64_STANDARD.encode(tag(&format!("{id}.{time}.{body}"))))
}

impl Served {
    /// A delivery to `ci` that was signed `age` seconds ago.
    fn standard(&self, id: &str, age: i64, body: &str) -> RequestBuilder {
        let time = (Timestamp::now().as_second() - age).to_string();
        let request = self.bare(Method::POST, "/hooks/ci").header("Webhook-Id", id);
        let request = request.header("Webhook-Signature", standard_signature(id, &time, body));
        request.header("Webhook-Timestamp", time).body(body.to_owned())
    }

    fn as_slack(&self, body: impl ToString) -> Answer {
        let (time, body) = (Timestamp::now().as_second(), body.to_string());
        let signature = format!("v0={}", hex_tag(&format!("v0:{time}:{body}")));
        let request = self.bare(Method::POST, "/hooks/chat").header("X-Slack-Signature", signature);
        self.send(request.header("X-Slack-Request-Timestamp", time).body(body))
    }

    fn as_github(&self, body: &Value) -> Answer {
        let signature = format!("sha256={}", hex_tag(&body.to_string()));
        let request = self.bare(Method::POST, "/hooks/hub");
        self.send(request.header("X-Hub-Signature-256", signature).json(body))
    }

    fn count_of_runs(&self) -> usize {
        self.get("/api/runs").json()["runs"].as_array().unwrap().len()
    }
}

fn with_hooks(mut user: User, settings: &str) -> User {
    user.set("HOOK", SECRET);
    user.configure(settings);
    user
}

/// A model that asks once, in words that would ring a whole channel.
fn asker() -> User {
    owner(&[]).with_model(|request| match request.turn() {
        0 => {
            Reply::tool("ask_user", json!({"question": "<!channel>?", "options": ["Red", "Blue"]}))
        }
        1 => shell("echo a > a"),
        _ => Reply::text("Done."),
    })
}

#[test]
fn a_signed_delivery_starts_one_run_and_no_other_does() {
    let hooks = "[serve.inbound.ci]\nsecret = '<env:HOOK>'\nbudget = 3\n\
                 command = 'echo \"$PROVOST_TASK\" > task'\n\
                 [serve.inbound.hub]\nscheme = 'github'\nsecret = '<env:HOOK>'\n\
                 command = 'echo \"$PROVOST_TASK\" > task'";
    let user = with_hooks(owner(&[]), hooks);
    let server = Served::by(&user);
    let body = r#"{"data": {"task": "Mend it", "thread": "t", "budget_usd": 99, "command": "x"}}"#;
    for wrong in [
        server.standard("1", 400, body),
        server.standard("1", -400, body),
        server.standard("1", 0, body).body(body.replace("Mend", "Bend")),
        server.bare(Method::POST, "/hooks/ci").bearer_auth(&server.token).body(body),
        server.bare(Method::POST, "/hooks/unknown").body(body),
    ] {
        server.send(wrong).is(401);
    }
    server.send(server.standard("1", 0, "{}")).is(422);
    assert_eq!(server.count_of_runs(), 0);

    let all = [(); 5].map(|()| server.standard("1", 0, body));
    let mut replies = std::thread::scope(|scope| {
        all.map(|it| scope.spawn(|| server.send(it))).map(|it| it.join().unwrap())
    });
    replies.sort_by_key(|reply| reply.status);
    assert_eq!(replies.each_ref().map(|reply| reply.status), [200, 200, 200, 200, 202]);
    let run = server.at_rest("/api/runs/last");
    assert_eq!((user.delivered(&run, "task").trim(), &run["cap_usd"]), ("Mend it", &json!(3.0)));

    drop(server);
    let server = Served::by(&user);
    let again = server.send(server.standard("1", 0, body)).is(200);
    assert_eq!(again.header("idempotent-replay"), "true");
    assert_eq!(again.json()["run_id"], run["run_id"]);
    assert_eq!(again.json()["thread_id"], "c453f865-834e-5c1e-8168-000af2aa8b08");

    let labeled = |by: &str, time: Timestamp| {
        json!({
            "action": "labeled", "label": {"name": "Provost"}, "sender": {"login": by},
            "repository": {"full_name": "o/r"},
            "issue": {"id": 5, "number": 7, "title": "Dates", "body": "Fix them<!-- unseen -->",
                "html_url": "https://github.com/o/r/issues/7", "updated_at": time,
                "user": {"login": "outsider"}, "author_association": "NONE"},
        })
    };
    let now = Timestamp::now();
    let mut commented = labeled("outsider", now);
    commented["action"] = "created".into();
    commented["comment"] =
        json!({"id": 9, "body": "/provost go", "author_association": "NONE", "updated_at": now});
    for idle in [json!({"zen": "ping"}), labeled("outsider", now), commented] {
        assert_eq!(server.as_github(&idle).is(200).json()["outcome"], "ignored");
    }
    server.as_github(&labeled("keeper", now - jiff::SignedDuration::from_hours(73))).is(401);
    server.as_github(&labeled("keeper", now)).is(202);
    let run = server.at_rest("/api/runs/last");
    server.as_github(&labeled("keeper", now)).is(200);
    assert!(user.delivered(&run, "task").trim().ends_with("issues/7 says:\n\nFix them"));
    assert_eq!(run["shared"]["issue"], "https://github.com/o/r/issues/7");
    assert_eq!(server.count_of_runs(), 2);
}

#[test]
fn a_slack_thread_starts_a_run_hears_its_question_and_answers_it() {
    let channel = Receiver::answering(&[]);
    let hooks = "[serve.inbound.chat]\nscheme = 'slack'\nbudget = 100\nsecret = '<env:HOOK>'\n\
                 [serve.outbound.channel]\nscheme = 'slack'\nurl = '<env:CHANNEL>'";
    let mut user = with_hooks(asker(), hooks);
    user.set("CHANNEL", &channel.url);
    let server = Served::by(&user);
    let say = |ts: &str, text: &str, mut more: Value| {
        let event = json!({"type": "app_mention", "user": "U7", "channel": "C1", "ts": ts,
            "thread_ts": "1700000000.000100", "text": format!("<@U1> {text}")});
        more.as_object_mut().unwrap().extend(event.as_object().unwrap().clone());
        let envelope = json!({"type": "event_callback", "team_id": "T1", "event": more});
        server.as_slack(envelope).is(200).json()
    };
    let check = server.as_slack(json!({"type": "url_verification", "challenge": "c4"}));
    assert_eq!(check.is(200).json()["challenge"], "c4");
    assert_eq!(say("1.1", "Paint", json!({"bot_id": "B1"}))["outcome"], "ignored");
    assert_eq!(say("1.1", "Paint", json!({"user_team": "T2"}))["outcome"], "ignored");
    let empty = server.as_slack("team_id=T1&user_id=U7&command=%2Fprovost&text=+").is(200);
    assert_eq!(empty.json()["text"], "Ignored: it does not say what to do.");

    let started = say("1.1", "Paint a &amp; b", json!({}));
    assert_eq!(started["thread_id"], "3d4cc390-5d45-56fd-b96b-27fbc25baa73");
    let asked = channel.after(1)[0].json();
    assert!(
        asked["text"].as_str().unwrap().contains("&lt;!channel&gt;?\nA: Red\nB: Blue"),
        "{asked}"
    );
    let outcomes = [("1.1", "Paint a &amp; b"), ("1.2", "Use a wide brush"), ("1.3", "b")];
    let outcomes = outcomes.map(|(ts, text)| say(ts, text, json!({}))["outcome"].clone());
    assert_eq!(outcomes, ["duplicate", "told", "answered"]);

    assert!(channel.after(2)[1].body.contains("ended as completed"));
    assert!(model_read(&user, "Paint a & b") && model_read(&user, "Use a wide brush"));
    assert_eq!(user.events("question_answered")[0]["answer"]["by"], "U7 (webhook chat)");
    assert_eq!(server.count_of_runs(), 1);
}

#[test]
#[cfg_attr(not(feature = "full-tests"), ignore = "slow; `--full` runs it")]
fn runs_of_the_command_line_are_told_of_though_either_end_was_down() {
    let (flaky, gone) = (Receiver::answering(&[503]), Receiver::answering(&[410]));
    let table = |name: &str, url: &str| {
        format!("[serve.outbound.{name}]\nurl = '{url}'\nsecret = '<env:HOOK>'\n")
    };
    let user = with_hooks(asker(), &(table("flaky", &flaky.url) + &table("gone", &gone.url)));
    let stop = |server: Served| {
        server.process.signal(rustix::process::Signal::TERM);
        server.process.wait().exits(0).stderr
    };
    user.json(&["run", "From before", "--command", "touch old"], 0);
    let server = Served::by(&user);
    server.get("/health").is(200);
    let run = user.json(&["run", "Paint"], 3);
    until("both have failed", || {
        let metrics = server.get("/metrics").text;
        metrics.contains(r#""flaky",outcome="failed"} 1"#) && metrics.contains("given_up\"} 1")
    });
    let said = stop(server);
    assert!(said.contains("answered 503") && said.contains("gets no more"), "{said}");
    assert!(!said.contains("hidden-path"), "{said}");

    user.provost(&["answer", "last", "A"]);
    user.provost(&["resume", "last"]);
    let _server = Served::by(&user);
    let got = flaky.after(3);
    let of_type =
        |kind: &str| got.iter().filter(|it| it.json()["type"] == kind).collect::<Vec<_>>();
    let (asked, ended) = (of_type("question.opened"), of_type("run.ended"));
    assert_eq!((asked.len(), ended.len()), (2, 1));
    assert_eq!(asked[0].headers["webhook-id"], asked[1].headers["webhook-id"]);
    assert_eq!(asked[1].json()["data"]["question"], run["question"]);
    let data = &ended[0].json()["data"];
    assert_eq!((&data["run_id"], &data["status"]), (&run["run_id"], &json!("completed")));
    for Got { headers, body } in &got {
        let signed =
            standard_signature(&headers["webhook-id"], &headers["webhook-timestamp"], body);
        assert_eq!(headers["webhook-signature"], signed);
    }
}

#[test]
fn a_webhook_that_cannot_work_keeps_the_server_from_starting() {
    let user = with_hooks(owner(&[]), "");
    for (settings, words) in [
        ("inbound.a = {secret = '<env:UNSET>'}", "in [serve.inbound.a]: UNSET is not set"),
        ("inbound.a = {secret = 'in-clear'}", "a key does not belong in a file"),
        ("inbound.a = {secret = '<env:HOOK>', repository = 'x'}", "no repository `x`"),
        ("inbound.'a/b' = {secret = '<env:HOOK>'}", "a webhook's name has"),
        ("outbound.a = {url = 'http://127.0.0.1'}", "no `secret` to sign with"),
        ("outbound.a = {scheme = 'slack', url = 'nowhere'}", "`url` is not a URL"),
        ("outbound.a = {url = '', events = ['run.end']}", "did you mean `run.ended`"),
        ("audit_at = '25:00'", "expected a time of day"),
    ] {
        user.configure(&format!("[serve]\n{settings}"));
        user.provost(&["serve", "--listen", "0"]).exits(2).says(words);
    }
}
