//! Assembly of a front's own blocks (element and face matrices), before the extend-add of its children.

use crate::buffer::AlignedBuffer;
use crate::dense::{LANES, clear_lower_triangle, pad_to_lanes};

/// Maps one mode of a block to a row of the frontal matrix.
#[derive(Clone, Copy)]
pub struct AssemblyTarget {
    pub row: u32,
    pub mode: u32,
    pub sign: f64,
}

/// The sum of a front's blocks: a symmetric matrix's lower triangle, in padded columns. A complex column is stored as
/// two real columns.
#[derive(Default)]
pub struct FrontAccumulator {
    entries: AlignedBuffer,
    stride: usize,
    component_count: usize,
}

impl FrontAccumulator {
    pub(crate) fn reset_matrix(&mut self, size: usize, component_count: usize) {
        (self.stride, self.component_count) = (pad_to_lanes(size), component_count);
        clear_lower_triangle(
            self.entries.get_scratch(pad_to_lanes(size * component_count) * self.stride),
            self.stride,
            component_count,
        );
    }

    /// Adds `value` to the real (`component` 0) or imaginary (1) part of the symmetric entry (`row`, `column`).
    #[inline]
    pub fn add_entry(&mut self, component: usize, row: usize, column: usize, value: f64) {
        self.entries[(row.min(column) * self.component_count + component) * self.stride + row.max(column)] += value;
    }

    /// Adds one scaled lower triangle per component, with column stride `stride`. `targets` must ascend by mode.
    #[inline(never)]
    pub fn add_matrix<const COMPONENTS: usize>(
        &mut self,
        targets: &[AssemblyTarget],
        stride: usize,
        components: [(&[f64], f64); COMPONENTS],
    ) {
        let (entries, column_length, component_stride) =
            (&mut self.entries[..], self.component_count * self.stride, self.stride);
        for (j, column) in targets.iter().enumerate() {
            let sources = components
                .map(|(matrix, scale)| (&matrix[column.mode as usize * stride..][..stride], scale * column.sign));
            let (index, start) = (column.row as usize, column.row as usize * column_length);
            for row in &targets[j..] {
                let offset = (start + row.row as usize).min(row.row as usize * column_length + index);
                for (component, (source, scale)) in sources.iter().enumerate() {
                    entries[offset + component * component_stride] += scale * row.sign * source[row.mode as usize];
                }
            }
        }
    }

    /// Panel number `index`, which has [`LANES`] real columns.
    #[inline(always)]
    pub(crate) fn panel(&self, index: usize) -> &[f64] {
        &self.entries[index * LANES * self.stride..][..LANES * self.stride]
    }
}
