//! Submitting, cancelling, resuming, upgrading and reading.

use std::thread::sleep;
use std::time::Duration;

use inducta_coordinator::{Coordinator, StartError};
use inducta_proto::{Campaign, CampaignState, ReadSamplesRequest, Tally};

use crate::fixture::{CoordinatorFixture, await_with_timeout, wait_until};

/// Solves the first `sample_count` samples of the only running campaign, and waits until they are stored.
async fn solve_first_samples(fixture: &CoordinatorFixture, sample_count: u32) {
    let mut mock_worker = fixture.connect_mock_worker(fixture.create_hello(sample_count)).await.unwrap();
    let results = mock_worker.solve_next_assignment().await;
    mock_worker.send_results(results);
    mock_worker.wait_for_orders(|mut orders| orders.receipts.pop()).await.unwrap();
}

#[tokio::test]
async fn deduplicates_identical_submissions() {
    let fixture = CoordinatorFixture::start().await;
    let (first_id, second_id) = tokio::join!(fixture.submit_campaign(50), fixture.submit_campaign(50));
    assert_eq!(first_id, second_id);
    let worker = fixture.create_worker(|_| Ok(()));
    fixture.spawn_worker(worker.clone());
    assert_eq!(fixture.wait_for_campaign_end(&first_id).await.state(), CampaignState::Sampled);
    assert_eq!(fixture.wait_for_campaign_end(&fixture.submit_campaign(50).await).await.state(), CampaignState::Sampled);
    assert_eq!(fixture.coordinator.core().get_status().await.unwrap().campaigns.len(), 1);
    assert_eq!(worker.metrics.solved.get(), 50);
}

#[tokio::test]
async fn schedules_campaigns_fairly_and_persists_cancellation() {
    let fixture = CoordinatorFixture::start().await;
    let large_id = fixture.submit_campaign(20_000).await;
    fixture.spawn_worker(fixture.create_worker(|_| {
        sleep(Duration::from_millis(5));
        Ok(())
    }));
    wait_until(async || fixture.get_stored_count(&large_id).await > 0).await;
    assert_eq!(
        fixture.wait_for_campaign_end(&fixture.submit_campaign(100).await).await.state(),
        CampaignState::Sampled
    );
    assert!(fixture.get_stored_count(&large_id).await < 2_000);

    let cancelled = Campaign::from(fixture.coordinator.core().cancel_campaign(&large_id[..6]).await.unwrap());
    assert_eq!(cancelled.state(), CampaignState::Cancelled);
    wait_until(async || fixture.get_metric("inducta_backlog_samples") == 0.0).await;
    let fixture = fixture.restart(|_| {}).await;
    assert_eq!(fixture.get_campaign(&large_id).await.state(), CampaignState::Cancelled);
    fixture.submit_campaign(20_000).await;
    assert_eq!(fixture.get_campaign("").await.state(), CampaignState::Running);
}

#[tokio::test]
async fn resumes_missing_samples_only_on_persistent_coordinator() {
    let fixture = CoordinatorFixture::start().await;
    let campaign_id = fixture.submit_campaign(30).await;
    solve_first_samples(&fixture, 12).await;

    let fixture = fixture.restart(|config| config.is_standalone = false).await;
    let campaign = fixture.get_campaign(&campaign_id).await;
    assert_eq!((campaign.state(), campaign.db1.unwrap().solved), (CampaignState::Interrupted, 12));

    let fixture = fixture.restart(|config| config.is_standalone = true).await;
    let worker = fixture.create_worker(|_| Ok(()));
    fixture.spawn_worker(worker.clone());
    assert_eq!(fixture.wait_for_campaign_end(&campaign_id).await.db1, Some(Tally { size: 30, solved: 30, failed: 0 }));
    assert_eq!(worker.metrics.solved.get(), 18);
}

#[tokio::test]
async fn restarts_only_unfinished_database_after_solver_upgrade() {
    let fixture = CoordinatorFixture::start().await;
    let finished_id = fixture.submit_campaign(5).await;
    solve_first_samples(&fixture, 5).await;
    fixture.wait_for_campaign_end(&finished_id).await;
    let samples_before_upgrade = fixture.read_samples(&finished_id, "db1").await;
    let unfinished_id = fixture.submit_campaign(30).await;
    solve_first_samples(&fixture, 12).await;

    let fixture = fixture.restart(|config| config.solver_version = "new".into()).await;
    fixture.spawn_worker(fixture.create_worker(|_| Err("the new solver".into())));
    assert_eq!(
        fixture.wait_for_campaign_end(&unfinished_id).await.db1,
        Some(Tally { size: 30, solved: 0, failed: 30 })
    );
    // The suffix is the old set's key. It also has the 5 samples that it reused from the finished campaign.
    assert_eq!(fixture.read_samples(&unfinished_id, "db1.4").await.len(), 5 + 12);
    fixture.wait_for_campaign_end(&fixture.submit_campaign(5).await).await;
    assert_eq!(fixture.read_samples(&finished_id, "db1").await, samples_before_upgrade);
}

#[tokio::test]
async fn streams_large_database_to_stalled_reader_without_blocking_ingest() {
    let fixture = CoordinatorFixture::start().await;
    fixture.add_worker();
    let first_id = fixture.submit_campaign(2500).await;
    fixture.wait_for_campaign_end(&first_id).await;
    let request = ReadSamplesRequest { campaign: first_id, database: "db1".into(), only_failed: false };
    let mut stalled_stream = fixture.connect_client().await.read_samples(request).await.unwrap().into_inner();
    let mut samples = stalled_stream.message().await.unwrap().unwrap().samples;

    assert_eq!(
        fixture.wait_for_campaign_end(&fixture.submit_campaign(500).await).await.state(),
        CampaignState::Sampled
    );
    while let Some(page) = stalled_stream.message().await.unwrap() {
        samples.extend(page.samples);
    }
    assert!(samples.iter().map(|sample| sample.index).eq(0..2500));
    assert!(samples.iter().map(prost::Message::encoded_len).sum::<usize>() > 4 << 20);
}

#[tokio::test]
async fn rejects_second_coordinator_on_same_data_directory() {
    let fixture = CoordinatorFixture::start().await;
    assert!(matches!(Coordinator::start(&fixture.config).await, Err(StartError::InUse(_))));
    assert_eq!(
        inducta_coordinator::Address::find_live(fixture.data_directory.path()).unwrap().url,
        fixture.coordinator.connection_config().url
    );
}

#[test]
fn does_not_exhaust_blocking_pool_while_waiting_for_workers() {
    let runtime = tokio::runtime::Builder::new_current_thread().max_blocking_threads(2).enable_all().build();
    runtime.unwrap().block_on(await_with_timeout(async {
        let fixture = CoordinatorFixture::start().await;
        for sample_count in 1..=4 {
            fixture.submit_campaign(sample_count).await;
        }
        assert_eq!(fixture.coordinator.core().get_status().await.unwrap().campaigns.len(), 4);
        fixture.coordinator.stop().await;
    }));
}
