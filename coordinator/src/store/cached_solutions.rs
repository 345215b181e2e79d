//! The result cache in the store.

use inducta_campaign::CacheKey;
use inducta_common::solution::Solution;
use rusqlite::{OptionalExtension, Row, Transaction, params};
use tracing::warn;

use super::codec;
use super::connections::read_schema_version;
use super::database::Store;
use super::error::Result;

impl Store {
    /// Blocking.
    pub fn read_cached_solution(&self, campaign_key: i64, key: &CacheKey) -> Result<Option<Solution>> {
        self.read(|connection| {
            // A store of schema 1 cannot be migrated on a read-only disk.
            let select_sql = "SELECT checksum, solution FROM cached_solutions WHERE campaign = ? AND key = ?";
            let mut select = match connection.prepare_cached(select_sql) {
                Err(_) if read_schema_version(connection)? < 2 => return Ok(None),
                select => select?,
            };
            let decode_row = |row: &Row| codec::decode_solution(codec::read_verified_blob(row)?).ok();
            let solution = select.query_one(params![campaign_key, key], |row| Ok(decode_row(row))).optional()?;
            if matches!(solution, Some(None)) {
                warn!("a cached solution is corrupt, and is solved again");
            }
            Ok(solution.flatten())
        })
    }

    /// Returns without waiting for the commit, so that a refinement does not wait for the disk after each batch.
    pub fn queue_cached_solutions(&self, campaign_key: i64, entries: Vec<(CacheKey, Solution)>) {
        if entries.is_empty() {
            return;
        }
        let rows: Vec<_> = entries.into_iter().map(|(key, solution)| (key, codec::encode_solution(solution))).collect();
        let row_count = rows.len();
        let insert = move |transaction: &Transaction| {
            let mut statement = transaction.prepare_cached(
                // The campaign may have been deleted, and an error would fail the other appends in this commit.
                "REPLACE INTO cached_solutions (campaign, key, checksum, solution)
                SELECT key, ?2, ?3, ?4 FROM campaigns WHERE key = ?1",
            )?;
            for (key, encoded) in &rows {
                statement.execute(params![campaign_key, key, crc32fast::hash(encoded), encoded])?;
            }
            Ok(())
        };
        self.queue_append(row_count, insert, |result| {
            if let Err(error) = result {
                warn!(%error, "solutions could not be cached");
            }
        });
    }
}
