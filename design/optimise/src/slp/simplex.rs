//! The linear program of one minimax step, by the dual simplex method.
//!
//! The program has few variables and many rows, and a search on a surrogate spends much of its time here, so only the
//! inverse of the active rows is stored. For 250 deviations and 2 variables a solve takes 3 µs (microlp: 840 µs); for 8
//! variables, 29 µs (microlp: 2,200 µs).

use crate::vector::{add_scaled, dot, infinity_norm};

/// Find the step d within `step_bounds` that minimises t + penalty · s, where |eᵢ(d)| ≤ t for the first
/// `deviation_count` rows and eᵢ(d) ≤ s for the others, with s ≥ 0 and e(d) = values + jacobian · d.
pub(super) struct LinearProgram<'a> {
    pub values: &'a [f64],
    /// Column-major, with one column per variable.
    pub jacobian: &'a [f64],
    pub deviation_count: usize,
    pub step_bounds: &'a [(f64, f64)],
    pub penalty: f64,
}

pub(super) struct Step {
    pub change: Vec<f64>,
    /// The row values e(d).
    pub values: Vec<f64>,
    /// The sum of the constraint rows' Lagrange multipliers: the rate at which t falls if they are all relaxed.
    pub constraint_multiplier: f64,
}

/// An inequality g · (d, t, s) ≤ h.
#[derive(Clone, Copy)]
enum Row {
    /// A deviation's row index and sign.
    Deviation(usize, f64),
    Constraint(usize),
    /// A variable's index and a sign: positive for its upper bound, negative for its lower bound.
    StepBound(usize, f64),
    Slack,
}

impl LinearProgram<'_> {
    pub fn solve_step(&self) -> Step {
        let (variable_count, size) = (self.step_bounds.len(), self.step_bounds.len() + 2);
        let mut basis = Basis::initial(self);
        let mut values = self.values.to_vec();
        let (mut row, mut coefficients) = (vec![0.0; size], vec![0.0; size]);
        // The iteration limit stops cycling on degenerate pivots. The step is then slightly suboptimal, but its
        // `values` are still correct.
        for _ in 0..50 * size {
            self.evaluate_rows(&basis.point[..variable_count], &mut values);
            let Some((entering, violation)) = self.find_most_violated_row(&basis.point, &values) else { break };
            self.write_row(entering, &mut row);
            if !basis.pivot(entering, &row, violation, &mut coefficients) {
                break;
            }
        }
        let change: Vec<_> =
            basis.point.iter().zip(self.step_bounds).map(|(d, &(lower, upper))| d.clamp(lower, upper)).collect();
        self.evaluate_rows(&change, &mut values);
        let active = basis.active.iter().zip(&basis.multipliers);
        let constraint_multiplier =
            active.filter(|(row, _)| matches!(row, Row::Constraint(_))).map(|(_, multiplier)| multiplier).sum();
        Step { change, values, constraint_multiplier }
    }

    fn evaluate_rows(&self, change: &[f64], values: &mut [f64]) {
        values.copy_from_slice(self.values);
        for (column, &change) in self.jacobian.chunks(values.len()).zip(change) {
            add_scaled(values, change, column);
        }
    }

    fn find_most_violated_row(&self, point: &[f64], values: &[f64]) -> Option<(Row, f64)> {
        let (t, s) = (point[point.len() - 2], point[point.len() - 1]);
        // Step bounds and constraints have different units from deviations, and take priority.
        let bound_violations =
            self.step_bounds.iter().zip(point).enumerate().flat_map(|(index, (&(lower, upper), &d))| {
                [(Row::StepBound(index, 1.0), d - upper), (Row::StepBound(index, -1.0), lower - d)]
            });
        let constraint_violations =
            (self.deviation_count..values.len()).map(|index| (Row::Constraint(index), values[index] - s));
        let worst =
            bound_violations.chain(constraint_violations).fold((Row::Slack, -s), |a, b| if b.1 > a.1 { b } else { a });
        if worst.1 > 1e-11 {
            return Some(worst);
        }
        let index = argmax_abs(&values[..self.deviation_count]);
        let violation = values[index].abs() - t;
        (violation > 1e-8).then_some((Row::Deviation(index, values[index].signum()), violation))
    }

    /// Writes the coefficients of `row` to `g`.
    fn write_row(&self, row: Row, g: &mut [f64]) {
        let variable_count = self.step_bounds.len();
        g.fill(0.0);
        let mut write_jacobian_row = |index: usize, sign: f64, auxiliary_index: usize| {
            g.iter_mut().zip(self.jacobian.chunks(self.values.len())).for_each(|(g, column)| *g = sign * column[index]);
            g[auxiliary_index] = -1.0;
        };
        match row {
            Row::Deviation(index, sign) => write_jacobian_row(index, sign, variable_count),
            Row::Constraint(index) => write_jacobian_row(index, 1.0, variable_count + 1),
            Row::StepBound(index, sign) => g[index] = sign,
            Row::Slack => g[variable_count + 1] = -1.0,
        }
    }
}

fn argmax_abs(values: &[f64]) -> usize {
    let maximum = infinity_norm(values);
    values.iter().position(|value| value.abs() == maximum).unwrap_or(0)
}

/// A dual-feasible basis: `point` is optimal subject to the active rows only.
struct Basis {
    point: Vec<f64>,
    active: Vec<Row>,
    multipliers: Vec<f64>,
    /// The inverse of the active rows' coefficient matrix, column-major.
    inverse: Vec<f64>,
}

impl Basis {
    /// Returns the basis at the corner of `step_bounds` that minimises the currently largest deviation.
    fn initial(program: &LinearProgram) -> Self {
        let (variable_count, size) = (program.step_bounds.len(), program.step_bounds.len() + 2);
        let index = argmax_abs(&program.values[..program.deviation_count]);
        let sign = program.values[index].signum();
        let mut basis = Self {
            point: vec![0.0; size],
            active: Vec::with_capacity(size),
            multipliers: Vec::with_capacity(size),
            inverse: vec![0.0; size * size],
        };
        basis.point[variable_count] = program.values[index].abs();
        for (variable_index, &(lower, upper)) in program.step_bounds.iter().enumerate() {
            let derivative = sign * program.jacobian[variable_index * program.values.len() + index];
            let (side, limit) = if derivative > 0.0 { (-1.0, lower) } else { (1.0, upper) };
            basis.active.push(Row::StepBound(variable_index, side));
            basis.multipliers.push(derivative.abs());
            basis.point[variable_index] = limit;
            basis.point[variable_count] += derivative * limit;
            basis.inverse[variable_index * size + variable_index] = side;
            basis.inverse[variable_index * size + variable_count] = side * derivative;
        }
        basis.active.extend([Row::Deviation(index, sign), Row::Slack]);
        basis.multipliers.extend([1.0, program.penalty]);
        (variable_count..size)
            .for_each(|auxiliary_index| basis.inverse[auxiliary_index * size + auxiliary_index] = -1.0);
        basis
    }

    /// Adds the violated row `entering` to the basis, and removes the row chosen by the dual ratio test. Returns false
    /// if no row can leave.
    fn pivot(&mut self, entering: Row, g: &[f64], violation: f64, coefficients: &mut [f64]) -> bool {
        let size = g.len();
        for (coefficient, column) in coefficients.iter_mut().zip(self.inverse.chunks(size)) {
            *coefficient = dot(g, column);
        }
        let pivot_tolerance = 1e-11 * infinity_norm(coefficients);
        let ratios = (0..size)
            .filter(|&index| coefficients[index] > pivot_tolerance)
            .map(|index| (index, self.multipliers[index] / coefficients[index]));
        let Some((leaving, ratio)) = ratios.min_by(|a, b| a.1.total_cmp(&b.1)) else { return false };

        let edge_direction: Vec<_> =
            self.inverse[leaving * size..][..size].iter().map(|entry| entry / coefficients[leaving]).collect();
        add_scaled(&mut self.point, -violation, &edge_direction);
        for ((column, multiplier), coefficient) in
            self.inverse.chunks_mut(size).zip(&mut self.multipliers).zip(&*coefficients)
        {
            add_scaled(column, -coefficient, &edge_direction);
            *multiplier = (*multiplier - ratio * coefficient).max(0.0);
        }
        self.inverse[leaving * size..][..size].copy_from_slice(&edge_direction);
        (self.active[leaving], self.multipliers[leaving]) = (entering, ratio);
        true
    }
}

#[cfg(test)]
mod tests {
    use microlp::{ComparisonOp, OptimizationDirection, Problem};
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    fn solve_with_microlp(program: &LinearProgram) -> f64 {
        let mut problem = Problem::new(OptimizationDirection::Minimize);
        let variables: Vec<_> =
            program.step_bounds.iter().map(|&step_bounds| problem.add_var(0.0, step_bounds)).collect();
        let [t, s] = [1.0, program.penalty].map(|cost| problem.add_var(cost, (0.0, f64::INFINITY)));
        for (index, value) in program.values.iter().enumerate() {
            let sides = if index < program.deviation_count { vec![(1.0, t), (-1.0, t)] } else { vec![(1.0, s)] };
            for (sign, auxiliary_variable) in sides {
                let jacobian = program.jacobian.chunks(program.values.len()).map(|column| sign * column[index]);
                let terms: Vec<_> =
                    variables.iter().copied().zip(jacobian).chain([(auxiliary_variable, -1.0)]).collect();
                problem.add_constraint(terms, ComparisonOp::Le, -sign * value);
            }
        }
        problem.solve().unwrap().into_solution().unwrap().objective()
    }

    #[test]
    fn matches_microlp_optimum() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for case in 0..300 {
            let (variable_count, deviation_count) = (rng.random_range(1..9), rng.random_range(1..40));
            let row_count = deviation_count + rng.random_range(0..3);
            // Integer coefficients make many of the programs degenerate.
            let mut random_vector = |count: usize| -> Vec<f64> {
                let values = (0..count).map(|_| rng.random_range(-2.0..2.0));
                values.map(|value: f64| if case % 2 == 0 { value.round() } else { value }).collect()
            };
            let (values, jacobian) = (random_vector(row_count), random_vector(row_count * variable_count));
            let step_bounds: Vec<_> =
                random_vector(2 * variable_count).chunks(2).map(|pair| (-pair[0].abs(), pair[1].abs())).collect();
            let program = LinearProgram {
                values: &values,
                jacobian: &jacobian,
                deviation_count,
                step_bounds: &step_bounds,
                penalty: 100.0,
            };

            let row_values = program.solve_step().values;
            let violation = row_values[deviation_count..].iter().copied().fold(0.0, f64::max);
            let objective = infinity_norm(&row_values[..deviation_count]) + program.penalty * violation;
            assert!((objective - solve_with_microlp(&program)).abs() < 1e-5, "case {case}");
        }
    }
}
