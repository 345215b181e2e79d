//! A complete `run`, and `design`, `control` and `predict`, with the real solver.

use serde_json::Value;

use crate::sandbox::Sandbox;

/// A plate that is heated from below in two zones. It has no filter, and a range that includes zero.
pub const PLATE_STUDY: &str = r#"
format = 1
name = "Plate"
length_unit = "mm"

[variables]
inner = { min = 10_000, max = 60_000, initial = 20_000 }
outer = { min = 10_000, max = 90_000, initial = 20_000 }
split = { min = -20, max = 20, initial = 0 }

[materials.steel]
thermal_conductivity = 20
emissivity = 0.8

[[bodies]]
name = "plate"
material = "steel"
rectangle = { r = [0, 100], z = [0, 10] }

[surroundings]
temperature_c = 20
convection = 10

[[surfaces]]
from = [0, 0]
to = ["70 + split", 0]
heat_flux = "inner"

[[surfaces]]
from = ["70 + split", 0]
to = [100, 0]
heat_flux = "outer"

[probes]
below = [0, 0]

[profile]
from = [0, 10]
to = [100, 10]
points = 21

[target]
temperature_c = 600
tolerance_k = 5

[design]
samples = 150
predicted = ["split"]
hidden_layers = [12, 6]
"#;
pub const CONTROL_SECTION: &str = "[control]\nsamples = 60\npredicted = ['inner', 'outer']\nhidden_layers = [10, 5]\n";

fn parse_number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

fn parse_profile(solution: &Value) -> Vec<f64> {
    solution["temperature_c"].as_array().unwrap().iter().map(parse_number).collect()
}

/// Returns the maximum difference, in K, between the profile of `answer` and that of `solve` at its variables.
fn compute_max_profile_error(sandbox: &Sandbox, answer: &Value) -> f64 {
    let variables = answer["variables"].as_object().unwrap();
    let set_flags: Vec<_> = variables.iter().map(|(name, value)| format!("--set={name}={value}")).collect();
    let arguments: Vec<_> = ["solve", "plate.toml"].into_iter().chain(set_flags.iter().map(String::as_str)).collect();
    let expected = parse_profile(&sandbox.run_json(&arguments)[0]);
    expected.iter().zip(parse_profile(answer)).map(|(expected, actual)| (expected - actual).abs()).fold(0.0, f64::max)
}

#[test]
fn runs_campaign_to_design_and_answers_queries() {
    let sandbox = Sandbox::new();
    sandbox.write_file("plate.toml", format!("{PLATE_STUDY}{CONTROL_SECTION}"));
    let outcome = sandbox.run_json(&["run", "plate.toml"]);
    assert_eq!((&outcome["db1"]["kept"], &outcome["db2"]["solved"]), (&150.into(), &60.into()));
    let [initial, cascade, refined] =
        ["initial", "cascade", "refined"].map(|key| parse_number(&outcome[key]["max_deviation_k"]));
    assert!(initial > 50.0 && cascade < 8.0 && refined <= cascade, "{initial} {cascade} {refined}");
    assert!(compute_max_profile_error(&sandbox, &outcome["refined"]) < 0.5 && outcome["refined"]["estimated"] == false);
    assert!(parse_number(&outcome["networks"]["control"]["test"]["mape_percent"]) < 0.1, "{}", outcome["networks"]);
    assert_eq!(outcome["sensitivity"]["ranking"].as_array().unwrap().len(), 3);
    assert!(sandbox.run(&["run", "plate.toml"]).assert_success().stdout.contains("within the tolerance of 5 K"));

    let predicted = sandbox.run_json(&["predict", "--set", "split=-5", "--set", "outer=40000"]);
    assert!(
        predicted["estimated"] == true
            && predicted.get("balance").is_none()
            && compute_max_profile_error(&sandbox, &predicted) < 1.0
    );
    sandbox.run(&["predict", "--set", "split=-21"]).assert_failure(2, "outside its range, -20 to 20");
    assert!(parse_number(&sandbox.run_json(&["predict", "--target", "600"])["max_deviation_k"]) < refined + 1.0);

    let rows = parse_profile(&predicted)
        .into_iter()
        .enumerate()
        .rev()
        .map(|(index, value)| format!("{};{value}\n", 5 * index));
    sandbox.write_file("target.csv", rows.collect::<String>().replace('.', ","));
    let design = sandbox.run_json(&["design", "--target", "target.csv", "--fix", "split=-5"]);
    assert!(
        design["variables"]["split"] == -5.0 && (parse_number(&design["variables"]["outer"]) - 40_000.0).abs() < 300.0
    );

    let estimate = sandbox.run_json(&["control", "--target", "550"]);
    assert_eq!(estimate["variables"]["split"], outcome["refined"]["variables"]["split"]);
    assert!(estimate["estimated"] == true && compute_max_profile_error(&sandbox, &estimate) < 0.5);
    // Without resampling, these rows would exceed the request size limit.
    sandbox.write_file("long.csv", (0..270_000).map(|position| format!("{position},550\n")).collect::<String>());
    assert_eq!(sandbox.run_json(&["control", "--target", "long.csv"]), estimate);
    sandbox.run(&["export", "networks", "networks.safetensors"]).assert_success();
    assert!(
        String::from_utf8_lossy(&std::fs::read(sandbox.path("networks.safetensors")).unwrap())
            .contains("control.0.weight")
    );
    assert_eq!(sandbox.run_json(&["control", "--target", "550", "--verify"])["estimated"], false);

    for command in ["design", "control"] {
        let answer = sandbox.run(&[command, "--target", "3000", "--json"]).assert_failure(3, "").parse_json();
        assert!(answer["within_tolerance"] == false && parse_number(&answer["max_deviation_k"]) > 2000.0);
        assert_eq!((&answer["at_bounds"][0], &answer["at_bounds"][1]), (&"inner".into(), &"outer".into()));
        sandbox.run(&[command, "--target", "hot"]).assert_failure(2, "neither a number of °C nor a file");
    }
}

#[test]
fn satisfies_constraint_without_control_section() {
    let sandbox = Sandbox::new();
    let study = PLATE_STUDY.replace(r#"["split"]"#, "['split', 'inner', 'outer']");
    sandbox.write_file("plate.toml", format!("{study}[[constraints]]\nexpression = 'below'\nmax = 590\n"));
    let outcome = sandbox.run_json(&["run", "plate.toml"]);
    assert!(outcome.get("db2").is_none() && outcome["refined"]["constraints"][0]["met"] == true);
    assert!((589.8..=590.0).contains(&parse_number(&outcome["refined"]["probes"]["below"])), "{}", outcome["refined"]);
    sandbox.run(&["control", "--target", "600"]).assert_failure(1, "no [control] section");
}
