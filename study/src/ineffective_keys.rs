//! Warnings for keys that are valid, but have no effect where they stand. docs/study.md lists the cases.

use inducta_common::device::{Conductor, Radiation, SurfaceCondition};
use inducta_common::faces::FaceCondition;

use crate::faces::Face;
use crate::parts::DeviceValidator;

pub fn collect_key_warnings(validator: &DeviceValidator, faces: &[Face]) -> Vec<String> {
    let DeviceValidator { device, file, .. } = *validator;
    let mut warnings = Vec::new();
    for material in device.materials.iter().filter(|material| material.is_transparent && material.emissivity.is_some())
    {
        warnings.push(format_warning("emissivity", &format!("material `{}`", material.name), "it is transparent"));
    }
    for (contact, entry) in device.contacts.iter().zip(&file.contacts) {
        if !contact.body_indices.iter().any(|&body_index| validator.is_heated(body_index)) {
            let owner = format!("the contact of `{}` and `{}`", entry.bodies[0], entry.bodies[1]);
            warnings.push(format_warning("conductance", &owner, "both bodies are cooled"));
        }
    }
    (0..device.coils.len()).for_each(|index| add_coil_warnings(validator, index, &mut warnings));
    let mut faces_by_surface = vec![Vec::new(); device.surfaces.len()];
    for face in faces {
        face.surface_indices.last().into_iter().for_each(|&index| faces_by_surface[index].push(face));
    }
    for (index, surface_faces) in faces_by_surface.iter().enumerate() {
        add_surface_warnings(validator, index, surface_faces, &mut warnings);
    }
    warnings
}

fn format_warning(key: &str, owner: &str, reason: &str) -> String {
    format!("`{key}` of {owner} has no effect: {reason}")
}

fn add_coil_warnings(validator: &DeviceValidator, coil_index: usize, warnings: &mut Vec<String>) {
    let DeviceValidator { device, file, .. } = *validator;
    let (coil, entry) = (&device.coils[coil_index], &file.coils[coil_index]);
    let material = coil.material_index.map(|index| &device.materials[index]);
    let has_own_supply = device.coils.iter().filter(|other| other.supply_index == coil.supply_index).count() == 1;
    let has_fill = entry.winding.as_ref().is_some_and(|winding| winding.fill.is_some());
    let is_permeable_winding = matches!(coil.conductor, Conductor::Stranded { .. })
        && material.is_some_and(|material| material.relative_permeability.as_constant() != Some(1.0));
    let mut single_turns = entry.turns.iter().flat_map(|rows| rows.iter()).filter(|row| row.count.is_none());
    let cases = [
        ("phase_deg", entry.phase_deg.is_some() && has_own_supply, "no other coil shares its `supply`"),
        ("fill", has_fill && material.is_none(), "without a `material` it has no resistance"),
        ("cooled_c", entry.cooled_c.is_some() && material.is_none(), "it has no `material`"),
        ("relative_permeability", is_permeable_winding, "a `winding` is not magnetic"),
        ("pitch_r", single_turns.clone().any(|row| row.pitch_r.is_some()), "its row has no `count`"),
        ("pitch_z", single_turns.any(|row| row.pitch_z.is_some()), "its row has no `count`"),
    ];
    for (key, _, reason) in cases.into_iter().filter(|(_, is_ineffective, _)| *is_ineffective) {
        warnings.push(format_warning(key, &format!("coil `{}`", coil.name), reason));
    }
}

/// `faces` are those that lie on the surface and on no later one.
fn add_surface_warnings(validator: &DeviceValidator, index: usize, faces: &[&Face], warnings: &mut Vec<String>) {
    let (device, entry) = (validator.device, &validator.file.surfaces[index]);
    let covers = |predicate: &dyn Fn(&Face) -> bool| {
        faces.iter().any(|face| face.class.surface_index.is_some() && predicate(face))
    };
    if !covers(&|_| true) {
        warnings.push(format!("{} has no effect: later surfaces cover its faces", validator.describe_surface(index)));
        return;
    }
    let uses_view_factors = device.surroundings.is_some_and(|value| value.radiation == Radiation::ViewFactors);
    let is_heated = covers(&|face| validator.is_heated(face.part_index));
    let radiates = covers(&|face| face.class.exchanges_radiation() || (uses_view_factors && face.class.is_exposed));
    let convects = covers(&|face| match face.class.condition {
        FaceCondition::Free { convection: None } => {
            validator.file.surroundings.as_ref().is_some_and(|surroundings| surroundings.convection.is_some())
        }
        FaceCondition::Free { convection } | FaceCondition::HeatedNeighbour { convection } => convection.is_some(),
        _ => false,
    });
    let (cooled_reason, has_no_effect) = ("it covers only cooled bodies", !is_heated && !radiates);
    let cases = [
        ("temperature_c", entry.temperature_c.is_some() && has_no_effect, cooled_reason),
        ("insulated", entry.insulated && has_no_effect, cooled_reason),
        ("heat_flux", entry.heat_flux.is_some() && !is_heated, cooled_reason),
        ("convection", entry.convection.is_some() && !is_heated, cooled_reason),
        ("emissivity", entry.emissivity.is_some() && !radiates, "none of its faces radiates"),
        ("ambient_c", entry.ambient_c.is_some() && !radiates && !convects, "its faces neither radiate nor convect"),
    ];
    for (key, _, reason) in cases.into_iter().filter(|(_, is_ineffective, _)| *is_ineffective) {
        warnings.push(format_warning(key, &validator.describe_surface(index), reason));
    }
    warnings.extend(faces.iter().find_map(|face| describe_covered_face(validator, index, face)));
}

/// Returns a warning if a transparent neighbour keeps a part of the surface's condition from applying on `face`.
fn describe_covered_face(validator: &DeviceValidator, surface_index: usize, face: &Face) -> Option<String> {
    let (device, neighbour_index) = (validator.device, face.neighbour_index?);
    if !validator.part_material(neighbour_index)?.is_transparent {
        return None;
    }
    let has_contact = device.contacts.iter().any(|contact| {
        contact.body_indices.contains(&face.part_index) && contact.body_indices.contains(&neighbour_index)
    });
    let has_only_radiation =
        matches!(device.surfaces[surface_index].condition, SurfaceCondition::Exchange { convection: None, .. });
    let (effect, remedy) = match face.class.condition {
        FaceCondition::CooledNeighbour(_) if !has_only_radiation => {
            ("does not apply against", "a cooled part sets the temperature there")
        }
        FaceCondition::HeatFlux(_)
            if validator.file.surfaces[surface_index].insulated
                && validator.is_heated(neighbour_index)
                && !has_contact =>
        {
            ("does not stop the conduction into", "add a contact with `conductance = 0` for that")
        }
        _ => return None,
    };
    let (neighbour_name, _) = validator.describe_part(neighbour_index);
    Some(format!("{} {effect} {neighbour_name}; {remedy}", validator.describe_surface(surface_index)))
}
