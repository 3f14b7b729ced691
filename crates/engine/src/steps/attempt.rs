//! Lets an agent work on a task, in a sandbox that lives for the whole attempt.
//!
//! An attempt that is cut off keeps its workspace, with its home and build output, and goes on in
//! it. Its files are also checkpointed as a tree, in case that workspace is freed.

mod builtin;
mod counts;
mod extras;
mod own_login;
mod program;
mod third_party;
mod tools;

use std::fs;
use std::sync::Arc;

use provost_agents::Stop;
use provost_agents::mcp::{self, Menu, Questions};
use provost_agents::tools::{Added, CodeIndex, Registry};
use provost_core::event::Event;
use provost_core::id::{ModelName, TaskId};
use provost_core::policy::Exempt;
use provost_core::spec::Agent;
use provost_core::state::TaskState;
use provost_core::workflow::outcome;
use provost_core::{Doing, Error, Result};
use provost_gateway::Session;
use provost_sandbox::{Sandbox, Spec};
use provost_workspace::{Store, Workspace};

pub(crate) use self::builtin::history;
use self::third_party::Guest;
use super::{Cut, Findings, Step};
use crate::connectors::Caller;
use crate::egress;
use crate::fresh::Place;
use crate::run::{Run, blocking};
use crate::warden::Warden;

/// The file in a workspace's scratch folder that says whose attempt lives there.
const OWNER_FILE: &str = "attempt";

/// How an agent left off.
struct Report {
    summary: String,
    cut_short: Option<String>,
}

/// The run's agent, ready to start.
enum Worker<'a> {
    Builtin(&'a ModelName),
    Command(&'a str),
    Guest(Box<Guest<'a>>),
}

/// One attempt, with its doors open.
struct Attempt<'a> {
    step: &'a Step,
    number: u32,
    sandbox: &'a Sandbox,
    warden: &'a Warden,
    session: &'a Session,
    index: Arc<dyn CodeIndex>,
    added: Added,
}

impl Step {
    pub(super) async fn attempt(&self, findings: &mut Findings) -> Result<&'static str, Cut> {
        let (run, task) = (&self.run, &self.task);
        let number = task.attempts + u32::from(task.workspace.is_none());
        let mut lease = run.slots.lease(task.workspace);
        let held = task.clone();
        let kept = run.git(move |store| own_workspace(store, &held)).await?;
        // What a lost worker did since the last checkpoint is no part of the attempt.
        let kept = kept.filter(|_| task.checkpointed || !run.is_errand());
        // After a change of class, other paths may have to be hidden.
        let workspace = match kept.filter(|kept| kept.hides(&self.forbidden())) {
            Some(workspace) => workspace,
            None => {
                let workspace = self.check_out_for_agent(&lease).await?;
                self.until_winding_down(self.install_for_agent(&workspace)).await??;
                fs::write(workspace.scratch().join(OWNER_FILE), owner(&task.card.id, number))
                    .doing("mark a workspace")?;
                workspace
            }
        };
        let started =
            Event::AttemptStarted { number, workspace: lease.number, tree: task.tree.clone() };
        run.journal.record(Some(task.card.id.clone()), vec![started], Vec::new()).await?;
        lease.hold();

        let report = self.let_agent_work(number, &workspace).await;
        let (tree, message) =
            blocking(move || Ok((workspace.capture()?, workspace.last_message()))).await?;
        let tree = crate::fleet::customs::clear(run, task, tree).await?;
        let Report { summary, cut_short } = report
            .inspect_err(|_| findings.events.push(Event::Checkpoint { tree: tree.clone() }))?;
        let (base, left) = (task.base.tree.clone(), tree.clone());
        // The agent's work is not thrown away for want of a copy of its diff.
        let diff = run.git(move |store| store.diff(&base, &left)).await.ok();
        let blob = diff.filter(|diff| !diff.is_empty()).map(|diff| run.masker.blob(diff));
        let diff = blob.as_ref().map(|blob| blob.digest().clone());
        findings.blobs.extend(blob);
        findings.events.push(Event::AttemptEnded { tree, cut_short, summary, message, diff });
        lease.let_go(&run.slots);
        findings.lease = Some(lease);
        Ok(outcome::SUCCESS)
    }

    async fn let_agent_work(&self, number: u32, workspace: &Workspace) -> Result<Report, Cut> {
        let run = &self.run;
        if self.task.attempts > 0 {
            let (gateway, id, task) =
                (run.gateway.clone(), run.id.clone(), self.task.card.id.clone());
            run.ledger(move |ledger| counts::recall(&gateway, ledger, &id, &task)).await?;
        }
        let agent = match self.task.route.arm() {
            Some(_) => {
                let task = self.task.clone();
                run.journal.read(move |state| state.agent_of(&task).clone()).await?
            }
            None => run.agent().await?,
        };
        let worker = match &agent {
            Agent::Builtin { model } => Worker::Builtin(model),
            Agent::Command { line } => Worker::Command(line),
            Agent::Watched { .. } | Agent::Commits(_) => {
                return Err(Error::input("this run has no agent to start").into());
            }
            Agent::Profile(agent) => {
                Worker::Guest(Guest::ready(run, agent, workspace).await?.into())
            }
        };
        let (exempt, host) = match &worker {
            Worker::Builtin(_) => (Exempt::default(), None),
            Worker::Command(line) => (program::named_in(line, self.lane().file.is_none()), None),
            Worker::Guest(guest) => (guest.kit.exempt(), Some(guest.kit.host(&run.host))),
        };
        let is_inside = !matches!(worker, Worker::Builtin(_));
        let warden = Warden::new(run, &self.task, Some(exempt));
        let mut spec = Spec {
            layout: workspace.layout(),
            scratch: workspace.scratch().to_owned(),
            limits: self.lane().limits,
            recording: run.spec.recording,
            env: Vec::new(),
            listen: is_inside || egress::is_granted(&run.spec, self.lane()),
        };
        run.fronts.fit(&mut spec)?;
        if let Worker::Guest(guest) = &worker {
            spec.layout.binds.extend_from_slice(guest.kit.login_binds());
        }
        let mut sandbox =
            self.open_for_agent(host.as_ref().unwrap_or(&run.host), spec, warden.clone()).await?;
        let rules = (&*run.spec, self.lane());
        let proxy =
            crate::login::proxy(&mut sandbox, rules, warden.clone(), &run.gateway, &run.engine.env);
        let mut proxy = run.fronts.attach(proxy, &sandbox)?;
        let _proxying = egress::serve_alone(&sandbox, proxy.take_if(|_| !is_inside))?;
        let gateway = match self.task.route.arm().and(agent.model()) {
            Some(model) => run.gateway.clone().choosing(Some(model)),
            None => run.gateway.clone(),
        };
        let terms = run.spec.routing.terms_of(&self.task.card.lane);
        let session = gateway.session(warden.clone()).with_proxy(proxy).with_terms(terms);
        let (sandbox, caller) = (Arc::new(sandbox), Caller::new(run, &warden));
        let added = self.until_winding_down(self.added_tools(&sandbox, &caller)).await??;
        let registry = Registry::builtin().fitted(self.lane().into());
        let registry = crate::login::tools(registry, &run.spec.agent).with(&added);
        let (face, calls) = mcp::open(registry, Menu::Whole, Questions::Asked);
        let session = session.with_tools(face.over_http());
        let place = Place::checkout(&run.store, workspace, &self.task.base);
        let index = run.index.at(place, self.task.card.criticality, warden.clone(), &warden.bell);
        let attempt = Attempt {
            step: self,
            number,
            sandbox: &sandbox,
            warden: &warden,
            session: &session,
            index,
            added,
        };
        let work = async {
            match &worker {
                Worker::Builtin(model) => attempt.builtin(model).await,
                Worker::Command(line) => attempt.with_tools(calls, attempt.command(line)).await,
                Worker::Guest(guest) => attempt.with_tools(calls, attempt.third_party(guest)).await,
            }
        };
        let report = tokio::select! {
            biased;
            () = warden.over.cancelled() => Err(Stop::Halted),
            () = run.aborting.cancelled() => Err(Stop::Halted),
            // A program that was refused a call may exit before the halt is seen.
            report = work => if warden.over.is_cancelled() { Err(Stop::Halted) } else { report },
        };
        warden.over.cancel();
        session.close().await;
        caller.close().await;
        sandbox.close().await;
        if let Some(why) = warden.cut_short() {
            return Ok(Report { summary: String::new(), cut_short: Some(why) });
        }
        report.map_err(|stop| match stop {
            Stop::Halted => Cut::Suspended(warden.unanswered()),
            Stop::Fault(error) => Cut::Fault(error),
        })
    }
}

/// Checkpoints the attempts that a dead process left behind.
pub(crate) async fn recover(run: &Arc<Run>) -> Result<()> {
    let unfinished = |task: &&TaskState| task.workspace.is_some() && !task.checkpointed;
    for task in run
        .journal
        .read(move |state| state.active().filter(unfinished).cloned().collect::<Vec<_>>())
        .await?
    {
        let id = task.card.id.clone();
        let tree = run
            .git(move |store| {
                own_workspace(store, &task)?.map(|workspace| workspace.capture()).transpose()
            })
            .await?;
        if let Some(tree) = tree {
            run.journal.record(Some(id), vec![Event::Checkpoint { tree }], Vec::new()).await?;
        }
    }
    Ok(())
}

/// The workspace of the task's unfinished attempt, if that is still there.
fn own_workspace(store: &Store, task: &TaskState) -> Result<Option<Workspace>> {
    let Some(number) = task.workspace else { return Ok(None) };
    let workspace = store.workspace(&number.to_string())?;
    let marked = fs::read_to_string(workspace.scratch().join(OWNER_FILE)).ok();
    Ok((marked == Some(owner(&task.card.id, task.attempts)) && workspace.origin().is_some())
        .then_some(workspace))
}

fn owner(task: &TaskId, attempt: u32) -> String {
    format!("{attempt} {task}")
}
