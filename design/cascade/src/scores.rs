//! Error metrics of a network on its training, validation and test sets.

use inducta_common::outcome::{ParityData, Scores, SplitScores, TrainingHistory};
use ndarray::{Array2, Axis};
use serde::{Deserialize, Serialize};

use crate::database::DataSplit;
use crate::training::LearningCurve;

/// The maximum number of rows in a parity plot (predicted against actual values).
const MAX_PARITY_ROWS: usize = 500;

/// A network's scores and training history.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TrainingRecord {
    pub scores: SplitScores,
    pub training: TrainingHistory,
}

/// One of a network's outputs.
pub(crate) struct OutputDescriptor {
    /// Only an output with a name is plotted.
    pub name: Option<String>,
    /// The denominator of the relative error, for an output that may be zero. If `None`, the actual value is used.
    pub scale: Option<f64>,
}

/// The mean about which a pooled R² computes the total sum of squares. The discriminant is the array axis.
#[derive(Clone, Copy)]
pub(crate) enum R2Baseline {
    /// The mean of each output over the rows: the usual definition.
    ColumnMean = 0,
    /// The mean of each row's outputs: the published method's definition.
    RowMean = 1,
}

/// Scores a network on `split`. `actual_and_predicted` returns both output tables for the given row indices.
pub(crate) fn build_record(
    split: &DataSplit,
    outputs: &[OutputDescriptor],
    baseline: R2Baseline,
    (layer_sizes, curve): (Vec<usize>, LearningCurve),
    actual_and_predicted: impl Fn(&[usize]) -> (Array2<f64>, Array2<f64>),
) -> TrainingRecord {
    let score_rows = |row_indices: &[usize]| {
        let (actual, predicted) = actual_and_predicted(row_indices);
        compute_scores(outputs, baseline, &actual, &predicted)
    };
    let (actual, predicted) = actual_and_predicted(&split.test[..split.test.len().min(MAX_PARITY_ROWS)]);
    let build_parity = |(column, output): (usize, &OutputDescriptor)| {
        let [actual, predicted] = [&actual, &predicted].map(|table| table.column(column).to_vec());
        Some(ParityData { name: output.name.clone()?, actual, predicted })
    };
    let parity = outputs.iter().enumerate().filter_map(build_parity).collect();
    TrainingRecord {
        scores: SplitScores {
            train: score_rows(&split.train),
            validation: score_rows(&split.validation),
            test: score_rows(&split.test),
        },
        training: TrainingHistory { layers: layer_sizes, curve: curve.epochs, best: curve.best_epoch, parity },
    }
}

fn compute_scores(
    outputs: &[OutputDescriptor],
    baseline: R2Baseline,
    actual: &Array2<f64>,
    predicted: &Array2<f64>,
) -> Scores {
    let (errors, value_count) = ((predicted - actual).abs(), actual.len() as f64);
    let relative_error = |((row, column), error): ((usize, usize), &f64)| {
        error / outputs[column].scale.unwrap_or(actual[(row, column)].abs())
    };
    let squared_errors = errors.pow2().sum_axis(Axis(0));
    let compute_total_squares = |axis: usize| actual.var_axis(Axis(axis), 0.0) * actual.len_of(Axis(axis)) as f64;
    // R² is undefined for zero variance, such as that of a single row, and is reported as 0.
    let compute_r2 = |squared_errors: f64, total_sum_of_squares: f64| {
        if total_sum_of_squares > 0.0 { 1.0 - squared_errors / total_sum_of_squares } else { 0.0 }
    };
    let per_output = outputs.iter().zip(&squared_errors).zip(compute_total_squares(0));
    let r2_by_output = per_output.filter_map(|((output, &squared_errors), total_sum_of_squares)| {
        Some((output.name.clone()?, compute_r2(squared_errors, total_sum_of_squares)))
    });
    Scores {
        rows: actual.nrows(),
        mape_percent: 100.0 * errors.indexed_iter().map(relative_error).sum::<f64>() / value_count,
        mean_absolute_error: errors.sum() / value_count,
        rmse: (squared_errors.sum() / value_count).sqrt(),
        r2: compute_r2(squared_errors.sum(), compute_total_squares(baseline as usize).sum()),
        r2_by_variable: r2_by_output.collect(),
    }
}

/// Applies `transform` to each row of `table`.
pub(crate) fn map_rows(table: &Array2<f64>, transform: impl Fn(&[f64]) -> Vec<f64>) -> Array2<f64> {
    let values: Vec<f64> = table.rows().into_iter().flat_map(|row| transform(&row.to_vec())).collect();
    Array2::from_shape_vec((table.nrows(), values.len() / table.nrows()), values).expect("all rows have equal size")
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn matches_published_score_definitions() {
        let outputs = [("x", None), ("shift", Some(50.0))]
            .map(|(name, scale)| OutputDescriptor { name: Some(name.into()), scale });
        let (actual, predicted) = (array![[10.0, 0.0], [20.0, 4.0]], array![[11.0, 1.0], [18.0, 4.0]]);
        assert_eq!(compute_scores(&outputs, R2Baseline::ColumnMean, &actual, &predicted).r2, 1.0 - 6.0 / (50.0 + 8.0));
        let scores = compute_scores(&outputs, R2Baseline::RowMean, &actual, &predicted);
        assert!((scores.mape_percent - (10.0 + 2.0 + 10.0 + 0.0) / 4.0).abs() < 1e-12);
        assert_eq!((scores.mean_absolute_error, scores.rmse), (1.0, 1.5f64.sqrt()));
        assert_eq!(scores.r2, 1.0 - 6.0 / (50.0 + 128.0));
        assert_eq!((scores.r2_by_variable["x"], scores.r2_by_variable["shift"]), (1.0 - 5.0 / 50.0, 1.0 - 1.0 / 8.0));
    }
}
