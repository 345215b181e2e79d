//! The syntax tree of an arithmetic expression, and its evaluation.

use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Node {
    Number(f64),
    /// An index into the expression's names.
    Name(usize),
    /// An index into [`FUNCTIONS`].
    Call(usize, Box<Node>),
    Binary(Operator, Box<Node>, Box<Node>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Min,
    Max,
    Atan2,
    Hypot,
}

impl Operator {
    #[inline(always)]
    pub fn apply(self, left: f64, right: f64) -> f64 {
        match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::Power => left.powf(right),
            // Propagates NaN, which `f64::min` and `f64::max` would discard.
            Self::Min if left < right || left.is_nan() => left,
            Self::Max if left > right || left.is_nan() => left,
            Self::Min | Self::Max => right,
            Self::Atan2 => left.atan2(right),
            Self::Hypot => left.hypot(right),
        }
    }
}

type Function = fn(f64) -> f64;

pub const FUNCTIONS: &[(&str, Function)] = &[
    ("sqrt", f64::sqrt),
    ("cbrt", f64::cbrt),
    ("exp", f64::exp),
    ("ln", f64::ln),
    ("log", f64::ln),
    ("log10", f64::log10),
    ("log2", f64::log2),
    ("sin", f64::sin),
    ("cos", f64::cos),
    ("tan", f64::tan),
    ("asin", f64::asin),
    ("acos", f64::acos),
    ("atan", f64::atan),
    ("sinh", f64::sinh),
    ("cosh", f64::cosh),
    ("tanh", f64::tanh),
    ("abs", f64::abs),
    ("sign", |value| if value == 0.0 { 0.0 } else { value.signum() }),
    ("floor", f64::floor),
    ("ceil", f64::ceil),
    ("round", f64::round),
    ("radians", f64::to_radians),
    ("degrees", f64::to_degrees),
];

impl Node {
    /// Builds a call node, constant-folded if `argument` is a number.
    pub fn new_call(function: usize, argument: Self) -> Self {
        match argument {
            Self::Number(value) => Self::Number(FUNCTIONS[function].1(value)),
            _ => Self::Call(function, Box::new(argument)),
        }
    }

    pub fn new_binary(operator: Operator, left: Self, right: Self) -> Self {
        match (&left, &right) {
            (Self::Number(left), Self::Number(right)) => Self::Number(operator.apply(*left, *right)),
            _ => Self::Binary(operator, Box::new(left), Box::new(right)),
        }
    }

    pub fn evaluate(&self, resolve_value: &impl Fn(usize) -> f64) -> f64 {
        match self {
            Self::Number(value) => *value,
            Self::Name(index) => resolve_value(*index),
            Self::Call(function, argument) => FUNCTIONS[*function].1(argument.evaluate(resolve_value)),
            Self::Binary(operator, left, right) => {
                operator.apply(left.evaluate(resolve_value), right.evaluate(resolve_value))
            }
        }
    }

    pub fn substitute(&self, resolve_node: &impl Fn(usize) -> Self) -> Self {
        match self {
            Self::Number(_) => self.clone(),
            Self::Name(index) => resolve_node(*index),
            Self::Call(function, argument) => Self::new_call(*function, argument.substitute(resolve_node)),
            Self::Binary(operator, left, right) => {
                Self::new_binary(*operator, left.substitute(resolve_node), right.substitute(resolve_node))
            }
        }
    }
}
