//! A campaign's definition, and the state that its runs and queries share in memory.

use std::sync::Arc;

use inducta_study::Study;

use crate::network_cache::NetworkCache;

pub struct Campaign {
    pub study: Arc<Study>,
    pub seed: u64,
    /// The size of DB1.
    pub sample_count: usize,
    pub(crate) network_cache: NetworkCache,
}

impl Campaign {
    pub fn new(study: Arc<Study>, seed: u64, sample_count: usize) -> Self {
        Self { study, seed, sample_count, network_cache: NetworkCache::default() }
    }
}
