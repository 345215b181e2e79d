//! Small unsymmetric dense systems.

use faer::linalg::solvers::Solve;

/// Solves a small dense system by LU with partial pivoting. Returns `None` if the solution is not finite.
pub fn solve_dense(entry: impl Fn(usize, usize) -> f64, rhs: &[f64]) -> Option<Vec<f64>> {
    let size = rhs.len();
    let solution = faer::Mat::from_fn(size, size, entry).partial_piv_lu().solve(faer::ColRef::from_slice(rhs));
    solution.is_all_finite().then(|| solution.iter().copied().collect())
}
