//! Assigns the thermal boundary conditions (Dirichlet, Neumann, Robin, contact and radiation) to the mesh's faces.

use inducta_common::device::{Device, Radiation, Surroundings};
use inducta_common::faces::{FaceClass, FaceCondition, FacePart, find_emissivity};
use inducta_common::geometry::{COINCIDENCE_TOLERANCE, Edge, Shape};
use petgraph::unionfind::UnionFind;

use crate::error::SolveError;
use crate::medium::{MaterialLaw, Region};
use crate::mesh::Side;
use crate::model::Model;

/// A bound on the distance of an element's curved side from its arc, relative to its length or to the arc's radius.
const MAX_CURVE_ERROR: f64 = 1e-3;

#[derive(Clone, Copy, Debug)]
pub enum BoundaryCondition {
    /// A prescribed temperature: that of the cooled part `sink`, or of a surface in the study if `sink` is air.
    Dirichlet { temperature_k: f64, sink: Region },
    /// A prescribed inward heat flux, W/m².
    Neumann(f64),
    /// Convection to air, or imperfect contact with a cooled part.
    Robin { coefficient: f64, temperature_k: f64, sink: Region },
    /// Imperfect contact with another heated body.
    Contact { conductance: f64, opposite_side: Side },
    /// The face of a cooled part at this temperature in K. It only exchanges radiation.
    Cooled(f64),
}

#[derive(Clone, Copy)]
pub struct Emission {
    /// Indices into the device's materials and surfaces.
    material_index: usize,
    surface_index: Option<usize>,
    pub ambient_k: f64,
    /// Whether the face is in a closed cavity, with no radiation path to the surroundings.
    pub enclosed: bool,
}

impl Emission {
    pub fn find_emissivity<'a>(&self, device: &'a Device) -> Option<MaterialLaw<'a>> {
        let property = find_emissivity(device, self.material_index, self.surface_index)?;
        Some(MaterialLaw::emissivity(&device.materials[self.material_index], property))
    }

    fn has_nonzero_emissivity(&self, device: &Device) -> bool {
        self.find_emissivity(device).is_some_and(|law| law.property.as_constant() != Some(0.0))
    }
}

#[derive(Clone, Copy)]
pub struct Face {
    pub side: Side,
    pub condition: BoundaryCondition,
    pub emission: Option<Emission>,
}

pub struct Boundary {
    /// The emitting faces come first.
    pub faces: Vec<Face>,
    /// For each mesh edge, whether it joins two heated elements in perfect contact.
    pub perfect_contact: Vec<bool>,
}

struct FaceClassifier<'a> {
    model: &'a Model,
    surroundings: Surroundings,
    /// For each element, whether it is connected to the surroundings through air, and through transparent media.
    open_to_air: Vec<bool>,
    open_to_radiation: Vec<bool>,
}

impl Boundary {
    pub fn new(model: &Model, surroundings: Surroundings) -> Result<Self, SolveError> {
        let open_to_air = mark_connected_to_infinity(model, |region| is_void(model, region));
        let classifier = FaceClassifier {
            model,
            surroundings,
            open_to_air,
            open_to_radiation: mark_connected_to_infinity(model, |region| is_transparent(model, region)),
        };
        let (mesh, mut faces) = (&model.mesh, Vec::new());
        let mut perfect_contact = vec![false; mesh.edges.len()];
        // Each set is a thermally connected component. The extra last index represents all heat sinks.
        let (mut heat_paths, sink) = (UnionFind::<usize>::new(mesh.elements.len() + 1), mesh.elements.len());
        for (edge, &(first, second)) in mesh.edges.iter().enumerate() {
            let Some(second) = second else { continue };
            let regions = [first, second].map(|side| mesh.elements[side.element].region);
            let heated = regions.map(|region| model.media.get(region).heated);
            let contact = classifier.find_contact_conductance(regions);
            perfect_contact[edge] = heated == [true; 2] && contact.is_none();
            if heated == [true; 2] || regions.iter().all(|&region| is_void(model, region)) {
                heat_paths.union(first.element, second.element);
            }
            if let (Some(conductance), [true, true]) = (contact, heated) {
                faces.push(Face {
                    side: first,
                    condition: BoundaryCondition::Contact { conductance, opposite_side: second },
                    emission: None,
                });
            }
            for (side, neighbour_side) in
                [(first, second), (second, first)].into_iter().filter(|_| regions[0] != regions[1])
            {
                let Some(face) = classifier.classify_face(side, neighbour_side, contact)? else { continue };
                if face.emission.is_some_and(|emission| emission.has_nonzero_emissivity(&model.device)) {
                    let is_in_cavity = surroundings.radiation == Radiation::ViewFactors
                        && !classifier.open_to_radiation[neighbour_side.element];
                    heat_paths.union(side.element, if is_in_cavity { neighbour_side.element } else { sink });
                }
                if !matches!(
                    face.condition,
                    BoundaryCondition::Neumann(_) | BoundaryCondition::Robin { coefficient: 0.0, .. }
                ) {
                    heat_paths.union(side.element, sink);
                }
                faces.push(face);
            }
        }
        let mut heated = mesh.elements.iter().enumerate().filter(|(_, element)| model.media.get(element.region).heated);
        if let Some((_, element)) = heated.find(|&(index, _)| !heat_paths.equiv(index, sink)) {
            return Err(SolveError::NoHeatLoss { body: body_name(model, element.region) });
        }
        faces.sort_by_key(|face| face.emission.is_none());
        Ok(Self { faces, perfect_contact })
    }
}

impl FaceClassifier<'_> {
    fn find_contact_conductance(&self, regions: [Region; 2]) -> Option<f64> {
        let [Region::Body(first_body), Region::Body(second_body)] = regions else { return None };
        let contacts = &self.model.device.contacts;
        contacts
            .iter()
            .find(|contact| [[first_body, second_body], [second_body, first_body]].contains(&contact.body_indices))
            .map(|contact| contact.conductance)
    }

    /// Returns the face of `side` towards `neighbour_side`, or `None` if it has no boundary condition or emission.
    fn classify_face(
        &self,
        side: Side,
        neighbour_side: Side,
        contact: Option<f64>,
    ) -> Result<Option<Face>, SolveError> {
        let model = self.model;
        let [region, neighbour_region] = [side, neighbour_side].map(|side| model.mesh.elements[side.element].region);
        let Some(part) = to_face_part(model, region).filter(|_| !matches!(neighbour_region, Region::Bore { .. }))
        else {
            return Ok(None);
        };
        let class = FaceClass::new(&model.device, part, to_face_part(model, neighbour_region), self.find_surface(side));
        let ambient_k = class.ambient_k.unwrap_or(self.surroundings.temperature_k);
        let convect_to_air =
            |coefficient| BoundaryCondition::Robin { coefficient, temperature_k: ambient_k, sink: Region::Air };
        let condition = match class.condition {
            FaceCondition::Cooled(temperature_k) => BoundaryCondition::Cooled(temperature_k),
            FaceCondition::Temperature(temperature_k) => {
                BoundaryCondition::Dirichlet { temperature_k, sink: Region::Air }
            }
            FaceCondition::HeatFlux(flux) => BoundaryCondition::Neumann(flux),
            FaceCondition::Free { convection } => {
                convect_to_air(convection.unwrap_or_else(|| self.compute_default_convection(side, neighbour_side)))
            }
            FaceCondition::HeatedNeighbour { convection } => convect_to_air(convection.unwrap_or(0.0)),
            FaceCondition::CooledNeighbour(temperature_k) => match contact {
                Some(coefficient) => BoundaryCondition::Robin { coefficient, temperature_k, sink: neighbour_region },
                None => BoundaryCondition::Dirichlet { temperature_k, sink: neighbour_region },
            },
        };
        let with_view_factors = self.surroundings.radiation == Radiation::ViewFactors;
        let emits = if with_view_factors { class.is_exposed } else { class.exchanges_radiation() };
        let enclosed =
            !self.open_to_radiation[neighbour_side.element] && (with_view_factors || class.ambient_k.is_none());
        let emission =
            Emission { material_index: part.material_index, surface_index: class.surface_index, ambient_k, enclosed };
        if emits && enclosed && !with_view_factors && emission.has_nonzero_emissivity(&model.device) {
            return Err(SolveError::ClosedCavity { body: body_name(model, region) });
        }
        let has_condition =
            !matches!(class.condition, FaceCondition::Cooled(_) | FaceCondition::HeatedNeighbour { convection: None });
        Ok((emits || has_condition).then_some(Face { side, condition, emission: emits.then_some(emission) }))
    }

    /// Returns the part of the surroundings' convection that reaches the free face `side`, W/(m² K).
    fn compute_default_convection(&self, side: Side, neighbour_side: Side) -> f64 {
        if !self.open_to_air[neighbour_side.element] {
            return 0.0;
        }
        let element = &self.model.mesh.elements[side.element];
        let build_edge = || element.mapping.side_edge(side.index);
        self.surroundings.convection * self.model.ventilation.compute_convection_factor(element.region, build_edge)
    }

    /// Returns the index of the last of the device's surfaces that covers `side`.
    fn find_surface(&self, side: Side) -> Option<usize> {
        let device = &self.model.device;
        let element = &self.model.mesh.elements[side.element];
        let edge = device.surfaces.first().map(|_| element.mapping.side_edge(side.index))?;
        let tolerance = 4.0 * COINCIDENCE_TOLERANCE * self.model.mesh.device_size;
        let build_shape = || match element.region {
            Region::Body(body) => Some(device.bodies[body].shape.clone()),
            Region::Turn { coil, turn } => device.coils[coil].build_shapes().into_iter().nth(turn),
            _ => None,
        };
        device.surfaces.iter().rposition(|surface| lies_on_surface(&edge, &surface.edge, tolerance, build_shape))
    }
}

/// Whether `face` lies on `surface`. `build_shape` returns the shape of the face's part.
fn lies_on_surface(face: &Edge, surface: &Edge, tolerance: f64, build_shape: impl Fn() -> Option<Shape>) -> bool {
    let points = [face.from, face.to, face.point_at(0.5)];
    let [from_distance, to_distance, middle_distance] = points.map(|point| surface.distance(point));
    let end_distance = from_distance.max(to_distance);
    if end_distance < tolerance && middle_distance < MAX_CURVE_ERROR * face.length() {
        return true;
    }
    // The ends of a split face lie on a polynomial, so only their projections onto the outline are on the arc.
    let is_near_arc = !surface.is_straight()
        && end_distance.max(middle_distance) < MAX_CURVE_ERROR * surface.length() / surface.sweep.abs();
    is_near_arc.then(build_shape).flatten().is_some_and(|shape| {
        points.into_iter().all(|point| {
            let nearest_edge = shape.edges().min_by(|a, b| a.distance(point).total_cmp(&b.distance(point)));
            nearest_edge.is_some_and(|edge| surface.distance(edge.point_at(edge.project_point(point))) < tolerance)
        })
    })
}

/// Returns `None` if `region` has no material.
fn to_face_part(model: &Model, region: Region) -> Option<FacePart> {
    let medium = model.media.get(region);
    Some(FacePart {
        material_index: medium.material_index?,
        body_index: if let Region::Body(body_index) = region { Some(body_index) } else { None },
        cooled_temperature_k: (!medium.heated).then_some(medium.temperature_k),
    })
}

/// Whether `region` is air, or a winding with no material.
fn is_void(model: &Model, region: Region) -> bool {
    model.get_material(region).is_none() && !matches!(region, Region::Bore { .. })
}

fn is_transparent(model: &Model, region: Region) -> bool {
    is_void(model, region) || model.get_material(region).is_some_and(|material| material.is_transparent)
}

fn mark_connected_to_infinity(model: &Model, is_passable: impl Fn(Region) -> bool) -> Vec<bool> {
    let elements = &model.mesh.elements;
    let (passable, mut sets): (Vec<bool>, _) =
        (elements.iter().map(|element| is_passable(element.region)).collect(), UnionFind::<usize>::new(elements.len()));
    for &(first, second) in &model.mesh.edges {
        if let Some(second) = second.filter(|second| passable[first.element] && passable[second.element]) {
            sets.union(first.element, second.element);
        }
    }
    let labels = sets.into_labeling();
    let exterior_label =
        elements.iter().rposition(|element| element.mapping.pole.is_some()).map(|element| labels[element]);
    labels.into_iter().map(|label| Some(label) == exterior_label).collect()
}

fn body_name(model: &Model, region: Region) -> String {
    if let Region::Body(body) = region { model.device.bodies[body].name.clone() } else { String::new() }
}

#[cfg(test)]
mod tests {
    use inducta_common::geometry::{Outline, Point};

    use super::*;

    #[test]
    fn matches_split_face_to_arc_of_its_own_outline_only() {
        let build_circle = |radius: f64| Outline::circle(Point::new(5.0, 0.0), radius);
        let (surface, face) = (build_circle(1.0).edges[0], build_circle(1.00001).edges[0].sub_edge(0.25, 0.26));
        let is_match = [1.0, 1.00002]
            .map(|radius| lies_on_surface(&face, &surface, 1e-7, || Some(Shape::from_outline(build_circle(radius)))));
        assert_eq!(is_match, [true, false]);
    }
}
