//! Invariants that hold for any geometry.

use std::assert_matches;

use inducta_common::cancellation::Cancellation;
use inducta_common::geometry::{Outline, Point};
use inducta_radiation::RadiationError;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::scene::{
    DEFAULT_LEVEL, FINEST_LEVEL, Scene, SceneNode, build_crucible_in_coil, build_disk_over_coils, make_polygon,
    make_rectangle, make_sphere,
};

fn nonuniform_emissive_power(node: &SceneNode) -> f64 {
    if node.group == 0 { 1.0 + 2.0 * node.position.r + 3.0 * node.position.z } else { 0.0 }
}

/// Parts of groups 0 and 1 on a grid of 3 by 3 unit cells, in a chamber of group 2. Diagonal neighbours may touch.
fn chamber_strategy() -> impl Strategy<Value = Scene> {
    let margin = prop_oneof![Just(1e-6), 0.001..0.45];
    prop::collection::vec((0..5, margin, 0..2_usize), 9).prop_map(|cells| {
        let walls = Scene::default().with_cooled_solid(make_rectangle([0.0, 3.0], [0.0, 3.0]).reversed(), 0.8, &[2]);
        let walls = walls.with_cooled_solid(make_rectangle([0.0, 3.1], [-0.1, 3.1]), 4.0, &[3]);
        (0..).zip(cells).fold(walls, |scene, (cell, (shape_kind, margin, group))| {
            let (r, z) = (f64::from(cell % 3), f64::from(cell / 3));
            let ([left, right], [bottom, top]) = ([r + margin, r + 1.0 - margin], [z + margin, z + 1.0 - margin]);
            match shape_kind {
                0 => scene.with_heated_solid(make_rectangle([left, right], [bottom, top]), 0.5, &[group]),
                1 => {
                    let triangle = make_polygon(&[[left, bottom], [right, bottom], [r + 0.4, top]]);
                    scene.with_heated_solid(triangle, 0.5, &[group])
                }
                2 => {
                    scene.with_cooled_solid(Outline::circle(Point::new(r + 0.5, z + 0.5), 0.5 - margin), 1.0, &[group])
                }
                _ => scene,
            }
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        rng_seed: RngSeed::Fixed(1),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn sums_view_factors_to_one_in_closed_chamber(scene in chamber_strategy()) {
        // A view factor deficit would admit flux from the surroundings, whose emissive power is 100.
        let flux =
            scene.compute_flux(DEFAULT_LEVEL, &[0.9, 0.1, 0.5, 0.5], |node| f64::from(node.group != 3), 100.0);
        for (node, flux) in scene.collect_nodes().iter().zip(flux).filter(|(node, _)| node.group != 3) {
            assert!(flux.abs() < 1e-6, "{flux} at {:?}", node.position);
        }
    }

    #[test]
    fn conserves_energy_in_closed_chamber(scene in chamber_strategy()) {
        let flux = scene.compute_flux(DEFAULT_LEVEL, &[0.9, 0.1, 0.5, 0.5], nonuniform_emissive_power, 0.0);
        let [source_power, passive_power, wall_power] = [0, 1, 2].map(|group| scene.integrate_over_group(group, &flux));
        let total_power = source_power + passive_power + wall_power;
        assert!(total_power.abs() <= 1e-9 * source_power, "{source_power} + {passive_power} + {wall_power}");
    }
}

#[test]
fn gives_zero_flux_at_ambient_temperature() {
    for scene in [build_disk_over_coils(), build_crucible_in_coil(6, 0.0)] {
        assert!(scene.compute_flux(DEFAULT_LEVEL, &[0.7, 0.1], |_| 1e5, 1e5).iter().all(|&flux| flux == 0.0));
    }
}

#[test]
fn satisfies_view_factor_reciprocity() {
    let scene = build_crucible_in_coil(6, 0.0);
    let [forward, reverse] =
        [(0, 1), (1, 0)].map(|(a, b)| scene.compute_area(a) * scene.compute_view_factor(DEFAULT_LEVEL, a, b));
    assert!((forward / reverse - 1.0).abs() < 1e-9, "forward exchange {forward}, reverse exchange {reverse}");
}

#[test]
fn matches_finest_accuracy_by_default_near_turns() {
    for scene in [build_disk_over_coils(), build_crucible_in_coil(6, 0.0)] {
        let [coarse, fine] = [DEFAULT_LEVEL, FINEST_LEVEL]
            .map(|level| scene.compute_flux(level, &[0.7, 0.3], nonuniform_emissive_power, 0.0));
        for group in [0, 1] {
            let relative_error =
                scene.integrate_over_group(group, &coarse) / scene.integrate_over_group(group, &fine) - 1.0;
            assert!(relative_error.abs() < 4e-3, "relative error of group {group} is {relative_error:e}");
        }
    }
}

#[test]
fn varies_heat_loss_smoothly_with_coil_position() {
    let compute_heat_loss = |step: i32| {
        let scene = build_crucible_in_coil(6, 2e-4 * f64::from(step));
        scene.integrate_over_group(0, &scene.compute_flux(DEFAULT_LEVEL, &[0.7, 0.3], nonuniform_emissive_power, 0.0))
    };
    let values: Vec<f64> = (0..20).map(compute_heat_loss).collect();
    for [previous, current, next] in values.array_windows() {
        let second_difference = (previous - 2.0 * current + next) / current;
        assert!(second_difference.abs() < 5e-5, "relative second difference {second_difference:e} in {values:?}");
    }
}

#[test]
fn blocks_radiation_at_point_contact() {
    // A ball rests in the mouth of a cup, whose inside is group 0.
    let cup = make_polygon(&[[0.0, -2.1], [1.5, -2.1], [1.0, 0.0], [1.2, -2.0], [0.0, -2.0]]);
    let scene = Scene::default().with_heated_solid(cup, 0.6, &[1, 1, 0, 0, 1]).with_heated_solid(
        make_sphere(0.0, 1.0),
        0.6,
        &[0, 1],
    );
    let flux = scene.compute_flux(DEFAULT_LEVEL, &[0.5; 2], |node| f64::from(node.group == 0), 0.0);
    assert!(scene.integrate_over_group(0, &flux).abs() < 1e-4 * scene.compute_area(0));
}

#[test]
fn skips_enclosure_for_convex_body() {
    let cone = make_polygon(&[[0.0, 0.0], [1.0, 0.0], [0.2, 1.0], [0.0, 1.0]]);
    for outline in [make_rectangle([0.0, 1.0], [0.0, 2.0]), make_sphere(0.0, 1.0), cone] {
        let scene = Scene::default().with_heated_solid(outline, 0.3, &[0]);
        assert!(scene.try_build_enclosure(DEFAULT_LEVEL, &Cancellation::default()).unwrap().is_none());
    }
}

#[test]
fn merges_thousands_of_faces_into_patches() {
    let compute_heat_loss = |max_face_length: f64| {
        let scene = Scene::default().with_heated_solid(make_rectangle([1.0, 1.2], [0.0, 2.0]), max_face_length, &[0]);
        scene.integrate_over_group(0, &scene.compute_flux(DEFAULT_LEVEL, &[0.5], nonuniform_emissive_power, 0.0))
    };
    assert!((compute_heat_loss(1e-3) / compute_heat_loss(0.25) - 1.0).abs() < 4e-3);
}

#[test]
fn stops_when_cancelled() {
    let cancellation = Cancellation::default();
    cancellation.cancel();
    let result = build_disk_over_coils().try_build_enclosure(DEFAULT_LEVEL, &cancellation);
    assert_eq!(result.unwrap_err(), RadiationError::Cancelled);
}

#[test]
fn rejects_too_many_dofs_and_open_surface() {
    let expect_error = |scene: &Scene| scene.try_build_enclosure(DEFAULT_LEVEL, &Cancellation::default()).unwrap_err();
    assert_matches!(expect_error(&build_crucible_in_coil(2_000, 0.0)), RadiationError::TooManyDofs { .. });
    let mut open_scene = build_disk_over_coils();
    open_scene.faces.remove(3);
    assert_matches!(expect_error(&open_scene), RadiationError::OpenSurface { .. });
}

#[test]
fn samples_flux_error_that_conserves_energy_and_falls_with_level() {
    let scene = Scene::default()
        .with_cooled_solid(make_rectangle([0.0, 3.0], [0.0, 3.0]).reversed(), 0.8, &[1])
        .with_cooled_solid(make_rectangle([0.0, 3.1], [-0.1, 3.1]), 4.0, &[2])
        .with_heated_solid(make_rectangle([0.5, 1.2], [0.4, 2.0]), 0.5, &[0]);
    let nodes = scene.collect_nodes();
    let blackbody: Vec<f64> = nodes.iter().map(nonuniform_emissive_power).collect();
    let [default_w, finest_w] = [DEFAULT_LEVEL, FINEST_LEVEL].map(|level| {
        let mut enclosure = scene.build_enclosure(level);
        enclosure.set_emissivity(&vec![0.6; nodes.len()], &Cancellation::default()).unwrap();
        let errors = enclosure.sample_flux_error(&blackbody, &vec![0.0; nodes.len()]);
        let total_w: f64 = nodes.iter().zip(&errors).map(|(node, error)| node.area * error.abs()).sum();
        let net_w = scene.integrate_over_group(0, &errors) + scene.integrate_over_group(1, &errors);
        assert!(net_w.abs() < 1e-6 * total_w, "net {net_w} W of {total_w} W");
        total_w
    });
    assert!(finest_w < default_w / 10.0, "{finest_w} W and {default_w} W");
}
