//! Deletes a campaign and shrinks the file, in transactions that are small enough for a full disk.

use rusqlite::{Connection, params};
use tracing::warn;

use super::connections::run_transaction;
use super::database::{PendingWrite, Store};
use super::error::{RawStoreError, Result};

/// Precedes the key in the id of a campaign whose deletion has begun.
pub const DELETED_ID_PREFIX: &str = "deleted-";

/// A batch has this many rows and pages at most, so that other campaigns' writes wait only briefly.
const MAX_BATCH_SIZE: u32 = 2048;

/// Each deletes at most ?2 rows of campaign ?1. The last rows go first, since their pages end the file.
const DELETIONS: [&str; 5] = [
    "DELETE FROM artifacts WHERE rowid IN
        (SELECT rowid FROM artifacts WHERE campaign = ?1 ORDER BY rowid DESC LIMIT min(?2, 1))",
    "DELETE FROM cached_solutions WHERE campaign = ?1 AND key IN
        (SELECT key FROM cached_solutions WHERE campaign = ?1 LIMIT ?2)",
    "DELETE FROM samples WHERE rowid IN (
        SELECT rowid FROM samples WHERE set_key = (
            SELECT max(key) FROM sets WHERE campaign = ?1 AND EXISTS (SELECT 1 FROM samples WHERE set_key = key)
        ) ORDER BY position DESC LIMIT ?2
    )",
    "DELETE FROM sets WHERE key IN (SELECT key FROM sets WHERE campaign = ?1 LIMIT ?2)",
    "DELETE FROM campaigns WHERE key = ?1 AND ?2",
];

impl Store {
    /// Gives the campaign another id, and returns it. Its own id is then free for a new submission.
    pub fn begin_deletion(&self, campaign_key: i64) -> PendingWrite<String> {
        let id = format!("{DELETED_ID_PREFIX}{campaign_key:04}");
        self.write(move |transaction| {
            transaction.execute("UPDATE campaigns SET id = ? WHERE key = ?", params![id, campaign_key])?;
            Ok(id)
        })
    }

    /// Deletes all that the campaign has stored. Blocking.
    pub fn complete_deletion(&self, campaign_key: i64) -> Result<()> {
        let mut batch_size = 16;
        loop {
            match self
                .queue_operation(move |connection| delete_batch(connection, campaign_key, batch_size))
                .wait_blocking()
            {
                Ok(true) => batch_size = MAX_BATCH_SIZE.min(2 * batch_size),
                Ok(false) => break,
                Err(error) if error.is_disk_fault() && batch_size > 1 => batch_size = batch_size.div_ceil(4),
                Err(error) => return Err(error),
            }
        }
        if let Err(error) = self.queue_operation(shrink_files).wait_blocking() {
            warn!(%error, "the store could not be shrunk; later campaigns reuse the deleted one's space");
        }
        Ok(())
    }

    /// Returns the size of the store's files.
    pub fn measure_bytes(&self) -> u64 {
        let paths = [self.file.path.clone(), self.file.log_path()];
        paths.iter().filter_map(|path| path.metadata().ok()).map(|metadata| metadata.len()).sum()
    }
}

/// Returns whether it has deleted or released anything.
fn delete_batch(connection: &mut Connection, campaign_key: i64, batch_size: u32) -> Result<bool, RawStoreError> {
    let has_changed = run_transaction(connection, |transaction| {
        let mut has_changed = false;
        for deletion in DELETIONS {
            has_changed = has_changed || transaction.execute(deletion, params![campaign_key, batch_size])? > 0;
        }
        // It yields a row for each page. In the same transaction, the pages that it releases are never logged.
        transaction.pragma(None, "incremental_vacuum", batch_size, |_| {
            has_changed = true;
            Ok(())
        })?;
        Ok(has_changed)
    });
    // On a full disk this fails until enough is deleted.
    let _ = connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
    has_changed
}

fn shrink_files(connection: &mut Connection) -> Result<(), RawStoreError> {
    // A store that release 0.1.0 created must be rewritten once before it can release pages.
    if connection.pragma_query_value(None, "auto_vacuum", |row| row.get::<_, u8>(0))? == 0 {
        let result = connection.execute_batch("PRAGMA temp_store = FILE; PRAGMA auto_vacuum = INCREMENTAL; VACUUM");
        connection.execute_batch("PRAGMA temp_store = MEMORY").and(result)?;
    }
    Ok(connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
}
