//! `inducta solve`.

use std::cell::RefCell;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;

use indicatif::ProgressBar;
use inducta_common::cancellation::Cancellation;
use inducta_common::fields::Fields;
use inducta_common::solution::{Accuracy, Solution};
use inducta_common::target::ConstraintResult;
use inducta_engine::{BatchSolver, Engine, EngineError, collect_range_warnings};
use inducta_study::{SolveOutput, SolveRequest, Study, load_points, load_study};
use inducta_views::number::{format_fixed, format_quantity, format_significant_digits};
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::json;

use crate::app::App;
use crate::error::{CliError, ExitStatus, Result, print_stderr};
use crate::progress::apply_bar_style;
use crate::{answers, assignment, output, tables};

/// The maximum number of failures, and of warnings, printed to standard error.
const MAX_DIAGNOSTICS_SHOWN: usize = 10;

#[derive(clap::Args, Serialize)]
pub struct Args {
    /// The study file
    #[serde(skip)]
    study: PathBuf,
    /// Give a variable or a parameter a value, at every point
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = assignment::parse_assignment)]
    #[serde(skip)]
    values: Vec<(String, f64)>,
    /// Solve each row of a table that has a column for each variable that changes
    #[arg(long, value_name = "FILE.csv")]
    #[serde(skip)]
    points: Option<PathBuf>,
    /// Threads to solve on [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// default, fine or finest, each about ten times more exact [default: the study's]
    #[arg(long, value_name = "LEVEL", value_parser = parse_accuracy)]
    accuracy: Option<Accuracy>,
    /// No effect: every solution has its error estimate. Scripts for release 0.1.0 pass it
    #[arg(long, hide = true)]
    estimate_error: bool,
    /// Write the mesh and the fields for ParaView
    #[arg(long, value_name = "FILE.vtu")]
    #[serde(skip)]
    vtk: Option<PathBuf>,
}

fn parse_accuracy(name: &str) -> std::result::Result<Accuracy, serde::de::value::Error> {
    Accuracy::deserialize(name.into_deserializer())
}

#[derive(Serialize)]
struct SolvedPoint {
    #[serde(flatten)]
    solution: Solution,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    constraints: Vec<ConstraintResult>,
    #[serde(skip)]
    fields: Option<Fields>,
}

type PointResult = std::result::Result<SolvedPoint, EngineError>;

impl Args {
    pub fn execute(&self, app: &App) -> Result<ExitStatus> {
        let thread_count = app.resolve_settings(self)?.threads;
        if thread_count == 0 {
            return Err(CliError::input("--threads must be at least 1"));
        }
        self.vtk.iter().try_for_each(|path| output::check_extension(path, "vtu"))?;
        let (study, base_point) = load_study(&self.study)?.with_settings(&self.values)?;
        let study = Arc::new(study);
        let points = self.load_points(&study, base_point)?;
        if self.vtk.is_some() && points.len() > 1 {
            return Err(CliError::input("--vtk writes the fields of one point; give it with --set"));
        }
        let warnings = collect_range_warnings(&study, &points).chain(study.collect_parameter_warnings());
        warnings.for_each(|warning| print_stderr(format!("warning: {warning}")));
        match &points[..] {
            [point] if self.points.is_none() || self.vtk.is_some() => self.solve_single_point(app, &study, point),
            _ => self.solve_points(app, &study, &points, thread_count),
        }
    }

    fn load_points(&self, study: &Study, base_point: Vec<f64>) -> Result<Vec<Vec<f64>>> {
        let Some(path) = &self.points else { return Ok(vec![base_point]) };
        let mut points = load_points(study, path, &base_point)?;
        for index in self.values.iter().filter_map(|(name, _)| study.find_variable(name).ok()) {
            points.iter_mut().for_each(|point| point[index] = base_point[index]);
        }
        Ok(points)
    }

    fn solve_point(&self, engine: &mut Engine, study: &Arc<Study>, point: &[f64]) -> PointResult {
        let request = SolveRequest {
            accuracy: self.accuracy.unwrap_or(study.accuracy),
            with_fields: self.vtk.is_some(),
            ..SolveRequest::new(study.clone(), point.to_vec())
        };
        let SolveOutput { solution, fields } = engine.solve_request(&request, &Cancellation::default())?;
        Ok(SolvedPoint { constraints: study.check_constraints(&solution), solution, fields })
    }

    fn solve_single_point(&self, app: &App, study: &Arc<Study>, point: &[f64]) -> Result<ExitStatus> {
        let solved_point = self
            .solve_point(&mut Engine::default(), study, point)
            .map_err(|error| error.to_study_error(study).map_or_else(|| CliError::runtime(&error), CliError::from))?;
        if let Some((path, fields)) = self.vtk.as_ref().zip(solved_point.fields.as_ref()) {
            output::write(path, inducta_views::render_vtu(fields))?;
            print_stderr(format!("Wrote the fields to {}", path.display()));
        }
        if app.json {
            solved_point.solution.warnings.iter().for_each(|warning| print_stderr(format!("warning: {warning}")));
        }
        app.print(&[&solved_point], || format_solved_point(study, &solved_point))?;
        Ok(ExitStatus::Success)
    }

    /// Streams JSON output batch by batch, so that memory for results does not grow with the number of points.
    fn solve_points(
        &self,
        app: &App,
        study: &Arc<Study>,
        points: &[Vec<f64>],
        thread_count: usize,
    ) -> Result<ExitStatus> {
        let solver = BatchSolver::new(thread_count.min(points.len())).map_err(CliError::runtime)?;
        let bar = create_progress_bar(points.len(), app.json && std::io::stdout().is_terminal());
        let results = solver.solve_each(points, |engine, point| {
            let result = self.solve_point(engine, study, point);
            bar.inc(1);
            result
        });
        let mut diagnostics = Diagnostics::default();
        let results = results.enumerate().inspect(|(index, result)| diagnostics.record_result(*index, result));
        let results = points.iter().zip(results.map(|(_, result)| result));
        if app.json {
            let entries = results.map(|(point, result)| match result {
                Ok(solved_point) => JsonEntry::Solved(Box::new(solved_point)),
                Err(error) => JsonEntry::Failed(json!({
                    "variables": study.to_variable_map(point),
                    "error": error.to_string(),
                    "failure_kind": error.kind(),
                })),
            });
            app.print(&StreamedSequence(RefCell::new(entries)), String::new)?;
        } else {
            let summary = format_summary_table(study, results);
            bar.finish_and_clear();
            app.print(&(), || summary)?;
        }
        bar.finish_and_clear();
        diagnostics.print_summary(points.len())
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum JsonEntry {
    Solved(Box<SolvedPoint>),
    Failed(serde_json::Value),
}

/// Serialises an iterator as a sequence without collecting it.
struct StreamedSequence<Items>(RefCell<Items>);

impl<Items: Iterator<Item: Serialize>> Serialize for StreamedSequence<Items> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_seq(&mut *self.0.borrow_mut())
    }
}

#[derive(Default)]
struct Diagnostics {
    warnings: Vec<String>,
    failures: Vec<String>,
    failed_count: usize,
}

impl Diagnostics {
    fn record_result(&mut self, index: usize, result: &PointResult) {
        let point_number = index + 1;
        match result {
            Ok(SolvedPoint { solution, .. }) => {
                self.warnings
                    .extend(solution.warnings.iter().map(|text| format!("warning: point {point_number}: {text}")));
                self.warnings.truncate(MAX_DIAGNOSTICS_SHOWN);
            }
            Err(error) => {
                self.failed_count += 1;
                self.failures.push(format!("  point {point_number}: {error}"));
                self.failures.truncate(MAX_DIAGNOSTICS_SHOWN);
            }
        }
    }

    fn print_summary(self, point_count: usize) -> Result<ExitStatus> {
        self.warnings.iter().for_each(print_stderr);
        match self.failed_count {
            0 => Ok(ExitStatus::Success),
            failed_count => Err(CliError::runtime(format!(
                "{failed_count} of {point_count} points failed\n{}",
                self.failures.join("\n")
            ))),
        }
    }
}

fn create_progress_bar(point_count: usize, is_hidden: bool) -> ProgressBar {
    let bar = if is_hidden { ProgressBar::hidden() } else { ProgressBar::new(point_count as u64) };
    apply_bar_style(bar, "{pos} of {len}, {eta} left")
}

fn format_solved_point(study: &Study, SolvedPoint { solution, constraints, .. }: &SolvedPoint) -> String {
    let deviation = study.target.as_ref().map(|target| {
        let profile = &solution.temperature_c;
        let verdict =
            answers::format_verdict(target.compute_deviation_ratio(profile) <= 1.0, constraints, "the tolerance");
        let [deviation_k, deviation_percent] =
            [target.compute_max_deviation_k(profile), target.compute_max_deviation_percent(profile)];
        let [deviation_k, deviation_percent] =
            [deviation_k, deviation_percent].map(|value| format_significant_digits(value, 3));
        format!("Largest deviation from the target: {deviation_k} K ({deviation_percent} %). {verdict}")
    });
    let summary: Vec<_> = deviation.into_iter().chain(answers::describe_broken_constraints(constraints)).collect();
    tables::join_paragraphs([tables::format_solution(study, solution), summary.join("\n")])
}

/// Formats one row per point, with the result columns that apply to `study`.
fn format_summary_table<'a>(study: &Study, results: impl Iterator<Item = (&'a Vec<f64>, PointResult)>) -> String {
    let mut header = vec!["Point".to_owned()];
    header.extend(study.variables.iter().map(|variable| variable.name.clone()));
    let input_column_count = header.len();
    let mut rows = Vec::new();
    for (point_number, (point, result)) in (1usize..).zip(results) {
        let mut row = vec![point_number.to_string()];
        row.extend(point.iter().map(|&value| format_significant_digits(value, 5)));
        if let Ok(solved_point) = result {
            let (headings, cells): (Vec<_>, Vec<_>) = format_result_columns(study, &solved_point).into_iter().unzip();
            header.extend(headings.into_iter().skip(header.len() - input_column_count));
            row.extend(cells);
        } else {
            row.push("failed".into());
        }
        rows.push(row);
    }
    tables::format_table(header, rows)
}

fn format_result_columns(
    study: &Study,
    SolvedPoint { solution, constraints, .. }: &SolvedPoint,
) -> Vec<(String, String)> {
    let (mut columns, profile) = (Vec::new(), &solution.temperature_c);
    let mut add_column = |heading: &str, cell: String| columns.push((heading.to_owned(), cell));
    if let Some([min_index, max_index]) = tables::find_min_max_indices(profile) {
        add_column("Min °C", format_fixed(profile[min_index], 1));
        add_column("Max °C", format_fixed(profile[max_index], 1));
    } else if let Some(max_temperature_c) = solution.bodies.values().filter_map(|body| body.max_c).reduce(f64::max) {
        add_column("Hottest °C", format_fixed(max_temperature_c, 1));
    }
    study
        .target
        .iter()
        .for_each(|target| add_column("Deviation K", format_fixed(target.compute_max_deviation_k(profile), 1)));
    solution
        .probes
        .iter()
        .for_each(|(name, temperature_c)| add_column(&format!("{name} °C"), format_fixed(*temperature_c, 1)));
    for (name, coil) in &solution.coils {
        add_column(&format!("{name} power"), format_quantity(coil.power_w, "W"));
        if study.initial_device().surroundings.is_none() {
            add_column(&format!("{name} R"), format_quantity(coil.resistance_ohm, "Ω"));
            add_column(&format!("{name} L"), format_quantity(coil.inductance_h, "H"));
        }
    }
    if !constraints.is_empty() {
        add_column("Constraints", if constraints.iter().all(|result| result.met) { "met" } else { "broken" }.into());
    }
    let estimate = &solution.error_estimate;
    for (heading, error) in [("Error K", estimate.temperature_k), ("Power error %", estimate.power_percent)] {
        error.into_iter().for_each(|error| add_column(heading, format_significant_digits(error, 2)));
    }
    columns
}
