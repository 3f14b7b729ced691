//! The list of runs, the forms and the error pages, as a browser without a script asks for them.

use reqwest::Method;

use super::{Answer, Served};
use crate::stage::owner;
use crate::user::until;

fn page(served: &Served, token: &str, path: &str) -> Answer {
    served.send(served.bare(Method::GET, path).bearer_auth(token).header("accept", "text/html"))
}

fn submit(served: &Served, path: &str, fields: &str) -> Answer {
    let request = served.bare(Method::POST, path).bearer_auth(&served.token);
    let request = request.header("content-type", "application/x-www-form-urlencoded");
    served.send(request.header("accept", "text/html").body(fields.to_owned()))
}

#[test]
fn a_form_starts_one_run_which_the_filters_find() {
    let user = owner(&[]);
    let served = Served::by(&user);
    let fields = "task=Paint+the+%3Cb%3Eshed%1B&command=echo+new+%3E+shared.txt&budget=";
    let refused = submit(&served, "/runs?form=k", &format!("{fields}lots")).is(422).text;
    assert!(refused.contains("Budget: expected US dollars"), "{refused}");
    assert!(refused.contains("Paint the &lt;b&gt;shed"), "what was typed is lost");
    let broken = submit(&served, "/new", "kind=plan&task=%7B%0D%0A%22tasks%22").is(200).text;
    assert!(broken.contains("plan:2"), "{broken}");

    let clicks = [(); 2].map(|()| submit(&served, "/runs?form=k", fields).is(303));
    let url = clicks[0].header("location");
    assert_eq!(clicks[1].header("location"), url);
    until("it has ended", || user.json(&["status", "last"], 0)["status"] == "completed");
    for (query, is_listed) in [
        ("", true),
        ("q=SHED+paint&status=completed&days=1", true),
        ("q=barn", false),
        ("status=waiting", false),
        ("before=last", false),
    ] {
        let list = page(&served, &served.token, &format!("/?{query}")).is(200).text;
        assert_eq!(list.contains(url), is_listed, "{query}");
    }

    let offline = user.provost(&["report", "last", "--html"]).exits(0).stdout;
    for shown in [&page(&served, &served.token, url).is(200).text, &offline] {
        assert!(shown.contains("Paint the &lt;b&gt;shed\u{fffd}") && shown.contains("+new"));
    }
    assert!(!["<script", "<form", "href=\"/"].iter().any(|it| offline.contains(it)), "{offline}");
    assert!(
        submit(&served, &format!("{url}/pause?form=k"), "").is(409).text.contains("<h1>Conflict")
    );
}

#[test]
fn a_browser_is_refused_with_a_page() {
    let user = owner(&[]);
    let served = Served::by(&user);
    let sign_in = page(&served, "wrong", "/").is(401);
    assert!(sign_in.text.contains("<h1>Sign in"));
    assert!(
        sign_in
            .header("content-security-policy")
            .starts_with("default-src 'none'; style-src 'sha256-")
    );
    for (path, status) in
        [("/runs/nothing", 404), ("/?status=odd", 422), ("/?days=-1", 422), ("/assets/x", 404)]
    {
        let refused = page(&served, &served.token, path).is(status);
        assert_eq!(refused.header("content-type"), "text/html; charset=utf-8");
        assert_eq!(served.get(path).json()["status"], status);
    }
    let reader = user.json(&["token", "add", "reader", "--read-only"], 0);
    let form = page(&served, reader["token"].as_str().unwrap(), "/new").is(200).text;
    assert!(form.contains("read-only") && !form.contains("Start the run"));
}
