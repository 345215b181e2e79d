//! The normalised search space: the unit hypercube of the free variables.

/// The transform under which a variable is treated as linear.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scale {
    Linear,
    /// Requires positive values.
    Logarithmic,
}

impl Scale {
    #[inline]
    pub fn apply(self, value: f64) -> f64 {
        match self {
            Self::Linear => value,
            Self::Logarithmic => value.ln(),
        }
    }

    #[inline]
    pub fn apply_inverse(self, scaled_value: f64) -> f64 {
        match self {
            Self::Linear => scaled_value,
            Self::Logarithmic => scaled_value.exp(),
        }
    }
}

/// A free variable, whose range maps to the coordinates 0 to 1.
pub struct Axis {
    variable_index: usize,
    min: f64,
    max: f64,
    scale: Scale,
    /// The scaled value at coordinate 0.
    origin: f64,
    length: f64,
}

impl Axis {
    /// Requires `min` < `max`.
    pub fn new(variable_index: usize, min: f64, max: f64, scale: Scale) -> Self {
        let origin = scale.apply(min);
        Self { variable_index, min, max, scale, origin, length: scale.apply(max) - origin }
    }

    /// The variable's index in a point.
    pub fn variable_index(&self) -> usize {
        self.variable_index
    }

    /// The increase in the scaled value from coordinate 0 to 1.
    pub fn length(&self) -> f64 {
        self.length
    }

    fn normalise_value(&self, value: f64) -> f64 {
        ((self.scale.apply(value) - self.origin) / self.length).clamp(0.0, 1.0)
    }

    fn denormalise_coordinate(&self, coordinate: f64) -> f64 {
        match coordinate {
            ..1e-9 => self.min,
            0.999_999_999.. => self.max,
            _ => self.scale.apply_inverse(self.origin + coordinate * self.length).clamp(self.min, self.max),
        }
    }
}

type ValidityPredicate<'a> = Box<dyn Fn(&[f64]) -> bool + Sync + 'a>;

pub struct SearchSpace<'a> {
    base_point: Vec<f64>,
    axes: Vec<Axis>,
    is_valid_point: ValidityPredicate<'a>,
}

impl<'a> SearchSpace<'a> {
    /// A variable without an axis keeps its value in `base_point`. `is_valid_point` returns false where an evaluation
    /// is known to fail, or where no optimum may lie. It must be cheap: locating the boundary takes about 13
    /// calls per axis.
    pub fn new(base_point: Vec<f64>, axes: Vec<Axis>, is_valid_point: impl Fn(&[f64]) -> bool + Sync + 'a) -> Self {
        Self { base_point, axes, is_valid_point: Box::new(is_valid_point) }
    }

    pub fn axes(&self) -> &[Axis] {
        &self.axes
    }

    /// Returns the normalised coordinates of `point`, clamped to [0, 1].
    pub fn normalise_point(&self, point: &[f64]) -> Vec<f64> {
        self.axes.iter().map(|axis| axis.normalise_value(point[axis.variable_index])).collect()
    }

    /// Returns the point at `normalised_point`, clamped to the ranges. Coordinates 0 and 1 give the bounds exactly.
    pub fn denormalise_point(&self, normalised_point: &[f64]) -> Vec<f64> {
        let mut point = self.base_point.clone();
        for (axis, &coordinate) in self.axes.iter().zip(normalised_point) {
            point[axis.variable_index] = axis.denormalise_coordinate(coordinate);
        }
        point
    }

    pub fn is_valid(&self, normalised_point: &[f64]) -> bool {
        (self.is_valid_point)(&self.denormalise_point(normalised_point))
    }
}
