//! The mesh's data: its elements, their connectivity, and the part that belongs to each turn.

use std::ops::Range;

use inducta_common::geometry::Point;

use crate::element::basis::Basis;
use crate::element::mapping::{ElementMapping, SideCurve};
use crate::medium::Region;

#[derive(Clone, Copy, Debug)]
pub struct Element {
    pub mapping: ElementMapping,
    pub vertices: [u32; 4],
    pub region: Region,
    /// Polynomial degree of the magnetic field along u and v.
    pub order: [usize; 2],
}

impl Element {
    pub(super) fn new(mapping: ElementMapping, vertices: &[u32], region: Region, order: [usize; 2]) -> Self {
        let vertices = std::array::from_fn(|index| vertices.get(index).copied().unwrap_or(u32::MAX));
        Self { mapping, vertices, region, order }
    }

    pub fn basis(&self) -> Basis {
        Basis { cell: self.mapping.cell, order: self.order }
    }

    /// The local indices of the corners at the start and end of `side`.
    pub fn side_corners(&self, side: usize) -> [usize; 2] {
        [side, (side + 1) % self.mapping.side_count()]
    }

    pub fn side_vertices(&self, side: usize) -> [u32; 2] {
        self.side_corners(side).map(|corner| self.vertices[corner])
    }

    /// Whether `side` is opposite to its global edge, which is oriented from the lower vertex index to the higher.
    pub fn is_reversed(&self, side: usize) -> bool {
        let [from, to] = self.side_vertices(side);
        from > to
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Side {
    pub element: usize,
    pub index: usize,
}

/// Which fields may be singular at a vertex.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CornerKind {
    Smooth,
    /// The outline turns, so the magnetic field may be.
    Sharp,
    /// So may the heat flux: a heated body is re-entrant, or its neighbour or boundary condition changes.
    ThermalSingularity,
    /// Four or more outlines meet. Two good conductors may touch only here, which is the strongest singularity.
    ThermalCrossing,
}

#[derive(Clone)]
pub struct Mesh {
    pub elements: Vec<Element>,
    pub(super) vertex_count: u32,
    /// For each vertex of the outlines. These vertices come first.
    pub(super) corner_kinds: Vec<CornerKind>,
    /// The device's size, m.
    pub device_size: f64,
    /// The element sides adjacent to each edge. An edge on the axis or at infinity has only one.
    pub edges: Vec<(Side, Option<Side>)>,
    /// The index into `edges` of each side of each element.
    pub element_edges: Vec<[u32; 4]>,
    pub turns: Vec<TurnMesh>,
}

impl Mesh {
    pub fn corner_kind(&self, vertex: u32) -> CornerKind {
        self.corner_kinds.get(vertex as usize).copied().unwrap_or(CornerKind::Smooth)
    }

    /// Returns an endpoint of an edge that has one adjacent element but lies neither on the axis nor at infinity. The
    /// field would wrongly be zero on such an edge.
    pub(super) fn find_unmatched_edge(&self) -> Option<Point> {
        self.edges.iter().filter(|(_, second)| second.is_none()).find_map(|&(side, _)| {
            let element = &self.elements[side.element];
            let mut endpoints =
                element.side_corners(side.index).map(|corner| element.mapping.corners[corner]).into_iter();
            endpoints.find(|endpoint| element.mapping.pole.is_none() && endpoint.r > 1e-12 * self.device_size)
        })
    }
}

/// An edge of a closed counter-clockwise loop.
#[derive(Clone, Copy)]
pub struct BoundaryEdge {
    pub ends: [u32; 2],
    pub from: Point,
    pub curve: SideCurve,
}

/// One turn's part of the mesh.
#[derive(Clone)]
pub struct TurnMesh {
    pub coil: usize,
    /// The index range of its elements, including those of its bore.
    pub elements: Range<usize>,
    pub(super) centre: Point,
    /// The interior mesh depends only on these edges and the coil. Empty once h-refinement has changed that mesh.
    pub(super) boundary: Vec<BoundaryEdge>,
}

impl TurnMesh {
    /// Moves the turn to the elements that h-refinement made of its own.
    pub(super) fn set_elements(&mut self, elements: Range<usize>) {
        if elements.len() != self.elements.len() {
            self.boundary.clear();
        }
        self.elements = elements;
    }

    /// Whether the interior mesh is as generated, so that congruent turns have equal meshes.
    pub fn is_unrefined(&self) -> bool {
        !self.boundary.is_empty()
    }

    /// Whether `other` equals this mesh translated along the axis, up to rounding errors.
    pub fn is_axial_translation_of(&self, other: &Self) -> bool {
        let (shift, size) = (Point::new(0.0, other.centre.z - self.centre.z), self.boundary[0].from - self.centre);
        let coincide = |a: Point, b: Point| (a - b).dot(a - b) < 1e-20 * size.dot(size);
        let is_same = |(lhs, rhs): (&BoundaryEdge, &BoundaryEdge)| {
            coincide(lhs.from + shift, rhs.from) && lhs.curve.0.iter().zip(rhs.curve.0).all(|(&a, b)| coincide(a, b))
        };
        (self.coil, self.boundary.len()) == (other.coil, other.boundary.len())
            && self.boundary.iter().zip(&other.boundary).all(is_same)
    }

    pub fn boundary_edge_count(&self) -> usize {
        self.boundary.len()
    }

    /// The element sides on the turn's boundary, counter-clockwise.
    pub fn boundary_sides(&self, mesh: &Mesh) -> impl Iterator<Item = Side> {
        self.boundary.iter().filter_map(|edge| {
            self.elements.clone().find_map(|element| {
                let sides = 0..mesh.elements[element].mapping.side_count();
                let index = sides.into_iter().find(|&side| mesh.elements[element].side_vertices(side) == edge.ends)?;
                Some(Side { element, index })
            })
        })
    }
}
