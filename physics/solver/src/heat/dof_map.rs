//! The degrees of freedom (DOFs) of the temperature, which is continuous except across an imperfect contact.
//!
//! Dirichlet conditions are imposed by elimination: their DOFs have the role `Fixed`, are numbered after the free ones,
//! and are not factorised. `HeatProblem::create_uniform_field` sets their values.

use inducta_sparse::symbolic::{DofRole, Stage};
use petgraph::unionfind::UnionFind;

use super::boundary::{Boundary, BoundaryCondition};
use crate::element::basis::Basis;
use crate::element::space::{DofGroupRef, FunctionSpace, FunctionSpaceBuilder};
use crate::medium::Region;
use crate::mesh::Side;
use crate::model::Model;

pub struct DofMap {
    /// The first blocks are the `elements`, followed by the faces of heated bodies.
    pub space: FunctionSpace,
    /// The mesh indices of the heated elements.
    pub elements: Vec<usize>,
    /// The block index of each mesh element; `None` if it is not heated.
    pub element_blocks: Vec<Option<usize>>,
    pub face_blocks: Vec<Option<usize>>,
    /// The vertex degrees of freedom that have no Dirichlet condition.
    pub free_vertex_dofs: Vec<usize>,
    /// The vertex degrees of freedom with a Dirichlet condition: index, temperature in K, and the heat sink's region.
    pub dirichlet_dofs: Vec<(usize, f64, Region)>,
}

impl DofMap {
    pub fn new(model: &Model, boundary: &Boundary, order: usize, lower_level: Option<&Self>) -> Self {
        let (mesh, mut builder) = (&model.mesh, FunctionSpaceBuilder::default());
        let elements: Vec<usize> = (0..mesh.elements.len())
            .filter(|&element_index| model.media.get(mesh.elements[element_index].region).heated)
            .collect();
        let mut element_blocks = vec![None; mesh.elements.len()];
        elements.iter().enumerate().for_each(|(block, &element)| element_blocks[element] = Some(block));

        // Corner or side k of block b has index 4b + k.
        let entity_index =
            |element: usize, k: usize| 4 * element_blocks[element].expect("faces lie on heated elements") + k;
        let corners =
            |side: Side| mesh.elements[side.element].side_corners(side.index).map(|k| entity_index(side.element, k));
        let [mut corner_sets, mut side_sets] = [0, 1].map(|_| UnionFind::<usize>::new(4 * elements.len()));
        for (&(first, second), _) in
            mesh.edges.iter().zip(&boundary.perfect_contact).filter(|(_, is_joined)| **is_joined)
        {
            let second = second.unwrap_or(first);
            side_sets.union(entity_index(first.element, first.index), entity_index(second.element, second.index));
            corner_sets.union(corners(first)[0], corners(second)[1]);
            corner_sets.union(corners(first)[1], corners(second)[0]);
        }
        let mut create_groups = |sets: UnionFind<usize>, size: usize, is_edge: bool| {
            let mut groups = vec![None; sets.len()];
            let exists = |index: usize| index % 4 < mesh.elements[elements[index / 4]].mapping.side_count();
            let labels = sets.into_labeling().into_iter().enumerate();
            let to_group = |(index, set): (usize, usize)| {
                if exists(index) {
                    *groups[set].get_or_insert_with(|| builder.add_group(size, is_edge))
                } else {
                    u32::MAX
                }
            };
            labels.map(to_group).collect::<Vec<u32>>()
        };
        let (corner_groups, side_groups) =
            (create_groups(corner_sets, 1, false), create_groups(side_sets, order - 1, true));
        for (block, &index) in elements.iter().enumerate() {
            let element = &mesh.elements[index];
            let side = |k: usize| (side_groups[4 * block + k], element.is_reversed(k));
            builder.add_element(
                Stage::Real,
                Basis { cell: element.mapping.cell, order: [order; 2] },
                |k| corner_groups[4 * block + k],
                side,
                None,
            );
        }

        let side_slots = |side: Side| {
            let [from, to] = corners(side).map(|corner| DofGroupRef::from_single_dof(corner_groups[corner]));
            let is_reversed = mesh.elements[side.element].is_reversed(side.index);
            let group = side_groups[entity_index(side.element, side.index)];
            [from, to, DofGroupRef { group, mode_count: order - 1, is_reversed }]
        };
        let (empty_slot, mut dirichlet_dofs) = (DofGroupRef::from_single_dof(builder.add_group(0, false)), Vec::new());
        let mut face_blocks = Vec::with_capacity(boundary.faces.len());
        for face in &boundary.faces {
            if let BoundaryCondition::Dirichlet { temperature_k, sink } = face.condition {
                side_slots(face.side).iter().for_each(|slot| builder.set_role(slot.group, DofRole::Fixed));
                dirichlet_dofs.extend(side_slots(face.side)[..2].iter().map(|slot| (slot.group, temperature_k, sink)));
            }
            face_blocks.push(match face.condition {
                BoundaryCondition::Cooled(_) => None,
                BoundaryCondition::Contact { opposite_side, .. } => {
                    // Both sides, oriented as the first. At a shared vertex the temperature jump is zero.
                    let (mut near, [to, from, edge]) = (side_slots(face.side), side_slots(opposite_side));
                    let mut far = [from, to, DofGroupRef { is_reversed: !edge.is_reversed, ..edge }];
                    for end in 0..2 {
                        if near[end].group == far[end].group {
                            (near[end], far[end]) = (empty_slot, empty_slot);
                        }
                    }
                    Some(builder.add_block(Stage::Real, near.into_iter().chain(far)))
                }
                _ => Some(builder.add_block(Stage::Real, side_slots(face.side))),
            });
        }

        let space = builder.build(lower_level.map(|dofs| dofs.space.symbolic.tree.clone()));
        let first_dof = |group: u32| space.symbolic.first_dofs.get(group as usize).map(|&first| first as usize);
        let mut free_vertex_dofs: Vec<usize> = corner_groups
            .iter()
            .filter_map(|&group| first_dof(group))
            .filter(|&dof| dof < space.symbolic.free_dof_count)
            .collect();
        free_vertex_dofs.sort_unstable();
        free_vertex_dofs.dedup();
        let mut dirichlet_dofs: Vec<_> = dirichlet_dofs
            .into_iter()
            .filter_map(|(group, temperature_k, sink)| Some((first_dof(group)?, temperature_k, sink)))
            .collect();
        dirichlet_dofs.sort_by_key(|&(dof, ..)| dof);
        dirichlet_dofs.dedup_by_key(|&mut (dof, ..)| dof);
        Self { space, elements, element_blocks, face_blocks, free_vertex_dofs, dirichlet_dofs }
    }

    pub fn iter_free_vertex_values(&self, field: &[f64]) -> impl Iterator<Item = f64> {
        self.free_vertex_dofs.iter().map(move |&dof| field[dof])
    }
}
