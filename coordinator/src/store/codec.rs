//! The stored encodings. Samples, solutions and fields are stored as the protobuf messages of `inducta.v1`, and
//! campaign states as the names of its enum values.

use inducta_campaign::Sample;
use inducta_common::failure::SolveFailure;
use inducta_common::fields::Fields;
use inducta_common::solution::Solution;
use inducta_proto as proto;
use prost::{DecodeError, Message};
use rusqlite::Row;

use crate::status::CampaignState;

/// A form in which stored samples are read: [`Sample`], or the message itself for a service that only forwards it.
pub trait SampleForm: Sized {
    /// Returns the sample with its index.
    fn decode_sample(encoded: &[u8]) -> Result<(u32, Self), DecodeError>;
}

impl SampleForm for proto::Sample {
    fn decode_sample(encoded: &[u8]) -> Result<(u32, Self), DecodeError> {
        Self::decode(encoded).map(|message| (message.index, message))
    }
}

/// The first field of `inducta.v1.Sample`. Decoding it skips the others, for a check of a sample's integrity.
#[derive(Message)]
pub(super) struct SampleHeader {
    #[prost(uint32, tag = "1")]
    index: u32,
}

impl SampleForm for SampleHeader {
    fn decode_sample(encoded: &[u8]) -> Result<(u32, Self), DecodeError> {
        Self::decode(encoded).map(|header| (header.index, header))
    }
}

impl SampleForm for Sample {
    fn decode_sample(encoded: &[u8]) -> Result<(u32, Self), DecodeError> {
        let message = proto::Sample::decode(encoded)?;
        let kind = message.failure_kind().into();
        let result = match message.result {
            Some(proto::sample::Result::Solution(solution)) => Ok(solution.into()),
            Some(proto::sample::Result::Failure(message)) => Err(SolveFailure { kind, message }),
            None => Err(SolveFailure::default()),
        };
        Ok((message.index, Self { index: message.index, point: message.point, result }))
    }
}

/// An encoded sample with its checksum.
pub struct SampleRow {
    pub index: u32,
    pub(super) is_failed: bool,
    pub(super) checksum: u32,
    pub(super) encoded: Vec<u8>,
}

impl SampleRow {
    /// Its approximate size in memory, with that of a queued job.
    pub fn byte_count(&self) -> usize {
        self.encoded.len() + 512
    }

    /// Takes the solution as a worker sent it, which avoids a conversion to `Solution` and back.
    pub fn from_message(index: u32, point: Vec<f64>, result: Result<proto::Solution, SolveFailure>) -> Self {
        let is_failed = result.is_err();
        let (result, failure_kind) = match result {
            Ok(solution) => (proto::sample::Result::Solution(solution), proto::FailureKind::Unspecified),
            Err(failure) => (proto::sample::Result::Failure(failure.message), failure.kind.into()),
        };
        let message = proto::Sample { index, point, result: Some(result), failure_kind: failure_kind.into() };
        let encoded = message.encode_to_vec();
        Self { index, is_failed, checksum: crc32fast::hash(&encoded), encoded }
    }
}

impl From<Sample> for SampleRow {
    fn from(Sample { index, point, result }: Sample) -> Self {
        Self::from_message(index, point, result.map(Into::into))
    }
}

pub fn encode_solution(solution: Solution) -> Vec<u8> {
    proto::Solution::from(solution).encode_to_vec()
}

pub fn decode_solution(encoded: &[u8]) -> Result<Solution, DecodeError> {
    proto::Solution::decode(encoded).map(Into::into)
}

pub fn encode_fields(fields: Fields) -> Vec<u8> {
    proto::Fields::from(fields).encode_to_vec()
}

pub fn decode_fields(encoded: &[u8]) -> Result<Fields, DecodeError> {
    proto::Fields::decode(encoded).map(Into::into)
}

pub fn encode_state(state: CampaignState) -> &'static str {
    proto::CampaignState::from(state).as_str_name()
}

pub fn decode_state(name: &str) -> Option<CampaignState> {
    proto::CampaignState::from_str_name(name)?.to_domain()
}

/// Returns the blob in column 1 of `row`, if its CRC-32 is in column 0.
pub(super) fn read_verified_blob<'a>(row: &'a Row) -> Option<&'a [u8]> {
    let (checksum, content) = (row.get::<_, u32>(0).ok()?, row.get_ref(1).ok()?.as_blob().ok()?);
    (crc32fast::hash(content) == checksum).then_some(content)
}
