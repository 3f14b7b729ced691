//! Serves the task queues that a worker's offer calls for.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use provost_core::{Doing, Result};
use provost_engine::Dispatcher;
use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::activities::{Activities, BEAT};
use super::workflows::{ErrandWorkflow, RunWorkflow};
use super::{ANY_LANE, CONTROL, Temporal, fault, queue_of};
use crate::{News, Offer};

/// How many workflow tasks and quick activities one worker has at once.
const CONTROL_SLOTS: usize = 200;

/// How long a workflow waits for the worker that has it in memory, which may be dead.
const STICKY: Duration = Duration::from_secs(3);

impl Temporal {
    pub(crate) async fn work(
        &self,
        dispatcher: Dispatcher,
        offer: Offer,
        drain: CancellationToken,
    ) -> Result<()> {
        const WHAT: &str = "set up the worker";
        let runtime = Runtime::from_current_tokio(Default::default()).doing(WHAT)?;
        let (slots, tell) = (offer.slots.get(), Arc::clone(&offer.tell));
        let mut queues: BTreeSet<_> = offer.lanes.iter().map(queue_of).collect();
        queues.extend(offer.lanes.is_empty().then(|| ANY_LANE.to_owned()));
        let activities = Activities {
            temporal: self.clone(),
            dispatcher,
            offer,
            slots: Arc::new(Semaphore::new(slots)),
            drain: drain.clone(),
        };

        let mut control = options(CONTROL, CONTROL_SLOTS, &activities);
        control.register_workflow::<RunWorkflow>().doing(WHAT)?;
        control.register_workflow::<ErrandWorkflow>().doing(WHAT)?;
        let all = queues.iter().map(|queue| options(queue, slots, &activities)).chain([control]);
        let all =
            all.map(|options| Worker::new(&runtime, self.client.clone(), options).doing(WHAT));
        let mut workers = all.collect::<Result<Vec<_>>>()?;

        tell(News::Joined);
        let stops: Vec<_> = workers.iter().map(Worker::shutdown_handle).collect();
        let stop = async {
            drain.cancelled().await;
            stops.iter().for_each(|stop| stop());
        };
        let runs = workers.iter_mut().map(async |worker| {
            // Where one queue cannot be served, the others drain too.
            let _ends_all = drain.clone().drop_guard();
            worker.run().await.map_err(|cause| fault(&self.address, cause))
        });
        futures::join!(stop, futures::future::join_all(runs)).1.into_iter().collect()
    }
}

fn options(queue: &str, slots: usize, activities: &Activities) -> WorkerOptions {
    let tuner = TunerHolder::builder()
        .activity_task_slot_supplier(FixedSizeSlotSupplier::new(slots))
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(CONTROL_SLOTS))
        .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(1))
        .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1));
    let release = env!("CARGO_PKG_VERSION").to_owned();
    WorkerOptions::new(queue)
        .register_activities(activities.clone())
        .client_identity_override(activities.offer.name.clone())
        // The SDK would otherwise hash the whole program at each start.
        .deployment_options(WorkerDeploymentOptions::from_build_id(release))
        .tuner(tuner.build())
        .sticky_queue_schedule_to_start_timeout(STICKY)
        .max_heartbeat_throttle_interval(BEAT)
        .build()
}
