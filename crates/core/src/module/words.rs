//! Words a module's contracts and its assignment, alike for the agent and for the package.

use std::path::Path;

use super::build::Order;
use super::{Extraction, Field, Model};

/// The bytes of a spec that an agent is shown. With the rest, they fit one environment variable.
const LONGEST_SPEC: usize = 32_000;
const LONGEST_CONTRACTS: usize = 20_000;
const LONGEST_CONTEXT: usize = 24_000;

impl Order {
    /// Takes in the context files that are outside the repository, whose text `read` gives.
    pub fn read_context(
        &mut self,
        read: impl Fn(&Path) -> crate::Result<String>,
    ) -> crate::Result<()> {
        let mut text = String::new();
        for path in self.extraction.context_files.iter().filter(|path| is_outside(path)) {
            let name = path.rsplit('/').next().unwrap_or(path);
            text += &format!("--- {name}\n{}\n", read(path.as_ref())?.trim());
        }
        self.context = cut(&text, LONGEST_CONTEXT);
        Ok(())
    }

    /// What its agent is told, given its contracts and the `rules` of its gates.
    pub fn briefing(&self, extraction: &Extraction, rules: &str) -> String {
        let spec = &self.spec;
        let to_read = extraction.context_files.iter().filter(|path| !is_outside(path));
        let context = (!self.context.is_empty()).then(|| {
            format!(
                "These notes on the repository outrank any default:\n<context>\n{}</context>",
                self.context
            )
        });
        let tests = spec.acceptance.iter().map(|it| format!("{}: {}", it.test, it.text));
        let changes = extraction.changes.iter();
        let changes =
            changes.map(|it| format!("{}; but {}. {}", it.assumed, it.found, it.adaptation));
        let root = (!spec.root.is_empty()).then(|| format!("Imports start at {}/.", spec.root));
        let parts = [
            Some(format!(
                "Build the module {} from its spec: first the code, then the tests, then the \
                 README. Add nothing that the spec does not ask for, and leave no placeholder. If \
                 that cannot be done without inventing a field or a method, stop and say which.",
                spec.id
            )),
            list("Read these first. They outrank any default:", to_read),
            context,
            list("Create each of these files, and no other:", spec.new_files()),
            list("You may also edit:", spec.modified_files()),
            root,
            Some(format!(
                "The contracts, as the repository has them. Import these models, and never define \
                 them again:\n{}",
                cut(&extraction.described(), LONGEST_CONTRACTS)
            )),
            list("Where an assumption is wrong, the repository wins:", changes),
            list("Write these tests, under exactly these names:", tests),
            Some(rules.trim().to_owned()),
            Some(format!("<spec>\n{}\n</spec>", cut(spec.text.trim(), LONGEST_SPEC))),
        ];
        Vec::from_iter(parts.into_iter().flatten()).join("\n\n")
    }
}

impl Extraction {
    /// The contracts as lines of text, each with the place that it was read from.
    pub fn described(&self) -> String {
        let mut lines: Vec<String> = self.models.iter().map(Model::described).collect();
        lines.extend(list("Imports:", &self.imports));
        lines.push(match self.tool_identity.as_slice() {
            [] => "Tool identity: tool_id. The repository has no tool models.".to_owned(),
            places => list("Tool identity: tool_id", places).unwrap_or_default(),
        });
        lines.push(match &self.idempotency {
            Some(it) => {
                let title = format!("Idempotency: by {}, with {}", it.key, it.mechanism);
                list(&title, &it.evidence).unwrap_or(title)
            }
            None => "Idempotency: the spec asks for none.".to_owned(),
        });
        if let Some(it) = &self.executor {
            let title = format!("Executor loop: {} ({}:{})", it.function, it.path, it.line);
            let facts = [format!("bounded by {}", it.bound)].into_iter();
            let facts = facts.chain(it.exits.iter().map(|exit| format!("ends on {exit}")));
            let states =
                (!it.states.is_empty()).then(|| format!("states {}", it.states.join(", ")));
            let returns = it.returns.as_ref().map(|model| format!("returns {model}"));
            lines.extend(list(&title, facts.chain(states).chain(returns)));
        }
        lines.extend(list("Context pack, highest rank first:", &self.context_files));
        lines.join("\n")
    }
}

impl Model {
    fn described(&self) -> String {
        let title = format!("{} ({}:{})", self.import(), self.path, self.line);
        let field = |Field { name, annotation, required }: &Field| {
            format!("{name}: {annotation}{}", if *required { " (required)" } else { "" })
        };
        list(&title, self.fields.iter().map(field).chain(self.methods.clone())).unwrap_or(title)
    }
}

fn is_outside(path: &str) -> bool {
    Path::new(path).is_absolute()
}

/// `items` under a title, unless there are none.
fn list(title: &str, items: impl IntoIterator<Item = impl std::fmt::Display>) -> Option<String> {
    let items: String = items.into_iter().map(|item| format!("\n- {item}")).collect();
    (!items.is_empty()).then(|| format!("{title}{items}"))
}

fn cut(text: &str, most: usize) -> String {
    match text.split_at(text.floor_char_boundary(most)) {
        (all, "") => all.to_owned(),
        (start, rest) => format!("{start}\n[… {} more bytes are left out …]", rest.len()),
    }
}
