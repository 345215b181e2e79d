//! The stages of a campaign's run, with their progress, rate and estimated remaining time.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::sync::lock_mutex;

/// The rate is averaged over a sliding window of about this length, since the worker count varies.
const RATE_WINDOW: Duration = Duration::from_secs(10);
const HISTORY_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct StageTracker(Mutex<Vec<Stage>>);

struct Stage {
    name: String,
    completed_steps: u64,
    total_steps: u64,
    started_at: Instant,
    ended_at: Option<Instant>,
    /// Timestamped values of `completed_steps`, oldest first. Never empty.
    history: VecDeque<(Instant, u64)>,
}

/// A stage's progress at one instant.
pub struct StageSnapshot {
    pub name: String,
    pub completed_steps: u64,
    /// A stage may end before it has completed this many steps.
    pub total_steps: u64,
    pub elapsed_seconds: f64,
    /// Steps per second. Zero once the stage has ended.
    pub rate: f64,
    /// `None` while the rate is zero.
    pub remaining_seconds: Option<f64>,
}

impl StageTracker {
    pub fn begin_stage(&self, name: &str, total_steps: u64, now: Instant) {
        self.end_stage(now);
        let stage = Stage {
            name: name.to_owned(),
            completed_steps: 0,
            total_steps,
            started_at: now,
            ended_at: None,
            history: [(now, 0)].into(),
        };
        lock_mutex(&self.0).push(stage);
    }

    pub fn end_stage(&self, now: Instant) {
        self.update_current(|stage| stage.ended_at = stage.ended_at.or(Some(now)));
    }

    pub fn set_progress(&self, completed_steps: u64, now: Instant) {
        self.update_current(|stage| stage.set_progress(completed_steps, now));
    }

    pub fn advance_progress(&self, step_count: u64, now: Instant) {
        self.update_current(|stage| stage.set_progress(stage.completed_steps + step_count, now));
    }

    /// Adds `step_count` steps completed by an earlier run, and excludes them from the rate.
    pub fn skip_steps(&self, step_count: u64) {
        self.update_current(|stage| {
            stage.completed_steps += step_count;
            stage.history.iter_mut().for_each(|entry| entry.1 += step_count);
        });
    }

    pub fn take_snapshots(&self, now: Instant) -> Vec<StageSnapshot> {
        lock_mutex(&self.0).iter().map(|stage| stage.take_snapshot(now)).collect()
    }

    fn update_current(&self, update: impl FnOnce(&mut Stage)) {
        lock_mutex(&self.0).last_mut().map(update);
    }
}

impl Stage {
    fn set_progress(&mut self, completed_steps: u64, now: Instant) {
        self.completed_steps = completed_steps;
        if self.history.back().is_none_or(|&(time, _)| now - time >= HISTORY_INTERVAL) {
            self.history.push_back((now, completed_steps));
        }
        while self.history.get(1).is_some_and(|&(time, _)| now - time >= RATE_WINDOW) {
            self.history.pop_front();
        }
    }

    fn take_snapshot(&self, now: Instant) -> StageSnapshot {
        let (window_start, steps_at_window_start) = self.history[0];
        let step_count =
            if self.ended_at.is_some() { 0 } else { self.completed_steps.saturating_sub(steps_at_window_start) };
        let rate = step_count as f64 / (now - window_start).as_secs_f64().max(1e-3);
        StageSnapshot {
            name: self.name.clone(),
            completed_steps: self.completed_steps,
            total_steps: self.total_steps,
            elapsed_seconds: (self.ended_at.unwrap_or(now) - self.started_at).as_secs_f64(),
            rate,
            remaining_seconds: (step_count > 0)
                .then(|| self.total_steps.saturating_sub(self.completed_steps) as f64 / rate),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn estimates_remaining_time_from_recent_rate_excluding_resumed_steps() {
        let (stages, start) = (StageTracker::default(), Instant::now());
        let instant_at = |second| start + Duration::from_secs(second);
        stages.begin_stage("DB1", 10_000, start);
        stages.skip_steps(5_000);
        assert_eq!(stages.take_snapshots(start)[0].remaining_seconds, None);

        (1..=30).for_each(|second| stages.advance_progress(10, instant_at(second)));
        assert_eq!(stages.take_snapshots(instant_at(30))[0].rate, 10.0);

        (31..=50).for_each(|second| stages.advance_progress(100, instant_at(second)));
        let stage = &stages.take_snapshots(instant_at(50))[0];
        assert_eq!((stage.completed_steps, stage.rate, stage.remaining_seconds), (7_300, 100.0, Some(27.0)));

        stages.begin_stage("Training", 0, instant_at(60));
        let stage = &stages.take_snapshots(instant_at(70))[0];
        assert_eq!((stage.elapsed_seconds, stage.rate), (60.0, 0.0));
    }
}
