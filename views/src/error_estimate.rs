//! A solution's error estimate as one line, for both the terminal and HTML.

use inducta_common::result_group::ResultGroup;
use inducta_common::results::ErrorEstimate;

use crate::number::format_significant_digits;

/// Returns `None` if `estimate` is empty.
pub fn format_error_estimate(estimate: &ErrorEstimate) -> Option<String> {
    let (mut line, mut previous_label) = (String::from("Estimated error"), None);
    for definition in ErrorEstimate::DEFINITIONS {
        let Some(value) = (definition.get)(estimate) else { continue };
        let label = definition.info.label;
        let figure = format!("{}\u{a0}{}", format_significant_digits(value, 2), definition.info.unit);
        line += &match previous_label.replace(label) {
            None => format!(": {label} {figure}"),
            Some(previous_label) if previous_label == label => format!(" ({figure})"),
            Some(_) => format!(", {label} {figure}"),
        };
    }
    previous_label.map(|_| line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_only_present_errors() {
        let estimate = ErrorEstimate {
            temperature_k: Some(0.314),
            temperature_percent: Some(0.0271),
            inductance_percent: Some(0.1),
            ..Default::default()
        };
        assert_eq!(
            format_error_estimate(&estimate).unwrap().replace('\u{a0}', " "),
            "Estimated error: temperature 0.31 K (0.027 %), inductance 0.1 %"
        );
        assert_eq!(format_error_estimate(&ErrorEstimate::default()), None);
    }
}
