//! Gauss-Legendre quadrature.

use std::f64::consts::PI;

/// Returns the (abscissa, weight) pairs of the Gauss-Legendre rule on [0, 1], in ascending order.
/// The rule is exact for polynomials of degree `2 * point_count - 1`.
pub fn compute_gauss_rule(point_count: usize) -> impl ExactSizeIterator<Item = (f64, f64)> + Clone {
    let n = point_count as f64;
    (0..point_count).map(move |index| {
        let mut x = -(PI * (index as f64 + 0.75) / (n + 0.5)).cos();
        let mut derivative = 1.0;
        // Newton's method on the Legendre polynomial, from an initial guess accurate to two digits.
        for _ in 0..6 {
            let (previous, value) = (1..point_count).map(|k| k as f64).fold((1.0, x), |(previous, value), k| {
                (value, ((2.0 * k + 1.0) * x * value - k * previous) / (k + 1.0))
            });
            derivative = n * (previous - x * value) / (1.0 - x * x);
            x -= value / derivative;
        }
        ((1.0 + x) / 2.0, 1.0 / ((1.0 - x * x) * derivative * derivative))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integrates_polynomials_exactly() {
        for point_count in 1..=16 {
            for degree in 0..2 * point_count as i32 {
                let sum: f64 = compute_gauss_rule(point_count).map(|(x, weight)| weight * x.powi(degree)).sum();
                assert!((sum * f64::from(degree + 1) - 1.0).abs() < 1e-13, "{point_count} points, degree {degree}");
            }
        }
    }
}
