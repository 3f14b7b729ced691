//! The files of a gate's sandbox, and what their names say of them.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Read};

use cap_std::fs::{Dir, File};
use cap_std::time::SystemTime;
use provost_core::Doing;

use super::Result;

/// The gate's own folder in a sandbox. No tree can put a file there.
const OWN: &str = ".git/provost-data";

/// Folders of tools, which are large and hold no loaded data.
const OF_TOOLS: [&str; 5] = [".git", "node_modules", ".venv", "venv", "__pycache__"];

const OF_TESTS: [&str; 7] =
    ["test", "tests", "__tests__", "spec", "testdata", "fixtures", "examples"];

/// The ending of a file's name, in lower case.
pub(super) fn ending(path: &str) -> String {
    name(path).rsplit_once('.').map(|(_, ending)| ending.to_lowercase()).unwrap_or_default()
}

pub(super) fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// Whether the file is a sample, and not the project's own data.
pub(super) fn is_sample(path: &str) -> bool {
    path.to_lowercase().split('/').any(|part| OF_TESTS.contains(&part))
}

/// Opens a regular file. A pipe would keep its reader waiting.
pub(super) fn open(dir: &Dir, path: &str) -> io::Result<Option<File>> {
    match dir.metadata(path) {
        Ok(found) if found.is_file() => dir.open(path).map(Some),
        Ok(_) => Err(io::Error::other("it is not a regular file")),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

/// The start of a regular file, up to `most` bytes.
pub(super) fn read(dir: &Dir, path: &str, most: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open(dir, path)?.ok_or(ErrorKind::NotFound)?.take(most as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Writes one of the gate's own files, and returns its path.
pub(super) fn put(dir: &Dir, name: &str, contents: impl AsRef<[u8]>) -> Result<String> {
    let path = format!("{OWN}/{name}");
    // A command may have left a pipe in its place.
    let _ = dir.remove_file(&path);
    let written = dir.create_dir_all(OWN).and_then(|()| dir.write(&path, contents));
    written.doing("write to the gate's sandbox")?;
    Ok(path)
}

/// Every regular file, with the time of its last change.
pub(super) fn list(dir: &Dir) -> BTreeMap<String, Option<SystemTime>> {
    let mut files = BTreeMap::new();
    let mut pending = vec!["./".to_owned()];
    while let Some(folder) = pending.pop() {
        for entry in dir.read_dir(&folder).into_iter().flatten().flatten() {
            let (Ok(name), Ok(found)) = (entry.file_name().into_string(), entry.metadata()) else {
                continue;
            };
            let path = format!("{}{name}", folder.trim_start_matches("./"));
            if found.is_file() {
                files.insert(path, found.modified().ok());
            } else if found.is_dir()
                && !OF_TOOLS.contains(&name.as_str())
                && !dir.exists(format!("{path}/CACHEDIR.TAG"))
            {
                pending.push(path + "/");
            }
        }
    }
    files
}
