//! The actor that owns the scheduler. Converts worker reports to events, and effects to orders and store rows.

mod actor;
mod handle;
mod open_set;
mod session;
mod set_request;

pub use self::handle::Dispatcher;
pub use self::session::{Assignment, Orders, Payload, Report, SampleResult, SessionError, WorkerSnapshot};
pub use self::set_request::{Destination, Points, SetRequest, SetWork};
