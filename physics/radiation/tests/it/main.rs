mod closed_forms;
mod invariants;
mod scene;
