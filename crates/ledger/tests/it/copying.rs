//! From a file into whichever store the suite runs on.

use std::path::Path;

use provost_core::estimate::{Sample, System};
use provost_core::id::{Digest, RunId};
use provost_core::knowledge::Proposed;

use crate::store::Store;
use crate::{Fixture, notice};

#[test]
fn a_copy_verifies_catches_up_and_leaves_out_what_is_damaged_or_has_diverged() {
    let source = Fixture::in_store(Store::file(), &["one", "two"]);
    let [damaged, forked] = ["damaged", "forked"].map(RunId::new);
    [&damaged, &forked].into_iter().for_each(|run| source.add_run(run, &["two", "three"]));
    source.store.change("DELETE FROM events WHERE run = 2 AND seq = 1");
    let (mut from, target) = (source.open(), Store::new());
    let sample = Sample::of_cost(System::new("s"), 1.0.try_into().unwrap());
    from.import([("a".to_owned(), sample.clone())].into_iter()).unwrap();
    let fact = Proposed { topic: "a".to_owned(), content: "b".to_owned() };
    from.propose(Path::new("/repo"), &source.run, &fact).unwrap();
    let pinned = target.open().trusted_keys_dir();
    std::fs::create_dir_all(&pinned).unwrap();
    std::fs::write(pinned.join("source.pem"), from.public_key().unwrap().pem()).unwrap();

    let mut to = target.open();
    let copied = from.copy_to(&to).unwrap();
    assert_eq!(copied.runs, [source.run.clone(), forked.clone()]);
    let why = "the record of run damaged is damaged: event 1 was removed".to_owned();
    assert_eq!(copied.refused, [(damaged, why)]);
    assert_eq!(to.blob(&Digest::of("three")).unwrap(), b"three");

    notice(&mut from, &source.run, "later").unwrap();
    notice(&mut from, &forked, "here").unwrap();
    notice(&mut to, &forked, "there").unwrap();
    let again = from.copy_to(&to).unwrap();
    assert_eq!(again.runs, std::slice::from_ref(&source.run));
    assert_eq!(again.refused[1].1, "both ledgers have gone on with run forked");
    assert_eq!(from.copy_to(&to).unwrap().unchanged, 1);

    let found = to.verify(&source.run, Some(&from.public_key().unwrap())).unwrap();
    assert_eq!((found.events, found.problems), (3, vec![]));
    assert_eq!(to.samples(&[&System::new("s")], 9).unwrap(), [sample]);
    assert_eq!(to.pending(Path::new("/repo")).unwrap(), from.pending(Path::new("/repo")).unwrap());
}
