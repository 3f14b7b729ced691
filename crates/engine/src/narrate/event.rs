//! One line for an event.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use provost_core::activity::{Activity, Exec, ServiceStage};
use provost_core::event::Event;
use provost_core::kpi::Kpi;
use provost_core::peg::Stage;
use provost_core::provider::UsageLimit;
use provost_core::status::TaskStatus;
use provost_core::suite::{self, Batch};
use provost_core::timeline::{command_line, shell_line};
use provost_core::words::count;

const MOST_IN_A_LINE: usize = 6;

/// How much an event matters to a person.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    /// Book-keeping, and the system-call trace.
    Detail,
    /// One thing that the agent did.
    Action,
    /// A turn in the story of a task.
    Milestone,
}

/// What `event` says, not yet made inert.
pub fn describe(event: &Event) -> (Weight, String) {
    use Weight::{Action, Detail, Milestone};
    match event {
        Event::RunStarted { spec, .. } => {
            (Action, format!("run started at {}", spec.base.commit.short()))
        }
        Event::RunResumed { by } => (Action, format!("resumed by {by}")),
        Event::Notice { text } => (Milestone, format!("note: {text}")),
        Event::PauseRequested { by } => (Milestone, format!("pausing, as {by} asked")),
        Event::StopRequested { reason, .. } => (Milestone, format!("stopping: {reason}")),
        Event::LimitReached(limit) => {
            (Milestone, format!("pausing {}: {}", at_limit(limit), limit.message))
        }
        Event::Faulted { error } => (Action, format!("fault: {error}")),
        Event::CapChanged { cap_usd, of, by } => (Milestone, format!("{by} set {of} to {cap_usd}")),
        Event::Granted { granted, by } => {
            (Action, format!("{by} granted {}", granted.hosts.join(", ")))
        }
        Event::NeedsSet { by, .. } => (Action, format!("{by} changed what the tests are given")),
        Event::CapsSet { .. } => (Action, "the settings have changed a cap".to_owned()),
        Event::Overrun { projected_usd } => (Detail, format!("heading for {projected_usd}")),
        Event::Remedied { remedy, by } => (Milestone, format!("{by} {remedy}")),
        Event::Told { text, by, .. } => (Milestone, format!("{by} says: {text}")),
        Event::RunPaused { .. } => (Action, "run paused".to_owned()),
        Event::RunEnding { .. } => (Detail, "writing the branch".to_owned()),
        Event::Publishing { result, .. } => {
            (Detail, format!("the branch is {}", result.commit.short()))
        }
        Event::Diverted(to) => (Action, format!("the work goes on {}: {}", to.branch, to.reason)),
        Event::Changed { changes, .. } => {
            (Action, format!("{} changed", count(changes.len(), "file")))
        }
        Event::Share(stage) => (Action, stage.to_string()),
        Event::Fleet(stage) => {
            use provost_core::fleet::Stage::{Submitted, Taken};
            let weight = match stage {
                _ if stage.is_trouble() => Milestone,
                Submitted { .. } | Taken { .. } => Action,
                _ => Detail,
            };
            (weight, stage.to_string())
        }
        Event::RunEnded { status } => (Action, format!("run ended: {status}")),
        Event::Overridden { by, reason, overruled } => {
            let kpis: Vec<_> = overruled.iter().flat_map(|task| task.kpis.clone()).collect();
            let what = if kpis.is_empty() { "the verdict".to_owned() } else { kpis.join(", ") };
            (Milestone, format!("{by} overrode {what}: {reason}"))
        }
        Event::PlanRefused { flaws, .. } => {
            let flaws: Vec<_> = flaws.iter().map(|flaw| flaw.message.as_str()).collect();
            (Milestone, format!("the plan fails its check: {}", flaws.join("; ")))
        }
        Event::PlanProposed { proposal } => {
            let whose = if proposal.is_edited { "the edited plan" } else { "the plan" };
            let tasks = count(proposal.plan.tasks().len(), "task");
            (Milestone, format!("{whose} passes its check, with {tasks}"))
        }
        Event::Planned { plan_sha256, .. } => {
            (Milestone, format!("the plan is locked as {plan_sha256:.10}"))
        }
        Event::Rehearsed { .. } => (Detail, "the whole plan is estimated anew".to_owned()),
        Event::ReuseOffered { offer, .. } => {
            let tasks = count(offer.pieces.len(), "task");
            (Detail, format!("rehearsal {} has work for {tasks}", offer.rehearsal))
        }
        Event::Reused { rehearsal, .. } => {
            (Milestone, format!("took over the work of rehearsal {rehearsal}"))
        }
        Event::Peg(stage @ (Stage::Begun { .. } | Stage::Exported { .. })) => {
            (Milestone, stage.to_string())
        }
        Event::Peg(stage) => (Action, stage.to_string()),
        Event::Module(stage) => (Action, stage.to_string()),
        Event::Card(stage @ provost_core::cards::Stage::Beat { .. }) => (Detail, stage.to_string()),
        Event::Card(stage) => (Milestone, stage.to_string()),
        Event::TaskStarted { base } => (Action, format!("task started at {}", base.commit.short())),
        Event::StepStarted { step, at, .. } if at.tries > 1 => {
            (Milestone, format!("{step}: try {}", at.tries))
        }
        Event::StepStarted { step, .. } => (Detail, format!("step {step}")),
        Event::StepFinished { outcome } => (Detail, format!("step ended: {outcome}")),
        Event::StepFailed { error } => (Action, format!("step failed: {error}")),
        Event::StepSuspended { .. } => (Action, "suspended".to_owned()),
        Event::TaskEnded { status: TaskStatus::Completed, .. } => (Detail, "completed".to_owned()),
        Event::TaskEnded { status, reason: Some(reason) } => {
            (Milestone, format!("{status}: {reason}"))
        }
        Event::TaskEnded { status, reason: None } => (Milestone, status.to_string()),
        Event::Routed(choice) => (Milestone, format!("{}: {}", choice.arm, choice.why())),
        Event::Rated { score, .. } => (Detail, format!("the round scores {score:.2}")),
        Event::Stalled(stall) => (Milestone, format!("{}: changing the approach", stall.words())),
        Event::Looped(cycle) => (Detail, cycle.to_string()),
        Event::Capped { limit } => (Detail, limit.clone()),
        Event::Tripped { provider, reason } => {
            (Milestone, format!("avoiding {provider}: {reason}"))
        }
        Event::ScopeLocked { scope } => (Detail, format!("scope: [{}]", scope.globs().join(", "))),
        Event::Todo(stage @ provost_core::todo::Stage::Compared { .. }) => {
            (Action, stage.to_string())
        }
        Event::Todo(stage) => (Milestone, stage.to_string()),
        Event::AttemptStarted { number, .. } => (Milestone, format!("attempt {number}")),
        Event::Checkpoint { .. } => (Detail, "checkpoint".to_owned()),
        Event::AttemptEnded { cut_short: Some(why), .. } => (Milestone, why.clone()),
        Event::AttemptEnded { summary, .. } if summary.is_empty() => {
            (Action, "the agent finished".to_owned())
        }
        Event::AttemptEnded { summary, .. } => (Action, format!("the agent says: {summary}")),
        Event::BaselineDeferred { .. } => {
            (Milestone, "the tests are slow: their baseline goes on beside the work".to_owned())
        }
        Event::Tested { summary, .. } => (Milestone, format!("tests: {summary}")),
        Event::Gated { kpis, .. } => (Milestone, verdict(kpis)),
        Event::PackagesAdded { packages } if packages.is_empty() => {
            (Detail, "the work adds no package".to_owned())
        }
        Event::PackagesAdded { packages } => (Action, format!("new packages: {}", few(packages))),
        Event::Feedback { text } => (Detail, format!("feedback: {text}")),
        Event::Rebased { onto, conflicts, .. } if conflicts.is_empty() => {
            (Action, format!("merged onto {}", onto.commit.short()))
        }
        Event::Rebased { conflicts, .. } => {
            (Milestone, format!("conflict in {}", conflicts.join(", ")))
        }
        Event::OwnSideKept { .. } => (Milestone, "kept its own side of the conflict".to_owned()),
        Event::Delivered { result } => {
            (Milestone, format!("accepted as {}", result.commit.short()))
        }
        Event::QuestionOpened { question, .. } => {
            (Milestone, format!("question: {}", question.text))
        }
        Event::QuestionAnswered { answer, .. } => {
            (Milestone, format!("{} answered {}", answer.by, answer.key))
        }
        Event::AnswerUsed { id } => (Detail, format!("answer {id} used")),
        Event::ModelCall { call, model, reserved_usd, .. } => {
            (Detail, format!("call {call} to {model}, reserving {reserved_usd}"))
        }
        Event::Receipt(receipt) => {
            let tokens = receipt
                .tokens_in
                .zip(receipt.tokens_out)
                .map(|(prompt, output)| format!("{prompt} in, {output} out"));
            let how = receipt.error.clone().or(tokens).unwrap_or_else(|| "not measured".to_owned());
            (Action, format!("{}: {} ({how})", receipt.model, receipt.cost_usd))
        }
        Event::Decision(decision) => {
            let (action, outcome) = (decision.action.name(), format!("{:?}", decision.outcome));
            let (outcome, resource) = (outcome.to_lowercase(), &decision.resource);
            let weight = if decision.is_news() { Milestone } else { Detail };
            (weight, format!("{outcome}: {action} {resource}, by {}", decision.rule))
        }
        Event::Activity(activity) => of_activity(activity),
    }
}

fn of_activity(activity: &Activity) -> (Weight, String) {
    use Weight::{Action, Detail, Milestone};
    match activity {
        Activity::Exec { exec, allowed: true, .. } => (Detail, format!("$ {}", command(exec))),
        Activity::Exec { exec, rule, .. } => {
            let why = rule.as_ref().map(|rule| format!(": {rule}")).unwrap_or_default();
            (Milestone, format!("blocked: {}{why}", command_line(exec)))
        }
        Activity::Exit { pid, status } => (Detail, format!("process {pid}: {status}")),
        Activity::File { path, from: Some(from), .. } => {
            (Detail, format!("rename {from} to {path}"))
        }
        Activity::File { op, path, .. } => {
            (Detail, format!("{} {path}", format!("{op:?}").to_lowercase()))
        }
        Activity::Net { host, port, allowed, .. } => {
            let address = port.map_or_else(|| host.clone(), |port| format!("{host}:{port}"));
            if *allowed {
                (Detail, format!("connect {address}"))
            } else {
                (Action, format!("refused: {address}"))
            }
        }
        Activity::Recording { recorder } => {
            (Detail, format!("recorder: {recorder:?}").to_lowercase())
        }
        Activity::Service { name, stage } => match stage {
            ServiceStage::Starting => (Detail, format!("{name} starts")),
            ServiceStage::Ready => (Detail, format!("{name} is ready")),
            ServiceStage::Failed => (Detail, format!("{name} did not start")),
        },
        Activity::Terminal { .. } => (Detail, "terminal output".to_owned()),
        Activity::Resize { columns, rows } => (Detail, format!("terminal: {columns}×{rows}")),
        Activity::Output { bytes, .. } => (Detail, format!("output: {}", count(*bytes, "byte"))),
        Activity::CallRefused { reason } => (Milestone, format!("model call refused: {reason}")),
        Activity::Prompt { role, .. } => (Detail, format!("prompt: {role:?}").to_lowercase()),
        Activity::ModelReply { call, .. } => (Detail, format!("reply to call {call}")),
        Activity::ToolCall { tool_id, summary, .. } => (Action, format!("{tool_id} {summary}")),
        Activity::PatchStaged { files, .. } => {
            (Detail, format!("writing {}", count(files.len(), "file")))
        }
        Activity::IndexStale { seconds } => (Milestone, provost_core::freshness::warning(*seconds)),
        Activity::ToolResult { ok, .. } => {
            (Detail, if *ok { "tool succeeded" } else { "tool failed" }.to_owned())
        }
    }
}

/// What `exec` runs. The shell line that Provost makes of suites goes by their commands.
fn command(exec: &Exec) -> String {
    let batch = shell_line(exec).filter(|line| Batch::parse(line).is_some());
    batch.map_or_else(|| command_line(exec), |line| suite::describe(&line))
}

fn verdict(kpis: &[Kpi]) -> String {
    let failed: Vec<String> = kpis
        .iter()
        .filter(|kpi| kpi.blocks())
        .map(|kpi| format!("{} ({})", kpi.name, kpi.detail))
        .collect();
    if failed.is_empty() {
        "gates passed".to_owned()
    } else {
        format!("gates failed: {}", failed.join("; "))
    }
}

/// Whose limit it is, and when it resets by the user's clock.
pub fn at_limit(limit: &UsageLimit) -> String {
    let local = |time: Timestamp| {
        time.to_zoned_datetime(TimeZone::system()).strftime("%F %T %Z").to_string()
    };
    let resets = limit.resets.map(|time| format!(", which resets at {}", local(time)));
    format!("at the usage limit of {}{}", limit.model.provider(), resets.unwrap_or_default())
}

/// The first of `names`, in one line.
pub fn few(names: &[impl ToString]) -> String {
    let shown: Vec<_> = names.iter().take(MOST_IN_A_LINE).map(ToString::to_string).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}
