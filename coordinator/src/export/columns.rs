//! The columns of an exported database.

use std::borrow::Cow;

use inducta_campaign::Sample;
use inducta_cascade::SampleFilter;
use inducta_common::quantity::Quantity;
use inducta_common::result_group::{ResultDefinition, ResultGroup};
use inducta_common::results::ErrorEstimate;
use inducta_study::Study;

pub struct Columns(pub Vec<Column>);

pub struct Column {
    pub name: String,
    /// Empty if the column is dimensionless or the study does not specify a unit.
    pub unit: String,
    pub accessor: CellAccessor,
}

type CellReader<T> = Box<dyn Fn(&Sample) -> Option<T> + Send>;

/// Reads a column's value from a sample. Result columns yield `None` for a failed sample.
pub enum CellAccessor {
    Index,
    Number(CellReader<f64>),
    Boolean(CellReader<bool>),
    Text(fn(&Sample) -> Option<Cow<'_, str>>),
}

impl Columns {
    pub fn from_study(study: &Study, database: &str) -> Self {
        let mut columns = Vec::new();
        let mut add_column =
            |name: String, unit: &str, accessor| columns.push(Column { name, unit: unit.into(), accessor });
        // Variables keep their names, so a built-in column gets `_` appended on a collision. Result columns cannot
        // collide: their names contain a dot, which variable names cannot.
        let unique_name = |name: &str| {
            let mut name = name.to_owned();
            while study.find_variable(&name).is_ok() {
                name.push('_');
            }
            name
        };
        add_column(unique_name("sample"), "", CellAccessor::Index);
        for (index, variable) in study.variables.iter().enumerate() {
            let read = move |sample: &Sample| sample.point.get(index).copied();
            add_column(
                variable.name.clone(),
                variable.unit().unwrap_or_default(),
                CellAccessor::Number(Box::new(read)),
            );
        }
        add_column(unique_name("status"), "", CellAccessor::Text(read_status));
        if database == "db1" {
            let sample_filter = SampleFilter::from_study(study);
            let is_kept = move |sample: &Sample| {
                Some(sample.result.as_ref().is_ok_and(|solution| sample_filter.accepts(&solution.temperature_c)))
            };
            add_column(unique_name("kept"), "", CellAccessor::Boolean(Box::new(is_kept)));
        }
        for quantity in Quantity::list_all(study.initial_device()) {
            let (name, unit) = (quantity.path.clone(), quantity.unit);
            add_column(
                name,
                unit,
                CellAccessor::Number(Box::new(move |sample| quantity.extract_value(sample.result.as_ref().ok()?))),
            );
        }
        for index in 0..study.profile_positions().len() {
            let read = move |sample: &Sample| sample.result.as_ref().ok()?.temperature_c.get(index).copied();
            add_column(format!("temperature_c.{index}"), "°C", CellAccessor::Number(Box::new(read)));
        }
        add_column(unique_name("failure"), "", CellAccessor::Text(read_failure));
        add_column(unique_name("warnings"), "", CellAccessor::Text(read_warnings));
        // These come last, so that the columns of release 0.1.0 keep their indices.
        for ResultDefinition { key, info, get, .. } in ErrorEstimate::DEFINITIONS {
            let read = move |sample: &Sample| get(&sample.result.as_ref().ok()?.error_estimate);
            add_column(format!("error_estimate.{key}"), info.unit, CellAccessor::Number(Box::new(read)));
        }
        Self(columns)
    }
}

fn read_status(sample: &Sample) -> Option<Cow<'_, str>> {
    Some(if sample.result.is_ok() { "solved" } else { "failed" }.into())
}

fn read_failure(sample: &Sample) -> Option<Cow<'_, str>> {
    sample.result.as_ref().err().map(|failure| failure.message.as_str().into())
}

fn read_warnings(sample: &Sample) -> Option<Cow<'_, str>> {
    let warnings = &sample.result.as_ref().ok()?.warnings;
    (!warnings.is_empty()).then(|| warnings.join(" | ").into())
}
