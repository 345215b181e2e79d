//! The LU factorisation with partial pivoting, in panels. faer's cannot be cancelled, and takes seconds at the largest
//! size.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::lu::partial_pivoting::factor::{lu_in_place, lu_in_place_scratch};
use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::solve_unit_lower_triangular_in_place;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, Mat, Par};
use inducta_common::cancellation::Cancellation;

use crate::error::RadiationError;

/// The multiply-adds for one panel, which take about 0.3 s.
const MAX_PANEL_WORK: usize = 4_000_000_000;

/// Replaces `matrix` by its factors. Returns the original index of each row.
pub fn factorise_in_place(matrix: &mut Mat<f64>, cancellation: &Cancellation) -> Result<Vec<usize>, RadiationError> {
    factorise_panels(matrix, MAX_PANEL_WORK / matrix.nrows().max(1).pow(2), cancellation)
}

fn factorise_panels(
    matrix: &mut Mat<f64>,
    max_width: usize,
    cancellation: &Cancellation,
) -> Result<Vec<usize>, RadiationError> {
    let size = matrix.nrows();
    let mut row_order = Vec::from_iter(0..size);
    for start in (0..size).step_by(max_width) {
        if cancellation.is_cancelled() {
            return Err(RadiationError::Cancelled);
        }
        let (height, width) = (size - start, max_width.min(size - start));
        let (left, rest) = matrix.subrows_mut(start, height).split_at_col_mut(start);
        let (mut panel, mut right) = rest.split_at_col_mut(width);
        let (mut pivots, mut inverse_pivots) = (vec![0; height], vec![0; height]);
        let mut scratch =
            MemBuffer::new(lu_in_place_scratch::<usize, f64>(height, width, Par::Seq, Default::default()));
        lu_in_place(
            panel.rb_mut(),
            &mut pivots,
            &mut inverse_pivots,
            Par::Seq,
            MemStack::new(&mut scratch),
            Default::default(),
        );

        let moves = Vec::from_iter(pivots.into_iter().enumerate().filter(|(row, source_row)| row != source_row));
        permute_entries(&mut row_order[start..], &moves);
        for column in left.col_iter_mut().chain(right.rb_mut().col_iter_mut()) {
            permute_entries(column.try_as_col_major_mut().expect("`matrix` is column-major").as_slice_mut(), &moves);
        }
        let ((diagonal, below), (mut upper, trailing)) =
            (panel.rb().split_at_row(width), right.split_at_row_mut(width));
        solve_unit_lower_triangular_in_place(diagonal, upper.rb_mut(), Par::Seq);
        matmul(trailing, Accum::Add, below, upper.rb(), -1.0, Par::Seq);
    }
    Ok(row_order)
}

/// `moves` has (index, source index) pairs.
fn permute_entries<T: Copy>(values: &mut [T], moves: &[(usize, usize)]) {
    let moved_values: Vec<T> = moves.iter().map(|&(_, source_index)| values[source_index]).collect();
    moves.iter().zip(moved_values).for_each(|(&(index, _), value)| values[index] = value);
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use super::*;

    #[test]
    fn gives_same_factors_for_any_panel_width_until_cancelled() {
        let (matrix, cancellation) = (
            Mat::from_fn(23, 23, |row, column| ((row * row * 7 + column * column * row + column) as f64).sin()),
            Cancellation::default(),
        );
        let [(whole, expected_order), (panelled, row_order)] = [23, 5].map(|width| {
            let mut factors = matrix.clone();
            let row_order = factorise_panels(&mut factors, width, &cancellation).unwrap();
            (factors, row_order)
        });
        assert!(row_order == expected_order && !row_order.is_sorted());
        assert!((whole - panelled).norm_max() < 1e-10);
        cancellation.cancel();
        assert_matches!(factorise_in_place(&mut matrix.clone(), &cancellation), Err(RadiationError::Cancelled));
    }
}
