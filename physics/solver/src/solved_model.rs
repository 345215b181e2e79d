//! One solve on one discretisation: builds the operators, and computes the steady state.

use inducta_common::cancellation::Cancellation;

use crate::error::{SolveError, check_cancellation};
use crate::heat::interpolation::ElementPoint;
use crate::heat::{HeatProblem, create_temperature_evaluator};
use crate::magnetics::{Domain, MagneticProblem, circuit};
use crate::mesh::Parent;
use crate::model::Model;
use crate::steady_state::{SolverState, SteadyResidual};

/// The parts of an earlier solve of the same model that depend on neither the drives nor the temperature.
#[derive(Default)]
pub struct Operators {
    /// The unit fields of the coils, if no magnetic property depends on the temperature.
    magnetics: Option<MagneticProblem>,
    /// The heat problem with its view factors.
    heat: Option<HeatProblem>,
}

/// The state from which Newton's method starts.
#[derive(Clone, Copy)]
pub enum InitialGuess<'a> {
    /// The surroundings' temperature.
    Ambient,
    /// The solution on the same mesh at a lower level.
    LowerLevel(&'a SolvedModel),
    /// The solution on the mesh of the elements' parents.
    CoarserMesh(&'a SolvedModel, &'a [Parent]),
}

/// The steady-state magnetic and temperature fields. A device may omit either.
pub struct SolvedModel {
    pub model: Model,
    pub magnetics: Option<MagneticProblem>,
    pub heat: Option<HeatProblem>,
    pub state: SolverState,
}

impl SolvedModel {
    /// Builds the operators that `operators` lacks, and solves for the steady state.
    pub fn new(
        model: Model,
        operators: Operators,
        guess: InitialGuess,
        cancellation: &Cancellation,
    ) -> Result<Self, SolveError> {
        let (device, Operators { mut magnetics, mut heat }) = (&model.device, operators);
        let lower_level = if let InitialGuess::LowerLevel(solved) = guess { Some(solved) } else { None };
        check_cancellation(cancellation)?;
        if heat.is_none()
            && let Some(surroundings) = device.surroundings
        {
            heat = Some(HeatProblem::new(
                &model,
                surroundings,
                lower_level.and_then(|solved| solved.heat.as_ref()),
                cancellation,
            )?);
        }
        let (temperature_k, previous) = match &heat {
            Some(heat) => guess.transfer_temperature(heat)?,
            None => (Vec::new(), None),
        };

        check_cancellation(cancellation)?;
        if magnetics.is_none() && !device.coils.is_empty() {
            let evaluate_temperatures = create_temperature_evaluator(heat.as_ref(), &temperature_k);
            let domain = Domain::Conductors { lower_level: lower_level.and_then(|solved| solved.magnetics.as_ref()) };
            magnetics = Some(MagneticProblem::new(&model, &evaluate_temperatures, domain, cancellation)?);
        }

        let state = match (&mut heat, &mut magnetics) {
            (Some(heat), magnetics) => {
                let residual = SteadyResidual::new(&model, heat, magnetics.as_mut(), None, cancellation)?;
                match previous {
                    Some(previous) => residual.solve_from_guess(temperature_k, previous)?,
                    None => residual.solve_steady_state(temperature_k)?,
                }
            }
            (None, Some(magnetics)) => {
                SolverState { currents: circuit::compute_currents(device, magnetics, &[])?, ..SolverState::default() }
            }
            (None, None) => SolverState::default(),
        };
        Ok(Self { model, magnetics, heat, state })
    }

    /// Returns the locations of the probes, followed by those of the profile's points.
    pub fn locate_sample_points(&self) -> Result<Vec<ElementPoint>, SolveError> {
        let device = &self.model.device;
        let probe_points = device.probes.iter().map(|probe| probe.position);
        let points = probe_points.chain(device.profile.iter().flat_map(|line| line.positions()));
        self.heat.as_ref().map_or(Ok(Vec::new()), |heat| heat.locate_points(&self.model, points))
    }

    pub fn into_reusable_operators(self) -> Operators {
        Operators { magnetics: self.magnetics.filter(|magnetics| !magnetics.is_coupled()), heat: self.heat }
    }
}

impl<'a> InitialGuess<'a> {
    /// Returns the guess in the basis of `heat`, and the state that it comes from.
    fn transfer_temperature(self, heat: &HeatProblem) -> Result<(Vec<f64>, Option<&'a SolverState>), SolveError> {
        Ok(match self {
            Self::LowerLevel(SolvedModel { heat: Some(source), state, .. }) => {
                (heat.prolong_field(source, &state.temperature_k), Some(state))
            }
            Self::CoarserMesh(SolvedModel { heat: Some(source), state, .. }, parents) => {
                (heat.project_field(source, &state.temperature_k, parents)?, Some(state))
            }
            _ => (heat.create_uniform_field(heat.surroundings.temperature_k), None),
        })
    }
}
