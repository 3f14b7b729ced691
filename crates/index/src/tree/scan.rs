//! Finds what has changed in a folder, with one `stat` for each file and folder that has not.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use provost_core::Result;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use rustix::fs::{AtFlags, FileType, Stat};

use super::rules::{MARKS, Rules};
use super::{Folder, plain_name, unread};
use crate::store::manifest::{Entry, Listing, Manifest, Stamp, State};
use crate::store::seal::fingerprint;
use crate::view::Flaw;

const MILLISECOND: i128 = 1_000_000;

pub(super) struct Scan<'a> {
    pub(super) tree: &'a Folder,
    before: FxHashMap<&'a str, &'a Listing>,
    /// When it began, in nanoseconds since 1970.
    began: i128,
}

pub(super) fn scan(tree: &Folder, before: Option<&Manifest>) -> Result<Manifest> {
    let scan = Scan::new(tree, before.map_or(&[], |manifest| &manifest.folders));
    let (mut folders, mut level) = (Vec::new(), vec![(String::new(), Rules::outermost(tree))]);
    while !level.is_empty() {
        let visited: Vec<_> =
            level.par_drain(..).map(|(path, rules)| scan.visit(path, rules)).collect();
        for (listing, rules) in visited {
            let below = listing.folders.iter().map(|name| [&listing.path, name, "/"].concat());
            let shown = below.filter(|path| !tree.hidden.contains(path));
            level.extend(shown.map(|path| (path, rules.clone())));
            folders.push(listing);
        }
    }
    let listed = scan.tracked(&folders, before.map(|manifest| &manifest.listed))?;
    Ok(Manifest { folders, listed, ..Manifest::default() })
}

impl<'a> Scan<'a> {
    pub(super) fn new(tree: &'a Folder, before: &'a [Listing]) -> Self {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let before = before.iter().map(|listing| (listing.path.as_str(), listing)).collect();
        Self { tree, before, began: now.as_nanos().cast_signed() }
    }

    /// A folder as it is now, and the rules that hold in it.
    fn visit(&self, path: String, above: Arc<Rules>) -> (Listing, Arc<Rules>) {
        let rules_if = |has_gitignore| match has_gitignore {
            true => above.enter(self.tree, &path),
            false => above.clone(),
        };
        // Without its slash, which would follow a link.
        let own = path.strip_suffix('/').unwrap_or(".");
        let found = self.stat(own).filter(|found| kind(found).is_dir());
        let stamp = found.and_then(|found| self.stamp(&found));
        let before = self.before.get(path.as_str()).copied();
        let unchanged = before.filter(|before| stamp.is_some() && before.stamp == stamp);
        let reused = unchanged.and_then(|before| {
            let rules = rules_if(before.has_gitignore);
            (rules.fingerprint == before.rules).then(|| (before.clone(), rules))
        });
        let (mut listing, rules) = match reused {
            Some(reused) => reused,
            None => {
                let Some(names) = found.and_then(|_| self.names(own)) else {
                    let files = vec![Entry::new(String::new(), State::Skipped(Flaw::Unreadable))];
                    return (Listing { path, files, ..Listing::default() }, above);
                };
                let has_gitignore = names.iter().any(|(name, _)| name == b".gitignore");
                let rules = rules_if(has_gitignore);
                let mut listing = Listing { stamp, has_gitignore, ..sort_out(path, names, &rules) };
                inherit(&mut listing, before);
                (listing, rules)
            }
        };
        self.check_files(&mut listing);
        (listing, rules)
    }

    /// The names in a folder, in order, each with whether it is a folder.
    fn names(&self, folder: &str) -> Option<Vec<(Vec<u8>, bool)>> {
        let mut names = Vec::new();
        for entry in self.tree.dir.read_dir(folder).ok()? {
            let entry = entry.ok()?;
            // Some file systems do not say what an entry is.
            let is_folder = match entry.file_type() {
                Ok(kind) if kind.is_dir() || kind.is_file() => kind.is_dir(),
                _ => entry.metadata().is_ok_and(|found| found.is_dir()),
            };
            names.push((entry.file_name().as_bytes().to_vec(), is_folder));
        }
        names.sort();
        Some(names)
    }

    /// The tracked files among those that the rules left out.
    fn tracked(&self, folders: &[Listing], before: Option<&Listing>) -> Result<Listing> {
        let ignored = ignored(folders);
        let Some(list) = self.tree.tracked.as_ref().filter(|_| !ignored.is_empty()) else {
            return Ok(Listing::default());
        };
        let stamp = self.stamp_of(&self.git_index());
        let rules = fingerprint(&ignored);
        let mut listing = match before {
            Some(it) if stamp.is_some() && (it.stamp, it.rules) == (stamp, rules) => it.clone(),
            _ => {
                let ignored: FxHashSet<&Path> =
                    ignored.iter().map(|path| Path::new(path.as_str())).collect();
                let mut paths = list()?;
                paths.retain(|path| Path::new(path).ancestors().any(|it| ignored.contains(it)));
                paths.sort();
                paths.dedup();
                let files = paths.iter().map(|path| entry(plain_name(path.as_bytes()))).collect();
                let mut listing = Listing { stamp, rules, files, ..Listing::default() };
                inherit(&mut listing, before);
                listing
            }
        };
        self.check_files(&mut listing);
        Ok(listing)
    }

    /// Where git lists the tracked files. In a worktree or a submodule, `.git` names its folder.
    pub(super) fn git_index(&self) -> String {
        let pointer = self.tree.read(".git").unwrap_or_default();
        let named = str::from_utf8(&pointer).ok().and_then(|it| it.strip_prefix("gitdir: "));
        format!("{}/index", named.map_or(".git", str::trim_end))
    }

    /// Marks the files that have changed as unread.
    fn check_files(&self, listing: &mut Listing) {
        let mut path = listing.path.clone();
        for entry in listing.files.iter_mut().filter(|it| it.state != State::Skipped(Flaw::OddName))
        {
            path.truncate(listing.path.len());
            path.push_str(&entry.name);
            if self.tree.withholds(&path) {
                (entry.stamp, entry.state) = (None, State::Hidden);
                continue;
            }
            let found = self.stat(&path);
            let stamp = found.and_then(|found| self.stamp(&found));
            if stamp.is_some() && stamp == entry.stamp {
                continue;
            }
            entry.stamp = stamp;
            entry.bytes = found.map_or(0, |found| found.st_size.cast_unsigned());
            entry.state = match found.as_ref().map(kind) {
                Some(FileType::RegularFile) => unread(entry.bytes),
                Some(FileType::Symlink) => State::Skipped(Flaw::Link),
                Some(_) => State::Skipped(Flaw::Special),
                None => State::Skipped(Flaw::Unreadable),
            };
        }
    }

    pub(super) fn stamp_of(&self, path: &str) -> Stamp {
        self.stamp(&self.stat(path)?)
    }

    fn stat(&self, path: &str) -> Option<Stat> {
        rustix::fs::statat(&self.tree.dir, path, AtFlags::SYMLINK_NOFOLLOW).ok()
    }

    /// The change time is what counts, since no program can set it back.
    fn stamp(&self, found: &Stat) -> Stamp {
        let changed =
            i128::from(found.st_ctime) * 1000 * MILLISECOND + i128::from(found.st_ctime_nsec);
        // A file system keeps times to the kernel's tick, or else to a second or two.
        let tick = if found.st_ctime_nsec == 0 { 2000 * MILLISECOND } else { 30 * MILLISECOND };
        let modified = (found.st_mtime, found.st_mtime_nsec);
        (changed + tick < self.began)
            .then(|| fingerprint((changed, modified, found.st_ino, found.st_size)))
    }
}

/// The paths that the rules left out.
pub(super) fn ignored(folders: &[Listing]) -> Vec<String> {
    let names = folders.iter().flat_map(|it| it.ignored.iter().map(|name| [&*it.path, name]));
    names.map(|parts| parts.concat()).collect()
}

/// Parts a folder's names into files, folders and what is ignored.
fn sort_out(path: String, names: Vec<(Vec<u8>, bool)>, rules: &Rules) -> Listing {
    let is_mark = |name: &[u8]| MARKS.iter().any(|mark| mark.as_bytes() == name);
    let is_cache = !path.is_empty() && names.iter().any(|(name, _)| is_mark(name));
    let mut listing = Listing { path, rules: rules.fingerprint, ..Listing::default() };
    for (name, is_folder) in names.into_iter().filter(|(name, _)| name != b".git") {
        let name = plain_name(&name);
        let (Ok(shown) | Err(shown)) = &name;
        if is_cache || rules.ignore(&[&listing.path, shown.as_str()].concat(), is_folder) {
            listing.ignored.extend(name);
        } else if is_folder && name.is_ok() {
            listing.folders.extend(name);
        } else {
            listing.files.push(entry(name));
        }
    }
    listing
}

fn entry(name: Result<String, String>) -> Entry {
    match name {
        Ok(name) => Entry::new(name, State::Unread),
        Err(shown) => Entry::new(shown, State::Skipped(Flaw::OddName)),
    }
}

/// Takes over what was known of the files that are still there.
fn inherit(listing: &mut Listing, before: Option<&Listing>) {
    let known = before.into_iter().flat_map(|before| &before.files).filter(|it| it.stamp.is_some());
    let known: FxHashMap<&str, &Entry> = known.map(|entry| (entry.name.as_str(), entry)).collect();
    for entry in listing.files.iter_mut().filter(|entry| entry.state == State::Unread) {
        if let Some(known) = known.get(entry.name.as_str()) {
            entry.clone_from(known);
        }
    }
}

fn kind(found: &Stat) -> FileType {
    FileType::from_raw_mode(found.st_mode)
}
