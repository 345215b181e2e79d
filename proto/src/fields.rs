//! Conversions of fields to and from protobuf messages, and their validation.

use inducta_common::fields::{self as domain, Part};

use crate::{Element, Fields, MalformedResult, SolutionShape, SupplyFields};

impl From<domain::Fields> for Fields {
    fn from(fields: domain::Fields) -> Self {
        let encode_part = |part| match part {
            Part::Air => 0,
            Part::Body(index) => index as i32 + 1,
            Part::Coil(index) => -(index as i32) - 1,
        };
        let encode_supply = |supply: domain::SupplyFields| SupplyFields {
            name: supply.name,
            frequency_hz: supply.frequency_hz,
            potential: supply.potential.into_flattened(),
            b_r: supply.b_r.into_flattened(),
            b_z: supply.b_z.into_flattened(),
            heat_density: supply.heat_density,
            temperature_alone_c: supply.temperature_alone_c,
        };
        Self {
            points: fields.points.into_flattened(),
            triangles: fields.triangles.into_flattened(),
            parts: fields.parts.into_iter().map(encode_part).collect(),
            elements: fields.elements.into_iter().map(|outline| Element { outline }).collect(),
            supplies: fields.supplies.into_iter().map(encode_supply).collect(),
            heat_density: fields.heat_density,
            temperature_c: fields.temperature_c,
        }
    }
}

impl From<Fields> for domain::Fields {
    fn from(fields: Fields) -> Self {
        let decode_part = |part: i32| match part {
            0 => Part::Air,
            1.. => Part::Body(part.unsigned_abs() - 1),
            _ => Part::Coil(part.unsigned_abs() - 1),
        };
        let decode_supply = |supply: SupplyFields| domain::SupplyFields {
            name: supply.name,
            frequency_hz: supply.frequency_hz,
            potential: supply.potential.as_chunks().0.to_vec(),
            b_r: supply.b_r.as_chunks().0.to_vec(),
            b_z: supply.b_z.as_chunks().0.to_vec(),
            heat_density: supply.heat_density,
            temperature_alone_c: supply.temperature_alone_c,
        };
        Self {
            points: fields.points.as_chunks().0.to_vec(),
            triangles: fields.triangles.as_chunks().0.to_vec(),
            parts: fields.parts.into_iter().map(decode_part).collect(),
            elements: fields.elements.into_iter().map(|element| element.outline).collect(),
            supplies: fields.supplies.into_iter().map(decode_supply).collect(),
            heat_density: fields.heat_density,
            temperature_c: fields.temperature_c,
        }
    }
}

impl SolutionShape {
    /// Checks that the array lengths in `fields` are consistent, indices are in range, and values are finite.
    pub fn check_fields(&self, fields: &Fields) -> Result<(), MalformedResult> {
        let point_count = fields.points.len() / 2;
        let is_valid_array = |values: &[f32], values_per_point: usize| {
            values.len() == values_per_point * point_count && values.iter().all(|value| value.is_finite())
        };
        let is_empty_or_valid = |values: &[f32]| values.is_empty() || is_valid_array(values, 1);
        let is_valid_supply = |supply: &SupplyFields| {
            [&supply.potential, &supply.b_r, &supply.b_z].into_iter().all(|phasors| is_valid_array(phasors, 2))
                && is_valid_array(&supply.heat_density, 1)
                && is_empty_or_valid(&supply.temperature_alone_c)
                && supply.frequency_hz.is_finite()
        };
        let has_valid_values = is_valid_array(&fields.points, 2)
            && is_valid_array(&fields.heat_density, 1)
            && is_empty_or_valid(&fields.temperature_c)
            && fields.supplies.iter().all(is_valid_supply);
        if !has_valid_values {
            return Err(MalformedResult("a field array has the wrong length or a value that is not finite".into()));
        }
        let outlines = fields.elements.iter().flat_map(|element| &element.outline);
        let part_range = -(self.coils.len() as i32)..=self.bodies.len() as i32;
        let has_valid_mesh = fields.triangles.len() == 3 * fields.parts.len()
            && fields.triangles.iter().chain(outlines).all(|&point_index| (point_index as usize) < point_count)
            && fields.parts.iter().all(|part| part_range.contains(part));
        if has_valid_mesh {
            Ok(())
        } else {
            Err(MalformedResult("the mesh has an invalid point index or part index".into()))
        }
    }
}
