//! Tests of the optimiser on analytic problems with known optima.

mod budget;
mod convergence;
mod failures;
mod fixture;
mod space;
mod surrogate;
