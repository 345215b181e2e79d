//! Local h-refinement of a finished mesh: bisects marked edges, and adds geometric layers around marked corners.
//!
//! The result is conforming. A cut crosses a quad to its opposite side, so a boundary layer stays a tensor product and
//! can be refined in one direction alone. It ends in a triangle.

use super::builder::{MAX_ELEMENTS, MeshBuilder, make_too_large_error};
use super::subdivision::{Cut, split_element};
use super::topology::{Element, Mesh, Side};
use crate::element::basis::Cell;
use crate::element::mapping::map_from_sub_cell;
use crate::error::SolveError;

/// The ratio of the sizes of successive layers around a singular corner, along an edge that is not graded.
const LAYER_RATIO: f64 = 0.27;
/// An edge shorter than this fraction of the device's size is not marked. Its cuts would be lost in rounding errors.
const MIN_RELATIVE_LENGTH: f64 = 1e-7;

/// A triangle is thin if its shortest side is below this fraction of its longest.
const THIN_TRIANGLE_RATIO: f64 = 0.21;

pub struct Marks {
    pub sides: Vec<Side>,
    /// Vertices at which a field may be singular.
    pub corners: Vec<u32>,
    /// The number of layers to add around each of `corners`.
    pub layer_count: usize,
}

/// The element of the original mesh that contains an element of the refined one.
#[derive(Clone, Copy)]
pub struct Parent {
    pub element: usize,
    /// The shape of the refined element, and its corners in the parent's reference cell.
    cell: Cell,
    reference_corners: [[f64; 2]; 4],
}

impl Parent {
    /// Maps a point from the reference cell of the refined element to that of its parent.
    pub fn map_reference_point(&self, point: [f64; 2]) -> [f64; 2] {
        map_from_sub_cell(&self.reference_corners[..self.cell.corners().len()], point)
    }
}

/// Returns the refined mesh, and the parent of each of its elements.
pub fn split_marked_elements(mesh: &Mesh, marks: &Marks) -> Result<(Mesh, Vec<Parent>), SolveError> {
    let to_parent = |(element, definition): (usize, &Element)| {
        let (cell, corners) = (definition.mapping.cell, definition.mapping.cell.corners());
        Parent { element, cell, reference_corners: [0, 1, 2, 3].map(|k| corners[k % corners.len()]) }
    };
    let mut parents: Vec<Parent> = mesh.elements.iter().enumerate().map(to_parent).collect();

    let mut cuts = EdgeCuts::new(mesh);
    marks.sides.iter().for_each(|&side| cuts.mark_side(side, 0.5));
    cuts.propagate_cuts(true);
    let mut refined = cuts.split_elements(&mut parents)?;

    let mut is_marked = vec![false; mesh.vertex_count as usize];
    marks.corners.iter().for_each(|&vertex| is_marked[vertex as usize] = true);
    for _ in 0..if marks.corners.is_empty() { 0 } else { marks.layer_count } {
        let mut cuts = EdgeCuts::new(&refined);
        for &(side, _) in &refined.edges {
            let ends = refined.elements[side.element].side_vertices(side.index);
            match ends.map(|vertex| is_marked.get(vertex as usize) == Some(&true)) {
                [true, true] => cuts.mark_side(side, 0.5),
                [true, false] => cuts.mark_side(side, LAYER_RATIO),
                [false, true] => cuts.mark_side(side, 1.0 - LAYER_RATIO),
                [false, false] => {}
            }
        }
        cuts.propagate_cuts(false);
        refined = cuts.split_elements(&mut parents)?;
    }
    Ok((refined, parents))
}

/// At most one cut on each edge of a mesh.
struct EdgeCuts<'a> {
    mesh: &'a Mesh,
    /// For each edge, its cut along its first side.
    cuts: Vec<Option<Cut>>,
    /// The cut edges, in the order of their new vertices.
    cut_edges: Vec<usize>,
}

impl<'a> EdgeCuts<'a> {
    fn new(mesh: &'a Mesh) -> Self {
        Self { mesh, cuts: vec![None; mesh.edges.len()], cut_edges: Vec::new() }
    }

    fn edge_index(&self, side: Side) -> usize {
        self.mesh.element_edges[side.element][side.index] as usize
    }

    fn get_cut(&self, side: Side) -> Option<Cut> {
        let edge = self.edge_index(side);
        self.cuts[edge].map(|cut| if self.mesh.edges[edge].0 == side { cut } else { cut.reversed() })
    }

    fn compute_length(&self, side: Side) -> f64 {
        let element = &self.mesh.elements[side.element];
        let [from, to] = element.side_corners(side.index).map(|corner| element.mapping.corners[corner]);
        from.distance(to)
    }

    /// Cuts `side` unless it is too short. The rays of an infinite element have zero length, so they are never cut.
    fn mark_side(&mut self, side: Side, parameter: f64) {
        if self.compute_length(side) > MIN_RELATIVE_LENGTH * self.mesh.device_size {
            self.add_cut(side, parameter);
        }
    }

    fn add_cut(&mut self, side: Side, parameter: f64) {
        let edge = self.edge_index(side);
        if self.cuts[edge].is_none() {
            let vertex = self.mesh.vertex_count + self.cut_edges.len() as u32;
            let cut = Cut::new(&self.mesh.elements[side.element], side.index, parameter, vertex);
            self.cuts[edge] = Some(if self.mesh.edges[edge].0 == side { cut } else { cut.reversed() });
            self.cut_edges.push(edge);
        }
    }

    /// Continues each cut across quads. With `bisects_longest_side`, a triangle that is cut on its middle side is also
    /// cut on its longest, which keeps its angles away from 180° (Rivara, Int. J. Numer. Meth. Engng 20, 1984). A thin
    /// one is cut on both long sides, so a cut crosses a gap or a wall, and refines the opposite face too.
    fn propagate_cuts(&mut self, bisects_longest_side: bool) {
        let mut visited_count = 0;
        while let Some(&edge) = self.cut_edges.get(visited_count) {
            visited_count += 1;
            let (first, second) = self.mesh.edges[edge];
            for side in std::iter::once(first).chain(second) {
                if self.mesh.elements[side.element].mapping.cell == Cell::Quad {
                    let parameter = self.get_cut(side).map_or(0.5, |cut| cut.parameter);
                    self.add_cut(Side { index: (side.index + 2) % 4, ..side }, 1.0 - parameter);
                } else if bisects_longest_side {
                    // The bias breaks ties by index.
                    let length = |side: &Side| self.compute_length(*side) * (1.0 + 1e-6 * side.index as f64);
                    let mut sides = [0, 1, 2].map(|index| Side { index, ..side });
                    sides.sort_by(|a, b| length(a).total_cmp(&length(b)));
                    if side == sides[1] {
                        self.add_cut(sides[2], 0.5);
                    } else if side == sides[2] && length(&sides[0]) < THIN_TRIANGLE_RATIO * length(&sides[2]) {
                        self.add_cut(sides[1], 0.5);
                    }
                }
            }
        }
    }

    /// Replaces each element, and its entry in `parents`, by its children. A turn's elements stay consecutive.
    fn split_elements(&self, parents: &mut Vec<Parent>) -> Result<Mesh, SolveError> {
        let mesh = self.mesh;
        let vertex_count = mesh.vertex_count + self.cut_edges.len() as u32;
        let mut builder = MeshBuilder { elements: Vec::new(), vertex_count };
        let mut first_children = vec![0];
        for ((index, element), parent) in mesh.elements.iter().enumerate().zip(std::mem::take(parents)) {
            let side_cut = |side: usize| {
                (side < element.mapping.side_count()).then(|| self.get_cut(Side { element: index, index: side }))?
            };
            let children = split_element(element, [0, 1, 2, 3].map(side_cut), |_| false, || builder.add_vertex());
            if children.is_empty() {
                builder.elements.push(*element);
                parents.push(parent);
            }
            for child in children {
                let reference_corners = child.reference_corners.map(|corner| parent.map_reference_point(corner));
                parents.push(Parent { cell: child.element.mapping.cell, reference_corners, ..parent });
                builder.elements.push(child.element);
            }
            first_children.push(builder.elements.len());
        }
        if builder.elements.len() > MAX_ELEMENTS {
            return Err(make_too_large_error());
        }
        let mut turns = mesh.turns.clone();
        for turn in &mut turns {
            turn.set_elements(first_children[turn.elements.start]..first_children[turn.elements.end]);
        }
        Ok(builder.build(mesh.device_size, turns, mesh.corner_kinds.clone()))
    }
}
