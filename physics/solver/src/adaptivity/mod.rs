//! Error control: solves, estimates the error, and refines until the promised results are within their tolerances.
//!
//! Each cycle solves on one mesh at two successive levels, and returns the higher. Their difference covers both fields,
//! the coupling, the quadrature and the view factors.
//!
//! | Module | Responsibility |
//! |---|---|
//! | `driver` | the loop, and the choice between a higher level and a finer mesh |
//! | `errors` | the tolerances, and the error of each result |
//! | `electrical_errors`, `thermal_errors` | estimate those errors from the difference |
//! | `indicators` | weights the difference with the adjoints of the inaccurate results |
//! | `field_comparison` | the energy of the magnetic field's difference in an element |
//! | `marking` | selects the edges and corners to refine |
//! | `operator_cache` | keeps the operators on the initial mesh for other drives |

mod driver;
mod electrical_errors;
mod errors;
mod field_comparison;
mod indicators;
mod marking;
mod operator_cache;
mod thermal_errors;

pub use self::driver::solve_adaptively;
pub use self::operator_cache::OperatorCache;
