//! A request to solve a set: one `SolveRequest` at many points.

use std::sync::Arc;

use inducta_cascade::LatinHypercube;
use inducta_study::SolveRequest;

use crate::error::{Error, Result};
use crate::scheduler::SetOptions;
use crate::stages::StageTracker;

pub struct SetRequest {
    pub work: Arc<SetWork>,
    /// Indices of the points that have no result yet.
    pub pending_indices: Vec<u32>,
    pub options: SetOptions,
    pub destination: Destination,
}

/// Sample `index` is `template` with `points.get_point(index)` as its variables.
pub struct SetWork {
    pub template: SolveRequest,
    pub points: Points,
}

pub enum Destination {
    /// Append to the stored set `key`. Each committed row advances the current stage by one step.
    Store {
        key: i64,
        stages: Arc<StageTracker>,
    },
    Caller,
}

pub enum Points {
    Listed(Vec<Vec<f64>>),
    Sampled(Arc<LatinHypercube>),
}

impl Points {
    /// Fails unless each point has `dimension` finite values.
    pub fn from_list(dimension: usize, points: Vec<Vec<f64>>) -> Result<Self> {
        let is_invalid = |point: &&Vec<f64>| point.len() != dimension || !point.iter().all(|value| value.is_finite());
        match points.iter().find(is_invalid) {
            Some(point) => Err(Error::InvalidPoint { dimension, point: point.clone() }),
            None => Ok(Self::Listed(points)),
        }
    }

    pub fn point_count(&self) -> u32 {
        match self {
            Self::Listed(points) => points.len() as u32,
            Self::Sampled(hypercube) => hypercube.sample_count() as u32,
        }
    }

    /// `index` must be less than `point_count`.
    pub fn get_point(&self, index: u32) -> Vec<f64> {
        match self {
            Self::Listed(points) => points[index as usize].clone(),
            Self::Sampled(hypercube) => hypercube.compute_point(index as usize),
        }
    }
}
