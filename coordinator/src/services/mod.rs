//! The gRPC services. They convert between protobuf messages and domain types, and delegate to `Core`.

pub mod campaigns;
pub mod exports;
pub mod queries;
pub mod reports;
mod session_codec;
mod status;
pub mod workers;
