//! Reads and validates users' files: studies, targets and points.

mod answer;
mod coils;
mod constraint;
mod device_builder;
mod error;
pub mod examples;
mod expression;
mod faces;
mod file;
pub mod limits;
mod loading;
mod materials;
mod optimisation;
mod outlines;
mod parsing;
mod parts;
mod range_check;
mod request;
mod scope;
mod sheet;
mod study;
mod suggestion;
mod syntax;
mod target;
mod text;

pub use constraint::Constraint;
pub use error::{DeviceError, StudyError};
pub use file::LengthUnit;
pub use loading::{LoadError, load_points, load_study, load_study_text, load_target};
pub use optimisation::{Control, Design, Filter, Variable};
pub use parsing::ErrorSubject;
pub use range_check::{InvalidPoint, RangeCheck};
pub use request::{SolveOutput, SolveRequest, SolveResult};
pub use sheet::{read_points, read_target};
pub use study::Study;
pub use text::decode_text;
