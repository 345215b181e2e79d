//! A dense frontal matrix and its partial LDLᵀ factorisation.
//!
//! There is no pivoting. A real matrix here is positive definite; a complex one is K + jM with K, M ≥ 0 and K + M > 0,
//! for which elimination is stable as well (Higham, Math. Comp. 67, 1998).

use num_complex::Complex64;
use pulp::{Simd, WithSimd};

use crate::assembly::FrontAccumulator;
use crate::buffer::AlignedBuffer;
use crate::dense::{
    LANES, load_tile, multiply, pad_to_lanes, set_entry, subtract_product, subtract_scaled, unrolled, update_panel,
};
use crate::schur_complement::{ExtendAddMap, SchurComplementLayout};
use crate::simd::dispatch;

/// A frontal matrix is never stored in full. Each tile is summed from the assembled blocks and the extend-add of the
/// children's Schur complements. The outputs are the pivot columns of L and the front's own Schur complement.
pub struct FrontalMatrix<'a> {
    pub assembled: Option<&'a FrontAccumulator>,
    pub children: &'a mut [ExtendAddMap],
    /// The buffers that contain the children's Schur complements.
    pub schur_buffers: &'a [AlignedBuffer],
    /// Output: the pivot columns of L, with D⁻¹ on their diagonal.
    pub factor: &'a mut [f64],
    pub layout: SchurComplementLayout,
    pub output_buffer: &'a mut [f64],
    pub scratch: &'a mut AlignedBuffer,
}

impl WithSimd for FrontalMatrix<'_> {
    type Output = bool;
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> bool {
        match self.layout.component_count {
            1 => self.factorise_columns::<S, 1, LANES>(simd),
            _ => self.factorise_columns::<S, 2, { LANES / 2 }>(simd),
        }
    }
}

impl FrontalMatrix<'_> {
    /// Returns false if a pivot is zero or NaN.
    pub fn eliminate_pivots(self) -> bool {
        self.layout.front_size == 0 || dispatch(self)
    }

    /// Left-looking, by panels of `WIDTH` columns, so that each entry is assembled and updated in a register.
    #[inline(always)]
    fn factorise_columns<S: Simd, const COMPONENTS: usize, const WIDTH: usize>(self, simd: S) -> bool {
        let Self { assembled, children, schur_buffers, factor, layout, output_buffer, scratch } = self;
        let (stride, pivot_count, mut is_nonsingular) = (pad_to_lanes(layout.front_size), layout.pivot_count, true);
        let column_length = COMPONENTS * stride;
        // Scratch memory for the columns of L D, and for the current panel if it contains pivots.
        let (unscaled, pivot_panel) =
            scratch.get_scratch(pivot_count * column_length + LANES * stride).split_at_mut(pivot_count * column_length);
        for child in &mut *children {
            child.begin_front::<S>(stride);
        }
        for first_column in (0..layout.front_size).step_by(WIDTH) {
            for child in &mut *children {
                child.advance_to_panel::<COMPONENTS>(first_column);
            }
            let (assembled_panel, top_row) =
                (assembled.map(|assembled| assembled.panel(first_column / WIDTH)), first_column / LANES * LANES);
            let (length, factored_length) = (LANES * (stride - top_row), first_column.min(pivot_count) * column_length);
            let schur_panel = match first_column + WIDTH > pivot_count && pivot_count < layout.front_size {
                true => &mut output_buffer[layout.panel_offset(first_column / WIDTH)..][..length],
                false => &mut [],
            };
            let panel = if first_column < pivot_count { &mut pivot_panel[..length] } else { &mut *schur_panel };
            update_panel::<S, COMPONENTS>(
                simd,
                panel,
                first_column,
                layout.front_size,
                [&factor[..factored_length], &unscaled[..factored_length]],
                #[inline(always)]
                |row| {
                    let mut tile = match assembled_panel {
                        Some(assembled_panel) => load_tile(simd, S::as_simd_f64s(assembled_panel).0, row),
                        None => [simd.splat_f64s(0.0); LANES],
                    };
                    for child in &*children {
                        child.extend_add_tile::<S, COMPONENTS>(simd, schur_buffers, row, &mut tile);
                    }
                    tile
                },
            );
            if first_column >= pivot_count {
                continue;
            }
            let (panel, panel_pivot_count) = (&pivot_panel[..length], WIDTH.min(pivot_count - first_column));
            let diagonal = factorise_diagonal::<S, COMPONENTS, WIDTH>(panel, first_column - top_row, panel_pivot_count);
            let [columns, unscaled] = [
                &mut factor[factored_length..][..panel_pivot_count * column_length],
                &mut unscaled[factored_length..][..panel_pivot_count * column_length],
            ];
            solve_panel::<S, COMPONENTS, WIDTH>(
                simd,
                panel,
                (first_column, layout.front_size),
                &diagonal,
                [columns, unscaled, schur_panel],
            );
            for (j, column) in columns.chunks_exact_mut(column_length).enumerate() {
                let inverse = Complex64::new(diagonal[j][0][j], diagonal[j][1][j]);
                set_entry::<COMPONENTS>(column, first_column + j, inverse);
                is_nonsingular &= inverse.is_finite();
            }
        }
        is_nonsingular
    }
}

/// The columns of a panel's diagonal block, as real and imaginary parts.
type DiagonalBlock<const WIDTH: usize> = [[[f64; WIDTH]; 2]; WIDTH];

/// Factorises the diagonal block of `panel`. Returns its first `pivot_count` columns of L, with D⁻¹ on the diagonal.
#[inline(always)]
fn factorise_diagonal<S: Simd, const COMPONENTS: usize, const WIDTH: usize>(
    panel: &[f64],
    first_row: usize,
    pivot_count: usize,
) -> DiagonalBlock<WIDTH> {
    let (mut block, stride) = ([[[0.0; WIDTH]; 2]; WIDTH], panel.len() / LANES);
    for k in 0..LANES {
        block[k / COMPONENTS][k % COMPONENTS].copy_from_slice(&panel[k * stride + first_row..][..WIDTH]);
    }
    let entry_at = |column: &[[f64; WIDTH]; 2], i: usize| {
        Complex64::new(column[0][i], if COMPONENTS == 2 { column[1][i] } else { 0.0 })
    };
    unrolled!(|j| if j < WIDTH && j < pivot_count {
        let pivot = entry_at(&block[j], j);
        let inverse = if COMPONENTS == 1 { pivot.re.recip().into() } else { pivot.conj() * pivot.norm_sqr().recip() };
        let unscaled = block[j];
        unrolled!(|k| if j < k && k < WIDTH {
            let factor = multiply::<COMPONENTS>(entry_at(&unscaled, k), inverse);
            for i in k..WIDTH {
                let updated = subtract_product::<S, COMPONENTS>(entry_at(&block[k], i), entry_at(&unscaled, i), factor);
                (block[k][0][i], block[k][1][i]) = (updated.re, updated.im);
            }
            (block[j][0][k], block[j][1][k]) = (factor.re, factor.im);
        });
        (block[j][0][j], block[j][1][j]) = (inverse.re, inverse.im);
    });
    block
}

/// Triangular solve of `panel` with its factorised `diagonal` block, one SIMD vector of rows at a time. `outputs`
/// receives the pivot columns of L and of L D, and the non-pivot columns unless its third slice is empty.
#[inline(always)]
fn solve_panel<S: Simd, const COMPONENTS: usize, const WIDTH: usize>(
    simd: S,
    panel: &[f64],
    (first_column, size): (usize, usize),
    diagonal: &DiagonalBlock<WIDTH>,
    outputs: [&mut [f64]; 3],
) {
    let (panel, [columns, unscaled, schur_panel]) = (S::as_simd_f64s(panel).0, outputs);
    let (columns, unscaled) = (S::as_mut_simd_f64s(columns).0, S::as_mut_simd_f64s(unscaled).0);
    let (schur_panel, vector_count, height) =
        (S::as_mut_simd_f64s(schur_panel).0, pad_to_lanes(size) / S::F64_LANES, panel.len() / LANES);
    let (pivot_count, unscaled) = (columns.len() / (COMPONENTS * vector_count), &mut unscaled[..columns.len()]);
    let entry_at = |column: usize, row: usize| Complex64::new(diagonal[column][0][row], diagonal[column][1][row]);
    let end_row = size.div_ceil(S::F64_LANES).min(vector_count);
    // Substitution reads whole padded columns.
    for row in end_row..vector_count {
        columns.chunks_exact_mut(vector_count).for_each(|column| column[row] = simd.splat_f64s(0.0));
    }
    for row in first_column / S::F64_LANES..end_row {
        let mut tile = load_tile(simd, panel, row + height - vector_count);
        let tile_columns = tile.as_chunks_mut::<COMPONENTS>().0;
        unrolled!(|j| if j < WIDTH && j < pivot_count {
            unrolled!(|k| if j < k && k < WIDTH {
                tile_columns[k] = subtract_scaled(simd, tile_columns[k], entry_at(j, k), tile_columns[j]);
            });
            let scaled = subtract_scaled(simd, [simd.splat_f64s(0.0); COMPONENTS], -entry_at(j, j), tile_columns[j]);
            for component in 0..COMPONENTS {
                let offset = (COMPONENTS * j + component) * vector_count + row;
                (columns[offset], unscaled[offset]) = (scaled[component], tile_columns[j][component]);
            }
        } else if j < WIDTH && !schur_panel.is_empty() {
            for component in 0..COMPONENTS {
                schur_panel[(COMPONENTS * j + component + 1) * height + row - vector_count] =
                    tile_columns[j][component];
            }
        });
    }
}
