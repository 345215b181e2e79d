//! Random coils around or below a work piece, from 50 Hz to 1 MHz. Lengths are in millimetres.

use super::work_piece::{WorkPiece, sample_gap};
use super::{Random, round_value};

pub struct Coils {
    /// The first coil's keys except its drive, followed by its yoke if it has one.
    first: String,
    yoke: String,
    /// The second coil's keys except its drive, and the ratio of its current to the first's.
    second: Option<(String, f64)>,
}

/// Returns a turn's `section`, and its width and height.
fn sample_section(random: &mut Random, size: f64) -> (String, [f64; 2]) {
    let wall = if random.sample_bool(0.5) { format!(", wall = {}", round_value(size / 7.0)) } else { String::new() };
    if random.sample_bool(0.5) {
        return (format!("section = {{ diameter = {size}{wall} }}"), [size; 2]);
    }
    let height = size * random.choose_item(&[1.0, 1.0, 0.6, 2.0]);
    (format!("section = {{ width = {size}, height = {height}{wall} }}"), [size, height])
}

impl Coils {
    pub fn from_random(random: &mut Random, piece: &WorkPiece) -> Self {
        let (frequency, size) =
            (random.sample_size(50.0, 1e6), (piece.conductor_radius / 8.0).clamp(3.0, 12.0).round());
        let (section, [width, height]) = sample_section(random, size);
        let (gap, spacing) = (sample_gap(random), sample_gap(random).min(size));
        let (is_flat, middle) = (piece.is_flat, f64::midpoint(piece.conductor_z[0], piece.conductor_z[1]));
        let (pitch, length) = match is_flat {
            true => (width + spacing, 0.6 * piece.conductor_radius),
            false => (height + spacing, piece.conductor_z[1] - piece.conductor_z[0]),
        };
        let count = (random.sample_uniform(0.4, 1.1) * length / pitch).clamp(1.0, 10.0).floor();
        let span = (count - 1.0) * pitch;
        let (r, z, half_extent) = match is_flat {
            true => {
                (0.6 * piece.conductor_radius, piece.bottom - gap - height / 2.0, [(span + width) / 2.0, height / 2.0])
            }
            false => (piece.radius + gap + width / 2.0, middle, [width / 2.0, (span + height) / 2.0]),
        };
        let ([r0, r1], [z0, z1]) = ([r - half_extent[0], r + half_extent[0]], [z - half_extent[1], z + half_extent[1]]);
        let conductor = if random.sample_bool(0.15) {
            format!("winding = {{ r = [{r0}, {r1}], z = [{z0}, {z1}], turns = 40, fill = 0.5 }}")
        } else {
            let pitch_key = if is_flat { "pitch_r" } else { "pitch_z" };
            format!("{section}\nturns = [{{ r = {r}, z = {z}, count = {count}, {pitch_key} = {pitch} }}]")
        };

        // A U-shaped yoke, open towards the work piece.
        let (clearance, leg) = (random.sample_size(0.3, 2.0), random.sample_size(2.0, 5.0));
        let (inner, outer) = (clearance, clearance + leg);
        let corners = match is_flat {
            true => [
                [r0 - outer, z1],
                [r0 - outer, z0 - outer],
                [r1 + outer, z0 - outer],
                [r1 + outer, z1],
                [r1 + inner, z1],
                [r1 + inner, z0 - inner],
                [r0 - inner, z0 - inner],
                [r0 - inner, z1],
            ],
            false => [
                [r0, z0 - outer],
                [r1 + outer, z0 - outer],
                [r1 + outer, z1 + outer],
                [r0, z1 + outer],
                [r0, z1 + inner],
                [r1 + inner, z1 + inner],
                [r1 + inner, z0 - inner],
                [r0, z0 - inner],
            ],
        };
        let material = random.choose_item(&["yoke", "concentrator"]);
        let yoke = match random.sample_bool(if is_flat { 0.5 } else { 0.2 }) && r0 > outer + 1.0 {
            true => format!(
                "[[bodies]]\nname = \"yoke\"\nmaterial = \"{material}\"\ncooled_c = 25\npolygon = {corners:?}\n"
            ),
            false => String::new(),
        };

        let second = random.sample_bool(0.2).then(|| {
            let supply = match random.sample_bool(0.5) {
                true => format!(
                    "frequency = {frequency}\nsupply = \"first\"\nphase_deg = {}",
                    random.choose_item(&[0, 60, 120])
                ),
                false => format!("frequency = {}", round_value(frequency * if frequency > 1e4 { 0.23 } else { 4.3 })),
            };
            let (section, [width, _]) = sample_section(random, size);
            let r = piece.radius.max(r1 + outer) + sample_gap(random) + width / 2.0;
            (format!("{supply}\n{section}\nturns = [{{ r = {r}, z = {z1} }}]"), random.sample_size(0.2, 1.0))
        });
        Self { first: format!("frequency = {frequency}\nsupply = \"first\"\n{conductor}"), yoke, second }
    }

    pub fn is_single(&self) -> bool {
        self.second.is_none()
    }

    pub fn is_phase_locked(&self) -> bool {
        self.second.as_ref().is_some_and(|(keys, _)| keys.contains("supply"))
    }

    /// Formats the coils. The first has `drive`, under which its current is about `current`.
    pub fn format_coils(&self, drive: &str, current: f64) -> String {
        let format_coil = |name: &str, keys: &str, drive: &str| {
            format!("[[coils]]\nname = \"{name}\"\nmaterial = \"copper\"\ncooled_c = 25\n{keys}\n{drive}\n")
        };
        let second = self.second.as_ref().map_or_default(|(keys, ratio)| {
            format_coil("second", keys, &format!("current_rms = {}", round_value(ratio * current)))
        });
        format!("{}{}{second}", self.yoke, format_coil("work", &self.first, drive))
    }
}
