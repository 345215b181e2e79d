//! Human-readable formatting of answers and campaign outcomes.

use inducta_common::outcome::{Design, Networks, Outcome, SampleCounts, Sensitivity, VariableSensitivity};
use inducta_common::target::ConstraintResult;
use inducta_common::{Answer, Tolerance, format_rounded};
use inducta_study::{Study, Variable};
use inducta_views::ResultTable;
use inducta_views::number::format_significant_digits;

use crate::tables::{self, format_table, join_paragraphs};

pub fn format_answer(study: &Study, answer: &Answer) -> String {
    let solution = &answer.solution;
    let details = if answer.estimated {
        let (variables, profile) =
            (tables::format_variables(study, solution), tables::format_profile(study, &solution.temperature_c));
        join_paragraphs([
            variables,
            profile,
            tables::format_constraints(&answer.constraints),
            tables::format_warnings(solution),
        ])
    } else {
        tables::format_solution(study, solution)
    };
    join_paragraphs([details, format_tolerance_summary(study, answer)])
}

pub fn format_design(study: &Study, Design { answer, sensitivity, notes, .. }: &Design) -> String {
    let solution = tables::format_solution(study, &answer.solution);
    join_paragraphs([
        solution,
        format_sensitivity(sensitivity),
        notes.join("\n"),
        format_tolerance_summary(study, answer),
    ])
}

pub fn format_outcome(study: &Study, outcome: &Outcome) -> String {
    let Outcome { db1, db2, refined, refinement_solves, .. } = outcome;
    let count_lines =
        [Some(format_sample_counts("DB1", db1)), db2.as_ref().map(|db2| format_sample_counts("DB2", db2))];
    let warnings = refined.solution.warnings.iter().map(|warning| format!("warning: {warning}"));
    join_paragraphs([
        count_lines.into_iter().flatten().collect::<Vec<_>>().join("\n"),
        format_network_scores(outcome),
        format!("The refined design, found in {refinement_solves} solves:"),
        tables::format_result_table(ResultTable::from_coils(study.initial_device(), &refined.solution)),
        tables::format_constraints(&refined.constraints),
        tables::format_error_estimate(&refined.solution),
        format_sensitivity(&outcome.sensitivity),
        format_design_comparison(study, outcome),
        warnings.chain(outcome.notes.clone()).collect::<Vec<_>>().join("\n"),
        format_tolerance_summary(study, refined),
    ])
}

pub fn format_sample_counts(name: &str, SampleCounts { solved, failed, kept }: &SampleCounts) -> String {
    let kept = kept.map_or_default(|kept| format!(", {kept} kept"));
    format!("{name}: {solved} solved, {failed} failed{kept}")
}

fn format_network_scores(outcome: &Outcome) -> String {
    let Networks { design, control, surrogate } = &outcome.networks;
    let networks = [("design", Some(design)), ("control", control.as_ref()), ("surrogate", Some(surrogate))];
    let rows = networks.into_iter().filter_map(|(name, scores)| {
        let test_scores = &scores?.test;
        let [mape, rmse] = [test_scores.mape_percent, test_scores.rmse].map(|score| format_rounded(score, 3));
        Some(vec![name.to_owned(), test_scores.rows.to_string(), mape, rmse, format!("{:.4}", test_scores.r2)])
    });
    format_table(["Network", "Test rows", "MAPE (%)", "RMSE", "R²"], rows)
}

/// Formats a table with one column each for the initial, cascade and refined designs.
fn format_design_comparison(study: &Study, outcome: &Outcome) -> String {
    let designs = [outcome.initial.as_ref(), outcome.cascade.as_ref(), Some(&outcome.refined)];
    let build_row = |name: String, format_cell: &dyn Fn(&Answer) -> String| {
        [name].into_iter().chain(designs.map(|design| design.map_or_default(format_cell))).collect::<Vec<_>>()
    };
    let build_variable_row = |Variable { name, label, .. }: &Variable| {
        let title = if label == name { name.clone() } else { format!("{name}: {label}") };
        build_row(title, &|design| {
            design.solution.variables.get(name).map_or_default(|&value| format_significant_digits(value, 5))
        })
    };
    let deviation_rows = [
        build_row("Largest deviation (K)".into(), &|design| format!("{:.2}", design.max_deviation_k)),
        build_row("Largest deviation (%)".into(), &|design| format!("{:.3}", design.max_deviation_percent)),
    ];
    format_table(
        ["Design", "Initial", "Cascade", "Refined"],
        study.variables.iter().map(build_variable_row).chain(deviation_rows),
    )
}

fn format_sensitivity(Sensitivity { all_raised, all_lowered, ranking }: &Sensitivity) -> String {
    let single_variable_rows =
        ranking.iter().map(|VariableSensitivity { variable, step, max_change_k, max_deviation_k }| {
            let name = format!("{variable} ± {}", format_rounded(*step, 3));
            vec![name, format!("{max_change_k:.2}"), format!("{max_deviation_k:.2}")]
        });
    let all_variable_rows = [("all raised", all_raised), ("all lowered", all_lowered)].map(|(name, perturbation)| {
        let deviation = perturbation
            .as_ref()
            .map_or("not solved".into(), |perturbation| format!("{:.2}", perturbation.max_deviation_k));
        vec![name.to_owned(), String::new(), deviation]
    });
    format_table(["Sensitivity", "Change (K)", "Deviation (K)"], single_variable_rows.chain(all_variable_rows))
}

fn format_tolerance_summary(study: &Study, answer: &Answer) -> String {
    let Answer { max_deviation_k, max_deviation_percent, .. } = *answer;
    let (tolerance, is_within_tolerance) = match study.target.as_ref().map(|target| target.tolerance) {
        Some(Tolerance::Percent(limit)) => (format!("{limit} %"), max_deviation_percent <= limit),
        Some(Tolerance::Kelvin(limit)) => (format!("{limit} K"), max_deviation_k <= limit),
        None => return String::new(),
    };
    let mut lines = vec![format!(
        "{} from the target: {max_deviation_k:.2} K, or {max_deviation_percent:.3} %. {}",
        if answer.estimated { "Estimated largest deviation" } else { "Largest deviation" },
        format_verdict(is_within_tolerance, &answer.constraints, &format!("the tolerance of {tolerance}")),
    )];
    lines.extend(describe_broken_constraints(&answer.constraints));
    if !answer.at_bounds.is_empty() {
        lines.push(format!("On an end of its range: {}.", answer.at_bounds.join(", ")));
    }
    if answer.estimated {
        lines.push("These figures are a network's estimate, and were not solved.".into());
    }
    lines.join("\n")
}

/// Says "within" only if every constraint is met too, as `within_tolerance` does.
pub fn format_verdict(is_profile_within: bool, constraints: &[ConstraintResult], tolerance_text: &str) -> String {
    match (is_profile_within, constraints.iter().all(|constraint| constraint.met)) {
        (true, true) => format!("That is within {tolerance_text}."),
        (true, false) => format!("The profile meets {tolerance_text}, but the design BREAKS a constraint."),
        (false, _) => format!("That is OUTSIDE {tolerance_text}."),
    }
}

pub fn describe_broken_constraints(constraints: &[ConstraintResult]) -> impl Iterator<Item = String> {
    let broken_constraints = constraints.iter().filter(|constraint| !constraint.met);
    broken_constraints.map(|constraint| format!("The constraint on `{}` is NOT met.", constraint.expression))
}
