//! `provost manpages`

use std::path::{Path, PathBuf};
use std::{fs, io};

use clap::Command;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};
use provost_core::{Error, Result};
use serde_json::json;

use crate::cli::{Context, Exit};
use crate::{show, terminal, usage};

/// Write a man page for every command into a folder
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The folder, which is made if need be
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let (dir, mut pages) = (context.dir.join(&self.folder), Vec::new());
        let mut root = usage::command().disable_help_subcommand(true);
        root.build();
        let shown = terminal::inert(self.folder.display());
        fs::create_dir_all(&dir).and_then(|()| write(&root, &dir, &mut pages)).map_err(
            |cause| {
                Error::input(format!("cannot write to {shown}: {cause}"))
                    .hint("name a folder of your own, such as ~/.local/share/man/man1")
            },
        )?;
        let said = || format!("wrote {} to {shown}", show::count(pages.len(), "page"));
        context.print(&json!({ "pages": pages }), said);
        Ok(Exit::Done)
    }
}

/// Writes the pages of a command and of those under it, and adds their names to `pages`.
fn write(command: &Command, dir: &Path, pages: &mut Vec<String>) -> io::Result<()> {
    let name = format!("{}.1", command.get_display_name().unwrap_or(command.get_name()));
    fs::write(dir.join(&name), page(command)?)?;
    pages.push(name);
    let mut inner = command.get_subcommands().filter(|it| !it.is_hide_set());
    inner.try_for_each(|command| write(command, dir, pages))
}

fn page(command: &Command) -> io::Result<Vec<u8>> {
    let usage = command.clone().render_usage().to_string();
    let man = Man::new(command.clone().override_usage(usage.replacen("Usage: ", "", 1)))
        // An empty date, so that the same build writes the same pages.
        .date("\"\"")
        .source(concat!("provost ", env!("CARGO_PKG_VERSION")))
        .manual("Provost Manual");
    let mut page = Vec::new();
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_options_section(&mut page)?;
    if command.has_subcommands() {
        man.render_subcommands_section(&mut page)?;
    }
    last_sections(command).to_writer(&mut page)?;
    Ok(page)
}

/// What follows the options in `--help`, such as the examples, with its lines kept as they are.
fn last_sections(command: &Command) -> Roff {
    let mut roff = Roff::new();
    let text = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    for (heading, lines) in text.split("\n\n").filter_map(|section| section.split_once(":\n")) {
        roff.control("SH", [&*heading.to_uppercase()]).control("nf", []);
        for line in lines.lines() {
            roff.text([roman(line.trim_start())]);
        }
        roff.control("fi", []);
    }
    if command.get_bin_name() != Some("provost") {
        roff.control("SH", ["SEE ALSO"]).control("BR", ["provost", "(1)"]);
    }
    roff
}
