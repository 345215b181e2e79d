//! The SQLite database of all campaigns. A single thread writes, and acknowledges each write only once it is durable.
//! Readers use separate connections and short transactions, so they do not block the writer.

mod artifacts;
mod cached_solutions;
mod campaigns;
pub mod codec;
mod connections;
mod database;
mod deletion;
mod error;
mod schema;
mod sets;
#[cfg(test)]
mod tests;
mod writer;

pub use self::campaigns::{CampaignRecord, StudySource};
pub use self::codec::{SampleForm, SampleRow};
pub use self::database::{FILE_NAME, Store};
pub use self::deletion::DELETED_ID_PREFIX;
pub use self::error::StoreError;
pub use self::sets::SetSpec;
