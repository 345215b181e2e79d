//! Solves a study at a point, with a new simulation.

use inducta_common::cancellation::Cancellation;
use inducta_common::fields::Fields;
use inducta_common::solution::{Accuracy, Solution};
use inducta_solver::{Simulation, SolveError};
use inducta_study::Study;

/// Solves the text of a study file at its initial point.
pub fn solve_text(text: &str, accuracy: Accuracy) -> Result<Solution, SolveError> {
    let study = Study::parse("test.toml", text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    solve_point(&study, &study.initial_point(), accuracy)
}

pub fn create_simulation(study: &Study, point: &[f64], accuracy: Accuracy) -> Result<Simulation, SolveError> {
    Simulation::new(study.build_device(point).unwrap(), accuracy, &Cancellation::default())
}

/// Fills the solution's `variables`, which `assert_accurate` prints and the files in `values` contain.
pub fn solve_point(study: &Study, point: &[f64], accuracy: Accuracy) -> Result<Solution, SolveError> {
    let solution = create_simulation(study, point, accuracy)?.solve_steady_state(&Cancellation::default())?;
    Ok(Solution { variables: study.to_variable_map(point), ..solution })
}

pub fn solve_with_fields(study: &Study, point: &[f64], accuracy: Accuracy) -> Result<(Solution, Fields), SolveError> {
    let (solution, fields) = create_simulation(study, point, accuracy)?.solve_with_fields(&Cancellation::default())?;
    Ok((Solution { variables: study.to_variable_map(point), ..solution }, fields))
}
