//! The facts that lie inside source files: definitions, variables and routes.

use provost_gates::docs::Symbol;
use provost_index::facts::Kind;

use super::{Facts, MOST_LISTED};
use crate::docs::write::markup::{code, list, words};
use crate::docs::write::subsystems::is_source;

const MOST_SIGNATURES: usize = 120;
const MODEL_BASES: [&str; 6] = ["BaseModel", "Enum", "Model", "NamedTuple", "Schema", "TypedDict"];
const MODEL_FILES: [&str; 5] = ["dto", "entit", "model", "schema", "types"];
const METHODS: [&str; 6] = ["delete", "get", "patch", "post", "put", "websocket"];

impl Facts<'_> {
    /// File by file. Where there are too many, members give way first.
    pub(super) fn api(&self) -> Option<String> {
        let mut symbols = self.symbols();
        symbols.retain(|it| it.kind.is_function() || it.kind.is_type());
        let all = symbols.len();
        if all > MOST_SIGNATURES {
            symbols.retain(|it| !matches!(it.kind, Kind::Method | Kind::Property));
            symbols.truncate(MOST_SIGNATURES);
        }
        let entry = |it: &Symbol| {
            let owner = it.name.rsplit_once('.').map(|(owner, _)| format!(" of {}", code(owner)));
            code(&it.signature) + &owner.unwrap_or_default() + &summary(it)
        };
        let files = symbols.chunk_by(|a, b| a.path == b.path).filter_map(|symbols| {
            let lead = format!("In {}", code(&symbols[0].path));
            list(&lead, symbols.iter().map(entry).collect(), usize::MAX)
        });
        let left = all - symbols.len();
        let rest = (left > 0).then(|| format!("There are {left} more in the code."));
        (all > 0).then(|| files.chain(rest).collect::<Vec<_>>().join("\n\n"))
    }

    pub(super) fn components(&self) -> Option<String> {
        self.types("Its public types are", |it| !is_model(it))
    }

    pub(super) fn models(&self) -> Option<String> {
        self.types("Its data is declared as", is_model)
    }

    pub(super) fn variables(&self) -> Option<String> {
        let mut variables = self.survey.project.variables(self.folder);
        variables.retain(|it| self.survey.paths.contains(&it.path));
        variables.sort_by(|a, b| a.name.cmp(&b.name));
        let lists =
            [("environment variables", false), ("feature flags", true)].map(|(kind, are_flags)| {
                let own = variables.iter().filter(|it| it.is_flag == are_flags);
                let own = own.map(|it| format!("{} in {}", code(&it.name), code(&it.path)));
                list(&format!("The code reads these {kind}"), own.collect(), usize::MAX)
            });
        lists.into_iter().flatten().reduce(|first, second| format!("{first}\n\n{second}"))
    }

    /// Whether `text` names every variable and flag of the folder.
    pub(in crate::docs::write) fn are_variables_named(&self, text: &str) -> bool {
        let is_break = |letter: char| !letter.is_alphanumeric() && !"_-".contains(letter);
        let named: std::collections::HashSet<_> = text.split(is_break).collect();
        self.survey.project.variables(self.folder).iter().all(|it| named.contains(it.name.as_str()))
    }

    /// Those that are declared with a method and a literal path, without any prefix of their router.
    pub(super) fn routes(&self) -> Option<String> {
        let mut routes = Vec::new();
        for (path, _) in self.paths().filter(|(path, _)| is_source(path)) {
            let lines = self.survey.project.text(path).unwrap_or_default().lines();
            routes.extend(
                lines.filter_map(route).map(|it| format!("{} in {}", code(&it), code(path))),
            );
        }
        list(
            "These routes are declared, each under the prefix of its router",
            routes,
            MOST_SIGNATURES,
        )
    }

    fn symbols(&self) -> Vec<Symbol> {
        let mut symbols = self.survey.project.api(self.folder);
        symbols.retain(|it| self.survey.paths.contains(&it.path));
        symbols
    }

    fn types(&self, lead: &str, is_wanted: fn(&Symbol) -> bool) -> Option<String> {
        let types = self.symbols().into_iter().filter(|it| it.kind.is_type() && is_wanted(it));
        let entry =
            |it: Symbol| format!("{} in {}{}", code(&it.name), code(&it.path), summary(&it));
        list(lead, types.map(entry).collect(), MOST_LISTED)
    }
}

fn summary(symbol: &Symbol) -> String {
    symbol.summary.as_ref().map(|it| format!(": {}", words(it))).unwrap_or_default()
}

fn is_model(symbol: &Symbol) -> bool {
    let mut bases = symbol.signature.split(|it: char| !it.is_alphanumeric());
    bases.any(|base| MODEL_BASES.contains(&base))
        || MODEL_FILES.iter().any(|word| symbol.path.to_lowercase().contains(word))
}

/// `POST /events` for a line such as `@router.post("/events")` or `app.post('/events', …)`.
fn route(line: &str) -> Option<String> {
    let (callee, arguments) = line.trim_start().split_once('(')?;
    let (receiver, method) = callee.rsplit_once('.')?;
    let is_word =
        receiver.trim_start_matches('@').chars().all(|it| it.is_alphanumeric() || it == '_');
    let is_router = receiver.starts_with('@') || receiver == "app" || receiver.ends_with("outer");
    let path = arguments.strip_prefix(['"', '\''])?.split(['"', '\'']).next()?;
    (is_word && is_router && path.starts_with('/') && METHODS.contains(&&*method.to_lowercase()))
        .then(|| format!("{} {path}", method.to_uppercase()))
}
