//! Selects an export by its file name, and streams it in chunks.

use std::iter::{from_fn, once};

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::{BoxStream, try_unfold};
use inducta_campaign::NETWORKS_ARTIFACT;

use super::columns::Columns;
use super::csv::CsvEncoder;
use super::encoder::Encoder;
use super::parquet::ParquetEncoder;
use crate::blocking::run_blocking;
use crate::campaigns::Campaign;
use crate::cluster::Cluster;
use crate::core_handle::Core;
use crate::error::{Error, Result};
use crate::limits::RequestClass;

/// Well under gRPC's usual limit of 4 MB for a message.
const MAX_CHUNK_BYTES: usize = 1 << 20;

/// Yields the encoded file in blocks of any size. Each call to `next` is blocking.
type BlockIterator = Box<dyn Iterator<Item = Result<Vec<u8>>> + Send>;

/// Streams `file_name`, such as `db1.csv`. Chunks are encoded on demand, so a slow client does not block a thread.
pub async fn export_file(core: &Core, campaign: &str, file_name: &str) -> Result<BoxStream<'static, Result<Bytes>>> {
    let (cluster, campaign, file_name) = (core.cluster.clone(), core.find_campaign(campaign)?, file_name.to_owned());
    let class = if file_name.ends_with(".parquet") { RequestClass::Download } else { RequestClass::Light };
    let permit = cluster.limits.admit_request(class).await?;
    let blocks = run_blocking(move || open_export(&cluster, &campaign, &file_name)).await?;
    let chunks = try_unfold((blocks, Bytes::new()), |(mut blocks, mut remaining_bytes)| async {
        while remaining_bytes.is_empty() {
            let next_block = run_blocking(move || Ok(blocks.next().transpose()?.map(|block| (blocks, block.into()))));
            let Some(next_block) = next_block.await? else { return Ok(None) };
            (blocks, remaining_bytes) = next_block;
        }
        Ok(Some((remaining_bytes.split_to(remaining_bytes.len().min(MAX_CHUNK_BYTES)), (blocks, remaining_bytes))))
    });
    Ok(permit.attach_to_stream(chunks).boxed())
}

fn open_export(cluster: &Cluster, campaign: &Campaign, file_name: &str) -> Result<BlockIterator> {
    let build_columns = |database| Ok::<_, Error>(Columns::from_study(&campaign.load_definition()?.study, database));
    match file_name.split_once('.').unwrap_or_default() {
        (database @ ("db1" | "db2"), "csv") => {
            encode_database(cluster, campaign, database, CsvEncoder::new(build_columns(database)?))
        }
        (database @ ("db1" | "db2"), "parquet") => {
            let encoder = ParquetEncoder::new(build_columns(database)?, campaign, database)?;
            encode_database(cluster, campaign, database, encoder)
        }
        ("networks", "safetensors") => {
            Ok(Box::new(once(Ok(cluster.read_required_artifact(campaign, NETWORKS_ARTIFACT)?))))
        }
        _ => Err(Error::UnknownExport(file_name.to_owned())),
    }
}

fn encode_database(
    cluster: &Cluster,
    campaign: &Campaign,
    database: &str,
    encoder: impl Encoder,
) -> Result<BlockIterator> {
    let (mut pages, mut active_encoder) = (cluster.read_sample_pages(campaign, database, false)?, Some(encoder));
    Ok(Box::new(from_fn(move || {
        let encoder = active_encoder.as_mut()?;
        match pages.next() {
            Some(page) => Some(page.and_then(|samples| encoder.encode_samples(samples))),
            None => active_encoder.take().map(Encoder::finish),
        }
    })))
}
