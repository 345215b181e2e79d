//! Fails when a solution's numbers change and `VERSION` does not.
//!
//! `values/version-N.json` holds the solutions of version N. After raising `VERSION`, rename the file to the new
//! version's and empty it: the next run of this test fills it.

use std::fs;
use std::path::Path;

use inducta_common::solution::Accuracy;
use inducta_solver::VERSION;
use inducta_study::{Study, examples};
use serde_json::{Map, Value};

use crate::study_solver::solve_point;

/// Above the rounding by which kinds of CPU differ, and far below the discretisation error.
const TOLERANCE: f64 = 1e-8;

/// Studies that together cover every drive, view factors, both kinds of coil and a coupled magnetic field.
fn load_studies() -> Vec<Study> {
    let texts = [
        include_str!("../faults/hold-on-corner.toml"),
        include_str!("../faults/isothermal-ring.toml"),
        include_str!("../validation/graphite-cylinder.toml"),
        include_str!("../validation/team-15.toml"),
    ];
    let studies = texts.into_iter().map(|text| Study::parse("study.toml", text).unwrap());
    studies.chain(examples::ALL.iter().map(|example| example.parse_study())).collect()
}

fn collect_numbers(value: &Value, path: String, numbers: &mut Map<String, Value>) {
    match value {
        Value::Object(entries) => {
            entries.iter().for_each(|(key, value)| collect_numbers(value, format!("{path}.{key}"), numbers));
        }
        // Every twentieth point of a profile is enough to show a change.
        Value::Array(items) => {
            let items = items.iter().enumerate().step_by(20);
            items.for_each(|(index, value)| collect_numbers(value, format!("{path}.{index}"), numbers));
        }
        Value::Number(_) => drop(numbers.insert(path, value.clone())),
        _ => {}
    }
}

#[test]
fn changes_version_with_solutions() {
    let mut actual = Map::new();
    for (index, study) in load_studies().iter().enumerate() {
        let accuracies = [Accuracy::Default, Accuracy::Fine, Accuracy::Finest];
        for &accuracy in &accuracies[..if index == 0 { 3 } else { 1 }] {
            let solution = solve_point(study, &study.initial_point(), accuracy).unwrap();
            collect_numbers(&serde_json::to_value(solution).unwrap(), format!("{index}.{accuracy:?}"), &mut actual);
        }
    }
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/it/values/version-{VERSION}.json"));
    let text = fs::read_to_string(&path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()));
    if text.is_empty() {
        fs::write(&path, serde_json::to_string_pretty(&actual).unwrap() + "\n").unwrap();
        panic!("wrote {}; commit it, and run the test again", path.display());
    }
    let expected: Map<String, Value> = serde_json::from_str(&text).unwrap();
    assert!(actual.keys().eq(expected.keys()), "the set of results changed: raise `VERSION`");
    for (name, expected) in expected {
        let [actual, expected] = [&actual[&name], &expected].map(|number| number.as_f64().unwrap());
        assert!(
            (actual - expected).abs() <= TOLERANCE * expected.abs(),
            "{name} changed from {expected} to {actual}: raise `VERSION`, so that no database mixes two solvers"
        );
    }
}
