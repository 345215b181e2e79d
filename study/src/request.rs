//! The request for one solve. The engine, workers and campaigns all take this type.

use std::sync::Arc;

use inducta_common::device::Device;
use inducta_common::failure::SolveFailure;
use inducta_common::fields::Fields;
use inducta_common::solution::{Accuracy, CoilResult, Solution};

use crate::error::DeviceError;
use crate::study::Study;

#[derive(Clone, Debug)]
pub struct SolveRequest {
    pub study: Arc<Study>,
    /// Values that replace those of the study's parameters, by name. They change the device only: constraints and
    /// the target that use them are those of [`Study::with_parameters`].
    pub parameters: Vec<(String, f64)>,
    /// The value of each variable, in the study's order and units.
    pub variables: Vec<f64>,
    pub accuracy: Accuracy,
    pub with_fields: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SolveOutput {
    pub solution: Solution,
    /// Present if the request has `with_fields`.
    pub fields: Option<Fields>,
}

pub type SolveResult = Result<SolveOutput, SolveFailure>;

impl Study {
    /// Returns the approximate size of one solution, in memory or encoded.
    pub fn estimate_solution_bytes(&self) -> usize {
        let Device { bodies, coils, probes, .. } = self.initial_device();
        let names = self.variables.iter().map(|variable| &variable.name).chain(probes.iter().map(|probe| &probe.name));
        let part_names = bodies.iter().map(|body| &body.name).chain(coils.iter().map(|coil| &coil.name));
        let value_bytes: usize = names.map(|name| name.len() + size_of::<(String, f64)>()).sum();
        let part_bytes: usize = part_names.map(|name| name.len() + size_of::<(String, CoilResult)>()).sum();
        size_of::<Solution>() + size_of_val(&self.profile_positions()[..]) + value_bytes + part_bytes
    }
}

impl SolveRequest {
    /// A request with the study's own parameters and accuracy, and without fields.
    pub fn new(study: Arc<Study>, variables: Vec<f64>) -> Self {
        Self { accuracy: study.accuracy, study, parameters: Vec::new(), variables, with_fields: false }
    }

    pub fn build_device(&self) -> Result<Device, DeviceError> {
        self.study.build_device_with_parameters(&self.parameters, &self.variables)
    }
}

impl From<Solution> for SolveOutput {
    fn from(solution: Solution) -> Self {
        Self { solution, fields: None }
    }
}
