//! Git LFS files, which travel beside a bundle as a tar file.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use provost_core::fleet::Contents;
use provost_core::{Doing, Error, Result};

use super::freight::{Freight, check_size};
use crate::disk::{self, On};
use crate::{Store, lfs};

impl Store {
    /// Adds the files that any of `objects` points to. One that is not on this machine stays a
    /// pointer everywhere, as it does in a workspace here.
    pub(super) fn add_large_files(
        &self,
        freight: &mut Freight,
        objects: impl FnOnce() -> Result<String>,
    ) -> Result<()> {
        let shelves = self.object_dirs.iter().map(|dir| dir.with_file_name("lfs/objects"));
        let shelves: Vec<_> = shelves.filter(|dir| dir.is_dir()).collect();
        if shelves.is_empty() {
            return Ok(());
        }
        let find = |file: PathBuf| {
            let found = shelves.iter().map(|dir| dir.join(&file)).find(|path| path.is_file())?;
            Some((file.file_name()?.to_owned(), found))
        };
        let files: BTreeMap<_, _> =
            self.lfs_files_of(&objects()?)?.into_iter().filter_map(find).collect();
        if files.is_empty() {
            return Ok(());
        }
        check_size(files.values().flat_map(fs::metadata).map(|file| file.len()).sum())?;
        let spool = self.spool()?;
        let mut archive = tar::Builder::new(BufWriter::new(&spool));
        archive.mode(tar::HeaderMode::Deterministic);
        for (hash, path) in &files {
            archive.append_path_with_name(path, hash).on("pack", path)?;
        }
        let written = archive.into_inner().and_then(|it| Ok(it.into_inner().map(drop)?));
        written.doing("pack Git LFS files")?;
        freight.add(Contents::LargeFiles, spool)
    }
}

/// Puts the files of `archive` where git-lfs looks for those of `git_dir`.
pub(super) fn unpack(archive: File, git_dir: &Path) -> Result<()> {
    const READING: &str = "read shipped Git LFS files";
    for entry in tar::Archive::new(archive).entries().doing(READING)? {
        let mut entry = entry.doing(READING)?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let place = lfs::place_of(&name)
            .ok_or_else(|| Error::machine(format!("{name:?} is no name of a Git LFS file")))?;
        let file = git_dir.join("lfs/objects").join(place);
        let draft = file.with_extension("draft");
        file.parent().map_or(Ok(()), disk::make_dir)?;
        let copied = File::create(&draft).and_then(|mut to| std::io::copy(&mut entry, &mut to));
        copied.and_then(|_| fs::rename(&draft, &file)).on("write", &file)?;
    }
    Ok(())
}
