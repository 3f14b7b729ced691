//! Verifies a TODO list against a tree, and later holds the work against that list.

mod anchor;
mod closure;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use provost_core::error::did_you_mean;
use provost_core::id::{LaneName, TreeId};
use provost_core::lane::{Delivery, Forbidden, Lane};
use provost_core::plan::{Flaw, Plan, Task};
use provost_core::todo::{Action, Item, Pinned};
use provost_core::{Error, Result};
use provost_workspace::Store;

pub use self::closure::{Comparison, compare};

/// The items with their lines, or all that is wrong with them.
pub type Verified = std::result::Result<Vec<Pinned>, Vec<Error>>;

/// What a list is verified against.
#[derive(Clone, Copy)]
pub struct Ground<'a> {
    /// Holds the tree.
    pub store: &'a Store,
    /// The files before any edit.
    pub tree: &'a TreeId,
    /// The task, whose scope bounds the list.
    pub task: &'a Task,
    /// Its lane, which does too.
    pub lane: &'a Lane,
}

impl Ground<'_> {
    /// Finds each item's lines, and numbers the items from `first` on.
    pub fn verify(&self, items: &[Item], first: usize) -> Result<Verified> {
        let hidden = Forbidden::new(&self.lane.forbidden);
        let mut paths = self.store.files(self.tree)?;
        paths.retain(|path| !hidden.covers(path.as_ref()));
        let paths = BTreeSet::from_iter(paths.iter().map(String::as_str));
        let files = self.store.read_all(self.tree, items.iter().map(|it| it.file.as_str()))?;
        let (mut pinned, mut flaws) = (Vec::new(), Vec::new());
        for (number, item) in (first..).zip(items) {
            let bytes = files.get(&item.file).map_or(&[][..], Vec::as_slice);
            match self.admit(item).and_then(|()| pin(number, item, &paths, bytes)) {
                Ok(item) => pinned.push(item),
                Err(flaw) => flaws.push(numbered(number, flaw)),
            }
        }
        Ok(if flaws.is_empty() { Ok(pinned) } else { Err(flaws) })
    }

    /// A list narrows what its task may change, and never widens it.
    fn admit(&self, Item { file, .. }: &Item) -> Result<()> {
        let Self { task, lane, .. } = self;
        let excludes = |scope: &provost_core::scope::Scope| {
            !scope.is_empty() && scope.partition([file.as_str()]).0.is_empty()
        };
        if excludes(&task.scope) {
            return Err(Error::input(format!("{file} is outside the task's scope"))
                .hint(format!("keep to {}", task.scope.globs().join(", "))));
        }
        let is_barred = lane.delivers == Delivery::Report
            || excludes(&lane.writable)
            || excludes(&lane.roots)
            || Forbidden::new(&lane.forbidden).covers(file.as_ref());
        if is_barred {
            return Err(Error::input(format!("lane {} may not change {file}", lane.name))
                .hint("leave the file out, or use another lane"));
        }
        Ok(())
    }
}

/// What is wrong with the lists of `plan`. A task that waits for others starts on files that do
/// not exist yet, so its anchors are looked for only then.
pub fn check_plan(
    plan: &Plan,
    lanes: &BTreeMap<LaneName, Lane>,
    store: &Store,
    tree: &TreeId,
) -> Result<Vec<Flaw>> {
    let mut all = Vec::new();
    for (position, task) in plan.tasks().iter().enumerate() {
        let Some(lane) = lanes.get(&task.lane).filter(|_| !task.todo.is_empty()) else { continue };
        let ground = Ground { store, tree, task, lane };
        let flaws = if task.deps.is_empty() {
            ground.verify(&task.todo, 1)?.err().unwrap_or_default()
        } else {
            let barred = |(number, item)| Some(numbered(number, ground.admit(item).err()?));
            (1..).zip(&task.todo).filter_map(barred).collect()
        };
        all.extend(flaws.into_iter().map(|flaw| Flaw {
            task: position,
            error: Error { message: format!("task `{}`, {flaw}", task.id), ..flaw },
        }));
    }
    Ok(all)
}

fn numbered(number: usize, flaw: Error) -> Error {
    Error { message: format!("TODO {number}: {flaw}"), ..flaw }
}

fn pin(number: usize, item: &Item, paths: &BTreeSet<&str>, bytes: &[u8]) -> Result<Pinned> {
    let (file, mut item) = (item.file.as_str(), item.clone());
    let folder = format!("{file}/");
    if paths.range(folder.as_str()..).next().is_some_and(|path| path.starts_with(&folder)) {
        return Err(Error::input(format!("{file} is a folder")).hint("list each file by itself"));
    }
    let lines = match (paths.contains(file), item.action, &item.anchor) {
        (true, Action::Create, _) => {
            return Err(Error::input(format!("{file} exists, and so cannot be created"))
                .hint("use `replace` or `insert`, with an anchor"));
        }
        (true, _, Some(anchor)) => Some(anchor::find(file, &text::decode(bytes), anchor)?),
        (true, _, None) => None,
        (false, Action::Create | Action::Insert, None) => {
            item.action = Action::Create;
            None
        }
        (false, ..) => {
            return Err(Error::input(format!("{file} does not exist")).hint(instead(file, paths)));
        }
    };
    Ok(Pinned { number, item, lines })
}

fn instead(file: &str, paths: &BTreeSet<&str>) -> String {
    let (name, folder) = (Path::new(file).file_name(), Path::new(file).parent());
    let beside = paths.iter().copied().filter(|path| Path::new(path).parent() == folder);
    let guess = match paths.iter().find(|path| Path::new(path).file_name() == name) {
        Some(namesake) => format!("did you mean `{namesake}`?"),
        None => did_you_mean(file, beside),
    };
    match guess.ends_with('?') {
        true => format!("{guess} A new file takes the action `create`"),
        false => "name a file that exists, or use the action `create`".to_owned(),
    }
}
