//! Element geometry: a polynomial mapping from the reference cell to the (r, z) plane, and its Jacobian.

use inducta_common::geometry::{Bounds, Edge, Point};
use inducta_sparse::buffer::AlignedBuffer;
use inducta_sparse::dense::run_vectorised;

use super::basis::{Basis, Cell, Dual, Scalar};
use super::quadrature::QuadratureRule;
use super::reference::ReferenceElement;
use crate::error::SolveError;

/// The polynomial degree of a curved side. It approximates a quarter circle within 1e-5 of the radius.
const GEOMETRY_DEGREE: usize = 5;

/// The coefficients of a side's modes: its deviation from a uniformly parametrised straight line.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SideCurve(pub [Point; GEOMETRY_DEGREE - 1]);

impl SideCurve {
    /// Interpolates a curve over 0..1 at the Chebyshev-Lobatto points.
    pub fn fit_curve(curve: impl Fn(f64) -> Point) -> Self {
        const NODES: [f64; 2] = [0.309_016_994_374_947_45, 0.809_016_994_374_947_5];
        let (start, end) = (curve(0.0), curve(1.0));
        // The modes are t (1 − t) times 1, x, (5x² − 1)/4 and (7x³ − 3x)/4, where x = 2t − 1.
        let kernel = |x: f64| (curve((1.0 + x) / 2.0) - start.lerp(end, (1.0 + x) / 2.0)) * (4.0 / (1.0 - x * x));
        let [(even_0, odd_0), (even_1, odd_1)] = NODES.map(|x| {
            let (positive, negative) = (kernel(x), kernel(-x));
            ((positive + negative) * 0.5, (positive - negative) * (0.5 / x))
        });
        let [square_0, square_1] = NODES.map(|x| x * x);
        let quadratic = (even_1 - even_0) * (4.0 / (5.0 * (square_1 - square_0)));
        let cubic = (odd_1 - odd_0) * (4.0 / (7.0 * (square_1 - square_0)));
        let constant = even_0 - quadratic * ((5.0 * square_0 - 1.0) / 4.0);
        Self([constant, odd_0 - cubic * ((7.0 * square_0 - 3.0) / 4.0), quadratic, cubic])
    }

    /// A straight side whose parametric speed is reduced by the fractions `start` and `end` at its endpoints.
    pub fn new_graded(chord: Point, [start, end]: [f64; 2]) -> Self {
        let zero = Point::default();
        // With one graded end a quadratic suffices, which costs less of the element's approximation order.
        let common_grading = start.min(end);
        Self([chord * (end - start), chord * common_grading, zero, zero])
    }

    pub fn reversed(self) -> Self {
        let [a, b, c, d] = self.0;
        Self([a, b * -1.0, c, d * -1.0])
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ElementMapping {
    pub cell: Cell,
    /// Counter-clockwise. A triangle leaves the last unused.
    pub corners: [Point; 4],
    pub side_curves: [SideCurve; 4],
    /// The coefficients of the lowest interior modes. Without them, a child of a graded element could be inverted.
    pub interior: Option<[Point; 4]>,
    /// For a mapped infinite element, the origin of its rays. The distance from the pole grows as 1 / (1 − v).
    pub pole: Option<Point>,
}

impl ElementMapping {
    pub fn from_corners(corners: &[Point]) -> Self {
        let cell = if corners.len() == 3 { Cell::Triangle } else { Cell::Quad };
        let corners = std::array::from_fn(|index| corners.get(index).copied().unwrap_or_default());
        Self { cell, corners, side_curves: Default::default(), interior: None, pole: None }
    }

    pub fn side_count(&self) -> usize {
        self.cell.corners().len()
    }

    pub fn is_straight(&self) -> bool {
        // Branchless: a branch per coefficient would cost more than reading all of them.
        self.side_curves.iter().fold(self.interior.is_none(), |all_zero, side_curve| {
            side_curve.0.iter().fold(all_zero, |all_zero, term| all_zero & (term.r == 0.0) & (term.z == 0.0))
        })
    }

    fn compute_chord(&self, side: usize) -> Point {
        self.corners[(side + 1) % self.side_count()] - self.corners[side]
    }

    /// Whether any side deviates from its chord.
    pub fn has_arc(&self) -> bool {
        (0..self.side_count()).any(|side| {
            let chord = self.compute_chord(side);
            self.side_curves[side].0[0].cross(chord).abs() > 1e-6 * chord.dot(chord)
        })
    }

    fn basis(&self) -> Basis {
        Basis { cell: self.cell, order: [if self.is_straight() { 1 } else { GEOMETRY_DEGREE }; 2] }
    }

    /// Returns the mapping's coefficients in the mode order of `basis()`, and the number of them that are used.
    fn collect_coefficients(&self) -> ([Point; 4 * GEOMETRY_DEGREE + 6], usize) {
        let (mut coefficients, side_count) = ([Point::default(); _], self.side_count());
        coefficients[..4].copy_from_slice(&self.corners);
        for (modes, side_curve) in
            coefficients[side_count..].as_chunks_mut().0.iter_mut().zip(&self.side_curves[..side_count])
        {
            *modes = side_curve.0;
        }
        let boundary_mode_count = side_count * self.basis().order[0];
        let Some(interior) = self.interior else { return (coefficients, boundary_mode_count) };
        // The basis lists its interior modes in rows of equal degree in x.
        let row_length = GEOMETRY_DEGREE - if self.cell == Cell::Triangle { 2 } else { 1 };
        coefficients[boundary_mode_count..][..2].copy_from_slice(&interior[..2]);
        coefficients[boundary_mode_count + row_length..][..2].copy_from_slice(&interior[2..]);
        (coefficients, boundary_mode_count + row_length + 2)
    }

    /// Maps the reference coordinates (`u`, `v`) to (r, z).
    pub fn map_coordinates<T: Scalar>(&self, u: T, v: T) -> (T, T) {
        let (mut r, mut z, mut index, side_count) = (T::from(0.0), T::from(0.0), 0, self.side_count());
        self.basis().evaluate_boundary_modes(u, v, &mut |mode| {
            let coefficient = match index - side_count.min(index) {
                _ if index < side_count => self.corners[index],
                side_mode => self.side_curves[side_mode / (GEOMETRY_DEGREE - 1)].0[side_mode % (GEOMETRY_DEGREE - 1)],
            };
            (r, z, index) = (r + mode * coefficient.r, z + mode * coefficient.z, index + 1);
        });
        if let Some(interior) = self.interior {
            for (mode, coefficient) in self.evaluate_interior_modes(u, v).into_iter().zip(interior) {
                (r, z) = (r + mode * coefficient.r, z + mode * coefficient.z);
            }
        }
        (r, z)
    }

    /// The cell's bubble function times 1, y, x and xy, where x and y run from −1 to 1. A triangle has no fourth.
    fn evaluate_interior_modes<T: Scalar>(&self, u: T, v: T) -> [T; 4] {
        let (one, y) = (T::from(1.0), v + v - T::from(1.0));
        if self.cell == Cell::Triangle {
            let bubble = (one - u - v) * u * v;
            return [bubble, bubble * y, bubble * (u + u + v - one), T::from(0.0)];
        }
        let (bubble, x) = (u * (one - u) * v * (one - v), u + u - one);
        [bubble, bubble * y, bubble * x, bubble * x * y]
    }

    /// Sets `interior` so that the mapping interpolates `target` at interior points.
    fn fit_interior(&mut self, target: impl Fn([f64; 2]) -> Point) {
        let kernel = |[u, v]: [f64; 2]| {
            (target([u, v]) - self.map_point([u, v])) * self.evaluate_interior_modes(u, v)[0].recip()
        };
        self.interior = Some(if self.cell == Cell::Triangle {
            // (x, y) is (−1/4, −1/2), (1/4, −1/2) and (0, 0).
            let [left, right, top] = [[0.25, 0.25], [0.5, 0.25], [0.25, 0.5]].map(kernel);
            [top, top * 2.0 - left - right, (right - left) * 2.0, Point::default()]
        } else {
            // x and y are ±1/2.
            let [a, b, c, d] = [[0.25, 0.25], [0.75, 0.25], [0.75, 0.75], [0.25, 0.75]].map(kernel);
            [(a + b + c + d) * 0.25, (c + d - a - b) * 0.5, (b + c - a - d) * 0.5, a + c - b - d]
        });
    }

    pub fn map_point(&self, [u, v]: [f64; 2]) -> Point {
        let (r, z) = self.map_coordinates(u, v);
        Point::new(r, z)
    }

    /// The reference point at `fraction` (0 to 1) of `side`.
    pub fn reference_point_on_side(&self, side: usize, fraction: f64) -> [f64; 2] {
        let corners = self.cell.corners();
        lerp(corners[side], corners[(side + 1) % corners.len()], fraction)
    }

    /// The line or arc that a side on a part's outline follows.
    pub fn side_edge(&self, side: usize) -> Edge {
        let (from, to) = (self.corners[side], self.corners[(side + 1) % self.side_count()]);
        let middle = self.map_point(self.reference_point_on_side(side, 0.5));
        let sweep = 2.0 * (middle - from).angle_to(to - middle);
        Edge { from, to, sweep: if sweep.abs() < 1e-7 { 0.0 } else { sweep } }
    }

    /// Returns the mapping of the sub-cell whose corners are the reference points `corners`.
    pub fn restrict_to(&self, corners: &[[f64; 2]]) -> Self {
        let points: Vec<Point> = corners.iter().map(|&corner| self.map_point(corner)).collect();
        let mut child = Self { pole: self.pole, ..Self::from_corners(&points) };
        if !self.is_straight() {
            for (side, &start) in corners.iter().enumerate() {
                let end = corners[(side + 1) % corners.len()];
                child.side_curves[side] = SideCurve::fit_curve(|fraction| self.map_point(lerp(start, end, fraction)));
            }
            child.fit_interior(|point| self.map_point(map_from_sub_cell(corners, point)));
        }
        child
    }

    /// A bounding box of the element.
    pub fn bounds(&self) -> Bounds {
        let corners =
            self.corners[..self.side_count()].iter().fold(Bounds::EMPTY, |bounds, &corner| bounds.with_point(corner));
        let max_deviation = |side: usize| {
            let chord = self.compute_chord(side);
            self.side_curves[side].0.iter().map(|term| term.cross(chord).abs()).sum::<f64>() / (4.0 * chord.length())
        };
        corners.expanded((0..self.side_count()).map(max_deviation).fold(0.0, f64::max))
    }

    /// Inverts the mapping by Newton's method from `guess`, clamped to the cell. Returns the reference point and the
    /// distance of its image from `target`.
    pub fn invert_mapping(&self, target: Point, guess: [f64; 2]) -> ([f64; 2], f64) {
        let mut reference_point = guess;
        for _ in 0..20 {
            let (u, v) = Dual::from_coordinates(reference_point);
            let (r, z) = self.map_coordinates(u, v);
            let (residual, determinant) = (target - Point::new(r.value, z.value), r.du * z.dv - r.dv * z.du);
            let step = [z.dv * residual.r - r.dv * residual.z, r.du * residual.z - z.du * residual.r]
                .map(|step| step / determinant);
            if !(step[0] + step[1]).is_finite() {
                break;
            }
            let previous = std::mem::replace(&mut reference_point, [0.0; 2]);
            reference_point = self.cell.clamp([previous[0] + step[0], previous[1] + step[1]]);
            if (reference_point[0] - previous[0]).abs() + (reference_point[1] - previous[1]).abs() < 1e-6 {
                break;
            }
        }
        (reference_point, self.map_point(reference_point).distance(target))
    }
}

/// Maps a point from the reference cell of a sub-cell to that of its parent, in which it has the given `corners`.
pub fn map_from_sub_cell(corners: &[[f64; 2]], [u, v]: [f64; 2]) -> [f64; 2] {
    match *corners {
        [a, b, c, d] => lerp(lerp(a, b, u), lerp(d, c, u), v),
        _ => [0, 1].map(|axis| (1.0 - u - v) * corners[0][axis] + u * corners[1][axis] + v * corners[2][axis]),
    }
}

pub fn lerp(start: [f64; 2], end: [f64; 2], fraction: f64) -> [f64; 2] {
    [0, 1].map(|axis| start[axis] + (end[axis] - start[axis]) * fraction)
}

/// An element's radii, area weights and inverse Jacobians at the points of a quadrature rule.
#[derive(Default)]
pub struct GeometricFactors {
    columns: AlignedBuffer,
    stride: usize,
    point_count: usize,
    areas: AlignedBuffer,
}

impl GeometricFactors {
    pub fn new(mapping: &ElementMapping, rule: QuadratureRule) -> Result<Self, SolveError> {
        let mut geometry = Self::default();
        geometry.update_from_mapping(mapping, rule)?;
        Ok(geometry)
    }

    pub fn update_from_mapping(&mut self, mapping: &ElementMapping, rule: QuadratureRule) -> Result<(), SolveError> {
        let reference = ReferenceElement::get_cached(mapping.basis(), rule);
        let (stride, point_count) = (reference.point_stride(), reference.points.len());
        (self.stride, self.point_count) = (stride, point_count);
        let (coefficients, mode_count) = mapping.collect_coefficients();
        let (r_terms, z_terms) = (coefficients.map(|term| term.r), coefficients.map(|term| term.z));
        let (r, z) = self.columns.get_scratch(6 * stride).split_at_mut(3 * stride);
        for (columns, coefficients, pole) in
            [(&mut *r, r_terms, mapping.pole.map(|pole| pole.r)), (&mut *z, z_terms, mapping.pole.map(|pole| pole.z))]
        {
            reference.evaluate_field(&coefficients[..mode_count], columns);
            let Some(pole) = pole else { continue };
            for (point, [_, v]) in reference.points.iter().enumerate() {
                let (offset, stretch) = (columns[point] - pole, 1.0 / (1.0 - v));
                columns[point] = pole + offset * stretch;
                columns[stride + point] *= stretch;
                columns[2 * stride + point] = offset * stretch * stretch;
            }
        }
        let (areas, weights) =
            (&mut self.areas.get_scratch(point_count)[..point_count], &reference.weights[..point_count]);
        let ([radii, r_u, r_v], [_, z_u, z_v]) =
            (split_three_columns(r, point_count), split_three_columns(z, point_count));
        let is_valid = run_vectorised(
            #[inline(always)]
            || {
                let mut is_valid = true;
                for i in 0..point_count {
                    let determinant = r_u[i] * z_v[i] - r_v[i] * z_u[i];
                    let inverse = 1.0 / determinant;
                    is_valid &= (determinant > 0.0) & (radii[i] > 0.0);
                    areas[i] = determinant * weights[i];
                    (r_u[i], r_v[i], z_u[i], z_v[i]) =
                        (z_v[i] * inverse, -z_u[i] * inverse, -r_v[i] * inverse, r_u[i] * inverse);
                }
                is_valid
            },
        );
        if is_valid { Ok(()) } else { Err(SolveError::Unmeshable { location: mapping.corners[0] }) }
    }

    #[inline(always)]
    fn column(&self, index: usize) -> &[f64] {
        &self.columns[index * self.stride..][..self.point_count]
    }

    #[inline(always)]
    pub fn radii(&self) -> &[f64] {
        self.column(0)
    }

    /// The area dr dz of each quadrature point: its weight times the Jacobian determinant.
    #[inline(always)]
    pub fn areas(&self) -> &[f64] {
        &self.areas[..self.point_count]
    }

    /// ∂u/∂r, ∂v/∂r, ∂u/∂z and ∂v/∂z.
    #[inline(always)]
    pub fn inverse_jacobian(&self) -> [&[f64]; 4] {
        [self.column(1), self.column(2), self.column(4), self.column(5)]
    }
}

/// Splits `columns` into three equal columns and returns the first `row_count` rows of each.
#[inline(always)]
pub fn split_three_columns(columns: &mut [f64], row_count: usize) -> [&mut [f64]; 3] {
    let (first, side_mode) = columns.split_at_mut(columns.len() / 3);
    let (second, third) = side_mode.split_at_mut(first.len());
    [&mut first[..row_count], &mut second[..row_count], &mut third[..row_count]]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fits_side_curve_to_quarter_circle() {
        let arc = Edge { from: Point::new(1.0, 0.0), to: Point::new(0.0, 1.0), sweep: std::f64::consts::FRAC_PI_2 };
        let mut mapping = ElementMapping::from_corners(&[arc.from, arc.to, Point::default()]);
        mapping.side_curves[0] = SideCurve::fit_curve(|fraction| arc.point_at(fraction));
        for step in 0..=50 {
            assert!((mapping.map_point([f64::from(step) / 50.0, 0.0]).length() - 1.0).abs() < 2e-5);
        }
        assert!((mapping.side_edge(0).sweep - arc.sweep).abs() < 1e-4);
    }
}
