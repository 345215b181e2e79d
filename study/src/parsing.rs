//! Parses a study's text into a [`StudyFile`] and enforces the input limits.

use std::collections::HashSet;

use serde::Deserialize;
use toml::de::DeTable;

use crate::error::{InputError, Span, check_count_limit, check_file_size};
use crate::file::{FORMAT_VERSION, StudyFile};
use crate::limits;
use crate::syntax::{Either, Name};

/// The study entry that a solver error refers to.
#[derive(Clone, Copy, Debug)]
pub enum ErrorSubject<'a> {
    Body(&'a str),
    Property { material: &'a str, key: &'a str },
    Study,
}

impl StudyFile {
    pub fn parse(text: &str) -> Result<Self, InputError> {
        check_file_size(text.len(), limits::MAX_STUDY_BYTES)?;
        if text.contains('\0') {
            return Err(InputError::new("this is not a text file").with_hint("save the study as plain text, in UTF-8"));
        }
        let table = DeTable::parse(text).map_err(|error| convert_syntax_error(&error, text))?;
        // Check the version first: a later format would otherwise fail with a misleading unknown-key error.
        let format = table.get_ref().get("format");
        let format = format
            .ok_or_else(|| InputError::new("missing key `format`").with_hint("a study begins with `format = 1`"))?;
        if format.get_ref().as_integer().is_none_or(|number| number.as_str().parse() != Ok(FORMAT_VERSION)) {
            let cause = format!("this release reads studies with `format = {FORMAT_VERSION}`");
            let hint = if format.get_ref().is_integer() {
                "a later format needs a later release"
            } else {
                "write it without quotes or a decimal point"
            };
            return Err(InputError::new(cause).with_span(&format.span()).with_hint(hint));
        }
        // serde would deserialise an array as the struct's fields in order.
        for (key, value) in ["surroundings", "profile", "target", "design", "control"]
            .into_iter()
            .filter_map(|key| table.get_ref().get_key_value(key))
        {
            if value.get_ref().is_array() {
                let cause = format!("a study has one section [{}]", key.get_ref());
                return Err(InputError::new(cause).with_span(&key.span()).with_hint("write it in single brackets"));
            }
        }
        let file =
            Self::deserialize(toml::de::Deserializer::from(table)).map_err(|error| convert_toml_error(&error))?;
        file.check_counts()?;
        check_unique_names("body", file.bodies.iter().map(|body| &body.name))?;
        check_unique_names("coil", file.coils.iter().map(|coil| &coil.name))?;
        Ok(file)
    }

    pub fn find_span(&self, subject: ErrorSubject) -> Option<&Span> {
        match subject {
            ErrorSubject::Body(name) => {
                self.bodies.iter().find(|body| body.name.as_str() == name).map(|body| &body.name.span)
            }
            ErrorSubject::Property { material, key } => {
                let (name, entry) = self.materials.get_key_value(material)?;
                let property = match key {
                    "electrical_conductivity" => entry.electrical_conductivity.as_ref(),
                    "electrical_resistivity" => entry.electrical_resistivity.as_ref(),
                    "relative_permeability" => entry.relative_permeability.as_ref(),
                    "thermal_conductivity" => entry.thermal_conductivity.as_ref(),
                    "emissivity" => entry.emissivity.as_ref(),
                    _ => None,
                };
                Some(property.map_or(&name.span, Either::span))
            }
            ErrorSubject::Study => None,
        }
    }

    fn check_counts(&self) -> Result<(), InputError> {
        fn check_limit<'a>(
            item_name: &str,
            limit: usize,
            mut spans: impl ExactSizeIterator<Item = &'a Span>,
        ) -> Result<(), InputError> {
            check_count_limit(spans.len(), limit, item_name)
                .map_err(|error| spans.nth(limit).into_iter().fold(error, InputError::with_span))
        }
        check_limit("variables", limits::MAX_VARIABLES, self.variables.keys().map(|name| &name.span))?;
        check_limit("parameters", limits::MAX_PARAMETERS, self.parameters.keys().map(|name| &name.span))?;
        check_limit("materials", limits::MAX_MATERIALS, self.materials.keys().map(|name| &name.span))?;
        check_limit("probes", limits::MAX_PROBES, self.probes.keys().map(|name| &name.span))?;
        check_limit("bodies", limits::MAX_BODIES, self.bodies.iter().map(|body| &body.name.span))?;
        check_limit("coils", limits::MAX_COILS, self.coils.iter().map(|coil| &coil.name.span))?;
        check_limit("contacts", limits::MAX_CONTACTS, self.contacts.iter().map(|contact| &contact.bodies.span))?;
        check_limit("surfaces", limits::MAX_SURFACES, self.surfaces.iter().map(|surface| &surface.span))?;
        check_limit(
            "constraints",
            limits::MAX_CONSTRAINTS,
            self.constraints.iter().map(|constraint| &constraint.span),
        )?;
        self.bodies
            .iter()
            .try_for_each(|body| check_limit("holes", limits::MAX_HOLES, body.holes.iter().map(|hole| &hole.span)))
    }
}

fn check_unique_names<'a>(kind: &str, names: impl Iterator<Item = &'a Name>) -> Result<(), InputError> {
    let mut seen = HashSet::new();
    for name in names {
        if let Some(previous) = seen.replace(name) {
            return Err(name
                .build_error(format!("a second {kind} is named `{name}`"))
                .with_span(&previous.span)
                .with_hint("rename one of them"));
        }
    }
    Ok(())
}

/// Converts a TOML syntax error, adding a hint for common typing errors.
fn convert_syntax_error(error: &toml::de::Error, text: &str) -> InputError {
    let start = error.span().map_or(0, |span| span.start);
    let line_start = text.get(..start).and_then(|before| before.rfind('\n')).map_or(0, |newline| newline + 1);
    let line = text[line_start..].split(['\n', '#']).next().unwrap_or_default();
    let value = line.split_once('=').map_or("", |(_, value)| value.trim());
    let hint = if error.message().contains("duplicate") {
        "give each key once; a section that repeats, such as [[bodies]], has double brackets"
    } else if line.contains(['“', '”', '„', '‘', '’', '−', '–', '\u{a0}']) {
        "a word processor has changed a quote, a minus sign or a space here: type it again in a text editor"
    } else if text.contains('\r') && !text.contains('\n') {
        "save the file with LF or CRLF line ends"
    } else if value.contains(',') && value.replace([',', '-'], "").parse::<f64>().is_ok() {
        "write decimals with a point, and thousands without a comma"
    } else {
        "a study is TOML: text and expressions go in quotes, and numbers look like 0.5 or 1e-3, without a unit"
    };
    convert_toml_error(error).with_hint(hint)
}

/// Converts a TOML error, replacing serde's terms with those of the study format.
fn convert_toml_error(error: &toml::de::Error) -> InputError {
    const REPLACEMENTS: [(&str, &str); 10] = [
        ("missing field", "missing key"),
        ("invalid type:", "found"),
        ("invalid value:", "found"),
        ("expected usize", "expected a whole number; write it in digits alone"),
        ("expected f64", "expected a plain number; write it without quotes or a unit"),
        ("expected a sequence", "expected a list; write it in [brackets], or as a [[section]] in double ones"),
        ("invalid length", "found a list of"),
        ("found sequence", "found a list"),
        ("found map", "found a table"),
        ("expected a map", "expected struct"),
    ];
    let message = error.message();
    let unknown_name_error =
        [("unknown field `", "key"), ("unknown variant `", "choice")].into_iter().find_map(|(prefix, kind)| {
            let (name, known_names) = message.strip_prefix(prefix)?.rsplit_once("`, expected ")?;
            Some(InputError::unknown_name(kind, name, known_names.split('`').skip(1).step_by(2)))
        });
    let input_error = unknown_name_error.unwrap_or_else(|| {
        let mut message = message.to_owned();
        for (pattern, replacement) in REPLACEMENTS {
            message = message.replace(pattern, replacement);
        }
        match message.split_once("expected struct") {
            Some((message_start, _)) => InputError::new(format!("{message_start}expected a table"))
                .with_hint("write it as { key = value }, or as a [section] in single brackets"),
            None if message.starts_with("missing key `length_unit`") => {
                InputError::new(message).with_hint("add it above the first section, as \"mm\", \"cm\", \"m\" or \"in\"")
            }
            None if message.starts_with("missing key") => InputError::new(message).with_hint("add it here"),
            None => InputError::from_message(&message),
        }
    });
    error.span().iter().fold(input_error, InputError::with_span)
}
