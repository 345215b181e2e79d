//! The change of a field in a condensed turn between two orders. It is taken on the turn's boundary, and its energy is
//! that of its extension by the turn's matrix.

use inducta_sparse::buffer::AlignedBuffer;

use super::problem::{MagneticProblem, Phasors};

/// The least ratio of the energy of a side's next mode to that of the mode two degrees lower, where a side is one
/// element. The field on it is then nearly symmetric, so every second order adds almost nothing.
const SYMMETRIC_MODE_DECAY: f64 = 0.3;

impl MagneticProblem {
    /// Returns the energy in `turn` of the difference of `fields`, which belong to `coarse` and to this problem, or
    /// `None` if the turn is not condensed. The order of `coarse` is one lower.
    pub fn compute_turn_change(&self, coarse: &Self, turn: usize, supply: usize, fields: [&Phasors; 2]) -> Option<f64> {
        self.turns.find_representative(turn)?;
        let block = self.dofs.element_blocks[self.mesh.turns[turn].elements.start];
        let edge_count = self.mesh.turns[turn].boundary_edge_count();
        // Each edge has its first vertex and its side modes. The last mode is U.
        let [coarse_stride, stride] = [coarse, self].map(|problem| problem.turns.mode_count(turn) / edge_count);
        let compute_energy = |coefficients: &[f64]| -> f64 {
            (0..2).map(|part| self.turns.compute_quadratic_form(turn, supply, part, coefficients).abs()).sum()
        };
        let ([mut coarse_buffer, mut buffer], mut energy) = (<[AlignedBuffer; 2]>::default(), 0.0);
        for (coarse_component, component) in fields[0].iter().zip(fields[1]) {
            let coarse_local = coarse.dofs.space.gather_coefficients(block, coarse_component, &mut coarse_buffer);
            let difference = self.dofs.space.gather_coefficients(block, component, &mut buffer);
            if edge_count == 4 {
                let mut second_highest = vec![0.0; difference.len()];
                (0..edge_count)
                    .map(|edge| (edge + 1) * stride - 2)
                    .for_each(|mode| second_highest[mode] = difference[mode]);
                energy += SYMMETRIC_MODE_DECAY * compute_energy(&second_highest);
            }
            for (mode, value) in coarse_local[..coarse.turns.mode_count(turn)].iter().enumerate() {
                difference[mode / coarse_stride * stride + mode % coarse_stride] -= value;
            }
            energy += compute_energy(difference);
        }
        Some(energy)
    }
}
