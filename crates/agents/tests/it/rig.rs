//! A repository in a sandbox, with an agent's way to a scripted model.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;
use std::time::Duration;

use provost_agents::{Assignment, Interruption, Model, Outcome, Recorded, Stop, builtin};
use provost_core::activity::Activity;
use provost_core::id::ModelName;
use provost_core::layout::Layout;
use provost_core::limits::Limits;
use provost_core::price::Prices;
use provost_gateway::{Gateway, Providers};
use provost_sandbox::{Command, Host, Sandbox, Spec, remove_scratch};
use provost_scripted::Server;
use provost_testkit::{Clerk, Repo};
use tempfile::TempDir;

use crate::brake::Brake;

pub(crate) const CLAUDE: &str = "anthropic/claude-sonnet-4-5";
pub(crate) const GPT: &str = "openai/gpt-5";

/// A model that uses tools only in Responses.
pub(crate) const SOL: &str = "openai/gpt-6.2-sol";

pub(crate) struct Rig {
    pub(crate) clerk: Arc<Clerk>,
    pub(crate) brake: Arc<Brake>,
    sandbox: Sandbox,
    scratch: TempDir,
    _repo: Repo,
}

impl Rig {
    pub(crate) async fn new(files: &[(&str, &str)]) -> Self {
        let (repo, scratch) = (Repo::with(files), TempDir::new().unwrap());
        let [lower, work] = ["lower", "work"].map(|name| scratch.path().join(name));
        [&lower, &work].iter().for_each(|folder| fs::create_dir(folder).unwrap());
        let upper = repo.path().to_owned();
        let spec = Spec {
            layout: Layout { root: "/app".into(), lower, upper, work, binds: Vec::new() },
            scratch: scratch.path().to_owned(),
            limits: Limits::default(),
            recording: provost_core::activity::Recording::GATE,
            env: Vec::new(),
            listen: false,
        };
        let env = BTreeMap::from([("PATH".to_owned(), "/usr/local/bin:/usr/bin:/bin".to_owned())]);
        let clerk = Arc::new(Clerk::default());
        let brake = Arc::new(Brake::on(clerk.clone()));
        let sandbox = Sandbox::start(&Host::detect(&env, &[]), spec, brake.clone()).await.unwrap();
        Self { clerk, brake, sandbox, scratch, _repo: repo }
    }

    /// A new attempt, which follows whatever the clerk has recorded.
    pub(crate) fn assignment(&self, model: &str) -> Assignment {
        Assignment {
            model: ModelName::new(model),
            brief: "Mend it.".into(),
            root: "/app".into(),
            test_command: Some("sh check.sh".into()),
            command_timeout: Duration::from_secs(60),
            outfit: provost_agents::tools::Outfit::default(),
            max_steps: 20,
            history: self.history(),
            briefed: false,
            interruption: Interruption::Crash,
        }
    }

    pub(crate) async fn attempt(&self, model: &str, server: &Server) -> Outcome {
        self.run(self.assignment(model), &server.url()).await.unwrap()
    }

    pub(crate) async fn run(&self, assignment: Assignment, url: &str) -> Result<Outcome, Stop> {
        let env = [
            ("ANTHROPIC_API_KEY", "made-up"),
            ("ANTHROPIC_BASE_URL", url),
            ("GEMINI_API_KEY", "made-up"),
            ("GOOGLE_GEMINI_BASE_URL", url),
            ("OPENAI_API_KEY", "made-up"),
            ("OPENAI_BASE_URL", &format!("{url}/v1")),
        ];
        let env = env.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        let gateway = Gateway::new(Providers::from_env(&env).unwrap(), Prices::shipped()).unwrap();
        let model = Model::live(gateway.session(self.clerk.clone()), &assignment.model).unwrap();
        self.run_on(assignment, model).await
    }

    pub(crate) async fn run_on(
        &self,
        assignment: Assignment,
        model: Model,
    ) -> Result<Outcome, Stop> {
        let agent = builtin::run(assignment, model, &self.sandbox, &*self.brake);
        let sendable: std::pin::Pin<Box<dyn Future<Output = _> + Send>> = Box::pin(agent);
        tokio::time::timeout(Duration::from_secs(120), sendable).await.expect("the agent hangs")
    }

    pub(crate) async fn shell(&self, line: &str) -> String {
        self.sandbox.run(Command::shell(line)).await.unwrap().output.text()
    }

    pub(crate) fn history(&self) -> Vec<Recorded> {
        let book = self.clerk.book();
        let recorded = book.activities.iter().filter_map(|activity| {
            let blob = match activity {
                Activity::Prompt { text, .. } | Activity::ToolResult { text, .. } => Some(text),
                Activity::ModelReply { reply, .. } => Some(reply),
                Activity::ToolCall { .. } | Activity::PatchStaged { .. } => None,
                _ => return None,
            };
            let body = blob.map(|digest| book.blobs[digest].clone());
            Some(Recorded { activity: activity.clone(), body })
        });
        recorded.collect()
    }

    /// Whether each tool call worked, and what the model was told.
    pub(crate) fn results(&self) -> Vec<(bool, String)> {
        let result = |recorded: Recorded| match recorded.activity {
            Activity::ToolResult { ok, .. } => {
                Some((ok, String::from_utf8(recorded.body?).unwrap()))
            }
            _ => None,
        };
        self.history().into_iter().filter_map(result).collect()
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        let _ = remove_scratch(self.scratch.path());
    }
}
