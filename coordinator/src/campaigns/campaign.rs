//! A campaign as the coordinator holds it in memory.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use inducta_study::{Study, StudyError};
use tokio::sync::watch;

use super::id::compute_campaign_id;
use crate::error::{Error, Result};
use crate::stages::StageTracker;
use crate::status::{CampaignState, CampaignStatus};
use crate::store::{CampaignRecord, DELETED_ID_PREFIX, StudySource};
use crate::sync::lock_mutex;

/// One run of a study.
pub struct Campaign {
    pub id: String,
    /// The study's name.
    pub name: String,
    pub seed: u64,
    /// The size of DB1.
    pub sample_count: usize,
    pub(crate) key: i64,
    study_source: StudySource,
    /// Why the stored definition cannot be used.
    pub(crate) unusable_cause: Option<&'static str>,
    /// Parsed lazily, so that a store with many campaigns opens quickly.
    definition: OnceLock<Result<Arc<inducta_campaign::Campaign>, StudyError>>,
    /// Written only by the lifecycle actor.
    pub(crate) status: watch::Sender<CampaignStatus>,
    /// The stages of the latest run.
    pub(crate) stages: Mutex<Arc<StageTracker>>,
    named_locks: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
}

impl Campaign {
    /// A campaign whose `record` does not match its id is `Failed`, whatever `status` says.
    pub(crate) fn new(key: i64, record: CampaignRecord, mut status: CampaignStatus) -> Self {
        let unusable_cause = match compute_campaign_id(&record.study.text, record.seed, record.sample_count) {
            Ok(id) if id == record.id => None,
            _ if record.id.starts_with(DELETED_ID_PREFIX) => {
                Some("it is partly deleted; `inducta delete` removes the rest")
            }
            _ => Some(
                "its stored study is corrupt; `inducta run` with the same study, seed and sample count restores it",
            ),
        };
        if let Some(unusable_cause) = unusable_cause {
            (status.state, status.error) = (CampaignState::Failed, Some(unusable_cause.into()));
        }
        Self {
            id: record.id,
            name: record.name,
            seed: record.seed,
            sample_count: record.sample_count as usize,
            key,
            study_source: record.study,
            unusable_cause,
            definition: OnceLock::new(),
            status: watch::Sender::new(status),
            stages: Mutex::default(),
            named_locks: Mutex::default(),
        }
    }

    pub(crate) fn to_record(&self) -> CampaignRecord {
        let (id, name, study) = (self.id.clone(), self.name.clone(), self.study_source.clone());
        CampaignRecord { id, name, study, seed: self.seed, sample_count: self.sample_count as u32 }
    }

    pub fn state(&self) -> CampaignState {
        self.status.borrow().state
    }

    /// Returns the campaign as its steps and queries take it. The first call parses the study.
    pub(crate) fn load_definition(&self) -> Result<&Arc<inducta_campaign::Campaign>> {
        if let Some(cause) = self.unusable_cause {
            return Err(Error::Unusable { id: self.id.clone(), cause });
        }
        let parse = || {
            let study = Study::parse(&self.study_source.file_name, &self.study_source.text)?;
            Ok(inducta_campaign::Campaign::new(Arc::new(study), self.seed, self.sample_count).into())
        };
        self.definition.get_or_init(parse).as_ref().map_err(|error| error.clone().into())
    }

    /// Returns the result of [`load_definition`](Self::load_definition) if it needs no parsing.
    pub(crate) fn loaded_definition(&self) -> Option<&inducta_campaign::Campaign> {
        self.definition.get()?.as_deref().ok()
    }

    pub(crate) fn build_missing_data_error(&self, name: &str) -> Error {
        Error::MissingData { id: self.id.clone(), state: self.state(), name: name.to_owned() }
    }

    /// Returns the mutex for `name`, which prevents concurrent computation of the same set or artifact.
    pub(crate) fn get_named_lock(&self, name: String) -> Arc<tokio::sync::Mutex<()>> {
        let mut named_locks = lock_mutex(&self.named_locks);
        named_locks.retain(|_, mutex| mutex.strong_count() > 0);
        let mutex = named_locks.get(&name).and_then(Weak::upgrade).unwrap_or_default();
        named_locks.insert(name, Arc::downgrade(&mutex));
        mutex
    }
}
