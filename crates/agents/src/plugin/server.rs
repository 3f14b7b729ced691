//! A plugin that is an MCP server on its standard input and output.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use provost_core::connector::Arguments;
use provost_sandbox::{Command, Sandbox};
use rmcp::model::{CallToolRequestParams, ContentBlock, ResourceContents, Tool};
use rmcp::service::RunningService;
use rmcp::{RoleClient, ServiceError, ServiceExt};
use tokio::task::JoinSet;

use super::Answer;
use super::process::{self, Pipes};
use crate::mcp::Bounded;

/// A server ends with its sandbox, and not by the clock.
const LIFE: Duration = Duration::from_hours(24 * 365);

/// How long a server that has closed its output is given to end, so that its end can be told.
const LAST_BREATH: Duration = Duration::from_secs(2);

/// A server that has answered `initialize`. Dropping it kills it.
pub(super) struct Server {
    client: RunningService<RoleClient, ()>,
    /// Ends in the words for how the process did.
    process: JoinSet<String>,
}

impl Server {
    pub(super) async fn start(sandbox: Arc<Sandbox>, command: Command) -> Result<Self, String> {
        let (Pipes { input, output, errors }, theirs) = Pipes::open().map_err(|it| it.message)?;
        let (mut process, output) = (JoinSet::new(), Bounded::new(output));
        let line = output.line();
        process.spawn(async move {
            let running = sandbox.run_attached(command.timeout(LIFE), theirs).shared();
            let (ending, errors) = tokio::join!(running.clone(), process::hear(errors, running));
            let ending = line.check().and(ending);
            ending.map_or_else(|error| error.message, |ending| process::describe(ending, &errors))
        });
        match ().serve((output, input)).await {
            Ok(client) => Ok(Self { client, process }),
            Err(fault) => Err(why(&mut process, fault).await),
        }
    }

    pub(super) async fn tools(&mut self) -> Result<Vec<Tool>, String> {
        match self.client.peer().list_all_tools().await {
            Ok(tools) => Ok(tools),
            Err(fault) => Err(why(&mut self.process, fault).await),
        }
    }

    /// An error means that the server is of no more use.
    pub(super) async fn call(
        &mut self,
        tool: &str,
        arguments: Arguments,
    ) -> Result<Answer, String> {
        let mut request = CallToolRequestParams::new(tool.to_owned());
        request.arguments = Some(arguments);
        let result = match self.client.peer().call_tool(request).await {
            Ok(result) => result,
            Err(ServiceError::McpError(refusal)) => {
                let fault = format!("it refused `{tool}`: {}", refusal.message);
                return Ok(Answer { text: String::new(), fault: Some(fault) });
            }
            Err(fault) => return Err(why(&mut self.process, fault).await),
        };
        let texts: Vec<_> = result.content.iter().map(text_of).collect();
        let structured = result.structured_content.as_ref().filter(|_| texts.is_empty());
        Ok(Answer {
            text: structured.map_or_else(|| texts.join("\n"), ToString::to_string),
            fault: (result.is_error == Some(true)).then(|| format!("`{tool}` gave an error")),
        })
    }
}

/// What a model can read of one part of a result.
fn text_of(block: &ContentBlock) -> &str {
    match block {
        ContentBlock::Text(it) => &it.text,
        ContentBlock::ResourceLink(link) => &link.uri,
        ContentBlock::Resource(it)
            if let ResourceContents::TextResourceContents { text, .. } = &it.resource =>
        {
            text
        }
        _ => "[a part that is not text]",
    }
}

/// How the process ended, which says more than the `fault` that came of it.
async fn why(process: &mut JoinSet<String>, fault: impl Display) -> String {
    match tokio::time::timeout(LAST_BREATH, process.join_next()).await {
        Ok(Some(Ok(ending))) => ending,
        _ => format!("it does not speak MCP: {fault}"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_part_that_has_text_is_read() {
        let unread = "[a part that is not text]";
        for (block, text) in [
            (json!({"type": "text", "text": "a"}), "a"),
            (json!({"type": "resource", "resource": {"uri": "file:///a", "text": "b"}}), "b"),
            (json!({"type": "resource_link", "uri": "file:///c", "name": "c"}), "file:///c"),
            (json!({"type": "resource", "resource": {"uri": "file:///d", "blob": "AA=="}}), unread),
            (json!({"type": "image", "data": "AA==", "mimeType": "image/png"}), unread),
        ] {
            assert_eq!(text_of(&serde_json::from_value(block).unwrap()), text);
        }
    }
}
