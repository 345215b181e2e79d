//! What applies on a face of a part. The study's validation and the solver both classify their faces with this.

use crate::device::{Device, SurfaceCondition};
use crate::property::Property;

/// A body, a turn or a winding that has a material.
#[derive(Clone, Copy, Debug)]
pub struct FacePart {
    pub material_index: usize,
    /// `None` for a part of a coil.
    pub body_index: Option<usize>,
    /// `None` if its temperature is solved for.
    pub cooled_temperature_k: Option<f64>,
}

/// How heat crosses a face, apart from radiation. Temperatures are in K, and coefficients in W/(m² K).
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FaceCondition {
    /// The face is of a cooled part, and radiates at this temperature. All other variants are of a heated body.
    Cooled(f64),
    Temperature(f64),
    /// W/m², inward.
    HeatFlux(f64),
    /// Convection to air: that of a surface, or else that of the surroundings.
    Free {
        convection: Option<f64>,
    },
    /// Conduction into another heated body, and a surface's convection if that body is transparent.
    HeatedNeighbour {
        convection: Option<f64>,
    },
    /// Conduction into a cooled part at this temperature.
    CooledNeighbour(f64),
}

#[derive(Clone, Copy, Debug)]
pub struct FaceClass {
    pub condition: FaceCondition,
    /// The index of the surface that applies to the face.
    pub surface_index: Option<usize>,
    /// That surface's replacement for the temperature of the surroundings.
    pub ambient_k: Option<f64>,
    /// Whether the part is opaque, and faces air or a transparent part.
    pub is_exposed: bool,
}

impl FaceClass {
    /// Classifies the face of `part` towards `neighbour`, which is `None` for air. `surface_index` is the last surface
    /// that the face lies on.
    pub fn new(device: &Device, part: FacePart, neighbour: Option<FacePart>, surface_index: Option<usize>) -> Self {
        let is_transparent = |part: FacePart| device.materials[part.material_index].is_transparent;
        let is_heated = |part: FacePart| part.cooled_temperature_k.is_none();
        let is_exposed = !is_transparent(part) && neighbour.is_none_or(is_transparent);
        // Between two transparent bodies a surface must act only once, so the earlier body takes it.
        let takes_surface = is_exposed
            || neighbour.is_none_or(|other| {
                is_transparent(other) && is_heated(other) && is_heated(part) && part.body_index < other.body_index
            });
        let surface_index = surface_index.filter(|_| takes_surface);
        let surface = surface_index.map(|index| &device.surfaces[index].condition);
        let (convection, ambient_k) = match surface {
            Some(&SurfaceCondition::Exchange { convection, ambient_k, .. }) => (convection, ambient_k),
            _ => (None, None),
        };
        let condition = match (part.cooled_temperature_k, surface, neighbour.map(|other| other.cooled_temperature_k)) {
            (Some(_), Some(&SurfaceCondition::Temperature(temperature_k)), _) | (Some(temperature_k), ..) => {
                FaceCondition::Cooled(temperature_k)
            }
            (None, Some(&SurfaceCondition::Temperature(temperature_k)), _) => FaceCondition::Temperature(temperature_k),
            (None, Some(&SurfaceCondition::HeatFlux(flux)), _) => FaceCondition::HeatFlux(flux),
            (None, _, None) => FaceCondition::Free { convection },
            (None, _, Some(None)) => FaceCondition::HeatedNeighbour { convection },
            (None, _, Some(Some(temperature_k))) => FaceCondition::CooledNeighbour(temperature_k),
        };
        Self { condition, surface_index, ambient_k, is_exposed }
    }

    /// Whether radiation is a term of the face's own heat balance. Other exposed faces only act on view factors.
    pub fn exchanges_radiation(&self) -> bool {
        use FaceCondition::{Cooled, HeatFlux, Temperature};
        self.is_exposed && !matches!(self.condition, Cooled(_) | Temperature(_) | HeatFlux(_))
    }
}

/// Returns the emissivity of an exposed face: that of its surface, or else of its material. A face with a prescribed
/// heat flux is a perfect reflector. `None` if neither gives one.
pub fn find_emissivity(device: &Device, material_index: usize, surface_index: Option<usize>) -> Option<&Property> {
    static REFLECTOR_EMISSIVITY: Property = Property::Constant(0.0);
    match surface_index.map(|index| &device.surfaces[index].condition) {
        Some(SurfaceCondition::HeatFlux(_)) => Some(&REFLECTOR_EMISSIVITY),
        Some(SurfaceCondition::Exchange { emissivity: Some(emissivity), .. }) => Some(emissivity),
        _ => device.materials[material_index].emissivity.as_ref(),
    }
}
