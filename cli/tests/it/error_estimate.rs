//! The solver's error estimate reaches every output.

use inducta_study::examples;

use crate::studies::{ROD_STUDY, create_sandbox_with_study};

#[test]
fn prints_estimate_within_promised_accuracy() {
    let sandbox = create_sandbox_with_study(examples::SUSCEPTOR.text);
    let estimate = &sandbox.run_json(&["solve", "study.toml"])[0]["error_estimate"];
    let limits = [
        ("temperature_percent", 0.1),
        ("power_percent", 0.5),
        ("resistance_percent", 2.0),
        ("inductance_percent", 0.5),
    ];
    for (key, limit) in limits {
        assert!(estimate[key].as_f64().is_some_and(|error| error > 0.0 && error <= limit), "{key} in {estimate}");
    }
    assert!(sandbox.run(&["solve", "study.toml"]).assert_success().stdout.contains("Estimated error: temperature"));
}

#[test]
fn exports_estimate_of_each_solved_sample() {
    let sandbox = create_sandbox_with_study(&ROD_STUDY.replace("min = -2", "min = 1"));
    sandbox.run(&["run", "study.toml", "--until", "db1", "--samples", "3"]).assert_success();
    sandbox.run(&["export", "db1", "db1.csv"]).assert_success();
    let mut reader = csv::Reader::from_path(sandbox.path("db1.csv")).unwrap();
    let header = reader.headers().unwrap().clone();
    let rows: Vec<_> = reader.records().map(Result::unwrap).collect();
    assert_eq!(rows.len(), 3);
    for row in rows {
        let get_cell = |name| &row[header.iter().position(|heading| heading == name).unwrap()];
        assert!(get_cell("error_estimate.temperature_k").parse::<f64>().is_ok_and(|error_k| error_k < 0.3), "{row:?}");
        assert_eq!(get_cell("error_estimate.inductance_percent"), "");
    }
}
