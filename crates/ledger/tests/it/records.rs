use jiff::SignedDuration;
use provost_core::Error;
use provost_ledger::{Ledger, Record};
use serde::{Deserialize, Serialize};

use crate::Fixture;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Count(u32);

impl Record for Count {
    const KIND: &str = "count";
    const MOST: Option<u32> = Some(3);
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Fleeting;

impl Record for Fleeting {
    const KIND: &str = "fleeting";
    const LIFE: Option<SignedDuration> = Some(SignedDuration::ZERO);
}

fn put<R: Record>(ledger: &mut Ledger, key: &str, record: Option<R>) -> Option<R> {
    ledger.revise(key, |slot| Ok(std::mem::replace(slot, record))).unwrap()
}

#[test]
fn no_change_to_a_record_is_lost_among_writers() {
    let fixture = Fixture::with(&[]);
    std::thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| {
                let mut ledger = fixture.open();
                for _ in 0..10 {
                    let add = |count: &mut Option<Count>| {
                        count.get_or_insert(Count(0)).0 += 1;
                        Ok(())
                    };
                    ledger.revise("shared", add).unwrap();
                }
            });
        }
    });
    assert_eq!(fixture.open().record("shared").unwrap(), Some(Count(40)));
}

#[test]
fn a_change_that_fails_stores_nothing() {
    let fixture = Fixture::with(&[]);
    let mut ledger = fixture.open();
    let fails = |slot: &mut Option<Count>| {
        *slot = Some(Count(1));
        Err::<(), _>(Error::input("no"))
    };
    assert!(ledger.revise("a", fails).is_err());
    assert_eq!(ledger.record::<Count>("a").unwrap(), None);
}

#[test]
fn the_oldest_records_make_room_and_a_change_takes_none() {
    let fixture = Fixture::with(&[]);
    let mut ledger = fixture.open();
    for count in 0..4 {
        put(&mut ledger, &(count + 1).to_string(), Some(Count(count)));
    }
    assert_eq!(put(&mut ledger, "3", Some(Count(9))), Some(Count(2)));
    assert_eq!(put::<Count>(&mut ledger, "4", None), Some(Count(3)));
    let left = [("2".to_owned(), Count(1)), ("3".to_owned(), Count(9))];
    assert_eq!(ledger.records("").unwrap(), left);
    assert_eq!(ledger.records("3").unwrap(), left[1..]);
}

#[test]
fn a_record_is_gone_when_its_life_is_over() {
    let fixture = Fixture::with(&[]);
    let mut ledger = fixture.open();
    put(&mut ledger, "a", Some(Fleeting));
    assert_eq!(put(&mut ledger, "a", Some(Fleeting)), None);
    assert_eq!(ledger.records::<Fleeting>("").unwrap(), []);
}
