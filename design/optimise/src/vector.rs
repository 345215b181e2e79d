//! Operations on vectors stored as slices.

/// Adds `factor` · `values` to `accumulator`.
#[inline]
pub fn add_scaled(accumulator: &mut [f64], factor: f64, values: &[f64]) {
    accumulator.iter_mut().zip(values).for_each(|(total, value)| *total += factor * value);
}

/// Returns the maximum absolute difference of any coordinate.
pub fn chebyshev_distance(first: &[f64], second: &[f64]) -> f64 {
    first.iter().zip(second).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
}

#[inline]
pub(crate) fn dot(lhs: &[f64], rhs: &[f64]) -> f64 {
    lhs.iter().zip(rhs).map(|(a, b)| a * b).sum()
}

/// Returns the maximum absolute value. Uses eight independent accumulators so that the loop vectorises.
#[inline]
pub(crate) fn infinity_norm(values: &[f64]) -> f64 {
    let max_abs = |maximum: f64, value: f64| if value.abs() > maximum { value.abs() } else { maximum };
    let (chunks, remainder) = values.as_chunks::<8>();
    let lanes =
        chunks.iter().fold([0.0; 8], |maximum, chunk| std::array::from_fn(|lane| max_abs(maximum[lane], chunk[lane])));
    lanes.iter().chain(remainder).copied().fold(0.0, max_abs)
}
