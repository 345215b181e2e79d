//! The adjoint field of a weighted Joule loss. K + jωM is symmetric, so it needs only one more substitution.

use std::f64::consts::TAU;

use inducta_sparse::buffer::AlignedBuffer;

use super::problem::{MagneticProblem, Phasors};
use crate::element::reference::ReferenceElement;
use crate::medium::Region;
use crate::model::Model;

impl MagneticProblem {
    /// Returns the adjoint of `∫ w p dV` over the bodies, where p is the Joule heat density of `field`. The functional
    /// changes by the real part of the adjoint times a change of the load. `get_weights` returns w at the quadrature
    /// points of an element. The problem must have been solved on the full domain.
    pub fn solve_loss_adjoint(
        &self,
        model: &Model,
        supply: usize,
        field: &Phasors,
        get_weights: impl Fn(usize, &ReferenceElement) -> Vec<f64>,
    ) -> Phasors {
        let (space, omega) = (&self.dofs.space, self.angular_frequency(supply));
        let ([mut local, mut values], mut adjoint) =
            (<[AlignedBuffer; 2]>::default(), [space.zero_vector(), space.zero_vector()]);
        for (index, element) in model.mesh.elements.iter().enumerate() {
            let (Region::Body(_), Some((reference, conductances))) =
                (element.region, self.matrices.conductances(index))
            else {
                continue;
            };
            let weights = get_weights(index, reference);
            // The derivative of |φ|² is 2 conj(φ).
            for ((component, load), sign) in field.iter().zip(&mut adjoint).zip([1.0, -1.0]) {
                let values = values.get_scratch(reference.point_stride());
                reference.evaluate_field(self.gather_coefficients(index, component, &mut local).0, values);
                for ((value, conductance), weight) in values.iter_mut().zip(conductances).zip(&weights) {
                    *value *= 2.0 * sign * TAU * omega * omega * conductance * weight;
                }
                reference.project_onto_modes(values, local.get_scratch(reference.mode_count));
                space.scatter_load(self.dofs.element_blocks[index], &local, load);
            }
        }
        adjoint.iter_mut().for_each(|load| load[space.symbolic.free_dof_count..].fill(0.0));
        let [re, im] = &mut adjoint;
        self.factors.solve_in_place(&space.symbolic, supply, &mut [re, im]);
        adjoint
    }
}
