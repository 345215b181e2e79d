//! Mock solutions, for tests and for coordinator throughput benchmarks.

use std::sync::Arc;

use inducta_common::result_group::ResultGroup;
use inducta_common::solution::Solution;
use inducta_proto::SolutionShape;
use inducta_study::{SolveRequest, SolveResult, Study};

use crate::SolverFactory;

/// Returns a factory whose solvers all call `solve`.
pub fn make_solver_factory(solve: impl Fn(&SolveRequest) -> SolveResult + Send + Sync + 'static) -> SolverFactory {
    let solve = Arc::new(solve);
    Arc::new(move || {
        let solve = solve.clone();
        Box::new(move |request, _| solve(request))
    })
}

/// Returns a generator of mock solutions of the same size as real ones for `study`. Profiles depend on the point.
pub fn make_solution_generator(study: &Study) -> impl Fn(&[f64]) -> Solution + Send + Sync + use<> {
    let SolutionShape { probes, bodies, coils, profile_point_count, .. } = SolutionShape::from_study(study);
    // All values are non-zero, because protobuf omits zeros from the encoding.
    let template = Solution {
        probes: probes.into_iter().map(|name| (name, 1.0)).collect(),
        bodies: bodies.into_iter().map(|name| (name, ResultGroup::from_fn(|_| 1.0))).collect(),
        coils: coils.into_iter().map(|name| (name, ResultGroup::from_fn(|_| 1.0))).collect(),
        balance: ResultGroup::from_fn(|_| 1.0),
        error_estimate: ResultGroup::from_fn(|_| 1.0),
        ..Solution::default()
    };
    let study = study.clone();
    move |point| Solution {
        variables: study.to_variable_map(point),
        temperature_c: vec![point.iter().sum(); profile_point_count],
        ..template.clone()
    }
}
