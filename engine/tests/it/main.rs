//! The engine as a library user calls it.

use std::assert_matches;
use std::sync::Arc;

use inducta_common::cancellation::Cancellation;
use inducta_common::failure::FailureKind;
use inducta_common::quantity::Quantity;
use inducta_common::solution::Solution;
use inducta_engine::{BatchSolver, Engine, EngineError, check_study};
use inducta_study::{SolveRequest, Study, examples};

const HEATER_STUDY: &str = r#"format = 1
name = "Heater"
length_unit = "mm"
parameters = { radius = 40, rim = "radius - 5" }
variables.I = { min = 50, max = 400, initial = 200 }
variables.gap = { min = -5, max = 20, initial = 8 }
materials.graphite = { electrical_conductivity = 1e5, thermal_conductivity = 60, emissivity = 0.8 }
materials.copper = { electrical_conductivity = 5.8e7, emissivity = 0.2 }
surroundings = { temperature_c = 20, convection = 10 }
probes.rim = ["rim", 5]
[[bodies]]
name = "disk"
material = "graphite"
rectangle = { r = [0, "radius"], z = [0, 10] }
[[bodies]]
name = "lid"
material = "copper"
cooled_c = 20
rectangle = { r = [0, 50], z = [40, 45] }
[[coils]]
name = "work"
material = "copper"
frequency = 1e4
current_rms = "I"
section = { diameter = 6 }
turns = [{ r = 30, z = "-gap" }]
"#;

fn build_request(variables: [f64; 2]) -> SolveRequest {
    SolveRequest::new(Arc::new(Study::parse("heater.toml", HEATER_STUDY).unwrap()), variables.into())
}

fn solve_uncancelled(engine: &mut Engine, request: &SolveRequest) -> Result<Solution, EngineError> {
    Ok(engine.solve_request(request, &Cancellation::default())?.solution)
}

#[test]
fn applies_request_parameters_as_if_written_in_study() {
    let request = SolveRequest { parameters: vec![("radius".into(), 55.0)], ..build_request([200.0, 8.0]) };
    let edited_study = Study::parse("heater.toml", &HEATER_STUDY.replace("radius = 40", "radius = 55")).unwrap();
    let [actual, expected, unedited] =
        [request, SolveRequest::new(edited_study.into(), vec![200.0, 8.0]), build_request([200.0, 8.0])]
            .map(|request| solve_uncancelled(&mut Engine::default(), &request).unwrap());
    assert_eq!(actual, expected);
    assert_ne!(actual, unedited);

    let misspelt = SolveRequest { parameters: vec![("radios".into(), 55.0)], ..build_request([200.0, 8.0]) };
    assert!(
        solve_uncancelled(&mut Engine::default(), &misspelt)
            .unwrap_err()
            .to_string()
            .contains("unknown parameter `radios`")
    );
}

#[test]
fn returns_same_batch_for_any_thread_count() {
    let requests = [[100.0, 8.0], [300.0, 8.0], [300.0, -4.0], [200.0, 8.0], [200.0, 12.0]].map(build_request);
    let solve_to_kind =
        |engine: &mut Engine, request: &_| solve_uncancelled(engine, request).map_err(|error| error.kind());
    let expected = requests.each_ref().map(|request| solve_to_kind(&mut Engine::default(), request));
    assert_matches!(expected, [Ok(_), Ok(_), Err(FailureKind::InvalidDevice), Ok(_), Ok(_)]);
    for thread_count in [1, 3] {
        let actual: Vec<_> = BatchSolver::new(thread_count).unwrap().solve_each(&requests, solve_to_kind).collect();
        assert_eq!(actual, expected);
    }
}

#[test]
fn solves_again_after_cancellation() {
    let (mut engine, request, cancellation) = (Engine::default(), build_request([200.0, 8.0]), Cancellation::default());
    let expected = solve_uncancelled(&mut engine, &request).unwrap();
    cancellation.cancel();
    assert_eq!(engine.solve_request(&request, &cancellation).unwrap_err().kind(), FailureKind::Cancelled);
    assert_eq!(solve_uncancelled(&mut engine, &request).unwrap(), expected);
}

#[test]
fn checks_ranges_and_skin_depths() {
    let report = check_study(&build_request([200.0, 8.0]).study).unwrap();
    // The turn overlaps the disk for a gap below 3 mm: 8 mm of a range of 25 mm.
    assert!((report.ranges.collision_count as f64 / report.ranges.sample_count as f64 - 0.32).abs() < 0.01);
    let coil = report.skin_depths.iter().find(|skin_depth| skin_depth.part == "work").unwrap();
    assert!((coil.depth - 0.661).abs() < 1e-3, "{coil:?}");
}

/// Guards the three steps of adding a result: the registry, the solver and the docs.
#[test]
fn computes_and_documents_every_registered_result() {
    let docs = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/commands.md")).unwrap();
    let studies = [build_request([200.0, 8.0]).study, examples::CRUCIBLE.parse_study().into()];
    for study in studies {
        let solution =
            solve_uncancelled(&mut Engine::default(), &SolveRequest::new(study.clone(), study.initial_point()))
                .unwrap();
        for quantity in Quantity::list_all(study.initial_device()) {
            assert!(quantity.extract_value(&solution).is_some(), "the solver does not compute {}", quantity.path);
            let key = quantity.path.rsplit('.').next().unwrap();
            let row_prefix = format!("| `{}.", quantity.path.split('.').next().unwrap());
            let mut rows = docs.lines().filter(|row| row.starts_with(&row_prefix));
            let is_documented = quantity.path.starts_with("probes.")
                || rows.any(|row| row.contains(&format!("`{key}`")) || row.contains(&format!(".{key}`")));
            assert!(is_documented, "docs/commands.md does not list `{key}`");
        }
    }
}
