//! A study: a device with its variables, and a goal.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;

use crate::constraint::Constraint;
use crate::device_builder::Purpose;
use crate::error::{DeviceError, InputError, StudyError};
use crate::file::LengthUnit;
use crate::file::StudyFile;
use crate::optimisation::{self, Control, Design, Variable};
use crate::parsing::ErrorSubject;
use crate::scope::{Definitions, Scope};
use crate::{coils, device_builder, frequencies};
use inducta_common::device::Device;
use inducta_common::quantity::Quantity;
use inducta_common::solution::{Accuracy, Solution};
use inducta_common::target::Target;

/// A valid study: it describes a device at its initial point. [`Self::build_device`] may still refuse to solve it.
///
/// A *point* is a value for each variable, in the study's order and units.
#[derive(Clone, Debug)]
pub struct Study {
    pub name: String,
    pub length_unit: LengthUnit,
    pub accuracy: Accuracy,
    pub variables: Vec<Variable>,
    pub target: Option<Target>,
    pub design: Option<Design>,
    pub control: Option<Control>,
    pub constraints: Vec<Constraint>,
    /// The parameters that no expression uses.
    unused_parameters: Vec<String>,
    initial_device: Arc<Device>,
    positions: Arc<[f64]>,
    file_name: Arc<str>,
    /// The text that `file` was parsed from, which its spans refer to.
    pub(crate) text: Arc<str>,
    /// Values that replace those of the parameters in `text`.
    parameter_values: Vec<(String, f64)>,
    pub(crate) file: Arc<StudyFile>,
    definitions: Arc<Definitions>,
}

impl Study {
    /// Parses and validates `text`. `file_name` is used only in error messages.
    pub fn parse(file_name: &str, text: &str) -> Result<Self, StudyError> {
        let (text, file) = parse_file(text);
        file.and_then(|file| Self::from_file(file_name.into(), text.into(), Arc::new(file), Vec::new()))
            .map_err(|error| error.into_study_error(file_name, text))
    }

    fn from_file(
        file_name: Arc<str>,
        text: Arc<str>,
        file: Arc<StudyFile>,
        parameter_values: Vec<(String, f64)>,
    ) -> Result<Self, InputError> {
        let definitions = Arc::new(Definitions::from_file(&file, &parameter_values)?);
        let variables = optimisation::parse_variables(&file)?;
        let initial_point: Vec<f64> = variables.iter().map(|variable| variable.initial).collect();
        let scope = definitions.build_scope(&initial_point)?;
        let device = device_builder::build_device(&file, &scope, Purpose::Parse)?;
        coils::check_frequencies(&file, &scope)?;
        let positions = optimisation::compute_profile_positions(&device, file.length_unit);
        let (design, control) = optimisation::parse_cascade_settings(&file, &scope)?;
        let quantities = Quantity::list_all(&device);
        let constraints =
            file.constraints.iter().map(|entry| Constraint::new(entry, &definitions, &scope, &quantities));
        Ok(Self {
            name: file.name.to_string(),
            length_unit: file.length_unit,
            accuracy: file.accuracy,
            variables,
            target: optimisation::build_target(&file, &scope, &positions)?,
            design,
            control,
            constraints: constraints.collect::<Result<_, _>>()?,
            // After the target and the constraints, which may be the only users of one.
            unused_parameters: scope.list_unread_parameters(),
            initial_device: Arc::new(device),
            positions: positions.into(),
            file_name,
            text,
            parameter_values,
            file,
            definitions,
        })
    }

    /// Builds the initial device without validating its geometry, for drawing an invalid study. Parts may overlap.
    pub fn parse_unchecked_device(text: &str) -> Option<(Device, LengthUnit)> {
        let (_, Ok(file)) = parse_file(text) else { return None };
        let definitions = Definitions::from_file(&file, &[]).ok()?;
        let initial_point: Vec<f64> = file.variables.values().map(|variable| variable.initial).collect();
        let scope = definitions.build_scope(&initial_point).ok()?;
        let device = device_builder::build_unchecked_device(&file, &scope).ok()?;
        Some((device, file.length_unit))
    }

    /// The JSON Schema of a study file.
    pub fn generate_schema() -> serde_json::Value {
        schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<StudyFile>().to_value()
    }

    /// Returns the study with the named parameters set to `values`, and validates it again.
    pub fn with_parameters(&self, values: &[(String, f64)]) -> Result<Self, StudyError> {
        if values.is_empty() {
            return Ok(self.clone());
        }
        let values = [&self.parameter_values, values].concat();
        Self::from_file(self.file_name.clone(), self.text.clone(), self.file.clone(), values)
            .map_err(|error| self.locate_error(error))
    }

    /// Returns a text that parses to this study: its file, with the values from
    /// [`with_parameters`](Self::with_parameters) written in. Campaigns store it, and their ids are derived from it.
    pub fn render_source(&self) -> String {
        let edits = self.parameter_values.iter().map(|(name, value)| {
            let span = &self.file.parameters[name.as_str()].span;
            (span.start, (span.clone(), format!("{value:?}")))
        });
        let mut text = self.text.to_string();
        for (span, value) in BTreeMap::from_iter(edits).into_values().rev() {
            text.replace_range(span, &value);
        }
        text
    }

    pub fn file_name(&self) -> &str {
        &self.file_name
    }

    pub fn parameter_names(&self) -> impl Iterator<Item = &str> {
        self.file.parameters.keys().map(|name| name.as_str())
    }

    pub fn collect_parameter_warnings(&self) -> impl Iterator<Item = String> {
        self.unused_parameters.iter().map(|name| format!("parameter `{name}` has no effect: no expression uses it"))
    }

    /// Returns the index of the variable called `name`.
    pub fn find_variable(&self, name: &str) -> Result<usize, StudyError> {
        let names = || self.variables.iter().map(|variable| variable.name.as_str());
        let build_unknown_error = || match self.parameter_names().any(|parameter| parameter == name) {
            true => InputError::new(format!("`{name}` is a parameter, not a variable"))
                .with_hint("a campaign has one value of it, and `inducta run --set` starts one with another"),
            false => InputError::unknown_name("variable", name, names()),
        };
        names().position(|candidate| candidate == name).ok_or_else(|| self.locate_error(build_unknown_error()))
    }

    /// Applies `settings` by name. Returns the study with the new parameters, and the point with the new variables.
    pub fn with_settings(&self, settings: &[(String, f64)]) -> Result<(Self, Vec<f64>), StudyError> {
        let (mut point, mut parameters) = (self.initial_point(), Vec::new());
        for (name, value) in settings {
            match self.find_variable(name) {
                Ok(index) => point[index] = *value,
                Err(_) if self.parameter_names().any(|candidate| candidate == name) => {
                    parameters.push((name.clone(), *value))
                }
                Err(_) => {
                    return Err(self.locate_error(InputError::unknown_name(
                        "variable",
                        name,
                        self.definitions.names(),
                    )));
                }
            }
        }
        Ok((self.with_parameters(&parameters)?, point))
    }

    pub fn initial_point(&self) -> Vec<f64> {
        self.variables.iter().map(|variable| variable.initial).collect()
    }

    /// Converts `point` to the name-to-value map of [`Solution::variables`].
    pub fn to_variable_map(&self, point: &[f64]) -> IndexMap<String, f64> {
        self.variables.iter().map(|variable| variable.name.clone()).zip(point.iter().copied()).collect()
    }

    /// Returns the point of `solution`. A variable that it lacks takes its initial value.
    pub fn extract_point(&self, solution: &Solution) -> Vec<f64> {
        let get_value =
            |variable: &Variable| solution.variables.get(&variable.name).copied().unwrap_or(variable.initial);
        self.variables.iter().map(get_value).collect()
    }

    /// The distance of each profile point from the first, in the study's unit, at the initial point.
    /// Empty if the study has no profile.
    pub fn profile_positions(&self) -> Vec<f64> {
        self.positions.to_vec()
    }

    /// Returns the number of leading profile points that the design filter tests.
    pub fn count_filter_points(&self) -> usize {
        let filter = self.design.as_ref().and_then(|design| design.filter);
        filter.map_or(0, |filter| self.positions.partition_point(|&position| position <= filter.length * (1.0 + 1e-9)))
    }

    /// Builds the device at `point`, which may lie outside the variables' ranges.
    pub fn build_device(&self, point: &[f64]) -> Result<Device, DeviceError> {
        device_builder::build_device(&self.file, &self.build_scope(point)?, Purpose::Solve)
    }

    /// Returns the relative difference in frequency of each pair of coils whose supplies must not share one. The pairs
    /// are the same at every point.
    pub fn compute_frequency_separations(&self, point: &[f64]) -> Result<Vec<f64>, DeviceError> {
        let pairs = frequencies::list_coil_pairs(&self.file, &self.build_scope(point)?)?;
        Ok(pairs.iter().map(|pair| pair.separation).collect())
    }

    /// As [`build_device`](Self::build_device), with the named parameters set to `values`.
    pub(crate) fn build_device_with_parameters(
        &self,
        values: &[(String, f64)],
        point: &[f64],
    ) -> Result<Device, DeviceError> {
        if values.is_empty() {
            return self.build_device(point);
        }
        let definitions = Definitions::from_file(&self.file, &[&self.parameter_values, values].concat())?;
        device_builder::build_device(&self.file, &definitions.build_scope(point)?, Purpose::Solve)
    }

    pub fn initial_device(&self) -> &Device {
        &self.initial_device
    }

    /// Locates a solver error at the span of `subject`. `message` has the form `cause` or `cause; hint`.
    pub fn locate_solver_error(&self, subject: ErrorSubject, message: &str) -> StudyError {
        self.locate_error(
            self.file.find_span(subject).into_iter().fold(InputError::from_message(message), InputError::with_span),
        )
    }

    /// Attaches this study's file name and source text to `error`.
    pub fn locate_error(&self, error: DeviceError) -> StudyError {
        error.into_study_error(&self.file_name, &self.text)
    }

    fn build_scope(&self, point: &[f64]) -> Result<Scope<'_>, InputError> {
        self.definitions.build_scope(point)
    }
}

/// Strips byte order marks from the start of `text` and parses the rest. Spans refer to the returned text.
fn parse_file(text: &str) -> (&str, Result<StudyFile, InputError>) {
    let text = text.trim_start_matches('\u{feff}');
    (text, StudyFile::parse(text))
}
