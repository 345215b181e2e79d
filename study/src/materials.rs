//! Materials and their properties at a point.

use std::fmt::Display;

use crate::error::InputError;
use crate::file;
use crate::scope::{Scope, ValueRange};
use crate::syntax::{Either, Name, Spanned, select_exactly_one};
use inducta_common::device::{Material, ThermalConductivity};
use inducta_common::property::Property;
use inducta_common::{ZERO_CELSIUS, format_rounded};

/// A formula that is out of range at all of these temperatures (K) is rejected.
/// Any other is checked by the solver at the temperatures where it is evaluated.
const TRIAL_TEMPERATURES: [f64; 12] =
    [300.0, 500.0, 750.0, 1000.0, 1250.0, 1500.0, 1750.0, 2000.0, 2500.0, 3000.0, 100.0, 10.0];

pub fn build_material(name: &Name, entry: &file::Material, scope: &Scope) -> Result<Material, InputError> {
    let read_property = |entry: &file::Property, description, range| {
        build_property(entry, format_args!("the {description} of `{name}`"), range, scope)
    };
    let read_optional = |entry: &Option<_>, description, range| {
        entry.as_ref().map(|entry| read_property(entry, description, range)).transpose()
    };
    let read_conductivity = |entry: &file::Property| read_property(entry, "thermal conductivity", ValueRange::Positive);
    let thermal_conductivity = entry.thermal_conductivity.as_ref().map(|entry| match entry {
        Either::Table(Spanned {
            value: file::Table { r: Some(r), z: Some(z), temperatures_c: None, temperatures_k: None, values: None },
            ..
        }) => Ok(ThermalConductivity::Orthotropic { r: read_conductivity(r)?, z: read_conductivity(z)? }),
        _ => read_conductivity(entry).map(ThermalConductivity::Isotropic),
    });
    Ok(Material {
        name: name.to_string(),
        electrical_conductivity: build_electrical_conductivity(name, entry, scope)?,
        relative_permeability: read_optional(
            &entry.relative_permeability,
            "relative permeability",
            ValueRange::Positive,
        )?
        .unwrap_or(Property::Constant(1.0)),
        thermal_conductivity: thermal_conductivity.transpose()?,
        emissivity: read_optional(&entry.emissivity, "emissivity", ValueRange::UnitInterval)?,
        is_transparent: entry.transparent,
    })
}

fn build_electrical_conductivity(name: &Name, entry: &file::Material, scope: &Scope) -> Result<Property, InputError> {
    match (&entry.electrical_conductivity, &entry.electrical_resistivity) {
        (None, None) => Ok(Property::Constant(0.0)),
        (Some(conductivity), None) => {
            let description = format_args!("the electrical conductivity of `{name}`");
            build_property(conductivity, description, ValueRange::NonNegative, scope)
        }
        (None, Some(resistivity)) => {
            let description = format_args!("the electrical resistivity of `{name}`");
            let property = build_property(resistivity, description, ValueRange::Positive, scope)?;
            if let Some(value) = property.as_constant().filter(|value| value.recip().is_infinite()) {
                let cause = format!("{description} is {value:e}, whose reciprocal overflows");
                return Err(InputError::new(cause).with_span(resistivity.span()).with_hint("give it in Ω m"));
            }
            Ok(property.into_reciprocal())
        }
        (Some(conductivity), Some(resistivity)) => {
            let cause = format!("material `{name}` has both `electrical_conductivity` and `electrical_resistivity`");
            let error = InputError::new(cause).with_span(resistivity.span()).with_span(conductivity.span());
            Err(error.with_hint("keep one of them"))
        }
    }
}

pub fn build_property(
    entry: &file::Property,
    description: impl Display,
    range: ValueRange,
    scope: &Scope,
) -> Result<Property, InputError> {
    let number = match entry {
        Either::Plain(number) => number,
        Either::Table(entry) => return build_table(entry, description, range, scope),
    };
    let property = Property::from_node(scope.bind_temperature(number)?);
    let check_result = match property.as_constant() {
        Some(value) => range.check(value, description),
        None if TRIAL_TEMPERATURES.iter().any(|&temperature_k| range.contains(property.evaluate_at(temperature_k))) => {
            return Ok(property);
        }
        None => check_property_at(&property, TRIAL_TEMPERATURES[0], description, range),
    };
    check_result.map(|_| property).map_err(|error| error.with_span(&number.span))
}

fn check_property_at(
    property: &Property,
    temperature_k: f64,
    description: impl Display,
    range: ValueRange,
) -> Result<f64, InputError> {
    range.check(
        property.evaluate_at(temperature_k),
        format_args!("at {} °C, {description}", format_rounded(temperature_k - ZERO_CELSIUS, 6)),
    )
}

/// Checks the permeability and electrical conductivity at a prescribed `temperature_k`. Returns the conductivity.
pub fn check_magnetic_properties(
    material: &Material,
    entry: &file::Material,
    temperature_k: f64,
) -> Result<f64, InputError> {
    let check_property = |property: &Property, entry: &Option<file::Property>, description: &str, range| match property
        .as_constant()
    {
        Some(value) => Ok(value),
        None => {
            check_property_at(property, temperature_k, format_args!("the {description} of `{}`", material.name), range)
                .map_err(|error| entry.iter().map(Either::span).fold(error, InputError::with_span))
        }
    };
    check_property(
        &material.relative_permeability,
        &entry.relative_permeability,
        "relative permeability",
        ValueRange::Positive,
    )?;
    if let Property::Reciprocal(resistivity) = &material.electrical_conductivity {
        let entry = &entry.electrical_resistivity;
        return check_property(resistivity, entry, "electrical resistivity", ValueRange::Positive).map(f64::recip);
    }
    check_property(
        &material.electrical_conductivity,
        &entry.electrical_conductivity,
        "electrical conductivity",
        ValueRange::NonNegative,
    )
}

fn build_table(
    entry: &Spanned<file::Table>,
    description: impl Display,
    range: ValueRange,
    scope: &Scope,
) -> Result<Property, InputError> {
    if entry.r.is_some() || entry.z.is_some() {
        let cause = "only a thermal conductivity depends on the direction, and it then has just the keys `r` and `z`";
        return Err(entry.build_error(cause));
    }
    let temperature_keys = [("T_C", entry.temperatures_c.as_ref()), ("T_K", entry.temperatures_k.as_ref())];
    let (_, temperatures) = select_exactly_one(&entry.span, "the table", temperature_keys)?;
    let values = entry.values.as_deref().unwrap_or_default();
    if values.is_empty() || values.len() != temperatures.len() {
        let cause = format!("the table has {} temperatures and {} values", temperatures.len(), values.len());
        return Err(entry.build_error(cause).with_hint("give a list `values` with one for each temperature"));
    }
    let mut temperatures_k: Vec<f64> = Vec::with_capacity(values.len());
    for number in temperatures {
        let temperature_k = match entry.temperatures_c {
            Some(_) => scope.evaluate_temperature_k(number)?,
            None => scope.evaluate_number(number, "a temperature in kelvin", ValueRange::NonNegative)?,
        };
        if temperatures_k.last().is_some_and(|&previous_k| temperature_k < previous_k) {
            let cause = format!("the table of {description} is out of order");
            return Err(number.build_error(cause).with_hint("list the temperatures in increasing order"));
        }
        if temperatures_k.ends_with(&[temperature_k; 2]) {
            let cause = format!("the table of {description} has one temperature three times");
            return Err(number.build_error(cause).with_hint("a step has it twice: for the value below, then above"));
        }
        temperatures_k.push(temperature_k);
    }
    let values: Vec<f64> =
        values.iter().map(|number| scope.evaluate_number(number, &description, range)).collect::<Result<_, _>>()?;
    Ok(if let [value] = values[..] { Property::Constant(value) } else { Property::Table { temperatures_k, values } })
}
