//! The multifrontal numeric factorisation, and the triangular solves that use it.

use pulp::{Simd, WithSimd};

use crate::assembly::{AssemblyTarget, FrontAccumulator};
use crate::buffer::AlignedBuffer;
use crate::dense::{LANES, pad_to_lanes};
use crate::frontal_matrix::FrontalMatrix;
use crate::schur_complement::ExtendAddMap;
use crate::schur_storage::SchurStorage;
use crate::simd::dispatch;
use crate::substitution::{substitute_backward, substitute_forward};
use crate::symbolic::{Stage, SymbolicFactorisation, SymbolicFront};

/// A pivot is zero or NaN. A pivot that is nonzero only through rounding is not detected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SingularMatrix;

/// The LDLᵀ factors of several matrices with one sparsity pattern, such as one per frequency. They share the fronts of
/// `Stage::Real`.
pub struct NumericFactorisation {
    /// The first stage whose DOFs a solve computes. DOFs of earlier stages must have zero load: they are eliminated,
    /// and their columns of L are discarded.
    first_solved_stage: Stage,
    matrix_count: usize,
    /// The columns of L for each stage, one matrix after the other.
    factor_columns: [AlignedBuffer; 3],
    schur_storage: SchurStorage,
}

/// The fronts being assembled (one per matrix, or one shared real front), and the front's row for each DOF.
pub struct AssemblyContext<'a> {
    pub fronts: &'a mut [FrontAccumulator],
    pub dof_rows: &'a [u32],
    /// Scratch memory for one block's mode-to-row map.
    pub targets: &'a mut Vec<AssemblyTarget>,
}

impl NumericFactorisation {
    pub fn new(symbolic: &SymbolicFactorisation, matrix_count: usize, first_solved_stage: Stage) -> Self {
        Self {
            first_solved_stage,
            matrix_count,
            factor_columns: Default::default(),
            schur_storage: SchurStorage::new(symbolic, matrix_count),
        }
    }

    /// Factorises the fronts of `stages`; `assemble` adds one block's matrices. `Stage::Real` and `Stage::Complex` must
    /// be in the same call, since only the Schur complements that `Stage::Varying` reads outlast a call. That stage can
    /// then be factorised any number of times.
    ///
    /// All matrices traverse the tree together, so that shared data is still in the cache when it is used.
    pub fn factorise_stages<E: From<SingularMatrix>>(
        &mut self,
        symbolic: &SymbolicFactorisation,
        stages: &[Stage],
        assemble: &mut dyn FnMut(usize, &mut AssemblyContext) -> Result<(), E>,
    ) -> Result<(), E> {
        for &stage in stages.iter().filter(|&&stage| stage >= self.first_solved_stage) {
            let length = stage.copy_count(self.matrix_count) * symbolic.factor_lengths[stage as usize];
            self.factor_columns[stage as usize].get_scratch(length);
        }
        let (mut dof_rows, mut targets, mut extend_add_maps) =
            (vec![0; symbolic.free_dof_count], Vec::new(), Vec::<ExtendAddMap>::new());
        let mut accumulators: Vec<FrontAccumulator> =
            (0..self.matrix_count).map(|_| FrontAccumulator::default()).collect();
        let mut scratch = AlignedBuffer::default();
        for (front_index, symbolic_front) in
            symbolic.fronts.iter().enumerate().filter(|(_, front)| stages.contains(&front.stage))
        {
            let (size, component_count, accumulators) = (
                symbolic_front.dofs.len(),
                symbolic_front.stage.component_count(),
                &mut accumulators[..symbolic_front.stage.copy_count(self.matrix_count)],
            );
            let (blocks, child_fronts) = (&symbolic.tree.blocks[front_index], &symbolic.tree.children[front_index]);
            let has_blocks = !blocks.is_empty();
            accumulators
                .iter_mut()
                .filter(|_| has_blocks)
                .for_each(|accumulator| accumulator.reset_matrix(size, component_count));
            for (row, &dof) in symbolic_front.dofs.iter().enumerate() {
                dof_rows[dof as usize] = row as u32;
            }
            for &block in blocks {
                assemble(
                    block as usize,
                    &mut AssemblyContext { fronts: accumulators, dof_rows: &dof_rows, targets: &mut targets },
                )?;
            }
            extend_add_maps.resize_with(extend_add_maps.len().max(child_fronts.len()), ExtendAddMap::default);
            let children = &mut extend_add_maps[..child_fronts.len()];
            for (&child, extend_add_map) in child_fronts.iter().zip(&mut *children) {
                let SymbolicFront { dofs, pivot_count, .. } = &symbolic.fronts[child as usize];
                extend_add_map.set_parent_rows(dofs[*pivot_count..].iter().map(|&dof| dof_rows[dof as usize]));
            }
            for (matrix_index, assembled) in accumulators.iter().enumerate() {
                for (&child, extend_add_map) in child_fronts.iter().zip(&mut *children) {
                    (extend_add_map.buffer_index, extend_add_map.layout) =
                        self.schur_storage.locate(child as usize, matrix_index);
                }
                let (buffer_index, layout) = self.schur_storage.locate(front_index, matrix_index);
                let factor_range = if symbolic_front.stage >= self.first_solved_stage {
                    symbolic.factor_range(symbolic_front, matrix_index)
                } else {
                    0..symbolic_front.factor_range.len()
                };
                let mut output_buffer = std::mem::take(&mut self.schur_storage.buffers[buffer_index]);
                let front = FrontalMatrix {
                    assembled: has_blocks.then_some(assembled),
                    children,
                    schur_buffers: &self.schur_storage.buffers,
                    factor: &mut self.factor_columns[symbolic_front.stage as usize].get_scratch(factor_range.end)
                        [factor_range],
                    layout,
                    output_buffer: &mut output_buffer,
                    scratch: &mut scratch,
                };
                let is_nonsingular = front.eliminate_pivots();
                self.schur_storage.buffers[buffer_index] = output_buffer;
                if !is_nonsingular {
                    return Err(SingularMatrix.into());
                }
            }
        }
        Ok(())
    }

    /// Static condensation: returns the Schur complement of matrix `matrix_index` on the retained DOFs, as its real and
    /// imaginary lower triangles in padded columns.
    pub fn extract_schur_complement(
        &self,
        symbolic: &SymbolicFactorisation,
        matrix_index: usize,
    ) -> [AlignedBuffer; 2] {
        let (buffer_index, layout) = self.schur_storage.locate(symbolic.fronts.len() - 1, matrix_index);
        [0, 1].map(|component| layout.extract_lower_triangle(&self.schur_storage.buffers[buffer_index], component))
    }

    /// Solves with matrix `matrix_index` in place, by forward and backward substitution. `vector` has a real part and
    /// an imaginary part, which only a real matrix may omit. Fixed DOFs are not modified.
    pub fn solve_in_place(&self, symbolic: &SymbolicFactorisation, matrix_index: usize, vector: &mut [&mut [f64]]) {
        struct SolveKernel<'a, 'b>(&'a NumericFactorisation, &'a SymbolicFactorisation, usize, &'a mut [&'b mut [f64]]);
        impl WithSimd for SolveKernel<'_, '_> {
            type Output = ();
            #[inline(always)]
            fn with_simd<S: Simd>(self, simd: S) {
                let Self(factorisation, symbolic, matrix_index, vector) = self;
                let mut buffer = AlignedBuffer::default();
                let fronts = symbolic
                    .fronts
                    .iter()
                    .filter(|front| front.pivot_count > 0 && front.stage >= factorisation.first_solved_stage);
                let factor = |front: &SymbolicFront| {
                    &factorisation.factor_columns[front.stage as usize][symbolic.factor_range(front, matrix_index)]
                };
                for front in fronts.clone() {
                    if vector.iter().all(|component| component[front.pivot_dofs()].iter().all(|&value| value == 0.0)) {
                        continue;
                    }
                    let local = gather_front_values(front, vector, &mut buffer);
                    for column in local.chunks_exact_mut(front.column_length()) {
                        match front.stage {
                            Stage::Real => substitute_forward::<S, 1>(simd, factor(front), column),
                            _ => substitute_forward::<S, 2>(simd, factor(front), column),
                        }
                    }
                    scatter_front_values(&front.dofs, local, vector);
                }
                for front in fronts.rev() {
                    let local = gather_front_values(front, vector, &mut buffer);
                    for column in local.chunks_exact_mut(front.column_length()) {
                        match front.stage {
                            Stage::Real => substitute_backward::<S, 1>(simd, factor(front), front.pivot_count, column),
                            _ => substitute_backward::<S, 2>(simd, factor(front), front.pivot_count, column),
                        }
                    }
                    for (component, values) in vector.iter_mut().zip(local.chunks_exact(pad_to_lanes(front.dofs.len())))
                    {
                        component[front.pivot_dofs()].copy_from_slice(&values[..front.pivot_count]);
                    }
                }
            }
        }
        dispatch(SolveKernel(self, symbolic, matrix_index, vector));
    }
}

#[inline(always)]
fn gather_front_values<'a>(
    front: &SymbolicFront,
    vector: &[&mut [f64]],
    buffer: &'a mut AlignedBuffer,
) -> &'a mut [f64] {
    let stride = pad_to_lanes(front.dofs.len());
    let local = buffer.get_scratch(stride * vector.len());
    for (component_index, component) in vector.iter().enumerate() {
        let column = &mut local[component_index * stride..][..stride];
        column[stride - LANES..].fill(0.0);
        for (value, &dof) in column.iter_mut().zip(&front.dofs) {
            *value = component[dof as usize];
        }
    }
    local
}

#[inline(always)]
fn scatter_front_values(dofs: &[u32], local: &[f64], vector: &mut [&mut [f64]]) {
    for (component_index, component) in vector.iter_mut().enumerate() {
        for (&value, &dof) in local[component_index * (local.len() / 2)..].iter().zip(dofs) {
            component[dof as usize] = value;
        }
    }
}
