//! The reasons why an enclosure cannot be built or solved.

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum RadiationError {
    #[error(
        "radiation between the faces needs {dof_count} unknowns, and the limit is {limit}; \
         use fewer turns and parts, or a stranded `winding`"
    )]
    TooManyDofs { dof_count: usize, limit: usize },
    #[error("the radiating surface is not closed: no face continues it at r = {r} m, z = {z} m")]
    OpenSurface { r: f64, z: f64 },
    #[error("radiating faces intersect; widen the narrowest gap between curved faces, or close it")]
    IntersectingFaces,
    #[error("emissivity must lie between 0 and 1, but is {0}")]
    EmissivityOutOfRange(f64),
    #[error("the computation of view factors was cancelled")]
    Cancelled,
}
