//! The narrow cross-sections of the air: segments from a wall to the nearest point of another wall or the axis.
//!
//! Two walls are closest at an end of one of them, or where an arc is parallel to the other, so throats start there.

use std::f64::consts::PI;
use std::ops::ControlFlow;

use inducta_common::geometry::{Edge, Point};
use inducta_common::intersection::{find_intersections, visit_intersecting_boxes};

use super::walls::{Wall, compute_clockwise_angle};

/// As fractions of a throat's width: the distance within which its end moves to an existing vertex, and that within
/// which it touches another edge.
const SNAP_FRACTION: f64 = 1e-3;
const CONTACT_FRACTION: f64 = 1e-4;

pub struct Throat {
    pub edge: Edge,
    pub ends: [usize; 2],
    pub area: f64,
}

/// Throats that lie in the air, and cross neither a wall nor each other.
#[derive(Default)]
pub struct Throats {
    pub list: Vec<Throat>,
    /// For each wall, the arc-length fraction and the index of each vertex that a throat adds to it, in no order.
    pub wall_vertices: Vec<Vec<(f64, usize)>>,
    pub vertex_count: usize,
}

/// A point on a wall.
#[derive(Clone, Copy)]
struct Anchor {
    wall_index: usize,
    fraction: f64,
    position: Point,
}

struct Candidate {
    source: Anchor,
    target: Anchor,
    area: f64,
}

impl Throats {
    /// Finds the throats of at most `max_area`. Walls within `tolerance` of each other touch.
    pub fn new(walls: &[Wall], vertex_count: usize, max_area: f64, tolerance: f64) -> Self {
        let pairs = find_close_pairs(walls, max_area);
        let mut candidates: Vec<Candidate> = pairs
            .iter()
            .flat_map(|&pair| list_candidates(walls, pair, tolerance))
            .filter(|candidate| candidate.area <= max_area)
            .collect();
        if candidates.is_empty() {
            return Self::default();
        }
        candidates.sort_by(|a, b| a.area.total_cmp(&b.area));
        let mut neighbours: Vec<Vec<usize>> = (0..walls.len()).map(|wall_index| vec![wall_index]).collect();
        pairs.iter().for_each(|&[source_index, target_index]| neighbours[source_index].push(target_index));
        let mut throats = Self { list: Vec::new(), wall_vertices: vec![Vec::new(); walls.len()], vertex_count };
        let mut edges_by_source: Vec<Vec<Edge>> = vec![Vec::new(); walls.len()];
        for Candidate { source, target, area } in candidates {
            let snap_distance = SNAP_FRACTION * source.position.distance(target.position);
            let [(from, source_vertex), (to, target_vertex)] =
                [source, target].map(|anchor| throats.snap_to_vertex(walls, anchor, snap_distance));
            let (edge, nearby_indices) = (Edge::line(from, to), &neighbours[source.wall_index]);
            let nearby_walls = nearby_indices.iter().map(|&wall_index| &walls[wall_index]);
            let nearby_throats = nearby_indices.iter().flat_map(|&wall_index| &edges_by_source[wall_index]);
            let mut obstacles = nearby_walls.clone().map(|wall| &wall.edge).chain(nearby_throats);
            if target_vertex.is_some_and(|vertex| points_into_solid(nearby_walls, vertex, from - to))
                || obstacles.any(|obstacle| is_blocked_by(&edge, obstacle))
            {
                continue;
            }
            let ends = [(source, source_vertex), (target, target_vertex)]
                .map(|(anchor, vertex)| vertex.unwrap_or_else(|| throats.add_vertex(anchor)));
            edges_by_source[source.wall_index].push(edge);
            throats.list.push(Throat { edge, ends, area });
        }
        throats
    }

    /// Returns the position and index of a vertex of the anchor's wall within `max_distance`, or else its own position.
    fn snap_to_vertex(&self, walls: &[Wall], anchor: Anchor, max_distance: f64) -> (Point, Option<usize>) {
        let Wall { edge, ends, .. } = walls[anchor.wall_index];
        let added_vertices =
            self.wall_vertices[anchor.wall_index].iter().map(|&(fraction, vertex)| (edge.point_at(fraction), vertex));
        let mut vertices = [(edge.from, ends[0]), (edge.to, ends[1])].into_iter().chain(added_vertices);
        vertices
            .find(|(position, _)| position.distance(anchor.position) < max_distance)
            .map_or((anchor.position, None), |(position, vertex)| (position, Some(vertex)))
    }

    fn add_vertex(&mut self, anchor: Anchor) -> usize {
        self.wall_vertices[anchor.wall_index].push((anchor.fraction, self.vertex_count));
        self.vertex_count += 1;
        self.vertex_count - 1
    }
}

/// Returns the index pairs of walls that a throat of `max_area` may join, each in both orders.
fn find_close_pairs(walls: &[Wall], max_area: f64) -> Vec<[usize; 2]> {
    let compute_search_box = |wall: &Wall| {
        let bounds = wall.edge.bounds();
        bounds.expanded((max_area / PI).sqrt().min(max_area / (PI * bounds.min.r.abs())))
    };
    // The hull's walls come last, and are far from all others.
    let boxes: Vec<_> = walls.iter().take_while(|wall| !wall.is_on_hull).map(compute_search_box).collect();
    let mut pairs = Vec::new();
    let _ = visit_intersecting_boxes::<()>(&boxes, |first, second| {
        pairs.extend([[first, second], [second, first]]);
        ControlFlow::Continue(())
    });
    pairs
}

/// Lists the segments from the start of the source wall, and from its point that is parallel to the target wall, to the
/// air side of the target wall.
fn list_candidates(
    walls: &[Wall],
    [source_index, target_index]: [usize; 2],
    tolerance: f64,
) -> impl Iterator<Item = Candidate> {
    let (source_wall, target_wall) = (&walls[source_index], &walls[target_index]);
    let (source_edge, target_edge) = (source_wall.edge, target_wall.edge);
    let start_fraction = (!target_wall.ends.contains(&source_wall.ends[0])).then_some(0.0);
    let centre = (!source_edge.is_straight()).then(|| source_edge.centre());
    // Concentric arcs are parallel everywhere, so their ends suffice.
    let parallel_fraction = centre
        .filter(|&centre| target_edge.is_straight() || target_edge.centre().distance(centre) > tolerance)
        .map(|centre| source_edge.project_point(target_edge.point_at(target_edge.project_point(centre))))
        .filter(|&fraction| 0.0 < fraction && fraction < 1.0);
    start_fraction.into_iter().chain(parallel_fraction).filter_map(move |source_fraction| {
        let from = source_edge.point_at(source_fraction);
        let target_fraction = target_edge.project_point(from);
        let to = target_edge.point_at(target_fraction);
        let width = from.distance(to);
        (width > tolerance && target_edge.tangent_at(target_fraction).cross(from - to) > 0.0).then(|| Candidate {
            source: Anchor { wall_index: source_index, fraction: source_fraction, position: from },
            target: Anchor { wall_index: target_index, fraction: target_fraction, position: to },
            // A frustum. The lower limit keeps a long segment beside the axis from counting as narrow.
            area: PI * width * (from.r + to.r).max(width),
        })
    })
}

/// Whether `direction` points from `vertex` into a solid. The air is counter-clockwise from each wall that leaves it.
fn points_into_solid<'a>(walls: impl Iterator<Item = &'a Wall> + Clone, vertex: usize, direction: Point) -> bool {
    let [leaving_angle, arriving_angle] = [(0, 1.0), (1, -1.0)].map(|(end_index, sign)| {
        let incident_walls = walls.clone().filter(|wall| wall.ends[end_index] == vertex);
        let tangents = incident_walls.map(|wall| wall.edge.tangent_at(end_index as f64) * sign);
        tangents.map(|tangent| compute_clockwise_angle(direction, tangent)).fold(f64::INFINITY, f64::min)
    });
    arriving_angle < leaving_angle
}

/// Whether `obstacle` meets `throat` anywhere but at its ends.
fn is_blocked_by(throat: &Edge, obstacle: &Edge) -> bool {
    let tolerance = CONTACT_FRACTION * throat.length();
    let is_interior = |point: Point| point.distance(throat.from).min(point.distance(throat.to)) > 2.0 * tolerance;
    let distance = obstacle.distance(throat.point_at(0.5));
    distance <= tolerance
        || (distance < throat.length() && find_intersections(throat, obstacle, tolerance).any(is_interior))
}
