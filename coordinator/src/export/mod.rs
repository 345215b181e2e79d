//! Streaming export of a campaign's databases and networks.

mod columns;
mod csv;
mod encoder;
mod parquet;
mod stream;

pub use self::stream::export_file;
