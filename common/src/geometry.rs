//! Points, edges and shapes in the (r, z) half-plane, in metres.

use std::f64::consts::{FRAC_PI_2, TAU};
use std::ops::{Add, Mul, Sub};

use serde::{Deserialize, Serialize};

/// Points closer than this fraction of the device's size are coincident.
pub const COINCIDENCE_TOLERANCE: f64 = 1e-8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub r: f64,
    pub z: f64,
}

impl Point {
    #[inline]
    pub const fn new(r: f64, z: f64) -> Self {
        Self { r, z }
    }

    #[inline]
    pub fn dot(self, other: Self) -> f64 {
        self.r * other.r + self.z * other.z
    }

    /// Positive when `other` points to the left of `self`.
    #[inline]
    pub fn cross(self, other: Self) -> f64 {
        self.r * other.z - self.z * other.r
    }

    #[inline]
    pub fn length(self) -> f64 {
        self.dot(self).sqrt()
    }

    #[inline]
    pub fn distance(self, other: Self) -> f64 {
        (self - other).length()
    }

    #[inline]
    pub fn lerp(self, other: Self, fraction: f64) -> Self {
        self + (other - self) * fraction
    }

    /// The vector rotated by 90° counter-clockwise.
    #[inline]
    pub fn perpendicular(self) -> Self {
        Self::new(-self.z, self.r)
    }

    pub fn rotated(self, angle: f64) -> Self {
        let (sin, cos) = angle.sin_cos();
        self * cos + self.perpendicular() * sin
    }

    /// The counter-clockwise angle from `self` to `other`, in (−π, π].
    pub fn angle_to(self, other: Self) -> f64 {
        self.cross(other).atan2(self.dot(other))
    }
}

impl Add for Point {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        Self::new(self.r + other.r, self.z + other.z)
    }
}

impl Sub for Point {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        Self::new(self.r - other.r, self.z - other.z)
    }
}

impl Mul<f64> for Point {
    type Output = Self;
    #[inline]
    fn mul(self, factor: f64) -> Self {
        Self::new(self.r * factor, self.z * factor)
    }
}

/// A straight segment or a circular arc.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Edge {
    pub from: Point,
    pub to: Point,
    /// The signed arc angle in radians, positive counter-clockwise. Zero for a straight edge.
    pub sweep: f64,
}

impl Edge {
    pub const fn line(from: Point, to: Point) -> Self {
        Self { from, to, sweep: 0.0 }
    }

    #[inline]
    pub fn is_straight(&self) -> bool {
        self.sweep == 0.0
    }

    /// The centre of an arc.
    pub fn centre(&self) -> Point {
        self.from.lerp(self.to, 0.5) + (self.to - self.from).perpendicular() * (0.5 / (self.sweep / 2.0).tan())
    }

    #[inline]
    pub fn length(&self) -> f64 {
        let (chord, half_sweep) = (self.from.distance(self.to), self.sweep / 2.0);
        if self.is_straight() { chord } else { chord * half_sweep / half_sweep.sin() }
    }

    /// The point at `arc_length_fraction`: 0 at `from`, 1 at `to`.
    #[inline]
    pub fn point_at(&self, arc_length_fraction: f64) -> Point {
        if self.is_straight() {
            return self.from.lerp(self.to, arc_length_fraction);
        }
        let half_sweep = self.sweep / 2.0;
        self.from
            + (self.to - self.from).rotated(half_sweep * (arc_length_fraction - 1.0))
                * ((half_sweep * arc_length_fraction).sin() / half_sweep.sin())
    }

    /// The unit tangent at `arc_length_fraction`.
    pub fn tangent_at(&self, arc_length_fraction: f64) -> Point {
        let chord = (self.to - self.from) * (1.0 / self.from.distance(self.to));
        if self.is_straight() { chord } else { chord.rotated(self.sweep * (arc_length_fraction - 0.5)) }
    }

    /// Returns the arc-length fraction, in [0, 1], of the edge's closest point to `point`.
    #[inline]
    pub fn project_point(&self, point: Point) -> f64 {
        let arc_length_fraction = if self.is_straight() {
            let chord = self.to - self.from;
            (point - self.from).dot(chord) / chord.dot(chord)
        } else {
            let centre = self.centre();
            0.5 + (self.point_at(0.5) - centre).angle_to(point - centre) / self.sweep
        };
        arc_length_fraction.clamp(0.0, 1.0)
    }

    #[inline]
    pub fn distance(&self, point: Point) -> f64 {
        self.point_at(self.project_point(point)).distance(point)
    }

    /// The sub-edge between the arc-length fractions `start` and `end`.
    pub fn sub_edge(&self, start: f64, end: f64) -> Self {
        Self { from: self.point_at(start), to: self.point_at(end), sweep: self.sweep * (end - start) }
    }

    pub fn reversed(&self) -> Self {
        Self { from: self.to, to: self.from, sweep: -self.sweep }
    }

    pub fn bounds(&self) -> Bounds {
        let endpoint_bounds = Bounds::from_point(self.from).with_point(self.to);
        if self.is_straight() {
            return endpoint_bounds;
        }
        let centre = self.centre();
        let axis_offsets = compute_axis_offsets(centre.distance(self.from));
        axis_offsets.into_iter().fold(endpoint_bounds, |bounds, offset| {
            bounds.with_point(self.point_at(self.project_point(centre + offset)))
        })
    }
}

fn compute_axis_offsets(radius: f64) -> [Point; 4] {
    [Point::new(radius, 0.0), Point::new(0.0, radius), Point::new(-radius, 0.0), Point::new(0.0, -radius)]
}

/// An axis-aligned bounding box.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Bounds {
    pub min: Point,
    pub max: Point,
}

impl Bounds {
    pub const EMPTY: Self =
        Self { min: Point::new(f64::INFINITY, f64::INFINITY), max: Point::new(f64::NEG_INFINITY, f64::NEG_INFINITY) };

    pub fn from_point(point: Point) -> Self {
        Self { min: point, max: point }
    }

    pub fn with_point(self, point: Point) -> Self {
        self.union(Self::from_point(point))
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            min: Point::new(self.min.r.min(other.min.r), self.min.z.min(other.min.z)),
            max: Point::new(self.max.r.max(other.max.r), self.max.z.max(other.max.z)),
        }
    }

    pub fn expanded(self, margin: f64) -> Self {
        let margin = Point::new(margin, margin);
        Self { min: self.min - margin, max: self.max + margin }
    }

    pub fn contains(&self, point: Point) -> bool {
        (self.min.r..=self.max.r).contains(&point.r) && (self.min.z..=self.max.z).contains(&point.z)
    }

    /// The larger of the outer radius and the height.
    pub fn size(&self) -> f64 {
        self.max.r.max(self.max.z - self.min.z)
    }
}

/// A closed loop: each edge ends where the next begins.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Outline {
    pub edges: Vec<Edge>,
}

impl Outline {
    pub fn polygon(corners: &[Point]) -> Self {
        Self::from_vertices(corners, 0.0)
    }

    /// Counter-clockwise from the lower inner corner.
    pub fn rectangle(Bounds { min, max }: Bounds) -> Self {
        Self::polygon(&[min, Point::new(max.r, min.z), max, Point::new(min.r, max.z)])
    }

    /// Four counter-clockwise quarter arcs.
    pub fn circle(centre: Point, radius: f64) -> Self {
        Self::from_vertices(&compute_axis_offsets(radius).map(|offset| centre + offset), FRAC_PI_2)
    }

    fn from_vertices(points: &[Point], sweep: f64) -> Self {
        let next_points = points.iter().cycle().skip(1);
        Self { edges: points.iter().zip(next_points).map(|(&from, &to)| Edge { from, to, sweep }).collect() }
    }

    pub fn reversed(&self) -> Self {
        Self { edges: self.edges.iter().rev().map(Edge::reversed).collect() }
    }

    /// The signed area: positive if the outline is counter-clockwise.
    pub fn area(&self) -> f64 {
        let compute_edge_area = |edge: &Edge| {
            let segment_term = if edge.is_straight() {
                0.0
            } else {
                (edge.length() / edge.sweep).powi(2) * (edge.sweep - edge.sweep.sin())
            };
            (edge.from.cross(edge.to) + segment_term) / 2.0
        };
        self.edges.iter().map(compute_edge_area).sum()
    }

    /// Winding-number test for `point`. The result is unspecified on the outline itself.
    pub fn encloses(&self, point: Point) -> bool {
        let compute_subtended_angle = |edge: &Edge| {
            let angle = (edge.from - point).angle_to(edge.to - point);
            let is_in_circular_segment = angle * edge.sweep < 0.0 && {
                let centre = edge.centre();
                centre.distance(point) < centre.distance(edge.from)
            };
            if is_in_circular_segment { angle + TAU.copysign(edge.sweep) } else { angle }
        };
        self.edges.iter().map(compute_subtended_angle).sum::<f64>().abs() > TAU / 2.0
    }

    pub fn bounds(&self) -> Bounds {
        self.edges.iter().map(Edge::bounds).fold(Bounds::EMPTY, Bounds::union)
    }
}

/// A region whose interior is to the left of every edge: `outer` is counter-clockwise, `holes` are clockwise.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Shape {
    pub outer: Outline,
    pub holes: Vec<Outline>,
}

impl Shape {
    pub fn from_outline(outer: Outline) -> Self {
        Self { outer, holes: Vec::new() }
    }

    pub fn outlines(&self) -> impl Iterator<Item = &Outline> {
        std::iter::once(&self.outer).chain(&self.holes)
    }

    pub fn edges(&self) -> impl Iterator<Item = &Edge> {
        self.outlines().flat_map(|outline| &outline.edges)
    }

    pub fn area(&self) -> f64 {
        self.outlines().map(Outline::area).sum()
    }
}
