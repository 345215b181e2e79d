//! Assigns samples to workers. A state machine with no clock or I/O: each handler takes an event and queues effects.
//!
//! Each sample of an open set is in exactly one state: pending, suspect, leased to one worker, or completed.

mod assignment;
mod events;
mod state;
#[cfg(test)]
mod tests;
mod timeouts;

pub use self::state::{Effect, Scheduler, SchedulerPolicy, SetId, SetOptions, WorkerId};
