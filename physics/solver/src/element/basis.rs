//! Hierarchical shape functions on the unit line, triangle and square, from integrated Legendre polynomials.
//!
//! Modes are listed vertices first, then each side's from degree two upwards, then the interior's. Side `i` runs
//! counter-clockwise from corner `i`, and its odd modes change sign with that direction.

use std::ops::{Add, Mul, Range, Sub};

pub const MAX_ORDER: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cell {
    Line,
    Triangle,
    Quad,
}

impl Cell {
    /// In reference coordinates (u, v).
    pub fn corners(self) -> &'static [[f64; 2]] {
        match self {
            Self::Line => &[[0.0, 0.0], [1.0, 0.0]],
            Self::Triangle => &[[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]],
            Self::Quad => &[[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]],
        }
    }

    /// Returns `(u, v)` if it is inside the cell, and otherwise a nearby point on the cell's boundary.
    pub fn clamp(self, [u, v]: [f64; 2]) -> [f64; 2] {
        let excess = if self == Self::Triangle { (u + v - 1.0).max(0.0) / 2.0 } else { 0.0 };
        [(u - excess).clamp(0.0, 1.0), (v - excess).clamp(0.0, 1.0)]
    }
}

/// A cell with its polynomial degrees along u and v. Only a quad's may differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Basis {
    pub cell: Cell,
    pub order: [usize; 2],
}

impl Basis {
    pub fn side_order(&self, side: usize) -> usize {
        self.order[side % 2]
    }

    pub fn interior_mode_count(&self) -> usize {
        let [p, q] = self.order;
        match self.cell {
            Cell::Line => p - 1,
            Cell::Triangle => (p - 1) * p.saturating_sub(2) / 2,
            Cell::Quad => (p - 1) * (q - 1),
        }
    }

    /// Returns, for each mode, the lowest `order` whose basis contains it.
    pub fn compute_mode_degrees(&self) -> Vec<[usize; 2]> {
        let (corner_count, [p, q]) = (self.cell.corners().len(), self.order);
        let mut degrees = vec![[1; 2]; corner_count];
        match self.cell {
            Cell::Line => degrees.extend((2..=p).map(|degree| [degree; 2])),
            Cell::Triangle => {
                let interior_degrees = (3..=p).flat_map(|min_degree| min_degree..=p);
                degrees.extend((0..3).flat_map(|_| 2..=p).chain(interior_degrees).map(|degree| [degree; 2]));
            }
            Cell::Quad => {
                for _ in 0..2 {
                    degrees.extend((2..=p).map(|degree| [degree, 1]).chain((2..=q).map(|degree| [1, degree])));
                }
                degrees.extend((2..=p).flat_map(|u_degree| (2..=q).map(move |v_degree| [u_degree, v_degree])));
            }
        }
        degrees
    }

    /// The range of the modes of `side`.
    pub fn side_modes(&self, side: usize) -> Range<usize> {
        let preceding_count: usize = (0..side).map(|preceding| self.side_order(preceding) - 1).sum();
        let start = self.cell.corners().len() + preceding_count;
        start..start + self.side_order(side) - 1
    }

    /// Calls `emit` with each mode's value at `(u, v)`.
    #[inline]
    pub fn evaluate_modes<T: Scalar>(&self, u: T, v: T, mut emit: impl FnMut(T)) {
        self.evaluate_boundary_modes(u, v, &mut emit);
        let (one, [p, q]) = (T::from(1.0), self.order);
        match self.cell {
            Cell::Line => evaluate_side_modes(one - u, u, p, one, &mut emit),
            Cell::Triangle => {
                evaluate_kernels(u + u + v - one, p.saturating_sub(2), (one - u - v) * u * v, |i, u_factor| {
                    evaluate_kernels(v + v - one, p - 2 - i, u_factor, |_, mode| emit(mode));
                })
            }
            Cell::Quad => evaluate_side_modes(one - u, u, p, one, &mut |u_factor| {
                evaluate_side_modes(one - v, v, q, u_factor, &mut emit)
            }),
        }
    }

    /// Calls `emit` with the value of each vertex mode and side mode at `(u, v)`.
    #[inline]
    pub fn evaluate_boundary_modes<T: Scalar>(&self, u: T, v: T, emit: &mut impl FnMut(T)) {
        let one = T::from(1.0);
        match self.cell {
            Cell::Line => [one - u, u].into_iter().for_each(emit),
            Cell::Triangle => {
                let vertices = [one - u - v, u, v];
                vertices.into_iter().for_each(&mut *emit);
                for side in 0..3 {
                    evaluate_side_modes(vertices[side], vertices[(side + 1) % 3], self.order[0], one, emit);
                }
            }
            Cell::Quad => {
                // For each side: the linear functions that are 1 at its start and at its end, and the blending function
                // that is 1 on the side.
                let sides = [(one - u, u, one - v), (one - v, v, u), (u, one - u, v), (v, one - v, one - u)];
                sides.into_iter().for_each(|(start, _, blending)| emit(start * blending));
                for (side, (start, end, blending)) in sides.into_iter().enumerate() {
                    evaluate_side_modes(start, end, self.side_order(side), blending, emit);
                }
            }
        }
    }
}

#[inline]
fn evaluate_side_modes<T: Scalar>(start: T, end: T, order: usize, factor: T, emit: &mut impl FnMut(T)) {
    evaluate_kernels(end - start, order - 1, start * end * factor, |_, mode| emit(mode));
}

/// Emits `factor` times the first `kernel_count` Legendre polynomial derivatives, normalised to 1 at x = 1.
#[inline]
fn evaluate_kernels<T: Scalar>(x: T, kernel_count: usize, factor: T, mut emit: impl FnMut(usize, T)) {
    const RECURRENCE: [(f64, f64); MAX_ORDER] = {
        let mut terms = [(0.0, 0.0); MAX_ORDER];
        let mut n = 0;
        while n < MAX_ORDER {
            terms[n] = ((2 * n + 3) as f64 / (n + 3) as f64, n as f64 / (n + 3) as f64);
            n += 1;
        }
        terms
    };
    let (mut previous, mut current) = (T::from(0.0), factor);
    for (n, &(a, b)) in RECURRENCE[..kernel_count].iter().enumerate() {
        emit(n, current);
        (previous, current) = (current, x * current * a - previous * b);
    }
}

pub trait Scalar:
    Copy + From<f64> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Mul<f64, Output = Self>
{
}

impl Scalar for f64 {}
impl Scalar for Dual {}

/// A dual number for forward-mode automatic differentiation: a value with its derivatives along u and v.
#[derive(Clone, Copy, Debug)]
pub struct Dual {
    pub value: f64,
    pub du: f64,
    pub dv: f64,
}

impl Dual {
    pub fn from_coordinates([u, v]: [f64; 2]) -> (Self, Self) {
        (Self { value: u, du: 1.0, dv: 0.0 }, Self { value: v, du: 0.0, dv: 1.0 })
    }
}

impl From<f64> for Dual {
    fn from(value: f64) -> Self {
        Self { value, du: 0.0, dv: 0.0 }
    }
}

impl Add for Dual {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { value: self.value + other.value, du: self.du + other.du, dv: self.dv + other.dv }
    }
}

impl Sub for Dual {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self { value: self.value - other.value, du: self.du - other.du, dv: self.dv - other.dv }
    }
}

impl Mul for Dual {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        Self {
            value: self.value * other.value,
            du: self.du * other.value + self.value * other.du,
            dv: self.dv * other.value + self.value * other.dv,
        }
    }
}

impl Mul<f64> for Dual {
    type Output = Self;
    fn mul(self, factor: f64) -> Self {
        Self { value: self.value * factor, du: self.du * factor, dv: self.dv * factor }
    }
}
