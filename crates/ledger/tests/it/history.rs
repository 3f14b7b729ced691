//! The estimator's samples.

use std::collections::BTreeMap;

use provost_core::estimate::{Sample, System};
use provost_core::event::Event;
use provost_core::id::{RunId, TaskId};
use provost_core::mask::Masker;
use provost_core::status::RunStatus;
use provost_ledger::Merged;

use crate::Fixture;

fn sample(system: &str, cost: f64) -> Sample {
    Sample::of_cost(System::new(system), cost.try_into().unwrap())
}

#[test]
fn a_ledger_of_the_first_format_keeps_its_runs_and_learns_from_them_in_sqlite() {
    let later = ["samples", "learned", "notes", "proposals", "lessons", "records"];
    learns_once(
        &(later.map(|it| format!("DROP TABLE {it};")).concat() + "PRAGMA user_version = 1"),
    );
}

#[test]
fn an_ended_run_is_learned_from_once() {
    learns_once("");
}

fn learns_once(change: &str) {
    let fixture = Fixture::with(&["body"]);
    let (failed, going) = (RunId::new("failed"), RunId::new("going"));
    [&failed, &going].into_iter().for_each(|run| fixture.add_run(run, &["body"]));
    let (mut ledger, masker) = (fixture.open(), Masker::new([]));
    for (run, status) in [(&fixture.run, RunStatus::Completed), (&failed, RunStatus::Failed)] {
        let mut append = ledger.append(run).unwrap();
        for event in [Event::RunEnded { status }, Event::Notice { text: "later".to_owned() }] {
            append.push(None, None, event, &masker).unwrap();
        }
        append.commit().unwrap();
    }
    fixture.store.change(change);

    let mut ledger = fixture.open();
    assert_eq!(ledger.verify(&fixture.run, None).unwrap().problems, []);
    assert_eq!(ledger.unlearned().unwrap(), [(failed.clone(), false), (fixture.run.clone(), true)]);
    let lesson = BTreeMap::from([(TaskId::new("a"), sample("s", 1.0))]);
    let lessons = [(fixture.run.clone(), lesson), (failed, BTreeMap::new())];
    // As two processes may, at the same moment.
    (0..2).for_each(|_| ledger.learn(&lessons).unwrap());
    assert_eq!(ledger.unlearned().unwrap(), []);
    ledger.forget(&fixture.run).unwrap();
    assert_eq!(ledger.samples(&[&System::new("S")], 9).unwrap(), [sample("s", 1.0)]);
}

#[test]
fn an_import_replaces_its_own_rows_and_the_latest_are_read() {
    let fixture = Fixture::with(&[]);
    let mut ledger = fixture.open();
    let mut import = |system: &str, costs: &[f64]| {
        let rows = costs.iter().enumerate().map(|(key, it)| (key.to_string(), sample(system, *it)));
        ledger.import(rows).unwrap()
    };
    import("S", &[1.0, 2.0]);
    assert_eq!(import("s", &[1.0, 5.0, 3.0]), Merged { added: 1, changed: 1, unchanged: 1 });
    import("other", &[9.0]);
    let latest = ledger.samples(&[&System::new("s")], 2).unwrap();
    assert_eq!(latest, [sample("s", 5.0), sample("s", 3.0)]);
    assert_eq!(ledger.forget_system(&System::new("s")).unwrap(), 3);
    assert_eq!(ledger.holdings().unwrap().len(), 1);
    assert_eq!(ledger.samples(&[], 9).unwrap(), []);
}
