//! What a campaign needs from its host.

use std::sync::Arc;

use inducta_cascade::LatinHypercube;
use inducta_common::failure::SolveFailure;
use inducta_common::fields::Fields;
use inducta_common::outcome::SampleCounts;
use inducta_common::solution::Solution;
use inducta_study::{SolveRequest, SolveResult};

use crate::campaign::Campaign;
use crate::error::Result;

/// Solves for one campaign, stores its data and shows its progress. Every method may block.
pub trait Backend: Sync {
    /// Changes whenever the numbers of a solution may change.
    fn solver_version(&self) -> &str;

    /// Solves `requests` concurrently. Returns their results in order, and stores nothing.
    fn solve_requests(&self, requests: &[SolveRequest]) -> Result<Vec<SolveResult>>;

    /// Solves `template` with each of `points` as its variables, and stores the results as the set `name`. Intact
    /// samples that the set already has are skipped, and so are those in `solved`, which are stored as they are. Each
    /// sample is one step of the current stage.
    fn fill_set(
        &self,
        name: &str,
        template: &SolveRequest,
        points: Arc<LatinHypercube>,
        solved: SampleIterator,
    ) -> Result<()>;
    /// Reads the whole set. Returns whether it has every sample, and none is corrupt.
    fn is_set_intact(&self, name: &str) -> Result<bool>;
    fn find_set(&self, name: &str) -> Result<Option<SetInfo>>;
    /// Iterates over the stored samples in index order.
    fn read_samples(&self, set_name: &str) -> Result<SampleIterator<'_>>;

    fn read_artifact(&self, name: &str) -> Result<Option<Vec<u8>>>;
    /// Creates or replaces the artifact, and returns once it is durable.
    fn write_artifact(&self, name: &str, content: Vec<u8>) -> Result<()>;
    /// Encodes the artifact `fields`, whose format is the backend's.
    fn encode_fields(&self, fields: Fields) -> Vec<u8>;
    fn decode_fields(&self, content: &[u8]) -> Result<Fields, Box<dyn std::error::Error>>;

    /// Reads all artifacts, and returns the name of one that is corrupt.
    fn find_corrupt_artifact(&self) -> Result<Option<String>>;
    /// Renames the results in `scope` in one transaction, so that they are kept but no longer found. Logs `reason`.
    fn archive_results(&self, scope: ArchiveScope, reason: &str) -> Result<()>;

    /// Returns the other readable campaigns that have this one's seed, each with a backend to read it through.
    fn open_related_campaigns(&self) -> Vec<(Arc<Campaign>, Box<dyn Backend + '_>)>;

    /// An entry that cannot be read is a miss.
    fn read_cached_solution(&self, key: &CacheKey) -> Result<Option<Solution>>;
    /// Need not be durable or succeed: a lost entry only costs a solve.
    fn write_cached_solutions(&self, entries: Vec<(CacheKey, Solution)>);

    /// Ends the current stage and begins one of at most `total_steps` steps.
    fn begin_stage(&self, name: &str, total_steps: u64);
    fn set_progress(&self, completed_steps: u64);
    /// Returns an error once the run or query is cancelled.
    fn check_cancelled(&self) -> Result<()>;

    /// Waits for `resource`. The default suits a host that runs one task at a time.
    fn acquire_resource(&self, _resource: Resource) -> Result<Guard<'_>> {
        Ok(Box::new(()))
    }
}

/// What concurrent runs and queries compete for.
#[derive(Clone, Copy, Debug)]
pub enum Resource<'a> {
    /// The exclusive right to compute the artifact of this name.
    Artifact(&'a str),
    /// The memory for a [`LatinHypercube`]. It is acquired before that for training.
    Sampling { byte_count: usize },
    /// The memory to load a database and train on it.
    Training { byte_count: usize },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ArchiveScope {
    /// Those of these names that exist.
    Artifacts(Vec<String>),
    SetsAndArtifacts,
}

/// Releases a [`Resource`] when dropped.
pub type Guard<'a> = Box<dyn Send + 'a>;

/// The SHA-256 digest of everything that determines a solution.
pub type CacheKey = [u8; 32];

pub type SampleIterator<'a> = Box<dyn Iterator<Item = Result<Sample>> + 'a>;

#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    pub index: u32,
    pub point: Vec<f64>,
    pub result: Result<Solution, SolveFailure>,
}

#[derive(Clone, Debug)]
pub struct SetInfo {
    pub counts: SetCounts,
    /// The version that solved its samples.
    pub solver_version: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SetCounts {
    pub size: u32,
    pub solved: u32,
    pub failed: u32,
}

impl SetCounts {
    pub fn stored_count(&self) -> u32 {
        self.solved + self.failed
    }

    pub fn is_complete(&self) -> bool {
        self.stored_count() >= self.size
    }
}

impl From<SetCounts> for SampleCounts {
    fn from(counts: SetCounts) -> Self {
        Self { solved: counts.solved as usize, failed: counts.failed as usize, kept: None }
    }
}
