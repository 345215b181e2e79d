//! A finite-element function space: a field's degrees of freedom (DOFs), and each block's local-to-global DOF map.

use std::sync::Arc;

use inducta_sparse::assembly::AssemblyTarget;
use inducta_sparse::buffer::AlignedBuffer;
use inducta_sparse::dense::pad_to_lanes;
use inducta_sparse::numeric::AssemblyContext;
use inducta_sparse::symbolic::{AssemblyTree, Block, DofGroup, DofRole, Stage, SymbolicFactorisation};

use super::basis::{Basis, Scalar};

/// A block's reference to a group of DOFs.
#[derive(Clone, Copy)]
pub struct DofGroupRef {
    pub group: u32,
    /// The number of the block's modes on this group. Modes beyond the group's DOF count are dropped, which keeps
    /// elements of unequal order conforming.
    pub mode_count: usize,
    /// Whether the block's side is opposite to the edge's orientation, which negates the odd modes.
    pub is_reversed: bool,
}

impl DofGroupRef {
    pub fn from_single_dof(group: u32) -> Self {
        Self { group, mode_count: 1, is_reversed: false }
    }
}

#[derive(Default)]
pub struct FunctionSpaceBuilder {
    groups: Vec<DofGroup>,
    blocks: Vec<Block>,
    group_refs: Vec<DofGroupRef>,
}

impl FunctionSpaceBuilder {
    pub fn with_capacity(element_count: usize) -> Self {
        let (groups, group_refs) = (Vec::with_capacity(5 * element_count), Vec::with_capacity(10 * element_count));
        Self { groups, blocks: Vec::with_capacity(element_count), group_refs }
    }

    pub fn add_group(&mut self, dof_count: usize, is_edge: bool) -> u32 {
        self.groups.push(DofGroup { dof_count: dof_count as u32, is_edge, role: DofRole::Eliminated });
        self.groups.len() as u32 - 1
    }

    pub fn set_role(&mut self, group: u32, role: DofRole) {
        self.groups[group as usize].role = role;
    }

    /// Adds a block and returns its index. Indices are consecutive.
    pub fn add_block(&mut self, stage: Stage, group_refs: impl IntoIterator<Item = DofGroupRef>) -> usize {
        let start = self.group_refs.len();
        self.group_refs.extend(group_refs);
        self.blocks.push(Block { stage, groups: start..self.group_refs.len() });
        self.blocks.len() - 1
    }

    /// Adds an element, given the groups of its corners and the groups and directions of its sides.
    pub fn add_element(
        &mut self,
        stage: Stage,
        basis: Basis,
        corner_group: impl Fn(usize) -> u32,
        side_group: impl Fn(usize) -> (u32, bool),
        extra_group: Option<u32>,
    ) -> usize {
        let sides = 0..basis.cell.corners().len();
        let mode_count = basis.interior_mode_count();
        let interior = DofGroupRef { group: self.add_group(mode_count, false), mode_count, is_reversed: false };
        let edges = sides.clone().map(|index| {
            let (group, is_reversed) = side_group(index);
            DofGroupRef { group, mode_count: basis.side_order(index) - 1, is_reversed }
        });
        let corners = sides.map(|index| DofGroupRef::from_single_dof(corner_group(index)));
        self.add_block(
            stage,
            corners.chain(edges).chain([interior]).chain(extra_group.map(DofGroupRef::from_single_dof)),
        )
    }

    /// `tree` is that of the same mesh at another order, if there is one.
    pub fn build(self, tree: Option<Arc<AssemblyTree>>) -> FunctionSpace {
        let block_groups: Vec<u32> = self.group_refs.iter().map(|group_ref| group_ref.group).collect();
        let tree = tree.unwrap_or_else(|| Arc::new(AssemblyTree::new(&self.groups, &self.blocks, &block_groups)));
        let symbolic = SymbolicFactorisation::from_tree(tree, &self.groups, &self.blocks, &block_groups);
        let (mut dof_map, mut block_offsets) = (Vec::with_capacity(3 * self.group_refs.len()), vec![0]);
        for block in &self.blocks {
            let mut mode = 0;
            for group_ref in &self.group_refs[block.groups.clone()] {
                let (first_dof, dof_count) =
                    (symbolic.first_dofs[group_ref.group as usize], self.groups[group_ref.group as usize].dof_count);
                dof_map.extend((0..dof_count).map(|k| {
                    let sign = if group_ref.is_reversed && k % 2 == 1 { -1 } else { 1 };
                    DofMapEntry { dof: first_dof + k, mode: (mode + k as usize) as u16, sign }
                }));
                mode += group_ref.mode_count;
            }
            block_offsets.push(dof_map.len());
        }
        FunctionSpace { symbolic, dof_map, block_offsets }
    }
}

/// Maps one local mode to its global DOF, with the sign from the edge's orientation.
#[derive(Clone, Copy)]
pub struct DofMapEntry {
    pub dof: u32,
    pub mode: u16,
    pub sign: i16,
}

/// A field in this space is a vector of `symbolic.dof_count` coefficients.
pub struct FunctionSpace {
    pub symbolic: SymbolicFactorisation,
    dof_map: Vec<DofMapEntry>,
    block_offsets: Vec<usize>,
}

impl FunctionSpace {
    pub fn zero_vector(&self) -> Vec<f64> {
        vec![0.0; self.symbolic.dof_count]
    }

    /// The DOF map of `block`, ascending by mode.
    pub fn block_dofs(&self, block: usize) -> &[DofMapEntry] {
        &self.dof_map[self.block_offsets[block]..self.block_offsets[block + 1]]
    }

    /// Copies the coefficients of `block` from `field` to `buffer`, and returns them padded with zeros.
    pub fn gather_coefficients<'a>(&self, block: usize, field: &[f64], buffer: &'a mut AlignedBuffer) -> &'a mut [f64] {
        let entries = self.block_dofs(block);
        let local = buffer.get_zeroed(entries.last().map_or(0, |entry| entry.mode as usize + 1));
        for entry in entries {
            local[entry.mode as usize] = f64::from(entry.sign) * field[entry.dof as usize];
        }
        local
    }

    /// Adds the vector `local` of `block` to the global vector `load`.
    pub fn scatter_load(&self, block: usize, local: &[f64], load: &mut [f64]) {
        for entry in self.block_dofs(block) {
            load[entry.dof as usize] += f64::from(entry.sign) * local[entry.mode as usize];
        }
    }

    /// Adds a block's real `matrix` to every front. It is a lower triangle in padded columns of `mode_count` rows.
    pub fn assemble_matrix(&self, block: usize, mode_count: usize, matrix: &[f64], assembly: &mut AssemblyContext) {
        self.map_modes_to_rows(block, mode_count, assembly);
        assembly
            .fronts
            .iter_mut()
            .for_each(|front| front.add_matrix(assembly.targets, pad_to_lanes(mode_count), [(matrix, 1.0)]));
    }

    /// Adds one complex matrix to each front. Each item of `matrices` has a real and an imaginary part, each with a
    /// scale factor.
    pub fn assemble_complex<'a>(
        &self,
        block: usize,
        mode_count: usize,
        matrices: impl Iterator<Item = [(&'a [f64], f64); 2]>,
        assembly: &mut AssemblyContext,
    ) {
        self.map_modes_to_rows(block, mode_count, assembly);
        for (front, parts) in assembly.fronts.iter_mut().zip(matrices) {
            front.add_matrix(assembly.targets, pad_to_lanes(mode_count), parts);
        }
    }

    fn map_modes_to_rows(&self, block: usize, mode_count: usize, assembly: &mut AssemblyContext) {
        assembly.targets.clear();
        for entry in self.block_dofs(block).iter().filter(|entry| (entry.mode as usize) < mode_count) {
            let row = assembly.dof_rows.get(entry.dof as usize);
            assembly.targets.extend(row.map(|&row| AssemblyTarget {
                row,
                mode: entry.mode.into(),
                sign: entry.sign.into(),
            }));
        }
    }
}

/// Evaluates the field with an element's `coefficients` at `(u, v)`.
pub fn interpolate_coefficients<T: Scalar>(basis: Basis, coefficients: &[f64], u: T, v: T) -> T {
    let (mut sum, mut coefficients) = (T::from(0.0), coefficients.iter());
    basis.evaluate_modes(u, v, |mode| sum = sum + mode * coefficients.next().copied().unwrap_or(0.0));
    sum
}
