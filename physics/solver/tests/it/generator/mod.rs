//! A seeded generator of ordinary devices, as study files.
//!
//! A device is a work piece from [`work_piece`], and one or two coils from [`coil`] with any drive. The first coil's
//! amplitude is calibrated so that the hottest body reaches a random temperature.

mod coil;
mod work_piece;

use inducta_common::solution::Solution;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use self::coil::Coils;
use self::work_piece::WorkPiece;

const AMBIENT_C: f64 = 25.0;

const MATERIALS: &str = r#"[materials]
copper = { electrical_conductivity = 5.8e7, emissivity = 0.2 }
yoke = { relative_permeability = 3000, emissivity = 0.6 }
concentrator = { relative_permeability = 40, emissivity = 0.8 }
graphite = { electrical_conductivity = 1e5, thermal_conductivity = "25 + 27000 / T_K", emissivity = 0.8 }
stainless = { electrical_conductivity = 1.3e6, thermal_conductivity = "14 + 0.013 * T_C", emissivity = 0.4 }
steel = { electrical_conductivity = 4e6, relative_permeability = 100, thermal_conductivity = 35, emissivity = 0.7 }
iron = { electrical_conductivity = 2e6, relative_permeability = 2000, thermal_conductivity = 50, emissivity = 0.6 }
aluminium = { electrical_resistivity = "1e-10 * T_K", thermal_conductivity = 210, emissivity = 0.15 }
molybdenum = { electrical_resistivity = "2.7e-10 * T_K - 2e-8", thermal_conductivity = 120, emissivity = 0.2 }
titanium = { electrical_resistivity = "3e-7 + 9e-10 * T_K", thermal_conductivity = 20,
    emissivity = { T_C = [0, 3000], values = [0.2, 0.8] } }
alumina = { thermal_conductivity = "5 + 7000 / T_K", emissivity = 0.6 }
glass = { thermal_conductivity = 1.1, emissivity = 0.9 }
board = { thermal_conductivity = "0.1 + 1e-7 * T_K^2", emissivity = 0.8 }
felt = { thermal_conductivity = { r = 0.2, z = 0.5 }, emissivity = 0.9 }
"#;

pub struct Random(ChaCha8Rng);

impl Random {
    fn sample_uniform(&mut self, min: f64, max: f64) -> f64 {
        self.0.random_range(min..max)
    }

    /// Uniform in the logarithm, and rounded to three digits as a drawing's dimensions are.
    fn sample_size(&mut self, min: f64, max: f64) -> f64 {
        round_value(self.sample_uniform(min.ln(), max.ln()).exp())
    }

    fn sample_bool(&mut self, probability: f64) -> bool {
        self.0.random_bool(probability)
    }

    fn choose_item<T: Clone>(&mut self, items: &[T]) -> T {
        items.choose(&mut self.0).unwrap().clone()
    }
}

fn round_value(value: f64) -> f64 {
    format!("{value:.2e}").parse().unwrap()
}

/// Returns the study file for `seed`. `solve` solves a study file; if it fails, that file is returned as the error.
pub fn generate_study(seed: u64, solve: impl Fn(&str) -> Option<Solution>) -> Result<String, String> {
    let random = &mut Random(ChaCha8Rng::seed_from_u64(seed));
    let work_piece = WorkPiece::from_random(random);
    let coils = Coils::from_random(random, &work_piece);
    let radiation = if work_piece.has_cavity || random.sample_bool(0.5) { "view-factors" } else { "ambient" };
    let preamble = format!(
        "format = 1\nname = \"device {seed}\"\nlength_unit = \"mm\"\n\
         surroundings = {{ temperature_c = {AMBIENT_C}, convection = {}, radiation = \"{radiation}\" }}\n{}\n\
         {MATERIALS}{}",
        random.choose_item(&[0, 5, 10, 30]),
        work_piece.format_sample_points(random),
        work_piece.text,
    );
    let format_study = |drive: &str, current: f64| format!("{preamble}{}", coils.format_coils(drive, current));

    let (target_rise_k, mut current) = (random.sample_size(150.0, 1600.0), 10.0);
    let mut solution = Solution::default();
    for _ in 0..12 {
        let text = format_study(&format!("current_rms = {current}"), current);
        solution = solve(&text).ok_or(text)?;
        let heated_bodies = solution.bodies.values().filter(|body| body.received_w.is_none());
        let rise_k = heated_bodies.filter_map(|body| body.max_c).fold(AMBIENT_C, f64::max) - AMBIENT_C;
        if (0.7..1.3).contains(&(rise_k / target_rise_k)) {
            break;
        }
        current = round_value(current * (target_rise_k / rise_k).min(100.0).sqrt());
    }
    let (coil, held_c) = (&solution.coils[0], solution.probes["held"]);
    let drive = match random.choose_item(&["current", "voltage", "power", "hold"]) {
        "voltage" => format!("voltage_rms = {}", round_value(coil.voltage_rms)),
        // A phase-locked coil can dominate the power, and any second coil the temperature.
        "power" if !coils.is_phase_locked() => format!("power_w = {}", round_value(coil.power_w)),
        "hold" if coils.is_single() && held_c > 2.0 * AMBIENT_C => {
            format!("hold = {{ probe = \"held\", temperature_c = {} }}", held_c.round())
        }
        _ => format!("current_rms = {}", coil.current_rms),
    };
    Ok(format_study(&drive, coil.current_rms))
}
