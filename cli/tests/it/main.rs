//! End-to-end tests of the `inducta` binary, run as subprocesses in temporary directories.

#[cfg(unix)]
mod cluster;
mod error_estimate;
mod examples;
mod export;
mod queries;
mod released_data;
mod report;
mod sandbox;
mod studies;
