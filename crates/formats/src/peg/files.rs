//! The session's settings, the modules, the prompts and the tags. Each reader notes all faults,
//! and returns what is sound.

use std::collections::BTreeSet;

use provost_core::connector::{Arguments, Kind};
use provost_core::loops::Patience;
use provost_core::peg::blanks::Blanks;
use provost_core::peg::{Macro, Turn};
use provost_core::{Error, Result};

use super::{Names, spelt};
use crate::json::{Faults, Json};
use crate::knowledge::{repeated, repeated_ids, tag};

/// Of the entries of any one list.
const MOST: usize = 1000;
const ROLES: [&str; 3] = ["system", "user", "assistant"];

/// What Provost goes by of `SessionConfig.json`.
#[derive(Debug)]
pub(super) struct Session {
    pub(super) macros: Vec<String>,
    pub(super) patience: Patience,
    pub(super) minimum: Option<f64>,
    pub(super) chat_defaults: Arguments,
    pub(super) has_roles: bool,
    /// Each schema's file, the file that it applies to, and where that is written.
    pub(super) schema_links: Vec<(String, String, Json)>,
}

#[derive(Debug)]
pub(super) struct Module {
    pub(super) id: String,
    pub(super) body: Macro,
    /// Where the words of each message are written.
    pub(super) places: Vec<Json>,
}

#[derive(Debug)]
pub(super) struct Prompt {
    pub(super) title: String,
    pub(super) text: String,
    pub(super) place: Json,
}

impl Default for Session {
    fn default() -> Self {
        Self {
            macros: Vec::new(),
            patience: Patience::default(),
            minimum: None,
            chat_defaults: Arguments::new(),
            has_roles: true,
            schema_links: Vec::new(),
        }
    }
}

pub(super) fn session(file: &Json, names: &Names<'_>, faults: &mut Faults) -> Session {
    faults.take(file.entries());
    faults.take(file.get("tag_enum_file").map(file_name).transpose());
    let is_on = |json: Option<&Json>, faults: &mut Faults| {
        json.and_then(|it| faults.take(it.truth())).unwrap_or(true)
    };
    let mut entries = |key| file.get(key).and_then(|it| faults.take(it.entries())).unwrap_or(&[]);
    let [defaults, links, ..] =
        ["openai_chat_defaults", "schema_links", "loop_guard", "ci"].map(&mut entries);
    let within = |outer, key| file.get(outer).and_then(|it: &Json| it.get(key));

    let usual = Patience::default();
    let rounds = within("loop_guard", "N").and_then(|it| faults.take(it.count()));
    let epsilon = within("loop_guard", "epsilon").and_then(|it| faults.take(share(it)));
    let rounds = match is_on(within("loop_guard", "enabled"), faults) {
        true => rounds.unwrap_or(usual.rounds),
        false => u32::MAX,
    };
    let macros = file.get("macros").and_then(|it| faults.take(bounded(it))).unwrap_or_default();
    let module = |json: &Json| names.module(&json.words()?).map_err(|error| json.fault(error));
    let link = |(schema, link): &(String, Json)| {
        let schema = plain(schema).map_err(|error| link.fault(error))?;
        Ok((schema, file_name(link.need("applies_to")?)?, link.clone()))
    };
    Session {
        macros: macros.iter().filter_map(|json| faults.take(module(json))).collect(),
        patience: Patience { rounds, least: epsilon.unwrap_or(usual.least) },
        minimum: within("ci", "minimum_score").and_then(|it| faults.take(share(it))),
        chat_defaults: defaults
            .iter()
            .map(|(key, it)| (key.to_lowercase(), it.to_value()))
            .collect(),
        has_roles: is_on(file.get("enable_agent_roles"), faults),
        schema_links: links.iter().filter_map(|entry| faults.take(link(entry))).collect(),
    }
}

/// A warning for a session that expects its changes to reach GitHub by themselves.
pub(super) fn idle_github(session: &Json) -> Option<Error> {
    let switch = session.get("github_integration")?.get("enabled")?;
    let warning = Error::input("`github_integration` has no effect: nothing is pushed unasked");
    switch.truth().ok()?.then(|| switch.fault(warning.hint("`provost push RUN` sends a branch")))
}

/// Every module that has an id, so that a fault in one is not also a fault of whoever names it.
pub(super) fn modules(file: &Json, names: &Names<'_>, faults: &mut Faults) -> Vec<Module> {
    let list = faults.take(file.need("modules").and_then(bounded)).unwrap_or_default();
    faults.extend(repeated_ids(list));
    list.iter().filter_map(|json| module(json, names, faults)).collect()
}

fn module(json: &Json, names: &Names<'_>, faults: &mut Faults) -> Option<Module> {
    let chat = |json: &Json| {
        let name = names.connector(&json.words()?).map_err(|error| json.fault(error))?;
        let connector = names.connectors.and_then(|file| file.connectors.get(&name));
        if connector.is_none_or(|it| it.kind == Kind::Chat) {
            return Ok(name);
        }
        let error = Error::input(format!("`{name}` is no chat connector"));
        Err(json.fault(error.hint("name one whose endpoint ends in /chat/completions")))
    };
    let turn = |json: &Json| {
        let (role, content) = (json.need("role")?, json.need("content")?);
        let known = spelt("role", &role.words()?, Some(ROLES.into()));
        let role = known.map_err(|error| role.fault(error))?;
        Ok((Turn { role, content: content.words()? }, content.clone()))
    };
    let uses = faults.take(json.need("uses").and_then(chat)).unwrap_or_default();
    let turns = faults.take(json.need("template").and_then(bounded));
    if turns.is_some_and(<[_]>::is_empty) {
        faults.extend([json.fault(Error::input("the template is empty").hint("add a message"))]);
    }
    let turns = turns.unwrap_or_default().iter().filter_map(|json| faults.take(turn(json)));
    let (template, places) = turns.unzip();
    let required = json.get("validation").and_then(|it| it.get("required_score"));
    let required_score = required.and_then(|it| faults.take(share(it)));
    let id = faults.take(json.need("id").and_then(Json::words))?;
    Some(Module { id, body: Macro { uses, template, required_score }, places })
}

pub(super) fn prompts(file: &Json, faults: &mut Faults, warnings: &mut Vec<Error>) -> Vec<Prompt> {
    let list = faults.take(bounded(file)).unwrap_or_default();
    faults.extend(repeated(list, "title"));
    list.iter().filter_map(|json| prompt(json, faults, warnings)).collect()
}

fn prompt(json: &Json, faults: &mut Faults, warnings: &mut Vec<Error>) -> Option<Prompt> {
    let [title, user] =
        ["title", "user"].map(|key| faults.take(json.need(key).and_then(Json::words)));
    let hint = json.get("system_hint").and_then(|it| faults.take(it.text())).unwrap_or_default();
    let text = format!("{hint}\n\n{}", user?).trim().to_owned();
    let mut used: BTreeSet<_> = Blanks::OfPrompt.within(&text).map(|(name, _)| name).collect();
    for listed in json.get("placeholders").and_then(|it| faults.take(it.list())).unwrap_or(&[]) {
        let unused = faults.take(listed.words()).filter(|name| !used.remove(&name.to_uppercase()));
        let warning = |name| listed.fault(Error::input(format!("the prompt has no [{name}]")));
        warnings.extend(unused.map(warning));
    }
    let unlisted = |name| json.fault(Error::input(format!("`placeholders` lacks {name}")));
    warnings.extend(used.into_iter().map(unlisted));
    Some(Prompt { title: title?, text, place: json.get("user")?.clone() })
}

pub(super) fn tags(file: &Json, faults: &mut Faults) -> Vec<String> {
    let list = faults.take(file.need("tags").and_then(bounded)).unwrap_or_default();
    faults.extend(repeated(list, "tag"));
    list.iter().filter_map(|json| faults.take(json.need("tag").and_then(tag))).collect()
}

pub(super) fn bounded(json: &Json) -> Result<&[Json]> {
    let error = || Error::input(format!("the list has more than {MOST} entries")).hint("split it");
    Some(json.list()?).filter(|list| list.len() <= MOST).ok_or_else(|| json.fault(error()))
}

pub(super) fn file_name(json: &Json) -> Result<String> {
    plain(&json.words()?).map_err(|error| json.fault(error))
}

/// A path could have any file of the user's sent to a model.
pub(super) fn plain(name: &str) -> Result<String> {
    if name.is_empty() || name.starts_with('.') || name.contains(['/', '\\']) {
        let error = Error::input(format!("`{name}` is no name of a file in the folder"));
        return Err(error.hint("put the file there, and give its name alone"));
    }
    Ok(name.trim().to_owned())
}

fn share(json: &Json) -> Result<f64> {
    let error = || Error::input("this must be from 0 to 1").hint("write 80% as 0.8");
    Some(json.number()?).filter(|it| (0.0..=1.0).contains(it)).ok_or_else(|| json.fault(error()))
}
