//! Locking.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Ignores poisoning: no lock in this crate is held across an update that a panic could leave incomplete.
pub fn lock_mutex<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
