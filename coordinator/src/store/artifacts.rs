//! A campaign's artifacts in the store, and the archiving of its results.

use inducta_campaign::ArchiveScope;
use rusqlite::{OptionalExtension, params};

use super::codec::read_verified_blob;
use super::database::{PendingWrite, Store};
use super::error::{RawStoreError, Result};

const IS_CURRENT: &str = "name NOT LIKE 'archive %'";

impl Store {
    /// Blocking.
    pub fn read_artifact(&self, campaign_key: i64, name: &str) -> Result<Option<Vec<u8>>> {
        self.read(|connection| {
            let mut select =
                connection.prepare_cached("SELECT checksum, content FROM artifacts WHERE campaign = ? AND name = ?")?;
            let content =
                select.query_one(params![campaign_key, name], |row| Ok(read_verified_blob(row).map(Vec::from)));
            let build_error = || RawStoreError::CorruptResult(format!("the campaign's `{name}`"));
            content.optional()?.map(|content| content.ok_or_else(build_error)).transpose()
        })
    }

    /// Returns the name of an artifact that is corrupt and not archived. Blocking.
    pub fn find_corrupt_artifact(&self, campaign_key: i64) -> Result<Option<String>> {
        self.read(|connection| {
            let select_sql =
                format!("SELECT checksum, content, name FROM artifacts WHERE campaign = ? AND {IS_CURRENT}");
            let mut select = connection.prepare(&select_sql)?;
            let mut rows = select.query([campaign_key])?;
            while let Some(row) = rows.next()? {
                if read_verified_blob(row).is_none() {
                    return Ok(Some(row.get(2)?));
                }
            }
            Ok(None)
        })
    }

    pub fn write_artifact(&self, campaign_key: i64, name: String, content: Vec<u8>) -> PendingWrite<()> {
        let checksum = crc32fast::hash(&content);
        self.write(move |transaction| {
            let replace = "REPLACE INTO artifacts (campaign, name, checksum, content) VALUES (?, ?, ?, ?)";
            transaction.execute(replace, params![campaign_key, name, checksum, content])?;
            Ok(())
        })
    }

    /// Puts a new prefix `archive N/` before the names in `scope` that have none, and returns it.
    pub fn archive_results(&self, campaign_key: i64, scope: ArchiveScope) -> PendingWrite<String> {
        self.write(move |transaction| {
            // A cast reads the digits at the start of a text.
            let select = format!(
                "SELECT ifnull(max(CAST(substr(name, 9) AS INTEGER)), 0) + 1 FROM (
                    SELECT name FROM sets WHERE campaign = ?1 UNION ALL SELECT name FROM artifacts WHERE campaign = ?1
                ) WHERE NOT {IS_CURRENT}"
            );
            let archive_number: i64 = transaction.query_one(&select, [campaign_key], |row| row.get(0))?;
            let prefix = format!("archive {archive_number}/");
            let format_update =
                |table| format!("UPDATE {table} SET name = ? || name WHERE campaign = ? AND {IS_CURRENT}");
            match scope {
                ArchiveScope::Artifacts(names) => {
                    let mut update = transaction.prepare(&(format_update("artifacts") + " AND name = ?"))?;
                    names.iter().try_for_each(|name| update.execute(params![prefix, campaign_key, name]).map(drop))?;
                }
                ArchiveScope::SetsAndArtifacts => {
                    for table in ["sets", "artifacts"] {
                        transaction.execute(&format_update(table), params![prefix, campaign_key])?;
                    }
                }
            }
            Ok(prefix)
        })
    }
}
