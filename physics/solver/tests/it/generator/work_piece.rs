//! Random work pieces. Lengths are in millimetres, and a work piece starts at z = 0.

use std::fmt::Write;

use super::Random;

const CONDUCTORS: [&str; 8] =
    ["graphite", "graphite", "stainless", "steel", "iron", "aluminium", "molybdenum", "titanium"];
const INSULATORS: [&str; 4] = ["alumina", "glass", "board", "felt"];

type Point = [f64; 2];

#[derive(Default)]
pub struct WorkPiece {
    /// Its `[[bodies]]` and `[[contacts]]`.
    pub text: String,
    body_count: usize,
    /// Straight segments in or on heated bodies. Those of the first conductor come first.
    segments: Vec<[Point; 2]>,
    /// The extent of the first conductor.
    pub conductor_radius: f64,
    pub conductor_z: [f64; 2],
    pub radius: f64,
    pub bottom: f64,
    pub has_cavity: bool,
    /// Whether a coil below it couples better than one around it.
    pub is_flat: bool,
}

fn build_rectangle([r0, r1]: [f64; 2], [z0, z1]: [f64; 2]) -> Vec<Point> {
    vec![[r0, z0], [r1, z0], [r1, z1], [r0, z1]]
}

fn build_cup(radius: f64, [z0, z1]: [f64; 2], wall: f64) -> Vec<Point> {
    vec![[0.0, z0], [radius, z0], [radius, z1], [radius - wall, z1], [radius - wall, z0 + wall], [0.0, z0 + wall]]
}

/// A gap that is narrow in a third of all cases.
pub fn sample_gap(random: &mut Random) -> f64 {
    if random.sample_bool(0.33) { random.sample_size(0.03, 0.5) } else { random.sample_size(1.0, 10.0) }
}

impl WorkPiece {
    pub fn from_random(random: &mut Random) -> Self {
        let (radius, height) = (random.sample_size(8.0, 120.0), random.sample_size(0.3, 3.0));
        let height = (height * radius).round();
        let mut piece = Self { conductor_radius: radius, conductor_z: [0.0, height], radius, ..Self::default() };
        let add_bodies = random.choose_item(&[
            Self::add_stack,
            Self::add_stack,
            Self::add_stack,
            Self::add_insulated_core,
            Self::add_crucible,
            Self::add_thin_tube,
            Self::add_plate,
            Self::add_film,
            Self::add_ring,
        ]);
        let conductor = random.choose_item(&CONDUCTORS);
        add_bodies(&mut piece, random, conductor, radius, height);
        piece
    }

    /// Two probes and a profile. They lie on faces, where errors are largest, and may lie on corners.
    pub fn format_sample_points(&self, random: &mut Random) -> String {
        let interpolate =
            |[from, to]: [Point; 2], fraction: f64| [0, 1].map(|i| from[i] + fraction * (to[i] - from[i]));
        let held = interpolate(random.choose_item(&self.segments[..2]), random.sample_uniform(0.1, 0.9));
        let other = interpolate(random.choose_item(&self.segments), random.sample_uniform(0.0, 1.0));
        let [from, to] = random.choose_item(&self.segments);
        let probes = format!("probes = {{ held = {held:?}, other = {other:?} }}");
        if random.sample_bool(0.2) {
            return probes;
        }
        format!("{probes}\nprofile = {{ from = {from:?}, to = {to:?}, points = 61 }}")
    }

    fn add_body(&mut self, material: &str, definition: &str) {
        self.body_count += 1;
        writeln!(self.text, "[[bodies]]\nname = \"body{}\"\nmaterial = \"{material}\"\n{definition}", self.body_count)
            .unwrap();
    }

    fn add_polygon(&mut self, material: &str, corners: Vec<Point>) {
        self.add_body(material, &format!("polygon = {corners:?}"));
        self.segments.extend((0..corners.len()).map(|index| [corners[index], corners[(index + 1) % corners.len()]]));
        self.radius = corners.iter().map(|[r, _]| *r).fold(self.radius, f64::max);
        self.bottom = corners.iter().map(|[_, z]| *z).fold(self.bottom, f64::min);
    }

    /// Adds a part of a random shape between the heights `z`. Returns whether its top is flat from the axis on.
    fn add_part(&mut self, random: &mut Random, material: &str, radius: f64, z @ [z0, z1]: [f64; 2]) -> bool {
        let wall = random.sample_size(0.02, 0.4) * radius.min(z1 - z0);
        let (middle, inner_radius) = (f64::midpoint(z0, z1), random.sample_size(0.2, 0.8) * radius);
        let shape = random.choose_item(&["disk", "disk", "cone", "step", "cup", "hollow", "rounded", "ball"]);
        self.radius = self.radius.max(radius);
        match shape {
            "disk" => self.add_polygon(material, build_rectangle([0.0, radius], z)),
            "cone" => self.add_polygon(material, vec![[0.0, z0], [radius, z0], [inner_radius, z1], [0.0, z1]]),
            "step" => self.add_polygon(
                material,
                vec![[0.0, z0], [radius, z0], [radius, middle], [inner_radius, middle], [inner_radius, z1], [0.0, z1]],
            ),
            "cup" => self.add_polygon(material, build_cup(radius, z, wall)),
            "hollow" => {
                let hole = format!("r = {:?}, z = {:?}", [wall, radius - wall], [z0 + wall, z1 - wall]);
                let outline = format!("rectangle = {{ r = [0, {radius}], z = {z:?} }}");
                self.add_body(material, &format!("{outline}\nholes = [{{ rectangle = {{ {hole} }} }}]"));
                self.segments.extend([[[radius, z0], [radius, z1]], [[0.0, z0], [radius, z0]]]);
                self.has_cavity = true;
            }
            "rounded" => {
                self.add_body(material, &format!("rectangle = {{ r = [0, {radius}], z = {z:?}, fillet = {wall} }}"));
                self.segments.extend([[[0.0, z0], [radius - wall, z0]], [[0.0, middle], [radius, middle]]]);
            }
            _ => {
                let radius = radius.min((z1 - z0) / 2.0);
                self.add_body(material, &format!("circle = {{ centre = [0, {}], radius = {radius} }}", z0 + radius));
                let centre = [0.0, z0 + radius];
                self.segments.extend([[centre, [radius, z0 + radius]], [centre, [0.0, z0 + 2.0 * radius]]]);
            }
        }
        !["cup", "ball"].contains(&shape)
    }

    /// A conductor, up to two unlike parts on it, and a base that may be cooled.
    fn add_stack(&mut self, random: &mut Random, conductor: &str, radius: f64, height: f64) {
        let (mut has_flat_top, mut top) = (self.add_part(random, conductor, radius, [0.0, height]), height);
        let has_flat_bottom = !self.text.contains("circle");
        for _ in 0..random.choose_item(&[0, 1, 1, 2]) {
            let material = if random.sample_bool(0.5) { &CONDUCTORS[..] } else { &INSULATORS };
            let (material, part_radius) = (random.choose_item(material), random.sample_size(0.4, 1.4) * radius);
            let gap = if has_flat_top && random.sample_bool(0.6) { 0.0 } else { sample_gap(random) };
            let z = [top + gap, top + gap + random.sample_size(0.02, 1.0) * radius];
            if gap == 0.0 && random.sample_bool(0.3) {
                self.add_polygon(material, build_rectangle([0.0, part_radius], z));
                let (index, conductance) = (self.body_count, random.sample_size(200.0, 2e4));
                let bodies = format!("[\"body{}\", \"body{index}\"]", index - 1);
                writeln!(self.text, "[[contacts]]\nbodies = {bodies}\nconductance = {conductance}").unwrap();
            } else {
                has_flat_top = self.add_part(random, material, part_radius, z);
            }
            top = z[1];
        }
        if has_flat_bottom && random.sample_bool(0.5) {
            let (base_radius, depth) = (random.sample_size(0.3, 2.0) * radius, random.sample_size(0.1, 1.0) * radius);
            let base = build_rectangle([0.0, base_radius], [-depth, 0.0]);
            if random.sample_bool(0.25) {
                self.add_body("copper", &format!("polygon = {base:?}\ncooled_c = 25"));
                (self.radius, self.bottom) = (self.radius.max(base_radius), -depth);
            } else {
                self.add_polygon(random.choose_item(&INSULATORS), base);
            }
        }
    }

    /// A conductor in a jacket that touches it, in a closed cavity, or in an open liner.
    fn add_insulated_core(&mut self, random: &mut Random, conductor: &str, radius: f64, height: f64) {
        self.add_polygon(conductor, build_rectangle([0.0, radius], [0.0, height]));
        let (insulator, wall) = (random.choose_item(&INSULATORS), random.sample_size(0.1, 0.8) * radius);
        let gap = if random.sample_bool(0.3) { 0.0 } else { sample_gap(random) };
        let ([r0, r1], [z0, z1]) = ([radius + gap, radius + gap + wall], [-gap, height + gap]);
        if random.sample_bool(0.4) {
            self.add_polygon(insulator, build_rectangle([r0, r1], [-height / 2.0, 1.5 * height]));
            return;
        }
        self.has_cavity = gap > 0.0;
        let (bottom, top) = (z0 - wall, z1 + wall);
        self.add_polygon(
            insulator,
            vec![[0.0, bottom], [r1, bottom], [r1, top], [0.0, top], [0.0, z1], [r0, z1], [r0, z0], [0.0, z0]],
        );
    }

    /// A cup with a charge of another material, and perhaps a lid.
    fn add_crucible(&mut self, random: &mut Random, conductor: &str, radius: f64, height: f64) {
        let wall = random.sample_size(0.03, 0.3) * radius.min(height);
        let cup = build_cup(radius, [0.0, height], wall);
        let charge = build_rectangle([0.0, radius - wall], [wall, random.sample_size(0.4, 0.9) * height]);
        let (inner, outer) = if random.sample_bool(0.5) { (charge, cup) } else { (cup, charge) };
        self.add_polygon(conductor, inner);
        self.add_polygon(random.choose_item(&["alumina", "glass", "graphite", "molybdenum"]), outer);
        if random.sample_bool(0.4) {
            self.add_polygon(
                random.choose_item(&INSULATORS),
                build_rectangle([0.0, radius], [height, height + 2.0 * wall]),
            );
            self.has_cavity = true;
        }
    }

    fn add_thin_tube(&mut self, random: &mut Random, conductor: &str, radius: f64, height: f64) {
        let (wall, overhang) = (random.sample_size(0.05, 2.0), random.sample_size(0.1, 2.0) * height);
        self.add_polygon(conductor, build_rectangle([radius - wall, radius], [-overhang, height + overhang]));
    }

    /// A plate or a pan.
    fn add_plate(&mut self, random: &mut Random, conductor: &str, radius: f64, height: f64) {
        let (radius, thickness) = (radius.max(30.0), random.sample_size(0.3, 10.0));
        (self.conductor_radius, self.is_flat) = (radius, true);
        if random.sample_bool(0.6) {
            self.add_polygon(conductor, build_rectangle([0.0, radius], [0.0, thickness]));
        } else {
            self.add_polygon(conductor, build_cup(radius, [0.0, thickness + height / 3.0], thickness));
        }
    }

    /// A light load: a film under an insulator.
    fn add_film(&mut self, random: &mut Random, conductor: &str, radius: f64, _height: f64) {
        let (radius, film) = (radius.max(30.0), random.sample_size(0.002, 0.1));
        (self.conductor_radius, self.is_flat) = (radius, true);
        self.add_polygon(conductor, build_rectangle([0.0, random.sample_size(0.7, 1.0) * radius], [0.0, film]));
        let substrate = build_rectangle([0.0, radius], [film, film + random.sample_size(0.5, 6.0)]);
        self.add_polygon(random.choose_item(&INSULATORS[..2]), substrate);
    }

    /// A ring of small section, which is nearly isothermal.
    fn add_ring(&mut self, random: &mut Random, conductor: &str, radius: f64, _height: f64) {
        let size = random.sample_size(0.02, 0.2) * radius;
        self.conductor_z = [0.0, size];
        if random.sample_bool(0.5) {
            self.add_polygon(conductor, build_rectangle([radius - size, radius], [0.0, size]));
        } else {
            let centre @ [r, z] = [radius - size / 2.0, size / 2.0];
            self.add_body(conductor, &format!("circle = {{ centre = {centre:?}, radius = {z} }}"));
            self.segments.extend([[centre, [radius, z]], [[r, 0.0], [r, size]]]);
        }
    }
}
