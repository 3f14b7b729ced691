//! The connection to Temporal, and its task queues.
//!
//! Every worker serves the control queue, which carries the workflows and the quick activities. An
//! errand goes to the queue of its lane while some worker names that lane, and else to the queue of
//! the workers that take any.

mod activities;
mod worker;
mod workflows;

use std::fmt;
use std::time::Duration;

use provost_core::id::{LaneName, RunId};
use provost_core::{Error, Result};
use temporalio_client::envconfig::LoadClientConfigProfileOptions;
use temporalio_client::tonic::IntoRequest;
use temporalio_client::{
    Client, ClientOptions, Connection, WorkflowIdConflictPolicy, WorkflowStartOptions,
};
use temporalio_common::protos::temporal::api::enums::v1::TaskQueueType;
use temporalio_common::protos::temporal::api::taskqueue::v1::TaskQueue;
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeTaskQueueRequest;

use self::workflows::{Course, RunWorkflow};

const CONTROL: &str = "provost";
const ANY_LANE: &str = "provost-any";

/// How long a call to Temporal may take, with the client's own retries.
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone)]
pub(crate) struct Temporal {
    client: Client,
    address: String,
}

impl Temporal {
    pub(crate) fn check_built() -> Result<()> {
        Ok(())
    }

    /// Reads the variables and the file that Temporal's own tools do, for TLS and keys too.
    pub(crate) async fn connect() -> Result<Self> {
        let (options, namespace) = ClientOptions::load_from_config(
            LoadClientConfigProfileOptions::default(),
        )
        .map_err(|cause| {
            Error::input(format!("cannot read the settings of Temporal: {cause}"))
                .hint("check TEMPORAL_ADDRESS, a host and a port, and the files in TEMPORAL_TLS_*")
        })?;
        let target = &options.target;
        let address = format!(
            "{}:{}",
            target.host_str().unwrap_or_default(),
            target.port_or_known_default().unwrap_or_default()
        );
        let connect = async { Connection::connect(options).await.map_err(|it| root_of(&it)) };
        let connection = ask(&address, connect).await?;
        let client = Client::new(connection, namespace).map_err(|cause| fault(&address, cause))?;
        let temporal = Self { client, address };
        // This also shows that the namespace exists, and that we may use it.
        temporal.has_workers().await.map(|_| temporal)
    }

    /// The workflow keeps nothing of its own, so a new one may always take the place of an old.
    /// Keeping the old one would lose a resume that comes just as it ends.
    pub(crate) async fn start(&self, run: &RunId) -> Result<()> {
        let options = WorkflowStartOptions::new(CONTROL, format!("provost/{run}"))
            .id_conflict_policy(WorkflowIdConflictPolicy::TerminateExisting);
        let course = Course { run: run.clone(), sent: Vec::new() };
        let started = self.client.start_workflow(RunWorkflow::run, course, options.build());
        ask(&self.address, started).await.map(drop)
    }

    pub(crate) async fn has_workers(&self) -> Result<bool> {
        self.is_served(CONTROL).await
    }

    async fn queue_for(&self, lane: Option<&LaneName>) -> Result<String> {
        let Some(own) = lane.map(queue_of) else { return Ok(CONTROL.to_owned()) };
        Ok(if self.is_served(&own).await? { own } else { ANY_LANE.to_owned() })
    }

    /// Temporal remembers a worker for five minutes after it last asked for work.
    async fn is_served(&self, queue: &str) -> Result<bool> {
        let request = DescribeTaskQueueRequest {
            namespace: self.client.options().namespace.clone(),
            task_queue: Some(TaskQueue { name: queue.to_owned(), ..TaskQueue::default() }),
            task_queue_type: TaskQueueType::Activity.into(),
            ..DescribeTaskQueueRequest::default()
        };
        let mut service = self.client.connection().workflow_service();
        let described = async {
            let reply = service.describe_task_queue(request.into_request()).await;
            reply.map_err(|status| status.message().to_owned())
        };
        Ok(!ask(&self.address, described).await?.into_inner().pollers.is_empty())
    }
}

fn queue_of(lane: &LaneName) -> String {
    format!("provost-lane-{}", lane.as_str().to_lowercase())
}

async fn ask<T, E: fmt::Display>(
    address: &str,
    call: impl Future<Output = Result<T, E>>,
) -> Result<T> {
    let answer = tokio::time::timeout(PATIENCE, call).await;
    answer.map_err(|_| fault(address, "it does not answer"))?.map_err(|cause| fault(address, cause))
}

/// The words of the first cause. Those around it only name the layers that it came through.
fn root_of(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_of)
}

fn fault(address: &str, cause: impl fmt::Display) -> Error {
    // A proxy that wants a certificate may only hang up.
    Error::machine(format!("cannot use Temporal at {address}: {cause}")).hint(
        "check that it is running, and TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE and TEMPORAL_TLS_*",
    )
}
