//! Prometheus metrics. They have no labels, so they cannot leak study data.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

/// Clones share the same counters and gauges.
#[derive(Clone, Default)]
pub struct Metrics {
    pub backlog: Gauge,
    pub solved_samples: Counter,
    pub failed_samples: Counter,
    pub quarantined_samples: Counter,
    pub timed_out_solves: Counter,
    pub workers: Gauge,
    pub threads: Gauge,
    pub workers_lost: Counter,
    pub campaigns_running: Gauge,
}

impl Metrics {
    pub fn create_registry(&self) -> Registry {
        let metrics = self.clone();
        let mut registry = Registry::with_prefix("inducta");
        registry.register("backlog_samples", "Samples that wait for a result", metrics.backlog);
        registry.register("samples_solved", "Samples that came back with a solution", metrics.solved_samples);
        registry.register("samples_failed", "Samples that ended without one", metrics.failed_samples);
        registry.register(
            "samples_set_aside",
            "Failed samples that kept crashing workers or giving malformed results",
            metrics.quarantined_samples,
        );
        registry.register("solves_timed_out", "Solves that exceeded their worker's deadline", metrics.timed_out_solves);
        registry.register("workers", "Connected workers", metrics.workers);
        registry.register("worker_threads", "Solver threads of the connected workers", metrics.threads);
        registry.register("workers_lost", "Workers that crashed or whose lease expired", metrics.workers_lost);
        registry.register("campaigns_running", "Campaigns under way", metrics.campaigns_running);
        registry
    }
}
