//! Name resolution and evaluation of expressions at a point.

use std::cell::Cell;
use std::f64::consts::{E, PI};
use std::fmt::Display;

use indexmap::IndexMap;

use crate::error::InputError;
use crate::expression::{Expression, is_identifier};
use crate::file::{LengthUnit, StudyFile};
use crate::limits;
use crate::syntax::{Number, Pair};
use inducta_common::expression::{Node, Operator};
use inducta_common::geometry::{Bounds, Point};
use inducta_common::{MU_0, ZERO_CELSIUS, format_rounded};

/// A study's variables and parameters shadow these constants.
const CONSTANTS: [(&str, f64); 3] = [("pi", PI), ("e", E), ("mu0", MU_0)];
/// The reserved temperature names, each with its value at 0 K.
const TEMPERATURE_NAMES: [(&str, f64); 2] = [("T_K", 0.0), ("T_C", -ZERO_CELSIUS)];

/// The valid range of a quantity. Every range excludes NaN and infinities.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ValueRange {
    Any,
    Positive,
    NonNegative,
    /// From 0 to 1.
    UnitInterval,
}

impl ValueRange {
    pub fn contains(self, value: f64) -> bool {
        value.is_finite()
            && match self {
                Self::Any => true,
                Self::Positive => value > 0.0,
                Self::NonNegative => value >= 0.0,
                Self::UnitInterval => (0.0..=1.0).contains(&value),
            }
    }

    pub fn check(self, value: f64, description: impl Display) -> Result<f64, InputError> {
        if self.contains(value) {
            return Ok(value);
        }
        let (requirement, hint) = match self {
            _ if !value.is_finite() => {
                ("be a finite number", "look for a division by zero, or a root or logarithm of a negative number")
            }
            Self::Any | Self::Positive => ("be positive", "give a value above zero"),
            Self::NonNegative => ("not be negative", "give zero or more"),
            Self::UnitInterval => ("lie between 0 and 1", "write a fraction, such as 0.8 for 80 %"),
        };
        Err(InputError::new(format!("{description} must {requirement}, and is {}", format_rounded(value, 6)))
            .with_hint(hint))
    }
}

/// A study's variables, then its parameters.
#[derive(Debug)]
pub struct Definitions {
    /// Maps each name to whether its value depends on a variable.
    depends_on_variables: IndexMap<String, bool>,
    parameters: Vec<Number>,
    unit: LengthUnit,
}

impl Definitions {
    /// Each of `parameter_values` replaces the expression of the parameter with its name. The last of a name is used.
    pub fn from_file(file: &StudyFile, parameter_values: &[(String, f64)]) -> Result<Self, InputError> {
        let mut parameters: Vec<Number> = file.parameters.values().cloned().collect();
        for (name, value) in parameter_values {
            parameters[find_parameter(file, name)?].value = Expression::from_number(*value);
        }
        let mut depends_on_variables = IndexMap::new();
        let variables = file.variables.keys().map(|name| (name, None));
        for (name, number) in variables.chain(file.parameters.keys().zip(parameters.iter().map(Some))) {
            if !is_identifier(name.as_str()) {
                let hint = "use letters, digits and `_`, and do not begin with a digit";
                return Err(name.build_error(format!("`{name}` is not a valid identifier")).with_hint(hint));
            }
            if TEMPERATURE_NAMES.iter().any(|(reserved, _)| *reserved == name.as_str()) {
                return Err(name
                    .build_error(format!("`{name}` is reserved for the local temperature"))
                    .with_hint("choose another name"));
            }
            let is_dependent = number.is_none_or(|number| {
                number.names().iter().any(|used_name| depends_on_variables.get(used_name) == Some(&true))
            });
            if depends_on_variables.insert(name.to_string(), is_dependent).is_some() {
                return Err(name
                    .build_error(format!("`{name}` is both a variable and a parameter"))
                    .with_hint("keep one of them"));
            }
        }
        Ok(Self { depends_on_variables, parameters, unit: file.length_unit })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.depends_on_variables.keys().map(String::as_str)
    }

    pub fn build_scope(&self, point: &[f64]) -> Result<Scope<'_>, InputError> {
        let variable_count = self.depends_on_variables.len() - self.parameters.len();
        if point.len() != variable_count {
            return Err(InputError::new(format!(
                "the point has {} values for {variable_count} variables",
                point.len()
            )));
        }
        let name_count = self.depends_on_variables.len();
        let mut scope = Scope {
            definitions: self,
            values: Vec::with_capacity(name_count),
            is_read: vec![Cell::new(false); name_count],
        };
        for (name, &value) in self.names().zip(point) {
            scope.values.push(ValueRange::Any.check(value, format_args!("variable `{name}`"))?);
        }
        for (name, number) in self.names().skip(variable_count).zip(&self.parameters) {
            scope.values.push(scope.evaluate_number(number, format_args!("parameter `{name}`"), ValueRange::Any)?);
        }
        Ok(scope)
    }
}

fn find_parameter(file: &StudyFile, name: &str) -> Result<usize, InputError> {
    file.parameters.get_index_of(name).ok_or_else(|| {
        if file.variables.contains_key(name) {
            InputError::new(format!("`{name}` is a variable, not a parameter"))
                .with_hint("to fix it for a whole campaign, move it to [parameters]")
        } else {
            InputError::unknown_name("parameter", name, file.parameters.keys().map(|name| name.as_str()))
        }
    })
}

pub struct Scope<'a> {
    definitions: &'a Definitions,
    values: Vec<f64>,
    /// Whether [`Self::get`] has returned each value.
    is_read: Vec<Cell<bool>>,
}

impl Scope<'_> {
    pub fn get(&self, name: &str) -> Option<f64> {
        match self.definitions.depends_on_variables.get_index_of(name) {
            Some(index) => self.values.get(index).copied().inspect(|_| self.is_read[index].set(true)),
            None => CONSTANTS.iter().find(|(constant, _)| *constant == name).map(|(_, value)| *value),
        }
    }

    pub fn list_unread_parameters(&self) -> Vec<String> {
        let variable_count = self.is_read.len() - self.definitions.parameters.len();
        let parameters = self.definitions.names().zip(&self.is_read).skip(variable_count);
        parameters.filter(|(_, is_read)| !is_read.get()).map(|(name, _)| name.to_owned()).collect()
    }

    pub fn evaluate_number(
        &self,
        number: &Number,
        description: impl Display,
        range: ValueRange,
    ) -> Result<f64, InputError> {
        if let Some(name) = number.names().iter().find(|name| self.get(name).is_none()) {
            return Err(self.build_unknown_error(name, &[]).with_span(&number.span));
        }
        let value = number.evaluate(&|index| self.get(&number.names()[index]).unwrap_or(f64::NAN));
        range.check(value, description).map_err(|error| error.with_span(&number.span))
    }

    pub fn evaluate_optional(
        &self,
        number: &Option<Number>,
        description: &str,
        range: ValueRange,
    ) -> Result<Option<f64>, InputError> {
        number.as_ref().map(|number| self.evaluate_number(number, description, range)).transpose()
    }

    pub fn is_variable_dependent(&self, number: &Number) -> bool {
        number.names().iter().any(|name| self.definitions.depends_on_variables.get(name) == Some(&true))
    }

    /// Evaluates `number`, which must not depend on a variable.
    pub fn evaluate_constant(&self, number: &Number, description: &str, range: ValueRange) -> Result<f64, InputError> {
        if self.is_variable_dependent(number) {
            return Err(number
                .build_error(format!("{description} cannot depend on a variable"))
                .with_hint("use a parameter"));
        }
        self.evaluate_number(number, description, range)
    }

    pub fn evaluate_count(&self, number: &Number, description: &str) -> Result<usize, InputError> {
        let value = self.evaluate_number(number, description, ValueRange::Positive)?;
        if (value - value.round()).abs() > 1e-9 || value < 0.5 {
            let cause = format!("{description} must be a whole number, and is {}", format_rounded(value, 12));
            return Err(number.build_error(cause).with_hint("wrap a count that depends on a variable in round(…)"));
        }
        Ok(value.round() as usize)
    }

    /// Substitutes every name in `number`, leaving the temperature in kelvin as the only variable.
    pub fn bind_temperature(&self, number: &Number) -> Result<Node, InputError> {
        let resolve_node = |name: &String| match TEMPERATURE_NAMES.iter().find(|(reserved, _)| reserved == name) {
            Some((_, 0.0)) => Ok(Node::Name(0)),
            Some(&(_, offset)) => Ok(Node::Binary(Operator::Add, Node::Name(0).into(), Node::Number(offset).into())),
            None => self
                .get(name)
                .map(Node::Number)
                .ok_or_else(|| self.build_unknown_error(name, &["T_K", "T_C"]).with_span(&number.span)),
        };
        let nodes = number.names().iter().map(resolve_node).collect::<Result<Vec<_>, _>>()?;
        Ok(number.substitute(&|index| nodes[index].clone()))
    }

    fn build_unknown_error(&self, name: &str, extra_names: &[&str]) -> InputError {
        if self.definitions.depends_on_variables.contains_key(name) {
            InputError::new(format!("parameter `{name}` is used before it is defined"))
                .with_hint("define it before its first use")
        } else if TEMPERATURE_NAMES.iter().any(|(reserved, _)| *reserved == name) {
            InputError::new(format!("only a material's property can depend on `{name}`"))
                .with_hint("use a variable or a parameter")
        } else {
            InputError::unknown_name("variable", name, extra_names.iter().copied().chain(self.definitions.names()))
        }
    }

    /// Evaluates `number` in °C and converts it to kelvin.
    pub fn evaluate_temperature_k(&self, number: &Number) -> Result<f64, InputError> {
        let temperature_c = self.evaluate_number(number, "a temperature", ValueRange::Any)?;
        if temperature_c < -ZERO_CELSIUS {
            return Err(number
                .build_error(format!("{} °C is below absolute zero", format_rounded(temperature_c, 6)))
                .with_hint("check its sign"));
        }
        Ok(temperature_c + ZERO_CELSIUS)
    }

    /// Evaluates `number` in the study's length unit and converts it to metres.
    pub fn evaluate_length(&self, number: &Number, description: &str, range: ValueRange) -> Result<f64, InputError> {
        let length_m = self.evaluate_number(number, description, range)? * self.definitions.unit.metres();
        if length_m.abs() > limits::MAX_LENGTH_M {
            let cause = format!(
                "{description} is {} m, and the limit is {} m",
                format_rounded(length_m, 6),
                limits::MAX_LENGTH_M
            );
            return Err(number.build_error(cause).with_hint("check `length_unit`"));
        }
        Ok(length_m)
    }

    pub fn evaluate_point(&self, Pair([r, z]): &Pair) -> Result<Point, InputError> {
        Ok(Point::new(self.evaluate_length(r, "r", ValueRange::Any)?, self.evaluate_length(z, "z", ValueRange::Any)?))
    }

    /// The endpoints of each interval may be in either order.
    pub fn evaluate_bounds(&self, Pair(r): &Pair, Pair(z): &Pair) -> Result<Bounds, InputError> {
        let evaluate_corner = |bound_index: usize| -> Result<Point, InputError> {
            Ok(Point::new(
                self.evaluate_length(&r[bound_index], "r", ValueRange::Any)?,
                self.evaluate_length(&z[bound_index], "z", ValueRange::Any)?,
            ))
        };
        Ok(Bounds::from_point(evaluate_corner(0)?).with_point(evaluate_corner(1)?))
    }

    /// Formats `length_m` in the study's length unit, for an error message.
    pub fn format_length(&self, length_m: f64) -> String {
        format!("{} {}", format_rounded(length_m / self.definitions.unit.metres(), 5), self.definitions.unit)
    }

    /// Formats `point` as `[r, z]` in the study's length unit.
    pub fn format_point(&self, point: Point) -> String {
        // Round to 1 nm to remove floating-point error.
        let format_coordinate =
            |length_m: f64| format_rounded((length_m * 1e9).round() * 1e-9 / self.definitions.unit.metres(), 5);
        format!("[{}, {}]", format_coordinate(point.r), format_coordinate(point.z))
    }
}
