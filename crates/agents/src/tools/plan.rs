//! A planner's tools: those that read, one that asks, and `submit_plan`.

use async_trait::async_trait;
use serde_json::{Value, json};

use super::ask::Ask;
use super::{Action, Context, Effect, Failure, Registry, Tool};

/// The tool whose use ends a planner's attempt. Its arguments are that attempt's last words.
pub(crate) const SUBMIT: &str = "submit_plan";

/// Makes a third option, so that every question of a planner's has an A, a B and a C.
const NO_PREFERENCE: &str = "No preference: choose what fits the project";

/// It takes any arguments. The run checks them, and so counts each try.
struct Submit {
    tasks: Option<usize>,
}

impl Registry {
    /// The same tools, as a planner has them.
    pub(super) fn for_planner(mut self) -> Self {
        self.tools.retain(|tool| tool.effect == Effect::Reads);
        let mut ask = Tool::of::<Ask>("ask_user", Effect::Asks);
        let bind = ask.bind;
        ask.bind = Box::new(move |arguments| {
            let mut arguments = arguments.clone();
            let options = arguments.get_mut("options").and_then(Value::as_array_mut);
            if let Some(options) = options.filter(|options| options.len() == 2) {
                options.push(NO_PREFERENCE.into());
            }
            bind(&arguments)
        });
        self.tools.extend([ask, submit()]);
        self
    }
}

fn submit() -> Tool {
    let text = |about: &str| json!({"type": "string", "description": about});
    let list =
        |about: &str| json!({"type": "array", "items": {"type": "string"}, "description": about});
    let item = json!({
        "type": "object",
        "required": ["file", "action", "expect"],
        "properties": {
            "file": text("Its path."),
            "anchor": text("A function's or class's name, text that the file has once, or `*` for all of it. None for a new file."),
            "action": {"type": "string", "enum": ["replace", "insert", "delete", "wrap", "create"]},
            "expect": text("How the code behaves afterwards."),
            "test": text("The name of a test that shows it, if there will be one. It has to pass."),
        },
    });
    let task = json!({
        "type": "object",
        "required": ["id", "goal"],
        "properties": {
            "id": text("Short and unique, such as `store-flag`."),
            "goal": text("A first line fit for a commit's subject, then all that its agent must know."),
            "lane": text("One of the lanes in your brief."),
            "deps": list("The ids of the tasks whose work it starts from."),
            "scope": list("Globs of the existing files that it may change, its tests included."),
            "creates": list("The path of each file that it adds."),
            "size": {"type": "string", "enum": ["small", "medium", "large"]},
            "criticality": {"type": "string", "enum": ["low", "high"]},
            "acceptance": list("Checks that anyone can make to tell that it is done."),
            "tests": list("Names of tests that must run and pass afterwards, as the runner prints them."),
            "todo": {"type": "array", "items": item, "description": "Every edit that it makes."},
        },
    });
    Tool {
        id: SUBMIT.to_owned(),
        description: "Hands in the whole plan, which ends your turn. It comes back to you if it \
                      fails its check."
            .to_owned(),
        schema: json!({
            "type": "object",
            "required": ["tasks"],
            "properties": {
                "prd": text("The PRD, in Markdown."),
                "context": text("What the agent of every task must know. Keep it short."),
                "tasks": {"type": "array", "items": task},
            },
        }),
        effect: Effect::Reads,
        bind: Box::new(|arguments| {
            Ok(Box::new(Submit { tasks: arguments["tasks"].as_array().map(Vec::len) }))
        }),
    }
}

#[async_trait]
impl Action for Submit {
    fn summary(&self) -> String {
        match self.tasks {
            Some(1) => "1 task".to_owned(),
            Some(tasks) => format!("{tasks} tasks"),
            None => String::new(),
        }
    }

    async fn run(&self, _: &Context<'_>) -> Result<String, Failure> {
        Ok("Received. If an answer came with it, hand it in again with that in mind.".to_owned())
    }
}
