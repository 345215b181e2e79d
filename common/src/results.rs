//! The registry of named results. JSON, constraints, exports, tables and gRPC are all derived from it.
//!
//! To add a result, append an entry to its group, compute it in the solver's `results.rs`, and list it in
//! docs/commands.md. Its type must be `Option<f64>`, because solutions that were stored earlier do not have it.

use crate::device::Device;
use crate::result_group::{ResultInfo, define_result_groups};

define_result_groups! {
    /// `bodies.NAME.KEY`.
    pub struct BodyResult {
        /// Heat generated in the body by eddy currents and its heat source.
        power_w: f64 = ResultInfo::new("Heat made", "W"),
        min_c: Option<f64> = ResultInfo::new("Min", "°C").defined_if(has_temperature),
        mean_c: Option<f64> = ResultInfo::new("Mean", "°C").defined_if(has_temperature),
        max_c: Option<f64> = ResultInfo::new("Max", "°C").defined_if(has_temperature),
        /// Net heat that reaches a cooled body by conduction and radiation.
        received_w: Option<f64> = ResultInfo::new("Heat received", "W").defined_if(is_cooled),
    }

    /// `coils.NAME.KEY`.
    pub struct CoilResult {
        /// Joule loss in the coil's conductor, summed over all frequencies.
        loss_w: f64 = ResultInfo::new("Own loss", "W").at_position(7),
        /// The real part of the loaded coil's terminal impedance at its own frequency. Like the inductance and the
        /// power factor, it is zero for a shorted coil.
        resistance_ohm: f64 = ResultInfo::new("Resistance", "Ω").shown_if_nonzero().at_position(9),
        inductance_h: f64 = ResultInfo::new("Inductance", "H").shown_if_nonzero().at_position(10),
        current_rms: f64 = ResultInfo::new("Current (RMS)", "A").at_position(1),
        /// The terminal voltage, including the voltage induced by other supplies.
        voltage_rms: f64 = ResultInfo::new("Voltage (RMS)", "V").at_position(2),
        /// The component of `voltage_rms` induced by other supplies. The components add in quadrature.
        induced_voltage_rms: f64 = ResultInfo::new("Induced by other supplies", "V").shown_if_nonzero().at_position(3),
        /// Real power at its terminals.
        power_w: f64 = ResultInfo::new("Power", "W").at_position(4),
        power_factor: f64 = ResultInfo::new("Power factor", "").shown_if_nonzero().at_position(5),
        /// The fraction of its supply's power that is dissipated in uncooled bodies, or in cooled ones if no uncooled
        /// body conducts.
        efficiency: f64 = ResultInfo::new("Efficiency", "").shown_as_percent().at_position(6),
        /// The series capacitance for resonance; zero if the coil is not inductive.
        capacitance_f: f64 = ResultInfo::new("Resonates with", "F").shown_if_nonzero().at_position(11),
        /// Net heat that reaches it by conduction and radiation.
        received_w: f64 = ResultInfo::new("Heat received", "W").shown_if_nonzero().at_position(8),
    }

    /// `balance.KEY`: totals over the device.
    pub struct PowerBalance {
        /// Real power at all terminals.
        supplied_w: f64 = ResultInfo::new("Supplied to the coils", "W").shown_if(has_coils),
        /// Joule loss in the coils' conductors.
        coil_loss_w: f64 = ResultInfo::new("lost in the coils", "W").shown_if(has_coils).indented(),
        /// Eddy-current loss in the bodies.
        induced_w: f64 = ResultInfo::new("induced in the bodies", "W").shown_if(has_coils).indented(),
        /// Heat input to the heated bodies: eddy currents, heat sources and prescribed fluxes.
        absorbed_w: f64 = ResultInfo::new("Taken in by the heated bodies", "W").shown_if(is_thermal),
        /// Heat that leaves the heated bodies by radiation, convection and conduction.
        radiated_w: f64 = ResultInfo::new("radiated", "W").shown_if(is_thermal).indented(),
        convected_w: f64 = ResultInfo::new("convected", "W").shown_if(is_thermal).indented(),
        conducted_w: f64 = ResultInfo::new("conducted away", "W").shown_if(is_thermal).indented(),
    }

    /// `error_estimate.KEY`: the largest estimated discretisation errors. A result that the study lacks has none.
    pub struct ErrorEstimate {
        /// Over the profile, the probes and the heated bodies' mean temperatures.
        temperature_k: Option<f64> = ResultInfo::new("temperature", "K"),
        /// The same errors, each relative to its absolute temperature.
        temperature_percent: Option<f64> = ResultInfo::new("temperature", "%"),
        /// Over the bodies, relative to the body's power, or to 1 % of all bodies' power if that is larger.
        power_percent: Option<f64> = ResultInfo::new("power", "%"),
        resistance_percent: Option<f64> = ResultInfo::new("resistance", "%"),
        inductance_percent: Option<f64> = ResultInfo::new("inductance", "%"),
        /// Over the coils' own losses.
        loss_percent: Option<f64> = ResultInfo::new("coil loss", "%"),
    }

    /// `profile.KEY`: statistics of the profile. They are derived from `temperature_c`, and are not in the JSON.
    pub struct ProfileStatistics {
        min_c: f64 = ResultInfo::new("Min", "°C"),
        mean_c: f64 = ResultInfo::new("Mean", "°C"),
        max_c: f64 = ResultInfo::new("Max", "°C"),
    }
}

impl ProfileStatistics {
    pub fn from_profile(temperature_c: &[f64]) -> Self {
        Self {
            min_c: temperature_c.iter().copied().fold(f64::NAN, f64::min),
            mean_c: temperature_c.iter().sum::<f64>() / temperature_c.len() as f64,
            max_c: temperature_c.iter().copied().fold(f64::NAN, f64::max),
        }
    }
}

fn has_coils(device: &Device) -> bool {
    !device.coils.is_empty()
}

fn is_thermal(device: &Device) -> bool {
    device.surroundings.is_some()
}

fn has_temperature(device: &Device, _body_index: usize) -> bool {
    is_thermal(device)
}

fn is_cooled(device: &Device, body_index: usize) -> bool {
    is_thermal(device) && device.bodies[body_index].cooled_temperature_k.is_some()
}
