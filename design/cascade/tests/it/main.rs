//! Tests of the cascade against an analytic mock solver, whose optima can be found by random search.

mod control;
mod frequency_margin;
mod mock_solver;
mod networks;
mod refinement;
