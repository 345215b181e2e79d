//! Errors in input files, with a cause, source spans and a hint.

use std::fmt;
use std::ops::Range;

use miette::{LabeledSpan, MietteDiagnostic, NamedSource, Report};

use crate::suggestion::build_name_hint;

/// A byte range in a file's text.
pub(crate) type Span = Range<usize>;

/// A report omits the source snippet if a line or span is longer than this.
const MAX_SNIPPET_BYTES: usize = 2_000;
const MAX_LABEL_LINE_DISTANCE: usize = 6;

/// The reason why a study does not define a valid device at a point.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{cause}")]
pub struct DeviceError {
    cause: String,
    hint: Option<String>,
    spans: Vec<Span>,
    is_collision: bool,
}

/// The crate's name for an error in any input (study, target or point file), before the file is attached.
pub(crate) type InputError = DeviceError;

impl DeviceError {
    pub(crate) fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), hint: None, spans: Vec::new(), is_collision: false }
    }

    /// Parses a `message` of the form `cause` or `cause; hint`.
    pub(crate) fn from_message(message: &str) -> Self {
        message.rsplit_once("; ").map_or_else(|| Self::new(message), |(cause, hint)| Self::new(cause).with_hint(hint))
    }

    pub(crate) fn with_prefix(self, prefix: &str) -> Self {
        Self { cause: format!("{prefix}{}", self.cause), ..self }
    }

    pub(crate) fn has_same_spans(&self, other: &Self) -> bool {
        self.spans == other.spans
    }

    pub(crate) fn with_span(mut self, span: &Span) -> Self {
        if !self.spans.contains(span) {
            self.spans.push(span.clone());
        }
        self
    }

    pub(crate) fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub(crate) fn mark_collision(self) -> Self {
        Self { is_collision: true, ..self }
    }

    /// An error for a `name` that is not in `known_names`.
    pub(crate) fn unknown_name<'a>(kind: &str, name: &str, known_names: impl IntoIterator<Item = &'a str>) -> Self {
        let known_names: Vec<&str> = known_names.into_iter().collect();
        let name: String = name.chars().take(crate::limits::MAX_NAME_CHARACTERS).collect();
        Self::new(format!("unknown {kind} `{name}`")).with_hint(build_name_hint(kind, &name, &known_names))
    }

    /// Formats the error as `cause; hint`, or as `cause` if it has no hint.
    pub(crate) fn format_with_hint(&self) -> String {
        self.hint.as_ref().map_or_else(|| self.cause.clone(), |hint| format!("{}; {hint}", self.cause))
    }

    /// Whether two parts overlap, or a part intersects itself or the axis.
    pub fn is_collision(&self) -> bool {
        self.is_collision
    }

    pub(crate) fn into_study_error(self, file_name: &str, text: &str) -> StudyError {
        StudyError(Box::new(LocatedError { error: self, file_name: file_name.to_owned(), text: text.to_owned() }))
    }
}

/// An error in a study, target or point file. `Display` gives the file name, line number, cause and hint.
#[derive(Clone, PartialEq)]
pub struct StudyError(Box<LocatedError>);

#[derive(Clone, PartialEq)]
struct LocatedError {
    error: InputError,
    file_name: String,
    text: String,
}

impl StudyError {
    pub fn cause(&self) -> &str {
        &self.0.error.cause
    }

    pub fn hint(&self) -> Option<&str> {
        self.0.error.hint.as_deref()
    }

    /// The 1-based line number of the first span.
    pub fn line_number(&self) -> Option<usize> {
        self.0.error.spans.first().map(|span| self.compute_line_number(span))
    }

    fn compute_line_number(&self, span: &Span) -> usize {
        1 + self.0.text.bytes().take(span.start).filter(|&byte| byte == b'\n').count()
    }

    /// Builds a report for a terminal. Its `Debug` output shows the source lines of the error's spans.
    pub fn to_report(&self) -> Report {
        let LocatedError { error, file_name, text } = &*self.0;
        // miette prints all lines between two labels, so a span far from the first is cited only by line number.
        let is_near = |span: &&Span| {
            self.line_number()
                .is_some_and(|line| line.abs_diff(self.compute_line_number(span)) <= MAX_LABEL_LINE_DISTANCE)
        };
        let (near_spans, far_spans): (Vec<&Span>, Vec<&Span>) = error.spans.iter().partition(is_near);
        let far_references: String =
            far_spans.iter().map(|span| format!(" (see also line {})", self.compute_line_number(span))).collect();
        let mut diagnostic =
            MietteDiagnostic::new(format!("{}: {}{far_references}", self.format_location(), error.cause));
        diagnostic.help = error.hint.clone();
        if near_spans.iter().any(|span| span.len() > MAX_SNIPPET_BYTES)
            || text.lines().any(|line| line.len() > MAX_SNIPPET_BYTES)
        {
            return Report::new(diagnostic);
        }
        let labels = near_spans.into_iter().enumerate().map(|(index, span)| match index {
            0 => LabeledSpan::new_primary_with_span(None, span.clone()),
            _ => LabeledSpan::underline(span.clone()),
        });
        Report::new(diagnostic.with_labels(labels)).with_source_code(NamedSource::new(file_name, text.clone()))
    }

    fn format_location(&self) -> String {
        // A gRPC client may omit the name.
        let file_name = if self.0.file_name.is_empty() { "the study" } else { &self.0.file_name };
        self.line_number().map_or_else(|| file_name.to_owned(), |line| format!("{file_name}, line {line}"))
    }
}

impl fmt::Display for StudyError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: {}", self.format_location(), self.0.error.format_with_hint())
    }
}

impl fmt::Debug for StudyError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for StudyError {}

/// Returns an error if `count` exceeds `limit`. `item_name` is the plural noun for the message.
pub(crate) fn check_count_limit(count: usize, limit: usize, item_name: &str) -> Result<(), InputError> {
    if count > limit {
        Err(InputError::new(format!("too many {item_name}: {count}, and the limit is {limit}"))
            .with_hint("reduce their number"))
    } else {
        Ok(())
    }
}

/// Returns an error if a file's `byte_count` exceeds `max_bytes`.
pub(crate) fn check_file_size(byte_count: usize, max_bytes: usize) -> Result<(), InputError> {
    if byte_count > max_bytes {
        return Err(InputError::new(format!("the file is too large: the limit is {} MiB", max_bytes >> 20)));
    }
    Ok(())
}
