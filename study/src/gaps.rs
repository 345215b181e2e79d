//! Gaps that are as narrow as the rounding of a drawing. Parts touch or they do not, and results jump between the two.

use std::ops::ControlFlow;

use inducta_common::geometry::{COINCIDENCE_TOLERANCE, Edge, Point};
use inducta_common::intersection::{split_edge, visit_intersecting_boxes};

use crate::error::InputError;
use crate::faces::Face;
use crate::parts::DeviceValidator;

/// Just below 1 µm, the roughness of a machined face: parts that are closer cannot be apart.
const MIN_GAP_M: f64 = 0.999_999e-6;
/// The limit for a device under 10 mm, as a fraction of its size.
const MIN_GAP_FRACTION: f64 = 1e-4;
/// A gap within this multiple of the limit is solved as drawn, with a warning.
const WARNING_FACTOR: f64 = 10.0;

/// Returns a warning for each pair of parts with a narrow gap, or an error for a gap below the limit.
pub fn check_gaps(validator: &DeviceValidator, faces: &[Face]) -> Result<Vec<String>, InputError> {
    let DeviceValidator { scope, tolerance, .. } = *validator;
    // The mesher merges points within twice the tolerance, so no valid gap may be that narrow.
    let min_gap = MIN_GAP_M.min(MIN_GAP_FRACTION * tolerance / COINCIDENCE_TOLERANCE).max(4.0 * tolerance);
    let max_gap = WARNING_FACTOR * min_gap;
    let neighbours = find_close_parts(validator, max_gap);
    let (mut warnings, mut reported_pairs) = (Vec::new(), Vec::new());
    for face in faces.iter().filter(|face| face.neighbour_index.is_none() && validator.is_heated(face.part_index)) {
        for &other_index in &neighbours[face.part_index] {
            let narrowest_gap = validator.with_region(other_index, |region| {
                let edges = region.find_candidate_edges(face.edge.bounds().expanded(max_gap));
                let gaps = edges.filter_map(|edge| measure_gap(&face.edge, edge, max_gap));
                gaps.filter(|gap| !gap.is_same_direction).min_by(|a, b| a.width.total_cmp(&b.width))
            });
            let Some(Gap { width, location, .. }) = narrowest_gap else { continue };
            let [(name, span), (other_name, other_span)] =
                [face.part_index, other_index].map(|index| validator.describe_part(index));
            let [width_text, limit_text] = [width, min_gap].map(|length_m| scope.format_length(length_m));
            let cause =
                format!("{name} and {other_name} have a gap of {width_text} near {}", scope.format_point(location));
            if width < min_gap {
                let hint = format!("give them the same coordinates if they touch, or a gap of at least {limit_text}");
                return Err(InputError::new(cause).with_span(span).with_span(other_span).with_hint(hint));
            }
            let pair = [face.part_index.min(other_index), face.part_index.max(other_index)];
            if !reported_pairs.contains(&pair) {
                reported_pairs.push(pair);
                warnings.push(format!("{cause}, which conducts no heat; give them the same coordinates if they touch"));
            }
        }
        if face.surface_indices.is_empty() {
            check_surface_offsets(validator, faces, face, min_gap)?;
        }
    }
    Ok(warnings)
}

/// Fails if a surface runs along `face` within `min_gap`, and would be dropped there.
fn check_surface_offsets(
    validator: &DeviceValidator,
    faces: &[Face],
    face: &Face,
    min_gap: f64,
) -> Result<(), InputError> {
    let search_bounds = face.edge.bounds().expanded(min_gap);
    let surfaces = validator.device.surfaces.iter().enumerate();
    for (index, surface) in surfaces.filter(|(_, surface)| surface.edge.bounds().intersects(&search_bounds)) {
        let Some(Gap { width, location, .. }) = measure_gap(&face.edge, &surface.edge, min_gap) else { continue };
        // It may lie on the other side of a thin film.
        if faces.iter().any(|other| other.surface_indices.contains(&index) && other.edge.distance(location) < min_gap) {
            continue;
        }
        let (name, span) = validator.describe_part(face.part_index);
        let cause = format!(
            "{} misses the face of {name} by {}",
            validator.describe_surface(index),
            validator.scope.format_length(width)
        );
        let error = validator.file.surfaces[index].build_error(cause);
        return Err(error.with_span(span).with_hint("give them the same coordinates"));
    }
    Ok(())
}

/// Returns, for each body, the parts with a material whose bounding boxes are within `max_gap` of its own.
fn find_close_parts(validator: &DeviceValidator, max_gap: f64) -> Vec<Vec<usize>> {
    let mut neighbours = vec![Vec::new(); validator.regions.len()];
    let boxes: Vec<_> = validator.part_bounds.iter().map(|bounds| bounds.expanded(max_gap)).collect();
    let _ = visit_intersecting_boxes::<()>(&boxes, |first, second| {
        for (part_index, other_index) in [(first, second), (second, first)] {
            if part_index < neighbours.len() && validator.part_material(other_index).is_some() {
                neighbours[part_index].push(other_index);
            }
        }
        ControlFlow::Continue(())
    });
    neighbours
}

struct Gap {
    /// The largest distance along it.
    width: f64,
    location: Point,
    is_same_direction: bool,
}

/// Returns the gap in which `other` runs along `face` within `max_width`.
fn measure_gap(face: &Edge, other: &Edge, max_width: f64) -> Option<Gap> {
    split_edge(face, [other], max_width).into_iter().find_map(|sub_edge| {
        let is_same_direction = sub_edge.compare_direction(other, max_width)?;
        let end_points = [sub_edge.edge.from, sub_edge.edge.to].map(|point| face.point_at(face.project_point(point)));
        let middle_width = other.distance(sub_edge.midpoint);
        let width = end_points.map(|point| other.distance(point)).into_iter().fold(middle_width, f64::max);
        // The middle of a wedge has half its width. That of the cusp at a tangent point, which is no gap, a quarter.
        (width < max_width && middle_width > 0.4 * width).then_some(Gap {
            width,
            location: sub_edge.midpoint,
            is_same_direction,
        })
    })
}
