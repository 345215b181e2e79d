//! The worker's Prometheus metrics.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

/// Clones share the same counters and gauges.
#[derive(Clone, Default)]
pub struct Metrics {
    pub connected: Gauge,
    pub busy_threads: Gauge,
    pub solved: Counter,
    pub failed: Counter,
    pub acknowledged: Counter,
}

impl Metrics {
    pub fn build_registry(&self) -> Registry {
        let Self { connected, busy_threads, solved, failed, acknowledged } = self.clone();
        let mut registry = Registry::with_prefix("inducta_worker");
        registry.register("connected", "Whether the worker is connected to a coordinator", connected);
        registry.register("busy_threads", "Solves in progress", busy_threads);
        registry.register("samples_solved", "Solves that succeeded", solved);
        registry.register("samples_failed", "Solves that failed", failed);
        registry.register("samples_acknowledged", "Results that the coordinator has committed", acknowledged);
        registry
    }
}
