//! Conversions of targets and answers to and from protobuf messages.

use inducta_common::{TargetCurve, outcome, target};

use crate::{Answer, ConstraintResult, DesignReply, Influence, Perturbed, Sensitivity, Target};

/// Implements `From` in both directions between a message and the domain type with the same fields.
macro_rules! same_fields {
    ($module:ident::$domain:ident, $name:ident { $($field:ident),* }) => {
        impl From<$module::$domain> for $name {
            fn from($module::$domain { $($field),* }: $module::$domain) -> Self {
                Self { $($field),* }
            }
        }

        impl From<$name> for $module::$domain {
            fn from($name { $($field),* }: $name) -> Self {
                Self { $($field),* }
            }
        }
    };
}

same_fields!(target::ConstraintResult, ConstraintResult { expression, value, min, max, met });
same_fields!(outcome::PerturbedResult, Perturbed { temperature_c, max_deviation_k, max_deviation_percent });
same_fields!(outcome::VariableSensitivity, Influence { variable, step, max_change_k, max_deviation_k });

fn convert_items<T, U: From<T>>(items: Vec<T>) -> Vec<U> {
    items.into_iter().map(U::from).collect()
}

impl From<TargetCurve> for Target {
    fn from(TargetCurve { position, values }: TargetCurve) -> Self {
        Self { position, temperature_c: values }
    }
}

impl From<Target> for TargetCurve {
    fn from(Target { position, temperature_c }: Target) -> Self {
        Self { position, values: temperature_c }
    }
}

impl From<target::Answer> for Answer {
    fn from(answer: target::Answer) -> Self {
        let mut solution = crate::Solution::from(answer.solution);
        solution.balance.take_if(|_| answer.estimated);
        Self {
            solution: Some(solution),
            estimated: answer.estimated,
            max_deviation_k: answer.max_deviation_k,
            max_deviation_percent: answer.max_deviation_percent,
            within_tolerance: answer.within_tolerance,
            at_bounds: answer.at_bounds,
            constraints: convert_items(answer.constraints),
        }
    }
}

impl From<Answer> for target::Answer {
    fn from(message: Answer) -> Self {
        let Answer { estimated, max_deviation_k, max_deviation_percent, within_tolerance, at_bounds, .. } = message;
        let (solution, constraints) = (message.solution.unwrap_or_default().into(), convert_items(message.constraints));
        Self { solution, estimated, max_deviation_k, max_deviation_percent, within_tolerance, at_bounds, constraints }
    }
}

impl From<outcome::Design> for DesignReply {
    fn from(outcome::Design { answer, sensitivity, refinement_solves, notes }: outcome::Design) -> Self {
        let [all_raised, all_lowered] =
            [sensitivity.all_raised, sensitivity.all_lowered].map(|perturbed| perturbed.map(Into::into));
        let sensitivity = Some(Sensitivity { all_raised, all_lowered, ranking: convert_items(sensitivity.ranking) });
        Self { answer: Some(answer.into()), sensitivity, refinement_solves: refinement_solves as u32, notes }
    }
}

impl From<DesignReply> for outcome::Design {
    fn from(DesignReply { answer, sensitivity, refinement_solves, notes }: DesignReply) -> Self {
        let Sensitivity { all_raised, all_lowered, ranking } = sensitivity.unwrap_or_default();
        let [all_raised, all_lowered] = [all_raised, all_lowered].map(|perturbed| perturbed.map(Into::into));
        Self {
            answer: answer.unwrap_or_default().into(),
            sensitivity: outcome::Sensitivity { all_raised, all_lowered, ranking: convert_items(ranking) },
            refinement_solves: refinement_solves as usize,
            notes,
        }
    }
}
