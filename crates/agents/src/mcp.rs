//! The tool registry as an MCP server.
//!
//! The protocol's side, [`Face`], only lists tools and passes calls on. Whoever has the sandbox
//! takes them from [`Calls`] and performs them on a [`Bench`](crate::tools::Bench), as it would the
//! built-in agent's.

mod bounded;
mod calls;

use std::borrow::Cow;
use std::sync::Arc;

use axum::body::Body;
use axum::http::request::Parts;
use provost_core::{Error, Result};
use provost_gateway::ToolServer;
use rmcp::model::{
    self, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{mpsc, oneshot};

pub(crate) use self::bounded::Bounded;
pub use self::calls::{Call, Calls};
use crate::tools::{Effect, Registry, Tool};

/// How the record's id of each call by MCP begins.
pub const MCP_CALL: &str = "mcp-";

/// The end of the path at which a client is offered [`Menu::Lean`].
const LEAN: &str = "/lean";

/// The tools of which every coding agent has its own.
const COMMONPLACE: [&str; 7] =
    ["fs_read", "fs_search", "fs_patch", "run_command", "run_test", "git_branch", "git_commit"];

const INSTRUCTIONS: &str = "Ask where_defined, who_calls, impact_set and nn_snippet before you \
    search or read whole files: they cost fewer tokens, and see your edits.";

/// Which tools are listed. Any tool can be called either way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Menu {
    /// All of them.
    Whole,
    /// Those that a coding agent lacks, since it pays for each listed tool on every call.
    Lean,
}

/// Whether a tool's question can reach anybody.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Questions {
    /// It becomes a question of the run.
    Asked,
    /// The screen is the client's, so it is refused.
    Refused,
}

/// What an MCP client talks to.
#[derive(Clone)]
pub struct Face {
    registry: Arc<Registry>,
    menu: Menu,
    questions: Questions,
    calls: mpsc::Sender<Call>,
}

/// A server of `registry`, and the calls that will be made of it.
pub fn open(registry: Registry, menu: Menu, questions: Questions) -> (Face, Calls) {
    let (registry, (calls, incoming)) = (Arc::new(registry), mpsc::channel(1));
    (
        Face { registry: registry.clone(), menu, questions, calls },
        Calls::new(registry, incoming, questions),
    )
}

impl Face {
    /// Speaks streamable HTTP. It keeps no sessions, so an agent may reconnect as it likes.
    pub fn over_http(self) -> Arc<ToolServer> {
        let config = StreamableHttpServerConfig::default().with_legacy_session_mode(false);
        // Only a browser sends an `Origin`, and no page has business here.
        let config = config.enforce_origin_validation();
        let sessions = Arc::new(NeverSessionManager::default());
        let service = StreamableHttpService::new(move || Ok(self.clone()), sessions, config);
        Arc::new(move |request| {
            let service = service.clone();
            Box::pin(async move { service.handle(request).await.map(Body::new) })
        })
    }

    /// Speaks to one client, until that closes `input`.
    pub async fn over_pipes(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Result<()> {
        let input = Bounded::new(input);
        let line = input.line();
        match self.serve((input, output)).await {
            Ok(service) => drop(service.waiting().await),
            Err(ServerInitializeError::ConnectionClosed(_)) => {}
            Err(fault) => {
                return Err(Error::input(format!("the client does not speak MCP: {fault}"))
                    .hint("name `provost mcp` as a stdio server in your editor or agent"));
            }
        }
        line.check()
    }

    fn lists(&self, tool: &Tool, menu: Menu) -> bool {
        let is_commonplace = COMMONPLACE.contains(&tool.id.as_str());
        let is_vain = tool.effect == Effect::Asks && self.questions == Questions::Refused;
        menu == Menu::Whole || !(is_commonplace || is_vain)
    }
}

impl ServerHandler for Face {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("provost", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let path = context.extensions.get::<Parts>().map(|head| head.uri.path());
        let menu =
            if path.is_some_and(|path| path.ends_with(LEAN)) { Menu::Lean } else { self.menu };
        let tools = self.registry.tools().iter().filter(|tool| self.lists(tool, menu));
        Ok(ListToolsResult::with_all_items(tools.map(listed).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (reply, replied) = oneshot::channel();
        let arguments = request.arguments.unwrap_or_default().into();
        let is_known = self.registry.get(&request.name).is_ok();
        let call = Call { tool_id: request.name.into_owned(), arguments, reply };
        let answer = context.ct.run_until_cancelled(async {
            // A call that nobody takes is dropped, and its reply with it.
            let _ = self.calls.send(call).await;
            replied.await.unwrap_or_else(|_| Err(calls::HALTED.to_owned()))
        });
        let result = match answer.await.unwrap_or_else(|| Err(calls::CANCELLED.to_owned())) {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(text) if !is_known => return Err(ErrorData::invalid_params(text, None)),
            Err(text) => CallToolResult::error(vec![ContentBlock::text(text)]),
        };
        Ok(result.into())
    }
}

fn listed(tool: &Tool) -> model::Tool {
    let schema = tool.schema.as_object().cloned().unwrap_or_default();
    model::Tool::new(Cow::Owned(tool.id.clone()), tool.description.clone(), schema)
        .annotate(ToolAnnotations::new().read_only(tool.effect == Effect::Reads))
}
