//! Tests of the store, on real files, and with `full-tests` again on a real PostgreSQL.

#![allow(clippy::unwrap_used)]

mod bundles;
mod copying;
mod damage;
mod file;
mod history;
mod invariants;
mod memory;
mod money;
mod records;
#[cfg(feature = "full-tests")]
mod shared;
mod store;

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use provost_core::activity::Activity;
use provost_core::event::Event;
use provost_core::id::{Digest, RunId};
use provost_core::mask::Masker;
use provost_ledger::{Filter, Ledger, Verified};

use self::store::Store;

struct Fixture {
    store: Store,
    run: RunId,
}

impl Fixture {
    /// A ledger whose one run has an output event for each of `bodies`.
    fn with(bodies: &[&str]) -> Self {
        Self::in_store(Store::new(), bodies)
    }

    fn in_store(store: Store, bodies: &[&str]) -> Self {
        let fixture = Self { store, run: RunId::new("first") };
        fixture.add_run(&fixture.run, bodies);
        fixture
    }

    fn add_run(&self, run: &RunId, bodies: &[&str]) {
        let (mut ledger, masker) = (self.open(), Masker::new([]));
        let mut append = ledger.create(run, Path::new("/repo")).unwrap();
        for blob in bodies.iter().map(|body| masker.blob(body)) {
            append.put(&blob).unwrap();
            append
                .push(
                    None,
                    None,
                    Activity::Output { text: blob.digest().clone(), bytes: 7 }.into(),
                    &masker,
                )
                .unwrap();
        }
        append.commit().unwrap();
    }

    fn open(&self) -> Ledger {
        self.store.open()
    }
}

#[test]
fn an_unsynced_commit_is_signed_and_seen_but_leaves_no_landmark() {
    let folder = tempfile::tempdir().unwrap();
    let (run, masker) = (RunId::new("first"), Masker::new([]));
    let open = || Ledger::open(&folder.path().join("ledger.db")).unwrap();
    let landmark = || std::fs::read(folder.path().join("heads/first")).unwrap();
    let mut ledger = open();
    ledger.create(&run, Path::new("/repo")).unwrap().commit().unwrap();
    notice(&mut ledger, &run, "synced").unwrap();
    let synced = landmark();

    let mut append = ledger.append_unsynced(&run).unwrap();
    append.push(None, None, Event::Notice { text: "unsynced".to_owned() }, &masker).unwrap();
    append.commit().unwrap();
    assert_eq!((open().last_seq(&run).unwrap(), landmark() == synced), (2, true));
    // Another connection adds only to a head that is rightly signed.
    notice(&mut open(), &run, "synced again").unwrap();
    assert_ne!(landmark(), synced);
}

fn notice(ledger: &mut Ledger, run: &RunId, text: &str) -> provost_core::Result<()> {
    let mut append = ledger.append(run)?;
    append.push(None, None, Event::Notice { text: text.to_owned() }, &Masker::new([]))?;
    append.commit()
}

fn messages(found: &Verified) -> String {
    found.problems.iter().map(|problem| &*problem.message).collect::<Vec<_>>().join("; ")
}

#[test]
fn writers_in_parallel_make_one_whole_chain() {
    let fixture = Fixture::with(&[]);
    std::thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| {
                let mut ledger = fixture.open();
                (0..25).for_each(|_| notice(&mut ledger, &fixture.run, "hello").unwrap());
            });
        }
    });
    let verified = fixture.open().verify(&fixture.run, None).unwrap();
    assert_eq!((verified.events, verified.problems), (100, vec![]));
}

#[test]
fn many_can_create_the_same_ledger_and_key_at_once() {
    let fixture = Fixture { store: Store::new(), run: RunId::new("unused") };
    std::thread::scope(|threads| {
        for number in 0..8 {
            let fixture = &fixture;
            threads.spawn(move || fixture.add_run(&RunId::new(number.to_string()), &["body"]));
        }
    });
    let ledger = fixture.open();
    let runs = ledger.runs("").unwrap();
    assert_eq!(runs.len(), 8);
    for run in runs {
        assert_eq!(ledger.verify(&run.id, None).unwrap().problems, [], "all had one key");
    }
    let keys = std::fs::read_dir(fixture.store.dir.path().join("keys")).unwrap();
    let modes: Vec<_> = keys.map(|key| key.unwrap().metadata().unwrap().mode() & 0o777).collect();
    assert_eq!(modes, [0o600]);
}

#[test]
fn a_secret_is_masked_before_it_is_stored() {
    let fixture = Fixture::with(&[]);
    let (mut ledger, masker) =
        (fixture.open(), Masker::new([("TOKEN".to_owned(), "made-up-value".to_owned())]));
    let mut append = ledger.append(&fixture.run).unwrap();
    append
        .push(None, None, Event::Notice { text: "use made-up-value".to_owned() }, &masker)
        .unwrap();
    append.commit().unwrap();
    let mut events = Vec::new();
    ledger.read(&fixture.run, &Filter::default(), |entry| events.push(entry.event)).unwrap();
    assert_eq!(events, [Event::Notice { text: "use [REDACTED:TOKEN]".to_owned() }]);
}

#[test]
fn a_conversation_that_is_sent_again_and_again_is_stored_about_once() {
    let conversation: String =
        (0..4000).map(|number: u32| Digest::of(number.to_le_bytes()).to_string()).collect();
    let requests: Vec<&str> =
        (1..=40).map(|turn| &conversation[..turn * conversation.len() / 40]).collect();
    let fixture = Fixture::with(&requests);
    let stored = fixture.store.number("SELECT sum(length(zstd)) FROM chunks");
    assert!((stored as usize) < conversation.len() * 3 / 2, "{stored}");
    assert_eq!(fixture.open().blob(&Digest::of(&conversation)).unwrap(), conversation.as_bytes());
}

#[test]
fn a_long_record_is_read_whole_and_in_order() {
    let fixture = Fixture::with(&["body"; 4000]);
    let mut seen = Vec::new();
    fixture.open().read(&fixture.run, &Filter::default(), |entry| seen.push(entry.seq)).unwrap();
    assert_eq!(seen, Vec::from_iter(1..=4000));
}

#[test]
fn forgetting_a_run_keeps_what_another_shares() {
    let fixture = Fixture::with(&["shared", "own"]);
    let second = RunId::new("second");
    fixture.add_run(&second, &["shared"]);
    let mut ledger = fixture.open();
    ledger.forget(&fixture.run).unwrap();
    assert_eq!(ledger.verify(&second, None).unwrap().problems, []);
    assert!(ledger.blob(&Digest::of("own")).is_err() && ledger.runs("first").unwrap().is_empty());
}

#[test]
fn a_ledger_of_a_later_format_is_refused_in_sqlite() {
    let fixture = Fixture::with(&[]);
    fixture.store.change("PRAGMA user_version = 999");
    assert_eq!(fixture.store.try_open().err().unwrap().hint.unwrap(), "upgrade Provost");
}
