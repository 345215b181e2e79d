//! p-convergence tests: the error of both fields against analytical solutions as the order rises on a fixed mesh.

use std::f64::consts::PI;

use inducta_common::MU_0;
use inducta_common::cancellation::Cancellation;
use inducta_common::solution::{Accuracy, Solution};
use inducta_study::Study;

use crate::model::Model;
use crate::resolution::Resolution;
use crate::results;
use crate::solved_model::{InitialGuess, Operators, SolvedModel};

/// Returns the error reduction factor per level, a least-squares fit over levels 0 to 4, and the error at level 4.
fn measure_convergence_rate(device_toml: &str, compute_error: impl Fn(&Solution) -> f64) -> (f64, f64) {
    let study =
        Study::parse("test.toml", &format!("format = 1\nname = 'test'\nlength_unit = 'm'\n{device_toml}")).unwrap();
    let device = study.build_device(&[]).unwrap();
    let resolution = Resolution { newton_tolerance: 1e-10, ..Resolution::from_accuracy(Accuracy::Default) };
    let model = Model::new(device, resolution, &Cancellation::default()).unwrap();
    let log_errors = [0, 1, 2, 3, 4].map(|level| {
        let (model, cancellation) = (model.with_level(level), &Cancellation::default());
        let solved = SolvedModel::new(model, Operators::default(), InitialGuess::Ambient, cancellation).unwrap();
        compute_error(&results::build_solution(&solved, &solved.locate_sample_points().unwrap()).unwrap()).abs().ln()
    });
    let slope =
        log_errors.iter().zip(-2..).map(|(log_error, order_offset)| log_error * f64::from(order_offset)).sum::<f64>()
            / 10.0;
    ((-slope).exp(), log_errors[4].exp())
}

#[test]
fn converges_exponentially_for_thick_tube_temperature() {
    let device_toml = "materials.m = { thermal_conductivity = 1, emissivity = 0 }
        bodies = [{ name = 'tube', material = 'm', rectangle = { r = [1, 2.5], z = [0, 1] } }]
        surroundings = { temperature_c = 0 }
        surfaces = [
            { from = [1, 0], to = [1, 1], temperature_c = 100 },
            { from = [2.5, 0], to = [2.5, 1], temperature_c = 0 },
        ]";
    let heat_flow_w = 2.0 * PI * 100.0 / 2.5f64.ln();
    // The mean of the logarithmic profile follows from the heat flow.
    let expected_mean_c = heat_flow_w / (4.0 * PI) - 100.0 / (2.5 * 2.5 - 1.0);
    let device_toml = format!("{device_toml}\nprobes = {{ middle = [1.7, 0.4] }}");
    let (rate, final_error) = measure_convergence_rate(&device_toml, |solution| {
        let probe_error = solution.probes["middle"] / (heat_flow_w / (2.0 * PI) * (2.5f64 / 1.7).ln()) - 1.0;
        probe_error.abs() + (solution.bodies["tube"].mean_c.unwrap() / expected_mean_c - 1.0).abs()
    });
    assert!(rate > 4.0 && final_error < 1e-7, "error reduction per order {rate}, final error {final_error}");
}

#[test]
fn converges_exponentially_for_thin_ring_inductance() {
    let device_toml = "materials.copper = { electrical_conductivity = 5.8e7 }
        coils = [{ name = 'ring', material = 'copper', frequency = 1, current_rms = 1, \
            section = { diameter = 2e-4 }, turns = [{ r = 1, z = 0 }] }]";
    let expected_inductance_h = MU_0 * (8e4f64.ln() - 1.75);
    let (rate, final_error) = measure_convergence_rate(device_toml, |solution| {
        solution.coils["ring"].inductance_h / expected_inductance_h - 1.0
    });
    assert!(rate > 4.0 && final_error < 2e-5, "error reduction per order {rate}, final error {final_error}");
}
