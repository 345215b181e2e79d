//! The queries that a campaign answers.

use inducta_cascade::{Controller, Goal, check_range_widths};
use inducta_common::outcome::{Design, Outcome};
use inducta_common::{Answer, Target, TargetCurve};
use inducta_study::Study;

use crate::campaign::Campaign;
use crate::compatibility::{UNCHECKED_WARNING, has_unchecked_db1};
use crate::context::Context;
use crate::design::{self, Proposal};
use crate::error::{Error, ErrorKind, Result};
use crate::outcome::{ensure_verified, find_outcome};
use crate::training::{self, Db2Storage};

#[derive(Clone, Debug)]
pub struct DesignQuery {
    pub target: TargetCurve,
    /// Variables with fixed values. For a control query, also the as-built values of the design variables.
    pub fixed: Vec<(String, f64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Refined,
    Cascade,
    /// Refinement from the initial design, which needs no network.
    Direct,
}

impl DesignQuery {
    fn build_goal<'a>(&self, study: &'a Study) -> Result<Goal<'a>> {
        Ok(Goal::new(study, study.build_target(&self.target)?).with_fixed_values(iter_named_values(&self.fixed))?)
    }

    /// If `fixed` is not empty, its values are the cause of a `NotReady` error, which becomes invalid input.
    fn attribute_to_fixed_values(&self, error: Error) -> Error {
        let is_caused = error.kind() == ErrorKind::NotReady && !self.fixed.is_empty();
        if is_caused { Error::FixedValues(error.into()) } else { error }
    }

    /// Returns the goal for the control variables, and the as-built point of the device.
    fn build_control_goal<'a>(&self, study: &'a Study, refined_point: &[f64]) -> Result<(Goal<'a>, Vec<f64>)> {
        let (built_point, fixed_controls) =
            Controller::apply_measured_values(study, refined_point, iter_named_values(&self.fixed))?;
        Ok((Goal::new(study, study.build_target(&self.target)?).with_fixed_values(fixed_controls)?, built_point))
    }
}

fn iter_named_values(values: &[(String, f64)]) -> impl Iterator<Item = (&str, f64)> {
    values.iter().map(|(name, value)| (name.as_str(), *value))
}

/// Computes the values of all variables for `query.target`.
pub fn compute_design(context: &Context, query: &DesignQuery, method: Method) -> Result<Design> {
    check_range_widths(context.study())?;
    let goal = query.build_goal(context.study())?;
    if method == Method::Direct {
        return design::refine_design(context, &goal, None).map_err(|error| query.attribute_to_fixed_values(error));
    }
    // For the study's own target, the outcome and the control network of the cascade's design are already stored.
    let is_campaign_target = query.fixed.is_empty() && goal.study.target.as_ref() == Some(&goal.target);
    let stored_outcome = if is_campaign_target { find_outcome(context)? } else { None };
    let db2_storage = match stored_outcome {
        Some(outcome) if method == Method::Refined => {
            let Outcome { refined, sensitivity, refinement_solves, notes, .. } = ensure_verified(context, outcome)?;
            return Ok(Design { answer: refined, sensitivity, refinement_solves, notes });
        }
        Some(_) => Db2Storage::PerDevice,
        None => Db2Storage::Transient,
    };
    let uncontrolled_point = training::load_designer(context)?.propose_point(&goal)?;
    let Proposal { point, notes, .. } = design::apply_control_network(context, &goal, uncontrolled_point, db2_storage)?;
    let design = if method == Method::Refined {
        design::refine_design(context, &goal, Some(point))
    } else {
        design::verify_point(context, &goal, point, "the cascade's design")
            .and_then(|answer| design::add_sensitivity(context, &goal, answer))
    };
    Ok(Design { notes, ..design.map_err(|error| query.attribute_to_fixed_values(error))? })
}

/// Computes the control variables for `query.target`. Returns an estimate, or with `verify` a solved result.
pub fn compute_control(context: &Context, query: &DesignQuery, verify: bool) -> Result<Answer> {
    let (study, cache) = (context.study(), &context.campaign.network_cache);
    let load_refined_point =
        || Ok::<_, Error>(study.extract_point(&find_outcome(context)?.ok_or(Error::Unfinished)?.refined.solution));
    let refined_point = cache.get_or_load(|cache| &mut cache.refined_point, load_refined_point)?;
    let (goal, built_point) = query.build_control_goal(study, &refined_point)?;
    let controller = match cache.get_controller(study, &built_point) {
        Some(controller) => controller,
        None => {
            study.build_device(&built_point).map_err(|error| study.locate_error(error))?;
            training::load_or_train_controller(context, &built_point, Db2Storage::PerDevice)?.0
        }
    };
    let estimate = controller.compute_control(&goal);
    if !verify {
        return annotate_estimate(context, estimate);
    }
    design::verify_point(context, &goal, study.extract_point(&estimate.solution), "the answer")
}

/// Returns the estimate of [`compute_control`] if its network is in memory. Needs no backend and does not block.
pub fn try_compute_cached_control(campaign: &Campaign, query: &DesignQuery) -> Result<Option<Answer>> {
    let (study, cache) = (&campaign.study, &campaign.network_cache);
    let cached = cache.lock();
    let (Some(refined_point), Some(is_unchecked)) = (cached.refined_point.clone(), cached.is_unchecked) else {
        return Ok(None);
    };
    drop(cached);
    let (goal, built_point) = query.build_control_goal(study, &refined_point)?;
    let controller = cache.get_controller(study, &built_point);
    Ok(controller.map(|controller| warn_if_unchecked(controller.compute_control(&goal), is_unchecked)))
}

/// Solves `point` at the accuracy of a verified design, and evaluates it against `target`.
pub fn solve_point(context: &Context, target: Target, point: Vec<f64>) -> Result<Answer> {
    design::verify_point(context, &Goal::new(context.study(), target), point, "these values")
}

/// Predicts the profile with the surrogate. Variables absent from `variable_values` take their initial values.
pub fn predict_profile(context: &Context, variable_values: &[(String, f64)]) -> Result<Answer> {
    let designer = training::load_designer(context)?;
    let goal = Goal::from_study(context.study())?.with_fixed_values(iter_named_values(variable_values))?;
    annotate_estimate(context, designer.predict(&goal)?)
}

/// Finds the attainable profile nearest to `query.target`, according to the surrogate.
pub fn find_nearest_profile(context: &Context, query: &DesignQuery) -> Result<Answer> {
    annotate_estimate(context, training::load_designer(context)?.find_nearest(&query.build_goal(context.study())?)?)
}

fn annotate_estimate(context: &Context, estimate: Answer) -> Result<Answer> {
    let cache = &context.campaign.network_cache;
    let is_unchecked = cache.get_or_load(|cache| &mut cache.is_unchecked, || has_unchecked_db1(context.backend))?;
    Ok(warn_if_unchecked(estimate, is_unchecked))
}

fn warn_if_unchecked(mut estimate: Answer, is_unchecked: bool) -> Answer {
    estimate.solution.warnings.extend(is_unchecked.then(|| UNCHECKED_WARNING.to_owned()));
    estimate
}
