//! The material data of each mesh region, and range-checked material laws.

use std::f64::consts::PI;

use inducta_common::device::{Body, Coil, Conductor, Device, Drive, Material};
use inducta_common::property::Property;
use inducta_common::{MU_0, ZERO_CELSIUS};

use crate::error::SolveError;

/// The temperature of bodies in a study with no thermal problem.
const ROOM_TEMPERATURE_K: f64 = ZERO_CELSIUS + 20.0;
/// The temperatures at which a heated body's skin depth is evaluated for meshing, since the mesh must not depend on the
/// solution.
const SIZING_TEMPERATURES_K: [f64; 8] = [290.0, 500.0, 750.0, 1000.0, 1300.0, 1700.0, 2200.0, 2800.0];
/// A body whose skin depth exceeds this multiple of its size is an insulator: its fraction of any power is below 1e-6.
const INSULATOR_SKIN_DEPTH_RATIO: f64 = 3e3;

/// The values are indices into the device's bodies, coils and turns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Region {
    #[default]
    Air,
    Body(usize),
    Winding(usize),
    Turn {
        coil: usize,
        turn: usize,
    },
    /// The inside of a tubular turn.
    Bore {
        coil: usize,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Medium {
    /// An index into the device's materials; `None` for air, and for a winding with no material.
    pub material_index: Option<usize>,
    /// Whether the electrical conductivity or the permeability depends on the temperature.
    is_temperature_dependent: bool,
    /// Whether the temperature is solved for.
    pub heated: bool,
    /// The fixed temperature, if not `heated`.
    pub temperature_k: f64,
    pub permeable: bool,
    /// Whether the permeability depends on the solved temperature.
    pub has_varying_permeability: bool,
    /// The minimum and maximum skin depth at each supply's frequency; empty if there are no eddy currents.
    pub skin_depths: Vec<[f64; 2]>,
    /// The shorter side of a rectangular turn; otherwise zero.
    pub rectangle_short_side: f64,
    /// The skin depth that dominates a turn's loss: that at its own frequency, capped at 3 times the smallest one.
    pub dominant_skin_depth: f64,
    /// Whether it is a turn of a power-driven coil, where an error in the coil loss causes one in the bodies' power.
    pub is_power_driven: bool,
}

impl Medium {
    fn new(device: &Device, material_index: usize, fixed_temperature_k: Option<f64>, size: f64) -> Self {
        let material = &device.materials[material_index];
        let (heated, temperature_k) = (
            fixed_temperature_k.is_none() && device.surroundings.is_some(),
            fixed_temperature_k.unwrap_or(ROOM_TEMPERATURE_K),
        );
        let temperatures = if heated { &SIZING_TEMPERATURES_K[..] } else { &[temperature_k] };
        let (conductivity, permeability) = (&material.electrical_conductivity, &material.relative_permeability);
        let sigma_mu_products = temperatures
            .iter()
            .map(|&t| conductivity.evaluate_at(t) * permeability.evaluate_at(t))
            .filter(|p| p.is_finite());
        let [min_product, max_product] =
            sigma_mu_products.fold([f64::INFINITY, 0.0], |[min, max], p| [min.min(p), max.max(p)]);
        let skin_depth = |product: f64, frequency: f64| (PI * frequency * MU_0 * product.max(0.0)).sqrt().recip();
        let mut skin_depths: Vec<[f64; 2]> = device
            .supplies
            .iter()
            .map(|supply| [max_product, min_product].map(|product| skin_depth(product, supply.frequency)))
            .collect();
        if conductivity.as_constant().is_some()
            && skin_depths.iter().all(|[min_depth, _]| *min_depth > INSULATOR_SKIN_DEPTH_RATIO * size)
        {
            skin_depths.clear();
        }
        let permeable = !device.coils.is_empty() && permeability.as_constant() != Some(1.0);
        Self {
            material_index: Some(material_index),
            is_temperature_dependent: conductivity.as_constant().is_none() || permeability.as_constant().is_none(),
            heated,
            temperature_k,
            permeable,
            has_varying_permeability: heated && permeability.as_constant().is_none(),
            skin_depths,
            ..Self::default()
        }
    }

    pub fn is_conducting(&self) -> bool {
        !self.skin_depths.is_empty()
    }

    pub fn min_skin_depth(&self) -> f64 {
        self.skin_depths.iter().map(|[min, _]| *min).fold(f64::INFINITY, f64::min)
    }

    pub fn max_skin_depth(&self) -> f64 {
        self.skin_depths.iter().map(|[_, max]| *max).fold(0.0, f64::max)
    }

    /// Whether the medium affects the magnetic field.
    pub fn is_magnetic(&self) -> bool {
        self.is_conducting() || self.permeable
    }

    /// Whether its effect on the magnetic field depends on the solved temperature.
    pub fn is_coupled(&self) -> bool {
        self.heated && self.is_magnetic() && self.is_temperature_dependent
    }

    /// Returns the depths of the boundary layers that resolve the skin effect in a conductor of the given `thickness`.
    /// One element spans `skin_depths_per_element` skin depths, and the field is negligible below
    /// `decayed_skin_depths`. The remaining thickness gets another layer only if it is at least `max_depth_ratio` times
    /// that span.
    pub fn compute_layer_depths(
        &self,
        thickness: f64,
        skin_depths_per_element: f64,
        decayed_skin_depths: f64,
        max_depth_ratio: f64,
    ) -> Vec<f64> {
        let (mut depths, mut depth) = (Vec::new(), 0.0);
        loop {
            let undecayed = self.skin_depths.iter().filter(|[_, max_depth]| depth < decayed_skin_depths * max_depth);
            let skin_depth = undecayed.map(|[min_depth, _]| min_depth.max(depth / 2.0)).fold(f64::INFINITY, f64::min);
            if thickness - depth < max_depth_ratio * skin_depths_per_element * skin_depth {
                return depths;
            }
            // With a skin depth below 1e-6 of the thickness it is a perfect conductor on any mesh.
            depth += (skin_depths_per_element * skin_depth).min(0.6 * (thickness - depth)).max(1e-6 * thickness);
            depths.push(depth);
        }
    }
}

#[derive(Clone)]
pub struct Media {
    air: Medium,
    bodies: Vec<Medium>,
    coils: Vec<Medium>,
}

impl Media {
    pub fn new(device: &Device) -> Self {
        let body_medium = |body: &Body| {
            let size = body.shape.outer.bounds().size();
            Medium::new(device, body.material_index, body.cooled_temperature_k, size)
        };
        let coil_medium = |coil: &Coil| {
            let Some(material_index) = coil.material_index else { return Medium::default() };
            let temperature_k = coil.cooled_temperature_k;
            let Conductor::Solid { section, .. } = coil.conductor else {
                return Medium { material_index: Some(material_index), temperature_k, ..Medium::default() };
            };
            let conductor = Medium::new(device, material_index, Some(temperature_k), f64::INFINITY);
            let own_skin_depth = conductor.skin_depths[coil.supply_index][0];
            Medium {
                rectangle_short_side: if section.is_round { 0.0 } else { section.width.min(section.height) },
                dominant_skin_depth: own_skin_depth.min(3.0 * conductor.min_skin_depth()),
                is_power_driven: matches!(coil.drive, Drive::Power(_)) && device.surroundings.is_some(),
                ..conductor
            }
        };
        Self {
            air: Medium::default(),
            bodies: device.bodies.iter().map(body_medium).collect(),
            coils: device.coils.iter().map(coil_medium).collect(),
        }
    }

    pub fn get(&self, region: Region) -> &Medium {
        match region {
            Region::Air | Region::Bore { .. } => &self.air,
            Region::Body(body) => &self.bodies[body],
            Region::Winding(coil) | Region::Turn { coil, .. } => &self.coils[coil],
        }
    }
}

/// A temperature-dependent material property with its valid range.
#[derive(Clone, Copy)]
pub struct MaterialLaw<'a> {
    pub material: &'a Material,
    pub name: &'static str,
    pub property: &'a Property,
    valid_range: [f64; 2],
}

impl<'a> MaterialLaw<'a> {
    const POSITIVE_RANGE: [f64; 2] = [f64::MIN_POSITIVE, f64::MAX];

    pub fn electrical_conductivity(material: &'a Material) -> Self {
        let property = &material.electrical_conductivity;
        let (name, valid_range) = match property {
            Property::Reciprocal(_) => ("electrical_resistivity", Self::POSITIVE_RANGE),
            _ => ("electrical_conductivity", [0.0, f64::MAX]),
        };
        Self { material, name, property, valid_range }
    }

    pub fn relative_permeability(material: &'a Material) -> Self {
        let property = &material.relative_permeability;
        Self { material, name: "relative_permeability", property, valid_range: Self::POSITIVE_RANGE }
    }

    pub fn thermal_conductivity(material: &'a Material, property: &'a Property) -> Self {
        Self { material, name: "thermal_conductivity", property, valid_range: Self::POSITIVE_RANGE }
    }

    pub fn emissivity(material: &'a Material, property: &'a Property) -> Self {
        Self { material, name: "emissivity", property, valid_range: [0.0, 1.0] }
    }

    pub fn evaluate_all(&self, temperature_k: &[f64], values: &mut [f64]) -> Result<(), SolveError> {
        self.property.evaluate_all(temperature_k, values);
        let [min, max] = self.valid_range;
        let is_valid = |value: f64| (value >= min) & (value <= max);
        if values.iter().fold(true, |all_valid, &value| all_valid & is_valid(value)) {
            return Ok(());
        }
        let (&value, &temperature_k) =
            values.iter().zip(temperature_k).find(|(value, _)| !is_valid(**value)).expect("a value is out of range");
        // The error gives the value of the study's key, `self.name`.
        let value = match self.property {
            Property::Reciprocal(resistivity) => resistivity.evaluate_at(temperature_k),
            _ => value,
        };
        Err(SolveError::PropertyOutOfRange {
            material: self.material.name.clone(),
            property: self.name,
            value,
            temperature_k,
        })
    }

    pub fn evaluate_at(&self, temperature_k: f64) -> Result<f64, SolveError> {
        let mut value = [0.0];
        self.evaluate_all(&[temperature_k], &mut value).map(|()| value[0])
    }
}
