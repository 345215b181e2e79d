//! The types that Inducta's crates share: geometry, devices, solutions and answers. It has no file formats and no I/O.

pub mod campaign_state;
pub mod cancellation;
pub mod device;
pub mod expression;
pub mod faces;
pub mod failure;
pub mod fields;
pub mod geometry;
pub mod intersection;
mod nullable;
pub mod outcome;
pub mod property;
pub mod quadrature;
pub mod quantity;
pub mod region;
pub mod result_group;
pub mod results;
pub mod solution;
pub mod target;

pub use target::{Answer, Target, TargetCurve, Tolerance};

/// 0 °C in kelvin.
pub const ZERO_CELSIUS: f64 = 273.15;
/// Permeability of free space, H/m.
pub const MU_0: f64 = 4e-7 * std::f64::consts::PI;
/// W/(m² K⁴).
pub const STEFAN_BOLTZMANN: f64 = 5.670_374_419e-8;

/// Formats `value` with at most `significant_digits`, in exponent notation if its magnitude is outside [1e-4, 1e9).
pub fn format_rounded(value: f64, significant_digits: usize) -> String {
    let value: f64 = format!("{value:.*e}", significant_digits - 1).parse().unwrap_or(value);
    if value == 0.0 || (1e-4..1e9).contains(&value.abs()) { (value + 0.0).to_string() } else { format!("{value:e}") }
}
