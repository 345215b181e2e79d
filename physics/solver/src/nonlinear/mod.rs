//! Solves a nonlinear system R(x) = 0 by an inexact Newton-Krylov method. It knows no physics: see [`Residual`].
//!
//! Each step solves `J Δx = R` for J = −∂R/∂x by preconditioned GMRES, which needs only Jacobian-vector products.
//!
//! R may depend on a coupled field that itself depends on x. That field is first updated after each step (staggered
//! coupling, with Aitken relaxation). If that does not converge, its derivative is included in J (monolithic coupling),
//! with pseudo-transient continuation.

mod damping;
mod linearisation;
mod newton;
mod residual;
#[cfg(test)]
mod tests;

pub use self::linearisation::Linearisation;
pub use self::newton::{Convergence, NewtonSettings, apply_step, run_newton_iteration};
pub use self::residual::{CoupledFieldUpdate, Iterate, LinearSolver, NewtonError, Residual, Step};
