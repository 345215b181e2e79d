//! Skin depths of a study's conducting parts.

use inducta_common::ZERO_CELSIUS;
use inducta_common::solution::Solution;
use inducta_study::Study;
use serde::Serialize;

/// A part whose ratio of skin depth to device size reaches this value is an insulator, and is not listed.
const INSULATOR_SKIN_DEPTH_RATIO: f64 = 1e3;

#[derive(Clone, Debug, Serialize)]
pub struct SkinDepth {
    pub part: String,
    pub material: String,
    /// `None` if the study defines no temperature for the part.
    pub temperature_c: Option<f64>,
    pub frequency_hz: f64,
    /// In the study's length unit.
    pub depth: f64,
}

/// Computes the skin depth of each conducting body and coil, at its mean temperature, for each frequency.
pub fn compute_skin_depths(study: &Study, solution: Option<&Solution>) -> Vec<SkinDepth> {
    let device = study.initial_device();
    let ambient_temperature_k = device.surroundings.map(|surroundings| surroundings.temperature_k);
    let bodies = device.bodies.iter().map(|body| {
        let mean_temperature_k =
            solution.and_then(|solution| Some(solution.bodies.get(&body.name)?.mean_c? + ZERO_CELSIUS));
        (&body.name, body.material_index, body.cooled_temperature_k.or(mean_temperature_k).or(ambient_temperature_k))
    });
    let coils = device
        .coils
        .iter()
        .filter_map(|coil| Some((&coil.name, coil.material_index?, Some(coil.cooled_temperature_k))));
    let mut frequencies: Vec<f64> = device.supplies.iter().map(|supply| supply.frequency).collect();
    frequencies.sort_by(f64::total_cmp);
    frequencies.dedup();
    let max_depth_m = INSULATOR_SKIN_DEPTH_RATIO * device.compute_bounds().size();
    let mut skin_depths = Vec::new();
    for (part, material_index, temperature_k) in bodies.chain(coils) {
        let material = &device.materials[material_index];
        for &frequency_hz in &frequencies {
            // Without a temperature, a valid study's properties are constant.
            let depth_m = material.compute_skin_depth(frequency_hz, temperature_k.unwrap_or_default());
            if depth_m < max_depth_m {
                skin_depths.push(SkinDepth {
                    part: part.clone(),
                    material: material.name.clone(),
                    temperature_c: temperature_k.map(|temperature_k| temperature_k - ZERO_CELSIUS),
                    frequency_hz,
                    depth: depth_m / study.length_unit.metres(),
                });
            }
        }
    }
    skin_depths
}
