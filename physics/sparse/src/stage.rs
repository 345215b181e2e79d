//! The stages that divide the fronts by how often they are factorised.

/// What a block's matrix depends on, and so when it is factorised. A front has the latest stage in its subtree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Real, and independent of the frequency.
    #[default]
    Real,
    /// Complex, and independent of the temperature.
    Complex,
    /// Complex, and dependent on the temperature.
    Varying,
}

impl Stage {
    /// The number of `f64` values per matrix entry: 1 if real, 2 if complex.
    pub(crate) fn component_count(self) -> usize {
        if self == Self::Real { 1 } else { 2 }
    }

    /// The number of copies of a front that `matrix_count` matrices need. They share the real fronts.
    pub(crate) fn copy_count(self, matrix_count: usize) -> usize {
        if self == Self::Real { 1 } else { matrix_count }
    }
}
