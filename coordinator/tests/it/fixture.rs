//! A coordinator in a temporary data directory, with helpers that create workers and clients for it.

use std::num::NonZero;
use std::time::Duration;

use inducta_common::failure::{FailureKind, SolveFailure};
use inducta_coordinator::{Config, Coordinator, SchedulerPolicy};
use inducta_proto::campaigns_client::CampaignsClient;
use inducta_proto::client_channel::ClientChannel;
use inducta_proto::worker_message::Kind;
use inducta_proto::workers_client::WorkersClient;
use inducta_proto::{
    Assignment, Campaign, CampaignRequest, Hello, Orders, PROTOCOL_VERSION, ReadSamplesRequest, Report, Sample,
    SampleResult, SubmitRequest, WorkerMessage, client, sample, sample_result,
};
use inducta_study::examples::SUSCEPTOR;
use inducta_study::{SolveRequest, SolveResult};
use inducta_worker::{Worker, mock};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tokio_util::sync::CancellationToken;
use tonic::{Status, Streaming};

/// Large enough for any test operation on a loaded machine.
const TEST_TIMEOUT: Duration = Duration::from_secs(60);

pub async fn await_with_timeout<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(TEST_TIMEOUT, future).await.expect("the future did not complete within TEST_TIMEOUT")
}

pub async fn wait_until(mut condition: impl AsyncFnMut() -> bool) {
    await_with_timeout(async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
}

pub struct CoordinatorFixture {
    pub coordinator: Coordinator,
    pub config: Config,
    pub data_directory: TempDir,
    pub worker_shutdown: CancellationToken,
}

impl CoordinatorFixture {
    pub async fn start() -> Self {
        Self::start_with_config(|_| {}).await
    }

    pub async fn start_with_config(configure: impl FnOnce(&mut Config)) -> Self {
        let data_directory = TempDir::new().unwrap();
        let mut config = Config {
            data_directory: data_directory.path().into(),
            listen_address: ([127, 0, 0, 1], 0).into(),
            credentials: None,
            token: None,
            solver_version: "old".into(),
            policy: SchedulerPolicy { lease_duration: TEST_TIMEOUT, max_attempts: NonZero::new(3).unwrap() },
            is_standalone: true,
        };
        configure(&mut config);
        let coordinator = Coordinator::start(&config).await.unwrap();
        Self { coordinator, config, data_directory, worker_shutdown: CancellationToken::new() }
    }

    /// Stops the coordinator and its workers, and starts a new coordinator on the same data directory.
    pub async fn restart(self, configure: impl FnOnce(&mut Config)) -> Self {
        let Self { coordinator, mut config, data_directory, worker_shutdown } = self;
        worker_shutdown.cancel();
        coordinator.stop().await;
        configure(&mut config);
        let coordinator = Coordinator::start(&config).await.unwrap();
        Self { coordinator, config, data_directory, worker_shutdown: CancellationToken::new() }
    }

    pub async fn connect_channel(&self) -> ClientChannel {
        self.coordinator.connection_config().connect().await.unwrap()
    }

    pub async fn connect_client(&self) -> CampaignsClient<ClientChannel> {
        CampaignsClient::new(self.connect_channel().await)
    }

    /// Submits a susceptor campaign that stops after DB1, and returns its id.
    pub async fn submit_campaign(&self, sample_count: u32) -> String {
        let study = Some((&SUSCEPTOR.parse_study()).into());
        let request = SubmitRequest { study, samples: Some(sample_count), until_db1: true, ..SubmitRequest::default() };
        self.connect_client().await.submit(request).await.unwrap().into_inner().id
    }

    pub async fn get_campaign(&self, campaign_id: &str) -> Campaign {
        let core = self.coordinator.core();
        core.describe_campaign(core.find_campaign(campaign_id).unwrap()).await.unwrap().into()
    }

    pub async fn get_stored_count(&self, campaign_id: &str) -> u32 {
        self.get_campaign(campaign_id).await.db1.unwrap().stored_count()
    }

    /// Waits until the campaign stops running, and returns its last update.
    pub async fn wait_for_campaign_end(&self, campaign_id: &str) -> Campaign {
        let request = CampaignRequest { campaign: campaign_id.into() };
        let (mut updates, mut last_update) =
            (self.connect_client().await.watch(request).await.unwrap().into_inner(), None);
        while let Some(update) = await_with_timeout(updates.message()).await.unwrap() {
            last_update = Some(update);
        }
        last_update.unwrap()
    }

    pub async fn read_samples(&self, campaign_id: &str, database: &str) -> Vec<Sample> {
        let request =
            ReadSamplesRequest { campaign: campaign_id.into(), database: database.into(), only_failed: false };
        let (mut pages, mut samples) =
            (self.connect_client().await.read_samples(request).await.unwrap().into_inner(), Vec::new());
        while let Some(page) = pages.message().await.unwrap() {
            samples.extend(page.samples);
        }
        samples
    }

    /// Creates a worker with a mock solver. `before_solve` runs before each solve, and can delay or fail it.
    pub fn create_worker(
        &self,
        before_solve: impl Fn(&SolveRequest) -> Result<(), String> + Send + Sync + 'static,
    ) -> Worker {
        let build_solution = mock::make_solution_generator(&SUSCEPTOR.parse_study());
        let solve = move |request: &SolveRequest| -> SolveResult {
            before_solve(request).map_err(make_failure)?;
            Ok(build_solution(&request.variables).into())
        };
        Worker {
            coordinator: self.coordinator.connection_config().clone(),
            name: "mock-solver".into(),
            thread_count: 1,
            deadline: TEST_TIMEOUT,
            solver_version: self.config.solver_version.clone(),
            create_solver: mock::make_solver_factory(solve),
            metrics: inducta_worker::Metrics::default(),
        }
    }

    pub fn spawn_worker(&self, worker: Worker) -> JoinHandle<Result<(), inducta_worker::Error>> {
        let shutdown = self.worker_shutdown.clone();
        tokio::spawn(async move { worker.run(&shutdown).await })
    }

    pub fn add_worker(&self) {
        self.spawn_worker(self.create_worker(|_| Ok(())));
    }

    pub fn create_hello(&self, thread_count: u32) -> Hello {
        let solver_version = self.config.solver_version.clone();
        Hello { protocol_version: PROTOCOL_VERSION, solver_version, name: "mock-worker".into(), threads: thread_count }
    }

    pub async fn connect_mock_worker(&self, hello: Hello) -> Result<MockWorker, Status> {
        let (sender, receiver) = mpsc::unbounded_channel();
        sender.send(WorkerMessage { kind: Some(Kind::Hello(hello)) }).unwrap();
        let orders =
            client!(WorkersClient, self.connect_channel().await).work(UnboundedReceiverStream::new(receiver)).await?;
        Ok(MockWorker { sender, orders: orders.into_inner() })
    }

    /// Each line of `headers` must end with CRLF.
    pub async fn send_http_request(&self, method_and_path: &str, headers: &str) -> String {
        let address = self.coordinator.connection_config().url.trim_start_matches("http://");
        let (mut socket, mut response) = (tokio::net::TcpStream::connect(address).await.unwrap(), String::new());
        let request = format!("{method_and_path} HTTP/1.1\r\nHost: {address}\r\n{headers}Connection: close\r\n\r\n");
        socket.write_all(request.as_bytes()).await.unwrap();
        socket.read_to_string(&mut response).await.unwrap();
        response
    }

    pub fn get_metric(&self, name: &str) -> f64 {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.coordinator.metrics()).unwrap();
        text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok()).expect(name)
    }
}

/// A raw worker session that sends only the messages that the test specifies.
pub struct MockWorker {
    sender: mpsc::UnboundedSender<WorkerMessage>,
    orders: Streaming<Orders>,
}

impl MockWorker {
    pub fn send_results(&self, results: Vec<SampleResult>) {
        let _ = self.sender.send(WorkerMessage { kind: Some(Kind::Report(Report { results, ..Report::default() })) });
    }

    /// Discards messages from the coordinator until `extract` returns `Some`.
    pub async fn wait_for_orders<T>(&mut self, extract: impl Fn(Orders) -> Option<T>) -> Result<T, Status> {
        loop {
            if let Some(value) = extract(
                await_with_timeout(self.orders.message()).await?.expect("the stream closed without an error status"),
            ) {
                return Ok(value);
            }
        }
    }

    /// Waits for the next assignment, and returns valid mock results for it without sending them.
    pub async fn solve_next_assignment(&mut self) -> Vec<SampleResult> {
        let Assignment { set, indices, points, .. } =
            self.wait_for_orders(|mut orders| orders.assignments.pop()).await.unwrap();
        let build_solution = mock::make_solution_generator(&SUSCEPTOR.parse_study());
        let build_result = |(&index, point)| {
            let result = Some(sample_result::Result::Solution(build_solution(point).into()));
            SampleResult { set, index, result, seconds: 100.0, ..SampleResult::default() }
        };
        indices.iter().zip(points.chunks(points.len() / indices.len())).map(build_result).collect()
    }

    /// Waits until the coordinator closes the session, and returns the error status.
    pub async fn wait_for_disconnect(&mut self) -> Status {
        self.wait_for_orders(|_| None::<()>).await.unwrap_err()
    }
}

pub fn collect_failure_reasons(samples: &[Sample]) -> Vec<&str> {
    let get_failure_reason = |sample| match sample {
        &Sample { result: Some(sample::Result::Failure(ref reason)), .. } => Some(reason.as_str()),
        _ => None,
    };
    samples.iter().filter_map(get_failure_reason).collect()
}

pub fn make_failure(message: String) -> SolveFailure {
    SolveFailure::new(FailureKind::NoConvergence, message)
}
