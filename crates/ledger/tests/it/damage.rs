//! Someone who can write to the ledger, but has no key.

use provost_core::id::Digest;

use crate::{Fixture, messages, notice};

const BODIES: [&str; 4] = ["one", "two", "three", "four"];

fn edit(seq: u64, from: &str, to: &str) -> String {
    format!("UPDATE events SET body = replace(body, '{from}', '{to}') WHERE seq = {seq}")
}

#[test]
fn damage_is_named_at_its_event_and_outlasts_an_append() {
    let sql = str::to_owned;
    let swap = "UPDATE events SET seq = -seq WHERE seq IN (2, 3);
                UPDATE events SET seq = 5 + seq WHERE seq < 0";
    let cases = [
        (edit(1, r#""bytes":7"#, r#""bytes":8"#), "event 1 was changed"),
        (edit(2, r#""bytes":7"#, r#""bytes":8"#), "event 2 was changed"),
        (edit(3, r#""bytes":7"#, r#""bytes":8"#), "event 3 was changed"),
        (edit(4, r#""bytes":7"#, r#""bytes":8"#), "event 4 was changed"),
        (edit(2, r#""prev":""#, r#""prev":"0"#), "event 2 was changed"),
        (edit(4, r#""prev":""#, r#""prev":"0"#), "event 4 was changed"),
        (edit(2, r#""seq":2"#, r#""seq":9"#), "event 2 was changed"),
        (edit(2, r#""text":""#, r#""text":"0"#), "event 2 was changed"),
        (edit(2, "{", "["), "event 2 was changed"),
        (sql("UPDATE events SET trace = TRUE WHERE seq = 2"), "event 2 was hidden or misfiled"),
        (sql("UPDATE events SET task = 'x' WHERE seq = 2"), "event 2 was hidden or misfiled"),
        (sql("UPDATE events SET seq = 0 WHERE seq = 1"), "event 1 was removed"),
        (sql("DELETE FROM events WHERE seq = 2"), "event 2 was removed"),
        (sql(swap), "event 2 was reordered"),
        (sql("DELETE FROM events WHERE seq > 2"), "event 3 "),
        (
            format!(
                "UPDATE chunks SET zstd = (SELECT zstd FROM chunks WHERE digest = '{}')",
                Digest::of("one")
            ),
            &format!("the blob {} of event 2 is missing or was changed", Digest::of("two")),
        ),
    ];
    for (change, expected) in cases {
        let fixture = Fixture::with(&BODIES);
        fixture.store.change(&change);
        let mut ledger = fixture.open();
        for _ in 0..2 {
            let found = messages(&ledger.verify(&fixture.run, None).unwrap());
            assert!(found.starts_with(expected) && !found.contains(';'), "{change}: {found}");
            assert!(ledger.write_bundle(&fixture.run, &mut Vec::new()).is_err(), "{change}");
            notice(&mut ledger, &fixture.run, "more").unwrap();
        }
    }
}

#[test]
fn a_head_that_was_moved_back_is_never_signed() {
    let fixture = Fixture::with(&BODIES);
    let mut ledger = fixture.open();
    drop(ledger.append(&fixture.run).unwrap());
    let cut = "UPDATE runs SET head_seq = 3,
                   head_hash = 'PREV';
               DELETE FROM events WHERE seq = 4";
    let mut prev = None;
    ledger.read(&fixture.run, &Default::default(), |entry| prev = entry.prev).unwrap();
    fixture.store.change(&cut.replace("PREV", prev.unwrap().as_str()));
    let found = ledger.verify(&fixture.run, None).unwrap();
    assert_eq!(messages(&found), "the head's signature is not valid");
    assert!(ledger.append(&fixture.run).is_err());
}

#[test]
fn a_forgery_that_is_whole_under_another_key_is_named_and_never_signed_in_sqlite() {
    let (genuine, forged) = (Fixture::with(&BODIES), Fixture::with(&["forged"]));
    let forger = forged.open().public_key().unwrap();
    std::fs::copy(forged.store.path(), genuine.store.path()).unwrap();
    let mut ledger = genuine.open();
    let found = messages(&ledger.verify(&genuine.run, None).unwrap());
    assert!(found.starts_with(&format!("the record is signed by another key: {}", forger.id())));
    assert_eq!(ledger.verify(&genuine.run, Some(&forger)).unwrap().problems, []);
    assert!(ledger.append(&genuine.run).is_err());
}

#[test]
fn commits_that_a_damaged_log_drops_are_missed_in_sqlite() {
    let (live, crashed) = (Fixture::with(&BODIES), tempfile::TempDir::new().unwrap());
    let mut ledger = live.open();
    (0..6).for_each(|_| notice(&mut ledger, &live.run, "more").unwrap());
    let mut copy = std::process::Command::new("cp");
    assert!(
        copy.arg("-a")
            .arg(live.store.dir.path().join("."))
            .arg(crashed.path())
            .status()
            .unwrap()
            .success()
    );
    let log = crashed.path().join("ledger.db-wal");
    let mut bytes = std::fs::read(&log).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle..middle + 64].iter_mut().for_each(|byte| *byte ^= 1);
    std::fs::write(log, bytes).unwrap();

    let mut ledger = provost_ledger::Ledger::open(&crashed.path().join("ledger.db")).unwrap();
    let found = messages(&ledger.verify(&live.run, None).unwrap());
    assert!(found.ends_with("were lost: the record had reached event 10"), "{found}");
    assert!(ledger.append(&live.run).is_err());
    std::fs::remove_file(crashed.path().join("heads/first")).unwrap();
    assert!(ledger.append(&live.run).is_ok());
}
