//! A backend that keeps everything in memory, and a small study for it.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard};

use inducta_campaign::queries::DesignQuery;
use inducta_campaign::{
    ArchiveScope, Backend, CacheKey, Campaign, Context, Error, Result, Role, Sample, SampleIterator, SetCounts,
    SetInfo, run_design_phase, run_sampling_phase,
};
use inducta_cascade::LatinHypercube;
use inducta_common::TargetCurve;
use inducta_common::failure::{FailureKind, SolveFailure};
use inducta_common::fields::Fields;
use inducta_common::outcome::Outcome;
use inducta_common::solution::{Accuracy, Solution};
use inducta_study::{SolveOutput, SolveRequest, SolveResult, Study};

pub const DB1_SIZE: usize = 80;
pub const DB2_SIZE: usize = 30;
pub const TARGET_C: f64 = 600.0;

/// The device depends on `power` only through its magnitude.
const STUDY: &str = r#"
format = 1
name = "Plate"
length_unit = "mm"

[parameters]
conductivity = 20

[variables]
power = { min = 100, max = 900, initial = 300 }
thickness = { min = 5, max = 25, initial = 8 }

[materials.steel]
thermal_conductivity = "conductivity"
emissivity = 0.5

[[bodies]]
name = "plate"
material = "steel"
rectangle = { r = [0, 100], z = [0, "thickness"] }

[surroundings]
temperature_c = 20
convection = "abs(power) / 10"

[profile]
from = [0, 0]
to = [100, 0]
points = 9

[target]
temperature_c = 600
tolerance_k = 10

[design]
samples = 80
predicted = ["thickness"]
hidden_layers = [6]

[control]
samples = 30
predicted = ["power"]
hidden_layers = [4]
"#;

pub fn create_campaign() -> Campaign {
    Campaign::new(Arc::new(Study::parse("plate.toml", STUDY).unwrap()), 1, DB1_SIZE)
}

pub fn create_query(temperature_c: f64) -> DesignQuery {
    DesignQuery { target: TargetCurve::uniform(temperature_c), fixed: Vec::new() }
}

#[derive(Default)]
pub struct Storage {
    pub sets: HashMap<String, (SetInfo, Vec<Sample>)>,
    pub artifacts: BTreeMap<String, Vec<u8>>,
    pub cache: HashMap<CacheKey, Solution>,
    pub solve_count: usize,
    pub stage_names: Vec<String>,
}

pub struct MemoryBackend {
    pub solver_version: &'static str,
    /// Added to every temperature.
    pub offset_k: f64,
    /// Also added, at accuracies finer than that of the databases.
    pub fine_offset_k: f64,
    /// The requests for which this is true fail.
    pub should_fail: fn(&SolveRequest) -> bool,
    /// The task is cancelled once `Storage::solve_count` has reached this.
    pub max_solve_count: usize,
    pub storage: Mutex<Storage>,
}

impl MemoryBackend {
    pub fn new() -> Self {
        let storage = Mutex::default();
        Self {
            solver_version: "1",
            offset_k: 0.0,
            fine_offset_k: 0.0,
            should_fail: |_| false,
            max_solve_count: usize::MAX,
            storage,
        }
    }

    pub fn storage(&self) -> MutexGuard<'_, Storage> {
        self.storage.lock().unwrap()
    }

    /// Runs both phases with nothing in memory, as a new process would.
    pub fn run_campaign(&self) -> Result<Outcome> {
        let context = Context { campaign: &create_campaign(), backend: self, role: Role::Run };
        run_sampling_phase(&context)?;
        run_design_phase(&context)
    }

    pub fn run_query<T>(&self, query: impl FnOnce(&Context) -> Result<T>) -> Result<T> {
        query(&Context { campaign: &create_campaign(), backend: self, role: Role::Query })
    }

    /// The flattest profile has a range of 3 K. Its `thickness` depends on the accuracy, so refinement must change it.
    fn solve_request(&self, request: &SolveRequest) -> SolveResult {
        self.storage().solve_count += 1;
        if (self.should_fail)(request) {
            return Err(SolveFailure::new(FailureKind::NoConvergence, "mock failure"));
        }
        let (power, thickness) = (request.variables[0].abs(), request.variables[1]);
        let (best_thickness, offset_k) = if request.accuracy == Accuracy::Default {
            (15.0, self.offset_k)
        } else {
            (15.5, self.offset_k + self.fine_offset_k)
        };
        let compute_temperature =
            |x: f64| offset_k + 26.0 * power.sqrt() + 4.0 * (thickness - best_thickness) * x + 3.0 * x * x;
        let solution = Solution {
            variables: request.study.to_variable_map(&request.variables),
            temperature_c: (0..9).map(|index| compute_temperature(f64::from(index) / 4.0 - 1.0)).collect(),
            ..Solution::default()
        };
        let fields = Fields { temperature_c: vec![solution.temperature_c[0] as f32], ..Fields::default() };
        Ok(SolveOutput { solution, fields: request.with_fields.then_some(fields) })
    }
}

impl Backend for MemoryBackend {
    fn solver_version(&self) -> &str {
        self.solver_version
    }

    fn solve_requests(&self, requests: &[SolveRequest]) -> Result<Vec<SolveResult>> {
        Ok(requests.iter().map(|request| self.solve_request(request)).collect())
    }

    fn fill_set(
        &self,
        name: &str,
        template: &SolveRequest,
        points: Arc<LatinHypercube>,
        _: SampleIterator,
    ) -> Result<()> {
        let points = points.iter_points();
        let counts = SetCounts { size: points.len() as u32, ..SetCounts::default() };
        let empty_set = (SetInfo { counts, solver_version: self.solver_version.into() }, Vec::new());
        let stored_count = self.storage().sets.entry(name.into()).or_insert(empty_set).1.len();
        for (index, point) in (0..).zip(points).skip(stored_count) {
            self.check_cancelled()?;
            let result = self.solve_request(&SolveRequest { variables: point.clone(), ..template.clone() });
            let mut storage = self.storage();
            let (SetInfo { counts, .. }, samples) = storage.sets.get_mut(name).unwrap();
            *if result.is_ok() { &mut counts.solved } else { &mut counts.failed } += 1;
            samples.push(Sample { index, point, result: result.map(|output| output.solution) });
        }
        Ok(())
    }

    fn is_set_intact(&self, name: &str) -> Result<bool> {
        Ok(self.find_set(name)?.is_some_and(|set| set.counts.is_complete()))
    }

    fn find_set(&self, name: &str) -> Result<Option<SetInfo>> {
        Ok(self.storage().sets.get(name).map(|(info, _)| info.clone()))
    }

    fn read_samples(&self, set_name: &str) -> Result<SampleIterator<'_>> {
        Ok(Box::new(self.storage().sets[set_name].1.clone().into_iter().map(Ok)))
    }

    fn read_artifact(&self, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.storage().artifacts.get(name).cloned())
    }

    fn write_artifact(&self, name: &str, content: Vec<u8>) -> Result<()> {
        self.storage().artifacts.insert(name.into(), content);
        Ok(())
    }

    fn encode_fields(&self, fields: Fields) -> Vec<u8> {
        serde_json::to_vec(&fields).unwrap()
    }

    fn decode_fields(&self, content: &[u8]) -> Result<Fields, Box<dyn std::error::Error>> {
        Ok(serde_json::from_slice(content)?)
    }

    fn find_corrupt_artifact(&self) -> Result<Option<String>> {
        Ok(None)
    }

    fn open_related_campaigns(&self) -> Vec<(Arc<Campaign>, Box<dyn Backend + '_>)> {
        Vec::new()
    }

    fn archive_results(&self, scope: ArchiveScope, _: &str) -> Result<()> {
        let storage = &mut *self.storage();
        assert_eq!(scope, ArchiveScope::SetsAndArtifacts);
        storage.sets = storage.sets.drain().map(|(name, set)| (format!("archive/{name}"), set)).collect();
        let artifacts = std::mem::take(&mut storage.artifacts).into_iter();
        storage.artifacts = artifacts.map(|(name, content)| (format!("archive/{name}"), content)).collect();
        Ok(())
    }

    fn read_cached_solution(&self, key: &CacheKey) -> Result<Option<Solution>> {
        Ok(self.storage().cache.get(key).cloned())
    }

    fn write_cached_solutions(&self, entries: Vec<(CacheKey, Solution)>) {
        self.storage().cache.extend(entries);
    }

    fn begin_stage(&self, name: &str, _: u64) {
        self.storage().stage_names.push(name.into());
    }

    fn set_progress(&self, _: u64) {}

    fn check_cancelled(&self) -> Result<()> {
        if self.storage().solve_count < self.max_solve_count { Ok(()) } else { Err(Error::Backend("cancelled".into())) }
    }
}
