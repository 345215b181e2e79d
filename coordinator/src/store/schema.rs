//! The store's schema, as the migrations that build it.

/// Append-only across releases.
pub const MIGRATIONS: &[&str] =
    &[include_str!("schema-1.sql"), include_str!("schema-2.sql"), include_str!("schema-3.sql")];

/// Stored in `user_version`.
pub const SCHEMA_VERSION: u32 = MIGRATIONS.len() as u32;
