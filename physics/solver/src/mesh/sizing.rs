//! Element sizes and degrees. Fields are smooth except at corners, so elements grow with their distance from one.
//!
//! The ratios here give an initial mesh that most devices need not refine. None is a round number, so that round
//! dimensions cause no ties.

use std::f64::consts::FRAC_PI_2;

use inducta_common::geometry::Point;

use super::outlines::Outlines;
use super::topology::CornerKind;
use crate::medium::{Media, Medium, Region};
use crate::resolution::Resolution;

/// The minimum corner scale relative to the device size. It bounds the number of elements that a sliver needs.
const MIN_RELATIVE_SCALE: f64 = 3e-5;

/// The ratio of a corner's scale to its shortest incident segment: where the outline is straight, where it turns but
/// the field is smooth, where the field is singular, and where the heat flux grows as 1/√distance.
const STRAIGHT_SCALE_RATIO: f64 = 0.83;
const REGULAR_SCALE_RATIO: f64 = 0.71;
const SINGULAR_SCALE_RATIO: f64 = 0.41;
const CRACK_SCALE_RATIO: f64 = 0.06;
/// A ratio that divides each side of a rectangular turn.
const TURN_SCALE_RATIO: f64 = 0.31;

/// The sizing parameters at a vertex of the outlines.
#[derive(Clone, Copy, Debug)]
pub struct Corner {
    pub position: Point,
    /// The length scale of the field's variation at this corner, m.
    pub scale: f64,
    /// How strongly the elements' parametrisation is graded towards the corner, from 0 (uniform) to 1. This weakens a
    /// singularity without extra DOFs, as quarter-point elements do at a crack tip.
    pub grading: f64,
    /// Whether it is a sharp corner of a body with eddy currents, where a field error directly affects the power.
    pub is_conductor_corner: bool,
    pub kind: CornerKind,
}

impl Corner {
    /// Returns the length scale that this corner imposes on the field at `point`.
    pub fn compute_scale_at(&self, point: Point) -> f64 {
        // From further away than about its radius a ring is a dipole, whose field falls faster.
        let distance = self.position.distance(point);
        self.scale + distance - (distance - (self.position.r + self.scale) / 2.0).max(0.0) / 2.0
    }

    /// Limits `scale` by `thickness`: a thin wall's corner is singular over the wall's thickness, not its length.
    pub fn limit_scale_to_wall(&mut self, thickness: f64, resolution: &Resolution) {
        if self.grading > 0.0 {
            self.scale = self.scale.min((4.0 * thickness).max(0.1 * self.scale) * resolution.corner_size_factor);
        }
    }
}

/// A segment incident to a vertex, oriented away from it.
#[derive(Clone, Copy)]
struct IncidentSegment {
    direction: Point,
    length: f64,
    left: Region,
    right: Region,
}

/// The sizing that a sharp corner requires: its scale relative to the shortest incident segment, and its grading.
#[derive(Clone, Copy)]
struct CornerSizing {
    scale_ratio: f64,
    grading: f64,
}

impl CornerSizing {
    const NONE: Self = Self { scale_ratio: 1.0, grading: 0.0 };

    fn merge_sizing(self, other: Self) -> Self {
        Self { scale_ratio: self.scale_ratio.min(other.scale_ratio), grading: self.grading.max(other.grading) }
    }
}

/// Returns one `Corner` for each of `outlines.points`.
pub fn compute_corners(outlines: &Outlines, media: &Media, resolution: &Resolution) -> Vec<Corner> {
    let mut incident_segments: Vec<Vec<IncidentSegment>> = vec![Vec::new(); outlines.points.len()];
    for segment in outlines.segments.iter().filter(|segment| !outlines.is_on_axis(segment)) {
        let (edge, left, right) = (outlines.edge(segment), segment.left, segment.right);
        let length = edge.length();
        incident_segments[segment.ends[0]].push(IncidentSegment {
            direction: edge.tangent_at(0.0),
            length,
            left,
            right,
        });
        incident_segments[segment.ends[1]].push(IncidentSegment {
            direction: edge.tangent_at(1.0) * -1.0,
            length,
            left: right,
            right: left,
        });
    }
    let compute_corner = |(index, (&position, incident_segments)): (usize, (&Point, &Vec<IncidentSegment>))| {
        let is_condition_endpoint = outlines.condition_endpoints.contains(&index);
        let min_length = incident_segments.iter().map(|incident| incident.length).fold(f64::INFINITY, f64::min);
        // The outline's turning angle towards the left of the first incident segment, in units of π/2. `None` at a
        // junction.
        let turning_angle = match incident_segments[..] {
            _ if is_condition_endpoint => None,
            [only] if position.r == 0.0 => Some(2.0 * only.direction.z.asin() / FRAC_PI_2),
            [first, second] if position.r > 0.0 => {
                Some((second.direction * -1.0).angle_to(first.direction) / FRAC_PI_2)
            }
            _ => None,
        };
        let adjacent_regions = incident_segments.iter().take(if turning_angle.is_some() { 1 } else { usize::MAX });
        let adjacent_regions = adjacent_regions.flat_map(|incident| [(incident.left, 1.0), (incident.right, -1.0)]);
        let sizings = adjacent_regions.clone().map(|(region, sign)| {
            let is_convex = turning_angle.is_some_and(|turning_angle| turning_angle * sign > 0.0);
            compute_corner_sizing(media.get(region), region, is_convex, min_length, resolution)
        });
        let mut sizing = sizings.fold(CornerSizing::NONE, CornerSizing::merge_sizing);
        if turning_angle.is_none() && is_crack(incident_segments, is_condition_endpoint, media) {
            sizing = sizing.merge_sizing(CornerSizing {
                scale_ratio: CRACK_SCALE_RATIO * resolution.corner_size_factor,
                grading: 0.9,
            });
        }
        // On a smooth outline, rounding errors must not create a corner.
        let sharpness = turning_angle
            .map_or(1.0, |turning_angle| if turning_angle.abs() < 1e-6 { 0.0 } else { turning_angle.abs().min(1.0) });
        let scale = min_length * (STRAIGHT_SCALE_RATIO * (1.0 - sharpness) + sizing.scale_ratio * sharpness);
        let is_coil =
            adjacent_regions.clone().any(|(region, _)| matches!(region, Region::Turn { .. } | Region::Winding(_)));
        let min_scale = MIN_RELATIVE_SCALE
            * resolution.corner_size_factor
            * if is_coil { position.r } else { outlines.device_size };
        let is_conductor = adjacent_regions
            .clone()
            .any(|(region, _)| matches!(region, Region::Body(_)) && media.get(region).is_conducting());
        let grading = sizing.grading * sharpness;
        let is_reentrant = |sign: f64| turning_angle.is_none_or(|turning_angle| turning_angle * sign < 0.0);
        let kind = match adjacent_regions.clone().any(|(region, sign)| media.get(region).heated && is_reentrant(sign)) {
            _ if sharpness == 0.0 => CornerKind::Smooth,
            true if incident_segments.len() >= 4 => CornerKind::ThermalCrossing,
            true => CornerKind::ThermalSingularity,
            false => CornerKind::Sharp,
        };
        Corner {
            position,
            scale: scale.max(min_scale),
            grading,
            is_conductor_corner: is_conductor && grading > 0.0,
            kind,
        }
    };
    outlines.points.iter().zip(&incident_segments).enumerate().map(compute_corner).collect()
}

/// Whether a junction on a heated body has a crack-type singularity: a cusp, or a possible end of a Dirichlet boundary.
fn is_crack(incident_segments: &[IncidentSegment], is_condition_endpoint: bool, media: &Media) -> bool {
    let mut media =
        incident_segments.iter().flat_map(|incident| [incident.left, incident.right]).map(|region| media.get(region));
    let is_cusp = |incident: &IncidentSegment| {
        incident_segments.iter().filter(|other| other.direction.dot(incident.direction) > 0.99).count() > 1
    };
    media.clone().any(|medium| medium.heated)
        && (is_condition_endpoint
            || media.any(|medium| medium.material_index.is_some() && !medium.heated)
            || incident_segments.iter().any(is_cusp))
}

fn compute_corner_sizing(
    medium: &Medium,
    region: Region,
    is_convex: bool,
    min_length: f64,
    resolution: &Resolution,
) -> CornerSizing {
    // For the field outside, a conductor's corner is singular down to about the skin depth.
    let relative_skin_depth = medium.min_skin_depth() / min_length;
    let (scale_ratio, grading) = match region {
        Region::Air | Region::Bore { .. } => return CornerSizing::NONE,
        Region::Turn { .. } => {
            // With one element along a side, the levels agree on the resistance up to about 23 skin depths.
            let length_in_skin_depths = min_length / medium.dominant_skin_depth;
            let (max_unrefined_depths, corner_depths) = if medium.is_power_driven { (9.0, 7.0) } else { (23.0, 15.0) };
            let scale_ratio = if length_in_skin_depths < max_unrefined_depths {
                0.61
            } else {
                (corner_depths / length_in_skin_depths).clamp(0.01, TURN_SCALE_RATIO)
            };
            (scale_ratio, 0.85 * ((relative_skin_depth.recip() - 2.5) / 7.0).clamp(0.0, 1.0))
        }
        _ if medium.permeable || (medium.heated && !is_convex) => (SINGULAR_SCALE_RATIO, 0.8),
        _ if 3.0 * relative_skin_depth < 1.0 => {
            let thin_skin_weight = 1.0 - 3.0 * relative_skin_depth;
            let scale_ratio = REGULAR_SCALE_RATIO + (SINGULAR_SCALE_RATIO - REGULAR_SCALE_RATIO) * thin_skin_weight;
            (
                if is_convex { scale_ratio.min(6.0 * relative_skin_depth).max(0.01) } else { scale_ratio },
                0.7 * thin_skin_weight,
            )
        }
        _ if medium.heated => (REGULAR_SCALE_RATIO, 0.0),
        _ => return CornerSizing { scale_ratio: REGULAR_SCALE_RATIO, grading: 0.0 },
    };
    CornerSizing { scale_ratio: scale_ratio * resolution.corner_size_factor, grading }
}

/// Returns the maximum ratio of an edge's length to its distance from a corner, for an edge in or along `region`.
pub fn select_max_length_ratio(media: &Media, region: Region, resolution: &Resolution) -> f64 {
    let medium = media.get(region);
    let is_body = matches!(region, Region::Body(_));
    if is_body && (medium.heated || medium.is_conducting()) {
        resolution.body_grading_ratio
    } else {
        resolution.air_grading_ratio
    }
}

/// Returns the magnetic field's polynomial degree in `region` and the adjacent air. In a turn, it is the tangential
/// degree.
pub fn select_order(media: &Media, region: Region, resolution: &Resolution) -> usize {
    let medium = media.get(region);
    let is_raised = match region {
        // The loss at a square corner converges slowly once the skin is thin.
        Region::Turn { .. } => medium.is_power_driven || medium.rectangle_short_side > 5.0 * medium.min_skin_depth(),
        Region::Winding(_) => true,
        _ => medium.is_conducting(),
    };
    resolution.magnetic_order() + usize::from(is_raised)
}
