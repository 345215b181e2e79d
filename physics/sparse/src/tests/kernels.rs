//! The public dense kernels against scalar sums.

use proptest::prelude::*;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::support::{assert_close, generate_values, make_config, run_at_each_simd_width};
use crate::buffer::AlignedBuffer;
use crate::dense::{LANES, combine_columns, compute_negated_product};

fn generate_columns(rng: &mut ChaCha8Rng, stride: usize, column_count: usize) -> AlignedBuffer {
    let mut columns = AlignedBuffer::default();
    columns.get_scratch(stride * column_count).copy_from_slice(&generate_values(rng, stride * column_count));
    columns
}

proptest! {
    #![proptest_config(make_config())]

    #[test]
    fn combines_columns(seed: u64, vector_count in 1..14usize, column_count in 0..20usize) {
        let (mut rng, row_count) = (ChaCha8Rng::seed_from_u64(seed), LANES * vector_count);
        let stride = row_count + LANES;
        let columns = generate_columns(&mut rng, stride, column_count);
        let weights = generate_values(&mut rng, column_count);
        let compute_entry = |i: usize| (0..column_count).map(|j| weights[j] * columns[j * stride + i]).sum();
        let expected: Vec<f64> = (0..row_count).map(compute_entry).collect();
        run_at_each_simd_width(|| {
            let mut actual = AlignedBuffer::default();
            combine_columns(&columns, stride, &weights, actual.get_scratch(row_count));
            assert_close(&actual[..row_count], &expected, 1e-14);
        });
    }

    #[test]
    fn computes_negated_product(seed: u64, size in 1..42usize, column_count in 0..20usize) {
        let (mut rng, stride) = (ChaCha8Rng::seed_from_u64(seed), size.next_multiple_of(LANES));
        let [left, right] = [(); 2].map(|()| generate_columns(&mut rng, stride, column_count));
        let lower_triangle = (0..size).flat_map(|j| (j..size).map(move |i| (i, j)));
        let compute_entry =
            |(i, j): (usize, usize)| (0..column_count).map(|k| -left[k * stride + i] * right[k * stride + j]).sum();
        let expected: Vec<f64> = lower_triangle.clone().map(compute_entry).collect();
        let length = stride * column_count;
        run_at_each_simd_width(|| {
            let mut product = AlignedBuffer::default();
            compute_negated_product(product.get_scratch(stride * stride), &left[..length], &right[..length], size);
            let actual: Vec<f64> = lower_triangle.clone().map(|(i, j)| product[j * stride + i]).collect();
            assert_close(&actual, &expected, 1e-14);
        });
    }
}
