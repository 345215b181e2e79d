//! Loading of study, point and target files from disk.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use inducta_common::TargetCurve;

use crate::error::{DeviceError, StudyError, check_file_size};
use crate::limits;
use crate::sheet::{read_points, read_target};
use crate::study::Study;
use crate::text::decode_text;

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: std::io::Error },
    #[error("{}: {cause}", path.display())]
    TooLarge { path: PathBuf, cause: DeviceError },
    #[error(transparent)]
    Invalid(#[from] StudyError),
}

pub fn load_study(path: &Path) -> Result<Study, LoadError> {
    Ok(Study::parse(&path.display().to_string(), &load_study_text(path)?)?)
}

pub fn load_study_text(path: &Path) -> Result<String, LoadError> {
    Ok(decode_text(&read_file(path, limits::MAX_STUDY_BYTES)?).into_owned())
}

/// Variables that have no column take their values from `base_point`.
pub fn load_points(study: &Study, path: &Path, base_point: &[f64]) -> Result<Vec<Vec<f64>>, LoadError> {
    Ok(read_points(study, &path.display().to_string(), &read_file(path, limits::MAX_SHEET_BYTES)?, base_point)?)
}

pub fn load_target(study: &Study, path: &Path) -> Result<TargetCurve, LoadError> {
    Ok(read_target(study, &path.display().to_string(), &read_file(path, limits::MAX_SHEET_BYTES)?)?)
}

/// Reads at most `max_bytes + 1` bytes, so that an oversized file is refused quickly.
fn read_file(path: &Path, max_bytes: usize) -> Result<Vec<u8>, LoadError> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(max_bytes as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| LoadError::Unreadable { path: path.into(), cause })?;
    check_file_size(bytes.len(), max_bytes).map_err(|cause| LoadError::TooLarge { path: path.into(), cause })?;
    Ok(bytes)
}
