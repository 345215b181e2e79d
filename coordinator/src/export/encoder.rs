//! The interface of the file formats.

use inducta_campaign::Sample;

use crate::error::{Error, Result};

/// A streaming encoder for a table of samples. Each call returns the bytes completed so far, possibly none.
pub trait Encoder: Send + 'static {
    fn encode_samples(&mut self, samples: Vec<Sample>) -> Result<Vec<u8>>;
    fn finish(self) -> Result<Vec<u8>>;
}

pub fn to_export_error(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::Export(error.into())
}
