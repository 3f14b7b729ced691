//! Fills in the background, with the processor time that nothing else wants.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};

use super::Space;
use super::fill::{Filler, lock};
use crate::view::View;

const LOWEST_PRIORITY: i32 = 19;

/// A view to fill, and the flag that is set once it is no longer wanted.
type Order = (View, Arc<AtomicBool>);

/// The way to the thread, once there is one. Dropping this ends the thread.
#[derive(Default)]
pub(super) struct Behind(Mutex<Option<Worker>>);

struct Worker {
    orders: Sender<Order>,
    stop: Arc<AtomicBool>,
}

impl Behind {
    pub(super) fn follow(&self, space: &Arc<Space>, view: &View) {
        let mut worker = lock(&self.0);
        let worker = worker.get_or_insert_with(|| {
            let (space, (orders, received)) = (Arc::clone(space), mpsc::channel());
            // Without the thread, search makes do with the vectors that it has.
            let thread = std::thread::Builder::new().name("vectors".into());
            let _ = thread.spawn(move || serve(&space, &received));
            Worker { orders, stop: Arc::default() }
        });
        std::mem::take(&mut worker.stop).store(true, Ordering::Relaxed);
        let _ = worker.orders.send((view.clone(), Arc::clone(&worker.stop)));
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
    }
}

fn serve(space: &Space, orders: &Receiver<Order>) {
    // On Linux a priority belongs to one thread.
    let _ = rustix::process::setpriority_process(Some(rustix::thread::gettid()), LOWEST_PRIORITY);
    for (view, stop) in orders.iter().filter(|(_, stop)| !stop.load(Ordering::Relaxed)) {
        // Each search says how much is embedded, and `index build` would say what is wrong.
        let _ = Filler { space, view: &view, stop: &stop, progress: &|_| (), threads: 1 }.run();
    }
}
