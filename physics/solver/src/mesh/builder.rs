//! Collects elements, and derives the edge connectivity of the finished mesh.

use inducta_common::geometry::Point;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::topology::{CornerKind, Element, Mesh, Side, TurnMesh};
use crate::element::mapping::ElementMapping;
use crate::error::SolveError;
use crate::medium::Region;

pub const MAX_ELEMENTS: usize = 200_000;

/// A mesh under construction, without edge connectivity.
pub struct MeshBuilder {
    pub elements: Vec<Element>,
    pub vertex_count: u32,
}

impl MeshBuilder {
    pub fn add_vertex(&mut self) -> u32 {
        self.vertex_count += 1;
        self.vertex_count - 1
    }

    /// Adds a mapped infinite element on each edge of `hull`. The edges are oriented counter-clockwise.
    pub fn add_infinite_elements(&mut self, hull: &[([u32; 2], [Point; 2])], pole: Point, order: usize) {
        let mut far_vertices = FxHashMap::default();
        for &([a, b], [from, to]) in hull {
            let [far_a, far_b] = [a, b].map(|vertex| *far_vertices.entry(vertex).or_insert_with(|| self.add_vertex()));
            let mapping = ElementMapping { pole: Some(pole), ..ElementMapping::from_corners(&[to, from, from, to]) };
            self.elements.push(Element::new(mapping, &[b, a, far_a, far_b], Region::Air, [order; 2]));
        }
    }

    pub fn build(self, device_size: f64, turns: Vec<TurnMesh>, corner_kinds: Vec<CornerKind>) -> Mesh {
        let mut edges: Vec<(Side, Option<Side>)> = Vec::with_capacity(2 * self.elements.len());
        let mut edge_indices = FxHashMap::with_capacity_and_hasher(edges.capacity(), FxBuildHasher);
        let mut element_edges = vec![[u32::MAX; 4]; self.elements.len()];
        for (element_index, (element, side_edges)) in self.elements.iter().zip(&mut element_edges).enumerate() {
            for (index, side_edge) in side_edges[..element.mapping.side_count()].iter_mut().enumerate() {
                let ([a, b], side) = (element.side_vertices(index), Side { element: element_index, index });
                let edge_index = *edge_indices.entry((a.min(b), a.max(b))).or_insert(edges.len());
                match edges.get_mut(edge_index) {
                    Some((_, second)) => *second = Some(side),
                    None => edges.push((side, None)),
                }
                *side_edge = edge_index as u32;
            }
        }
        Mesh {
            elements: self.elements,
            vertex_count: self.vertex_count,
            corner_kinds,
            device_size,
            edges,
            element_edges,
            turns,
        }
    }
}

pub fn make_too_large_error() -> SolveError {
    SolveError::TooLarge { quantity: "finite elements", limit: MAX_ELEMENTS }
}
