//! What holds for any file that a user writes. `scripts/fuzz user_files` searches further.

use std::collections::BTreeSet;
use std::path::Path;

use provost_core::id::{LaneName, TaskId};
use provost_core::limits::Limits;
use provost_core::plan::Task;
use provost_core::policy::Origin;
use provost_core::{Error, Result};
use provost_formats::knowledge::{Book, Kind};
use provost_formats::settings::Settings;
use provost_formats::{
    Source, broker, catalog, connectors, contract, dependencies, dotenv, history, lane, module,
    pack, peg, plan, policy, profile, score, todo, workflow,
};

const LANES: &[&str] = &["Code-Impl", "Docs"];

/// The first line of an input is the name of a file, and the rest is that file.
pub(crate) fn user_files(input: &[u8]) {
    let mut parts = input.splitn(2, |byte| *byte == b'\n');
    let (Some(Ok(name)), Some(bytes)) = (parts.next().map(str::from_utf8), parts.next()) else {
        return;
    };
    let source = Source::new(name, bytes).expect("a small file is read in any encoding");
    let faults = faults_of(name, &source);
    let lines = source.text().split('\n').count();
    for fault in &faults {
        let place = fault.place.as_ref().unwrap_or_else(|| panic!("no file in {fault:?}"));
        let is_own = place.path == Path::new(name);
        let is_inside = place.line.is_none_or(|line| (1..=lines + 1).contains(&line));
        assert!(!is_own || is_inside, "the file has no such line: {fault:?}");
        assert!(fault.hint.is_some(), "no fix in {fault:?}");
    }
    let from_windows = format!("\u{feff}{}", source.text().replace('\n', "\r\n"));
    let from_windows: Vec<u8> = from_windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let again = Source::new(name, &from_windows).expect("so is one in UTF-16");
    assert_eq!(again.text(), source.text(), "how it was saved means nothing");
}

fn faults_of(name: &str, source: &Source) -> Vec<Error> {
    let one = |read: Result<()>| Vec::from_iter(read.err());
    match name {
        "provost.toml" => source.faults(Settings::parse).1,
        "agent.toml" => one(profile::parse(source).map(drop)),
        "lane.yaml" => source.faults(|it| lane::parse(it, Limits::default(), &[])).1,
        "policy.yaml" => one(policy::parse(source, Origin::User).map(drop)),
        "workflow.yaml" => workflow::parse(source).map_or_else(|it| vec![it], |it| it.obstacles),
        "pack.yaml" => one(pack::parse(source).map(drop)),
        "costs.csv" => one(history::parse(source).map(drop)),
        "prices.json" => one(catalog::parse(source, &BTreeSet::from(["openai"])).map(drop)),
        "broker.json" => broker::parse(source, LANES).err().unwrap_or_default(),
        "API_Connectors.json" => connectors::parse(source).faults,
        "PromptScoreModel.json" => score::model(source).err().unwrap_or_default(),
        "Tests.json" => score::tests(source).err().unwrap_or_default(),
        "Knowledge.json" => book(Kind::Facts, source),
        "Tasks.json" => book(Kind::Tasks, source),
        "plan.json" => plan(source),
        "module.yaml" | "module.md" => modules(source),
        "WorkflowGraph.json" | "SessionConfig.json" => {
            let read = |wanted: &str| Ok((wanted == name).then(|| source.clone()));
            peg::Folder::read(Path::new(""), &read).faults().cloned().collect()
        }
        "README.md" | "README.meta.yaml" => {
            let files = [name, "api/server.py", "docs/a.md"].map(String::from);
            contract::read(&files, vec![(name.to_owned(), source.text().into())]).problems
        }
        _ => {
            read_without_faults(name, source);
            Vec::new()
        }
    }
}

/// A model's reply, and the files of other programs, whose faults are not Provost's to place.
fn read_without_faults(name: &str, source: &Source) {
    let manifests = dependencies::Manifests::new([(name.to_owned(), source.text().into())]);
    for project in manifests.projects() {
        manifests.direct(&project);
    }
    assert!(manifests.added_since(&manifests).is_empty(), "the same files add no package");
    dotenv::variables(source);
    drop(todo::wish(source.text()));
    drop(plan::reply::read(source.text(), &template(), LANES, Ok));
}

fn template() -> Task {
    Task::new(TaskId::new(""), String::new(), LaneName::new(LANES[0]), Default::default())
}

fn plan(source: &Source) -> Vec<Error> {
    let read = |source: &Source| plan::read(source, &template(), LANES);
    let first = match read(source) {
        Ok(plan) => plan,
        Err(faults) => return faults,
    };
    let written = Source::new("written", plan::write(&first).to_string().as_bytes());
    assert_eq!(read(&written.expect("a small file")), Ok(first), "a plan reads as it was written");
    Vec::new()
}

fn book(kind: Kind, source: &Source) -> Vec<Error> {
    let faults = kind.check(source).err().unwrap_or_default();
    if let (Ok(book), []) = (Book::open(kind, source), &faults[..]) {
        let saved = book.text().and_then(|text| Source::new("saved", text.as_bytes()));
        let again = saved.and_then(|saved| Book::open(kind, &saved)).map(|it| it.entries());
        assert_eq!(again, Ok(book.entries()), "saving keeps every entry");
    }
    faults
}

fn modules(source: &Source) -> Vec<Error> {
    let workspace = module::Workspace { root: Path::new("/work/app"), has_folder: &|_| true };
    let modules = match module::read(source, &workspace) {
        Ok(modules) => modules,
        Err(fault) => return vec![fault],
    };
    for module::Read { spec, .. } in modules.iter().filter(|read| read.blockers.is_empty()) {
        assert!(!spec.id.is_empty(), "what may be built has an id");
        for path in spec.allowed_new_files.iter().chain(&spec.allowed_modified_files) {
            let leaves = path.text.split('/').any(|part| matches!(part, "" | ".." | ".git"));
            assert!(!leaves, "{path:?} is no file of the repository");
        }
    }
    modules.into_iter().flat_map(|read| read.blockers).collect()
}

#[test]
fn hold_for_changed_files() {
    provost_testkit::try_mutants("user_files", 25, user_files);
    provost_testkit::try_mutants("module_specs", 40, user_files);
}
