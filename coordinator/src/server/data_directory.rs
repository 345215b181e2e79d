//! The data directory: its lock file, its token and the address file of its coordinator.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use inducta_proto::client_channel::{ConnectionConfig, TOKEN_FILE, read_token};
use serde::{Deserialize, Serialize};

use super::credentials::{LOOPBACK_HOST_NAMES, create_private_directory, generate_token, write_private_file};
use crate::config::Config;
use crate::file_identity::FileIdentity;
use crate::space_reserve::release_reserve;
use crate::store::FILE_NAME as STORE_FILE;

const LOCK_FILE: &str = "coordinator.lock";
const ADDRESS_FILE: &str = "coordinator.json";

/// Holds an OS file lock, which is released when the process exits, even after a crash.
pub(crate) struct DataDirectory {
    path: PathBuf,
    /// `None` if the directory is read-only and has no lock file, as a restored backup may be.
    lock: Option<(File, FileIdentity)>,
}

/// Connection details that local commands use to reach the coordinator of a data directory.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Address {
    pub url: String,
    /// True for a standalone server, false for a coordinator embedded in a command for the duration of its job.
    #[serde(rename = "standing")]
    pub is_standalone: bool,
    pub credentials: Option<PathBuf>,
}

impl DataDirectory {
    /// Returns `None` if another coordinator holds the lock.
    pub fn try_lock(path: &Path) -> io::Result<Option<Self>> {
        create_private_directory(path)?;
        let lock_path = path.join(LOCK_FILE);
        // Windows locks a file only if it is open for reading or writing, not for appending alone.
        let create_lock_file = || File::options().read(true).write(true).create(true).truncate(false).open(&lock_path);
        let lock_file = match create_lock_file().or_else(|error| File::open(&lock_path).or(Err(error))) {
            Ok(lock_file) => lock_file,
            Err(_) if !lock_path.exists() && path.join(STORE_FILE).exists() => {
                return Ok(Some(Self { path: path.to_owned(), lock: None }));
            }
            Err(error) => return Err(error),
        };
        match lock_file.try_lock() {
            Ok(()) => {
                let directory =
                    Self { path: path.to_owned(), lock: Some((lock_file, FileIdentity::from_path(lock_path))) };
                directory.remove_address_file();
                Ok(Some(directory))
            }
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// Whether this process holds the lock of the directory that is now at its path.
    pub fn is_locked(&self) -> bool {
        self.lock.as_ref().is_some_and(|(_, identity)| identity.is_unchanged())
    }

    /// Reads the token from the credentials, or else from the data directory, where it is generated on first use. A
    /// command's own coordinator runs even if it cannot store that.
    pub fn load_or_create_token(&self, config: &Config) -> io::Result<String> {
        if let Some(token) = read_stored_token(&self.path, config.credentials.as_deref())? {
            return Ok(token);
        }
        let token = generate_token()?;
        match self.write_file(TOKEN_FILE, &token, config.is_standalone) {
            Err(error) if config.is_standalone => Err(error),
            _ => Ok(token),
        }
    }

    pub fn write_address_file(&self, address: &Address) -> io::Result<()> {
        self.write_file(ADDRESS_FILE, &serde_json::to_string(address)?, address.is_standalone)
    }

    pub fn remove_address_file(&self) {
        if self.is_locked() {
            let _ = std::fs::remove_file(self.path.join(ADDRESS_FILE));
        }
    }

    fn write_file(&self, name: &str, content: &str, may_use_reserve: bool) -> io::Result<()> {
        match write_private_file(&self.path, name, content) {
            Err(error)
                if may_use_reserve && matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) =>
            {
                release_reserve(&self.path);
                write_private_file(&self.path, name, content)
            }
            result => result,
        }
    }
}

fn read_stored_token(data_directory: &Path, credentials: Option<&Path>) -> io::Result<Option<String>> {
    credentials.into_iter().chain([data_directory]).find_map(|directory| read_token(directory).transpose()).transpose()
}

impl Address {
    /// Returns the address of the coordinator that is running on `data_directory`, if any.
    pub fn find_live(data_directory: &Path) -> Option<Self> {
        let address = serde_json::from_slice(&std::fs::read(data_directory.join(ADDRESS_FILE)).ok()?).ok()?;
        // A killed coordinator leaves a stale address file, and another process may have bound its port since.
        let lock_file = File::open(data_directory.join(LOCK_FILE)).ok()?;
        matches!(lock_file.try_lock_shared(), Err(TryLockError::WouldBlock)).then_some(address)
    }

    pub fn to_connection_config(&self, data_directory: &Path, token: Option<String>) -> ConnectionConfig {
        ConnectionConfig {
            url: self.url.clone(),
            token: token.or_else(|| read_stored_token(data_directory, self.credentials.as_deref()).ok()?),
            credentials_directory: self.credentials.clone(),
            server_name: Some(LOOPBACK_HOST_NAMES[0].into()),
        }
    }
}
