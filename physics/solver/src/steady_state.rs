//! The residual of the coupled steady state. For the temperature T and the coil currents I,
//!
//! ```text
//! R(T) = load(T, I) − heat_flow(T) = 0
//! ```
//!
//! with both vectors from the weak form in [`crate::heat`]. The load is the heat sources plus the Joule heat of the
//! magnetic field, which is the driver's coupled field if it depends on T. The I² of each `hold` drive is a parameter.
//!
//! Jacobian-vector products are finite differences, so radiation exchange and dλ/dT need no matrix. At a Curie front
//! the driver changes to monolithic coupling, and each product also solves for the magnetic field.

use inducta_common::cancellation::Cancellation;
use inducta_sparse::gmres::add_scaled;
use inducta_sparse::numeric::NumericFactorisation;
use num_complex::Complex64;

use crate::error::SolveError;
use crate::heat::{HeatProblem, create_temperature_evaluator};
use crate::holds::{HoldConstraint, collect_holds, solve_bordered_system};
use crate::magnetics::{MagneticProblem, circuit};
use crate::model::Model;
use crate::nonlinear::{
    Convergence, CoupledFieldUpdate, Iterate, LinearSolver, Linearisation, NewtonSettings, Residual, Step, apply_step,
    run_newton_iteration,
};

/// Well above rounding error, and well below the scale on which the heat flow is nonlinear.
const FINITE_DIFFERENCE_STEP_K: f64 = 1e-2;
/// The fraction of the magnetic field's change that a monolithic Jacobian-vector product may omit.
const MAX_JACOBIAN_FIELD_LAG: f64 = 0.05;
/// The net residual at which the iteration may stop, relative to the heat flows, as a multiple of the tolerance in
/// temperature. It is a tenth of the accuracy in power.
const MAX_POWER_IMBALANCE: f64 = 25.0;
const RUNAWAY_TEMPERATURE_K: f64 = 1e6;

#[derive(Default)]
pub struct SolverState {
    pub currents: Vec<Complex64>,
    pub temperature_k: Vec<f64>,
    pub load: Vec<f64>,
    pub heat_flow: Vec<f64>,
    pub convergence: Option<Convergence<NumericFactorisation>>,
}

impl SolverState {
    /// Returns an error if this is only the last iterate of an iteration that reached its limit.
    pub fn check_convergence(&self) -> Result<(), SolveError> {
        self.convergence
            .as_ref()
            .and_then(|convergence| convergence.failure)
            .map_or(Ok(()), |failure| Err(failure.into()))
    }
}

/// A small change of the problem.
pub enum Perturbation {
    Load(Vec<f64>),
    /// For each probe, the change of the set point of a `hold` drive on it, K.
    SetPoints(Vec<f64>),
}

/// The change of the solution that a perturbation causes.
pub struct Response {
    pub temperature_k: Vec<f64>,
    /// The largest relative change in the I² of a `hold` drive.
    pub hold_power_change: f64,
}

pub struct SteadyResidual<'a> {
    model: &'a Model,
    heat: &'a mut HeatProblem,
    magnetics: Option<&'a mut MagneticProblem>,
    cancellation: &'a Cancellation,
    /// If set, these override the coils' drives.
    prescribed_currents: Option<Vec<Complex64>>,
    holds: Vec<HoldConstraint>,
    source_load: Vec<f64>,
    state: SolverState,
    /// An upper bound on the fraction of the last step that the magnetic field omits.
    field_lag: f64,
}

impl<'a> SteadyResidual<'a> {
    pub fn new(
        model: &'a Model,
        heat: &'a mut HeatProblem,
        magnetics: Option<&'a mut MagneticProblem>,
        prescribed_currents: Option<Vec<Complex64>>,
        cancellation: &'a Cancellation,
    ) -> Result<Self, SolveError> {
        Ok(Self {
            model,
            holds: if prescribed_currents.is_none() { collect_holds(model, heat)? } else { Vec::new() },
            source_load: heat.assemble_source_load(|body| model.device.bodies[body].heat_source_w),
            heat,
            magnetics,
            cancellation,
            prescribed_currents,
            state: SolverState::default(),
            field_lag: 0.0,
        })
    }

    /// Computes an initial guess and iterates from it. The magnetic field must have been solved at `temperature_k`.
    pub fn solve_steady_state(mut self, temperature_k: Vec<f64>) -> Result<SolverState, SolveError> {
        self.initialise_state(temperature_k)?;
        self.guess_temperature()?;
        self.guess_hold_currents()?;
        self.iterate_to_solution(false)
    }

    /// Iterates from `temperature_k`, which is transferred from `previous`, the solution on another discretisation.
    pub fn solve_from_guess(
        mut self,
        temperature_k: Vec<f64>,
        previous: &SolverState,
    ) -> Result<SolverState, SolveError> {
        self.holds.iter_mut().for_each(|hold| hold.set_initial_guess(previous.currents[hold.coil].norm_sqr()));
        self.initialise_state(temperature_k)?;
        self.iterate_to_solution(previous.convergence.as_ref().is_some_and(|convergence| convergence.is_monolithic))
    }

    /// Linearises about the solution `state`. Returns the response to each of `perturbations`, to about 10 %.
    pub fn compute_responses<const N: usize>(
        mut self,
        state: &SolverState,
        perturbations: [Option<Perturbation>; N],
    ) -> Result<[Option<Response>; N], SolveError> {
        let mut responses = [const { None }; N];
        let Some(Convergence { preconditioner, .. }) = &state.convergence else { return Ok(responses) };
        self.holds.iter_mut().for_each(|hold| hold.set_initial_guess(state.currents[hold.coil].norm_sqr()));
        let SolverState { currents, temperature_k, load, heat_flow, .. } = state;
        let [temperature_k, load, heat_flow] = [temperature_k, load, heat_flow].map(Vec::clone);
        self.state = SolverState { currents: currents.clone(), temperature_k, load, heat_flow, convergence: None };
        let linearisation = Linearisation {
            preconditioner,
            preconditioner_overestimates: self.heat.faces.has_radiation_exchange(),
            skips_gmres: true,
            is_monolithic: false,
            shift: 0.0,
            cancellation: self.cancellation,
        };
        let set_points_k: Vec<f64> = self.holds.iter().map(|hold| hold.set_point_k).collect();
        for (response, perturbation) in responses.iter_mut().zip(perturbations) {
            let (load, probe_shifts_k) = match perturbation {
                Some(Perturbation::Load(load)) => (load, Vec::new()),
                Some(Perturbation::SetPoints(shifts_k)) if !self.holds.is_empty() => {
                    (self.heat.dofs.space.zero_vector(), shifts_k)
                }
                _ => continue,
            };
            for (hold, set_point_k) in self.holds.iter_mut().zip(&set_points_k) {
                hold.set_point_k = set_point_k + probe_shifts_k.get(hold.probe_index).unwrap_or(&0.0);
            }
            let (step, _) = linearisation.solve_step(&mut self, load)?;
            let changes = self.holds.iter().zip(step.parameters).map(|(hold, change)| change / hold.current_squared);
            let hold_power_change = changes.map(f64::abs).fold(0.0, f64::max);
            *response = Some(Response { temperature_k: step.unknowns, hold_power_change });
        }
        Ok(responses)
    }

    fn iterate_to_solution(mut self, starts_monolithic: bool) -> Result<SolverState, SolveError> {
        let settings = NewtonSettings {
            starts_monolithic,
            tolerance: self.model.newton_tolerance(),
            is_coupled: self.is_coupled(),
            // In a cavity most radiation is reabsorbed, which the preconditioner omits.
            preconditioner_overestimates: self.heat.faces.has_radiation_exchange(),
        };
        let cancellation = self.cancellation;
        let convergence = Some(run_newton_iteration(&mut self, settings, cancellation)?);
        Ok(SolverState { convergence, ..self.state })
    }

    fn is_coupled(&self) -> bool {
        self.magnetics.as_ref().is_some_and(|magnetics| magnetics.is_coupled())
    }

    fn initialise_state(&mut self, temperature_k: Vec<f64>) -> Result<(), SolveError> {
        let (currents, load) = self.compute_currents_and_load()?;
        let heat_flow = self.heat.update_heat_flow(&self.model.device, &temperature_k, self.cancellation)?;
        self.state = SolverState { currents, temperature_k, load, heat_flow, convergence: None };
        Ok(())
    }

    /// Moves to a uniform temperature: the first set point if there is a hold, else that at which the exterior faces
    /// lose the total load. With a Dirichlet condition and no hold, keeps the temperature.
    fn guess_temperature(&mut self) -> Result<(), SolveError> {
        let (temperature_k, field_update) = match self.holds.first() {
            Some(hold) => (hold.set_point_k, CoupledFieldUpdate::Solve { max_lag: 0.0 }),
            None if self.heat.dofs.dirichlet_dofs.is_empty() => {
                let load_w = self.heat.dofs.iter_free_vertex_values(&self.state.load).sum();
                (self.heat.faces.estimate_equilibrium_temperature(load_w), CoupledFieldUpdate::Skip)
            }
            None => return Ok(()),
        };
        if (1.0..RUNAWAY_TEMPERATURE_K).contains(&temperature_k) {
            let mut step_k = self.heat.create_uniform_field(temperature_k);
            add_scaled(&mut step_k, -1.0, &self.state.temperature_k);
            apply_step(self, &Step::from_unknowns(step_k), 1.0, field_update, &mut None)?;
        }
        Ok(())
    }

    /// A hold's power is nearly linear in I², so the guess only needs the right order of magnitude.
    fn guess_hold_currents(&mut self) -> Result<(), SolveError> {
        if self.holds.is_empty() {
            return Ok(());
        }
        let power_w: f64 = self.heat.dofs.iter_free_vertex_values(&self.state.heat_flow).map(f64::abs).sum();
        for hold_index in 0..self.holds.len() {
            let load_derivative = self.compute_load_derivative(hold_index)?;
            let power_per_current_squared: f64 = self.heat.dofs.iter_free_vertex_values(&load_derivative).sum();
            let current_squared = power_w.max(1.0) / power_per_current_squared.abs();
            let hold = &mut self.holds[hold_index];
            if !current_squared.is_normal() {
                return Err(hold.build_set_point_error(&self.model.device, "the coil heats no body"));
            }
            hold.set_initial_guess(current_squared);
        }
        (self.state.currents, self.state.load) = self.compute_currents_and_load()?;
        Ok(())
    }

    /// Returns the coil currents, and the load vector of their Joule heat and the heat sources.
    fn compute_currents_and_load(&mut self) -> Result<(Vec<Complex64>, Vec<f64>), SolveError> {
        let (model, mut load) = (self.model, self.source_load.clone());
        let Some(magnetics) = self.magnetics.as_deref() else { return Ok((Vec::new(), load)) };
        let mut hold_amplitudes = vec![0.0; model.device.coils.len()];
        self.holds.iter().for_each(|hold| hold_amplitudes[hold.coil] = hold.current_squared.sqrt());
        let currents = match &self.prescribed_currents {
            Some(currents) => currents.clone(),
            None => circuit::compute_currents(&model.device, magnetics, &hold_amplitudes)?,
        };
        let is_heated = |region| model.media.get(region).heated;
        for supply in 0..model.device.supplies.len() {
            let field = magnetics.superpose_field(supply, &currents);
            magnetics.visit_joule_losses(supply, &field, is_heated, |element, power_w| {
                self.heat.add_load(element, power_w, &mut load)
            });
        }
        Ok((currents, load))
    }

    /// Returns the derivative of the load with respect to one hold's I², by a forward difference.
    fn compute_load_derivative(&mut self, hold_index: usize) -> Result<Vec<f64>, SolveError> {
        let current_squared = self.holds[hold_index].current_squared;
        self.holds[hold_index].current_squared = 1.01 * current_squared;
        let perturbed = self.compute_currents_and_load();
        self.holds[hold_index].current_squared = current_squared;
        let (_, perturbed_load) = perturbed?;
        let loads = perturbed_load.iter().zip(&self.state.load);
        Ok(loads.map(|(perturbed, load)| (perturbed - load) / (0.01 * current_squared)).collect())
    }

    fn update_magnetic_field(&mut self, temperature_k: &[f64], max_lag: f64) -> Result<(), SolveError> {
        if let Some(magnetics) = self.magnetics.as_mut().filter(|magnetics| magnetics.is_coupled()) {
            let evaluate_temperatures = create_temperature_evaluator(Some(self.heat), temperature_k);
            self.field_lag =
                magnetics.update_inexactly(self.model, &evaluate_temperatures, max_lag, self.cancellation)?;
        }
        Ok(())
    }
}

impl Residual for SteadyResidual<'_> {
    type Error = SolveError;
    type Preconditioner = NumericFactorisation;

    fn is_domain_error(error: &SolveError) -> bool {
        matches!(error, SolveError::PropertyOutOfRange { .. })
    }

    fn iterate(&self) -> Iterate<'_> {
        Iterate {
            unknowns: &self.state.temperature_k,
            nodal_dofs: &self.heat.dofs.free_vertex_dofs,
            coupled_field_lag: self.field_lag,
        }
    }

    fn compute_residual(&self) -> Vec<f64> {
        let mut residual = self.state.load.clone();
        add_scaled(&mut residual, -1.0, &self.state.heat_flow);
        residual
    }

    fn apply_jacobian(&mut self, direction: &[f64], is_monolithic: bool) -> Result<Vec<f64>, SolveError> {
        let mut perturbed_k = self.state.temperature_k.clone();
        add_scaled(&mut perturbed_k, FINITE_DIFFERENCE_STEP_K, direction);
        let mut product = self.heat.compute_heat_flow(&self.model.device, &perturbed_k)?;
        if is_monolithic {
            self.update_magnetic_field(&perturbed_k, MAX_JACOBIAN_FIELD_LAG)?;
            // The lag is that of the product. The iterate's own field is exact.
            self.field_lag = 0.0;
            add_scaled(&mut product, -1.0, &self.compute_currents_and_load()?.1);
            add_scaled(&mut product, 1.0, &self.state.load);
        }
        for (value, heat_flow) in product.iter_mut().zip(&self.state.heat_flow) {
            *value = (*value - heat_flow) / FINITE_DIFFERENCE_STEP_K;
        }
        Ok(product)
    }

    fn factorise_preconditioner(&mut self) -> Result<NumericFactorisation, SolveError> {
        self.heat.factorise_preconditioner(&self.model.device, &self.state.temperature_k, self.cancellation)
    }

    fn apply_preconditioner(&self, preconditioner: &NumericFactorisation, vector: &mut [f64]) {
        // The initial field satisfies the Dirichlet conditions, so every step is zero at their degrees of freedom.
        self.heat.apply_preconditioner(preconditioner, vector);
    }

    fn constrain_step(&mut self, step_k: Vec<f64>, solve_linear: LinearSolver<Self>) -> Result<Step, SolveError> {
        if self.holds.is_empty() {
            return Ok(Step::from_unknowns(step_k));
        }
        let mut sensitivities = Vec::new();
        for hold_index in 0..self.holds.len() {
            let load_derivative = self.compute_load_derivative(hold_index)?;
            sensitivities.push(solve_linear(self, load_derivative)?);
        }
        let cause = "the currents cannot control the probes independently";
        solve_bordered_system(&self.holds, self.heat, &self.state.temperature_k, step_k, &sensitivities)
            .ok_or_else(|| self.holds[0].build_set_point_error(&self.model.device, cause))
    }

    fn advance_iterate(
        &mut self,
        step: &Step,
        step_length: f64,
        field_update: CoupledFieldUpdate,
    ) -> Result<(), SolveError> {
        let mut temperature_k = self.state.temperature_k.clone();
        add_scaled(&mut temperature_k, step_length, &step.unknowns);
        let heat_flow = self.heat.update_heat_flow(&self.model.device, &temperature_k, self.cancellation)?;
        match field_update {
            CoupledFieldUpdate::Solve { max_lag } => self.update_magnetic_field(&temperature_k, max_lag)?,
            // The field belongs to an earlier temperature, so a small next step does not indicate convergence.
            CoupledFieldUpdate::Skip if self.is_coupled() => self.field_lag = f64::INFINITY,
            CoupledFieldUpdate::Skip => {}
        }
        (self.state.temperature_k, self.state.heat_flow) = (temperature_k, heat_flow);
        for (hold, current_squared_step) in self.holds.iter_mut().zip(&step.parameters) {
            hold.current_squared += step_length * current_squared_step;
        }
        if matches!(field_update, CoupledFieldUpdate::Solve { .. }) || !self.holds.is_empty() {
            (self.state.currents, self.state.load) = self.compute_currents_and_load()?;
        }
        Ok(())
    }

    /// The vertex functions sum to one, so a sum over the vertices is a total power.
    fn is_balanced(&self) -> bool {
        let (dofs, state) = (&self.heat.dofs, &self.state);
        let residual_w: f64 = dofs.iter_free_vertex_values(&self.compute_residual()).sum();
        let load_w: f64 = dofs.iter_free_vertex_values(&state.load).map(f64::abs).sum();
        let reaction_w: f64 = dofs.dirichlet_dofs.iter().map(|&(dof, ..)| state.heat_flow[dof].abs()).sum();
        let heat_flow_w = load_w + reaction_w + self.heat.faces.compute_inward_power();
        residual_w.abs() <= MAX_POWER_IMBALANCE * self.model.newton_tolerance() * heat_flow_w
    }

    fn check_divergence(&self, max_temperature_k: f64, has_stalled: bool) -> Result<(), SolveError> {
        let device = &self.model.device;
        if let Some(hold) = self.holds.iter().find(|hold| hold.has_vanishing_current()) {
            let cause = "the probe exceeds the set point with no current in this coil";
            return Err(hold.build_set_point_error(device, cause));
        }
        if max_temperature_k > RUNAWAY_TEMPERATURE_K || has_stalled {
            return Err(match self.holds.first() {
                Some(hold) => hold.build_set_point_error(device, "no finite current reaches it"),
                None => SolveError::ThermalRunaway { temperature_k: RUNAWAY_TEMPERATURE_K },
            });
        }
        if self.heat.dofs.iter_free_vertex_values(&self.state.temperature_k).any(|temperature_k| temperature_k < 1e-3) {
            return Err(SolveError::AbsoluteZero);
        }
        Ok(())
    }
}
