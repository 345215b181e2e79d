//! The net flux of grey faces that reflect diffusely.
//!
//! At a node, with emissivity ε, black-body flux E and irradiation H, the radiosity is `J = ε E + (1 − ε) H` and the
//! net flux is `ε (E − H)`. On each patch H is a polynomial, which depends on the least-squares polynomials of J on
//! all patches: `H = T J + A`, where A comes from the surroundings.

use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::{solve_unit_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::{Accum, Col, Mat, Par};
use inducta_common::cancellation::Cancellation;
use inducta_common::geometry::COINCIDENCE_TOLERANCE;
use inducta_common::geometry::Point;

use crate::error::RadiationError;
use crate::exchange::Exchange;
use crate::face::Face;
use crate::lu::factorise_in_place;
use crate::patch::Surface;
use crate::resolution::{Levels, Resolution};
use crate::transfer::{PatchOperators, Transfer, build_transfer};

/// The lower bound on absorptivity. The system for a cavity of perfect reflectors would be singular.
const MIN_EMISSIVITY: f64 = 1e-13;

/// The faces of a device with their view factors. Until [`Enclosure::set_emissivity`] is called, they are black.
#[derive(Debug)]
pub struct Enclosure {
    transfer: Transfer,
    emissivity: Vec<f64>,
    /// The LU factors of `1 − T (1 − ε)`, with the row permutation in `pivots`. Empty while the faces are black.
    lu_factors: Mat<f64>,
    pivots: Vec<usize>,
    emission: Col<f64>,
    direct_irradiation: Col<f64>,
    irradiation: Col<f64>,
}

impl Enclosure {
    /// Computes the view factors. Returns `None`, at negligible cost, if no face is visible from another.
    pub fn new(faces: &[Face], levels: Levels, cancellation: &Cancellation) -> Result<Option<Self>, RadiationError> {
        if is_convex(faces) {
            return Ok(None);
        }
        let resolution = Resolution::from_levels(levels);
        let surface = Surface::new(faces, &resolution)?;
        let transfer = build_transfer(faces, &surface, Exchange::new(&surface, &resolution, cancellation)?);
        let zeros = Col::zeros(transfer.matrix.nrows());
        Ok(Some(Self {
            transfer,
            emissivity: vec![1.0; faces.iter().map(|face| face.nodes.len()).sum()],
            lu_factors: Mat::new(),
            pivots: (0..zeros.nrows()).collect(),
            emission: zeros.clone(),
            direct_irradiation: zeros.clone(),
            irradiation: zeros,
        }))
    }

    /// Sets the emissivity of each node, over all faces in order. Costs a dense factorisation if any has changed.
    /// After a cancellation the enclosure is unusable.
    pub fn set_emissivity(&mut self, emissivity: &[f64], cancellation: &Cancellation) -> Result<(), RadiationError> {
        if let Some(&invalid_value) = emissivity.iter().find(|value| !(0.0..=1.0).contains(*value)) {
            return Err(RadiationError::EmissivityOutOfRange(invalid_value));
        }
        if self.emissivity == emissivity {
            return Ok(());
        }
        self.emissivity.copy_from_slice(emissivity);
        let dof_count = self.pivots.len();
        self.lu_factors.resize_with(dof_count, dof_count, |_, _| 0.0);
        for PatchOperators { dofs, node_indices, basis, projection, .. } in &self.transfer.operators {
            let absorptivity = |node: usize| emissivity[node_indices[node]].max(MIN_EMISSIVITY);
            let reflected_basis = Mat::from_fn(node_indices.len(), dofs.len(), |node, mode| {
                (1.0 - absorptivity(node)) * basis[(mode, node)]
            });
            let columns = self.transfer.matrix.subcols(dofs.start, dofs.len());
            let lu_factors = self.lu_factors.subcols_mut(dofs.start, dofs.len());
            matmul(lu_factors, Accum::Replace, columns, projection * reflected_basis, -1.0, Par::Seq);
        }
        for index in 0..dof_count {
            self.lu_factors[(index, index)] += 1.0;
        }
        self.pivots = factorise_in_place(&mut self.lu_factors, cancellation)?;
        Ok(())
    }

    /// Writes the net flux leaving each node to `flux`, in W/m². `blackbody` is σT⁴ of each node, and `ambient` is σT⁴
    /// of that node's surroundings. The result is linear in (`blackbody`, `ambient`). Does not allocate.
    pub fn compute_net_flux(&mut self, blackbody: &[f64], ambient: &[f64], flux: &mut [f64]) {
        let reference_flux = self.solve_irradiation(blackbody, ambient);
        for (node, flux) in flux.iter_mut().enumerate() {
            *flux = self.emissivity[node] * (blackbody[node] - ambient[node]);
        }
        self.visit_irradiation(|node, irradiation| {
            flux[node] = self.emissivity[node] * (blackbody[node] - reference_flux - irradiation);
        });
    }

    /// Returns a sample of the quadrature's error in the net flux of each node: its change if only every other
    /// elevation is used. It is independent of the difference between two levels, which can vanish by chance.
    pub fn sample_flux_error(&mut self, blackbody: &[f64], ambient: &[f64]) -> Vec<f64> {
        let reference_flux = self.solve_irradiation(blackbody, ambient);
        let mut values = vec![0.0; blackbody.len()];
        self.visit_irradiation(|node, irradiation| {
            let emissivity = self.emissivity[node];
            values[node] = emissivity * blackbody[node] + (1.0 - emissivity) * (irradiation + reference_flux);
        });
        let Transfer { operators, half_lattice_change, .. } = &self.transfer;
        let radiosities: Vec<f64> = operators.iter().map(|operator| operator.compute_mean(&values)).collect();
        self.direct_irradiation.fill(0.0);
        // The matrix is symmetric, so a patch's column serves as its row.
        for (index, (operator, radiosity)) in operators.iter().zip(&radiosities).enumerate() {
            let areas = half_lattice_change.col_as_slice(index).iter();
            let from_faces_w: f64 = areas.zip(&radiosities).map(|(area, other)| area * (other - radiosity)).sum();
            let escape_area = half_lattice_change[(index, operators.len())];
            let from_surroundings_w = escape_area * (operator.compute_mean(ambient) - radiosity);
            self.direct_irradiation[operator.dofs.start] = (from_faces_w + from_surroundings_w) / operator.area();
        }
        self.add_reflections();
        self.visit_irradiation(|node, irradiation| values[node] = -self.emissivity[node] * irradiation);
        values
    }

    /// Computes `irradiation`, minus the flux that it returns.
    fn solve_irradiation(&mut self, blackbody: &[f64], ambient: &[f64]) -> f64 {
        // Only differences matter. Subtracting `reference_flux` first makes the isothermal exchange exactly zero.
        let reference_flux = blackbody[0];
        self.emission.fill(0.0);
        self.direct_irradiation.fill(0.0);
        for PatchOperators { dofs, node_indices, projection, ambient_matrix, .. } in &self.transfer.operators {
            for (column, &node) in node_indices.iter().enumerate() {
                let emitted_flux = self.emissivity[node].max(MIN_EMISSIVITY) * (blackbody[node] - reference_flux);
                for (mode, dof) in dofs.clone().enumerate() {
                    self.emission[dof] += projection[(mode, column)] * emitted_flux;
                    self.direct_irradiation[dof] += ambient_matrix[(mode, column)] * (ambient[node] - reference_flux);
                }
            }
        }
        matmul(&mut self.direct_irradiation, Accum::Add, &self.transfer.matrix, &self.emission, 1.0, Par::Seq);
        self.add_reflections();
        reference_flux
    }

    /// Computes `irradiation` from `direct_irradiation`.
    fn add_reflections(&mut self) {
        for (row, &pivot) in self.pivots.iter().enumerate() {
            self.irradiation[row] = self.direct_irradiation[pivot];
        }
        if self.lu_factors.nrows() > 0 {
            solve_unit_lower_triangular_in_place(self.lu_factors.as_ref(), self.irradiation.as_mat_mut(), Par::Seq);
            solve_upper_triangular_in_place(self.lu_factors.as_ref(), self.irradiation.as_mat_mut(), Par::Seq);
        }
    }

    /// Calls `visit` with each node from which a face is visible, and the value of `irradiation` there.
    fn visit_irradiation(&self, mut visit: impl FnMut(usize, f64)) {
        for PatchOperators { dofs, node_indices, basis, .. } in &self.transfer.operators {
            for (column, &node) in node_indices.iter().enumerate() {
                let terms = dofs.clone().zip(basis.col_as_slice(column));
                visit(node, terms.map(|(dof, mode)| self.irradiation[dof] * mode).sum());
            }
        }
    }
}

/// Whether `faces` bound one convex solid: no face points towards the axis or is concave, and every end point lies on
/// the solid side of every face's tangents.
fn is_convex(faces: &[Face]) -> bool {
    let is_supporting_tangent = |end: Point, direction: Point| {
        let is_behind = |point| direction.cross(point - end) >= -COINCIDENCE_TOLERANCE * end.distance(point);
        direction.z >= -COINCIDENCE_TOLERANCE
            && faces.iter().all(|other| is_behind(other.edge.from) && is_behind(other.edge.to))
    };
    faces.iter().all(|Face { edge, .. }| {
        edge.sweep >= 0.0
            && is_supporting_tangent(edge.from, edge.tangent_at(0.0))
            && is_supporting_tangent(edge.to, edge.tangent_at(1.0))
    })
}
