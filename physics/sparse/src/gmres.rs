//! GMRES without restarts, for an operator that is already preconditioned.

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    // Four independent accumulators shorten the dependency chain of the additions.
    let ((a_chunks, a_tail), (b_chunks, b_tail)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        sums = std::array::from_fn(|i| sums[i] + a[i] * b[i]);
    }
    sums.iter().sum::<f64>() + a_tail.iter().zip(b_tail).map(|(a, b)| a * b).sum::<f64>()
}

/// `target += factor · vector`.
pub fn add_scaled(target: &mut [f64], factor: f64, vector: &[f64]) {
    target.iter_mut().zip(vector).for_each(|(target, value)| *target += factor * value);
}

pub struct GmresResult {
    pub solution: Vec<f64>,
    /// The residual norm divided by the norm of the right-hand side.
    pub relative_residual: f64,
}

/// Iterates until the relative residual is at most `tolerance`, or for `max_iterations`. `apply_operator` is called
/// with unit vectors. The Arnoldi process uses modified Gram-Schmidt.
pub fn solve<E>(
    rhs: &[f64],
    tolerance: f64,
    max_iterations: usize,
    mut apply_operator: impl FnMut(&[f64]) -> Result<Vec<f64>, E>,
) -> Result<GmresResult, E> {
    let rhs_norm = dot(rhs, rhs).sqrt();
    let mut basis: Vec<Vec<f64>> = Vec::new();
    // The Hessenberg matrix after Givens rotations, by columns, and the rotated right-hand side.
    let (mut upper_triangle, mut rotations, mut rotated_rhs) =
        (Vec::<Vec<f64>>::new(), Vec::<(f64, f64)>::new(), vec![rhs_norm]);
    let (mut next, mut norm) = (rhs.to_vec(), rhs_norm);
    while basis.len() < max_iterations && rotated_rhs[basis.len()].abs() > tolerance * rhs_norm {
        next.iter_mut().for_each(|value| *value /= norm);
        let image = apply_operator(&next)?;
        basis.push(std::mem::replace(&mut next, image));
        let mut column = Vec::with_capacity(basis.len());
        for vector in &basis {
            let projection = dot(vector, &next);
            add_scaled(&mut next, -projection, vector);
            column.push(projection);
        }
        norm = dot(&next, &next).sqrt();
        for (i, (cos, sin)) in rotations.iter().enumerate() {
            (column[i], column[i + 1]) = (cos * column[i] + sin * column[i + 1], cos * column[i + 1] - sin * column[i]);
        }
        let last = column.len() - 1;
        let radius = column[last].hypot(norm);
        let (cos, sin) = (column[last] / radius, norm / radius);
        column[last] = radius;
        rotated_rhs.push(-sin * rotated_rhs[last]);
        rotated_rhs[last] *= cos;
        rotations.push((cos, sin));
        upper_triangle.push(column);
    }
    let relative_residual = if rhs_norm > 0.0 { rotated_rhs[basis.len()].abs() / rhs_norm } else { 0.0 };
    let mut solution = vec![0.0; rhs.len()];
    for (j, (column, vector)) in upper_triangle.iter().zip(&basis).enumerate().rev() {
        let coefficient = rotated_rhs[j] / column[j];
        add_scaled(&mut rotated_rhs[..j], -coefficient, column);
        add_scaled(&mut solution, coefficient, vector);
    }
    Ok(GmresResult { solution, relative_residual })
}
