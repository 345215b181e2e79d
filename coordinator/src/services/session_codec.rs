//! Converts one worker session's messages, and validates its results against what it was assigned.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use inducta_common::failure::SolveFailure;
use inducta_proto::sample_result::Result as Outcome;
use inducta_proto::{self as proto, MalformedResult, SolutionShape, to_named_values};
use inducta_study::SolveOutput;

use crate::dispatcher::{Assignment, Orders, Payload, Report, SampleResult, SetWork};
use crate::scheduler::SetId;
use crate::store::SampleRow;
use crate::sync::lock_mutex;

const MAX_FAILURE_REASON_LENGTH: usize = 2000;

#[derive(Default)]
pub struct SessionCodec {
    assigned_sets: Mutex<HashMap<SetId, Arc<AssignedSet>>>,
}

struct AssignedSet {
    /// Expires when the dispatcher closes the set.
    work: Weak<SetWork>,
    solution_shape: SolutionShape,
    is_stored: bool,
}

impl SessionCodec {
    pub fn encode_orders(&self, orders: Orders) -> proto::Orders {
        if !orders.assignments.is_empty() {
            lock_mutex(&self.assigned_sets).retain(|_, set| set.work.strong_count() > 0);
        }
        let receipts = orders.receipts.into_iter();
        proto::Orders {
            heartbeat_seconds: orders.heartbeat_interval.unwrap_or_default().as_secs_f64(),
            assignments: orders.assignments.into_iter().map(|assignment| self.encode_assignment(assignment)).collect(),
            withdrawn: orders.withdrawn_sets,
            roll_call: orders.requests_report,
            receipts: receipts.map(|receipt| proto::Receipt { set: receipt.set, indices: receipt.indices }).collect(),
        }
    }

    fn encode_assignment(&self, assignment: Assignment) -> proto::Assignment {
        let Assignment { set, work, is_urgent, is_stored, indices } = assignment;
        let SetWork { template, points } = &*work;
        lock_mutex(&self.assigned_sets).entry(set).or_insert_with(|| {
            let solution_shape = SolutionShape::from_study(&template.study);
            Arc::new(AssignedSet { work: Arc::downgrade(&work), solution_shape, is_stored })
        });
        proto::Assignment {
            set,
            study: Some((&*template.study).into()),
            accuracy: proto::Accuracy::from(template.accuracy).into(),
            with_fields: template.with_fields,
            urgent: is_urgent,
            points: indices.iter().flat_map(|&index| points.get_point(index)).collect(),
            indices,
            parameters: to_named_values(template.parameters.clone()),
        }
    }

    pub fn decode_report(&self, report: proto::Report) -> Report {
        let tickets = report.farewell.map(|farewell| farewell.keeping.into_iter());
        Report {
            results: report.results.into_iter().filter_map(|message| self.decode_result(message)).collect(),
            is_idle: report.idle,
            retained_samples: tickets.map(|tickets| tickets.map(|ticket| (ticket.set, ticket.index)).collect()),
        }
    }

    /// Returns `None` if `message` names no sample of an open set that this session was assigned.
    fn decode_result(&self, message: proto::SampleResult) -> Option<SampleResult> {
        let proto::SampleResult { set, index, seconds: solve_seconds, .. } = message;
        let assigned_set = lock_mutex(&self.assigned_sets).get(&set)?.clone();
        let work = assigned_set.work.upgrade().filter(|work| index < work.points.point_count())?;
        let payload = assigned_set.decode_payload(message, &work).map_err(|malformed| malformed.to_string());
        Some(SampleResult { set, index, solve_seconds, payload })
    }
}

impl AssignedSet {
    fn decode_payload(&self, message: proto::SampleResult, work: &SetWork) -> Result<Payload, MalformedResult> {
        let (kind, point) = (message.failure_kind().into(), work.points.get_point(message.index));
        match (message.result, message.fields) {
            (Some(Outcome::Failure(reason)), _) => {
                let reason = if reason.is_empty() { "the worker reported no failure reason" } else { &reason };
                let message = reason.chars().take(MAX_FAILURE_REASON_LENGTH).collect();
                Ok(Payload::Decoded(Err(SolveFailure { kind, message })))
            }
            (None, _) => Err(MalformedResult("neither a solution nor a failure is set".into())),
            (_, None) if work.template.with_fields => Err(MalformedResult("the requested fields are missing".into())),
            (Some(Outcome::Solution(solution)), fields) => {
                self.solution_shape.check_solution(&solution, &point)?;
                fields.iter().try_for_each(|fields| self.solution_shape.check_fields(fields))?;
                Ok(if self.is_stored {
                    Payload::SolvedRow(SampleRow::from_message(message.index, point, Ok(solution)))
                } else {
                    Payload::Decoded(Ok(SolveOutput { solution: solution.into(), fields: fields.map(Into::into) }))
                })
            }
        }
    }
}
