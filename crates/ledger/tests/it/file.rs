//! What SQLite's own documents say of the file and its log.

use provost_core::id::RunId;
use provost_ledger::Ledger;
use rusqlite::Connection;

use crate::store::Store;
use crate::{Fixture, notice};

#[test]
fn a_backup_of_a_live_ledger_is_whole_and_gets_its_log_back_in_sqlite() {
    let fixture = Fixture::in_store(Store::file(), &["body"]);
    let mut live = fixture.open();
    notice(&mut live, &fixture.run, "only in the log so far").unwrap();
    let backup = fixture.store.dir.path().join("backup.db");
    fixture.store.change(&format!("VACUUM INTO '{}'", backup.display()));

    let verified = Ledger::open(&backup).unwrap().verify(&fixture.run, None).unwrap();
    assert_eq!((verified.events, verified.problems), (2, vec![]));
    let restored = Connection::open(&backup).unwrap();
    let mode: String = restored.pragma_query_value(None, "journal_mode", |it| it.get(0)).unwrap();
    assert_eq!(mode, "wal");
}

#[test]
fn a_forgotten_runs_words_leave_the_log_while_a_server_has_it_open_in_sqlite() {
    const WORDS: &str = "words that must not stay";
    let fixture = Fixture::in_store(Store::file(), &[]);
    let (server, mut ledger) = (fixture.open(), fixture.open());
    fixture.add_run(&RunId::new("other"), &[]);
    notice(&mut ledger, &fixture.run, WORDS).unwrap();
    // Closing a descriptor of the file in this process would drop SQLite's locks on it.
    let holds_them = || {
        let mut grep = std::process::Command::new("grep");
        grep.args(["-rqF", WORDS]).arg(fixture.store.dir.path()).status().unwrap().success()
    };
    assert!(holds_them());
    ledger.forget(&fixture.run).unwrap();
    assert!(!holds_them());
    assert_eq!(server.runs("").unwrap().len(), 1);
}
