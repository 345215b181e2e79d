//! The degrees of freedom (DOFs) of φ, for the whole device or for a single turn.
//!
//! The Dirichlet condition φ = 0, on the axis and at infinity, is imposed by elimination: its DOFs are `Fixed`.

use inducta_sparse::symbolic::{DofRole, Stage};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::element::space::{DofGroupRef, FunctionSpace, FunctionSpaceBuilder};
use crate::medium::Region;
use crate::mesh::{Mesh, Side, TurnMesh};
use crate::model::Model;

/// The origin of a block's matrix. The values are indices into the mesh's elements and turns.
#[derive(Clone, Copy)]
pub enum BlockSource {
    Element(usize),
    /// A statically condensed turn. Its modes alternate between vertex and edge around its boundary; the last is U.
    Turn(usize),
}

impl BlockSource {
    pub fn first_element(self, mesh: &Mesh) -> usize {
        match self {
            Self::Element(element) => element,
            Self::Turn(turn) => mesh.turns[turn].elements.start,
        }
    }
}

pub struct DofMap {
    pub space: FunctionSpace,
    /// One for each block.
    pub block_sources: Vec<BlockSource>,
    /// The block index of each element, or of the condensed turn that contains it.
    pub element_blocks: Vec<usize>,
}

impl DofMap {
    /// `find_representative` returns the turn whose matrix a condensed turn shares, and `None` for any other turn.
    pub fn new(
        model: &Model,
        find_representative: impl Fn(usize) -> Option<usize>,
        lower_level: Option<&Self>,
    ) -> Self {
        let (mesh, element_count) = (&model.mesh, model.mesh.elements.len());
        let (mut numbering, mut block_sources, mut element_blocks) =
            (DofNumbering::new(model, element_count), Vec::new(), Vec::new());
        let (mut remaining_turns, mut voltage_group) = (mesh.turns.iter().enumerate().peekable(), 0);
        while element_blocks.len() < element_count {
            let element = element_blocks.len();
            let turn = remaining_turns.next_if(|(_, turn)| turn.elements.start == element);
            if turn.is_some() {
                voltage_group = numbering.builder.add_group(1, false);
            }
            if let Some((index, turn, representative)) =
                turn.and_then(|(i, turn)| Some((i, turn, find_representative(i)?)))
            {
                element_blocks.resize(
                    turn.elements.end,
                    numbering.add_condensed_turn(turn, &mesh.turns[representative], voltage_group),
                );
                block_sources.push(BlockSource::Turn(index));
            } else {
                element_blocks.push(numbering.add_element(element, voltage_group));
                block_sources.push(BlockSource::Element(element));
            }
        }
        Self {
            space: numbering.builder.build(lower_level.map(|dofs| dofs.space.symbolic.tree.clone())),
            block_sources,
            element_blocks,
        }
    }
}

/// Returns the number of modes of a [`BlockSource::Turn`], including its voltage.
pub fn count_boundary_modes(mesh: &Mesh, turn: &TurnMesh) -> usize {
    turn.boundary_sides(mesh).map(|side| 1 + count_side_modes(mesh, side)).sum::<usize>() + 1
}

/// Builds the space of one turn's elements, in which condensation retains the modes of a [`BlockSource::Turn`].
pub fn build_turn_space(model: &Model, turn: &TurnMesh) -> FunctionSpace {
    let (mesh, mut numbering) = (&model.mesh, DofNumbering::new(model, turn.elements.len()));
    let mut add_retained_group = |size: usize, is_edge: bool| {
        let group = numbering.builder.add_group(size, is_edge);
        numbering.builder.set_role(group, DofRole::Retained);
        group
    };
    for side in turn.boundary_sides(mesh) {
        numbering.vertex_groups.insert(mesh.elements[side.element].vertices[side.index], add_retained_group(1, false));
        numbering.edge_groups.insert(
            mesh.element_edges[side.element][side.index],
            add_retained_group(count_side_modes(mesh, side), true),
        );
    }
    let voltage_group = add_retained_group(1, false);
    for element in turn.elements.clone() {
        numbering.add_element(element, voltage_group);
    }
    numbering.builder.build(None)
}

/// Assigns a group of degrees of freedom to each mesh vertex and edge on first use.
struct DofNumbering<'a> {
    model: &'a Model,
    builder: FunctionSpaceBuilder,
    vertex_groups: FxHashMap<u32, u32>,
    edge_groups: FxHashMap<u32, u32>,
}

impl<'a> DofNumbering<'a> {
    fn new(model: &'a Model, element_count: usize) -> Self {
        let [vertex_groups, edge_groups] =
            [1, 2].map(|per_element| FxHashMap::with_capacity_and_hasher(per_element * element_count, FxBuildHasher));
        Self { model, builder: FunctionSpaceBuilder::with_capacity(element_count), vertex_groups, edge_groups }
    }

    fn get_or_add_vertex_group(&mut self, vertex: u32) -> u32 {
        *self.vertex_groups.entry(vertex).or_insert_with(|| self.builder.add_group(1, false))
    }

    fn get_or_add_edge_group(&mut self, side: Side) -> u32 {
        let mesh = &self.model.mesh;
        let edge = mesh.element_edges[side.element][side.index];
        let (first, second) = mesh.edges[edge as usize];
        let mode_count = || count_side_modes(mesh, first).min(count_side_modes(mesh, second.unwrap_or(first)));
        let group = *self.edge_groups.entry(edge).or_insert_with(|| self.builder.add_group(mode_count(), true));
        // An edge with one element is on the axis or at infinity: the Dirichlet condition φ = 0.
        if second.is_none() {
            let [from, to] =
                mesh.elements[side.element].side_vertices(side.index).map(|end| self.get_or_add_vertex_group(end));
            [from, to, group].into_iter().for_each(|group| self.builder.set_role(group, DofRole::Fixed));
        }
        group
    }

    /// Adds an element's block. In a turn, its last group is `voltage_group`.
    fn add_element(&mut self, index: usize, voltage_group: u32) -> usize {
        let element = &self.model.mesh.elements[index];
        let stage = match self.model.media.get(element.region) {
            medium if medium.is_coupled() => Stage::Varying,
            medium if medium.is_conducting() => Stage::Complex,
            _ => Stage::Real,
        };
        let (mut corners, mut edges) = ([0; 4], [0; 4]);
        for k in 0..element.mapping.side_count() {
            (corners[k], edges[k]) = (
                self.get_or_add_vertex_group(element.vertices[k]),
                self.get_or_add_edge_group(Side { element: index, index: k }),
            );
        }
        let voltage_group = matches!(element.region, Region::Turn { .. }).then_some(voltage_group);
        self.builder.add_element(
            stage,
            element.basis(),
            |k| corners[k],
            |k| (edges[k], element.is_reversed(k)),
            voltage_group,
        )
    }

    /// Adds the block of a condensed `turn`, which shares the matrix of `representative`.
    fn add_condensed_turn(&mut self, turn: &TurnMesh, representative: &TurnMesh, voltage_group: u32) -> usize {
        let (mesh, mut slots) = (&self.model.mesh, Vec::with_capacity(2 * turn.boundary_edge_count() + 1));
        let is_reversed = |side: Side| mesh.elements[side.element].is_reversed(side.index);
        for (side, representative_side) in turn.boundary_sides(mesh).zip(representative.boundary_sides(mesh)) {
            let mode_count = count_side_modes(mesh, representative_side);
            let is_reversed = is_reversed(side) != is_reversed(representative_side);
            slots.push(DofGroupRef::from_single_dof(
                self.get_or_add_vertex_group(mesh.elements[side.element].vertices[side.index]),
            ));
            slots.push(DofGroupRef { group: self.get_or_add_edge_group(side), mode_count, is_reversed });
        }
        slots.push(DofGroupRef::from_single_dof(voltage_group));
        self.builder.add_block(Stage::Complex, slots)
    }
}

fn count_side_modes(mesh: &Mesh, side: Side) -> usize {
    mesh.elements[side.element].basis().side_order(side.index) - 1
}
