//! Finite elements: hierarchical shape functions, quadrature, curved element mappings, and the numbering of degrees of
//! freedom (DOFs).

pub mod basis;
pub mod forms;
pub mod mapping;
pub mod quadrature;
pub mod reference;
pub mod space;
