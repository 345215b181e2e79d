//! Solved samples as tables, the filter, and the split into training, validation and test rows.

use std::collections::BTreeMap;

use inducta_common::Target;
use inducta_common::failure::SolveFailure;
use inducta_common::outcome::{Coverage, CoverageSample, SampleCounts, SampleStatus};
use inducta_common::solution::Solution;
use inducta_study::Study;
use ndarray::{Array2, ArrayView2, Axis};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::error::Error;
use crate::memory::TrainingMemory;

/// The minimum row count for which every part of an 80/10/10 split is non-empty.
const MIN_ROWS: usize = 10;
/// The number of leading samples that a report's coverage figures show.
pub const MAX_COVERAGE_SAMPLES: usize = 3_000;
const MAX_FAILURE_KINDS: usize = 100;

/// The study's `[design]` filter, which accepts samples whose first profile points are near the target.
pub struct SampleFilter {
    /// The (min, max) temperature at each filtered profile point, in °C.
    temperature_ranges: Vec<(f64, f64)>,
}

impl SampleFilter {
    pub fn from_study(study: &Study) -> Self {
        let relative_tolerance =
            study.design.as_ref().and_then(|design| design.filter).map_or(0.0, |f| f.tolerance_percent / 100.0);
        let target_temperatures_c =
            study.target.iter().flat_map(|target| &target.temperature_c).take(study.count_filter_points());
        Self {
            temperature_ranges: target_temperatures_c
                .map(|target_c| (target_c * (1.0 - relative_tolerance), target_c * (1.0 + relative_tolerance)))
                .collect(),
        }
    }

    pub fn accepts(&self, profile: &[f64]) -> bool {
        self.temperature_ranges
            .iter()
            .zip(profile)
            .all(|(&(min_c, max_c), actual_c)| (min_c..=max_c).contains(actual_c))
    }
}

/// DB1 or a DB2. Failed samples are counted but not stored as rows.
pub struct Database<'a> {
    pub(crate) study: &'a Study,
    filter: SampleFilter,
    profile_point_count: usize,
    max_row_count: usize,
    points: Vec<f64>,
    profiles: Vec<f64>,
    /// The value of each constraint's expression.
    constraint_values: Vec<f64>,
    /// The indices of the rows that the filter accepts.
    kept_indices: Vec<usize>,
    counts: SampleCounts,
    coverage_samples: Vec<CoverageSample>,
    /// The first message and the count for each kind of failure, keyed by the message without its numbers.
    failures: BTreeMap<String, (String, usize)>,
}

impl<'a> Database<'a> {
    pub fn new(study: &'a Study) -> Self {
        Self {
            study,
            filter: SampleFilter::from_study(study),
            profile_point_count: study.profile_positions().len().max(1),
            max_row_count: TrainingMemory::from_study(study).max_row_count(),
            points: Vec::new(),
            profiles: Vec::new(),
            constraint_values: Vec::new(),
            kept_indices: Vec::new(),
            counts: SampleCounts::default(),
            coverage_samples: Vec::new(),
            failures: BTreeMap::new(),
        }
    }

    /// Adds the next sample.
    pub fn push(&mut self, point: &[f64], result: &Result<Solution, SolveFailure>) {
        let status = match result {
            Ok(solution) => self.push_solved(point, solution),
            Err(SolveFailure { message: reason, .. }) => {
                self.counts.failed += 1;
                let kind = strip_numbers(reason);
                if self.failures.len() < MAX_FAILURE_KINDS || self.failures.contains_key(&kind) {
                    self.failures.entry(kind).or_insert_with(|| (reason.clone(), 0)).1 += 1;
                }
                SampleStatus::Failed
            }
        };
        if self.coverage_samples.len() < MAX_COVERAGE_SAMPLES {
            let compute_deviation =
                |(target, solution): (&Target, &Solution)| target.compute_max_deviation_k(&solution.temperature_c);
            let max_deviation_k = self.study.target.as_ref().zip(result.as_ref().ok()).map(compute_deviation);
            self.coverage_samples.push(CoverageSample { point: point.to_vec(), status, max_deviation_k });
        }
    }

    fn push_solved(&mut self, point: &[f64], solution: &Solution) -> SampleStatus {
        self.counts.solved += 1;
        let is_accepted = self.filter.accepts(&solution.temperature_c);
        // A third of the rows are reserved, so that a narrow filter still yields enough training data.
        let reserved_count = self.max_row_count / 3;
        if self.row_count() < 2 * reserved_count || (is_accepted && self.kept_indices.len() < reserved_count) {
            self.kept_indices.extend(is_accepted.then_some(self.row_count()));
            self.points.extend(point);
            self.profiles.extend(&solution.temperature_c);
            self.constraint_values
                .extend(self.study.constraints.iter().map(|constraint| constraint.evaluate(solution)));
        }
        if is_accepted { SampleStatus::Kept } else { SampleStatus::FilteredOut }
    }

    pub fn has_failures(&self) -> bool {
        self.counts.failed > 0
    }

    pub fn build_coverage(&self) -> Coverage {
        Coverage { samples: self.coverage_samples.clone(), failures: self.list_failures() }
    }

    fn list_failures(&self) -> Vec<(String, usize)> {
        let mut failures: Vec<_> = self.failures.values().cloned().collect();
        failures.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        failures
    }

    fn row_count(&self) -> usize {
        self.profiles.len() / self.profile_point_count
    }

    fn select_rows(&self, values: &[f64], row_indices: &[usize]) -> Array2<f64> {
        let shape = (self.row_count(), values.len() / self.row_count());
        ArrayView2::from_shape(shape, values).expect("all rows have the same length").select(Axis(0), row_indices)
    }

    /// Returns the values of `variable_indices` in `row_indices`.
    pub(crate) fn select_variables(&self, row_indices: &[usize], variable_indices: &[usize]) -> Array2<f64> {
        self.select_rows(&self.points, row_indices).select(Axis(1), variable_indices).as_standard_layout().into_owned()
    }

    pub(crate) fn select_profiles(&self, row_indices: &[usize]) -> Array2<f64> {
        self.select_rows(&self.profiles, row_indices)
    }

    pub(crate) fn select_constraint_values(&self, row_indices: &[usize]) -> Array2<f64> {
        self.select_rows(&self.constraint_values, row_indices)
    }

    /// Returns all row indices, or an error if fewer than `MIN_ROWS` samples were solved. The error's hint tells the
    /// user to raise `setting_name`.
    pub(crate) fn solved_rows(&self, setting_name: &str) -> Result<Vec<usize>, Error> {
        let SampleCounts { solved: solved_count, failed: failed_count, .. } = self.counts;
        if solved_count >= MIN_ROWS {
            return Ok((0..self.row_count()).collect());
        }
        let hint = match self.list_failures().first() {
            Some((reason, _)) => format!("narrow the ranges or raise {setting_name}. Most frequent failure: {reason}"),
            None => format!("raise {setting_name}"),
        };
        let total_count = solved_count + failed_count;
        Err(Error::TooFewRows(format!(
            "{solved_count} of {total_count} samples were solved, and training needs {MIN_ROWS}: {hint}"
        )))
    }

    /// Returns the indices of the rows that the filter accepts, or an error if there are fewer than `MIN_ROWS`.
    pub fn kept_rows(&self) -> Result<&[usize], Error> {
        if self.kept_indices.len() >= MIN_ROWS {
            return Ok(&self.kept_indices);
        }
        Err(Error::TooFewRows(format!(
            "the filter kept {} of {} solved samples, and training needs {MIN_ROWS}: raise --samples, widen \
             tolerance_percent or shorten first in the [design] filter, or move the ranges towards the target",
            self.kept_indices.len(),
            self.counts.solved
        )))
    }
}

/// Removes the numbers from `reason`, so that messages that differ only in coordinates or values compare equal.
fn strip_numbers(reason: &str) -> String {
    let is_number = |word: &str| word.trim_matches(['[', ']', '(', ')', ',', ';', ':', '.']).parse::<f64>().is_ok();
    reason.split_inclusive(' ').filter(|word| !is_number(word.trim_end())).collect()
}

/// A random split of row indices: 80 % training, 10 % validation and 10 % test.
pub(crate) struct DataSplit {
    pub train: Vec<usize>,
    pub validation: Vec<usize>,
    pub test: Vec<usize>,
}

impl DataSplit {
    pub fn from_rows(row_indices: &[usize], seed: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        // Stream 0 is used by the Latin hypercube with the same seed.
        rng.set_stream(1);
        let mut train = row_indices.to_vec();
        train.shuffle(&mut rng);
        let test = train.split_off(train.len() - row_indices.len() / 10);
        let validation = train.split_off(train.len() - row_indices.len() / 10);
        Self { train, validation, test }
    }
}
