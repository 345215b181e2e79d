//! `new`, `check`, `schema` and `solve`.

use inducta_study::examples;
use serde_json::json;

use crate::sandbox::Sandbox;

/// A rod with a 20 °C Dirichlet condition at one end and a heat flux at the other, where T = 20 °C + flux · 0.1 m / k.
/// The block collides with it in a fifth of the range of `gap`.
pub const ROD_STUDY: &str = r#"format = 1
name = "Rod"
length_unit = "mm"

[variables]
flux = { min = 1e3, max = 9e3, initial = 5e3, label = "flux (W/m²)" }
gap = { min = -2, max = 8, initial = 5 }

[parameters]
k = 10

[materials.steel]
thermal_conductivity = "k"
emissivity = 0

[[bodies]]
name = "=1+1"
material = "steel"
rectangle = { r = [0, 10], z = [0, 100] }

[[bodies]]
name = "block"
material = "steel"
rectangle = { r = ["10 + gap", 30], z = [40, 60] }
cooled_c = 20

[surroundings]
temperature_c = 20
radiation = "ambient"

[[surfaces]]
from = [0, 0]
to = [10, 0]
temperature_c = 20

[[surfaces]]
from = [0, 100]
to = [10, 100]
heat_flux = "flux"

[profile]
from = [0, 0]
to = [0, 100]
points = 3
"#;

pub fn create_sandbox_with_study(text: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_file("study.toml", text);
    sandbox
}

#[track_caller]
fn assert_absolute_error(actual: &serde_json::Value, expected: f64, tolerance: f64) {
    assert!(
        actual.as_f64().is_some_and(|actual| (actual - expected).abs() <= tolerance),
        "expected {expected} ± {tolerance}, got {actual}"
    );
}

#[test]
fn writes_example_without_overwriting() {
    let sandbox = Sandbox::new();
    sandbox.run(&["new", "a.toml", "--example", "crucible"]).assert_success();
    sandbox.run(&["new", "a.toml"]).assert_failure(2, "exists");
    assert_eq!(sandbox.read_file("a.toml"), examples::CRUCIBLE.text);
    sandbox.run(&["new", "b.toml", "--example", "kettle"]).assert_failure(2, "susceptor");
    sandbox.run(&["new", "nowhere/b.toml"]).assert_failure(2, "cannot write nowhere/b.toml");
    assert_eq!(sandbox.run(&["schema"]).parse_json()["title"], "Inducta study");
}

#[test]
fn reports_size_skin_depths_and_drawing() {
    let sandbox = create_sandbox_with_study(examples::SUSCEPTOR.text);
    let report = sandbox.run_json(&["check", "study.toml", "--draw", "device.svg"]);
    assert_eq!(report["size"], json!({ "diameter": 500.0, "height": 140.0 }));
    assert_eq!((&report["skin_depths"][0]["part"], &report["warnings"]), (&json!("disk"), &json!([])));
    assert_absolute_error(&report["skin_depths"][0]["depth"], 22.07, 0.01);
    assert!(sandbox.read_file("device.svg").contains("handler"));
    sandbox.run(&["check", "study.toml", "--draw", "study.toml"]).assert_failure(2, "must end in .svg");
}

#[test]
fn reports_collisions_in_check_and_run() {
    let sandbox = create_sandbox_with_study(ROD_STUDY);
    assert_absolute_error(&sandbox.run_json(&["check", "study.toml"])["ranges"]["collision_share"], 0.2, 0.005);
    assert!(sandbox.run(&["check", "study.toml"]).stdout.contains("line 22: with gap = -2, body `block` overlaps"));
    let output = sandbox.run(&["run", "study.toml", "--until", "db1", "--samples", "5"]).assert_success();
    assert!(output.stderr.contains("Parts collide in"), "{output:?}");
}

#[test]
fn rejects_overlap_but_writes_drawing() {
    let sandbox = create_sandbox_with_study(&ROD_STUDY.replace("initial = 5 }", "initial = -1 }"));
    sandbox
        .run(&["check", "study.toml", "--draw", "device.svg"])
        .assert_failure(2, "study.toml, line 22: body `block`");
    assert!(sandbox.read_file("device.svg").contains("block"));
}

#[test]
fn reports_line_of_solver_error_without_starting_campaign() {
    let cases = [
        (
            ROD_STUDY.replace("[10, 0]\ntemperature_c = 20", "[10, 0]\ninsulated = true"),
            "line 17: body `=1+1` can lose no heat",
        ),
        (ROD_STUDY.replace("\"k\"", "\"k * sqrt(1 - T_C / 40)\""), "line 13: the thermal_conductivity"),
    ];
    for (text, expected_message) in cases {
        let sandbox = create_sandbox_with_study(&text);
        for command in ["check", "solve", "run"] {
            sandbox.run(&[command, "study.toml"]).assert_failure(2, expected_message);
        }
        assert!(!sandbox.path("inducta-data").exists());
    }
}

#[test]
fn solves_with_variable_and_parameter_overrides() {
    let sandbox = create_sandbox_with_study(ROD_STUDY);
    assert_absolute_error(&sandbox.run_json(&["solve", "study.toml"])[0]["temperature_c"][2], 70.0, 1e-6);
    let arguments = ["solve", "study.toml", "--set", "flux=2_000", "--set", "k=20", "--vtk", "fields.vtu"];
    assert_absolute_error(&sandbox.run_json(&arguments)[0]["temperature_c"][2], 30.0, 1e-6);
    assert!(sandbox.read_file("fields.vtu").contains("UnstructuredGrid"));
    sandbox.run(&["solve", "study.toml", "--set", "flx=1"]).assert_failure(2, "did you mean `flux`?");
    sandbox.run(&["solve", "study.toml", "--set", "flux=1,5"]).assert_failure(2, "not a number");
    sandbox.run(&["solve", "study.toml", "--set", "gap=-1"]).assert_failure(2, "overlaps");
    sandbox.run(&["solve", "absent.toml"]).assert_failure(2, "cannot read absent.toml");
}

#[test]
fn preserves_point_order_including_failures() {
    let sandbox = create_sandbox_with_study(ROD_STUDY);
    sandbox.write_file("points.csv", "flux;gap\r\n1000;1,5\r\n2000;-1\r\n3000;2\r\n");
    let run_solve = |thread_count| {
        sandbox.run(&["solve", "study.toml", "--points", "points.csv", "--json", "--threads", thread_count])
    };
    let results = run_solve("1").assert_failure(1, "point 2: body `block` overlaps").parse_json();
    assert_absolute_error(&results[0]["temperature_c"][2], 30.0, 1e-6);
    assert_absolute_error(&results[2]["temperature_c"][2], 50.0, 1e-6);
    assert!(results[1]["error"].is_string() && results[1]["temperature_c"].is_null());
    assert_eq!(results[1]["failure_kind"], "invalid_device");
    assert_eq!(run_solve("3").parse_json(), results);
    let table =
        sandbox.run(&["solve", "study.toml", "--points", "points.csv", "--set", "gap=3"]).assert_success().stdout;
    assert_eq!(
        table.lines().nth(2).unwrap().split_whitespace().take(5).collect::<Vec<_>>(),
        ["2", "2000", "3", "20.0", "40.0"]
    );
}

#[test]
fn accepts_released_estimate_error_flag_without_effect() {
    let sandbox = create_sandbox_with_study(ROD_STUDY);
    let expected = sandbox.run_json(&["solve", "study.toml"]);
    assert!(expected[0]["error_estimate"].is_object());
    assert_eq!(sandbox.run_json(&["solve", "study.toml", "--estimate-error"]), expected);
    assert!(!sandbox.run(&["solve", "--help"]).assert_success().stdout.contains("estimate-error"));
}

#[test]
fn reports_broken_constraint_in_text_and_json() {
    let sections = "[target]\ntemperature_c = 45\ntolerance_k = 30\n[[constraints]]\nexpression = 'flux'\nmax = 4500";
    let sandbox = create_sandbox_with_study(&format!("{ROD_STUDY}{sections}"));
    let text = sandbox.run(&["solve", "study.toml"]).assert_success().stdout;
    assert!(!text.contains("within") && text.contains("The constraint on `flux` is NOT met"), "{text}");
    let text = sandbox.run(&["solve", "study.toml", "--set", "flux=4000"]).assert_success().stdout;
    assert!(text.contains("within the tolerance"), "{text}");
    let expected = json!([{ "expression": "flux", "value": 5000.0, "min": null, "max": 4500.0, "met": false }]);
    assert_eq!(sandbox.run_json(&["solve", "study.toml"])[0]["constraints"], expected);
    sandbox.write_file("points.csv", "flux\n4000\n5000\n");
    let table = sandbox.run(&["solve", "study.toml", "--points", "points.csv"]).assert_success().stdout;
    assert_eq!(table.lines().map(|line| line.contains("broken")).collect::<Vec<_>>(), [false, false, true]);
}

#[test]
fn prints_study_warnings_in_check_and_solve() {
    let table = "{ T_C = [0, 200, 400, 600], values = [10, 10, 100, 10] }";
    let sandbox = create_sandbox_with_study(&ROD_STUDY.replace("\"k\"", table));
    for command in ["check", "solve"] {
        let output = sandbox.run(&[command, "study.toml", "--set", "k=1"]).assert_success();
        let text = output.stdout + &output.stderr;
        assert!(text.contains("has 100 at 400 °C") && text.contains("parameter `k` has no effect"), "{text}");
    }
}
