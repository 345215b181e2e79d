//! Edge and bounding-box intersection. Points within `tolerance` of each other are coincident.

use std::ops::ControlFlow;

use crate::geometry::{Bounds, Edge, Point};

impl Bounds {
    pub fn intersects(&self, other: &Self) -> bool {
        self.min.r <= other.max.r && other.min.r <= self.max.r && self.min.z <= other.max.z && other.min.z <= self.max.z
    }
}

/// Calls `visit` with the indices of each pair of intersecting `boxes`, the lower index first.
/// Uses sweep and prune along the axis on which the boxes overlap least.
pub fn visit_intersecting_boxes<B>(
    boxes: &[Bounds],
    mut visit: impl FnMut(usize, usize) -> ControlFlow<B>,
) -> ControlFlow<B> {
    let total_bounds = boxes.iter().copied().fold(Bounds::EMPTY, Bounds::union);
    let (extent, extent_sum) = (
        total_bounds.max - total_bounds.min,
        boxes.iter().fold(Point::default(), |extent_sum, bounds| extent_sum + (bounds.max - bounds.min)),
    );
    let sweep_along_r = extent_sum.r * extent.z < extent_sum.z * extent.r;
    let sweep_coordinate = |point: Point| if sweep_along_r { point.r } else { point.z };
    let mut sorted_starts: Vec<(f64, usize)> =
        boxes.iter().map(|bounds| sweep_coordinate(bounds.min)).zip(0..).collect();
    sorted_starts.sort_by(|a, b| a.0.total_cmp(&b.0));
    for (rank, &(_, first_index)) in sorted_starts.iter().enumerate() {
        let end = sweep_coordinate(boxes[first_index].max);
        for &(_, second_index) in sorted_starts[rank + 1..].iter().take_while(|(start, _)| *start <= end) {
            if boxes[first_index].intersects(&boxes[second_index]) {
                visit(first_index.min(second_index), first_index.max(second_index))?;
            }
        }
    }
    ControlFlow::Continue(())
}

/// Returns the points where two edges cross or touch, and the endpoints of any interval on which they coincide.
pub fn find_intersections(first: &Edge, second: &Edge, tolerance: f64) -> impl Iterator<Item = Point> {
    let crossings = match (first.is_straight(), second.is_straight()) {
        (true, true) => [intersect_lines(first, second), None],
        (true, false) => intersect_line_and_circle(first.from, first.tangent_at(0.0), second, tolerance),
        (false, true) => intersect_line_and_circle(second.from, second.tangent_at(0.0), first, tolerance),
        (false, false) => intersect_circles(first, second, tolerance),
    };
    let candidates = [first.from, first.to, second.from, second.to].into_iter().chain(crossings.into_iter().flatten());
    candidates.filter(move |&point| first.distance(point) <= tolerance && second.distance(point) <= tolerance)
}

fn intersect_lines(first: &Edge, second: &Edge) -> Option<Point> {
    let (first_chord, second_chord) = (first.to - first.from, second.to - second.from);
    let fraction = (second.from - first.from).cross(second_chord) / first_chord.cross(second_chord);
    fraction.is_finite().then(|| first.from + first_chord * fraction)
}

fn intersect_line_and_circle(start: Point, direction: Point, arc: &Edge, tolerance: f64) -> [Option<Point>; 2] {
    let centre = arc.centre();
    let projection = start + direction * (centre - start).dot(direction);
    let (radius, distance) = (centre.distance(arc.from), centre.distance(projection));
    if distance >= radius - tolerance {
        return [Some(projection), None];
    }
    let half_chord = ((radius - distance) * (radius + distance)).sqrt();
    [Some(projection - direction * half_chord), Some(projection + direction * half_chord)]
}

/// The intersections of two circles lie on their radical axis.
fn intersect_circles(first: &Edge, second: &Edge, tolerance: f64) -> [Option<Point>; 2] {
    let (first_centre, second_centre) = (first.centre(), second.centre());
    let centre_distance = first_centre.distance(second_centre);
    if centre_distance <= tolerance {
        return [None, None];
    }
    let (first_radius, second_radius) = (first_centre.distance(first.from), second_centre.distance(second.from));
    let centre_direction = (second_centre - first_centre) * (1.0 / centre_distance);
    let radical_offset =
        (centre_distance + (first_radius - second_radius) * (first_radius + second_radius) / centre_distance) / 2.0;
    intersect_line_and_circle(
        first_centre + centre_direction * radical_offset,
        centre_direction.perpendicular(),
        first,
        tolerance,
    )
}

/// A result of [`split_edge`]: each other edge meets it only at its endpoints, or coincides with all of it.
pub struct SubEdge {
    pub edge: Edge,
    pub midpoint: Point,
}

impl SubEdge {
    /// Returns whether this sub-edge has the same direction as `other`, or `None` if it does not lie on `other`.
    pub fn compare_direction(&self, other: &Edge, tolerance: f64) -> Option<bool> {
        let fraction = other.project_point(self.midpoint);
        (other.point_at(fraction).distance(self.midpoint) <= tolerance)
            .then(|| other.tangent_at(fraction).dot(self.edge.tangent_at(0.5)))
            .filter(|alignment| alignment.abs() > 0.5)
            .map(|alignment| alignment > 0.0)
    }
}

/// Splits `edge` at its intersections with `other_edges`. Drops sub-edges no longer than `4 * tolerance`.
pub fn split_edge<'a>(edge: &Edge, other_edges: impl IntoIterator<Item = &'a Edge>, tolerance: f64) -> Vec<SubEdge> {
    let mut split_points = vec![(0.0, edge.from), (1.0, edge.to)];
    for other in other_edges {
        split_points.extend(find_intersections(edge, other, tolerance).map(|point| (edge.project_point(point), point)));
    }
    split_points.sort_by(|a, b| a.0.total_cmp(&b.0));
    let min_fraction = 4.0 * tolerance / edge.length();
    let build_sub_edge = |endpoints: &[(f64, Point)]| SubEdge {
        edge: Edge { from: endpoints[0].1, to: endpoints[1].1, sweep: edge.sweep * (endpoints[1].0 - endpoints[0].0) },
        midpoint: edge.point_at((endpoints[0].0 + endpoints[1].0) / 2.0),
    };
    split_points
        .windows(2)
        .filter(|endpoints| endpoints[1].0 - endpoints[0].0 > min_fraction)
        .map(build_sub_edge)
        .collect()
}
