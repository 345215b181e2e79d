//! Why a coordinator cannot start.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use crate::error::Error;

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("another coordinator is using {0}")]
    InUse(PathBuf),
    #[error(transparent)]
    Invalid(#[from] ConfigError),
    #[error("cannot use directory {path}: {cause}")]
    Directory { path: PathBuf, cause: io::Error },
    #[error("cannot listen on {address}: {cause}")]
    Listen { address: SocketAddr, cause: io::Error },
    /// The store cannot be opened.
    #[error(transparent)]
    Core(#[from] Error),
}

/// An invalid setting.
#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("the token must be printable ASCII, and not blank")]
    InvalidToken,
    #[error(
        "{0} is not a loopback address, so the coordinator needs TLS there: make a certificate with \
         `inducta credentials DIR --host NAME`, and pass --credentials DIR"
    )]
    TlsRequired(IpAddr),
    #[error("cannot use {path} for TLS: {cause}")]
    InvalidCredentials { path: PathBuf, cause: String },
}
