//! Words what an agent is told of its TODO list. Every kind of agent answers in its last words.

use provost_core::planning::listed;
use provost_core::todo::List;
use provost_formats::todo::{SHAPE, excerpt};

use crate::steps::{Step, brief};

const FORM: &str = "\
- `anchor`: the name of a function, class or heading (best), text that the file has exactly once, \
lines such as \"12-20\", or \"*\" for the whole file. A new file needs none.
- `action`: replace, insert (in or right next to the anchor), delete, wrap or create.
- `expect`: how the code behaves afterwards, in a sentence that can be checked.";

const TEST: &str = "\n- `test`, if one will show that: its name. It then has to run and pass.";

impl Step {
    /// That the agent is to draft a list, or the list that it is held to.
    pub(in crate::steps) fn todo_briefing(&self) -> Option<String> {
        let todo = &self.task.todo;
        if !self.task.is_drafting() {
            return todo.list.as_ref().map(locked);
        }
        let flaws = (!todo.flaws.is_empty())
            .then(|| format!("\n\nThe last list failed its check:\n{}", listed(&todo.flaws)));
        let test = if self.run.spec.test.is_some() { TEST } else { "" };
        Some(format!(
            "Until a TODO list is locked, any edit that you make is thrown away. Read the code, \
             and then end your last message with a list of every edit that the task needs, \
             its tests and docs included, as JSON:\n{SHAPE}\n{FORM}{test}\n\
             The list is verified and locked. You then make exactly those edits.{}",
            flaws.unwrap_or_default()
        ))
    }

    /// The news for an agent that goes on with its conversation, if its list is part of that.
    pub(in crate::steps) fn todo_news(&self) -> Option<String> {
        let task = &self.task;
        if task.is_drafting() {
            return self.todo_briefing();
        }
        let todo = &task.todo;
        // A list that was in its first brief, and has not changed since, needs no repeating.
        let list = todo.list.as_ref().filter(|_| todo.drafts > 0 || !todo.widenings.is_empty())?;
        let news = match task.attempts - u32::from(task.workspace.is_some()) == todo.drafts {
            true => "The files are as they were before your draft. Now do the task.".to_owned(),
            false => brief::news(task),
        };
        Some(format!("{news}\n\n{}", locked(list)))
    }

    /// Of all that a program printed, only a list counts as its last words.
    pub(in crate::steps) fn todo_in(&self, output: &str) -> String {
        let is_wanted = self.task.is_drafting() || self.task.todo.list.is_some();
        let list = is_wanted.then(|| excerpt(output)).flatten();
        list.map(|list| self.run.masker.mask(list).into_owned()).unwrap_or_default()
    }

    /// What a program finds in `PROVOST_TODO`: `draft`, or the locked list as JSON.
    pub(in crate::steps) fn todo_variable(&self) -> Option<String> {
        match &self.task.todo.list {
            Some(list) => serde_json::to_string(&list.items).ok().filter(|it| it.len() < 100_000),
            None => self.task.is_drafting().then(|| "draft".to_owned()),
        }
    }
}

fn locked(list: &List) -> String {
    let items = Vec::from_iter(list.items.iter().map(ToString::to_string)).join("\n");
    format!(
        "This TODO list is locked. Its lines are those before any edit:\n{items}\n\
         The work is accepted only if each item is done and nothing else changes, but for imports. \
         If the task cannot do without another edit, make it, and end your last message with the \
         further items as JSON; `\"drop\": [2]` beside `todo` asks to take item 2 off. A person \
         may have to agree.\n{SHAPE}\n{FORM}"
    )
}
