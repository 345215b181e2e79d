//! The design that a campaign found: its values, profiles, geometry and fields.

use inducta_common::device::{Body, Device};
use inducta_common::fields::Fields;
use inducta_common::outcome::Outcome;
use inducta_common::{Answer, Target};
use inducta_study::Study;
use maud::{Markup, html};

use crate::answer::{render_results, render_verdict};
use crate::chart::{BLUE, GREY, ORANGE, VERMILION};
use crate::drawing::render_device;
use crate::field_maps::FieldMaps;
use crate::number::{format_count, format_quantity, format_significant_digits};
use crate::page::{HALF_WIDTH_SIZE, SECTION_SIZE, render_figure, render_variable_name};
use crate::profiles::ProfileChart;

/// Each supply has two field maps. Supplies beyond this count are omitted.
const MAX_MAPPED_SUPPLIES: usize = 12;

/// A body thinner than this fraction of its size, such as a wafer, gets no detail map: it would appear as a line.
const MIN_THICKNESS_RATIO: f64 = 0.02;

/// The design at one stage of the campaign.
pub struct DesignStage<'a> {
    name: &'static str,
    colour: &'static str,
    answer: &'a Answer,
}

pub fn render_result(study: &Study, target: &Target, outcome: &Outcome, is_stale: bool) -> Markup {
    let stages = [
        ("initial", GREY, outcome.initial.as_ref()),
        ("design network", ORANGE, outcome.uncontrolled.as_ref().filter(|_| study.control.is_some())),
        ("cascade", VERMILION, outcome.cascade.as_ref()),
        ("refined", BLUE, Some(&outcome.refined)),
    ];
    let stages: Vec<_> = stages
        .into_iter()
        .filter_map(|(name, colour, answer)| Some(DesignStage { name, colour, answer: answer? }))
        .collect();
    let add_stages = |profiles, stages: &[DesignStage]| {
        stages.iter().fold(profiles, |profiles: ProfileChart, stage| {
            profiles.with_profile(stage.name, stage.colour, &stage.answer.solution.temperature_c)
        })
    };
    let temperature_chart = add_stages(ProfileChart::for_temperatures(study, target), &stages).with_target();
    let first_zoomed_index = stages.len() - 1 - usize::from(outcome.cascade.is_some());
    let deviation_chart = add_stages(ProfileChart::for_deviations(study, target), &stages[first_zoomed_index..])
        .fit_y_range()
        .with_target();
    html! {
        (render_verdict(&outcome.refined, target, is_stale))
        @for note in &outcome.notes { p { (note) } }
        (render_variable_table(study, &stages))
        p.muted {
            @if stages.iter().any(|stage| stage.colour == ORANGE) {
                "The design network's column has the control variables at their initial values; the cascade's has them "
                "from the control network. "
            }
            "Refinement took " (format_count(outcome.refinement_solves)) " solves."
        }
        .pair {
            (render_figure("Profiles", "of each design, as solved", temperature_chart.chart.render_svg(HALF_WIDTH_SIZE)))
            (render_figure("Deviation", "close up", deviation_chart.chart.render_svg(HALF_WIDTH_SIZE)))
        }
        h3 { "The refined design at work" }
        (render_results(study.initial_device(), &outcome.refined))
    }
}

/// Renders the variables' ranges, and their values at each of `stages`. The last stage is the result.
pub fn render_variable_table(study: &Study, stages: &[DesignStage]) -> Markup {
    let points: Vec<_> = stages.iter().map(|stage| study.extract_point(&stage.answer.solution)).collect();
    // Narrow screens show only the first and the last stage.
    let column_class = |index: usize| match index {
        _ if index + 1 == stages.len() => Some("chosen"),
        0 => None,
        _ => Some("optional"),
    };
    let render_deviation_row = |unit: &str, get_value: fn(&Answer) -> f64| {
        html! {
            tr {
                th { "Largest deviation " span.muted { (unit) } }
                td.optional {}
                @for (index, stage) in stages.iter().enumerate() {
                    td class=[column_class(index)] { (format_significant_digits(get_value(stage.answer), 3)) }
                }
            }
        }
    };
    html! {
        .scroll { table {
            thead { tr {
                th { "Variable" }
                th.optional[!stages.is_empty()] { "Range" }
                @for (index, stage) in stages.iter().enumerate() {
                    th class=[column_class(index)] { (stage.name[..1].to_uppercase()) (stage.name[1..]) }
                }
            } }
            tbody {
                @for (variable_index, variable) in study.variables.iter().enumerate() {
                    tr {
                        th { (render_variable_name(variable)) }
                        td.muted.optional[!stages.is_empty()] {
                            (format_significant_digits(variable.min, 5)) " to "
                            (format_significant_digits(variable.max, 5))
                        }
                        @for (index, point) in points.iter().enumerate() {
                            td class=[column_class(index)] { (format_significant_digits(point[variable_index], 5)) }
                        }
                    }
                }
                @if !stages.is_empty() {
                    (render_deviation_row("(K)", |answer| answer.max_deviation_k))
                    (render_deviation_row("(%)", |answer| answer.max_deviation_percent))
                }
            }
        } }
    }
}

pub fn render_geometry(study: &Study, outcome: &Outcome) -> Option<Markup> {
    let initial = study.build_device(&study.initial_point()).ok()?;
    let refined = study.build_device(&study.extract_point(&outcome.refined.solution)).ok()?;
    let bounds = initial.compute_bounds().union(refined.compute_bounds());
    let render_drawing = |device| render_device(device, bounds, study.length_unit, SECTION_SIZE);
    Some(html! {
        .pair {
            (render_figure("Initial", "", render_drawing(&initial)))
            (render_figure("Refined", "at the same scale", render_drawing(&refined)))
        }
    })
}

pub fn render_fields(study: &Study, outcome: &Outcome, fields: &Fields) -> Option<Markup> {
    let device = study.build_device(&study.extract_point(&outcome.refined.solution)).ok()?;
    let maps = FieldMaps::new(&device, fields, device.compute_bounds(), study.length_unit, SECTION_SIZE);
    let supplies = &fields.supplies[..fields.supplies.len().min(MAX_MAPPED_SUPPLIES)];
    let heated_bodies: Vec<_> = (0..device.bodies.len())
        .filter(|&body_index| device.bodies[body_index].cooled_temperature_k.is_none())
        .collect();
    // A colour range that includes insulation and supports would hide variations of a few kelvins in the profiled body.
    let detail_map = match find_profiled_body(&device, &heated_bodies) {
        Some(body_index) if heated_bodies.len() > 1 => render_detail_map(study, &device, fields, body_index),
        _ => None,
    };
    Some(html! {
        p.muted {
            "Of the refined design. A value beyond a legend's end has that end's colour, and a grey part has no value."
            @if !supplies.is_empty() {
                " Equal flux runs between neighbouring flux lines, drawn at the instant when it peaks."
            }
            @if supplies.len() < fields.supplies.len() {
                " The first " (supplies.len()) " of " (fields.supplies.len()) " supplies are shown."
            }
        }
        .pair {
            @for supply in supplies {
                @let subtitle = format!("of {}, at {}", supply.name, format_quantity(supply.frequency_hz, "Hz"));
                (render_figure("Magnetic field", &subtitle, maps.render_flux_density(supply)))
            }
            @for supply in supplies.iter().filter(|supply| !supply.temperature_alone_c.is_empty()) {
                @let map = maps.render_temperature(&supply.temperature_alone_c, &heated_bodies);
                (render_figure("Temperature", &format!("from {} alone", supply.name), map))
            }
            @let combined_subtitle = if supplies.len() > 1 { "from all supplies" } else { "" };
            @if !fields.temperature_c.is_empty() {
                @let map = maps.render_temperature(&fields.temperature_c, &heated_bodies);
                (render_figure("Temperature", combined_subtitle, map))
                @if let Some(detail_map) = detail_map { (detail_map) }
            }
            (render_figure("Heat density", combined_subtitle, maps.render_heat_density()))
            (render_figure("Mesh", "of high-order elements", maps.render_mesh()))
        }
    })
}

/// Renders the temperature of one body, or `None` if the body is thinner than `MIN_THICKNESS_RATIO`.
fn render_detail_map(study: &Study, device: &Device, fields: &Fields, body_index: usize) -> Option<Markup> {
    let body = &device.bodies[body_index];
    let viewport = body.shape.outer.bounds();
    let size = viewport.max - viewport.min;
    (size.r.min(size.z) > MIN_THICKNESS_RATIO * viewport.size()).then(|| {
        let maps = FieldMaps::new(device, fields, viewport, study.length_unit, SECTION_SIZE);
        let map = maps.render_temperature(&fields.temperature_c, &[body_index]);
        render_figure("Temperature", &format!("in {} only", body.name), map)
    })
}

/// Returns the body in `body_indices` that contains, or is nearest to, the midpoint of the profile line.
fn find_profiled_body(device: &Device, body_indices: &[usize]) -> Option<usize> {
    let midpoint = device.profile.map(|line| line.from.lerp(line.to, 0.5))?;
    let distance = |body_index: usize| {
        let Body { shape, material_index, .. } = &device.bodies[body_index];
        let is_inside = shape.outlines().filter(|outline| outline.encloses(midpoint)).count() == 1;
        let edge_distance = shape.edges().map(|edge| edge.distance(midpoint)).fold(f64::MAX, f64::min);
        // On an interface between a solid and a gas, prefer the solid.
        let penalty = if device.materials[*material_index].is_transparent { 1e-9 } else { 0.0 };
        penalty + if is_inside { 0.0 } else { edge_distance }
    };
    body_indices.iter().copied().min_by(|&a, &b| distance(a).total_cmp(&distance(b)))
}
