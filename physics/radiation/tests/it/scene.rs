//! Builds faces as a mesher would, and sums their fluxes.

use std::f64::consts::{FRAC_PI_2, TAU};

use inducta_common::cancellation::Cancellation;
use inducta_common::geometry::{Bounds, Edge, Outline, Point};
use inducta_common::quadrature::compute_gauss_rule;
use inducta_radiation::{Enclosure, Face, Levels, Node, RadiationError};

/// The levels from which the solver starts at each accuracy.
pub const DEFAULT_LEVEL: usize = 1;
pub const FINE_LEVEL: usize = 3;
pub const FINEST_LEVEL: usize = 5;

/// Faces, each of which belongs to a numbered group.
#[derive(Clone, Debug, Default)]
pub struct Scene {
    pub faces: Vec<Face>,
    pub groups: Vec<usize>,
}

/// A quadrature node with its group and position.
#[derive(Clone, Copy, Debug)]
pub struct SceneNode {
    pub group: usize,
    pub position: Point,
    pub area: f64,
}

pub fn make_polygon(corners: &[[f64; 2]]) -> Outline {
    Outline::polygon(&corners.iter().map(|&[r, z]| Point::new(r, z)).collect::<Vec<_>>())
}

/// Its edges are the bottom, the outside, the top and the inside.
pub fn make_rectangle(r: [f64; 2], z: [f64; 2]) -> Outline {
    Outline::rectangle(Bounds { min: Point::new(r[0], z[0]), max: Point::new(r[1], z[1]) })
}

pub fn make_sphere(z: f64, radius: f64) -> Outline {
    let points = [Point::new(0.0, z - radius), Point::new(radius, z), Point::new(0.0, z + radius)];
    Outline { edges: points.array_windows().map(|&[from, to]| Edge { from, to, sweep: FRAC_PI_2 }).collect() }
}

impl Scene {
    /// Adds a heated solid on the left of `outline`, split into faces no longer than `max_face_length`. Its edges are
    /// assigned to `groups` cyclically.
    pub fn with_heated_solid(self, outline: Outline, max_face_length: f64, groups: &[usize]) -> Self {
        self.with_solid(outline, max_face_length, groups, false)
    }

    pub fn with_cooled_solid(self, outline: Outline, max_face_length: f64, groups: &[usize]) -> Self {
        self.with_solid(outline, max_face_length, groups, true)
    }

    fn with_solid(mut self, outline: Outline, max_face_length: f64, groups: &[usize], cooled: bool) -> Self {
        for (outline_edge, &group) in outline.edges.iter().zip(groups.iter().cycle()) {
            if outline_edge.is_straight() && outline_edge.from.r == 0.0 && outline_edge.to.r == 0.0 {
                continue;
            }
            let face_count = (outline_edge.length() / max_face_length - 1e-9).ceil();
            let mut from = outline_edge.from;
            for step in 1..=face_count as usize {
                let to = if step == face_count as usize {
                    outline_edge.to
                } else {
                    outline_edge.point_at(step as f64 / face_count)
                };
                let edge = Edge { from, to, sweep: outline_edge.sweep / face_count };
                let nodes = compute_gauss_rule(10).map(|(fraction, weight)| Node {
                    arc_length_fraction: fraction,
                    area: TAU * edge.point_at(fraction).r * edge.length() * weight,
                });
                self.faces.push(Face { edge, nodes: nodes.collect(), cooled });
                self.groups.push(group);
                from = to;
            }
        }
        self
    }

    pub fn collect_nodes(&self) -> Vec<SceneNode> {
        let faces = self.faces.iter().zip(&self.groups);
        faces
            .flat_map(|(face, &group)| {
                face.nodes.iter().map(move |node| SceneNode {
                    group,
                    position: face.edge.point_at(node.arc_length_fraction),
                    area: node.area,
                })
            })
            .collect()
    }

    pub fn build_enclosure(&self, level: usize) -> Enclosure {
        self.try_build_enclosure(level, &Cancellation::default()).unwrap().expect("the scene must not be convex")
    }

    pub fn try_build_enclosure(
        &self,
        level: usize,
        cancellation: &Cancellation,
    ) -> Result<Option<Enclosure>, RadiationError> {
        Enclosure::new(&self.faces, Levels { radiosity: level, view_factors: level }, cancellation)
    }

    /// The net flux at each node, given each group's emissivity.
    pub fn compute_flux(
        &self,
        level: usize,
        emissivity: &[f64],
        blackbody: impl Fn(&SceneNode) -> f64,
        ambient: f64,
    ) -> Vec<f64> {
        let (nodes, mut enclosure) = (self.collect_nodes(), self.build_enclosure(level));
        enclosure
            .set_emissivity(
                &nodes.iter().map(|node| emissivity[node.group]).collect::<Vec<_>>(),
                &Cancellation::default(),
            )
            .unwrap();
        let mut flux = vec![0.0; nodes.len()];
        enclosure.compute_net_flux(
            &nodes.iter().map(blackbody).collect::<Vec<_>>(),
            &vec![ambient; nodes.len()],
            &mut flux,
        );
        flux
    }

    /// The integral of `values` over a group.
    pub fn integrate_over_group(&self, group: usize, values: &[f64]) -> f64 {
        self.collect_nodes()
            .iter()
            .zip(values)
            .filter(|(node, _)| node.group == group)
            .map(|(node, value)| node.area * value)
            .sum()
    }

    pub fn compute_area(&self, group: usize) -> f64 {
        self.collect_nodes().iter().filter(|node| node.group == group).map(|node| node.area).sum()
    }

    pub fn compute_view_factor(&self, level: usize, source_group: usize, target_group: usize) -> f64 {
        let flux = self.compute_flux(level, &[1.0; 8], |node| f64::from(node.group == source_group), 0.0);
        -self.integrate_over_group(target_group, &flux) / self.compute_area(source_group)
    }
}

/// A disk on a stem (group 0) over a ferrite ring and two coils of square turns (group 1).
pub fn build_disk_over_coils() -> Scene {
    let disk = make_polygon(&[[0.0, -0.12], [0.01, -0.12], [0.01, 0.0], [0.25, 0.0], [0.25, 0.02], [0.0, 0.02]]);
    let mut scene = Scene::default().with_heated_solid(disk, 0.025, &[0]).with_cooled_solid(
        make_rectangle([0.012, 0.02], [-0.1, -0.035]),
        0.02,
        &[1],
    );
    for turn_index in 0..7 {
        let z = -0.0665 + 0.007 * f64::from(turn_index);
        scene = scene.with_cooled_solid(make_rectangle([0.0225, 0.0275], [z, z + 0.005]), 1.0, &[1]);
    }
    for r in [0.09, 0.114, 0.15, 0.174, 0.21, 0.234] {
        scene = scene.with_cooled_solid(make_rectangle([r, r + 0.016], [-0.03, -0.018]), 1.0, &[1]);
    }
    scene
}

/// An open crucible with a tapered floor (group 0) in a coil of round turns (group 1), moved up and out by `shift`.
pub fn build_crucible_in_coil(turn_count: u32, shift: f64) -> Scene {
    let crucible = make_polygon(&[
        [0.0, 0.0],
        [0.045, 0.0],
        [0.06, 0.015],
        [0.06, 0.13],
        [0.05, 0.13],
        [0.05, 0.04],
        [0.02, 0.015],
        [0.0, 0.015],
    ]);
    let pitch = 0.13 / f64::from(turn_count);
    (0..turn_count).fold(Scene::default().with_heated_solid(crucible, 0.025, &[0]), |scene, turn_index| {
        scene.with_cooled_solid(
            Outline::circle(Point::new(0.08 + shift, shift + pitch * (f64::from(turn_index) + 0.5)), 0.3 * pitch),
            1.0,
            &[1],
        )
    })
}
