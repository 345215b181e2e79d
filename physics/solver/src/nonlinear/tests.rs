//! The driver on the algebraic system `x_i³ + x_i − x_j / 2 = b_i + gain · (y_i − root_i)`, where j is the other index
//! and the coupled field y equals x when it is up to date.

use std::assert_matches;

use inducta_common::cancellation::Cancellation;
use inducta_sparse::gmres::add_scaled;

use super::{
    CoupledFieldUpdate, Iterate, LinearSolver, NewtonError, NewtonSettings, Residual, Step, run_newton_iteration,
};

const ROOT: [f64; 2] = [2.0, 3.0];
const TOLERANCE: f64 = 1e-9;

#[derive(Debug)]
enum TestError {
    Newton(NewtonError),
    OutsideDomain,
}

impl From<NewtonError> for TestError {
    fn from(error: NewtonError) -> Self {
        Self::Newton(error)
    }
}

#[derive(Default)]
struct CubicSystem {
    unknowns: [f64; 2],
    coupled_field: [f64; 2],
    gain: f64,
    /// The domain of the residual, if it is bounded.
    max_unknown: Option<f64>,
    never_converges: bool,
    preconditioner_scale: Option<f64>,
    /// All accepted iterates.
    history: Vec<[f64; 2]>,
    rejected_step_count: usize,
    product_count: usize,
    cancellation: Cancellation,
    cancels_in_product: bool,
    cancels_in_step: bool,
}

impl CubicSystem {
    fn new(unknowns: [f64; 2]) -> Self {
        Self { unknowns, coupled_field: unknowns, history: vec![unknowns], ..Self::default() }
    }

    fn solve_system(&mut self) -> Result<(), TestError> {
        let settings = NewtonSettings {
            tolerance: TOLERANCE,
            starts_monolithic: false,
            is_coupled: self.gain != 0.0,
            preconditioner_overestimates: false,
        };
        let cancellation = self.cancellation.clone();
        run_newton_iteration(self, settings, &cancellation)?.failure.map_or(Ok(()), |failure| Err(failure.into()))
    }

    #[track_caller]
    fn assert_converges(&mut self) {
        self.solve_system().unwrap();
        let is_at_root = (0..2).all(|i| (self.unknowns[i] / ROOT[i] - 1.0).abs() < 10.0 * TOLERANCE);
        assert!(is_at_root, "expected {ROOT:?}, got {:?}", self.unknowns);
    }

    fn compute_diagonal(&self) -> [f64; 2] {
        self.unknowns.map(|x| 3.0 * x * x + 1.0)
    }
}

impl Residual for CubicSystem {
    type Error = TestError;
    type Preconditioner = [f64; 2];

    fn is_domain_error(error: &TestError) -> bool {
        matches!(error, TestError::OutsideDomain)
    }

    fn iterate(&self) -> Iterate<'_> {
        Iterate { unknowns: &self.unknowns, nodal_dofs: &[0, 1], coupled_field_lag: 0.0 }
    }

    fn compute_residual(&self) -> Vec<f64> {
        let left_side = |x: [f64; 2], i: usize| x[i].powi(3) + x[i] - x[1 - i] / 2.0;
        let right_side = |i: usize| left_side(ROOT, i) + self.gain * (self.coupled_field[i] - ROOT[i]);
        (0..2).map(|i| right_side(i) - left_side(self.unknowns, i)).collect()
    }

    fn apply_jacobian(&mut self, direction: &[f64], is_monolithic: bool) -> Result<Vec<f64>, TestError> {
        self.product_count += 1;
        if self.cancels_in_product {
            self.cancellation.cancel();
        }
        let (diagonal, gain) = (self.compute_diagonal(), if is_monolithic { self.gain } else { 0.0 });
        Ok((0..2).map(|i| (diagonal[i] - gain) * direction[i] - direction[1 - i] / 2.0).collect())
    }

    fn factorise_preconditioner(&mut self) -> Result<[f64; 2], TestError> {
        Ok(self.compute_diagonal().map(|pivot| pivot * self.preconditioner_scale.unwrap_or(1.0)))
    }

    fn apply_preconditioner(&self, diagonal: &[f64; 2], vector: &mut [f64]) {
        vector.iter_mut().zip(diagonal).for_each(|(value, pivot)| *value /= pivot);
    }

    fn constrain_step(&mut self, step: Vec<f64>, _: LinearSolver<Self>) -> Result<Step, TestError> {
        Ok(Step { parameters_converged: !self.never_converges, ..Step::from_unknowns(step) })
    }

    fn advance_iterate(&mut self, step: &Step, step_length: f64, update: CoupledFieldUpdate) -> Result<(), TestError> {
        let mut unknowns = self.unknowns;
        add_scaled(&mut unknowns, step_length, &step.unknowns);
        if self.max_unknown.is_some_and(|max| unknowns.iter().any(|&x| x > max)) {
            self.rejected_step_count += 1;
            return Err(TestError::OutsideDomain);
        }
        if self.cancels_in_step {
            self.cancellation.cancel();
        }
        if let CoupledFieldUpdate::Solve { .. } = update {
            self.coupled_field = unknowns;
        }
        self.unknowns = unknowns;
        self.history.push(unknowns);
        Ok(())
    }

    fn is_balanced(&self) -> bool {
        self.compute_residual().iter().all(|value| value.abs() < 1e-4)
    }

    fn check_divergence(&self, _: f64, _: bool) -> Result<(), TestError> {
        Ok(())
    }
}

#[test]
fn converges_from_distant_guesses_within_step_limits() {
    for guess in [[0.01, 0.01], [100.0, 50.0], [0.1, 40.0]] {
        let mut system = CubicSystem::new(guess);
        system.assert_converges();
        assert!(system.history.len() < 30, "{} iterates from {guess:?}", system.history.len());
        for [before, after] in system.history.array_windows() {
            assert!((0..2).all(|i| (0.399..2.301).contains(&(after[i] / before[i]))), "{before:?} to {after:?}");
        }
    }
}

#[test]
fn shortens_step_that_leaves_domain() {
    let mut system = CubicSystem { max_unknown: Some(3.1), ..CubicSystem::new([2.0, 2.0]) };
    system.assert_converges();
    assert!(system.rejected_step_count > 0);
}

#[test]
fn returns_domain_error_if_root_is_outside_domain() {
    let mut system = CubicSystem { max_unknown: Some(2.5), ..CubicSystem::new([2.0, 2.0]) };
    assert_matches!(system.solve_system(), Err(TestError::OutsideDomain));
}

/// Below a gain of about −13, the staggered iteration diverges unless it is relaxed.
#[test]
fn converges_with_strongly_coupled_field() {
    for gain in [5.0, -5.0, -40.0, -1000.0] {
        CubicSystem { gain, ..CubicSystem::new([2.5, 2.5]) }.assert_converges();
    }
}

#[test]
fn reports_tolerance_after_last_iteration() {
    let mut system = CubicSystem { never_converges: true, ..CubicSystem::new([1.0, 1.0]) };
    assert_matches!(
        system.solve_system(),
        Err(TestError::Newton(NewtonError::NotConverged { iteration_count: 150, tolerance: TOLERANCE, .. }))
    );
}

#[test]
fn does_not_report_domain_error_of_earlier_iteration() {
    let mut system = CubicSystem { max_unknown: Some(3.1), never_converges: true, ..CubicSystem::new([2.0, 2.0]) };
    assert_matches!(system.solve_system(), Err(TestError::Newton(NewtonError::NotConverged { .. })));
    assert!(system.rejected_step_count > 0);
}

#[test]
fn does_not_stop_on_small_step_while_residual_is_large() {
    // The first step is below the tolerance, because the preconditioner is far too large.
    let mut system = CubicSystem { preconditioner_scale: Some(1e10), ..CubicSystem::new([2.5, 2.5]) };
    system.assert_converges();
}

#[test]
fn stops_at_next_newton_iteration_after_cancellation() {
    let mut system = CubicSystem { cancels_in_step: true, ..CubicSystem::new([1.0, 1.0]) };
    assert_matches!(system.solve_system(), Err(TestError::Newton(NewtonError::Cancelled)));
    assert_eq!((system.history.len(), system.product_count), (2, 0));
}

#[test]
fn stops_at_next_gmres_iteration_after_cancellation() {
    let mut system = CubicSystem { cancels_in_product: true, ..CubicSystem::new([0.1, 0.1]) };
    assert_matches!(system.solve_system(), Err(TestError::Newton(NewtonError::Cancelled)));
    // Only the first Newton iteration, which runs no GMRES, has made a step.
    assert_eq!((system.history.len(), system.product_count), (2, 1));
}
