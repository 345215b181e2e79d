//! A campaign's artifacts: named results that are computed once. Their names and contents are stored formats.

use inducta_common::fields::Fields;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::backend::Resource;
use crate::context::Context;
use crate::error::{Error, Result};

/// The JSON of an `Outcome`.
pub const OUTCOME_ARTIFACT: &str = "outcome";
/// All networks, as safetensors.
pub const NETWORKS_ARTIFACT: &str = "networks";
/// The JSON of `Diagnostics`.
pub const DIAGNOSTICS_ARTIFACT: &str = "diagnostics";
/// The `SampleCounts` of DB1, as JSON. It is stored once DB1 is complete.
pub const DB1_COUNTS_ARTIFACT: &str = "db1";
/// The design network's point, as JSON.
pub const UNCONTROLLED_ARTIFACT: &str = "uncontrolled";
/// The refined design's fields, in the backend's encoding. Empty or absent if their solve failed.
pub const FIELDS_ARTIFACT: &str = "fields";

pub fn read_required(context: &Context, name: &str) -> Result<Vec<u8>> {
    context.backend.read_artifact(name)?.ok_or(Error::Unfinished)
}

/// Stores `content` as `name`. Any other content of `name` is first kept as `name.1`, or the next free number, so
/// that nothing that an older solver stored is lost.
pub fn write(context: &Context, name: &str, content: Vec<u8>) -> Result<()> {
    match context.backend.read_artifact(name)? {
        Some(previous) if previous == content => return Ok(()),
        Some(previous) => write_backup(context, name, previous)?,
        None => {}
    }
    context.backend.write_artifact(name, content)
}

fn write_backup(context: &Context, name: &str, content: Vec<u8>) -> Result<()> {
    let mut backup_number = 1;
    loop {
        let backup_name = format!("{name}.{backup_number}");
        match context.backend.read_artifact(&backup_name)? {
            None => return context.backend.write_artifact(&backup_name, content),
            // An interrupted or concurrent call has written it.
            Some(backup) if backup == content => return Ok(()),
            Some(_) => backup_number += 1,
        }
    }
}

pub fn decode_json<T: DeserializeOwned>(name: &str, json: &[u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(|error| Error::from_invalid_artifact(name, error))
}

/// Fails if the JSON cannot be read back, so that no such artifact is ever stored.
pub fn encode_json<T: Serialize + DeserializeOwned>(name: &str, value: &T) -> Result<Vec<u8>> {
    let json = serde_json::to_vec(value).map_err(|error| Error::from_invalid_artifact(name, error))?;
    decode_json::<T>(name, &json).and(Ok(json))
}

pub fn load_json<T: DeserializeOwned>(context: &Context, name: &str) -> Result<T> {
    decode_json(name, &read_required(context, name)?)
}

/// Loads the JSON artifact `name`. If it does not exist, calls `compute` and stores the result.
pub fn load_or_compute<T: Serialize + DeserializeOwned>(
    context: &Context,
    name: &str,
    compute: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let _guard = context.backend.acquire_resource(Resource::Artifact(name))?;
    if let Some(json) = context.backend.read_artifact(name)? {
        return decode_json(name, &json);
    }
    let value = compute()?;
    context.backend.write_artifact(name, encode_json(name, &value)?)?;
    Ok(value)
}

pub fn load_fields(context: &Context) -> Result<Option<Fields>> {
    let content = context.backend.read_artifact(FIELDS_ARTIFACT)?.filter(|content| !content.is_empty());
    let fields = content.map(|content| context.backend.decode_fields(&content)).transpose();
    fields.map_err(|error| Error::from_invalid_artifact(FIELDS_ARTIFACT, error))
}

/// `None` also replaces the stored fields, which would otherwise be shown with a design that they do not belong to.
pub fn write_fields(context: &Context, fields: Option<Fields>) -> Result<()> {
    write(context, FIELDS_ARTIFACT, fields.map(|fields| context.backend.encode_fields(fields)).unwrap_or_default())
}
