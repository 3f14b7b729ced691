//! The file from which `status` reads a long run.

use std::fs;
use std::os::unix::fs::MetadataExt;

use provost_core::event::Event;
use provost_core::id::RunId;
use provost_core::mask::Masker;
use provost_ledger::Ledger;
use provost_testkit::Repo;
use serde_json::Value;

use crate::user::User;

#[test]
fn a_long_run_reads_the_same_with_its_projection_and_a_wrong_one_is_ignored() {
    let user = User::new(Repo::with(&[("a.txt", "a\n")]));
    let run = user.json(&["run", "--test=true", "--command=echo b > a.txt", "Change it"], 0);
    let id = RunId::new(run["run_id"].as_str().unwrap());
    let ledger = user.home().join("ledger.db");
    let file = user.home().join("runs").join(id.as_str()).join("projection");
    let notify = |word: &str, count| {
        let (mut ledger, masker) = (Ledger::open(&ledger).unwrap(), Masker::new([]));
        let mut append = ledger.append(&id).unwrap();
        for _ in 0..count {
            append.push(None, None, Event::Notice { text: word.to_owned() }, &masker).unwrap();
        }
        append.commit().unwrap();
    };
    let status = || user.json(&["status", "last"], 0);
    let count = |run: &Value, word: &str| {
        run["notices"].as_array().unwrap().iter().filter(|notice| *notice == word).count()
    };
    assert_eq!((count(&status(), "first"), file.exists()), (0, false));
    let short = fs::read(&ledger).unwrap();

    notify("first", 1000);
    let (folded, written) = (status(), fs::metadata(&file).unwrap().ino());
    assert_eq!((count(&folded, "first"), &status()), (1000, &folded));
    notify("later", 1);
    let later = status();
    assert_eq!((count(&later, "later"), fs::metadata(&file).unwrap().ino()), (1, written));

    fs::write(&file, fs::read_to_string(&file).unwrap().replace("\"first\"", "\"wrong\"")).unwrap();
    assert_eq!(status(), later);

    // The ledger is set back to a backup, and the run goes another way from there.
    fs::write(&ledger, short).unwrap();
    fs::remove_dir_all(user.home().join("heads")).unwrap();
    notify("other", 1001);
    let other = status();
    assert_eq!((count(&other, "first"), count(&other, "other")), (0, 1001));

    user.provost(&["gc", "--forget", id.as_str()]).exits(0);
    assert!(!file.exists());
}
