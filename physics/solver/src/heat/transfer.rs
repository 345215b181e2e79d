//! Transfers a temperature field to a higher order, or to a refined mesh.

use inducta_sparse::buffer::AlignedBuffer;
use inducta_sparse::solve_dense;

use super::interpolation::ElementPoint;
use super::problem::HeatProblem;
use crate::element::forms::BilinearForms;
use crate::error::SolveError;
use crate::mesh::Parent;

impl HeatProblem {
    /// Converts the coefficients `field` of `coarse`, which has the same mesh and a lower order, to this basis.
    pub fn prolong_field(&self, coarse: &Self, field: &[f64]) -> Vec<f64> {
        let mut prolonged = self.dofs.space.zero_vector();
        for (block, element) in self.elements.iter().enumerate() {
            let (entries, coarse_entries) = (self.dofs.space.block_dofs(block), coarse.dofs.space.block_dofs(block));
            for (mode, coarse_entry) in element.reference.iter_embedded_modes([coarse.order; 2]).zip(coarse_entries) {
                prolonged[entries[mode].dof as usize] = field[coarse_entry.dof as usize];
            }
        }
        prolonged
    }

    /// Returns `field` minus the prolongation of `coarse_field`, which belongs to `coarse`.
    pub fn subtract_coarse_field(&self, field: &[f64], coarse: &Self, coarse_field: &[f64]) -> Vec<f64> {
        field.iter().zip(self.prolong_field(coarse, coarse_field)).map(|(value, coarse)| value - coarse).collect()
    }

    /// The degrees of freedom of element `block` that the next lower order lacks.
    pub fn iter_highest_order_dofs(&self, block: usize) -> impl Iterator<Item = usize> {
        let mut lower_modes = self.elements[block].reference.iter_embedded_modes([self.order - 1; 2]).peekable();
        let entries = self.dofs.space.block_dofs(block).iter();
        entries
            .filter(move |entry| lower_modes.next_if_eq(&usize::from(entry.mode)).is_none())
            .map(|entry| entry.dof as usize)
    }

    /// Projects `field` of `source` onto each element of this problem, whose mesh is refined from that of `source`.
    /// Adjacent elements may disagree on a shared coefficient, so the result is only fit for an initial guess.
    pub fn project_field(&self, source: &Self, field: &[f64], parents: &[Parent]) -> Result<Vec<f64>, SolveError> {
        let (space, mut forms, [mut moments, mut mass]) =
            (&self.dofs.space, BilinearForms::default(), <[AlignedBuffer; 2]>::default());
        let mut projected = self.create_uniform_field(0.0);
        for (block, (element, &mesh_element)) in self.elements.iter().zip(&self.dofs.elements).enumerate() {
            let (reference, parent) = (&element.reference, &parents[mesh_element]);
            let source_block = source.dofs.element_blocks[parent.element].expect("a child has its parent's region");
            let to_source_point =
                |&point| ElementPoint { block: source_block, reference_point: parent.map_reference_point(point) };
            let mut values = source.interpolate_field(field, reference.points.iter().map(to_source_point));
            values.iter_mut().zip(&reference.weights).for_each(|(value, weight)| *value *= weight);
            let moments = moments.get_scratch(reference.mode_count);
            reference.project_onto_modes(&values, moments);
            forms.compute_mass_matrix(reference, &reference.weights, &mut mass);
            let mass_entry =
                |row: usize, column: usize| mass[row.min(column) * reference.mode_stride() + row.max(column)];
            let coefficients = solve_dense(mass_entry, &moments[..reference.mode_count]).ok_or(SolveError::Singular)?;
            for entry in
                space.block_dofs(block).iter().filter(|entry| (entry.dof as usize) < space.symbolic.free_dof_count)
            {
                projected[entry.dof as usize] = f64::from(entry.sign) * coefficients[usize::from(entry.mode)];
            }
        }
        Ok(projected)
    }
}
