//! Reuse of a simulation: after other drives, errors and cancellation, and on another thread.

use std::assert_matches;

use inducta_common::cancellation::Cancellation;
use inducta_common::device::{Device, Drive};
use inducta_common::failure::FailureKind;
use inducta_common::solution::{Accuracy, Solution};
use inducta_solver::{Simulation, SolveError};
use inducta_study::{Study, examples};

use crate::study_solver::create_simulation;

/// A `hold` drive, and view factors.
const HOLD_ON_CORNER: &str = include_str!("../faults/hold-on-corner.toml");
/// A `current_rms` drive, and a magnetic field that depends on the temperature.
const ISOTHERMAL_RING: &str = include_str!("../faults/isothermal-ring.toml");

fn parse_device(text: &str) -> Device {
    let study = Study::parse("test.toml", text).unwrap();
    study.build_device(&study.initial_point()).unwrap()
}

fn create_default_simulation(device: &Device) -> Simulation {
    Simulation::new(device.clone(), Accuracy::Default, &Cancellation::default()).unwrap()
}

#[track_caller]
fn solve_to_completion(simulation: &mut Simulation) -> Solution {
    simulation.solve_steady_state(&Cancellation::default()).unwrap()
}

#[test]
fn returns_bit_identical_solution_regardless_of_previous_solve() {
    let mut reuse_count = 0;
    for example in [examples::SUSCEPTOR, examples::CRUCIBLE, examples::WAFER] {
        let study = example.parse_study();
        for (index, variable) in study.variables.iter().enumerate() {
            let mut simulation = create_simulation(&study, &study.initial_point(), Accuracy::Default).unwrap();
            let initial_solution = solve_to_completion(&mut simulation);
            let mut point = study.initial_point();
            point[index] = 0.9 * point[index] + 0.03 * variable.min + 0.07 * variable.max;
            let device = study.build_device(&point).unwrap();
            // A new thread has no cached reference elements or pooled buffers.
            let solve_new_simulation = || solve_to_completion(&mut create_default_simulation(&device));
            let new_solution = std::thread::scope(|scope| scope.spawn(solve_new_simulation).join().unwrap());
            assert_ne!(initial_solution.balance, new_solution.balance, "{}", variable.name);

            if simulation.try_update_drives(&device, Accuracy::Default) {
                reuse_count += 1;
                assert_eq!(solve_to_completion(&mut simulation), new_solution, "{}", variable.name);
            } else {
                assert_eq!(solve_to_completion(&mut simulation), initial_solution, "{}", variable.name);
                assert_eq!(solve_new_simulation(), new_solution, "{}", variable.name);
            }
        }
    }
    assert!(reuse_count >= 3, "only {reuse_count} variables are drive values");
}

#[test]
fn returns_bit_identical_solution_with_temperature_dependent_properties() {
    let varying_emissivity = HOLD_ON_CORNER.replace("emissivity = 0.8", "emissivity = '0.5 + 2e-4 * T_C'");
    for (text, drive, other_drive) in [
        (ISOTHERMAL_RING, "current_rms = 10", "current_rms = 3"),
        (&varying_emissivity, "temperature_c = 900", "temperature_c = 600"),
    ] {
        let device = parse_device(text);
        let mut simulation = create_default_simulation(&parse_device(&text.replace(drive, other_drive)));
        let other_solution = solve_to_completion(&mut simulation);
        assert!(simulation.try_update_drives(&device, Accuracy::Default));
        let solution = solve_to_completion(&mut simulation);
        assert_ne!(solution, other_solution);
        assert_eq!(solution, solve_to_completion(&mut create_default_simulation(&device)));
    }
}

#[test]
fn returns_bit_identical_solution_after_sampling_fields() {
    let study = examples::SUSCEPTOR.parse_study();
    let mut simulation = create_simulation(&study, &study.initial_point(), Accuracy::Default).unwrap();
    let (solution, fields) = simulation.solve_with_fields(&Cancellation::default()).unwrap();
    assert!(fields.supplies.len() > 1, "sampling must solve for each supply alone");
    assert!(solution.variables.is_empty());
    assert_eq!(solve_to_completion(&mut simulation), solution);
}

#[test]
fn returns_bit_identical_solution_after_error() {
    let device = parse_device(HOLD_ON_CORNER);
    let mut simulation = create_default_simulation(&device);
    let expected = solve_to_completion(&mut simulation);

    let infeasible_device = parse_device(&HOLD_ON_CORNER.replace("temperature_c = 900", "temperature_c = 5"));
    assert!(simulation.try_update_drives(&infeasible_device, Accuracy::Default));
    let error = simulation.solve_steady_state(&Cancellation::default()).unwrap_err();
    assert_matches!(error, SolveError::InfeasibleDrive { .. });
    assert_eq!(error.kind(), FailureKind::InvalidDevice);

    assert!(simulation.try_update_drives(&device, Accuracy::Default));
    assert_eq!(solve_to_completion(&mut simulation), expected);
}

#[test]
fn returns_bit_identical_solution_after_cancellation() {
    let mut simulation = create_default_simulation(&parse_device(HOLD_ON_CORNER));
    let expected = solve_to_completion(&mut simulation);
    let cancellation = Cancellation::default();
    cancellation.cancel();
    assert_eq!(simulation.solve_steady_state(&cancellation).unwrap_err().kind(), FailureKind::Cancelled);
    assert_matches!(simulation.solve_with_fields(&cancellation), Err(SolveError::Cancelled));
    assert_eq!(solve_to_completion(&mut simulation), expected);
}

#[test]
fn updates_only_drive_values_and_phases() {
    let device = parse_device(ISOTHERMAL_RING);
    let mut simulation = create_default_simulation(&device);
    let expected = solve_to_completion(&mut simulation);

    let mut other_drive = device.clone();
    (other_drive.coils[0].drive, other_drive.coils[0].phase) = (Drive::Current(3.0), 1.0);
    let [mut other_variant, mut other_frequency] = [other_drive.clone(), other_drive.clone()];
    other_variant.coils[0].drive = Drive::Power(3.0);
    other_frequency.supplies[0].frequency *= 2.0;
    assert!(!simulation.try_update_drives(&other_variant, Accuracy::Default));
    assert!(!simulation.try_update_drives(&other_frequency, Accuracy::Default));
    assert!(!simulation.try_update_drives(&other_drive, Accuracy::Fine));
    assert_eq!(solve_to_completion(&mut simulation), expected);

    assert!(simulation.try_update_drives(&other_drive, Accuracy::Default));
    assert_eq!(solve_to_completion(&mut simulation), solve_to_completion(&mut create_default_simulation(&other_drive)));
}

/// `thread::spawn` compiles only if `Simulation` is `Send + 'static`.
#[test]
fn moves_solved_simulation_to_another_thread() {
    let mut simulation = create_default_simulation(&parse_device(HOLD_ON_CORNER));
    let expected = solve_to_completion(&mut simulation);
    assert!(simulation.element_count() > 0);
    assert_eq!(std::thread::spawn(move || solve_to_completion(&mut simulation)).join().unwrap(), expected);
}

#[test]
fn cancels_meshing() {
    let (study, cancellation) = (inducta_study::examples::SUSCEPTOR.parse_study(), Cancellation::default());
    cancellation.cancel();
    let result = Simulation::new(study.initial_device().clone(), Accuracy::Default, &cancellation);
    assert!(matches!(result, Err(inducta_solver::SolveError::Cancelled)));
}

#[test]
fn bounds_size_of_fields_with_thirty_supplies() {
    let coils = (0..30).map(|index| {
        let (frequency, z) = (5_000 + 500 * index, 12 * index);
        format!(
            "{{ name = 'c{index}', material = 'copper', frequency = {frequency}, current_rms = 100, \
            section = {{ diameter = 6, wall = 1 }}, turns = [{{ r = 45, z = {z} }}] }},"
        )
    });
    let text = format!(
        "format = 1\nname = 'zones'\nlength_unit = 'mm'\nmaterials.copper.electrical_conductivity = 5.8e7\ncoils = [{}]",
        coils.collect::<String>()
    );
    let device = inducta_study::Study::parse("zones.toml", &text).unwrap().initial_device().clone();
    let cancellation = Cancellation::default();
    let (_, fields) =
        Simulation::new(device, Accuracy::Default, &cancellation).unwrap().solve_with_fields(&cancellation).unwrap();
    let byte_count = 32 * fields.supplies.len() * fields.points.len();
    assert!(fields.supplies.len() == 30 && (5_000_000..36_000_000).contains(&byte_count), "{byte_count}");
}
