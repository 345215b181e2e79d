//! The dashboard's view of a finished campaign: sliders, a target, and the figures that depend on them.

use inducta_common::{Answer, Target};
use inducta_study::Study;
use maud::{Markup, html};
use serde::Serialize;

use crate::answer::{format_deviation, render_results, render_verdict};
use crate::axes::{AxisRange, Frame};
use crate::chart::{BLUE, ORANGE};
use crate::drawing::render_device;
use crate::page::{HALF_WIDTH_SIZE, render_figure, render_variable_name};
use crate::profiles::ProfileChart;
use crate::svg::{FOREGROUND_COLOUR, SvgCoordinate};

/// The maximum number of drag handles on the target profile.
const MAX_HANDLE_COUNT: usize = 6;

/// One state of the sliders and the target.
pub struct ExplorerState<'a> {
    pub study: &'a Study,
    pub point: &'a [f64],
    pub target: &'a Target,
    /// The surrogate's predicted profile. Empty if there is no prediction.
    pub estimate: &'a [f64],
    /// The finite-element result at `point`.
    pub answer: Option<&'a Answer>,
    /// An older solver computed `answer`.
    pub is_stale: bool,
    /// A fixed y range for the chart, so that it does not rescale while the target is dragged.
    pub temperature_range: Option<[f64; 2]>,
}

/// The HTML fragments that are replaced when a slider changes.
#[derive(Debug, Serialize)]
pub struct ExplorerFragments {
    pub point: Vec<f64>,
    pub geometry: String,
    pub profile: String,
    pub answer: String,
    /// A plain-text error message, if a fragment is incomplete.
    pub problem: Option<String>,
}

impl ExplorerState<'_> {
    pub fn render_fragments(&self) -> ExplorerFragments {
        ExplorerFragments {
            point: self.point.to_vec(),
            geometry: self.render_geometry().into_string(),
            profile: self.render_profile().into_string(),
            answer: self.render_answer().into_string(),
            problem: None,
        }
    }

    /// Renders the whole panel. Its element ids match the field names of [`ExplorerFragments`].
    pub fn render_panel(&self) -> Markup {
        let format_value = |value: f64| inducta_common::format_rounded(value, 5);
        html! {
            .sliders {
                @for (index, (variable, &value)) in self.study.variables.iter().zip(self.point).enumerate() {
                    .slider data-value=(value) {
                        label for={ "variable-" (index) } { (render_variable_name(variable)) }
                        label.hold title="Keep this value when finding a design" { input type="checkbox"; " hold" }
                        input id={ "variable-" (index) } type="range" min=(variable.min) max=(variable.max)
                            step="any" value=(value);
                        input type="number" aria-label=(variable.name) step="any" value=(format_value(value));
                    }
                }
            }
            .pair { #geometry { (self.render_geometry()) } #profile { (self.render_profile()) } }
            .pair.asking {
                label {
                    "Target "
                    span.muted { "in °C, or rows of position (" (self.study.length_unit) ") and temperature" }
                    textarea #target rows="1" spellcheck="false"
                        placeholder="The study's own. Type, or drag the points." {}
                }
                .actions {
                    button.primary type="button" data-query="design" data-waiting="Designing and verifying…" {
                        "Find a design"
                    }
                    button type="button" data-query="solve" data-waiting="Solving…" { "Solve these values" }
                    button #stop type="button" hidden { "Stop" }
                }
            }
            p #message role="status" {}
            #answer { (self.render_answer()) }
        }
    }

    fn render_geometry(&self) -> Markup {
        let study = self.study;
        let content = match study.build_device(self.point) {
            Ok(device) => {
                // Include the devices at the variables' bounds, so that the axes stay fixed while the sliders move.
                let point_at =
                    |fraction| study.variables.iter().map(|variable| variable.denormalise(fraction)).collect();
                let mut bounds = device.compute_bounds();
                for point in [point_at(0.0), point_at(1.0), study.initial_point()] {
                    if let Ok(other_device) = study.build_device(&point) {
                        bounds = bounds.union(other_device.compute_bounds());
                    }
                }
                render_device(&device, bounds, study.length_unit, [HALF_WIDTH_SIZE[0], 340.0])
            }
            Err(error) => html! { .verdict.bad { strong { "This device cannot be built" } p { (error) } } },
        };
        render_figure("Geometry", "", content)
    }

    fn render_profile(&self) -> Markup {
        let Self { study, target, estimate, .. } = *self;
        let mut profiles = ProfileChart::for_temperatures(study, target).with_profile("estimate", ORANGE, estimate);
        if let Some(answer) = self.answer {
            profiles = profiles.with_profile("solved", BLUE, &answer.solution.temperature_c);
        }
        let mut chart = profiles.with_target().chart;
        if let Some(temperature_range) = self.temperature_range {
            chart = chart.with_y_range(AxisRange::from_values(temperature_range));
        }
        let describe_deviation = |profile| {
            format_deviation(target.compute_max_deviation_k(profile), target.compute_max_deviation_percent(profile))
        };
        let subtitle = match self.answer {
            Some(answer) => format!("solved: off by {}", describe_deviation(&answer.solution.temperature_c)),
            None if estimate.is_empty() => String::new(),
            None => format!("estimated: off by {}", describe_deviation(estimate)),
        };
        render_figure(
            "Profile",
            &subtitle,
            chart.render_with_overlay(HALF_WIDTH_SIZE, |frame| self.render_handles(frame)),
        )
    }

    /// Renders the drag handles. Their data attributes let the script convert a pointer's y coordinate to a
    /// temperature.
    fn render_handles(&self, frame: &Frame) -> Markup {
        let positions = self.study.profile_positions();
        let rows: Vec<_> = positions.iter().zip(&self.target.temperature_c).collect();
        let handle_count = MAX_HANDLE_COUNT.min(rows.len());
        let rows =
            (0..handle_count).map(|handle_index| rows[handle_index * (rows.len() - 1) / (handle_count - 1).max(1)]);
        html! {
            g data-frame=(format!("{:?}", [frame.top, frame.bottom(), frame.y.min, frame.y.max])) {
                @for (&position, &temperature) in rows {
                    @let visible_temperature = temperature.clamp(frame.y.min, frame.y.max);
                    @let [x, y] = frame.to_pixel(position, visible_temperature).map(SvgCoordinate);
                    circle cx=(x) cy=(y) r="4.5" fill="#fff" stroke=(FOREGROUND_COLOUR) stroke-width="1.5" {}
                    circle.handle cx=(x) cy=(y) r="16" fill="transparent"
                        data-position=(inducta_common::format_rounded(position, 5))
                        data-temperature=(inducta_common::format_rounded(temperature, 6)) {}
                }
            }
        }
    }

    fn render_answer(&self) -> Markup {
        html! {
            @if let Some(answer) = self.answer {
                (render_verdict(answer, self.target, self.is_stale))
                (render_results(self.study.initial_device(), answer))
            }
        }
    }
}
