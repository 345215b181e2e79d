//! GMRES against faer's dense LU.

use std::convert::Infallible;

use proptest::prelude::*;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::support::{assert_close, generate_values, make_config};
use crate::gmres::{self, GmresResult};
use crate::solve_dense;

fn compute_norm(vector: &[f64]) -> f64 {
    vector.iter().map(|value| value * value).sum::<f64>().sqrt()
}

/// An unsymmetric system whose eigenvalues lie within about 0.6 of 1, like a preconditioned one.
struct DenseSystem {
    rows: Vec<Vec<f64>>,
    rhs: Vec<f64>,
}

impl DenseSystem {
    fn new(seed: u64, size: usize) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut rows: Vec<_> = (0..size).map(|_| generate_values(&mut rng, size)).collect();
        for (index, row) in rows.iter_mut().enumerate() {
            row.iter_mut().for_each(|value| *value /= (size as f64).sqrt());
            row[index] += 1.0;
        }
        Self { rows, rhs: generate_values(&mut rng, size) }
    }

    fn multiply_vector(&self, vector: &[f64]) -> Vec<f64> {
        self.rows.iter().map(|row| row.iter().zip(vector).map(|(a, b)| a * b).sum()).collect()
    }

    /// Returns the result and the iteration count.
    fn run_gmres(&self, tolerance: f64, max_iterations: usize) -> (GmresResult, usize) {
        let mut iteration_count = 0;
        let Ok(result) = gmres::solve::<Infallible>(&self.rhs, tolerance, max_iterations, |vector| {
            assert_close(&[compute_norm(vector)], &[1.0], 1e-14);
            iteration_count += 1;
            Ok(self.multiply_vector(vector))
        });
        (result, iteration_count)
    }
}

proptest! {
    #![proptest_config(make_config())]

    #[test]
    fn converges_to_direct_solution(seed: u64, size in 1..40usize) {
        let system = DenseSystem::new(seed, size);
        let expected = solve_dense(|row, column| system.rows[row][column], &system.rhs).unwrap();
        assert_close(&system.run_gmres(1e-13, size).0.solution, &expected, 1e-11);
    }

    #[test]
    fn reports_true_residual_at_iteration_limit(seed: u64, size in 10..40usize, max_iterations in 0..10usize) {
        let system = DenseSystem::new(seed, size);
        let (result, iteration_count) = system.run_gmres(0.0, max_iterations);
        let product = system.multiply_vector(&result.solution);
        let residual: Vec<_> = system.rhs.iter().zip(product).map(|(rhs, product)| rhs - product).collect();
        prop_assert_eq!(iteration_count, max_iterations);
        assert_close(&[result.relative_residual], &[compute_norm(&residual) / compute_norm(&system.rhs)], 1e-9);
    }

    #[test]
    fn stops_at_first_iteration_within_tolerance(seed: u64, size in 1..40usize, tolerance in 1e-6..0.1) {
        let system = DenseSystem::new(seed, size);
        let (result, iteration_count) = system.run_gmres(tolerance, 100);
        prop_assert!(result.relative_residual <= tolerance);
        prop_assert!(system.run_gmres(tolerance, iteration_count - 1).0.relative_residual > tolerance);
    }
}

#[test]
fn returns_zero_for_zero_right_hand_side() {
    let (result, iteration_count) = DenseSystem { rhs: vec![0.0; 5], ..DenseSystem::new(1, 5) }.run_gmres(1e-9, 10);
    assert_eq!((result.solution, result.relative_residual, iteration_count), (vec![0.0; 5], 0.0, 0));
}

#[test]
fn stops_at_invariant_subspace() {
    let system = DenseSystem { rows: vec![vec![2.0, 1.0], vec![0.0, 3.0]], rhs: vec![4.0, 0.0] };
    let (result, iteration_count) = system.run_gmres(0.0, 10);
    assert_eq!((result.solution, result.relative_residual, iteration_count), (vec![2.0, 0.0], 0.0, 1));
}

#[test]
fn propagates_operator_error() {
    assert_eq!(gmres::solve(&[1.0], 1e-9, 10, |_| Err("operator failed")).err(), Some("operator failed"));
}
