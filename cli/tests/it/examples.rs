//! Each bundled example, from `new` to a verified design, with small databases.

use crate::sandbox::Sandbox;

fn assert_reaches_design(example_name: &str) {
    let sandbox = Sandbox::new();
    sandbox.run(&["new", "study.toml", "--example", example_name]).assert_success();
    let text = sandbox.read_file("study.toml");
    let lines = text.lines().map(|line| if line.starts_with("samples = ") { "samples = 40" } else { line });
    sandbox.write_file("study.toml", lines.collect::<Vec<_>>().join("\n"));

    let outcome = sandbox.run_json(&["run", "study.toml", "--samples", "80"]);
    assert_eq!(outcome["db2"]["solved"], 40);
    assert_eq!(outcome["initial"]["within_tolerance"], false);
    assert_eq!(outcome["refined"]["estimated"], false);
    assert_eq!(outcome["refined"]["within_tolerance"], true, "{}", outcome["refined"]);
    assert!(outcome["notes"].is_null(), "{}", outcome["notes"]);
}

#[test]
fn designs_susceptor() {
    assert_reaches_design("susceptor");
}

#[test]
fn designs_crucible() {
    assert_reaches_design("crucible");
}

#[test]
fn designs_furnace() {
    assert_reaches_design("furnace");
}

#[test]
fn designs_wafer() {
    assert_reaches_design("wafer");
}
