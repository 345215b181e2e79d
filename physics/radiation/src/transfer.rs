//! Builds the map from radiosity to irradiation, `H = T J + A`, from the exchange integrals.
//!
//! The quadrature slightly over- or underweights each part of a patch. Two measures keep that error out of T. The
//! variation of H along a patch is a least-squares fit with the quadrature's own weights, in which their error cancels.
//! The mean of H comes from the net exchange with each other patch, which is the same for both patches, after a
//! symmetric scaling that makes each patch's view factors sum to one.

use std::ops::Range;

use faer::linalg::solvers::Solve;
use faer::{Col, ColRef, Mat, Row, Scale};

use crate::exchange::Exchange;
use crate::face::Face;
use crate::patch::{Patch, Surface};

/// The weight of a patch's own radiosity in its least-squares fit. It regularises patches that few lines intersect.
const REGULARISATION_WEIGHT: f64 = 1e-10;
/// Each iteration of the symmetric scaling at least halves a patch's own residual.
const SCALING_ITERATIONS: usize = 5;

/// The matrices that map between a patch's nodal values and its polynomial coefficients.
#[derive(Debug)]
pub struct PatchOperators {
    pub dofs: Range<usize>,
    pub node_indices: Vec<usize>,
    node_areas: Vec<f64>,
    /// The modes (rows) at the nodes (columns).
    pub basis: Mat<f64>,
    /// Maps nodal values to the coefficients of their least-squares polynomial.
    pub projection: Mat<f64>,
    /// Maps the ambient flux at the nodes to A.
    pub ambient_matrix: Mat<f64>,
    /// The integrals of the modes' products, m².
    mass_matrix: Mat<f64>,
}

/// The exchange between the patches from which a face is visible. Other patches need no DOFs.
#[derive(Debug)]
pub struct Transfer {
    pub operators: Vec<PatchOperators>,
    /// The matrix T.
    pub matrix: Mat<f64>,
    /// The change of the exchange area between each two patches if only the half lattice is used, m². The last column
    /// is for the surroundings.
    pub half_lattice_change: Mat<f64>,
}

pub fn build_transfer(faces: &[Face], surface: &Surface, exchange: Exchange) -> Transfer {
    let Exchange { exchange_matrix, face_moments, escape_moments, half_lattice_areas } = exchange;
    // A patch so small that no line intersects it stays active, so that it leaks no energy from a cavity.
    let sees_faces = |&patch_index: &usize| face_moments[patch_index][0] > 0.0 || escape_moments[patch_index][0] == 0.0;
    let active_patches: Vec<usize> = (0..surface.patches.len()).filter(sees_faces).collect();
    let active_dofs: Vec<usize> =
        active_patches.iter().flat_map(|&patch_index| surface.patches[patch_index].dofs.clone()).collect();

    let mut node_offsets = vec![0];
    for face in faces {
        node_offsets.push(node_offsets[node_offsets.len() - 1] + face.nodes.len());
    }
    let mut operators: Vec<PatchOperators> = Vec::with_capacity(active_patches.len());
    for &patch_index in &active_patches {
        let first_dof = operators.last().map_or(0, |operator| operator.dofs.end);
        operators.push(PatchOperators::new(&surface.patches[patch_index], faces, &node_offsets, first_dof));
    }
    // `matrix` holds the transpose of T until the end, so that each patch updates contiguous columns.
    let mut matrix = Mat::from_fn(active_dofs.len(), active_dofs.len(), |row, column| {
        exchange_matrix[(active_dofs[row], active_dofs[column])]
    });
    drop(exchange_matrix);
    let patch_count = operators.len();
    let mut areas = Mat::from_fn(patch_count, patch_count + 1, |row, column| match operators.get(column) {
        Some(other) => matrix[(operators[row].dofs.start, other.dofs.start)],
        None => escape_moments[active_patches[row]][0],
    });
    let mut half_lattice_change = Mat::from_fn(patch_count, patch_count + 1, |row, column| {
        half_lattice_areas[(active_patches[row], *active_patches.get(column).unwrap_or(&surface.patches.len()))]
    });
    drop(half_lattice_areas);
    let scales = normalise_areas(&operators, &mut areas);
    normalise_areas(&operators, &mut half_lattice_change);
    half_lattice_change -= areas;
    let scaled_dof_ranges: Vec<_> =
        operators.iter().map(|operator| operator.dofs.clone()).zip(scales.iter().copied()).collect();

    for ((operator, &patch_index), &scale) in operators.iter_mut().zip(&active_patches).zip(scales.iter()) {
        let (first_dof, mode_count) = (operator.dofs.start, operator.dofs.len());
        let gram_matrix = |moments: &[f64]| Mat::from_fn(mode_count, mode_count, |row, column| moments[row + column]);
        let (escape_gram, regularisation) =
            (gram_matrix(&escape_moments[patch_index]), &operator.mass_matrix * Scale(REGULARISATION_WEIGHT));
        let inverse_gram = invert_matrix(&(gram_matrix(&face_moments[patch_index]) + &escape_gram + &regularisation));
        let mut columns = matrix.subcols_mut(first_dof, mode_count);

        // The incident power, as one linear form in J and another in the ambient flux: the integral over the lines,
        // plus the patch's own radiosity times `area_deficit`, the area that the quadrature misses.
        let from_surroundings = escape_gram.row(0) * Scale(scale);
        let mut from_faces = Row::zeros(active_dofs.len());
        let mut area_deficit = operator.mass_matrix.row(0) - &from_surroundings;
        for (dofs, other_scale) in &scaled_dof_ranges {
            for dof in dofs.clone() {
                from_faces[dof] = scale * other_scale * columns[(dof, 0)];
            }
            for mode in 0..mode_count {
                area_deficit[mode] -= scale * other_scale * columns[(dofs.start, mode)];
            }
        }
        let mut diagonal_block = from_faces.subcols_mut(first_dof, mode_count);
        diagonal_block += area_deficit;

        let mut diagonal_block = columns.as_mut().subrows_mut(first_dof, mode_count);
        diagonal_block += regularisation;
        let rows = operator.shift_to_integrals(&inverse_gram * columns.as_ref().transpose(), from_faces);
        columns.copy_from(rows.transpose());
        operator.ambient_matrix =
            operator.shift_to_integrals(inverse_gram * escape_gram, from_surroundings) * &operator.projection;
    }
    Transfer { operators, matrix: matrix.transpose().to_owned(), half_lattice_change }
}

/// Scales each exchange area `areas[(i, j)]` by `d[i] * d[j]`, so that each patch's total equals its area. Returns the
/// factors `d`. The last is that of the surroundings, which is 1.
fn normalise_areas(operators: &[PatchOperators], areas: &mut Mat<f64>) -> Col<f64> {
    let mut scales = Col::ones(areas.ncols());
    for _ in 0..SCALING_ITERATIONS {
        let totals = &*areas * &scales;
        for ((scale, operator), total) in scales.iter_mut().zip(operators).zip(totals.iter()) {
            let required_scale = operator.area() / total;
            *scale = if required_scale.is_finite() { f64::sqrt(*scale * required_scale) } else { 1.0 };
        }
    }
    for (column, &column_scale) in areas.col_iter_mut().zip(scales.iter()) {
        column.iter_mut().zip(scales.iter()).for_each(|(area, scale)| *area *= scale * column_scale);
    }
    scales
}

impl PatchOperators {
    fn new(patch: &Patch, faces: &[Face], node_offsets: &[usize], first_dof: usize) -> Self {
        let (mut node_indices, mut coordinates, mut areas, mut start_fraction) =
            (Vec::new(), Vec::new(), Vec::new(), 0.0);
        for &face_index in &patch.face_indices {
            let length_fraction = faces[face_index].edge.length() / patch.edge.length();
            node_indices.extend(node_offsets[face_index]..node_offsets[face_index + 1]);
            coordinates.extend(
                faces[face_index]
                    .nodes
                    .iter()
                    .map(|node| 2.0 * (start_fraction + length_fraction * node.arc_length_fraction) - 1.0),
            );
            areas.extend(faces[face_index].nodes.iter().map(|node| node.area));
            start_fraction += length_fraction;
        }
        let mode_count = patch.dofs.len();
        let basis = Mat::from_fn(mode_count, node_indices.len(), |mode, node| coordinates[node].powi(mode as i32));
        let weighted_basis = &basis * ColRef::from_slice(&areas).as_diagonal();
        let mass_matrix = &weighted_basis * basis.transpose();
        Self {
            dofs: first_dof..first_dof + mode_count,
            node_indices,
            node_areas: areas,
            basis,
            projection: invert_matrix(&mass_matrix) * weighted_basis,
            ambient_matrix: Mat::new(),
            mass_matrix,
        }
    }

    /// In m².
    pub fn area(&self) -> f64 {
        self.mass_matrix[(0, 0)]
    }

    /// Returns the mean over the patch of `values`, which covers the nodes of all faces.
    pub fn compute_mean(&self, values: &[f64]) -> f64 {
        let terms = self.node_indices.iter().zip(&self.node_areas).map(|(&node, area)| area * values[node]);
        terms.sum::<f64>() / self.area()
    }

    /// Adds a constant to each column's polynomial, so that its integral over the patch equals its entry in
    /// `integrals`.
    fn shift_to_integrals(&self, mut polynomials: Mat<f64>, integrals: Row<f64>) -> Mat<f64> {
        let shift = (integrals - self.mass_matrix.row(0) * &polynomials) / Scale(self.area());
        let mut constants = polynomials.row_mut(0);
        constants += shift;
        polynomials
    }
}

fn invert_matrix(matrix: &Mat<f64>) -> Mat<f64> {
    matrix.partial_piv_lu().solve(Mat::<f64>::identity(matrix.nrows(), matrix.nrows()))
}
