//! Static condensation of solid turns: eliminating a turn's interior degrees of freedom leaves a superelement, whose
//! matrix is the Schur complement on the turn's boundary: S = A_bb − A_bi A_ii⁻¹ A_ib, for A = K + jωM.
//!
//! Turns that differ only by an axial translation share a matrix, so a solenoid needs one condensation. The matrix also
//! gives the turn's loss, so the interior field is never recovered.

use inducta_common::cancellation::Cancellation;
use inducta_sparse::buffer::AlignedBuffer;
use inducta_sparse::dense::pad_to_lanes;
use inducta_sparse::gmres::dot;
use inducta_sparse::numeric::{AssemblyContext, NumericFactorisation};
use inducta_sparse::symbolic::Stage;

use super::dof_map::{build_turn_space, count_boundary_modes};
use super::matrices::ElementMatrices;
use crate::element::space::FunctionSpace;
use crate::error::{SolveError, check_cancellation};
use crate::model::Model;

/// A turn with more boundary edges is not condensed, since its dense matrix would cost more than its elements.
const MAX_BOUNDARY_EDGES: usize = 24;

struct Superelement {
    /// The index of the turn that it is computed from.
    representative: usize,
    mode_count: usize,
    /// The real and the imaginary part at each supply's frequency: lower triangles in padded columns.
    schur_complements: Vec<[AlignedBuffer; 2]>,
}

#[derive(Default)]
pub struct CondensedTurns {
    superelements: Vec<Superelement>,
    /// The index into `superelements` of each of the mesh's turns; `None` if it is not condensed.
    superelement_indices: Vec<Option<usize>>,
}

impl CondensedTurns {
    /// Groups congruent turns into superelements. [`Self::condense_interiors`] computes their matrices.
    pub fn new(model: &Model) -> Self {
        let (turn_meshes, mut turns) = (&model.mesh.turns, Self::default());
        for (turn_index, turn) in turn_meshes.iter().enumerate() {
            if !turn.is_unrefined() {
                turns.superelement_indices.push(None);
                continue;
            }
            let mut superelement_index = turns
                .superelements
                .iter()
                .position(|superelement| turn_meshes[superelement.representative].is_axial_translation_of(turn));
            if superelement_index.is_none() && turn.boundary_edge_count() <= MAX_BOUNDARY_EDGES {
                superelement_index = Some(turns.superelements.len());
                turns.superelements.push(Superelement {
                    representative: turn_index,
                    mode_count: count_boundary_modes(&model.mesh, turn),
                    schur_complements: Vec::new(),
                });
            }
            turns.superelement_indices.push(superelement_index);
        }
        turns
    }

    /// Returns the number of matrix entries stored for one supply.
    pub fn count_matrix_entries(&self) -> usize {
        self.superelements
            .iter()
            .map(|superelement| 2 * superelement.mode_count * pad_to_lanes(superelement.mode_count))
            .sum()
    }

    pub fn condense_interiors(
        &mut self,
        model: &Model,
        matrices: &mut ElementMatrices,
        cancellation: &Cancellation,
    ) -> Result<(), SolveError> {
        self.superelements
            .iter_mut()
            .try_for_each(|superelement| superelement.compute_schur_complements(model, matrices, cancellation))
    }

    /// Returns the index of the turn whose matrix `turn` shares, or `None` if it is not condensed.
    pub fn find_representative(&self, turn: usize) -> Option<usize> {
        Some(self.superelements[(*self.superelement_indices.get(turn)?)?].representative)
    }

    fn superelement(&self, turn: usize) -> &Superelement {
        &self.superelements[self.superelement_indices[turn].expect("only a condensed turn is a block")]
    }

    pub fn assemble_turn(&self, turn: usize, (space, block): (&FunctionSpace, usize), assembly: &mut AssemblyContext) {
        let Superelement { mode_count, schur_complements, .. } = self.superelement(turn);
        let parts = schur_complements.iter().map(|parts| parts.each_ref().map(|part| (&part[..], 1.0)));
        space.assemble_complex(block, *mode_count, parts, assembly);
    }

    /// Returns ω ∫ σ (φ − U)² / r for the real or imaginary part of a field, from the block's `coefficients`. The sum
    /// over both parts is Im(xᴴ A x), to which the eliminated rows add nothing, since A x is zero in them.
    pub fn compute_loss(&self, turn: usize, supply: usize, coefficients: &[f64]) -> f64 {
        self.compute_quadratic_form(turn, supply, 1, coefficients)
    }

    /// Returns xᵀ S x, for the real (`part` 0) or the imaginary (1) part S of the turn's matrix.
    pub fn compute_quadratic_form(&self, turn: usize, supply: usize, part: usize, coefficients: &[f64]) -> f64 {
        let Superelement { mode_count, schur_complements, .. } = self.superelement(turn);
        let columns = schur_complements[supply][part]
            .chunks_exact(pad_to_lanes(*mode_count))
            .zip(&coefficients[..*mode_count])
            .enumerate();
        let term = |(j, (column, &coefficient)): (usize, (&[f64], &f64))| {
            coefficient * (2.0 * dot(&column[j..*mode_count], &coefficients[j..*mode_count]) - column[j] * coefficient)
        };
        columns.map(term).sum()
    }

    pub fn mode_count(&self, turn: usize) -> usize {
        self.superelement(turn).mode_count
    }
}

impl Superelement {
    fn compute_schur_complements(
        &mut self,
        model: &Model,
        matrices: &mut ElementMatrices,
        cancellation: &Cancellation,
    ) -> Result<(), SolveError> {
        let turn = &model.mesh.turns[self.representative];
        let space = build_turn_space(model, turn);
        // No stage needs back-substitution, and a turn's temperature is fixed.
        let mut factors =
            NumericFactorisation::new(&space.symbolic, matrices.angular_frequencies.len(), Stage::Varying);
        factors.factorise_stages(&space.symbolic, &[Stage::Real, Stage::Complex], &mut |block, assembly| {
            check_cancellation(cancellation)?;
            matrices.assemble_element(
                model,
                turn.elements.start + block,
                (&space, block),
                &|_, _, _| {},
                false,
                assembly,
            )
        })?;
        self.schur_complements = (0..matrices.angular_frequencies.len())
            .map(|supply| factors.extract_schur_complement(&space.symbolic, supply))
            .collect();
        Ok(())
    }
}
