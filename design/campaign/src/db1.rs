//! Fills DB1, and reuses the samples of another campaign that has the same device and ranges.
//!
//! A Latin hypercube of another size has other points. So a campaign with more samples extends the other's hypercube,
//! and stores the sizes that determine its points.

use std::iter::empty;
use std::sync::Arc;

use inducta_cascade::HypercubePlan;
use inducta_study::Study;

use crate::artifacts;
use crate::backend::{Backend, Sample, SampleIterator};
use crate::campaign::Campaign;
use crate::context::Context;
use crate::error::Result;

/// The JSON of [`HypercubePlan::sizes`]. It is absent in a campaign of release 0.1.0, which has one size.
const SIZES_ARTIFACT: &str = "db1 sizes";

/// Another campaign whose DB1 has samples for this one.
struct Source<'a> {
    campaign: Arc<Campaign>,
    backend: Box<dyn Backend + 'a>,
    /// Those of its sizes that this campaign's sample count includes. Not empty.
    shared_sizes: Vec<usize>,
    sample_count: usize,
}

/// Solves the samples of DB1 that are missing or corrupt.
pub fn fill_db1(context: &Context) -> Result<()> {
    let (campaign, backend) = (context.campaign, context.backend);
    if backend.is_set_intact("db1")? {
        return Ok(());
    }
    let source = find_best_source(context);
    let sizes = artifacts::load_or_compute(context, SIZES_ARTIFACT, || {
        let is_new = backend.find_set("db1")?.is_none();
        let mut sizes = source.as_ref().filter(|_| is_new).map_or_default(|source| source.shared_sizes.clone());
        sizes.push(campaign.sample_count);
        sizes.dedup();
        Ok(sizes)
    })?;
    let (points, _guard) = context.draw_points(&HypercubePlan::from_study(&campaign.study, sizes, campaign.seed))?;
    backend.begin_stage("Solving DB1", campaign.sample_count as u64);
    let solved: SampleIterator = match &source {
        Some(source) => {
            // Reuse is an optimisation, so an error in the source ends it and not the campaign.
            let samples = source.backend.read_samples("db1").into_iter().flatten().map_while(Result::ok);
            let samples = samples.take_while(|sample| (sample.index as usize) < points.sample_count());
            let is_reusable = |sample: &Sample| {
                sample.point == points.compute_point(sample.index as usize)
                    && is_valid_for_study(sample, &source.campaign.study, &campaign.study)
            };
            Box::new(samples.filter(is_reusable).map(Ok))
        }
        None => Box::new(empty()),
    };
    context.fill_set("db1", points.clone(), solved)
}

/// Returns the campaign that has the most samples for this one.
fn find_best_source<'a>(context: &Context<'a>) -> Option<Source<'a>> {
    let candidates = context.backend.open_related_campaigns().into_iter();
    let sources = candidates.filter_map(|(campaign, backend)| open_source(context, campaign, backend));
    sources.max_by_key(|source| source.sample_count)
}

fn open_source<'a>(context: &Context, campaign: Arc<Campaign>, backend: Box<dyn Backend + 'a>) -> Option<Source<'a>> {
    let (study, source_study) = (context.study(), &campaign.study);
    let describe_variables = |study: &Study| {
        Vec::from_iter(study.variables.iter().map(|variable| (variable.name.clone(), variable.min, variable.max)))
    };
    if study.accuracy != source_study.accuracy || describe_variables(study) != describe_variables(source_study) {
        return None;
    }
    let set = backend.find_set("db1").ok()?.filter(|set| set.solver_version == context.backend.solver_version())?;
    let mut shared_sizes: Vec<usize> = match backend.read_artifact(SIZES_ARTIFACT).ok()? {
        Some(json) => artifacts::decode_json(SIZES_ARTIFACT, &json).ok()?,
        None => vec![campaign.sample_count],
    };
    shared_sizes.retain(|&size| size <= context.campaign.sample_count);
    let sample_count = (set.counts.solved as usize).min(*shared_sizes.last().filter(|_| set.counts.solved > 0)?);
    let first_solved = backend.read_samples("db1").ok()?.map_while(Result::ok).find(|sample| sample.result.is_ok())?;
    is_valid_for_study(&first_solved, source_study, study).then_some(Source {
        campaign,
        backend,
        shared_sizes,
        sample_count,
    })
}

/// Whether `sample` of `source_study` is also a solution for `study`. A failure is not reused, since its message may
/// quote the other file, or come from a crash.
fn is_valid_for_study(sample: &Sample, source_study: &Study, study: &Study) -> bool {
    let build_device = |study: &Study| study.build_device(&sample.point).ok();
    sample.result.is_ok() && build_device(study).is_some_and(|device| build_device(source_study) == Some(device))
}
