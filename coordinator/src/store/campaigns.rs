//! Campaigns in the store.

use rusqlite::params;

use super::codec;
use super::database::{PendingWrite, Store};
use super::error::Result;
use crate::status::{CampaignState, CampaignStatus};

/// The immutable definition of a campaign.
#[derive(Clone, Debug, PartialEq)]
pub struct CampaignRecord {
    pub id: String,
    pub name: String,
    pub study: StudySource,
    pub seed: u64,
    pub sample_count: u32,
}

/// The unparsed text of a study.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StudySource {
    /// For error messages only.
    pub file_name: String,
    pub text: String,
}

impl Store {
    /// Loads all campaigns with their keys, in submission order. A corrupt value does not fail this call: a record is
    /// verified against its id, and an unknown state becomes `Failed`. Blocking.
    pub fn load_campaigns(&self) -> Result<Vec<(i64, CampaignRecord, CampaignStatus)>> {
        self.read(|connection| {
            let mut select = connection.prepare("SELECT * FROM campaigns ORDER BY submitted")?;
            let campaigns = select.query_and_then([], |row| {
                let read_text = |column: &str| {
                    let bytes = row.get_ref(column).ok()?.as_bytes().ok()?;
                    Some(String::from_utf8_lossy(bytes).into_owned())
                };
                let [id, name, file_name, text, state] =
                    ["id", "name", "file_name", "study", "state"].map(|column| read_text(column).unwrap_or_default());
                let seed = row.get::<_, i64>("seed").unwrap_or_default().cast_unsigned();
                let (study, sample_count) = (StudySource { file_name, text }, row.get("samples").unwrap_or_default());
                let (state, error) = match codec::decode_state(&state) {
                    Some(state) => (state, read_text("error")),
                    None => {
                        (CampaignState::Failed, Some("its stored state is corrupt; `inducta run` resumes it".into()))
                    }
                };
                let status = CampaignStatus { state, error, until_db1: row.get("until_db1").unwrap_or_default() };
                Ok((row.get("key")?, CampaignRecord { id, name, study, seed, sample_count }, status))
            })?;
            campaigns.collect()
        })
    }

    /// Inserts the campaign, or replaces the record and the status of that with its id. Marks it as the latest, and
    /// returns its key.
    pub fn upsert_campaign(&self, record: CampaignRecord, status: CampaignStatus) -> PendingWrite<i64> {
        let new_key = self.allocate_key();
        self.write(move |transaction| {
            let CampaignRecord { id, name, study: StudySource { file_name, text }, seed, sample_count } = record;
            let CampaignStatus { state, error, until_db1 } = status;
            let upsert = "
                INSERT INTO campaigns
                    (key, id, name, file_name, study, seed, samples, until_db1, state, error, submitted)
                VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, (SELECT ifnull(max(submitted), 0) + 1 FROM campaigns))
                ON CONFLICT (id) DO UPDATE
                SET (name, file_name, study, seed, samples, until_db1, state, error, submitted) =
                    (?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, excluded.submitted)
                RETURNING key";
            let (seed, state) = (seed.cast_signed(), codec::encode_state(state));
            let values = params![new_key, id, name, file_name, text, seed, sample_count, until_db1, state, error];
            Ok(transaction.query_one(upsert, values, |row| row.get(0))?)
        })
    }

    /// Records that a starting coordinator resumes the campaign. Returns how many did so before, with no progress
    /// since.
    pub fn record_resumption(&self, campaign_key: i64) -> PendingWrite<u32> {
        self.write(move |transaction| {
            let select = "SELECT (SELECT ifnull(sum(solved + failed), 0) FROM sets WHERE campaign = ?1)
                + (SELECT count(*) FROM artifacts WHERE campaign = ?1)
                + (SELECT count(*) FROM cached_solutions WHERE campaign = ?1)";
            let progress: i64 = transaction.query_one(select, [campaign_key], |row| row.get(0))?;
            let update = "UPDATE campaigns SET resume_count = iif(resume_progress = ?2, resume_count + 1, 0),
                resume_progress = ?2 WHERE key = ?1 RETURNING resume_count";
            Ok(transaction.query_one(update, [campaign_key, progress], |row| row.get(0))?)
        })
    }

    pub fn update_status(
        &self,
        campaign_key: i64,
        CampaignStatus { state, error, until_db1 }: CampaignStatus,
    ) -> PendingWrite<()> {
        self.write(move |transaction| {
            let update = "UPDATE campaigns SET state = ?, error = ?, until_db1 = ? WHERE key = ?";
            transaction.execute(update, params![codec::encode_state(state), error, until_db1, campaign_key])?;
            Ok(())
        })
    }
}
