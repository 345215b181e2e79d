//! A solution's fields, sampled for plotting: each element is subdivided into small linear triangles.

use serde::{Deserialize, Serialize};

/// Elements share no points, so a field may be discontinuous between elements. Every value is finite.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fields {
    /// (r, z) in metres.
    pub points: Vec<[f32; 2]>,
    /// Counter-clockwise.
    pub triangles: Vec<[u32; 3]>,
    /// The part that each triangle belongs to.
    pub parts: Vec<Part>,
    /// Each finite element's closed outline, as indices of points.
    pub elements: Vec<Vec<u32>>,
    pub supplies: Vec<SupplyFields>,
    /// At each point, W/m³.
    pub heat_density: Vec<f32>,
    /// At each point; empty in a magnetic-only study. Air has the ambient temperature.
    pub temperature_c: Vec<f32>,
}

/// Body and coil indices follow the study's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Part {
    Air,
    Body(u32),
    Coil(u32),
}

/// One supply's fields at each point. Phasors are RMS, as (real, imaginary).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SupplyFields {
    pub name: String,
    pub frequency_hz: f64,
    /// The vector potential A, Wb/m. Flux lines are the contours of r A.
    pub potential: Vec<[f32; 2]>,
    /// T.
    pub b_r: Vec<[f32; 2]>,
    pub b_z: Vec<[f32; 2]>,
    /// W/m³.
    pub heat_density: Vec<f32>,
    /// The temperature with the other supplies off; empty with a single supply or in a magnetic-only study.
    pub temperature_alone_c: Vec<f32>,
}
