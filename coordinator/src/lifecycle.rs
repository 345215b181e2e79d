//! The actor that performs campaign state transitions. Each is committed before it is published, unless the disk fails.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use inducta_campaign::{Role, run_design_phase, run_sampling_phase};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::MissedTickBehavior;
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use crate::backend::ClusterBackend;
use crate::blocking::{run_blocking, run_on_dedicated_thread};
use crate::campaigns::{Campaign, Submission};
use crate::cluster::Cluster;
use crate::error::{Error, Result, shorten_message};
use crate::limits::MAX_RUNNING_CAMPAIGNS;
use crate::resumption::ResumptionSchedule;
use crate::space_reserve::{ensure_free_space, release_reserve};
use crate::status::{CampaignState as State, CampaignStatus};
use crate::store::{CampaignRecord, StoreError};
use crate::sync::lock_mutex;

/// Senders wait while the mailbox is full.
const MAILBOX_CAPACITY: usize = 64;
const RESUME_CHECK_INTERVAL: Duration = Duration::from_millis(500);
/// After this many starts without progress, the campaign may be what stops the coordinator. Each further start delays
/// it longer, so that the coordinator serves the others, and the campaign can be cancelled.
const MAX_IMMEDIATE_RESUMPTIONS: u32 = 3;

enum Message {
    Submit { submission: Submission, is_up_to_date: bool, reply: oneshot::Sender<Result<Arc<Campaign>>> },
    Cancel(Arc<Campaign>, oneshot::Sender<Result<()>>),
    BeginDeletion(Arc<Campaign>, oneshot::Sender<Result<Arc<Campaign>>>),
}

#[derive(Clone)]
pub struct Lifecycle(mpsc::Sender<Message>);

impl Lifecycle {
    /// Runs the actor until shutdown. If `resumes_campaigns`, it restarts those that were interrupted, and later those
    /// that the disk has stopped.
    pub async fn start(cluster: Arc<Cluster>, resumes_campaigns: bool) -> Self {
        let (sender, mailbox) = mpsc::channel(MAILBOX_CAPACITY);
        let (running, phases, resumptions) = Default::default();
        let mut actor = LifecycleActor { cluster, resumes_campaigns, running, phases, resumptions };
        if resumes_campaigns {
            actor.try_reserve_space().await;
        }
        for campaign in actor.cluster.registry.list_all() {
            if resumes_campaigns && campaign.state() == State::Interrupted {
                actor.resume_after_restart(campaign).await;
            }
        }
        tokio::spawn(actor.run(mailbox));
        Self(sender)
    }

    /// `is_up_to_date` says whether a stored campaign with the same id has nothing to compute again.
    pub async fn submit_campaign(&self, submission: Submission, is_up_to_date: bool) -> Result<Arc<Campaign>> {
        self.send_request(|reply| Message::Submit { submission, is_up_to_date, reply }).await
    }

    pub async fn cancel_campaign(&self, campaign: Arc<Campaign>) -> Result<()> {
        self.send_request(|reply| Message::Cancel(campaign, reply)).await
    }

    /// Unregisters `campaign` unless it is running. Returns it with the id that it has until its deletion is complete.
    pub async fn begin_deletion(&self, campaign: Arc<Campaign>) -> Result<Arc<Campaign>> {
        self.send_request(|reply| Message::BeginDeletion(campaign, reply)).await
    }

    async fn send_request<T>(&self, build_message: impl FnOnce(oneshot::Sender<Result<T>>) -> Message) -> Result<T> {
        let (reply, reply_receiver) = oneshot::channel();
        self.0.send(build_message(reply)).await.map_err(|_| Error::ShuttingDown)?;
        reply_receiver.await.unwrap_or(Err(Error::ShuttingDown))
    }
}

#[derive(Clone, Copy)]
enum Phase {
    Sampling,
    Design,
}

struct PhaseResult {
    campaign: Arc<Campaign>,
    phase: Phase,
    cancellation: CancellationToken,
    outcome: Result<()>,
}

struct LifecycleActor {
    cluster: Arc<Cluster>,
    resumes_campaigns: bool,
    /// Cancellation tokens of the running campaigns, by campaign key.
    running: HashMap<i64, CancellationToken>,
    phases: JoinSet<PhaseResult>,
    resumptions: ResumptionSchedule,
}

impl LifecycleActor {
    async fn run(mut self, mut mailbox: mpsc::Receiver<Message>) {
        let (shutdown, mut ticks) = (self.cluster.shutdown.clone(), tokio::time::interval(RESUME_CHECK_INTERVAL));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            self.cluster.metrics.campaigns_running.set(self.running.len() as i64);
            tokio::select! {
                () = shutdown.cancelled() => return,
                _ = ticks.tick() => self.resume_due_campaigns().await,
                Some(Ok(phase_result)) = self.phases.join_next() => self.on_phase_ended(phase_result).await,
                Some(message) = mailbox.recv() => self.on_message(message).await,
            }
        }
    }

    async fn on_message(&mut self, message: Message) {
        match message {
            Message::Submit { submission, is_up_to_date, reply } => {
                drop(reply.send(self.on_submit(submission, is_up_to_date).await))
            }
            Message::Cancel(campaign, reply) => drop(reply.send(self.on_cancel(&campaign).await)),
            Message::BeginDeletion(campaign, reply) => drop(reply.send(self.on_deletion(&campaign).await)),
        }
    }

    async fn on_submit(
        &mut self,
        Submission { record, until_db1 }: Submission,
        is_up_to_date: bool,
    ) -> Result<Arc<Campaign>> {
        let existing =
            self.cluster.registry.find_by_id(&record.id).filter(|campaign| campaign.unusable_cause.is_none());
        let status = match existing.as_ref().map(|campaign| campaign.status.borrow().clone()) {
            Some(previous @ CampaignStatus { state: State::Finished, .. }) if is_up_to_date => previous,
            Some(previous @ CampaignStatus { state: State::Sampled, .. }) if is_up_to_date && until_db1 => previous,
            // A finished campaign that is repaired must end as finished.
            Some(previous @ CampaignStatus { state: State::Finished, .. }) => {
                CampaignStatus { state: State::Running, ..previous }
            }
            // Another client may be waiting for the full run, so stop at DB1 only if both submissions request it.
            Some(previous @ CampaignStatus { state: State::Running, .. }) => {
                CampaignStatus { until_db1: until_db1 && previous.until_db1, ..previous }
            }
            _ => CampaignStatus { state: State::Running, error: None, until_db1 },
        };
        let is_running = existing.as_ref().is_some_and(|campaign| self.running.contains_key(&campaign.key));
        let should_start = status.state == State::Running && !is_running;
        if should_start && self.running.len() >= MAX_RUNNING_CAMPAIGNS {
            return Err(Error::TooManyCampaigns(MAX_RUNNING_CAMPAIGNS));
        }
        let record = existing.as_ref().map_or(record, |campaign| campaign.to_record());
        let key = self.cluster.store.upsert_campaign(record.clone(), status.clone()).wait().await?;
        let campaign = existing.unwrap_or_else(|| Arc::new(Campaign::new(key, record, status.clone())));
        if should_start {
            self.resumptions.remove_campaign(key);
            // A campaign that fits a small disk runs without the reserve.
            self.try_reserve_space().await;
            self.start_campaign(campaign.clone());
        }
        campaign.status.send_replace(status);
        self.cluster.registry.mark_latest(&campaign);
        Ok(campaign)
    }

    async fn on_cancel(&mut self, campaign: &Campaign) -> Result<()> {
        let was_resumable = self.resumptions.remove_campaign(campaign.key);
        if was_resumable || matches!(campaign.state(), State::Running | State::Interrupted) {
            // The run must stop even if the disk cannot record that.
            let result = self.stop_campaign(campaign, State::Cancelled, None).await;
            result.inspect_err(|error| self.publish_stop(campaign, State::Failed, Some(error.to_string())))?;
        }
        Ok(())
    }

    async fn on_deletion(&mut self, campaign: &Campaign) -> Result<Arc<Campaign>> {
        if self.running.contains_key(&campaign.key) {
            return Err(Error::StillRunning(campaign.id.clone()));
        }
        let store = &self.cluster.store;
        release_reserve(store.directory());
        let record = CampaignRecord { id: store.begin_deletion(campaign.key).wait().await?, ..campaign.to_record() };
        self.resumptions.remove_campaign(campaign.key);
        self.cluster.registry.remove_campaign(campaign);
        Ok(Arc::new(Campaign::new(campaign.key, record, campaign.status.borrow().clone())))
    }

    async fn on_phase_ended(&mut self, PhaseResult { campaign, phase, cancellation, outcome }: PhaseResult) {
        // A cancelled phase may end after a new run of the campaign has started, so ignore its result.
        if cancellation.is_cancelled() {
            return;
        }
        let until_db1 = campaign.status.borrow().until_db1;
        let (state, error) = match (outcome, phase) {
            (Ok(()), Phase::Sampling) if !until_db1 => return self.start_phase(campaign, Phase::Design, cancellation),
            (Ok(()), Phase::Sampling) => (State::Sampled, None),
            (Ok(()), Phase::Design) => (State::Finished, None),
            (Err(Error::Store(error)), _) if error.is_disk_fault() => return self.on_store_error(campaign, &error),
            (Err(error), _) => (State::Failed, Some(shorten_message(error.to_string()))),
        };
        match self.stop_campaign(&campaign, state, error).await {
            Ok(()) => _ = self.resumptions.remove_campaign(campaign.key),
            Err(error) => self.on_store_error(campaign, &error),
        }
    }

    async fn resume_after_restart(&mut self, campaign: Arc<Campaign>) {
        match self.cluster.store.record_resumption(campaign.key).wait().await {
            Ok(..MAX_IMMEDIATE_RESUMPTIONS) => self.resume_campaign(campaign),
            Ok(start_count) => {
                warn!(
                    campaign = campaign.id,
                    start_count, "no progress in the coordinator's last starts: resuming it later"
                );
                self.resumptions.add_campaign(campaign, start_count);
            }
            Err(error) => self.on_store_error(campaign, &error),
        }
    }

    /// Publishes the campaign as failed. Its stored state stays `Running`, so the next coordinator resumes it too.
    fn on_store_error(&mut self, campaign: Arc<Campaign>, error: &StoreError) {
        let will_resume = self.resumes_campaigns && error.is_disk_fault() && !matches!(error, StoreError::Unlocked(_));
        let suffix =
            if will_resume { ". The coordinator also resumes the campaign by itself once it can write" } else { "" };
        self.publish_stop(&campaign, State::Failed, Some(format!("{error}{suffix}")));
        if will_resume {
            self.resumptions.add_campaign(campaign, 0);
        }
    }

    async fn resume_due_campaigns(&mut self) {
        if self.resumptions.has_due_campaign() && self.try_reserve_space().await {
            self.resumptions.take_due_campaigns().into_iter().for_each(|campaign| self.resume_campaign(campaign));
        }
    }

    /// Returns whether the reserve exists, and the disk has space beyond it.
    async fn try_reserve_space(&self) -> bool {
        let store = self.cluster.store.clone();
        let probe_disk = move || Ok(store.check_identity().is_ok() && ensure_free_space(store.directory()).is_ok());
        run_blocking(probe_disk).await.unwrap_or(false)
    }

    fn resume_campaign(&mut self, campaign: Arc<Campaign>) {
        self.start_campaign(campaign.clone());
        campaign.status.send_modify(|status| (status.state, status.error) = (State::Running, None));
    }

    fn start_campaign(&mut self, campaign: Arc<Campaign>) {
        info!(campaign = campaign.id, "campaign started");
        let cancellation = self.cluster.shutdown.child_token();
        self.running.insert(campaign.key, cancellation.clone());
        *lock_mutex(&campaign.stages) = Arc::default();
        self.start_phase(campaign, Phase::Sampling, cancellation);
    }

    fn start_phase(&mut self, campaign: Arc<Campaign>, phase: Phase, cancellation: CancellationToken) {
        let backend = ClusterBackend {
            cluster: self.cluster.clone(),
            campaign: campaign.clone(),
            role: Role::Run,
            stages: lock_mutex(&campaign.stages).clone(),
            cancellation: cancellation.clone(),
        };
        let task = move || {
            backend.run_task(|context| match phase {
                Phase::Sampling => run_sampling_phase(context).map(drop),
                Phase::Design => run_design_phase(context).map(drop),
            })
        };
        self.phases.spawn(async move {
            PhaseResult { campaign, phase, cancellation, outcome: run_on_dedicated_thread(task).await }
        });
    }

    /// Stores `state`. If that succeeds, stops the run and publishes `state`.
    async fn stop_campaign(
        &mut self,
        campaign: &Campaign,
        state: State,
        error: Option<String>,
    ) -> Result<(), StoreError> {
        let status = CampaignStatus { state, error, until_db1: campaign.status.borrow().until_db1 };
        self.cluster.store.update_status(campaign.key, status.clone()).wait().await?;
        self.publish_stop(campaign, state, status.error);
        Ok(())
    }

    fn publish_stop(&mut self, campaign: &Campaign, state: State, error: Option<String>) {
        self.running.remove(&campaign.key).inspect(|cancellation| cancellation.cancel());
        lock_mutex(&campaign.stages).end_stage(Instant::now());
        info!(campaign = campaign.id, state = state.name(), error, "campaign stopped");
        campaign.status.send_modify(|status| (status.state, status.error) = (state, error));
    }
}
