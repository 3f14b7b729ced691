//! A copy of a folder's files from before a program ran, and what differs afterwards.
//!
//! The copy is one file, the *pack*. Once the program has ended, only what it changed is kept.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{BufWriter, Read, Write};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use provost_core::change::Change;
use provost_core::id::{Digest, TreeId};
use provost_core::{Doing, Result};
use rustix::fs::OFlags;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Folder;
use super::scan::Scan;
use super::trusted::Trusted;
use crate::disk::{self, On};
use crate::git::{self, Git};

/// A larger file is only told by its size and time, and cannot be brought back.
const LARGEST_COPY: u64 = 64 << 20;

/// File times are coarse, so a file as young as this may change again without a new one.
const FRESH: Duration = Duration::from_secs(2);

const PACK: &str = "pack";
const LISTING: &str = "listing.json";
pub(super) const EDITS: &str = "edits.json";
/// The folder of the changed files as they were. Its name is their prefix in the diff.
pub(super) const BEFORE: &str = "a";
const AFTER: &str = "b";

/// A folder as it was.
pub struct Snapshot {
    dir: PathBuf,
    listing: Listing,
}

/// Paths are `OsString`s because JSON takes those whatever their bytes.
#[derive(Serialize, Deserialize)]
struct Listing {
    files: Vec<(OsString, Packed)>,
    folders: Vec<(OsString, String)>,
    secrets: Vec<OsString>,
    repositories: Vec<OsString>,
    #[serde(default)]
    trusted: Vec<(OsString, String)>,
}

#[derive(Serialize, Deserialize)]
struct Packed {
    version: Version,
    /// Its offset and length in the pack.
    place: Option<(u64, usize)>,
    /// Its inode and change time, where those can be trusted to tell a change.
    stamp: Option<(u64, i64, i64)>,
}

/// What a path holds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Version {
    mode: u32,
    digest: Digest,
}

/// All that undoing needs.
#[derive(Serialize, Deserialize)]
pub(super) struct Edits {
    /// Each changed path, before and after.
    pub(super) files: Vec<(OsString, Option<Version>, Option<Version>)>,
    pub(super) new_folders: Vec<OsString>,
}

/// What a program did to a folder.
pub struct Difference {
    /// Names the files as they are.
    pub tree: TreeId,
    /// The files that differ.
    pub changes: Vec<Change>,
    /// The same as a patch.
    pub diff: Vec<u8>,
    /// Each new `.git`, or `HEAD` of a bare repository. Its settings and hooks are the program's.
    pub new_repositories: Vec<PathBuf>,
    /// What else is new or changed that git or a later sandbox will trust, and undoing may leave.
    pub planted: Vec<PathBuf>,
}

impl Snapshot {
    /// Copies `folder` into `dir`.
    pub fn take(folder: &Folder, dir: &Path) -> Result<Self> {
        let settled = UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(FRESH).as_secs();
        let mut scan = Scan::of(folder, &BTreeMap::new());
        scan.add_tracked(folder)?;
        disk::make_dir(dir)?;
        let mut pack = BufWriter::new(File::create(dir.join(PACK)).on("write in", dir)?);
        let (mut files, mut offset) = (Vec::new(), 0);
        for (path, metadata) in scan.files {
            let (version, bytes) = Version::read(&folder.root.join(&path), &metadata);
            let place = bytes.as_ref().map(|bytes| (offset, bytes.len()));
            let bytes = bytes.unwrap_or_default();
            pack.write_all(&bytes).on("write in", dir)?;
            offset += bytes.len() as u64;
            let stamp = (metadata.ctime() < settled.cast_signed()).then(|| stamp(&metadata));
            files.push((path.into(), Packed { version, place, stamp }));
        }
        pack.flush().on("write in", dir)?;
        let Trusted(trusted) = Trusted::of(folder, scan.repositories.iter().map(PathBuf::as_path));
        let listing = Listing {
            files,
            trusted: trusted.into_iter().map(|(path, state)| (path.into(), state)).collect(),
            folders: scan.folders.into_iter().map(|(path, rules)| (path.into(), rules)).collect(),
            secrets: scan.secrets.into_iter().map(Into::into).collect(),
            repositories: scan.repositories.into_iter().map(Into::into).collect(),
        };
        save(&dir.join(LISTING), &listing)?;
        Ok(Self { dir: dir.to_owned(), listing })
    }

    /// The snapshot that a process which died left in `dir`.
    pub fn open(dir: &Path) -> Result<Self> {
        Ok(Self { dir: dir.to_owned(), listing: load(&dir.join(LISTING))? })
    }

    /// Names the files as they were. It is no id of git's.
    pub fn tree(&self) -> TreeId {
        tree_of(self.listing.files.iter().map(|(path, file)| (Path::new(path), &file.version)))
    }

    /// The paths of its files.
    pub fn files(&self) -> Vec<String> {
        self.listing.files.iter().map(|(path, _)| path.to_string_lossy().into_owned()).collect()
    }

    pub(super) fn secrets(&self) -> impl Iterator<Item = &Path> {
        self.listing.secrets.iter().map(Path::new)
    }

    pub(super) fn repositories(&self) -> impl Iterator<Item = &Path> {
        self.listing.repositories.iter().map(Path::new)
    }

    /// Finds what differs in `folder`, and keeps what it takes to undo that.
    pub fn compare(&self, folder: &Folder) -> Result<Difference> {
        let Listing { files, folders, .. } = &self.listing;
        let before: BTreeMap<_, _> = files.iter().map(|(path, f)| (Path::new(path), f)).collect();
        let rules = folders.iter().map(|(path, text)| (path.into(), text.clone())).collect();
        let mut scan = Scan::of(folder, &rules);
        before.keys().for_each(|path| scan.add(&folder.root, path.into()));

        let pack = File::open(self.dir.join(PACK)).on("read in", &self.dir)?;
        let paths = before.keys().copied().chain(scan.files.keys().map(PathBuf::as_path));
        let (mut after, mut edits) = (Vec::new(), Vec::new());
        for path in paths.collect::<BTreeSet<_>>() {
            let old = before.get(path);
            let new = scan.files.get(path).map(|metadata| match old {
                Some(old) if old.stamp == Some(stamp(metadata)) => (old.version.clone(), None),
                _ => Version::read(&folder.root.join(path), metadata),
            });
            let (new, bytes) = new.unzip();
            after.extend(new.clone().map(|version| (path, version)));
            if old.map(|old| &old.version) == new.as_ref() {
                continue;
            }
            if let Some(Packed { version, place: Some((offset, length)), .. }) = old {
                let mut bytes = vec![0; *length];
                pack.read_exact_at(&mut bytes, *offset).on("read in", &self.dir)?;
                version.write(&self.dir.join(BEFORE).join(path), bytes)?;
            }
            if let Some((version, bytes)) = new.as_ref().zip(bytes.flatten()) {
                version.write(&self.dir.join(AFTER).join(path), bytes)?;
            }
            edits.push((path.into(), old.map(|old| old.version.clone()), new));
        }
        let (changes, diff) = self.describe(edits.iter().map(|(path, ..)| path))?;
        let new_folders = scan.folders.into_keys().filter(|path| !rules.contains_key(path));
        let new_folders = new_folders.map(Into::into).collect();
        save(&self.dir.join(EDITS), &Edits { files: edits, new_folders })?;
        let is_new = |path: &PathBuf| self.repositories().all(|known| known != path);
        Ok(Difference {
            tree: tree_of(after.iter().map(|(path, version)| (*path, version))),
            changes,
            diff,
            new_repositories: scan.repositories.into_iter().filter(is_new).collect(),
            planted: self.planted(folder),
        })
    }

    fn planted(&self, folder: &Folder) -> Vec<PathBuf> {
        let before = self.listing.trusted.iter().map(|(path, state)| (path.into(), state.clone()));
        let changed =
            Trusted::of(folder, self.repositories()).changed_since(&Trusted(before.collect()));
        changed.iter().map(|path| path.strip_prefix(&folder.root).unwrap_or(path).into()).collect()
    }

    /// Removes all but what undoing needs.
    pub fn trim(self) -> Result<()> {
        [PACK, LISTING, AFTER].iter().try_for_each(|name| disk::remove(&self.dir.join(name)))
    }

    fn describe<'a>(
        &self,
        paths: impl ExactSizeIterator<Item = &'a OsString>,
    ) -> Result<(Vec<Change>, Vec<u8>)> {
        if paths.len() == 0 {
            return Ok(Default::default());
        }
        [BEFORE, AFTER].iter().try_for_each(|side| disk::make_dir(&self.dir.join(side)))?;
        let diff = |options: [&str; 2]| {
            let git = Git::own(&self.dir).args(["diff", "--no-index", "--no-prefix"]);
            git.args(["--no-renames"]).args(options).args([BEFORE, AFTER]).output()
        };
        let counts = diff(["--numstat", "-z"])?.stdout;
        let records: Vec<_> = git::records(&counts).collect();
        let mut lines = BTreeMap::new();
        for [numbers, old, new] in records.as_chunks().0 {
            let path = old.strip_prefix(b"a/").or(new.strip_prefix(b"b/")).unwrap_or_default();
            let numbers = git::text(numbers);
            let mut numbers = numbers.split('\t').map(|number| number.parse().ok());
            lines.insert(git::path(path), (numbers.next().flatten(), numbers.next().flatten()));
        }
        let change = |path: &OsString| {
            let (added, removed) = lines.get(Path::new(path)).copied().unwrap_or_default();
            Change { path: path.to_string_lossy().into_owned(), added, removed }
        };
        Ok((paths.map(change).collect(), diff(["--patch", "--binary"])?.stdout))
    }
}

impl Version {
    /// What is at `path`, with its bytes unless they are too many or cannot be read.
    pub(super) fn read(path: &Path, metadata: &Metadata) -> (Self, Option<Vec<u8>>) {
        let bytes = if metadata.is_symlink() {
            fs::read_link(path).ok().map(|target| target.into_os_string().into_vec())
        } else if metadata.len() <= LARGEST_COPY {
            let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
            let mut bytes = Vec::new();
            let file = File::options().read(true).custom_flags(flags).open(path);
            file.and_then(|mut file| file.read_to_end(&mut bytes)).ok().map(|_| bytes)
        } else {
            None
        };
        let outline = || format!("{:?}", (metadata.len(), metadata.modified().ok()));
        let digest = bytes.as_ref().map_or_else(|| Digest::of(outline()), Digest::of);
        (Self { mode: metadata.mode(), digest }, bytes)
    }

    /// Puts it at `path`, in place of whatever is there.
    pub(super) fn write(&self, path: &Path, bytes: Vec<u8>) -> Result<()> {
        path.parent().map_or(Ok(()), disk::make_dir)?;
        disk::remove(path)?;
        if rustix::fs::FileType::from_raw_mode(self.mode).is_symlink() {
            return symlink(OsString::from_vec(bytes), path).on("create", path);
        }
        fs::write(path, bytes).on("write", path)?;
        fs::set_permissions(path, Permissions::from_mode(self.mode & 0o777)).on("write", path)
    }
}

fn stamp(metadata: &Metadata) -> (u64, i64, i64) {
    (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
}

fn tree_of<'a>(files: impl Iterator<Item = (&'a Path, &'a Version)>) -> TreeId {
    let lines = files.map(|(path, it)| format!("{:o} {} {}\0", it.mode, it.digest, path.display()));
    TreeId::new(Digest::of(lines.collect::<String>()).as_str())
}

fn save(path: &Path, value: &impl Serialize) -> Result<()> {
    fs::write(path, serde_json::to_vec(value).doing("encode a snapshot")?).on("write", path)
}

pub(super) fn load<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_slice(&fs::read(path).on("read", path)?)
        .doing(format_args!("read {}", path.display()))
}
