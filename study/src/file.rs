//! The deserialised form of a study file. The doc comments here become the descriptions in its JSON Schema.

use std::fmt;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::expression::Expression;
use crate::syntax::{Either, Name, Number, Pair, Spanned};
use inducta_common::solution::Accuracy;

pub const FORMAT_VERSION: usize = 1;

/// An induction heater, its variables and its goal.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Inducta study")]
pub struct StudyFile {
    /// The version of the file format.
    #[schemars(range(min = 1, max = FORMAT_VERSION))]
    #[expect(dead_code, reason = "it is checked before the rest is read")]
    format: usize,
    pub name: Name,
    pub length_unit: LengthUnit,
    #[serde(default)]
    pub accuracy: Accuracy,
    /// The variables that a design may change.
    #[serde(default)]
    pub variables: IndexMap<Name, Spanned<Variable>>,
    /// Named values for use in expressions. Each may use the variables and the parameters above it.
    #[serde(default)]
    pub parameters: IndexMap<Name, Number>,
    #[serde(default)]
    pub materials: IndexMap<Name, Material>,
    #[serde(default)]
    pub bodies: Vec<Body>,
    #[serde(default)]
    pub contacts: Vec<Contact>,
    #[serde(default)]
    pub coils: Vec<Coil>,
    pub surroundings: Option<Spanned<Surroundings>>,
    #[serde(default)]
    pub surfaces: Vec<Spanned<Surface>>,
    /// Points, as [r, z], whose temperature is reported.
    #[serde(default)]
    pub probes: IndexMap<Name, Pair>,
    pub profile: Option<Spanned<Profile>>,
    pub target: Option<Spanned<Target>>,
    #[serde(default)]
    pub constraints: Vec<Spanned<Constraint>>,
    pub design: Option<Design>,
    pub control: Option<Spanned<Control>>,
}

/// The unit of every length in the study.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum LengthUnit {
    Mm,
    Cm,
    M,
    In,
}

impl LengthUnit {
    pub const ALL: [Self; 4] = [Self::Mm, Self::Cm, Self::M, Self::In];

    pub fn metres(self) -> f64 {
        [1e-3, 1e-2, 1.0, 0.0254][self as usize]
    }

    pub fn symbol(self) -> &'static str {
        ["mm", "cm", "m", "in"][self as usize]
    }
}

impl fmt::Display for LengthUnit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.symbol())
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Variable {
    pub min: f64,
    pub max: f64,
    pub initial: f64,
    /// Its display name in plots and tables.
    pub label: Option<Name>,
    /// Its step in the sensitivity analysis: by default 2 % of its value, or of its range where that includes zero.
    pub tolerance: Option<f64>,
}

/// A number, an expression that may use `T_K` or `T_C`, or a table.
pub type Property = Either<Expression, Table>;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Material {
    /// S/m; by default 0.
    pub electrical_conductivity: Option<Property>,
    /// Ω m, in place of `electrical_conductivity`.
    pub electrical_resistivity: Option<Property>,
    /// By default 1.
    pub relative_permeability: Option<Property>,
    /// W/(m K); `{ r, z }` if it depends on the direction.
    pub thermal_conductivity: Option<Property>,
    /// From 0 to 1.
    pub emissivity: Option<Property>,
    /// A gas or a window: it conducts heat and transmits radiation.
    #[serde(default)]
    pub transparent: bool,
}

/// Values at increasing temperatures: interpolated linearly, and constant outside the table's range. A temperature
/// that is given twice is a step.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Table {
    #[serde(rename = "T_C")]
    pub temperatures_c: Option<Vec<Number>>,
    #[serde(rename = "T_K")]
    pub temperatures_k: Option<Vec<Number>>,
    pub values: Option<Vec<Number>>,
    /// Instead of a table: the radial thermal conductivity.
    pub r: Option<Box<Property>>,
    /// Instead of a table: the axial thermal conductivity.
    pub z: Option<Box<Property>>,
}

/// A ring or a disk, given by one of `rectangle`, `polygon` and `circle`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Body {
    pub name: Name,
    pub material: Name,
    pub rectangle: Option<Spanned<Rectangle>>,
    /// Its corners in order, in either direction.
    pub polygon: Option<Spanned<Vec<Corner>>>,
    pub circle: Option<Spanned<Circle>>,
    #[serde(default)]
    pub holes: Vec<Spanned<Hole>>,
    /// The fixed temperature of a cooled body.
    pub cooled_c: Option<Number>,
    /// The total power of a uniform volumetric heat source.
    pub heat_source_w: Option<Number>,
}

/// An area that is cut out of a body.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Hole {
    pub rectangle: Option<Spanned<Rectangle>>,
    pub polygon: Option<Spanned<Vec<Corner>>>,
    pub circle: Option<Spanned<Circle>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rectangle {
    pub r: Pair,
    pub z: Pair,
    /// The radius that rounds its corners, except those on the axis.
    pub fillet: Option<Number>,
}

/// A circle whose centre is on the axis is a sphere.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Circle {
    #[serde(alias = "center")]
    pub centre: Pair,
    pub radius: Number,
    /// Makes it a tube, or on the axis a spherical shell.
    pub inner_radius: Option<Number>,
}

pub type Corner = Either<Pair, ShapedCorner>;

/// A corner with a fillet, or with an arc from the previous corner.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ShapedCorner {
    pub at: Pair,
    /// The radius that rounds the corner.
    pub fillet: Option<Number>,
    pub arc: Option<Spanned<Arc>>,
}

/// A circular arc, given by one of its keys.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arc {
    /// A point on the arc, between its endpoints.
    pub through: Option<Pair>,
    /// The radius of the minor arc: positive for counter-clockwise, negative for clockwise.
    pub radius: Option<Number>,
    /// The arc angle, positive counter-clockwise.
    pub angle_deg: Option<Number>,
}

/// Imperfect thermal contact between two bodies that touch.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Contact {
    #[schemars(length(equal = 2))]
    pub bodies: Spanned<Vec<Name>>,
    /// W/(m² K).
    pub conductance: Number,
}

/// Solid turns in series (`section` and `turns`) or a stranded `winding`, with one drive.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Coil {
    pub name: Name,
    /// A winding without a material has no wire resistance and is transparent to radiation.
    pub material: Option<Name>,
    /// Hz.
    pub frequency: Number,
    /// Coils that name the same supply are phase-locked.
    pub supply: Option<Name>,
    /// By default 0.
    pub phase_deg: Option<Number>,
    /// The coil's fixed temperature; by default 30.
    pub cooled_c: Option<Number>,
    pub current_rms: Option<Number>,
    pub current_peak: Option<Number>,
    pub voltage_rms: Option<Number>,
    /// The real power at its terminals.
    pub power_w: Option<Number>,
    pub hold: Option<Hold>,
    pub section: Option<Spanned<Section>>,
    pub turns: Option<Spanned<Vec<Spanned<Row>>>>,
    pub winding: Option<Spanned<Winding>>,
}

/// The current that keeps a probe at a temperature.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Hold {
    pub probe: Name,
    pub temperature_c: Number,
}

/// A turn's outer dimensions: `width` and `height`, or `diameter`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Section {
    pub width: Option<Number>,
    pub height: Option<Number>,
    pub diameter: Option<Number>,
    /// The wall thickness of a tube.
    pub wall: Option<Number>,
}

/// Equally spaced turns, centred on (r, z).
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Row {
    pub r: Number,
    pub z: Number,
    /// By default 1.
    pub count: Option<Number>,
    pub pitch_r: Option<Number>,
    pub pitch_z: Option<Number>,
    /// 1, or -1 for counter-wound turns.
    pub direction: Option<Number>,
}

/// A stranded winding with uniform current density.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Winding {
    pub r: Pair,
    pub z: Pair,
    pub turns: Number,
    /// The fill factor: the conductor's fraction of the cross-section; by default 1.
    pub fill: Option<Number>,
}

/// The ambient conditions that free faces exchange heat with.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Surroundings {
    pub temperature_c: Number,
    /// W/(m² K); by default 0.
    pub convection: Option<Number>,
    #[serde(default)]
    pub radiation: inducta_common::device::Radiation,
}

/// A boundary condition that overrides the default for the free faces on a segment or an arc.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Surface {
    pub from: Pair,
    pub to: Pair,
    pub arc: Option<Spanned<Arc>>,
    pub temperature_c: Option<Number>,
    /// W/m², inward.
    pub heat_flux: Option<Number>,
    #[serde(default)]
    pub insulated: bool,
    /// W/(m² K).
    pub convection: Option<Number>,
    pub emissivity: Option<Property>,
    pub ambient_c: Option<Number>,
}

/// The line along which temperatures are reported.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    pub from: Pair,
    pub to: Pair,
    /// Equally spaced, both ends included.
    pub points: Number,
}

/// The target temperature along the profile, with either `tolerance_percent` or `tolerance_k`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Target {
    pub temperature_c: Either<Expression, Curve>,
    /// A percentage of the target temperature in °C.
    pub tolerance_percent: Option<Number>,
    pub tolerance_k: Option<Number>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Curve {
    /// Distances from the profile's start.
    pub position: Vec<Number>,
    pub values: Vec<Number>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Constraint {
    /// An expression of variables, probes and results such as `disk.max_c` or `inner.voltage_rms`.
    pub expression: Spanned<String>,
    pub min: Option<Number>,
    pub max: Option<Number>,
}

/// The first database and the design network.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Design {
    pub samples: Spanned<usize>,
    /// The variables that the network predicts.
    pub predicted: Spanned<Vec<Name>>,
    /// The variables that take their mean over the samples that the filter keeps.
    #[serde(default)]
    pub averaged: Vec<Name>,
    /// By default [64, 32].
    pub hidden_layers: Option<Spanned<Vec<usize>>>,
    pub filter: Option<Spanned<Filter>>,
}

/// Keeps the samples that are within `tolerance_percent` of the target over the length `first` of the profile.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Filter {
    /// The length to test, measured from the profile's start.
    pub first: Number,
    pub tolerance_percent: Number,
}

/// The second database and the control network.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Control {
    pub samples: Spanned<usize>,
    /// The variables that can be changed while the device runs.
    pub predicted: Spanned<Vec<Name>>,
    /// By default [20, 10].
    pub hidden_layers: Option<Spanned<Vec<usize>>>,
}
