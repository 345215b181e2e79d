//! A coordinator and a worker in this process.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use inducta_coordinator::{Config, Coordinator, SchedulerPolicy, StartError};
use inducta_engine::{Engine, SOLVER_VERSION};
use inducta_proto::client_channel::ConnectionConfig;
use inducta_worker::{SolveFn, Worker};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tracing::{error, warn};

use crate::error::CliError;
use crate::settings::Settings;

pub struct EmbeddedCluster {
    pub coordinator: Coordinator,
    worker_shutdown: CancellationToken,
    worker_task: Option<JoinHandle<()>>,
}

impl EmbeddedCluster {
    /// Starts a coordinator on an ephemeral loopback port, for the duration of one command.
    pub async fn start_transient(settings: &Settings, thread_count: usize) -> Result<Self, StartError> {
        Self::start(settings, thread_count, &build_coordinator_config(settings, SocketAddr::from(([127, 0, 0, 1], 0))))
            .await
    }

    pub async fn start_persistent(settings: &Settings, listen_address: SocketAddr) -> Result<Self, StartError> {
        let config = Config {
            is_standalone: true,
            credentials: settings.credentials.clone(),
            ..build_coordinator_config(settings, listen_address)
        };
        Self::start(settings, settings.threads, &config).await
    }

    async fn start(settings: &Settings, thread_count: usize, config: &Config) -> Result<Self, StartError> {
        settings.limit_training_threads();
        let (coordinator, worker_shutdown) = (Coordinator::start(config).await?, CancellationToken::new());
        let worker_task = (thread_count > 0).then(|| {
            let worker = Worker {
                name: "built-in".into(),
                thread_count,
                ..build_worker(settings, coordinator.connection_config().clone())
            };
            tokio::spawn(run_worker_with_restart(worker, worker_shutdown.clone()))
        });
        Ok(Self { coordinator, worker_shutdown, worker_task })
    }

    /// Stops the worker before the coordinator, so that the worker's last results are stored.
    pub async fn stop(self) {
        self.worker_shutdown.cancel();
        if let Some(worker_task) = self.worker_task {
            let _ = worker_task.await;
        }
        self.coordinator.stop().await;
    }
}

/// Restarts `worker` with a new thread pool after a solve has hung. A standalone worker exits instead, but here
/// that would also terminate the coordinator.
async fn run_worker_with_restart(worker: Worker, shutdown: CancellationToken) {
    loop {
        match worker.run(&shutdown).await {
            Ok(()) => return,
            Err(error @ inducta_worker::Error::HungSolve(_)) => {
                warn!("{error}; restarting the built-in worker")
            }
            Err(error) => return error!("the built-in worker has stopped: {error}"),
        }
    }
}

fn build_coordinator_config(settings: &Settings, listen_address: SocketAddr) -> Config {
    Config {
        data_directory: settings.data.clone(),
        listen_address,
        credentials: None,
        token: settings.token.clone(),
        solver_version: SOLVER_VERSION.into(),
        policy: SchedulerPolicy {
            lease_duration: Duration::from_secs_f64(settings.lease_seconds),
            max_attempts: settings.tries,
        },
        is_standalone: false,
    }
}

pub fn build_worker(settings: &Settings, coordinator: ConnectionConfig) -> Worker {
    Worker {
        coordinator,
        name: format!("{}/{}", hostname::get().unwrap_or_default().display(), std::process::id()),
        thread_count: settings.threads,
        deadline: Duration::from_secs_f64(settings.deadline_seconds),
        solver_version: SOLVER_VERSION.into(),
        create_solver: Arc::new(create_solver),
        metrics: inducta_worker::Metrics::default(),
    }
}

fn create_solver() -> SolveFn {
    let mut engine = Engine::default();
    Box::new(move |request, cancellation| Ok(engine.solve_request(request, cancellation)?))
}

impl From<StartError> for CliError {
    fn from(error: StartError) -> Self {
        if matches!(error, StartError::Invalid(_)) { Self::input(error) } else { Self::runtime(error) }
    }
}
