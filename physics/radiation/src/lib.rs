//! Grey, diffuse radiation between the faces of an axisymmetric device, with shading.
//!
//! Two faces exchange heat along the straight lines that join them, so the exchange is an integral over all lines in
//! space. By symmetry a line has three coordinates: the distance `b` of its vertical plane from the axis, its elevation
//! `θ`, and its offset `p` within that plane. For given `b` and `θ`, one sweep-line pass over the device's section
//! computes the visibility between faces exactly. Only `b` and `θ` need a quadrature, and no kernel is singular.
//!
//! Every line segment transports the difference of the radiosities at its two ends. So, for any quadrature, the
//! exchange is symmetric, conserves energy, vanishes between equal temperatures, and has no leakage from a closed
//! cavity. A thin gap needs no special treatment, since all its segments are short.
//!
//! | Module | Responsibility |
//! |---|---|
//! | `patch` | groups the faces, and chooses the degree of the radiosity polynomial on each group |
//! | `facet` | discretises the patches as closed loops of cone frusta |
//! | `lattice` | the quadrature over `b` and `θ` |
//! | `section` | intersects the loops with a plane |
//! | `sweep` | finds the strips of parallel lines between the section's curves |
//! | `exchange` | accumulates the strips into the exchange matrix |
//! | `transfer` | builds the transfer matrix from radiosity to irradiation |
//! | `enclosure` | solves the radiosity equations, with `lu` |

mod enclosure;
mod error;
mod exchange;
mod face;
mod facet;
mod lattice;
mod lu;
mod patch;
mod resolution;
mod section;
mod sweep;
mod transfer;

pub use enclosure::Enclosure;
pub use error::RadiationError;
pub use face::{Face, Node};
pub use resolution::Levels;
