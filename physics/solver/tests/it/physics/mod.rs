//! Validation of each physical model against published values and closed-form solutions.

mod circuits;
mod conduction;
mod exchange;
mod misread_studies;
mod nonlinear;
mod pitfalls;
mod published;
mod random_devices;
mod resistivity;

use inducta_common::ZERO_CELSIUS;
use inducta_common::solution::Solution;
use inducta_solver::SolveError;
use inducta_study::Study;

use crate::study_solver::solve_point;

/// Relative tolerances at the default accuracy.
const TEMPERATURE_TOLERANCE: f64 = 1e-3;
const POWER_TOLERANCE: f64 = 5e-3;
const INDUCTANCE_TOLERANCE: f64 = 5e-3;
const RESISTANCE_TOLERANCE: f64 = 2e-2;

fn parse_study(text: &str) -> Study {
    Study::parse("test.toml", text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// Parses `text` after prepending `format`, `name` and `length_unit = "m"`.
fn parse_study_in_metres(text: &str) -> Study {
    parse_study(&format!("format = 1\nname = \"test\"\nlength_unit = \"m\"\n{text}"))
}

fn try_solve(study: &Study) -> Result<Solution, SolveError> {
    solve_point(study, &study.initial_point(), study.accuracy)
}

#[track_caller]
fn solve_study_text(text: &str) -> Solution {
    try_solve(&parse_study_in_metres(text)).unwrap()
}

fn get_probe_temperature_k(solution: &Solution, probe: &str) -> f64 {
    solution.probes[probe] + ZERO_CELSIUS
}

#[track_caller]
fn assert_relative_error(actual: f64, expected: f64, tolerance: f64) {
    let error = actual / expected - 1.0;
    assert!(
        error.abs() <= tolerance,
        "expected {expected}, got {actual}: relative error {error:.2e} exceeds {tolerance:.1e}"
    );
}

/// Asserts that `Σ I²R` equals the total electrical loss, and that the absorbed heat equals the heat lost.
#[track_caller]
fn assert_power_balance(solution: &Solution) {
    let (coils, balance) = (solution.coils.values(), &solution.balance);
    if !solution.coils.is_empty() {
        let supplied_w = coils.clone().map(|coil| coil.current_rms.powi(2) * coil.resistance_ohm).sum();
        assert_relative_error(coils.map(|coil| coil.loss_w).sum::<f64>() + balance.induced_w, supplied_w, 1e-5);
        assert_relative_error(balance.supplied_w, supplied_w, 1e-9);
    }
    let heat_losses_w = [balance.radiated_w, balance.convected_w, balance.conducted_w];
    let (imbalance_w, loss_magnitudes_w) =
        (balance.absorbed_w - heat_losses_w.iter().sum::<f64>(), heat_losses_w.map(f64::abs));
    assert!(
        imbalance_w.abs() <= 1e-3 * loss_magnitudes_w.iter().sum::<f64>() + 1e-9 * balance.supplied_w,
        "heat imbalance of {imbalance_w} W in {balance:?}"
    );
}

/// Finds the root of an increasing function of temperature by bisection between 1 K and 10,000 K.
fn find_root(function: impl Fn(f64) -> f64) -> f64 {
    let (mut lower, mut upper) = (1.0, 1e4);
    while upper - lower > 1e-9 {
        let midpoint = (lower + upper) / 2.0;
        *(if function(midpoint) < 0.0 { &mut lower } else { &mut upper }) = midpoint;
    }
    lower
}
