//! `inducta report`, and the report that `run` writes. The pages are tested in a browser, by `tests/browser`.

use crate::sandbox::Sandbox;

/// A ring above a disk, with no `[control]`. They overlap when `gap` is negative.
const STUDY: &str = r#"
format = 1
name = "Ring & disk"
length_unit = "mm"
variables.I = { min = 600, max = 2000, initial = 1000 }
variables.gap = { min = -2, max = 15, initial = 8 }
materials.graphite = { electrical_conductivity = 1e5, thermal_conductivity = 60, emissivity = 0.8 }
bodies = [{ name = "disk", material = "graphite", rectangle = { r = [0, 60], z = [-10, 0] } }]
surroundings = { temperature_c = 30, convection = 10, radiation = "ambient" }
profile = { from = [0, 0], to = [60, 0], points = 11 }
target = { temperature_c = 1000, tolerance_percent = 10 }
design = { samples = 40, predicted = ["I", "gap"], hidden_layers = [4] }

[[coils]]
name = "ring"
frequency = 50_000
current_rms = "I"
winding = { r = [35, 45], z = ["gap", "gap + 10"], turns = 1 }
"#;

#[test]
fn writes_report_at_each_stage() {
    let sandbox = Sandbox::new();
    sandbox.write_file("study.toml", STUDY);
    sandbox.run(&["run", "study.toml", "--until", "db1"]).assert_success();
    sandbox.run(&["report", "early.html"]).assert_success();
    let db1_report = sandbox.read_file("early.html");
    assert!(
        ["Ring &amp; disk", "stop at DB1", "40 of 40", "overlap"].iter().all(|fragment| db1_report.contains(fragment))
    );
    assert_eq!(db1_report.matches(" overlaps ").count(), 1, "expected one row per kind of failure");

    let stdout = sandbox.run(&["run", "study.toml"]).assert_success().stdout;
    let final_report = sandbox.read_file(stdout.split_whitespace().last().unwrap());
    assert!(
        ["The design meets", "flux density", "Design network"].iter().all(|fragment| final_report.contains(fragment))
    );
    assert!(!final_report.contains("Control network"));

    // `report` starts no worker, so an identical page shows that the fields were stored.
    sandbox.run(&["report", "again.html"]).assert_success();
    assert!(sandbox.read_file("again.html") == final_report);
}

#[test]
fn reports_failed_campaign_and_rejects_non_html_path() {
    let sandbox = Sandbox::new();
    sandbox.write_file("study.toml", STUDY);
    sandbox.run(&["run", "study.toml", "--samples", "4"]).assert_failure(1, "training needs");
    sandbox.run(&["report", "failed.html"]).assert_success();
    assert!(sandbox.read_file("failed.html").contains("training needs"));

    sandbox.run(&["report", "study.toml"]).assert_failure(2, "must end in .html");
    sandbox.run(&["run", "study.toml", "--report", "study.toml"]).assert_failure(2, "must end in .html");
    assert_eq!(sandbox.read_file("study.toml"), STUDY);
}
