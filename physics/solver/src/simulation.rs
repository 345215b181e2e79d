//! The public interface: a meshed device that can be solved repeatedly.

use std::mem::discriminant;

use inducta_common::cancellation::Cancellation;
use inducta_common::device::Device;
use inducta_common::fields::Fields;
use inducta_common::solution::{Accuracy, Solution};

use crate::adaptivity::{OperatorCache, solve_adaptively};
use crate::error::SolveError;
use crate::model::Model;
use crate::resolution::Resolution;
use crate::sampling::sample_fields;

/// A device with its initial mesh, and the operators on that mesh that do not depend on the drives.
///
/// A solution has the same bits as that of a new simulation, whatever was solved, failed or was cancelled before.
pub struct Simulation {
    accuracy: Accuracy,
    model: Model,
    operators: OperatorCache,
}

impl Simulation {
    /// Generates the initial mesh.
    pub fn new(device: Device, accuracy: Accuracy, cancellation: &Cancellation) -> Result<Self, SolveError> {
        let model = Model::new(device, Resolution::from_accuracy(accuracy), cancellation)?;
        Ok(Self { accuracy, model, operators: OperatorCache::default() })
    }

    /// If `device` and `accuracy` differ from the simulation's own only in the coils' drive values and phases, adopts
    /// them and returns true. Otherwise changes nothing.
    pub fn try_update_drives(&mut self, device: &Device, accuracy: Accuracy) -> bool {
        let mut updated_device = self.model.device.clone();
        for (updated_coil, coil) in updated_device.coils.iter_mut().zip(&device.coils) {
            // The mesh depends on the drive's variant, but not on its value.
            if discriminant(&updated_coil.drive) == discriminant(&coil.drive) {
                (updated_coil.drive, updated_coil.phase) = (coil.drive, coil.phase);
            }
        }
        let is_match = accuracy == self.accuracy && updated_device == *device;
        if is_match {
            self.model.device = updated_device;
        }
        is_match
    }

    /// Computes the steady state, and refines until its estimated error is within the accuracy. The solution's
    /// `variables` is left empty, since a device has none.
    pub fn solve_steady_state(&mut self, cancellation: &Cancellation) -> Result<Solution, SolveError> {
        let (solution, solved) = solve_adaptively(&self.model, &mut self.operators, cancellation)?;
        self.operators.store_operators(solved);
        Ok(solution)
    }

    /// Returns the same solution as [`Self::solve_steady_state`], and the sampled fields.
    pub fn solve_with_fields(&mut self, cancellation: &Cancellation) -> Result<(Solution, Fields), SolveError> {
        let (solution, mut solved) = solve_adaptively(&self.model, &mut self.operators, cancellation)?;
        let fields = sample_fields(&mut solved, cancellation)?;
        self.operators.store_operators(solved);
        Ok((solution, fields))
    }

    /// Whether it is small enough to keep its operators for another solve.
    pub fn is_reusable(&self) -> bool {
        self.model.is_cacheable
    }

    /// The number of elements of the initial mesh.
    pub fn element_count(&self) -> usize {
        self.model.mesh.elements.len()
    }
}
