//! A real coordinator on loopback, with a mock solver.

mod authentication;
mod campaigns;
mod fixture;
mod limits;
mod protocol;
mod queries;
mod slow_links;
mod workers;
