//! Selects the edges and corners to refine from the error indicators (Dörfler, SIAM J. Numer. Anal. 33, 1996).

use super::indicators::Indicator;
use crate::mesh::{CornerKind, Marks, Mesh, Side};

/// The unmarked elements keep this fraction of the target error, within the bounds on their fraction of all indicators.
const UNMARKED_ERROR: f64 = 0.3;
const UNMARKED_FRACTION_RANGE: [f64; 2] = [0.05, 0.3];
/// Indicators within this ratio of the last marked one are marked too.
const TIE_RATIO: f64 = 0.999;
/// A side is bisected if its part of the indicator is at least this fraction of the element's largest part.
const MIN_SIDE_RATIO: f64 = 0.4;
/// The assumed factor by which one layer reduces the error of a singular corner.
const LAYER_REDUCTION: f64 = 3.0;
const MAX_LAYER_COUNT: usize = 3;

/// `excess` is the ratio of the error to the target.
pub fn select_marks(mesh: &Mesh, indicators: &[Indicator], excess: f64) -> Marks {
    let totals: Vec<f64> = indicators.iter().map(|indicator| indicator.iter().sum()).collect();
    let mut ranking: Vec<usize> = (0..totals.len()).collect();
    ranking.sort_by(|&a, &b| totals[b].total_cmp(&totals[a]));
    let mut remaining: f64 = totals.iter().sum();
    let max_remaining =
        remaining * (UNMARKED_ERROR / excess).clamp(UNMARKED_FRACTION_RANGE[0], UNMARKED_FRACTION_RANGE[1]);

    let layer_count = (excess.log(LAYER_REDUCTION).ceil() as usize).clamp(1, MAX_LAYER_COUNT);
    let mut marks = Marks { sides: Vec::new(), corners: Vec::new(), layer_count };
    let mut last_total = f64::INFINITY;
    for index in ranking {
        // Mirror images have equal indicators, and rounding errors must not choose between them.
        if remaining <= max_remaining && totals[index] <= TIE_RATIO * last_total {
            break;
        }
        if remaining > max_remaining {
            (remaining, last_total) = (remaining - totals[index], totals[index]);
        }
        let (element, indicator) = (&mesh.elements[index], indicators[index]);
        let min_fraction = MIN_SIDE_RATIO * indicator.into_iter().fold(0.0, f64::max);
        for side in 0..element.mapping.side_count() {
            let vertex = element.vertices[side];
            marks.sides.extend((indicator[side] >= min_fraction).then_some(Side { element: index, index: side }));
            marks.corners.extend((mesh.corner_kind(vertex) != CornerKind::Smooth).then_some(vertex));
        }
    }
    marks
}
