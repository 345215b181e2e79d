//! Dense kernels on columns padded to whole SIMD vectors. A panel is [`LANES`] adjacent real columns.

use num_complex::Complex64;
use pulp::{Simd, WithSimd};

use crate::simd::dispatch;

/// Columns are padded to a multiple of this: the `f64` lane count of the widest supported SIMD vector.
pub const LANES: usize = 8;

/// An unrolled loop over `0..LANES`. The compiler does not unroll large bodies, which keeps tiles out of registers.
macro_rules! unrolled {
    (|$index:ident| $body:expr) => {
        unrolled!($index, $body, 0 1 2 3 4 5 6 7)
    };
    ($index:ident, $body:expr, $($value:literal)*) => {{
        $({
            let $index: usize = std::convert::identity($value);
            $body;
        })*
    }};
}
pub(crate) use unrolled;

pub fn pad_to_lanes(length: usize) -> usize {
    length.next_multiple_of(LANES)
}

/// Runs `kernel`, compiled for this CPU's SIMD instruction set. The closure must be `#[inline(always)]`.
#[inline(always)]
pub fn run_vectorised<R>(kernel: impl FnOnce() -> R) -> R {
    dispatch(kernel)
}

/// Matrix-vector product: `sum = Σ weights[j] · column j`, on the first `sum.len()` rows, with column stride `stride`.
pub fn combine_columns(columns: &[f64], stride: usize, weights: &[f64], sum: &mut [f64]) {
    struct CombineKernel<'a>(&'a [f64], usize, &'a [f64], &'a mut [f64]);
    impl WithSimd for CombineKernel<'_> {
        type Output = ();
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let (columns, stride) = (S::as_simd_f64s(self.0).0, self.1 / S::F64_LANES);
            let sum = S::as_mut_simd_f64s(self.3).0;
            let mut row = 0;
            while row < sum.len() {
                let rest = &mut sum[row..];
                row += match rest.len() {
                    1 => combine_rows::<S, 1>(simd, columns, stride, row, self.2, rest),
                    2 => combine_rows::<S, 2>(simd, columns, stride, row, self.2, rest),
                    3 => combine_rows::<S, 3>(simd, columns, stride, row, self.2, rest),
                    4 => combine_rows::<S, 4>(simd, columns, stride, row, self.2, rest),
                    5 | 10 => combine_rows::<S, 5>(simd, columns, stride, row, self.2, rest),
                    6..=8 | 12 => combine_rows::<S, 6>(simd, columns, stride, row, self.2, rest),
                    _ => combine_rows::<S, 9>(simd, columns, stride, row, self.2, rest),
                };
            }
        }
    }
    dispatch(CombineKernel(columns, stride, weights, sum));
}

#[inline(always)]
fn combine_rows<S: Simd, const ROWS: usize>(
    simd: S,
    columns: &[S::f64s],
    stride: usize,
    row: usize,
    weights: &[f64],
    sum: &mut [S::f64s],
) -> usize {
    let mut totals = [simd.splat_f64s(0.0); ROWS];
    for (j, &weight) in weights.iter().enumerate() {
        let (column, weight) = (&columns[j * stride + row..][..ROWS], simd.splat_f64s(weight));
        for i in 0..ROWS {
            totals[i] = simd.mul_add_e_f64s(column[i], weight, totals[i]);
        }
    }
    sum[..ROWS].copy_from_slice(&totals);
    ROWS
}

/// Zeroes each column of a square `matrix` from the SIMD vector that contains its diagonal entry downwards. A column is
/// stored as `component_count` real columns.
pub(crate) fn clear_lower_triangle(matrix: &mut [f64], stride: usize, component_count: usize) {
    // `black_box` prevents the compiler from emitting a `memset` call for every few vectors.
    let zero = std::hint::black_box(0.0);
    run_vectorised(
        #[inline(always)]
        || {
            let (vectors, height) = (matrix.as_chunks_mut::<LANES>().0, stride / LANES);
            for (index, panel) in vectors.chunks_exact_mut(stride.max(1)).enumerate() {
                for row in index / component_count..height {
                    unrolled!(|column| panel[column * height + row] = [zero; LANES]);
                }
            }
        },
    );
}

/// `matrix = −left · rightᵀ` on and below the diagonal. All three have `size` rows in padded columns; `matrix` is
/// square.
pub fn compute_negated_product(matrix: &mut [f64], left: &[f64], right: &[f64], size: usize) {
    struct ProductKernel<'a>(&'a mut [f64], [&'a [f64]; 2], usize);
    impl WithSimd for ProductKernel<'_> {
        type Output = ();
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let Self(matrix, factors, size) = self;
            let (stride, end_row) = (pad_to_lanes(size), size.div_ceil(S::F64_LANES));
            for first_column in (0..size).step_by(PRODUCT_WIDTH) {
                let columns = S::as_mut_simd_f64s(&mut matrix[first_column * stride..][..PRODUCT_WIDTH * stride]).0;
                let mut row = first_column / S::F64_LANES;
                while row < end_row {
                    row += match end_row - row {
                        1 => multiply_tile::<S, 1>(simd, columns, factors, [row, first_column]),
                        _ => multiply_tile::<S, 2>(simd, columns, factors, [row, first_column]),
                    };
                }
            }
        }
    }
    dispatch(ProductKernel(matrix, [left, right], size));
}

/// With two SIMD vectors of rows, a tile has enough sums to hide the latency. A third spills registers in AVX2.
const PRODUCT_WIDTH: usize = 4;

/// Writes `ROWS` SIMD vectors, from number `row`, of the `columns` of `−left · rightᵀ`. Returns `ROWS`.
#[inline(always)]
fn multiply_tile<S: Simd, const ROWS: usize>(
    simd: S,
    columns: &mut [S::f64s],
    [left, right]: [&[f64]; 2],
    [row, first_column]: [usize; 2],
) -> usize {
    let height = columns.len() / PRODUCT_WIDTH;
    let (stride, mut tile) = (height * S::F64_LANES, [[simd.splat_f64s(0.0); ROWS]; PRODUCT_WIDTH]);
    // This assertion lets the compiler remove the bounds checks in the loop.
    assert!(row <= height && ROWS <= height - row && first_column <= stride && PRODUCT_WIDTH <= stride - first_column);
    let (mut left, mut right) = (S::as_simd_f64s(left).0, right);
    while let (Some(vectors), Some(factors)) = (left.split_off(..height), right.split_off(..stride)) {
        let (vectors, factors) = (&vectors[row..][..ROWS], &factors[first_column..][..PRODUCT_WIDTH]);
        for (sums, &factor) in tile.iter_mut().zip(factors) {
            for (sum, &vector) in sums.iter_mut().zip(vectors) {
                *sum = simd.negate_mul_add_e_f64s(vector, simd.splat_f64s(factor), *sum);
            }
        }
    }
    for (column, sums) in tile.iter().enumerate() {
        columns[column * height + row..][..ROWS].copy_from_slice(sums);
    }
    ROWS
}

/// `panel = initial_tile − left · rightᵀ`, on [`LANES`] real columns, the first of which has its diagonal entry in
/// `diagonal_row`.
/// With `COMPONENTS` = 2 each pair of real columns is one complex column: its real part, then its imaginary part.
/// `left` and `right` have `size` rows in padded columns; `panel` may omit the rows above the diagonal. SIMD vectors
/// that contain only padding are not written.
#[inline(always)]
pub(crate) fn update_panel<S: Simd, const COMPONENTS: usize>(
    simd: S,
    panel: &mut [f64],
    diagonal_row: usize,
    size: usize,
    [left, right]: [&[f64]; 2],
    initial_tile: impl Fn(usize) -> Tile<S>,
) {
    let stride = pad_to_lanes(size);
    let (width, vector_count) = (LANES / COMPONENTS, stride / S::F64_LANES);
    let (panel, left) = (S::as_mut_simd_f64s(panel).0, S::as_simd_f64s(left).0);
    let terms = left.chunks_exact(COMPONENTS * vector_count).zip(right.chunks_exact(COMPONENTS * stride));
    // This assertion lets the compiler remove the bounds checks in the inner loop.
    assert!(diagonal_row <= stride && width <= stride - diagonal_row && stride < 1 << 30);
    for row in diagonal_row / S::F64_LANES..size.div_ceil(S::F64_LANES).min(vector_count) {
        let mut tile = initial_tile(row);
        for (left, right) in terms.clone() {
            let (mut vector, (re, im)) = ([left[row]; COMPONENTS], (right, &right[(COMPONENTS - 1) * stride..]));
            vector[COMPONENTS - 1] = left[(COMPONENTS - 1) * vector_count + row];
            let (re, im) = (&re[diagonal_row..][..width], &im[diagonal_row..][..width]);
            for (j, column) in tile.as_chunks_mut::<COMPONENTS>().0.iter_mut().enumerate() {
                *column = subtract_scaled(simd, *column, Complex64::new(re[j], im[j]), vector);
            }
        }
        unrolled!(|k| panel[(k + 1) * (panel.len() / LANES) + row - vector_count] = tile[k]);
    }
}

/// One SIMD vector of rows from each column of a panel.
pub(crate) type Tile<S> = [<S as Simd>::f64s; LANES];

/// Loads one SIMD vector from `values` at the possibly unaligned index `start`.
#[inline(always)]
pub(crate) fn load_unaligned<S: Simd>(values: &[f64], start: usize) -> S::f64s {
    bytemuck::pod_read_unaligned(bytemuck::cast_slice(&values[start..start + S::F64_LANES]))
}

#[inline(always)]
pub(crate) fn load_tile<S: Simd>(simd: S, panel: &[S::f64s], row: usize) -> Tile<S> {
    let mut tile = [simd.splat_f64s(0.0); LANES];
    unrolled!(|k| tile[k] = panel[k * (panel.len() / LANES) + row]);
    tile
}

/// `target − factor · vector`. Each has a real part and, if `COMPONENTS` is 2, an imaginary part.
#[inline(always)]
pub(crate) fn subtract_scaled<S: Simd, const COMPONENTS: usize>(
    simd: S,
    mut target: [S::f64s; COMPONENTS],
    factor: Complex64,
    vector: [S::f64s; COMPONENTS],
) -> [S::f64s; COMPONENTS] {
    let (a, b) = (simd.splat_f64s(factor.re), simd.splat_f64s(factor.im));
    target[0] = simd.negate_mul_add_e_f64s(vector[0], a, target[0]);
    if let ([target_re, target_im], &[re, im]) = (&mut target[..], &vector[..]) {
        *target_re = simd.mul_add_e_f64s(im, b, *target_re);
        *target_im = simd.negate_mul_add_e_f64s(im, a, simd.negate_mul_add_e_f64s(re, b, *target_im));
    }
    target
}

/// `a b`. The imaginary parts are ignored if `COMPONENTS` is 1.
#[inline(always)]
pub(crate) fn multiply<const COMPONENTS: usize>(a: Complex64, b: Complex64) -> Complex64 {
    if COMPONENTS == 1 { (a.re * b.re).into() } else { a * b }
}

/// `target − a b`. The imaginary parts are ignored if `COMPONENTS` is 1.
#[inline(always)]
pub(crate) fn subtract_product<S: Simd, const COMPONENTS: usize>(
    target: Complex64,
    a: Complex64,
    b: Complex64,
) -> Complex64 {
    // Every SIMD target has a fused multiply-add instruction; on a scalar one `mul_add` would be a slow library call.
    let multiply_subtract =
        |sum: f64, x: f64, y: f64| if S::F64_LANES > 1 { (-x).mul_add(y, sum) } else { sum - x * y };
    if COMPONENTS == 1 {
        return multiply_subtract(target.re, a.re, b.re).into();
    }
    Complex64::new(
        multiply_subtract(multiply_subtract(target.re, a.re, b.re), -a.im, b.im),
        multiply_subtract(multiply_subtract(target.im, a.re, b.im), a.im, b.re),
    )
}

#[inline(always)]
pub(crate) fn set_entry<const COMPONENTS: usize>(column: &mut [f64], row: usize, value: Complex64) {
    column[row] = value.re;
    if COMPONENTS == 2 {
        column[column.len() / 2 + row] = value.im;
    }
}
