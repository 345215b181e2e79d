//! Validation of the thermal model: boundary conditions, contacts, emissivities, probes and the profile.

use std::collections::HashSet;

use crate::error::InputError;
use crate::parts::{DeviceValidator, Part};
use inducta_common::device::{Material, Radiation};
use inducta_common::faces::{FaceClass, FaceCondition, FacePart, find_emissivity};
use inducta_common::geometry::{Bounds, Edge, Point};
use inducta_common::intersection::split_edge;
use inducta_common::property::Property;
use inducta_common::region::Region;

/// An off-axis segment of a part's boundary with at most one neighbouring part.
pub struct Face {
    pub part_index: usize,
    pub edge: Edge,
    pub neighbour_index: Option<usize>,
    /// The indices of the [[surfaces]] that the face lies on, in the file's order.
    pub surface_indices: Vec<usize>,
    pub class: FaceClass,
}

/// Returns the faces of the bodies, and of the coils that need checking. A study that is only magnetic has none.
pub fn check_thermal_model(validator: &DeviceValidator, neighbours: &[Vec<usize>]) -> Result<Vec<Face>, InputError> {
    let Some(surroundings) = validator.device.surroundings else { return Ok(Vec::new()) };
    let uses_view_factors = surroundings.radiation == Radiation::ViewFactors;
    let mut faces = Vec::new();
    for (part_index, neighbours) in neighbours.iter().enumerate() {
        let lacks_emissivity =
            validator.part_material(part_index).is_some_and(|material| material.emissivity.is_none());
        if part_index < validator.regions.len() || (uses_view_factors && lacks_emissivity) {
            validator
                .with_region(part_index, |region| validator.find_faces(part_index, region, neighbours, &mut faces));
        }
    }
    validator.check_surfaces(&faces)?;
    validator.check_contacts(&faces)?;
    validator.check_boundary_conditions(&faces)?;
    validator.check_emissivities(&faces, uses_view_factors)?;
    validator.check_probes()?;
    validator.check_profile()?;
    Ok(faces)
}

impl DeviceValidator<'_> {
    /// Returns `None` for a winding without a material.
    fn to_face_part(&self, part_index: usize) -> Option<FacePart> {
        let (material_index, body_index, cooled_temperature_k) = match self.parts[part_index] {
            Part::Body(body_index) => {
                let body = &self.device.bodies[body_index];
                (body.material_index, Some(body_index), body.cooled_temperature_k)
            }
            Part::Coil { coil_index, .. } => {
                let coil = &self.device.coils[coil_index];
                (coil.material_index?, None, Some(coil.cooled_temperature_k))
            }
        };
        Some(FacePart { material_index, body_index, cooled_temperature_k })
    }

    pub fn part_material(&self, part_index: usize) -> Option<&Material> {
        self.to_face_part(part_index).map(|part| &self.device.materials[part.material_index])
    }

    /// Whether the part's temperature is solved for.
    pub fn is_heated(&self, part_index: usize) -> bool {
        self.device.bodies.get(part_index).is_some_and(|body| body.cooled_temperature_k.is_none())
    }

    /// Returns the surface's name for messages.
    pub fn describe_surface(&self, surface_index: usize) -> String {
        let Edge { from, to, .. } = self.device.surfaces[surface_index].edge;
        format!("the surface from {} to {}", self.scope.format_point(from), self.scope.format_point(to))
    }

    fn find_emissivity(&self, face: &Face) -> Option<&Property> {
        find_emissivity(self.device, self.to_face_part(face.part_index)?.material_index, face.class.surface_index)
    }

    /// Whether `face` loses heat by radiation, or may do so once it has an emissivity.
    pub fn is_radiating(&self, face: &Face) -> bool {
        face.class.exchanges_radiation() && self.find_emissivity(face) != Some(&Property::Constant(0.0))
    }

    fn find_faces(&self, part_index: usize, region: &Region, neighbours: &[usize], faces: &mut Vec<Face>) {
        // A winding without a material is treated as air.
        let Some(part) = self.to_face_part(part_index) else { return };
        let mut neighbour_edges: Vec<(usize, Edge, Bounds)> = Vec::new();
        for &neighbour in neighbours.iter().filter(|&&neighbour| self.part_material(neighbour).is_some()) {
            self.with_region(neighbour, |other| {
                let edges =
                    other.edges.iter().zip(&other.edge_bounds).filter(|(_, bounds)| bounds.intersects(&region.bounds));
                neighbour_edges.extend(edges.map(|(edge, bounds)| (neighbour, *edge, *bounds)));
            });
        }
        let surfaces = self
            .device
            .surfaces
            .iter()
            .enumerate()
            .map(|(index, surface)| (index, surface.edge, surface.edge.bounds()));
        let surfaces: Vec<_> = surfaces.filter(|(.., bounds)| bounds.intersects(&region.bounds)).collect();
        for (edge, bounds) in region.edges.iter().zip(&region.edge_bounds) {
            if edge.is_straight() && edge.from.r == 0.0 && edge.to.r == 0.0 {
                continue;
            }
            let [neighbour_edges, surfaces] = [&neighbour_edges, &surfaces]
                .map(|edges| edges.iter().filter(|(.., other)| other.intersects(bounds)).collect::<Vec<_>>());
            for sub_edge in
                split_edge(edge, neighbour_edges.iter().chain(&surfaces).map(|(_, edge, _)| edge), self.tolerance)
            {
                let index_if_coincident = |(index, edge, _): &&(usize, Edge, Bounds)| {
                    sub_edge.compare_direction(edge, self.tolerance).map(|_| *index)
                };
                let neighbour_index = neighbour_edges.iter().find_map(index_if_coincident);
                let surface_indices: Vec<usize> = surfaces.iter().filter_map(index_if_coincident).collect();
                let neighbour = neighbour_index.and_then(|index| self.to_face_part(index));
                let class = FaceClass::new(self.device, part, neighbour, surface_indices.last().copied());
                faces.push(Face { part_index, edge: sub_edge.edge, neighbour_index, surface_indices, class });
            }
        }
    }

    fn check_surfaces(&self, faces: &[Face]) -> Result<(), InputError> {
        let free_faces =
            faces.iter().filter(|face| face.class.surface_index.is_some() && face.part_index < self.regions.len());
        let used_surfaces: HashSet<usize> = free_faces.flat_map(|face| face.surface_indices.iter().copied()).collect();
        let Some(unused_index) = (0..self.device.surfaces.len()).find(|surface| !used_surfaces.contains(surface))
        else {
            return Ok(());
        };
        let cause = format!("{} meets no free face", self.describe_surface(unused_index));
        let hint = "place it on a body's edge that touches no other opaque part and is not the axis";
        Err(self.file.surfaces[unused_index].build_error(cause).with_hint(hint))
    }

    fn check_contacts(&self, faces: &[Face]) -> Result<(), InputError> {
        if self.device.contacts.is_empty() {
            return Ok(());
        }
        let touching_pairs: HashSet<[usize; 2]> =
            faces.iter().filter_map(|face| Some([face.part_index, face.neighbour_index?])).collect();
        let mut seen = HashSet::new();
        for (contact, entry) in self.device.contacts.iter().zip(&self.file.contacts) {
            let [first, second] = contact.body_indices;
            let build_error = |cause: &str, hint: &str| {
                let cause = format!("bodies `{}` and `{}` {cause}", entry.bodies[0], entry.bodies[1]);
                Err(entry.bodies.build_error(cause).with_hint(hint))
            };
            if !touching_pairs.contains(&contact.body_indices) {
                return build_error("do not touch", "give them a common edge: `conductance` models the gap");
            }
            if !seen.insert([first.min(second), first.max(second)]) {
                return build_error("have a second contact", "remove one of the contacts");
            }
        }
        Ok(())
    }

    /// Without [surroundings], each free or radiating face of a heated body needs an explicit boundary condition.
    fn check_boundary_conditions(&self, faces: &[Face]) -> Result<(), InputError> {
        let lacks_condition = |face: &&Face| {
            let convects = matches!(
                face.class.condition,
                FaceCondition::Free { .. } | FaceCondition::HeatedNeighbour { convection: Some(_) }
            );
            face.class.ambient_k.is_none() && (convects || self.is_radiating(face))
        };
        let Some(face) = faces.iter().find(lacks_condition).filter(|_| self.file.surroundings.is_none()) else {
            return Ok(());
        };
        let (body_name, span) = self.describe_part(face.part_index);
        let cause = format!(
            "the study has no [surroundings] for the face of {body_name} at {}",
            self.scope.format_point(face.edge.point_at(0.5))
        );
        let hint = match face.neighbour_index {
            None => {
                "add [surroundings] with `temperature_c` and `convection`, or cover every free face with [[surfaces]]"
            }
            Some(_) => "it loses heat through a transparent body: add [surroundings] with `temperature_c`",
        };
        Err(InputError::new(cause).with_span(span).with_hint(hint))
    }

    fn check_emissivities(&self, faces: &[Face], uses_view_factors: bool) -> Result<(), InputError> {
        let has_radiation = uses_view_factors && faces.iter().any(|face| self.is_radiating(face));
        let lacks_emissivity = |face: &&Face| {
            face.class.is_exposed
                && (has_radiation || face.class.exchanges_radiation())
                && self.find_emissivity(face).is_none()
        };
        let Some(face) = faces.iter().find(lacks_emissivity) else { return Ok(()) };
        let material = self.part_material(face.part_index).map_or("", |material| &material.name);
        let (part_name, span) = self.describe_part(face.part_index);
        let role =
            if face.class.exchanges_radiation() { "radiates" } else { "takes part in the radiation between faces" };
        let error = InputError::new(format!("material `{material}` has no emissivity, and {part_name} {role}"));
        let error = self
            .file
            .materials
            .get_key_value(material)
            .iter()
            .fold(error, |error, (name, _)| error.with_span(&name.span));
        Err(error.with_span(span).with_hint("give the material an `emissivity` between 0 and 1"))
    }

    fn heated_regions(&self) -> impl Iterator<Item = &Region<'_>> {
        self.regions.iter().enumerate().filter(|(body, _)| self.is_heated(*body)).map(|(_, region)| region)
    }

    fn is_in_heated_body(&self, point: Point) -> bool {
        self.heated_regions().any(|region| region.contains(point))
    }

    fn check_probes(&self) -> Result<(), InputError> {
        let mut probes = self.device.probes.iter().zip(self.file.probes.keys());
        let Some((probe, name)) = probes.find(|(probe, _)| !self.is_in_heated_body(probe.position)) else {
            return Ok(());
        };
        let cause =
            format!("probe `{name}` at {} is outside the heated bodies", self.scope.format_point(probe.position));
        Err(name.build_error(cause).with_hint("put it in or on a body that is not cooled"))
    }

    /// Splits the profile at the bodies' edges and tests each midpoint. Tests every profile point only if one fails.
    fn check_profile(&self) -> Result<(), InputError> {
        let (Some(profile), Some(entry)) = (&self.device.profile, &self.file.profile) else { return Ok(()) };
        let line = Edge::line(profile.from, profile.to);
        let sub_edges = split_edge(
            &line,
            self.heated_regions().flat_map(|region| region.find_candidate_edges(line.bounds())),
            self.tolerance,
        );
        if !sub_edges.is_empty() && sub_edges.iter().all(|sub_edge| self.is_in_heated_body(sub_edge.midpoint)) {
            return Ok(());
        }
        let Some(outside_point) = profile.positions().find(|&point| !self.is_in_heated_body(point)) else {
            return Ok(());
        };
        let cause = format!("the profile leaves the heated bodies at {}", self.scope.format_point(outside_point));
        Err(entry.build_error(cause).with_hint("every profile point must lie in or on a body that is not cooled"))
    }
}
