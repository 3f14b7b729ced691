//! `provost policy`

use provost_core::contract::Level;
use provost_core::id::{LaneName, ModelName, TaskId};
use provost_core::policy::{Access, Effect, Ground, Origin, Request};
use provost_core::{Error, Result};
use provost_engine::{Explanation, Inquiry};
use provost_formats::settings::Settings;

use crate::cli::{Context, Exit};
use crate::{show, terminal};

/// Ask why an agent's request would be allowed or denied
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Say why a request would be allowed (exit 0) or denied (exit 1), without running anything
    Explain(Explain),
}

#[derive(clap::Args)]
struct Explain {
    #[command(flatten)]
    what: What,
    /// Ask about reading the --path, instead of changing it
    #[arg(long, requires = "path")]
    read: bool,
    /// The lane [default: that of a task which names none]
    #[arg(long, value_name = "NAME")]
    lane: Option<String>,
    /// Who asks: builtin, command, watch, or a profile
    #[arg(long, value_name = "NAME", default_value = "builtin")]
    agent: String,
    /// The task that asks
    #[arg(long, value_name = "ID", default_value = "task")]
    task: String,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct What {
    /// A tool, by its tool_id
    #[arg(long, value_name = "ID")]
    tool: Option<String>,
    /// A file to change
    #[arg(long)]
    path: Option<String>,
    /// A host; the port is 443 unless it is given
    #[arg(long, value_name = "HOST[:PORT]")]
    host: Option<String>,
    /// A model
    #[arg(long, value_name = "PROVIDER/MODEL")]
    model: Option<String>,
    /// A program and its arguments
    #[arg(last = true, value_name = "COMMAND")]
    argv: Vec<String>,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let Command::Explain(Explain { what, read, lane, agent, task }) = self.command;
        let inquiry = what.inquiry(if read { Access::Read } else { Access::Write })?;
        let flags = Settings { lane: lane.map(LaneName::new), ..Settings::default() };
        let who = (agent, TaskId::new(task));
        let explanation = context.engine.explain(&context.dir, flags, who, inquiry)?;
        explanation.notices.iter().for_each(|notice| terminal::err(show::note(notice)));
        context.print(&explanation, || text(&explanation));
        Ok(if explanation.allowed { Exit::Done } else { Exit::NotAccepted })
    }
}

impl What {
    fn inquiry(self, op: Access) -> Result<Inquiry> {
        Ok(Inquiry::Request(match self {
            Self { tool: Some(tool_id), .. } => Request::Tool { tool_id, summary: String::new() },
            Self { path: Some(path), .. } => Request::Path { op, path },
            Self { host: Some(address), .. } => host(&address)?,
            Self { model: Some(model), .. } => Request::Model(ModelName::new(model)),
            Self { argv, .. } => return Ok(Inquiry::Command(argv)),
        }))
    }
}

fn host(address: &str) -> Result<Request> {
    let with_port =
        address.rsplit_once(':').filter(|(host, _)| !host.contains(':') || host.ends_with(']'));
    let (host, port) = with_port.unwrap_or((address, "443"));
    match port.parse() {
        Ok(port) if !address.contains('/') => Ok(Request::Host { host: host.to_owned(), port }),
        _ => Err(Error::input(format!("`{address}` is not a host"))
            .hint("write it as example.org or example.org:8080")),
    }
}

fn text(Explanation { reason, judgement, lost, .. }: &Explanation) -> String {
    let row = |label: &str, rule: &Ground| {
        let asks = rule.origin == Origin::Contract && rule.id != Level::Allowed.name();
        let effect = match rule.effect {
            Effect::Allow if asks => "ask",
            Effect::Allow => "allow",
            Effect::Deny => "deny",
        };
        let rank = match (rule.priority, rule.origin) {
            (Some(priority), _) => format!("priority {priority}"),
            (None, Origin::Contract) => "contract".to_owned(),
            (None, Origin::Default) => "last".to_owned(),
            (None, _) => "first".to_owned(),
        };
        let is_held_back = rule.origin == Origin::Repository
            && (rule.effect, judgement.rule.effect) == (Effect::Allow, Effect::Deny)
            && !matches!(judgement.rule.origin, Origin::Lane | Origin::Contract)
            && rule.priority > judgement.rule.priority;
        let why = if is_held_back { ", which the repository may not allow by itself" } else { "" };
        format!("\n  {label}  {effect:5}  {rank:13}  {rule}{why}")
    };
    let (who, action) = (&judgement.subject, judgement.action.name());
    let losers: String = lost.iter().map(|rule| row("lost", rule)).collect();
    let head = format!("{reason}\n  {who} in lane {} asks for {action}", judgement.lane);
    format!("{head}{}{losers}", row("wins", &judgement.rule))
}
