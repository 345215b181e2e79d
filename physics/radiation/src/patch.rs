//! Patches: groups of consecutive faces that share one radiosity polynomial.

use std::collections::HashMap;
use std::f64::consts::FRAC_PI_2;
use std::ops::Range;

use inducta_common::geometry::{Bounds, Edge, Point};

use crate::error::RadiationError;
use crate::face::Face;
use crate::resolution::{MAX_DOF_COUNT, Resolution};

/// A cooled patch is minor if its length is at most this fraction of the size of the heated parts.
const MAX_MINOR_LENGTH_RATIO: f64 = 0.1;
/// Minor faces are merged only up to this multiple of their distance from a heated face, unless DOFs are scarce.
const MAX_MINOR_DISTANCE_RATIO: f64 = 1.9;
/// A heated face at least this fraction of its outline's size has the full polynomial degree. The degree drops by one
/// for each factor of three below that.
const FULL_DEGREE_LENGTH_RATIO: f64 = 0.04;
/// The tolerance for comparing the angles of arcs, in radians. A mesh only approximates its arcs.
pub const ARC_ANGLE_TOLERANCE: f64 = 2e-3;
/// The DOF budget of the intermediate coarsening levels. An LU factorisation of this size takes about 0.5 s.
const INTERMEDIATE_DOF_BUDGET: usize = 3_000;

/// One face, or a short run of faces on the same line or circle.
#[derive(Clone, Debug)]
pub struct Patch {
    pub edge: Edge,
    /// Indices of its faces, in order along it.
    pub face_indices: Vec<usize>,
    pub cooled: bool,
    /// Short and cooled, like the side of a turn.
    pub is_minor: bool,
    /// The patch starts where parts touch in a single point.
    pub starts_at_point_contact: bool,
    /// The global DOF indices of its polynomial's coefficients.
    pub dofs: Range<usize>,
}

/// The patches, and which of them form each outline. An outline is closed, or runs from the axis to the axis.
#[derive(Debug)]
pub struct Surface {
    pub patches: Vec<Patch>,
    pub outlines: Vec<Range<usize>>,
    /// The bounds of the parts that are not cooled, or of all parts if all are cooled.
    pub heated_bounds: Bounds,
}

/// Limits on patch size and polynomial degree, which reduce the DOF count.
#[derive(Clone, Copy)]
struct CoarseningLevel {
    /// The maximum number of faces in a patch that is not minor.
    max_faces: usize,
    /// The maximum mode counts of a short patch, a straight minor patch and a curved minor patch.
    short_modes: usize,
    straight_modes: usize,
    curved_modes: usize,
}

impl Surface {
    pub fn new(faces: &[Face], resolution: &Resolution) -> Result<Self, RadiationError> {
        let any_heated = faces.iter().any(|face| !face.cooled);
        let heated_bounds =
            compute_bounds(faces.iter().filter(|face| face.cooled != any_heated).map(|face| &face.edge));
        let (full_modes, reduced_modes) = (resolution.mode_count, (resolution.mode_count - 2).clamp(1, 5));
        // Coils of many turns need coarser levels. Reflective round turns need three modes for an error of 0.1 %.
        let levels = [
            (
                CoarseningLevel {
                    max_faces: 1,
                    short_modes: full_modes,
                    straight_modes: reduced_modes + 1,
                    curved_modes: reduced_modes + 1,
                },
                resolution.dof_budget,
            ),
            (
                CoarseningLevel {
                    max_faces: 1,
                    short_modes: reduced_modes,
                    straight_modes: reduced_modes,
                    curved_modes: reduced_modes + 1,
                },
                INTERMEDIATE_DOF_BUDGET,
            ),
            (
                CoarseningLevel {
                    max_faces: 4,
                    short_modes: full_modes,
                    straight_modes: reduced_modes,
                    curved_modes: reduced_modes + 1,
                },
                INTERMEDIATE_DOF_BUDGET,
            ),
            (
                CoarseningLevel {
                    max_faces: 4,
                    short_modes: reduced_modes,
                    straight_modes: 1,
                    curved_modes: 3.min(reduced_modes + 1),
                },
                MAX_DOF_COUNT,
            ),
            (
                CoarseningLevel {
                    max_faces: 16,
                    short_modes: reduced_modes,
                    straight_modes: 1,
                    curved_modes: 3.min(reduced_modes + 1),
                },
                MAX_DOF_COUNT,
            ),
        ];
        let mut dof_count = 0;
        for (level, dof_budget) in levels {
            let mut surface = Self { patches: Vec::new(), outlines: Vec::new(), heated_bounds };
            surface.trace_outlines(faces, level.max_faces)?;
            surface.assign_dofs(faces, full_modes, level);
            dof_count = surface.dof_count();
            if dof_count <= dof_budget {
                return Ok(surface);
            }
        }
        Err(RadiationError::TooManyDofs { dof_count, limit: MAX_DOF_COUNT })
    }

    pub fn dof_count(&self) -> usize {
        self.patches.last().map_or(0, |patch| patch.dofs.end)
    }

    /// Links the faces into outlines and merges them into patches. At a point contact it takes the rightmost successor,
    /// so the contact blocks radiation. A patch that is not minor has at most `max_faces` faces.
    fn trace_outlines(&mut self, faces: &[Face], max_faces: usize) -> Result<(), RadiationError> {
        let point_key = |point: Point| [point.r, point.z].map(|value| (value + 0.0).to_bits());
        let mut faces_by_start_point: HashMap<_, Vec<usize>> = HashMap::new();
        for (index, face) in faces.iter().enumerate() {
            faces_by_start_point.entry(point_key(face.edge.from)).or_default().push(index);
        }
        let is_on_axis = |point: Point| point.r <= 1e-12 * self.heated_bounds.size();
        let max_minor_length = MAX_MINOR_LENGTH_RATIO * self.heated_bounds.size();
        let mut visited = vec![false; faces.len()];
        let axis_starts = (0..faces.len()).filter(|&index| is_on_axis(faces[index].edge.from));
        // Starting a circle at a quadrant boundary splits it into exactly four patches.
        let quadrant_starts = (0..faces.len()).filter(|&index| {
            let (edge, direction) = (faces[index].edge, faces[index].edge.tangent_at(0.0));
            !edge.is_straight() && (direction.r * direction.z).abs() < ARC_ANGLE_TOLERANCE
        });
        // Any other outline starts at a corner, whatever the order of its faces. The odd slope avoids ties.
        let mut other_starts: Vec<usize> = (0..faces.len()).collect();
        let sort_key = |index: usize| faces[index].edge.from.r + 0.377 * faces[index].edge.from.z;
        other_starts.sort_by(|&a, &b| sort_key(a).total_cmp(&sort_key(b)));
        for first_index in axis_starts.chain(quadrant_starts).chain(other_starts) {
            if visited[first_index] {
                continue;
            }
            let (first_patch_index, mut index) = (self.patches.len(), first_index);
            loop {
                visited[index] = true;
                let Face { edge, cooled, .. } = faces[index];
                let starts_at_point_contact =
                    faces_by_start_point[&point_key(edge.from)].len() > 1 && !is_on_axis(edge.from);
                let is_minor = cooled && edge.length() <= max_minor_length;
                let can_merge = |patch: &Patch| match (patch.is_minor, is_minor) {
                    (true, true) => {
                        let length = patch.edge.length() + edge.length();
                        // The reflected flux varies on the scale of the distance to the heated faces.
                        let is_distant = |face: &Face| {
                            face.cooled || length < MAX_MINOR_DISTANCE_RATIO * face.edge.distance(edge.from)
                        };
                        length <= max_minor_length && (max_faces > 1 || faces.iter().all(is_distant))
                    }
                    (false, false) => patch.cooled == cooled && patch.face_indices.len() < max_faces,
                    _ => false,
                };
                match self.patches[first_patch_index..].last_mut() {
                    Some(patch) if can_merge(patch) && !starts_at_point_contact && patch.is_continued_by(&edge) => {
                        patch.edge = Edge { from: patch.edge.from, to: edge.to, sweep: patch.edge.sweep + edge.sweep };
                        patch.face_indices.push(index);
                    }
                    _ => self.patches.push(Patch {
                        edge,
                        face_indices: vec![index],
                        cooled,
                        is_minor,
                        starts_at_point_contact,
                        dofs: 0..0,
                    }),
                }
                if is_on_axis(edge.to) {
                    break;
                }
                let angle_to_face = |next_index: &usize| compute_exterior_angle(&edge, &faces[*next_index].edge);
                let successors = faces_by_start_point.get(&point_key(edge.to)).into_iter().flatten().copied();
                match successors.min_by(|a, b| angle_to_face(a).total_cmp(&angle_to_face(b))) {
                    Some(next_index) if !visited[next_index] => index = next_index,
                    Some(next_index) if next_index == first_index => break,
                    _ => return Err(RadiationError::OpenSurface { r: edge.to.r, z: edge.to.z }),
                }
            }
            self.outlines.push(first_patch_index..self.patches.len());
        }
        Ok(())
    }

    /// Assigns a DOF range to each patch. A long patch gets `full_modes` DOFs.
    fn assign_dofs(&mut self, faces: &[Face], full_modes: usize, level: CoarseningLevel) {
        let mut next_dof = 0;
        for outline in &self.outlines {
            let patches = &mut self.patches[outline.clone()];
            let Bounds { min, max } = compute_bounds(patches.iter().map(|patch| &patch.edge));
            let full_degree_length = FULL_DEGREE_LENGTH_RATIO * (max.r - min.r).max(max.z - min.z);
            for patch in patches {
                let requested_modes = match (full_degree_length / patch.edge.length()).log(3.0).ceil().max(0.0) as usize
                {
                    _ if patch.is_minor && patch.edge.is_straight() => level.straight_modes,
                    _ if patch.is_minor => level.curved_modes,
                    0 => full_modes,
                    degree_reduction => {
                        full_modes.saturating_sub(degree_reduction).max(full_modes - 2).min(level.short_modes)
                    }
                };
                // The nodes must integrate products of two modes accurately, even where they cluster at a corner.
                let node_count: usize =
                    patch.face_indices.iter().map(|&face_index| faces[face_index].nodes.len()).sum();
                patch.dofs = next_dof..next_dof + requested_modes.min(node_count.saturating_sub(2)).max(1);
                next_dof = patch.dofs.end;
            }
        }
    }
}

impl Patch {
    fn is_continued_by(&self, next: &Edge) -> bool {
        let (patch_length, next_length) = (self.edge.length(), next.length());
        let tolerance = if next.is_straight() { 1e-9 } else { ARC_ANGLE_TOLERANCE };
        (self.edge.sweep + next.sweep).abs() <= FRAC_PI_2 + tolerance
            && self.edge.is_straight() == next.is_straight()
            && self.edge.tangent_at(1.0).distance(next.tangent_at(0.0)) < tolerance
            && (self.edge.sweep * next_length / patch_length - next.sweep).abs() < tolerance
    }
}

/// Returns the angle outside the solid between `edge` and `next`, in (0, 2π). The directions are sampled slightly away
/// from the common vertex, so that curvature distinguishes tangent arcs.
pub fn compute_exterior_angle(edge: &Edge, next: &Edge) -> f64 {
    const SAMPLE_OFFSET_RATIO: f64 = 1e-4;
    let sample_offset = SAMPLE_OFFSET_RATIO * edge.length().min(next.length());
    let backward_direction = edge.tangent_at(1.0 - sample_offset / edge.length()) * -1.0;
    backward_direction.angle_to(next.tangent_at(sample_offset / next.length())).rem_euclid(std::f64::consts::TAU)
}

fn compute_bounds<'a>(edges: impl Iterator<Item = &'a Edge>) -> Bounds {
    edges.map(Edge::bounds).fold(Bounds::EMPTY, Bounds::union)
}
