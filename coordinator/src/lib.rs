//! Inducta's coordinator: scheduler, store, campaigns and dashboard.
//!
//! Three actors own its state. The lifecycle starts and stops campaigns, the dispatcher leases samples to workers,
//! and the store's writer commits results to disk. A campaign's steps and queries are the blocking code of
//! `inducta_campaign`, for which `backend` adapts the dispatcher and the store.
//!
//! Protobuf and tonic types appear only in `services`, `server` and the store's `codec`.

mod backend;
mod blocking;
mod campaigns;
mod cluster;
mod config;
mod core_handle;
mod dashboard;
mod dispatcher;
mod error;
mod export;
mod file_identity;
mod hex;
mod lifecycle;
mod limits;
mod metrics;
mod report;
mod resumption;
mod scheduler;
mod server;
mod services;
mod space_reserve;
mod stages;
mod status;
mod store;
mod sync;

pub use campaigns::{Campaign, CampaignSnapshot};
pub use config::{Config, format_report_file_name};
pub use core_handle::Core;
pub use error::{Error, Result};
pub use limits::RequestClass;
pub use scheduler::SchedulerPolicy;
pub use server::{Address, Coordinator, StartError, credentials};
pub use status::CampaignState;
pub use store::{FILE_NAME as STORE_FILE, StoreError};
