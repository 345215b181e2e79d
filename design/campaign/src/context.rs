//! A campaign with its backend, for one run or one query.

use std::sync::Arc;

use inducta_cascade::{HypercubePlan, LatinHypercube, TrainingMemory};
use inducta_common::solution::Accuracy;
use inducta_study::{SolveRequest, Study};

use crate::backend::{Backend, Guard, Resource, SampleIterator, SetCounts};
use crate::campaign::Campaign;
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Run,
    /// Reads the result cache but does not write to it, so that a control loop cannot fill the disk.
    Query,
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub campaign: &'a Campaign,
    pub backend: &'a dyn Backend,
    pub role: Role,
}

impl<'a> Context<'a> {
    pub fn study(&self) -> &'a Arc<Study> {
        &self.campaign.study
    }

    pub(crate) fn build_request(&self, point: &[f64], accuracy: Accuracy) -> SolveRequest {
        SolveRequest { accuracy, ..SolveRequest::new(self.study().clone(), point.to_vec()) }
    }

    /// Waits for the memory that the points of `plan` take, and draws them.
    pub(crate) fn draw_points(&self, plan: &HypercubePlan) -> Result<(Arc<LatinHypercube>, Guard<'a>)> {
        let guard = self.backend.acquire_resource(Resource::Sampling { byte_count: plan.estimate_memory()? })?;
        Ok((Arc::new(LatinHypercube::new(plan)), guard))
    }

    /// Waits for the memory to train on a database of `sample_count` samples.
    pub(crate) fn acquire_training_memory(&self, sample_count: usize) -> Result<Guard<'a>> {
        let byte_count = TrainingMemory::from_study(self.study()).estimate_bytes(sample_count);
        self.backend.acquire_resource(Resource::Training { byte_count })
    }

    /// Calls [`Backend::fill_set`] at the study's accuracy.
    pub(crate) fn fill_set(&self, name: &str, points: Arc<LatinHypercube>, solved: SampleIterator) -> Result<()> {
        self.backend.fill_set(name, &self.build_request(&[], self.study().accuracy), points, solved)
    }

    pub(crate) fn read_set_counts(&self, name: &str) -> Result<Option<SetCounts>> {
        Ok(self.backend.find_set(name)?.map(|set| set.counts))
    }
}
