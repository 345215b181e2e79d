//! The `Backend` of one run or query: blocking calls to the dispatcher and the store, made outside the async threads.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use inducta_campaign::{
    ArchiveScope, Backend, CacheKey, Context, Guard, Resource, Result, Role, Sample, SampleIterator, SetInfo,
};
use inducta_cascade::LatinHypercube;
use inducta_common::failure::SolveFailure;
use inducta_common::fields::Fields;
use inducta_common::solution::Solution;
use inducta_study::{SolveRequest, SolveResult};
use sha2::{Digest, Sha256};
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use crate::campaigns::Campaign;
use crate::cluster::Cluster;
use crate::dispatcher::{Destination, Points, SetRequest, SetWork};
use crate::error::Error;
use crate::limits::{MemoryPool, SLOT_TIMEOUT};
use crate::scheduler::SetOptions;
use crate::stages::StageTracker;
use crate::store::{SampleRow, SetSpec, codec};

const MEMORY_POLL_INTERVAL: Duration = Duration::from_millis(100);
const IMPORT_BATCH_BYTES: usize = 4 << 20;

pub struct ClusterBackend {
    pub cluster: Arc<Cluster>,
    pub campaign: Arc<Campaign>,
    /// A run waits indefinitely for workers, and its stored sets are bulk work. A query is interactive: its sets are
    /// urgent, and fail if no worker is connected.
    pub role: Role,
    pub stages: Arc<StageTracker>,
    pub cancellation: CancellationToken,
}

impl ClusterBackend {
    pub fn for_query(cluster: Arc<Cluster>, campaign: Arc<Campaign>) -> Self {
        let cancellation = cluster.shutdown.child_token();
        Self { cluster, campaign, role: Role::Query, stages: Arc::default(), cancellation }
    }

    pub fn run_task<T>(&self, task: impl FnOnce(&Context) -> Result<T>) -> Result<T, Error> {
        let context = Context { campaign: self.campaign.load_definition()?, backend: self, role: self.role };
        task(&context).map_err(|error| match error {
            inducta_campaign::Error::Unfinished => {
                Error::Unfinished { id: self.campaign.id.clone(), state: self.campaign.state() }
            }
            error => error.into(),
        })
    }

    fn build_set_request(&self, work: Arc<SetWork>, pending_indices: Vec<u32>, destination: Destination) -> SetRequest {
        let options = SetOptions {
            is_urgent: self.role == Role::Query || matches!(destination, Destination::Caller),
            waits_for_workers: self.role == Role::Run,
            is_stored: matches!(destination, Destination::Store { .. }),
            result_bytes: work.template.study.estimate_solution_bytes(),
            cost_key: (self.campaign.key, work.template.accuracy),
        };
        SetRequest { work, pending_indices, options, destination }
    }

    /// Solves all `requests` concurrently, and returns the results of each.
    fn dispatch_sets(&self, requests: Vec<SetRequest>) -> Result<Vec<Vec<SolveResult>>> {
        self.check_cancelled()?;
        let sets = requests.into_iter().map(|request| self.cluster.dispatcher.solve_set(request, &self.cancellation));
        let results = self.cluster.runtime.block_on(join_all(sets));
        self.check_cancelled()?;
        Ok(results.into_iter().collect::<Result<_, Error>>()?)
    }

    fn wait_unless_cancelled<T>(&self, future: impl Future<Output = T>) -> Result<T> {
        let output = self.cluster.runtime.block_on(self.cancellation.run_until_cancelled(future));
        output.ok_or_else(|| self.cluster.build_cancellation_error().into())
    }

    /// Prevents concurrent computation of the set or artifact `name`.
    fn acquire_lock(&self, name: String) -> Result<Guard<'_>> {
        Ok(Box::new(self.wait_unless_cancelled(self.campaign.get_named_lock(name).lock_owned())?))
    }

    fn acquire_memory(&self, pool: &MemoryPool, byte_count: usize) -> Result<Guard<'_>> {
        let (mut permit, started_at) = (pool.try_acquire(byte_count), Instant::now());
        if permit.is_none() {
            self.begin_stage("Waiting for memory that other campaigns use", 0);
        }
        while permit.is_none() {
            if self.role == Role::Query && started_at.elapsed() > SLOT_TIMEOUT {
                return Err(Error::MemoryTimeout(SLOT_TIMEOUT).into());
            }
            self.wait_unless_cancelled(async { tokio::time::sleep(MEMORY_POLL_INTERVAL).await })?;
            permit = pool.try_acquire(byte_count);
        }
        Ok(Box::new(permit))
    }

    /// Stores those of the `solved` samples that are among `pending_indices`, and removes their indices there.
    fn import_samples(
        &self,
        set_key: i64,
        solved: SampleIterator,
        pending_indices: &mut Vec<u32>,
        batch_size: usize,
    ) -> Result<()> {
        let is_pending = |sample: &Result<Sample>| {
            sample.as_ref().map_or(true, |sample| pending_indices.binary_search(&sample.index).is_ok())
        };
        let (mut samples, mut imported_indices) = (solved.filter(is_pending).peekable(), Vec::new());
        while samples.peek().is_some() {
            self.check_cancelled()?;
            let rows: Vec<SampleRow> =
                samples.by_ref().take(batch_size).map(|sample| Ok(sample?.into())).collect::<Result<_>>()?;
            imported_indices.extend(rows.iter().map(|row| row.index));
            self.stages.skip_steps(rows.len() as u64);
            self.cluster.store.insert_rows(set_key, rows).wait_blocking()?;
        }
        drop(samples);
        if !imported_indices.is_empty() {
            info!(campaign = self.campaign.id, count = imported_indices.len(), "reused another campaign's samples");
        }
        imported_indices.sort_unstable();
        pending_indices.retain(|index| imported_indices.binary_search(index).is_err());
        Ok(())
    }
}

impl Backend for ClusterBackend {
    fn solver_version(&self) -> &str {
        &self.cluster.solver_version
    }

    fn solve_requests(&self, requests: &[SolveRequest]) -> Result<Vec<SolveResult>> {
        let groups = group_by_template(requests);
        let mut set_requests = Vec::new();
        for indices in &groups {
            let template = requests[indices[0]].clone();
            let points = indices.iter().map(|&index| requests[index].variables.clone()).collect();
            let points = Points::from_list(template.study.variables.len(), points)?;
            let pending_indices = (0..points.point_count()).collect();
            set_requests.push(self.build_set_request(
                Arc::new(SetWork { template, points }),
                pending_indices,
                Destination::Caller,
            ));
        }
        let mut results = vec![Err(SolveFailure::default()); requests.len()];
        for (&index, result) in groups.iter().flatten().zip(self.dispatch_sets(set_requests)?.into_iter().flatten()) {
            results[index] = result;
        }
        Ok(results)
    }

    fn fill_set(
        &self,
        name: &str,
        template: &SolveRequest,
        points: Arc<LatinHypercube>,
        solved: SampleIterator,
    ) -> Result<()> {
        let work = SetWork { template: template.clone(), points: Points::Sampled(points) };
        let spec = SetSpec {
            campaign_key: self.campaign.key,
            name: name.to_owned(),
            digest: compute_digest(&work),
            solver_version: self.cluster.solver_version.clone(),
            size: work.points.point_count(),
        };
        let _guard = self.acquire_lock(format!("set {name}"))?;
        let (store, work) = (&self.cluster.store, Arc::new(work));
        let solve_samples = |key, pending_indices| {
            let destination = Destination::Store { key, stages: self.stages.clone() };
            self.dispatch_sets(vec![self.build_set_request(work.clone(), pending_indices, destination)]).map(drop)
        };
        let is_resumed = store.find_set(self.campaign.key, name)?.is_some_and(|set| !set.counts.is_complete());
        let (key, mut pending_indices) = store.open_set(spec.clone())?;
        self.stages.skip_steps(u64::from(spec.size) - pending_indices.len() as u64);
        let batch_size = IMPORT_BATCH_BYTES.div_ceil(template.study.estimate_solution_bytes());
        self.import_samples(key, solved, &mut pending_indices, batch_size)?;
        solve_samples(key, pending_indices)?;
        // Its earlier samples are verified last, so that the workers do not wait for that after a restart.
        if is_resumed {
            solve_samples(key, store.open_set(spec)?.1)?;
        }
        Ok(())
    }

    fn is_set_intact(&self, name: &str) -> Result<bool> {
        let store = &self.cluster.store;
        let Some(set) = store.find_set(self.campaign.key, name)?.filter(|set| set.counts.is_complete()) else {
            return Ok(false);
        };
        let inspection = store.inspect_set(&set)?;
        let expected_counts = [set.counts.size, set.counts.stored_count()];
        Ok(inspection.corrupt_indices.is_empty() && expected_counts == [inspection.intact_count; 2])
    }

    fn find_set(&self, name: &str) -> Result<Option<SetInfo>> {
        let set = self.cluster.store.find_set(self.campaign.key, name)?;
        Ok(set.map(|set| SetInfo { counts: set.counts, solver_version: set.solver_version }))
    }

    fn read_samples(&self, set_name: &str) -> Result<SampleIterator<'_>> {
        let pages = self.cluster.read_sample_pages(&self.campaign, set_name, false)?;
        Ok(Box::new(pages.flat_map(|page| {
            let (samples, error) = match self.check_cancelled().and_then(|()| Ok(page?)) {
                Ok(samples) => (samples, None),
                Err(error) => (Vec::new(), Some(error)),
            };
            samples.into_iter().map(Ok).chain(error.map(Err))
        })))
    }

    fn read_artifact(&self, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.cluster.store.read_artifact(self.campaign.key, name)?)
    }

    fn write_artifact(&self, name: &str, content: Vec<u8>) -> Result<()> {
        Ok(self.cluster.store.write_artifact(self.campaign.key, name.to_owned(), content).wait_blocking()?)
    }

    fn encode_fields(&self, fields: Fields) -> Vec<u8> {
        codec::encode_fields(fields)
    }

    fn decode_fields(&self, content: &[u8]) -> Result<Fields, Box<dyn std::error::Error>> {
        Ok(codec::decode_fields(content)?)
    }

    fn find_corrupt_artifact(&self) -> Result<Option<String>> {
        Ok(self.cluster.store.find_corrupt_artifact(self.campaign.key)?)
    }

    fn archive_results(&self, scope: ArchiveScope, reason: &str) -> Result<()> {
        let prefix = self.cluster.store.archive_results(self.campaign.key, scope).wait_blocking()?;
        warn!(campaign = self.campaign.id, prefix, "{reason}: archived the affected results, and computing them again");
        Ok(())
    }

    fn open_related_campaigns(&self) -> Vec<(Arc<inducta_campaign::Campaign>, Box<dyn Backend + '_>)> {
        let is_related = |other: &Arc<Campaign>| other.key != self.campaign.key && other.seed == self.campaign.seed;
        let open_campaign = |other: Arc<Campaign>| {
            let definition = other.load_definition().ok()?.clone();
            Some((definition, Box::new(Self::for_query(self.cluster.clone(), other)) as Box<dyn Backend>))
        };
        self.cluster.registry.list_all().into_iter().filter(is_related).filter_map(open_campaign).collect()
    }

    fn read_cached_solution(&self, key: &CacheKey) -> Result<Option<Solution>> {
        Ok(self.cluster.store.read_cached_solution(self.campaign.key, key)?)
    }

    fn write_cached_solutions(&self, entries: Vec<(CacheKey, Solution)>) {
        self.cluster.store.queue_cached_solutions(self.campaign.key, entries);
    }

    fn begin_stage(&self, name: &str, total_steps: u64) {
        if self.role == Role::Run {
            info!(campaign = self.campaign.id, stage = name, "stage started");
        }
        self.stages.begin_stage(name, total_steps, Instant::now());
    }

    fn set_progress(&self, completed_steps: u64) {
        self.stages.set_progress(completed_steps, Instant::now());
    }

    fn check_cancelled(&self) -> Result<()> {
        if self.cancellation.is_cancelled() { Err(self.cluster.build_cancellation_error().into()) } else { Ok(()) }
    }

    fn acquire_resource(&self, resource: Resource) -> Result<Guard<'_>> {
        match resource {
            Resource::Artifact(name) => self.acquire_lock(format!("artifact {name}")),
            Resource::Sampling { byte_count } => self.acquire_memory(&self.cluster.limits.sampling_memory, byte_count),
            Resource::Training { byte_count } => self.acquire_memory(&self.cluster.limits.training_memory, byte_count),
        }
    }
}

/// Groups the indices of the requests that differ only in their variables. Each group can be one set.
fn group_by_template(requests: &[SolveRequest]) -> Vec<Vec<usize>> {
    let mut groups = HashMap::<_, Vec<usize>>::new();
    for (index, SolveRequest { study, parameters, variables: _, accuracy, with_fields }) in requests.iter().enumerate()
    {
        let parameters: Vec<_> = parameters.iter().map(|(name, value)| (name, value.to_bits())).collect();
        groups.entry((Arc::as_ptr(study), parameters, accuracy, with_fields)).or_default().push(index);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_unstable();
    groups
}

/// Identifies what a stored set solves. The digest is stored, so it must stay stable across releases.
fn compute_digest(SetWork { template, points }: &SetWork) -> [u8; 32] {
    let mut hasher = Sha256::new_with_prefix([template.accuracy as u8]);
    (0..points.point_count()).for_each(|index| hasher.update(bytemuck::cast_slice(&points.get_point(index))));
    for (name, value) in &template.parameters {
        hasher.update(name);
        hasher.update(value.to_le_bytes());
    }
    hasher.finalize().into()
}
