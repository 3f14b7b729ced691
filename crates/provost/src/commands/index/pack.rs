//! `provost index pack`

use provost_core::Result;
use provost_core::id::ModelName;
use provost_engine::CodeIndex;
use provost_index::pack::Pack;

use super::ask::At;
use crate::cli::Context;
use crate::show::{self, STRONG, paint};
use crate::terminal::{self, inert};

#[derive(clap::Args)]
pub(super) struct Args {
    /// A task, as you would give it to `provost run`
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// The model whose window it is to fit
    #[arg(long, value_name = "PROVIDER/MODEL", env = "PROVOST_MODEL")]
    model: Option<String>,
    #[command(flatten)]
    at: At,
}

impl Args {
    pub(super) fn run(self, context: &Context, code: &CodeIndex) -> Result<()> {
        let (model, mut notices) = (self.model.map(ModelName::new), Vec::new());
        let (room, masker) = context.engine.packing(&context.dir, model, &mut notices)?;
        notices.iter().for_each(|notice| terminal::err(show::note(notice)));
        let vectors = context.engine.vectors(&code.index)?;
        let pack = self
            .at
            .ask(code, |view| Pack::of(view, vectors.as_ref(), &self.text, room, &masker))?;
        context.print(&pack, || match &pack {
            _ if room == 0 => "the setting `pack` leaves no room for a pack".to_owned(),
            Pack { pieces, .. } if pieces.is_empty() => {
                format!("no match is strong enough and fits in {room} tokens")
            }
            Pack { text, tokens, whole_file_tokens, .. } => {
                let cost = format!(
                    "about {tokens} tokens of at most {room}; \
                     the files that it quotes are {whole_file_tokens}"
                );
                format!("{}\n\n{}", inert(text), paint(STRONG, cost))
            }
        });
        Ok(())
    }
}
