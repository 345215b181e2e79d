//! The memory that training takes, and the row limit that bounds it.

use inducta_study::Study;

/// More rows do not improve networks of this size.
const MAX_ROWS: usize = 75_000;
const MAX_ROW_BYTES: usize = 450 << 20;
/// The surrogate's hidden layers, and a network's inputs and outputs, have at most about this many units.
const OTHER_UNIT_COUNT: usize = 200;

/// An estimate for the networks of one database.
pub struct TrainingMemory {
    bytes_per_row: usize,
    fixed_bytes: usize,
}

impl TrainingMemory {
    pub fn from_study(study: &Study) -> Self {
        let design_layers = study.design.iter().map(|design| &design.hidden_layers);
        let layer_lists = design_layers.chain(study.control.iter().map(|control| &control.hidden_layers));
        let unit_count = layer_lists.clone().map(|widths| widths.iter().sum()).max().unwrap_or(0) + OTHER_UNIT_COUNT;
        let count_weights =
            |widths: &Vec<usize>| widths.array_windows().map(|[inputs, outputs]| inputs * outputs).sum();
        let weight_count = layer_lists.map(count_weights).max().unwrap_or(0);
        let column_count = study.profile_positions().len() + study.variables.len() + study.constraints.len();
        Self {
            // Five copies of the table. In single precision, the activations and derivatives of two passes, and one
            // gradient for each 512 rows.
            bytes_per_row: 40 * column_count + 16 * unit_count + weight_count / 128,
            fixed_bytes: 60 * weight_count,
        }
    }

    /// The most rows that a database keeps.
    pub(crate) fn max_row_count(&self) -> usize {
        (MAX_ROW_BYTES / self.bytes_per_row).min(MAX_ROWS)
    }

    pub fn estimate_bytes(&self, sample_count: usize) -> usize {
        self.fixed_bytes + sample_count.min(self.max_row_count()) * self.bytes_per_row
    }
}
