//! The floating-point types used in training, and the tanh activation function.

pub(crate) trait Real: faer::traits::RealField + ndarray::NdFloat {
    fn from_f64(value: f64) -> Self;
    fn into_f64(self) -> f64;
}

impl Real for f32 {
    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value as f32
    }

    #[inline(always)]
    fn into_f64(self) -> f64 {
        self.into()
    }
}

impl Real for f64 {
    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn into_f64(self) -> f64 {
        self
    }
}

/// Replaces each value by its hyperbolic tangent, to within rounding.
///
/// The C library's `tanh` would cost more than a layer's matrix product. This one vectorises: Lambert's continued
/// fraction gives tanh(x/8) as p/q, which is doubled three times by tanh 2y = 2t/(1 + t²).
pub(crate) fn tanh<T: Real>(values: &mut [T]) {
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || {
            let (one, limit) = (T::from_f64(1.0), T::from_f64(2.5));
            for value in values {
                let y = *value * T::from_f64(0.125);
                let y = if y > limit { limit } else { y };
                let y = if y < -limit { -limit } else { y };
                let square = y * y;
                let cubic = |[a, b, c]: [f64; 3]| {
                    let coefficient = |numerator: f64| T::from_f64(numerator / 135_135.0);
                    one + square * (coefficient(a) + square * (coefficient(b) + square * coefficient(c)))
                };
                let (mut p, mut q) = (y * cubic([17_325.0, 378.0, 1.0]), cubic([62_370.0, 3_150.0, 28.0]));
                for _ in 0..3 {
                    (p, q) = ((p + p) * q, p * p + q * q);
                }
                *value = p / q;
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compute_max_error<T: Real>() -> f64 {
        let arguments: Vec<T> =
            (-3000..=3000).map(|step| f64::from(step) / 100.0).chain([1e30]).map(T::from_f64).collect();
        let mut values = arguments.clone();
        tanh(&mut values);
        arguments.iter().zip(values).map(|(x, y)| (x.into_f64().tanh() - y.into_f64()).abs()).fold(0.0, f64::max)
    }

    #[test]
    fn tanh_matches_std_within_rounding_error() {
        assert!(compute_max_error::<f64>() < 2e-15);
        assert!(compute_max_error::<f32>() < 5e-7);
    }
}
