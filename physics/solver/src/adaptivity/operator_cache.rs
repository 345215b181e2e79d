//! The operators that solves with other drives can reuse.

use rustc_hash::FxHashMap;

use crate::model::Model;
use crate::solved_model::{Operators, SolvedModel};

/// The reusable operators of each level, on the initial mesh. They are taken for a solve on one level, and stored
/// again only if that succeeds, so no partial update is ever reused.
#[derive(Default)]
pub struct OperatorCache(FxHashMap<[usize; 2], Operators>);

impl OperatorCache {
    pub fn store_operators(&mut self, solved: SolvedModel) {
        if solved.model.is_cacheable {
            self.0.insert(build_key(&solved.model), solved.into_reusable_operators());
        }
    }

    pub fn take_operators(&mut self, model: &Model) -> Operators {
        model.is_cacheable.then(|| self.0.remove(&build_key(model))).flatten().unwrap_or_default()
    }
}

fn build_key(model: &Model) -> [usize; 2] {
    [model.level, model.view_factor_level]
}
