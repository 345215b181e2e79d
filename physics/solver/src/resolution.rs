//! The parameters of the initial mesh, and the tolerances, for each accuracy. They are independent of the device.

use inducta_common::solution::Accuracy;

use crate::element::basis::MAX_ORDER;

/// The highest level. An element's order is at most 5 above its level.
pub const MAX_LEVEL: usize = MAX_ORDER - 5;

#[derive(Clone, Copy, Debug)]
pub struct Resolution {
    /// The level of the initial mesh. Each level adds one to every polynomial order, and refines the view factors.
    pub level: usize,
    /// The maximum ratio of an edge's length to its distance from a corner, in air and in bodies.
    pub air_grading_ratio: f64,
    pub body_grading_ratio: f64,
    /// Scales the element size at corners where a field is singular.
    pub corner_size_factor: f64,
    /// The number of skin depths that one element may span in a body, and in a turn.
    pub body_skin_depths_per_element: f64,
    pub turn_skin_depths_per_element: f64,
    /// The depth, in skin depths, to which boundary layers extend. No order resolves the field in the large element
    /// below them, so the error estimate cannot see it. Its share of the loss is e⁻⁸ at a depth of 4.
    pub decayed_skin_depths: f64,
    /// The error that refinement aims at, as a multiple of the default accuracy's tolerances.
    pub target_error: f64,
    /// The error, in the same unit, above which a solve fails once it cannot be refined further.
    pub max_error: f64,
    /// Newton's method stops once the estimated error, relative to the absolute temperature, is below this.
    pub newton_tolerance: f64,
}

impl Resolution {
    pub fn from_accuracy(accuracy: Accuracy) -> Self {
        // `Finest` checks `Fine`, and promises no more than that does.
        let (level_increment, corner_size_factor, target_error, max_error) = match accuracy {
            Accuracy::Default => (0, 1.0, 1.0, 1.0),
            Accuracy::Fine => (2, 0.53, 0.1, 0.1),
            Accuracy::Finest => (4, 0.19, 0.03, 0.1),
        };
        Self {
            level: 1 + level_increment,
            air_grading_ratio: 2.53,
            body_grading_ratio: 2.27,
            corner_size_factor,
            body_skin_depths_per_element: 4.3 * (1.0 + 0.1 * level_increment as f64),
            turn_skin_depths_per_element: 2.4 * (1.0 + 0.2 * level_increment as f64),
            decayed_skin_depths: 4.0 - f64::ln(target_error) / 2.0,
            target_error,
            max_error,
            newton_tolerance: 2e-5 / 4f64.powi(level_increment as i32),
        }
    }

    /// Polynomial order of the magnetic field. In and next to conductors it is usually one higher.
    pub fn magnetic_order(&self) -> usize {
        self.level + 3
    }
}
