//! The promised accuracy, and the reliability of the error estimate, on generated devices.

use std::fs;
use std::ops::Range;
use std::path::Path;

use inducta_common::ZERO_CELSIUS;
use inducta_common::solution::{Accuracy, CoilResult, Solution};
use rayon::prelude::*;

use crate::generator::generate_study;
use crate::study_solver::solve_text;

/// Each quantity, with its tolerance at the default accuracy in percent.
const QUANTITIES: [(&str, f64); 5] =
    [("temperature", 0.1), ("power", 0.5), ("inductance", 0.5), ("resistance", 2.0), ("loss", 5.0)];

/// The largest error of one quantity in one device, and its estimate, as multiples of the tolerance.
#[derive(Debug)]
struct Comparison {
    seed: u64,
    quantity: &'static str,
    error: f64,
    estimate: f64,
}

/// Returns the largest error of each quantity, in percent.
fn compute_errors(solution: &Solution, reference: &Solution) -> [f64; 5] {
    let find_max_percent = |get_values: &dyn Fn(&Solution) -> Vec<f64>, min_scale: f64| {
        let pairs = get_values(solution).into_iter().zip(get_values(reference));
        pairs
            .map(|(actual, expected)| 100.0 * (actual - expected).abs() / expected.abs().max(min_scale))
            .fold(0.0, f64::max)
    };
    let get_temperatures_k = |solution: &Solution| {
        let means = solution.bodies.values().filter_map(|body| body.mean_c);
        let points = solution.temperature_c.iter().chain(solution.probes.values()).copied();
        points.chain(means).map(|temperature_c| temperature_c + ZERO_CELSIUS).collect()
    };
    let get_powers_w = |solution: &Solution| solution.bodies.values().map(|body| body.power_w).collect::<Vec<_>>();
    let compare_coils = |get_value: fn(&CoilResult) -> f64| {
        find_max_percent(&|solution| solution.coils.values().map(get_value).collect(), 0.0)
    };
    [
        find_max_percent(&get_temperatures_k, 0.0),
        find_max_percent(&get_powers_w, 0.01 * get_powers_w(reference).iter().sum::<f64>()),
        compare_coils(|coil| coil.inductance_h),
        compare_coils(|coil| coil.resistance_ohm),
        compare_coils(|coil| coil.loss_w),
    ]
}

/// Writes the device's study file to the target directory, so that a failure can be reproduced.
fn compare_device(seed: u64, reference_accuracy: Accuracy) -> Result<Vec<Comparison>, String> {
    let text = generate_study(seed, |text| solve_text(text, Accuracy::Default).ok()).unwrap_or_else(|text| text);
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("generated-devices");
    fs::create_dir_all(&directory).unwrap();
    fs::write(directory.join(format!("{seed}.toml")), &text).unwrap();
    let solve =
        |accuracy| solve_text(&text, accuracy).map_err(|error| format!("device {seed} at {accuracy:?}: {error}"));
    let (solution, reference) = (solve(Accuracy::Default)?, solve(reference_accuracy)?);
    let estimate = &solution.error_estimate;
    let estimates = [
        estimate.temperature_percent,
        estimate.power_percent,
        estimate.inductance_percent,
        estimate.resistance_percent,
        estimate.loss_percent,
    ];
    let to_comparison = |(((quantity, tolerance), error), estimate): (((_, f64), f64), Option<f64>)| Comparison {
        seed,
        quantity,
        error: error / tolerance,
        estimate: estimate.unwrap() / tolerance,
    };
    Ok(QUANTITIES.into_iter().zip(compute_errors(&solution, &reference)).zip(estimates).map(to_comparison).collect())
}

fn assert_reliable(seeds: Range<u64>, reference_accuracy: Accuracy) {
    let results: Vec<_> = seeds.into_par_iter().map(|seed| compare_device(seed, reference_accuracy)).collect();
    let failures: Vec<_> = results.iter().filter_map(|result| result.as_ref().err()).collect();
    let comparisons: Vec<_> = results.iter().flatten().flatten().collect();
    let significant: Vec<_> = comparisons.iter().filter(|comparison| comparison.error > 0.1).collect();
    let underestimates: Vec<_> =
        significant.iter().filter(|comparison| comparison.estimate < comparison.error / 2.0).collect();
    for (quantity, _) in QUANTITIES {
        let of_quantity = comparisons.iter().filter(|comparison| comparison.quantity == quantity);
        let Comparison { seed, error, .. } = of_quantity.max_by(|a, b| a.error.total_cmp(&b.error)).unwrap();
        println!("largest error in {quantity}: {error:.2} of the tolerance, in device {seed}");
    }
    println!("underestimated by more than half, of {} errors: {underestimates:.2?}", significant.len());
    let misses: Vec<_> =
        comparisons.iter().filter(|comparison| comparison.error.max(comparison.estimate) > 1.0).collect();
    assert!(misses.is_empty() && failures.is_empty(), "{misses:.2?} {failures:?}");
    assert!(!significant.is_empty() && 100 * underestimates.len() <= significant.len());
}

#[test]
fn keeps_promised_accuracy_on_generated_devices() {
    assert_reliable(0..48, Accuracy::Fine);
}

/// In 3584, two levels of view factors agree by chance. In 3725, a power converges slowly at a corner.
#[test]
fn keeps_promised_accuracy_where_levels_agree_too_well() {
    for comparison in [3584, 3725].into_iter().flat_map(|seed| compare_device(seed, Accuracy::Fine).unwrap()) {
        assert!(comparison.error < 1.0, "{comparison:?}");
    }
}

/// The estimate's factors were calibrated on the seeds below 6,000.
#[test]
#[ignore = "takes about 20 minutes of CPU in the release profile"]
fn keeps_promised_accuracy_on_thousand_generated_devices() {
    assert_reliable(6000..7000, Accuracy::Finest);
}
