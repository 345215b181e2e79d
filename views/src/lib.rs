//! Inducta's figures, report and field files: data in; SVG, HTML and VTU text out.
//!
//! All markup is built with maud, which escapes interpolated values, so a study's names cannot inject markup.

mod answer;
mod axes;
mod callouts;
mod chart;
mod contours;
mod drawing;
mod error_estimate;
mod explorer;
mod field_maps;
pub mod number;
pub mod page;
mod profiles;
mod raster;
mod report;
mod result_tables;
mod section;
mod svg;
mod vtu;

pub use drawing::draw_device;
pub use error_estimate::format_error_estimate;
pub use explorer::{ExplorerFragments, ExplorerState};
pub use report::Report;
pub use result_tables::ResultTable;
pub use vtu::render_vtu;
