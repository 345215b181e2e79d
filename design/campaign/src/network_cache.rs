//! A campaign's networks in memory, which let queries avoid reading the store.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use inducta_cascade::{Controller, Designer};
use inducta_study::Study;
use sha2::{Digest, Sha256};

/// Evicted controllers are reloaded from the store.
const MAX_CACHED_CONTROLLERS: usize = 64;

#[derive(Default)]
pub struct NetworkCache(Mutex<CachedNetworks>);

#[derive(Default)]
pub struct CachedNetworks {
    pub designer: Option<Arc<Designer>>,
    /// The variables of the refined design.
    pub refined_point: Option<Vec<f64>>,
    /// The result of `has_unchecked_db1`.
    pub is_unchecked: Option<bool>,
    controllers: HashMap<DeviceKey, Arc<Controller>>,
}

impl NetworkCache {
    pub fn lock(&self) -> MutexGuard<'_, CachedNetworks> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn clear(&self) {
        *self.lock() = CachedNetworks::default();
    }

    /// Returns the entry that `select` picks. If it is empty, calls `load` without holding the lock.
    pub fn get_or_load<T: Clone, E>(
        &self,
        select: fn(&mut CachedNetworks) -> &mut Option<T>,
        load: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        if let Some(value) = select(&mut self.lock()) {
            return Ok(value.clone());
        }
        let value = load()?;
        Ok(select(&mut self.lock()).insert(value).clone())
    }

    pub fn get_controller(&self, study: &Study, design: &[f64]) -> Option<Arc<Controller>> {
        self.lock().controllers.get(&DeviceKey::from_design(study, design)).cloned()
    }

    pub fn insert_controller(&self, device_key: DeviceKey, controller: Arc<Controller>) {
        let controllers = &mut self.lock().controllers;
        if controllers.len() >= MAX_CACHED_CONTROLLERS {
            controllers.clear();
        }
        controllers.insert(device_key, controller);
    }
}

/// Identifies a device by the bytes of its design variables, excluding the control variables.
#[derive(PartialEq, Eq, Hash)]
pub struct DeviceKey(Vec<[u8; 8]>);

impl DeviceKey {
    pub fn from_design(study: &Study, design: &[f64]) -> Self {
        let is_control =
            |index| study.control.as_ref().is_some_and(|control| control.predicted_indices.contains(&index));
        let design_indices = (0..design.len()).filter(|&index| !is_control(index));
        Self(design_indices.map(|index| design[index].to_le_bytes()).collect())
    }

    /// Returns the name of a set or artifact of this device: `prefix` followed by a hash of the key.
    pub fn format_storage_name(&self, prefix: &str) -> String {
        let digest = Sha256::digest(self.0.as_flattened());
        digest[..12].iter().fold(format!("{prefix} "), |name, byte| format!("{name}{byte:02x}"))
    }
}
