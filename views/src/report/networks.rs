//! The accuracy scores, training curve and parity plots of each network.

use inducta_common::outcome::{EpochLoss, Networks, Outcome, ParityData, Scores, SplitScores, TrainingHistory};
use inducta_study::{Study, Variable};
use maud::{Markup, html};

use crate::axes::AxisRange;
use crate::chart::{BLUE, Chart, GREY, Mark, ORANGE};
use crate::number::{format_count, format_fixed, format_significant_digits};
use crate::page::{HALF_WIDTH_SIZE, QUARTER_WIDTH_SIZE, render_figure, render_table};

pub fn render_section(study: &Study, outcome: &Outcome, training: &Networks<TrainingHistory>) -> Markup {
    let scores = &outcome.networks;
    html! {
        @let description = "From a profile to the design variables.";
        (render_network(study, "Design network", description, &scores.design, &training.design))
        @if let Some((scores, training)) = scores.control.as_ref().zip(training.control.as_ref()) {
            @let description = "From a profile to the control variables, for the cascade's design.";
            (render_network(study, "Control network", description, scores, training))
        }
        @let description = "From the variables to the profile, in °C.";
        (render_network(study, "Forward surrogate", description, &scores.surrogate, &training.surrogate))
    }
}

fn render_network(
    study: &Study,
    title: &str,
    description: &str,
    scores: &SplitScores,
    training: &TrainingHistory,
) -> Markup {
    let layers: Vec<_> = training.layers.iter().map(usize::to_string).collect();
    let splits = [("Training", &scores.train), ("Validation", &scores.validation), ("Test", &scores.test)];
    let rows = html! {
        @for (name, scores) in splits {
            tr {
                th { (name) }
                td { (format_count(scores.rows)) }
                td { (format_significant_digits(scores.mape_percent, 3)) }
                td { (format_significant_digits(scores.rmse, 3)) }
                td { (format_fixed(scores.r2, 4)) }
            }
        }
    };
    html! { article {
        h3 { (title) }
        .pair {
            div {
                p { (description) br; span.muted { "Layers " (layers.join("–")) } }
                (render_table(&["Part", "Rows", "MAPE (%)", "RMSE", "R²"], rows))
                p.muted {
                    "These scores pool all outputs, each in its own unit. "
                    "The plots below show test rows, which training never saw."
                }
            }
            (render_figure("Training curve", "", render_training_curve(training)))
        }
        .multiples.five[training.parity.len().is_multiple_of(5)] {
            @for parity in &training.parity { (render_parity_plot(study, parity, &scores.test)) }
        }
    } }
}

fn render_training_curve(training: &TrainingHistory) -> Markup {
    let build_line = |get_error: fn(&EpochLoss) -> f64| {
        Mark::Line(
            training.curve.iter().enumerate().map(|(iteration, epoch)| [iteration as f64, get_error(epoch)]).collect(),
        )
    };
    let range = AxisRange::logarithmic(training.curve.iter().flat_map(|epoch| [epoch.train, epoch.validation]))
        .with_padding(0.08);
    let best_epoch_line = [range.min, range.max].map(|error| [training.best as f64, error]);
    Chart::new("iteration", "mean squared error, scaled")
        .with_series("training", BLUE, build_line(|epoch| epoch.train))
        .with_series("validation", ORANGE, build_line(|epoch| epoch.validation))
        .with_series("weights kept", GREY, Mark::Dashed(best_epoch_line.into()))
        .with_x_range(AxisRange::from_values([0.0, training.curve.len().max(10) as f64]))
        .with_y_range(range)
        .render_svg([HALF_WIDTH_SIZE[0], 230.0])
}

fn render_parity_plot(study: &Study, parity: &ParityData, scores: &Scores) -> Markup {
    let variable = study.variables.iter().find(|variable| variable.name == parity.name);
    let range = AxisRange::from_values(parity.actual.iter().chain(&parity.predicted).copied()).with_padding(0.05);
    let points = parity.actual.iter().zip(&parity.predicted).map(|(&actual, &predicted)| [actual, predicted]);
    let unit = variable.map_or(Some("°C"), Variable::unit).map_or_default(|unit| format!(" ({unit})"));
    let chart = Chart::new(&format!("true{unit}"), &format!("predicted{unit}"))
        .with_series("", GREY, Mark::Dashed(vec![[range.min; 2], [range.max; 2]]))
        .with_series("", BLUE, Mark::Dots(points.collect()))
        .with_x_range(range)
        .with_y_range(range);
    let r2_label =
        scores.r2_by_variable.get(&parity.name).map_or_default(|r2| format!("R²\u{a0}{}", format_fixed(*r2, 3)));
    render_figure(&parity.name, &r2_label, chart.render_svg(QUARTER_WIDTH_SIZE))
}
