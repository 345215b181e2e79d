//! The distribution of DB1's samples by status: kept, filtered out or failed.

use inducta_common::outcome::{Coverage, CoverageSample, SampleCounts, SampleStatus};
use inducta_study::{Study, Variable};
use maud::{Markup, html};

use crate::axes::AxisRange;
use crate::chart::{BLUE, Chart, Mark, VERMILION};
use crate::number::{format_count, format_significant_digits};
use crate::page::{
    HALF_WIDTH_SIZE, QUARTER_WIDTH_SIZE, format_variable_title, render_figure, render_key_values, render_table,
};

const BIN_COUNT: usize = 20;
const MAX_FAILURE_REASONS: usize = 10;
const STATUS_STYLES: [(SampleStatus, &str, &str); 3] = [
    (SampleStatus::Kept, "kept", BLUE),
    (SampleStatus::FilteredOut, "filtered out", "#b4bcc7"),
    (SampleStatus::Failed, "failed", VERMILION),
];

type Histogram = [[f64; STATUS_STYLES.len()]; BIN_COUNT];

pub fn render_section(study: &Study, db1: SampleCounts, coverage: &Coverage) -> Markup {
    let samples = &coverage.samples;
    let variable_range = |index: usize| get_variable_range(&study.variables[index]);
    let histograms: Vec<_> = (0..study.variables.len())
        .map(|index| build_histogram(samples, variable_range(index), |sample| sample.point.get(index).copied()))
        .collect();

    let mut ranked_variables: Vec<_> = (0..histograms.len()).collect();
    ranked_variables.sort_by(|&a, &b| compute_purity(&histograms[b]).total_cmp(&compute_purity(&histograms[a])));
    let scatter = ranked_variables.first_chunk().map(|&indices| render_scatter_plot(study, samples, indices));
    let deviation_range =
        AxisRange::from_values(samples.iter().filter_map(|sample| sample.max_deviation_k).chain([0.0]));
    let deviation_histogram = build_histogram(samples, deviation_range, |sample| sample.max_deviation_k);

    let has_rejected_samples = samples.iter().any(|sample| sample.status != SampleStatus::Kept);
    let scatter_subtitle = if has_rejected_samples { "by the two variables that most affect their status" } else { "" };
    let entries = [("Solved", Some(db1.solved)), ("Kept for training", db1.kept), ("Failed", Some(db1.failed))];
    html! {
        (render_key_values(entries.into_iter().filter_map(|(name, value)| Some((name, format_count(value?))))))
        p.muted {
            "DB1 is a Latin hypercube over the variables' ranges."
            @if let Some(filter) = study.design.as_ref().and_then(|design| design.filter) {
                " The filter keeps a sample whose profile is within "
                (format_significant_digits(filter.tolerance_percent, 4)) "\u{a0}% of the target over the first "
                (format_significant_digits(filter.length, 4)) "\u{a0}" (study.length_unit) "."
            }
            @if samples.len() < db1.solved + db1.failed {
                " The figures show the first " (format_count(samples.len())) " samples."
            }
        }
        .pair {
            @if let Some(scatter) = scatter { (render_figure("Samples", scatter_subtitle, scatter)) }
            @if samples.iter().any(|sample| sample.max_deviation_k.is_some()) {
                @let chart = build_stacked_chart(&deviation_histogram, deviation_range, "largest deviation (K)", true);
                (render_figure("Distance from the target", "", chart.render_svg(HALF_WIDTH_SIZE)))
            }
        }
        // A Latin hypercube fills all bins equally, so these histograms are informative only if statuses differ.
        @if has_rejected_samples {
            .multiples.five[histograms.len().is_multiple_of(5)] {
                @for (variable, histogram) in study.variables.iter().zip(&histograms) {
                    @let chart = build_stacked_chart(histogram, get_variable_range(variable), &variable.label, false);
                    (render_figure(&variable.name, "", chart.render_svg([QUARTER_WIDTH_SIZE[0], 160.0])))
                }
            }
        }
        @if !coverage.failures.is_empty() { (render_failure_table(coverage, db1.failed)) }
    }
}

fn get_variable_range(variable: &Variable) -> AxisRange {
    AxisRange::from_values([variable.min, variable.max])
}

fn render_scatter_plot(study: &Study, samples: &[CoverageSample], [x_index, y_index]: [usize; 2]) -> Markup {
    let (x, y) = (&study.variables[x_index], &study.variables[y_index]);
    let to_dot = |sample: &CoverageSample| Some([*sample.point.get(x_index)?, *sample.point.get(y_index)?]);
    let mut chart = Chart::new(&format_variable_title(x), &format_variable_title(y))
        .with_x_range(get_variable_range(x).with_padding(0.01))
        .with_y_range(get_variable_range(y).with_padding(0.015));
    for (status, name, colour) in STATUS_STYLES {
        let dots = samples.iter().filter(|sample| sample.status == status).filter_map(to_dot);
        chart = chart.with_series(name, colour, Mark::Dots(dots.collect()));
    }
    chart.render_svg(HALF_WIDTH_SIZE)
}

fn render_failure_table(coverage: &Coverage, failed_count: usize) -> Markup {
    let listed = &coverage.failures[..coverage.failures.len().min(MAX_FAILURE_REASONS)];
    let other_count = failed_count.saturating_sub(listed.iter().map(|(_, sample_count)| sample_count).sum());
    let rows = html! {
        @for (reason, sample_count) in listed { tr { td { (reason) } td { (format_count(*sample_count)) } } }
        @if other_count > 0 { tr { td.muted { "Others" } td { (format_count(other_count)) } } }
    };
    render_table(&["Why samples failed, by the first of each kind", "Samples"], rows)
}

fn build_histogram(
    samples: &[CoverageSample],
    range: AxisRange,
    get_value: impl Fn(&CoverageSample) -> Option<f64>,
) -> Histogram {
    let mut bins = Histogram::default();
    for sample in samples {
        if let Some((value, status_index)) =
            get_value(sample).zip(STATUS_STYLES.iter().position(|(status, ..)| *status == sample.status))
        {
            bins[((range.normalise(value) * BIN_COUNT as f64) as usize).min(BIN_COUNT - 1)][status_index] += 1.0;
        }
    }
    bins
}

/// Returns the Gini purity of the bins, weighted by sample count. It grows as the statuses separate into different
/// bins.
fn compute_purity(histogram: &Histogram) -> f64 {
    histogram
        .iter()
        .map(|bin| bin.iter().map(|count| count * count).sum::<f64>() / bin.iter().sum::<f64>().max(1.0))
        .sum()
}

fn build_stacked_chart(histogram: &Histogram, range: AxisRange, title: &str, show_legend: bool) -> Chart {
    let mut chart = Chart::new(title, "samples");
    for (status_index, (_, name, colour)) in STATUS_STYLES.into_iter().enumerate() {
        let bars = histogram.iter().zip(0..).filter(|(bin, _)| bin[status_index] > 0.0).map(|(bin, index)| {
            let [left, right] =
                [0.06, 0.94].map(|fraction| range.denormalise((f64::from(index) + fraction) / BIN_COUNT as f64));
            let baseline: f64 = bin[..status_index].iter().sum();
            [[left, baseline], [right, baseline + bin[status_index]]]
        });
        chart = chart.with_series(if show_legend { name } else { "" }, colour, Mark::Bars(bars.collect()));
    }
    let max_height = chart.y_values().fold(4.0, f64::max);
    chart.with_x_range(range).with_y_range(AxisRange::from_values([0.0, 1.05 * max_height]))
}
