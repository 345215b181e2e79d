//! Material properties as functions of the temperature.

use serde::Serialize;

use crate::expression::{FUNCTIONS, Node, Operator};

/// The number of temperatures evaluated per batch. The scratch buffers are on the stack.
const BATCH_SIZE: usize = 64;
/// Integer exponents up to this magnitude use repeated multiplication instead of `powf`.
const MAX_INTEGER_EXPONENT: f64 = 32.0;

/// A property of one sample's material, in SI units.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Property {
    Constant(f64),
    Formula(Formula),
    /// Piecewise linear, with constant extrapolation. `temperatures_k` is sorted, and one that occurs twice is a step.
    Table {
        temperatures_k: Vec<f64>,
        values: Vec<f64>,
    },
    /// The reciprocal of a formula or a table: a conductivity that is given as a resistivity.
    Reciprocal(Box<Property>),
}

/// An expression whose only variable is the temperature in kelvin.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Formula(Node);

impl Property {
    pub fn from_node(node: Node) -> Self {
        if let Node::Number(value) = node { Self::Constant(value) } else { Self::Formula(Formula(node)) }
    }

    /// Returns `1 / self`. A table is still interpolated in its own values.
    pub fn into_reciprocal(self) -> Self {
        if let Self::Constant(value) = self { Self::Constant(value.recip()) } else { Self::Reciprocal(Box::new(self)) }
    }

    /// The value, if it does not depend on the temperature.
    pub fn as_constant(&self) -> Option<f64> {
        if let Self::Constant(value) = self { Some(*value) } else { None }
    }

    pub fn evaluate_at(&self, temperature_k: f64) -> f64 {
        let mut value = [0.0];
        self.evaluate_all(&[temperature_k], &mut value);
        value[0]
    }

    /// Writes the property's value at each of `temperatures_k` to `values`, without allocating.
    pub fn evaluate_all(&self, temperatures_k: &[f64], values: &mut [f64]) {
        match self {
            Self::Constant(value) => values.fill(*value),
            Self::Formula(Formula(node)) => {
                temperatures_k
                    .chunks(BATCH_SIZE)
                    .zip(values.chunks_mut(BATCH_SIZE))
                    .for_each(|(temperatures_k, values)| evaluate_batch(node, temperatures_k, values));
            }
            Self::Table { temperatures_k: table_temperatures_k, values: table_values } => {
                values.iter_mut().zip(temperatures_k).for_each(|(value, &temperature_k)| {
                    *value = interpolate_table(table_temperatures_k, table_values, temperature_k)
                });
            }
            Self::Reciprocal(property) => {
                property.evaluate_all(temperatures_k, values);
                values.iter_mut().for_each(|value| *value = value.recip());
            }
        }
    }

    /// The first and last temperature of a table, in kelvin.
    pub fn table_range_k(&self) -> Option<(f64, f64)> {
        match self {
            Self::Table { temperatures_k, .. } => Some((*temperatures_k.first()?, *temperatures_k.last()?)),
            Self::Reciprocal(property) => property.table_range_k(),
            Self::Constant(_) | Self::Formula(_) => None,
        }
    }
}

/// Interpolates `values` linearly at `position`, with constant extrapolation. `knots` must be sorted ascending.
/// At a repeated knot the result is right-continuous: the interval that is selected never has zero width.
pub fn interpolate_table(knots: &[f64], values: &[f64], position: f64) -> f64 {
    match knots.partition_point(|&knot| knot <= position) {
        0 => values[0],
        upper_index if upper_index == knots.len() => values[upper_index - 1],
        upper_index => {
            let fraction = (position - knots[upper_index - 1]) / (knots[upper_index] - knots[upper_index - 1]);
            values[upper_index - 1] + fraction * (values[upper_index] - values[upper_index - 1])
        }
    }
}

/// Evaluates `node` for one batch, one operation at a time, so that each loop is vectorised.
fn evaluate_batch(node: &Node, temperatures_k: &[f64], values: &mut [f64]) {
    match node {
        Node::Number(value) => values.fill(*value),
        Node::Name(_) => {
            values.iter_mut().zip(temperatures_k).for_each(|(value, temperature_k)| *value = *temperature_k)
        }
        Node::Call(function, argument) => {
            evaluate_batch(argument, temperatures_k, values);
            values.iter_mut().for_each(|value| *value = FUNCTIONS[*function].1(*value));
        }
        Node::Binary(operator, left, right) => {
            evaluate_batch(left, temperatures_k, values);
            match (operator, &**right) {
                (Operator::Power, &Node::Number(exponent)) if is_small_integer(exponent) => {
                    raise_to_integer_power(values, exponent as i32)
                }
                (_, &Node::Number(right)) => apply_operator(*operator, values, std::iter::repeat_n(right, BATCH_SIZE)),
                (_, Node::Name(_)) => apply_operator(*operator, values, temperatures_k.iter().copied()),
                _ => {
                    let mut operands = [0.0; BATCH_SIZE];
                    evaluate_batch(right, temperatures_k, &mut operands[..values.len()]);
                    apply_operator(*operator, values, operands.iter().copied());
                }
            }
        }
    }
}

fn is_small_integer(exponent: f64) -> bool {
    exponent.abs() <= MAX_INTEGER_EXPONENT && exponent == f64::from(exponent as i32)
}

fn apply_operator(operator: Operator, values: &mut [f64], operands: impl Iterator<Item = f64>) {
    let pairs = values.iter_mut().zip(operands);
    match operator {
        Operator::Add => pairs.for_each(|(value, operand)| *value += operand),
        Operator::Subtract => pairs.for_each(|(value, operand)| *value -= operand),
        Operator::Multiply => pairs.for_each(|(value, operand)| *value *= operand),
        Operator::Divide => pairs.for_each(|(value, operand)| *value /= operand),
        _ => pairs.for_each(|(value, operand)| *value = operator.apply(*value, operand)),
    }
}

/// Left-to-right binary exponentiation (square and multiply).
fn raise_to_integer_power(values: &mut [f64], exponent: i32) {
    let Some(highest_bit) = exponent.unsigned_abs().checked_ilog2() else { return values.fill(1.0) };
    let mut bases = [0.0; BATCH_SIZE];
    bases[..values.len()].copy_from_slice(values);
    for bit in (0..highest_bit).rev() {
        values.iter_mut().for_each(|value| *value *= *value);
        if exponent.unsigned_abs() >> bit & 1 == 1 {
            apply_operator(Operator::Multiply, values, bases.iter().copied());
        }
    }
    if exponent < 0 {
        values.iter_mut().for_each(|value| *value = value.recip());
    }
}
