//! A campaign's networks: trained once, stored as artifacts and cached in memory.

use std::iter::empty;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use inducta_cascade::{
    Archive, ArchiveWriter, Controller, Database, Designer, DesignerRecord, LatinHypercube, ProgressCallback,
    TrainingRecord,
};

use crate::artifacts::{self, NETWORKS_ARTIFACT};
use crate::context::Context;
use crate::error::{ErrorKind, Result};
use crate::network_cache::DeviceKey;
use crate::result_cache::solve_with_cache;

/// A training's progress is shown in this many steps.
const TRAINING_PROGRESS_STEPS: u64 = 100;
/// A transient DB2 is solved in batches whose solutions take about this many bytes.
const SOLVE_BATCH_BYTES: usize = 4 << 20;
pub const DESIGNER_ARTIFACT: &str = "designer";
/// A network's record is stored after it, and marks its training as complete.
pub const DESIGNER_RECORD: &str = "designer record";
pub const CONTROL_ARTIFACT: &str = "control";
pub const CONTROL_RECORD: &str = "control record";

/// Where a device's DB2 is stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Db2Storage {
    /// In the set `db2`, which belongs to the cascade's design and is exported.
    Exported,
    /// In a set named after the `DeviceKey`.
    PerDevice,
    /// Neither the DB2 nor its network is stored.
    Transient,
}

/// Loads the first `max_sample_count` stored samples of `set_name`.
pub fn load_database<'a>(context: &Context<'a>, set_name: &str, max_sample_count: usize) -> Result<Database<'a>> {
    let mut database = Database::new(context.study());
    for sample in context.backend.read_samples(set_name)?.take(max_sample_count) {
        let sample = sample?;
        database.push(&sample.point, &sample.result);
    }
    Ok(database)
}

/// Trains the design network and the surrogate on DB1, unless they are already stored.
pub fn train_designer(context: &Context) -> Result<DesignerRecord> {
    artifacts::load_or_compute(context, DESIGNER_RECORD, || {
        let _permit = context.acquire_training_memory(context.campaign.sample_count)?;
        let db1 = load_database(context, "db1", usize::MAX)?;
        let train = |on_progress: ProgressCallback| Designer::train(&db1, context.campaign.seed, on_progress);
        let (designer, record) = run_training_stage(context, "Training the design network", train)?;
        let archive = ArchiveWriter::new(context.study()).with_designer(&designer).finish();
        artifacts::write(context, DESIGNER_ARTIFACT, archive)?;
        // A query may have cached the networks that an archived DB1 trained.
        context.campaign.network_cache.clear();
        Ok(record)
    })
}

pub fn load_designer(context: &Context) -> Result<Arc<Designer>> {
    let load = || {
        let archive = artifacts::read_required(context, DESIGNER_ARTIFACT)?;
        Ok(Arc::new(Archive::open(context.study(), &archive)?.read_designer()?))
    };
    context.campaign.network_cache.get_or_load(|cache| &mut cache.designer, load)
}

/// Loads the controller of the device built to `design`. If none is stored, solves its DB2 and trains one.
pub fn load_or_train_controller(
    context: &Context,
    design: &[f64],
    db2_storage: Db2Storage,
) -> Result<(Arc<Controller>, TrainingRecord)> {
    let (study, device_key) = (context.study(), DeviceKey::from_design(context.study(), design));
    let set_name = match db2_storage {
        Db2Storage::Exported => "db2".to_owned(),
        Db2Storage::PerDevice => device_key.format_storage_name("db2"),
        Db2Storage::Transient => {
            return train_controller(context, design, None).map(|(controller, record)| (controller.into(), record));
        }
    };
    let archive_name = device_key.format_storage_name(CONTROL_ARTIFACT);
    let record = artifacts::load_or_compute(context, &device_key.format_storage_name(CONTROL_RECORD), || {
        let (controller, record) = train_controller(context, design, Some(&set_name))?;
        let archive = ArchiveWriter::new(study).with_controller(CONTROL_ARTIFACT, &controller).finish();
        artifacts::write(context, &archive_name, archive)?;
        Ok(record)
    })?;
    let archive = artifacts::read_required(context, &archive_name)?;
    let controller = Arc::new(Archive::open(study, &archive)?.read_controller(CONTROL_ARTIFACT)?);
    context.campaign.network_cache.insert_controller(device_key, controller.clone());
    Ok((controller, record))
}

/// Trains the refined design's control network and stores all networks in one archive.
/// Returns a note if that network cannot be trained.
pub fn store_networks(
    context: &Context,
    cascade_point: Option<&[f64]>,
    refined_point: &[f64],
) -> Result<Option<String>> {
    let mut archive = ArchiveWriter::new(context.study()).with_designer(&*load_designer(context)?);
    let mut note = None;
    let refined_point = context.study().control.as_ref().and(Some(refined_point));
    for (name, point) in [("control", cascade_point), ("refined_control", refined_point)] {
        let Some(point) = point else { continue };
        match load_or_train_controller(context, point, Db2Storage::PerDevice) {
            Ok((controller, _)) => archive = archive.with_controller(name, &controller),
            Err(error) if error.kind() == ErrorKind::NotReady => {
                note = Some(format!("The refined design has no control network: {error}"))
            }
            Err(error) => return Err(error),
        }
    }
    artifacts::write(context, NETWORKS_ARTIFACT, archive.finish())?;
    Ok(note)
}

/// Returns the end of the stage names for the DB2 that is stored as `set_name`.
fn get_stage_suffix(set_name: Option<&str>) -> &'static str {
    if set_name == Some("db2") { "" } else { " of the refined design" }
}

/// Solves and stores the samples that the DB2 of the device built to `design` lacks. Returns its size.
pub fn fill_db2(context: &Context, design: &[f64], set_name: &str) -> Result<usize> {
    let plan = Controller::plan_samples(context.study(), design, context.campaign.seed)?;
    let (points, _guard) = context.draw_points(&plan)?;
    context
        .backend
        .begin_stage(&format!("Solving DB2{}", get_stage_suffix(Some(set_name))), plan.sample_count() as u64);
    context.fill_set(set_name, points, Box::new(empty()))?;
    Ok(plan.sample_count())
}

fn train_controller(context: &Context, design: &[f64], set_name: Option<&str>) -> Result<(Controller, TrainingRecord)> {
    let seed = context.campaign.seed;
    let (_permit, db2) = match set_name {
        Some(set_name) => {
            let sample_count = fill_db2(context, design, set_name)?;
            (context.acquire_training_memory(sample_count)?, load_database(context, set_name, usize::MAX)?)
        }
        None => {
            let (points, _guard) = context.draw_points(&Controller::plan_samples(context.study(), design, seed)?)?;
            (context.acquire_training_memory(points.sample_count())?, solve_transient_database(context, &points)?)
        }
    };
    run_training_stage(context, &format!("Training the control network{}", get_stage_suffix(set_name)), |on_progress| {
        Controller::train(&db2, seed, on_progress)
    })
}

fn solve_transient_database<'a>(context: &Context<'a>, points: &LatinHypercube) -> Result<Database<'a>> {
    let (study, mut points) = (context.study(), points.iter_points());
    let (mut database, batch_size) =
        (Database::new(study), SOLVE_BATCH_BYTES.div_ceil(study.estimate_solution_bytes()));
    while points.len() > 0 {
        let batch: Vec<_> = points.by_ref().take(batch_size).collect();
        let requests = batch.iter().map(|point| context.build_request(point, study.accuracy)).collect();
        for (point, result) in batch.iter().zip(solve_with_cache(context, requests)?) {
            database.push(point, &result.map(|output| output.solution));
        }
    }
    Ok(database)
}

/// Runs `train` as a stage, with progress reporting and cancellation.
fn run_training_stage<T>(
    context: &Context,
    stage_name: &str,
    train: impl FnOnce(ProgressCallback) -> Result<T, inducta_cascade::Error>,
) -> Result<T> {
    let backend = context.backend;
    backend.begin_stage(stage_name, TRAINING_PROGRESS_STEPS);
    let max_completed_steps = AtomicU64::new(0);
    let result = train(&|fraction| {
        let completed_steps = (fraction * TRAINING_PROGRESS_STEPS as f64) as u64;
        backend.set_progress(max_completed_steps.fetch_max(completed_steps, Ordering::Relaxed).max(completed_steps));
        backend.check_cancelled().is_ok()
    });
    backend.check_cancelled()?;
    Ok(result.inspect(|_| backend.set_progress(TRAINING_PROGRESS_STEPS))?)
}
