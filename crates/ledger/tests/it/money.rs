//! Runs that share one ledger, each on its own connection, call, wait, crash and resume at random.

use std::collections::BTreeMap;
use std::path::Path;

use jiff::tz::{Offset, TimeZone};
use jiff::{Timestamp, ZonedDateTime};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use provost_core::budget::{Quote, Settlement};
use provost_core::cap::{Caps, Fit, Pot};
use provost_core::event::Event;
use provost_core::id::{CallId, Digest, LaneName, ModelName, RunId, TaskId};
use provost_core::mask::Masker;
use provost_core::money::Usd;
use provost_core::state::Spend;
use provost_ledger::{Applicant, Filter, Ledger, Ticket};

use crate::store::Store;

const RUNS: usize = 3;
const LANES: [&str; 2] = ["Capped", "Open"];
/// In cents, each of which buys a thousand output tokens.
const RUN_CAP: u64 = 100;
const LANE_CAP: u64 = 60;
const DAY_CAP: u64 = 200;

fn cents(count: u64) -> Usd {
    Usd::from_nanos(count * 10_000_000)
}

struct Bid {
    lane: LaneName,
    quote: Quote,
    ticket: Option<Ticket>,
}

/// All that a crash loses.
struct Process {
    ledger: Ledger,
    spend: Spend,
    waiting: Vec<Bid>,
}

struct World {
    store: Store,
    zone: TimeZone,
    processes: [Option<Process>; RUNS],
    /// The most that the provider can bill for each call, known without the ledger.
    bill: BTreeMap<(usize, CallId), (LaneName, Usd)>,
}

fn id(run: usize) -> RunId {
    RunId::new(run.to_string())
}

impl World {
    fn new() -> Self {
        // It is noon there, so the day outlasts the test.
        let east = 43_200 - Timestamp::now().as_second().rem_euclid(86_400);
        let zone = TimeZone::fixed(Offset::from_seconds(east as i32).unwrap());
        let (store, bill) = (Store::new(), BTreeMap::new());
        let mut world = Self { store, zone, processes: Default::default(), bill };
        let mut ledger = world.store.open();
        for run in 0..RUNS {
            ledger.create(&id(run), Path::new("/repo")).unwrap().commit().unwrap();
            world.resume(run);
        }
        world
    }

    fn resume(&mut self, run: usize) {
        let lanes_usd = [(LaneName::new(LANES[0]), cents(LANE_CAP))].into();
        let caps = Caps { daily_usd: Some(cents(DAY_CAP)), lanes_usd };
        let mut spend = Spend::new(Some(cents(RUN_CAP)), caps, false);
        let mut ledger = self.store.open();
        let read = ledger.read(&id(run), &Filter::default(), |entry| {
            let lane = entry.task_id.as_ref().map(|task| LaneName::new(task.as_str()));
            spend.apply(&entry, lane.as_ref());
        });
        read.unwrap();
        let mut append = ledger.append(&id(run)).unwrap();
        append.push(None, None, Event::RunResumed { by: String::new() }, &Masker::new([])).unwrap();
        append.commit().unwrap();
        self.processes[run] = Some(Process { ledger, spend, waiting: Vec::new() });
        while self.settle(run, 0, None) {}
    }

    fn applicant<T>(
        &mut self,
        run: usize,
        bid: &Bid,
        ask: impl FnOnce(&mut Ledger, &Applicant<'_>) -> T,
    ) -> T {
        let live = self.processes.each_ref().map(Option::is_some);
        let is_driven = |other: &RunId| (0..RUNS).any(|run| live[run] && id(run) == *other);
        let Process { ledger, spend, .. } = self.processes[run].as_mut().unwrap();
        let now = ZonedDateTime::new(Timestamp::now(), self.zone.clone());
        ask(
            ledger,
            &Applicant { spend, lane: &bid.lane, now, ticket: bid.ticket, is_driven: &is_driven },
        )
    }

    /// Asks once. Unless it `commits`, the process dies inside the transaction.
    fn place(&mut self, run: usize, bid: Bid, commits: bool) -> Fit {
        let (fit, ticket, entry) = self.applicant(run, &bid, |ledger, call| {
            let mut append = ledger.append(&id(run)).unwrap();
            let (fit, ticket) = append.fit(call, &bid.quote).unwrap();
            let mut entry = None;
            if let Fit::Now { output_limit } = fit {
                let event = Event::ModelCall {
                    call: call.spend.next_call(),
                    model: bid.quote.model.clone(),
                    reserved_usd: bid.quote.worst(output_limit),
                    output_limit,
                    request: Digest::of(""),
                };
                let task = Some(TaskId::new(bid.lane.as_str()));
                entry = Some(append.push(task, None, event, &Masker::new([])).unwrap());
            }
            commits.then(|| append.commit().unwrap());
            (fit, ticket, entry)
        });
        self.processes[run].take_if(|_| !commits);
        let Some(process) = &mut self.processes[run] else { return fit };
        if let (Some(entry), Fit::Now { output_limit }) = (entry, &fit) {
            let most = (bid.lane.clone(), bid.quote.worst(*output_limit));
            self.bill.insert((run, process.spend.next_call()), most);
            process.spend.apply(&entry, Some(&bid.lane));
        }
        process.waiting.extend(ticket.map(|_| Bid { ticket, ..bid }));
        fit
    }

    /// Ends a call at `percent` of its reservation, or else broken. False if none is in flight.
    fn settle(&mut self, run: usize, which: usize, percent: Option<u64>) -> bool {
        let Some(Process { ledger, spend, .. }) = &mut self.processes[run] else { return false };
        let Some(call) = spend.open.values().cycle().nth(which) else { return false };
        let (lane, billed) = self.bill.get_mut(&(run, call.call)).unwrap();
        let mut receipt = call.receipt(lane.clone(), &Settlement::Broken(String::new()), None);
        if let Some(percent) = percent {
            *billed = Usd::from_nanos(billed.nanos() * percent / 100);
            receipt.cost_usd = *billed;
        }
        let mut append = ledger.append(&id(run)).unwrap();
        spend.apply(
            &append.push(None, None, Event::Receipt(receipt), &Masker::new([])).unwrap(),
            None,
        );
        append.commit().unwrap();
        true
    }

    fn waiter(&mut self, run: usize, which: usize) -> Option<Bid> {
        let waiting = &mut self.processes[run].as_mut()?.waiting;
        Some(waiting.remove(which.checked_rem(waiting.len())?))
    }

    fn billed(&self, counts: impl Fn(usize, &LaneName) -> bool) -> Usd {
        self.bill
            .iter()
            .filter(|((run, _), (lane, _))| counts(*run, lane))
            .map(|(_, it)| it.1)
            .sum()
    }

    fn check_caps(&self) {
        assert!(self.billed(|_, _| true) <= cents(DAY_CAP));
        for run in 0..RUNS {
            assert!(self.billed(|it, _| it == run) <= cents(RUN_CAP));
            assert!(
                self.billed(|it, lane| it == run && lane.as_str() == LANES[0]) <= cents(LANE_CAP)
            );
        }
    }

    fn day(&mut self, run: usize) -> Pot {
        self.applicant(run, &bid(0, 0, 0), |ledger, call| {
            ledger.append(&id(run)).unwrap().pots(call).unwrap().pop().unwrap()
        })
    }
}

fn bid(lane: usize, input: u64, output: u64) -> Bid {
    let quote = Quote {
        model: ModelName::new("a/b"),
        input: cents(input),
        output_price: cents(1000),
        output_wanted: output * 1000,
        output_least: 256,
    };
    Bid { lane: LaneName::new(LANES[lane]), quote, ticket: None }
}

#[test]
fn a_large_call_is_not_overtaken_by_small_ones_of_any_run() {
    let mut world = World::new();
    for (run, output) in [(0, 90), (1, 60)] {
        assert!(matches!(world.place(run, bid(1, 0, output), true), Fit::Now { .. }));
    }
    assert_eq!(world.place(2, bid(1, 0, 100), true), Fit::Later { claim: cents(100) });
    assert_eq!(world.place(1, bid(1, 0, 5), true), Fit::Later { claim: cents(5) });
    world.settle(0, 0, Some(10));
    let (large, small) = (world.waiter(2, 0).unwrap(), world.waiter(1, 0).unwrap());
    assert_eq!(world.place(1, small, true), Fit::Now { output_limit: 5000 });
    assert_eq!(world.place(0, bid(1, 0, 30), true), Fit::Later { claim: cents(30) });
    assert_eq!(world.place(2, large, true), Fit::Now { output_limit: 100_000 });
}

proptest! {
    #![proptest_config(Config { cases: 40, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn spend_stays_under_every_cap_and_no_call_waits_for_ever(
        steps in prop::collection::vec((0..RUNS, 0..20_u8, 0..8_usize, 0..=100_u64), 60..120),
    ) {
        let mut world = World::new();
        for (run, action, which, size) in steps {
            match action {
                _ if world.processes[run].is_none() => if action < 6 { world.resume(run) },
                0..=8 => drop(world.place(run, bid(which % 2, which as u64, size / 2 + 1), action > 0)),
                9..=11 => drop(world.waiter(run, which).map(|bid| world.place(run, bid, true))),
                12..=15 => drop(world.settle(run, which, Some(size))),
                16 => drop(world.settle(run, which, None)),
                17 => if let Some(dropped) = world.waiter(run, which) {
                    let append = world.processes[run].as_mut().unwrap().ledger.append(&id(run)).unwrap();
                    append.leave_line(dropped.ticket.unwrap()).unwrap();
                    append.commit().unwrap();
                },
                18 => world.processes[run].as_mut().unwrap().ledger.recount().unwrap(),
                _ => world.processes[run] = None,
            }
            world.check_caps();
        }

        let waiting = |world: &World| world.processes.iter().flatten().map(|it| it.waiting.len()).sum::<usize>();
        loop {
            (0..RUNS).for_each(|run| while world.settle(run, 0, Some(100)) {});
            let before = waiting(&world);
            if before == 0 { break }
            for run in 0..RUNS {
                let bids = world.processes[run].as_mut().map(|it| std::mem::take(&mut it.waiting));
                bids.into_iter().flatten().for_each(|bid| drop(world.place(run, bid, true)));
            }
            prop_assert!(waiting(&world) < before);
            world.check_caps();
        }
        world.resume(0);
        let day = world.day(0);
        prop_assert_eq!((day.spent, day.held), (world.billed(|_, _| true), Usd::ZERO));
    }
}
