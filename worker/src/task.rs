//! Solve tasks, one per leased sample, and the cache of parsed studies.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use inducta_common::cancellation::Cancellation;
use inducta_common::failure::{FailureKind, SolveFailure};
use inducta_proto::sample_result::Result as Outcome;
use inducta_proto::{Assignment, Fields, SampleResult, Solution, SolutionShape, StudyFile, Ticket};
use inducta_study::{SolveOutput, SolveRequest, Study};

use crate::SolveFn;

/// The maximum number of parsed studies that a worker caches.
const STUDY_CACHE_CAPACITY: usize = 16;

/// Parsed on first use by a solver thread, so that parsing a large study does not delay the heartbeat.
struct LazyStudy {
    file: StudyFile,
    parsed: OnceLock<Result<(Arc<Study>, SolutionShape), SolveFailure>>,
}

impl LazyStudy {
    fn get_or_parse(&self) -> Result<&(Arc<Study>, SolutionShape), SolveFailure> {
        let parse = || {
            let study = self.file.parse().map_err(|error| SolveFailure::new(FailureKind::InvalidDevice, error))?;
            let shape = SolutionShape::from_study(&study);
            Ok((Arc::new(study), shape))
        };
        self.parsed.get_or_init(parse).as_ref().map_err(SolveFailure::clone)
    }
}

/// An LRU cache of the studies of recent assignments, most recently used first.
#[derive(Default)]
pub struct StudyCache(VecDeque<Arc<LazyStudy>>);

impl StudyCache {
    pub fn create_tasks(&mut self, mut assignment: Assignment) -> impl Iterator<Item = Task> + use<> {
        let file = assignment.study.take().unwrap_or_default();
        let cached =
            self.0.iter().position(|study| study.file == file).and_then(|cache_index| self.0.remove(cache_index));
        let study = cached.unwrap_or_else(|| Arc::new(LazyStudy { file, parsed: OnceLock::new() }));
        self.0.push_front(study.clone());
        self.0.truncate(STUDY_CACHE_CAPACITY);
        let batch = Arc::new((study, assignment));
        (0..batch.1.indices.len()).map(move |batch_index| Task { batch: batch.clone(), batch_index })
    }
}

pub struct Task {
    batch: Arc<(Arc<LazyStudy>, Assignment)>,
    batch_index: usize,
}

impl Task {
    pub fn ticket(&self) -> Ticket {
        Ticket { set: self.batch.1.set, index: self.batch.1.indices[self.batch_index] }
    }

    pub fn is_urgent(&self) -> bool {
        self.batch.1.urgent
    }

    pub fn solve_sample(&self, solve: &mut SolveFn, cancellation: &Cancellation) -> SampleResult {
        let started_at = Instant::now();
        let result = catch_unwind(AssertUnwindSafe(|| self.solve_and_validate(solve, cancellation)));
        match result.unwrap_or_else(|_| Err(make_internal_failure("the solver panicked"))) {
            Ok((solution, fields)) => {
                let Ticket { set, index } = self.ticket();
                let (seconds, result) = (started_at.elapsed().as_secs_f64(), Some(Outcome::Solution(solution)));
                SampleResult { set, index, seconds, result, fields, ..SampleResult::default() }
            }
            Err(failure) => SampleResult::from_failure(self.ticket(), failure),
        }
    }

    /// Converts a malformed result into a sample failure, because the coordinator disconnects a worker that sends one.
    fn solve_and_validate(
        &self,
        solve: &mut SolveFn,
        cancellation: &Cancellation,
    ) -> Result<(Solution, Option<Fields>), SolveFailure> {
        let (study, assignment) = &*self.batch;
        let (study, shape) = study.get_or_parse()?;
        let variable_count = study.variables.len();
        let point = assignment.points.get(self.batch_index * variable_count..(self.batch_index + 1) * variable_count);
        let point =
            point.ok_or_else(|| make_internal_failure("the assignment's `points` has no values for this sample"))?;
        let request = SolveRequest {
            study: study.clone(),
            parameters: assignment.parameters.iter().cloned().map(Into::into).collect(),
            variables: point.to_vec(),
            accuracy: assignment.accuracy().into(),
            with_fields: assignment.with_fields,
        };
        let SolveOutput { solution, fields } = solve(&request, cancellation)?;
        let (solution, fields) = (solution.into(), fields.map(Fields::from));
        shape.check_solution(&solution, point).map_err(make_internal_failure)?;
        fields.iter().try_for_each(|fields| shape.check_fields(fields)).map_err(make_internal_failure)?;
        Ok((solution, fields))
    }
}

fn make_internal_failure(message: impl ToString) -> SolveFailure {
    SolveFailure::new(FailureKind::Internal, message)
}
