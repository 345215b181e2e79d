//! Reasonable studies that release 0.1.0 answered wrongly. The values are closed forms, or those of NGSolve.

use inducta_common::solution::Solution;

use super::{assert_power_balance, parse_study, try_solve};

const VENT: &str = include_str!("../../faults/vent.toml");
const GAP: &str = include_str!("../../faults/gap.toml");
const GAS_CONVECTION: &str = include_str!("../../faults/gas-convection.toml");
const GAS_FLUX: &str = include_str!("../../faults/gas-flux.toml");
const EFFICIENCY: &str = include_str!("../../faults/efficiency.toml");

/// Solves `text` with every occurrence of each (old, new) pair replaced.
#[track_caller]
fn solve_edited(text: &str, edits: &[(&str, &str)]) -> Solution {
    let text = edits.iter().fold(text.to_owned(), |text, (old, new)| {
        assert!(text.contains(old), "the study does not contain `{old}`");
        text.replace(old, new)
    });
    try_solve(&parse_study(&text)).unwrap()
}

#[track_caller]
fn assert_absolute_error(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual - expected).abs() <= tolerance, "expected {expected} ± {tolerance}, got {actual}");
}

#[test]
fn treats_cavity_with_small_vent_as_sealed() {
    let solution = solve_edited(VENT, &[]);
    assert_absolute_error(solution.probes["centre"], 2045.43, 4.0);
    assert_absolute_error(solution.probes["wall"], 1986.64, 4.0);
    assert_power_balance(&solution);
}

#[test]
fn cools_cavity_gradually_as_vent_opens() {
    let centres_c: Vec<f64> = (0..=12)
        .map(|index| solve_edited(VENT, &[("0.1", &format!("{:.2}", 0.3 + 0.1 * f64::from(index)))]).probes["centre"])
        .collect();
    let total_drop_k = centres_c[0] - centres_c[12];
    assert!(total_drop_k > 900.0, "{centres_c:?}");
    for [hotter_c, colder_c] in centres_c.array_windows() {
        assert!((-1.0..0.25 * total_drop_k).contains(&(hotter_c - colder_c)), "{centres_c:?}");
    }
}

#[test]
fn applies_explicit_convection_behind_vent() {
    let surface = "[[surfaces]]\nfrom = [0, -20]\nto = [0, 20]\narc = { angle_deg = 180 }\nconvection = 1000\n[probes]";
    let solution = solve_edited(VENT, &[("[probes]", surface), ("emissivity = 0.8", "emissivity = 0")]);
    // 400 W over 1000 W/(m² K) on a ball of radius 20 mm, and P / (8π λ R) inside it.
    assert_absolute_error(solution.probes["centre"], 25.0 + 79.577 + 19.894, 0.4);
}

#[test]
fn rejects_rounding_gap_and_conducts_once_closed() {
    let error = parse_study(GAP).build_device(&[]).unwrap_err().to_string();
    assert!(error.contains("body `plate` and body `spacer` have a gap of 0.0001 mm"), "{error}");
    let solution = solve_edited(GAP, &[("20.0001", "20")]);
    assert_absolute_error(solution.probes["top"], 269.63, 0.54);
    assert_absolute_error(solution.probes["middle"], 142.89, 0.42);
    let warnings = solve_edited(GAP, &[("20.0001", "20.001")]).warnings;
    assert!(warnings.len() == 1 && warnings[0].contains("gap of 0.001 mm"), "{warnings:?}");
}

#[test]
fn applies_convection_between_transparent_bodies_in_either_order() {
    let argon = "[[bodies]]\nname = \"argon\"\nmaterial = \"gas\"\nrectangle = { r = [0, 55], z = [8, 20] }\n";
    let window = "[[bodies]]\nname = \"window\"";
    for edits in [&[][..], &[(argon, ""), (window, &format!("{argon}{window}"))]] {
        let solution = solve_edited(GAS_CONVECTION, edits);
        assert_absolute_error(solution.probes["centre"], 166.44, 0.44);
        assert_absolute_error(solution.probes["edge"], 164.88, 0.44);
        assert_power_balance(&solution);
    }
}

#[test]
fn applies_heat_flux_under_gas_with_either_radiation_model() {
    for radiation in ["\"ambient\"", "\"view-factors\""] {
        let solution = solve_edited(GAS_FLUX, &[("\"ambient\"", radiation)]);
        assert_absolute_error(solution.probes["centre"], 595.46, 0.87);
        assert_absolute_error(solution.probes["edge"], 582.1, 0.86);
        assert_power_balance(&solution);
    }
}

#[test]
fn applies_temperature_under_gas_on_opaque_and_transparent_body() {
    for (text, condition) in [(GAS_FLUX, "heat_flux = 20000"), (GAS_CONVECTION, "convection = 80")] {
        // The shorter surface lies wholly under the gas.
        for end in ["to = [60, 8]", "to = [30, 8]"] {
            let edits = [(condition, "temperature_c = 400"), ("to = [60, 8]", end), ("[0, 4]", "[10, 8]")];
            assert_absolute_error(solve_edited(text, &edits).probes["centre"], 400.0, 1e-6);
        }
    }
}

#[test]
fn rejects_ideal_conductor_and_solves_suggested_conductivity() {
    let text = include_str!("../../faults/ideal-conductor.toml");
    for edited_text in [text.to_owned(), text.replace("conductivity = 1e30", "resistivity = \"1e-30 * T_K\"")] {
        let study = parse_study(&edited_text);
        let error = study.locate_error(study.build_device(&study.initial_point()).unwrap_err());
        assert!(error.cause().contains("electrical conductivity of `copper`"), "{error}");
        assert!(error.hint().unwrap().ends_with("1e14 S/m"), "{error}");
    }
    let disk = &solve_edited(text, &[("1e30", "1e14")]).bodies["disk"];
    assert_absolute_error(disk.power_w, 2013.4, 10.0);
    assert_absolute_error(disk.mean_c.unwrap(), 838.2, 1.1);
}

#[test]
fn reports_exact_zeros_for_shorted_coil() {
    let solution = solve_edited(include_str!("../../faults/shorted-coil.toml"), &[]);
    let coil = &solution.coils["passive"];
    let values = [coil.voltage_rms, coil.power_w, coil.power_factor, coil.resistance_ohm, coil.inductance_h];
    assert_eq!((values.map(f64::to_bits), coil.capacitance_f), ([0; 5], 0.0));
    assert!(coil.current_rms > 100.0 && coil.loss_w > 100.0, "{coil:?}");
    assert_power_balance(&solution);
}

#[test]
fn counts_cooled_bodies_as_load_unless_uncooled_body_conducts() {
    let add_core = |material: &str| {
        let core = "[[bodies]]\nname = 'core'\nmaterial = 'core'\nrectangle = { r = [0, 5], z = [-30, 30] }";
        solve_edited(&format!("{EFFICIENCY}\n[materials.core]\n{material}\n{core}"), &[])
    };
    for solution in [solve_edited(EFFICIENCY, &[]), add_core("")] {
        assert_absolute_error(solution.coils["work"].efficiency, 0.7294, 0.01);
        assert_absolute_error(solution.bodies["load"].power_w, 815.942, 4.1);
    }
    let solution = add_core("electrical_conductivity = 1e6");
    let expected = solution.bodies["core"].power_w / solution.balance.supplied_w;
    assert_absolute_error(solution.coils["work"].efficiency, expected, 1e-12);
}

#[test]
fn keeps_unheated_body_at_any_ambient_temperature() {
    let text = include_str!("../../faults/unheated.toml");
    for ambient_c in [-200.0, 0.0, 20.0, 21.0, 25.0, 26.85, 1000.0] {
        for emissivity in ["emissivity = 0", "emissivity = 0.5"] {
            let edits =
                [("temperature_c = 25", &*format!("temperature_c = {ambient_c}")), ("emissivity = 0", emissivity)];
            assert_absolute_error(solve_edited(text, &edits).probes["centre"], ambient_c, 0.01);
        }
    }
}

#[test]
fn solves_table_with_step() {
    let solution = solve_edited(include_str!("../../faults/table-step.toml"), &[]);
    for (probe, expected_c, tolerance_k) in [("solid", 542.86, 0.82), ("front", 686.67, 0.96), ("top", 1053.33, 1.33)] {
        assert_absolute_error(solution.probes[probe], expected_c, tolerance_k);
    }
}
