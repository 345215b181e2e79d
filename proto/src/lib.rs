//! Inducta's gRPC interface: the generated messages and services, their conversions, and the client channel.

mod answer;
pub mod client_channel;
mod failure;
mod fields;
pub mod listener;
pub mod probes;
mod results;
mod solution;
mod status;
mod study;

mod generated {
    tonic::include_proto!("inducta.v1");
}

pub use generated::*;
pub use solution::{MalformedResult, SolutionShape, to_named_values};

/// Incremented on every incompatible change to the protocol between workers and the coordinator.
pub const PROTOCOL_VERSION: u32 = 2;
/// The fields of a large device take up to about 40 MB.
pub const MAX_MESSAGE_BYTES: usize = 128 << 20;
/// All services and messages with their comments, for reflection.
pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");
