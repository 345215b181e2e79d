//! Steady heat conduction, −∇·(λ ∇T) = p, in kelvin and watts. The weak form is, for all test functions v,
//!
//! ```text
//! ∫ λ(T) ∇T·∇v dV + ∮ q(T) v dS  =  ∫ p v dV
//! ```
//!
//! with dV = 2πr dr dz, the heat density p, and the outward heat flux q on each face. The left side is the internal
//! heat-flow vector (`heat_flow`), the right side is the `load` vector, and their difference is the residual.
//!
//! [`boundary`] assigns a condition to each face. `dof_map` imposes the Dirichlet conditions, [`faces`] integrates the
//! flux of all others, and `problem` integrates over the elements.

pub mod boundary;
mod dof_map;
pub mod faces;
pub mod interpolation;
mod problem;
mod transfer;

pub use self::problem::{HeatProblem, create_temperature_evaluator};
