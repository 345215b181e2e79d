//! The load vectors and wire resistances of the coils.
//!
//! The loads are the right side of the weak form for 1 A: ±1 on the U of each solid turn, and ∫ J v dr dz in a stranded
//! winding, where J is its turn count divided by its cross-section.

use std::f64::consts::TAU;

use inducta_common::device::{Conductor, Device};
use inducta_sparse::buffer::AlignedBuffer;

use super::dof_map::DofMap;
use crate::element::mapping::GeometricFactors;
use crate::error::SolveError;
use crate::medium::{MaterialLaw, Region};
use crate::model::Model;

pub fn assemble_coil_loads(
    model: &Model,
    DofMap { space, block_sources, .. }: &DofMap,
) -> Result<Vec<Vec<(usize, f64)>>, SolveError> {
    let (coils, mut local) = (&model.device.coils, AlignedBuffer::default());
    let mut loads: Vec<Vec<(usize, f64)>> = vec![Vec::new(); coils.len()];
    for (block, block_source) in block_sources.iter().enumerate() {
        let element = &model.mesh.elements[block_source.first_element(&model.mesh)];
        let (Region::Turn { coil, .. } | Region::Winding(coil)) = element.region else { continue };
        let links = space.block_dofs(block);
        match (&coils[coil].conductor, element.region) {
            (Conductor::Solid { turns, .. }, Region::Turn { turn, .. }) => {
                // A turn's blocks are consecutive, and the last degree of freedom of each is the turn's voltage.
                let load = links.last().map(|link| (link.dof as usize, turns[turn].direction));
                let is_new = load.as_ref() != loads[coil].last();
                loads[coil].extend(load.filter(|_| is_new));
            }
            (Conductor::Stranded { bounds, turn_count, .. }, _) => {
                let (reference, extent) = (model.get_magnetic_reference(element), bounds.max - bounds.min);
                let integrals = local.get_scratch(reference.mode_count);
                reference
                    .project_onto_modes(GeometricFactors::new(&element.mapping, reference.rule)?.areas(), integrals);
                let turn_density = turn_count / (extent.r * extent.z);
                let free_links = links.iter().filter(|link| (link.dof as usize) < space.symbolic.free_dof_count);
                loads[coil].extend(free_links.map(|link| {
                    (link.dof as usize, turn_density * f64::from(link.sign) * integrals[link.mode as usize])
                }));
            }
            (Conductor::Solid { .. }, _) => {}
        }
    }
    Ok(loads)
}

pub fn compute_wire_resistance(device: &Device, coil: usize) -> Result<f64, SolveError> {
    let coil = &device.coils[coil];
    let (&Conductor::Stranded { bounds, turn_count, fill_factor }, Some(material)) =
        (&coil.conductor, coil.material_index)
    else {
        return Ok(0.0);
    };
    let conductivity =
        MaterialLaw::electrical_conductivity(&device.materials[material]).evaluate_at(coil.cooled_temperature_k)?;
    let (extent, mean_radius) = (bounds.max - bounds.min, (bounds.min.r + bounds.max.r) / 2.0);
    Ok(turn_count * turn_count * TAU * mean_radius / (conductivity * fill_factor * extent.r * extent.z))
}
