//! Input and load that must not stop a coordinator.

use std::assert_matches;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use inducta_campaign::Context;
use inducta_coordinator::{Error, RequestClass};
use inducta_proto::{CampaignState, StudyFile, SubmitRequest};
use inducta_study::examples::SUSCEPTOR;
use tonic::{Code, Status};

use crate::fixture::{CoordinatorFixture, wait_until};

async fn submit_invalid_study(text: String, sample_count: u32) -> Status {
    let fixture = CoordinatorFixture::start().await;
    let study = Some(StudyFile { file_name: "study.toml".into(), text });
    let request = SubmitRequest { study, samples: Some(sample_count), until_db1: true, ..SubmitRequest::default() };
    let status = fixture.connect_client().await.submit(request).await.unwrap_err();
    assert_eq!(status.code(), Code::InvalidArgument, "{status}");
    status
}

#[tokio::test]
async fn refuses_samples_that_cannot_fit() {
    let variables: String = (8..100).map(|index| format!("v{index} = {{ min = 0, max = 1, initial = 0 }}\n")).collect();
    let text = SUSCEPTOR.text.replace("[variables]\n", &format!("[variables]\n{variables}"));
    let text = text[..text.find("[design]").unwrap()].to_owned();
    let status = submit_invalid_study(text, 10_000_000).await;
    assert!(status.message().contains("use at most 1000000 samples"), "{status}");
}

#[tokio::test]
async fn shortens_error_text_that_exceeds_header_limit() {
    let status = submit_invalid_study(format!("'{}' = 1\n{}", "é".repeat(100_000), SUSCEPTOR.text), 1).await;
    assert!(status.message().starts_with("study.toml") && status.message().len() < 2_100, "{status}");
}

#[tokio::test]
async fn renders_one_report_at_a_time_and_refuses_request_257() {
    let fixture = CoordinatorFixture::start().await;
    let core = fixture.coordinator.core();
    let campaign = core.find_campaign(&fixture.submit_campaign(1).await).unwrap();
    let started_count = Arc::new(AtomicUsize::new(0));
    let spawn_report = |_| {
        let (core, campaign, started_count) = (core.clone(), campaign.clone(), started_count.clone());
        let wait_for_cancellation = move |context: &Context| {
            started_count.fetch_add(1, SeqCst);
            while context.backend.check_cancelled().is_ok() {
                std::thread::sleep(Duration::from_millis(5));
            }
            Ok(())
        };
        tokio::spawn(async move { core.run_query(campaign, RequestClass::Report, wait_for_cancellation).await })
    };
    let reports: Vec<_> = (0..256).map(spawn_report).collect();
    wait_until(async || started_count.load(SeqCst) > 0).await;
    let run_light_query = async || core.run_query(campaign.clone(), RequestClass::Light, |_| Ok(())).await;
    assert_matches!(run_light_query().await, Err(Error::TooManyRequests(256)));
    assert_eq!((core.get_status().await.unwrap().campaigns.len(), started_count.load(SeqCst)), (1, 1));
    reports.iter().for_each(|report| report.abort());
    wait_until(async || run_light_query().await.is_ok()).await;
}

#[tokio::test]
async fn delays_campaign_that_made_no_progress_in_three_starts() {
    let mut fixture = CoordinatorFixture::start().await;
    let campaign_id = fixture.submit_campaign(1).await;
    wait_until(async || fixture.get_metric("inducta_backlog_samples") == 1.0).await;
    for expected in [CampaignState::Running, CampaignState::Running, CampaignState::Running, CampaignState::Interrupted]
    {
        fixture = fixture.restart(|_| {}).await;
        assert_eq!(fixture.get_campaign(&campaign_id).await.state(), expected);
    }
    fixture.add_worker();
    wait_until(async || fixture.get_campaign(&campaign_id).await.state() == CampaignState::Sampled).await;
}

#[tokio::test]
async fn refuses_running_campaign_257() {
    let fixture = CoordinatorFixture::start().await;
    let mut client = fixture.connect_client().await;
    for seed in 0..=256 {
        let study = Some(StudyFile { file_name: "study.toml".into(), text: SUSCEPTOR.text.into() });
        let request = SubmitRequest { study, samples: Some(1), seed: Some(seed), ..SubmitRequest::default() };
        let code = client.submit(request).await.err().map(|status| status.code());
        assert_eq!(code, (seed == 256).then_some(Code::ResourceExhausted));
    }
}
