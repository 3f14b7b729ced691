//! Where vectors are kept: a SQLite file, which is thrown away when it is found damaged.
//!
//! Each is there under the hash of its gist, so that it outlives edits around it. Once all of a
//! file's are there, they are also copied into one value, so that a scan reads them in a run.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use provost_core::{Doing, Result};
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, params};

use super::gist::GistHash;
use super::row::Row;
use crate::store::VERSION;
use crate::view::Key;

const DATABASE: &str = "vectors.db";

/// How a file is cut into chunks changes with the index's version; what a gist means does not.
const SCHEMA: &str = "
    PRAGMA page_size = 32768;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS gist (hash BLOB PRIMARY KEY, vector BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS file (key BLOB PRIMARY KEY, version TEXT, vectors BLOB NOT NULL);
";

/// One thread's connection.
pub(super) struct Shelf {
    folder: PathBuf,
    connection: Connection,
}

/// Tells other threads and processes that a file is being embedded, for as long as it is held.
pub(super) struct Claim {
    _lock: File,
}

impl Shelf {
    /// The shelf in `folder`, if a fill has made one.
    pub(super) fn existing(folder: &Path) -> Option<Self> {
        Self::connect(folder, OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE).ok()
    }

    pub(super) fn create(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder).doing(format_args!("create {}", folder.display()))?;
        // SQLite does not wait its turn to change the journal mode.
        let turn = File::open(folder).and_then(|folder| folder.lock().map(|()| folder));
        let _turn = turn.doing(format_args!("lock {}", folder.display()))?;
        let shelf = Self::connect(folder, OpenFlags::default())?;
        shelf.with(|db| db.execute_batch(SCHEMA))?;
        Ok(shelf)
    }

    /// Whether there is no shelf in `folder`, as after damage was found.
    pub(super) fn is_gone(folder: &Path) -> bool {
        !folder.join(DATABASE).exists()
    }

    fn connect(folder: &Path, flags: OpenFlags) -> Result<Self> {
        let connection = Connection::open_with_flags(folder.join(DATABASE), flags)
            .doing(format_args!("open the vectors in {}", folder.display()))?;
        let shelf = Self { folder: folder.into(), connection };
        shelf.with(|db| db.busy_timeout(Duration::from_secs(60)))?;
        Ok(shelf)
    }

    /// Shows `visit` the vectors of each whole file, of whichever view.
    pub(super) fn scan(&self, mut visit: impl FnMut(Key, &[Row])) -> Result<()> {
        self.with(|db| {
            let mut select = db.prepare("SELECT key, vectors FROM file WHERE version = ?")?;
            let mut files = select.query([VERSION])?;
            while let Some(file) = files.next()? {
                if let (Ok(key), Ok(vectors)) = (file.get(0), file.get_ref(1)?.as_blob()) {
                    visit(Key(key), vectors.as_chunks().0);
                }
            }
            Ok(())
        })
    }

    pub(super) fn gist(&self, hash: &GistHash) -> Result<Option<Row>> {
        self.with(|db| {
            let mut select = db.prepare_cached("SELECT vector FROM gist WHERE hash = ?")?;
            Ok(select.query_row([hash], |found| Ok(found.get(0).ok())).optional()?.flatten())
        })
    }

    pub(super) fn put_gists(&self, rows: &[(GistHash, Row)]) -> Result<()> {
        self.with(|db| {
            let transaction = db.unchecked_transaction()?;
            for (hash, row) in rows {
                db.execute("REPLACE INTO gist VALUES (?, ?)", params![hash, row])?;
            }
            transaction.commit()
        })
    }

    pub(super) fn put_file(&self, key: Key, rows: &[Row]) -> Result<()> {
        let values = params![key.0, VERSION, rows.as_flattened()];
        self.with(|db| db.execute("REPLACE INTO file VALUES (?, ?, ?)", values).map(drop))
    }

    /// Spares scans these files. Their gists stay, so a view that has them gets them back cheaply.
    pub(super) fn forget(&self, files: &[Key]) -> Result<()> {
        self.with(|db| {
            let transaction = db.unchecked_transaction()?;
            db.execute("DELETE FROM file WHERE version != ?", [VERSION])?;
            for key in files {
                db.execute("DELETE FROM file WHERE key = ?", [key.0])?;
            }
            transaction.commit()
        })
    }

    /// `None` while another is at this file, or at one of those that share its lock.
    pub(super) fn claim(&self, key: Key) -> Result<Option<Claim>> {
        let path = self.folder.join(format!("{:02x}.lock", key.0[0]));
        let lock = File::create(&path).doing(format_args!("create {}", path.display()))?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(Claim { _lock: lock })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(cause) => Err(cause).doing(format_args!("lock {}", path.display())),
        }
    }

    fn with<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        let result = work(&self.connection);
        let code = result.as_ref().err().and_then(rusqlite::Error::sqlite_error_code);
        if matches!(code, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)) {
            for suffix in ["-wal", "-shm", ""] {
                let _ = fs::remove_file(self.folder.join(format!("{DATABASE}{suffix}")));
            }
        }
        result.doing(format_args!("use the vectors in {}", self.folder.display()))
    }
}
