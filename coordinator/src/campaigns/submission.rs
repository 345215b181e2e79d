//! Validates a campaign submission.

use inducta_cascade::{Controller, HypercubePlan, check_range_widths};
use inducta_study::{Study, limits};

use super::id::compute_campaign_id;
use crate::error::{Error, Result};
use crate::store::{CampaignRecord, StudySource};

const DEFAULT_SEED: u64 = 1;

#[derive(Default)]
pub struct SubmissionRequest {
    pub study: StudySource,
    /// Values that replace those of the study's parameters.
    pub parameters: Vec<(String, f64)>,
    /// Overrides the study's size of DB1.
    pub sample_count: Option<u32>,
    pub seed: Option<u64>,
    pub until_db1: bool,
}

/// A valid request.
pub struct Submission {
    pub record: CampaignRecord,
    pub until_db1: bool,
}

impl TryFrom<SubmissionRequest> for Submission {
    type Error = Error;

    fn try_from(request: SubmissionRequest) -> Result<Self> {
        let SubmissionRequest { study, parameters, sample_count, seed, until_db1 } = request;
        let study = Study::parse(&study.file_name, &study.text)?.with_parameters(&parameters)?;
        let missing_input_error =
            |requirement| Error::IncompleteStudy { file_name: study.file_name().to_owned(), requirement };
        if study.variables.is_empty() {
            return Err(missing_input_error("[variables] to sample; `inducta solve` solves a study without them"));
        }
        if !until_db1 && (study.design.is_none() || study.target.is_none()) {
            return Err(missing_input_error("a [target] and a [design] section, unless it only samples (--until db1)"));
        }
        let sample_count = sample_count
            .or(study.design.as_ref().map(|design| design.sample_count as u32))
            .ok_or_else(|| missing_input_error("a number of samples: give --samples, or a [design] section"))?;
        if !(1..=limits::MAX_SAMPLES).contains(&(sample_count as usize)) {
            return Err(Error::InvalidSampleCount(sample_count));
        }
        study.check_ranges().require_valid_sample(&study)?;
        let seed = seed.unwrap_or(DEFAULT_SEED);
        HypercubePlan::from_study(&study, vec![sample_count as usize], seed).estimate_memory()?;
        if !until_db1 {
            check_range_widths(&study)?;
            if study.control.is_some() {
                Controller::plan_samples(&study, &study.initial_point(), seed)?.estimate_memory()?;
            }
        }
        let source = StudySource { file_name: study.file_name().to_owned(), text: study.render_source() };
        let id = compute_campaign_id(&source.text, seed, sample_count)?;
        let record = CampaignRecord { id, name: study.name, study: source, seed, sample_count };
        Ok(Self { record, until_db1 })
    }
}

#[cfg(test)]
mod tests {
    use inducta_study::examples::SUSCEPTOR;

    use super::*;
    use crate::error::ErrorKind;

    fn create_request(text: &str) -> SubmissionRequest {
        let study = StudySource { file_name: "study.toml".into(), text: text.into() };
        SubmissionRequest { study, ..SubmissionRequest::default() }
    }

    fn compute_id(request: SubmissionRequest) -> String {
        Submission::try_from(request).unwrap().record.id
    }

    #[test]
    fn ignores_study_formatting_in_id() {
        let reformatted = format!("\u{feff}# A note\n{}", SUSCEPTOR.text.replace("= 1100", "=   1100.0"));
        let reformatted = create_request(&reformatted.replace('\n', "\r\n"));
        let with_explicit_defaults =
            SubmissionRequest { seed: Some(1), sample_count: Some(2500), until_db1: true, ..reformatted };
        assert_eq!(compute_id(with_explicit_defaults), compute_id(create_request(SUSCEPTOR.text)));
    }

    #[test]
    fn includes_content_parameters_seed_and_sample_count_in_id() {
        let text = format!("{}\n[parameters]\ngap = 2\n", SUSCEPTOR.text);
        let ids = std::collections::HashSet::from([
            compute_id(create_request(&text)),
            compute_id(create_request(&text.replace("= 1100", "= 1101"))),
            compute_id(SubmissionRequest { parameters: vec![("gap".into(), 3.0)], ..create_request(&text) }),
            compute_id(SubmissionRequest { seed: Some(2), ..create_request(&text) }),
            compute_id(SubmissionRequest { sample_count: Some(2501), ..create_request(&text) }),
        ]);
        assert_eq!(ids.len(), 5);
    }

    #[test]
    fn applies_same_study_validation_as_cli() {
        for (turn_count, expected_message) in
            [("1e6", "line 60: too many solid turns"), ("'I1 / 100'", "line 60: no sample")]
        {
            let result = Submission::try_from(create_request(
                &SUSCEPTOR.text.replace("count = 7", &format!("count = {turn_count}")),
            ));
            let error = result.err().unwrap();
            assert!(error.kind() == ErrorKind::InvalidInput && error.to_string().contains(expected_message), "{error}");
        }
    }

    #[test]
    fn rejects_out_of_range_sample_count() {
        for samples in [0, u32::MAX] {
            let result = Submission::try_from(SubmissionRequest {
                sample_count: Some(samples),
                ..create_request(SUSCEPTOR.text)
            });
            let error = result.err().unwrap();
            assert!(error.kind() == ErrorKind::InvalidInput && error.to_string().contains("10000000"), "{error}");
        }
    }
}
