//! Warnings that are stored with a solution.

use inducta_common::device::{Material, ThermalConductivity};
use inducta_common::solution::Solution;
use inducta_common::{ZERO_CELSIUS, format_rounded};

use crate::medium::{MaterialLaw, Region};
use crate::solved_model::SolvedModel;

/// Returns one warning for each property table whose temperature range the solution exceeds.
pub fn collect_table_warnings(solved: &SolvedModel, solution: &Solution) -> Vec<String> {
    let (model, device) = (&solved.model, &solved.model.device);
    let mut law_ranges: Vec<(MaterialLaw, [f64; 2])> = Vec::new();
    let electrical_laws =
        |material| [MaterialLaw::electrical_conductivity(material), MaterialLaw::relative_permeability(material)];
    for (index, (body, result)) in device.bodies.iter().zip(solution.bodies.values()).enumerate() {
        let (material, medium): (&Material, _) =
            (&device.materials[body.material_index], model.media.get(Region::Body(index)));
        let range_k = [result.min_c, result.max_c]
            .map(|temperature_c| temperature_c.map_or(medium.temperature_k, |c| c + ZERO_CELSIUS));
        let thermal_laws = match material.thermal_conductivity.as_ref().filter(|_| medium.heated) {
            Some(ThermalConductivity::Isotropic(property)) => vec![property],
            Some(ThermalConductivity::Orthotropic { r, z }) => vec![r, z],
            None => vec![],
        };
        let thermal_laws =
            thermal_laws.into_iter().map(|property| MaterialLaw::thermal_conductivity(material, property));
        let laws = thermal_laws.chain(electrical_laws(material).into_iter().filter(|_| medium.is_magnetic()));
        law_ranges.extend(laws.map(|law| (law, range_k)));
    }
    for coil in &device.coils {
        let Some(material_index) = coil.material_index else { continue };
        let laws = electrical_laws(&device.materials[material_index]).into_iter();
        law_ranges.extend(laws.map(|law| (law, [coil.cooled_temperature_k; 2])));
    }
    for faces in solved.heat.iter().map(|heat| &heat.faces) {
        for (index, face) in faces.list.iter().enumerate() {
            let law = face
                .emission
                .and_then(|emission| emission.find_emissivity(device))
                .filter(|law| law.property.table_range_k().is_some());
            law_ranges.extend(law.iter().flat_map(|&law| {
                faces.temperature_k[faces.node_range(index)].iter().map(move |&temperature_k| (law, [temperature_k; 2]))
            }));
        }
    }
    let mut worst_excursions: Vec<(MaterialLaw, f64, f64)> = Vec::new();
    for (law, [min_k, max_k]) in law_ranges {
        let Some((table_min_k, table_max_k)) = law.property.table_range_k() else { continue };
        let (extreme, table_end) =
            if max_k - table_max_k > table_min_k - min_k { (max_k, table_max_k) } else { (min_k, table_min_k) };
        if (table_min_k - 0.01..=table_max_k + 0.01).contains(&extreme) {
            continue;
        }
        match worst_excursions.iter_mut().find(|(existing, ..)| std::ptr::eq(existing.property, law.property)) {
            Some(existing) if (existing.1 - existing.2).abs() < (extreme - table_end).abs() => {
                *existing = (law, extreme, table_end)
            }
            Some(_) => {}
            None => worst_excursions.push((law, extreme, table_end)),
        }
    }
    let format_warning = |(law, extreme, table_end): (MaterialLaw, f64, f64)| {
        let [extreme, table_end] =
            [extreme, table_end].map(|temperature_k| format_rounded(temperature_k - ZERO_CELSIUS, 5));
        let (material, name) = (&law.material.name, law.name);
        format!(
            "material `{material}` reaches {extreme} °C, beyond the end of its {name} table at {table_end} °C; \
             the end value was used"
        )
    };
    worst_excursions.into_iter().map(format_warning).collect()
}
