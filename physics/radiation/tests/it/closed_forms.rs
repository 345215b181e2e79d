//! Comparisons with closed-form view factors and heat exchanges.

use std::f64::consts::PI;

use inducta_common::geometry::{Outline, Point};

use crate::scene::{DEFAULT_LEVEL, FINE_LEVEL, Scene, SceneNode, make_polygon, make_rectangle, make_sphere};

/// The relative temperature error is a quarter of the flux error, so these match the specified 0.1 % and 0.01 %.
const TOLERANCES: [(usize, f64); 2] = [(DEFAULT_LEVEL, 4e-3), (FINE_LEVEL, 4e-4)];

#[track_caller]
fn assert_converges(expected: f64, compute_actual: impl Fn(usize) -> f64) {
    for (level, tolerance) in TOLERANCES {
        let relative_error = compute_actual(level) / expected - 1.0;
        assert!(relative_error.abs() < tolerance, "relative error at level {level} is {relative_error:e}");
    }
}

fn compute_disc_view_factor(source_radius: f64, target_radius: f64, distance: f64) -> f64 {
    let x = 1.0 + (distance * distance + target_radius * target_radius) / (source_radius * source_radius);
    (x - (x * x - 4.0 * (target_radius / source_radius).powi(2)).sqrt()) / 2.0
}

#[test]
fn matches_view_factor_of_coaxial_discs() {
    for (source_radius, target_radius, distance) in
        [(1.0, 1.0, 1.0), (0.3, 1.0, 0.5), (1.0, 0.1, 0.4), (1.0, 0.8, 0.05), (1.0, 1.0, 6.0)]
    {
        let scene = Scene::default()
            .with_heated_solid(make_rectangle([0.0, source_radius], [-0.1, 0.0]), 0.25, &[2, 2, 0, 2])
            .with_heated_solid(make_rectangle([0.0, target_radius], [distance, distance + 0.1]), 0.3, &[1, 2, 2, 2]);
        assert_converges(compute_disc_view_factor(source_radius, target_radius, distance), |level| {
            scene.compute_view_factor(level, 0, 1)
        });
    }
}

#[test]
fn matches_heat_loss_through_tube_ends() {
    for length in [0.3, 2.0, 40.0] {
        let scene =
            Scene::default().with_heated_solid(make_rectangle([1.0, 1.2], [0.0, length]), length / 8.0, &[1, 1, 1, 0]);
        let expected_loss = 2.0 * PI * (1.0 - compute_disc_view_factor(1.0, 1.0, length));
        assert_converges(expected_loss, |level| {
            scene.integrate_over_group(0, &scene.compute_flux(level, &[1.0; 2], |_| 1.0, 0.0))
        });
    }
}

#[test]
fn matches_view_factor_of_concentric_cylinders() {
    for (r, l) in [(2.0_f64, 2.0_f64), (1.1, 3.0), (30.0, 50.0)] {
        let scene = Scene::default()
            .with_heated_solid(make_rectangle([0.0, 1.0], [0.0, l]), l / 4.0, &[2, 0, 2, 2])
            .with_heated_solid(make_rectangle([r, 1.1 * r], [0.0, l]), l / 5.0, &[2, 2, 2, 1]);
        let (a, b) = (l * l + r * r - 1.0, l * l - r * r + 1.0);
        let bracket =
            ((a + 2.0).powi(2) - 4.0 * r * r).sqrt() * (b / (r * a)).acos() + b * (1.0 / r).asin() - PI * a / 2.0;
        let outer_to_inner = (1.0 - ((b / a).acos() - bracket / (2.0 * l)) / PI) / r;
        assert_converges(outer_to_inner, |level| scene.compute_view_factor(level, 1, 0));
    }
}

#[test]
fn matches_view_factor_from_sphere_to_disc() {
    let scene = Scene::default().with_heated_solid(make_sphere(0.7, 0.25), 0.2, &[0]).with_heated_solid(
        make_rectangle([0.0, 1.0], [-0.1, 0.0]),
        0.3,
        &[1],
    );
    assert_converges((1.0 - 0.7 / 0.7_f64.hypot(1.0)) / 2.0, |level| scene.compute_view_factor(level, 0, 1));
}

#[test]
fn matches_view_factor_through_annular_aperture() {
    // A small disc on the axis sees a wide disc only through a hole, whose upper edge has distance 0.5 and radius 0.3.
    let scene = Scene::default()
        .with_heated_solid(make_rectangle([0.0, 1e-3], [-0.01, 0.0]), 1.0, &[2, 2, 0, 2])
        .with_heated_solid(make_rectangle([0.3, 2.0], [0.45, 0.5]), 0.4, &[2])
        .with_heated_solid(make_rectangle([0.0, 2.0], [1.0, 1.1]), 0.4, &[1, 2, 2, 2]);
    assert_converges(compute_disc_view_factor(1e-3, 0.3, 0.5), |level| scene.compute_view_factor(level, 0, 1));
}

#[test]
fn matches_view_factor_from_small_sphere_to_torus() {
    let scene = Scene::default().with_heated_solid(make_sphere(0.0, 0.005), 0.4, &[0]).with_cooled_solid(
        Outline::circle(Point::new(1.0, 0.0), 0.2),
        1.0,
        &[1],
    );
    assert_converges(0.2, |level| scene.compute_view_factor(level, 0, 1));
}

#[test]
fn matches_exchange_between_grey_concentric_spheres() {
    for (inner_radius, outer_radius) in [(0.5, 0.9), (0.05, 1.0), (0.999, 1.0)] {
        let scene = Scene::default()
            .with_heated_solid(make_sphere(0.0, inner_radius), 0.4, &[0])
            .with_heated_solid(make_sphere(0.0, outer_radius).reversed(), 0.55, &[1])
            .with_heated_solid(make_sphere(0.0, 1.1 * outer_radius), 1.0, &[2]);
        let expected = 4.0 * PI * inner_radius * inner_radius
            / (1.0 / 0.8 + (inner_radius / outer_radius).powi(2) * (1.0 / 0.3 - 1.0));
        assert_converges(expected, |level| {
            scene.integrate_over_group(
                0,
                &scene.compute_flux(level, &[0.8, 0.3, 0.5], |node| f64::from(node.group == 0), 7.0),
            )
        });
    }
}

#[test]
fn matches_emission_of_black_conical_cavity() {
    for depth in [0.2, 1.0, 8.0] {
        let cavity = make_polygon(&[[0.0, -depth - 0.1], [1.2, -depth - 0.1], [1.2, 0.0], [1.0, 0.0], [0.0, -depth]]);
        let scene = Scene::default().with_heated_solid(cavity, depth.hypot(1.0) / 5.0, &[1, 1, 1, 0, 1]);
        assert_converges(PI, |level| {
            scene.integrate_over_group(0, &scene.compute_flux(level, &[1.0; 2], |_| 1.0, 0.0))
        });
    }
}

#[test]
fn matches_black_disc_emission_through_pinhole() {
    let hole_radius = 0.02;
    let cavity =
        make_polygon(&[[0.0, -0.1], [1.1, -0.1], [1.1, 2.0], [hole_radius, 2.0], [1.0, 1.9], [1.0, 0.0], [0.0, 0.0]]);
    let scene = Scene::default().with_heated_solid(cavity, 0.4, &[1, 1, 1, 0, 0, 0, 0]);
    assert_converges(PI * hole_radius * hole_radius, |level| {
        scene.integrate_over_group(0, &scene.compute_flux(level, &[1.0; 2], |_| 1.0, 0.0))
    });
}

#[test]
fn matches_parallel_plate_flux_in_thin_gap() {
    let scene = Scene::default()
        .with_heated_solid(make_rectangle([0.0, 0.1], [-0.01, 0.0]), 0.026, &[2, 2, 0, 2])
        .with_heated_solid(make_rectangle([0.0, 0.1], [1e-5, 1e-3]), 0.015, &[1, 2, 2, 2]);
    // The change along the gap is a hundred times the difference across it.
    let blackbody = |node: &SceneNode| 100.0 * (node.position.r / 0.1).powi(2) + f64::from(node.group == 0);
    for (level, tolerance) in TOLERANCES {
        let flux = scene.compute_flux(level, &[0.8, 0.6, 0.5], blackbody, 100.0);
        let interior_nodes =
            scene.collect_nodes().into_iter().zip(flux).filter(|(node, _)| node.group == 0 && node.position.r < 0.075);
        let max_error =
            interior_nodes.map(|(_, flux)| (flux * (1.0 / 0.8 + 1.0 / 0.6 - 1.0) - 1.0).abs()).fold(0.0, f64::max);
        assert!(max_error < tolerance, "maximum relative error at level {level} is {max_error:e}");
    }
}
