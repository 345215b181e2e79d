//! Inducta's method: from tables of solved samples to the design or the currents that give a target profile.
//!
//! A [`Designer`] is trained on DB1 and proposes a device. A [`Controller`] is trained on that device's DB2 and sets
//! its control variables. [`refine_design`] then improves the answer with finite-element solves from a [`Solver`].
//! Results are deterministic for a given seed, independent of the thread count.

mod components;
mod controller;
mod database;
mod designer;
mod error;
mod frequency_margin;
mod goal;
mod hypercube;
mod inverse;
mod memory;
mod network;
mod parallel;
mod real;
mod refinement;
mod scores;
mod sensitivity;
mod solver;
mod storage;
mod surrogate;
mod training;

pub use controller::Controller;
pub use database::{Database, MAX_COVERAGE_SAMPLES, SampleFilter};
pub use designer::{Designer, DesignerRecord};
pub use error::Error;
pub use goal::{Goal, check_range_widths};
pub use hypercube::{HypercubePlan, LatinHypercube};
pub use inverse::{InverseConfig, TrainingDataset};
pub use memory::TrainingMemory;
pub use refinement::{RefinementResult, compute_solve_budget, refine_design};
pub use scores::TrainingRecord;
pub use sensitivity::compute_sensitivity;
pub use solver::Solver;
pub use storage::{Archive, ArchiveWriter};
pub use training::{Dataset, ProgressCallback};
