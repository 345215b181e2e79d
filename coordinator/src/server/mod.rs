//! The server's set-up: its data directory, credentials, listener and routes.

mod authentication;
mod coordinator;
pub mod credentials;
mod data_directory;
mod error;
mod tls;

pub use self::coordinator::Coordinator;
pub use self::data_directory::Address;
pub use self::error::StartError;
