mod drawing;
mod report;
mod result_tables;
mod vtu;

use inducta_common::fields::{Fields, Part, SupplyFields};

/// One square element of two triangles, 0.1 m wide, in the first body. Every field equals r in decimetres.
fn build_square_fields(supply_name: &str) -> Fields {
    let ramp = vec![0.0, 1.0, 1.0, 0.0];
    let phasors = |real: f32, imaginary: f32| ramp.iter().map(|value| [real * value, imaginary * value]).collect();
    Fields {
        points: vec![[0.0, 0.0], [0.1, 0.0], [0.1, 0.1], [0.0, 0.1]],
        triangles: vec![[0, 1, 2], [0, 2, 3]],
        parts: vec![Part::Body(0); 2],
        elements: vec![vec![0, 1, 2, 3]],
        supplies: vec![SupplyFields {
            name: supply_name.into(),
            frequency_hz: 5e3,
            potential: phasors(1.0, 0.0),
            b_r: phasors(0.6, 0.0),
            b_z: phasors(0.0, 0.8),
            heat_density: ramp.clone(),
            temperature_alone_c: Vec::new(),
        }],
        heat_density: ramp.clone(),
        temperature_c: ramp.clone(),
    }
}
