//! Store errors and their user-facing messages.

use std::path::{Path, PathBuf};

use rusqlite::ErrorCode;

use super::schema::SCHEMA_VERSION;

pub(super) type Result<T, E = StoreError> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the disk that holds {0} is full. Stored data is intact: free disk space, and run the same command again")]
    DiskFull(PathBuf),
    #[error(
        "cannot read or write {path} ({cause}): its disk is full or failing. \
         Stored data is intact: fix the disk, and run the same command again"
    )]
    Io { path: PathBuf, cause: String },
    #[error(
        "cannot write to {path} ({cause}). \
         Stored data is intact: make its directory writable, and run the same command again"
    )]
    Unwritable { path: PathBuf, cause: String },
    #[error("the store {0} was read-only when its coordinator started. Make its directory writable, and start again")]
    Unlocked(PathBuf),
    #[error(
        "the store {0} was moved, replaced or deleted while its coordinator ran. Start again with the right --data"
    )]
    Moved(PathBuf),
    #[error("{subject} in the store {path} is corrupt. `inducta run` with the campaign's study computes it again")]
    CorruptResult { path: PathBuf, subject: String },
    #[error("the store {path} is corrupt ({cause}). Restore its directory from a backup, or use another with --data")]
    Corrupt { path: PathBuf, cause: String },
    #[error(
        "the store {path} has schema version {version}, and this release supports up to {}. Use a newer Inducta",
        SCHEMA_VERSION
    )]
    UnsupportedVersion { path: PathBuf, version: u32 },
    #[error("cannot use the store {path}: {cause}")]
    Other { path: PathBuf, cause: String },
    #[error("the store's disk is too slow: {limit} writes wait for it. Try again later")]
    Overloaded { limit: usize },
    #[error("the coordinator is shutting down")]
    Closed,
}

impl StoreError {
    /// Whether the same write may succeed once the disk has space, or is writable.
    pub fn is_disk_fault(&self) -> bool {
        matches!(
            self,
            Self::DiskFull(_) | Self::Io { .. } | Self::Unwritable { .. } | Self::Unlocked(_) | Self::Overloaded { .. }
        )
    }

    pub fn is_corruption(&self) -> bool {
        matches!(self, Self::Corrupt { .. } | Self::CorruptResult { .. })
    }
}

/// A store error without the file path. `with_path` converts it to a [`StoreError`].
#[derive(Debug)]
pub(super) enum RawStoreError {
    Sqlite(rusqlite::Error),
    /// The value names a sample or an artifact.
    CorruptResult(String),
    ReadOnly,
    Unlocked,
    UnsupportedVersion(u32),
}

impl From<rusqlite::Error> for RawStoreError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

impl RawStoreError {
    pub fn with_path(self, path: &Path) -> StoreError {
        let path = path.to_owned();
        let error = match self {
            Self::Sqlite(error) => error,
            Self::CorruptResult(subject) => return StoreError::CorruptResult { path, subject },
            Self::ReadOnly => return StoreError::Unwritable { path, cause: "it is read-only".into() },
            Self::Unlocked => return StoreError::Unlocked(path),
            Self::UnsupportedVersion(version) => return StoreError::UnsupportedVersion { path, version },
        };
        let cause = error.to_string();
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => StoreError::DiskFull(path),
            Some(ErrorCode::SystemIoFailure) => StoreError::Io { path, cause },
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
                StoreError::Unwritable { path, cause }
            }
            // An error without an SQLite code means that a stored value has an unexpected type or range.
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) | None => StoreError::Corrupt { path, cause },
            Some(_) => StoreError::Other { path, cause },
        }
    }
}
