//! A front's Schur complement (update matrix): its storage layout, and its extend-add into the parent front.

use pulp::Simd;

use crate::buffer::AlignedBuffer;
use crate::dense::{LANES, Tile, load_unaligned, pad_to_lanes, unrolled};

/// SIMD loads may read this many values beyond either end of a column.
pub const LOAD_MARGIN: usize = 2 * LANES;

/// The storage layout of a Schur complement's lower triangle: panels of [`LANES`] real columns, each stored from the
/// SIMD vector that contains its diagonal downwards. A complex column is stored as two real columns. Entries above the
/// diagonal are unspecified.
#[derive(Clone, Copy, Default)]
pub struct SchurComplementLayout {
    pub start: usize,
    /// The number of rows of the frontal matrix, including the pivots.
    pub front_size: usize,
    pub pivot_count: usize,
    pub component_count: usize,
}

impl SchurComplementLayout {
    /// The buffer offset of the front's panel number `index`.
    #[inline(always)]
    pub fn panel_offset(&self, index: usize) -> usize {
        // Panel n omits the first n / component_count vectors of each column.
        let skipped_vectors =
            |n: usize| if self.component_count == 1 { (n * n - n) / 2 } else { (n * n + 1 - 2 * n) / 4 };
        let length_before = |panel_count: usize| {
            LANES * (panel_count * pad_to_lanes(self.front_size) - LANES * skipped_vectors(panel_count))
        };
        self.start + length_before(index) - length_before(self.pivot_count * self.component_count / LANES)
    }

    pub fn storage_length(&self) -> usize {
        self.panel_offset((self.front_size * self.component_count).div_ceil(LANES)) - self.start
    }

    /// Returns the buffer offset that row 0 of the real part of the front's `column` would have, and the stride from
    /// the real to the imaginary part.
    #[inline(always)]
    fn locate_column(&self, column: usize) -> (usize, usize) {
        let (real_column, top_row) = (column * self.component_count, column / LANES * LANES);
        let height = pad_to_lanes(self.front_size) - top_row;
        (self.panel_offset(real_column / LANES) + real_column % LANES * height - top_row, height)
    }

    /// Copies the real (`component` 0) or imaginary (1) part to a lower triangle in padded columns.
    pub fn extract_lower_triangle(&self, buffer: &[f64], component: usize) -> AlignedBuffer {
        let size = self.front_size - self.pivot_count;
        let mut triangle = AlignedBuffer::zeros(size * pad_to_lanes(size));
        // A real front stores no imaginary part.
        if size == 0 || component >= self.component_count {
            return triangle;
        }
        for (j, target) in triangle.chunks_exact_mut(pad_to_lanes(size)).take(size).enumerate() {
            let (start, component_stride) = self.locate_column(self.pivot_count + j);
            target[j..size].copy_from_slice(
                &buffer[start + component * component_stride..][self.pivot_count + j..self.front_size],
            );
        }
        triangle
    }
}

/// Consecutive rows of a child that map to consecutive rows within one SIMD vector of its parent.
#[derive(Clone, Copy)]
struct RowRun {
    /// The child's row for the vector's first lane, plus [`LANES`].
    source_row: u32,
    /// The half-open range of lanes.
    lanes: [u8; 2],
}

/// The index map for the extend-add of a child's Schur complement into its parent's frontal matrix. The parent gathers
/// it one SIMD vector at a time, since the stores of a scatter would dominate the cost.
///
/// Each Schur complement buffer begins with zeros for the longest column and its margins. Parent columns that the child
/// does not have are read from those zeros.
#[derive(Default)]
pub struct ExtendAddMap {
    /// The index of the buffer that contains the Schur complement.
    pub buffer_index: usize,
    pub layout: SchurComplementLayout,
    /// The parent's row for each row of the Schur complement, ascending.
    parent_rows: Vec<u32>,
    runs: Vec<RowRun>,
    /// The index into `runs` of the first run of each of the parent's SIMD vectors.
    run_offsets: Vec<u32>,
    next_column: usize,
    /// Whether the child contributes to the parent's current panel. `column_offsets` has the buffer offset of each of
    /// the panel's real columns, minus [`LANES`].
    is_in_panel: bool,
    column_offsets: [u32; LANES],
}

impl ExtendAddMap {
    pub fn set_parent_rows(&mut self, parent_rows: impl Iterator<Item = u32>) {
        self.parent_rows.clear();
        self.parent_rows.extend(parent_rows);
        self.run_offsets.clear();
    }

    /// Resets to the first panel of a parent with `stride` padded rows, and computes `runs` if `parent_rows` changed.
    #[inline(always)]
    pub fn begin_front<S: Simd>(&mut self, stride: usize) {
        self.next_column = 0;
        if !self.run_offsets.is_empty() {
            return;
        }
        self.runs.clear();
        self.run_offsets.resize(stride / S::F64_LANES + 1, 0);
        let mut source_row = self.layout.pivot_count + LANES;
        for run in self.parent_rows.chunk_by(|&a, &b| (b == a + 1) & !(b as usize).is_multiple_of(S::F64_LANES)) {
            let (vector, lane) = (run[0] as usize / S::F64_LANES, run[0] as usize % S::F64_LANES);
            self.runs
                .push(RowRun { source_row: (source_row - lane) as u32, lanes: [lane as u8, (lane + run.len()) as u8] });
            self.run_offsets[vector + 1] = self.runs.len() as u32;
            source_row += run.len();
        }
        (1..self.run_offsets.len())
            .for_each(|vector| self.run_offsets[vector] = self.run_offsets[vector].max(self.run_offsets[vector - 1]));
    }

    /// Advances to the parent's panel that starts at `first_column`.
    #[inline(always)]
    pub fn advance_to_panel<const COMPONENTS: usize>(&mut self, first_column: usize) {
        (self.column_offsets, self.is_in_panel) = ([0; LANES], false);
        let remaining_columns =
            self.parent_rows[self.next_column..].iter().map(|&panel_column| panel_column as usize - first_column);
        for panel_column in remaining_columns.take_while(|&panel_column| panel_column < LANES / COMPONENTS) {
            let (start, component_stride) = self.layout.locate_column(self.layout.pivot_count + self.next_column);
            for component in 0..COMPONENTS {
                self.column_offsets[panel_column * COMPONENTS + component] =
                    (start + component * component_stride - LANES) as u32;
            }
            (self.next_column, self.is_in_panel) = (self.next_column + 1, true);
        }
    }

    /// Extend-add: adds the child's contribution to `tile`, which is SIMD vector number `row` of the current panel.
    #[inline(always)]
    pub fn extend_add_tile<S: Simd, const COMPONENTS: usize>(
        &self,
        simd: S,
        schur_buffers: &[AlignedBuffer],
        row: usize,
        tile: &mut Tile<S>,
    ) {
        /// A load at index `LANES − n` gives a mask with all bits set in lanes `n` and above.
        static LANE_MASKS: [u64; 2 * LANES] = [0, 0, 0, 0, 0, 0, 0, 0, !0, !0, !0, !0, !0, !0, !0, !0];
        if !self.is_in_panel {
            return;
        }
        for run in &self.runs[self.run_offsets[row] as usize..self.run_offsets[row + 1] as usize] {
            let mask_from_lane =
                |lane: u8| load_unaligned::<S>(bytemuck::cast_slice(&LANE_MASKS), LANES - usize::from(lane));
            let mask = simd.xor_f64s(mask_from_lane(run.lanes[0]), mask_from_lane(run.lanes[1]));
            let buffer = &schur_buffers[self.buffer_index][run.source_row as usize..];
            for component in 0..COMPONENTS {
                unrolled!(|k| if k % COMPONENTS == component && (component == 0 || self.layout.component_count == 2) {
                    tile[k] = simd.add_f64s(
                        tile[k],
                        simd.and_f64s(mask, load_unaligned::<S>(buffer, self.column_offsets[k] as usize)),
                    );
                });
            }
        }
    }
}
