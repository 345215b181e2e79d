//! The design steps shared by runs and queries.

use std::cell::Cell;

use inducta_cascade::{Goal, Solver, TrainingRecord};
use inducta_common::Answer;
use inducta_common::failure::SolveFailure;
use inducta_common::outcome::Design;
use inducta_common::solution::{Accuracy, Solution};
use inducta_study::SolveRequest;

use crate::artifacts;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::result_cache::solve_with_cache;
use crate::training::{self, Db2Storage};

/// What precedes the cause in the note of a failed solve.
pub const FAILED_SOLVE_TEXT: &str = "could not be solved: ";

/// The cascade's design before verification.
pub struct Proposal {
    pub point: Vec<f64>,
    /// The training record of the control network, if one was trained.
    pub record: Option<TrainingRecord>,
    pub notes: Vec<String>,
}

/// Sets the control variables of `point` with the control network. Refinement does not depend on this step, so a
/// DB2 with too few usable samples produces a note, not an error.
pub fn apply_control_network(
    context: &Context,
    goal: &Goal,
    point: Vec<f64>,
    db2_storage: Db2Storage,
) -> Result<Proposal> {
    let mut proposal = Proposal { point, record: None, notes: Vec::new() };
    if goal.study.control.is_some() {
        match training::load_or_train_controller(context, &proposal.point, db2_storage) {
            Ok((controller, record)) => {
                (proposal.point, proposal.record) = (controller.propose_point(goal), Some(record))
            }
            Err(error) if error.kind() == ErrorKind::NotReady => {
                proposal.notes.push(format!("The cascade has no control network: {error}"))
            }
            Err(error) => return Err(error),
        }
    }
    Ok(proposal)
}

/// Solves `points` at a finer accuracy than the databases, and evaluates them against `goal.target`.
pub fn verify_points<const N: usize>(
    context: &Context,
    goal: &Goal,
    points: [Vec<f64>; N],
) -> Result<[Result<Answer, SolveFailure>; N]> {
    let results = StageSolver::begin_stage(context, "Checking the cascade", N)
        .solve_points(&points, goal.study.accuracy.finer())?;
    let build_answer = |solution| goal.study.build_answer(&goal.target, solution);
    Ok(std::array::from_fn(|index| results[index].clone().map(build_answer)))
}

/// Like [`verify_points`] for one point. A failed solve is an error that names `subject`.
pub fn verify_point(context: &Context, goal: &Goal, point: Vec<f64>, subject: &'static str) -> Result<Answer> {
    let [verified] = verify_points(context, goal, [point])?;
    verified.map_err(|failure| Error::Unsolvable { subject, failure })
}

/// Refines `cascade_point`, or the initial design if it is `None`, and computes the sensitivity of the result.
pub fn refine_design(context: &Context, goal: &Goal, cascade_point: Option<Vec<f64>>) -> Result<Design> {
    let solver = StageSolver::begin_stage(context, "Refining", inducta_cascade::compute_solve_budget(goal));
    let refined = match cascade_point {
        Some(cascade_point) => training::load_designer(context)?.refine_design(goal, cascade_point, &solver)?,
        None => inducta_cascade::refine_design(goal, &[goal.study.initial_point()], &solver)?,
    };
    Ok(Design { refinement_solves: refined.solve_count, ..add_sensitivity(context, goal, refined.answer)? })
}

pub fn add_sensitivity(context: &Context, goal: &Goal, answer: Answer) -> Result<Design> {
    let solver = StageSolver::begin_stage(context, "Finding the sensitivity", 2 + 2 * goal.study.variables.len());
    let sensitivity = inducta_cascade::compute_sensitivity(goal, &answer.solution, &solver)?;
    Ok(Design { answer, sensitivity, refinement_solves: 0, notes: Vec::new() })
}

/// Solves `point` with field output and stores the fields, so that a report needs no solver. Returns a note if that
/// solve fails.
pub fn store_fields(context: &Context, point: &[f64]) -> Result<Option<String>> {
    let accuracy = context.study().accuracy.max(Accuracy::Fine);
    let request = SolveRequest { with_fields: true, ..context.build_request(point, accuracy) };
    let result = solve_with_cache(context, vec![request])?.swap_remove(0);
    let note = result
        .as_ref()
        .err()
        .map(|failure| format!("The report has no field plots. The fields {FAILED_SOLVE_TEXT}{failure}"));
    artifacts::write_fields(context, result.ok().and_then(|output| output.fields))?;
    Ok(note)
}

/// A `Solver` that counts each request, cached or not, as one step of a stage.
struct StageSolver<'a> {
    context: Context<'a>,
    solve_count: Cell<usize>,
}

impl<'a> StageSolver<'a> {
    fn begin_stage(context: &Context<'a>, stage_name: &str, max_solve_count: usize) -> Self {
        context.backend.begin_stage(stage_name, max_solve_count as u64);
        Self { context: *context, solve_count: Cell::new(0) }
    }
}

impl Solver for StageSolver<'_> {
    type Error = Error;

    fn solve_points(&self, points: &[Vec<f64>], accuracy: Accuracy) -> Result<Vec<Result<Solution, SolveFailure>>> {
        let requests = points.iter().map(|point| self.context.build_request(point, accuracy)).collect();
        let results = solve_with_cache(&self.context, requests)?;
        self.solve_count.update(|solve_count| solve_count + points.len());
        self.context.backend.set_progress(self.solve_count.get() as u64);
        Ok(results.into_iter().map(|result| result.map(|output| output.solution)).collect())
    }
}
