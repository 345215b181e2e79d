//! Inducta's axisymmetric magneto-thermal finite-element solver: a [`Simulation`] computes a device's steady state.
//!
//! A solve runs on the calling thread, and its result depends only on the device and the accuracy.
//!
//! | Module | Responsibility |
//! |---|---|
//! | `mesh`, `element`, `model` | the discretisation that both fields share |
//! | `magnetics` | the eddy-current weak form, the static condensation of turns, and the circuit equations |
//! | `heat` | the heat equation's weak form, and its Dirichlet, Neumann, Robin and radiation conditions |
//! | `ventilation` | how much of the surroundings' convection reaches the faces behind narrow openings |
//! | `nonlinear` | the Newton-Krylov driver, for any `Residual` |
//! | `steady_state`, `holds` | the coupled steady residual, and the constraints of `hold` drives |
//! | `solved_model` | one solve on one discretisation |
//! | `adaptivity` | the error estimate, the error indicators, and the loop that refines |
//! | `results`, `warnings`, `sampling` | post-processing |

mod adaptivity;
#[cfg(test)]
mod convergence;
mod element;
mod error;
mod heat;
mod holds;
mod magnetics;
mod medium;
mod mesh;
mod model;
mod nonlinear;
mod resolution;
mod results;
mod sampling;
mod simulation;
mod solved_model;
mod steady_state;
mod ventilation;
mod warnings;

pub use self::error::SolveError;
pub use self::simulation::Simulation;

/// Must change whenever the numerical results do, so that no database mixes samples from two solver versions.
pub const VERSION: &str = "5";
