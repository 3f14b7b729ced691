//! Provost's tools for the user's own editor or agent.
//!
//! Questions about the files need no sandbox and leave no record. The first call that writes or
//! runs something starts a watch, and every call from then on goes through that.

mod reader;

use std::path::Path;
use std::sync::Arc;

use provost_agents::mcp::{self, Calls, Questions};
pub use provost_agents::mcp::{MCP_CALL, Menu};
use provost_agents::tools::{Bench, Registry};
use provost_core::Result;
use provost_core::activity::Exit;
use provost_core::freshness::Criticality;
use provost_core::policy::{Exempt, Party, Rulebook};
use provost_formats::settings::Settings;
use provost_workspace::in_place::Folder;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::sync::CancellationToken;

use self::reader::Reader;
use crate::fresh::{Bell, Place, SharedIndex};
use crate::{Engine, WatchRequest, Watched, watch};

/// How a user wants the tools served.
pub struct McpRequest<'a> {
    /// Somewhere in the project.
    pub dir: &'a Path,
    /// Settings from flags.
    pub flags: Settings,
    /// Which tools are listed.
    pub menu: Menu,
    /// Is told what the user should know.
    pub notice: &'a (dyn Fn(&str) + Sync),
}

impl Engine {
    /// Serves one client until it closes `input` or `interrupt` ends. Gives the watch, if there
    /// was one.
    pub async fn mcp(
        &self,
        request: McpRequest<'_>,
        (input, output): (
            impl AsyncRead + Send + Unpin + 'static,
            impl AsyncWrite + Send + Unpin + 'static,
        ),
        interrupt: impl Future<Output = ()>,
    ) -> Result<Option<Watched>> {
        let folder = Folder::around(request.dir);
        let root = folder.root();
        self.check_watchable(root)?;
        let mut notices = Vec::new();
        let (_, lane, policies) = self.watch_rules(&folder, request.flags.clone(), &mut notices)?;
        notices.iter().for_each(|text| (request.notice)(text));
        let party = Party {
            agent: "watch".to_owned(),
            task: watch::task(),
            root: root.to_owned(),
            exempt: Exempt::default(),
        };
        let reader = Arc::new(Reader::new(self, &folder, Rulebook::new(&lane, &policies, party))?);
        let index = SharedIndex::new(self, root)?;
        let place = Place::Folder { secrets: reader.secrets.clone() };
        let index = index.at(place, Criticality::Low, reader.clone(), &Bell::default());
        let bench = Bench::reading(&*reader, root)?.with_index(Some(index));

        let registry = Registry::builtin().fitted(watch::outfit(&lane));
        let (face, calls) = mcp::open(registry, request.menu, Questions::Refused);
        let over = CancellationToken::new();
        let speaking = async {
            let _over = over.drop_guard_ref();
            tokio::select! {
                spoken = face.over_pipes(input, output) => spoken,
                () = interrupt => Ok(()),
            }
        };
        let working = async {
            let _over = over.drop_guard_ref();
            self.take_calls(calls, &bench, &request, &notices, &over).await
        };
        let (spoken, watched) = tokio::join!(over.run_until_cancelled(speaking), working);
        spoken.transpose().and(watched)
    }

    async fn take_calls(
        &self,
        mut calls: Calls,
        bench: &Bench<'_>,
        McpRequest { dir, flags, notice, .. }: &McpRequest<'_>,
        told: &[String],
        over: &CancellationToken,
    ) -> Result<Option<Watched>> {
        while let Some(Some(call)) = over.run_until_cancelled(calls.perform_harmless(bench)).await {
            let argv = vec!["provost".to_owned(), "mcp".to_owned()];
            let request = WatchRequest { dir: dir.into(), argv, flags: flags.clone() };
            match self.watch(request).await {
                Ok(watch) => {
                    let news = watch.notices().iter().filter(|text| !told.contains(text));
                    news.for_each(|text| notice(text));
                    let done = watch.take_calls(&mut calls, call, over).await;
                    return watch.end(done.map(|()| Exit::Code(0))).await.map(Some);
                }
                Err(error) => {
                    let words = format!(
                        "This tool needs a sandbox, and none could start: {}",
                        error.message
                    );
                    call.refuse(
                        [words].into_iter().chain(error.hint).collect::<Vec<_>>().join("; "),
                    );
                }
            }
        }
        Ok(None)
    }
}
