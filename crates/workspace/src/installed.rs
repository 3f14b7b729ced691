//! What an install left in a workspace, kept as a layer that later workspaces lie over.
//!
//! An install's folder holds `files`, the upper layer of its overlay less the tracked files, and
//! perhaps `home`, what it wrote to its home folder and to package caches.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, Metadata};
use std::os::unix::fs::{FileTypeExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};

use provost_core::id::{Digest, TreeId};
use provost_core::lane::Forbidden;
use provost_core::{Error, Result};
use rustix::fs::{XattrFlags, lgetxattr, lsetxattr};

use crate::disk::{self, On};
use crate::manifest::{self, Manifest};
use crate::objects::{Entry, Objects};
use crate::snapshot::{self, Snapshot};
use crate::{Store, Workspace};

/// The mark by which a folder of an overlay hides the one beneath it.
const OPAQUE: &str = "user.overlay.opaque";

impl Store {
    /// Stands for the files of `tree` whose paths are `chosen`; `None` if there are none.
    pub fn mark_of(&self, tree: &TreeId, chosen: impl Fn(&str) -> bool) -> Result<Option<Digest>> {
        let records: Vec<_> = self.chosen(tree, chosen)?.iter().flat_map(Entry::staged).collect();
        Ok((!records.is_empty()).then(|| Digest::of(records)))
    }

    /// Those files, each with its content.
    pub fn read_chosen(
        &self,
        tree: &TreeId,
        chosen: impl Fn(&str) -> bool,
    ) -> Result<Vec<(String, Vec<u8>)>> {
        let files = self.contents(self.chosen(tree, chosen)?)?.into_iter();
        Ok(files.map(|(path, content)| (path.display().to_string(), content)).collect())
    }

    /// The folder that holds the user's ignored files, as every checkout has them.
    pub fn ignored_files(&self) -> Result<PathBuf> {
        disk::make_dir(&self.work_dir)?;
        let snapshot = Snapshot::of(self);
        snapshot.take(self, None).map(|()| snapshot.files())
    }

    /// The outermost ignored folders that have one of these names.
    pub fn ignored_folders(&self, names: &[&str]) -> Result<BTreeSet<PathBuf>> {
        self.ignored_files()?;
        let named = |root: &PathBuf| {
            let is_named = |dir: &&Path| names.iter().any(|name| dir.ends_with(name));
            root.ancestors().filter(is_named).last().map(|dir| dir.components().collect())
        };
        Ok(Snapshot::of(self).roots().iter().filter_map(named).collect())
    }

    /// A mark of the files in these ignored folders, by their names, sizes and times.
    pub fn fingerprint_of(&self, folders: &BTreeSet<PathBuf>) -> Result<u64> {
        let (files, mut sum) = (self.ignored_files()?, 0u64);
        for folder in folders.iter().filter(|folder| is_folder(&files.join(folder))) {
            disk::walk(&files.join(folder), |path, file| {
                if file.is_file() {
                    sum = sum.wrapping_add(snapshot::stamp(&folder.join(path), file));
                }
                Ok(true)
            })?;
        }
        Ok(sum)
    }

    /// A folder for installs that only this run may use.
    pub fn installs_dir(&self) -> PathBuf {
        self.work_dir.join("installs")
    }

    fn chosen(&self, tree: &TreeId, chosen: impl Fn(&str) -> bool) -> Result<Vec<Entry>> {
        let is_chosen = |it: &Entry| it.is_regular() && it.path.to_str().is_some_and(&chosen);
        self.entries_where(tree.as_str(), is_chosen)
    }
}

impl Workspace {
    /// Shows these ignored `folders` as empty. Call it on a checkout that was just reset.
    pub fn blank_out(&self, folders: &BTreeSet<PathBuf>) -> Result<()> {
        let manifest = self.whole_manifest()?;
        let tracked = manifest::folders(manifest.entries());
        for folder in folders {
            // Above any other, the tree may have a link that leads out of it.
            let above = folder.parent().filter(|above| *above != Path::new(""));
            let place = self.checkout.join(folder);
            if above.is_none_or(|above| tracked.contains(above)) && fs::create_dir(&place).is_ok() {
                let marked = lsetxattr(&place, OPAQUE, b"y", XattrFlags::empty());
                marked.map_err(Into::into).on("mark", &place)?;
            }
        }
        Ok(())
    }

    /// Moves all that is new in the checkout into the empty folder `install`, and `with_home` what is
    /// in the scratch folder too. Returns how many bytes that is. Nothing may be running here.
    pub fn harvest(&self, install: &Path, with_home: bool) -> Result<u64> {
        let manifest = self.whole_manifest()?;
        let tracked = manifest::folders(manifest.entries());
        let files = install.join("files");
        disk::make_dir(&files)?;
        disk::walk(&self.checkout, |path, metadata| {
            let is_entered = metadata.is_dir() && tracked.contains(path);
            let is_tracked = tracked.contains(path) || manifest.files.contains_key(path);
            if !is_tracked && !path.ends_with(".git") {
                let (from, to) = (self.checkout.join(path), files.join(path));
                disk::grant(&from, metadata, if metadata.is_dir() { 0o700 } else { 0 })?;
                to.parent().map_or(Ok(()), disk::make_dir)?;
                fs::rename(&from, to).on("keep", &from)?;
            }
            Ok(is_entered)
        })?;
        if with_home {
            let home = install.join("home");
            fs::rename(self.scratch(), &home).on("keep", self.scratch())?;
            disk::remove(&home.join("tmp"))?;
        }
        let mut bytes = 0;
        disk::walk(install, |_, metadata| {
            bytes += metadata.blocks() * 512;
            Ok(true)
        })?;
        Ok(bytes)
    }

    /// Removes the slot, with all in it.
    pub fn discard(self) -> Result<()> {
        disk::remove(&self.dir)
    }

    /// Lays `installs` between the user's ignored files and a checkout that was just reset, without
    /// what is `forbidden`. Once this returns, they may be removed.
    pub fn lie_over(&self, installs: &[&Path], forbidden: &Forbidden) -> Result<()> {
        let own = self.own_lower();
        let layers = installs.iter().rev().map(|install| install.join("files"));
        let layers: Vec<_> = layers.filter(|layer| holds_any(layer)).collect();
        if !layers.is_empty() {
            let name = Digest::of(format!("{:?}", (&layers, &own, forbidden.digest())));
            let lower = self.store.work_dir.join(format!("lower-{name}"));
            disk::build_once(&lower, |draft| {
                let mut hidden = HashSet::new();
                for layer in &layers {
                    let is_left_out = |path: &Path| {
                        snapshot::is_hidden(forbidden, path) || snapshot::is_stale_result(path)
                    };
                    link_beneath(layer, draft, &mut hidden, is_left_out)?;
                }
                link_beneath(&own, draft, &mut hidden, |_| false)
            })?;
            symlink(lower, self.installed_link()).on("write", &self.installed_link())?;
        }
        let mut homes = installs.iter().map(|install| install.join("home"));
        homes.try_for_each(|home| if home.exists() { copy(&home, self.scratch()) } else { Ok(()) })
    }

    /// What lies under the checkout.
    pub(crate) fn lower(&self) -> PathBuf {
        fs::read_link(self.installed_link()).unwrap_or_else(|_| self.own_lower())
    }

    /// The same, with nothing that an install wrote.
    fn own_lower(&self) -> PathBuf {
        self.veiled_lower().unwrap_or_else(|| Snapshot::of(&self.store).files())
    }

    pub(crate) fn installed_link(&self) -> PathBuf {
        self.dir.join("installed")
    }

    fn whole_manifest(&self) -> Result<Manifest> {
        self.manifest().ok_or_else(|| {
            Error::machine(format!("there is no complete checkout in {}", self.checkout.display()))
        })
    }
}

/// Gives `merged` what an overlay would show of `layer` beneath it. `hidden` holds the paths that
/// the layers above have removed or replaced, and gains those of this one.
fn link_beneath(
    layer: &Path,
    merged: &Path,
    hidden: &mut HashSet<PathBuf>,
    is_left_out: impl Fn(&Path) -> bool,
) -> Result<()> {
    disk::walk(layer, |path, metadata| {
        let (from, to) = (layer.join(path), merged.join(path));
        if hidden.contains(path) || is_left_out(path) {
            return Ok(false);
        }
        let is_whiteout = metadata.file_type().is_char_device();
        if is_whiteout || (metadata.is_dir() && is_opaque(&from)) {
            hidden.insert(path.to_owned());
        }
        place(&from, &to, metadata, disk::link_or_copy)
    })
}

/// By copies, since a sandbox may write to these files.
fn copy(home: &Path, scratch: &Path) -> Result<()> {
    let copy_file = |from: &Path, to: &Path| fs::copy(from, to).map(drop);
    disk::walk(home, |path, metadata| {
        place(&home.join(path), &scratch.join(path), metadata, copy_file)
    })
}

/// Makes `to` what `from` is, unless something is there already. Says whether both are folders.
fn place(
    from: &Path,
    to: &Path,
    metadata: &Metadata,
    make_file: impl Fn(&Path, &Path) -> std::io::Result<()>,
) -> Result<bool> {
    if let Ok(there) = to.symlink_metadata() {
        return Ok(there.is_dir() && metadata.is_dir());
    }
    let made = match metadata.file_type() {
        kind if kind.is_dir() => fs::create_dir(to),
        kind if kind.is_symlink() => fs::read_link(from).and_then(|target| symlink(target, to)),
        kind if kind.is_file() => make_file(from, to),
        _ => Ok(()),
    };
    made.on("lay out", from).map(|()| metadata.is_dir())
}

fn is_opaque(dir: &Path) -> bool {
    let mut value = [0; 1];
    lgetxattr(dir, OPAQUE, &mut value).is_ok() && value == *b"y"
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}

fn holds_any(dir: &Path) -> bool {
    fs::read_dir(dir).is_ok_and(|mut entries| entries.next().is_some())
}
