//! What the result cache stores, and what it takes for the same request.

use inducta_campaign::{Context, Role, solve_with_cache};
use inducta_common::solution::Accuracy;
use inducta_study::{SolveRequest, SolveResult};

use crate::memory_backend::{MemoryBackend, create_campaign};

fn create_request(power: f64) -> SolveRequest {
    SolveRequest::new(create_campaign().study, vec![power, 10.0])
}

/// Returns the results, and the number of solves that they took.
fn solve_and_count(backend: &MemoryBackend, role: Role, requests: &[SolveRequest]) -> (Vec<SolveResult>, usize) {
    backend.storage().solve_count = 0;
    let results = solve_with_cache(&Context { campaign: &create_campaign(), backend, role }, requests.to_vec());
    (results.unwrap(), backend.storage().solve_count)
}

#[test]
fn returns_hits_in_order_with_their_own_variables() {
    let backend = MemoryBackend::new();
    solve_and_count(&backend, Role::Run, &[create_request(400.0)]);
    let requests = [200.0, -400.0, 300.0, 400.0].map(create_request);
    let (expected, _) = solve_and_count(&MemoryBackend::new(), Role::Run, &requests);
    assert_eq!(solve_and_count(&backend, Role::Run, &requests), (expected, 2));
}

#[test]
fn misses_for_other_device_accuracy_solver_or_fields() {
    let (mut backend, request) = (MemoryBackend::new(), create_request(400.0));
    solve_and_count(&backend, Role::Run, std::slice::from_ref(&request));
    let other_requests = [
        SolveRequest { variables: vec![400.0, 10.000_001], ..request.clone() },
        SolveRequest { parameters: vec![("conductivity".into(), 21.0)], ..request.clone() },
        SolveRequest { accuracy: Accuracy::Fine, ..request.clone() },
        SolveRequest { with_fields: true, ..request.clone() },
    ];
    assert_eq!(solve_and_count(&backend, Role::Run, &other_requests).1, 4);
    backend.solver_version = "2";
    assert_eq!(solve_and_count(&backend, Role::Run, &[request]).1, 1);
}

#[test]
fn stores_neither_failures_nor_solutions_of_queries() {
    let backend = MemoryBackend { should_fail: |request| request.variables[0] == 200.0, ..MemoryBackend::new() };
    solve_and_count(&backend, Role::Run, &[200.0, 300.0].map(create_request));
    assert_eq!(solve_and_count(&backend, Role::Query, &[200.0, 300.0, 400.0].map(create_request)).1, 2);
    assert_eq!(backend.storage().cache.len(), 1);
}
