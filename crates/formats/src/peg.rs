//! A PEG folder: reads all its files, and keeps each fault with the file that it is in.

mod actions;
mod files;
mod graph;
mod order;
mod schema;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use provost_core::error::did_you_mean;
use provost_core::{Error, Result};

use self::files::{Module, Prompt, Session};
use self::graph::Graph;
pub use self::order::{Order, Ready};
use crate::connectors::{self, ConnectorsFile};
use crate::json::{Faults, Json};
use crate::knowledge::Kind;
use crate::score::{self, MODEL_FILE, TESTS_FILE};
use crate::{Source, workflow::WorkflowFile};

/// The file that makes a folder a PEG folder.
pub const GRAPH: &str = "WorkflowGraph.json";
/// The folder within it that holds schemas.
pub const SCHEMAS: &str = "schemas";

const SESSION: &str = "SessionConfig.json";
const MODULES: &str = "Prompt_Modules.json";
const CONNECTORS: &str = connectors::FILE_NAMES[0];
const PROMPTS: &str = "Agent_Prompts.json";
const TAGS: &str = "TagEnum.json";
const PLUGINS: &str = "config/plugins.json";
const OLD_NAMES: [(&str, &str); 2] =
    [(MODULES, "Modules.json"), (CONNECTORS, connectors::FILE_NAMES[1])];
const BOOKS: [Kind; 5] = [Kind::Facts, Kind::Rules, Kind::Tasks, Kind::Journal, Kind::Logbook];

/// Gives the file of a folder that has this name, perhaps in a folder of its own, if there is one.
pub type Reader<'r> = &'r dyn Fn(&str) -> Result<Option<Source>>;

/// A folder as it was read, faults and all.
#[derive(Debug, Default)]
pub struct Folder {
    /// What is valid, and counts for less than it seems to.
    pub warnings: Vec<Error>,
    /// Each file by its usual name.
    files: BTreeMap<String, File>,
    graph: Option<Graph>,
    session: Session,
    modules: Vec<Module>,
    connectors: ConnectorsFile,
    prompts: Vec<Prompt>,
}

#[derive(Debug, Default)]
struct File {
    path: PathBuf,
    is_missing: bool,
    /// Its text and value, if it is JSON.
    read: Option<(Source, Json)>,
    faults: Vec<Error>,
}

/// The names that one file may give of what is in others. `None` where the other cannot be read.
struct Names<'f> {
    modules: Option<Vec<&'f str>>,
    connectors: Option<&'f ConnectorsFile>,
    tags: Option<&'f [String]>,
}

/// The files that PEG's own validation asks for.
pub fn required() -> impl Iterator<Item = &'static str> {
    let own = [GRAPH, SESSION, MODULES, CONNECTORS, TAGS, MODEL_FILE, TESTS_FILE];
    own.into_iter().chain(BOOKS.map(Kind::file))
}

impl Folder {
    /// Reads the folder that messages show as `path`.
    pub fn read(path: &Path, reader: Reader<'_>) -> Self {
        let mut folder = Self::default();
        for name in required().chain([PROMPTS]) {
            folder.load(path, reader, name, name);
        }
        folder.files.retain(|name, file| name != PROMPTS || !file.is_missing);
        let tags_file = folder.json(SESSION).and_then(|it| it.get("tag_enum_file"));
        if let Some(name) = tags_file.and_then(|it| files::file_name(it).ok()) {
            folder.load(path, reader, TAGS, &name);
        }
        folder.read_each();
        for (name, naming) in folder.graph.iter().flat_map(Graph::loads).collect::<Vec<_>>() {
            if folder.usual_name(&name).is_some() {
                continue;
            }
            folder.load(path, reader, &name, &name);
            if folder.files.get(&name).is_some_and(|file| file.is_missing) {
                folder.files.remove(&name);
                folder.blame(GRAPH, [naming]);
            }
        }
        folder.hold_to_schemas(reader);
        if let Ok(Some(plugins)) = reader(PLUGINS) {
            let warning = Error::input("this file has no effect: no Python entry point is loaded");
            let hint = "name each plugin under [plugins] in provost.toml, and it runs in a sandbox";
            folder.warnings.push(warning.at(plugins.path(), None).hint(hint));
        }
        folder
    }

    /// The files that are there.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.values().filter(|file| !file.is_missing).map(|file| file.path.as_path())
    }

    /// Every fault, by file and line.
    pub fn faults(&self) -> impl Iterator<Item = &Error> {
        self.files.values().flat_map(|file| &file.faults)
    }

    /// The graph as it is written, with its faults as what keeps it from being run.
    pub fn drawing(mut self) -> Result<WorkflowFile> {
        let obstacles = self.files.remove(GRAPH).unwrap_or_default().faults;
        match self.graph {
            Some(graph) => Ok(WorkflowFile { workflow: graph.workflow, obstacles }),
            None => Err(as_one(obstacles)),
        }
    }

    /// Reads the file `name`, or else that of its old name, as what is usually called `usual`.
    fn load(&mut self, folder: &Path, reader: Reader<'_>, usual: &str, name: &str) {
        let old = OLD_NAMES.iter().find(|(new, _)| *new == name).map(|(_, old)| *old);
        let mut found = [Some(name), old].into_iter().filter_map(|it| reader(it?).transpose());
        let mut file = File { path: folder.join(name), ..File::default() };
        match found.next() {
            Some(read) => match read.and_then(|source| Ok((Json::read(&source)?, source))) {
                Ok((json, source)) => {
                    (file.path, file.read) = (source.path().to_owned(), Some((source, json)));
                }
                Err(fault) => {
                    file.path = fault.place.as_ref().map_or(file.path, |at| at.path.clone());
                    file.faults.push(fault);
                }
            },
            None => {
                let or_old = old.map(|old| format!(", or {old}")).unwrap_or_default();
                let fault = Error::input(format!("{name} is missing")).at(&file.path, None);
                file.faults.push(fault.hint(format!("add it{or_old}")));
                file.is_missing = true;
            }
        }
        if let Some(Ok(outdone)) = found.next() {
            let warning = Error::input(format!("this file is not read, since there is a {name}"));
            self.warnings.push(warning.at(outdone.path(), None).hint("remove one"));
        }
        self.files.insert(usual.to_owned(), file);
    }

    /// Reads what each file means, after those that it names things of.
    fn read_each(&mut self) {
        for kind in BOOKS {
            self.parse(kind.file(), |source| kind.check(source));
        }
        self.parse(TESTS_FILE, score::tests);
        self.parse(MODEL_FILE, score::model);
        self.warnings.extend(self.source(MODEL_FILE).map(score::doubts).unwrap_or_default());
        let file = self.source(CONNECTORS).map(connectors::parse);
        self.blame(CONNECTORS, file.iter().flat_map(|it| it.faults.clone()));
        let tags = self.gather(TAGS, |json, faults, _| files::tags(json, faults));
        let mut names = Names { modules: None, connectors: file.as_ref(), tags: tags.as_deref() };
        let modules = self.gather(MODULES, |json, faults, _| files::modules(json, &names, faults));
        names.modules = modules.as_ref().map(|all| all.iter().map(|it| it.id.as_str()).collect());

        let session = self.gather(SESSION, |json, faults, _| files::session(json, &names, faults));
        self.warnings.extend(self.json(SESSION).and_then(files::idle_github));
        let graph = |json: &Json, faults: &mut Faults, warnings: &mut Vec<Error>| {
            Graph::read(json, &names, faults, warnings)
        };
        self.graph = self.gather(GRAPH, graph).flatten();
        self.prompts = self.gather(PROMPTS, files::prompts).unwrap_or_default();
        for kind in [Kind::Facts, Kind::Rules] {
            let items = self.json(kind.file()).and_then(|it| it.get(kind.list())?.list().ok());
            let tags = items.unwrap_or_default().iter().filter_map(|item| item.get("tag"));
            let unknown = tags.filter_map(|it| Some(it.fault(names.tag(it.text().ok()?).err()?)));
            self.warnings.extend(Vec::from_iter(unknown));
        }
        self.session = session.unwrap_or_default();
        (self.modules, self.connectors) = (modules.unwrap_or_default(), file.unwrap_or_default());
    }

    fn parse<T>(&mut self, name: &str, by: impl Fn(&Source) -> Result<T, Vec<Error>>) -> Option<T> {
        by(self.source(name)?).map_err(|faults| self.blame(name, faults)).ok()
    }

    /// As much of a file as is sound. `by` notes its faults, and then its warnings.
    fn gather<T>(
        &mut self,
        name: &str,
        by: impl FnOnce(&Json, &mut Faults, &mut Vec<Error>) -> T,
    ) -> Option<T> {
        let (mut faults, (_, json)) = (Faults::default(), self.files.get(name)?.read.as_ref()?);
        let read = by(json, &mut faults, &mut self.warnings);
        self.blame(name, faults.or(Some(())).err().unwrap_or_default());
        Some(read)
    }

    fn blame(&mut self, name: &str, faults: impl IntoIterator<Item = Error>) {
        if let Some(file) = self.files.get_mut(name) {
            file.faults.extend(faults);
            file.faults.sort_by_key(|fault| fault.place.as_ref().and_then(|place| place.line));
        }
    }

    fn source(&self, name: &str) -> Option<&Source> {
        self.files.get(name)?.read.as_ref().map(|(source, _)| source)
    }

    fn json(&self, name: &str) -> Option<&Json> {
        self.files.get(name)?.read.as_ref().map(|(_, json)| json)
    }

    /// What the file that others call `name` is kept under.
    fn usual_name(&self, name: &str) -> Option<String> {
        let renamed = OLD_NAMES.iter().find(|(_, old)| old.eq_ignore_ascii_case(name));
        let name = renamed.map_or(name, |(new, _)| new);
        self.files.keys().find(|usual| usual.eq_ignore_ascii_case(name)).cloned()
    }
}

impl Names<'_> {
    fn module(&self, name: &str) -> Result<String> {
        spelt("module", name, self.modules.clone())
    }

    fn connector(&self, name: &str) -> Result<String> {
        let known = self.connectors.map(|file| file.names.iter().map(String::as_str).collect());
        spelt("connector", name, known)
    }

    fn tag(&self, name: &str) -> Result<String> {
        spelt("tag", name, self.tags.map(|tags| tags.iter().map(String::as_str).collect()))
    }
}

/// `name` as it is spelt among `known`, if those are known.
fn spelt(what: &str, name: &str, known: Option<Vec<&str>>) -> Result<String> {
    let (name, Some(known)) = (name.trim(), known) else { return Ok(name.trim().to_owned()) };
    let exact = known.iter().find(|it| **it == name);
    match exact.or_else(|| known.iter().find(|it| it.eq_ignore_ascii_case(name))) {
        Some(found) => Ok((*found).to_owned()),
        None => {
            let hint = if known.is_empty() { "add it".into() } else { did_you_mean(name, known) };
            Err(Error::input(format!("there is no {what} `{name}`")).hint(hint))
        }
    }
}

/// The first of `faults`, with the others in its hint.
fn as_one(faults: Vec<Error>) -> Error {
    let add = |mut first: Error, Error { message, place, .. }: Error| {
        let place = place.map(|place| format!(", at {place}")).unwrap_or_default();
        first.hint.get_or_insert_default().push_str(&format!("\nalso{place}: {message}"));
        first
    };
    faults.into_iter().reduce(add).unwrap_or_else(|| Error::input("this is no PEG folder"))
}
