//! Bounds on concurrent work, so that a coordinator fits in 2 GiB. docs/cluster.md states them.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::response::Response;
use futures_util::{Stream, StreamExt};
use http_body_util::{BodyStream, StreamBody};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::error::{Error, Result};

pub const MAX_RUNNING_CAMPAIGNS: usize = 256;
/// Requests that read the store or compute, including those that wait for a slot. More are refused.
const MAX_REQUESTS: usize = 256;
/// A request waits this long for a slot of its class, or for memory.
pub const SLOT_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug)]
pub enum RequestClass {
    Light,
    /// It may solve, train or search.
    Design,
    /// It loads the fields.
    Report,
    /// It buffers a Parquet row group, or an artifact that may be large.
    Download,
}

/// Counts a request against the limits until its last clone is dropped.
#[derive(Clone)]
pub struct RequestPermit {
    _permits: Arc<[Option<OwnedSemaphorePermit>; 2]>,
}

impl RequestPermit {
    /// Keeps the permit until `stream` is dropped.
    pub fn attach_to_stream<S: Stream>(self, stream: S) -> impl Stream<Item = S::Item> {
        stream.inspect(move |_| {
            let _permit = &self;
        })
    }
}

/// Middleware that keeps the [`RequestPermit`] in a response's extensions until its body has been sent.
pub async fn attach_permit_to_body(mut response: Response) -> Response {
    let Some(permit) = response.extensions_mut().remove::<RequestPermit>() else { return response };
    response.map(|body| Body::new(StreamBody::new(permit.attach_to_stream(BodyStream::new(body)))))
}

pub struct Limits {
    requests: Arc<Semaphore>,
    design_slots: Arc<Semaphore>,
    report_slots: Arc<Semaphore>,
    download_slots: Arc<Semaphore>,
    pub sampling_memory: MemoryPool,
    pub training_memory: MemoryPool,
}

impl Default for Limits {
    fn default() -> Self {
        let [requests, design_slots, report_slots, download_slots] =
            [MAX_REQUESTS, 16, 1, 4].map(|permit_count| Arc::new(Semaphore::new(permit_count)));
        let (sampling_memory, training_memory) = (MemoryPool::new(400 << 20, 0), MemoryPool::new(800 << 20, 50 << 20));
        Self { requests, design_slots, report_slots, download_slots, sampling_memory, training_memory }
    }
}

impl Limits {
    pub async fn admit_request(&self, class: RequestClass) -> Result<RequestPermit> {
        let request = self.requests.clone().try_acquire_owned().map_err(|_| Error::TooManyRequests(MAX_REQUESTS))?;
        let slots = match class {
            RequestClass::Light => return Ok(RequestPermit { _permits: [Some(request), None].into() }),
            RequestClass::Design => &self.design_slots,
            RequestClass::Report => &self.report_slots,
            RequestClass::Download => &self.download_slots,
        };
        let slot = tokio::time::timeout(SLOT_TIMEOUT, slots.clone().acquire_owned()).await;
        Ok(RequestPermit { _permits: [Some(request), slot.map_err(|_| Error::SlotTimeout(SLOT_TIMEOUT))?.ok()].into() })
    }
}

/// A budget of memory. It has no queue: a large task may wait for days, and must not block small ones.
pub struct MemoryPool {
    kibibytes: Arc<Semaphore>,
    total_bytes: usize,
    min_bytes: usize,
}

impl MemoryPool {
    fn new(total_bytes: usize, min_bytes: usize) -> Self {
        Self { kibibytes: Arc::new(Semaphore::new(total_bytes >> 10)), total_bytes, min_bytes }
    }

    /// A task that needs more than the whole pool runs alone.
    pub fn try_acquire(&self, byte_count: usize) -> Option<OwnedSemaphorePermit> {
        let permit_count = byte_count.clamp(self.min_bytes, self.total_bytes) >> 10;
        self.kibibytes.clone().try_acquire_many_owned(permit_count as u32).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn admits_small_tasks_while_oversized_task_waits_for_whole_pool() {
        let pool = MemoryPool::new(100 << 20, 25 << 20);
        let mut permits: Vec<_> = (0..5).map_while(|_| pool.try_acquire(1)).collect();
        assert_eq!(permits.len(), 4);
        permits.truncate(1);
        assert!(pool.try_acquire(1 << 30).is_none() && pool.try_acquire(75 << 20).is_some());
        drop(permits);
        let oversized_permit = pool.try_acquire(1 << 30);
        assert!(oversized_permit.is_some() && pool.try_acquire(1).is_none());
    }

    #[tokio::test]
    async fn keeps_slot_until_response_body_is_dropped() {
        let (limits, mut response) = (Limits::default(), Response::new(Body::from("page")));
        response.extensions_mut().insert(limits.admit_request(RequestClass::Report).await.unwrap());
        let body = attach_permit_to_body(response).await.into_body();
        assert_eq!(limits.report_slots.available_permits(), 0);
        drop(body);
        assert_eq!(limits.report_slots.available_permits(), 1);
    }
}
