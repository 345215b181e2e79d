use inducta_common::Answer;
use inducta_common::outcome::{Coverage, CoverageSample, Networks, Outcome, SampleCounts, SampleStatus};
use inducta_common::solution::Solution;
use inducta_study::Study;
use inducta_study::examples::CRUCIBLE;
use inducta_views::Report;

use crate::build_square_fields;

fn build_report<'a>(study: &'a Study, coverage: &'a Coverage) -> Report<'a> {
    Report {
        study,
        campaign: "first",
        seed: 7,
        sample_count: 600,
        until_db1: false,
        solver_version: "1",
        status_message: "It was cancelled.",
        db1: SampleCounts::default(),
        coverage,
        outcome: None,
        is_stale: false,
        training: None,
        fields: None,
    }
}

/// Builds an outcome with only a refined design, whose profile is `offset_k` above the target.
fn build_outcome(study: &Study, offset_k: f64) -> Outcome {
    let target = study.target.as_ref().unwrap();
    let temperature_c = target.temperature_c.iter().map(|target_c| target_c + offset_k).collect();
    let solution =
        Solution { variables: study.to_variable_map(&study.initial_point()), temperature_c, ..Solution::default() };
    let refined: Answer = study.build_answer(target, solution);
    Outcome {
        db1: SampleCounts::default(),
        db2: None,
        networks: Networks::default(),
        initial: None,
        uncontrolled: None,
        cascade: None,
        refined,
        refinement_solves: 0,
        sensitivity: Default::default(),
        notes: Vec::new(),
        solver_version: None,
    }
}

fn build_coverage(study: &Study, sample_count: usize) -> Coverage {
    let make_sample = |index: usize| {
        let fractions = [2f64, 3.0, 5.0, 7.0, 11.0].map(|prime| (index as f64 * prime.sqrt()).fract());
        let point =
            study.variables.iter().zip(fractions).map(|(variable, fraction)| variable.denormalise(fraction)).collect();
        let status = if fractions[4] > 0.9 { SampleStatus::Failed } else { SampleStatus::Kept };
        CoverageSample { point, status, max_deviation_k: (status == SampleStatus::Kept).then_some(fractions[0]) }
    };
    Coverage {
        samples: (0..sample_count).map(make_sample).collect(),
        failures: vec![("<b>parts overlap".into(), sample_count / 10)],
    }
}

#[test]
fn shows_verdict_before_first_figure() {
    let (study, coverage) = (CRUCIBLE.parse_study(), Coverage::default());
    for (offset_k, verdict, deviation) in
        [(16.0, "meets", "16\u{a0}K (1\u{a0}%)"), (-48.0, "misses", "48\u{a0}K (3\u{a0}%)")]
    {
        let page =
            Report { outcome: Some(&build_outcome(&study, offset_k)), ..build_report(&study, &coverage) }.render_html();
        let summary = &page[..page.find("<svg").unwrap()];
        assert!(
            summary.contains(&format!("The design {verdict} the tolerance")) && summary.contains(deviation),
            "{summary}"
        );
    }
}

#[test]
fn shows_status_and_coverage_of_unfinished_campaign() {
    let study = CRUCIBLE.parse_study();
    let page = build_report(&study, &build_coverage(&study, 100)).render_html();
    for fragment in
        ["It was cancelled.", "&lt;b&gt;parts overlap", "--samples 600 --seed 7", "wall: crucible wall (mm)"]
    {
        assert!(page.contains(fragment), "{fragment}");
    }
    assert!(!page.contains("id=\"networks\""));
}

#[test]
fn escapes_names_and_renders_invalid_data_without_nan() {
    let script_tag = "<script>alert(1)</script>";
    let text = ["Insulated crucible", "current (A)", "work"].iter().fold(CRUCIBLE.text.to_owned(), |text, name| {
        text.replace(&format!("\"{name}\""), &format!("\"{script_tag}\""))
    });
    let study = Study::parse("study.toml", &text).unwrap();
    let mut fields = build_square_fields(script_tag);
    fields.triangles[1][2] = 99;
    fields.elements[0].push(99);
    let (coverage, outcome, training) = (build_coverage(&study, 1), build_outcome(&study, 0.0), Networks::default());
    let page = Report {
        outcome: Some(&outcome),
        training: Some(&training),
        fields: Some(&fields),
        ..build_report(&study, &coverage)
    }
    .render_html();
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script"));
    assert!(page.contains("flux density") && !page.contains(">NaN") && !page.contains("\"NaN"));
}

#[test]
fn bounds_page_size_for_large_database() {
    let study = CRUCIBLE.parse_study();
    let page_size = |sample_count| build_report(&study, &build_coverage(&study, sample_count)).render_html().len();
    assert!(page_size(200_000) < 300_000);
}
