//! Detects that a path no longer leads to the file that was opened through it.

use std::path::{Path, PathBuf};

pub struct FileIdentity {
    path: PathBuf,
    id: Option<[u64; 2]>,
}

impl FileIdentity {
    /// The caller must keep the file open, so that its inode is not reused.
    pub fn from_path(path: PathBuf) -> Self {
        Self { id: read_id(&path), path }
    }

    pub fn is_unchanged(&self) -> bool {
        read_id(&self.path) == self.id
    }
}

/// Does not open the file: closing it again would release this process's POSIX locks on it.
#[cfg(unix)]
fn read_id(path: &Path) -> Option<[u64; 2]> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().ok().map(|metadata| [metadata.dev(), metadata.ino()])
}

/// Windows refuses to rename or delete a file that SQLite has open.
#[cfg(not(unix))]
fn read_id(_: &Path) -> Option<[u64; 2]> {
    None
}
