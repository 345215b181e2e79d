//! The chambers into which the throats divide the air: the faces of the planar graph of walls and throats.

use inducta_common::geometry::{Edge, Outline};
use petgraph::unionfind::UnionFind;

use super::throats::Throats;
use super::walls::{Wall, compute_clockwise_angle};

/// Edges that are tangent at a vertex are ordered by their directions at this fraction of the device's size from it.
const TANGENT_OFFSET: f64 = 1e-6;

pub struct Chambers {
    /// The area of the bodies' walls in each chamber.
    pub wall_areas: Vec<f64>,
    /// The chambers on the two sides of each throat, and its area.
    pub openings: Vec<([usize; 2], f64)>,
    /// The chamber that extends to infinity.
    pub exterior_index: usize,
    pub intervals: Vec<WallInterval>,
}

/// The part of a wall between two consecutive vertices.
pub struct WallInterval {
    pub wall_index: usize,
    pub fractions: [f64; 2],
    pub chamber_index: usize,
}

impl Chambers {
    pub fn new(walls: &[Wall], throats: &Throats, device_size: f64) -> Self {
        // Each half-edge has a chamber on its left. Those of the intervals come first, then two for each throat.
        let (mut half_edges, mut intervals) = (Vec::new(), Vec::new());
        for (wall_index, (wall, added_vertices)) in walls.iter().zip(&throats.wall_vertices).enumerate() {
            let mut vertices = [&[(0.0, wall.ends[0]), (1.0, wall.ends[1])], &added_vertices[..]].concat();
            vertices.sort_by(|a, b| a.0.total_cmp(&b.0));
            for &[(start, start_vertex), (end, end_vertex)] in vertices.array_windows() {
                half_edges.push((wall.edge.sub_edge(start, end), [start_vertex, end_vertex]));
                intervals.push(WallInterval { wall_index, fractions: [start, end], chamber_index: 0 });
            }
        }
        for throat in &throats.list {
            half_edges.extend([(throat.edge, throat.ends), (throat.edge.reversed(), [throat.ends[1], throat.ends[0]])]);
        }
        let loop_indices = trace_loops(&half_edges, throats.vertex_count, device_size);
        // The hull's walls come last.
        let exterior_index = loop_indices[intervals.len() - 1];
        let chamber_indices = assign_islands(&half_edges, &loop_indices, exterior_index);
        let get_chamber = |half_edge_index: usize| chamber_indices[loop_indices[half_edge_index]];

        let mut wall_areas = vec![0.0; chamber_indices.len()];
        for (index, interval) in intervals.iter_mut().enumerate() {
            interval.chamber_index = get_chamber(index);
            wall_areas[interval.chamber_index] += walls[interval.wall_index].compute_body_area(interval.fractions);
        }
        let openings = throats.list.iter().zip((intervals.len()..).step_by(2));
        let openings = openings.map(|(throat, index)| ([index, index + 1].map(get_chamber), throat.area)).collect();
        Self { wall_areas, openings, exterior_index, intervals }
    }
}

/// Links each half-edge to the sharpest left turn at its end. Returns the index of each one's loop, counted from zero.
fn trace_loops(half_edges: &[(Edge, [usize; 2])], vertex_count: usize, device_size: f64) -> Vec<usize> {
    let compute_direction =
        |edge: &Edge| edge.tangent_at(0.0).rotated(TANGENT_OFFSET * device_size * edge.sweep / edge.length());
    let mut leaving = vec![Vec::new(); vertex_count];
    for (index, (edge, [start_vertex, _])) in half_edges.iter().enumerate() {
        leaving[*start_vertex].push((index, compute_direction(edge)));
    }
    let mut loops = UnionFind::<usize>::new(half_edges.len());
    for (index, (edge, [_, end_vertex])) in half_edges.iter().enumerate() {
        let backward = compute_direction(&edge.reversed());
        let turns =
            leaving[*end_vertex].iter().map(|&(next, direction)| (next, compute_clockwise_angle(backward, direction)));
        if let Some((next_index, _)) = turns.min_by(|a, b| a.1.total_cmp(&b.1)) {
            loops.union(index, next_index);
        }
    }
    let labels = loops.into_labeling();
    let roots: Vec<usize> = (0..labels.len()).filter(|&index| labels[index] == index).collect();
    labels.iter().map(|label| roots.partition_point(|root| root < label)).collect()
}

/// Returns the chamber of each loop. A counter-clockwise loop is a chamber. A clockwise one surrounds solids, and
/// belongs to the smallest chamber that encloses it.
fn assign_islands(half_edges: &[(Edge, [usize; 2])], loop_indices: &[usize], exterior_index: usize) -> Vec<usize> {
    let loop_count = loop_indices.iter().max().map_or(0, |index| index + 1);
    let mut loops = vec![Outline { edges: Vec::new() }; loop_count];
    half_edges.iter().zip(loop_indices).for_each(|((edge, _), &index)| loops[index].edges.push(*edge));
    let compute_area = |Outline { edges }: &Outline| {
        // About a local origin, so that rounding cannot change the sign of a tiny loop.
        let origin = edges[0].from;
        let shift_edge = |edge: &Edge| Edge { from: edge.from - origin, to: edge.to - origin, sweep: edge.sweep };
        Outline { edges: edges.iter().map(shift_edge).collect() }.area()
    };
    let areas: Vec<f64> = loops.iter().map(compute_area).collect();
    let mut inner_indices: Vec<usize> =
        (0..loop_count).filter(|&index| areas[index] >= 0.0 && index != exterior_index).collect();
    inner_indices.sort_by(|&a, &b| areas[a].total_cmp(&areas[b]));
    let find_chamber = |index: usize| {
        if areas[index] >= 0.0 {
            return index;
        }
        let point = loops[index].edges[0].point_at(0.5);
        inner_indices.iter().copied().find(|&inner_index| loops[inner_index].encloses(point)).unwrap_or(exterior_index)
    };
    (0..loop_count).map(find_chamber).collect()
}
