//! Storage for each front's Schur complement (update matrix) until its parent is factorised.
//!
//! Fronts are factorised in postorder, so the pending Schur complements form a stack, which stays in the cache. There
//! are two stacks, for even and odd depths, so that no front overwrites its children. A third buffer holds the Schur
//! complements that every refactorisation of `Stage::Varying` reads.

use crate::buffer::AlignedBuffer;
use crate::dense::pad_to_lanes;
use crate::schur_complement::{LOAD_MARGIN, SchurComplementLayout};
use crate::symbolic::{Stage, SymbolicFactorisation, SymbolicFront};

const PERSISTENT_BUFFER: usize = 2;

#[derive(Clone, Copy)]
struct Allocation {
    buffer_index: usize,
    /// The layout for matrix 0. The copies for the other matrices follow contiguously.
    layout: SchurComplementLayout,
    copy_count: usize,
}

impl Allocation {
    fn total_length(&self) -> usize {
        self.copy_count * self.layout.storage_length()
    }
}

pub struct SchurStorage {
    pub buffers: [AlignedBuffer; 3],
    /// Indexed by front.
    allocations: Vec<Allocation>,
}

impl SchurStorage {
    pub fn new(symbolic: &SymbolicFactorisation, matrix_count: usize) -> Self {
        let make_allocation = |&SymbolicFront { ref dofs, pivot_count, stage, .. }| Allocation {
            buffer_index: 0,
            layout: SchurComplementLayout {
                start: 0,
                front_size: dofs.len(),
                pivot_count,
                component_count: stage.component_count(),
            },
            copy_count: stage.copy_count(matrix_count),
        };
        let mut allocations: Vec<Allocation> = symbolic.fronts.iter().map(make_allocation).collect();
        let zero_prefix_length =
            pad_to_lanes(allocations.iter().map(|allocation| allocation.layout.front_size).max().unwrap_or(0))
                + 2 * LOAD_MARGIN;
        // From the root down: each front's depth parity, and the stack tops at the start of its subtree.
        let (mut subtree_states, mut buffer_ends) =
            (vec![(0, [zero_prefix_length; 2]); allocations.len()], [zero_prefix_length; 3]);
        for (index, front) in symbolic.fronts.iter().enumerate().rev() {
            let ((parity, mut stack_tops), allocation) = (subtree_states[index], &mut allocations[index]);
            let is_persistent = front.stage != Stage::Varying && front.parent_stage == Stage::Varying;
            (allocation.buffer_index, allocation.layout.start) = if is_persistent {
                (PERSISTENT_BUFFER, buffer_ends[PERSISTENT_BUFFER])
            } else {
                (parity, stack_tops[parity])
            };
            buffer_ends[allocation.buffer_index] =
                buffer_ends[allocation.buffer_index].max(allocation.layout.start + allocation.total_length());
            for &child in symbolic.tree.children[index].iter().rev() {
                subtree_states[child as usize] = (1 - parity, stack_tops);
                stack_tops[1 - parity] += allocations[child as usize].total_length();
            }
        }
        let buffers = buffer_ends.map(|end| {
            let mut buffer = AlignedBuffer::default();
            buffer.get_scratch(end + LOAD_MARGIN)[..zero_prefix_length].fill(0.0);
            buffer
        });
        Self { buffers, allocations }
    }

    /// Returns the buffer index and the layout of the Schur complement of `front_index` for `matrix_index`.
    pub fn locate(&self, front_index: usize, matrix_index: usize) -> (usize, SchurComplementLayout) {
        let Allocation { buffer_index, layout, copy_count } = self.allocations[front_index];
        (
            buffer_index,
            SchurComplementLayout {
                start: layout.start + matrix_index.min(copy_count - 1) * layout.storage_length(),
                ..layout
            },
        )
    }
}
