//! Constraints on a solution's results.

use std::sync::Arc;

use crate::error::InputError;
use crate::expression::Expression;
use crate::file;
use crate::scope::{Definitions, Scope, ValueRange};
use crate::syntax::Spanned;
use inducta_common::quantity::Quantity;
use inducta_common::solution::Solution;
use inducta_common::target::ConstraintResult;

#[derive(Clone, Debug)]
pub struct Constraint {
    /// The expression's source text.
    pub expression: String,
    /// At least one bound is given.
    pub min: Option<f64>,
    pub max: Option<f64>,
    parsed: Expression,
    /// The operand that each of `parsed.names()` resolves to.
    operands: Vec<Operand>,
    definitions: Arc<Definitions>,
}

#[derive(Clone, Debug)]
enum Operand {
    /// A variable, a parameter or a constant.
    Defined(String),
    Result(Quantity),
}

impl Constraint {
    pub(crate) fn new(
        entry: &Spanned<file::Constraint>,
        definitions: &Arc<Definitions>,
        scope: &Scope,
        quantities: &[Quantity],
    ) -> Result<Self, InputError> {
        let evaluate_bound = |number: &Option<_>| {
            number.as_ref().map(|number| scope.evaluate_constant(number, "a bound", ValueRange::Any)).transpose()
        };
        let (min, max) = (evaluate_bound(&entry.min)?, evaluate_bound(&entry.max)?);
        match (min, max) {
            (None, None) => {
                return Err(entry.build_error("the constraint has no bound").with_hint("give `min`, `max` or both"));
            }
            (Some(min), Some(max)) if min > max => {
                return Err(entry
                    .build_error(format!("the constraint's min {min} exceeds its max {max}"))
                    .with_hint("swap them"));
            }
            _ => {}
        }
        let resolve_operand = |name: &String| {
            let defined = scope.get(name).map(|_| ("the variable or parameter", Operand::Defined(name.clone())));
            let matching = quantities.iter().filter(|quantity| *name == quantity.path || name == quantity.short_name());
            let mut candidates =
                matching.map(|quantity| (quantity.path.as_str(), Operand::Result(quantity.clone()))).chain(defined);
            match (candidates.next(), candidates.next()) {
                (Some((_, operand)), None) => Ok(operand),
                (Some((first, _)), Some((second, _))) => {
                    Err(InputError::new(format!("`{name}` may mean {first} or {second}"))
                        .with_hint("write the result's full path, or rename one of them"))
                }
                (None, _) => {
                    let known_names = quantities.iter().map(Quantity::short_name).chain(definitions.names());
                    Err(InputError::unknown_name("result or variable", name, known_names))
                }
            }
        };
        let build_constraint = || {
            let parsed = Expression::parse(&entry.expression)?;
            let operands = parsed.names().iter().map(resolve_operand).collect::<Result<_, _>>()?;
            Ok(Self {
                expression: entry.expression.to_string(),
                min,
                max,
                parsed,
                operands,
                definitions: definitions.clone(),
            })
        };
        build_constraint().map_err(|error: InputError| error.with_span(&entry.expression.span))
    }

    /// Evaluates the expression for `solution`. Returns NaN if it is undefined.
    pub fn evaluate(&self, solution: &Solution) -> f64 {
        let point: Vec<f64> = solution.variables.values().copied().collect();
        let scope = self.definitions.build_scope(&point);
        let read_operand = |operand: &Operand| match operand {
            Operand::Defined(name) => scope.as_ref().ok()?.get(name),
            Operand::Result(quantity) => quantity.extract_value(solution),
        };
        self.parsed.evaluate(&|index| read_operand(&self.operands[index]).unwrap_or(f64::NAN))
    }

    /// Whether a variable or a parameter in the expression has different values at the two points.
    pub(crate) fn has_changed_operand(&self, point: &[f64], other_point: &[f64]) -> bool {
        let [Ok(scope), Ok(other_scope)] = [point, other_point].map(|point| self.definitions.build_scope(point)) else {
            return false;
        };
        self.operands
            .iter()
            .any(|operand| matches!(operand, Operand::Defined(name) if scope.get(name) != other_scope.get(name)))
    }

    pub fn is_satisfied_by(&self, value: f64) -> bool {
        value.is_finite() && self.min.is_none_or(|min| value >= min) && self.max.is_none_or(|max| value <= max)
    }

    pub fn check_solution(&self, solution: &Solution) -> ConstraintResult {
        let value = self.evaluate(solution);
        ConstraintResult {
            expression: self.expression.clone(),
            value: value.is_finite().then_some(value),
            min: self.min,
            max: self.max,
            met: self.is_satisfied_by(value),
        }
    }
}
