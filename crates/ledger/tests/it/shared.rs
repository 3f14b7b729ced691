//! What only a ledger in PostgreSQL has: other machines, a network and TLS.

use std::process::Command;

use provost_core::error::Blame;
use provost_core::id::RunId;
use provost_ledger::verify_bundle;
use provost_testkit::Postgres;

use crate::store::{SERVER, Store};
use crate::{Fixture, messages, notice};

#[test]
fn the_whole_suite_passes_on_postgres() {
    let server = Postgres::with("fsync = off\nmax_connections = 200", &[]);
    let mut suite = Command::new(std::env::current_exe().unwrap());
    suite.args(["--skip", "shared::", "--skip", "_in_sqlite"]).env(SERVER, server.url());
    let output = suite.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    let databases = Postgres::sql(&server.url(), "SELECT count(*) FROM pg_database");
    assert!(databases.parse::<u32>().unwrap() > 50, "it used {databases} databases");
}

#[test]
fn machines_that_start_at_once_migrate_once_and_write_one_chain() {
    let (server, run) = (Postgres::start(), RunId::new("first"));
    let machines: Vec<_> = (0..6).map(|_| Store::at(&server.url())).collect();
    let at_once = |work: &(dyn Fn(&Store) + Sync)| {
        std::thread::scope(|threads| {
            machines.iter().for_each(|it| drop(threads.spawn(move || work(it))));
        });
    };
    at_once(&|machine| drop(machine.open()));
    let first = Fixture::in_store(Store::at(&server.url()), &["one"]);
    at_once(&|machine| (0..5).for_each(|_| notice(&mut machine.open(), &run, "hello").unwrap()));

    let ledger = first.open();
    let found = ledger.verify(&run, None).unwrap();
    assert_eq!((found.events, found.problems), (31, vec![]));
    assert!(found.warnings[0].starts_with("only the ledger vouches"), "{:?}", found.warnings);
    let bundle = first.store.dir.path().join("bundle");
    ledger.write_bundle(&run, &mut std::fs::File::create(&bundle).unwrap()).unwrap();
    assert_eq!(verify_bundle(&bundle, Some(&ledger.public_key().unwrap())).unwrap().problems, []);

    Postgres::sql(&server.url(), "UPDATE format SET number = 999");
    assert_eq!(Store::at(&server.url()).try_open().err().unwrap().hint.unwrap(), "upgrade Provost");
}

#[test]
fn a_rewritten_chain_is_named_by_a_machine_that_signed_it_or_that_pins_its_keys() {
    let server = Postgres::start();
    let genuine = Fixture::in_store(Store::at(&server.url()), &["one", "two"]);
    genuine.store.change("DELETE FROM events; DELETE FROM runs");
    let forged = Fixture::in_store(Store::at(&server.url()), &["one", "forged", "three"]);
    let found = genuine.open().verify(&genuine.run, None).unwrap();
    assert_eq!(messages(&found), "event 2 is not the one that this machine signed");
    assert!(notice(&mut genuine.open(), &genuine.run, "more").is_err());

    let auditor = Store::at(&server.url());
    let pinned = auditor.open().trusted_keys_dir();
    std::fs::create_dir_all(&pinned).unwrap();
    let pin = |name, of: &Fixture| {
        std::fs::write(pinned.join(name), of.open().public_key().unwrap().pem())
    };
    pin("genuine.pem", &genuine).unwrap();
    let found = messages(&auditor.open().verify(&genuine.run, None).unwrap());
    assert!(found.starts_with("the record is signed by another key"), "{found}");
    assert!(notice(&mut auditor.open(), &genuine.run, "more").is_err());
    pin("forged.pem", &forged).unwrap();
    let found = auditor.open().verify(&genuine.run, None).unwrap();
    assert_eq!((found.problems, found.warnings), (vec![], vec![]));
}

#[test]
fn a_crash_of_the_server_loses_the_open_transaction_and_nothing_else() {
    let server = Postgres::start();
    let fixture = Fixture::in_store(Store::at(&server.url()), &["one"]);
    let (mut writer, reader) = (fixture.open(), fixture.open());
    let append = writer.append(&fixture.run).unwrap();
    server.crash();
    assert_eq!(append.commit().unwrap_err().blame, Blame::Machine);

    let error = Store::at(&server.url()).try_open().err().unwrap();
    assert!(error.message.starts_with("cannot use the ledger in PostgreSQL"), "{error:?}");
    assert!(!format!("{error:?}").contains(Postgres::PASSWORD));
    server.go_on();
    notice(&mut writer, &fixture.run, "back").unwrap();
    let found = reader.verify(&fixture.run, None).unwrap();
    assert_eq!((found.events, found.problems), (2, vec![]));
}

#[test]
fn a_writer_that_falls_silent_is_ended_and_holds_up_only_its_own_run() {
    let server = Postgres::start();
    let fixture = Fixture::in_store(Store::at(&server.url()), &["one"]);
    let mut frozen = fixture.open();
    let append = frozen.append(&fixture.run).unwrap();
    fixture.add_run(&RunId::new("other"), &["one"]);
    let silent = "SELECT count(*) FROM pg_stat_activity WHERE state = 'idle in transaction'";
    assert_eq!(fixture.store.number(silent), 1);
    notice(&mut fixture.open(), &fixture.run, "without it").unwrap();
    assert!(append.commit().is_err());
}

#[test]
fn tls_is_used_and_checked_as_the_url_says() {
    let [own, other] =
        [0, 1].map(|_| rcgen::generate_simple_self_signed(["localhost".into()]).unwrap());
    let files = [
        ("server.crt", &*own.cert.pem()),
        ("server.key", &*own.signing_key.serialize_pem()),
        ("pg_hba.conf", "hostssl all all 127.0.0.1/32 scram-sha-256"),
    ];
    let (server, dir) = (Postgres::with("ssl = on", &files), tempfile::tempdir().unwrap());
    let [own, other] = [("own", &own), ("other", &other)].map(|(name, it)| {
        std::fs::write(dir.path().join(name), it.cert.pem()).unwrap();
        format!("sslmode=verify-full&sslrootcert={}", dir.path().join(name).display())
    });
    for (host, query, expected) in [
        ("localhost", "", ""),
        ("localhost", "sslmode=require", ""),
        ("localhost", &own, ""),
        ("127.0.0.1", &own, "certificate"),
        ("localhost", &other, "certificate"),
        ("localhost", "sslmode=verify-full", "certificate"),
        ("localhost", "sslmode=disable", "no encryption"),
    ] {
        let url = format!("{}?{query}", server.url().replace("127.0.0.1", host));
        let said = Store::at(&url).try_open().err().map(|it| it.message).unwrap_or_default();
        assert!(said.contains(expected) && said.is_empty() == expected.is_empty(), "{url}: {said}");
    }
}

#[test]
fn a_password_is_never_taken_for_another_part_of_the_url() {
    let server = Postgres::start();
    Postgres::sql(&server.url(), "ALTER ROLE provost PASSWORD 'a?b'");
    let url = server.url().replace(Postgres::PASSWORD, "a?b");
    Store::at(&url).try_open().unwrap();
    let refusal = Store::at(&format!("{url}?sslmode=require")).try_open().err().unwrap();
    assert!(refusal.message.contains("does not support TLS"), "{refusal}");

    for url in ["postgres://me:head@tail@localhost/db", "postgres://localhost/?password=head@tail"]
    {
        let said = format!("{:?}", provost_ledger::Database::parse(url).unwrap_err());
        assert!(said.contains("%40") && !said.contains("tail"), "{said}");
    }
}
