//! A study's optimisation problem: its variables, its target and the cascade's settings.

use crate::error::{InputError, check_count_limit};
use crate::file::{LengthUnit, StudyFile};
use crate::limits;
use crate::scope::{Scope, ValueRange};
use crate::syntax::{Either, Name, Spanned, select_exactly_one};
use crate::target::interpolate_curve;
use inducta_common::device::Device;
use inducta_common::target::{Target, TargetCurve, Tolerance};

#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub name: String,
    /// Less than `max`.
    pub min: f64,
    pub max: f64,
    pub initial: f64,
    /// Defaults to `name`.
    pub label: String,
    /// See [`compute_step`](Self::compute_step).
    pub tolerance: Option<f64>,
}

impl Variable {
    /// Returns the perturbation of `value` for the sensitivity analysis.
    pub fn compute_step(&self, value: f64) -> f64 {
        self.tolerance.unwrap_or(0.02 * if self.contains(0.0) { self.max - self.min } else { value.abs() })
    }

    /// The bracketed suffix of `label`, such as `mm` in `depth (mm)`.
    pub fn unit(&self) -> Option<&str> {
        self.label.strip_suffix([')', ']'])?.rsplit_once(['(', '[']).map(|(_, unit)| unit.trim())
    }

    pub fn contains(&self, value: f64) -> bool {
        (self.min..=self.max).contains(&value)
    }

    /// Maps `fraction` linearly from [0, 1] to [`min`, `max`].
    pub fn denormalise(&self, fraction: f64) -> f64 {
        self.min * (1.0 - fraction) + self.max * fraction
    }
}

/// Each variable is in exactly one list of `Design` and `Control`, as an index into the study's variables.
#[derive(Clone, Debug, PartialEq)]
pub struct Design {
    pub sample_count: usize,
    pub predicted_indices: Vec<usize>,
    pub averaged_indices: Vec<usize>,
    pub hidden_layers: Vec<usize>,
    pub filter: Option<Filter>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Filter {
    /// A length along the profile, in the study's unit.
    pub length: f64,
    pub tolerance_percent: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Control {
    pub sample_count: usize,
    pub predicted_indices: Vec<usize>,
    pub hidden_layers: Vec<usize>,
}

pub(crate) fn parse_variables(file: &StudyFile) -> Result<Vec<Variable>, InputError> {
    let parse_variable = |(name, entry): (&Name, &Spanned<super::file::Variable>)| {
        let (min, max, initial) = (entry.min, entry.max, entry.initial);
        let build_error =
            |cause: &str, hint: &str| Err(entry.build_error(format!("variable `{name}`: {cause}")).with_hint(hint));
        if !(min < max && (max - min).is_finite()) {
            return build_error(
                "min must be less than max, and both finite",
                "a value that is fixed belongs in [parameters]",
            );
        }
        if !(min..=max).contains(&initial) {
            let cause = format!("the initial value {initial} is outside its range, {min} to {max}");
            return build_error(&cause, "change it or widen the range");
        }
        if entry.tolerance.is_some_and(|tolerance| !ValueRange::Positive.contains(tolerance)) {
            return build_error(
                "the tolerance must be positive",
                "give it in the variable's own unit, or leave it out",
            );
        }
        let label = entry.label.as_ref().unwrap_or(name).to_string();
        Ok(Variable { name: name.to_string(), min, max, initial, label, tolerance: entry.tolerance })
    };
    file.variables.iter().map(parse_variable).collect()
}

pub(crate) fn compute_profile_positions(device: &Device, unit: LengthUnit) -> Vec<f64> {
    let Some(line) = device.profile else { return Vec::new() };
    // Round off the error of converting to metres and back, which can turn 250 into 249.99999999999997.
    let length = line.from.distance(line.to) / unit.metres();
    let length: f64 = inducta_common::format_rounded(length, 13).parse().unwrap_or(length);
    (0..line.point_count).map(|index| length * index as f64 / (line.point_count - 1) as f64).collect()
}

pub(crate) fn build_target(file: &StudyFile, scope: &Scope, positions: &[f64]) -> Result<Option<Target>, InputError> {
    let Some(target) = &file.target else { return Ok(None) };
    if positions.is_empty() {
        return Err(target.build_error("a target needs a profile").with_hint("add [profile] with from, to and points"));
    }
    let tolerance_keys =
        [("tolerance_percent", target.tolerance_percent.as_ref()), ("tolerance_k", target.tolerance_k.as_ref())];
    let (key, tolerance_value) = select_exactly_one(&target.span, "the target", tolerance_keys)?;
    let tolerance_value = scope.evaluate_constant(tolerance_value, key, ValueRange::Positive)?;
    let tolerance = if target.tolerance_k.is_some() {
        Tolerance::Kelvin(tolerance_value)
    } else {
        Tolerance::Percent(tolerance_value)
    };
    let curve = match &target.temperature_c {
        Either::Plain(number) => {
            TargetCurve::uniform(scope.evaluate_constant(number, "the target", ValueRange::Any)?)
        }
        Either::Table(curve) => {
            let evaluate_column = |numbers: &[_], description| -> Result<Vec<f64>, InputError> {
                numbers.iter().map(|number| scope.evaluate_constant(number, description, ValueRange::Any)).collect()
            };
            TargetCurve {
                position: evaluate_column(&curve.position, "a position")?,
                values: evaluate_column(&curve.values, "the target")?,
            }
        }
    };
    let temperature_c = interpolate_curve(&curve, positions, file.length_unit, &|_| None)
        .map_err(|error| error.with_span(target.temperature_c.span()))?;
    Ok(Some(Target { temperature_c, tolerance }))
}

pub(crate) fn parse_cascade_settings(
    file: &StudyFile,
    scope: &Scope,
) -> Result<(Option<Design>, Option<Control>), InputError> {
    let Some(design) = &file.design else {
        return match &file.control {
            Some(control) => {
                Err(control.build_error("[control] needs a [design] section").with_hint("add one, or remove this"))
            }
            None => Ok((None, None)),
        };
    };
    let mut assignments = VariableAssignments { file, assigned_names: vec![None; file.variables.len()] };
    let filter = design.filter.as_ref().map(|filter| {
        if file.target.is_none() {
            return Err(filter
                .build_error("the filter needs a target")
                .with_hint("add [target], or remove the filter"));
        }
        Ok(Filter {
            length: scope.evaluate_constant(&filter.first, "the filter's length", ValueRange::NonNegative)?,
            tolerance_percent: scope.evaluate_constant(
                &filter.tolerance_percent,
                "the filter's tolerance",
                ValueRange::Positive,
            )?,
        })
    });
    let design = Design {
        sample_count: parse_sample_count(&design.samples)?,
        predicted_indices: assignments.assign_predicted(&design.predicted)?,
        averaged_indices: assignments.assign_variables(&design.averaged)?,
        hidden_layers: parse_hidden_layers(design.hidden_layers.as_ref(), &[64, 32])?,
        filter: filter.transpose()?,
    };
    let control = file.control.as_ref().map(|control| {
        Ok::<_, InputError>(Control {
            sample_count: parse_sample_count(&control.samples)?,
            predicted_indices: assignments.assign_predicted(&control.predicted)?,
            hidden_layers: parse_hidden_layers(control.hidden_layers.as_ref(), &[20, 10])?,
        })
    });
    let control = control.transpose()?;
    let mut assigned_names = file.variables.keys().zip(&assignments.assigned_names);
    if let Some((name, _)) = assigned_names.find(|(_, assigned_name)| assigned_name.is_none()) {
        let hint =
            "add it to `predicted` or `averaged` in [design] or to `predicted` in [control], or make it a parameter";
        return Err(name.build_error(format!("variable `{name}` is in none of the cascade's lists")).with_hint(hint));
    }
    Ok((Some(design), control))
}

/// For each variable, the `predicted` or `averaged` entry that names it, if any so far.
struct VariableAssignments<'a> {
    file: &'a StudyFile,
    assigned_names: Vec<Option<&'a Name>>,
}

impl<'a> VariableAssignments<'a> {
    fn assign_variables(&mut self, names: &'a [Name]) -> Result<Vec<usize>, InputError> {
        let assign_variable = |name: &'a Name| {
            let index = name.find_index("variable", self.file.variables.keys())?;
            match self.assigned_names[index].replace(name) {
                Some(previous) => Err(name
                    .build_error(format!("variable `{name}` is listed twice"))
                    .with_span(&previous.span)
                    .with_hint("keep it in only one of the cascade's lists")),
                None => Ok(index),
            }
        };
        names.iter().map(assign_variable).collect()
    }

    fn assign_predicted(&mut self, names: &'a Spanned<Vec<Name>>) -> Result<Vec<usize>, InputError> {
        if names.is_empty() {
            return Err(names.build_error("`predicted` is empty").with_hint("name at least one variable"));
        }
        self.assign_variables(names)
    }
}

fn parse_sample_count(count: &Spanned<usize>) -> Result<usize, InputError> {
    if **count == 0 {
        return Err(count.build_error("`samples` must be at least 1"));
    }
    check_count_limit(**count, limits::MAX_SAMPLES, "samples")
        .map(|()| **count)
        .map_err(|error| error.with_span(&count.span))
}

fn parse_hidden_layers(widths: Option<&Spanned<Vec<usize>>>, default: &[usize]) -> Result<Vec<usize>, InputError> {
    let Some(widths) = widths else { return Ok(default.to_vec()) };
    let (max_layers, max_width) = (limits::MAX_HIDDEN_LAYERS, limits::MAX_LAYER_WIDTH);
    if widths.len() > max_layers || widths.iter().any(|width| !(1..=max_width).contains(width)) {
        return Err(
            widths.build_error(format!("the limit is {max_layers} hidden layers, each of 1 to {max_width} neurons"))
        );
    }
    Ok(widths.to_vec())
}
