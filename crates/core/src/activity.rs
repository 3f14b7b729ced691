//! What happens at the doors: the events that a sandbox, a gateway or an agent reports.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::id::{CallId, Digest};

/// One thing that an agent did. It is attributed to its attempt when it is recorded.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Activity {
    /// A program started, or was kept from starting.
    Exec {
        /// The program.
        #[serde(flatten)]
        exec: Exec,
        /// Whether it ran.
        allowed: bool,
        /// The rule that blocked it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        rule: Option<String>,
    },
    /// A process that had started a program ended.
    Exit {
        /// The process, as its sandbox numbers it.
        pid: u32,
        /// How it ended.
        status: Exit,
    },
    /// A file changed.
    File {
        /// How.
        op: FileOp,
        /// Relative to the workspace when it is inside, else absolute.
        path: String,
        /// The old path of a renamed file.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        from: Option<String>,
        /// The process that did it; none for a file tool of the built-in agent.
        pid: Option<u32>,
    },
    /// A connection was asked for.
    Net {
        /// A name, an address, or the path of a unix socket.
        host: String,
        /// None for a unix socket.
        port: Option<u16>,
        /// Whether the sandbox let it be tried.
        allowed: bool,
        /// The process that asked; none for a request that came through the gateway.
        pid: Option<u32>,
    },
    /// A sandbox began to record.
    Recording {
        /// How.
        recorder: Recorder,
    },
    /// One of the services that the tests need. What runs while it starts is not the agent's doing.
    Service {
        /// Its name in the settings.
        name: String,
        /// How far it is.
        stage: ServiceStage,
    },
    /// What an interactive program wrote to its terminal.
    Terminal {
        /// The bytes.
        text: Digest,
    },
    /// The size of that terminal, at the start and after each change.
    Resize {
        /// Its width.
        columns: u16,
        /// Its height.
        rows: u16,
    },
    /// What a command printed.
    Output {
        /// The bytes that were kept.
        text: Digest,
        /// How many bytes it printed in all.
        bytes: u64,
    },
    /// The gateway refused a request without calling the provider.
    CallRefused {
        /// Why.
        reason: String,
    },
    /// The built-in agent gave its model a system prompt or a user message.
    Prompt {
        /// Why it was sent.
        role: PromptRole,
        /// The message.
        text: Digest,
    },
    /// A model's reply arrived whole. It is stored together with its receipt.
    ModelReply {
        /// The call that it answers.
        call: CallId,
        /// The reply, in the shape of a plain (not streamed) one.
        reply: Digest,
    },
    /// An agent is about to use one of Provost's tools.
    ToolCall {
        /// The model's id for this use.
        call_id: String,
        /// The tool.
        tool_id: String,
        /// One line for a person, such as the command or the path.
        summary: String,
    },
    /// A patch is about to be written. After a crash, this tells whether it was.
    PatchStaged {
        /// The tool call that it belongs to.
        call_id: String,
        /// What each file holds before and after.
        files: Vec<StagedFile>,
    },
    /// One of Provost's tools finished.
    ToolResult {
        /// The tool call that it answers.
        call_id: String,
        /// Whether the tool did what was asked.
        ok: bool,
        /// What the model is told.
        text: Digest,
    },
    /// A question went on without waiting for a stale code index.
    IndexStale {
        /// How far behind the files it was.
        seconds: u64,
    },
}

/// How far the start of a service is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ServiceStage {
    /// It begins.
    Starting,
    /// The service can be used.
    Ready,
    /// It was given up.
    Failed,
}

/// A program at the moment that it starts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exec {
    /// The process, as its sandbox numbers it.
    pub pid: u32,
    /// The nearest ancestor that started a program; 1 for a command that Provost started.
    pub ppid: u32,
    /// The file that the kernel runs, with links resolved. For a script, its interpreter.
    pub exe: String,
    /// The script whose `#!` line named `exe`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub script: Option<String>,
    /// The arguments as the program sees them.
    pub argv: Vec<String>,
    /// Its working folder.
    pub cwd: String,
}

/// How a process ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    /// It exited with this status.
    Code(i32),
    /// This signal killed it.
    Signal(i32),
}

/// What is done to a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileOp {
    /// It came into being.
    Create,
    /// It was opened for writing.
    Write,
    /// It got another path.
    Rename,
    /// It was removed.
    Delete,
    /// Its permissions changed.
    Chmod,
    /// It was opened for reading. Recorded only on request.
    Read,
}

/// How a sandbox sees what its programs do.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Recorder {
    /// It sees each call's result and each program's real arguments.
    #[default]
    Ptrace,
    /// It sees calls only as they are asked for, and leaves ptrace to debuggers.
    Notify,
}

/// How a sandbox records, and how much.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recording {
    /// How.
    pub recorder: Recorder,
    /// Whether the files that are read are recorded too.
    pub reads: bool,
    /// Whether files and connections are left out.
    pub programs_only: bool,
}

impl Recording {
    /// For a gate. Its commands are the user's own, and may need ptrace for themselves.
    pub const GATE: Self = Self { recorder: Recorder::Notify, reads: false, programs_only: true };
}

/// Why the built-in agent sent a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PromptRole {
    /// Its standing instructions.
    System,
    /// The task, or what the gates said of the last attempt.
    Brief,
    /// Words of the user's, from `provost tell`.
    Told,
    /// A reminder of its own, such as after a reply that was cut short.
    Nudge,
    /// Code that the index found for the task.
    Pack,
    /// What was taken out of the conversation to make room, as JSON. It is not sent.
    Compaction,
    /// The conversation of the runs that this one goes on from, as JSON.
    Earlier,
}

/// One file of a staged patch. `None` stands for a file that does not exist.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StagedFile {
    /// Relative to the workspace.
    pub path: String,
    /// The hash of its bytes before the patch.
    pub before: Option<Digest>,
    /// The hash of its bytes after the patch.
    pub after: Option<Digest>,
}

impl Activity {
    /// The blob that it names.
    pub fn blob(&self) -> Option<&Digest> {
        match self {
            Self::Output { text, .. }
            | Self::Prompt { text, .. }
            | Self::ToolResult { text, .. } => Some(text),
            Self::Terminal { text } => Some(text),
            Self::ModelReply { reply, .. } => Some(reply),
            _ => None,
        }
    }
}

impl FileOp {
    /// What was done, as it stands before a path.
    pub fn verb(self) -> &'static str {
        match self {
            Self::Create => "created",
            Self::Write => "wrote",
            Self::Rename => "moved to",
            Self::Delete => "deleted",
            Self::Chmod => "changed the mode of",
            Self::Read => "read",
        }
    }
}

impl Exit {
    /// Whether it exited with status 0.
    pub fn success(self) -> bool {
        self == Self::Code(0)
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exit status {code}"),
            Self::Signal(signal) => write!(f, "signal {signal}"),
        }
    }
}
