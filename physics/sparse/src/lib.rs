//! A multifrontal LDLᵀ sparse direct solver for real and complex symmetric systems, and GMRES.
//!
//! Library factorisations of complex matrices are Hermitian or general. This one is complex symmetric, takes
//! unassembled element matrices, and reuses the fronts that do not depend on the frequency or the temperature. It does
//! not pivot, so a matrix must be K + jM with K and M positive semidefinite and K + M positive definite.
//!
//! A solve has three steps, which are also the order in which to read the crate:
//!
//! 1. [`symbolic::SymbolicFactorisation::new`] takes groups of degrees of freedom (DOFs) and the blocks (elements)
//!    that couple them. A group's [`symbolic::DofRole`] marks Dirichlet DOFs and those that static condensation
//!    retains; a block's [`symbolic::Stage`] says how often it changes. `ordering` builds the elimination tree, and
//!    [`symbolic`] numbers the DOFs and forms the fronts.
//! 2. [`numeric::NumericFactorisation::factorise_stages`] visits the fronts, children first. The caller adds each
//!    block's matrix through [`assembly`], `frontal_matrix` eliminates the pivots, and the `schur_complement` waits
//!    in `schur_storage` for the parent's extend-add.
//! 3. [`numeric::NumericFactorisation::solve_in_place`] runs the `substitution` through the fronts. Alternatively,
//!    [`numeric::NumericFactorisation::extract_schur_complement`] returns the condensed matrix.
//!
//! The kernels in [`dense`] work on padded columns in a [`buffer::AlignedBuffer`], at the vector width that `simd`
//! selects at run time. [`gmres`] and [`solve_dense`] are independent of the rest.

pub mod assembly;
pub mod buffer;
pub mod dense;
mod dense_lu;
mod frontal_matrix;
pub mod gmres;
mod index_lists;
pub mod numeric;
mod ordering;
mod schur_complement;
mod schur_storage;
mod simd;
mod stage;
mod substitution;
pub mod symbolic;
#[cfg(test)]
mod tests;

pub use dense_lu::solve_dense;
