//! Opens the database's connections, also on a disk that is full or read-only, and checks that its files stay in place.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError, RwLock};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, MAIN_DB, OpenFlags, Transaction};

use super::error::{RawStoreError, Result, StoreError};
use super::schema::{MIGRATIONS, SCHEMA_VERSION};
use crate::file_identity::FileIdentity;
use crate::sync::lock_mutex;

const MAX_IDLE_READERS: usize = 4;
const READER_FLAGS: OpenFlags = OpenFlags::SQLITE_OPEN_READ_ONLY.union(OpenFlags::SQLITE_OPEN_NO_MUTEX);

/// The database file, and its pool of read-only connections.
pub struct DatabaseFile {
    pub path: PathBuf,
    /// Of the database and, once it has a writer, of its write-ahead log.
    identities: Mutex<Vec<FileIdentity>>,
    /// Each query holds it for reading. Without a writer, readers take no file locks.
    has_writer: RwLock<bool>,
    idle_readers: Mutex<Vec<Connection>>,
}

impl DatabaseFile {
    /// `path` must be absolute, as SQLite makes it for the log.
    pub fn new(path: PathBuf) -> Self {
        let identities = Vec::from_iter(path.exists().then(|| FileIdentity::from_path(path.clone()))).into();
        Self { path, identities, has_writer: false.into(), idle_readers: Mutex::default() }
    }

    pub fn log_path(&self) -> PathBuf {
        self.path.with_extension("sqlite-wal")
    }

    /// Fails if a file was moved, replaced or deleted. Writes to it would be lost, and reads may be of another store.
    pub fn check_identity(&self) -> Result<()> {
        let is_unchanged = lock_mutex(&self.identities).iter().all(FileIdentity::is_unchanged);
        if is_unchanged { Ok(()) } else { Err(StoreError::Moved(self.path.clone())) }
    }

    /// Creates or migrates the database. At most one call may succeed.
    pub fn connect_writer(&self) -> Result<Connection> {
        self.check_identity()?;
        let mut has_writer = self.has_writer.write().unwrap_or_else(PoisonError::into_inner);
        self.close_idle_readers();
        let connection = open_writer(&self.path).map_err(|error| error.with_path(&self.path))?;
        *lock_mutex(&self.identities) = [self.path.clone(), self.log_path()].map(FileIdentity::from_path).into();
        *has_writer = true;
        Ok(connection)
    }

    /// Runs `query` on a pooled connection. Blocking.
    pub fn read<T>(&self, query: impl FnOnce(&Connection) -> Result<T, RawStoreError>) -> Result<T> {
        let has_writer = self.has_writer.read().unwrap_or_else(PoisonError::into_inner);
        let run_query = || {
            let idle_reader = lock_mutex(&self.idle_readers).pop();
            let connection = match idle_reader {
                Some(connection) => connection,
                None if *has_writer => Connection::open_with_flags(&self.path, READER_FLAGS)?,
                None => self.open_unlocked_reader()?,
            };
            let value = query(&connection)?;
            let mut idle_readers = lock_mutex(&self.idle_readers);
            idle_readers.push(connection);
            idle_readers.truncate(MAX_IDLE_READERS);
            Ok(value)
        };
        let result = run_query().map_err(|error: RawStoreError| error.with_path(&self.path));
        self.check_identity().and(result)
    }

    pub fn close_idle_readers(&self) {
        lock_mutex(&self.idle_readers).clear();
    }

    /// Opens a reader that writes nothing to the disk. A usual one needs the log and its shared-memory index.
    fn open_unlocked_reader(&self) -> Result<Connection, RawStoreError> {
        // An immutable database ignores the log. With exclusive locking, the log's index is on the heap.
        let has_log = self.log_path().metadata().is_ok_and(|metadata| metadata.len() > 0);
        let parameter = match has_log {
            false => "immutable=1",
            true if cfg!(windows) => "vfs=win32-none",
            true => "vfs=unix-none",
        };
        let path = percent_encode(self.path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
        let connection =
            Connection::open_with_flags(format!("file:{path}?{parameter}"), READER_FLAGS | OpenFlags::SQLITE_OPEN_URI)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        connection.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
        read_schema_version(&connection)?;
        Ok(connection)
    }
}

/// Fails for a version that is later than this release's.
pub fn read_schema_version(connection: &Connection) -> Result<u32, RawStoreError> {
    match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
        version @ ..=SCHEMA_VERSION => Ok(version),
        version => Err(RawStoreError::UnsupportedVersion(version)),
    }
}

fn open_writer(path: &Path) -> Result<Connection, RawStoreError> {
    let mut connection = Connection::open(path)?;
    if connection.is_readonly(MAIN_DB)? {
        return Err(RawStoreError::ReadOnly);
    }
    let version = read_schema_version(&connection)?;
    if version == 0 {
        // A sample is about 2.5 kB. The default page size of 4 kB would double the file size and the write time.
        connection.execute_batch("PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL")?;
    }
    // On macOS, only `fullfsync` flushes the drive's cache. A read-only root has no directory for temporary files.
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY;
        PRAGMA journal_size_limit = 33554432",
    )?;
    if version < SCHEMA_VERSION {
        run_transaction(&mut connection, |transaction| {
            MIGRATIONS[version as usize..].iter().try_for_each(|migration| transaction.execute_batch(migration))?;
            Ok(transaction.pragma_update(None, "user_version", SCHEMA_VERSION)?)
        })?;
    }
    // A restored backup has no log until it is first read.
    read_schema_version(&connection)?;
    Ok(connection)
}

pub fn run_transaction<T>(
    connection: &mut Connection,
    operation: impl FnOnce(&Transaction) -> Result<T, RawStoreError>,
) -> Result<T, RawStoreError> {
    let transaction = connection.transaction()?;
    let value = operation(&transaction)?;
    transaction.commit()?;
    Ok(value)
}
