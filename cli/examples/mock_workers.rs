//! Mock workers that immediately return full-size results for the bundled susceptor, for `bench/cluster.py`.
//!
//! The results are synthetic, so connect them only to a coordinator with a disposable data directory.

use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;
use inducta_proto::client_channel::ConnectionConfig;
use inducta_study::examples::SUSCEPTOR;
use inducta_worker::{Metrics, Worker, mock};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
struct Args {
    /// The coordinator's URL
    url: String,
    /// The directory with the coordinator's token
    credentials: PathBuf,
    /// The number of workers, each with its own connection and thread
    count: u32,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let Args { url, credentials, count } = Args::parse();
    let make_solution = mock::make_solution_generator(&SUSCEPTOR.parse_study());
    let create_solver = mock::make_solver_factory(move |request| Ok(make_solution(&request.variables).into()));
    let mut workers = JoinSet::new();
    for worker_index in 0..count {
        let worker = Worker {
            coordinator: ConnectionConfig {
                url: url.clone(),
                credentials_directory: Some(credentials.clone()),
                ..ConnectionConfig::default()
            },
            name: format!("mock {worker_index}"),
            thread_count: 1,
            deadline: Duration::MAX,
            solver_version: inducta_engine::SOLVER_VERSION.into(),
            create_solver: create_solver.clone(),
            metrics: Metrics::default(),
        };
        workers.spawn(async move { worker.run(&CancellationToken::new()).await });
    }
    while let Some(result) = workers.join_next().await {
        result??;
    }
    Ok(())
}
