mod physics;
mod reference;
mod resolution;
mod simulation;
mod study_solver;
mod version;
