use inducta_common::device::{Conductor, Drive};
use inducta_study::examples;

#[test]
fn builds_device_for_every_example() {
    for example in examples::ALL {
        let study = example.parse_study();
        assert!(!study.build_device(&study.initial_point()).unwrap().bodies.is_empty());
    }
}

#[test]
fn converts_susceptor_to_si_units() {
    let study = examples::SUSCEPTOR.parse_study();
    let device = study.build_device(&study.initial_point()).unwrap();
    assert_eq!(device.compute_bounds().max.r, 0.25);
    assert_eq!(device.surroundings.unwrap().temperature_k, 1123.15);
    assert_eq!(device.supplies.iter().map(|supply| supply.frequency).collect::<Vec<_>>(), [60e3, 5e3]);
    assert_eq!(device.coils[0].drive, Drive::Current(500.0));
    let Conductor::Solid { turns, .. } = &device.coils[0].conductor else { panic!("expected Conductor::Solid") };
    assert_eq!(turns.len(), 7);
    assert!((turns[0].centre.z + 0.064).abs() < 1e-15 && (turns[6].centre.z + 0.022).abs() < 1e-15);
    assert_eq!((study.profile_positions()[249], study.count_filter_points()), (250.0, 25));
}
