//! Discretisation parameters for each resolution level.

/// The limit on degrees of freedom (DOFs). At this size the three dense matrices take up to 1.2 GB.
pub const MAX_DOF_COUNT: usize = 7_000;
/// The limit on facet count times sweep count: a few seconds of work. Only coils of hundreds of turns reach it.
const MAX_FACET_SWEEPS: usize = 40_000_000;
/// Above this plane count the limit grows in proportion, so that a higher level does not have fewer lines.
const LIMIT_PLANE_COUNT: usize = 800;
const MIN_REDUCED_PLANE_COUNT: usize = 128;

/// Each level reduces its part of the error about threefold. A level above the highest equals the highest.
#[derive(Clone, Copy, Debug)]
pub struct Levels {
    /// Of the radiosity polynomials.
    pub radiosity: usize,
    /// Of the facets and the lines, which set the accuracy of the view factors and most of the cost.
    pub view_factors: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Resolution {
    /// The number of coefficients of the radiosity polynomial on a long face.
    pub mode_count: usize,
    /// Above this DOF count, short faces get lower polynomial degrees.
    pub dof_budget: usize,
    /// The largest angle that one facet of an arc may span, in radians.
    pub max_facet_angle: f64,
    /// The number of planes that intersect the heated parts.
    pub plane_count: usize,
    /// The number of elevations per plane. Must be even.
    pub elevation_count: usize,
    /// `plane_count` is doubled if the facet count is below this value.
    pub plane_doubling_threshold: usize,
}

/// For each level: `mode_count`, `dof_budget`, `max_facet_angle`, `plane_count`, `elevation_count` and
/// `plane_doubling_threshold`. The facets, planes and modes all change, so two levels share few errors.
const LEVELS: [(usize, usize, f64, usize, usize, usize); 8] = [
    (3, 450, 0.14, 64, 4, 64),
    (4, 600, 0.1, 128, 4, 64),
    (5, 1_200, 0.063, 230, 6, 100),
    (6, 2_000, 0.04, 512, 8, 200),
    (7, 3_000, 0.028, 800, 10, 0),
    (8, 4_000, 0.02, 1_280, 12, 0),
    (8, 5_000, 0.014, 2_000, 14, 0),
    (8, 6_000, 0.01, 3_000, 16, 0),
];

impl Resolution {
    pub fn from_levels(levels: Levels) -> Self {
        let get_parameters = |level: usize| LEVELS[level.min(LEVELS.len() - 1)];
        let (mode_count, dof_budget, ..) = get_parameters(levels.radiosity);
        let (.., max_facet_angle, plane_count, elevation_count, plane_doubling_threshold) =
            get_parameters(levels.view_factors);
        Self { mode_count, dof_budget, max_facet_angle, plane_count, elevation_count, plane_doubling_threshold }
    }

    /// Doubles `plane_count` if `facet_count` is small, since sweeps are then cheap. Reduces it if `facet_count` is
    /// very large, since the facets' errors average out, but not below `MIN_REDUCED_PLANE_COUNT`.
    pub fn adapt_to_facet_count(self, facet_count: usize) -> Self {
        let min_plane_count = self.plane_count.min(MIN_REDUCED_PLANE_COUNT);
        let max_plane_count =
            if facet_count < self.plane_doubling_threshold { 2 * self.plane_count } else { self.plane_count };
        let max_facet_sweeps = MAX_FACET_SWEEPS / LIMIT_PLANE_COUNT * self.plane_count.max(LIMIT_PLANE_COUNT);
        Self {
            plane_count: (max_facet_sweeps / (facet_count * self.elevation_count))
                .clamp(min_plane_count, max_plane_count),
            ..self
        }
    }
}
