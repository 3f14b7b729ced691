//! `provost docs write`

use provost_core::id::LaneName;
use provost_core::{Error, Result, writing};
use provost_engine::{Commission, DocsOrder, Drafted, Hierarchy, Job};

use crate::cli::{Context, Exit, block_on};
use crate::commands::job;
use crate::commands::resume::drive;
use crate::{show, terminal};

/// Write READMEs, their meta files and the pages under docs/: facts from the code, prose from an agent
#[derive(clap::Args)]
#[command(
    mut_arg("lane", |it| it.help("The lane of the work [default: Docs]")),
    mut_arg("branch", |it| it.help("The branch to create [default: provost/<run id>]")),
    mut_arg("todo", |it| it.hide(true)),
    mut_arg("scope", |it| it.hide(true)),
)]
pub(super) struct Args {
    /// Write the READMEs of these folders only [default: the root and each subsystem]
    #[arg(index = 1, value_name = "FOLDER")]
    folders: Vec<String>,
    /// Which pages to write under docs/ [default: fitting, or none with a FOLDER]
    #[arg(long, value_enum, value_name = "WHICH")]
    pages: Option<Pages>,
    /// The owner in new meta files [default: from CODEOWNERS, or else git's user.name]
    #[arg(long, value_name = "NAME")]
    owner: Option<String>,
    /// Words of yours for the agent, such as who the readers are
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
    /// List what would be written, and call no model; --json gives the drafts too
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    terms: job::Terms,
    /// Run in the background; `provost attach` returns to it
    #[arg(long)]
    detach: bool,
    /// As for `run`, and never needed here
    #[arg(long = "yes", short = 'y', hide = true)]
    _yes: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Pages {
    Fitting,
    All,
    None,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let engine = self.terms.engine(context)?;
        let mut request = self.terms.request(context, Job::Task(String::new()))?;
        if !request.scope.is_empty() || request.flags.todo.is_some() {
            return Err(Error::input(
                "the drafts are the scope of `docs write`, and its TODO list",
            )
            .hint("name the folders whose READMEs you want: provost docs write src/api"));
        }
        let pages = match self.pages {
            None if self.folders.is_empty() => Hierarchy::Fitting,
            Some(Pages::Fitting) => Hierarchy::Fitting,
            Some(Pages::All) => Hierarchy::All,
            None | Some(Pages::None) => Hierarchy::None,
        };
        let order = DocsOrder {
            folders: self.folders,
            pages,
            owner: self.owner,
            note: self.note.unwrap_or_default(),
        };
        request.flags.lane.get_or_insert_with(|| LaneName::new(writing::LANE));
        let mut commission = engine.commission_docs(&request, order)?;
        commission.notes.iter().for_each(|note| terminal::err(show::note(note)));
        let Some(job) = commission.job.take().filter(|_| !self.dry_run) else {
            context.print(&commission, || listing(&commission));
            return Ok(Exit::Done);
        };
        request.job = Job::Docs(Box::new(job));
        block_on(async { drive(context, engine.start(request).await?, self.detach).await })
    }
}

fn listing(Commission { files, .. }: &Commission) -> String {
    if files.is_empty() {
        return "There is nothing to write.".to_owned();
    }
    let row = |Drafted { path, is_new, requests, .. }: &Drafted| {
        let work = match requests {
            0 => "facts only".to_owned(),
            requests => format!("{} to write", show::count(*requests, "passage")),
        };
        vec![terminal::inert(path), if *is_new { "new" } else { "added to" }.to_owned(), work]
    };
    show::table(&Vec::from_iter(files.iter().map(row)), "")
}
