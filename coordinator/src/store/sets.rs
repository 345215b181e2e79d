//! Sets and their samples in the store.

use inducta_campaign::SetCounts;
use rusqlite::{Connection, OptionalExtension, Transaction, params};
use tracing::warn;

use super::codec::{self, SampleForm, SampleHeader, SampleRow};
use super::database::{PendingWrite, Store};
use super::error::{RawStoreError, Result};

/// A page of samples ends once it has this many bytes, which keeps a message well under gRPC's usual 4 MB.
const PAGE_BYTES: usize = 1 << 20;

/// The specification of a set to open or create.
#[derive(Clone)]
pub struct SetSpec {
    pub campaign_key: i64,
    pub name: String,
    pub digest: [u8; 32],
    pub solver_version: String,
    pub size: u32,
}

#[derive(Clone, Debug)]
pub struct StoredSet {
    pub key: i64,
    name: String,
    pub counts: SetCounts,
    digest: [u8; 32],
    pub solver_version: String,
}

#[derive(Default)]
pub struct SetInspection {
    pub intact_count: u32,
    pub corrupt_indices: Vec<u32>,
}

impl Store {
    /// Blocking.
    pub fn find_set(&self, campaign_key: i64, name: &str) -> Result<Option<StoredSet>> {
        self.read(|connection| {
            let select =
                "SELECT key, size, solved, failed, digest, solver_version FROM sets WHERE campaign = ? AND name = ?";
            let set = connection.prepare_cached(select)?.query_one(params![campaign_key, name], |row| {
                // Corrupt counts must not prevent `repair_set`. Their sum must not overflow.
                let [size, solved, failed] =
                    [1, 2, 3].map(|column| row.get::<_, u32>(column).unwrap_or(0).min(1 << 30));
                let (key, digest, solver_version) = (row.get(0)?, row.get(4), row.get(5));
                Ok(StoredSet {
                    key,
                    name: name.to_owned(),
                    counts: SetCounts { size, solved, failed },
                    digest: digest.unwrap_or_default(),
                    solver_version: solver_version.unwrap_or_default(),
                })
            });
            Ok(set.optional()?)
        })
    }

    /// Reads every sample of `set`. Blocking.
    pub fn inspect_set(&self, set: &StoredSet) -> Result<SetInspection> {
        let (mut inspection, mut next_index) = (SetInspection::default(), Some(0));
        while let Some(start_index) = next_index {
            let visit = |index, sample: Option<SampleHeader>| match sample {
                Some(_) => inspection.intact_count += 1,
                None => inspection.corrupt_indices.push(index),
            };
            next_index = self.read(|connection| visit_page(connection, set.key, start_index, false, visit))?;
        }
        Ok(inspection)
    }

    /// Opens or creates the set, and deletes its corrupt samples if it is complete. Returns its key and the indices of
    /// its missing samples. Blocking.
    ///
    /// An existing set with the same name is renamed to `{name}.{key}` if its digest differs, or if it is incomplete
    /// and has a different solver version.
    pub fn open_set(&self, spec: SetSpec) -> Result<(i64, Vec<u32>)> {
        let SetSpec { campaign_key, name, digest, solver_version, size } = spec;
        let existing = self.find_set(campaign_key, &name)?;
        let is_reusable = |set: &&StoredSet| {
            set.digest == digest && (set.counts.is_complete() || set.solver_version == solver_version)
        };
        if let Some(set) = existing.as_ref().filter(is_reusable) {
            let inspection = set.counts.is_complete().then(|| self.inspect_set(set)).transpose()?;
            let (key, corrupt_indices) = (set.key, inspection.unwrap_or_default().corrupt_indices);
            if let [first, ..] = corrupt_indices[..] {
                warn!(set = name, count = corrupt_indices.len(), first, "corrupt samples are solved again");
            }
            return self
                .write(move |transaction| Ok((key, repair_set(transaction, key, size, &corrupt_indices)?)))
                .wait_blocking();
        }
        let key = self.allocate_key();
        let create_set = move |transaction: &Transaction| {
            if let Some(set) = existing {
                let new_name = format!("{name}.{}", set.key);
                transaction.execute("UPDATE sets SET name = ? WHERE key = ?", params![new_name, set.key])?;
                warn!(
                    set = name,
                    kept_as = new_name,
                    before = set.solver_version,
                    now = solver_version,
                    "solver version or points changed: creating a new set"
                );
            }
            let insert_sql =
                "INSERT INTO sets (key, campaign, name, digest, solver_version, size) VALUES (?, ?, ?, ?, ?, ?)";
            Ok(transaction.execute(insert_sql, params![key, campaign_key, name, digest, solver_version, size])?)
        };
        self.write(create_set).wait_blocking()?;
        Ok((key, (0..size).collect()))
    }

    /// Stores `rows` in one transaction.
    pub fn insert_rows(&self, set_key: i64, rows: Vec<SampleRow>) -> PendingWrite<()> {
        self.write(move |transaction| insert_rows(transaction, set_key, &rows))
    }

    /// Queues `rows`, and calls `on_commit` on the writer thread once the commit has succeeded or failed.
    pub fn append_rows(&self, set_key: i64, rows: Vec<SampleRow>, on_commit: impl FnOnce(Result<()>) + Send + 'static) {
        self.queue_append(rows.len(), move |transaction| insert_rows(transaction, set_key, &rows), on_commit);
    }

    /// Iterates over pages of the set's samples, in index order. Each iteration blocks.
    pub fn read_sample_pages<S: SampleForm>(
        &self,
        set: &StoredSet,
        only_failed: bool,
    ) -> impl Iterator<Item = Result<Vec<S>>> + use<S> {
        let (store, set) = (self.clone(), set.clone());
        let mut remaining_row_count = if only_failed { set.counts.failed } else { set.counts.stored_count() } as usize;
        let mut next_index = Some(0);
        std::iter::from_fn(move || {
            let (start_index, mut samples) = (next_index.take()?, Vec::new());
            let page = store.read(|connection| {
                let visit = |index, sample: Option<S>| samples.push(sample.ok_or(index));
                let end_index = visit_page(connection, set.key, start_index, only_failed, visit)?;
                let build_error = |subject| RawStoreError::CorruptResult(format!("{subject} of `{}`", set.name));
                if end_index.is_none() && remaining_row_count > 0 {
                    return Err(build_error("the list of samples".into()));
                }
                let samples: Result<Vec<_>, _> = samples.into_iter().collect();
                Ok((samples.map_err(|index| build_error(format!("sample {index}")))?, end_index))
            });
            if let Ok((samples, end_index)) = &page {
                next_index = Some((*end_index)?);
                remaining_row_count = remaining_row_count.saturating_sub(samples.len());
            }
            Some(page.map(|(samples, _)| samples))
        })
    }
}

/// Deletes the samples at `corrupt_indices`, and counts the others again. Returns the indices of the missing samples.
fn repair_set(
    transaction: &Transaction,
    set_key: i64,
    size: u32,
    corrupt_indices: &[u32],
) -> Result<Vec<u32>, RawStoreError> {
    for index in corrupt_indices {
        transaction.execute("DELETE FROM samples WHERE set_key = ? AND position = ?", params![set_key, index])?;
    }
    let mut select =
        transaction.prepare("SELECT position FROM samples WHERE set_key = ? AND position < ? ORDER BY position")?;
    let (mut missing_indices, mut next_index) = (Vec::new(), 0);
    for position in select.query_map(params![set_key, size], |row| row.get::<_, u32>(0))? {
        let position = position?;
        missing_indices.extend(next_index..position);
        next_index = position + 1;
    }
    missing_indices.extend(next_index..size);
    let select = "SELECT count(*) FROM samples WHERE set_key = ? AND failed";
    let failed_count: u32 = transaction.query_one(select, [set_key], |row| row.get(0))?;
    let solved_count = size.saturating_sub(missing_indices.len() as u32 + failed_count);
    let update = "UPDATE sets SET size = ?, solved = ?, failed = ? WHERE key = ?";
    transaction.execute(update, params![size, solved_count, failed_count, set_key])?;
    Ok(missing_indices)
}

/// Calls `visit` with the index of each sample in one page, and with the sample unless it is corrupt. Returns the index
/// after the last, or `None` if the page is empty.
fn visit_page<S: SampleForm>(
    connection: &Connection,
    set_key: i64,
    start_index: u32,
    only_failed: bool,
    mut visit: impl FnMut(u32, Option<S>),
) -> Result<Option<u32>, RawStoreError> {
    let filter = if only_failed { "AND failed" } else { "" };
    let mut select = connection.prepare_cached(&format!(
        "SELECT checksum, sample, position FROM samples WHERE set_key = ? AND position >= ? {filter} ORDER BY position"
    ))?;
    let mut rows = select.query(params![set_key, start_index])?;
    let (mut end_index, mut byte_count) = (None, 0);
    while byte_count < PAGE_BYTES
        && let Some(row) = rows.next()?
    {
        let (index, encoded): (u32, _) = (row.get(2)?, codec::read_verified_blob(row));
        let decoded = encoded.and_then(|encoded| S::decode_sample(encoded).ok());
        visit(index, decoded.filter(|&(sample_index, _)| sample_index == index).map(|(_, sample)| sample));
        // A corrupt index may be out of order, and must not restart the iteration.
        end_index = end_index.max(Some(index.max(start_index).saturating_add(1)));
        byte_count += encoded.map_or(0, <[u8]>::len);
    }
    Ok(end_index)
}

/// Inserts `rows` and updates the set's counts. Ignores rows whose index is already stored, or whose set was deleted.
fn insert_rows(transaction: &Transaction, set_key: i64, rows: &[SampleRow]) -> Result<(), RawStoreError> {
    if !transaction.prepare_cached("SELECT 1 FROM sets WHERE key = ?")?.exists([set_key])? {
        return Ok(());
    }
    let mut statement = transaction.prepare_cached(
        "INSERT INTO samples (set_key, position, failed, checksum, sample) VALUES (?, ?, ?, ?, ?)
        ON CONFLICT DO NOTHING",
    )?;
    let (mut solved_count, mut failed_count) = (0, 0);
    for row in rows {
        let inserted_count =
            statement.execute(params![set_key, row.index, row.is_failed, row.checksum, row.encoded])?;
        *if row.is_failed { &mut failed_count } else { &mut solved_count } += inserted_count as u32;
    }
    let update_sql = "UPDATE sets SET solved = solved + ?, failed = failed + ? WHERE key = ?";
    transaction.prepare_cached(update_sql)?.execute(params![solved_count, failed_count, set_key])?;
    Ok(())
}
