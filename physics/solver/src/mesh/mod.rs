//! Mesh generation for one sample: few, large, curved, high-order elements.
//!
//! [`outlines`] merges the parts' outlines into a planar graph, [`sizing`] computes the element size at each corner,
//! and [`triangulation`] and [`refinement`] build the constrained Delaunay triangulation that [`triangles`] converts to
//! elements. [`turns`] and [`boundary_layers`] add thin quads that resolve the skin depth in conductors. Mapped
//! infinite elements close the domain, so there is no air box. [`h_refinement`] refines the result where an error
//! indicator marks it.
//!
//! Every decision uses a threshold with a margin and avoids ties, so a small change of the device moves the vertices
//! and only rarely changes the connectivity.

mod boundary_layers;
mod builder;
mod h_refinement;
mod outlines;
mod refinement;
mod sizing;
mod subdivision;
mod topology;
mod triangles;
mod triangulation;
mod turns;

use inducta_common::cancellation::Cancellation;
use inducta_common::device::Device;

use self::boundary_layers::add_boundary_layers;
use self::builder::{MAX_ELEMENTS, make_too_large_error};
pub use self::h_refinement::{Marks, Parent, split_marked_elements};
pub use self::outlines::Outlines;
pub use self::topology::{CornerKind, Element, Mesh, Side, TurnMesh};
use self::triangles::TriangleMesh;
use self::triangulation::Triangulator;
use crate::error::{SolveError, check_cancellation};
use crate::medium::Media;
use crate::resolution::Resolution;

pub fn generate_mesh(
    device: &Device,
    media: &Media,
    resolution: &Resolution,
    cancellation: &Cancellation,
) -> Result<Mesh, SolveError> {
    let outlines = Outlines::new(device)?;
    let corners = sizing::compute_corners(&outlines, media, resolution);
    let corner_kinds = corners.iter().map(|corner| corner.kind).collect();
    let mut triangles =
        TriangleMesh::new(&Triangulator::new(&outlines, corners, media, resolution)?.refine_mesh(cancellation)?);
    let mesh_turn = |(&turn, boundary): (_, &Vec<_>)| {
        turns::mesh_turn_interior(&mut triangles.builder, device, media, resolution, turn, boundary)
    };
    let turns = triangles.turn_boundaries.iter().filter_map(mesh_turn).collect();
    for body in 0..device.bodies.len() {
        check_cancellation(cancellation)?;
        add_boundary_layers(&mut triangles.builder, device, media, resolution, body, &triangles.outline_edges);
    }
    triangles.builder.add_infinite_elements(&triangles.hull, outlines.pole, resolution.magnetic_order());
    if triangles.builder.elements.len() > MAX_ELEMENTS {
        return Err(make_too_large_error());
    }
    let mesh = triangles.builder.build(outlines.device_size, turns, corner_kinds);
    mesh.find_unmatched_edge().map_or(Ok(mesh), |location| Err(SolveError::Unmeshable { location }))
}
