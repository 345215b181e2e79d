//! The solver's input: a study evaluated at a point. SI units, kelvin, RMS amplitudes, radians.

use std::f64::consts::PI;

use serde::{Deserialize, Serialize};

use crate::MU_0;
use crate::geometry::{Bounds, Edge, Outline, Point, Shape};
use crate::property::Property;

/// A valid device: its parts may touch but do not overlap, and all lie in r ≥ 0.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Device {
    pub materials: Vec<Material>,
    pub bodies: Vec<Body>,
    pub contacts: Vec<Contact>,
    pub coils: Vec<Coil>,
    pub supplies: Vec<Supply>,
    /// `None` in a magnetic-only study.
    pub surroundings: Option<Surroundings>,
    /// Where two surfaces cover the same face, the later one takes precedence.
    pub surfaces: Vec<Surface>,
    pub probes: Vec<Probe>,
    pub profile: Option<ProfileLine>,
    /// Likely mistakes in the study. Every solution repeats them.
    pub warnings: Vec<String>,
}

impl Device {
    pub fn compute_bounds(&self) -> Bounds {
        let bodies = self.bodies.iter().map(|body| body.shape.outer.bounds());
        let coils = self.coils.iter().flat_map(Coil::build_shapes).map(|shape| shape.outer.bounds());
        bodies.chain(coils).fold(Bounds::EMPTY, Bounds::union)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Material {
    pub name: String,
    pub electrical_conductivity: Property,
    pub relative_permeability: Property,
    pub thermal_conductivity: Option<ThermalConductivity>,
    pub emissivity: Option<Property>,
    /// The material conducts heat and transmits radiation.
    pub is_transparent: bool,
}

impl Material {
    /// Returns the skin depth in metres; infinity for an insulator.
    pub fn compute_skin_depth(&self, frequency_hz: f64, temperature_k: f64) -> f64 {
        let [conductivity, permeability] = [&self.electrical_conductivity, &self.relative_permeability]
            .map(|property| property.evaluate_at(temperature_k));
        (PI * frequency_hz * MU_0 * permeability * conductivity).sqrt().recip()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum ThermalConductivity {
    Isotropic(Property),
    Orthotropic { r: Property, z: Property },
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Body {
    pub name: String,
    /// An index into [`Device::materials`].
    pub material_index: usize,
    pub shape: Shape,
    /// The prescribed (Dirichlet) temperature. If `None`, a device with `surroundings` solves for it.
    pub cooled_temperature_k: Option<f64>,
    /// The total power of a uniform volumetric heat source.
    pub heat_source_w: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Contact {
    /// Indices into [`Device::bodies`].
    pub body_indices: [usize; 2],
    /// W/(m² K).
    pub conductance: f64,
}

/// A power supply, which drives its coils at one frequency.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Supply {
    pub name: String,
    pub frequency: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Coil {
    pub name: String,
    /// An index into [`Device::materials`]. Only a stranded coil may have none.
    pub material_index: Option<usize>,
    /// An index into [`Device::supplies`].
    pub supply_index: usize,
    /// The phase of the voltage for `Drive::Voltage`, otherwise of the current.
    pub phase: f64,
    pub drive: Drive,
    pub cooled_temperature_k: f64,
    pub conductor: Conductor,
}

impl Coil {
    /// Builds the cross-section of each solid turn, or of the whole stranded winding.
    pub fn build_shapes(&self) -> Vec<Shape> {
        match &self.conductor {
            Conductor::Solid { section, turns } => turns.iter().map(|turn| section.build_shape(turn.centre)).collect(),
            Conductor::Stranded { bounds, .. } => vec![Shape::from_outline(Outline::rectangle(*bounds))],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Drive {
    Current(f64),
    Voltage(f64),
    /// The real power at the coil's terminals.
    Power(f64),
    /// The current that keeps a probe (an index into [`Device::probes`]) at a temperature.
    Hold {
        probe_index: usize,
        temperature_k: f64,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Conductor {
    /// Turns in series, each with its own eddy currents.
    Solid { section: Section, turns: Vec<Turn> },
    /// Stranded wire with uniform current density. `fill_factor` is the conductor's fraction of the cross-section.
    Stranded { bounds: Bounds, turn_count: f64, fill_factor: f64 },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Turn {
    pub centre: Point,
    /// +1, or −1 for a counter-wound turn.
    pub direction: f64,
}

/// A turn's outer dimensions. If `is_round`, `width` and `height` both equal the diameter.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Section {
    pub width: f64,
    pub height: f64,
    pub is_round: bool,
    /// `None` for a solid conductor.
    pub wall_thickness: Option<f64>,
}

impl Section {
    /// Builds the outline offset inward from the surface by `depth`.
    pub fn build_outline(&self, centre: Point, depth: f64) -> Outline {
        let half_size = Point::new(self.width / 2.0 - depth, self.height / 2.0 - depth);
        if self.is_round {
            Outline::circle(centre, half_size.r)
        } else {
            Outline::rectangle(Bounds { min: centre - half_size, max: centre + half_size })
        }
    }

    pub fn build_shape(&self, centre: Point) -> Shape {
        let bore = self.wall_thickness.map(|wall_thickness| self.build_outline(centre, wall_thickness).reversed());
        Shape { outer: self.build_outline(centre, 0.0), holes: bore.into_iter().collect() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Surroundings {
    pub temperature_k: f64,
    /// W/(m² K).
    pub convection: f64,
    pub radiation: Radiation,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Radiation {
    /// Faces exchange heat and shade each other.
    #[default]
    ViewFactors,
    /// Every face sees only the surroundings.
    Ambient,
}

/// A boundary condition that overrides the default on the faces that lie on `edge`: see [`crate::faces`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Surface {
    pub edge: Edge,
    pub condition: SurfaceCondition,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum SurfaceCondition {
    Temperature(f64),
    /// W/m², inward. An insulated face has zero.
    HeatFlux(f64),
    /// A field that is `None` takes its value from the surroundings or the material.
    Exchange {
        convection: Option<f64>,
        emissivity: Option<Property>,
        ambient_k: Option<f64>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Probe {
    pub name: String,
    pub position: Point,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ProfileLine {
    pub from: Point,
    pub to: Point,
    /// At least two, equally spaced, both ends included.
    pub point_count: usize,
}

impl ProfileLine {
    pub fn positions(&self) -> impl Iterator<Item = Point> {
        (0..self.point_count).map(|index| self.from.lerp(self.to, index as f64 / (self.point_count - 1) as f64))
    }
}
