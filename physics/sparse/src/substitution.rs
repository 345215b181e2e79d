//! Forward and backward substitution with one front's columns of L, which have D⁻¹ on their diagonal.
//!
//! Pivots are processed in blocks: the diagonal triangle in scalar arithmetic, and the rows below it in SIMD vectors.
//! With one pivot at a time, every vector load would stall on the preceding scalar store.

use num_complex::Complex64;
use pulp::Simd;

use crate::dense::{LANES, multiply, subtract_product, subtract_scaled, unrolled};

/// Applies D⁻¹ L⁻¹ to `vector`, which has the layout of one padded column.
#[inline(always)]
pub fn substitute_forward<S: Simd, const COMPONENTS: usize>(simd: S, factor: &[f64], vector: &mut [f64]) {
    let (column_length, mut rest, mut top_row) = (vector.len(), factor, 0);
    while !rest.is_empty() {
        let (columns, remaining) = rest.split_at(rest.len().min(LANES * column_length));
        let (mut block, mut solved) = (read_block::<COMPONENTS>(vector, top_row), [Complex64::ZERO; LANES]);
        unrolled!(|j| if j * column_length < columns.len() {
            let triangle = read_block::<COMPONENTS>(&columns[j * column_length..][..column_length], top_row);
            solved[j] = block[j];
            unrolled!(|i| if i > j {
                block[i] = subtract_product::<S, COMPONENTS>(block[i], triangle[i], solved[j]);
            });
            block[j] = multiply::<COMPONENTS>(triangle[j], solved[j]);
        });
        write_block::<COMPONENTS>(vector, top_row, &block);
        let (columns, vector) = (S::as_simd_f64s(columns).0, S::as_mut_simd_f64s(vector).0);
        let length = vector.len();
        for row in (top_row + LANES) / S::F64_LANES..length / COMPONENTS {
            let mut value = load_components::<S, COMPONENTS>(vector, row);
            unrolled!(|j| if let Some(column) = columns.get(j * length..(j + 1) * length) {
                value = subtract_scaled(simd, value, solved[j], load_components::<S, COMPONENTS>(column, row));
            });
            (0..COMPONENTS).for_each(|component| vector[component * (length / 2) + row] = value[component]);
        }
        (rest, top_row) = (remaining, top_row + LANES);
    }
}

/// Applies L⁻ᵀ.
#[inline(always)]
pub fn substitute_backward<S: Simd, const COMPONENTS: usize>(
    simd: S,
    factor: &[f64],
    pivot_count: usize,
    vector: &mut [f64],
) {
    let column_length = vector.len();
    for top_row in (0..pivot_count.div_ceil(LANES)).rev().map(|block| block * LANES) {
        let columns = &factor[top_row * column_length..pivot_count.min(top_row + LANES) * column_length];
        let (partial_sums, mut block) = (
            compute_dot_products::<S, COMPONENTS>(simd, columns, vector, top_row + LANES),
            read_block::<COMPONENTS>(vector, top_row),
        );
        unrolled!(|step| {
            let j = LANES - 1 - step;
            if j * column_length < columns.len() {
                let triangle = read_block::<COMPONENTS>(&columns[j * column_length..][..column_length], top_row);
                block[j].re -= simd.reduce_sum_f64s(partial_sums[j][0]);
                if COMPONENTS == 2 {
                    block[j].im -= simd.reduce_sum_f64s(partial_sums[j][COMPONENTS - 1]);
                }
                // Descending row order, because the upper rows are solved last.
                unrolled!(|reverse_index| if reverse_index < step {
                    let i = LANES - 1 - reverse_index;
                    block[j] = subtract_product::<S, COMPONENTS>(block[j], triangle[i], block[i]);
                });
            }
        });
        write_block::<COMPONENTS>(vector, top_row, &block);
    }
}

/// Returns the unconjugated dot product of each column with `vector` from `top_row` on, not yet summed over the lanes.
#[inline(always)]
fn compute_dot_products<S: Simd, const COMPONENTS: usize>(
    simd: S,
    columns: &[f64],
    vector: &[f64],
    top_row: usize,
) -> [[S::f64s; COMPONENTS]; LANES] {
    let (columns, vector) = (S::as_simd_f64s(columns).0, S::as_simd_f64s(vector).0);
    let (mut sums, length) = ([[simd.splat_f64s(0.0); COMPONENTS]; LANES], vector.len());
    for row in (top_row / S::F64_LANES..length / COMPONENTS).rev() {
        let b = load_components::<S, COMPONENTS>(vector, row);
        unrolled!(|j| if let Some(column) = columns.get(j * length..(j + 1) * length) {
            let a = load_components::<S, COMPONENTS>(column, row);
            sums[j][0] = simd.mul_add_e_f64s(a[0], b[0], sums[j][0]);
            if let ([re, im], &[a_re, a_im], &[b_re, b_im]) = (&mut sums[j][..], &a[..], &b[..]) {
                *re = simd.negate_mul_add_e_f64s(a_im, b_im, *re);
                *im = simd.mul_add_e_f64s(a_re, b_im, simd.mul_add_e_f64s(a_im, b_re, *im));
            }
        });
    }
    sums
}

#[inline(always)]
fn load_components<S: Simd, const COMPONENTS: usize>(column: &[S::f64s], row: usize) -> [S::f64s; COMPONENTS] {
    let mut value = [column[row]; COMPONENTS];
    value[COMPONENTS - 1] = column[(COMPONENTS - 1) * (column.len() / 2) + row];
    value
}

#[inline(always)]
fn read_block<const COMPONENTS: usize>(column: &[f64], top_row: usize) -> [Complex64; LANES] {
    let (re, im) = (&column[top_row..][..LANES], &column[(COMPONENTS - 1) * (column.len() / 2) + top_row..][..LANES]);
    let mut block = [Complex64::ZERO; LANES];
    unrolled!(|i| block[i] = Complex64::new(re[i], if COMPONENTS == 2 { im[i] } else { 0.0 }));
    block
}

#[inline(always)]
fn write_block<const COMPONENTS: usize>(column: &mut [f64], top_row: usize, block: &[Complex64; LANES]) {
    for component in 0..COMPONENTS {
        let start = component * (column.len() / 2) + top_row;
        let target = &mut column[start..][..LANES];
        unrolled!(|i| target[i] = if component == 0 { block[i].re } else { block[i].im });
    }
}
