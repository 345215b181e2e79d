//! The registry's results for the parts of one device, by path. Constraints and exports refer to these.

use crate::device::Device;
use crate::result_group::{ResultDefinition, ResultGroup};
use crate::results::{BodyResult, CoilResult, PowerBalance, ProfileStatistics};
use crate::solution::Solution;

/// A scalar result that every solution of a device has.
#[derive(Clone, Debug)]
pub struct Quantity {
    /// The path in the solution's JSON, such as `coils.inner.loss_w`.
    pub path: String,
    /// Empty for a dimensionless quantity.
    pub unit: &'static str,
    source: Source,
}

/// Probe, body and coil indices follow the study's order.
#[derive(Clone, Copy, Debug)]
enum Source {
    Probe(usize),
    Body(usize, &'static ResultDefinition<BodyResult>),
    Coil(usize, &'static ResultDefinition<CoilResult>),
    Balance(&'static ResultDefinition<PowerBalance>),
    Profile(&'static ResultDefinition<ProfileStatistics>),
}

impl Quantity {
    /// Lists every quantity that the solutions of `device` have.
    pub fn list_all(device: &Device) -> Vec<Self> {
        let mut quantities = Vec::new();
        if device.profile.is_some() {
            quantities.extend(Self::list_group(device, "profile", 0, |_, definition| Source::Profile(definition)));
        }
        for (index, probe) in device.probes.iter().enumerate() {
            quantities.push(Self { path: format!("probes.{}", probe.name), unit: "°C", source: Source::Probe(index) });
        }
        for (index, body) in device.bodies.iter().enumerate() {
            quantities.extend(Self::list_group(device, &format!("bodies.{}", body.name), index, Source::Body));
        }
        for (index, coil) in device.coils.iter().enumerate() {
            quantities.extend(Self::list_group(device, &format!("coils.{}", coil.name), index, Source::Coil));
        }
        quantities.extend(Self::list_group(device, "balance", 0, |_, definition| Source::Balance(definition)));
        quantities
    }

    fn list_group<Group: ResultGroup>(
        device: &Device,
        prefix: &str,
        part_index: usize,
        make_source: fn(usize, &'static ResultDefinition<Group>) -> Source,
    ) -> impl Iterator<Item = Self> {
        let definitions = Group::DEFINITIONS.iter();
        definitions.filter(move |definition| (definition.info.is_defined)(device, part_index)).map(move |definition| {
            Self {
                path: format!("{prefix}.{}", definition.key),
                unit: definition.info.unit,
                source: make_source(part_index, definition),
            }
        })
    }

    /// The path without `probes.`, `bodies.` or `coils.`.
    pub fn short_name(&self) -> &str {
        match self.source {
            Source::Balance(_) | Source::Profile(_) => &self.path,
            _ => self.path.split_once('.').map_or(&self.path, |(_, suffix)| suffix),
        }
    }

    pub fn extract_value(&self, solution: &Solution) -> Option<f64> {
        match self.source {
            Source::Probe(index) => Some(*solution.probes.get_index(index)?.1),
            Source::Body(index, definition) => (definition.get)(solution.bodies.get_index(index)?.1),
            Source::Coil(index, definition) => (definition.get)(solution.coils.get_index(index)?.1),
            Source::Balance(definition) => (definition.get)(&solution.balance),
            Source::Profile(definition) => (definition.get)(&ProfileStatistics::from_profile(&solution.temperature_c)),
        }
    }
}
