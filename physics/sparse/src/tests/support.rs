//! Configuration and assertions that the property tests share.

use num_complex::Complex64;
use proptest::test_runner::{Config, RngSeed};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use crate::buffer::AlignedBuffer;
use crate::simd::EMULATED_LANES;

pub fn make_config() -> Config {
    Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn generate_values(rng: &mut ChaCha8Rng, length: usize) -> Vec<f64> {
    (0..length).map(|_| rng.random_range(-1.0..1.0)).collect()
}

/// Runs `check` on 1, 2, 4 and 8 emulated lanes, and on the CPU's own instruction set (0).
pub fn run_at_each_simd_width(mut check: impl FnMut()) {
    for lane_count in [1, 2, 4, 8, 0] {
        EMULATED_LANES.set(lane_count);
        fill_buffer_pool_with_nan();
        check();
    }
}

/// Recycled buffers have unspecified contents, on which no result may depend.
fn fill_buffer_pool_with_nan() {
    let lengths = (3..16).flat_map(|exponent| [1 << exponent; 4]);
    let mut buffers: Vec<_> = lengths.map(AlignedBuffer::zeros).collect();
    buffers.iter_mut().for_each(|buffer| buffer.fill(f64::NAN));
}

/// `tolerance` is relative to the largest expected magnitude. A NaN fails.
#[track_caller]
pub fn assert_close<T: Copy + Into<Complex64>>(actual: &[T], expected: &[T], tolerance: f64) {
    assert_eq!(actual.len(), expected.len());
    let scale = expected.iter().map(|&value| value.into().norm()).fold(0.0, f64::max);
    for (index, (&actual, &expected)) in actual.iter().zip(expected).enumerate() {
        let (actual, expected): (Complex64, Complex64) = (actual.into(), expected.into());
        assert!(
            (actual - expected).norm() <= tolerance * scale,
            "entry {index} is {actual}, expected {expected} ({} emulated lanes)",
            EMULATED_LANES.get()
        );
    }
}
