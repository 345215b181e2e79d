//! Campaigns without a coordinator: an in-memory backend, with a formula in place of the solver.

mod campaign;
mod memory_backend;
mod result_cache;
mod solver_upgrade;
