//! The sensitivity of the refined design's profile to perturbations of its variables.

use inducta_common::Target;
use inducta_common::outcome::{Outcome, Sensitivity, VariableSensitivity};
use inducta_study::Study;
use maud::{Markup, html};

use crate::answer::format_deviation;
use crate::chart::{BLUE, SKY_BLUE, VERMILION, render_bar_chart};
use crate::number::format_significant_digits;
use crate::page::{HALF_WIDTH_SIZE, render_figure};
use crate::profiles::ProfileChart;

pub fn render_section(study: &Study, target: &Target, outcome: &Outcome) -> Markup {
    let Sensitivity { all_raised, all_lowered, ranking } = &outcome.sensitivity;
    let cases = [("all raised", VERMILION, all_raised), ("all lowered", SKY_BLUE, all_lowered)];
    let mut profiles = ProfileChart::for_deviations(study, target);
    if let (Some(raised), Some(lowered)) = (all_raised, all_lowered) {
        profiles = profiles.with_band("", BLUE, &lowered.temperature_c, &raised.temperature_c);
    }
    profiles = profiles.with_profile("refined", BLUE, &outcome.refined.solution.temperature_c);
    for (name, colour, case) in cases {
        profiles = profiles.with_profile(name, colour, case.as_ref().map_or(&[], |case| &case.temperature_c));
    }
    let bars = ranking.iter().map(|VariableSensitivity { variable, step, max_change_k, .. }| {
        let unit =
            study.find_variable(variable).ok().and_then(|index| study.variables[index].unit()).unwrap_or_default();
        (format!("{variable} ± {} {unit}", format_significant_digits(*step, 3)), *max_change_k)
    });
    let bar_chart =
        render_bar_chart(&bars.collect::<Vec<_>>(), "largest change of the profile (K)", HALF_WIDTH_SIZE[0]);
    let profile_chart = profiles.fit_y_range().with_target().chart.render_svg(HALF_WIDTH_SIZE);
    html! {
        p {
            "Each variable is moved by its tolerance: 2\u{a0}% unless the study gives another."
            @for (name, _, case) in cases {
                @match case {
                    Some(case) => {
                        " With " (name) ", the largest deviation is "
                        (format_deviation(case.max_deviation_k, case.max_deviation_percent)) "."
                    }
                    None => { " With " (name) ", the device cannot be solved." }
                }
            }
        }
        .pair {
            (render_figure("All variables at once", "", profile_chart))
            (render_figure("Each variable alone", "with its step", bar_chart))
        }
    }
}
