//! Eddy currents, in RMS phasors with time factor e^{jωt}.
//!
//! The azimuthal vector potential A satisfies ∇×(∇×A / μ) + jωσ A = J_source.
//! The unknown is the flux function φ = r A, with homogeneous Dirichlet conditions on the axis and at infinity. The
//! weak form is, for all test functions v,
//!
//! ```text
//! ∫ ∇φ·∇v / (μ r) + jω ∫ σ (φ − U)(v − W) / r  =  Σ turns I W  +  ∫ J v
//! ```
//!
//! over dr dz. U is zero in a body, which is a closed ring. Each solid turn has its own U, with test value W: its
//! voltage is 2π jω U, and its equation fixes its net current I. J is a stranded winding's current density.
//! The eddy current density is −jωσ (φ − U) / r.
//!
//! `matrices` integrates the weak form, `dof_map` imposes the Dirichlet conditions, `static_condensation` eliminates
//! the turns' interiors, `problem` solves for 1 A in each coil, and [`circuit`] scales those fields to the drives.
//! `adjoint` and `turn_change` serve the error control.

mod adjoint;
pub mod circuit;
mod coils;
mod dof_map;
mod matrices;
mod problem;
mod static_condensation;
mod turn_change;

pub use self::problem::{Domain, MagneticProblem, Phasors};
