//! The pages of an attempt and of Operations, as a browser without a script asks for them.

use provost_core::activity::{Activity, FileOp};
use provost_core::id::{RunId, TaskId};
use provost_core::mask::Masker;
use provost_ledger::Ledger;
use provost_scripted::Reply;
use reqwest::Method;
use serde_json::Value;

use super::Served;
use crate::audit::sql;
use crate::stage::owner;
use crate::user::{User, shell};

pub(crate) const HOSTILE: &str = "<script>window.hit=1</script>";

/// A run whose cheap model is denied a program, fails and boasts, and whose dear one succeeds.
pub(crate) fn two_attempts() -> (User, Value) {
    let user = owner(&[]).with_model(|request| {
        let reply = match (request.model().contains("haiku"), request.turn()) {
            (true, 0) => shell("curl --version").and_text(format!("Let me look. {HOSTILE}")),
            (true, 1) => shell(&format!(
                "echo wrong > answer; seq 100 130; printf '\\033[31m%s\\033[0m\\n' '{HOSTILE}'"
            )),
            (true, _) => Reply::text("All tests pass."),
            (false, _) if request.last_text().contains("test_pass_rate") => {
                shell("echo right > answer")
            }
            (false, _) => Reply::text("Done."),
        };
        reply.usage(20_000, 900)
    });
    let models = ["--model=anthropic/claude-sonnet-4-5", "--model=anthropic/claude-haiku-4-5"];
    let order = ["run", "Answer", "--test=grep right answer", "--on-violation=refuse"];
    let run = user.json(&[&order[..], &models].concat(), 0);
    (user, run)
}

pub(crate) fn attempt_path(run: &Value, number: u32) -> String {
    let [run, task] = [&run["run_id"], &run["tasks"][0]["task_id"]].map(|it| it.as_str().unwrap());
    format!("/runs/{run}/tasks/{task}/attempts/{number}")
}

/// What stands between two marks of a page.
#[track_caller]
/// The status of a new run that is paused in its first attempt.
pub(crate) fn paused_in_an_attempt(served: &Served) -> Value {
    let order = serde_json::json!({"task": "Wait", "command": "sleep 600"});
    let api = served.start(&order);
    served.once_it(&api, |run| run["tasks"][0]["attempts"] == 1);
    served.post(&format!("{api}/pause"), &serde_json::json!({}));
    served.at_rest(&api)
}

fn between<'a>(page: &'a str, from: &str, to: &str) -> &'a str {
    let (_, rest) = page.split_once(from).unwrap_or_else(|| panic!("no {from} in {page}"));
    rest.split(to).next().unwrap()
}

/// The words of the section with this id, as they are escaped, and without their tags.
#[track_caller]
fn section(page: &str, id: &str) -> String {
    let pieces = between(page, &format!("id=\"{id}\">"), "</section>").split('<');
    let words = pieces.flat_map(|piece| piece.rsplit('>').next()).flat_map(str::split_whitespace);
    words.collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn says(text: &str, wanted: &[&str], unwanted: &[&str]) {
    wanted.iter().for_each(|words| assert!(text.contains(words), "no `{words}` in: {text}"));
    unwanted.iter().for_each(|words| assert!(!text.contains(words), "`{words}` in: {text}"));
}

#[test]
fn each_attempt_shows_its_own_work_and_operations_sums_them_up() {
    let (user, run) = two_attempts();
    let served = Served::by(&user);
    let page = |path: &str| {
        let page = served.get(path).is(200).text;
        says(&page, &[], &[HOSTILE, "\x1b"]);
        page
    };
    let [first, second] = [1, 2].map(|number| attempt_path(&run, number));
    let (failed, passed) = (page(&first), page(&second));
    says(&section(&failed, "changes"), &["+wrong"], &["+right"]);
    says(&section(&failed, "gates"), &["FAIL test_pass_rate"], &[]);
    says(&section(&passed, "changes"), &["+right"], &["+wrong"]);
    says(&section(&passed, "gates"), &["pass test_pass_rate"], &["FAIL"]);
    says(&section(&passed, "timeline"), &["sonnet", "gates passed"], &["blocked", "seq 100"]);
    for (query, wanted, unwanted) in [
        ("", &["Let me look. &lt;script", "created answer", "it ran no tests"][..], "gates passed"),
        ("kind=denials", &["blocked: curl --version"], "created answer"),
        ("kind=files", &["created answer", "All 32 lines"], "blocked"),
        ("kind=model&q=LET+ME", &["20000 in, 900 out"], "All tests pass"),
        // Only the output has it, and not among its last lines.
        ("q=107", &["seq 100 130", " 107 "], " 129 "),
        ("q=unheard", &["Nothing fits"], "answer"),
        ("view=events&kind=commands", &["$ seq 100 130", "exit status 0"], "created answer"),
    ] {
        says(&section(&page(&format!("{first}?{query}")), "timeline"), wanted, &[unwanted]);
    }
    let output = between(&failed, "class=\"more\" href=\"", "\"");
    says(&page(output), &["100\n101\n", "130\n&lt;script&gt;"], &[]);
    let terminal = page(&format!("{first}/terminal"));
    says(&terminal, &["<span class=\"f1\">&lt;script&gt;window.hit=1"], &["echo right"]);
    says(&page(&format!("{first}/record")), &["Verified", run["commit"].as_str().unwrap()], &[]);
    for path in [attempt_path(&run, 3), format!("{first}/events/0"), format!("{first}0/record")] {
        served.get(&path).is(404);
    }
    served.get(&format!("{first}?kind=odd")).is(422);

    let refused =
        user.json(&["run", "Miss", "--command=echo 1 > a", "--test=false", "--attempts=1"], 1);
    let operations = page("/operations");
    let spend = provost_core::money::Usd::from_nanos(
        (run["spend_usd"].as_f64().unwrap() * 1e9).round() as u64,
    );
    says(&section(&operations, "cost-by-lane"), &[&format!("5 {spend} 100%")], &[]);
    says(&section(&operations, "cost-by-model"), &["haiku-4-5 3 ", "sonnet-4-5 2 "], &[]);
    let estimates = section(&operations, "estimates-against-actual-cost");
    says(&estimates, &["Over 1 completed run", &spend.to_string()], &["Miss"]);
    let standings = section(&operations, "the-router-s-standings");
    says(&standings, &["sonnet-4-5 1 100% $", "haiku-4-5 1 0% no pass"], &[]);
    says(&section(&operations, "failed-kpis"), &["test_pass_rate", "Miss"], &["Answer"]);
    let last = refused["tasks"][0]["attempts"].as_u64().unwrap() as u32;
    says(&operations, &[&attempt_path(&refused, last)], &[]);
    served.get("/operations?days=0").is(422);

    let audit = |key| {
        let form = served.bare(Method::POST, &format!("/operations/audit?form={key}"));
        served.send(form.bearer_auth(&served.token)).is(303);
        section(&page("/operations"), "nightly-audit")
    };
    says(&audit("a"), &["No fault", "2 runs"], &[]);
    // The lanes of both runs name it.
    sql(&user, "UPDATE events SET body = replace(body, 'curl', 'true')");
    says(&page(&format!("{first}/record")), &["Does not verify", "was changed"], &["Verified"]);
    says(&audit("b"), &["2 faults", "was changed", "earlier audit"], &[]);
}

#[test]
fn the_pages_of_a_long_attempt_hold_each_row_once_in_either_direction() {
    let user = owner(&[]);
    let served = Served::by(&user);
    let run = paused_in_an_attempt(&served);
    let path = attempt_path(&run, 1);
    let before = served.get(&path).is(200).text;

    let mut ledger = Ledger::open(&user.home().join("ledger.db")).unwrap();
    let mut append = ledger.append(&RunId::new(run["run_id"].as_str().unwrap())).unwrap();
    let (task, masker) = (run["tasks"][0]["task_id"].as_str().unwrap(), Masker::new([]));
    for number in 0..250 {
        let path = format!("/tmp/{number}");
        let noise = Activity::File { op: FileOp::Write, path, from: None, pid: None };
        let refused = |whose| Activity::CallRefused { reason: format!("{whose}#{number}#") };
        for (task, event) in [(task, noise), (task, refused("own")), ("other", refused("alien"))] {
            append.push(Some(TaskId::new(task)), Some(1), event.into(), &masker).unwrap();
        }
    }
    append.commit().unwrap();
    let live = served.get(between(&before, "data-live=\"", "\"")).is(200).text;
    says(&live, &["own#0#"], &["alien"]);

    for (query, way) in [
        ("", "next"),
        ("before=end", "prev"),
        ("view=events&q=REFUSED", "next"),
        ("view=events&before=end", "prev"),
    ] {
        let (mut pages, mut next) = (Vec::new(), Some(format!("{path}?{query}")));
        while let Some(address) = next {
            let page = served.get(&address).is(200).text;
            let link = format!("rel=\"{way}\" href=\"");
            next = page.contains(&link).then(|| between(&page, &link, "#").replace("&amp;", "&"));
            assert!(page.matches("class=\"when\"").count() <= 100);
            pages.insert(if way == "next" { pages.len() } else { 0 }, page);
        }
        let all = pages.concat();
        let numbers = all.split("own#").skip(1).map(|rest| rest.split('#').next().unwrap());
        assert!(numbers.eq((0..250).map(|number| number.to_string())), "{query}");
    }
}
