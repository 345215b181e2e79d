//! Constrained minimax optimisation: a [`Problem`] and a batch [`Evaluator`] in, the best point out.
//!
//! [`minimise_problem`] spends a budget of expensive evaluations. A [`SurrogateSearch`] minimises a cheap model
//! instead. Both take their steps by sequential linear programming. Results are deterministic, independent of the
//! thread count.
//!
//! A *point* has a value for every variable, in the caller's units. A *normalised point* has a coordinate in [0, 1] for
//! each free variable.

mod candidate;
mod driver;
mod evaluator;
mod finite_difference;
mod multistart;
mod problem;
mod slp;
mod space;
mod surrogate;
mod vector;

pub use candidate::Candidate;
pub use driver::{Optimum, START_GROUP_SIZE, Settings, StageSettings, minimise_problem};
pub use evaluator::{Evaluator, Fidelity};
pub use problem::{ConstraintBound, Merit, Problem};
pub use slp::SearchSettings;
pub use space::{Axis, Scale, SearchSpace};
pub use surrogate::{SurrogateModel, SurrogateSearch};
pub use vector::{add_scaled, chebyshev_distance};
