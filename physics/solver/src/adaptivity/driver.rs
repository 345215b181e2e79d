//! The loop that solves, estimates and refines.

use std::sync::Arc;

use inducta_common::cancellation::Cancellation;
use inducta_common::failure::FailureKind;
use inducta_common::solution::Solution;

use super::electrical_errors::estimate_electrical_errors;
use super::errors::Errors;
use super::indicators::compute_indicators;
use super::marking::select_marks;
use super::operator_cache::OperatorCache;
use super::thermal_errors::add_thermal_errors;
use crate::error::SolveError;
use crate::heat::interpolation::ElementPoint;
use crate::mesh::split_marked_elements;
use crate::model::Model;
use crate::resolution::MAX_LEVEL;
use crate::results::build_solution;
use crate::solved_model::{InitialGuess, SolvedModel};

const MAX_REFINEMENTS: usize = 16;
/// A refined mesh may have this multiple of the initial mesh's elements, plus a constant for small devices.
const MAX_ELEMENT_GROWTH: usize = 8;
const MIN_ELEMENT_LIMIT: usize = 4_000;
/// Newton's method may cycle on a mesh that is too coarse for a Curie front, and converge on a finer one.
const MAX_UNCONVERGED_CYCLES: usize = 3;
/// A device that needs refinement is not yet converging regularly, and its estimate is less certain. So refinement aims
/// at this fraction of the target.
const REFINEMENT_MARGIN: f64 = 0.6;
/// A refinement has stagnated if it leaves more than this fraction of the error.
const STAGNATION_RATIO: f64 = 0.75;
/// Two levels may agree by chance, so a higher level is not trusted to reduce an error below this fraction.
const MIN_LEVEL_REDUCTION: f64 = 0.25;
/// The fraction of the error from which the view factors are refined before the mesh.
const DOMINANT_FRACTION: f64 = 0.6;
/// The view factors cost several times as much at each level. They are kept while their error is below this fraction of
/// the target.
const MINOR_FRACTION: f64 = 0.6;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Refinement {
    /// p-refinement of all elements, and of the view factors unless their error is minor.
    Level,
    /// Local h-refinement.
    Mesh,
}

/// The solves at two successive levels on one mesh, and the results of the higher.
struct Cycle {
    coarse: SolvedModel,
    fine: SolvedModel,
    sample_points: Vec<ElementPoint>,
    solution: Solution,
    errors: Errors,
}

struct AdaptiveSolver<'a> {
    max_element_count: usize,
    cache: &'a mut OperatorCache,
    cancellation: &'a Cancellation,
}

/// Returns a solution whose estimated error is within the accuracy of `model`, and the solve that it comes from.
pub fn solve_adaptively(
    model: &Model,
    cache: &mut OperatorCache,
    cancellation: &Cancellation,
) -> Result<(Solution, SolvedModel), SolveError> {
    let (resolution, max_element_count) =
        (model.resolution, MIN_ELEMENT_LIMIT + MAX_ELEMENT_GROWTH * model.mesh.elements.len());
    let mut solver = AdaptiveSolver { max_element_count, cache, cancellation };
    let mut cycle =
        solver.solve_first_cycle(model.with_level(model.level - 1)).or_else(|error| match error.kind() {
            FailureKind::Cancelled | FailureKind::Limit => Err(error),
            // The lowest order may overshoot the range of a material law. The cached operators derive from that order.
            _ => solver.solve_first_cycle(Model { is_cacheable: false, ..model.clone() }),
        })?;
    if !cycle.meets_target(resolution.target_error) {
        cycle = solver.refine_to_target(cycle, REFINEMENT_MARGIN * resolution.target_error)?;
    }
    let Cycle { coarse, fine, solution, errors, .. } = cycle;
    solver.cache.store_operators(coarse);
    fine.state.check_convergence()?;
    if errors.find_max_error_ratio() > resolution.max_error {
        let (element_count, order) = (fine.model.mesh.elements.len(), fine.model.heat_order());
        return Err(SolveError::AccuracyNotReached {
            estimate: Box::new(errors.to_estimate(resolution.max_error)),
            element_count,
            order,
        });
    }
    Ok((Solution { error_estimate: errors.to_estimate(resolution.max_error), ..solution }, fine))
}

fn is_refinement_limit(error: &SolveError) -> bool {
    error.kind() == FailureKind::Limit || matches!(error, SolveError::Unmeshable { .. })
}

impl AdaptiveSolver<'_> {
    fn solve_level(&mut self, model: Model, guess: InitialGuess) -> Result<SolvedModel, SolveError> {
        let operators = self.cache.take_operators(&model);
        SolvedModel::new(model, operators, guess, self.cancellation)
    }

    fn solve_next_level(&mut self, coarse: &SolvedModel, keeps_view_factors: bool) -> Result<SolvedModel, SolveError> {
        if coarse.model.level == MAX_LEVEL {
            return Err(SolveError::TooLarge { quantity: "levels", limit: MAX_LEVEL });
        }
        let mut model = coarse.model.with_level(coarse.model.level + 1);
        model.view_factor_level -= usize::from(keeps_view_factors);
        self.solve_level(model, InitialGuess::LowerLevel(coarse))
    }

    fn solve_first_cycle(&mut self, coarse_model: Model) -> Result<Cycle, SolveError> {
        let coarse = self.solve_level(coarse_model, InitialGuess::Ambient)?;
        let fine = self.solve_next_level(&coarse, false)?;
        Cycle::new(coarse, fine, self.cancellation)
    }

    /// Refines until the error is below `target`, or until a limit is reached. Returns the last cycle.
    fn refine_to_target(&mut self, mut cycle: Cycle, target: f64) -> Result<Cycle, SolveError> {
        let max_error = cycle.fine.model.resolution.max_error;
        let (mut stagnated, mut unconverged_count) = (None, 0);
        for _ in 0..MAX_REFINEMENTS {
            let (error, mut refinement) =
                (cycle.errors.find_max_error_ratio(), cycle.select_refinement(stagnated, target));
            let mut solves = self.solve_refined(&mut cycle, refinement, target);
            if solves.as_ref().is_err_and(is_refinement_limit) {
                refinement = if refinement == Refinement::Mesh { Refinement::Level } else { Refinement::Mesh };
                solves = self.solve_refined(&mut cycle, refinement, target);
            }
            let (coarse, fine) = match solves {
                Err(SolveError::Cancelled) => return Err(SolveError::Cancelled),
                Err(error) if is_refinement_limit(&error) || cycle.meets_target(max_error) => {
                    break;
                }
                solves => solves?,
            };
            self.cache.store_operators(cycle.coarse);
            let coarse = match coarse {
                Some(coarse) => {
                    self.cache.store_operators(cycle.fine);
                    coarse
                }
                None => cycle.fine,
            };
            let previous_errors = cycle.errors;
            cycle = Cycle::new(coarse, fine, self.cancellation)?;
            if refinement == Refinement::Level {
                cycle.errors.raise_to_fraction(&previous_errors, MIN_LEVEL_REDUCTION);
            }
            if cycle.coarse.model.view_factor_level == cycle.fine.model.view_factor_level {
                cycle.errors.raise_to_view_factor_error(previous_errors.view_factor_error_ratio);
            }

            let new_error = cycle.errors.find_max_error_ratio();
            stagnated = (new_error > STAGNATION_RATIO * error).then_some(refinement);
            unconverged_count += usize::from(cycle.fine.state.check_convergence().is_err());
            let accepted_error = match stagnated {
                Some(Refinement::Level) => max_error,
                // Their error has two independent estimates, and their next level is the most expensive refinement.
                _ if cycle.is_dominated_by_view_factors() => target / REFINEMENT_MARGIN,
                _ => target,
            };
            if cycle.meets_target(accepted_error) || unconverged_count == MAX_UNCONVERGED_CYCLES {
                break;
            }
        }
        Ok(cycle)
    }

    /// Returns the next cycle's solves. The lower is `None` if it is the higher of `cycle`.
    fn solve_refined(
        &mut self,
        cycle: &mut Cycle,
        refinement: Refinement,
        target: f64,
    ) -> Result<(Option<SolvedModel>, SolvedModel), SolveError> {
        if refinement == Refinement::Level {
            let keeps_view_factors = cycle.errors.view_factor_error_ratio < MINOR_FRACTION * target;
            return Ok((None, self.solve_next_level(&cycle.fine, keeps_view_factors)?));
        }
        let Cycle { coarse, fine, sample_points, errors, .. } = cycle;
        let indicators = compute_indicators(coarse, fine, sample_points, errors, target, self.cancellation)?;
        let marks = select_marks(&fine.model.mesh, &indicators, errors.find_max_error_ratio() / target);
        let (mesh, parents) = split_marked_elements(&fine.model.mesh, &marks)?;
        if mesh.elements.len() > self.max_element_count {
            return Err(SolveError::TooLarge { quantity: "refined elements", limit: self.max_element_count });
        }
        let model = Model { mesh: Arc::new(mesh), is_cacheable: false, ..fine.model.clone() };
        let coarse =
            self.solve_level(model.with_level(coarse.model.level), InitialGuess::CoarserMesh(fine, &parents))?;
        let fine = self.solve_next_level(&coarse, false)?;
        Ok((Some(coarse), fine))
    }
}

impl Cycle {
    /// `stagnated` is the last refinement, if it has stagnated.
    fn select_refinement(&self, stagnated: Option<Refinement>, target: f64) -> Refinement {
        let (model, error) = (&self.fine.model, self.errors.find_max_error_ratio());
        let raises_level = match stagnated {
            Some(refinement) => refinement == Refinement::Mesh,
            // No mesh reduces the error of the view factors' quadrature.
            None if self.is_dominated_by_view_factors() => true,
            // A level costs a third as much as a refinement of the mesh, and may suffice.
            None => model.level == model.resolution.level && MIN_LEVEL_REDUCTION * error < target,
        };
        if raises_level { Refinement::Level } else { Refinement::Mesh }
    }

    fn is_dominated_by_view_factors(&self) -> bool {
        self.errors.view_factor_error_ratio > DOMINANT_FRACTION * self.errors.find_max_error_ratio()
    }

    fn meets_target(&self, target: f64) -> bool {
        self.errors.find_max_error_ratio() <= target && self.fine.state.check_convergence().is_ok()
    }

    fn new(coarse: SolvedModel, mut fine: SolvedModel, cancellation: &Cancellation) -> Result<Self, SolveError> {
        let sample_points = fine.locate_sample_points()?;
        let solution = build_solution(&fine, &sample_points)?;
        let mut errors = estimate_electrical_errors(&coarse, &fine, &solution)?;
        add_thermal_errors(&mut errors, &coarse, &mut fine, &sample_points, &solution, cancellation)?;
        Ok(Self { coarse, fine, sample_points, solution, errors })
    }
}
